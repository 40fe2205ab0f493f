"""Classification of a table's first and last rows as titles, headers, units, notes or data."""

import re
from collections.abc import Container
from dataclasses import dataclass
from enum import IntEnum
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, IntArray
from core.io.raw_table import RawTable, concatenate_cells, to_numpy
from core.io.unique_values import UniqueValues

_NOTE = re.compile(r"[*#©(]|.{0,30}[:：]|(source|note|export|generated|end)|注|备注|数据来源", re.I)
_UNIT = re.compile(
    r"[(\[（].*[)\]）]|in \S+|\S*[%°‰℃µμ²³$€£¥]\S*|[a-z\d^*]{1,6}(/[a-z\d^.]{1,7})+"
    r"|[kcmnu]?(g|m|l|s|w|v|a|j|pa|hz|mol|wh)[23]?|k|c|f|n|t|h|d|y|ft|lbs?|oz|mi|bar|psi|hpa|db"
    r"|mmhg|bpm|rpm|pp[mb]|kcal|iu|deg\w*( ?[cf])?|(year|yr|month|week|day|hour|hr|unit)s?"
    r"|min(ute)?s?|sec(ond)?s?|percent|usd|eur|gbp|cny|rmb|jahre|[ymd]{2,4}([-/.][ymd]{2,4}){2}"
    r"|int(eger)?\d*|float\d*|double|real|numeric|number|continuous"
    r"|[万千]?[元人吨]|岁|年|月|天|次|个|[厘毫千]?[米克升]|公斤|小时|分钟",
    re.IGNORECASE,
)
_MIN_DATA_ROWS = 5
_MAX_TITLE_ROWS = 30
_MAX_SPLIT_TITLE_ROWS = 6


class CellType(IntEnum):
    """The kind of content in a cell. `NUMERIC` includes dates."""

    EMPTY = 0
    MISSING_TOKEN = 1
    NUMERIC = 2
    TEXT = 3


@dataclass(frozen=True, eq=False)
class RowSample:
    """A few rows of a `RawTable`. `texts` and `cell_types` have shape (rows, columns)."""

    row_indices: IntArray
    texts: np.ndarray
    cell_types: IntArray

    @classmethod
    def from_raw_table(cls, raw_table: RawTable, row_indices: IntArray) -> "RowSample":
        """Return the sample of `raw_table` at the ascending, non-empty array `row_indices`."""
        span = slice(int(row_indices[0]), int(row_indices[-1]) + 1)
        offsets = pa.array(row_indices - row_indices[0])
        sampled_columns = (cells[span].take(offsets) for cells in raw_table.columns)
        unique_values = UniqueValues(concatenate_cells(sampled_columns))
        is_numeric = unique_values.numbers.is_parsed | unique_values.dates.is_parsed
        is_empty = to_numpy(pc.equal(unique_values.raw_values, ""))
        cell_types = np.select(
            [is_empty, ~unique_values.is_present, is_numeric],
            [CellType.EMPTY, CellType.MISSING_TOKEN, CellType.NUMERIC],
            CellType.TEXT,
        )
        codes = unique_values.codes.reshape(len(raw_table.columns), -1).T
        return cls(row_indices, to_numpy(unique_values.raw_values)[codes], cell_types[codes])

    @property
    def nonempty_counts(self) -> IntArray:
        return cast(IntArray, (self.cell_types != CellType.EMPTY).sum(axis=1))

    def find_numeric_columns(self, rows: slice) -> BoolArray:
        """Return a mask of the columns with over twice as many numeric as text cells in `rows`."""
        numeric_counts, text_counts = (
            (self.cell_types[rows] == cell_type).sum(axis=0)
            for cell_type in (CellType.NUMERIC, CellType.TEXT)
        )
        return cast(BoolArray, numeric_counts > 2 * text_counts)

    def find_text_above_numbers(self, row: int) -> BoolArray:
        """Return, for each column that is numeric below `row`, whether `row` has text in it."""
        return cast(
            BoolArray,
            self.cell_types[row, self.find_numeric_columns(slice(row + 1, None))] == CellType.TEXT,
        )

    def find_categorical_columns(self, start: int) -> BoolArray:
        """Return a mask of the columns in which few values recur in the rows from `start` on."""
        columns = [texts[texts != ""] for texts in self.texts[start:].T]
        return np.array([0 < 3 * len(set(texts)) <= len(texts) for texts in columns])

    def has_numeric_cell(self, row: int, column_mask: BoolArray | bool = True) -> bool:
        """Return whether `row` has a number above a numeric column in `column_mask`."""
        is_numeric = self.cell_types[row] == CellType.NUMERIC
        return bool(
            (is_numeric & self.find_numeric_columns(slice(row + 1, None)) & column_mask).any()
        )

    def has_recurring_text(self, row: int, column_mask: BoolArray | bool = True) -> bool:
        """Return whether a text of `row` in `column_mask` recurs in a different, later row."""
        texts, texts_below = self.texts[row], self.texts[row + 1 :]
        is_recurring = (texts_below[(texts_below != texts).any(axis=1)] == texts).any(axis=0)
        return bool((is_recurring & (self.cell_types[row] == CellType.TEXT) & column_mask).any())

    def is_data_like(self, row: int) -> bool:
        """Return whether a cell of `row` resembles those below it, as "Case 1" does "Case 2"."""
        if self.has_numeric_cell(row) or self.has_recurring_text(row):
            return True
        texts_below = self.texts[row + 1 : row + 11]
        return any(
            _mask_digits(text) != text
            and 2 * sum(_mask_digits(other_text) == _mask_digits(text) for other_text in texts)
            > len(texts_below)
            for text, texts in zip(self.texts[row], texts_below.T, strict=True)
        )

    def has_gap_above(self, row: int) -> bool:
        """Return whether the raw table has unsampled rows between `row` and the previous row."""
        return row > 0 and self.row_indices[row] > self.row_indices[row - 1] + 1

    def join_row_text(self, row: int) -> str:
        """Return the non-empty cells of `row`, joined by spaces."""
        return " ".join(text for text in self.texts[row] if text)


