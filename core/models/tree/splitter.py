"""Node splits, and the search for the best split on each feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.caching import cached_property
from core.models.tree import traversal
from core.models.tree.criteria import (
    GAIN_TOLERANCE,
    SPLIT_RESULT_FIELDS,
    Criterion,
    SplitScores,
    evaluate_splits,
    find_best_partition,
)
from core.models.tree.ensemble import NODE, TreeEnsemble
from core.models.tree.thresholds import find_shortest_thresholds
from core.preprocessing.categorical_encoding import encode_feature
from core.preprocessing.features import CategoricalEncoding, Feature

MAX_EXHAUSTIVE_CATEGORIES = 10
MAX_EMPTY_BRANCH_CATEGORIES = 10
"""Above this category count, a category without rows in the node gets no branch."""
MAX_BRANCH_COUNT = 1000
"""A feature with more categories gets a binary split, even with `has_multiway_splits`."""
MAX_BATCH_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class NodeSplit:
    """The fields of a `NODE` that route a row to a child."""

    feature_index: int
    threshold: float
    missing_branch: int
    lookup_table: FloatArray | None = None
    branch_count: int = 2

    @classmethod
    def from_node(cls, tree: TreeEnsemble, node: int, features: Sequence[Feature]) -> "NodeSplit":
        """Return the split of `node` in `tree`."""
        threshold, feature_index, _first_child, table_offset, branch_count, missing_branch = (
            tree.nodes[node].tolist()
        )
        lookup_table = (
            None
            if table_offset < 0
            else tree.lookup_tables[
                table_offset : table_offset + len(features[feature_index].labels)
            ]
        )
        return cls(feature_index, threshold, missing_branch, lookup_table, branch_count)

    @classmethod
    def from_groups(
        cls, feature_index: int, groups: FloatArray, missing_branch: int
    ) -> "NodeSplit":
        """Return a categorical split. `groups` holds each category's branch, or NaN for missing."""
        branch_count = max(int(np.nanmax(groups, initial=missing_branch)) + 1, 2)
        return cls(feature_index, 0.5, missing_branch, groups.astype(float), branch_count)

    def to_node(self, first_child: int, table_offset: int) -> tuple[Any, ...]:
        """Return a `NODE` record. `table_offset` is ignored without a lookup table."""
        start = -1 if self.lookup_table is None else table_offset
        return (
            self.threshold,
            self.feature_index,
            first_child,
            start,
            self.branch_count,
            self.missing_branch,
        )

    def find_branch_indices(self, values: FloatArray) -> IntArray:
        """Return the branch, counted from 0, that each of `values` is routed to."""
        nodes, lookup_table = np.array([self.to_node(0, 0)], NODE), self.lookup_table
        lookup_tables = np.empty(0) if lookup_table is None else lookup_table
        node_indices = np.zeros(len(values), np.int64)
        return traversal.find_children(
            nodes, lookup_tables, node_indices, np.ascontiguousarray(values)
        )


@dataclass(frozen=True)
class NodeSplitConfig:
    """The rules for forming and comparing splits."""

    criterion: Criterion = Criterion.GINI
    has_multiway_splits: bool = False
    """One branch per category, midpoint thresholds, and missing values excluded from scoring.

    If False, as in CART: binary splits, shortest thresholds, and missing values on the side with
    the higher gain.
    """
    min_samples_leaf: int = 1
    """The minimum row count of at least two branches."""


