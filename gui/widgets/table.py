"""A sortable table view with clipboard export that scales to a million rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Real

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from core import formatting
from core.arrays import IntArray
from core.i18n import _
from core.progress import NULL_PROGRESS, Progress
from gui import theme
from gui.jobs import Job
from gui.widgets.clipboard import format_tsv
from gui.widgets.labels import escape_mnemonics
from gui.widgets.table_model import TableColumn, TableModel

__all__ = ["DataTable", "TableColumn"]

_MAX_SYNCHRONOUS_ITEMS = 5_000
"""Maximum number of rows sorted, or cells copied, on the GUI thread."""
_MAX_COLUMN_WIDTH = 260
_EAGER_COLUMN_COUNT = 24
"""Number of columns measured at once. The others are measured when scrolled into view."""
_MAX_SORT_MENU_ITEMS = 200


class DataTable(QTableView):
    """A sortable table view. Row indices refer to the columns' values, in any sort order."""

    row_selected = Signal(int)
    row_activated = Signal(int)
    """Emitted on a double click or Enter."""

    def __init__(
        self, name: str, word_wrap: bool = False, header: QHeaderView | None = None
    ) -> None:
        super().__init__()
        if header is not None:
            self.setHorizontalHeader(header)
        self.setAccessibleName(name)
        self.table_model = TableModel(self)
        self._unsorted_indices: IntArray = np.arange(0)
        self._content_widths: list[int] = []
        self._lazily_measured: set[int] = set()
        self._is_selecting = False
        self._sort_job, self._copy_job = Job(self), Job(self)
        self.setModel(self.table_model)
        self.setShowGrid(False)
        self.setWordWrap(word_wrap)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(theme.ROW_HEIGHT)
        header = self.horizontalHeader()
        # A header queries every selected row when it paints, so it gets an empty selection model.
        header.setSelectionModel(QItemSelectionModel(self.table_model, self))
        header.sectionPressed.disconnect()
        header.setFont(theme.make_font("small"))
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setHighlightSections(False)
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.sortIndicatorChanged.connect(self._sort_rows)
        self.selectionModel().currentRowChanged.connect(self._on_current_row_changed)
        self.doubleClicked.connect(self._activate_row)
        self.verticalScrollBar().valueChanged.connect(self._fit_row_heights)
        self.horizontalScrollBar().valueChanged.connect(self._fit_scrolled_columns)

    def set_columns(
        self,
        columns: Sequence[TableColumn],
        row_indices: IntArray | None = None,
        bold_row_index: int | None = None,
    ) -> None:
        """Display the rows `row_indices` of `columns`, or all rows if `row_indices` is None.

        The row `bold_row_index` is bold. The sort order is kept if the column titles are unchanged.
        """
        has_same_titles = [column.title for column in columns] == [
            column.title for column in self.table_model.columns
        ]
        self._sort_job.cancel_task()
        self._unsorted_indices = (
            np.arange(len(columns[0].values) if columns else 0)
            if row_indices is None
            else row_indices
        )
        self.table_model.bold_row_index = bold_row_index
        self.table_model.set_columns(columns, self._unsorted_indices)
        header = self.horizontalHeader()
        if has_same_titles:
            self._sort_rows(header.sortIndicatorSection(), header.sortIndicatorOrder())
        else:
            with QSignalBlocker(header):
                header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._content_widths = [
            self._measure_column(column) for column in columns[:_EAGER_COLUMN_COUNT]
        ]
        self._lazily_measured.clear()
        self._fit_column_widths()

    def sort_by_column(self, column_index: int, descending: bool = False) -> None:
        """Sort the rows by the column at `column_index`."""
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicator(column_index, order)

    def get_current_row(self) -> int | None:
        """Return the row index of the current row, or None if there is none."""
        index = self.currentIndex()
        return int(self.table_model.row_indices[index.row()]) if index.isValid() else None

    def select_row(self, row_index: int, scroll: bool = True) -> None:
        """Select the row `row_index`, if it is displayed, without emitting `row_selected`."""
        for view_row in np.flatnonzero(self.table_model.row_indices == row_index)[:1]:
            self._is_selecting = True
            self.setAutoScroll(scroll)
            self.setCurrentIndex(self.table_model.index(int(view_row), 0))
            self.setAutoScroll(True)
            self._is_selecting = False

    def get_cell_texts(self) -> list[list[str]]:
        """Return the column titles followed by the cell texts of each row, in display order."""
        columns = self.table_model.columns
        cell_rows = (
            [column.format_cell(int(row_index)) for column in columns]
            for row_index in self.table_model.row_indices
        )
        return [[column.title for column in columns], *cell_rows]

    def get_full_height(self) -> int:
        """Return the height in pixels at which all rows are visible."""
        return self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 2

    def copy_rows(self, all_rows: bool = False) -> None:
        """Copy the column titles and the selected rows, with numbers at full precision.

        All rows are copied if `all_rows` is true or nothing is selected.
        """
        columns, row_indices = self.table_model.columns, self.table_model.row_indices
        selection = self.selectionModel().selection()
        spans = sorted(
            (selection.at(index).top(), selection.at(index).bottom())
            for index in range(selection.size())
        )
        if spans and not all_rows:
            row_indices = np.concatenate([row_indices[top : bottom + 1] for top, bottom in spans])

        def get_cell_value(column: TableColumn, row_index: int) -> object:
            value = column.get_value(row_index)
            is_number = isinstance(value, Real) and column.formatter is not formatting.format_date
            return value if is_number else column.format_cell(row_index)

        def iter_rows(progress: Progress) -> Iterator[Sequence[object]]:
            yield [column.title for column in columns]
            for row_index in row_indices.tolist():
                progress.check_cancelled()
                yield [get_cell_value(column, row_index) for column in columns]

        set_clipboard_text = QGuiApplication.clipboard().setText
        if len(row_indices) * len(columns) <= _MAX_SYNCHRONOUS_ITEMS:
            set_clipboard_text(format_tsv(iter_rows(NULL_PROGRESS)))
        else:
            self._copy_job.start_task(
                lambda progress: format_tsv(iter_rows(progress)), set_clipboard_text
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_rows()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate_row(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Search only small tables, because Qt scans every row on each key press."""
        if len(self.table_model.row_indices) <= _MAX_SYNCHRONOUS_ITEMS:
            super().keyboardSearch(search)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        copy_action = menu.addAction(_("Copy selected rows"), lambda: self.copy_rows())
        copy_action.setEnabled(self.selectionModel().hasSelection())
        menu.addAction(_("Copy whole table"), lambda: self.copy_rows(all_rows=True))
        # The header is not keyboard-accessible, so the menu offers sorting too.
        sort_menu = menu.addMenu(_("Sort by"))
        for column_index, column in enumerate(self.table_model.columns[:_MAX_SORT_MENU_ITEMS]):
            sort_menu.addAction(
                escape_mnemonics(column.title), partial(self._toggle_sort_order, column_index)
            )
        menu.popup(event.globalPos())

    def _toggle_sort_order(self, column_index: int) -> None:
        header = self.horizontalHeader()
        is_ascending = header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
        self.sort_by_column(
            column_index, descending=header.sortIndicatorSection() == column_index and is_ascending
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_column_widths()
        else:
            self._fit_row_heights()

    def _sort_rows(self, column_index: int, order: Qt.SortOrder) -> None:
        columns, unsorted_indices = self.table_model.columns, self._unsorted_indices
        descending = order == Qt.SortOrder.DescendingOrder
        self._sort_job.cancel_task()
        if not 0 <= column_index < len(columns) or not len(unsorted_indices):
            self._set_row_order(unsorted_indices)
        elif len(unsorted_indices) <= _MAX_SYNCHRONOUS_ITEMS:
            self._set_row_order(columns[column_index].sort_indices(unsorted_indices, descending))
        else:
            self._sort_job.start_task(
                lambda _progress: columns[column_index].sort_indices(unsorted_indices, descending),
                self._set_row_order,
            )

    def _set_row_order(self, row_indices: IntArray) -> None:
        if row_indices is not self.table_model.row_indices:
            widths = [
                self.columnWidth(column_index)
                for column_index in range(len(self.table_model.columns))
            ]
            current_row = self.get_current_row()
            self.table_model.set_columns(self.table_model.columns, row_indices)
            if current_row is not None:
                self.select_row(current_row, scroll=False)
            for column_index, width in enumerate(widths):
                if width != self.columnWidth(column_index):
                    self.setColumnWidth(column_index, width)
            self._fit_row_heights()

    def _measure_column(self, column: TableColumn) -> int:
        measure_text = self.fontMetrics().horizontalAdvance
        sample_indices = [*self._unsorted_indices[:25], *self._unsorted_indices[-3:]]
        max_cell_width = max(
            (measure_text(column.format_cell(int(row_index))[:80]) for row_index in sample_indices),
            default=0,
        )
        bold_factor = 1 if self.table_model.bold_row_index is None else 1.08
        return min(
            max(round(max_cell_width * bold_factor), *map(measure_text, column.title.split("\n")))
            + 22,
            _MAX_COLUMN_WIDTH,
        )

    def _fit_column_widths(self) -> None:
        columns = self.table_model.columns[:_EAGER_COLUMN_COUNT]
        stretch_indices = [
            column_index for column_index, column in enumerate(columns) if column.stretch
        ]
        expanding_indices = stretch_indices or range(len(columns))
        widths = [
            min(content_width, 140) if column_index in stretch_indices else content_width
            for column_index, content_width in enumerate(self._content_widths)
        ]
        has_lazy_columns = len(self.table_model.columns) > len(columns)
        extra_width = 0 if has_lazy_columns else max(0, self.viewport().width() - sum(widths))
        for column_index, width in enumerate(widths):
            self.setColumnWidth(
                column_index,
                width
                + (
                    extra_width // len(expanding_indices)
                    if column_index in expanding_indices
                    else 0
                ),
            )
        self._fit_scrolled_columns()
        self._fit_row_heights()

    def _fit_scrolled_columns(self) -> None:
        columns, column_index = (
            self.table_model.columns,
            max(self.columnAt(0), len(self._content_widths)),
        )
        while (
            column_index < len(columns) and self.columnViewportPosition(column_index) < self.width()
        ):
            if column_index not in self._lazily_measured:
                self._lazily_measured.add(column_index)
                self.setColumnWidth(column_index, self._measure_column(columns[column_index]))
            column_index += 1

    def _fit_row_heights(self) -> None:
        """With word wrap, resize at most 40 rows, starting at the first visible row."""
        if self.wordWrap():
            first_row = max(self.rowAt(0), 0)
            for view_row in range(
                first_row, min(first_row + 40, len(self.table_model.row_indices))
            ):
                self.setRowHeight(
                    view_row, max(theme.ROW_HEIGHT, self.sizeHintForRow(view_row) + 8)
                )

    def _on_current_row_changed(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_selecting:
            self.row_selected.emit(int(self.table_model.row_indices[index.row()]))

    def _activate_row(self, index: QModelIndex) -> None:
        if index.isValid():
            self.row_activated.emit(int(self.table_model.row_indices[index.row()]))
