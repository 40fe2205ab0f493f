"""Size checks of each sheet of a workbook, made before the workbook library loads it."""

import io
from collections.abc import Collection, Iterable
from zipfile import ZipFile

import numpy as np

from core.io.readers import xls_metadata, xlsx_metadata
from core.io.readers.ods_metadata import ODS_CONTENT, iterate_ods_cells, scan_ods
from core.io.readers.outlying_cells import find_stray_cells, is_sparse, remove_cells
from core.io.readers.sheet_scan import SheetScan, StoredCell
from core.io.size_limits import check_file_size, check_sheet_shape
from core.progress import Progress

_BYTES_PER_CELL = 32
_BYTES_PER_ODS_CELL = 72
"""For an .ods file, the library also allocates a range of formulas."""


class WorkbookSource:
    """The bytes of a workbook. `data` is replaced by a copy whenever stray cells are removed."""

    def __init__(self, name: str, data: bytes, progress: Progress) -> None:
        self.data, self._name, self._progress = data, name, progress
        self.is_ods = self._is_xlsb = False
        self._parts: dict[str, str] = {}
        # The library loads all sheets of an .xls or .ods file when it opens the file.
        self._eager_scans: list[SheetScan] = []
        if not data.startswith(b"PK"):
            self._eager_scans = xls_metadata.scan_xls(data, progress)
            titles = map(str, range(1, len(self._eager_scans) + 1))
            self._check_ranges(titles, self._eager_scans, _BYTES_PER_CELL)
            return
        archive = self._open_archive()
        check_file_size(name, sum(part.file_size for part in archive.infolist()))
        self.is_ods = ODS_CONTENT in archive.namelist()
        self._is_xlsb = "xl/workbook.bin" in archive.namelist()
        if self.is_ods:
            self._eager_scans = self._scan_ods()
        elif self._is_xlsb:
            self._parts = xls_metadata.find_xlsb_sheets(archive)
        else:
            self._parts = xlsx_metadata.find_xlsx_sheets(archive)

    def scan_sheet(self, title: str, index: int) -> SheetScan:
        """Return the scan of the sheet `title` at `index`. Raise `UserError` if it is too large."""
        if title not in self._parts:
            return self._eager_scans[index] if index < len(self._eager_scans) else SheetScan()
        part, archive = self._parts[title], self._open_archive()
        scan_part = xls_metadata.scan_xlsb_sheet if self._is_xlsb else xlsx_metadata.scan_xlsx_sheet
        scan = scan_part(archive, part, self._progress)
        if is_sparse(scan, archive.getinfo(part).file_size):
            iterate_cells = (
                xls_metadata.iterate_xlsb_cells
                if self._is_xlsb
                else xlsx_metadata.iterate_xlsx_cells
            )
            if stray_cells := self._remove_stray_cells(part, iterate_cells(archive.read(part))):
                scan = scan_part(self._open_archive(), part, self._progress)
                scan.stray_cells = stray_cells
        self._check_ranges([title], [scan], _BYTES_PER_CELL)
        return scan

    def find_percent_columns(self, title: str) -> set[int]:
        """Return the indices of the percent-formatted columns of the sheet `title` (.xlsx only)."""
        if self._is_xlsb or title not in self._parts:
            return set()
        return xlsx_metadata.find_percent_columns(self._open_archive(), self._parts[title])

    def _scan_ods(self) -> list[SheetScan]:
        scans, stray_cells_by_title = scan_ods(self._open_archive(), self._progress), {}
        for title, scan in scans.items():
            archive = self._open_archive()
            if is_sparse(scan, archive.getinfo(ODS_CONTENT).file_size):
                cells = iterate_ods_cells(archive.read(ODS_CONTENT), title)
                stray_cells_by_title[title] = self._remove_stray_cells(ODS_CONTENT, cells)
        if any(stray_cells_by_title.values()):
            scans = scan_ods(self._open_archive(), self._progress)
        for title, positions in stray_cells_by_title.items():
            scans[title].stray_cells = positions
        self._check_ranges(scans, scans.values(), _BYTES_PER_ODS_CELL)
        return list(scans.values())

    def _remove_stray_cells(self, part: str, cells: Iterable[StoredCell]) -> list[tuple[int, int]]:
        """Return the row and column indices of the cells that were removed from `data`."""
        if stray_cells := find_stray_cells(cells):
            self.data = remove_cells(self._open_archive(), part, stray_cells)
        return [(cell.row, cell.column) for cell in stray_cells]

    def _check_ranges(
        self, titles: Iterable[str], scans: Collection[SheetScan], bytes_per_cell: int
    ) -> None:
        for title, scan in zip(titles, scans, strict=True):
            check_sheet_shape(self._name, title, scan.row_count, scan.column_count)
        # A failed allocation raises MemoryError here. Inside the library it aborts the process.
        cell_count = sum(scan.row_count * scan.column_count for scan in scans)
        np.empty((cell_count, bytes_per_cell), np.uint8)

    def _open_archive(self) -> ZipFile:
        return ZipFile(io.BytesIO(self.data))
