"""Per-class histograms of a column's values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.formatting import format_date, format_exact, format_rounded
from core.i18n import _
from core.io.table import ColumnType

_MAX_BAR_COUNT, _BIN_COUNT, _MAX_CATEGORY_COUNT = 12, 24, 1000


@dataclass(frozen=True, eq=False)
class Distribution:
    bar_labels: tuple[str, ...]
    counts: IntArray
    """Shape (bars, classes). Only the `_MAX_BAR_COUNT` most frequent categories have bars."""
    missing_counts: IntArray
    bin_edges: FloatArray | None = None
    """The edges of the bars, if they are ranges. The outer bars also include any outliers."""
    category_counts: tuple[tuple[str, int], ...] = ()
    """`(label, row_count)` in label order, for the `_MAX_CATEGORY_COUNT` most frequent labels."""


def compute_distribution(
    column_type: ColumnType,
    labels: tuple[str, ...],
    values: FloatArray,
    y: IntArray,
    class_count: int,
) -> Distribution:
    """Return the histogram of `values` by class index `y`.

    `values` holds category codes if `labels` is not empty. NaN is counted in `missing_counts`.
    """
    is_missing = np.isnan(values)
    missing_counts = np.bincount(y[is_missing], minlength=class_count)
    values, y = values[~is_missing], y[~is_missing]

    def count_by_class(bin_indices: IntArray, bin_count: int) -> IntArray:
        return np.bincount(
            bin_indices * class_count + y, minlength=bin_count * class_count
        ).reshape(bin_count, class_count)

    if labels:
        return _compute_category_distribution(
            labels, count_by_class, values.astype(np.intp), missing_counts
        )
    unique_values = np.unique(values[:: max(1, len(values) // 2000)])
    if len(unique_values) <= _MAX_BAR_COUNT and np.isin(values, unique_values).all():
        bar_labels = tuple(
            map(format_date if column_type is ColumnType.DATE else format_exact, unique_values)
        )
        return Distribution(
            bar_labels,
            count_by_class(np.searchsorted(unique_values, values), len(unique_values)),
            missing_counts,
        )
    edges = _compute_bin_edges(values)
    bin_count = len(edges) - 1
    bin_indices = np.clip((values - edges[0]) // (edges[1] - edges[0]), 0, bin_count - 1).astype(
        np.intp
    )
    edge_labels = [
        format_date(edge) if column_type is ColumnType.DATE else format_rounded(edge, 12)
        for edge in edges
    ]
    bar_labels = (
        _("Under {value}").format(value=edge_labels[1]),
        *(
            _("{low} to under {high}").format(low=edge_labels[index], high=edge_labels[index + 1])
            for index in range(1, bin_count - 1)
        ),
        _("{value} or more").format(value=edge_labels[-2]),
    )
    return Distribution(bar_labels, count_by_class(bin_indices, bin_count), missing_counts, edges)


def _compute_category_distribution(
    labels: tuple[str, ...],
    count_by_class: Callable[[IntArray, int], IntArray],
    codes: IntArray,
    missing_counts: IntArray,
) -> Distribution:
    counts = np.bincount(codes, minlength=len(labels))
    codes_by_frequency = np.argsort(-counts, kind="stable")
    category_counts = tuple(
        (labels[code], int(counts[code]))
        for code in np.sort(codes_by_frequency[:_MAX_CATEGORY_COUNT])
    )
    if len(labels) <= _MAX_BAR_COUNT:
        return Distribution(
            labels,
            count_by_class(codes, len(labels)),
            missing_counts,
            category_counts=category_counts,
        )
    bar_indices = np.full(len(labels), _MAX_BAR_COUNT)
    bar_indices[codes_by_frequency[:_MAX_BAR_COUNT]] = np.arange(_MAX_BAR_COUNT)
    bar_labels = tuple(labels[code] for code in codes_by_frequency[:_MAX_BAR_COUNT])
    return Distribution(
        bar_labels,
        count_by_class(bar_indices[codes], _MAX_BAR_COUNT + 1)[:-1],
        missing_counts,
        category_counts=category_counts,
    )


def _compute_bin_edges(values: FloatArray) -> FloatArray:
    """Return evenly spaced round edges over a quantile range, which is robust to outliers."""
    low, high = np.quantile(values[:: max(1, len(values) // 20_000)], [0.002, 0.998])
    low, high = (low, high) if high > low else (values.min(), values.max())
    raw_step = (high - low) / _BIN_COUNT
    magnitude = 10 ** np.floor(np.log10(raw_step))
    step = next(
        magnitude * multiplier
        for multiplier in (1, 2, 5, 10)
        if magnitude * multiplier >= 0.8 * raw_step
    )
    step = max(step, 1) if (values[:2000] % 1 == 0).all() else step
    first_multiple = np.floor(low / step)
    return cast(
        FloatArray,
        (first_multiple + np.arange(max(np.floor(high / step) - first_multiple + 2, 3))) * step,
    )
