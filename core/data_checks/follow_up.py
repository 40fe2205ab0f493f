"""Finds follow-up times: durations that end at the event, and so are unknown before it.

Events occur from time zero onwards, while rows without the event are observed until the study
ends. A customer's tenure differs: new customers who have not left have short tenures too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import FloatArray
from core.data_checks.crosstabs import Crosstab, TargetSample
from core.data_checks.name_heuristics import is_bare_duration_name, is_follow_up_name
from core.formatting import format_count, format_exact
from core.i18n import _
from core.io.table import Column, ColumnType
from core.preprocessing.target import format_class_equation

_MAX_ROW_COUNT = 20_000
_MIN_DISTINCT_COUNT = 20
_MIN_CLASS_SIZE = 15
_MIN_Z_SCORE = 3
_MAX_UNNAMED_COUNT = 2
"""If more columns than this match by distribution only, they are treated as measurements."""


@dataclass(frozen=True)
class _FollowUpLimits:
    """The largest ratios that a follow-up time may have."""

    early_ratio: float
    """The fraction of censored rows up to the events' first quartile, over that of events."""
    onset_ratio: float
    """The events' 2nd percentile over the censored median: events start near zero."""
    tail_ratio: float = np.inf
    """The censored 99th percentile over the censored median: the study has an end."""
    quartile_ratio: float = np.inf
    """The events' first quartile over their median: they do not cluster around one value."""


_FOLLOW_UP_NAME_LIMITS = _FollowUpLimits(0.65, 0.3)
_DURATION_NAME_LIMITS = _FollowUpLimits(0.22, 0.2, 5)
_UNNAMED_LIMITS = _FollowUpLimits(0.1, 0.06, 3, 0.67)


def find_follow_up_times(crosstabs: Sequence[Crosstab], target: TargetSample) -> dict[str, str]:
    """Return the evidence for each follow-up time, by column name."""
    if len(target.classes) > 4:
        return {}
    sample = target.sample_rows(_MAX_ROW_COUNT)
    # A third class is usually a competing event, such as a transplant.
    first_class, second_class = map(int, np.argsort(-np.bincount(target.y, minlength=2))[:2])
    named_evidence: dict[str, str] = {}
    unnamed_evidence: dict[str, str] = {}
    for crosstab in crosstabs:
        column, unique_values = crosstab.column, crosstab.column.value_counts[0]
        if (
            column.column_type is not ColumnType.NUMBER
            or len(unique_values) < _MIN_DISTINCT_COUNT
            or unique_values[0] < 0
        ):
            continue
        if is_follow_up_name(column.name):
            limits, evidence_by_column = _FOLLOW_UP_NAME_LIMITS, named_evidence
        elif is_bare_duration_name(column.name):
            limits, evidence_by_column = _DURATION_NAME_LIMITS, named_evidence
        elif _is_unnamed_candidate(crosstab):
            limits, evidence_by_column = _UNNAMED_LIMITS, unnamed_evidence
        else:
            continue
        times = {
            class_index: _get_class_values(column, sample, class_index)
            for class_index in (first_class, second_class)
        }
        for event_class, censored_class in (
            (first_class, second_class),
            (second_class, first_class),
        ):
            if (
                threshold := _find_early_threshold(
                    times[event_class], times[censored_class], limits
                )
            ) is not None:
                evidence_by_column[column.name] = _describe_follow_up(
                    column, target, event_class, threshold
                )
    return named_evidence | (
        unnamed_evidence if len(unnamed_evidence) <= _MAX_UNNAMED_COUNT else {}
    )


def _is_unnamed_candidate(crosstab: Crosstab) -> bool:
    """Return whether the column is a strong integer predictor, as required without a name match."""
    is_strong = (
        crosstab.counts.shape[1] == 2 and crosstab.row_count >= 200 and crosstab.strength >= 0.4
    )
    return is_strong and bool((crosstab.column.value_counts[0] % 1 == 0).all())


def _get_class_values(column: Column, target: TargetSample, class_index: int) -> FloatArray:
    values = column.values[target.row_indices[target.y == class_index]]
    return cast(FloatArray, values[~np.isnan(values)])


def _find_early_threshold(
    events: FloatArray, censored: FloatArray, limits: _FollowUpLimits
) -> float | None:
    """Return the events' first quartile, or None unless the times are within `limits`."""
    if min(len(events), len(censored)) < _MIN_CLASS_SIZE:
        return None
    onset, threshold, event_median = np.quantile(events, [0.02, 0.25, 0.5], method="lower")
    censored_median, censored_tail = np.quantile(censored, [0.5, 0.99])
    if threshold <= 0 or censored_median <= event_median:
        return None
    event_fraction, censored_fraction = (events <= threshold).mean(), (censored <= threshold).mean()
    pooled_fraction = np.average(
        [event_fraction, censored_fraction], weights=[len(events), len(censored)]
    )
    standard_error = np.sqrt(
        pooled_fraction * (1 - pooled_fraction) * (1 / len(events) + 1 / len(censored))
    )
    is_follow_up = (
        event_fraction - censored_fraction >= _MIN_Z_SCORE * standard_error
        and censored_fraction <= limits.early_ratio * event_fraction
        and onset <= limits.onset_ratio * censored_median
        and censored_tail <= limits.tail_ratio * censored_median
        and threshold <= limits.quartile_ratio * event_median
    )
    return float(threshold) if is_follow_up else None


def _describe_follow_up(
    column: Column, target: TargetSample, event_class: int, threshold: float
) -> str:
    is_early, is_event = column.values[target.row_indices] <= threshold, target.y == event_class
    message = _(
        "“{column}” looks like a follow-up time, which ends when the outcome happens. Of the {rows}"
        " rows where it is at most {value}, {hits} have {answer}, against {other_hits} of the other"
        " {other_rows}."
    )
    return message.format(
        column=column.name,
        rows=format_count(is_early.sum()),
        value=format_exact(threshold),
        hits=format_count(is_event[is_early].sum()),
        answer=format_class_equation(target.target_name, target.classes[event_class]),
        other_hits=format_count(is_event[~is_early].sum()),
        other_rows=format_count((~is_early).sum()),
    )
