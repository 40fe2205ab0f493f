"""A chart axis that uses the theme's font and the user's locale."""

import html
from collections.abc import Callable, Sequence
from typing import Any, cast

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics

# isort: split
import pyqtgraph as pg

from core import formatting
from gui import theme

ValueFormatter = Callable[[float], str]


def format_default(value: float) -> str:
    """Format `value` for an axis that has no formatter."""
    return formatting.format_rounded(value, 6)


def round_tick_step(raw_step: float) -> float:
    """Round `raw_step` up to 1, 2 or 5 times a power of ten."""
    power = float("1e" + f"{raw_step:e}".split("e")[1])
    return next(
        power * multiplier for multiplier in (1, 2, 5, 10) if power * multiplier >= raw_step * 0.999
    )


class ChartAxis(pg.AxisItem):
    """A numeric axis, or a categorical axis if `category_labels` is not empty."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation, maxTickLength=0)
        self.title = ""
        self.formatter: ValueFormatter = format_default
        self.category_labels: Sequence[str] = ()
        self.max_label_width = 170
        """Maximum width of a category label on the left axis, in pixels."""
        colors = theme.get_colors()
        self._font_metrics = QFontMetrics(theme.make_font("small"))
        self.enableAutoSIPrefix(False)
        self.setPen(pg.mkPen(colors.outline if orientation == "bottom" else None))
        self.setTickPen(pg.mkPen(colors.grid))
        self.setTextPen(pg.mkPen(colors.muted))
        self.setStyle(
            tickFont=theme.make_font("small"),
            tickTextOffset=6,
            tickAlpha=255,
            maxTickLevel=0,
            maxTextLevel=0,
            hideOverlappingLabels=False,
        )
        self.label.setFont(theme.make_font("small"))

    def configure_labels(
        self, title: str, formatter: ValueFormatter | None, category_labels: Sequence[str]
    ) -> None:
        """Set the axis title, the value formatter and the labels of positions 0, 1, 2, ..."""
        self.title, self.formatter, self.category_labels = (
            title,
            formatter or format_default,
            category_labels,
        )
        self.setLabel(html.escape(title), color=theme.get_colors().muted)
        self.picture = None
        self.update()

    def format_value(self, value: float) -> str:
        """Return the formatted `value`, or on a categorical axis the nearest label ("" if none)."""
        if not self.category_labels:
            return self.formatter(value)
        return (
            self.category_labels[round(value)]
            if 0 <= round(value) < len(self.category_labels)
            else ""
        )

    def boundingRect(self) -> QRectF:
        """Extend the bounds vertically, because pyqtgraph drops end labels that exceed them."""
        return cast(QRectF, super().boundingRect().adjusted(0, -10, 0, 10))

    def tickValues(self, minimum: float, maximum: float, size: float) -> list[tuple[float, Any]]:
        if not self.category_labels:
            return cast(list[tuple[float, Any]], super().tickValues(minimum, maximum, size)[:1])
        min_spacing = 16 if self.orientation == "left" else 44
        stride = max(1, round(len(self.category_labels) * min_spacing / max(size, 1) + 0.49))
        return [(stride, list(range(0, len(self.category_labels), stride)))]

    def tickSpacing(self, minimum: float, maximum: float, size: float) -> list[tuple[float, float]]:
        """Return the smallest round tick step at which the labels fit in `size` pixels."""
        span = abs(maximum - minimum)
        if not 0 < span < float("inf"):
            return []
        max_text_width = max(
            self._font_metrics.horizontalAdvance(self.formatter(round(value)))
            for value in (minimum, maximum)
        )
        min_spacing = 40 if self.orientation == "left" else max(64, max_text_width + 28)
        step = round_tick_step(span / max(2.5, min(size / min_spacing, 8)))
        return [
            (
                max(step, 1)
                if self.formatter in (formatting.format_count, formatting.format_date)
                else step,
                0,
            )
        ]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.category_labels:
            is_horizontal = self.orientation == "bottom"
            available_width = (
                self.width() * spacing / len(self.category_labels) - 6
                if is_horizontal
                else self.max_label_width
            )
            elide_mode = Qt.TextElideMode.ElideRight
            return [
                self._font_metrics.elidedText(
                    self.format_value(value), elide_mode, round(available_width)
                )
                for value in values
            ]
        ticks = [round(value / spacing) * spacing for value in values]
        if self.formatter is formatting.format_percent and spacing < 0.0099:
            return [formatting.format_rounded(100 * tick, 12) + "%" for tick in ticks]
        if self.formatter is format_default:
            return [formatting.format_rounded(tick, 12) for tick in ticks]
        return [self.formatter(float(f"{tick:.12g}")) for tick in ticks]
