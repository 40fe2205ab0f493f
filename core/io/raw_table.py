"""A file's cells as text: the output of every reader, and the input of type inference."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import NamedTuple, TypeAlias, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import IntArray
from core.findings import Finding
from core.io.table import FileLayout
from core.progress import NULL_PROGRESS, Progress

Cells: TypeAlias = pa.Array | pa.ChunkedArray


class CellRange(NamedTuple):
    """Inclusive row and column indices."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True, eq=False)
class RawTable:
    """Columns of text cells, with the metadata that the file provides."""

    columns: Sequence[Cells]
    names: Sequence[str] | None = None
    """None before table detection, while the rows still include titles, header and notes."""
    layout: FileLayout = field(default_factory=FileLayout)
    findings: tuple[Finding, ...] = ()
    file_row_numbers: IntArray | None = None
    declared_categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The ordered categories of each column that the file declares categorical, by column index."""
    irregular_widths: Mapping[int, int] = field(default_factory=dict)
    """The cell count of each row of a text file that differs from the modal width, by row index."""
    merged_ranges: Sequence[CellRange] = ()
    hidden_rows: Sequence[int] = ()
    """The indices of the rows that a sheet hides or filters out."""

    @property
    def row_count(self) -> int:
        return len(self.columns[0]) if self.columns else 0


def format_cell(value: object) -> str:
    """Return `value` as locale-independent text. None and NaN become an empty string."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, (float, np.floating)):
        return str(value).removesuffix(".0")
    if isinstance(value, (bool, np.bool_)):
        return "TRUE" if value else "FALSE"
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def transpose_rows(
    rows: Iterable[Sequence[str]], progress: Progress = NULL_PROGRESS
) -> list[Cells]:
    """Return `rows` as columns, padding short rows with empty cells.

    Rows are converted in blocks to limit the number of Python strings in memory.
    """
    chunks: list[list[pa.Array]] = []
    row_count, row_iterator = 0, iter(rows)
    while block := list(islice(row_iterator, 5_000)):
        progress.check_cancelled()
        columns = list(zip_longest(*block, fillvalue=""))
        chunks += [[make_empty_cells(row_count)] for _index in range(len(columns) - len(chunks))]
        for column_chunks, cells in zip_longest(chunks, columns):
            column_chunks.append(
                pa.array(cells, pa.string()) if cells else make_empty_cells(len(block))
            )
        row_count += len(block)
    return [pa.chunked_array(column_chunks) for column_chunks in chunks]


def make_empty_cells(row_count: int) -> pa.Array:
    """Return an array of `row_count` empty strings."""
    return pa.repeat("", row_count)


def take_rows(cells: Cells, row_indices: IntArray) -> Cells:
    """Return the cells at the ascending `row_indices`, without a copy if they are consecutive."""
    if not len(row_indices):
        return make_empty_cells(0)
    span = cells[int(row_indices[0]) : int(row_indices[-1]) + 1]
    return span if len(span) == len(row_indices) else span.take(row_indices - row_indices[0])


def to_numpy(array: Cells) -> np.ndarray:
    """Convert the Arrow `array` to NumPy, copying it if necessary."""
    return cast(np.ndarray, array.to_numpy(zero_copy_only=False))


def concatenate_cells(parts: Iterable[Cells]) -> pa.ChunkedArray:
    """Concatenate `parts` into one chunked string array."""
    chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
    return pa.chunked_array(chunks, pa.string())


def try_cast_cells(cells: Cells, data_type: pa.DataType) -> Cells | None:
    """Cast `cells` strictly to `data_type`, with empty cells as nulls.

    Return None if any cell is invalid or all are empty.
    """
    is_empty = pc.equal(cells, "")
    nullable_cells = pc.if_else(is_empty, None, cells) if pc.any(is_empty).as_py() else cells
    try:
        nullable_cells[:50].cast(data_type)  # A cast that fails still visits every cell.
        return None if nullable_cells.null_count == len(cells) else nullable_cells.cast(data_type)
    except pa.ArrowInvalid:
        return None
