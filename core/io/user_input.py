"""Parsing of numbers and dates that the user enters in the GUI."""

import re

import numpy as np
import pyarrow as pa

from core.errors import UserError
from core.formatting import format_date, format_ungrouped
from core.i18n import _
from core.io.durations import parse_durations
from core.io.parse_messages import quote_text
from core.io.unique_values import UniqueValues


def parse_user_number(text: str, clock_unit: int = 0) -> float:
    """Parse `text` as a number in the user's locale, or raise `UserError`.

    With the non-zero `clock_unit` of a time column, text such as 14:30 is accepted too.
    """
    decimal, unique_values = (
        "," if "," in format_ungrouped(0.5) else ".",
        UniqueValues(pa.array([text])),
    )
    value = unique_values.numbers.get_values(decimal)[0]
    if np.isnan(value) and clock_unit:
        value = parse_durations(unique_values.normalized, clock_unit)[0]
    if np.isnan(value):
        raise UserError(_("{text} is not a number.").format(text=quote_text(text)))
    return float(value)


def parse_user_numbers(text: str, clock_unit: int = 0) -> tuple[float, ...]:
    """Parse numbers separated by whitespace, semicolons, or a comma and a space."""
    parts = re.split(r",?[\s;；]+|，", text.strip())
    return tuple(parse_user_number(part, clock_unit) for part in parts if part)


def parse_user_date(text: str) -> float:
    """Parse `text` into days since 1970, or raise `UserError`. The locale resolves ambiguity."""
    dates = UniqueValues(pa.array([text])).dates
    day_first = dates.infer_day_first()
    second_of_january = format_date(1)
    is_locale_day_first = "1970" in second_of_january[:4] or second_of_january.lstrip(
        "0"
    ).startswith("2")
    value = dates.get_values(is_locale_day_first if day_first is None else day_first)[0]
    if np.isnan(value):
        raise UserError(
            _("{text} is not a date. Write it as 2024-04-25.").format(text=quote_text(text))
        )
    return float(value)
