"""Compiled traversals of a `TreeEnsemble`. They release the GIL, so threads run in parallel."""

from typing import Any

import numpy as np
from numba import njit

from core.arrays import FloatArray, IntArray

jit_compile = njit(nogil=True, cache=True)


@njit(inline="always")
def get_split_value(node: Any, lookup_tables: FloatArray, value: float) -> float:
    """Return the number that `node` compares: `value`, or its entry in the node's lookup table.

    Both candidates are computed before one is selected, because a branch would be mispredicted.
    """
    is_category = (node.table >= 0) & (value == value)
    entry_index = np.uint64(node.table + np.int64(value) if is_category else 0)
    table_value = lookup_tables[entry_index] if len(lookup_tables) else 0.0
    return table_value if is_category else value


@njit(inline="always")
def find_child(node: Any, lookup_tables: FloatArray, value: float) -> int:
    """Return the index of the child of `node` that `value` is routed to."""
    value = get_split_value(node, lookup_tables, value)
    branch = np.int64(value > node.cut) if node.branches == 2 else np.int64(value)
    child_index: int = node.first + (branch if value == value else np.int64(node.blank))
    return child_index


@jit_compile
def find_leaf_indices(nodes: Any, lookup_tables: FloatArray, root: int, x: FloatArray) -> IntArray:
    """Return the leaf index of each row of `x` in the tree at `root`.

    All rows advance one level at a time, so consecutive steps have no data dependency. Unsigned
    indices avoid Numba's check for negative indices.
    """
    node_indices, active_rows = np.full(len(x), root, np.uint32), np.arange(len(x), dtype=np.uint32)
    active_count = len(x) if nodes[root].column >= 0 else 0
    while active_count:
        next_active_count = np.uint64(0)
        for index in range(active_count):
            row = active_rows[index]
            node = nodes[node_indices[row]]
            child_index = np.uint32(find_child(node, lookup_tables, x[row, np.uint32(node.column)]))
            node_indices[row], active_rows[next_active_count] = child_index, row
            next_active_count += np.uint64(nodes[child_index].column >= 0)
        active_count = int(np.int64(next_active_count))
    return node_indices


@njit(inline="always")
def accumulate_leaves(
    values: FloatArray, leaf_indices: IntArray, output_offset: int, sums: FloatArray
) -> None:
    """Add each row's leaf value to `sums` in place, starting at column `output_offset`."""
    if values.shape[1] == 1:
        for row in range(len(sums)):
            sums[row, np.uint64(output_offset)] += values[leaf_indices[row], 0]
        return
    for row in range(len(sums)):
        for output_index in range(values.shape[1]):
            sums[row, np.uint64(output_offset + output_index)] += values[
                leaf_indices[row], output_index
            ]


@jit_compile
def add_leaf_values(
    nodes: Any,
    lookup_tables: FloatArray,
    values: FloatArray,
    roots: IntArray,
    output_offsets: IntArray,
    x: FloatArray,
    sums: FloatArray,
) -> None:
    """Add the leaf values of every tree to `sums`, shape (rows, outputs), in place."""
    for tree_index in range(len(roots)):
        accumulate_leaves(
            values,
            find_leaf_indices(nodes, lookup_tables, int(roots[tree_index]), x),
            output_offsets[tree_index],
            sums,
        )


@jit_compile
def find_children(
    nodes: Any, lookup_tables: FloatArray, node_indices: IntArray, values: FloatArray
) -> IntArray:
    """Return the child that `values[i]` is routed to at node `node_indices[i]`, for each `i`."""
    child_indices = np.empty(len(node_indices), np.int64)
    for index in range(len(node_indices)):
        child_indices[index] = find_child(nodes[node_indices[index]], lookup_tables, values[index])
    return child_indices


@jit_compile
def find_threshold_gaps(
    nodes: Any, lookup_tables: FloatArray, x: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return per node of one tree the maximum value routed left and the minimum routed right."""
    left_max, right_min = np.full(len(nodes), -np.inf), np.full(len(nodes), np.inf)
    for row in range(len(x)):
        node_index = 0
        while nodes[node_index].column >= 0:
            value = x[row, nodes[node_index].column]
            if value <= nodes[node_index].cut:
                left_max[node_index] = max(left_max[node_index], value)
            elif value > nodes[node_index].cut:
                right_min[node_index] = min(right_min[node_index], value)
            node_index = find_child(nodes[node_index], lookup_tables, value)
    return left_max, right_min


@jit_compile
def compute_subtree_sums(nodes: Any, leaf_values: FloatArray) -> FloatArray:
    """Return for each node the sum of `leaf_values` over the leaves of its subtree."""
    totals = leaf_values.copy()
    for node_index in range(len(nodes) - 1, -1, -1):
        if nodes[node_index].column >= 0:
            totals[node_index] = totals[
                nodes[node_index].first : nodes[node_index].first + nodes[node_index].branches
            ].sum(axis=0)
    return totals
