"""Maps cells to categories, also after a data frame, database or spreadsheet converted them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import numpy as np
import pyarrow.compute as pc

from core.caching import cached_property
from core.export.column_format import parse_like_predict
from core.io.table import SPREADSHEET_EPOCH, Column, ColumnType, ParseSpec, normalize_text
from core.preprocessing.expressions import CategoryLookup

Key = TypeVar("Key")

MAX_EXACT_NUMBER = 1e15
"""The magnitude from which a spreadsheet or a float rounds a numeric code."""
SPREADSHEET_DECIMALS = 8
"""The number of decimals that resolves the seconds of a serial date."""
PANDAS_MISSING_MARKERS = (
    *("None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "-NaN", "-nan", "<NA>", "#N/A"),
    *("#NA", "#N/A N/A", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
)
_NUMERAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_TIME = re.compile(r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9]))?(?: ?([ap])m)?", re.IGNORECASE)
_CONVERTIBLE = re.compile(
    r"(?i)(?=.*[0-9])([-+0-9.,:/%$€£¥() 年月日]|[ap]m|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov"
    r"|dec)[a-z]*)+"
)
"""Text that a spreadsheet may turn into a number, a date or a time when it is pasted."""


@dataclass(frozen=True, eq=False)
class CategoryResolver:
    """The lookup tables of one `CategoryLookup` node.

    Each table maps to an index into the node's categories, or to None for an ambiguous cell, which
    an export must reject. A cell that is in no table is an unseen category.
    """

    node: CategoryLookup
    column: Column | None

    @property
    def parse_spec(self) -> ParseSpec:
        return self.node.source.parse_spec

    @cached_property
    def indices_by_raw_value(self) -> dict[str, int | None]:
        """The category index of each training cell, with its whitespace collapsed.

        The index is None for a value that preprocessing made missing.
        """
        indices_by_value: dict[str, int | None] = dict(self.node.category_codes)
        if self.column is None:
            return indices_by_value
        cells = pc.unique(self.column.cells)
        codes = self.column.values[pc.index_in(cells, self.column.cells).to_numpy()]
        for cell, code in zip(cells.to_pylist(), codes.tolist(), strict=True):
            if not np.isnan(code):
                label = self.column.labels[int(code)]
                indices_by_value[self.parse_spec.normalize_label(cell)] = self.node.find_index(
                    label
                )
        return indices_by_value

    @cached_property
    def indices_by_text(self) -> dict[str, int | None]:
        """The category index of each category key."""
        get_key = self.parse_spec.get_category_key
        training_indices = {
            get_key(text): index
            for text, index in self.indices_by_raw_value.items()
            if index is not None
        }
        # A database returns the category 8:00 as 08:00:00, which prediction treats as unseen.
        time_indices: dict[str, int | None] = {}
        for text in training_indices:
            if (seconds := _parse_time(text)) is not None:
                time = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
                time_indices |= dict.fromkeys((time, f"{time}.0000000"))
        return {**time_indices, **training_indices, **self.node.indices_by_key}

    @cached_property
    def indices_by_number(self) -> dict[float, int | None]:
        """The category index of each numeric cell: 7 may be the category 007, and 250.1 may be
        250.10.
        """
        pairs = [
            (int(text) if text.lstrip("+-").isdecimal() else float(text), index)
            for text, index in self.indices_by_raw_value.items()
            if _NUMERAL.fullmatch(text)
        ]
        mapped_numbers = {number for number, index in pairs if index is not None}
        return _group_unique(pair for pair in pairs if pair[0] in mapped_numbers)

    @property
    def numeral_pattern(self) -> str | None:
        """The regex of the text to look up in `indices_by_number`.

        None unless prediction compares the column's codes by numeric value.
        """
        if self.parse_spec.is_exact_match:
            return None
        if self.parse_spec.has_numeric_labels:
            thousands_separator = "." if self.parse_spec.decimal == "," else ","
            return rf"(?![-+]?[1-9]\d{{0,2}}[{thousands_separator}]\d{{3}}$)[-+]?\d+(?:\.\d*|,\d+)?"
        return (
            rf"\d{{1,{self.parse_spec.code_length}}}(?:\.0)?"
            if self.parse_spec.code_length
            else None
        )

    @property
    def rejects_nan(self) -> bool:
        """Whether NaN may be a category, such as None or NA, that `pandas.read_csv` converted."""
        return any(self.node.find_index(marker) is not None for marker in PANDAS_MISSING_MARKERS)

    @property
    def rejects_booleans(self) -> bool:
        """Whether a boolean cell is ambiguous, because letter case distinguishes the categories."""
        normalized_keys = map(normalize_text, self.node.category_codes)
        return self.parse_spec.is_exact_match and not {"true", "false"}.isdisjoint(normalized_keys)

    @cached_property
    def convertible_texts(self) -> list[str]:
        """The raw values, other than numerals, that a spreadsheet may convert to numbers."""
        texts = (text for text in self.indices_by_raw_value if _CONVERTIBLE.fullmatch(text))
        return [text for text in texts if not _NUMERAL.fullmatch(text)]

    @cached_property
    def indices_by_sheet_number(self) -> dict[float, int | None]:
        """`indices_by_number`, plus the spreadsheet values of times, dates and percentages."""
        texts = self.convertible_texts
        parse_spec = ParseSpec(ColumnType.NUMBER, self.parse_spec.decimal)
        amounts = parse_like_predict(texts, parse_spec).tolist() if texts else []
        pairs = [pair for pair in self.indices_by_number.items() if abs(pair[0]) < MAX_EXACT_NUMBER]
        for text, amount in zip(texts, amounts, strict=True):
            value = _get_serial_number(text, amount / 100 if "%" in text else amount)
            pairs += [] if np.isnan(value) else [(value, self.indices_by_raw_value[text])]
        return _group_unique((round(value, SPREADSHEET_DECIMALS), index) for value, index in pairs)

    @cached_property
    def indices_by_formula_text(self) -> dict[str, int | None]:
        """`indices_by_text` for SQL and Excel, which can normalize only case and whitespace."""
        lookup = self.indices_by_text | {
            raw_value: index
            for raw_value, index in self.indices_by_raw_value.items()
            if index is not None
        }
        if self.parse_spec.is_exact_match:
            return lookup
        keys_with_period = [
            key + period for key in lookup for period in (".", "。")[: 2 - key.isascii()]
        ]
        indices = ((key, self.node.find_index(key)) for key in keys_with_period)
        lookup = {key: index for key, index in indices if index is not None} | lookup
        # The LOWER function of most engines does not produce the Greek final sigma.
        return {key.replace("ς", "σ"): lookup[key] for key in sorted(lookup)}


def split_ambiguous(lookup: Mapping[Key, int | None]) -> tuple[dict[Key, int], list[Key]]:
    """Return the entries of `lookup` that have an index, and the keys of those that have None."""
    unambiguous = {key: index for key, index in lookup.items() if index is not None}
    return unambiguous, [key for key in lookup if key not in unambiguous]


def _group_unique(pairs: Iterable[tuple[float, int | None]]) -> dict[float, int | None]:
    """Return the index of each number in `pairs`, or None for a number with several indices."""
    indices: defaultdict[float, set[int | None]] = defaultdict(set)
    for number, index in pairs:
        indices[number].add(index)
    return {number: group.pop() if len(group) == 1 else None for number, group in indices.items()}


def _parse_time(text: str) -> int | None:
    """Return the seconds of text such as 8:00, 08:00:30 or 2:30 PM, or None for other text."""
    if not (match := _TIME.fullmatch(text)):
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[:3])
    if match[4]:
        hours = hours % 12 + 12 * (match[4].lower() == "p")
    return 3600 * hours + 60 * minutes + seconds


def _get_serial_number(text: str, default: float) -> float:
    """Return the spreadsheet serial number of a time or an ISO date, else `default`."""
    if (seconds := _parse_time(text)) is not None:
        return seconds / 86_400
    if not re.match(r"[0-9]{4}-[0-9]{2}", text):
        return default
    try:
        timestamp = datetime.fromisoformat(text + "-01" if len(text) == 7 else text)
    except ValueError:
        return default
    elapsed = timestamp.replace(tzinfo=None) - datetime(1970, 1, 1)
    return SPREADSHEET_EPOCH + elapsed.total_seconds() / 86_400
