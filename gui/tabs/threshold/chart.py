"""The threshold curve, class histograms and slider on a shared x axis.

The chart is custom-painted, so that a drag repaints only the line and the handle over a cached
background.
"""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap

from core import formatting
from core.evaluation.decision_rule import format_threshold
from core.evaluation.threshold_curve import BIN_COUNT, ThresholdCurve
from core.i18n import _
from gui.tabs.threshold.background import ThresholdBackground
from gui.widgets.exportable_figure import PaintedFigure
from gui.widgets.layout import STRETCH, make_column, make_row

_KEY_STEPS = {
    Qt.Key.Key_Left: -0.01,
    Qt.Key.Key_Down: -0.01,
    Qt.Key.Key_Right: 0.01,
    Qt.Key.Key_Up: 0.01,
    Qt.Key.Key_PageDown: -0.1,
    Qt.Key.Key_PageUp: 0.1,
    Qt.Key.Key_Home: -1.0,
    Qt.Key.Key_End: 1.0,
}


class ThresholdChart(PaintedFigure):
    """A chart whose threshold handle emits `threshold_moved` on a drag or a key press."""

    threshold_moved = Signal(float)

    def __init__(self) -> None:
        super().__init__(_("Threshold"))
        self.curve: ThresholdCurve | None = None
        self.threshold: float | None = None
        self.is_editable = True
        """False for the test set: the near-optimal range is hidden and input is ignored."""
        self._background_cache: tuple[ThresholdBackground, QPixmap] | None = None
        self._class_names = ("", "")
        self._positive_label = ""
        self.setMinimumHeight(320)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setLayout(make_column(make_row(STRETCH, self.menu_button), STRETCH))

    def set_curve(
        self,
        curve: ThresholdCurve,
        class_names: tuple[str, str],
        positive_label: str,
        is_editable: bool,
    ) -> None:
        """Display `curve`. `class_names` names the positive class and the remaining classes."""
        self.curve, self._class_names, self._positive_label, self.is_editable = (
            curve,
            class_names,
            positive_label,
            is_editable,
        )
        self.setAccessibleName(curve.get_title())
        self.setCursor(Qt.CursorShape.SizeHorCursor if is_editable else Qt.CursorShape.ArrowCursor)
        self.update()

    def set_threshold(self, threshold: float | None) -> None:
        """Move the handle to `threshold`, or hide it for None, without emitting a signal."""
        self.threshold = threshold
        self.setAccessibleDescription("" if threshold is None else format_threshold(threshold))
        self.update()

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return a header row followed by the `(threshold, value)` points of the curve."""
        assert self.curve
        points = zip(self.curve.thresholds.tolist(), self.curve.values.tolist(), strict=True)
        return [(_("Threshold"), self.curve.get_axis_label()), *points]

    def make_background(self) -> ThresholdBackground:
        """Return the static part of the chart for the current curve and widget size."""
        assert self.curve
        if self.threshold is not None:
            template = _("Flag a row when its chance of {answer} is at least this")
        elif self.is_editable:
            template = _("Drag to flag {answer} from a chance of your choice")
        else:
            template = _("Chance of {answer}")
        caption = template.format(answer=self._positive_label)
        return ThresholdBackground(
            self.curve, self._class_names, caption, self.is_editable, self.size(), self._colors
        )

    def _get_threshold_at(self, x: float) -> float:
        plot_rect = self.make_background().plot_rect
        threshold = min(max((x - plot_rect.left()) / plot_rect.width(), 0.0), 1.0)
        # Near 0 and 1, where thresholds for rare classes lie, a step of 0.01 is too coarse.
        return round(threshold, 2 if 0.1 < threshold < 0.9 else 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.curve and self.is_editable and event.buttons() & Qt.MouseButton.LeftButton:
            self.threshold_moved.emit(self._get_threshold_at(event.position().x()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = _KEY_STEPS.get(Qt.Key(event.key()))
        if step is None or not self.is_editable:
            super().keyPressEvent(event)
            return
        is_fine_step = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        current_threshold = 0.5 if self.threshold is None else self.threshold
        self.threshold_moved.emit(
            min(max(round(current_threshold + step / 10**is_fine_step, 2 + is_fine_step), 0.0), 1.0)
        )

    def get_tooltip_at(self, point: QPointF) -> str:
        """Return the curve's description at `point`, or below the curve the bin's class counts."""
        if (curve := self.curve) is None:
            return ""
        threshold = self._get_threshold_at(point.x())
        if point.y() < self.make_background().plot_rect.bottom():
            return curve.describe_threshold(threshold)
        bin_index = min(int(threshold * BIN_COUNT), BIN_COUNT - 1)
        low, high = (format_threshold(edge / BIN_COUNT) for edge in (bin_index, bin_index + 1))
        class_counts = zip(
            self._class_names,
            (curve.positive_counts[bin_index], curve.negative_counts[bin_index]),
            strict=True,
        )
        lines = [f"{name}: {formatting.format_count(count)}" for name, count in class_counts]
        return "\n".join([_("{low} to {high}").format(low=low, high=high), *lines])

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.curve is None:
            return
        background = self.make_background()
        with QPainter(self) as painter:
            if self.is_exporting:  # Bypass the pixmap cache, so the export is sharp at any scale.
                background.paint_background(painter)
            else:
                painter.drawPixmap(0, 0, self._get_background_pixmap(background))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.threshold is not None:
                self._paint_handle(painter, background, self.threshold)

    def _get_background_pixmap(self, background: ThresholdBackground) -> QPixmap:
        cache, pixel_ratio = self._background_cache, self.devicePixelRatioF()
        if cache and cache[0] == background and cache[1].devicePixelRatio() == pixel_ratio:
            return cache[1]
        pixmap = QPixmap(self.size() * pixel_ratio)
        pixmap.setDevicePixelRatio(pixel_ratio)
        pixmap.fill(QColor(self._colors.card))
        with QPainter(pixmap) as painter:
            background.paint_background(painter)
        self._background_cache = (background, pixmap)
        return pixmap

    def _paint_handle(
        self, painter: QPainter, background: ThresholdBackground, threshold: float
    ) -> None:
        colors, plot_rect = self._colors, background.plot_rect
        x, y = background.map_to_x(threshold), background.track_y
        painter.setPen(QPen(QColor(colors.positive), 6, c=Qt.PenCapStyle.RoundCap))
        painter.drawLine(QLineF(x, y, plot_rect.right(), y))
        painter.setPen(QPen(QColor(colors.text), 1.5))
        painter.drawLine(QLineF(x, plot_rect.top(), x, plot_rect.bottom()))
        painter.drawLine(QLineF(x, background.histogram_rect.top(), x, y))
        painter.setPen(QPen(QColor(colors.accent if self.hasFocus() else colors.text), 2))
        painter.setBrush(QColor(colors.card if self.is_editable else colors.text))
        radius = 10 if self.is_editable else 4
        painter.drawEllipse(QPointF(x, y), radius, radius)
        if (
            curve_y := background.map_to_y(background.curve.get_value(threshold))
        ) >= plot_rect.top():
            painter.setPen(QPen(QColor(colors.card), 1.5))
            painter.setBrush(QColor(colors.accent))
            painter.drawEllipse(QPointF(x, curve_y), 5.5, 5.5)
