"""Compiled batch traversal of many rows through many binary trees.

The trees of an ensemble share their lookup tables, so each row's category lookups and missing value
routing are computed once for all trees. Each step is then one comparison.
"""

from typing import Any

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.tree.traversal import accumulate_leaves, get_split_value, jit_compile

_BINARY_NODE = np.dtype([("cut", "f8"), ("slot", "u4"), ("first", "u4")])
"""`slot` is the column of the prepared rows that it compares. `first` is 0 in a leaf."""
_BATCH_ROWS = 1024
"""Rows per batch. A batch of this size stays in the CPU cache."""


def is_batching_faster(nodes: Any, tree_count: int, x: FloatArray) -> bool:
    """Return whether all splits are binary, and the traversal outweighs its preparation."""
    row_count, feature_count = x.shape
    is_large_enough = tree_count >= max(4, feature_count / 4) and 8 * row_count * tree_count >= len(
        nodes
    )
    return is_large_enough and nodes["branches"].max() == 2


@jit_compile
def _pack_binary_nodes(nodes: Any, feature_count: int, table_size: int) -> tuple[Any, IntArray]:
    """Return `nodes` as `_BINARY_NODE` records, and for each slot a node index that uses it."""
    binary_nodes = np.zeros(len(nodes), _BINARY_NODE)
    slots = np.full((feature_count + table_size, 2), -1)
    slot_node_indices = np.empty(2 * (feature_count + table_size), np.int64)
    slot_count = 0
    for node_index in range(len(nodes)):
        node, binary_node = nodes[node_index], binary_nodes[node_index]
        if node.column >= 0:
            source = node.column if node.table < 0 else feature_count + node.table
            if slots[source, node.blank] < 0:
                slots[source, node.blank], slot_node_indices[slot_count] = slot_count, node_index
                slot_count += 1
            binary_node.cut, binary_node.slot, binary_node.first = (
                node.cut,
                slots[source, node.blank],
                node.first,
            )
    return binary_nodes, slot_node_indices[:slot_count]


@jit_compile
def _prepare_rows(slot_nodes: Any, lookup_tables: FloatArray, x: FloatArray) -> FloatArray:
    """Return the split value per row and slot. Missing is -inf to go left, and NaN to go right."""
    prepared = np.empty((len(x), len(slot_nodes)))
    for row in range(len(x)):
        for slot in range(len(slot_nodes)):
            node = slot_nodes[slot]
            value = get_split_value(node, lookup_tables, x[row, np.uint32(node.column)])
            prepared[row, slot] = value if (value == value) | (node.blank == 1) else -np.inf
    return prepared


@jit_compile
def _find_batch_leaves(
    binary_nodes: Any,
    root: int,
    prepared: FloatArray,
    node_indices: IntArray,
    active_rows: IntArray,
    leaf_indices: IntArray,
) -> None:
    """Write each row's leaf to `leaf_indices`, advancing all active rows one level at a time."""
    active_count = len(prepared)
    for row in range(active_count):
        node_indices[row], active_rows[row] = root, row
    while active_count:
        next_active_count = np.uint64(0)
        for index in range(active_count):
            row, node_index = active_rows[index], node_indices[index]
            binary_node = binary_nodes[node_index]
            leaf_indices[row], active_rows[next_active_count] = node_index, row
            node_indices[next_active_count] = binary_node.first + np.uint32(
                not prepared[row, binary_node.slot] <= binary_node.cut
            )
            next_active_count += np.uint64(binary_node.first != 0)
        active_count = int(np.int64(next_active_count))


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
    binary_nodes, slot_node_indices = _pack_binary_nodes(nodes, x.shape[1], len(lookup_tables))
    scratch = np.empty((3, _BATCH_ROWS), np.uint32)
    for start in range(0, len(x), _BATCH_ROWS):
        prepared = _prepare_rows(
            nodes[slot_node_indices], lookup_tables, x[start : start + _BATCH_ROWS]
        )
        for tree_index in range(len(roots)):
            _find_batch_leaves(
                binary_nodes, roots[tree_index], prepared, scratch[0], scratch[1], scratch[2]
            )
            accumulate_leaves(
                values, scratch[2], output_offsets[tree_index], sums[start : start + _BATCH_ROWS]
            )
