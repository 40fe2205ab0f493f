"""Conversion of Stata dates: counts of periods since 1960, in the unit of the display format."""

import datetime as dt
import re
from collections.abc import Callable
from functools import partial

_EPOCH = dt.datetime(1960, 1, 1)
_FORMAT = re.compile(r"%-?(?:t([cCdwmqh])|(d))(.*)")
_MONTHS_PER_PERIOD = {"m": 1, "q": 3, "h": 6}
_WEEKS_PER_YEAR = 52
"""The last week of a Stata year has eight or nine days."""


def get_date_converter(display_format: str) -> Callable[[float], str] | None:
    """Return a function from a stored number to ISO text, or None for any other format."""
    match = _FORMAT.fullmatch(display_format)
    if not match:
        return None
    unit = (match[1] or match[2]).lower()
    is_time = unit == "c" and bool(match[3]) and not re.search("(?i)yy|dd|nn|mon|jjj", match[3])
    return partial(_convert_number, unit, is_time)


def _convert_number(unit: str, is_time: bool, number: float) -> str:
    """Return the start of period `number` as ISO text, or the number itself if out of range."""
    try:
        if unit in _MONTHS_PER_PERIOD:
            years, month = divmod(int(number // 1) * _MONTHS_PER_PERIOD[unit], 12)
            timestamp = dt.datetime(_EPOCH.year + years, month + 1, 1)
        elif unit == "w":
            years, week = divmod(int(number // 1), _WEEKS_PER_YEAR)
            timestamp = dt.datetime(_EPOCH.year + years, 1, 1) + dt.timedelta(weeks=week)
        elif unit == "d":
            timestamp = _EPOCH + dt.timedelta(days=number // 1)
        else:
            timestamp = _EPOCH + dt.timedelta(milliseconds=number)
    except (OverflowError, ValueError):
        return str(number)
    return str(timestamp.time()) if is_time else timestamp.isoformat(" ").removesuffix(" 00:00:00")
