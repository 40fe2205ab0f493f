"""Columns for output, and their conversion to text in blocks of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import FloatArray, IntArray
from core.parallel import CPU_COUNT
from core.progress import Progress

_BLOCK_CELLS = 400_000


class CellOrigin(Enum):
    """The source of a column's cells, which determines when they may be stored as numbers."""

    COMPUTED = auto()
    """The cells were formatted from computed numbers."""
    FILE = auto()
    """The cells come from an input file, and their type is only inferred."""
    MODEL_INPUT = auto()
    """The cells come from an input file, and a model uses them as numbers or dates."""


@dataclass(frozen=True, eq=False)
class OutputColumn:
    """A column to write. CSV uses `cells`; a workbook uses `numbers` where they are not NaN."""

    cells: pa.Array | pa.ChunkedArray
    numbers: FloatArray
    is_date: bool = False
    """Whether `numbers` are days since 1970."""
    origin: CellOrigin = CellOrigin.COMPUTED
    formats: IntArray | None = None
    """Each cell's index in `cell_types.NUMBER_FORMATS`, once a workbook has assigned them."""

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice) -> "OutputColumn":
        formats = None if self.formats is None else self.formats[rows]
        return replace(self, cells=self.cells[rows], numbers=self.numbers[rows], formats=formats)

    def take_rows(self, row_indices: IntArray) -> "OutputColumn":
        """Return a column with the cells and numbers at `row_indices`."""
        return replace(self, cells=self.cells.take(row_indices), numbers=self.numbers[row_indices])


ColumnValues: TypeAlias = OutputColumn | pa.Array | pa.ChunkedArray | np.ndarray | Sequence[Any]
"""A column of text or of numbers. None and NaN are missing values."""


def make_output_column(values: ColumnValues, decimal: str = ".") -> OutputColumn:
    """Convert `values` to an `OutputColumn`, formatting numbers with the separator `decimal`."""
    if isinstance(values, OutputColumn):
        return values
    array = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    if not (pa.types.is_floating(array.type) or pa.types.is_integer(array.type)):
        cells = array.cast(pa.large_string()).fill_null("")
        return OutputColumn(cells, np.broadcast_to(np.nan, len(cells)))
    numbers = array.to_numpy(zero_copy_only=False).astype(float)
    cells = pc.if_else(np.isnan(numbers), "", array.cast(pa.string()))
    return OutputColumn(
        cells if decimal == "." else pc.replace_substring(cells, ".", decimal), numbers
    )


def iterate_batches(
    columns: list[OutputColumn], progress: Progress, message: str
) -> Iterator[list[list[OutputColumn]]]:
    """Yield batches of one row block per CPU, so that the whole text is never in memory."""
    block_size = max(1, _BLOCK_CELLS // max(1, len(columns)))
    starts = range(0, len(columns[0]) if columns else 0, block_size)
    for batch_start in progress.track_items(range(0, len(starts), CPU_COUNT), message):
        yield [
            [column[start : start + block_size] for column in columns]
            for start in starts[batch_start : batch_start + CPU_COUNT]
        ]


def get_text_array(column: OutputColumn) -> pa.Array:
    """Return the cells of `column` as one contiguous string array."""
    cells = column.cells.cast(pa.string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def join_elementwise(*pieces: pa.Array | str) -> pa.Array:
    """Concatenate `pieces` element-wise. A `str` is broadcast."""
    return pc.binary_join_element_wise(*pieces, "")


def get_text_bytes(texts: pa.Array) -> bytes:
    """Return the concatenated UTF-8 bytes of `texts`."""
    offsets = np.frombuffer(texts.buffers()[1], np.int32)[[texts.offset, texts.offset + len(texts)]]
    return (
        texts.buffers()[2][offsets[0] : offsets[1]].to_pybytes() if offsets[1] > offsets[0] else b""
    )
