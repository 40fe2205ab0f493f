"""The parsed table, its columns and their parse specs."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from itertools import product

import numpy as np
import pyarrow as pa

from core.arrays import BoolArray, FloatArray, IntArray
from core.caching import cached_property
from core.errors import UserError
from core.findings import Finding
from core.i18n import _
from core.io.booleans import CHECKBOX_TOKENS, FALSE_TOKENS, TRUE_TOKENS
from core.io.options import DEFAULT_READ_OPTIONS, ReadOptions

SPREADSHEET_EPOCH = 25_569
"""The spreadsheet serial number of 1 January 1970."""
TRAILING_PERIOD = r"(.)[.。]$"
"""Matches a final period. Group 1 is the preceding character."""


class ColumnType(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    TEXT = "text"


def normalize_text(text: str) -> str:
    """Return `text` in lowercase, stripped, with each run of whitespace collapsed to one space."""
    return " ".join(text.split()).lower()


def normalize_category(text: str) -> str:
    """Return the category key of `text`: its NFKC form, normalized, without a final period."""
    normalized = normalize_text(unicodedata.normalize("NFKC", text))
    return (
        re.sub(TRAILING_PERIOD, r"\1", normalized)
        if normalized.endswith((".", "。"))
        else normalized
    )


def format_iso_date(days: float) -> str:
    """Format `days` since 1970 as an ISO date, with the time of day unless it is midnight."""
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def count_values(values: FloatArray, category_count: int = 0) -> tuple[FloatArray, IntArray]:
    """Return the sorted unique `values` and their counts, ignoring NaN.

    `category_count` is the number of categories if `values` are category codes, and otherwise 0.
    """
    if category_count:
        # fmin maps NaN to an extra bin after the last category.
        counts = np.bincount(np.fmin(values, category_count).astype(np.intp))[:category_count]
        return np.flatnonzero(counts).astype(float), counts[counts > 0]
    sorted_values = np.sort(values)
    sorted_values = sorted_values[: sorted_values.searchsorted(np.nan)]
    if not len(sorted_values):
        return sorted_values, np.zeros(0, np.intp)
    bounds = np.concatenate(
        [[0], np.flatnonzero(sorted_values[1:] != sorted_values[:-1]) + 1, [len(sorted_values)]]
    )
    return sorted_values[bounds[:-1]], bounds[1:] - bounds[:-1]


@dataclass(frozen=True)
class ParseSpec:
    """The parsing rules of a column. They are inferred once and then applied to new data."""

    column_type: ColumnType
    decimal: str = "."
    """The decimal separator for an ambiguous cell such as 1,234."""
    day_first: bool = True
    """Whether the day comes first in an ambiguous date such as 03/04/2024."""
    typical_magnitude: float = 0.0
    """The median non-zero magnitude, which disambiguates 1,234 in new data without evidence."""
    is_percent: bool = False
    unit: str = ""
    """The unit suffix of the numbers, such as kg."""
    category_tokens: tuple[str, ...] = ()
    """Normalized missing tokens that are categories in this column, such as NA for a region."""
    has_numeric_labels: bool = False
    """Whether all categories are numbers, so that 1, 1.0 and 1,0 are one category."""
    code_length: int = 0
    """The length of a code such as 00123, whose leading zeros may be lost in new data."""
    has_extended_notation: bool = False
    """Whether <0.01, 117K, Dec-11, (skipped) and the like are parsed. False in format 1 projects,
    whose models were trained with such cells as missing values or as separate categories."""
    has_magnitudes: bool = False
    """Whether a suffix such as K or M multiplies a number."""
    is_dash_zero: bool = False
    """Whether a lone dash is the zero of an accounting format, and not a missing value."""
    clock_unit: int = 0
    """For durations and times of day, the seconds in one unit of the value: 3600 or 60."""
    is_clock_ambiguous: bool = False
    """Whether 18:30 could count hours or minutes, so that `clock_unit` is a guess."""
    has_swapped_dates: bool = False
    """Whether a spreadsheet had swapped day and month in the file that this was inferred from."""
    is_checkbox: bool = False
    """Whether the cells are checked or empty, so that x is also a token for true."""
    is_boolean: bool = False
    """Whether all true tokens, such as Y, yes and 1, are one value, and likewise false tokens."""
    is_exact_match: bool = False
    """Whether categories that differ in anything but spacing are distinct, as AA and Aa are."""

    def get_category_key(self, text: str) -> str:
        """Return the key by which `text` is looked up among the column's categories."""
        return " ".join(text.split()) if self.is_exact_match else normalize_category(text)

    def normalize_label(self, label: str) -> str:
        """Return the text under which `label` is stored with a model."""
        return " ".join(label.split()) if self.is_exact_match else normalize_text(label)

    def get_synonyms(self) -> tuple[tuple[str, ...], ...]:
        """Return the groups of category keys that each denote one category."""
        if not self.is_boolean:
            return ()
        return (*TRUE_TOKENS, *(CHECKBOX_TOKENS if self.is_checkbox else ())), FALSE_TOKENS

    def add_aliases(self, indices: Mapping[str, int]) -> dict[str, int]:
        """Return `indices`, which maps keys to category indices, with equivalent keys added."""
        aliases: dict[str, int] = {}
        if self.has_extended_notation and not self.is_exact_match:
            # A data frame with a missing value writes the code 1 as 1.0.
            for key, index in indices.items():
                if re.fullmatch(r"-?[0-9]+", key):
                    aliases[f"{key}.0"] = index
                elif time_match := re.fullmatch(r"0?(\d\d?):(\d\d)(:00)?", key):
                    # A spreadsheet saves 06:00 as 6:00 or 6:00:00.
                    for hour, seconds in product(
                        (time_match[1], time_match[1].zfill(2)), ("", ":00")
                    ):
                        aliases[f"{hour}:{time_match[2]}{seconds}"] = index
        for synonyms in self.get_synonyms():
            if known_keys := [key for key in synonyms if key in indices]:
                aliases |= dict.fromkeys(synonyms, indices[known_keys[0]])
        return {**indices, **{key: index for key, index in aliases.items() if key not in indices}}


