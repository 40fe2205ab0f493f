"""Detection and repair of stray quotation marks, which merge the rows below into one cell."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from core.errors import UserError
from core.findings import Finding, Severity
from core.formatting import format_count
from core.i18n import _, ngettext
from core.io.parse_messages import format_row_numbers
from core.io.raw_table import RawTable, transpose_rows
from core.io.readers.csv_dialects import CsvDialect
from core.io.row_sample import CellType, RowSample
from core.progress import Progress

_SAMPLE_LINES = 200
_MIN_ROW_FRACTION = 0.8
_MIN_UNTYPED_LINES = 10
"""Without numeric columns, this many full-width lines in a quoted cell are treated as rows."""


@dataclass(frozen=True)
class QuoteRepair:
    """The result of `repair_quotes`."""

    text: str | None
    """The text with each stray quotation mark escaped, or None if there is none."""
    findings: tuple[Finding, ...]


def repair_quotes(
    name: str, text: str, dialect: CsvDialect, width: int, progress: Progress
) -> QuoteRepair:
    """Escape the stray quotation marks in `text`, whose rows have `width` cells."""
    lines = io.StringIO(text, newline="").readlines()
    matcher = _RowMatcher(lines, dialect, width)
    repaired_indices, ambiguous_indices, start, row_index = [], [], 0, 0
    while start < len(lines):
        start, row_index = _skip_valid_records(lines, start, row_index, dialect, width)
        if start == len(lines):
            break
        progress.check_cancelled()
        stop, is_valid = _find_record_end(lines, start, dialect)
        if stop > start + 1 or (not is_valid and _has_unclosed_quote(lines[start], dialect)):
            following_lines = [
                line for line in lines[start + 1 : stop][:_SAMPLE_LINES] if line.strip()
            ]
            has_width = matcher.has_table_width(following_lines)
            is_stray = has_width and matcher.has_table_rows(lines[start], following_lines)
            if not is_valid and not is_stray:
                if len(_split_literally(lines[start], dialect)) != width and following_lines:
                    raise UserError(_describe_unclosed(name, row_index))
                is_stray = True
            if is_stray:
                lines[start], stop = _escape_line(lines[start], dialect), start + 1
                repaired_indices.append(row_index)
            elif has_width and matcher.has_table_width(lines[start : start + 1]):
                ambiguous_indices.append(row_index)
        start, row_index = stop, row_index + 1
    findings = (*_describe_repaired(repaired_indices), *_describe_ambiguous(ambiguous_indices))
    return QuoteRepair("".join(lines) if repaired_indices else None, findings)


def _skip_valid_records(
    lines: Sequence[str], start: int, row_index: int, dialect: CsvDialect, width: int
) -> tuple[int, int]:
    """Return the line and row indices of the next record that is invalid or could hold rows."""
    reader = dialect.make_reader(map(lines.__getitem__, range(start, len(lines))), strict=True)
    offset = start
    with suppress(csv.Error):
        for _cells in reader:
            stop = offset + reader.line_num
            # Rows merged by a stray quote end with a full line. Most multi-line cells do not.
            if stop > start + 1 and lines[stop - 1].count(dialect.separator) >= width - 1:
                break
            if stop > start + _MIN_UNTYPED_LINES:
                break
            start, row_index = stop, row_index + 1
    return start, row_index


def _find_record_end(lines: Sequence[str], start: int, dialect: CsvDialect) -> tuple[int, bool]:
    """Return the index after the record's last line, and whether its quoting is valid."""
    reader = dialect.make_reader(map(lines.__getitem__, range(start, len(lines))), strict=True)
    try:
        next(reader)
    except csv.Error:
        reader = dialect.make_reader(map(lines.__getitem__, range(start, len(lines))))
        next(reader)
        return start + reader.line_num, False
    return start + reader.line_num, True


def _has_unclosed_quote(line: str, dialect: CsvDialect) -> bool:
    return _find_record_end([line.rstrip("\r\n") + "\n", "\n"], 0, dialect)[0] > 1


def _split_literally(line: str, dialect: CsvDialect) -> list[str]:
    """Return the cells of one line. A quotation mark that the line does not close is text."""
    separator, quote = re.escape(dialect.separator), dialect.quote or '"'
    padding = " *" if dialect.is_padded else ""
    quoted_cell = f"{quote}((?:[^{quote}]|{quote * 2})*){quote}"
    pattern = f"{padding}(?:{quoted_cell}|([^{separator}]*)){separator}"
    line = line.strip() if dialect.separator == " " else line.rstrip("\r\n")
    matches = re.findall(pattern, line + dialect.separator)
    return [unquoted or quoted.replace(quote * 2, quote) for quoted, unquoted in matches]


