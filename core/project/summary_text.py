"""The plain-language summary of the selected model."""

import math
from dataclasses import dataclass

from core.data_checks.drift import find_drifted_features
from core.evaluation.confusion_counts import ConfusionCounts, get_confusion_matrix
from core.evaluation.predictions import DataSubset
from core.evaluation.score_intervals import compute_score_interval
from core.evaluation.text import describe_accuracy, describe_matrix, describe_precision
from core.findings import Finding, Severity
from core.formatting import join_with_and
from core.i18n import _, ngettext
from core.progress import NULL_PROGRESS, Progress
from core.project.final_test_checks import check_final_test
from core.project.project import Project
from core.project.summary_metrics import KeyMetric, build_key_metrics
from core.project.threshold_findings import make_threshold_findings
from core.training.diagnostics import (
    describe_recommendation,
    describe_tree_tradeoff,
    diagnose_model,
)
from core.training.search_bounds import find_boundary_hits
from core.training.significance import has_no_signal

MIN_SCORE_DROP = 0.01
SIGNIFICANT_GAP_FACTOR = 2.326 / 1.96
"""Widens one side of a 95% interval to a one-sided 99% bound."""
MAX_LISTED_DRIFTED_FEATURES = 3


@dataclass(frozen=True)
class ModelSummary:
    """The content of the Summary tab."""

    headline: str
    key_metrics: tuple[KeyMetric, ...]
    sentences: tuple[str, ...]
    findings: tuple[Finding, ...]


def build_model_summary(project: Project, progress: Progress = NULL_PROGRESS) -> ModelSummary:
    """Return the summary of the selected result on its evaluation predictions."""
    run, result = project.required_run, project.result
    predictions, decision_rule = project.evaluation_predictions, project.decision_rule
    matrix = get_confusion_matrix(predictions, decision_rule)
    counts = ConfusionCounts.from_matrix(matrix, decision_rule.positive_class)
    findings = [*diagnose_model(run, result), *make_threshold_findings(project), *run.findings]
    findings += [
        Finding("edge", hit.hyperparameter.name, hit.format_message())
        for hit in find_boundary_hits(result, run.training_config)
    ]
    findings = [*check_final_test(project), *findings]
    interval = None
    if predictions.subset is DataSubset.TEST:
        interval = compute_score_interval(predictions, run.training_config.metric, progress)
        # The lack of cross-validation biases an edited tree's training scores, not its test score.
        findings = [finding for finding in findings if finding.code != "not-validated"]
        findings = [*_check_test_score(project, interval), *findings]
    headline = describe_matrix(run.dataset, decision_rule, matrix)
    if result.is_cross_validated and has_no_signal(run, result):
        message = _("{model} is not clearly better than guessing at “{outcome}”.")
        headline = message.format(model=result.get_title(), outcome=run.dataset.target_name)
    threshold_sentences = [describe_precision(counts), describe_accuracy(run.dataset, matrix)]
    sentences = (
        *(threshold_sentences if decision_rule.threshold is not None else ()),
        *_describe_ranking(project),
    )
    return ModelSummary(
        headline, build_key_metrics(project, matrix, interval), sentences, tuple(findings)
    )


def _describe_ranking(project: Project) -> list[str]:
    run, result = project.required_run, project.result
    metric = run.training_config.metric
    sentences = [describe_recommendation(run), describe_tree_tradeoff(run)]
    if metric.is_label_based:
        message = _(
            "For the ranking, {metric} gives each row its likeliest class, at no threshold."
        )
        sentences.append(message.format(metric=metric.get_title()))
    if result.is_nested:
        sentences.append(
            _("Settings were chosen anew inside each fold (nested), so tuning does not flatter it.")
        )
    if math.isfinite(result.oob_score):
        message = _(
            "Asking only the trees that never drew a row (out-of-bag), {metric} is {score}."
        )
        sentences.append(
            message.format(metric=metric.get_title(), score=metric.format_score(result.oob_score))
        )
    return [sentence for sentence in sentences if sentence]


def _check_test_score(project: Project, interval: tuple[float, float]) -> list[Finding]:
    """Return findings on repeated test access and on the gap between test and validation score.

    `interval` is the 95% confidence interval of the test score.
    """
    result, metric = project.result, project.required_run.training_config.metric
    findings, score = [], project.evaluation_predictions.compute_score(metric)
    if len(project.test_accesses) > 1:
        message = ngettext(
            "A final test has been opened {n} time in this project. Each look wears it out.",
            "A final test has been opened {n} times in this project. Each look wears it out.",
            len(project.test_accesses),
        )
        findings.append(Finding("openings", None, message.format(n=len(project.test_accesses))))
    if not result.is_cross_validated or not math.isfinite(score + result.score):
        return findings
    placeholders = {
        "metric": metric.get_title(),
        "test": metric.format_score(score),
        "validation": metric.format_score(result.score),
    }
    # Add the validation score's standard error, which scales with 1 / sqrt(row count).
    margin = interval[1] - score if result.score > score else score - interval[0]
    margin *= (
        SIGNIFICANT_GAP_FACTOR
        * (1 + len(result.test_indices) / len(result.validation.row_indices)) ** 0.5
    )
    score_drop, margin = result.score - score, max(margin, MIN_SCORE_DROP)
    if score_drop < -margin:
        message = _(
            "The final test is clearly better: {metric} {test}, against {validation} in validation."
            " Its rows may be easier ones, so do not count on the better figure."
        )
        return [Finding("test-above", None, message.format(**placeholders)), *findings]
    if score_drop <= margin:
        message = _("The final test bears validation out: {metric} {test}, against {validation}.")
        if score_drop > MIN_SCORE_DROP:
            message = _(
                "The final test gives {metric} {test}, against {validation} in validation. On this"
                " many rows, such a gap can be chance."
            )
        return [Finding("test-agrees", None, message.format(**placeholders)), *findings]
    x, features = project.dataset.x, project.dataset.features
    if drifted_features := find_drifted_features(
        features, x[result.train_indices], x[result.test_indices]
    ):
        placeholders["columns"] = join_with_and(
            [f"“{feature.name}”" for feature in drifted_features[:MAX_LISTED_DRIFTED_FEATURES]]
        )
        message = _(
            "The final test is clearly worse: {metric} {test}, against {validation} in validation."
            " Go by the test. Its rows differ most from the training rows in {columns}."
        )
    else:
        message = _(
            "The final test is clearly worse: {metric} {test}, against {validation} in validation."
            " Go by the test. No column has shifted, so the link to the outcome may have changed."
        )
    return [
        Finding("test-below", None, message.format(**placeholders), Severity.WARNING),
        *findings,
    ]
