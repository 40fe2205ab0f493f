"""Converts scikit-learn's trees to a `TreeEnsemble` in the original units and categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.arrays import FloatArray, IntArray
from core.learners.training_data import RankedFeatures
from core.models.link import compact_binary_proba
from core.models.tree.ensemble import LEAF, NODE, TreeEnsemble
from core.models.tree.thresholds import find_shortest_thresholds


@dataclass(frozen=True)
class SklearnTreeArrays:
    """A scikit-learn tree as arrays with one entry per node, parents before children."""

    feature: IntArray
    """Negative in a leaf."""
    threshold: FloatArray
    children_left: IntArray
    children_right: IntArray
    missing_go_to_left: IntArray
    values: FloatArray
    sample_counts: FloatArray
    gains: FloatArray


def extract_tree_arrays(tree: Any) -> SklearnTreeArrays:
    """Return the arrays of `tree`, the `tree_` attribute of a scikit-learn decision tree."""
    left, right = tree.children_left, tree.children_right
    impurity = tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    gains = np.where(left < 0, 0.0, impurity - impurity[left] - impurity[right])
    return SklearnTreeArrays(
        tree.feature,
        tree.threshold,
        left,
        right,
        tree.missing_go_to_left,
        compact_binary_proba(tree.value[:, 0]),
        tree.n_node_samples,
        gains,
    )


def convert_sklearn_trees(
    trees: Sequence[SklearnTreeArrays], ranked: RankedFeatures
) -> TreeEnsemble:
    """Return `trees` as one ensemble, with zero `base_score` and `output_offsets`."""
    node_counts = np.array([len(tree.feature) for tree in trees])
    roots = np.cumsum(node_counts) - node_counts
    merged = SklearnTreeArrays(
        feature=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children_left=np.concatenate([tree.children_left for tree in trees]),
        children_right=np.concatenate([tree.children_right for tree in trees]),
        missing_go_to_left=np.concatenate([tree.missing_go_to_left for tree in trees]),
        values=np.concatenate([tree.values for tree in trees]),
        sample_counts=np.concatenate([tree.sample_counts for tree in trees]),
        gains=np.concatenate([tree.gains for tree in trees]),
    )
    split_nodes = np.flatnonzero(merged.feature >= 0)
    tree_indices = np.repeat(np.arange(len(trees)), node_counts)[split_nodes]

    # Renumber so that siblings are adjacent: each tree's root, then one pair per split.
    first_children = 2 * np.arange(len(split_nodes)) + tree_indices + 1
    source_indices = np.empty(node_counts.sum(), np.int64)
    source_indices[roots] = roots
    source_indices[first_children] = merged.children_left[split_nodes] + roots[tree_indices]
    source_indices[first_children + 1] = merged.children_right[split_nodes] + roots[tree_indices]

    lookup_tables = [
        np.empty(0) if encoded_feature.lookup_table is None else encoded_feature.lookup_table
        for encoded_feature in ranked.encoded_features
    ]
    table_sizes = np.array([len(table) for table in lookup_tables])
    encoded_indices = merged.feature[split_nodes]
    nodes = np.full(len(source_indices), np.array(LEAF, NODE))
    nodes["column"][split_nodes] = np.array(
        [encoded_feature.feature_index for encoded_feature in ranked.encoded_features]
    )[encoded_indices]
    nodes["table"][split_nodes] = np.where(
        table_sizes > 0, np.cumsum(table_sizes) - table_sizes, -1
    )[encoded_indices]
    nodes["cut"][split_nodes] = _convert_rank_thresholds(
        encoded_indices, merged.threshold[split_nodes], ranked
    )
    nodes["first"][split_nodes] = first_children
    nodes["branches"][split_nodes] = 2
    nodes["blank"][split_nodes] = merged.missing_go_to_left[split_nodes] == 0
    return TreeEnsemble(
        nodes[source_indices],
        np.concatenate(lookup_tables),
        merged.values[source_indices],
        merged.sample_counts[source_indices].astype(float),
        merged.gains[source_indices],
        roots,
        np.zeros_like(roots),
        np.zeros(merged.values.shape[1]),
    )


def _convert_rank_thresholds(
    feature_indices: IntArray, rank_thresholds: FloatArray, ranked: RankedFeatures
) -> FloatArray:
    """Return thresholds on values for thresholds on ranks; infinity beyond the highest rank."""
    counts = np.array([len(unique_values) for unique_values in ranked.unique_values])
    values = np.concatenate(ranked.unique_values)
    is_in_range = rank_thresholds < counts[feature_indices] - 1
    lower_indices = (np.cumsum(counts) - counts)[feature_indices[is_in_range]] + rank_thresholds[
        is_in_range
    ].astype(np.int64)
    gap_indices, inverse = np.unique(lower_indices, return_inverse=True)
    thresholds = np.full(len(feature_indices), np.inf)
    thresholds[is_in_range] = find_shortest_thresholds(
        values[gap_indices], values[gap_indices + 1]
    )[inverse]
    return thresholds
