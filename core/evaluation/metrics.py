"""Metrics under scikit-learn's scorer names. Higher is always better; NaN means undefined."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.formatting import format_fixed
from core.glossary import get_definition
from core.i18n import _

ScoreT = TypeVar("ScoreT", float, FloatArray)

AVERAGES = ("macro", "micro", "weighted")
_PER_CLASS_METRICS = ("precision", "recall", "f1", "fbeta")
_RANKING_METRICS = ("roc_auc", "average_precision")
_LOSS_METRICS = ("neg_log_loss", "neg_brier_score")
_OVERALL_METRICS = ("accuracy", "balanced_accuracy", "matthews_corrcoef")
BASE_METRICS = (
    *_RANKING_METRICS,
    *_OVERALL_METRICS[:2],
    *_PER_CLASS_METRICS,
    *_LOSS_METRICS,
    _OVERALL_METRICS[2],
)


def compute_confusion_matrix(y_true: IntArray, y_pred: IntArray, class_count: int) -> IntArray:
    """Return the row counts, shape (true classes, predicted classes)."""
    cell_indices = y_true.astype(np.int64) * class_count + y_pred
    return np.bincount(cell_indices, minlength=class_count * class_count).reshape(
        class_count, class_count
    )


def compute_threshold_counts(
    is_positive: BoolArray, y_score: FloatArray
) -> tuple[FloatArray, IntArray, IntArray]:
    """Return `(thresholds, true_positives, false_positives)`.

    `thresholds` holds the unique values of `y_score` in descending order. A row is predicted
    positive when `y_score >= threshold`.
    """
    sorted_scores = np.sort(y_score)
    first_indices = np.flatnonzero(np.diff(sorted_scores, prepend=-np.inf))[::-1]
    thresholds = sorted_scores[first_indices]
    true_positives = is_positive.sum() - np.searchsorted(np.sort(y_score[is_positive]), thresholds)
    return thresholds, true_positives, len(y_score) - first_indices - true_positives


def compute_roc_auc(is_positive: BoolArray, y_score: FloatArray) -> float:
    """Return the ROC AUC, with ties counted as half, or NaN if either class is absent."""
    positive_scores, negative_scores = np.sort(y_score[is_positive]), np.sort(y_score[~is_positive])
    if not len(positive_scores) or not len(negative_scores):
        return np.nan
    doubled_u_statistic = (
        np.searchsorted(negative_scores, positive_scores, "left").sum()
        + np.searchsorted(negative_scores, positive_scores, "right").sum()
    )
    return float(doubled_u_statistic / (2 * len(positive_scores) * len(negative_scores)))


def compute_average_precision(is_positive: BoolArray, y_score: FloatArray) -> float:
    """Return the non-interpolated average precision, or NaN if there is no positive row."""
    if not is_positive.any():
        return np.nan
    _thresholds, true_positives, false_positives = compute_threshold_counts(is_positive, y_score)
    return float(
        (
            np.diff(true_positives, prepend=0) * true_positives / (true_positives + false_positives)
        ).sum()
        / true_positives[-1]
    )


@dataclass(frozen=True)
class Metric:
    base_name: str = "roc_auc"
    average: str | None = None
    """One of `AVERAGES`. None means the positive class if binary, otherwise the macro average."""
    beta: float = 2.0

    @classmethod
    def from_name(cls, name: str, beta: float = 2.0) -> "Metric":
        """Return the metric for a scorer `name` such as "f1_macro", or raise `UserError`."""
        normalized_name = name.lower().replace("_ovr", "")
        base_name, _separator, average = normalized_name.rpartition("_")
        if average in AVERAGES and base_name in (*_PER_CLASS_METRICS, *_RANKING_METRICS):
            return cls(base_name, average, beta)
        if normalized_name in BASE_METRICS:
            return cls(normalized_name, None, beta)
        message = _("There is no metric “{name}”. The metrics are: {names}.")
        raise UserError(message.format(name=name, names=", ".join(BASE_METRICS)))

    @property
    def name(self) -> str:
        return f"{self.base_name}_{self.average}" if self.average else self.base_name

    @property
    def can_average(self) -> bool:
        return self.base_name in (*_PER_CLASS_METRICS, *_RANKING_METRICS)

    @property
    def is_ranking(self) -> bool:
        return self.base_name in _RANKING_METRICS

    @property
    def is_loss(self) -> bool:
        """Whether the score is a negated loss, which is displayed without its minus sign."""
        return self.base_name in _LOSS_METRICS

    @property
    def is_label_based(self) -> bool:
        return self.base_name in (*_PER_CLASS_METRICS, *_OVERALL_METRICS)

    def get_title(self) -> str:
        """Return the translated name of the metric, including its averaging."""
        title = {
            "roc_auc": _("AUC"),
            "average_precision": _("Average precision"),
            "accuracy": _("Accuracy"),
            "balanced_accuracy": _("Balanced accuracy"),
            "precision": _("Precision"),
            "recall": _("Recall"),
            "f1": _("F1"),
            "fbeta": _("F-beta"),
            "neg_log_loss": _("Log loss"),
            "neg_brier_score": _("Brier score"),
            "matthews_corrcoef": _("MCC"),
        }[self.base_name]
        pattern = {
            None: "{metric}",
            "macro": _("{metric} (macro)"),
            "micro": _("{metric} (micro)"),
            "weighted": _("{metric} (weighted)"),
        }[self.average]
        return pattern.format(metric=title)

    def get_definition(self) -> str:
        """Return the translated glossary definition of the metric."""
        return get_definition(self.base_name.removeprefix("neg_").removesuffix("_score"))

    def to_display_value(self, score: ScoreT) -> ScoreT:
        """Return `score`, negated if the metric is a loss."""
        return -score if self.is_loss else score

    def format_score(self, score: float) -> str:
        """Return the display value of `score` with three decimals."""
        return format_fixed(self.to_display_value(score))

    def compute_score(
        self,
        y_true: IntArray,
        probabilities: FloatArray,
        positive_class: int,
        y_pred: IntArray | None = None,
    ) -> float:
        """Return the score of `probabilities`, shape (rows, classes), against `y_true`.

        Label-based metrics use `y_pred`, which defaults to the most probable class of each row.
        """
        if self.base_name == "neg_log_loss":
            epsilon = np.finfo(float).eps
            return float(
                np.log(
                    probabilities[np.arange(len(y_true)), y_true].clip(epsilon, 1 - epsilon)
                ).mean()
            )
        class_count = probabilities.shape[1]
        if self.base_name == "neg_brier_score":
            squared_errors = (
                (probabilities - (y_true[:, None] == np.arange(class_count))) ** 2
            ).sum(axis=1)
            return -float(squared_errors.mean()) / (2 if class_count == 2 else 1)
        if self.is_ranking:
            return self._compute_ranking_score(y_true, probabilities, positive_class)
        y_pred = probabilities.argmax(axis=1) if y_pred is None else y_pred
        return self.score_confusion_matrix(
            compute_confusion_matrix(y_true, y_pred, class_count), positive_class
        )

    def score_confusion_matrix(self, matrix: IntArray, positive_class: int) -> float:
        """Return a label-based metric from `matrix`, shape (true classes, predicted classes)."""
        correct_counts, true_counts, predicted_counts = (
            counts.astype(float)
            for counts in (np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0))
        )
        row_count = true_counts.sum()
        if self.base_name == "accuracy" or self.average == "micro":
            return float(correct_counts.sum() / row_count)
        if self.base_name == "balanced_accuracy":
            return float((correct_counts[true_counts > 0] / true_counts[true_counts > 0]).mean())
        if self.base_name == "matthews_corrcoef":
            variance_product = (row_count**2 - predicted_counts @ predicted_counts) * (
                row_count**2 - true_counts @ true_counts
            )
            return (
                float(
                    (correct_counts.sum() * row_count - true_counts @ predicted_counts)
                    / variance_product**0.5
                )
                if variance_product
                else 0.0
            )
        recall_weight = {"precision": 0.0, "recall": 1.0, "f1": 0.5}.get(
            self.base_name, self.beta**2 / (1 + self.beta**2)
        )
        denominators = recall_weight * true_counts + (1 - recall_weight) * predicted_counts
        class_scores = np.divide(
            correct_counts, denominators, out=np.zeros(len(correct_counts)), where=denominators > 0
        )
        if self.average is None and len(correct_counts) == 2:
            return float(class_scores[positive_class])
        weights = true_counts if self.average == "weighted" else true_counts + predicted_counts > 0
        return float(np.average(class_scores, weights=weights))

    def _compute_ranking_score(
        self, y_true: IntArray, probabilities: FloatArray, positive_class: int
    ) -> float:
        score_function = (
            compute_roc_auc if self.base_name == "roc_auc" else compute_average_precision
        )
        class_count = probabilities.shape[1]
        if self.average is None and class_count == 2:
            return score_function(y_true == positive_class, probabilities[:, positive_class])
        if self.average == "micro":
            return score_function(
                (y_true[:, None] == np.arange(class_count)).ravel(), probabilities.ravel()
            )
        present_classes, counts = np.unique(y_true, return_counts=True)
        class_scores = [
            score_function(y_true == class_index, probabilities[:, class_index])
            for class_index in present_classes
        ]
        return float(
            np.average(class_scores, weights=counts if self.average == "weighted" else None)
        )
