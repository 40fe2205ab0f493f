"""Charts of one-way and two-way partial dependence."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor

# isort: split
import pyqtgraph as pg

from core import formatting
from core.arrays import FloatArray, IntArray
from core.i18n import _
from core.inspection.partial_dependence import FeatureGrid, PairPartialDependence, PartialDependence
from core.inspection.row_selection import get_row_number
from core.inspection.source_columns import format_axis_title
from core.preprocessing.dataset import Dataset
from gui import theme
from gui.widgets.chart import Chart

LineGroups = tuple[list[tuple[str, str]], IntArray]
"""A `(label, color)` pair per group, and the group index of each ICE curve."""

_HIT_RADIUS_PIXELS = 8
_SHADE_COUNT = 5
_MARKER_COUNT_LIMIT = 20
_MAX_LABELED_CELLS = 48


def _configure_axis(set_axis: Callable[..., None], grid: FeatureGrid, use_cell_edges: bool) -> None:
    if grid.feature.is_categorical:
        set_axis(grid.feature.name, category_labels=grid.labels)
        return
    axis_values = grid.bin_edges if use_cell_edges or not grid.is_continuous else grid.values
    has_integer_ticks = grid.is_integer and abs(axis_values).max() < 1000
    set_axis(
        format_axis_title(grid.feature),
        formatting.format_count if has_integer_ticks else None,
        (axis_values[0], axis_values[-1]),
    )


class PartialDependenceChart(Chart):
    """One feature's partial dependence and ICE curves, above a histogram of the feature."""

    row_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__(_("Effect"))
        self._dependence: PartialDependence | None = None
        self._dataset: Dataset | None = None
        self._ice_curves, self._average = np.zeros((0, 0)), np.zeros(0)
        self._histogram_view = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._histogram_view.setXLink(self.plot.vb)
        self.plot.layout.removeItem(self.x_axis)
        self.plot.layout.addItem(self._histogram_view, 3, 1)
        self.plot.layout.addItem(self.x_axis, 4, 1)
        self._highlight_curve = pg.PlotCurveItem(pen=pg.mkPen(theme.get_colors().text, width=1.5))
        self.tooltip_provider, self.data_provider = self._format_tooltip, self._get_table_data
        self.clicked.connect(self._on_clicked)

    def set_dependence(
        self,
        dependence: PartialDependence,
        dataset: Dataset,
        class_name: str,
        ice_count: int,
        is_centered: bool = False,
        groups: LineGroups | None = None,
    ) -> None:
        """Plot `dependence` with its first `ice_count` ICE curves, colored by `groups`.

        With `is_centered`, each curve is shifted so that it starts at zero.
        """
        colors, grid_positions = theme.get_colors(), dependence.grid.axis_positions
        self._dependence, self._dataset = dependence, dataset
        self._ice_curves = (
            dependence.ice_curves[:ice_count] - is_centered * dependence.ice_curves[:ice_count, :1]
        )
        self._average = dependence.average - is_centered * dependence.average[0]
        self.clear_plot()
        self.set_title(
            _("How {column} moves the chance").format(column=dependence.grid.feature.name)
        )
        self._configure_axes(dependence, class_name, is_centered)
        average_label = _("Average (partial dependence)")
        if dependence.grid.feature.is_categorical:
            self.add_bars(
                grid_positions,
                self._average,
                0.55,
                colors.accent_mid if ice_count else "",
                average_label,
            )
        self._draw_ice_curves(grid_positions, groups)
        if not dependence.grid.feature.is_categorical:
            self.add_line(grid_positions, self._average, colors.card, width=5.5)
            self.add_line(grid_positions, self._average, name=average_label, width=3)
        if len(grid_positions) < _MARKER_COUNT_LIMIT and (
            ice_count or not dependence.grid.feature.is_categorical
        ):
            self.add_points(grid_positions, self._average, size=11 if ice_count else 7)
        self._highlight_curve.setData([], [])
        self.add_item(self._highlight_curve, ignoreBounds=True)
        self._draw_histogram(dependence, 44 if ice_count else 18)
        self.legend.set_entries(
            [
                (average_label, colors.accent),
                *([(_("One row (ICE)"), colors.muted)] if ice_count and not groups else []),
                *(groups[0] if groups and ice_count else ()),
                (_("Rows with that value"), colors.outline),
                *([(_("Faded: few rows"), colors.grid)] if dependence.is_sparse.any() else []),
            ]
        )

    def set_thumbnail(
        self, dependence: PartialDependence, dataset: Dataset, class_name: str, y_max: float
    ) -> None:
        """Plot only the average of `dependence`, with the y limit `y_max` shared by a gallery."""
        self.set_dependence(dependence, dataset, class_name, 0)
        self.set_title(format_axis_title(dependence.grid.feature))
        self.set_y_axis(_("Chance"), formatting.format_percent, (-0.08 * y_max, y_max))
        self.x_axis.showLabel(False)
        self.legend.set_entries(())
        self.plot_widget.setCursor(Qt.CursorShape.PointingHandCursor)

    def _configure_axes(
        self, dependence: PartialDependence, class_name: str, is_centered: bool
    ) -> None:
        _configure_axis(self.set_x_axis, dependence.grid, False)
        y_values = np.append(self._ice_curves, [*self._average, 0])
        low, high = y_values.min(), max(y_values.max(), y_values.min() + 0.005)
        y_range = (low - 0.04 * (high - low), high + 0.05 * (high - low))
        if is_centered:
            title = _("Change from {start} (points)").format(start=dependence.grid.labels[0])
            self.set_y_axis(title, partial(formatting.format_points, is_signed=True), y_range)
            self.add_reference_line(y=0)
        else:
            self.set_y_axis(
                _("Chance of {answer}").format(answer=class_name),
                formatting.format_percent,
                y_range,
            )

    def _draw_ice_curves(self, grid_positions: FloatArray, groups: LineGroups | None) -> None:
        if not len(self._ice_curves):
            return
        opacity = float(np.clip(3 / len(self._ice_curves) ** 0.5, 0.2, 0.7))
        if groups is None:
            self.add_translucent_lines(
                grid_positions, self._ice_curves, theme.get_colors().muted, opacity
            )
            return
        group_indices = groups[1][: len(self._ice_curves)]
        for group_index in np.unique(group_indices):
            color = groups[0][group_index][1]
            self.add_translucent_lines(
                grid_positions,
                self._ice_curves[group_indices == group_index],
                color,
                min(1, 2.4 * opacity),
            )

    def _draw_histogram(self, dependence: PartialDependence, height: int) -> None:
        grid, colors = dependence.grid, theme.get_colors()
        self._histogram_view.clear()
        self.plot.layout.setRowFixedHeight(3, height)
        bar_width = 0.55 if grid.feature.is_categorical else 0.85 * np.diff(grid.bin_edges).min()
        heights = grid.compute_density(dependence.counts)
        geometry = {"x": grid.axis_positions, "height": heights, "width": bar_width}
        self._histogram_view.addItem(
            pg.BarGraphItem(**geometry, brush=colors.outline, pen=pg.mkPen(None))
        )
        self._histogram_view.setYRange(0, 1.2 * max(heights.max(), 1), padding=0)
        for start, end in np.flatnonzero(
            np.diff(dependence.is_sparse, prepend=0, append=0)
        ).reshape(-1, 2):
            overlay_color = theme.apply_opacity(colors.card, 0.65)
            self.add_region(grid.bin_edges[start], grid.bin_edges[end], overlay_color).setZValue(10)

    def _find_nearest_curve(self, x: float, y: float) -> int | None:
        if self._dependence is None or not len(self._ice_curves):
            return None
        grid_positions = self._dependence.grid.axis_positions
        distances = np.abs([np.interp(x, grid_positions, curve) - y for curve in self._ice_curves])
        is_near = distances.min() < _HIT_RADIUS_PIXELS * self.plot.vb.viewPixelSize()[1]
        return int(distances.argmin()) if is_near else None

    def _format_tooltip(self, x: float, y: float) -> str:
        dependence, curve_index = self._dependence, self._find_nearest_curve(x, y)
        if dependence is None or self._dataset is None:
            return ""
        grid_index = int(np.abs(dependence.grid.axis_positions - x).argmin())
        text = _("{column} = {value}\nAverage: {average}\nRows here: {rows}").format(
            column=dependence.grid.feature.name,
            value=dependence.grid.labels[grid_index],
            average=self.y_axis.format_value(self._average[grid_index]),
            rows=formatting.format_count(dependence.counts[grid_index]),
        )
        if curve_index is None:
            self._highlight_curve.setData([], [])
            return text
        self._highlight_curve.setData(dependence.grid.axis_positions, self._ice_curves[curve_index])
        row_text = _("Row {number}: {value}. Click to open this case.").format(
            number=get_row_number(self._dataset, dependence.ice_row_indices[curve_index]),
            value=self.y_axis.format_value(self._ice_curves[curve_index, grid_index]),
        )
        return f"{text}\n{row_text}"

    def _on_clicked(self, x: float, y: float) -> None:
        if self._dependence and (curve_index := self._find_nearest_curve(x, y)) is not None:
            self.row_selected.emit(int(self._dependence.ice_row_indices[curve_index]))

    def _get_table_data(self) -> Sequence[Sequence[object]]:
        dependence, dataset = self._dependence, self._dataset
        assert dependence and dataset
        row_numbers = [
            get_row_number(dataset, row_index)
            for row_index in dependence.ice_row_indices[: len(self._ice_curves)]
        ]
        titles = [_("Row {number}").format(number=number) for number in row_numbers]
        columns = (
            dependence.grid.export_values,
            dependence.counts.tolist(),
            self._average.tolist(),
        )
        rows = zip(*columns, *self._ice_curves.tolist(), strict=True)
        return [(dependence.grid.feature.name, _("Rows"), _("Average"), *titles), *rows]


