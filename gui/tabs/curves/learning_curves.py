"""The learning curve, validation curve and search heatmap of the Curves tab."""

from enum import StrEnum

import numpy as np
from PySide6.QtCore import QObject, Signal

from core import formatting
from core.errors import UserError
from core.evaluation.metrics import Metric
from core.i18n import _
from core.learners.base import Hyperparameter
from core.learners.registry import LEARNERS
from core.progress import Progress
from core.project.project import Project
from core.training.learning_curves import (
    ScoreCurve,
    SearchHeatmap,
    build_search_heatmap,
    compute_learning_curve,
    compute_validation_curve,
    get_varied_hyperparameters,
)
from core.training.results import ModelResult
from gui import theme
from gui.widgets.chart import Chart
from gui.widgets.controls import ComboBox
from gui.widgets.labels import Label
from gui.widgets.layout import make_column, wrap_layout

_MAX_LABELED_CELLS = 120


class DiagnosticPlot(StrEnum):
    """A kind of training diagnostic plot."""

    LEARNING = "learning"
    VALIDATION = "validation"
    SEARCH = "search"

    def get_label(self) -> str:
        """Return the translated name of the plot."""
        return {
            DiagnosticPlot.LEARNING: _("Would more rows help? (learning curve)"),
            DiagnosticPlot.VALIDATION: _("One setting (validation curve)"),
            DiagnosticPlot.SEARCH: _("Map of the search"),
        }[self]

    def get_description(self) -> str:
        """Return the translated help text of the plot."""
        return {
            DiagnosticPlot.LEARNING: _(
                "The same settings, trained on fewer and fewer rows. While the validation line"
                " still climbs at the right, more rows would help."
            ),
            DiagnosticPlot.VALIDATION: _(
                "One setting moves while the others stay. Where the training line climbs and the"
                " validation line turns, the model has begun to memorise."
            ),
            DiagnosticPlot.SEARCH: _(
                "Each cell is the best trial with those values, averaged over the folds. A broad"
                " strong patch means that the exact choice matters little."
            ),
        }[self]


class DiagnosticsPanel(QObject):
    """Provides `chart` for the tab's main card and `controls` for its inspector."""

    selection_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.first_param_combo, self.second_param_combo = (
            ComboBox(_("Setting")),
            ComboBox(_("Second setting")),
        )
        self.chart = Chart(DiagnosticPlot.LEARNING.get_label())
        self._default_providers = self.chart.tooltip_provider, self.chart.data_provider
        self._description_label = Label(color_role="muted", wrap=True)
        self.controls = wrap_layout(
            make_column(self.first_param_combo, self.second_param_combo, self._description_label)
        )
        self._selected_params: list[str | None] = [None, None]
        self.first_param_combo.value_selected.connect(lambda name: self._select_param(0, name))
        self.second_param_combo.value_selected.connect(lambda name: self._select_param(1, name))

    def get_cache_key(self, plot_type: DiagnosticPlot, project: Project) -> tuple[object, ...]:
        """Return the values on which the result of `compute_result` depends."""
        return (
            plot_type,
            project.result.model,
            *self._get_selected_params(plot_type, project.result),
        )

    def compute_result(
        self, plot_type: DiagnosticPlot, project: Project, progress: Progress
    ) -> ScoreCurve | SearchHeatmap | str:
        """Return the data of `plot_type`, or a message if it is unavailable for the model."""
        run, result = project.required_run, project.result
        first_param, second_param = self._get_selected_params(plot_type, result)
        try:
            if plot_type is DiagnosticPlot.LEARNING:
                return compute_learning_curve(run, result, progress)
            if first_param is None:
                return _(
                    "{model} has no such settings to show. Choose another model above."
                ).format(model=result.get_title())
            if plot_type is DiagnosticPlot.VALIDATION:
                return compute_validation_curve(run, result, first_param, progress)
            return build_search_heatmap(run, result, first_param, second_param)
        except UserError as error:
            return str(error)

    def display_result(
        self, plot_type: DiagnosticPlot, project: Project, result: ScoreCurve | SearchHeatmap | str
    ) -> str:
        """Draw `result`, update the controls and return the headline."""
        options = [
            (param.name, param.title) for param in _list_hyperparameters(plot_type, project.result)
        ]
        first_param, second_param = self._get_selected_params(plot_type, project.result)
        for combo, param in (
            (self.first_param_combo, first_param),
            (self.second_param_combo, second_param),
        ):
            combo.set_options(options, param and param.name)
            combo.setVisible(param is not None)
        self._description_label.setText(plot_type.get_description())
        chart = self.chart
        chart.tooltip_provider, chart.data_provider = self._default_providers
        chart.clear_plot()
        chart.set_title(plot_type.get_label())
        metric = project.required_run.training_config.metric
        if isinstance(result, ScoreCurve):
            _draw_score_curve(chart, result, metric, first_param, project.result)
        elif isinstance(result, SearchHeatmap) and first_param:
            _draw_search_heatmap(chart, result, metric, first_param, second_param)
        else:
            chart.set_x_axis("", value_range=(0, 1))
            chart.set_y_axis("", value_range=(0, 1))
            chart.add_text(0.5, 0.5, str(result), anchor=(0.5, 0.5))
            return str(result)
        return result.description

    def _select_param(self, index: int, name: str) -> None:
        self._selected_params[index] = name
        self.selection_changed.emit()

    def _get_selected_params(
        self, plot_type: DiagnosticPlot, result: ModelResult
    ) -> tuple[Hyperparameter | None, Hyperparameter | None]:
        remaining = _list_hyperparameters(plot_type, result)
        selected_params: list[Hyperparameter | None] = []
        for name in self._selected_params:
            matches = [param for param in remaining if param.name == name] or remaining
            selected_params.append(matches[0] if matches else None)
            remaining = [param for param in remaining if param is not selected_params[-1]]
        return selected_params[0], selected_params[
            1
        ] if plot_type is DiagnosticPlot.SEARCH else None


