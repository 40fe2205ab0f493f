"""The Train and tune step."""

import time
from dataclasses import dataclass
from functools import cached_property

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedLayout

from core import formatting
from core.evaluation.task_registry import get_task
from core.i18n import _, ngettext
from core.learners.base import DataShape
from core.learners.registry import LEARNERS
from core.preprocessing.dataset import Dataset
from core.progress import Progress
from core.project.project import Project
from core.project.run_history import compute_table_fingerprint
from core.splitting.split import Split
from core.training.results import TrainingRun
from core.training.search_space import build_search_space
from core.training.time_estimates import (
    describe_training_estimate,
    estimate_remaining_seconds,
    format_time_estimate,
)
from core.training.trainer import (
    TrainingEstimate,
    TrainingProgressEvent,
    estimate_training,
    train_models,
)
from gui.base_page import WizardStep
from gui.jobs import Job
from gui.project_store import ProjectStore
from gui.steps.train.learner_list import HyperparameterEditor, LearnerList
from gui.steps.train.objective_selector import ObjectiveSelector
from gui.steps.train.options import TrainingOptionsPanel
from gui.steps.train.progress import TrainingProgressView
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, make_column, make_scroll_area


@dataclass(frozen=True)
class _PreparedTraining:
    cache_key: tuple[object, ...]
    dataset: Dataset
    split: Split
    estimate: TrainingEstimate


@dataclass
class _ActiveTraining:
    project: Project
    start_time: float
    expected_seconds: float = 0.0
    progress_fraction: float = 0.0
    partial_run: TrainingRun | None = None


