"""Detects dates that were recorded after the target event.

Such a date is a weak predictor alone, but its offset from a planned date or month leaks the target:
a cancelled booking's last status precedes the arrival, and any other follows it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from core.arrays import FloatArray
from core.data_checks.crosstabs import (
    HIGH_STRENGTH,
    MODERATE_STRENGTH,
    Crosstab,
    TargetSample,
    make_tabulator,
)
from core.data_checks.name_heuristics import is_birth_date_name, is_status_date_name
from core.formatting import format_count, format_percent
from core.i18n import _
from core.io.table import Column, ColumnType

_MAX_ROW_COUNT = 5_000
_MAX_DATE_COUNT = 12
_MAX_MONTH_COLUMN_COUNT = 40
_MIN_MONTH_AGREEMENT = 0.6


def find_late_dates(crosstabs: Sequence[Crosstab], target: TargetSample) -> dict[str, str]:
    """Return the evidence for each date whose offset from another column separates the classes."""
    # The offset from a birth date is an age, which is an ordinary predictor.
    dates = [
        crosstab
        for crosstab in crosstabs
        if crosstab.column.column_type is ColumnType.DATE
        and not is_birth_date_name(crosstab.column.name)
    ]
    if not dates or len(target.y) < 100 or np.sort(np.bincount(target.y, minlength=2))[-2] < 15:
        return {}
    dates = sorted(dates, key=lambda date: not is_status_date_name(date.column.name))
    sample = target.sample_rows(_MAX_ROW_COUNT)
    tabulate = make_tabulator(replace(sample, row_indices=np.arange(len(sample.y))))
    evidence_by_column: dict[str, str] = {}
    for date, reference in _list_pairs(dates[:_MAX_DATE_COUNT], crosstabs, sample):
        name = date.column.name
        if name in evidence_by_column or reference.column.name in evidence_by_column:
            continue
        offsets = _compute_offsets(date.column, reference.column, sample)
        if offsets is None or np.isnan(offsets).all():
            continue
        strength = tabulate(replace(date.column, values=offsets)).strength
        # A name lowers the required strength, but the offset must always add to both columns.
        min_strength = MODERATE_STRENGTH if is_status_date_name(name) else HIGH_STRENGTH
        if strength >= max(min_strength, max(date.strength, reference.strength) + 0.1):
            evidence_by_column[name] = _describe_offset(date.column, reference.column, target)
    return evidence_by_column


def _list_pairs(
    dates: Sequence[Crosstab], crosstabs: Sequence[Crosstab], target: TargetSample
) -> Iterator[tuple[Crosstab, Crosstab]]:
    """Yield each candidate date with a reference: another date, or a column of up to 12 values."""
    for first, second in combinations(dates, 2):
        days = first.column.values[target.row_indices] - second.column.values[target.row_indices]
        later_count, earlier_count = (days > 0).sum(), (days < 0).sum()
        is_named = [is_status_date_name(date.column.name) for date in (first, second)]
        if is_named[0] != is_named[1]:
            is_first = is_named[0]
        elif min(later_count, earlier_count) <= 0.02 * max(later_count, earlier_count):
            is_first = bool(later_count > earlier_count)
        else:
            is_first = _compute_class_shift(first, target) >= _compute_class_shift(second, target)
        yield (first, second) if is_first else (second, first)
    month_crosstabs = [
        crosstab
        for crosstab in crosstabs
        if crosstab.column.column_type is not ColumnType.DATE
        and 4 <= len(crosstab.column.value_counts[0]) <= 12
    ]
    month_crosstabs.sort(key=lambda crosstab: -len(crosstab.column.value_counts[0]))
    for date in dates:
        yield from ((date, month) for month in month_crosstabs[:_MAX_MONTH_COLUMN_COUNT])


def _compute_class_shift(date: Crosstab, target: TargetSample) -> float:
    """Return the range of the per-class mean dates in days. A late date depends on the class."""
    days = date.column.values[target.row_indices]
    is_present = ~np.isnan(days)
    class_counts = np.bincount(target.y[is_present])
    means = (
        np.bincount(target.y[is_present], days[is_present])[class_counts > 0]
        / class_counts[class_counts > 0]
    )
    return float(np.ptp(means)) if len(means) else 0.0


def _compute_offsets(date: Column, reference: Column, target: TargetSample) -> FloatArray | None:
    """Return each row's offset in days from a date, or in months from a month; NaN if missing.

    A non-date `reference` is a month if, in some class, its values map to distinct calendar months,
    in any language or numbering. Otherwise return None.
    """
    days, values = date.values[target.row_indices], reference.values[target.row_indices]
    if reference.column_type is ColumnType.DATE:
        return days - values
    is_present = ~np.isnan(days) & ~np.isnan(values)
    months = days[is_present].astype("datetime64[D]").astype("datetime64[M]").astype(np.intp) % 12
    codes = np.searchsorted(reference.value_counts[0], values[is_present])
    cell_indices = (target.y[is_present] * 12 + codes) * 12 + months
    counts = np.bincount(cell_indices, minlength=len(target.classes) * 144).reshape(-1, 12, 12)
    agreement = counts.max(axis=2).sum(axis=1) / np.maximum(counts.sum(axis=(1, 2)), 50)
    class_counts = counts[agreement.argmax()]
    month_of_code = class_counts.argmax(axis=1)
    used_months = month_of_code[class_counts.any(axis=1)]
    if agreement.max() < _MIN_MONTH_AGREEMENT or len(set(used_months)) < 0.75 * len(used_months):
        return None
    offsets = np.full(len(days), np.nan)
    offsets[is_present] = (months - month_of_code[codes]) % 12
    return offsets


def _describe_offset(date: Column, reference: Column, target: TargetSample) -> str:
    offsets = _compute_offsets(date, reference, target)
    if offsets is None:  # The agreement is borderline, and holds only in the sample.
        return _describe_offset(date, reference, target.sample_rows(_MAX_ROW_COUNT))
    tabulate = make_tabulator(replace(target, row_indices=np.arange(len(target.y))))
    crosstab = tabulate(replace(date, values=offsets))
    message = _(
        "“{column}” may have been recorded after the outcome. How far it lies from “{reference}”"
        " gives the right {outcome} for {correct} of {rows} rows ({right})."
    )
    return message.format(
        column=date.name,
        reference=reference.name,
        outcome=target.target_name,
        correct=format_count(crosstab.correct_count),
        rows=format_count(crosstab.row_count),
        right=format_percent(crosstab.correct_count / crosstab.row_count),
    )
