"""The static part of the threshold chart: the curve, the histograms and the slider track."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from core import formatting
from core.arrays import FloatArray
from core.evaluation.threshold_curve import BIN_COUNT, ThresholdCurve
from core.i18n import _
from gui import theme
from gui.widgets.axis import round_tick_step

_ALIGN_LEFT, _ALIGN_RIGHT, _ALIGN_CENTER = (
    Qt.AlignmentFlag.AlignLeft,
    Qt.AlignmentFlag.AlignRight,
    Qt.AlignmentFlag.AlignHCenter,
)
_HEADER_HEIGHT, _PLOT_SPACING, _FOOTER_HEIGHT = 36, 44, 76
_TRACK_OFFSET = 22


@dataclass(frozen=True)
class ThresholdBackground:
    """The geometry and painting of the background. Equal instances paint the same image."""

    curve: ThresholdCurve
    class_names: tuple[str, str]
    """Names of the positive class and of the remaining classes."""
    caption: str
    is_optimum_visible: bool
    size: QSize
    colors: theme.ThemeColors

    @cached_property
    def _y_range(self) -> tuple[float, float]:
        return self.curve.compute_y_range()

    @cached_property
    def plot_rect(self) -> QRectF:
        """The rectangle of the curve, in widget coordinates."""
        labels = [*map(self.curve.format_value, self._y_range), *self.class_names]
        max_text_width = max(map(QFontMetrics(theme.make_font("small")).horizontalAdvance, labels))
        left, available_height = (
            min(max(max_text_width + 14, 52), 130),
            self.size.height() - _HEADER_HEIGHT - _PLOT_SPACING - _FOOTER_HEIGHT,
        )
        return QRectF(left, _HEADER_HEIGHT, self.size.width() - 18 - left, available_height * 0.68)

    @cached_property
    def histogram_rect(self) -> QRectF:
        """The rectangle of the two histograms, in widget coordinates."""
        bottom_right = QPointF(self.plot_rect.right(), self.size.height() - _FOOTER_HEIGHT)
        return QRectF(self.plot_rect.bottomLeft() + QPointF(0, _PLOT_SPACING), bottom_right)

    @property
    def track_y(self) -> float:
        return self.histogram_rect.bottom() + _TRACK_OFFSET

    def map_to_x(self, threshold: float) -> float:
        """Return the x coordinate of `threshold`, which is capped at 1."""
        return self.plot_rect.left() + min(threshold, 1) * self.plot_rect.width()

    def map_to_y(self, value: float) -> float:
        """Return the y coordinate of the curve value `value`, which may lie outside `plot_rect`."""
        low, high = self._y_range
        return (
            self.plot_rect.bottom() - min((value - low) / (high - low), 9) * self.plot_rect.height()
        )

    def paint_background(self, painter: QPainter) -> None:
        """Paint the titles, near-optimal range, y axis, curve, histograms and slider track."""
        text_color, histogram_title_y = self.colors.text, self.histogram_rect.top() - 18
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.make_font("heading"))
        self._draw_text(painter, 0, 11, self.curve.get_title(), color=text_color)
        self._draw_text(
            painter, 0, histogram_title_y, _("Rows by predicted chance"), color=text_color
        )
        painter.setFont(theme.make_font("small"))
        scale_note = _("Each side has its own scale")
        self._draw_text(
            painter, self.histogram_rect.right(), histogram_title_y, scale_note, _ALIGN_RIGHT
        )
        if self.is_optimum_visible:
            self._paint_optimum(painter)
        self._paint_y_axis(painter)
        self._paint_curve(painter)
        self._paint_histograms(painter)
        self._paint_track(painter)

    def _draw_text(
        self,
        painter: QPainter,
        x: float,
        y: float,
        text: str,
        alignment: Qt.AlignmentFlag = _ALIGN_LEFT,
        color: str = "",
    ) -> None:
        painter.setPen(QColor(color or self.colors.muted))
        flags = alignment | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
        painter.drawText(QRectF(x, y - 10, 0, 20), flags, " ".join(text.split()))

    def _paint_optimum(self, painter: QPainter) -> None:
        rect, range_label, fill_color = (
            self.plot_rect,
            self.curve.describe_near_best(),
            self.colors.good_soft,
        )
        start, end = map(self.map_to_x, self.curve.near_best_range)
        painter.fillRect(
            QRectF(start, rect.top(), max(end - start, 2), rect.height()), QColor(fill_color)
        )
        left = rect.right() - 24 - painter.fontMetrics().horizontalAdvance(range_label)
        self._draw_text(painter, left, 12, range_label, color=self.colors.good)
        painter.setBrush(QColor(fill_color))
        painter.drawRoundedRect(QRectF(left - 17.5, 6.5, 11, 11), 2, 2)
        label = _("Smoothed")
        left -= 32 + painter.fontMetrics().horizontalAdvance(label)
        self._draw_text(painter, left, 12, label, color=self.colors.good)
        painter.drawLine(QLineF(left - 20, 12.5, left - 6, 12.5))

    def _paint_y_axis(self, painter: QPainter) -> None:
        rect, (low, high) = self.plot_rect, self._y_range
        step = round_tick_step((high - low) / max(3, rect.height() / 50))
        for tick in np.arange(np.ceil(low / step), high / step) * step:
            y = round(self.map_to_y(tick)) + 0.5
            painter.setPen(QColor(self.colors.grid))
            painter.drawLine(QLineF(rect.left(), y, rect.right(), y))
            self._draw_text(
                painter, rect.left() - 8, y, self.curve.format_value(tick), _ALIGN_RIGHT
            )
        previous_y = -np.inf
        for value, label in self.curve.get_baselines():
            y = self.map_to_y(value)
            if y < rect.top():
                y, label = rect.top() + 12, f"↑ {label}"
            else:
                painter.setPen(QPen(QColor(self.colors.muted), 1, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(rect.left(), round(y) + 0.5, rect.right(), round(y) + 0.5))
            if not self.curve.is_cost_based and y < rect.bottom() - 20:
                # An F1 curve is above this baseline on the left and crosses it on the right.
                self._draw_text(painter, rect.left() + 4, y + 10, label)
            else:
                is_overlapping = y - previous_y < 20
                self._draw_text(
                    painter,
                    rect.right() - 2,
                    y + (10 if is_overlapping else -10),
                    label,
                    _ALIGN_RIGHT,
                )
            previous_y = max(y, rect.top() + 12)

    def _paint_curve(self, painter: QPainter) -> None:
        painter.setClipRect(self.plot_rect.adjusted(-2, 0, 2, 2))
        if self.is_optimum_visible:
            self._paint_line(painter, self.curve.smoothed_values, self.colors.good, 1.2)
        self._paint_line(painter, self.curve.values, self.colors.accent, 2.2)
        painter.setClipping(False)

    def _paint_line(self, painter: QPainter, values: FloatArray, color: str, width: float) -> None:
        pairs = zip(self.curve.thresholds.tolist(), values.tolist(), strict=True)
        points = [
            QPointF(self.map_to_x(threshold), self.map_to_y(value)) for threshold, value in pairs
        ]
        painter.setPen(QPen(QColor(color), width, c=Qt.PenCapStyle.RoundCap))
        painter.drawLines([QLineF(*endpoints) for endpoints in pairwise(points)])

    def _paint_histograms(self, painter: QPainter) -> None:
        rect, curve, colors = self.histogram_rect, self.curve, self.colors
        center_y, bin_width = rect.center().y(), rect.width() / BIN_COUNT
        histograms = [
            (curve.positive_counts, colors.positive, -1),
            (curve.negative_counts, colors.negative, 1),
        ]
        for name, (counts, color, direction) in zip(self.class_names, histograms, strict=True):
            elided_name = painter.fontMetrics().elidedText(
                name, Qt.TextElideMode.ElideRight, int(rect.left() - 8)
            )
            self._draw_text(painter, 0, center_y + 14 * direction, elided_name)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(color))
            for bin_index in np.flatnonzero(counts):
                bar_height = max(1.5, counts[bin_index] / counts.max() * (rect.height() / 2 - 1))
                bar_rect = QRectF(
                    rect.left() + bin_index * bin_width + 1,
                    center_y + direction,
                    bin_width - 2,
                    direction * bar_height,
                )
                painter.drawRoundedRect(bar_rect.normalized(), 1.5, 1.5)

    def _paint_track(self, painter: QPainter) -> None:
        y = self.track_y
        for threshold in np.linspace(0, 1, 5).tolist():
            self._draw_text(
                painter,
                self.map_to_x(threshold),
                y + 23,
                formatting.format_percent(threshold),
                _ALIGN_CENTER,
            )
        self._draw_text(painter, self.plot_rect.center().x(), y + 43, self.caption, _ALIGN_CENTER)
        painter.setPen(QPen(QColor(self.colors.border), 6, c=Qt.PenCapStyle.RoundCap))
        painter.drawLine(QLineF(self.plot_rect.left(), y, self.plot_rect.right(), y))
