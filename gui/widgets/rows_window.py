"""A dialog to view, sort, copy and save a subset of a table's raw rows."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from core import formatting
from core.arrays import IntArray
from core.i18n import _, ngettext
from core.io.table import Column, ColumnType, Table
from core.overwriting import check_not_source
from core.progress import Progress
from gui import theme
from gui.help_browser import add_help_shortcut
from gui.jobs import Job
from gui.widgets import dialogs
from gui.widgets.controls import Button
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import STRETCH, Card, add_items, make_column, make_row
from gui.widgets.notices import Notice, ProgressStrip
from gui.widgets.table import DataTable, TableColumn


def make_raw_columns(table: Table) -> list[TableColumn]:
    """Return a column of spreadsheet row numbers followed by the raw columns of `table`."""
    row_numbers = (
        np.arange(2, table.row_count + 2)
        if table.file_row_numbers is None
        else table.file_row_numbers
    )
    muted_color = theme.get_colors().muted
    row_number_column = TableColumn(
        _("Row"), row_numbers, str, color_provider=lambda _row: muted_color
    )
    return [row_number_column, *map(_make_raw_column, table.columns)]


def _make_raw_column(column: Column) -> TableColumn:
    has_numeric_order = column.column_type in (ColumnType.NUMBER, ColumnType.DATE)
    sort_keys = column.values if has_numeric_order else None
    return TableColumn(
        column.name,
        column.cells,
        sort_keys=sort_keys,
        is_right_aligned=column.column_type is ColumnType.NUMBER,
    )


class RowsWindow(QDialog):
    """A dialog that displays the rows `row_indices` of `table`. See `show_rows_window`."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        table: Table,
        row_indices: IntArray,
        extra_columns: Mapping[str, Any],
        source_tables: Sequence[Table],
    ) -> None:
        super().__init__(parent)
        self._table, self._row_indices, self._extra_columns = table, row_indices, extra_columns
        self._source_tables = source_tables
        self.setWindowTitle(table.name)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.table_view = DataTable(title)
        row_number_column, *raw_columns = make_raw_columns(table)
        added_columns = [
            TableColumn(name, _scatter_values(values, row_indices, table.row_count))
            for name, values in extra_columns.items()
        ]
        self.table_view.set_columns([row_number_column, *added_columns, *raw_columns], row_indices)
        self.notice = Notice()
        self.job = Job(self)
        self.job.failed.connect(self.notice.show_error)
        card = Card()
        card.add_items(self.table_view)
        count_template = ngettext("{n} row of {file}", "{n} rows of {file}", len(row_indices))
        self.save_button = Button(_("Save these rows…"), self._save_rows)
        button_layout = make_row(
            ElidedLabel(
                count_template.format(n=formatting.format_count(len(row_indices)), file=table.name),
                color_role="muted",
            ),
            STRETCH,
            Button(_("Copy"), lambda: self.table_view.copy_rows(all_rows=True)),
            self.save_button,
            Button(_("Close"), self.close, "primary"),
        )
        body_layout = make_column(Label(title, "heading", wrap=True), spacing=10)
        body_layout.addWidget(card, 1)
        add_items(body_layout, self.notice, ProgressStrip(self.job, _("Saving…")), button_layout)
        body_layout.setContentsMargins(theme.PADDING, 12, theme.PADDING, 12)
        self.setLayout(body_layout)
        add_help_shortcut(self, "window#tables")
        self.resize(parent.size() * 0.8)

    def _save_rows(self) -> None:
        file_types = dialogs.get_spreadsheet_types()
        default_name = _("Rows of {file}").format(file=Path(self._table.name).stem) + ".xlsx"
        if path := dialogs.prompt_save_path(self, _("Save these rows"), default_name, file_types):
            success_message = _("Saved {file}.").format(file=path.name)
            self.job.start_task(
                partial(self._write_rows, path),
                lambda _result: self.notice.set_message(success_message, "good"),
            )

    def _write_rows(self, path: Path, progress: Progress) -> None:
        from core.io.writers.table_writer import write_rows

        check_not_source(path, self._source_tables)
        write_rows(path, self._table, self._row_indices, self._extra_columns, progress)


def _scatter_values(values: Any, row_indices: IntArray, row_count: int) -> Any:
    """Return an array of length `row_count` that holds `values[i]` at `row_indices[i]`."""
    value_indices = np.zeros(row_count, np.intp)
    value_indices[row_indices] = np.arange(len(row_indices))
    value_array = pa.array(values)
    return value_array.take(value_indices) if len(value_array) else pa.nulls(row_count)


def show_rows_window(
    parent: QWidget,
    title: str,
    table: Table,
    row_indices: IntArray,
    extra_columns: Mapping[str, Any] | None = None,
    source_tables: Sequence[Table] = (),
) -> RowsWindow:
    """Open and return a window with the rows `row_indices` of `table`.

    `extra_columns` maps a column title to one value per element of `row_indices`. Saving the rows
    never replaces the file of `table` or of one of `source_tables`.
    """
    window = RowsWindow(
        parent.window(), title, table, row_indices, extra_columns or {}, source_tables
    )
    window.show()
    return window
