"""Scans the records of Excel's binary workbooks: .xls (BIFF) and .xlsb (BIFF12)."""

import io
import struct
from collections.abc import Iterator
from zipfile import ZipFile

import olefile

from core.io.readers.sheet_scan import EncryptedWorkbookError, SheetScan, StoredCell
from core.io.readers.xlsx_metadata import read_relationships
from core.progress import Progress

_XLS_EOF, _XLS_FILEPASS, _XLS_BOUNDSHEET, _XLS_MULRK, _XLS_ROW = 0x0A, 0x2F, 0x85, 0xBD, 0x208
_XLS_CELLS = frozenset({0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E, _XLS_MULRK})
"""FORMULA, RSTRING, LABELSST, NUMBER, LABEL, BOOLERR, RK and MULRK."""
_XLS_ROW_HIDDEN = 0x20
_XLSB_ROW, _XLSB_SHEET = 0, 156
_XLSB_CELLS = frozenset({*range(2, 12), 62})
"""BrtCellRk to BrtFmlaError, and BrtCellRString."""
_XLSB_ROW_HIDDEN = 0x10
_TWO_SHORTS, _LONG = struct.Struct("<HH"), struct.Struct("<I")


def scan_xls(data: bytes, progress: Progress) -> list[SheetScan]:
    """Return one scan per sheet of any type, in the workbook's order."""
    with olefile.OleFileIO(io.BytesIO(data)) as container:
        if container.exists("EncryptedPackage"):
            raise EncryptedWorkbookError
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
    scans = []
    for record_type, offset, _size in _iterate_xls_records(stream, 0):
        if record_type == _XLS_FILEPASS:
            raise EncryptedWorkbookError
        if record_type == _XLS_BOUNDSHEET:
            progress.check_cancelled()
            scans.append(_scan_xls_sheet(stream, _LONG.unpack_from(stream, offset)[0]))
    return scans


def _iterate_xls_records(stream: bytes, offset: int) -> Iterator[tuple[int, int, int]]:
    """Yield each record's type, payload offset and payload size, up to the next EOF record."""
    while offset + 4 <= len(stream):
        record_type, size = _TWO_SHORTS.unpack_from(stream, offset)
        if record_type == _XLS_EOF:
            return
        yield record_type, offset + 4, size
        offset += 4 + size


def _scan_xls_sheet(stream: bytes, start: int) -> SheetScan:
    scan = SheetScan()
    for record_type, offset, size in _iterate_xls_records(stream, start):
        if record_type in _XLS_CELLS:
            row, column = _TWO_SHORTS.unpack_from(stream, offset)
            if record_type == _XLS_MULRK:
                column += (size - 6) // 6 - 1
            if row >= scan.row_count or column >= scan.column_count:
                scan.include_cell(row, column)
        elif record_type == _XLS_ROW and size > 12 and stream[offset + 12] & _XLS_ROW_HIDDEN:
            scan.hidden_rows.append(_TWO_SHORTS.unpack_from(stream, offset)[0])
    return scan


def find_xlsb_sheets(archive: ZipFile) -> dict[str, str]:
    """Return the path in `archive` of each sheet, by name."""
    paths, stream = read_relationships(archive, "workbook.bin"), archive.read("xl/workbook.bin")
    sheets = {}
    for record_type, offset, _stop in _iterate_xlsb_records(stream):
        if record_type == _XLSB_SHEET:
            relationship, offset = _read_wide_string(stream, offset + 8)
            if relationship in paths:
                sheets[_read_wide_string(stream, offset)[0]] = paths[relationship]
    return sheets


def scan_xlsb_sheet(archive: ZipFile, part: str, progress: Progress) -> SheetScan:
    """Return the used range and the hidden rows of the .xlsb sheet in `part`."""
    scan, row, stream = SheetScan(), 0, archive.read(part)
    for record_type, offset, _stop in _iterate_xlsb_records(stream):
        if record_type in _XLSB_CELLS:
            column = _LONG.unpack_from(stream, offset)[0]
            if row >= scan.row_count or column >= scan.column_count:
                scan.include_cell(row, column)
        elif record_type == _XLSB_ROW:
            progress.check_cancelled()
            row = _LONG.unpack_from(stream, offset)[0]
            if stream[offset + 11] & _XLSB_ROW_HIDDEN:
                scan.hidden_rows.append(row)
    return scan


def iterate_xlsb_cells(content: bytes) -> Iterator[StoredCell]:
    """Yield the non-empty cells in the `content` of an .xlsb sheet."""
    row = start = 0
    for record_type, offset, stop in _iterate_xlsb_records(content):
        if record_type in _XLSB_CELLS:
            yield StoredCell(row, _LONG.unpack_from(content, offset)[0], start, stop)
        elif record_type == _XLSB_ROW:
            row = _LONG.unpack_from(content, offset)[0]
        start = stop


def _iterate_xlsb_records(stream: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield each record's type, and the offsets at which its payload starts and stops."""
    offset = 0
    while offset + 2 <= len(stream):
        record_type, size = stream[offset], stream[offset + 1]
        if (record_type | size) < 0x80:
            offset += 2
        else:
            record_type, offset = _read_varint(stream, offset)
            size, offset = _read_varint(stream, offset)
        yield record_type, offset, offset + size
        offset += size


def _read_varint(stream: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for index in range(4):
        value |= (stream[offset + index] & 0x7F) << (7 * index)
        if stream[offset + index] < 0x80:
            break
    return value, offset + index + 1


def _read_wide_string(stream: bytes, offset: int) -> tuple[str, int]:
    stop = offset + 4 + 2 * max(0, struct.unpack_from("<i", stream, offset)[0])
    return stream[offset + 4 : stop].decode("utf-16-le"), stop
