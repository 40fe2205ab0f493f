"""The pruning and depth sliders, with training and validation scores by tree size."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QWidget

from core import glossary
from core.formatting import format_count, format_fixed
from core.i18n import _
from core.inspection.complexity_curve import (
    ComplexityCurve,
    PruningMethod,
    compute_complexity_curve,
)
from gui import theme
from gui.jobs import Job
from gui.tree.controller import TreeController
from gui.widgets.chart import Chart
from gui.widgets.controls import Button
from gui.widgets.labels import Label
from gui.widgets.layout import KeyValueList, make_column, wrap_layout
from gui.widgets.notices import Notice, ProgressStrip


class PruningPanel(QWidget):
    """A complexity curve and a slider that replaces the tree with the pruned tree of a step."""

    def __init__(self, controller: TreeController, pruning_method: PruningMethod) -> None:
        super().__init__()
        self._controller, self._pruning_method = controller, pruning_method
        self._is_depth_mode = pruning_method is PruningMethod.DEPTH
        self._undo_text = (
            _("Change the depth") if self._is_depth_mode else _("Prune with the slider")
        )
        self._cache_key: object = None
        self._colors = theme.get_colors()
        self.complexity_curve: ComplexityCurve | None = None
        self.job = Job(self)
        self.notice = Notice(is_stacked=True)
        self.chart = Chart(_("Score at each size"))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.slider.setAccessibleName(self._undo_text)
        self.score_list = KeyValueList()
        self._show_scores()
        self.summary_label = Label(wrap=True)
        self.summary_label.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.summary_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.best_size_button = Button(_("Go to the best size"), self._select_best_size)
        note = _(
            "Each fold grows its own tree for the validation score."
            " Moving the slider replaces any edits by hand."
        )
        content_layout = make_column(
            self.slider,
            self.score_list,
            self.summary_label,
            self.best_size_button,
            Label(note, "small", "muted", wrap=True),
        )
        content_layout.insertWidget(0, self.chart, 1)
        self._content_widget = wrap_layout(content_layout)
        body_layout = make_column(ProgressStrip(self.job), self.notice)
        body_layout.addWidget(self._content_widget, 1)
        body_layout.addStretch()
        self.setLayout(body_layout)
        self.slider.valueChanged.connect(self._on_slider_changed)
        self.chart.clicked.connect(lambda x, _y: self.slider.setValue(round(x)))
        self.job.failed.connect(self.notice.show_error)
        self.job.cancelled.connect(self._on_job_cancelled)

    def update_view(self) -> None:
        """Recompute the curve if the run or base result changed; otherwise sync the slider."""
        project = self._controller.store.project
        run, base_result = project.required_run, self._controller.base_result
        if self._cache_key != (run.baseline, base_result):
            self._cache_key, self.complexity_curve = (run.baseline, base_result), None
            self._content_widget.hide()
            self.notice.set_message("")
            self.job.start_task(
                lambda progress: compute_complexity_curve(
                    run, base_result, self._pruning_method, progress
                ),
                self._draw_curve,
            )
        elif (
            self.complexity_curve
            and not self._controller.job.is_running
            and not self.slider.isSliderDown()
        ):
            self._sync_slider(self.complexity_curve)

    def _on_job_cancelled(self) -> None:
        self._cache_key = None
        self.notice.set_message(
            _("Stopped before this view was ready."), actions=[(_("Try again"), self.update_view)]
        )

    def _draw_curve(self, complexity_curve: ComplexityCurve) -> None:
        self.complexity_curve, chart, colors = complexity_curve, self.chart, self._colors
        metric, steps = (
            self._controller.store.project.required_run.training_config.metric,
            range(len(complexity_curve.limits)),
        )
        tree_sizes = (
            complexity_curve.limits if self._is_depth_mode else complexity_curve.leaf_counts
        )
        chart.clear_plot()
        title = _("Most questions on a path") if self._is_depth_mode else _("Leaves")
        chart.set_x_axis(
            title,
            lambda step: format_count(tree_sizes[round(step)]) if step in steps else "",
            (0, max(steps[-1], 1)),
        )
        chart.set_y_axis(metric.get_title(), lambda score: format_fixed(score, 2))
        chart.add_line(
            steps,
            metric.to_display_value(complexity_curve.training_scores),
            colors.muted,
            _("Training"),
            dashed=True,
        )
        chart.add_line(
            steps,
            metric.to_display_value(complexity_curve.validation_scores),
            colors.accent,
            _("Validation"),
        )
        chart.add_points(
            complexity_curve.best_step,
            metric.to_display_value(complexity_curve.validation_scores[complexity_curve.best_step]),
            colors.accent,
        )
        chart.data_provider = lambda: [
            (title, _("Training"), _("Validation")),
            *zip(
                tree_sizes,
                metric.to_display_value(complexity_curve.training_scores),
                metric.to_display_value(complexity_curve.validation_scores),
                strict=True,
            ),
        ]
        self._marker = chart.add_reference_line(0, color=colors.text, dashed=False)
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, steps[-1])
        self._sync_slider(complexity_curve)
        self._content_widget.show()

    def _sync_slider(self, complexity_curve: ComplexityCurve) -> None:
        tree = self._controller.annotated_tree.tree
        if tree.leaf_count != complexity_curve.leaf_counts[self.slider.value()]:
            with QSignalBlocker(self.slider):
                self.slider.setValue(complexity_curve.find_nearest_step(tree))
        self.slider.setEnabled(self._controller.is_editable)
        self.best_size_button.setEnabled(self._controller.is_editable)
        self._show_step_details(complexity_curve, self.slider.value())
        if not complexity_curve.matches_tree(self.slider.value(), tree):
            self.summary_label.setText(
                _("These are the scores of the slider's nearest tree. Move it to see that tree.")
            )

    def _show_step_details(self, complexity_curve: ComplexityCurve, step_index: int) -> None:
        metric = self._controller.store.project.required_run.training_config.metric
        self._marker.setValue(step_index)
        score_texts = (
            metric.format_score(curve_scores[step_index])
            for curve_scores in (
                complexity_curve.training_scores,
                complexity_curve.validation_scores,
            )
        )
        self._show_scores(format_count(complexity_curve.leaf_counts[step_index]), *score_texts)
        self.summary_label.setText(complexity_curve.describe_step(step_index))

    def _show_scores(
        self,
        leaf_count_text: str = "",
        training_score_text: str = "",
        validation_score_text: str = "",
    ) -> None:
        self.score_list.set_entries(
            [
                (_("Leaves"), leaf_count_text, glossary.get_definition("leaf")),
                (_("Training score"), training_score_text, glossary.get_definition("training")),
                (
                    _("Validation score"),
                    validation_score_text,
                    glossary.get_definition("validation"),
                ),
            ]
        )

    def _on_slider_changed(self, step_index: int) -> None:
        if complexity_curve := self.complexity_curve:
            self._show_step_details(complexity_curve, step_index)
            self._controller.replace_tree(
                self._undo_text, lambda: complexity_curve.get_pruned_tree(step_index)
            )

    def _select_best_size(self) -> None:
        if self.complexity_curve:
            with QSignalBlocker(self.slider):
                self.slider.setValue(self.complexity_curve.best_step)
            self._on_slider_changed(self.complexity_curve.best_step)