@dataclass(frozen=True, eq=False)
class SplitFinder:
    """Finds and scores splits. Every `row_indices` argument indexes `x` and `y`."""

    features: tuple[Feature, ...]
    x: FloatArray
    y: IntArray
    class_count: int
    config: NodeSplitConfig
    sample_weight: FloatArray | None = None
    train_indices: IntArray | None = None
    """The training rows, if `x` also holds other rows."""

    def count_classes(self, row_indices: IntArray) -> FloatArray:
        """Return the weighted count of each class in `row_indices`."""
        return np.bincount(
            self.y[row_indices], self._get_weights(row_indices), self.class_count
        ).astype(float)

    def count_branch_classes(
        self, split: NodeSplit, row_indices: IntArray
    ) -> tuple[FloatArray, float]:
        """Return weighted counts of shape (branches, classes), and the excluded missing weight."""
        values = self.x[row_indices, split.feature_index]
        is_excluded = np.isnan(values) & self.config.has_multiway_splits
        weights = self._get_weights(row_indices)
        flat_indices = split.find_branch_indices(values) * self.class_count + self.y[row_indices]
        counts = np.bincount(
            flat_indices, weights * ~is_excluded, split.branch_count * self.class_count
        )
        return counts.reshape(-1, self.class_count).astype(float), float(weights[is_excluded].sum())

    def score_split(self, split: NodeSplit, row_indices: IntArray) -> SplitScores:
        """Return the scores of `split` on `row_indices`."""
        return SplitScores.from_counts(*self.count_branch_classes(split, row_indices))

    def find_best_per_feature(self, row_indices: IntArray) -> list[NodeSplit]:
        """Return the best split of each feature that has a valid one, in feature order."""
        results, grouping_splits = self._evaluate_features(row_indices)
        feature_indices = np.flatnonzero(results[:, 0] >= 0).tolist()
        return [
            grouping_splits.get(index) or self._make_split(index, results[index], row_indices)
            for index in feature_indices
        ]

    def find_best_split(self, row_indices: IntArray) -> NodeSplit | None:
        """Return the best split under `config.criterion`, or None if there is no valid split."""
        results, grouping_splits = self._evaluate_features(row_indices)
        gains, is_valid = results[:, 0], results[:, 0] >= 0
        if not is_valid.any():
            return None
        scores = gains
        if self.config.criterion is Criterion.GAIN_RATIO:
            for feature_index in (
                list(grouping_splits)
                if self.config.has_multiway_splits
                else np.flatnonzero(is_valid).tolist()
            ):
                split = grouping_splits.get(feature_index) or self._make_split(
                    feature_index, results[feature_index], row_indices
                )
                results[feature_index, 1] = self.score_split(split, row_indices).split_information
            # The ratio favors unbalanced splits, so C4.5 requires at least the mean gain.
            is_valid &= gains >= gains[is_valid].mean() - GAIN_TOLERANCE
            scores = np.where(is_valid, gains / np.maximum(results[:, 1], GAIN_TOLERANCE), -1)
        feature_index = int((scores >= scores.max() - GAIN_TOLERANCE).argmax())
        return grouping_splits.get(feature_index) or self._make_split(
            feature_index, results[feature_index], row_indices
        )

    def _get_weights(self, row_indices: IntArray) -> FloatArray:
        return (
            np.ones(len(row_indices))
            if self.sample_weight is None
            else self.sample_weight[row_indices]
        )

    @cached_property
    def _category_counts(self) -> IntArray:
        return np.array([len(feature.labels) for feature in self.features], np.int64)

    @cached_property
    def _seen_categories(self) -> dict[int, BoolArray]:
        """A mask of the categories in the training rows, by feature index; filled lazily."""
        return {}

    def _evaluate_features(self, row_indices: IntArray) -> tuple[FloatArray, dict[int, NodeSplit]]:
        """Return `SPLIT_RESULT_FIELDS` per feature, and the binary categorical splits."""
        results = np.full((len(self.features), len(SPLIT_RESULT_FIELDS)), -1.0)
        needs_grouping = self._category_counts > (
            MAX_BRANCH_COUNT if self.config.has_multiway_splits else 0
        )
        direct_features = np.flatnonzero(~needs_grouping)
        batch_size = max(MAX_BATCH_CELLS // max(len(row_indices), 1), 1)
        for start in range(0, len(direct_features), batch_size):
            feature_indices = direct_features[start : start + batch_size]
            results[feature_indices] = self._evaluate_block(
                self.x[row_indices, feature_indices[:, None]],
                self._category_counts[feature_indices],
                row_indices,
            )
        grouping_splits = {}
        for feature_index in np.flatnonzero(needs_grouping).tolist():
            if best := self._find_binary_grouping(feature_index, row_indices):
                grouping_splits[feature_index], results[feature_index, 0] = best
        return results, grouping_splits

    def _evaluate_block(
        self, values: FloatArray, category_counts: IntArray, row_indices: IntArray
    ) -> FloatArray:
        values, config = np.ascontiguousarray(values), self.config
        order = np.zeros(values.shape, np.int64)
        order[category_counts == 0] = np.argsort(values[category_counts == 0], axis=1)
        y = self.y[row_indices].astype(np.int64)
        use_entropy = config.criterion is not Criterion.GINI
        weights, route_missing = self._get_weights(row_indices), not config.has_multiway_splits
        return evaluate_splits(
            values,
            order,
            category_counts,
            y,
            weights,
            self.class_count,
            use_entropy,
            route_missing,
            config.min_samples_leaf,
        )

    def _make_split(
        self, feature_index: int, evaluation: FloatArray, row_indices: IntArray
    ) -> NodeSplit:
        if self._category_counts[feature_index]:
            return self._make_multiway_split(feature_index, row_indices)
        left_max, right_min, missing_branch = evaluation[2:].tolist()
        if right_min == np.inf:
            return NodeSplit(feature_index, np.inf, 1)
        if not self.config.has_multiway_splits:
            return NodeSplit(
                feature_index,
                float(find_shortest_thresholds(evaluation[2:3], evaluation[3:4])[0]),
                int(missing_branch),
            )
        # Without rounding, the midpoint of 0.36 and 0.403 would be 0.38149999999999995.
        midpoint = float(f"{left_max / 2 + right_min / 2:.15g}")
        return NodeSplit(
            feature_index,
            midpoint if left_max <= midpoint < right_min else left_max,
            int(missing_branch),
        )

    def _count_categories(self, feature_index: int, values: FloatArray) -> IntArray:
        return np.bincount(
            values[~np.isnan(values)].astype(np.intp),
            minlength=self._category_counts[feature_index],
        )

    def _make_multiway_split(self, feature_index: int, row_indices: IntArray) -> NodeSplit:
        if feature_index not in self._seen_categories:
            train_indices = slice(None) if self.train_indices is None else self.train_indices
            self._seen_categories[feature_index] = (
                self._count_categories(feature_index, self.x[train_indices, feature_index]) > 0
            )
        node_counts = self._count_categories(feature_index, self.x[row_indices, feature_index])
        is_seen = self._seen_categories[feature_index]
        has_branch = is_seen if is_seen.sum() <= MAX_EMPTY_BRANCH_CATEGORIES else node_counts > 0
        groups = np.where(has_branch, np.cumsum(has_branch) - 1.0, np.nan)
        return NodeSplit.from_groups(feature_index, groups, int(groups[node_counts.argmax()]))

    def _find_binary_grouping(
        self, feature_index: int, row_indices: IntArray
    ) -> tuple[NodeSplit, float] | None:
        values = self.x[row_indices, feature_index]
        category_count = int(self._category_counts[feature_index])
        codes = np.where(np.isnan(values), category_count, values).astype(np.intp)
        category_sizes = np.bincount(codes, minlength=category_count + 1)
        present_codes = np.flatnonzero(category_sizes)
        if len(present_codes) < 2:
            return None
        if len(present_codes) > MAX_EXHAUSTIVE_CATEGORIES:
            return self._find_grouping_by_rate(feature_index, row_indices)
        contingency = np.bincount(
            codes * self.class_count + self.y[row_indices],
            self._get_weights(row_indices),
            len(category_sizes) * self.class_count,
        ).reshape(-1, self.class_count)[present_codes]
        # The first category stays on the left, because the mirrored partition is equivalent.
        partitions = (
            2 * np.arange(1, 2 ** (len(present_codes) - 1))[:, None]
            >> np.arange(len(present_codes))
        ) & 1
        right_counts = partitions @ category_sizes[present_codes]
        partitions = partitions[
            np.minimum(right_counts, len(row_indices) - right_counts)
            >= self.config.min_samples_leaf
        ]
        if not len(partitions):
            return None
        counts = np.stack(
            [(1 - partitions) @ contingency, partitions @ contingency], axis=1
        ).astype(float)
        best_index, gain = find_best_partition(counts, self.config.criterion is not Criterion.GINI)
        groups = np.full(category_count + 1, np.nan)
        groups[present_codes] = partitions[best_index]
        missing_branch = (
            groups[-1] if category_sizes[-1] else counts[best_index].sum(axis=1).argmax()
        )
        return NodeSplit.from_groups(feature_index, groups[:-1], int(missing_branch)), gain

    def _find_grouping_by_rate(
        self, feature_index: int, row_indices: IntArray
    ) -> tuple[NodeSplit, float] | None:
        """Return the best split of the target-encoded categories, with its gain, or None.

        The encoding is the learner's, so that a noise feature with many categories does not win.
        """
        feature = replace(self.features[feature_index], encoding=CategoricalEncoding.AUTOMATIC)
        feature_column = self.x[row_indices, feature_index][:, None]
        ((encoded_feature, target_means),) = encode_feature(
            0, feature, feature_column, self.y[row_indices], 0, for_trees=True
        )
        gain, _split_information, left_max, right_min, missing_branch = self._evaluate_block(
            target_means[None], np.zeros(1, np.int64), row_indices
        )[0]
        split = NodeSplit(
            feature_index,
            left_max / 2 + right_min / 2,
            int(missing_branch),
            encoded_feature.lookup_table,
        )
        branch_sizes = np.bincount(split.find_branch_indices(feature_column[:, 0]), minlength=2)
        return (
            (split, gain)
            if gain >= 0 and branch_sizes.min() >= self.config.min_samples_leaf
            else None
        )
