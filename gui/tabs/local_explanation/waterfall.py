"""A waterfall chart of the column contributions from the base value to one row's probability."""

from collections.abc import Sequence

import numpy as np

from core.evaluation.confusion_counts import format_class_label
from core.evaluation.decision_rule import format_threshold
from core.formatting import format_percent, format_points
from core.i18n import _
from core.inspection.local_explanation import LocalExplanation
from gui import theme
from gui.widgets.chart import Chart

# isort: split
import pyqtgraph as pg

_BAR_THICKNESS = 0.62


class WaterfallChart(Chart):
    """Plots the steps of a `LocalExplanation` as horizontal bars."""

    def __init__(self) -> None:
        super().__init__(_("What moved the chance (Shapley values, in points)"))
        self.entries: list[tuple[str, float, str]] = []
        """`(label, exact value, formatted value)` for each bar."""
        self.tooltip_provider, self.data_provider = self._format_tooltip, self._get_table_data
        self.y_axis.max_label_width = 270
        self.plot.invertY()
        self.y_axis.setGrid(False)
        self.y_axis.setTextPen(theme.get_colors().text)

    def set_explanation(self, explanation: LocalExplanation) -> None:
        """Plot the base value, the contributions, the probability and the threshold, if any."""
        colors, steps = theme.get_colors(), explanation.build_steps()
        self.entries = [
            (_("A typical row"), explanation.base_value, format_percent(explanation.base_value, 1)),
            *(
                (step.label, step.contribution, format_points(step.rounded_contribution, True))
                for step in steps
            ),
            (_("This case"), explanation.probability, format_percent(explanation.probability, 1)),
        ]
        cumulative_values = np.cumsum(
            [explanation.base_value, *(step.contribution for step in steps)]
        )
        starts, ends = (
            np.array([0, *cumulative_values[:-1], 0]),
            np.append(cumulative_values, explanation.probability),
        )
        threshold = explanation.decision_rule.threshold
        x_max = 1.14 * max(ends.max(), min(threshold or 0, 1), 0.005)
        self.clear_plot()
        title = _("Chance of {answer}").format(
            answer=format_class_label(explanation.dataset, explanation.explained_class)
        )
        self.set_x_axis(title, format_percent, (min(ends.min(), 0), x_max))
        self.set_y_axis("", category_labels=[name for name, *_values in self.entries])
        self.plot.setYRange(-1.1, len(ends) - 0.4, padding=0)
        if threshold is not None:
            self.add_reference_line(x=threshold, color=colors.muted).setZValue(-5)
            threshold_label = _("Threshold {threshold}").format(
                threshold=format_threshold(threshold)
            )
            self.add_text(
                threshold, -0.85, threshold_label, anchor=(float(threshold > 0.8 * x_max), 0.5)
            )
        step_colors = (
            colors.positive if step.contribution > 0 else colors.negative for step in steps
        )
        bar_colors = [colors.disabled, *step_colors, colors.accent]
        bar_indices = np.arange(len(ends))
        for bar_index in bar_indices[:-1]:
            self.add_line(
                [ends[bar_index]] * 2, (bar_index, bar_index + 1), colors.outline, width=1
            )
        left, right = np.minimum(starts, ends), np.maximum(starts, ends)
        geometry = {"x0": left, "x1": right, "y": bar_indices, "height": _BAR_THICKNESS}
        self.add_item(pg.BarGraphItem(**geometry, brushes=bar_colors, pen=pg.mkPen(None)))
        for bar_index, (*_fields, formatted_value) in enumerate(self.entries):
            # An opaque background hides the threshold line behind the text.
            text_item = self.add_text(
                right[bar_index], bar_index, formatted_value, colors.text, (0, 0.5)
            )
            text_item.fill = pg.mkBrush(colors.card)
            text_item.setZValue(-1)

    def _format_tooltip(self, _x: float, y: float) -> str:
        if not 0 <= round(y) < len(self.entries):
            return ""
        name, _value, formatted_value = self.entries[round(y)]
        return f"{name}\n{formatted_value}"

    def _get_table_data(self) -> Sequence[Sequence[object]]:
        return [(_("Step"), _("Chance")), *((name, value) for name, value, _text in self.entries)]
