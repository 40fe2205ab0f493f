"""Comparison of a row's numbers with aggregates of other rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from core.arrays import FloatArray
from core.io.raw_table import Cells, to_numpy, try_cast_cells
from core.io.total_labels import Aggregate
from core.io.unique_values import UniqueValues

_MAX_DECIMALS = 10
_STATISTICS: dict[Aggregate, tuple[Callable[..., Any], ...]] = {
    Aggregate.MEAN: (np.nanmean,),
    Aggregate.DEVIATION: (np.nanstd, partial(np.nanstd, ddof=1)),
    Aggregate.COUNT: (lambda block, axis: (~np.isnan(block)).sum(axis),),
    Aggregate.MEDIAN: (np.nanmedian,),
    Aggregate.MINIMUM: (np.nanmin,),
    Aggregate.MAXIMUM: (np.nanmax,),
}


@dataclass(frozen=True)
class AggregateMatch:
    """The result of comparing one row with one aggregate of a block of rows."""

    digits: float = 0.0
    """The matching digits over all columns. A random match has probability about 10 ** -digits."""
    fraction: float = 0.0
    """The fraction of the row's numbers that match."""
    addend_count: int = 0
    """The maximum number of non-zero addends of any matching number."""


def parse_numeric_cells(cells: Cells) -> FloatArray:
    """Return one float per cell, NaN where it holds no finite number."""
    if (cast_cells := try_cast_cells(cells, pa.float64())) is not None:
        values = to_numpy(cast_cells)
        return np.where(np.abs(values) < 1e100, values, np.nan)
    unique_values = UniqueValues(cells)
    return unique_values.expand_to_rows(
        unique_values.numbers.get_values(unique_values.numbers.infer_decimal() or ".")
    )


def compare_with_sums(row: FloatArray, block: FloatArray) -> AggregateMatch:
    """Compare `row` (columns,) with the sums of `block` (rows, columns). NaN is missing.

    A total row often averages its rates, so a matching mean counts in `fraction`, but not `digits`.
    """
    step, counts = _get_step(row), (~np.isnan(block)).sum(axis=0)
    # Fractional addends may be rounded for display, while their sum was taken before rounding.
    tolerance = step * (0.51 + np.where(step < 1, 0.6 * np.sqrt(counts), 0)) + 1e-12 * np.abs(row)
    sums = np.nansum(block, axis=0)
    is_sum = (np.abs(row - sums) <= tolerance) & (row != 0)
    if not is_sum.any():
        return AggregateMatch()
    is_mean = np.abs(row - sums / np.maximum(counts, 1)) <= 0.51 * step
    is_match = is_sum | is_mean | (row == counts)
    addend_count = (np.nan_to_num(block[:, is_sum]) != 0).sum(axis=0).max()
    digits = _count_digits(np.abs(row[is_sum]), tolerance[is_sum])
    return AggregateMatch(digits, is_match.sum() / (~np.isnan(row)).sum(), int(addend_count))


def compare_with_statistic(
    row: FloatArray, block: FloatArray, aggregate: Aggregate
) -> AggregateMatch:
    """Compare `row` (columns,) with `aggregate` of `block` (rows, columns). NaN is missing."""
    is_compared = ~np.isnan(row) & ((~np.isnan(block)).sum(axis=0) > 1)
    if not is_compared.any():
        return AggregateMatch()
    values, block = row[is_compared], block[:, is_compared]
    tolerance = 0.51 * _get_step(values)
    statistics = (function(block, axis=0) for function in _STATISTICS[aggregate])
    is_match = max(
        (np.abs(values - statistic) <= tolerance for statistic in statistics), key=np.sum
    )
    scales = values if aggregate is Aggregate.COUNT else np.nanstd(block, axis=0)
    digits = _count_digits(scales[is_match], tolerance[is_match])
    return AggregateMatch(digits, is_match.sum() / (~np.isnan(row)).sum(), len(block))


def exceeds_range(row: FloatArray, block: FloatArray, factor: float) -> bool:
    """Return whether a number in `row` exceeds `factor` times its column's largest magnitude."""
    max_magnitudes = np.nan_to_num(np.abs(block)).max(axis=0, initial=0)
    return bool(((np.abs(row) > factor * max_magnitudes) & (max_magnitudes > 0)).any())


def _get_step(values: FloatArray) -> FloatArray:
    """Return the value of each number's last decimal place, such as 0.01 for 2.35."""
    steps = np.full(len(values), 10.0**-_MAX_DECIMALS)
    for decimals in range(_MAX_DECIMALS, -1, -1):
        steps[np.round(values, decimals) == values] = 10.0**-decimals
    return steps


def _count_digits(scales: FloatArray, tolerances: FloatArray) -> float:
    return float(np.log10(np.maximum(scales / (2 * tolerances), 1)).sum())
