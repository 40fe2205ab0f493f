"""Selection of the cells that a workbook can store as numbers or dates without loss."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray, IntArray
from core.io.number_parser import match_regex
from core.io.raw_table import to_numpy
from core.io.table import SPREADSHEET_EPOCH
from core.io.writers.output_columns import CellOrigin, OutputColumn, get_text_array

_MAX_DECIMALS = 15
NUMBER_FORMATS = (
    *("General", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"),
    *(
        f"{integer_format}.{'0' * decimals}".removesuffix(".")
        for integer_format in ("0", "#,##0")
        for decimals in range(_MAX_DECIMALS + 1)
    ),
)
_DATE_FORMAT, _DATETIME_FORMAT, _FIRST_FIXED_FORMAT = 1, 2, 3

_FIRST_SAFE_DAY = 61
"""1 March 1900. Spreadsheets disagree about the days before it."""
_MAX_CODE_COUNT = 20
"""A column with more distinct values, all formatted alike, holds amounts and not codes."""
_SHORTEST_NUMBER = r"^ *(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,14})[.,]\d*[1-9]) *$"
_FORMATTED_NUMBER = (
    r"^ *-?((0|[1-9]\d{0,14}|[1-9]\d{0,2}([.,' ]\d{3}){1,4})([.,]\d+)?|[.,]\d+"
    r"|\d([.,]\d+)?[eE][+-]\d+) *$"
)
"""Anything else, such as $5, 15%, 007, 12E3 or a long identifier, is never made a number."""
_TIME = r"(,?[ T]\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?)? *$"
"""A time zone or a fraction of a second would be lost."""
_ISO_DATE = r"^ *\d{4}-\d\d-\d\d" + _TIME
_FULL_DATE = r"^ *(\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}[/.]\d\d?[/.]\d\d?)" + _TIME


def assign_cell_types(column: OutputColumn) -> OutputColumn:
    """Return `column` with the numbers to store, NaN for text cells, and their number formats."""
    is_finite = np.isfinite(column.numbers)
    if not is_finite.any():
        return column
    cells = get_text_array(column)
    if column.is_date:
        numbers, formats = _convert_dates(column, cells)
        return replace(column, numbers=numbers, formats=formats)
    if column.origin is CellOrigin.COMPUTED:
        is_exact = is_finite & ~match_regex(cells, r"^-?(0\d|\d{16,}$)")
        return replace(column, numbers=np.where(is_exact, column.numbers, np.nan))
    return _convert_numbers(column, cells, is_finite)


def _convert_dates(column: OutputColumn, cells: pa.Array) -> tuple[FloatArray, IntArray]:
    days = np.floor(np.nan_to_num(column.numbers)).astype("int64").astype("M8[D]")
    date_texts = pc.utf8_slice_codeunits(pc.utf8_ltrim_whitespace(cells), 0, 10)
    # A date whose day and month were repaired differs from the file's cell, so it stays text.
    is_date = to_numpy(pc.equal(date_texts, pa.array(days).cast(pa.string())))
    is_date = is_date & match_regex(cells, _ISO_DATE)
    if column.origin is CellOrigin.MODEL_INPUT:
        is_date |= match_regex(cells, _FULL_DATE)
    serials = column.numbers + SPREADSHEET_EPOCH
    is_date &= serials >= _FIRST_SAFE_DAY
    # 20240403 and 45385 are stored as the original integers.
    integers = _cast_where(cells, match_regex(cells, r"^[1-9]\d{0,14}$"))
    formats = np.where(is_date, np.where(serials % 1 == 0, _DATE_FORMAT, _DATETIME_FORMAT), 0)
    return np.where(is_date, serials, integers), formats


def _convert_numbers(column: OutputColumn, cells: pa.Array, is_finite: BoolArray) -> OutputColumn:
    values = column.numbers
    is_shortest = is_finite & match_regex(cells, _SHORTEST_NUMBER)
    # In an integer value such as 1,234, the comma is a thousands separator.
    is_shortest &= ~_match_where(cells, is_shortest & (values == np.floor(values)), "[.,]")
    is_formatted = _match_where(cells, is_finite & ~is_shortest, _FORMATTED_NUMBER)
    is_number = is_shortest | is_formatted
    if (is_long := is_number & (to_numpy(pc.binary_length(cells)) > 16)).any():
        # A float preserves 15 digits, and more only if they are its shortest representation.
        digits = _get_significant_digits(cells.filter(is_long))
        shortest_digits = _get_significant_digits(pa.array(values[is_long]).cast(pa.string()))
        is_number[is_long] = to_numpy(pc.equal(digits, shortest_digits))
    numbers = np.where(is_number, values, np.nan)
    if not is_formatted.any():
        return replace(column, numbers=numbers)

    is_large = is_formatted & (np.abs(values) >= 1000)
    is_grouped = _match_where(cells, is_large, r"^ *-?\d{1,3}[.,' ]\d{3}")
    is_exponential = _match_where(cells, is_formatted, "[eE]")
    trimmed = pc.ascii_rtrim(cells, " ")
    integer_parts = pc.ascii_rtrim(trimmed, "0123456789")
    has_separator = to_numpy(
        pc.or_(pc.ends_with(integer_parts, "."), pc.ends_with(integer_parts, ","))
    )
    decimals = has_separator * to_numpy(
        pc.subtract(pc.binary_length(trimmed), pc.binary_length(integer_parts))
    )
    decimals[_match_where(cells, is_grouped, r"^ *-?\d+((,\d{3})+|(\.\d{3})+) *$")] = 0
    is_fixed = is_number & ~is_exponential
    if column.origin is CellOrigin.FILE and not _is_amount_column(
        values, decimals, is_fixed, is_formatted & ~is_grouped
    ):
        # 250.10 beside 250.1 is a code. The whole column is text, so that it sorts as one.
        return replace(column, numbers=np.full(len(values), np.nan))
    formats = _FIRST_FIXED_FORMAT + is_grouped * (_MAX_DECIMALS + 1) + decimals
    has_format = is_formatted & is_fixed & (decimals <= _MAX_DECIMALS)
    return replace(column, numbers=numbers, formats=np.where(has_format, formats, 0))


def _is_amount_column(
    values: FloatArray, decimals: IntArray, is_fixed: BoolArray, is_padded: BoolArray
) -> bool:
    """Return whether trailing zeros come from a format of the whole column, as in 12.50."""
    if len(np.unique(values[~np.isnan(values)][:100_000])) <= _MAX_CODE_COUNT:
        return False
    fixed_decimals, is_fixed_padded = decimals[is_fixed], is_fixed & is_padded
    # Python and many other programs write the number 3 as 3.0, and pad no other.
    is_float_style = (fixed_decimals > 0).all() and (decimals[is_fixed_padded] == 1).all()
    return bool(
        is_float_style or not is_fixed_padded.any() or (fixed_decimals == fixed_decimals[0]).all()
    )


def _match_where(cells: pa.Array, is_candidate: BoolArray, pattern: str) -> BoolArray:
    """Return which candidates match `pattern`. The other cells are not examined."""
    is_match = is_candidate.copy()
    is_match[is_candidate] = match_regex(cells.filter(is_candidate), pattern)
    return is_match


def _get_significant_digits(texts: pa.Array) -> pa.Array:
    return pc.utf8_trim(pc.replace_substring_regex(texts, r"[eE].*|\D", ""), "0")


def _cast_where(cells: pa.Array, is_numeral: BoolArray) -> FloatArray:
    return to_numpy(pc.if_else(is_numeral, cells, None).cast(pa.float64()))