def _list_hyperparameters(plot_type: DiagnosticPlot, result: ModelResult) -> list[Hyperparameter]:
    if plot_type is DiagnosticPlot.LEARNING or result.learner_name not in LEARNERS:
        return []
    varied_params = get_varied_hyperparameters(result)
    if plot_type is DiagnosticPlot.SEARCH:
        return varied_params
    return [
        *varied_params,
        *(
            param
            for param in LEARNERS[result.learner_name].get_hyperparameters()
            if param not in varied_params
        ),
    ]


def _draw_score_curve(
    chart: Chart,
    curve: ScoreCurve,
    metric: Metric,
    hyperparameter: Hyperparameter | None,
    result: ModelResult,
) -> None:
    colors = theme.get_colors()
    if hyperparameter:
        x = np.arange(len(curve.x_values))
        chart.set_x_axis(
            hyperparameter.title,
            category_labels=[hyperparameter.format_value(value) for value in curve.x_values],
        )
        chart.add_reference_line(
            x=curve.x_values.index(result.params[hyperparameter.name]), label=_("This model")
        )
    else:
        x = np.array(curve.x_values)
        chart.set_x_axis(_("Rows learned from"), formatting.format_count, (0, x[-1] * 1.03))
    chart.set_y_axis(metric.get_title(), formatting.format_fixed)
    training_scores, validation_scores = (
        metric.to_display_value(curve.training_scores),
        metric.to_display_value(curve.validation_scores),
    )
    chart.add_band(
        x, validation_scores - curve.validation_std, validation_scores + curve.validation_std
    )
    for scores, color, name, is_dashed in (
        (validation_scores, colors.accent, _("Validation rows, with spread"), False),
        (training_scores, colors.muted, _("Training rows"), True),
    ):
        chart.add_line(x, scores, color, name, dashed=is_dashed)
        chart.add_points(x, scores, color)


def _draw_search_heatmap(
    chart: Chart,
    heatmap: SearchHeatmap,
    metric: Metric,
    x_param: Hyperparameter,
    y_param: Hyperparameter | None,
) -> None:
    colors, finite_cells = theme.get_colors(), np.argwhere(np.isfinite(heatmap.scores))
    column_labels = [x_param.format_value(value) for value in heatmap.x_values]
    row_labels = [y_param.format_value(value) if y_param else " " for value in heatmap.y_values]
    chart.set_x_axis(x_param.title, category_labels=column_labels)
    chart.set_y_axis(y_param.title if y_param else "", category_labels=row_labels)
    # Color by rank, so that one very low score does not compress the color scale of the others.
    unique_scores = np.unique(heatmap.scores[np.isfinite(heatmap.scores)])
    for row, column in finite_cells:
        score = heatmap.scores[row, column]
        rank_fraction = (np.searchsorted(unique_scores, score) + 1) / len(unique_scores)
        fill_color = theme.blend_colors(colors.accent_soft, colors.accent, float(rank_fraction**2))
        chart.add_bars(column, 0.94, 0.96, fill_color, base=row - 0.47)
        if len(finite_cells) <= _MAX_LABELED_CELLS:
            chart.add_text(
                column,
                row,
                metric.format_score(score),
                theme.get_text_color(fill_color),
                (0.5, 0.5),
            )

    def format_tooltip(x: float, y: float) -> str:
        row, column = round(y), round(x)
        if not (0 <= row < len(row_labels) and 0 <= column < len(column_labels)):
            return ""
        lines = [f"{x_param.title}: {column_labels[column]}"]
        lines += [f"{y_param.title}: {row_labels[row]}"] if y_param else []
        return "\n".join(
            [*lines, f"{metric.get_title()}: {metric.format_score(heatmap.scores[row, column])}"]
        )

    chart.tooltip_provider = format_tooltip
    chart.data_provider = lambda: [
        [x_param.title, *column_labels],
        *(
            [name, *metric.to_display_value(scores)]
            for name, scores in zip(row_labels, heatmap.scores, strict=True)
        ),
    ]
