"""The preview of a table's parsed values or raw cells."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHeaderView, QMenu, QStyleOptionHeader, QWidget

from core.formatting import format_count
from core.i18n import _, pgettext
from core.io.table import Column, Table
from core.io.table_summary import format_parsed_value, get_column_type_label
from gui import theme
from gui.widgets.controls import ComboBox, MenuButton, SegmentedControl
from gui.widgets.layout import STRETCH, make_column, make_row
from gui.widgets.rows_window import make_raw_columns
from gui.widgets.table import DataTable, TableColumn

_COLUMNS_PER_PAGE = 50
"""Columns are paged, because measuring thousands of them would block the main thread."""


class TablePreview(QWidget):
    """Table view with selectors for parsed or raw values and for the page of columns."""

    def __init__(self, populate_menu: Callable[[QMenu], None]) -> None:
        super().__init__()
        self._table: Table | None = None
        self.mode_selector = SegmentedControl(
            _("Show the cells"), [(True, _("As understood")), (False, _("As in the file"))]
        )
        self.page_combo = ComboBox(_("Columns on show"))
        self.table_view = DataTable(
            _("The table's rows"), header=_ColumnTypeHeader(Qt.Orientation.Horizontal)
        )
        for control in (self.mode_selector, self.page_combo):
            control.value_selected.connect(self._update_table_view)
        body_layout = make_column(
            make_row(
                self.mode_selector,
                self.page_combo,
                STRETCH,
                MenuButton(_("Another table"), populate_menu),
            )
        )
        body_layout.addWidget(self.table_view, 1)
        self.setLayout(body_layout)

    def set_table(self, table: Table) -> None:
        """Display `table`, unless it is already displayed."""
        if table is self._table:
            return
        self._table, column_count = table, len(table.columns)
        page_options = [
            (
                start_index,
                _("Columns {first} to {last}").format(
                    first=format_count(start_index + 1),
                    last=format_count(min(start_index + _COLUMNS_PER_PAGE, column_count)),
                ),
            )
            for start_index in range(0, column_count, _COLUMNS_PER_PAGE)
        ]
        self.page_combo.set_options(page_options, self.page_combo.get_value())
        self.page_combo.setVisible(len(page_options) > 1)
        self._update_table_view()

    def _update_table_view(self) -> None:
        assert self._table is not None
        parsed_columns = self._table.columns[self.page_combo.get_value() :][:_COLUMNS_PER_PAGE]
        row_number_column, *raw_columns = make_raw_columns(
            replace(self._table, columns=parsed_columns)
        )
        preview_columns = [
            self._make_preview_column(parsed_column, raw_column)
            for parsed_column, raw_column in zip(parsed_columns, raw_columns, strict=True)
        ]
        self.table_view.set_columns(
            [replace(row_number_column, title=row_number_column.title + "\n"), *preview_columns]
        )

    def _make_preview_column(self, parsed_column: Column, raw_column: TableColumn) -> TableColumn:
        raw_column = replace(
            raw_column,
            title=f"{parsed_column.name}\n{get_column_type_label(parsed_column.column_type)}",
        )
        if not self.mode_selector.get_value():
            return raw_column
        missing_color = theme.get_colors().disabled
        return replace(
            raw_column,
            values=parsed_column.values,
            formatter=partial(_format_parsed_value, parsed_column),
            sort_keys=parsed_column.cells if raw_column.sort_keys is None else raw_column.sort_keys,
            color_provider=lambda row_index: (
                missing_color if parsed_column.is_missing[row_index] else None
            ),
        )


class _ColumnTypeHeader(QHeaderView):
    """Header with two lines per section: the column name and, in a muted color, its type."""

    def initStyleOptionForIndex(self, option: QStyleOptionHeader, section: int) -> None:
        super().initStyleOptionForIndex(option, section)
        option.text = ""

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        painter.save()
        super().paintSection(painter, rect, section)
        painter.restore()
        get_header_data = partial(self.model().headerData, section, self.orientation())
        name, type_label = get_header_data(Qt.ItemDataRole.DisplayRole).split("\n")
        line_rect = rect.adjusted(9, 4, -9, -rect.height() // 2 + 1)
        colors = theme.get_colors()
        for text, role, color in (
            (name, "strong", colors.text),
            (type_label, "small", colors.muted),
        ):
            font = theme.make_font(role)
            font.setPixelSize(self.font().pixelSize())
            painter.setFont(font)
            painter.setPen(QColor(color))
            elided_text = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, line_rect.width()
            )
            painter.drawText(
                line_rect, get_header_data(Qt.ItemDataRole.TextAlignmentRole), elided_text
            )
            line_rect.translate(0, line_rect.height() - 2)


def _format_parsed_value(parsed_column: Column, value: float) -> str:
    return format_parsed_value(parsed_column, value) or pgettext("an empty cell", "blank")
