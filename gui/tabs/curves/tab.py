"""The Curves tab: ranking and calibration curves, probability bins and training diagnostics."""

from functools import cached_property, partial

from PySide6.QtWidgets import QWidget

from core.errors import UserError
from core.evaluation.confusion_counts import compute_confusion_counts
from core.evaluation.curves import CurveType, EvaluationCurves
from core.evaluation.predictions import PredictionSet
from core.i18n import _
from core.progress import Progress
from core.project.project import Project
from core.training.learning_curves import ScoreCurve, SearchHeatmap
from core.training.results import ModelResult
from gui import theme
from gui.base_page import ResultTab
from gui.project_store import ProjectStore
from gui.tabs.curves.charts import ModelCurves, draw_curves, get_curve_title
from gui.tabs.curves.learning_curves import DiagnosticPlot, DiagnosticsPanel
from gui.tabs.curves.probability_bins import ProbabilityBinsPanel
from gui.tabs.positive_class_selector import PositiveClassSelector
from gui.widgets.chart import Chart
from gui.widgets.controls import CheckBox, ComboBox, NumberField, SegmentedControl
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, clear_layout, make_column, make_field, make_row, wrap_layout

BINS_VIEW, TRAINING_VIEW = "bands", "training"
_CurvesResult = list[ModelCurves] | ScoreCurve | SearchHeatmap | str
"""Curves per model, a training diagnostic, or a message that says why there is neither."""


def _get_curve_texts(curve_type: CurveType) -> tuple[str, str, str]:
    """Return the short name, the score name and the help text of `curve_type`."""
    return {
        CurveType.ROC: (
            _("ROC"),
            _("AUC"),
            _("Each point is a threshold. The nearer the top left corner, the better the model."),
        ),
        CurveType.PRECISION_RECALL: (
            _("Precision–recall"),
            _("Average precision"),
            _("Finding more cases makes more flags wrong. Trust this view for a rare class."),
        ),
        CurveType.GAIN: (
            _("Gain"),
            _("Found in the top"),
            _("Work down the rows from the likeliest. The upper dashed line is a perfect model."),
        ),
        CurveType.LIFT: (
            _("Lift"),
            _("Lift in the top"),
            _("How many times more cases the likeliest rows hold than as many drawn at random."),
        ),
        CurveType.KS: (
            _("KS"),
            _("KS"),
            _("The widest gap between the shares of the two classes that one threshold flags."),
        ),
        CurveType.CALIBRATION: (
            _("Calibration"),
            _("Brier score"),
            _(
                "Each point is a group of rows. Below the dashed line the model is too sure of a "
                "case, and above it too doubtful. A lower Brier score is better."
            ),
        ),
    }[curve_type]