class TrainStep(WizardStep):
    """Wizard step that edits the `TrainingConfig`, estimates the duration and runs the training."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self.objective_selector, self.learner_list = ObjectiveSelector(store), LearnerList(store)
        self.options_panel, self.params_editor = (
            TrainingOptionsPanel(store),
            HyperparameterEditor(store),
        )
        config_layout = make_column(
            Label(_("What matters most?"), "heading"),
            self.objective_selector,
            Label(_("Models to compare"), "heading"),
            self.learner_list,
            STRETCH,
        )
        self._stack = QStackedLayout()
        self.main_card.add_items(self._stack, stretch=1)
        self._config_view = make_scroll_area(config_layout)
        self._stack.addWidget(self._config_view)
        self.inspector.add_items(self.options_panel, self.params_editor)
        self.params_editor.hide()
        self._active_training: _ActiveTraining | None = None
        self._prepared: _PreparedTraining | None = None
        self._has_estimate_error = False
        self._estimate_job = Job(self)
        self._countdown_timer = QTimer(self, interval=500)
        self._countdown_timer.timeout.connect(self._show_remaining_time)
        self._estimate_job.failed.connect(self._on_estimate_failed)
        self.learner_list.params_requested.connect(self._open_params_editor)
        self.params_editor.closed.connect(lambda: self._open_params_editor(""))
        self.job.progress_changed.connect(self._on_progress_changed)
        self.job.cancelled.connect(self._on_training_interrupted)
        self.job.failed.connect(self._on_training_interrupted)

    @cached_property
    def progress_view(self) -> TrainingProgressView:
        """The progress view, created on first use because its chart would delay opening the
        page.
        """
        view = TrainingProgressView()
        self._stack.addWidget(view)
        return view

    def refresh_view(self, project: Project) -> None:
        """Update the controls and, unless training is running, start a new time estimate."""
        if project.recipe is None:
            return
        self.objective_selector.set_project(project)
        self.learner_list.set_config(project.training_config)
        self.options_panel.set_config(project.training_config)
        if self._active_training:
            return
        self.set_next_button(_("Train again") if project.run else _("Train"))
        previous = self._prepared
        self._estimate_job.start_task(
            lambda _progress: _prepare_training(project, previous), self._show_estimate
        )

    def advance_step(self) -> None:
        """Start training. `finished` is emitted when it succeeds."""
        project, previous = self.store.project, self._prepared
        self._estimate_job.cancel_task()
        self.notice.set_message("")
        self._active_training = _ActiveTraining(project, time.monotonic())
        self.inspector.setEnabled(False)
        self._config_view.setEnabled(False)

        def run_training(progress: Progress) -> TrainingRun:
            prepared = _prepare_training(project, previous)
            progress.emit_partial_result(prepared)
            return train_models(prepared.dataset, prepared.split, project.training_config, progress)

        self.run_task(
            _("Training…"), run_training, self._on_training_finished, self._on_partial_result
        )

    def _show_estimate(self, prepared: _PreparedTraining) -> None:
        task = get_task(prepared.dataset.target_encoding)
        self._prepared, training_config = (
            prepared,
            self.store.project.training_config.restrict_to_task(task),
        )
        self.learner_list.show_task(task)
        self.options_panel.show_task(task)
        dataset, split, estimate = prepared.dataset, prepared.split, prepared.estimate
        if self._has_estimate_error:
            self.notice.set_message("")
        self._has_estimate_error = False
        model_count = len(training_config.model_names) * len(training_config.balancing.methods)
        headline = ngettext(
            "Ready to train {models} model on {rows} rows, in {time}.",
            "Ready to train {models} models on {rows} rows, in {time}.",
            model_count,
        )
        row_count = len(split.train_indices)
        seconds = estimate.estimate_seconds(training_config)
        self.headline.setText(
            headline.format(
                models=model_count,
                rows=formatting.format_count(row_count),
                time=format_time_estimate(seconds),
            )
        )
        self.options_panel.estimate_label.setText(
            describe_training_estimate(estimate, training_config)
        )
        if learner := LEARNERS.get(self.params_editor.learner_name):
            shape = DataShape(
                estimate.search_folds.row_count, len(dataset.features), len(dataset.classes)
            )
            self.params_editor.set_config(
                training_config, build_search_space(learner, training_config, shape)
            )

    def _on_estimate_failed(self, error: BaseException) -> None:
        self._has_estimate_error = True
        self.notice.show_error(error)
        self.headline.setText(_("Choose what to train."))
        self.options_panel.estimate_label.setText("")
        self.set_next_button(_("Train"), _("Mend this first."))

    def _open_params_editor(self, learner_name: str) -> None:
        self.options_panel.setVisible(not learner_name)
        self.params_editor.setVisible(bool(learner_name))
        self.params_editor.learner_name = learner_name
        if learner_name:
            self.params_editor.set_learner(learner_name)
            self.refresh_view(self.store.project)

    def _on_partial_result(self, partial_result: object) -> None:
        assert self._active_training is not None
        if isinstance(partial_result, _PreparedTraining):
            training_config = self._active_training.project.training_config.restrict_to_task(
                get_task(partial_result.dataset.target_encoding)
            )
            self._active_training.expected_seconds = partial_result.estimate.estimate_seconds(
                training_config
            )
            self.progress_view.reset_rows(partial_result.estimate, training_config.metric)
            self._stack.setCurrentIndex(1)
            self._countdown_timer.start()
            self._show_remaining_time()
        elif isinstance(partial_result, TrainingProgressEvent):
            self.progress_view.apply_event(partial_result)
        elif isinstance(partial_result, TrainingRun):
            self._active_training.partial_run = partial_result
            self.progress_view.show_ranking(partial_result)

    def _on_progress_changed(self, fraction: float, _message: str) -> None:
        if self._active_training:
            self._active_training.progress_fraction = fraction

    def _show_remaining_time(self) -> None:
        if training := self._active_training:
            remaining_seconds = estimate_remaining_seconds(
                training.expected_seconds,
                time.monotonic() - training.start_time,
                training.progress_fraction,
            )
            self.headline.setText(
                _("Training: {time} left.").format(time=format_time_estimate(remaining_seconds))
            )

    def _on_training_finished(self, run: TrainingRun) -> None:
        self._finish_training(run)
        self.finished.emit()

    def _on_training_interrupted(self, *error: object) -> None:
        run = self._active_training.partial_run if self._active_training else None
        self._finish_training(run)
        if run and not error:
            message = ngettext(
                "Stopped. The {n} model that had finished is kept.",
                "Stopped. The {n} models that had finished are kept.",
                len(run.results),
            )
            show_action = (_("Show the results"), self.finished.emit)
            self.notice.set_message(message.format(n=len(run.results)), actions=[show_action])

    def _finish_training(self, run: TrainingRun | None) -> None:
        training, self._active_training = self._active_training, None
        self._countdown_timer.stop()
        self._stack.setCurrentIndex(0)
        self._config_view.setEnabled(True)
        self.inspector.setEnabled(True)
        if training and run:
            self.store.set_project(self.store.project.with_run(run, training.project), _("Train"))
        else:
            self.refresh_view(self.store.project)


def _prepare_training(project: Project, previous: _PreparedTraining | None) -> _PreparedTraining:
    """Return the dataset, split and estimate, reusing the data of `previous` if its key matches."""
    cache_key = (project.table, project.recipe, project.split_config)
    is_cached = previous is not None and previous.cache_key == cache_key
    dataset, split = (
        (previous.dataset, previous.split) if previous and is_cached else project.prepare_data()
    )
    assert project.table is not None
    # Cache the fingerprint here: the run history needs it on the main thread when training ends.
    compute_table_fingerprint(project.table)
    return _PreparedTraining(
        cache_key, dataset, split, estimate_training(dataset, split, project.training_config)
    )
