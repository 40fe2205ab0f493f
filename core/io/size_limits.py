"""Size limits that reject a file before it can exhaust memory."""

from math import ceil

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _

MAX_ROW_COUNT = 10_000_000
MAX_COLUMN_COUNT = 10_000
MAX_CELL_COUNT = 250_000_000
MAX_SHEET_CELL_COUNT = 60_000_000
MAX_FILE_BYTES = 2_000_000_000
"""Applies to a file, and to the uncompressed size of a workbook or an archive."""


def check_file_size(name: str, size: int) -> None:
    """Raise `UserError` if the file `name` has a `size` in bytes above `MAX_FILE_BYTES`."""
    if size > MAX_FILE_BYTES:
        message = _("{file} holds {size} MB of data. Branchwise reads up to {limit} MB.")
        raise UserError(
            message.format(
                file=name,
                size=format_count(ceil(size / 1e6)),
                limit=format_count(MAX_FILE_BYTES / 1e6),
            )
        )


def check_unpacked_size(name: str, size: int) -> None:
    """Like `check_file_size`, for a stream of which `size` bytes are decompressed so far."""
    if size > MAX_FILE_BYTES:
        message = _("{file} unpacks to more than the {limit} MB that Branchwise reads.")
        raise UserError(message.format(file=name, limit=format_count(MAX_FILE_BYTES / 1e6)))


def check_shape(name: str, row_count: int, column_count: int) -> None:
    """Raise `UserError` if the file `name` exceeds the row, column or cell limit."""
    for size, limit, message in (
        (row_count, MAX_ROW_COUNT, _("{file} has {size} rows. Branchwise reads up to {limit}.")),
        (
            column_count,
            MAX_COLUMN_COUNT,
            _("{file} has {size} columns. Branchwise reads up to {limit}."),
        ),
        (
            row_count * column_count,
            MAX_CELL_COUNT,
            _("{file} has {size} cells. Branchwise reads up to {limit}."),
        ),
    ):
        if size > limit:
            raise UserError(
                message.format(file=name, size=format_count(size), limit=format_count(limit))
            )


def check_sheet_shape(name: str, sheet: str, row_count: int, column_count: int) -> None:
    """Raise `UserError` if the used range of `sheet` exceeds `MAX_SHEET_CELL_COUNT` cells."""
    if row_count * column_count > MAX_SHEET_CELL_COUNT:
        message = _(
            "In {file}, the sheet “{sheet}” reaches row {rows} and column {columns}. Branchwise "
            "reads up to {limit} cells of a sheet. Delete any stray cells far from the table, or "
            "save it as CSV."
        )
        sizes = {
            "rows": format_count(row_count),
            "columns": format_count(column_count),
            "limit": format_count(MAX_SHEET_CELL_COUNT),
        }
        raise UserError(message.format(file=name, sheet=sheet, **sizes))
