"""Compact layout of a tree's visible nodes, with each parent centered over its children."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.inspection.annotated_tree import AnnotatedTree, NodePath
from core.models.tree.ensemble import TreeEnsemble

INITIAL_LEVEL_COUNT = 3
ALL_LEVELS = 10_000


@dataclass
class ExpansionState:
    """Which nodes are expanded. `overrides` is keyed by node path, so that it survives an edit."""

    level_count: int = INITIAL_LEVEL_COUNT
    overrides: dict[NodePath, bool] = field(default_factory=dict)

    def get_expanded_mask(self, annotated_tree: AnnotatedTree) -> BoolArray:
        """Return whether each node is expanded, shape (node_count,). Leaves are False."""
        is_expanded = annotated_tree.depths < self.level_count - 1
        for node_path, is_node_expanded in self.overrides.items():
            node = annotated_tree.find_node(node_path)
            if annotated_tree.depths[node] == len(node_path):
                is_expanded[node] = is_node_expanded
        return is_expanded & ~annotated_tree.tree.is_leaf

    def expand_path(self, node_path: NodePath) -> None:
        """Expand all ancestors of the node at `node_path`."""
        self.overrides.update({node_path[:end]: True for end in range(len(node_path))})


@dataclass(frozen=True, eq=False)
class TreeLayout:
    """The positions of a tree's nodes along the axis perpendicular to depth."""

    visible_nodes: IntArray
    """Indices of the visible nodes, in breadth-first order."""
    positions: FloatArray
    """Each node's offset from the first position, in card widths; NaN for a hidden node."""
    is_expanded: BoolArray


def compute_tree_layout(tree: TreeEnsemble, is_expanded: BoolArray) -> TreeLayout:
    """Return the layout of the nodes of `tree` whose ancestors are all in the mask
    `is_expanded`.
    """
    levels: list[IntArray] = [np.zeros(1, np.int64)]
    while len(children := tree.get_children(levels[-1][is_expanded[levels[-1]]])):
        levels.append(children)
    nodes = np.concatenate(levels)
    offsets = _compute_child_offsets(tree, nodes[is_expanded[nodes]])
    positions = np.full(len(is_expanded), np.nan)
    positions[0] = 0.0
    for parent_level, level in pairwise(levels):
        parents = parent_level[is_expanded[parent_level]]
        positions[level] = (
            np.repeat(positions[parents], tree.nodes["branches"][parents]) + offsets[level]
        )
    return TreeLayout(nodes, positions - np.nanmin(positions), is_expanded)


def _compute_child_offsets(tree: TreeEnsemble, parents: IntArray) -> FloatArray:
    """Return each node's offset from its parent, using Reingold-Tilford subtree contours.

    `parents` holds the expanded nodes in breadth-first order.
    """
    offsets, leaf_contours = np.zeros(len(tree.nodes)), ([0.0], [0.0])
    contours: dict[int, tuple[list[float], list[float]]] = {}
    bottom_up_parents = parents[::-1]
    first_children, branch_counts = (
        tree.nodes[name][bottom_up_parents].tolist() for name in ("first", "branches")
    )
    for parent, first_child, branch_count in zip(
        bottom_up_parents.tolist(), first_children, branch_counts, strict=True
    ):
        (left_contour, right_contour), child_positions = (
            contours.pop(first_child, leaf_contours),
            [0.0],
        )
        for child in range(first_child + 1, first_child + branch_count):
            child_left, child_right = contours.pop(child, leaf_contours)
            position = (
                max(
                    [
                        right_edge - left_edge
                        for right_edge, left_edge in zip(right_contour, child_left, strict=False)
                    ]
                )
                + 1
            )
            child_positions.append(position)
            left_contour = left_contour + [
                edge + position for edge in child_left[len(left_contour) :]
            ]
            right_contour = [edge + position for edge in child_right] + right_contour[
                len(child_right) :
            ]
        center = child_positions[-1] / 2
        offsets[first_child : first_child + branch_count] = [
            position - center for position in child_positions
        ]
        contours[parent] = (
            [0.0, *[edge - center for edge in left_contour]],
            [0.0, *[edge - center for edge in right_contour]],
        )
    return offsets
