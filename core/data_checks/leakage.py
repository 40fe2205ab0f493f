"""Detects target leakage: columns that may have been recorded after the target.

No statistic can prove leakage, because only the user knows when a column was recorded. These tests
detect patterns that are typical of leakage and not of legitimate strong predictors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from core.arrays import BoolArray, IntArray
from core.data_checks.crosstabs import (
    HIGH_STRENGTH,
    MODERATE_STRENGTH,
    PERFECT_STRENGTH,
    Crosstab,
    TargetSample,
    make_tabulator,
)
from core.data_checks.follow_up import find_follow_up_times
from core.data_checks.late_dates import find_late_dates
from core.data_checks.measurements import is_overlapping_measurement
from core.formatting import format_count, format_exact, format_percent
from core.i18n import _
from core.io.parallel_columns import map_columns
from core.io.parse_messages import quote_text
from core.io.table import Column, ColumnType
from core.preprocessing.recipe import ExclusionReason
from core.preprocessing.target import format_class_equation
from core.progress import Progress

_MAX_ROW_COUNT = 200_000
_MIN_ROW_COUNT = 40
"""In a smaller table, a column may match the target by coincidence or by design."""
_MAX_CODE_ERROR_RATE = 0.035
_MAX_CODE_COUNT = 3
"""If more columns than this each determine the class, the problem is easy and none is a leak."""
_MIN_LOG_LIKELIHOOD_RATIO = 20
"""The minimum log-likelihood ratio of a subset's class rate against the base rate."""


@dataclass(frozen=True)
class LeakageCandidate:
    reason: ExclusionReason
    evidence: str


@dataclass(frozen=True)
class LeakageScreening:
    leakage_candidates: Mapping[str, LeakageCandidate] = field(default_factory=dict)
    strong_measurements: Mapping[str, str] = field(default_factory=dict)
    """By column name, the evidence for strong predictors that are distributed like measurements."""


def screen_columns(
    columns: Sequence[Column], target: TargetSample, progress: Progress
) -> LeakageScreening:
    """Return the leakage candidates and strong measurements among `columns`, in column order."""
    sample = target.sample_rows(_MAX_ROW_COUNT)
    crosstabs = map_columns(make_tabulator(sample), columns, len(sample.y), progress)
    copy_evidence = {
        crosstab.column.name: _check_target_copy(crosstab, target) for crosstab in crosstabs
    }
    candidates = {
        name: LeakageCandidate(ExclusionReason.COPY, text)
        for name, text in copy_evidence.items()
        if text
    }
    if len(sample.y) < _MIN_ROW_COUNT:
        return LeakageScreening(candidates)
    # A moderately strong column indicates an easy problem, such as the mushroom dataset.
    is_easy_problem = any(
        MODERATE_STRENGTH <= crosstab.strength < HIGH_STRENGTH for crosstab in crosstabs
    )
    partial_evidence = {
        crosstab: _check_partial_leak(crosstab, target, is_easy_problem) for crosstab in crosstabs
    }
    # So do many partial leaks, such as symptoms that each occur with only one diagnosis.
    if sum(map(bool, partial_evidence.values())) > (8 if len(target.classes) == 2 else 3):
        partial_evidence = {}
    code_evidence = _find_class_codes(crosstabs, target)
    follow_up_times = find_follow_up_times(crosstabs, target)
    dominant_crosstab = _find_dominant_column(crosstabs)
    measurements = {}
    for crosstab in crosstabs:
        name = crosstab.column.name
        if name in candidates:
            continue
        evidence = _check_missingness_leak(crosstab, target) or partial_evidence.get(crosstab)
        evidence = evidence or code_evidence.get(name) or follow_up_times.get(name)
        is_separating = not evidence and _separates_classes(crosstab, target, is_easy_problem)
        if is_separating or (not evidence and crosstab is dominant_crosstab):
            correct_count = make_tabulator(target)(crosstab.column).correct_count
            accuracy_text = _describe_accuracy(crosstab.column, target, correct_count)
            if is_overlapping_measurement(crosstab, sample):
                measurements[name] = accuracy_text
            elif is_separating:
                evidence = accuracy_text
        if evidence:
            candidates[name] = LeakageCandidate(ExclusionReason.LEAK, evidence)
    remaining = [crosstab for crosstab in crosstabs if crosstab.column.name not in candidates]
    for name, evidence in find_late_dates(remaining, target).items():
        candidates[name] = LeakageCandidate(ExclusionReason.LEAK, evidence)
    return LeakageScreening(
        {name: candidates[name] for name in copy_evidence if name in candidates}, measurements
    )


