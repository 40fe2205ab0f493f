"""A model's metrics on new data that contains the target column."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.evaluation.confusion_counts import ConfusionCounts
from core.evaluation.metrics import Metric, compute_confusion_matrix
from core.evaluation.text import describe_matrix, describe_precision
from core.formatting import format_count, format_fixed, format_percent
from core.i18n import _, ngettext
from core.prediction.predictor import Predictor

MIN_NEW_ROWS = 20


@dataclass(frozen=True, eq=False)
class BatchMetrics:
    """The confusion matrix and AUC on new data, with the counts of excluded rows."""

    predictor: Predictor
    matrix: IntArray
    auc: float
    y_true: IntArray
    """The class index of each row, or -1 for an excluded row."""
    unlabeled_count: int
    """The number of rows whose target is missing or not one of the model's classes."""
    training_overlap_count: int | None
    """The number of labeled rows that are training rows. None if those are unavailable."""
    is_optimistic: bool
    """Whether training rows are included, because fewer than `MIN_NEW_ROWS` others remain."""
    test_overlap_count: int = 0
    """The number of labeled rows in the unopened test set, which are always excluded."""

    @property
    def has_metrics(self) -> bool:
        return bool(self.matrix.any())

    def format_headline(self) -> str:
        """Return a one-sentence description of the confusion matrix."""
        if not self.has_metrics:
            return _("No figures are shown for this file.")
        return describe_matrix(self.predictor, self.predictor.decision_rule, self.matrix)

    def format_details(self) -> list[str]:
        """Return sentences on precision, AUC, excluded rows and overlap with the training rows."""
        decision_rule, validation_auc = self.predictor.decision_rule, self.predictor.validation_auc
        sentences = []
        if decision_rule.threshold is not None and self.has_metrics:
            sentences.append(
                describe_precision(
                    ConfusionCounts.from_matrix(self.matrix, decision_rule.positive_class)
                )
            )
        if validation_auc is not None and np.isfinite(self.auc):
            message = _("AUC is {now} on these {rows} rows, and was {then} in validation.")
            formatted_count = format_count(self.matrix.sum())
            sentences.append(
                message.format(
                    now=format_fixed(self.auc),
                    rows=formatted_count,
                    then=format_fixed(validation_auc),
                )
            )
        if self.unlabeled_count:
            message = ngettext(
                "{rows} row is not counted: its “{outcome}” is blank or a new answer.",
                "{rows} rows are not counted: their “{outcome}” is blank or a new answer.",
                self.unlabeled_count,
            )
            sentences.append(
                message.format(
                    rows=format_count(self.unlabeled_count), outcome=self.predictor.target_name
                )
            )
        if self.test_overlap_count:
            message = ngettext(
                "{rows} row is not counted: it belongs to the final test, which is still locked.",
                "{rows} rows are not counted: they belong to the final test, which is still"
                " locked.",
                self.test_overlap_count,
            )
            sentences.append(message.format(rows=format_count(self.test_overlap_count)))
        return [*sentences, *filter(None, [self._describe_training_overlap()])]

    def _describe_training_overlap(self) -> str:
        if self.training_overlap_count is None:
            return _("If the model was trained on some of these rows, the figures flatter it.")
        if self.is_optimistic:
            message = _(
                "The model was trained on {share} of these rows, so the figures flatter it."
            )
            return message.format(
                share=format_percent(self.training_overlap_count / self.matrix.sum())
            )
        if not self.training_overlap_count:
            return ""
        return ngettext(
            "{rows} row that the model was trained on is not counted.",
            "{rows} rows that the model was trained on are not counted.",
            self.training_overlap_count,
        ).format(rows=format_count(self.training_overlap_count))


def compute_batch_metrics(
    predictor: Predictor,
    y_true: IntArray,
    probabilities: FloatArray,
    known_masks: tuple[BoolArray, BoolArray] | None,
) -> BatchMetrics | None:
    """Return the metrics of `probabilities` against `y_true`, or None if no row is labeled.

    `y_true` is -1 for an unlabeled row. `known_masks` marks the training rows and the unopened test
    rows; it is None for a model-only file.
    """
    is_counted = y_true >= 0
    if not is_counted.any():
        return None
    unlabeled_count = int((~is_counted).sum())
    training_overlap_count, test_overlap_count, is_optimistic = None, 0, False
    if known_masks is not None:
        is_training, is_test = (mask & is_counted for mask in known_masks)
        training_overlap_count, test_overlap_count = int(is_training.sum()), int(is_test.sum())
        is_counted &= ~is_test
        is_optimistic = training_overlap_count > 0 and bool(
            is_counted.sum() - training_overlap_count < MIN_NEW_ROWS
        )
        is_counted = is_counted if is_optimistic else is_counted & ~is_training
    y_true, probabilities = np.where(is_counted, y_true, -1), probabilities[is_counted]
    matrix = compute_confusion_matrix(
        y_true[is_counted], predictor.decision_rule.predict(probabilities), len(predictor.classes)
    )
    positive_class = predictor.decision_rule.positive_class
    auc = (
        Metric().compute_score(y_true[is_counted], probabilities, positive_class)
        if is_counted.any()
        else np.nan
    )
    return BatchMetrics(
        predictor,
        matrix,
        auc,
        y_true,
        unlabeled_count,
        training_overlap_count,
        is_optimistic,
        test_overlap_count,
    )
