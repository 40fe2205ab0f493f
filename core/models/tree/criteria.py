"""Split criteria. ID3, C4.5, tree editing and split explanations all use `compute_gain`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from core.arrays import FloatArray, IntArray
from core.i18n import _
from core.models.tree.traversal import jit_compile

GAIN_TOLERANCE = 1e-12
"""Gains that differ by less than this are ties, which the first candidate wins."""


class Criterion(StrEnum):
    GINI = "gini"
    GAIN = "gain"
    GAIN_RATIO = "gain-ratio"

    def get_label(self) -> str:
        """Return the translated name of the criterion."""
        return {
            Criterion.GINI: _("Gini gain"),
            Criterion.GAIN: _("Information gain"),
            Criterion.GAIN_RATIO: _("Gain ratio"),
        }[self]


@dataclass(frozen=True)
class SplitScores:
    """The scores of one split under every criterion. Information is measured in bits."""

    gini_gain: float
    information_gain: float
    split_information: float

    @classmethod
    def from_counts(cls, counts: FloatArray, missing_weight: float = 0.0) -> "SplitScores":
        """Return the scores for `counts` of shape (branches, classes).

        `missing_weight` is the total weight of the rows that are in no branch.
        """
        branch_weights = np.append(counts.sum(axis=1), missing_weight)
        gini_gain = compute_gain(counts, missing_weight, False)
        information_gain = compute_gain(counts, missing_weight, True)
        return cls(gini_gain, information_gain, compute_impurity(branch_weights, True))

    def get_score(self, criterion: Criterion) -> float:
        """Return the score under `criterion`. The gain ratio is 0 without split information."""
        if criterion is Criterion.GAIN_RATIO:
            return self.information_gain / self.split_information if self.split_information else 0.0
        return self.gini_gain if criterion is Criterion.GINI else self.information_gain


@jit_compile
def compute_impurity(counts: FloatArray, use_entropy: bool) -> float:
    """Return the entropy in bits of `counts` if `use_entropy`, otherwise the Gini index."""
    total = impurity = 0.0
    for count in counts:
        total += count
    for count in counts:
        if count > 1e-9:
            fraction = count / total
            impurity += -fraction * np.log2(fraction) if use_entropy else fraction * (1 - fraction)
    return impurity


@jit_compile
def compute_gain(counts: FloatArray, missing_weight: float, use_entropy: bool) -> float:
    """Return the impurity decrease per row for `counts` of shape (branches, classes).

    `missing_weight` is the total weight of the rows that are in no branch and contribute no gain.
    """
    class_totals = np.zeros(counts.shape[1])
    observed_weight = child_impurity = 0.0
    for branch in range(len(counts)):
        branch_weight = 0.0
        for class_index in range(len(class_totals)):
            class_totals[class_index] += counts[branch, class_index]
            branch_weight += counts[branch, class_index]
        observed_weight += branch_weight
        child_impurity += branch_weight * compute_impurity(counts[branch], use_entropy)
    if observed_weight <= 0:
        return 0.0
    return max(
        observed_weight * compute_impurity(class_totals, use_entropy) - child_impurity, 0.0
    ) / (observed_weight + missing_weight)


@jit_compile
def compute_node_gains(nodes: Any, counts: FloatArray, use_entropy: bool) -> FloatArray:
    """Return the gain of each node, given `counts` of shape (nodes, classes)."""
    gains = np.zeros(len(nodes))
    for node_index in range(len(nodes)):
        first_child = nodes[node_index].first
        gains[node_index] = compute_gain(
            counts[first_child : first_child + nodes[node_index].branches], 0.0, use_entropy
        )
    return gains


@jit_compile
def find_best_partition(partition_counts: FloatArray, use_entropy: bool) -> tuple[int, float]:
    """Return the index and gain of the best partition, given (partitions, branches, classes)."""
    best_index, best_gain = 0, -1.0
    for index in range(len(partition_counts)):
        gain = compute_gain(partition_counts[index], 0.0, use_entropy)
        if gain > best_gain + GAIN_TOLERANCE:
            best_index, best_gain = index, gain
    return best_index, best_gain


SPLIT_RESULT_FIELDS = ("gain", "split_information", "left_max", "right_min", "missing_branch")
"""The result columns of `evaluate_splits`. A gain of -1 means the feature has no valid split."""


@jit_compile
def evaluate_splits(
    values: FloatArray,
    order: IntArray,
    category_counts: IntArray,
    y: IntArray,
    sample_weight: FloatArray,
    class_count: int,
    use_entropy: bool,
    route_missing: bool,
    min_samples_leaf: int,
) -> FloatArray:
    """Return the `SPLIT_RESULT_FIELDS` of each feature's best split, shape (features, fields).

    A feature with a nonzero `category_counts` entry gets one branch per category, and any other a
    threshold. `values` has shape (features, rows), and `order` sorts each feature with NaN last. If
    `route_missing`, missing values are tried on both sides of a threshold; otherwise they are in no
    branch.
    """
    results = np.full((len(values), len(SPLIT_RESULT_FIELDS)), -1.0)
    row_count = len(y)
    for feature_index in range(len(values)):
        feature_values, sorted_rows = values[feature_index], order[feature_index]
        branch_count = max(category_counts[feature_index], 2)
        counts, branch_weights = np.zeros((branch_count, class_count)), np.zeros(branch_count + 1)
        branch_row_counts, missing_counts = np.zeros(branch_count), np.zeros(class_count)
        observed_count = 0
        for row in range(row_count):
            if feature_values[row] != feature_values[row]:
                missing_counts[y[row]] += sample_weight[row]
                branch_weights[branch_count] += sample_weight[row]
            else:
                branch = int(feature_values[row]) if category_counts[feature_index] else 1
                counts[branch, y[row]] += sample_weight[row]
                branch_weights[branch] += sample_weight[row]
                branch_row_counts[branch] += 1
                observed_count += 1
        if category_counts[feature_index]:
            valid_branch_count = 0
            for branch_row_count in branch_row_counts:
                valid_branch_count += branch_row_count >= min_samples_leaf
            if valid_branch_count >= 2:
                results[feature_index, 0] = compute_gain(
                    counts, branch_weights[branch_count], use_entropy
                )
                results[feature_index, 1] = compute_impurity(branch_weights, True)
            continue
        should_route_missing = route_missing and observed_count < row_count
        for rank in range(observed_count if should_route_missing else observed_count - 1):
            row = sorted_rows[rank]
            counts[0, y[row]] += sample_weight[row]
            counts[1, y[row]] -= sample_weight[row]
            branch_weights[0] += sample_weight[row]
            branch_weights[1] -= sample_weight[row]
            next_value = (
                feature_values[sorted_rows[rank + 1]] if rank + 1 < observed_count else np.inf
            )
            if feature_values[row] == next_value:
                continue
            for side in range(2 if should_route_missing else 1):
                left_count = (
                    rank
                    + 1
                    + (row_count - observed_count if should_route_missing and side == 0 else 0)
                )
                if (
                    min(
                        left_count,
                        (row_count if should_route_missing else observed_count) - left_count,
                    )
                    < min_samples_leaf
                ):
                    continue
                if should_route_missing:
                    for class_index in range(class_count):
                        counts[side, class_index] += missing_counts[class_index]
                gain = compute_gain(
                    counts, 0.0 if should_route_missing else branch_weights[2], use_entropy
                )
                if should_route_missing:
                    for class_index in range(class_count):
                        counts[side, class_index] -= missing_counts[class_index]
                if gain > results[feature_index, 0] + GAIN_TOLERANCE:
                    results[feature_index, 0], results[feature_index, 1] = (
                        gain,
                        compute_impurity(branch_weights, True),
                    )
                    results[feature_index, 2], results[feature_index, 3] = (
                        feature_values[row],
                        next_value,
                    )
                    results[feature_index, 4] = (
                        side if should_route_missing else branch_weights[1] > branch_weights[0]
                    )
    return results
