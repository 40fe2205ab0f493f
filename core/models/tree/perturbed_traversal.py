"""Compiled traversals that predict many variants of a row in one pass through each tree.

The unit of traversal is a segment: a range of a row's variants, which is split only at a node that
routes them to different children. A leaf's value is added at the start of the range and subtracted
at its end, so the cumulative sum of `deltas` over the variants is the sum over the trees.

All segments at a node are distributed to its children together. Unlike traversing one row at a
time, this has no branch that the CPU could mispredict.
"""

from typing import Any

import numpy as np
from numba import njit

from core.arrays import FloatArray, IntArray
from core.models.tree.traversal import find_child

jit_inline = njit(inline="always")
# These functions allocate nothing, and reference counting would cost more than a small node does.
jit_without_refcounts = njit(nogil=True, cache=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


@jit_inline
def _pack_segment(sequence: int, start: int, end: int) -> int:
    return sequence << 32 | start << 16 | end


@jit_inline
def _unpack_segment(segment: int) -> tuple[int, int, int]:
    return segment >> 32, segment >> 16 & 0xFFFF, segment & 0xFFFF


@jit_without_refcounts
def _push_child_segments(
    node: Any,
    split_segments: IntArray,
    child_indices: IntArray,
    segments: IntArray,
    top: int,
    stack: IntArray,
    stack_size: int,
) -> int:
    """Write each child's segments from `top` on, push the child, and return the new stack size."""
    for child_index in range(node.first, node.first + node.branches):
        first_segment = top
        for index in range(len(split_segments)):
            segments[np.uint64(top)] = split_segments[index]
            top += child_indices[index] == child_index
        stack[stack_size, 0], stack[stack_size, 1], stack[stack_size, 2] = (
            child_index,
            first_segment,
            top,
        )
        stack_size += top > first_segment
    return stack_size


@jit_without_refcounts
def _accumulate_leaf(
    segments: IntArray, value: FloatArray, output_offset: int, deltas: FloatArray
) -> None:
    for output_index in range(len(value)):
        amount, column = value[output_index], np.uint64(output_offset + output_index)
        if amount != 0:
            for segment in segments:
                sequence, start, end = _unpack_segment(segment)
                deltas[np.uint64(sequence), np.uint64(start), column] += amount
                deltas[np.uint64(sequence), np.uint64(end), column] -= amount


@jit_without_refcounts
def _split_grid_segments(
    node: Any,
    lookup_tables: FloatArray,
    segments: IntArray,
    grid_values: FloatArray,
    is_sorted: bool,
    split_segments: IntArray,
    child_indices: IntArray,
) -> int:
    """Split `segments` into runs of variants with the same child, and return the run count."""
    segment_count = 0
    for segment in segments:
        row, start, end = _unpack_segment(segment)
        variant_values = grid_values[row]
        while start < end:
            child_index, stop = find_child(node, lookup_tables, variant_values[start]), start + 1
            if is_sorted and variant_values[start] == variant_values[start]:
                # Sorted values change sides once, so binary search finds the boundary.
                remaining_count = end - stop
                while remaining_count:
                    half = remaining_count >> 1
                    value = variant_values[np.uint64(stop + half)]
                    is_same_child = (value == value) & (
                        find_child(node, lookup_tables, value) == child_index
                    )
                    stop += is_same_child * (remaining_count - half)
                    remaining_count = half
            else:
                while (
                    stop < end
                    and find_child(node, lookup_tables, variant_values[np.uint64(stop)])
                    == child_index
                ):
                    stop += 1
            split_segments[segment_count], child_indices[segment_count] = (
                _pack_segment(row, start, stop),
                child_index,
            )
            segment_count, start = segment_count + 1, stop
    return segment_count


@jit_without_refcounts
def _split_path_segments(
    node: Any,
    lookup_tables: FloatArray,
    segments: IntArray,
    row_values: FloatArray,
    baselines: FloatArray,
    switch_steps: IntArray,
    split_segments: IntArray,
    child_indices: IntArray,
) -> int:
    """Split `segments` at the switch step where the child changes, and return the new count."""
    # Unsigned indices avoid Numba's check for negative indices.
    segment_count, path_count = np.uint64(0), np.uint32(len(baselines))
    for segment in segments:
        sequence, start, end = _unpack_segment(segment)
        row, path = divmod(np.uint32(sequence), path_count)
        switch_step = switch_steps[path]
        baseline_child = find_child(node, lookup_tables, baselines[path])
        row_child = find_child(node, lookup_tables, row_values[row])
        is_split = (baseline_child != row_child) & (start < switch_step) & (switch_step < end)
        split_segments[segment_count] = _pack_segment(
            sequence, start, switch_step if is_split else end
        )
        child_indices[segment_count] = row_child if switch_step <= start else baseline_child
        segment_count += np.uint64(1)
        split_segments[segment_count], child_indices[segment_count] = (
            _pack_segment(sequence, switch_step, end),
            row_child,
        )
        segment_count += np.uint64(is_split)
    return np.int64(segment_count)  # type: ignore[return-value]


@jit_without_refcounts
def add_perturbed_values(
    nodes: Any,
    lookup_tables: FloatArray,
    values: FloatArray,
    roots: IntArray,
    output_offsets: IntArray,
    columns: FloatArray,
    slots: IntArray,
    grid_values: FloatArray,
    baselines: FloatArray,
    switch_steps: IntArray,
    deltas: FloatArray,
    scratch: IntArray,
    stack: IntArray,
) -> None:
    """Add the leaf values of all variants to `deltas`, shape (sequences, variants + 1, outputs).

    `columns` is `x` transposed. If `baselines` is empty, each row is a sequence, and its variant
    `v` has `grid_values[slots[c], row, v]` in each feature `c` that has a slot; the values of slot
    0 are sorted, with NaN last. Otherwise each row has a sequence per path `p`, in which feature
    `c` is `baselines[c, p]` before variant `switch_steps[c, p]`. `scratch` and `stack` are work
    buffers.
    """
    sequence_count, variant_count = deltas.shape[0], deltas.shape[1] - 1
    segments, split_segments, child_indices = scratch[0], scratch[1], scratch[2]
    for tree_index in range(len(roots)):
        for sequence in range(sequence_count):
            segments[sequence] = _pack_segment(sequence, 0, variant_count)
        stack[0, 0], stack[0, 1], stack[0, 2], stack_size = roots[tree_index], 0, sequence_count, 1
        while stack_size:
            stack_size -= 1
            node_index = stack[stack_size, 0]
            first_segment = stack[stack_size, 1]
            end_segment = stack[stack_size, 2]
            node, node_segments = nodes[node_index], segments[first_segment:end_segment]
            feature_index = node.column
            if feature_index < 0:
                _accumulate_leaf(
                    node_segments, values[node_index], output_offsets[tree_index], deltas
                )
                continue
            if len(baselines):
                segment_count = _split_path_segments(
                    node,
                    lookup_tables,
                    node_segments,
                    columns[feature_index],
                    baselines[feature_index],
                    switch_steps[feature_index],
                    split_segments,
                    child_indices,
                )
            elif slots[feature_index] >= 0:
                is_sorted = slots[feature_index] == 0 and node.table < 0
                feature_grid = grid_values[slots[feature_index]]
                segment_count = _split_grid_segments(
                    node,
                    lookup_tables,
                    node_segments,
                    feature_grid,
                    is_sorted,
                    split_segments,
                    child_indices,
                )
            else:
                segment_count, feature_values = len(node_segments), columns[feature_index]
                for index in range(segment_count):
                    split_segments[index] = node_segments[index]
                    child_indices[index] = find_child(
                        node, lookup_tables, feature_values[np.uint64(node_segments[index] >> 32)]
                    )
            stack_size = _push_child_segments(
                node,
                split_segments[:segment_count],
                child_indices,
                segments,
                first_segment,
                stack,
                stack_size,
            )
