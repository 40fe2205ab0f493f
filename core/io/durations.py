"""Parsing of durations and times of day (1:03:47, 2:30 PM, 1h 30m) into hours or minutes."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray
from core.io.number_parser import match_regex
from core.io.raw_table import to_numpy

HOUR, MINUTE = 3600, 60

_CLOCK = (
    r"^(?P<sign>-?)(?:(?P<days>\d{1,5}) days?,? )?(?P<prefix>上午|下午)? ?(?P<first>\d{1,5})"
    r"(?::(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"(?: ?(?P<suffix>[ap])\.?m\.?)?$"
)
_MINUTES_NAME = re.compile(r"m:ss|minutes|(?<![a-z])mins?(?![a-z])|分钟", re.IGNORECASE)
_HOURS_NAME = re.compile(r"h:mm|hour|(?<![a-z])hrs?(?![a-z])|小时", re.IGNORECASE)
_TIME_OF_DAY_NAME = re.compile(
    r"arriv|depart|start|begin|finish|(?<![a-z])end|open|clos|clock|of.?day|admi|bed|wake|时刻",
    re.IGNORECASE,
)
_SHORT_DURATION_NAME = re.compile(
    r"call|talk|hold|handl|lap|pace|split|song|track|video|通话", re.IGNORECASE
)
_DURATION_UNITS = {
    "days": ("days?|d|天", 24 * HOUR),
    "hours": ("hours?|hrs?|h|小时|时", HOUR),
    "minutes": ("minutes?|mins?|m|分钟|分", MINUTE),
    "seconds": ("seconds?|secs?|s|秒", 1),
}
_UNIT_DURATION = "^(?:pt)?{}$".format(
    "".join(
        rf"(?:(?P<{name}>\d{{1,6}}(?:\.\d+)?) ?(?:{unit_pattern})\.?,? ?)?"
        for name, (unit_pattern, _seconds) in _DURATION_UNITS.items()
    )
)


def parse_durations(normalized: pa.Array, clock_unit: int) -> FloatArray:
    """Return each text in units of `clock_unit` seconds, or NaN if it is no duration.

    In a text of two parts, such as 38:28, the first part counts units of `clock_unit`.
    """
    seconds = _parse_clocks(normalized, clock_unit)
    if np.isnan(seconds).any():
        parts = pc.extract_regex(normalized, _UNIT_DURATION)
        total_seconds = sum(
            _get_number(parts, name) * unit_seconds
            for name, (_pattern, unit_seconds) in _DURATION_UNITS.items()
        )
        has_units = to_numpy(parts.is_valid()) & match_regex(normalized, r"\d")
        seconds = np.where(has_units, total_seconds, seconds)
    return np.where(to_numpy(pc.equal(normalized, "0")), 0.0, seconds / clock_unit)


def infer_clock_unit(name: str, normalized: pa.Array) -> tuple[int, bool]:
    """Return the unit of the first part of a text such as 18:30, and whether it is a guess."""
    parts = pc.extract_regex(normalized, _CLOCK)
    first = _get_number(parts, "first")
    has_two_parts = _has_part(parts, "second") & ~_has_part(parts, "third")
    if (
        not has_two_parts.any()
        or _has_part(parts, "suffix").any()
        or _has_part(parts, "prefix").any()
    ):
        return HOUR, False
    if _MINUTES_NAME.search(name) or (has_two_parts & _has_part(parts, "fraction")).any():
        return MINUTE, False
    exceeds_day = np.quantile(first[has_two_parts], 0.98) > 24
    if _HOURS_NAME.search(name) or (_TIME_OF_DAY_NAME.search(name) and not exceeds_day):
        return HOUR, False
    # Stopwatches and media players omit the hours only while there are none.
    if exceeds_day and _has_part(parts, "third").any():
        return MINUTE, False
    return MINUTE if exceeds_day or _SHORT_DURATION_NAME.search(name) else HOUR, True


def find_explicit_durations(normalized: pa.Array) -> BoolArray:
    """Return a mask of the texts whose unit is unambiguous, unlike that of 18:30."""
    return match_regex(normalized, r":.*:|\d ?\pL")


def needs_conversion(normalized: pa.Array) -> bool:
    """Return whether the texts are clock times, or durations in several units.

    Days and "m" without any other unit do not count, because "m" could mean months.
    """
    if match_regex(normalized, r":|[ap]\.?m").any():
        return True
    parts = pc.extract_regex(normalized, _UNIT_DURATION)
    units = {name for name in _DURATION_UNITS if _has_part(parts, name).any()}
    return len(units) >= 2 and units != {"days", "minutes"}


def format_duration(value: float, clock_unit: int, decimals: int = 0) -> str:
    """Return `value`, in units of `clock_unit` seconds, as text that `parse_durations` reads."""
    minutes, seconds = divmod(round(abs(value) * clock_unit, decimals), MINUTE)
    hours, minutes = divmod(int(minutes), MINUTE)
    second_text = f"{seconds:09.6f}".rstrip("0").rstrip(".")
    if clock_unit == MINUTE and not hours:
        text = f"{minutes}:{second_text}"
    elif clock_unit == HOUR and not seconds:
        text = f"{hours}:{minutes:02}"
    else:
        text = f"{hours}:{minutes:02}:{second_text}"
    return f"-{text}" if value < 0 else text


def _parse_clocks(normalized: pa.Array, clock_unit: int) -> FloatArray:
    parts = pc.extract_regex(normalized, _CLOCK)
    first, second, third = (_get_number(parts, name) for name in ("first", "second", "third"))
    meridiem = pc.binary_join_element_wise(
        _get_text(parts, "prefix"), _get_text(parts, "suffix"), ""
    )
    has_meridiem = match_regex(meridiem, ".")
    first = np.where(
        has_meridiem & (first <= 12), first % 12 + 12 * match_regex(meridiem, "p|下"), first
    )
    fraction = to_numpy(
        pc.binary_join_element_wise("0.", _get_text(parts, "fraction"), "").cast(pa.float64())
    )
    seconds = np.where(
        _has_part(parts, "third"),
        HOUR * first + MINUTE * second + third + fraction,
        (MINUTE * first + second + fraction) * np.where(has_meridiem, HOUR, clock_unit) / MINUTE,
    )
    seconds += 24 * HOUR * _get_number(parts, "days")
    is_clock = _has_part(parts, "second") | has_meridiem
    return np.where(is_clock, np.where(_has_part(parts, "sign"), -seconds, seconds), np.nan)


def _get_text(parts: pa.StructArray, name: str) -> pa.Array:
    return pc.struct_field(parts, name).fill_null("")


def _has_part(parts: pa.StructArray, name: str) -> np.ndarray:
    return to_numpy(pc.not_equal(_get_text(parts, name), ""))


def _get_number(parts: pa.StructArray, name: str) -> FloatArray:
    """Return the regex group `name` as numbers, with 0 where it did not match."""
    text = _get_text(parts, name)
    return to_numpy(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))
