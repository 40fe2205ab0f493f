"""Grows a tree by greedy recursive splitting."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.link import compact_binary_proba
from core.models.tree.criteria import GAIN_TOLERANCE, Criterion, compute_node_gains
from core.models.tree.ensemble import LEAF, NODE, TreeEnsemble
from core.models.tree.splitter import NodeSplit, SplitFinder
from core.progress import NULL_PROGRESS, Progress

MAX_TREE_DEPTH = 60


@dataclass(eq=False)
class MutableNode:
    """A node of a tree that is being grown or pruned."""

    split: NodeSplit | None = None
    children: list["MutableNode"] = field(default_factory=list)

    @classmethod
    def from_split(cls, split: NodeSplit) -> "MutableNode":
        """Return a node with `split` and one leaf per branch."""
        return cls(split, [cls() for _branch in range(split.branch_count)])

    def partition_rows(
        self, x: FloatArray, row_indices: IntArray
    ) -> list[tuple["MutableNode", IntArray]]:
        """Return each child with the subset of `row_indices` that is routed to it."""
        if self.split is None:
            return []
        branch_indices = self.split.find_branch_indices(x[row_indices, self.split.feature_index])
        ends = np.cumsum(np.bincount(branch_indices, minlength=len(self.children))).tolist()
        sorted_rows = row_indices[np.argsort(branch_indices, kind="stable")]
        spans = zip(self.children, [0, *ends], ends, strict=False)
        return [(child, sorted_rows[start:end]) for child, start, end in spans]

    def to_arrays(self, node_offset: int = 0, table_offset: int = 0) -> tuple[Any, FloatArray]:
        """Return the `NODE` array and the lookup tables of this subtree, in breadth-first order.

        Indices assume that the root is at `node_offset` and the first table at `table_offset`.
        """
        queue, nodes = [self], []
        lookup_tables: list[FloatArray] = [np.empty(0)]
        for node in queue:
            split = node.split
            nodes.append(split.to_node(node_offset + len(queue), table_offset) if split else LEAF)
            queue.extend(node.children)
            if split and split.lookup_table is not None:
                lookup_tables.append(split.lookup_table)
                table_offset += len(split.lookup_table)
        return np.array(nodes, NODE), np.concatenate(lookup_tables)


def grow_tree(
    split_finder: SplitFinder,
    row_indices: IntArray,
    max_depth: int = MAX_TREE_DEPTH,
    progress: Progress = NULL_PROGRESS,
) -> MutableNode:
    """Return a tree grown on `row_indices` until nodes are pure, unsplittable or at `max_depth`.

    Only ID3 accepts a split without gain, since two such splits together may have one.
    """
    config, root, finished_row_count = split_finder.config, MutableNode(), 0
    needs_gain = not config.has_multiway_splits or config.criterion is not Criterion.GAIN
    stack = [(root, row_indices, max_depth)]
    while stack:
        progress.report_fraction(finished_row_count / max(len(row_indices), 1))
        node, node_rows, remaining_depth = stack.pop()
        can_split = (
            remaining_depth > 0 and len(node_rows) > 1 and np.ptp(split_finder.y[node_rows]) > 0
        )
        split = split_finder.find_best_split(node_rows) if can_split else None
        if split is None or (
            needs_gain
            and split_finder.score_split(split, node_rows).information_gain <= GAIN_TOLERANCE
        ):
            finished_row_count += len(node_rows)
            continue
        node.split, node.children = split, MutableNode.from_split(split).children
        stack += [
            (child, child_rows, remaining_depth - 1)
            for child, child_rows in node.partition_rows(split_finder.x, node_rows)
        ]
    return root


def fit_node_values(
    nodes: Any,
    lookup_tables: FloatArray,
    x: FloatArray,
    y: IntArray,
    class_count: int,
    criterion: Criterion,
) -> TreeEnsemble:
    """Return a tree with each node's class fractions. An empty node inherits its parent's."""
    zeros = np.zeros(len(nodes))
    tree = TreeEnsemble.from_single_tree(
        nodes, lookup_tables, np.zeros((len(nodes), class_count)), zeros, zeros
    )
    counts = tree.count_node_classes(x, y, class_count)
    sample_counts = counts.sum(axis=1)
    probabilities = counts / np.maximum(sample_counts, 1)[:, None]
    for level in tree.get_nodes_by_depth():
        children = tree.get_children(level)
        is_empty = sample_counts[children] == 0
        probabilities[children[is_empty]] = probabilities[
            np.repeat(level, tree.nodes["branches"][level])[is_empty]
        ]
    gains = (
        compute_node_gains(nodes, counts, criterion is not Criterion.GINI)
        * sample_counts
        / sample_counts[0]
    )
    return replace(
        tree, values=compact_binary_proba(probabilities), sample_counts=sample_counts, gains=gains
    )
