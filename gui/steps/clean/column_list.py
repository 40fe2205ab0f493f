"""The column list: each column's inclusion check box, type, missing count and distribution."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from core.data_checks.data_review import DataReview
from core.data_checks.distribution import Distribution
from core.data_checks.exclusion_reasons import format_exclusion_reasons
from core.formatting import format_count
from core.i18n import _, pgettext
from core.io.table import normalize_text
from core.io.table_summary import get_column_type_label
from gui import theme
from gui.widgets.table import DataTable, TableColumn
from gui.widgets.table_model import AnyModelIndex

_CHECKBOX_COLUMN, _HISTOGRAM_COLUMN = 0, 4
_HISTOGRAM_WIDTH = 124


class ColumnList(DataTable):
    """Table with a row per data column. Emits `column_toggled(name, is_included)`."""

    column_toggled = Signal(str, bool)

    def __init__(self) -> None:
        super().__init__(_("Columns"))
        self.review: DataReview | None = None
        self.setSelectionMode(DataTable.SelectionMode.SingleSelection)
        self.verticalHeader().setDefaultSectionSize(theme.ROW_HEIGHT + 4)
        self.setItemDelegateForColumn(_CHECKBOX_COLUMN, _CheckBoxDelegate(self))
        self.setItemDelegateForColumn(_HISTOGRAM_COLUMN, _HistogramDelegate(self))

    def set_review(self, review: DataReview, search_text: str, selected_name: str | None) -> None:
        """List the columns whose names contain `search_text`, and select `selected_name`."""
        self.review, colors = review, theme.get_colors()
        table, recipe = review.table, review.recipe
        exclusion_reasons = format_exclusion_reasons(recipe) if recipe else {}
        notes = {**review.column_summaries, **exclusion_reasons}
        text_colors = dict.fromkeys(exclusion_reasons, colors.muted)
        for finding in review.questions:
            notes[str(finding.column)] = _("Known before the outcome?")
            text_colors[str(finding.column)] = colors.warning
        if recipe:
            notes[recipe.target_name], text_colors[recipe.target_name] = (
                _("The outcome"),
                colors.accent,
            )
        names = table.names

        def get_text_color(column_index: int) -> str | None:
            return text_colors.get(names[column_index])

        inclusion_labels = {
            True: pgettext("answer", "Yes"),
            False: pgettext("answer", "No"),
            None: "",
        }
        type_labels = [get_column_type_label(column.column_type) for column in table.columns]
        missing_counts = [int(review.distributions[name].missing_counts.sum()) for name in names]
        histogram_padding = " " * (_HISTOGRAM_WIDTH // self.fontMetrics().horizontalAdvance(" "))
        columns = [
            TableColumn(
                _("Use"),
                [
                    inclusion_labels[self.is_included(column_index)]
                    for column_index in range(len(names))
                ],
            ),
            TableColumn(_("Column"), names, color_provider=get_text_color),
            TableColumn(_("Kind"), type_labels, color_provider=lambda _column_index: colors.muted),
            TableColumn(
                _("Blanks"),
                missing_counts,
                lambda missing_count: format_count(missing_count) if missing_count else "",
            ),
            TableColumn(_("Distribution"), [histogram_padding] * len(names)),
            TableColumn(
                _("Holds"),
                [notes[name] for name in names],
                color_provider=lambda column_index: get_text_color(column_index) or colors.muted,
                stretch=True,
            ),
        ]
        matching_indices = np.flatnonzero(
            [normalize_text(search_text) in normalize_text(name) for name in names]
        )
        scroll_position = self.verticalScrollBar().value()
        self.set_columns(
            columns, matching_indices, names.index(recipe.target_name) if recipe else None
        )
        if selected_name in names:
            self.select_row(names.index(selected_name))
        self.verticalScrollBar().setValue(scroll_position)

    def is_included(self, column_index: int) -> bool | None:
        """Return whether the column is included, or None if it is the target or there is no
        recipe.
        """
        if self.review is None or (recipe := self.review.recipe) is None:
            return None
        name = self.review.table.columns[column_index].name
        return None if name == recipe.target_name else name not in recipe.excluded_columns

    def get_column_index(self, index: AnyModelIndex) -> int:
        """Return the index in the data table of the column listed at the model index `index`."""
        return int(self.table_model.row_indices[index.row()])

    def toggle_column(self, column_index: int) -> None:
        """Emit `column_toggled` with the opposite state, unless `is_included` returns None."""
        if self.review and (is_included := self.is_included(column_index)) is not None:
            self.column_toggled.emit(self.review.table.columns[column_index].name, not is_included)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if index.column() == _CHECKBOX_COLUMN and event.button() == Qt.MouseButton.LeftButton:
            self.toggle_column(self.get_column_index(index))
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and (column_index := self.get_current_row()) is not None:
            self.toggle_column(column_index)
        else:
            super().keyPressEvent(event)


class _TextlessDelegate(QStyledItemDelegate):
    def __init__(self, column_list: ColumnList) -> None:
        super().__init__(column_list)
        self.column_list = column_list

    def initStyleOption(self, option: QStyleOptionViewItem, index: AnyModelIndex) -> None:
        super().initStyleOption(option, index)
        option.text = ""


class _CheckBoxDelegate(_TextlessDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyModelIndex) -> None:
        super().paint(painter, option, index)
        if (
            is_included := self.column_list.is_included(self.column_list.get_column_index(index))
        ) is None:
            return
        checkbox_option = QStyleOptionViewItem(option)
        checkbox_option.rect = QRectF(
            option.rect.left() + 11, option.rect.center().y() - 8, 16, 16
        ).toRect()
        state_flag = QStyle.StateFlag
        checkbox_option.state = state_flag.State_Enabled | (
            state_flag.State_On if is_included else state_flag.State_Off
        )
        indicator = QStyle.PrimitiveElement.PE_IndicatorItemViewItemCheck
        self.column_list.style().drawPrimitive(
            indicator, checkbox_option, painter, self.column_list
        )


class _HistogramDelegate(_TextlessDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyModelIndex) -> None:
        super().paint(painter, option, index)
        if (review := self.column_list.review) is None:
            return
        column_index = self.column_list.get_column_index(index)
        name = review.table.columns[column_index].name
        painter.save()
        if self.column_list.is_included(column_index) is False:
            painter.setOpacity(0.35)
        available_rect = QRectF(option.rect).adjusted(9, 5, -9, -5)
        _paint_bars(painter, available_rect, review.distributions[name], get_class_colors(review))
        painter.restore()


def get_class_colors(review: DataReview) -> list[str]:
    """Return one color per class of `review`, or a single neutral color if it has no classes."""
    if not review.classes:
        return [theme.get_colors().negative]
    return theme.get_class_colors(len(review.classes), review.positive_class)


def get_stacking_order(colors: list[str]) -> list[int]:
    """Return the class indices from bottom to top.

    The positive class comes first, so that its bars share a baseline.
    """
    positive_color = theme.get_colors().positive
    return sorted(range(len(colors)), key=lambda class_index: colors[class_index] != positive_color)


def _paint_bars(
    painter: QPainter, available_rect: QRectF, distribution: Distribution, colors: list[str]
) -> None:
    max_count = distribution.counts.sum(axis=1).max(initial=0)
    if not max_count:
        return
    bar_width = min(available_rect.width() / len(distribution.counts), 22)
    gap = 2 if bar_width > 8 else 1
    order = get_stacking_order(colors)
    for bar_index, counts in enumerate(distribution.counts):
        # Scale up so that a non-empty bar is at least one pixel high.
        scale, bottom = (
            max(available_rect.height() / max_count, 1 / max(counts.sum(), 1)),
            available_rect.bottom(),
        )
        left, right = (
            round(available_rect.left() + edge * bar_width) for edge in (bar_index, bar_index + 1)
        )
        for class_index in order:
            height = counts[class_index] * scale
            bottom -= height
            painter.fillRect(
                QRectF(left, bottom, right - left - gap, height), QColor(colors[class_index])
            )