def find_first_row(raw_table: RawTable, head: RowSample) -> int:
    """Return the index in `head` of the first row of `raw_table` that is not a title."""
    top = _find_first_full_row(head)
    for row in range(top, min(top + _MAX_SPLIT_TITLE_ROWS, len(head.row_indices) - 2)):
        if row > top and head.nonempty_counts[row] > 1 and head.has_recurring_text(row):
            break
        if head.nonempty_counts[row + 1] > 1 and all(
            _is_split_title(raw_table, head, title_row, row + 1)
            for title_row in range(top, row + 1)
        ):
            top = row + 1
    return top


def _is_split_title(raw_table: RawTable, head: RowSample, row: int, next_row: int) -> bool:
    """Return whether `row` is a title, split at its commas, of the table starting at `next_row`."""
    is_used = (head.texts[next_row:] != "").mean(axis=0) > 0.1
    if head.nonempty_counts[row] == 1 or is_used.sum() < 2:
        return bool(is_used.sum() > 1 and row > 0)

    def has_leading_space(index: int) -> bool:
        return bool(re.match(r" \S", raw_table.columns[1][int(head.row_indices[index])].as_py()))

    is_prose = has_leading_space(row) and not any(map(has_leading_space, (next_row, next_row + 1)))
    is_wider = bool(((head.texts[row] != "") & ~(head.texts[next_row:] != "").any(axis=0)).any())
    has_gap = head.has_gap_above(next_row)
    if is_prose and is_wider and has_gap:
        return True
    names = head.texts[next_row, is_used]
    if (names[1:] == "").any() or len(set(names)) < len(names):
        return False
    if head.is_data_like(next_row) or (not is_prose and is_unit_row(head, next_row)):
        return False
    is_text_above_numbers = head.find_text_above_numbers(next_row)
    if not len(is_text_above_numbers):
        return is_prose and bool(
            is_wider or has_gap or head.find_categorical_columns(next_row + 1).any()
        )
    is_split = is_wider and (has_gap or int(head.row_indices[row]) in raw_table.irregular_widths)
    return bool(
        is_text_above_numbers.any() if is_prose else is_text_above_numbers.all() and is_split
    )


def _find_first_full_row(head: RowSample) -> int:
    nonempty_counts = head.nonempty_counts
    typical_width = np.quantile(nonempty_counts, 0.75, method="higher")
    top = int(np.argmax(nonempty_counts >= min(typical_width, max(2, 0.6 * typical_width))))
    if (
        typical_width == 2
        and top
        and head.cell_types[top - 1, 0] == CellType.EMPTY
        and not head.has_gap_above(top)
    ):
        return top if is_header(head, top) else top - 1  # A header over an unnamed index.
    comment_count = next(
        (row for row in range(len(nonempty_counts)) if not head.join_row_text(row).startswith("#")),
        0,
    )
    if comment_count > top and head.find_text_above_numbers(comment_count).any():
        top = comment_count
    # A long title can be nearly as wide as the table, so look for a header below it.
    for row in range(top + 1, min(top + _MAX_TITLE_ROWS, len(nonempty_counts) - 1)):
        is_wider, has_gap = (
            nonempty_counts[row] > nonempty_counts[top:row].max(),
            head.has_gap_above(row),
        )
        if (head.texts[row] == head.texts[top]).all():
            break  # The header is repeated, as on the next printed page.
        if not has_gap and row - top > max(_MIN_DATA_ROWS, 2 * (len(nonempty_counts) - row)):
            break  # Most rows are above it, so this is a data row with extra cells.
        if not (is_wider or (has_gap and nonempty_counts[row] == nonempty_counts[top:row].max())):
            continue
        is_text_above_numbers = head.find_text_above_numbers(row)
        if is_text_above_numbers.all() if len(is_text_above_numbers) else is_wider and has_gap:
            top = row
    return top


