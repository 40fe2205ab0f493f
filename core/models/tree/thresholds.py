"""Rounds split thresholds to few digits, for readability."""

import numpy as np

from core.arrays import FloatArray


def find_shortest_thresholds(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Return for each pair the number with the fewest digits in [`lower`, `upper`).

    Among equally short numbers, the one nearest to the midpoint is chosen.
    """
    thresholds, midpoints = lower.astype(float), lower / 2 + upper / 2
    magnitudes = np.maximum(np.maximum(np.abs(lower), np.abs(upper)), 1e-280)
    min_decimals = -np.ceil(np.log10(magnitudes))
    pending = np.arange(len(thresholds))
    for digit_count in range(17):
        decimals = min_decimals[pending] + digit_count
        # Negative powers of ten are inexact in binary, so only positive powers are used.
        multipliers, divisors = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
        candidates = (
            np.ceil(midpoints[pending] * multipliers / divisors - 0.5) * divisors / multipliers
        )
        is_in_range = (lower[pending] <= candidates) & (candidates < upper[pending])
        thresholds[pending[is_in_range]] = candidates[is_in_range] + 0.0
        pending = pending[~is_in_range]
        if not len(pending):
            break
    return thresholds
