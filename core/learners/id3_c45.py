"""The standard ID3 and C4.5 algorithms, without hyperparameters."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np

from core.arrays import IntArray
from core.i18n import _
from core.learners.base import DataShape, Learner, Params
from core.learners.training_data import TrainingData
from core.models.tree.builder import MutableNode, fit_node_values, grow_tree
from core.models.tree.criteria import Criterion
from core.models.tree.ensemble import TreeEnsemble
from core.models.tree.splitter import NodeSplitConfig, SplitFinder
from core.progress import Progress

CONFIDENCE_FACTOR = 0.25
PRUNING_TOLERANCE = 0.1
"""C4.5 prefers the simpler tree unless its estimated error count is higher by more than this."""


class Id3Learner(Learner):
    """Grows an unpruned multiway tree by information gain."""

    name = "id3"
    split_config: ClassVar[NodeSplitConfig] = NodeSplitConfig(
        Criterion.GAIN, has_multiway_splits=True
    )
    grows_single_tree = True

    def get_title(self) -> str:
        return _("ID3 tree")

    def get_description(self) -> str:
        return _("The textbook tree: a branch per category, by information gain, never pruned.")

    def get_split_config(self, params: Params) -> NodeSplitConfig:
        return self.split_config

    def estimate_fit_seconds(self, shape: DataShape, param_group: Sequence[Params]) -> float:
        return 0.01 + shape.row_count * (2e-5 + 1e-6 * shape.feature_count)

    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterator[TreeEnsemble]:
        split_finder = SplitFinder(
            training_data.features,
            training_data.fit_x,
            training_data.fit_y,
            training_data.class_count,
            self.split_config,
            training_data.fit_weights,
        )
        root = self._build_tree(split_finder, np.arange(len(training_data.fit_y)), progress)
        tree = fit_node_values(
            *root.to_arrays(),
            training_data.x,
            training_data.y,
            training_data.class_count,
            self.split_config.criterion,
        )
        yield from [tree] * len(param_group)

    def _build_tree(
        self, split_finder: SplitFinder, row_indices: IntArray, progress: Progress
    ) -> MutableNode:
        return grow_tree(split_finder, row_indices, progress=progress)


class C45Learner(Id3Learner):
    """Grows a multiway tree by gain ratio, then applies error-based pruning."""

    name = "c45"
    split_config = NodeSplitConfig(
        Criterion.GAIN_RATIO, has_multiway_splits=True, min_samples_leaf=2
    )

    def get_title(self) -> str:
        return _("C4.5 tree")

    def get_description(self) -> str:
        return _("ID3's successor: it chooses by gain ratio, then prunes what may be chance.")

    def _build_tree(
        self, split_finder: SplitFinder, row_indices: IntArray, progress: Progress
    ) -> MutableNode:
        root = grow_tree(split_finder, row_indices, progress=progress.make_subrange(0, 0.7))
        prune_by_errors(root, split_finder, row_indices, progress)
        return root


@lru_cache(maxsize=100_000)
def estimate_pessimistic_errors(row_count: float, error_count: float) -> float:
    """Return `row_count` times the upper confidence limit of the binomial error rate."""
    from scipy.special import betaincinv

    return (
        row_count
        * float(betaincinv(error_count + 1, row_count - error_count, 1 - CONFIDENCE_FACTOR))
        if row_count
        else 0.0
    )


def prune_by_errors(
    node: MutableNode, split_finder: SplitFinder, row_indices: IntArray, progress: Progress
) -> float:
    """Prune the subtree of `node` in place, and return its estimated error count.

    A split is replaced by a leaf, or by its largest child (subtree raising), unless it has fewer
    estimated errors.
    """
    leaf_errors = _estimate_subtree_errors(MutableNode(), split_finder, row_indices)
    if node.split is None:
        return leaf_errors
    progress.check_cancelled()
    partitions = node.partition_rows(split_finder.x, row_indices)
    subtree_errors = sum(
        prune_by_errors(child, split_finder, child_rows, progress)
        for child, child_rows in partitions
    )
    largest_child = max(partitions, key=lambda pair: len(pair[1]))[0]
    raised_errors = _estimate_subtree_errors(largest_child, split_finder, row_indices)
    if leaf_errors <= min(subtree_errors, raised_errors) + PRUNING_TOLERANCE:
        node.split, node.children = None, []
        return leaf_errors
    if raised_errors <= subtree_errors + PRUNING_TOLERANCE:
        node.split, node.children = largest_child.split, largest_child.children
        return prune_by_errors(node, split_finder, row_indices, progress)
    return subtree_errors


def _estimate_subtree_errors(
    node: MutableNode, split_finder: SplitFinder, row_indices: IntArray
) -> float:
    if node.split is None:
        counts = split_finder.count_classes(row_indices)
        return estimate_pessimistic_errors(float(counts.sum()), float(counts.sum() - counts.max()))
    partitions = node.partition_rows(split_finder.x, row_indices)
    return sum(
        _estimate_subtree_errors(child, split_finder, child_rows)
        for child, child_rows in partitions
        if len(child_rows)
    )
