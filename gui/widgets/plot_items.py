"""Plot items whose line width scales with the device pixel ratio.

pyqtgraph measures pens in device pixels, so its lines are half as wide at 200% scaling and in
exported images.
"""

from typing import Any

from PySide6.QtGui import QPainter, QPen

# isort: split
import pyqtgraph as pg


def _scale_pen_to_device(pen: QPen, painter: QPainter) -> QPen:
    scaled_pen = QPen(pen)
    scaled_pen.setWidthF(pen.widthF() * painter.paintEngine().paintDevice().devicePixelRatio())
    return scaled_pen


class ScaledCurveItem(pg.PlotCurveItem):
    """A curve whose pen width is in device-independent pixels."""

    def paint(self, painter: QPainter, *args: Any) -> None:
        pen = self.opts["pen"]
        self.opts["pen"] = _scale_pen_to_device(pen, painter)
        super().paint(painter, *args)
        self.opts["pen"] = pen


class ScaledInfiniteLine(pg.InfiniteLine):
    """An infinite line whose pen width is in device-independent pixels."""

    currentPen: QPen

    def paint(self, painter: QPainter, *args: Any) -> None:
        pen = self.currentPen
        self.currentPen = _scale_pen_to_device(pen, painter)
        super().paint(painter, *args)
        self.currentPen = pen
