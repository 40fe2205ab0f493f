"""A confusion matrix widget that tints correct and incorrect predictions in different colors."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)

from core import formatting
from core.arrays import IntArray
from core.evaluation.confusion_counts import safe_divide
from core.i18n import _
from gui import theme
from gui.widgets.exportable_figure import PaintedFigure

_ALIGN_CENTER = Qt.AlignmentFlag.AlignCenter
_LINE_HEIGHT = 20
_MAX_CELL_WIDTH = 250
_MIN_LABEL_WIDTH = 34
_MIN_LABELED_CELL_HEIGHT = 9
"""Cells with a smaller height, in pixels, show only a color and a tooltip."""
_KEY_OFFSETS = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
}


class ConfusionMatrixGrid(PaintedFigure):
    """A square grid with a row per true class and a column per predicted class."""

    cell_selected = Signal(int, int)
    """Emitted with the row and column of the cell that the user selects."""

    def __init__(self, name: str, has_axis_titles: bool = True) -> None:
        """With `has_axis_titles`, the true and predicted axes are titled."""
        super().__init__(name)
        self.counts: IntArray = np.zeros((0, 0), int)
        self.selected_cell: tuple[int, int] | None = None
        self.normalize_axis: int | None = None
        """1 normalizes each row, 0 normalizes each column, and None shows counts."""
        self._row_labels: Sequence[str] = ()
        self._column_labels: Sequence[str] = ()
        self._cell_captions: Sequence[Sequence[str]] = ()
        self._margin = _LINE_HEIGHT if has_axis_titles else 0
        self.setMinimumHeight(140)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def set_counts(
        self,
        counts: IntArray,
        row_labels: Sequence[str],
        column_labels: Sequence[str],
        cell_captions: Sequence[Sequence[str]] = (),
    ) -> None:
        """Display `counts`, shape (class_count, class_count), with optional per-cell captions."""
        self.counts, self._row_labels, self._column_labels, self._cell_captions = (
            counts,
            row_labels,
            column_labels,
            cell_captions,
        )
        self.update()

    def get_value(self, row: int, column: int) -> float:
        """Return the cell's count, or its fraction along `normalize_axis` if that is set."""
        if self.normalize_axis is None:
            return int(self.counts[row, column])
        axis_counts = self.counts[row] if self.normalize_axis else self.counts[:, column]
        return safe_divide(self.counts[row, column], axis_counts.sum())

    def format_value(self, row: int, column: int) -> str:
        """Return the cell's value formatted as a count or a percentage."""
        formatter = (
            formatting.format_count if self.normalize_axis is None else formatting.format_percent
        )
        return formatter(self.get_value(row, column))

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return a header row followed by the label and the values of each row."""
        indices = range(len(self.counts))
        rows = ([self._row_labels[i], *(self.get_value(i, j) for j in indices)] for i in indices)
        return [[_("In truth"), *self._column_labels], *rows]

    def select_cell(self, row: int, column: int) -> None:
        """Update the accessible description and emit `cell_selected`."""
        self.setAccessibleDescription(self._describe_cell(row, column))
        self.cell_selected.emit(row, column)

    def get_cell_rect(self, row: int, column: int) -> QRectF:
        """Return the rectangle of a cell in widget coordinates."""
        grid_rect, class_count = self._get_grid_rect(), len(self.counts)
        cell_width, cell_height = grid_rect.width() / class_count, grid_rect.height() / class_count
        return QRectF(
            grid_rect.left() + column * cell_width,
            grid_rect.top() + row * cell_height,
            cell_width,
            cell_height,
        )

    def _get_label_width(self) -> float:
        max_text_width = max(map(self.fontMetrics().horizontalAdvance, self._row_labels))
        return min(max_text_width + 12, self.width() * 0.26)

    def _get_grid_rect(self) -> QRectF:
        left, top = self._margin + self._get_label_width(), self._margin + _LINE_HEIGHT
        grid_width = min(self.width() - left, _MAX_CELL_WIDTH * len(self.counts))
        extra_width = self.width() - left - grid_width
        return QRectF(left + extra_width / 2, top, grid_width, self.height() - top)

    def _get_cell_at(self, point: QPointF) -> tuple[int, int] | None:
        if not len(self.counts) or not self._get_grid_rect().contains(point):
            return None
        first_cell_rect, last_index = self.get_cell_rect(0, 0), len(self.counts) - 1
        row, column = (
            (point.y() - first_cell_rect.y()) / first_cell_rect.height(),
            (point.x() - first_cell_rect.x()) / first_cell_rect.width(),
        )
        return min(int(row), last_index), min(int(column), last_index)

    def _describe_cell(self, row: int, column: int) -> str:
        return _(
            "In truth: {actual}\nAnswer: {answer}\nRows: {rows} ({share} of that class)"
        ).format(
            actual=self._row_labels[row],
            answer=self._column_labels[column],
            rows=formatting.format_count(self.counts[row, column]),
            share=formatting.format_percent(
                safe_divide(self.counts[row, column], self.counts[row].sum())
            ),
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (
            cell := self._get_cell_at(event.position())
        ):
            self.select_cell(*cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = _KEY_OFFSETS.get(Qt.Key(event.key()))
        if step is None or not len(self.counts):
            super().keyPressEvent(event)
            return
        target_cell = np.add(self.selected_cell, step) if self.selected_cell else np.zeros(2, int)
        self.select_cell(*target_cell.clip(0, len(self.counts) - 1).tolist())

    def get_tooltip_at(self, point: QPointF) -> str:
        """Return the description of the cell at `point`, or "" outside the grid."""
        cell = self._get_cell_at(point)
        return self._describe_cell(*cell) if cell else ""

    def paintEvent(self, event: QPaintEvent) -> None:
        if not len(self.counts):
            return
        first_cell_rect = self.get_cell_rect(0, 0)
        with QPainter(self) as painter:
            self._paint_labels(painter, first_cell_rect)
            self._paint_cells(painter, first_cell_rect)

    def _paint_labels(self, painter: QPainter, first_cell_rect: QRectF) -> None:
        grid_rect, label_width = self._get_grid_rect(), self._get_label_width()
        painter.setFont(self.font())
        painter.setPen(QColor(self._colors.muted))

        def draw_label(rect: QRectF, alignment: Qt.AlignmentFlag, text: str) -> None:
            elide_mode = Qt.TextElideMode.ElideRight
            elided_text = painter.fontMetrics().elidedText(
                " ".join(text.split()), elide_mode, int(rect.width())
            )
            painter.drawText(
                rect,
                alignment | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip,
                elided_text,
            )

        row_alignment = Qt.AlignmentFlag.AlignRight if self._margin else Qt.AlignmentFlag.AlignLeft
        max_text_width = max(map(self.fontMetrics().horizontalAdvance, self._column_labels))
        label_stride = math.ceil(
            min(max_text_width + 2, _MIN_LABEL_WIDTH) / max(first_cell_rect.width(), 1)
        )
        for index, (row_label, column_label) in enumerate(
            zip(self._row_labels, self._column_labels, strict=True)
        ):
            top, left = (
                grid_rect.top() + index * first_cell_rect.height(),
                grid_rect.left() + index * first_cell_rect.width(),
            )
            if index % max(1, round(11 / first_cell_rect.height() + 0.49)) == 0:
                draw_label(
                    QRectF(
                        grid_rect.left() - label_width,
                        top,
                        label_width - 8,
                        first_cell_rect.height(),
                    ),
                    row_alignment,
                    row_label,
                )
            if index % label_stride == 0:
                overhang = (label_stride - 1) * first_cell_rect.width() / 2
                label_rect = QRectF(
                    left, grid_rect.top() - _LINE_HEIGHT, first_cell_rect.width(), _LINE_HEIGHT
                )
                draw_label(
                    label_rect.adjusted(-overhang, 0, overhang, 0), _ALIGN_CENTER, column_label
                )
        if self._margin:
            painter.setFont(theme.make_font("strong"))
            draw_label(
                QRectF(grid_rect.left(), 0, grid_rect.width(), _LINE_HEIGHT),
                _ALIGN_CENTER,
                _("The model’s answer"),
            )
            painter.save()
            painter.translate(grid_rect.left() - label_width - _LINE_HEIGHT, grid_rect.bottom())
            painter.rotate(-90)
            draw_label(QRectF(0, 0, grid_rect.height(), _LINE_HEIGHT), _ALIGN_CENTER, _("In truth"))
            painter.restore()

    def _paint_cells(self, painter: QPainter, first_cell_rect: QRectF) -> None:
        class_count, colors, gap = (
            len(self.counts),
            self._colors,
            min(3, first_cell_rect.height() / 16),
        )
        inner_rect, max_count = (
            first_cell_rect.adjusted(gap, gap, -gap, -gap),
            int(self.counts.max()),
        )
        has_text = first_cell_rect.height() >= _MIN_LABELED_CELL_HEIGHT
        corner_radius = 2.5 * gap if gap >= 1 else 0
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, bool(corner_radius))
        # Fifty classes give thousands of cells, but few distinct colors and texts, so cache them.
        get_color, get_font = (
            cache(partial(self._get_cell_color, has_text)),
            cache(partial(_fit_font, inner_rect)),
        )
        for row, column in np.ndindex(class_count, class_count):
            cell_rect = inner_rect.translated(
                column * first_cell_rect.width(), row * first_cell_rect.height()
            )
            count, is_correct = int(self.counts[row, column]), row == column
            is_selected = self.selected_cell == (row, column) and not self.is_exporting
            intensity = count and (
                count / max_count if self.normalize_axis is None else self.get_value(row, column)
            )
            painter.setPen(QPen(QColor(colors.accent), 2) if is_selected else Qt.PenStyle.NoPen)
            painter.setBrush(get_color(is_correct, intensity))
            painter.drawRoundedRect(cell_rect, corner_radius, corner_radius)
            if has_text and (count or class_count <= 12):
                formatted_value = self.format_value(row, column)
                painter.setFont(
                    get_font(
                        "figure" if self._cell_captions else "strong" if is_correct else "body",
                        formatted_value,
                    )
                )
                painter.setPen(
                    QColor(colors.text if count or self._cell_captions else colors.muted)
                )
                self._draw_cell_text(
                    painter,
                    cell_rect,
                    formatted_value,
                    self._cell_captions[row][column] if self._cell_captions else "",
                )

    def _get_cell_color(self, has_text: bool, is_correct: bool, intensity: float) -> QColor:
        colors = self._colors
        light_color, dark_color = (
            (colors.good_soft, colors.good) if is_correct else (colors.bad_soft, colors.positive)
        )
        if self._cell_captions:
            return QColor(light_color)
        max_intensity = 0.45 if has_text else 1
        return QColor(
            theme.blend_colors(light_color, dark_color, max_intensity * intensity)
            if intensity
            else colors.page
        )

    def _draw_cell_text(
        self, painter: QPainter, rect: QRectF, formatted_value: str, caption: str
    ) -> None:
        if not caption:
            painter.drawText(rect, _ALIGN_CENTER | Qt.TextFlag.TextDontClip, formatted_value)
            return
        painter.drawText(rect.translated(0, -9), _ALIGN_CENTER, formatted_value)
        painter.setFont(self.font())
        painter.setPen(QColor(self._colors.muted))
        painter.drawText(rect.translated(0, 14), _ALIGN_CENTER, caption)


def _fit_font(rect: QRectF, role: str, formatted_value: str) -> QFont:
    font = theme.make_font(role)
    while font.pixelSize() > 8 and (
        font.pixelSize() > rect.height()
        or QFontMetrics(font).horizontalAdvance(formatted_value) > rect.width() - 4
    ):
        font.setPixelSize(font.pixelSize() - 1)
    return font
