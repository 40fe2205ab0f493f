"""Removal of the few cells far outside a table, so that its sheet loads in little memory."""

import io
from collections.abc import Iterable, Sequence
from zipfile import ZipFile

import numpy as np

from core.io.readers.sheet_scan import SheetScan, StoredCell
from core.io.size_limits import MAX_COLUMN_COUNT

_MIN_RANGE_CELLS = 2_000_000
_MAX_STRAY_CELLS = 100
_MIN_ROW_GAP, _MIN_COLUMN_GAP = 5_000, 100
_MAX_BYTES_PER_CELL = 5
"""A stored cell takes more bytes in every format, so a sheet with fewer is mostly empty."""


def is_sparse(scan: SheetScan, byte_count: int) -> bool:
    """Return whether a sheet stored in `byte_count` bytes has a large and mostly empty range."""
    cell_count = scan.row_count * scan.column_count
    min_count = 0 if scan.column_count > MAX_COLUMN_COUNT else _MIN_RANGE_CELLS
    return cell_count > max(min_count, byte_count / _MAX_BYTES_PER_CELL)


def find_stray_cells(cells: Iterable[StoredCell]) -> list[StoredCell]:
    """Return the cells beyond a long run of empty rows or columns, if they are few."""
    cell_array = np.fromiter(cells, (np.int64, len(StoredCell._fields)))
    is_stray = np.zeros(len(cell_array), bool)
    max_count = min(_MAX_STRAY_CELLS, len(cell_array) // 2)
    for axis, min_gap in enumerate((_MIN_ROW_GAP, _MIN_COLUMN_GAP)):
        largest_indices = np.sort(cell_array[:, axis])[-max_count - 1 :]
        if len(gaps := np.flatnonzero(np.diff(largest_indices) > min_gap)):
            is_stray |= cell_array[:, axis] > largest_indices[gaps[0]]
    return [StoredCell(*cell) for cell in cell_array[is_stray].tolist()]


def remove_cells(archive: ZipFile, part: str, cells: Sequence[StoredCell]) -> bytes:
    """Return a copy of `archive` without `cells`, which are in the order of their offsets."""
    with ZipFile(buffer := io.BytesIO(), "w") as output_archive:
        for name in dict.fromkeys(archive.namelist()):
            content = archive.read(name)
            if name == part:
                starts = [0, *(cell.stop for cell in cells)]
                stops = [*(cell.start for cell in cells), len(content)]
                content = b"".join(
                    content[start:stop] for start, stop in zip(starts, stops, strict=True)
                )
            output_archive.writestr(name, content)
    return buffer.getvalue()
