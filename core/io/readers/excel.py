"""Reader for Excel and OpenDocument workbooks, which returns the cells as displayed."""

import io
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.errors import UserError
from core.i18n import _
from core.io.options import ReadOptions
from core.io.raw_table import CellRange, RawTable, format_cell, transpose_rows
from core.io.readers.sheet_scan import EncryptedWorkbookError, SheetScan
from core.io.readers.sheet_selection import (
    PREVIEW_ROWS,
    Sheet,
    describe_error_cells,
    describe_stray_cells,
    describe_uncached_formulas,
    find_sheet_name,
    read_data_sheet,
)
from core.io.readers.workbook_source import WorkbookSource
from core.io.size_limits import check_shape
from core.progress import Progress

_CORRUPTION_ERRORS = (
    *(CalamineError, BadZipFile, ParseError, zlib.error, struct.error),
    *(EOFError, OSError, RuntimeError, ValueError, LookupError),
)


def read_workbook(name: str, data: bytes, options: ReadOptions, progress: Progress) -> RawTable:
    """Read the selected or detected data sheet of the workbook `data`, or raise `UserError`."""
    try:
        return _WorkbookReader(name, data, progress).read_table(options)
    except (PasswordError, EncryptedWorkbookError):
        message = _("{file} is protected by a password. Save a copy without one.")
    except _CORRUPTION_ERRORS:
        message = _("{file} is damaged, or is not a workbook. Try saving it again.")
    raise UserError(message.format(file=name))


class _WorkbookReader:
    def __init__(self, name: str, data: bytes, progress: Progress) -> None:
        self._name, self._progress = name, progress
        self._source = WorkbookSource(name, data, progress)
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(self._source.data))

    def read_table(self, options: ReadOptions) -> RawTable:
        """Return the table in `options.sheet`, or else in the best-ranked visible worksheet."""
        worksheets = [
            metadata
            for metadata in self._book.sheets_metadata
            if metadata.typ == SheetTypeEnum.WorkSheet
        ]
        names = [metadata.name for metadata in worksheets]
        if options.sheet is None:
            titles = [
                metadata.name
                for metadata in worksheets
                if metadata.visible == SheetVisibleEnum.Visible
            ]
        else:
            titles = [find_sheet_name(self._name, names, options.sheet)]
        sheets = [
            self._load_sheet(title)
            for title in self._progress.make_subrange(0, 0.5).track_items(titles)
        ]
        return read_data_sheet(sheets, names, options)

    def _load_sheet(self, title: str) -> Sheet:
        data = self._source.data
        scan = self._source.scan_sheet(title, self._book.sheet_names.index(title))
        if self._source.data is not data:
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(self._source.data))
        sheet = self._book.get_sheet_by_name(title, load_merged_cells=not self._source.is_ods)

        def get_preview() -> list[list[str]]:
            return [
                [*map(_format_displayed_value, row)] for row in sheet.to_python(nrows=PREVIEW_ROWS)
            ]

        read_raw_table = partial(self._read_raw_table, sheet, scan)
        return Sheet(title, sheet.height, sheet.width, get_preview, read_raw_table)

    def _read_raw_table(self, sheet: CalamineSheet, scan: SheetScan) -> RawTable:
        """Return the cells from the sheet's first row and from its first used column."""
        assert sheet.start is not None and sheet.end is not None
        check_shape(self._name, sheet.end[0], sheet.width)
        left = sheet.start[1]
        merged_ranges = [
            cell_range._replace(left=cell_range.left - left, right=cell_range.right - left)
            for cell_range in scan.merged_ranges or _get_merged_ranges(sheet)
            if 0 <= cell_range.left - left < sheet.width
        ]
        errors: list[tuple[int, int]] = []
        columns = transpose_rows(self._iterate_rows(sheet, merged_ranges, scan, errors))
        findings = describe_error_cells(errors) + describe_uncached_formulas(scan.uncached_cells)
        findings += describe_stray_cells(scan.stray_cells)
        return RawTable(
            columns, findings=findings, merged_ranges=merged_ranges, hidden_rows=scan.hidden_rows
        )

    def _iterate_rows(
        self,
        sheet: CalamineSheet,
        merged_ranges: Sequence[CellRange],
        scan: SheetScan,
        errors: list[tuple[int, int]],
    ) -> Iterator[list[str]]:
        """Yield each row as text, and add the (row, column) of each error cell to `errors`."""
        assert sheet.start is not None and sheet.end is not None
        left, progress = sheet.start[1], self._progress.make_subrange(0.5, 1)
        percent_columns = self._source.find_percent_columns(sheet.name)
        # A cell that is merged downward shows its value beside every row that it spans.
        inherited_columns, uncached_columns = defaultdict(list), defaultdict(list)
        for cell_range in merged_ranges:
            if cell_range.left == cell_range.right:
                for row in range(cell_range.top + 1, min(cell_range.bottom, sheet.end[0]) + 1):
                    inherited_columns[row].append(cell_range.left)
        for row, column in scan.uncached_cells:
            if 0 <= column - left < sheet.width:
                uncached_columns[row].append(column - left)
        previous_row = empty_row = [""] * sheet.width
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for row, cells in enumerate(rows):
            if row % 2000 == 0:
                progress.report_fraction(row / (sheet.end[0] + 1))
            if cells == empty_row and row not in inherited_columns:
                previous_row = empty_row
                yield []
                continue
            texts = list(map(_format_displayed_value, cells))
            if CellError in map(type, cells):
                errors += [
                    (row, left + offset)
                    for offset, cell in enumerate(cells)
                    if type(cell) is CellError
                ]
            for index in (column - left for column in percent_columns):
                if 0 <= index < len(cells) and isinstance(value := cells[index], float):
                    texts[index] = _format_displayed_value(100 * value) + "%"
            for index in uncached_columns.get(row, ()):
                texts[index] = ""
            for index in inherited_columns.get(row, ()):
                texts[index] = texts[index] or previous_row[index]
            yield (previous_row := texts)


def _format_displayed_value(cell: object) -> str:
    """Format `cell` to the 15 digits that a spreadsheet displays: 17.299999999999997 is 17.3."""
    if isinstance(cell, float) and abs(cell) < 1e15:
        return f"{cell:.15g}"
    return "" if isinstance(cell, CellError) else format_cell(cell)


def _get_merged_ranges(sheet: CalamineSheet) -> list[CellRange]:
    try:
        return [CellRange(*start, *end) for start, end in sheet.merged_cell_ranges or []]
    except (MergedCellsNotLoaded, MergedCellsNotSupported):
        return []
