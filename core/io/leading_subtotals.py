"""Detection of subtotals that precede their groups, as in a pivot table or an outline."""

import numpy as np

from core.arrays import FloatArray
from core.io.total_arithmetic import AggregateMatch, compare_with_sums

_MIN_DIGITS = 7.0
"""Minimum matching digits over all subtotals. It is high because group lengths are fitted too."""
_MAX_TRIED_LENGTHS = 3


def find_leading_subtotals(numbers: FloatArray) -> list[int]:
    """Return the indices of the subtotals in `numbers` (rows, columns), or an empty list.

    Subtotals need no label, so the whole table must consist of groups, each preceded by its sum.
    """
    indices, digits, max_addend_count, start = [], 0.0, 0, 0
    running_sums = np.nancumsum(numbers, axis=0)
    while start < len(numbers):
        row_count, match = _match_group(numbers, running_sums, start)
        if not row_count:
            return []
        indices.append(start)
        digits += match.digits
        max_addend_count = max(max_addend_count, match.addend_count)
        start += 1 + row_count
    # If every group had one row, the subtotals would be duplicate data rows.
    return indices if len(indices) > 1 and digits >= _MIN_DIGITS and max_addend_count > 2 else []


def can_be_subtotal(numbers: FloatArray) -> bool:
    """Return whether row 0 of `numbers` is the sum of the next rows, or could be a grand total."""
    if len(numbers) < 2 or np.isnan(numbers[0]).all():
        return False
    # A grand total is half the sum of the rows below it, because subtotals count each row again.
    exceeds_all = (np.abs(numbers[0]) > 0.4 * np.nansum(np.abs(numbers[1:]), axis=0)).any()
    return bool(exceeds_all or _match_group(numbers, np.nancumsum(numbers, axis=0), 0)[0])


def _match_group(
    numbers: FloatArray, running_sums: FloatArray, start: int
) -> tuple[int, AggregateMatch]:
    """Return the number of rows below `start` that sum to it (0 if none), and the match."""
    row, window_size = numbers[start], 64
    if np.isnan(row).all():
        return 0, AggregateMatch()
    column = int(np.nanargmax(np.abs(row)))
    while True:
        sums = (
            running_sums[start + 1 : start + 1 + window_size, column] - running_sums[start, column]
        )
        differences = np.abs(sums - row[column])
        # Break ties by the longest group, which then includes its trailing rows of zeros.
        for offset in np.lexsort((-np.arange(len(differences)), differences))[
            :_MAX_TRIED_LENGTHS
        ].tolist():
            match = compare_with_sums(row, numbers[start + 1 : start + 2 + offset])
            if match.fraction == 1 and (offset < window_size - 1 or len(sums) < window_size):
                return offset + 1, match
        if len(sums) < window_size:
            return 0, AggregateMatch()
        window_size *= 8
