"""Scans the sheets of an OpenDocument spreadsheet, whose rows and cells have repeat counts."""

import html
import re
from collections.abc import Iterator
from zipfile import ZipFile

from core.io.raw_table import CellRange
from core.io.readers.sheet_scan import EncryptedWorkbookError, SheetScan, StoredCell, iterate_blocks
from core.progress import Progress

ODS_CONTENT = "content.xml"
_ATTRIBUTES = rb"""((?:[^>"']++|"[^"]*+"|'[^']*+')*+)>"""
_TABLE_OR_ROW = re.compile(rb"<table:table(-row)?(?=[\s>/])" + _ATTRIBUTES)
_CELL = re.compile(rb"<table:(?:covered-)?table-cell" + _ATTRIBUTES)
_COLUMN_REPEATS = re.compile(rb"""number-columns-repeated\s*=\s*["'](\d+)""")
_HIDDEN = re.compile(rb"""table:visibility=["'](?:collapse|filter)""")
_CONTENT_MARKERS = (b"office:value", b"table:formula", b"-value=")
_MAX_REPORTED_REPEATS = 2**20


def scan_ods(archive: ZipFile, progress: Progress) -> dict[str, SheetScan]:
    """Return the scan of each sheet by name, in the workbook's order."""
    manifest = "META-INF/manifest.xml"
    if manifest in archive.namelist() and b"encryption-data" in archive.read(manifest):
        raise EncryptedWorkbookError
    scans: dict[str, SheetScan] = {}
    scan, row = SheetScan(), 0
    for block in iterate_blocks(archive, ODS_CONTENT, b"</table:table-row>", progress):
        _prefix, *parts = _TABLE_OR_ROW.split(block)
        for is_row, attributes, cells in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            if not is_row:
                name = _get_sheet_name(attributes)
                scan, row = scans.setdefault(name, SheetScan()), 0
                continue
            repeat_count = _get_count(attributes, b"rows-repeated")
            if width := _get_filled_width(cells):
                scan.include_cell(row + repeat_count - 1, width - 1)
                if _HIDDEN.search(attributes):
                    scan.hidden_rows += range(row, row + min(repeat_count, _MAX_REPORTED_REPEATS))
                if b"table:formula" in cells or b"-spanned" in cells:
                    _scan_cells(cells, row, scan)
            row += repeat_count
    return scans


def iterate_ods_cells(content: bytes, sheet_name: str) -> Iterator[StoredCell]:
    """Yield the non-empty cells of a sheet. A repeated cell is yielded once, at its first index."""
    is_selected, row = False, 0
    for tag in _TABLE_OR_ROW.finditer(content):
        if not tag[1]:
            is_selected, row = _get_sheet_name(tag[2]) == sheet_name, 0
            continue
        if is_selected and not tag[2].endswith(b"/"):
            row_stop, column = content.index(b"</table:table-row>", tag.end()), 0
            cells = list(_CELL.finditer(content, tag.end(), row_stop))
            stops = [*(cell.start() for cell in cells[1:]), row_stop]
            for cell, stop in zip(cells, stops, strict=False):
                if any(marker in cell[1] for marker in _CONTENT_MARKERS):
                    yield StoredCell(row, column, cell.start(), stop)
                column += _get_count(cell[1], b"columns-repeated")
        row += _get_count(tag[2], b"rows-repeated")


def _get_sheet_name(attributes: bytes) -> str:
    match = re.search(rb"""table:name=(["'])(.*?)\1""", attributes)
    return html.unescape(match[2].decode()) if match else ""


def _get_count(attributes: bytes, name: bytes) -> int:
    match = name in attributes and re.search(name + rb"""\s*=\s*["'](\d+)""", attributes)
    return int(match[1]) if match else 1


def _get_filled_width(cells: bytes) -> int:
    """Return how many columns a row spans, up to its last value or formula."""
    last_offset = max(map(cells.rfind, _CONTENT_MARKERS))
    if last_offset < 0:
        return 0
    start = cells.rfind(b"<table:", 0, last_offset)
    tag = _CELL.match(cells, max(start, 0))
    used_cells = cells[: tag.end() if tag else last_offset]
    tag_count = used_cells.count(b"<table:table-cell") + used_cells.count(
        b"<table:covered-table-cell"
    )
    return tag_count + sum(
        int(repeat_text) - 1 for repeat_text in _COLUMN_REPEATS.findall(used_cells)
    )


def _scan_cells(cells: bytes, row: int, scan: SheetScan) -> None:
    column = 0
    _prefix, *parts = _CELL.split(cells)
    for attributes, content in zip(parts[::2], parts[1::2], strict=True):
        has_result = b"value-type" in attributes or b"<text:p" in content
        if b"table:formula" in attributes and not has_result:
            scan.uncached_cells.append((row, column))
        if b"-spanned" in attributes:
            bottom = row + _get_count(attributes, b"number-rows-spanned") - 1
            right = column + _get_count(attributes, b"number-columns-spanned") - 1
            scan.merged_ranges.append(CellRange(row, column, bottom, right))
        column += _get_count(attributes, b"columns-repeated")
