"""Detects duplicate rows, as opposed to independent rows that are equal by coincidence."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.parallel import map_parallel

_MAX_EXPECTED_MATCHES = 0.1
"""Equal rows are duplicates if the expected number of random matches in the table is below this."""
_BLOCK_ROWS = 32_768
"""Rows per hashing task. A block of this size stays in the CPU cache across all columns."""


def hash_rows(columns: Iterable[FloatArray]) -> IntArray:
    """Return a 64-bit hash per row. Equal rows have equal hashes, and NaN equals NaN."""
    row_hashes: IntArray = np.zeros(1, np.uint64)
    for column_index, values in enumerate(columns):
        row_hashes = row_hashes + _hash_column(values, column_index)
    return row_hashes


def _hash_column(values: FloatArray, column_index: int) -> IntArray:
    # Adding zero turns -0.0 into 0.0, and `fmin` maps every NaN bit pattern to infinity.
    bits = np.fmin(values + 0.0, np.inf).view(np.uint64)
    bits += np.uint64(0x9E3779B97F4A7C15 * (column_index + 1) % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(multiplier)
    return cast(IntArray, bits ^ (bits >> np.uint64(31)))


def find_duplicate_groups(columns: Sequence[FloatArray]) -> IntArray | None:
    """Return a group id per row that only duplicates share, or None if there are no duplicates."""
    row_count = len(columns[0])
    blocks = (
        [values[start : start + _BLOCK_ROWS] for values in columns]
        for start in range(0, row_count, _BLOCK_ROWS)
    )
    row_hashes = np.concatenate(list(map_parallel(hash_rows, blocks)))
    if not _count_equal_pairs(row_hashes):
        return None
    first_indices, hash_ids, hash_counts = np.unique(row_hashes, True, True, True)[1:]
    repeated_ids = np.flatnonzero(hash_counts > 1)
    row_probabilities, match_probabilities = np.ones(len(repeated_ids)), np.empty(len(columns))
    for column_index, values in enumerate(columns):
        unique_values, counts = np.unique(values, return_counts=True)
        row_probabilities *= (
            counts[np.searchsorted(unique_values, values[first_indices[repeated_ids]])] / row_count
        )
        match_probabilities[column_index] = (counts * (counts - 1.0)).sum() / (
            row_count * (row_count - 1.0)
        )
    # Hundreds of equal rows are a frequent combination of values, such as "no" in every column.
    duplicate_ids = repeated_ids[
        (row_count * row_probabilities < _MAX_EXPECTED_MATCHES)
        & (hash_counts[repeated_ids] <= max(20, row_count // 200))
    ]
    if not len(duplicate_ids):
        return None
    expected_pair_count = _estimate_random_pairs(columns, row_hashes, match_probabilities)
    if _count_equal_pairs(row_hashes) <= 1.3 * expected_pair_count + 4 * np.sqrt(
        expected_pair_count
    ):
        return None
    return np.where(np.isin(hash_ids, duplicate_ids), first_indices[hash_ids], np.arange(row_count))


def _estimate_random_pairs(
    columns: Sequence[FloatArray], row_hashes: IntArray, match_probabilities: FloatArray
) -> float:
    """Return the expected number of pairs of equal rows in a table without duplicates.

    Correlated columns produce far more equal pairs than independent ones. They also produce pairs
    that differ in exactly one column, which duplication does not, so those pairs give the estimate.
    """
    exact_pair_count = _count_equal_pairs(row_hashes)
    varying_columns = np.flatnonzero(match_probabilities <= 0.75)
    estimates = [match_probabilities.prod() * len(row_hashes) * (len(row_hashes) - 1) / 2]
    for column_index in varying_columns[np.argsort(-match_probabilities[varying_columns])][
        :8
    ].tolist():
        near_pair_count = (
            _count_equal_pairs(row_hashes - _hash_column(columns[column_index], column_index))
            - exact_pair_count
        )
        estimates.append(
            near_pair_count
            * match_probabilities[column_index]
            / (1 - match_probabilities[column_index])
        )
    return float(max(estimates))


def _count_equal_pairs(row_hashes: IntArray) -> float:
    sorted_hashes = np.sort(row_hashes)
    repeat_counts = np.unique(
        sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]], return_counts=True
    )[1]
    return float((repeat_counts * (repeat_counts + 1.0)).sum() / 2)
