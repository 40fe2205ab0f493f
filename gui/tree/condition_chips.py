"""An item delegate that paints a rule's conditions as chips, for readability."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from core.inspection.conditions import FeatureCondition, join_conditions
from gui import theme
from gui.widgets.table import DataTable
from gui.widgets.table_model import AnyModelIndex

_CHIP_HEIGHT = 21
_CHIP_SPACING = 4
_CHIP_PADDING = 7
_MAX_LISTED_CATEGORIES = 6


class ConditionChipDelegate(QStyledItemDelegate):
    """Paints the conditions that `get_conditions` returns for a row index as wrapping chips."""

    def __init__(
        self, table: DataTable, get_conditions: Callable[[int], Sequence[FeatureCondition]]
    ) -> None:
        super().__init__(table)
        self._table, self._get_conditions = table, get_conditions
        self._colors, self._font = theme.get_colors(), theme.make_font("small")
        self._font_metrics = QFontMetricsF(self._font)

    def _lay_out_chips(self, index: AnyModelIndex) -> list[tuple[QRectF, str, str]]:
        """Return `(rect, condition text, missing-value suffix)` for each chip of the cell
        `index`.
        """
        available_width, measure_text = (
            self._table.columnWidth(index.column()) - 2 * _CHIP_PADDING,
            self._font_metrics.horizontalAdvance,
        )
        chip_texts = [
            (
                condition.format_text(mention_missing=False, max_categories=_MAX_LISTED_CATEGORIES),
                condition.missing_suffix,
            )
            for condition in self._get_conditions(
                int(self._table.table_model.row_indices[index.row()])
            )
        ]
        chips, x, y = [], 0.0, 0.0
        for text, missing_suffix in chip_texts or [(join_conditions([]), "")]:
            extra_width = 2 * _CHIP_PADDING + (
                measure_text(missing_suffix) + _CHIP_SPACING if missing_suffix else 0
            )
            text = self._font_metrics.elidedText(
                " ".join(text.splitlines()),
                Qt.TextElideMode.ElideMiddle,
                available_width - extra_width,
            )
            if x and x + measure_text(text) + extra_width > available_width:
                x, y = 0.0, y + _CHIP_HEIGHT + _CHIP_SPACING
            chips.append(
                (QRectF(x, y, measure_text(text) + extra_width, _CHIP_HEIGHT), text, missing_suffix)
            )
            x = chips[-1][0].right() + _CHIP_SPACING
        return chips

    def sizeHint(self, option: QStyleOptionViewItem, index: AnyModelIndex) -> QSize:
        return QSize(140, round(self._lay_out_chips(index)[-1][0].bottom()) + _CHIP_SPACING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyModelIndex) -> None:
        self._table.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, option, painter, self._table
        )
        chips, colors, alignment = (
            self._lay_out_chips(index),
            self._colors,
            Qt.AlignmentFlag.AlignVCenter,
        )
        painter.save()
        painter.setClipRect(option.rect)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self._font)
        extra_height = max(option.rect.height() - chips[-1][0].bottom(), 0)
        painter.translate(option.rect.left() + _CHIP_PADDING, option.rect.top() + extra_height // 2)
        for chip_rect, text, missing_suffix in chips:
            painter.setPen(QColor(colors.border))
            painter.setBrush(QColor(colors.page))
            painter.drawRoundedRect(chip_rect, 5, 5)
            painter.setPen(QColor(colors.text))
            painter.drawText(chip_rect.adjusted(_CHIP_PADDING, 0, 0, 0), alignment, text)
            painter.setPen(QColor(colors.muted))
            painter.drawText(
                chip_rect.adjusted(0, 0, -_CHIP_PADDING, 0),
                alignment | Qt.AlignmentFlag.AlignRight,
                missing_suffix,
            )
        painter.restore()
