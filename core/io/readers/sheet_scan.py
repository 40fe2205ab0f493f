"""Metadata from a scan of a stored sheet, made before the workbook library loads it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from zipfile import ZipFile

from core.io.raw_table import CellRange
from core.progress import Progress

_BLOCK_SIZE = 4_000_000


class EncryptedWorkbookError(Exception):
    """The workbook needs a password."""


class StoredCell(NamedTuple):
    """The indices of a non-empty cell, and its byte offsets in the sheet's part."""

    row: int
    column: int
    start: int
    stop: int


@dataclass
class SheetScan:
    """The used range and the special cells of a sheet.

    The workbook library allocates the whole used range, so one distant cell can exhaust memory.
    """

    row_count: int = 0
    column_count: int = 0
    """Both counts extend from A1 to the last non-empty cell."""
    hidden_rows: list[int] = field(default_factory=list)
    uncached_cells: list[tuple[int, int]] = field(default_factory=list)
    """The row and column indices of the formulas that were saved without a result."""
    stray_cells: list[tuple[int, int]] = field(default_factory=list)
    """The row and column indices of the cells that were removed as far outside the table."""
    merged_ranges: list[CellRange] = field(default_factory=list)
    """Set only for .ods files, whose merged ranges the library does not provide."""

    def include_cell(self, row: int, column: int) -> None:
        """Extend the used range to include the cell at `row` and `column`."""
        self.row_count = max(self.row_count, row + 1)
        self.column_count = max(self.column_count, column + 1)


def iterate_blocks(
    archive: ZipFile, part: str, row_end: bytes, progress: Progress
) -> Iterator[bytes]:
    """Yield the XML of `part` in blocks that end with `row_end`, so that no row is split."""
    pending: list[bytes] = []
    with archive.open(part) as stream:
        while block := stream.read(_BLOCK_SIZE):
            progress.check_cancelled()
            complete_rows, delimiter, remainder = block.rpartition(row_end)
            if delimiter:
                yield b"".join([*pending, complete_rows, delimiter])
                pending = []
            pending.append(remainder)
    yield b"".join(pending)
