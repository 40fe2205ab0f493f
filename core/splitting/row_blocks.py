"""Divides rows, in file order, into blocks that are long compared with their autocorrelation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import IntArray
from core.io.table import Column
from core.preprocessing.row_distances import (
    compute_cell_distances,
    encode_rows,
    select_distance_columns,
)

MIN_BLOCK_COUNT, MAX_BLOCK_COUNT = 10, 200
_RANGES_PER_BLOCK = 8
_BLOCKS_PER_CLASS, _MIN_CLASS_ROWS = 4, 20
_ANCHOR_COUNT = 500
_MAX_BOUNDARY_SHIFT = 50


@dataclass(frozen=True, eq=False)
class RowBlocks:
    block_ids: IntArray
    """One id per row, non-decreasing."""
    is_too_short: bool
    """Whether rows still resemble each other at the distance of a whole block."""


def is_sorted_by_class(y: IntArray) -> bool:
    """Return whether the classes were collected one after another, with a few exceptions."""
    return bool(np.count_nonzero(np.diff(y)) < np.count_nonzero(np.bincount(y)) + 4)


def make_row_blocks(columns: Sequence[Column], row_indices: IntArray, y: IntArray) -> RowBlocks:
    """Return blocks of `row_indices`, sized by the autocorrelation of `columns`.

    Each boundary moves to the largest change between two nearby rows, so that it rarely separates
    repeated measurements of one subject.
    """
    columns, row_count = select_distance_columns(columns), len(row_indices)
    correlation_range = _estimate_correlation_range(columns, row_indices)
    block_count = row_count // (_RANGES_PER_BLOCK * correlation_range)
    if is_sorted_by_class(y):
        # A class must span several blocks to be both learned and validated.
        class_sizes = np.bincount(y)
        min_class_size = class_sizes[class_sizes >= min(_MIN_CLASS_ROWS, class_sizes.max())].min()
        block_count = max(block_count, int(_BLOCKS_PER_CLASS * row_count // min_class_size))
    block_count = min(max(block_count, MIN_BLOCK_COUNT), MAX_BLOCK_COUNT, row_count)
    shift = min(row_count // block_count // 3, _MAX_BOUNDARY_SHIFT)
    # Smaller shifts come first, so they win ties.
    offsets = np.array(sorted(range(-shift, shift + 1), key=abs))
    starts = (row_count * np.arange(1, block_count) // block_count)[:, None] + offsets
    encoded = encode_rows(columns, row_indices[np.stack([starts - 1, starts])])
    changes = compute_cell_distances(encoded[:, 0], encoded[:, 1]).sum(axis=0)
    boundaries = starts[np.arange(len(starts)), changes.argmax(axis=1)]
    return RowBlocks(
        np.searchsorted(boundaries, np.arange(row_count), "right"),
        correlation_range > row_count / block_count,
    )


def _estimate_correlation_range(columns: Sequence[Column], row_indices: IntArray) -> int:
    """Return the lag from which the mean row distance has made 80% of its rise, at least 1."""
    max_lag = max(len(row_indices) // 5, 1)
    lags = np.unique(np.geomspace(1, max_lag, 20).astype(int))
    anchors = np.linspace(0, len(row_indices) - 1 - max_lag, _ANCHOR_COUNT).astype(np.intp)
    encoded = encode_rows(columns, row_indices[np.append(0, lags)[:, None] + anchors])
    distances = compute_cell_distances(encoded[:, :1], encoded[:, 1:]).sum(axis=0).mean(axis=1)
    is_correlated = distances < distances.max() - 0.2 * np.ptp(distances)
    return int(lags[min(np.flatnonzero(is_correlated).max(initial=-1) + 1, len(lags) - 1)])
