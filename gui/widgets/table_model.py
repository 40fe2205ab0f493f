"""A column-oriented Qt table model that formats cells on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from core import formatting
from core.arrays import IntArray
from gui import theme
from gui.widgets.labels import format_tooltip

AnyModelIndex = QModelIndex | QPersistentModelIndex
_NO_PARENT = QModelIndex()
_ROLE = Qt.ItemDataRole
_MAX_CELL_LENGTH = 1000


@dataclass(frozen=True, eq=False)
class TableColumn:
    """The values and display options of one table column."""

    title: str
    values: Any
    """A list, a NumPy array or an Arrow array."""
    formatter: Callable[[Any], str] | None = None
    """Converts a value to text, for example a function of `core.formatting`."""
    tooltip: str = ""
    sort_keys: Any = None
    """Values to sort by, or None to sort by `values`."""
    is_right_aligned: bool | None = None
    """None right-aligns the column if one of its first 20 values is a number."""
    stretch: bool = False
    """Whether the column takes the remaining width. With word wrap, its text is multiline."""
    color_provider: Callable[[int], str | None] | None = None
    """Returns the text color for a row index, or None for the default color."""

    def get_value(self, row_index: int) -> Any:
        """Return the value at `row_index`, converting an Arrow scalar to a Python object."""
        value = self.values[row_index]
        return value.as_py() if hasattr(value, "as_py") else value

    def format_cell(self, row_index: int) -> str:
        """Return the display text of the value at `row_index`, or "" if the value is None."""
        value = self.get_value(row_index)
        if value is None:
            return ""
        if self.formatter:
            return self.formatter(value)
        if isinstance(value, Integral):
            return formatting.format_count(int(value))
        if isinstance(value, Real):
            return formatting.format_rounded(float(value)) if value == value else ""
        return str(value)

    @cached_property
    def alignment(self) -> Qt.AlignmentFlag:
        """The text alignment of the cells and the header."""
        is_right_aligned = self.is_right_aligned
        if is_right_aligned is None:
            first_values = (
                self.get_value(row_index) for row_index in range(min(len(self.values), 20))
            )
            is_right_aligned = any(isinstance(value, Real) for value in first_values)
        horizontal_alignment = (
            Qt.AlignmentFlag.AlignRight if is_right_aligned else Qt.AlignmentFlag.AlignLeft
        )
        return horizontal_alignment | Qt.AlignmentFlag.AlignVCenter

    def sort_indices(self, row_indices: IntArray, descending: bool) -> IntArray:
        """Return `row_indices` stably sorted by this column, with missing values last."""
        import pyarrow as pa
        import pyarrow.compute as pc

        keys = self.values if self.sort_keys is None else self.sort_keys
        keys = keys if hasattr(keys, "take") and hasattr(keys, "type") else pa.array(keys)
        keys = keys.take(row_indices)
        if pa.types.is_string(keys.type) or pa.types.is_large_string(keys.type):
            keys = pc.if_else(pc.equal(keys, ""), None, pc.utf8_lower(keys))
        order = pc.array_sort_indices(keys, "descending" if descending else "ascending")
        return cast(IntArray, row_indices[order.to_numpy()])


class TableModel(QAbstractTableModel):
    """A read-only model that displays the rows `row_indices` of a sequence of `TableColumn`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: Sequence[TableColumn] = ()
        self.row_indices: IntArray = np.arange(0)
        """For each displayed row, its index into the columns' values."""
        self.bold_row_index: int | None = None

    def set_columns(self, columns: Sequence[TableColumn], row_indices: IntArray) -> None:
        """Reset the model to display the rows `row_indices` of `columns`."""
        self.beginResetModel()
        self.columns, self.row_indices = columns, row_indices
        self.endResetModel()

    def rowCount(self, parent: AnyModelIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.row_indices)

    def columnCount(self, parent: AnyModelIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: AnyModelIndex, role: int = _ROLE.DisplayRole) -> Any:
        column, row_index = self.columns[index.column()], int(self.row_indices[index.row()])
        if role == _ROLE.DisplayRole:
            return " ".join(column.format_cell(row_index)[:_MAX_CELL_LENGTH].splitlines())
        if role == _ROLE.TextAlignmentRole:
            return column.alignment
        if (
            role == _ROLE.ForegroundRole
            and column.color_provider
            and (color := column.color_provider(row_index))
        ):
            return QColor(color)
        if role == _ROLE.FontRole and row_index == self.bold_row_index:
            return theme.make_font("strong")
        if role == _ROLE.ToolTipRole and len(text := column.format_cell(row_index)) > 16:
            return format_tooltip(text[:_MAX_CELL_LENGTH])
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == _ROLE.DisplayRole:
            return column.title
        if role == _ROLE.TextAlignmentRole:
            return column.alignment
        return format_tooltip(column.tooltip or column.title) if role == _ROLE.ToolTipRole else None