class CurvesTab(ResultTab[_CurvesResult]):
    """Plots an evaluation curve of the selected model, optionally overlaid with other models."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self.model_checkboxes: dict[str, CheckBox] = {}
        self._score_labels: dict[str, Label] = {}
        self._overlay_names: frozenset[str] = frozenset()
        self._top_k: int | None = None
        self.view_selector = SegmentedControl(
            _("Curve"),
            [
                *(
                    (curve_type, _get_curve_texts(curve_type)[0], get_curve_title(curve_type))
                    for curve_type in CurveType
                ),
                (BINS_VIEW, _("Bands"), _("Rows, actual rate and lift for each band of chance")),
                (TRAINING_VIEW, _("Training"), _("Would more rows or other settings help?")),
            ],
        )
        self.diagnostic_combo = ComboBox(
            _("Curve"), [(plot_type, plot_type.get_label()) for plot_type in DiagnosticPlot]
        )
        self.chart = Chart(get_curve_title(CurveType.ROC))
        self._lazy_views: dict[str, tuple[QWidget, ...]] = {}
        """Widgets of the other views, created on first use so that the tab opens without delay."""
        for signal in (self.view_selector.value_selected, self.diagnostic_combo.value_selected):
            signal.connect(lambda _value: self.refresh_view())
        self.view_selector.value_selected.connect(self.predictions_changed)
        self.progress_strip.cancel_button.clicked.connect(self._exit_training_view)
        self.main_card.add_items(make_row(self.view_selector, STRETCH))
        self.main_card.add_items(self.chart, stretch=1)
        self._build_inspector()

    def _build_inspector(self) -> None:
        self.positive_class_combo = PositiveClassSelector(self.store)
        self.top_k_field = NumberField(_("Rows at the top"), 1)
        self.top_k_field.value_edited.connect(self._set_top_k)
        self._top_k_row = make_field(_("Rows at the top"), self.top_k_field)
        self._score_name_label, self._help_label = (
            Label(role="small", color_role="muted"),
            Label(color_role="muted", wrap=True),
        )
        self._models_layout = make_column()
        header_layout = make_row(
            Label(_("Compare models"), "heading"), STRETCH, self._score_name_label
        )
        help_heading = Label(_("How to read it"), "heading")
        self._controls = wrap_layout(
            make_column(
                self._top_k_row,
                header_layout,
                self._models_layout,
                6,
                help_heading,
                self._help_label,
            )
        )
        self.inspector.add_items(
            self.positive_class_combo, self._controls, self.diagnostic_combo, STRETCH
        )

    @cached_property
    def bins_panel(self) -> ProbabilityBinsPanel:
        """The probability bins view, created on first access."""
        bins_panel = ProbabilityBinsPanel(self, self.store)
        self._add_lazy_view(BINS_VIEW, bins_panel.view, bins_panel.controls)
        return bins_panel

    @cached_property
    def diagnostics_panel(self) -> DiagnosticsPanel:
        """The training diagnostics view, created on first access."""
        panel = DiagnosticsPanel(self)
        panel.selection_changed.connect(self.refresh_view)
        self._add_lazy_view(TRAINING_VIEW, panel.chart, panel.controls)
        return panel

    def _add_lazy_view(self, view_key: str, figure: QWidget, controls: QWidget) -> None:
        self._lazy_views[view_key] = (figure, controls)
        self.main_card.add_items(figure, stretch=1)
        self.inspector.body_layout.insertWidget(self.inspector.body_layout.count() - 1, controls)
        for widget in self._lazy_views[view_key]:
            widget.hide()

    def get_predictions(self, project: Project) -> PredictionSet:
        return (
            project.result.validation
            if self.view_selector.get_value() == TRAINING_VIEW
            else project.evaluation_predictions
        )

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        # Stored for `compute_result`, which runs on a worker thread and must not access widgets.
        self._request = (
            self.diagnostic_combo.get_value()
            if self.view_selector.get_value() == TRAINING_VIEW
            else None
        )
        if self._request:
            return self.diagnostics_panel.get_cache_key(self._request, project)
        return (project.evaluation_predictions, project.required_run, project.policy)

    def compute_result(self, project: Project, progress: Progress) -> _CurvesResult:
        if plot_type := self._request:
            return self.diagnostics_panel.compute_result(plot_type, project, progress)
        try:
            EvaluationCurves.from_predictions(
                project.evaluation_predictions, project.decision_rule.positive_class
            )
        except UserError as error:
            # Returned, not raised, so the user can still select a positive class that has a curve.
            return str(error)
        models = []
        for result in progress.track_items(_get_comparable_results(project)):
            predictions, decision_rule = (
                project.get_evaluation_predictions(result),
                project.get_decision_rule(result),
            )
            # Caches the counts on `predictions`, for drawing the operating point.
            compute_confusion_counts(predictions, decision_rule)
            curves = EvaluationCurves.from_predictions(predictions, decision_rule.positive_class)
            models.append(ModelCurves(result.name, result.get_title(), curves, decision_rule))
        return models

    def display_result(self, project: Project, result: _CurvesResult) -> None:
        selected_view = self.view_selector.get_value()
        bins_panel = self.bins_panel if selected_view == BINS_VIEW else None
        for widgets, is_visible in (
            ((self.chart, self._controls), isinstance(selected_view, CurveType)),
            ((self.diagnostic_combo,), selected_view == TRAINING_VIEW),
            *(
                (widgets, selected_view == view_key)
                for view_key, widgets in self._lazy_views.items()
            ),
        ):
            for widget in widgets:
                widget.setVisible(is_visible)
        self.positive_class_combo.set_project(project, selected_view != TRAINING_VIEW)
        if selected_view == TRAINING_VIEW:
            assert not isinstance(result, list)
            self.headline.setText(
                self.diagnostics_panel.display_result(
                    self.diagnostic_combo.get_value(), project, result
                )
            )
        elif bins_panel:
            self.headline.setText(bins_panel.display_bins(project))
        elif isinstance(result, str):
            self.headline.setText(result)
            self.chart.clear_plot()
            self._controls.hide()
        else:
            assert isinstance(result, list)
            self._draw_curves(project, selected_view, result)

    def _exit_training_view(self) -> None:
        """Switch to the ROC view, because canceling hides the controls that select other views."""
        if self.view_selector.get_value() == TRAINING_VIEW:
            self.view_selector.select_value(CurveType.ROC)

    def _draw_curves(
        self, project: Project, curve_type: CurveType, models: list[ModelCurves]
    ) -> None:
        selected_model = next(model for model in models if model.name == project.result.name)
        top_k = min(
            self._top_k or max(1, round(selected_model.curves.row_count / 10)),
            selected_model.curves.row_count,
        )
        self.headline.setText(selected_model.curves.describe_curve(curve_type, top_k))
        displayed_models = [
            selected_model,
            *(
                model
                for model in models
                if model.name in self._overlay_names - {selected_model.name}
            ),
        ]
        colors = [theme.get_series_color(models.index(model) + 1) for model in displayed_models]
        draw_curves(
            self.chart,
            curve_type,
            displayed_models,
            [theme.get_colors().accent, *colors[1:]],
            top_k,
        )
        self._top_k_row.setVisible(curve_type in (CurveType.GAIN, CurveType.LIFT))
        self.top_k_field.set_value(top_k)
        self._score_name_label.setText(_get_curve_texts(curve_type)[1])
        notes = [_get_curve_texts(curve_type)[2]]
        if (
            len(selected_model.curves.predictions.model_subsets) > 1
            and curve_type is not CurveType.CALIBRATION
        ):
            notes.append(selected_model.curves.describe_folds())
        self._help_label.setText("\n\n".join(notes))
        if list(self.model_checkboxes) != [model.name for model in models]:
            self._build_model_list(models)
        for model in models:
            self.model_checkboxes[model.name].setChecked(model in displayed_models)
            self.model_checkboxes[model.name].setEnabled(model is not selected_model)
            self._score_labels[model.name].setText(model.curves.format_score(curve_type, top_k))

    def _build_model_list(self, models: list[ModelCurves]) -> None:
        clear_layout(self._models_layout)
        self.model_checkboxes = {model.name: CheckBox(model.title) for model in models}
        self._score_labels = {model.name: Label(role="strong") for model in models}
        for name, checkbox in self.model_checkboxes.items():
            checkbox.setMinimumWidth(60)
            checkbox.clicked.connect(partial(self._toggle_overlay, name))
            self._models_layout.addLayout(make_row(checkbox, STRETCH, self._score_labels[name]))

    def _toggle_overlay(self, name: str, _is_checked: bool = False) -> None:
        self._overlay_names ^= {name}
        self.refresh_view()

    def _set_top_k(self, row_count: float) -> None:
        self._top_k = int(row_count)
        self.refresh_view()


def _get_comparable_results(project: Project) -> list[ModelResult]:
    """Return the results evaluated on the same data subset as the selected result.

    Results with a `refit_source` are excluded unless selected.
    """
    return [
        result
        for result in project.required_run.results
        if project.get_evaluation_predictions(result).subset
        is project.evaluation_predictions.subset
        and (result is project.result or not result.refit_source)
    ]
