"""The run history tab: compare training runs, annotate them and restore their configuration."""

from PySide6.QtWidgets import QLineEdit

from core import formatting
from core.evaluation.predictions import PredictionSet
from core.i18n import _, ngettext
from core.progress import Progress
from core.project.project import Project
from core.project.run_comparison import (
    compare_runs,
    describe_test_access,
    format_timestamp,
    get_recommended_record,
    get_record_title,
)
from core.project.run_history import compute_table_fingerprint
from gui import theme
from gui.base_page import ResultTab
from gui.project_store import ProjectStore
from gui.widgets.controls import Button, CheckBox, ComboBox
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, make_row
from gui.widgets.table import DataTable, TableColumn

_MAX_VISIBLE_RUNS = 6


class RunHistoryTab(ResultTab[str]):
    """Lists the project's runs. The computed result is the current table's fingerprint."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self.run_table, self.details_table = (
            DataTable(_("Runs")),
            DataTable(_("Side by side"), word_wrap=True),
        )
        self.comparison_combo = ComboBox(_("Compare with"), caption=_("Compare with: {choice}"))
        self.differences_checkbox = CheckBox(_("Only what differs"), checked=True)
        self._details_title = Label(role="heading")
        self.main_card.add_items(
            self.run_table,
            4,
            make_row(
                self._details_title,
                STRETCH,
                self.differences_checkbox,
                self.comparison_combo,
                spacing=12,
            ),
        )
        self.main_card.add_items(self.details_table, stretch=1)
        self.note_edit = QLineEdit(placeholderText=_("Add a note…"))
        self.note_edit.setAccessibleName(_("Note"))
        self.restore_button = Button(_("Restore these choices"), self._restore_run_config)
        self._restore_hint_label, self._test_access_label = (
            Label(color_role="muted", wrap=True),
            Label(wrap=True),
        )
        self._title_label = self.inspector.add_heading("")
        self.inspector.add_items(self.note_edit, self.restore_button, self._restore_hint_label)
        self.inspector.add_heading(_("Final test"))
        self.inspector.add_items(self._test_access_label, STRETCH)
        self._selected_index = self._comparison_index = self._run_count = -1
        self.run_table.row_selected.connect(self._select_run)
        self.comparison_combo.value_selected.connect(self._set_comparison_run)
        self.differences_checkbox.clicked.connect(lambda: self.refresh_view())
        self.note_edit.editingFinished.connect(self._save_note)

    def get_predictions(self, project: Project) -> PredictionSet | None:
        return None

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        return (project.table,)

    def compute_result(self, project: Project, progress: Progress) -> str:
        return compute_table_fingerprint(project.table) if project.table else ""

    def display_result(self, project: Project, result: str) -> None:
        if self._run_count != len(project.history):
            self._run_count, self._selected_index = len(project.history), project.run_index
            self._comparison_index = project.run_index - 1
        headline = ngettext(
            "{runs} run is on record. The results on show are from run {number}.",
            "{runs} runs are on record. The results on show are from run {number}.",
            len(project.history),
        )
        self.headline.setText(
            headline.format(runs=len(project.history), number=project.run_index + 1)
        )
        self._draw_runs(project)
        self._draw_details(project)
        entry = project.history[self._selected_index]
        self._title_label.setText(_format_run_name(self._selected_index))
        if not self.note_edit.isModified():
            self.note_edit.setText(entry.note)
        if entry.fingerprint == result:
            self._restore_hint_label.setText(
                _("Takes its cleaning, split and settings again. Training then repeats its models.")
            )
        else:
            self._restore_hint_label.setText(
                _("Takes its cleaning, split and settings again. The data has changed since.")
            )
        no_access_text = (
            _("It has never been opened.") if project.has_test_set else _("No rows are locked.")
        )
        self._test_access_label.setText(
            "\n\n".join(map(describe_test_access, project.test_accesses)) or no_access_text
        )

    def _draw_runs(self, project: Project) -> None:
        history = project.history
        recommended_records = [get_recommended_record(entry) for entry in history]
        scores = [
            f"{entry.training_config.metric.get_title()}"
            f" {entry.training_config.metric.format_score(record.score)}"
            for entry, record in zip(history, recommended_records, strict=True)
        ]
        timestamps = [entry.timestamp for entry in history]
        columns = [
            TableColumn(_("Run"), list(range(1, len(history) + 1)), is_right_aligned=False),
            TableColumn(_("When"), timestamps, format_timestamp),
            TableColumn(_("Recommended"), list(map(get_record_title, recommended_records))),
            TableColumn(
                _("Validation score"),
                scores,
                sort_keys=[record.score for record in recommended_records],
            ),
            TableColumn(
                _("Seconds"), [entry.elapsed_seconds for entry in history], formatting.format_count
            ),
            TableColumn(_("Note"), [entry.note for entry in history], stretch=True),
        ]
        self.run_table.set_columns(columns, bold_row_index=project.run_index)
        self.run_table.select_row(self._selected_index)
        overflow_height = max(len(history) - _MAX_VISIBLE_RUNS, 0) * theme.ROW_HEIGHT
        self.run_table.setFixedHeight(self.run_table.get_full_height() - overflow_height)

    def _draw_details(self, project: Project) -> None:
        other_indices = [
            run_index
            for run_index in range(len(project.history))
            if run_index != self._selected_index
        ]
        displayed_indices = [
            self._selected_index,
            *([self._comparison_index] if self._comparison_index in other_indices else []),
        ]
        options = [
            (-1, _("No other run")),
            *((run_index, _format_run_name(run_index)) for run_index in other_indices),
        ]
        self.comparison_combo.set_options(
            options, displayed_indices[1] if displayed_indices[1:] else -1
        )
        self.comparison_combo.setVisible(bool(other_indices))
        self.differences_checkbox.setVisible(len(displayed_indices) > 1)
        self._details_title.setText(
            _("Side by side") if displayed_indices[1:] else _("What was done")
        )
        differences_only = len(displayed_indices) > 1 and self.differences_checkbox.isChecked()
        rows = compare_runs(
            [project.history[run_index] for run_index in displayed_indices], differences_only
        )
        self.details_table.set_columns(
            [
                TableColumn(title, [row[column_index] for row in rows], stretch=True)
                for column_index, title in enumerate(
                    [_("Fact"), *map(_format_run_name, displayed_indices)]
                )
            ]
        )

    def _select_run(self, run_index: int) -> None:
        self._save_note()
        self._comparison_index = (
            self._selected_index if run_index == self._comparison_index else self._comparison_index
        )
        self._selected_index = run_index
        self.refresh_view()

    def _set_comparison_run(self, run_index: int) -> None:
        self._comparison_index = run_index
        self.refresh_view()

    def _save_note(self) -> None:
        if self.note_edit.isModified():
            self.note_edit.setModified(False)
            self.store.set_project(
                self.store.project.with_note(self._selected_index, self.note_edit.text())
            )

    def _restore_run_config(self) -> None:
        self.store.set_project(
            self.store.project.restore_run_config(self._selected_index),
            _("Restore a run's choices"),
        )
        self.store.navigate_to("train")


def _format_run_name(run_index: int) -> str:
    return _("Run {number}").format(number=run_index + 1)
