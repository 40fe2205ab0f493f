"""Inference of a column's type (number, date, category or text) from all of its cells."""

import re

import numpy as np
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray
from core.io.booleans import FALSE_TOKENS, TRUE_TOKENS
from core.io.codes import has_code_characters, is_classification_code, is_digit_code
from core.io.date_parser import has_days_without_year
from core.io.number_notation import find_censored, infer_notation, parse_numbers
from core.io.number_parser import match_regex
from core.io.table import SPREADSHEET_EPOCH, ColumnType, ParseSpec
from core.io.unique_values import UniqueValues

_DATE_NAME = re.compile(r"(^|[\W_])(?i:date|dob|datum|fecha|dt)$|^(?i:date)[\W_]|[a-z]Date$|日期$")
_MAX_DISCRETE_VALUES = 20
"""More distinct numbers than a scale or a set of codes would have."""
_MAX_LEVELS = 7


def infer_column_type(
    name: str, unique_values: UniqueValues
) -> tuple[ColumnType, ParseSpec | None]:
    """Return the column's type and, for a number column, its notation."""
    if not unique_values.has_digit.any() or _is_mixed_boolean(unique_values):
        return _infer_string_type(unique_values), None
    sample = unique_values.sample_values()
    if sample.extended_dates.is_parsed.any() and _is_date_column(sample, unique_values):
        return ColumnType.DATE, None
    if not parse_numbers(sample, infer_notation(name, sample)).is_parsed.any():
        is_code = is_classification_code(name, sample) and is_classification_code(
            name, unique_values
        )
        return ColumnType.CATEGORY if is_code else _infer_string_type(unique_values), None
    if has_code_characters(sample) and is_classification_code(name, unique_values):
        return ColumnType.CATEGORY, None
    notation = infer_notation(name, unique_values)
    if not _is_mostly_parsed(unique_values, _find_numbers(unique_values, notation)):
        return _infer_string_type(unique_values), None
    if notation.unit or notation.clock_unit or notation.has_magnitudes:
        return ColumnType.NUMBER, notation
    if is_digit_code(name, unique_values):
        return _infer_string_type(unique_values), None
    values = unique_values.numbers.get_values(".")[unique_values.numbers.is_parsed]
    return (
        (ColumnType.DATE, None)
        if len(values) and is_numeric_date_column(name, values)
        else (ColumnType.NUMBER, notation)
    )


def parse_serial_dates(unique_values: UniqueValues) -> FloatArray:
    """Parse each unique value as a spreadsheet serial date into days since 1970, or NaN."""
    is_serial = match_regex(unique_values.raw_values, r"^[1-7]\d{4}([.,]\d+)?$")
    if not is_serial.any():
        return np.full(len(unique_values), np.nan)
    return np.where(is_serial, unique_values.numbers.get_values(".") - SPREADSHEET_EPOCH, np.nan)


def _is_mixed_boolean(unique_values: UniqueValues) -> bool:
    """Return whether all values are boolean tokens and at least one is a word, as in 1, 0, Yes."""
    if (
        unique_values.is_present.sum() > 3 * _MAX_DISCRETE_VALUES
        or unique_values.has_digit[unique_values.is_present].all()
    ):
        return False
    keys = set(unique_values.category_keys.filter(unique_values.is_present).to_pylist())
    return keys <= {*TRUE_TOKENS, *FALSE_TOKENS}


def _is_date_column(sample: UniqueValues, unique_values: UniqueValues) -> bool:
    # Eight digits alone could be an identifier, so `is_numeric_date_column` decides those.
    if not (sample.extended_dates.is_parsed & ~sample.numbers.is_parsed).any():
        return False
    if has_days_without_year(sample.normalized):
        return False
    dates, serials = unique_values.extended_dates, parse_serial_dates(unique_values)
    days = np.fmin(dates.day_first_values, dates.month_first_values)[dates.is_parsed]
    margin = np.ptp(days) + 3660
    is_near = (serials >= days.min() - margin) & (serials <= days.max() + margin)
    has_evidence = unique_values.count_rows(dates.is_parsed) >= 2
    return _is_mostly_parsed(unique_values, dates.is_parsed | (is_near & has_evidence))


def _find_numbers(unique_values: UniqueValues, notation: ParseSpec) -> BoolArray:
    """Return a mask of the unique values that count as numbers for type inference.

    A few bounds, suffixes or times, as in 0, 1, 2, 3+ or 5K, 10K, are the levels of a category.
    """
    numbers = parse_numbers(unique_values, notation)
    is_censored = find_censored(unique_values)
    values = np.unique(numbers.get_values(".")[numbers.is_parsed & ~is_censored])
    is_plain = not (notation.has_magnitudes or notation.clock_unit)
    is_scale = len(values) < 2 or ((values % 1 == 0).all() and np.ptp(values) < 2 * len(values))
    if len(values) > _MAX_LEVELS or (is_plain and not is_scale):
        return numbers.is_parsed
    return numbers.is_parsed & ~is_censored if is_plain else unique_values.numbers.is_parsed


def is_numeric_date_column(name: str, values: FloatArray) -> bool:
    """Return whether `values` are dates, such as 20240403 or the serial number 45385."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if 10_000 <= low <= high < 60_000:
        return bool(_DATE_NAME.search(name))
    if not 19_000_101 <= low <= high <= 20_991_231:
        return False
    unique_numbers = np.unique(values[~np.isnan(values)])
    month, day = unique_numbers // 100 % 100, unique_numbers % 100
    is_valid_date = ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day % 1 == 0)).all()
    # Identifiers that span several months are unlikely to all be valid dates by coincidence.
    return bool(
        is_valid_date and (len(np.unique(unique_numbers // 100)) > 2 or _DATE_NAME.search(name))
    )


def _is_mostly_parsed(unique_values: UniqueValues, is_parsed: BoolArray) -> bool:
    """Return whether the unparsed values are rare errors, not categories such as 3+ or 2b."""
    is_unparsed = unique_values.is_present & ~is_parsed
    parsed_count, unparsed_count = (
        unique_values.count_rows(is_parsed),
        unique_values.count_rows(is_unparsed),
    )
    if unparsed_count <= 1:
        return parsed_count >= (4 if unparsed_count else 1)
    if is_parsed.sum() <= _MAX_DISCRETE_VALUES:
        return unparsed_count <= 0.05 * parsed_count and unique_values.counts[
            is_unparsed
        ].max() <= max(1, 0.002 * parsed_count)
    if is_unparsed.sum() <= 3:
        # A few texts, such as "not tested", denote missing values in any fraction of the rows.
        return (
            unparsed_count <= 0.25 * parsed_count or not unique_values.has_digit[is_unparsed].any()
        )
    return unparsed_count <= 0.05 * parsed_count


def _infer_string_type(unique_values: UniqueValues) -> ColumnType:
    unique_count, present_count = (
        int(unique_values.is_present.sum()),
        unique_values.count_rows(unique_values.is_present),
    )
    if unique_count <= _MAX_DISCRETE_VALUES or unique_count <= 0.5 * present_count:
        return ColumnType.CATEGORY
    mean_word_count = pc.mean(pc.count_substring(unique_values.lowercase[:1000], " ")).as_py() + 1
    return (
        ColumnType.TEXT
        if unique_count >= 0.9 * present_count or mean_word_count >= 5
        else ColumnType.CATEGORY
    )