def is_header(head: RowSample, top: int) -> bool:
    """Return whether the row `top` of `head` holds column names rather than data."""
    texts, cell_types, texts_below = head.texts[top], head.cell_types[top], head.texts[top + 1 :]
    if not len(texts_below):
        return not (cell_types == CellType.NUMERIC).any()
    is_text_above_numbers = head.find_text_above_numbers(top)
    if is_text_above_numbers.any():
        return True
    text_columns = np.flatnonzero(cell_types == CellType.TEXT)
    other_rows = texts_below[(texts_below != texts).any(axis=1)]
    is_recurring = (other_rows[:, text_columns] == texts[text_columns]).any(axis=0)
    numeric_texts = texts[cell_types == CellType.NUMERIC]
    if not len(is_text_above_numbers) or not len(numeric_texts):
        return bool(2 * is_recurring.sum() < max(len(text_columns), 1))
    if is_recurring.any():
        return False
    # Numbers can be names too: years, the indices 0, 1, 2, or wavelengths next to a label.
    integers = [int(text) for text in numeric_texts if text.isdecimal() and len(text) < 10]
    is_consecutive = len(integers) == len(numeric_texts) > 1 and (np.diff(integers) == 1).all()
    if is_consecutive and (
        integers[0] > 1900 or len(text_columns) or (integers[0] == 0 and len(integers) > 2)
    ):
        return True
    has_few_categories = any(
        len(set(texts_below[:, column])) <= len(texts_below) / 10 for column in text_columns
    )
    return (
        has_few_categories
        and len(set(numeric_texts)) == len(numeric_texts) > 4
        and _is_monotonic(numeric_texts)
    )


def _is_monotonic(texts: np.ndarray) -> bool:
    steps = np.diff(UniqueValues(pa.array(texts)).numbers.get_values("."))
    return bool((steps > 0).all() or (steps < 0).all())


def is_unit_row(head: RowSample, row: int) -> bool:
    """Return whether most texts of `row` above numeric columns are units or type names."""
    is_text = head.cell_types[row] == CellType.TEXT
    texts = head.texts[row, is_text & head.find_numeric_columns(slice(row + 1, None))]
    unit_count = sum(bool(_UNIT.fullmatch(text)) for text in texts)
    # One unit beside other text is as likely a name, such as "min" or "x".
    has_other_text = is_text.sum() > len(texts)
    return 2 * unit_count > len(texts) and (unit_count > 1 or not has_other_text)


def count_note_rows(
    tail: RowSample, named_column_count: int, irregular_rows: Container[int]
) -> int:
    """Return the number of last rows of `tail` that are notes rather than sparse data rows."""
    nonempty_counts = tail.nonempty_counts
    width = max(named_column_count, int(nonempty_counts.max()))
    note_count = 0
    for row in range(len(nonempty_counts) - 1, 0, -1):
        is_nonempty = tail.cell_types[row] != CellType.EMPTY
        is_numeric = tail.find_numeric_columns(slice(0, row))
        first_text = tail.texts[row, is_nonempty][0]
        full_rows = tail.texts[:row][2 * nonempty_counts[:row] > width]
        is_recurring = (full_rows[:, is_nonempty] == tail.texts[row, is_nonempty]).any()
        is_data_like = (
            is_recurring or (is_numeric & (tail.cell_types[row] == CellType.NUMERIC)).any()
        )
        # For example, L9 below L1 to L8 is a data row with only an identifier.
        is_data_like = is_data_like or (
            _mask_digits(first_text) != first_text
            and _mask_digits(first_text) in map(_mask_digits, full_rows[:, is_nonempty.argmax()])
        )
        has_type_mismatch = (is_numeric & (tail.cell_types[row] == CellType.TEXT)).any()
        is_separated = any(map(tail.has_gap_above, range(max(1, row - 10), row + 1)))
        is_sparse = (
            2 * nonempty_counts[row] <= width and (tail.cell_types[row] == CellType.TEXT).any()
        )
        # A single name directly below a column of unique names is a sparse data row.
        is_named_row = not (
            is_separated
            or has_type_mismatch
            or _NOTE.match(first_text)
            or tail.row_indices[row] in irregular_rows
        ) and (len(set(full_rows[:, is_nonempty.argmax()])) == len(full_rows))
        is_sparse = is_sparse and not (
            is_named_row and (not note_count or tail.has_gap_above(row + 1))
        )
        is_labeled = first_text.endswith((":", "：")) or (is_separated and has_type_mismatch)
        if not ((is_sparse and not is_data_like) or (nonempty_counts[row] < width and is_labeled)):
            break
        note_count += 1
    return note_count


def _mask_digits(text: str) -> str:
    return re.sub(r"\d+", "#", text)
