"""Array type aliases, reproducible row sampling and index validation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]


def sample_rows(row_indices: IntArray, max_count: int) -> IntArray:
    """Return a reproducible sample of at most `max_count` of `row_indices`, in the same order."""
    if len(row_indices) <= max_count:
        return row_indices
    return row_indices[
        np.sort(np.random.default_rng(0).choice(len(row_indices), max_count, replace=False))
    ]


def are_valid_indices(indices: IntArray, size: int) -> bool:
    """Return whether `indices` is 1-D and every entry is in `range(size)`."""
    return indices.ndim == 1 and (
        not len(indices) or bool(0 <= indices.min() <= indices.max() < size)
    )


def are_valid_codes(codes: FloatArray | IntArray, size: int) -> bool:
    """Return whether every entry of `codes` is NaN or between 0 and `size - 1`."""
    return not ((codes < 0) | (codes > size - 1)).any()
