"""The Import step: table selection, preview and read options."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from core.findings import Severity
from core.i18n import _
from core.io import sample_registry
from core.io.options import ReadOptions
from core.progress import Progress
from gui.base_page import WizardStep
from gui.page_requests import ImportFileRequest, ImportSampleRequest, ImportTextRequest, PageRequest
from gui.project_store import ProjectStore
from gui.steps.data_import.welcome import WelcomePanel
from gui.widgets import dialogs

if TYPE_CHECKING:
    from core.io.table import Table
    from core.preprocessing.recipe import Recipe
    from core.project.project import Project
    from core.splitting.split_config import DataSplitConfig


class ImportStep(WizardStep):
    """Wizard step that shows the welcome panel or, if the project has a table, its preview."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._has_table = not store.is_empty and store.project.table is not None
        if not self._has_table:
            self.headline.setText(_("Start with a table: one row per case, one column per fact."))
            self.welcome_panel = WelcomePanel(self.choose_file, self.paste_table, self.open_sample)
            self.main_card.add_items(self.welcome_panel, stretch=1)
            self.inspector.hide()
            return
        # Imported lazily: these need NumPy and Arrow, which startup does not load.
        from gui.steps.data_import.preview import TablePreview
        from gui.steps.data_import.read_options import ReadOptionsPanel

        self.preview = TablePreview(self._populate_menu)
        self.main_card.add_items(self.preview, stretch=1)
        self.options_panel = ReadOptionsPanel(self.inspector, self._reload_table)
        self.job.failed.connect(self._revert_controls)
        self.job.cancelled.connect(self._revert_controls)

    def refresh_view(self, project: Project) -> None:
        """Display the table of `project`, and disable Next while a finding is a question."""
        from core.io.table_summary import format_table_shape

        if (table := project.table) is None or not self._has_table:
            return
        self.headline.setText(
            _("{file}: {size}").format(file=table.name, size=format_table_shape(table))
        )
        self.preview.set_table(table)
        self.options_panel.set_table(table)
        has_question = any(finding.severity is Severity.QUESTION for finding in table.findings)
        self.set_next_button(
            blocking_reason=_("Answer the question on the right first.") if has_question else ""
        )

    def handle_request(self, request: PageRequest) -> None:
        """Create a project from the file, text or sample of `request` on a worker, and open it."""
        self.run_task(_("Reading…"), partial(_create_project, request), self.store.open_project)

    def choose_file(self) -> None:
        """Prompt for a table file and import it."""
        from core.io.loader import READABLE_SUFFIXES

        if path := dialogs.prompt_open_path(
            self, _("Open a table"), {_("Tables"): READABLE_SUFFIXES}
        ):
            self._confirm_discard(ImportFileRequest(path))

    def paste_table(self) -> None:
        """Import the clipboard text as a table, or show a warning if there is none."""
        if (text := QGuiApplication.clipboard().text()).strip():
            self._confirm_discard(ImportTextRequest(text))
        else:
            self.notice.set_message(
                _("Copy some cells in your spreadsheet first, with their header."), "warning"
            )

    def open_sample(self, key: str) -> None:
        """Import the bundled sample `key`."""
        self._confirm_discard(ImportSampleRequest(key))

    def _confirm_discard(self, request: PageRequest) -> None:
        self.store.discard_requested.emit(partial(self.handle_request, request))

    def _populate_menu(self, menu: QMenu) -> None:
        menu.addAction(_("Open a file…"), self.choose_file)
        menu.addAction(_("Paste cells"), self.paste_table)
        menu.addSeparator()
        for sample in sample_registry.list_samples():
            menu.addAction(sample.title, partial(self.open_sample, sample.key))

    def _reload_table(self, options: ReadOptions) -> None:
        from core.data_checks.runner import update_recipe_after_reload
        from core.io.column_names import find_renamed_columns
        from core.io.loader import reload_table

        project = self.store.project
        previous_table, split_config = project.table, project.split_config
        assert previous_table is not None

        def compute_changes(progress: Progress) -> tuple[Table, Recipe | None, DataSplitConfig]:
            table = reload_table(previous_table, options, progress)
            split_column = split_config.column
            split_column = split_column and find_renamed_columns(previous_table, table).get(
                split_column, split_column
            )
            recipe = update_recipe_after_reload(
                project.recipe, previous_table, table, progress.make_silent()
            )
            return table, recipe, replace(split_config, column=split_column)

        def apply_result(result: tuple[Table, Recipe | None, DataSplitConfig]) -> None:
            table, recipe, new_split_config = result
            updated_project = self.store.project.with_table(table, recipe).with_split_config(
                new_split_config
            )
            self.store.set_project(updated_project, _("Change how the file is read"))

        self.run_task(_("Reading…"), compute_changes, apply_result)

    def _revert_controls(self) -> None:
        """Reset the controls to the current table's options after a failed or cancelled reload."""
        self.refresh_view(self.store.project)


def _create_project(request: PageRequest, progress: Progress) -> Project:
    from core.data_checks.runner import make_default_recipe
    from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
    from core.io.loader import read_table, read_text
    from core.project.project import Project

    if isinstance(request, ImportFileRequest):
        return Project(read_table(request.path, progress=progress))
    if isinstance(request, ImportTextRequest):
        return Project(read_text(request.text, _("The pasted table"), progress=progress))
    assert isinstance(request, ImportSampleRequest)
    sample = sample_registry.get_sample_dataset(request.sample_key)
    table = sample.load_table()
    project = Project(table, make_default_recipe(table, sample.target_name))
    if not sample.is_classroom:
        return project
    split_config = replace(project.split_config, test_fraction=0)
    training_config = replace(project.training_config, model_names=("id3",))
    # As in textbooks, a leaf predicts its most frequent class.
    return Project(
        table,
        project.recipe,
        split_config,
        training_config,
        policy=DecisionPolicy(ThresholdStrategy.MOST_PROBABLE),
    )
