"""A pyqtgraph chart with axis titles, hover tooltips and an export menu."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip

# isort: split
import pyqtgraph as pg

from core import formatting
from core.arrays import FloatArray
from gui import theme
from gui.widgets.axis import ChartAxis, ValueFormatter
from gui.widgets.exportable_figure import ExportableFigure
from gui.widgets.labels import ElidedLabel, format_tooltip
from gui.widgets.layout import make_column, make_row
from gui.widgets.legend import Legend
from gui.widgets.plot_items import ScaledCurveItem, ScaledInfiniteLine

pg.setConfigOptions(antialias=True, exitCleanup=False)

ChartRange = tuple[float, float] | None


@dataclass(frozen=True)
class _ChartSeries:
    name: str
    color: str
    x: FloatArray
    y: FloatArray


def _to_float_array(values: ArrayLike) -> FloatArray:
    return np.atleast_1d(np.asarray(values, float))


def _make_pen(color: str | QColor, width: float = 1, dashed: bool = False) -> Any:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return pg.mkPen(color, width=width, style=style)


class Chart(ExportableFigure):
    """A chart widget. `plot` exposes the underlying pyqtgraph `PlotItem`.

    A series with a `name` appears in tooltips and copied data. Two or more names add a legend.
    """

    clicked = Signal(float, float)

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.title_label = ElidedLabel(title, "heading")
        self.legend = Legend()
        self.tooltip_provider: Callable[[float, float], str] = self._describe_nearest_point
        """Returns the tooltip for `(x, y)` in data coordinates. Callers may replace it."""
        self.data_provider: Callable[[], Sequence[Sequence[object]]] = self._get_series_data
        """Returns the rows for "Copy data", by default the named series. Callers may replace it."""
        self.x_axis, self.y_axis = ChartAxis("bottom"), ChartAxis("left")
        self.plot_widget = pg.PlotWidget(
            background=theme.get_colors().card,
            axisItems={"bottom": self.x_axis, "left": self.y_axis},
            enableMenu=False,
        )
        self.plot_widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot_widget.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.plot_widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.plot_widget.setMinimumSize(120, 80)
        self.plot = self.plot_widget.getPlotItem()
        self.plot.hideButtons()
        self.plot.setMouseEnabled(False, False)
        self.plot.layout.setContentsMargins(0, 8, 18, 2)
        self.y_axis.setGrid(255)
        self.y_axis.setZValue(self.plot.vb.zValue() - 1)
        self._series: list[_ChartSeries] = []
        self._keyboard_index = -1
        self.header_layout = make_row(self.menu_button)
        self.header_layout.insertWidget(0, self.title_label, 1)
        body_layout = make_column(self.header_layout, spacing=2)
        body_layout.addWidget(self.plot_widget, 1)
        body_layout.addWidget(self.legend)
        self.setLayout(body_layout)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.plot_widget.scene().sigMouseMoved.connect(self._on_mouse_moved)
        self.plot_widget.scene().sigMouseClicked.connect(self._on_mouse_clicked)

    def set_title(self, title: str) -> None:
        """Set the displayed title and the accessible name."""
        self.title_label.setText(title)
        self.setAccessibleName(title)

    def set_x_axis(
        self,
        title: str,
        formatter: ValueFormatter | None = None,
        value_range: ChartRange = None,
        category_labels: Sequence[str] = (),
    ) -> None:
        """Configure the x axis.

        `formatter` converts tick values to text. A `value_range` of None enables auto-ranging.
        `category_labels` label the positions 0, 1, 2, ... and override `value_range`.
        """
        self.x_axis.configure_labels(title, formatter, category_labels)
        self._set_axis_range(
            pg.ViewBox.XAxis, (-0.6, len(category_labels) - 0.4) if category_labels else value_range
        )

    def set_y_axis(
        self,
        title: str,
        formatter: ValueFormatter | None = None,
        value_range: ChartRange = None,
        category_labels: Sequence[str] = (),
    ) -> None:
        """Configure the y axis. The parameters are those of `set_x_axis`."""
        self.y_axis.configure_labels(title, formatter, category_labels)
        self._set_axis_range(
            pg.ViewBox.YAxis, (-0.6, len(category_labels) - 0.4) if category_labels else value_range
        )

    def _set_axis_range(self, axis: int, value_range: ChartRange) -> None:
        if value_range is None:
            self.plot.vb.enableAutoRange(axis)
        else:
            (self.plot.setYRange if axis else self.plot.setXRange)(*value_range, padding=0.01)

    def clear_plot(self) -> None:
        """Remove all plot items, series and legend entries."""
        self.plot.clear()
        self._series = []
        self.legend.set_entries(())

    def add_line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        color: str = "",
        name: str = "",
        width: float = 2,
        dashed: bool = False,
    ) -> Any:
        """Add and return a line through `(x, y)`, with gaps at non-finite values."""
        color = self._register_series(name, color, x, y)
        pen = _make_pen(color, width, dashed)
        return self.add_item(
            ScaledCurveItem(_to_float_array(x), _to_float_array(y), pen=pen, connect="finite")
        )

    def add_translucent_lines(
        self, x: ArrayLike, ys: ArrayLike, color: str, opacity: float = 0.2
    ) -> Any:
        """Add and return one item with a thin line per row of `ys`, shape (line_count, len(x))."""
        y_values = np.asarray(ys, float)
        is_connected = np.ones(y_values.shape, bool)
        is_connected[:, -1] = False
        x_values = np.tile(_to_float_array(x), len(y_values))
        pen = _make_pen(theme.apply_opacity(color, opacity))
        return self.add_item(
            pg.PlotCurveItem(x_values, y_values.ravel(), pen=pen, connect=is_connected.ravel())
        )

    def add_points(
        self, x: ArrayLike, y: ArrayLike, color: str = "", name: str = "", size: float = 10
    ) -> Any:
        """Add and return a scatter plot of `(x, y)` with markers of `size` pixels."""
        color = self._register_series(name, color, x, y)
        outline_pen = _make_pen(theme.get_colors().card) if size > 6 else None
        # Cached markers are blurred in exported images, but thousands of uncached ones are slow.
        options = {"size": size, "brush": color, "pen": outline_pen, "useCache": np.size(x) > 500}
        return self.add_item(pg.ScatterPlotItem(_to_float_array(x), _to_float_array(y), **options))

    def add_bars(
        self,
        x: ArrayLike,
        heights: ArrayLike,
        width: ArrayLike = 0.8,
        color: str = "",
        name: str = "",
        base: ArrayLike = 0,
    ) -> Any:
        """Add and return vertical bars that are centered on `x` and start at `base`."""
        color = self._register_series(name, color, x, heights)
        geometry = {
            "x": _to_float_array(x),
            "height": _to_float_array(heights),
            "width": width,
            "y0": base,
        }
        return self.add_item(pg.BarGraphItem(**geometry, brush=color, pen=pg.mkPen(None)))

    def add_band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str = "") -> Any:
        """Add and return a translucent fill between the curves `low` and `high`."""
        edges = [
            pg.PlotCurveItem(_to_float_array(x), _to_float_array(edge)) for edge in (low, high)
        ]
        fill_color = theme.apply_opacity(color or theme.get_colors().accent, 0.16)
        return self.add_item(pg.FillBetweenItem(*edges, brush=fill_color))

    def add_region(self, left: float, right: float, color: str | QColor) -> Any:
        """Add and return a shaded x interval from `left` to `right`, behind the other items."""
        item = pg.LinearRegionItem((left, right), brush=color, pen=pg.mkPen(None), movable=False)
        item.setZValue(-10)
        return self.add_item(item, ignoreBounds=True)

    def add_reference_line(
        self,
        x: float | None = None,
        y: float | None = None,
        label: str = "",
        color: str = "",
        dashed: bool = True,
    ) -> Any:
        """Add and return a horizontal line at `y`, or a vertical line at `x` if `y` is None.

        Call `setValue` on the returned item to move it.
        """
        color = color or theme.get_colors().muted
        is_vertical = y is None
        pen = _make_pen(color, 1 if dashed else 1.5, dashed)
        item = ScaledInfiniteLine(x if is_vertical else y, 90 if is_vertical else 0, pen)
        if label:
            anchors = [(0, 0), (1, 0)] if is_vertical else [(1, 1), (1, 0)]
            # pyqtgraph calls `str.format` on the label, so braces in user text must be escaped.
            escaped_label = label.replace("{", "{{").replace("}", "}}")
            item.label = pg.InfLineLabel(
                item, escaped_label, position=1, anchors=anchors, color=color
            )
            item.label.setFont(theme.make_font("small"))
        return self.add_item(item)

    def add_text(
        self, x: float, y: float, text: str, color: str = "", anchor: tuple[float, float] = (0, 1)
    ) -> Any:
        """Add and return a text item at `(x, y)` that does not affect auto-ranging."""
        item = pg.TextItem(text, color or theme.get_colors().muted, anchor=anchor)
        item.setFont(theme.make_font("small"))
        item.setPos(x, y)
        return self.add_item(item, ignoreBounds=True)

    def add_item(self, item: Any, **options: bool) -> Any:
        """Add `item` to the plot and return it. `options` are passed to `PlotItem.addItem`."""
        self.plot.addItem(item, **options)
        return item

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return the rows of `data_provider`."""
        return self.data_provider()

    def _register_series(self, name: str, color: str, x: ArrayLike, y: ArrayLike) -> str:
        color = color or theme.get_colors().accent
        if name:
            self._series.append(_ChartSeries(name, color, _to_float_array(x), _to_float_array(y)))
            entries = {series.name: series.color for series in self._series}
            self.legend.set_entries(entries.items() if len(entries) > 1 else ())
        return color

    def _get_series_data(self) -> list[Sequence[object]]:
        columns: list[list[object]] = []
        previous_x = None
        for series in self._series:
            if previous_x is None or not np.array_equal(previous_x, series.x):
                has_text_values = (
                    self.x_axis.category_labels or self.x_axis.formatter is formatting.format_date
                )
                x_values = (
                    map(self.x_axis.format_value, series.x)
                    if has_text_values
                    else series.x.tolist()
                )
                columns.append([self.x_axis.title, *x_values])
            columns.append([series.name, *series.y.tolist()])
            previous_x = series.x
        return list(zip_longest(*columns))

    def _describe_nearest_point(self, x: float, y: float) -> str:
        pixel_width, pixel_height = self.plot.vb.viewPixelSize()
        candidates = []
        for series in self._series:
            # The x distance has more weight, so the pointer tracks a line from above or below it.
            distances = np.hypot(8 * (series.x - x) / pixel_width, (series.y - y) / pixel_height)
            if np.isfinite(distances).any():
                candidates.append((np.nanmin(distances), int(np.nanargmin(distances)), series))
        if not candidates:
            return ""
        _distance, index, series = min(candidates, key=lambda candidate: candidate[0])
        x_text, y_text = (
            self.x_axis.format_value(series.x[index]),
            self.y_axis.format_value(series.y[index]),
        )
        lines = [f"{self.x_axis.title}: {x_text}", f"{self.y_axis.title or series.name}: {y_text}"]
        return "\n".join([series.name, *lines] if self.legend.entries else lines)

    def _on_mouse_moved(self, scene_position: QPointF) -> None:
        if self.plot.vb.sceneBoundingRect().contains(scene_position):
            point = self.plot.vb.mapSceneToView(scene_position)
            self._show_tooltip(self.tooltip_provider(point.x(), point.y()), scene_position)

    def _show_tooltip(self, text: str, scene_position: QPointF) -> None:
        global_position = self.plot_widget.mapToGlobal(
            self.plot_widget.mapFromScene(scene_position) + QPoint(4, 4)
        )
        QToolTip.showText(global_position, format_tooltip(text), self.plot_widget)

    def _on_mouse_clicked(self, event: Any) -> None:
        is_inside = self.plot.vb.sceneBoundingRect().contains(event.scenePos())
        if is_inside and event.button() == Qt.MouseButton.LeftButton:
            point = self.plot.vb.mapSceneToView(event.scenePos())
            self.clicked.emit(point.x(), point.y())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Step through the first series with the arrow keys and show the current point's values."""
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if not step or not self._series or not len(self._series[0].x):
            super().keyPressEvent(event)
            return
        series = self._series[0]
        stride = max(1, len(series.x) // 50)
        self._keyboard_index = int(
            np.clip(self._keyboard_index + step * stride, 0, len(series.x) - 1)
        )
        x, y = float(series.x[self._keyboard_index]), float(series.y[self._keyboard_index])
        self.setAccessibleDescription(self.tooltip_provider(x, y))
        self._show_tooltip(self.accessibleDescription(), self.plot.vb.mapViewToScene(QPointF(x, y)))
