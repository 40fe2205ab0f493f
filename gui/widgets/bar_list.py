"""A selectable list of labeled horizontal bars."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QLineF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QToolTip

from gui import theme
from gui.widgets.exportable_figure import ExportableFigure
from gui.widgets.labels import format_tooltip

_HEADER_HEIGHT = 24
_ALIGN_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight


@dataclass(frozen=True)
class BarItem:
    """One row of a `BarList`."""

    name: str
    value: float
    formatted_value: str
    """The text displayed for `value`."""
    color: str = ""
    error_range: tuple[float, float] | None = None
    tooltip: str = ""
    export_value: float | None = None
    """The value that "Copy data" exports if `value` is on another scale; None exports `value`."""


class BarList(ExportableFigure):
    """A horizontal bar chart whose height fits its rows.

    With `is_compact`, for an inspector, each name is drawn on top of its bar.
    """

    bar_selected = Signal(int)

    def __init__(self, name: str, headers: tuple[str, str], is_compact: bool = False) -> None:
        """`headers` holds the titles of the name column and the value column."""
        super().__init__(name)
        self.headers = headers
        self.bars: Sequence[BarItem] = ()
        self.selected_index: int | None = None
        self._is_compact = is_compact
        self._colors = theme.get_colors()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def set_bars(self, bars: Iterable[BarItem], selected_index: int | None = None) -> None:
        """Replace the bars and the selection without emitting `bar_selected`."""
        self.bars, self.selected_index = list(bars), selected_index
        self.updateGeometry()
        self.update()

    def select_bar(self, index: int) -> None:
        """Select the bar at `index` and emit `bar_selected`."""
        self.selected_index = index
        self.setAccessibleDescription(
            f"{self.bars[index].name}: {self.bars[index].formatted_value}"
        )
        self.update()
        self.bar_selected.emit(index)

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return the headers followed by one `(name, value)` row per bar."""
        values = (bar.value if bar.export_value is None else bar.export_value for bar in self.bars)
        return [self.headers, *zip((bar.name for bar in self.bars), values, strict=True)]

    def sizeHint(self) -> QSize:
        return QSize(240, _HEADER_HEIGHT + theme.ROW_HEIGHT * len(self.bars))

    def get_row_rect(self, index: int) -> QRectF:
        """Return the rectangle of row `index` in widget coordinates."""
        return QRectF(
            0, _HEADER_HEIGHT + index * theme.ROW_HEIGHT, self.width(), theme.ROW_HEIGHT - 3
        )

    def _get_index_at(self, y: float) -> int | None:
        index = int((y - _HEADER_HEIGHT) // theme.ROW_HEIGHT)
        return index if 0 <= index < len(self.bars) else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self._get_index_at(event.position().y())
        if index is not None and event.button() == Qt.MouseButton.LeftButton:
            self.select_bar(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}.get(Qt.Key(event.key()))
        if not step or not self.bars:
            super().keyPressEvent(event)
            return
        index = 0 if self.selected_index is None else self.selected_index + step
        index = min(max(index, 0), len(self.bars) - 1)
        scroll_area = self.parentWidget()
        while scroll_area and not isinstance(scroll_area, QScrollArea):
            scroll_area = scroll_area.parentWidget()
        if isinstance(scroll_area, QScrollArea) and (content_widget := scroll_area.widget()):
            row_center = self.mapTo(content_widget, self.get_row_rect(index).center().toPoint())
            scroll_area.ensureVisible(0, row_center.y())
        self.select_bar(index)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (index := self._get_index_at(event.y())) is not None:
            bar = self.bars[index]
            text = bar.tooltip or f"{bar.name}: {bar.formatted_value}"
            QToolTip.showText(
                event.globalPos(), format_tooltip(text), self, self.get_row_rect(index).toRect()
            )
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        measure_text = self.fontMetrics().horizontalAdvance
        value_width = max(measure_text(bar.formatted_value) for bar in self.bars) + 20
        name_width = min(max(measure_text(bar.name) for bar in self.bars) + 28, self.width() * 0.4)
        left, right = (
            (0, self.width()) if self._is_compact else (name_width, self.width() - value_width)
        )
        endpoints = [
            endpoint
            for bar in self.bars
            for endpoint in (bar.value, *(bar.error_range or ()))
            if endpoint == endpoint
        ]
        min_value, max_value = min([0, *endpoints]), max([0, *endpoints])
        scale = (right - left) / (max_value - min_value or 1)
        zero_x = left - min_value * scale
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.make_font("small"))
            painter.setPen(QColor(self._colors.muted))
            header_rect = QRectF(6, 0, self.width() - 12, _HEADER_HEIGHT - 2)
            painter.drawText(header_rect, _ALIGN_LEFT, self.headers[0])
            painter.drawText(header_rect, _ALIGN_RIGHT, self.headers[1])
            for index, bar in enumerate(self.bars):
                row_rect = self.get_row_rect(index)
                if row_rect.intersects(QRectF(event.rect())):
                    self._paint_bar(
                        painter, bar, row_rect, zero_x, scale, index == self.selected_index
                    )
                    available_width = self.width() - value_width if self._is_compact else name_width
                    self._paint_labels(
                        painter, bar, row_rect, available_width, index == self.selected_index
                    )

    def _paint_bar(
        self,
        painter: QPainter,
        bar: BarItem,
        row_rect: QRectF,
        zero_x: float,
        scale: float,
        is_selected: bool,
    ) -> None:
        colors = self._colors
        painter.setPen(Qt.PenStyle.NoPen)
        if is_selected and not self._is_compact:
            painter.setBrush(QColor(colors.accent_soft))
            painter.drawRoundedRect(row_rect, 4, 4)
        inset = 0 if self._is_compact else 5
        length = bar.value * scale if bar.value == bar.value else 0
        painter.setBrush(
            QColor(bar.color or (colors.accent_soft if self._is_compact else colors.accent))
        )
        bar_rect = QRectF(zero_x, row_rect.top() + inset, length, row_rect.height() - 2 * inset)
        painter.drawRoundedRect(bar_rect.normalized(), 3, 3)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if bar.error_range:
            painter.setPen(QPen(QColor(colors.text), 1.2))
            low_x, high_x = (zero_x + bound * scale for bound in bar.error_range)
            center_y = row_rect.center().y()
            painter.drawLine(QLineF(low_x, center_y, high_x, center_y))
            for cap_x in (low_x, high_x):
                painter.drawLine(QLineF(cap_x, center_y - 3, cap_x, center_y + 3))
        if is_selected and (self._is_compact or self.hasFocus()):
            painter.setPen(QColor(colors.accent if self.hasFocus() else colors.accent_mid))
            painter.drawRoundedRect(row_rect.adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)

    def _paint_labels(
        self,
        painter: QPainter,
        bar: BarItem,
        row_rect: QRectF,
        available_width: float,
        is_selected: bool,
    ) -> None:
        painter.setFont(theme.make_font("strong" if is_selected else "body"))
        painter.setPen(QColor(self._colors.text))
        name = " ".join(bar.name.splitlines())
        name = painter.fontMetrics().elidedText(
            name, Qt.TextElideMode.ElideRight, round(available_width - 10)
        )
        painter.drawText(row_rect.adjusted(6, 0, -6, 0), _ALIGN_LEFT, name)
        painter.drawText(row_rect.adjusted(6, 0, -6, 0), _ALIGN_RIGHT, bar.formatted_value)
