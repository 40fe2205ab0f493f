"""Locale-aware formatting of all user-visible numbers, dates and lists."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from core.i18n import _

UNDEFINED = "–"


@dataclass(frozen=True)
class LocaleFormat:
    """A locale's number and date conventions. The CLI always uses the defaults."""

    thousands_separator: str = ","
    decimal_separator: str = "."
    date_pattern: str = "{year:04}-{month:02}-{day:02}"


_locale_format = LocaleFormat()


def set_locale_format(locale_format: LocaleFormat) -> None:
    """Set the process-wide `locale_format` that the formatting functions use."""
    global _locale_format
    _locale_format = locale_format


def _localize_number(number: str) -> str:
    return number.translate(
        {ord(","): _locale_format.thousands_separator, ord("."): _locale_format.decimal_separator}
    )


def format_count(value: float) -> str:
    """Return `value` rounded to an integer with thousands separators, such as "1,234"."""
    return _localize_number(f"{round(value):,}") if math.isfinite(value) else UNDEFINED


def format_fixed(value: float, decimals: int = 3) -> str:
    """Return `value` with exactly `decimals` decimals, such as "0.843"."""
    return (
        _localize_number(f"{round(value, decimals) + 0.0:,.{decimals}f}")
        if math.isfinite(value)
        else UNDEFINED
    )


def format_percent(fraction: float, decimals: int = 0) -> str:
    """Return `fraction` as a percentage, such as "26%".

    More than `decimals` decimals are used if rounding would wrongly give 0% or 100%.
    """
    if not math.isfinite(fraction):
        return UNDEFINED
    while 0 < fraction < 1 and decimals < 4 and round(100 * fraction, decimals) in (0, 100):
        decimals += 1
    if 0 < fraction < 1 and round(100 * fraction, decimals) in (0, 100):
        return f"<{format_fixed(0.0001, 4)}%" if fraction < 0.5 else f">{format_fixed(99.9999, 4)}%"
    return format_fixed(100 * fraction, decimals) + "%"


def format_points(difference: float, is_signed: bool = False) -> str:
    """Return a `difference` of fractions in percentage points, with "+" only if `is_signed`."""
    magnitude = format_fixed(abs(100 * difference), 1)
    return (
        "−" if round(difference, 3) < 0 else "+" if is_signed and round(difference, 3) > 0 else ""
    ) + magnitude


def format_exact(value: float) -> str:
    """Return `value` with all digits, so that a displayed threshold reproduces the predictions."""
    if not math.isfinite(value):
        return UNDEFINED
    # Years and other four-digit numbers are more readable without a thousands separator.
    pattern = ",f" if abs(value) >= 10_000 else "f"
    return _localize_number(format(Decimal(repr(float(value) + 0.0)).normalize(), pattern))


def format_rounded(value: float, digits: int = 4) -> str:
    """Return `value` with `digits` significant digits, keeping all digits of its integer part."""
    if not math.isfinite(value):
        return UNDEFINED
    return format_exact(round(value) if abs(value) >= 10**digits else float(f"{value:.{digits}g}"))


def format_amount(value: float) -> str:
    """Return an amount such as a cost: "7,729" from 1,000 upward, otherwise like "12.35"."""
    return format_count(value) if abs(value) >= 1000 else format_rounded(value)


def format_ungrouped(value: float) -> str:
    """Return all digits of `value` without thousands separators, for pasting into a spreadsheet.

    Return an empty string if `value` is not finite.
    """
    return (
        format_exact(value).replace(_locale_format.thousands_separator, "")
        if math.isfinite(value)
        else ""
    )


def format_date(days: float) -> str:
    """Return the date `days` after 1970-01-01, with the time of day unless it is midnight."""
    try:
        timestamp = datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400))
    except (ValueError, OverflowError):
        return UNDEFINED
    return f"{_format_day(timestamp)} {timestamp:%H:%M:%S}".removesuffix(" 00:00:00").removesuffix(
        ":00"
    )


def format_timestamp(timestamp: datetime) -> str:
    """Return the date, hour and minute of `timestamp`, without time zone conversion."""
    return f"{_format_day(timestamp)} {timestamp:%H:%M}"


def _format_day(timestamp: datetime) -> str:
    return _locale_format.date_pattern.format(
        year=timestamp.year, month=timestamp.month, day=timestamp.day
    )


def join_with_and(items: Sequence[str]) -> str:
    """Return `items` joined as "A, B and C"."""
    return _join_items(items, _("{others} and {last}"))


def join_with_or(items: Sequence[str]) -> str:
    """Return `items` joined as "A, B or C"."""
    return _join_items(items, _("{others} or {last}"))


def _join_items(items: Sequence[str], pattern: str) -> str:
    if len(items) < 2:
        return "".join(items)
    return pattern.format(others=_(", ").join(items[:-1]), last=items[-1])
