"""The Summary tab: key metrics, findings and the leaderboard."""

import math
from functools import partial

import numpy as np

from core import formatting
from core.evaluation.metrics import Metric
from core.evaluation.predictions import DataSubset
from core.findings import Finding
from core.glossary import get_definition
from core.i18n import _
from core.progress import Progress
from core.project.leaderboard import LeaderboardRow, build_leaderboard, format_row_notes
from core.project.project import Project
from core.project.summary_metrics import KeyMetric
from core.project.summary_text import ModelSummary, build_model_summary
from core.training.config_summary import summarize_params
from core.training.search_bounds import SearchBoundaryHit, find_boundary_hits
from gui import theme
from gui.base_page import ResultTab
from gui.project_store import ProjectStore
from gui.widgets.chart import Chart
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import (
    STRETCH,
    CollapsibleSection,
    KeyValueList,
    clear_layout,
    make_column,
    make_frame,
    make_row,
)
from gui.widgets.notices import FindingList, NoticeActions
from gui.widgets.table import DataTable, TableColumn

_MAX_VISIBLE_ROWS = 8


class SummaryTab(ResultTab[tuple[ModelSummary, list[LeaderboardRow]]]):
    """Summarizes the selected model and compares it with the other models of the run."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._metrics_layout = make_row(spacing=10)
        self.table = DataTable(_("Leaderboard"))
        self.chart = Chart(_("How steady is each score?"))
        self.main_card.add_items(self._metrics_layout)
        self.main_card.add_heading(_("Leaderboard"))
        self.main_card.add_items(self.table)
        self.main_card.add_items(self.chart, stretch=1)
        self.summary_label = Label(wrap=True)
        self.finding_list, self.params_list = FindingList(), KeyValueList()
        self._params_section = CollapsibleSection(
            self.params_list, title=_("This model's settings")
        )
        self.inspector.add_heading(_("The verdict"))
        self.inspector.add_items(
            self.summary_label, 4, self.finding_list, self._params_section, STRETCH
        )
        self._leaderboard: list[LeaderboardRow] = []
        self.table.row_selected.connect(self._select_model)

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        return (
            project.run,
            project.evaluation_predictions,
            project.result,
            project.policy,
            project.test_accesses,
        )

    def compute_result(
        self, project: Project, progress: Progress
    ) -> tuple[ModelSummary, list[LeaderboardRow]]:
        return build_model_summary(project, progress.make_subrange(0, 0.7)), build_leaderboard(
            project, progress.make_subrange(0.7, 1)
        )

    def display_result(
        self, project: Project, result: tuple[ModelSummary, list[LeaderboardRow]]
    ) -> None:
        summary, self._leaderboard = result
        self.headline.setText(summary.headline)
        self._draw_key_metrics(summary.key_metrics)
        self._draw_table(project)
        self._draw_chart(project)
        self.summary_label.setText("\n\n".join(summary.sentences))
        self.finding_list.set_findings(summary.findings, partial(self._get_actions, project))
        params = summarize_params(project.result.learner_name, project.result.params)
        self.params_list.set_entries(params)
        self._params_section.setVisible(bool(params))

    def _draw_key_metrics(self, key_metrics: tuple[KeyMetric, ...]) -> None:
        clear_layout(self._metrics_layout)
        for key_metric in key_metrics:
            metric_layout = make_column(
                ElidedLabel(key_metric.title, "small", "muted", key_metric.definition),
                Label(key_metric.value, "figure"),
                Label(key_metric.detail, "small", "muted", wrap=True),
                STRETCH,
                spacing=0,
            )
            self._metrics_layout.addWidget(make_frame("note", metric_layout, (12, 8)), 1)

    def _draw_table(self, project: Project) -> None:
        rows, metric = self._leaderboard, project.required_run.training_config.metric
        muted_color = theme.get_colors().muted

        def get_row_color(index: int) -> str | None:
            return muted_color if rows[index].result is project.required_run.baseline else None

        def make_rate_column(title: str, values: list[float], glossary_key: str) -> TableColumn:
            return TableColumn(
                title,
                np.array(values),
                formatting.format_percent,
                get_definition(glossary_key),
                color_provider=get_row_color,
            )

        scores = metric.to_display_value(np.array([row.score for row in rows]))
        score_stds = np.array([row.score_std for row in rows])
        columns = [
            TableColumn(
                _("Model"), [row.result.get_title() for row in rows], color_provider=get_row_color
            ),
            TableColumn(
                metric.get_title(),
                scores,
                formatting.format_fixed,
                metric.get_definition(),
                color_provider=get_row_color,
            ),
            TableColumn(
                _("Spread"),
                score_stds,
                _format_std,
                get_definition("spread"),
                color_provider=get_row_color,
            ),
            make_rate_column(
                Metric("recall", rows[0].average).get_title(),
                [row.recall for row in rows],
                "recall",
            ),
            make_rate_column(
                Metric("precision", rows[0].average).get_title(),
                [row.precision for row in rows],
                "precision",
            ),
            make_rate_column(_("Accuracy"), [row.accuracy for row in rows], "accuracy"),
            TableColumn(
                _("Remark"),
                [format_row_notes(project.required_run, row) for row in rows],
                stretch=True,
                color_provider=lambda _index: muted_color,
            ),
        ]
        if not np.isfinite(score_stds).any():
            del columns[2]
        selected_index = next(
            index for index, row in enumerate(rows) if row.result is project.result
        )
        self.table.set_columns(columns, bold_row_index=selected_index)
        self.table.select_row(selected_index)
        overflow_height = max(len(rows) - _MAX_VISIBLE_ROWS, 0) * theme.ROW_HEIGHT
        self.table.setFixedHeight(self.table.get_full_height() - overflow_height)

    def _draw_chart(self, project: Project) -> None:
        metric, colors = project.required_run.training_config.metric, theme.get_colors()
        ranked_rows = [row for row in self._leaderboard[:-1] if row.result.is_ranked]
        displayed_rows = ranked_rows[:_MAX_VISIBLE_ROWS][::-1]
        self.chart.clear_plot()
        self.chart.set_x_axis(metric.get_title(), formatting.format_fixed)
        self.chart.set_y_axis(
            "", category_labels=[row.result.get_title() for row in displayed_rows]
        )
        y_positions = np.arange(len(displayed_rows))
        fold_scores = [
            (score, index)
            for index, row in enumerate(displayed_rows)
            for score in row.result.fold_scores
        ]
        fold_points = np.array([pair for pair in fold_scores if math.isfinite(pair[0])]).reshape(
            -1, 2
        )
        if len(fold_points) > len(displayed_rows):
            self.chart.add_points(
                metric.to_display_value(fold_points[:, 0]),
                fold_points[:, 1],
                colors.accent_mid,
                _("One fold"),
                9,
            )
        validation_scores = metric.to_display_value(
            np.array([row.result.score for row in displayed_rows])
        )
        self.chart.add_points(
            validation_scores, y_positions, colors.accent, _("Cross-validation score"), 14
        )
        if project.evaluation_predictions.subset is DataSubset.TEST:
            test_scores = metric.to_display_value(np.array([row.score for row in displayed_rows]))
            self.chart.add_points(
                test_scores, y_positions, colors.text, _("Final test"), 14
            ).setSymbol("d")
        # If all scores are equal, auto-ranging would extend the axis to an AUC of 1.5.
        left, right = self.chart.plot.vb.childrenBounds()[0] or (0, 1)
        if len(validation_scores) and right - left < 1e-9:
            self.chart.set_x_axis(
                metric.get_title(), formatting.format_fixed, (left - 0.01, right + 0.0005)
            )

    def _get_actions(self, project: Project, finding: Finding) -> NoticeActions:
        if finding.code != "edge":
            return ()
        boundary_hits = find_boundary_hits(project.result, project.required_run.training_config)
        boundary_hit = next(
            hit for hit in boundary_hits if hit.hyperparameter.name == finding.column
        )
        return [(_("Widen the search"), partial(self._widen_search, boundary_hit))]

    def _widen_search(self, boundary_hit: SearchBoundaryHit) -> None:
        project = self.store.project
        self.store.set_project(
            project.with_training_config(boundary_hit.extend_search(project.training_config)),
            _("Widen the search"),
        )
        self.store.navigate_to("train")

    def _select_model(self, index: int) -> None:
        name = self._leaderboard[index].result.name
        if self.store.project.required_run.find_result(name):
            self.store.select_result(name)


def _format_std(score_std: float) -> str:
    return (
        f"± {formatting.format_fixed(score_std)}"
        if math.isfinite(score_std)
        else formatting.UNDEFINED
    )
