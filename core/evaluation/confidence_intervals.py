"""Confidence intervals of proportions, counted in independent units: rows, groups or blocks."""

from statistics import NormalDist
from typing import TypeVar

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray

CountT = TypeVar("CountT", float, FloatArray)


def compute_wilson_interval(
    success_count: float, total_count: float, alpha: float = 0.05
) -> tuple[float, float]:
    """Return the two-sided Wilson interval of a proportion, or (0, 1) if `total_count <= 0`.

    Unlike the normal approximation, it is reliable for small counts and proportions near 0 or 1.
    """
    if total_count <= 0:
        return 0.0, 1.0
    low, high = compute_wilson_bounds(success_count, total_count, alpha)
    return (low if success_count > 0 else 0.0), (high if success_count < total_count else 1.0)


def compute_wilson_bounds(successes: CountT, totals: CountT, alpha: float) -> tuple[CountT, CountT]:
    """Return Wilson's two-sided bounds at `alpha`. `totals` must be positive."""
    z = NormalDist().inv_cdf(1 - alpha / 2)
    center = (successes + z**2 / 2) / (totals + z**2)
    half_width = z * (successes * (totals - successes) / totals + z**2 / 4) ** 0.5 / (totals + z**2)
    return center - half_width, center + half_width


def compute_design_effect(values: FloatArray | BoolArray, unit_ids: IntArray | None) -> float:
    """Return the ratio of the cluster-robust to the i.i.d. variance of the mean, at least 1.

    `unit_ids` has one non-negative id per entry of `values`; None means independent rows. Constant
    `values` give no estimate of the correlation within a unit, so it is taken as 1.
    """
    if unit_ids is None or not len(values):
        return 1.0
    unit_sizes = np.bincount(unit_ids)
    unit_count, row_count = np.count_nonzero(unit_sizes), len(values)
    residuals = values - np.mean(values)
    if unit_count == 1 or np.abs(residuals).max() < 1e-12:
        return float(unit_sizes @ unit_sizes / row_count)
    unit_sums = np.bincount(unit_ids, residuals)
    clustered_variance = unit_sums @ unit_sums * unit_count / (unit_count - 1)
    independent_variance = residuals @ residuals * row_count / (row_count - 1)
    return max(float(clustered_variance / independent_variance), 1.0)


def compute_variance_inflation(
    values: FloatArray | BoolArray, unit_ids: IntArray | None, alpha: float = 0.05
) -> float:
    """Return the factor by which to divide the row count of a two-sided interval at `alpha`.

    It is the design effect, times the squared ratio of Student's quantile to the normal one
    because the design effect is estimated from the units (Korn and Graubard's adjustment).
    """
    if unit_ids is None or not len(values):
        return 1.0
    from scipy.special import ndtri, stdtrit

    unit_sizes = np.bincount(unit_ids)
    degrees_of_freedom = max(np.count_nonzero(unit_sizes) - 1, 1)
    quantile_ratio = stdtrit(degrees_of_freedom, alpha / 2) / ndtri(alpha / 2)
    inflation = compute_design_effect(values, unit_ids) * float(quantile_ratio) ** 2
    # No dependence within units can leave less information than one row per unit.
    return min(inflation, float(unit_sizes @ unit_sizes / len(values)))


def compute_proportion_interval(
    successes: BoolArray, unit_ids: IntArray | None, alpha: float = 0.05
) -> tuple[float, float]:
    """Return the two-sided Wilson interval of the mean of `successes`, on the effective row count.

    `unit_ids` has one id per entry of `successes`, or is None for independent rows. A one-sided
    95% bound is one end of the interval at `alpha=0.1`.
    """
    inflation = compute_variance_inflation(successes, unit_ids, alpha)
    return compute_wilson_interval(
        int(successes.sum()) / inflation, len(successes) / inflation, alpha
    )
