"""A beeswarm plot of Shapley values, with one point per row and column."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal

from core.arrays import FloatArray
from core.formatting import format_points
from core.i18n import _
from core.inspection.row_selection import get_row_number
from core.inspection.shapley_summary import ShapleySummary
from gui import theme
from gui.widgets.chart import Chart

_MAX_COLUMN_COUNT = 15
_SHADE_COUNT = 5
_HIT_RADIUS_PIXELS = 10


class BeeswarmChart(Chart):
    """Plots the contributions of the top columns. A click on a point emits `row_selected`."""

    row_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__(_("Each row’s contributions (beeswarm)"))
        self._summary: ShapleySummary | None = None
        self._column_indices: list[int] = []
        self._x: FloatArray = np.zeros((0, 0))
        self._y: FloatArray = self._x
        self.tooltip_provider, self.data_provider = self._format_tooltip, self._get_table_data
        self.clicked.connect(self._on_clicked)
        self.plot.invertY()

    def set_summary(self, summary: ShapleySummary) -> None:
        """Plot `summary`, coloring each point by the rank of its column value."""
        if summary is self._summary:
            return
        self._summary, self._column_indices = summary, summary.order[:_MAX_COLUMN_COUNT].tolist()
        self._x = summary.contributions.values[:, self._column_indices].T
        low, high = min(self._x.min(), -0.001), max(self._x.max(), 0.001)
        self._y = np.array(
            [y_index + _compute_jitter(x, high - low) for y_index, x in enumerate(self._x)]
        )
        colors = theme.get_colors()
        self.clear_plot()
        x_range = high - low
        axis_range = (low - 0.02 * x_range, high + 0.16 * x_range)
        self.set_x_axis(
            _("Change in the chance (points)"), lambda value: format_points(value, True), axis_range
        )
        self.set_y_axis(
            "",
            category_labels=[
                summary.contributions.column_names[column_index]
                for column_index in self._column_indices
            ],
        )
        self.add_reference_line(x=0, dashed=False, color=colors.outline)
        value_ranks = np.array(
            [summary.compute_value_ranks(column_index) for column_index in self._column_indices]
        )
        shade_indices = np.round(value_ranks * (_SHADE_COUNT - 1))
        self.add_points(
            self._x[np.isnan(value_ranks)],
            self._y[np.isnan(value_ranks)],
            colors.disabled,
            size=4.5,
        )
        for shade_index in range(_SHADE_COUNT):
            color = theme.blend_colors(
                colors.accent, colors.positive, shade_index / (_SHADE_COUNT - 1)
            )
            self.add_points(
                self._x[shade_indices == shade_index],
                self._y[shade_indices == shade_index],
                color,
                size=4.5,
            )
        for y_index, column_index in enumerate(self._column_indices):
            if category := summary.find_top_category(column_index):
                self.add_text(self._x[y_index].max(), y_index, f" {category[:28]}", anchor=(0, 0.5))
        self.legend.set_entries(
            [
                (_("Low value"), colors.accent),
                (_("High value"), colors.positive),
                (_("Category (top answer named)"), colors.disabled),
            ]
        )

    def _find_nearest_point(self, x: float, y: float) -> tuple[int, int] | None:
        """Return `(column index, sample index)` of the point near `(x, y)`, or None."""
        if not self._x.size:
            return None
        pixel_width, pixel_height = self.plot.vb.viewPixelSize()
        distances = np.hypot((self._x - x) / pixel_width, (self._y - y) / pixel_height)
        y_index, sample_index = np.unravel_index(distances.argmin(), distances.shape)
        return (
            (self._column_indices[y_index], int(sample_index))
            if distances.min() < _HIT_RADIUS_PIXELS
            else None
        )

    def _format_tooltip(self, x: float, y: float) -> str:
        summary, point = self._summary, self._find_nearest_point(x, y)
        if not summary or not point:
            return ""
        return _("Row {number}: {statement}\n{change} points. Click to open this case.").format(
            number=get_row_number(summary.predictions.dataset, summary.row_indices[point[1]]),
            statement=summary.format_value(*point),
            change=format_points(summary.contributions.values[point[1], point[0]], True),
        )

    def _on_clicked(self, x: float, y: float) -> None:
        if self._summary and (point := self._find_nearest_point(x, y)):
            self.row_selected.emit(int(self._summary.row_indices[point[1]]))

    def _get_table_data(self) -> Sequence[Sequence[object]]:
        summary = self._summary
        assert summary
        row_numbers = (
            get_row_number(summary.predictions.dataset, row_index)
            for row_index in summary.row_indices
        )
        rows = zip(row_numbers, summary.contributions.values.tolist(), strict=True)
        return [
            (_("Row"), *summary.contributions.column_names),
            *((row_number, *contributions) for row_number, contributions in rows),
        ]


def _compute_jitter(x: FloatArray, x_range: float) -> FloatArray:
    """Return y offsets that spread points with similar `x` alternately up and down."""
    bin_indices = np.round(x / x_range * 120)
    order = np.argsort(bin_indices, kind="stable")
    ranks = np.empty(len(x))
    ranks[order] = np.arange(len(x)) - np.searchsorted(bin_indices[order], bin_indices[order])
    offsets = (ranks + 1) // 2 * (-1) ** ranks
    return 0.38 * np.tanh(offsets / 9)