def _check_target_copy(crosstab: Crosstab, target: TargetSample) -> str | None:
    is_nonzero = crosstab.counts[:-1] > 0
    is_one_to_one = (is_nonzero.sum(axis=0) == 1).all() and (is_nonzero.sum(axis=1) <= 1).all()
    column = crosstab.column
    if (
        not is_one_to_one
        or crosstab.counts[-1].sum() > 0.1 * crosstab.row_count
        or len(target.y) < 12
    ):
        return None
    values = column.values[target.row_indices]
    example = values[~np.isnan(values) & (target.y == 0)][0]
    if ((values != example) & ~np.isnan(values) & (target.y == 0)).any():
        return None  # The bin holds several distinct values.
    message = _(
        "“{column}” is a copy of “{outcome}”: {value} always goes with {answer}, and so on."
    )
    return message.format(
        column=column.name,
        outcome=target.target_name,
        value=_format_value(column, example),
        answer=quote_text(target.classes[0]),
    )


def _is_leaking_subset(
    subset_counts: IntArray,
    total_counts: IntArray,
    min_purity: float,
    max_class_fraction: float = 1,
) -> bool:
    """Return whether a subset is nearly pure in one class and holds at least 3% of that class."""
    class_index, row_count = int(subset_counts.argmax()), subset_counts.sum()
    if not row_count or row_count == total_counts.sum():
        return False
    purity, base_rate = (
        subset_counts[class_index] / row_count,
        total_counts[class_index] / total_counts.sum(),
    )
    if purity < min_purity or base_rate > max_class_fraction or 1 - purity > 0.1 * (1 - base_rate):
        return False
    log_likelihood_ratio = row_count * purity * np.log(purity / base_rate)
    if purity < 1:
        log_likelihood_ratio += row_count * (1 - purity) * np.log((1 - purity) / (1 - base_rate))
    return bool(
        log_likelihood_ratio > _MIN_LOG_LIKELIHOOD_RATIO
        and subset_counts[class_index] >= 0.03 * total_counts[class_index]
    )


def _check_missingness_leak(crosstab: Crosstab, target: TargetSample) -> str | None:
    total_counts, missing_counts = crosstab.counts.sum(axis=0), crosstab.counts[-1]
    subsets = (
        (total_counts - missing_counts, ~crosstab.column.is_missing, False),
        (missing_counts, crosstab.column.is_missing, True),
    )
    # Test the smaller subset first, because its evidence is more specific.
    for subset_counts, mask, is_missing in sorted(subsets, key=lambda subset: int(subset[0].sum())):
        if _is_leaking_subset(subset_counts, total_counts, 0.95):
            if is_missing:
                message = _(
                    "Of the {rows} rows where “{column}” is blank, {hits} have "
                    "{answer}, against {usual} of the others."
                )
            else:
                message = _(
                    "Of the {rows} rows where “{column}” is filled in, {hits} have "
                    "{answer}, against {usual} of the others."
                )
            return _format_evidence(
                message, crosstab.column, mask, int(subset_counts.argmax()), target
            )
    return None


def _check_partial_leak(
    crosstab: Crosstab, target: TargetSample, is_easy_problem: bool
) -> str | None:
    """Return the evidence for a value, or the non-mode values, occurring in one class only."""
    column, counts, total_counts = (
        crosstab.column,
        crosstab.counts[:-1],
        crosstab.counts.sum(axis=0),
    )
    values, value_counts = column.value_counts
    if crosstab.row_count < 200 or len(values) < 2 or column.column_type is ColumnType.DATE:
        return None
    if len(values) == 2 or (column.labels and not is_easy_problem):
        # One of many categories may be legitimately pure, unless its class is small.
        max_class_fraction = 0.5 if len(values) == 2 and not is_easy_problem else 1 / 3
        pure_bins = np.flatnonzero(counts.max(axis=1) >= np.maximum(3, 0.98 * counts.sum(axis=1)))
        for bin_index in pure_bins[np.argsort(-counts[pure_bins].sum(axis=1))][:5]:
            if _is_leaking_subset(counts[bin_index], total_counts, 0.98, max_class_fraction):
                value = float(bin_index) if column.labels else values[bin_index]
                message = _(
                    "Of the {rows} rows where “{column}” is {value}, {hits} have "
                    "{answer}, against {usual} of the others."
                )
                class_index = int(counts[bin_index].argmax())
                return _format_evidence(
                    message, column, column.values == value, class_index, target, value
                )
    if not column.labels and value_counts.max() >= 0.5 * value_counts.sum():
        non_mode_counts = counts.sum(axis=0) - counts[counts.sum(axis=1).argmax()]
        if _is_leaking_subset(
            non_mode_counts, total_counts, 0.98, 1 / 3 if is_easy_problem else 0.5
        ):
            mode = values[value_counts.argmax()]
            message = _(
                "Of the {rows} rows where “{column}” is not {value}, {hits} have "
                "{answer}, against {usual} of the others."
            )
            mask = ~column.is_missing & (column.values != mode)
            return _format_evidence(
                message, column, mask, int(non_mode_counts.argmax()), target, mode
            )
    return None


