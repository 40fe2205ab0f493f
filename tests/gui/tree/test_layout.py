import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.models.tree.builder import MutableNode
from core.models.tree.ensemble import TreeEnsemble
from core.models.tree.splitter import NodeSplit
from gui.tree.layout import compute_tree_layout


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(2, 5)), max_size=40), st.integers(0, 99))
def test_nodes_never_overlap_and_parents_are_centered_over_their_children(splits, seed):
    leaves = [root := MutableNode()]
    for leaf_index, branch_count in splits:
        leaf = leaves.pop(leaf_index % len(leaves))
        leaf.split = NodeSplit(0, 0.5, 0, branch_count=branch_count)
        leaf.children = [MutableNode() for _branch in range(branch_count)]
        leaves += leaf.children
    nodes, tables = root.to_arrays()
    zeros = np.zeros(len(nodes))
    tree = TreeEnsemble.from_single_tree(nodes, tables, zeros[:, None], zeros, zeros)
    is_expanded = ~tree.is_leaf & (np.random.default_rng(seed).random(len(nodes)) < 0.9)
    layout = compute_tree_layout(tree, is_expanded)
    assert len(layout.visible_nodes) == len(tree.prune_nodes(~is_expanded).nodes)
    for level_nodes in tree.get_nodes_by_depth():
        positions = layout.positions[level_nodes]
        assert (np.diff(positions[~np.isnan(positions)]) >= 1 - 1e-9).all()
    for parent in layout.visible_nodes[is_expanded[layout.visible_nodes]]:
        child_positions = layout.positions[tree.get_children(np.array([parent]))]
        assert layout.positions[parent] == pytest.approx(
            (child_positions[0] + child_positions[-1]) / 2
        )