class PairDependenceChart(Chart):
    """A heatmap of the partial dependence on two features."""

    def __init__(self) -> None:
        super().__init__(_("Effect of two columns"))
        self._pair: PairPartialDependence | None = None
        self.tooltip_provider, self.data_provider = self._format_tooltip, self._get_table_data

    def set_dependence(self, pair: PairPartialDependence, class_name: str) -> None:
        """Plot `pair`, the average probability of the class named `class_name`."""
        self._pair, colors = pair, theme.get_colors()
        self.clear_plot()
        self.set_title(_("Average chance of {answer}").format(answer=class_name))
        _configure_axis(self.set_x_axis, pair.x_grid, True)
        _configure_axis(self.set_y_axis, pair.y_grid, True)
        get_shade = partial(theme.blend_colors, colors.page, colors.positive)
        min_value, value_range = pair.average.min(), np.ptp(pair.average) or 1
        fill_colors = np.array(
            [
                get_shade(float(fraction))
                for fraction in (pair.average.ravel() - min_value) / value_range
            ]
        )
        y_indices, x_indices = np.indices(pair.average.shape).reshape(2, -1)
        x_edges, y_edges = pair.x_grid.bin_edges, pair.y_grid.bin_edges
        cells = {
            "x0": x_edges[x_indices],
            "x1": x_edges[x_indices + 1],
            "y0": y_edges[y_indices],
            "y1": y_edges[y_indices + 1],
        }
        pens = [pg.mkPen(fill_color) for fill_color in fill_colors]
        self.add_item(pg.BarGraphItem(**cells, brushes=list(map(QColor, fill_colors)), pens=pens))
        entries = [
            (
                formatting.format_percent(
                    min_value + fraction * np.ptp(pair.average), int(value_range < 0.1)
                ),
                get_shade(fraction),
            )
            for fraction in np.linspace(0, 1, _SHADE_COUNT).tolist()
        ]
        if pair.is_empty.any():
            empty_cells = {side: edges[pair.is_empty.ravel()] for side, edges in cells.items()}
            overlay_color = theme.apply_opacity(colors.card, 0.6)
            self.add_item(pg.BarGraphItem(**empty_cells, brush=overlay_color, pen=pg.mkPen(None)))
            x, y = ((empty_cells[f"{axis}0"] + empty_cells[f"{axis}1"]) / 2 for axis in "xy")
            self.add_points(x, y, colors.muted, size=3)
            entries.append((_("Dotted: no such rows"), colors.muted))
        if pair.average.size <= _MAX_LABELED_CELLS:
            for y_index, x_index, fill_color in zip(y_indices, x_indices, fill_colors, strict=True):
                text_color = (
                    colors.muted
                    if pair.is_empty[y_index, x_index]
                    else theme.get_text_color(fill_color)
                )
                center = (
                    x_edges[x_index : x_index + 2].mean(),
                    y_edges[y_index : y_index + 2].mean(),
                )
                anchor = (0.5, 1 if pair.is_empty[y_index, x_index] else 0.5)
                self.add_text(
                    *center,
                    formatting.format_percent(pair.average[y_index, x_index]),
                    text_color,
                    anchor,
                )
        self.legend.set_entries(entries)

    def _format_tooltip(self, x: float, y: float) -> str:
        if (pair := self._pair) is None:
            return ""
        x_index, y_index = (
            int(np.abs(grid.axis_positions - coordinate).argmin())
            for grid, coordinate in ((pair.x_grid, x), (pair.y_grid, y))
        )
        return _(
            "{first} = {across}\n{second} = {up}\nAverage: {average}\nRows here: {rows}"
        ).format(
            first=pair.x_grid.feature.name,
            across=pair.x_grid.labels[x_index],
            second=pair.y_grid.feature.name,
            up=pair.y_grid.labels[y_index],
            average=formatting.format_percent(pair.average[y_index, x_index], 1),
            rows=formatting.format_count(pair.counts[y_index, x_index]),
        )

    def _get_table_data(self) -> Sequence[Sequence[object]]:
        pair = self._pair
        assert pair
        corner = f"{pair.y_grid.feature.name} \\ {pair.x_grid.feature.name}"
        rows = zip(pair.y_grid.export_values, pair.average.tolist(), strict=True)
        return [
            (corner, *pair.x_grid.export_values),
            *((value, *averages) for value, averages in rows),
        ]
