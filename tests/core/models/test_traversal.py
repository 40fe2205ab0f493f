"""Both compiled tree traversals, against a reference implementation in Python."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.models.tree import ensemble_traversal, traversal
from core.models.tree.ensemble import LEAF, NODE, TreeEnsemble

LOOKUP_TABLES = np.array([0.3, np.nan, -1.0, 2.0, 0.0, np.nan, 0.0, 1.0])
"""Two lookup tables for feature 2, which has four categories."""
THRESHOLDS = [-1.0, 0.0, 0.3, 1.0, np.inf]


def make_random_ensemble(rng, tree_count, value_count):
    nodes, roots = [], []
    for _tree in range(tree_count):
        roots.append(len(nodes))
        nodes.append(LEAF)
        for _split in range(rng.integers(12)):
            node_index = rng.choice(
                [index for index in range(roots[-1], len(nodes)) if nodes[index] == LEAF]
            )
            feature_index = rng.integers(3)
            table_offset = rng.choice([0, 4]) if feature_index == 2 else -1
            nodes[node_index] = (
                rng.choice(THRESHOLDS),
                feature_index,
                len(nodes),
                table_offset,
                2,
                rng.integers(2),
            )
            nodes += [LEAF, LEAF]
    values, unused = rng.normal(size=(len(nodes), value_count)), np.zeros(len(nodes))
    output_offsets = rng.integers(4 - value_count, size=tree_count)
    return TreeEnsemble(
        np.array(nodes, NODE),
        LOOKUP_TABLES,
        values,
        unused,
        unused,
        np.array(roots),
        output_offsets,
        np.zeros(3),
    )


def predict_reference(ensemble, row):
    sums, nodes = np.zeros(3), ensemble.nodes.tolist()
    for node_index, output_offset in zip(ensemble.roots, ensemble.output_offsets, strict=True):
        while nodes[node_index][1] >= 0:
            threshold, feature_index, first_child, table_offset, _branch_count, missing_branch = (
                nodes[node_index]
            )
            value = row[feature_index]
            if table_offset >= 0 and not math.isnan(value):
                value = LOOKUP_TABLES[table_offset + int(value)]
            node_index = first_child + (
                missing_branch if math.isnan(value) else int(value > threshold)
            )
        sums[output_offset : output_offset + ensemble.values.shape[1]] += ensemble.values[
            node_index
        ]
    return sums


@pytest.mark.parametrize("traversal_module", [traversal, ensemble_traversal])
@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([1, 3]), st.sampled_from([0, 1, 40, 2100]))
def test_leaf_value_sums_match_the_reference(traversal_module, seed, value_count, row_count):
    rng = np.random.default_rng(seed)
    ensemble = make_random_ensemble(rng, 6, value_count)
    x = rng.choice([*THRESHOLDS[:-1], -5.0, 0.1, 9.0, np.nan], (row_count, 3))
    x[:, 2] = rng.choice([0, 1, 2, 3, np.nan], row_count)
    sums = np.zeros((row_count, 3))
    traversal_module.add_leaf_values(
        ensemble.nodes,
        LOOKUP_TABLES,
        ensemble.values,
        ensemble.roots,
        ensemble.output_offsets,
        x,
        sums,
    )
    sample_indices = np.unique(np.linspace(0, row_count - 1, min(row_count, 60)).astype(int))
    assert sums[sample_indices].tolist() == [
        predict_reference(ensemble, row).tolist() for row in x[sample_indices]
    ]


def test_multiway_splits_use_the_general_traversal():
    nodes = np.array([(0.0, 0, 1, -1, 3, 0), LEAF, LEAF, LEAF] * 8, NODE)
    nodes["first"][::4] += np.arange(0, 32, 4)
    single_tree = TreeEnsemble.from_single_tree(
        nodes, np.empty(0), np.tile([0.0, 1, 2, 3], 8)[:, None], None, None
    )
    ensemble = replace(single_tree, roots=np.arange(0, 32, 4), output_offsets=np.zeros(8, int))
    assert ensemble.predict_raw(np.array([[0.0], [1], [2], [np.nan]] * 50))[:4, 0].tolist() == [
        8,
        16,
        24,
        8,
    ]
