"""Reader for delimited text: CSV, TSV and pasted spreadsheet ranges."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from core.errors import UserError
from core.findings import Finding
from core.i18n import _, ngettext
from core.io.options import FIXED_WIDTH
from core.io.parse_messages import format_row_numbers
from core.io.raw_table import Cells, RawTable, concatenate_cells, make_empty_cells, transpose_rows
from core.io.readers.csv_dialects import (
    CsvDialect,
    get_modal_width,
    get_sample,
    measure_width_consistency,
    sniff_dialect,
)
from core.io.readers.fixed_width import is_aligned, read_fixed_width
from core.io.readers.quoting import repair_quotes
from core.io.readers.row_repair import RowRepairer
from core.io.size_limits import check_shape
from core.io.table import FileLayout
from core.progress import Progress

_MAX_REPAIRED_ROWS = 2_000
_MIN_WIDTH_RECORDS = 4
"""Fewer records do not determine the modal width, since a stray quote can merge several rows."""


def read_delimited(name: str, data: bytes, separator: str | None, progress: Progress) -> RawTable:
    """Read the UTF-8 `data`. `separator` is one character, `FIXED_WIDTH`, or None to detect it."""
    if separator_match := re.match(rb'"?sep=(.)"?[,;\t]*(?=[\r\n])', data, re.IGNORECASE):
        data, separator = data[separator_match.end() :], separator or separator_match[1].decode()
    if separator == FIXED_WIDTH:
        if fixed_width_table := read_fixed_width(name, data.decode()):
            return fixed_width_table
        message = _("{file} has no columns that are aligned with spaces. Choose another separator.")
        raise UserError(message.format(file=name))
    sample = get_sample(data)
    dialect = sniff_dialect(sample, separator)
    is_aligned_text = separator is None and _is_fixed_width(name, sample, dialect)
    if is_aligned_text and (fixed_width_table := read_fixed_width(name, data.decode())):
        return fixed_width_table
    widths = dialect.count_row_widths(sample)
    if not widths:
        return RawTable([], layout=FileLayout(separator=dialect.separator))
    width = get_modal_width(widths)
    line_count = _count_character(data, "\n" if "\n" in sample else "\r")
    check_shape(name, line_count - 1, max(widths))
    raw_table = _split_records(name, data, dialect, (line_count, width), progress)
    last_line = data[-2000:].rstrip().splitlines()[-1:] or [b""]
    is_last_line_open = last_line[0].count((dialect.quote or '"').encode()) % 2
    if (
        raw_table.row_count >= line_count + (not data.endswith((b"\n", b"\r")))
        and not is_last_line_open
    ):
        return raw_table
    # A cell spans lines. If a stray quotation mark is the cause, the cell contains other rows.
    if widths.total() < _MIN_WIDTH_RECORDS and widths[width] == 1:
        width = get_modal_width(replace(dialect, quote=None).count_row_widths(sample))
    repair = repair_quotes(name, data.decode(), dialect, width, progress)
    if repair.text is not None:
        data = repair.text.encode()
        width = get_modal_width(dialect.count_row_widths(get_sample(data)))
        raw_table = _split_records(name, data, dialect, (line_count, width), progress)
    return replace(raw_table, findings=(*repair.findings, *raw_table.findings))


def _is_fixed_width(name: str, sample: str, dialect: CsvDialect) -> bool:
    """Return whether alignment explains `sample` better than the separator of `dialect` does."""
    if not is_aligned(sample) or not (fixed_width_table := read_fixed_width(name, sample)):
        return False
    width, consistency = (
        get_modal_width(dialect.count_row_widths(sample)),
        measure_width_consistency(dialect, sample),
    )
    if dialect.separator == " ":
        return consistency < 1 or (len(fixed_width_table.columns) < width and '"' not in sample)
    # A decimal comma or "Lee, Ann" can be on every line except the header.
    rows = zip(*(cells[:20].to_pylist() for cells in fixed_width_table.columns), strict=True)
    header = next((row for row in rows if any(row[1:])), ())
    return width == 1 or dialect.separator not in "".join(header)


def _count_character(data: bytes, character: str) -> int:
    """Count the ASCII `character` in `data`, several times as fast as `bytes.count`."""
    codes, step = np.frombuffer(data, np.uint8), 2**18
    return sum(
        int(np.count_nonzero(codes[offset : offset + step] == ord(character)))
        for offset in range(0, len(data), step)
    )


def _split_records(
    name: str, data: bytes, dialect: CsvDialect, shape: tuple[int, int], progress: Progress
) -> RawTable:
    line_count, width = shape
    irregular_widths: dict[int, int] = {}
    repaired_rows: dict[int, list[str]] = {}

    def track_row_widths(rows: Iterator[tuple[int, list[str]]]) -> Iterator[list[str]]:
        for row_index, row in rows:
            if row and len(row) != width:
                irregular_widths[row_index] = len(row)
                if len(row) > width:
                    check_shape(name, line_count - 1, len(row))
            yield row

    if dialect.is_padded:
        columns = transpose_rows(
            track_row_widths(enumerate(dialect.iterate_rows(data.decode()))), progress
        )
    else:
        try:
            columns = _read_regular_rows(data, dialect, width, None)
        except pa.ArrowInvalid:
            irregular_lines: dict[int, str] = {}
            regular_columns = _read_regular_rows(data, dialect, width, irregular_lines)
            repairer = RowRepairer(regular_columns, dialect.separator)
            if len(irregular_lines) <= _MAX_REPAIRED_ROWS:
                for row_index, line in irregular_lines.items():
                    progress.check_cancelled()
                    if row := repairer.repair_row(next(dialect.iterate_rows(line))):
                        repaired_rows[row_index] = row
            rows = (
                (row_index, repaired_rows.get(row_index) or next(dialect.iterate_rows(line)))
                for row_index, line in irregular_lines.items()
            )
            columns = _merge_rows(
                regular_columns,
                transpose_rows(track_row_widths(rows), progress),
                list(irregular_lines),
            )
    findings = (_make_repair_finding(list(repaired_rows)),) if repaired_rows else ()
    return RawTable(
        columns,
        layout=FileLayout(separator=dialect.separator),
        findings=findings,
        irregular_widths=irregular_widths,
    )


def _make_repair_finding(row_indices: list[int]) -> Finding:
    message = ngettext(
        "In row {rows}, a cell holds the separator without quotation marks. It is joined again.",
        "In rows {rows}, a cell holds the separator without quotation marks. It is joined again.",
        len(row_indices),
    )
    return Finding("rejoined", None, message.format(rows=format_row_numbers(row_indices)))


def _read_regular_rows(
    data: bytes, dialect: CsvDialect, width: int, irregular_lines: dict[int, str] | None
) -> list[Cells]:
    """Return the columns of the rows that have `width` cells.

    Other rows are added to `irregular_lines` by row index. If it is None, they raise
    `pa.ArrowInvalid`, and parsing is multithreaded.
    """

    def collect_invalid_row(row: arrow_csv.InvalidRow) -> str:
        assert irregular_lines is not None
        irregular_lines[row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    # A block must hold the longest line, and a wide table in small blocks is mostly overhead.
    block_size = (
        max(4_000_000, 4_000 * width) if irregular_lines is None else min(len(data) + 2, 2**28)
    )
    table = arrow_csv.read_csv(
        pa.BufferReader(data if data.endswith(b"\n") or len(data) > block_size else data + b"\n"),
        arrow_csv.ReadOptions(
            column_names=names, use_threads=irregular_lines is None, block_size=block_size
        ),
        arrow_csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            escape_char=dialect.escape or False,
            newlines_in_values=bool(dialect.quote and dialect.quote.encode() in data),
            ignore_empty_lines=False,
            invalid_row_handler=None if irregular_lines is None else collect_invalid_row,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return cast(list[Cells], table.columns)


def _merge_rows(
    regular: list[Cells], irregular: list[Cells], irregular_indices: list[int]
) -> list[Cells]:
    """Merge the `irregular` rows into the `regular` columns at `irregular_indices`."""
    regular_count = len(regular[0])
    is_irregular = np.zeros(regular_count + len(irregular_indices), bool)
    is_irregular[irregular_indices] = True
    order = pa.array(
        np.where(is_irregular, regular_count + np.cumsum(is_irregular), np.cumsum(~is_irregular))
        - 1
    )
    width = max(len(regular), len(irregular))
    regular = regular + [make_empty_cells(regular_count)] * (width - len(regular))
    irregular = irregular + [make_empty_cells(len(irregular_indices))] * (width - len(irregular))
    return [concatenate_cells(parts).take(order) for parts in zip(regular, irregular, strict=True)]
