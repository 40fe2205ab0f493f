"""The four key metrics at the top of the model summary."""

import math
from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, IntArray
from core.evaluation.confusion_counts import ConfusionCounts, safe_divide
from core.evaluation.metrics import Metric
from core.evaluation.predictions import DataSubset
from core.evaluation.score_intervals import compute_rate_interval
from core.formatting import format_count, format_fixed, format_percent
from core.glossary import get_definition
from core.i18n import _
from core.project.project import Project
from core.training.significance import compute_validation_auc_interval

OptionalInterval = tuple[float, float] | None
"""The 95% confidence interval of the ranking metric on the test set. None on other subsets."""


@dataclass(frozen=True)
class KeyMetric:
    """The display texts of one metric."""

    title: str
    value: str
    detail: str
    definition: str


def build_key_metrics(
    project: Project, matrix: IntArray, interval: OptionalInterval
) -> tuple[KeyMetric, ...]:
    """Return the four key metrics of the selected result, given its confusion `matrix`.

    With an `interval`, the rates also get confidence intervals.
    """
    predictions = project.evaluation_predictions
    y_pred = (
        project.decision_rule.predict(predictions.probabilities) if interval else predictions.y_true
    )

    def build_rate_metric(
        title: str,
        success_count: int,
        total_count: int,
        glossary_key: str,
        mask: BoolArray,
        detail: str = "",
    ) -> KeyMetric:
        """Return the rate `success_count / total_count`. `mask` marks the counted rows."""
        detail = detail or _("{part} of {whole}").format(
            part=format_count(success_count), whole=format_count(total_count)
        )
        if interval and total_count:
            low, high = map(
                format_percent,
                compute_rate_interval(predictions, y_pred == predictions.y_true, mask),
            )
            pattern = _("{part} of {whole}\n95% CI {low}–{high}")
            detail = pattern.format(
                part=format_count(success_count),
                whole=format_count(total_count),
                low=low,
                high=high,
            )
        return KeyMetric(
            title,
            format_percent(safe_divide(success_count, total_count)),
            detail,
            get_definition(glossary_key),
        )

    classes, decision_rule, class_counts = (
        project.dataset.classes,
        project.decision_rule,
        matrix.sum(axis=1),
    )
    baseline_pattern = _("Guessing gets {share}")
    majority_baseline = baseline_pattern.format(
        share=format_percent(class_counts.max() / class_counts.sum())
    )
    all_rows_mask, title = np.ones(len(y_pred), bool), _("Right answers (accuracy)")
    accuracy = build_rate_metric(
        title, matrix.trace(), class_counts.sum(), "accuracy", all_rows_mask, majority_baseline
    )
    if decision_rule.threshold is not None:
        counts = ConfusionCounts.from_matrix(matrix, decision_rule.positive_class)
        recall_title = _("“{label}” found (recall)").format(
            label=classes[decision_rule.positive_class]
        )
        return (
            build_rate_metric(
                recall_title,
                counts.true_positives,
                counts.positive_count,
                "recall",
                predictions.y_true == decision_rule.positive_class,
            ),
            build_rate_metric(
                _("Right flags (precision)"),
                counts.true_positives,
                counts.predicted_positives,
                "precision",
                y_pred == decision_rule.positive_class,
            ),
            accuracy,
            _build_score_metric(project, interval),
        )
    worst_class = int(
        np.where(class_counts > 0, np.diag(matrix) / np.maximum(class_counts, 1), 2).argmin()
    )
    balanced_accuracy = KeyMetric(
        _("Found in the average class"),
        format_percent(
            Metric("balanced_accuracy").score_confusion_matrix(matrix, decision_rule.positive_class)
        ),
        baseline_pattern.format(share=format_percent(1 / np.count_nonzero(class_counts))),
        get_definition("balanced_accuracy"),
    )
    title = _("Hardest to find: “{label}”").format(label=classes[worst_class])
    worst_recall = build_rate_metric(
        title,
        matrix[worst_class, worst_class],
        class_counts[worst_class],
        "recall",
        predictions.y_true == worst_class,
    )
    return accuracy, balanced_accuracy, worst_recall, _build_score_metric(project, interval)


def _build_score_metric(project: Project, interval: OptionalInterval) -> KeyMetric:
    result, predictions = project.result, project.evaluation_predictions
    metric = project.required_run.training_config.metric
    if predictions.subset is DataSubset.VALIDATION and metric.name == "roc_auc":
        interval = compute_validation_auc_interval(project.required_run, result)
    # Every resample of a perfect score is perfect too, so a zero-width interval is uninformative.
    if interval and interval[0] < interval[1]:
        low, high = sorted(metric.to_display_value(bound) for bound in interval)
        detail = _("95% CI {low}–{high}").format(low=format_fixed(low), high=format_fixed(high))
    elif not interval and math.isfinite(result.score_std):
        detail = _("± {spread} over the folds").format(spread=format_fixed(result.score_std))
    else:
        detail = predictions.get_title()
    return KeyMetric(
        metric.get_title(),
        metric.format_score(predictions.compute_score(metric)),
        detail,
        metric.get_definition(),
    )
