"""Pairwise column correlations, on a fixed row sample so that all callers get equal values."""

from collections.abc import Iterator

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.preprocessing.dataset import DataSelection

CORRELATION_THRESHOLD = 0.8
_MIN_ROW_COUNT = 30
_COLUMN_BLOCK_SIZE = 500


def select_correlation_rows(dataset: DataSelection) -> IntArray:
    """Return the indices of all rows of `dataset`, or of evenly spaced rows if it is large."""
    row_count = min(len(dataset.y), int(np.clip(2_000_000 // len(dataset.features), 500, 50_000)))
    return np.linspace(0, len(dataset.y) - 1, row_count).astype(np.intp)


def iter_correlation_blocks(x: FloatArray) -> Iterator[tuple[int, FloatArray]]:
    """Yield `(start, correlations)` for each block of columns of `x`.

    `correlations` has shape (block columns, all columns) and holds Pearson coefficients; `start` is
    the index of the block's first column. Each pair uses the rows where neither value is NaN, and
    is 0 if there are fewer than `_MIN_ROW_COUNT` such rows.
    """
    is_present = ~np.isnan(x)
    z = np.where(is_present, x - np.nansum(x, axis=0) / np.maximum(is_present.sum(axis=0), 1), 0)
    z = (z / np.maximum(np.linalg.norm(z, axis=0), 1e-300)).astype(np.float32)
    present_mask, has_missing = is_present.astype(np.float32), is_present.sum(axis=0) < len(x)
    for start in range(0, x.shape[1], _COLUMN_BLOCK_SIZE):
        block_columns = np.arange(start, min(start + _COLUMN_BLOCK_SIZE, x.shape[1]))
        correlations = z[:, block_columns].T @ z
        if len(incomplete_columns := block_columns[has_missing[block_columns]]):
            correlations[incomplete_columns - start] = _correlate_complete_pairs(
                z,
                present_mask,
                incomplete_columns,
                slice(None),
                correlations[incomplete_columns - start],
            )
        if has_missing.any():
            complete_columns = block_columns[~has_missing[block_columns]]
            mixed_indices = np.ix_(complete_columns - start, has_missing)
            correlations[mixed_indices] = _correlate_complete_pairs(
                z, present_mask, complete_columns, has_missing, correlations[mixed_indices]
            )
        yield start, correlations.clip(-1, 1) * (len(x) >= _MIN_ROW_COUNT)


def _correlate_complete_pairs(
    z: FloatArray,
    present_mask: FloatArray,
    left_columns: IntArray,
    right_columns: BoolArray | slice,
    products: FloatArray,
) -> FloatArray:
    """Return `products` centered and scaled on the rows where both columns are present."""
    left_z, left_mask = z[:, left_columns].T, present_mask[:, left_columns].T
    right_z, right_mask = z[:, right_columns], present_mask[:, right_columns]
    row_counts = np.maximum(left_mask @ right_mask, 1)
    left_sums, right_sums = left_z @ right_mask, left_mask @ right_z
    left_squares = left_z**2 @ right_mask - left_sums**2 / row_counts
    right_squares = left_mask @ right_z**2 - right_sums**2 / row_counts
    is_defined = (row_counts >= _MIN_ROW_COUNT) & (left_squares > 1e-4) & (right_squares > 1e-4)
    norms = np.sqrt(np.where(is_defined, left_squares * right_squares, np.inf))
    return (products - left_sums * right_sums / row_counts) / norms
