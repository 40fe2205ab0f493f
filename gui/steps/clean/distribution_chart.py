"""The chart of one column's distribution by class."""

import numpy as np
from PySide6.QtCore import Qt

from core import formatting
from core.arrays import FloatArray
from core.data_checks.data_review import DataReview
from core.data_checks.distribution import Distribution
from core.i18n import _
from core.io.table import Column, ColumnType
from core.io.table_summary import format_row_count
from gui.steps.clean.column_list import get_class_colors, get_stacking_order
from gui.widgets.chart import Chart

_MAX_LEGEND_ENTRIES = 8
_CHART_HEIGHT, _VERTICAL_PADDING, _BAR_HEIGHT = 236, 100, 19


class DistributionChart(Chart):
    """Stacked bar chart. Categorical columns use horizontal bars, so that their labels are
    legible.
    """

    def __init__(self) -> None:
        super().__init__(_("Distribution"))

    def set_column(self, review: DataReview, column: Column) -> None:
        """Plot the distribution of `column` from `review`."""
        distribution, colors = review.distributions[column.name], get_class_colors(review)
        classes, totals = review.class_names or (_("Rows"),), distribution.counts.sum(axis=1)
        self.clear_plot()
        self.set_title(column.name)
        is_horizontal = bool(distribution.category_counts)
        centers, width = self._configure_axes(column, distribution, is_horizontal)
        baseline = np.zeros(len(centers))
        for class_index in get_stacking_order(colors) if len(centers) else ():
            counts = distribution.counts[:, class_index]
            bars = self.add_bars(
                centers, counts, width, colors[class_index], classes[class_index], baseline
            )
            if is_horizontal:
                bars.setOpts(x=None, x0=baseline, width=counts, y0=None, y=centers, height=width)
            baseline = baseline + counts
        self.legend.set_entries(make_legend_entries(review))

        def format_tooltip(x: float, y: float) -> str:
            if not len(centers):
                return ""
            # Keyboard navigation moves along x in both orientations.
            bar_index = int(
                np.abs(centers - (y if is_horizontal and self.underMouse() else x)).argmin()
            )
            line_template = _("{answer}: {count} ({share})")
            class_lines = [
                line_template.format(
                    answer=name,
                    count=formatting.format_count(row_count),
                    share=formatting.format_percent(row_count / totals[bar_index]),
                )
                for name, row_count in zip(
                    review.class_names, distribution.counts[bar_index], strict=False
                )
                if row_count
            ]
            return "\n".join(
                [
                    distribution.bar_labels[bar_index],
                    format_row_count(totals[bar_index]),
                    *class_lines[:_MAX_LEGEND_ENTRIES],
                ]
            )

        self.tooltip_provider = format_tooltip
        self.data_provider = lambda: [
            (column.name, *classes),
            *(
                (name, *counts)
                for name, counts in zip(
                    distribution.bar_labels, distribution.counts.tolist(), strict=True
                )
            ),
            (_("Blanks"), *distribution.missing_counts.tolist()),
        ]

    def _configure_axes(
        self, column: Column, distribution: Distribution, is_horizontal: bool
    ) -> tuple[FloatArray, float]:
        """Configure the axes and the widget height, and return `(bar centers, bar width)`."""
        count_range = (0, 1.05 * distribution.counts.sum(axis=1).max(initial=1))
        positions = np.arange(len(distribution.bar_labels), dtype=float)
        self.setFixedHeight(
            _VERTICAL_PADDING + _BAR_HEIGHT * max(3, len(positions))
            if is_horizontal
            else _CHART_HEIGHT
        )
        if is_horizontal:
            elide_text = self.fontMetrics().elidedText
            self.set_x_axis(_("Rows"), formatting.format_count, count_range)
            self.set_y_axis(
                "",
                category_labels=[
                    elide_text(name, Qt.TextElideMode.ElideRight, 130)
                    for name in distribution.bar_labels[::-1]
                ],
            )
            return positions[::-1], 0.75
        self.set_y_axis(_("Rows"), formatting.format_count, count_range)
        if distribution.bin_edges is None:
            self.set_x_axis(column.name, category_labels=distribution.bar_labels)
            return positions, 0.8
        formatter = formatting.format_date if column.column_type is ColumnType.DATE else None
        self.set_x_axis(
            column.name,
            formatter,
            (float(distribution.bin_edges[0]), float(distribution.bin_edges[-1])),
        )
        bin_width = float(distribution.bin_edges[1] - distribution.bin_edges[0])
        return distribution.bin_edges[:-1] + bin_width / 2, 0.88 * bin_width


def make_legend_entries(review: DataReview) -> list[tuple[str, str]]:
    """Return `(class name, color)` pairs: only the positive class above `_MAX_LEGEND_ENTRIES`."""
    entries = list(zip(review.class_names, get_class_colors(review), strict=False))
    return entries if len(entries) <= _MAX_LEGEND_ENTRIES else [entries[review.positive_class]]
