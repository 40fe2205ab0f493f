"""Confusion counts of a decision rule on a prediction set."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.arrays import IntArray
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.metrics import compute_confusion_matrix
from core.evaluation.predictions import PredictionSet
from core.evaluation.threshold_sweep import ThresholdSweep
from core.preprocessing.target import format_class_equation


class NamedTarget(Protocol):
    """An object with a target name and classes: a dataset, or a model saved without one."""

    @property
    def target_name(self) -> str: ...

    @property
    def classes(self) -> tuple[str, ...]: ...


def safe_divide(numerator: float, denominator: float) -> float:
    """Return `numerator / denominator`, or NaN if `denominator` is 0."""
    return float(numerator / denominator) if denominator else math.nan


@dataclass(frozen=True)
class ConfusionCounts:
    """The one-vs-rest confusion counts of the positive class."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int

    @classmethod
    def from_matrix(cls, matrix: IntArray, positive_class: int) -> "ConfusionCounts":
        """Return the counts of `positive_class` in `matrix`, shape (true, predicted classes)."""
        true_positives = int(matrix[positive_class, positive_class])
        false_negatives, false_positives = (
            int(matrix[positive_class].sum()) - true_positives,
            int(matrix[:, positive_class].sum()) - true_positives,
        )
        return cls(
            true_positives,
            false_negatives,
            false_positives,
            int(matrix.sum()) - true_positives - false_negatives - false_positives,
        )

    @classmethod
    def from_sweep(cls, sweep: ThresholdSweep, index: int) -> "ConfusionCounts":
        """Return the counts at entry `index` of `sweep`."""
        true_positives, false_positives = (
            int(sweep.true_positives[index]),
            int(sweep.false_positives[index]),
        )
        return cls(
            true_positives,
            int(sweep.true_positives[-1]) - true_positives,
            false_positives,
            int(sweep.false_positives[-1]) - false_positives,
        )

    @property
    def matrix(self) -> IntArray:
        """The 2x2 confusion matrix, with the positive class in the first row and column."""
        return np.array(
            [
                [self.true_positives, self.false_negatives],
                [self.false_positives, self.true_negatives],
            ]
        )

    @property
    def positive_count(self) -> int:
        return self.true_positives + self.false_negatives

    @property
    def predicted_positives(self) -> int:
        return self.true_positives + self.false_positives

    @property
    def row_count(self) -> int:
        return self.positive_count + self.false_positives + self.true_negatives

    @property
    def recall(self) -> float:
        return safe_divide(self.true_positives, self.positive_count)

    @property
    def precision(self) -> float:
        return safe_divide(self.true_positives, self.predicted_positives)

    @property
    def specificity(self) -> float:
        return safe_divide(self.true_negatives, self.row_count - self.positive_count)

    @property
    def f1(self) -> float:
        return safe_divide(2 * self.true_positives, self.positive_count + self.predicted_positives)


def compute_confusion_counts(
    predictions: PredictionSet, decision_rule: DecisionRule
) -> ConfusionCounts:
    """Return the counts of `decision_rule`. A threshold needs only a lookup in the cached sweep."""
    if decision_rule.threshold is None:
        return ConfusionCounts.from_matrix(
            get_confusion_matrix(predictions, decision_rule), decision_rule.positive_class
        )
    sweep = predictions.get_sweep(decision_rule.positive_class)
    return ConfusionCounts.from_sweep(sweep, sweep.find_index(decision_rule.threshold))


def get_confusion_matrix(predictions: PredictionSet, decision_rule: DecisionRule) -> IntArray:
    """Return a copy of the cached matrix, shape (true, predicted classes), in dataset order."""
    class_count = len(predictions.dataset.classes)
    return predictions.get_or_compute(
        decision_rule,
        lambda: compute_confusion_matrix(
            predictions.y_true, decision_rule.predict(predictions.probabilities), class_count
        ),
    ).copy()


def format_class_label(dataset: NamedTarget, class_index: int) -> str:
    """Return the label of the class at `class_index`, qualified with the target name."""
    return format_class_equation(dataset.target_name, dataset.classes[class_index])


def format_legend_labels(dataset: NamedTarget) -> tuple[str, ...]:
    """Return the legend label of each class.

    Binary labels include the target name, because "1" or "Yes" is ambiguous in an exported chart.
    """
    is_binary = len(dataset.classes) == 2
    return (
        (format_class_label(dataset, 0), format_class_label(dataset, 1))
        if is_binary
        else dataset.classes
    )
