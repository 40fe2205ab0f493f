"""The live view of a training run."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QGridLayout, QProgressBar, QWidget

from core import formatting
from core.evaluation.metrics import Metric
from core.i18n import _
from core.training.model_ranking import rank_results
from core.training.results import TrainingRun
from core.training.trainer import TrainingEstimate, TrainingJob, TrainingProgressEvent
from gui import theme
from gui.widgets.chart import Chart
from gui.widgets.labels import Label
from gui.widgets.layout import clear_layout, make_column, make_scroll_area

_ROW_HEIGHT = 30
_MAX_VISIBLE_ROWS = 8


@dataclass(frozen=True)
class _ProgressRow:
    task: TrainingJob
    rank_label: Label
    progress_bar: QProgressBar
    status_label: Label


class TrainingProgressView(QWidget):
    """A progress bar, rank and score for each model, above a chart of the trial scores."""

    def __init__(self) -> None:
        super().__init__()
        self.progress_rows: list[_ProgressRow] = []
        self.chart = Chart(_("Every trial so far"))
        self._metric = Metric()
        self._trial_scores: list[tuple[int, float]] = []
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, theme.SPACING, 0)
        self._grid.setHorizontalSpacing(theme.PADDING)
        self._grid.setVerticalSpacing(0)
        self._grid.setColumnStretch(2, 1)
        self._grid.setColumnMinimumWidth(0, 14)
        self._grid.setColumnMinimumWidth(3, 130)
        self._scroll_area = make_scroll_area(self._grid)
        body_layout = make_column(Label(_("Leaderboard"), "heading"), self._scroll_area, 4)
        body_layout.addWidget(self.chart, 1)
        self.setLayout(body_layout)
        # Trials arrive in bursts, so the timer coalesces their redraws.
        self._redraw_timer = QTimer(self, singleShot=True, interval=150)
        self._redraw_timer.timeout.connect(self._draw_trials)

    def reset_rows(self, estimate: TrainingEstimate, metric: Metric) -> None:
        """Create one progress row per task of `estimate`, and clear the trials."""
        clear_layout(self._grid)
        self.progress_rows, self._trial_scores, self._metric = [], [], metric
        for row_index, task in enumerate(estimate.jobs):
            progress_bar = QProgressBar(textVisible=False)
            progress_bar.setAccessibleName(task.get_title())
            progress_row = _ProgressRow(
                task, Label(role="strong"), progress_bar, Label(_("Waiting"), color_role="muted")
            )
            progress_bar.setValue(0)
            progress_row.status_label.setAlignment(
                Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            )
            for column_index, widget in enumerate(
                (
                    progress_row.rank_label,
                    Label(task.get_title()),
                    progress_bar,
                    progress_row.status_label,
                )
            ):
                widget.setMinimumHeight(0 if widget is progress_bar else _ROW_HEIGHT)
                self._grid.addWidget(widget, row_index, column_index)
            self.progress_rows.append(progress_row)
        self._scroll_area.setFixedHeight(
            _ROW_HEIGHT * min(len(self.progress_rows), _MAX_VISIBLE_ROWS) + 2
        )
        self._draw_trials()

    def apply_event(self, event: TrainingProgressEvent) -> None:
        """Display the failure, progress fraction or trial score that `event` reports."""
        progress_row = self.progress_rows[event.job_index]
        if event.has_failed:
            progress_row.status_label.setText(_("Failed"))
            progress_row.status_label.set_color_role("bad")
        elif event.fraction is not None:
            progress_row.progress_bar.setValue(round(100 * event.fraction))
            progress_row.status_label.setText(_("Done") if event.fraction == 1 else _("Training…"))
            self._scroll_area.ensureWidgetVisible(progress_row.progress_bar)
        elif event.trial and math.isfinite(event.trial.score):
            self._trial_scores.append((event.job_index, event.trial.score))
            if not self._redraw_timer.isActive():
                self._redraw_timer.start()

    def show_ranking(self, run: TrainingRun) -> None:
        """Display the rank and score of each result of `run`."""
        rows_by_model = {
            (progress_row.task.learner_name, progress_row.task.balancing): progress_row
            for progress_row in self.progress_rows
        }
        for rank, result in enumerate(rank_results(run.results), 1):
            progress_row = rows_by_model[result.learner_name, result.balancing]
            progress_row.rank_label.setText(formatting.format_count(rank))
            progress_row.status_label.setText(
                f"{self._metric.get_title()} {self._metric.format_score(result.score)}"
            )
            progress_row.status_label.setFont(theme.make_font("strong" if rank == 1 else "body"))
            progress_row.status_label.set_color_role("accent" if rank == 1 else "")

    def _draw_trials(self) -> None:
        self.chart.clear_plot()
        self.chart.set_x_axis(
            _("Trial"), formatting.format_count, (0, max(len(self._trial_scores), 10) + 1)
        )
        self.chart.set_y_axis(
            self._metric.get_title(),
            formatting.format_fixed,
            None if self._trial_scores else (0, 1),
        )
        if not self._trial_scores:
            return
        task_indices, scores = np.array(self._trial_scores).T
        trial_numbers, to_display_value = (
            np.arange(1, len(scores) + 1),
            self._metric.to_display_value,
        )
        best_scores = to_display_value(np.maximum.accumulate(scores))
        self.chart.add_line(
            trial_numbers, best_scores, theme.get_colors().muted, _("Best so far"), 1, dashed=True
        )
        for task_index in np.unique(task_indices).astype(int):
            task_mask, title = (
                task_indices == task_index,
                self.progress_rows[task_index].task.get_title(),
            )
            self.chart.add_points(
                trial_numbers[task_mask],
                to_display_value(scores[task_mask]),
                theme.get_series_color(task_index),
                title,
                9,
            )