@dataclass(frozen=True)
class FileLayout:
    """The position of the table in its file, and the format settings used to read it."""

    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    """None in a format that declares its own columns."""
    skip_above: int = 0
    skip_below: int = 0
    decimal: str | None = None
    """None if no cell shows which decimal separator the file uses."""
    day_first: bool | None = None
    header_rows: int = 1
    skip_under_header: int = 0
    total_row_count: int = 0
    """The number of skipped rows of totals or averages."""
    hidden_row_count: int = 0
    alternative_names: tuple[tuple[str, ...], ...] = ()
    """The column names under each other choice of header rows, for matching new data."""
    converted_dates: tuple[str, ...] = ()
    """The columns that became ISO dates through a format that the file declares."""


@dataclass(frozen=True, eq=False)
class Column:
    """A parsed column, with its original text cells."""

    name: str
    parse_spec: ParseSpec
    values: FloatArray
    """Per row, a number, a date as days since 1970, or an index into `labels`. NaN is missing."""
    labels: tuple[str, ...]
    """The categories of a category or text column, as written in the file."""
    cells: pa.Array | pa.ChunkedArray
    """The original text cells. No cell is null."""

    @property
    def column_type(self) -> ColumnType:
        return self.parse_spec.column_type

    @cached_property
    def is_missing(self) -> BoolArray:
        return np.isnan(self.values)

    @cached_property
    def value_counts(self) -> tuple[FloatArray, IntArray]:
        """The unique values in ascending order and their row counts, without missing values."""
        return count_values(self.values, len(self.labels))

    def index_labels(self) -> dict[str, int]:
        """Return the index in `labels` of every category key that the column recognizes."""
        keys = map(self.parse_spec.get_category_key, self.labels)
        return self.parse_spec.add_aliases({key: index for index, key in enumerate(keys)})

    def get_parsed_value(self, row_index: int) -> float | str | None:
        """Return the value at `row_index` as a number, label or ISO date, or None if missing."""
        value = float(self.values[row_index])
        if np.isnan(value):
            return None
        if self.column_type is ColumnType.NUMBER:
            return value
        if self.column_type is ColumnType.DATE:
            return format_iso_date(value)
        return self.labels[int(value)]


@dataclass(frozen=True, eq=False)
class Table:
    """Parsed columns of equal length, with the findings and the source of the read."""

    name: str
    """The file name without its directory, or the title of the sample dataset."""
    columns: tuple[Column, ...]
    findings: tuple[Finding, ...] = ()
    layout: FileLayout = FileLayout()
    file_row_numbers: IntArray | None = None
    """The one-based file row number of each row, or None if they are consecutive from 2."""
    sample_key: str | None = None
    """The key of the built-in sample dataset, if the table is one."""
    raw_names: tuple[str, ...] | None = None
    """The original header cells, or None if they equal the column names or there is no header."""
    options: ReadOptions = DEFAULT_READ_OPTIONS
    path: str | None = None
    pasted_text: str | None = None
    """The source text of a pasted table. Like `path`, it allows reloading with other options."""

    def get_file_row_number(self, row_index: int) -> int:
        """Return the one-based number in the file of the row at `row_index`."""
        return (
            int(row_index) + 2
            if self.file_row_numbers is None
            else int(self.file_row_numbers[row_index])
        )

    @property
    def row_count(self) -> int:
        return len(self.columns[0].values)

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self._columns_by_name)

    def find_column(self, name: str) -> Column | None:
        """Return the column `name`, ignoring letter case and spacing, or None."""
        matching_columns = (
            column for column in self.columns if normalize_text(column.name) == normalize_text(name)
        )
        return self._columns_by_name.get(name) or next(matching_columns, None)

    def __getitem__(self, name: str) -> Column:
        if column := self.find_column(name):
            return column
        if close_matches := get_close_matches(name, self.names, n=1):
            message = _("{file} has no column “{name}”. Did you mean “{nearest}”?")
            raise UserError(message.format(file=self.name, name=name, nearest=close_matches[0]))
        raise UserError(_("{file} has no column “{name}”.").format(file=self.name, name=name))
