"""Converts probabilities to classes. Every display, score and export uses a `DecisionRule`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import FloatArray, IntArray
from core.formatting import format_percent
from core.preprocessing.dataset import Dataset


class ThresholdStrategy(StrEnum):
    AUTOMATIC = "automatic"
    """`PREVALENCE` for two classes, otherwise `MOST_PROBABLE`."""
    PREVALENCE = "prevalence"
    """Matches the number of predicted positives to the number of actual positives."""
    MOST_PROBABLE = "likeliest"
    F1 = "f1"
    F_BETA = "f-beta"
    MIN_COST = "lowest-cost"
    MIN_RECALL = "least-recall"
    MIN_PRECISION = "least-precision"
    CAPACITY = "capacity"
    YOUDEN = "youden"
    MANUAL = "by-hand"
    COST_MATRIX = "cost-matrix"


@dataclass(frozen=True)
class DecisionPolicy:
    """The user's decision settings, which are resolved to a `DecisionRule` per model."""

    strategy: ThresholdStrategy = ThresholdStrategy.AUTOMATIC
    positive_label: str | None = None
    """The label of the positive class, or None to use the dataset's."""
    false_negative_cost: float = 1.0
    false_positive_cost: float = 1.0
    true_positive_gain: float = 0.0
    cost_matrix: tuple[tuple[float, ...], ...] | None = None
    """The multiclass costs, shape (true classes, predicted classes)."""
    beta: float = 2.0
    min_recall: float = 0.9
    min_precision: float = 0.8
    capacity: float = 0.1
    """The maximum fraction of rows to predict as positive."""
    capacity_row_count: int = 0
    """The row count that `capacity` was entered for; 0 means the validation row count."""
    manual_threshold: float = 0.5
    bin_edges: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)
    """The inner edges of the probability bins, in ascending order."""

    @property
    def has_costs(self) -> bool:
        costs = (self.false_negative_cost, self.false_positive_cost, self.true_positive_gain)
        return self.strategy is ThresholdStrategy.MIN_COST or costs != (1, 1, 0)

    def compute_cost(
        self, true_positives: ArrayLike, false_negatives: ArrayLike, false_positives: ArrayLike
    ) -> FloatArray:
        """Return the cost of the errors minus the gain of the true positives, elementwise."""
        false_negative_costs = self.false_negative_cost * np.asarray(false_negatives)
        false_positive_costs = self.false_positive_cost * np.asarray(false_positives)
        gains = self.true_positive_gain * np.asarray(true_positives)
        return cast(FloatArray, false_negative_costs + false_positive_costs - gains)

    def resolve_strategy(self, class_count: int) -> ThresholdStrategy:
        """Return `strategy`, or the default if it is `AUTOMATIC` or a binary `COST_MATRIX`."""
        if self.strategy is ThresholdStrategy.AUTOMATIC or (
            self.strategy is ThresholdStrategy.COST_MATRIX and class_count == 2
        ):
            return (
                ThresholdStrategy.PREVALENCE
                if class_count == 2
                else ThresholdStrategy.MOST_PROBABLE
            )
        return self.strategy

    def get_positive_class(self, dataset: Dataset) -> int:
        """Return the index of `positive_label` in `dataset`, or else its default positive class."""
        is_known = self.positive_label in dataset.classes
        return dataset.classes.index(self.positive_label) if is_known else dataset.positive_class

    def get_rule_key(self, dataset: Dataset) -> tuple[object, ...]:
        """Return a cache key: policies with equal keys give a model equal decision rules."""
        strategy = self.resolve_strategy(len(dataset.classes))
        parameters: dict[ThresholdStrategy, object] = {
            ThresholdStrategy.F_BETA: self.beta,
            ThresholdStrategy.MIN_COST: (
                self.false_negative_cost,
                self.false_positive_cost,
                self.true_positive_gain,
            ),
            ThresholdStrategy.MIN_RECALL: self.min_recall,
            ThresholdStrategy.MIN_PRECISION: self.min_precision,
            ThresholdStrategy.CAPACITY: self.capacity,
            ThresholdStrategy.MANUAL: self.manual_threshold,
            ThresholdStrategy.COST_MATRIX: self.cost_matrix,
        }
        return strategy, self.get_positive_class(dataset), parameters.get(strategy)

    def get_cost_matrix(self, class_count: int) -> tuple[tuple[float, ...], ...]:
        """Return `cost_matrix` if it has `class_count` rows, or else the zero-one cost matrix."""
        if self.cost_matrix and len(self.cost_matrix) == class_count:
            return self.cost_matrix
        return tuple(tuple(row) for row in (1 - np.eye(class_count)).tolist())


@dataclass(frozen=True)
class DecisionRule:
    """A threshold, a cost matrix or, with neither, argmax. Ties go to the first class."""

    positive_class: int
    threshold: float | None = None
    """The minimum probability for the positive class. Below it, the most probable other class."""
    cost_matrix: tuple[tuple[float, ...], ...] | None = None
    """If set, each row is assigned the class with the lowest expected cost."""

    def predict(self, probabilities: FloatArray) -> IntArray:
        """Return the class index of each row of `probabilities`, shape (rows, classes)."""
        if self.cost_matrix is not None:
            return cast(IntArray, (probabilities @ np.array(self.cost_matrix)).argmin(axis=1))
        if self.threshold is None:
            return cast(IntArray, probabilities.argmax(axis=1))
        scores = probabilities.copy()
        scores[:, self.positive_class] = np.where(
            probabilities[:, self.positive_class] >= self.threshold, 2, -1
        )
        return cast(IntArray, scores.argmax(axis=1))


@dataclass(frozen=True)
class StoredDecisionRule:
    """A decision rule from a project file, valid while the rule key of `policy` is current."""

    policy: DecisionPolicy
    decision_rule: DecisionRule


def format_threshold(threshold: float) -> str:
    """Return the threshold as a percentage with all of its digits, up to six decimals."""
    decimals = next(
        (count for count in range(6) if abs(round(threshold, count + 2) - threshold) < 1e-12), 6
    )
    return format_percent(threshold, decimals)