def _escape_line(line: str, dialect: CsvDialect) -> str:
    quote = dialect.quote or '"'
    cells = (
        quote + cell.replace(quote, quote * 2) + quote
        if quote in cell or dialect.separator in cell or (not cell and dialect.separator == " ")
        else cell
        for cell in _split_literally(line, dialect)
    )
    return dialect.separator.join(cells) + line[len(line.rstrip("\r\n")) :]


class _RowMatcher:
    """Decides whether the lines inside a quoted cell are rows of the table."""

    def __init__(self, lines: Sequence[str], dialect: CsvDialect, width: int) -> None:
        self._dialect, self._width = dialect, width
        self._is_numeric = np.zeros(width, bool)
        self._categories: dict[int, set[str]] = {}
        # Sample whole records, so that lines inside multi-line cells do not affect the profile.
        records = islice(dialect.make_reader(iter(lines)), 1, _SAMPLE_LINES)
        if sample := self._make_row_sample([row for row in records if len(row) == width]):
            self._is_numeric = sample.find_numeric_columns(slice(None))
            is_categorical = sample.find_categorical_columns(0) & ~self._is_numeric
            self._categories = {
                int(i): set(sample.texts[:, i]) for i in np.flatnonzero(is_categorical)
            }

    def has_table_width(self, lines: Sequence[str]) -> bool:
        """Return whether nearly all `lines` have as many cells as the table."""
        separator, min_line_count = self._dialect.separator, _MIN_ROW_FRACTION * len(lines)
        if self._width < 2 or not lines:
            return False
        if sum(line.count(separator) >= self._width - 1 for line in lines) < min_line_count:
            return False
        return len(self._split_full_lines(lines)) >= min_line_count

    def has_table_rows(self, opening_line: str, following_lines: Sequence[str]) -> bool:
        """Return whether the lines match the table's numeric columns and known categories."""
        if len(following_lines) >= _MIN_UNTYPED_LINES and not self._is_numeric.any():
            return True
        # The first line of a true multi-line cell lacks the cells that follow that cell.
        is_short = len(_split_literally(opening_line, self._dialect)) < self._width
        if is_short and len(following_lines) < _MIN_UNTYPED_LINES:
            return False
        rows = self._make_row_sample(self._split_full_lines([opening_line, *following_lines]))
        assert rows is not None
        texts = np.char.strip(rows.texts.astype(str), self._dialect.quote)
        category_masks = [
            np.isin(texts[:, i], list(categories - {""}))
            for i, categories in self._categories.items()
        ]
        cell_types = rows.cell_types[:, self._is_numeric]
        match_counts = (cell_types == CellType.NUMERIC).sum(axis=1) + sum(category_masks)
        return bool(
            (match_counts > (cell_types == CellType.TEXT).sum(axis=1)).mean() >= _MIN_ROW_FRACTION
        )

    def _split_full_lines(self, lines: Sequence[str]) -> list[list[str]]:
        rows = (_split_literally(line, self._dialect) for line in lines)
        return [row for row in rows if len(row) == self._width]

    @staticmethod
    def _make_row_sample(rows: list[list[str]]) -> RowSample | None:
        return (
            RowSample.from_raw_table(RawTable(transpose_rows(rows)), np.arange(len(rows)))
            if rows
            else None
        )


def _describe_unclosed(name: str, row_index: int) -> str:
    message = _("In {file}, a quotation mark in row {row} opens a cell that is never closed.")
    return message.format(file=name, row=format_count(row_index + 1))


def _describe_repaired(row_indices: list[int]) -> Iterator[Finding]:
    if row_indices:
        message = ngettext(
            "In row {rows}, a quotation mark is not closed on its line. It is read as text.",
            "In rows {rows}, a quotation mark is not closed on its line. It is read as text.",
            len(row_indices),
        )
        yield Finding("stray-quotes", None, message.format(rows=format_row_numbers(row_indices)))


def _describe_ambiguous(row_indices: list[int]) -> Iterator[Finding]:
    if row_indices:
        message = ngettext(
            "In row {rows}, a quoted cell spans lines that look like rows. If they are rows, "
            "delete the quotation mark that opens the cell.",
            "In rows {rows}, a quoted cell spans lines that look like rows. If they are rows, "
            "delete the quotation mark that opens the cell.",
            len(row_indices),
        )
        text = message.format(rows=format_row_numbers(row_indices))
        yield Finding("multiline-cells", None, text, Severity.WARNING)