def _find_dominant_column(crosstabs: Sequence[Crosstab]) -> Crosstab | None:
    """Return the only strong column, if its held-out AUC is at least 0.925.

    On a few hundred rows the held-out estimate of a true AUC of 0.98 can be about that low.
    """
    strong = [crosstab for crosstab in crosstabs if crosstab.strength >= MODERATE_STRENGTH]
    return strong[0] if len(strong) == 1 and strong[0].strength >= 0.85 else None


def _separates_classes(crosstab: Crosstab, target: TargetSample, is_easy_problem: bool) -> bool:
    # A numeric column that orders several classes, such as petal length, is usually legitimate.
    is_multiclass_numeric = len(target.classes) > 2 and not crosstab.column.labels
    min_strength = (
        PERFECT_STRENGTH
        if is_easy_problem or is_multiclass_numeric or crosstab.row_count < 200
        else HIGH_STRENGTH
    )
    return bool(crosstab.strength >= min_strength and np.sort(crosstab.counts.sum(axis=0))[-2] >= 8)


def _find_class_codes(crosstabs: Sequence[Crosstab], target: TargetSample) -> dict[str, str]:
    """Return the evidence for each code that nearly determines a target of 3 or more classes."""
    if len(target.classes) < 3 or len(target.y) < 100:
        return {}
    columns = [crosstab.column for crosstab in crosstabs if _may_be_code(crosstab)]
    # A small sample with a looser limit rejects most columns of a wide table cheaply.
    for row_count, tolerance in ((2_000, 2), (_MAX_ROW_COUNT, 1)):
        sample = target.sample_rows(row_count)
        baseline_error_count = len(sample.y) - np.bincount(sample.y).max()
        max_error_count = tolerance * min(
            _MAX_CODE_ERROR_RATE * len(sample.y), 0.15 * baseline_error_count
        )
        columns = [
            column for column in columns if _count_code_errors(column, sample) <= max_error_count
        ]
    if len(columns) > _MAX_CODE_COUNT:
        return {}
    return {
        column.name: _describe_accuracy(
            column, target, len(target.y) - _count_code_errors(column, target)
        )
        for column in columns
    }


def _may_be_code(crosstab: Crosstab) -> bool:
    values = crosstab.column.value_counts[0]
    is_coarse = crosstab.column.column_type is not ColumnType.DATE and len(values) <= min(
        crosstab.row_count / 8, 1000
    )
    return is_coarse and bool((values % 1 == 0).all())


def _count_code_errors(column: Column, target: TargetSample) -> int:
    """Return the number of rows outside the most frequent class of their value. NaN is a value."""
    unique_values, class_count = column.value_counts[0], len(target.classes)
    cell_indices = (
        np.searchsorted(unique_values, column.values[target.row_indices]) * class_count + target.y
    )
    counts = np.bincount(cell_indices, minlength=(len(unique_values) + 1) * class_count)
    return len(target.y) - int(counts.reshape(-1, class_count).max(axis=1).sum())


def _describe_accuracy(column: Column, target: TargetSample, correct_count: int) -> str:
    message = _(
        "“{column}” alone gives the right {outcome} for {correct} of {rows} rows ({right}). Always "
        "answering {answer} would be right for {usual}."
    )
    class_counts, row_count = np.bincount(target.y), len(target.y)
    return message.format(
        column=column.name,
        outcome=target.target_name,
        correct=format_count(correct_count),
        rows=format_count(row_count),
        right=format_percent(correct_count / row_count),
        answer=quote_text(target.classes[int(class_counts.argmax())]),
        usual=format_percent(class_counts.max() / row_count),
    )


def _format_evidence(
    message: str,
    column: Column,
    mask: BoolArray,
    class_index: int,
    target: TargetSample,
    value: float | None = None,
) -> str:
    is_in_subset, is_in_class = mask[target.row_indices], target.y == class_index
    return message.format(
        column=column.name,
        value="" if value is None else _format_value(column, value),
        rows=format_count(is_in_subset.sum()),
        hits=format_count(is_in_class[is_in_subset].sum()),
        answer=format_class_equation(target.target_name, target.classes[class_index]),
        usual=format_percent(float(is_in_class[~is_in_subset].mean())),
    )


def _format_value(column: Column, value: float) -> str:
    return quote_text(column.labels[int(value)]) if column.labels else format_exact(value)
