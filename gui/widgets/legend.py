"""Color legend widget."""

from collections.abc import Iterable

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gui import theme

_LINE_HEIGHT = 20
_SWATCH_WIDTH = 16
_MAX_LABEL_WIDTH = 220


class Legend(QWidget):
    """A row of color swatches and labels that wraps to the available width."""

    def __init__(self, entries: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__()
        self.setFont(theme.make_font("small"))
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.set_entries(entries)

    def set_entries(self, entries: Iterable[tuple[str, str]]) -> None:
        """Replace the entries with `(label, color)` pairs."""
        self.entries = list(entries)
        self.setAccessibleName(", ".join(name for name, _color in self.entries))
        self.updateGeometry()
        self.update()

    def _compute_entry_rects(self, width: int) -> list[QRectF]:
        rects, x, y = [], 0, 0
        for name, _color in self.entries:
            entry_width = _SWATCH_WIDTH + min(
                self.fontMetrics().horizontalAdvance(name) + 2, _MAX_LABEL_WIDTH
            )
            if x and x + entry_width > width:
                x, y = 0, y + _LINE_HEIGHT
            rects.append(QRectF(x, y, entry_width, _LINE_HEIGHT))
            x += entry_width + theme.PADDING
        return rects

    def heightForWidth(self, width: int) -> int:
        return round(self._compute_entry_rects(width)[-1].bottom()) if self.entries else 0

    def sizeHint(self) -> QSize:
        return (
            QSize(round(self._compute_entry_rects(10**6)[-1].right()), _LINE_HEIGHT)
            if self.entries
            else QSize(0, 0)
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for (name, color), rect in zip(
                self.entries, self._compute_entry_rects(self.width()), strict=True
            ):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(color))
                painter.drawRoundedRect(QRectF(rect.x(), rect.center().y() - 5, 10, 10), 2, 2)
                painter.setPen(QColor(theme.get_colors().muted))
                text = self.fontMetrics().elidedText(
                    name, Qt.TextElideMode.ElideRight, _MAX_LABEL_WIDTH
                )
                painter.drawText(
                    rect.adjusted(_SWATCH_WIDTH, 0, 4, 0), Qt.AlignmentFlag.AlignVCenter, text
                )
