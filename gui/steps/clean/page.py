"""The Clean step: target selection, data checks and column cleaning."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from core import glossary
from core.data_checks.data_review import DataReview, build_data_review
from core.data_checks.runner import make_default_recipe, transfer_recipe
from core.evaluation.task_registry import get_task
from core.formatting import format_count
from core.i18n import _, ngettext
from core.io.reparse import change_column_type
from core.io.table import ColumnType, Table
from core.io.table_summary import format_row_count
from core.overwriting import check_not_source
from core.preprocessing.recipe import Recipe, RecipeEdit
from core.preprocessing.recipe_edits import ExcludeColumn, IncludeColumn
from core.preprocessing.row_filters import DropDuplicates
from core.progress import Progress
from core.project.project import Project
from gui.base_page import WizardStep
from gui.page_requests import PageRequest, SetTargetRequest
from gui.project_store import ProjectStore
from gui.steps.clean.column_list import ColumnList
from gui.steps.clean.distribution_chart import make_legend_entries
from gui.steps.clean.inspector import CleanInspector
from gui.widgets import dialogs
from gui.widgets.controls import Button, ComboBox
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, add_items, make_row
from gui.widgets.legend import Legend

_INSPECTOR_WIDTH = 352


class CleanStep(WizardStep):
    """Wizard step that edits the `Recipe` and displays its `DataReview`."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self.review: DataReview | None = None
        self._build_main_card()
        self.panels = CleanInspector(
            store, self.apply_edit, self._set_target, self._set_column_type
        )
        self.inspector.setFixedWidth(_INSPECTOR_WIDTH)
        self.inspector.add_items(self.panels, STRETCH)
        self.job.cancelled.connect(self._on_job_cancelled)
        self.job.failed.connect(self._revert_controls)

    def _build_main_card(self) -> None:
        self.target_combo = ComboBox(_("Outcome"))
        self.target_combo.setPlaceholderText(_("Choose a column"))
        self.target_combo.value_selected.connect(self._set_target)
        self.positive_class_combo = ComboBox(_("Class of interest"))
        self.positive_class_combo.value_selected.connect(self._set_positive_class)
        self._positive_class_label = Label(
            _("Class of interest"), tooltip=glossary.get_definition("positive")
        )
        target_label = Label(_("Predict"), "strong", tooltip=glossary.get_definition("outcome"))
        self.search_edit = QLineEdit(placeholderText=_("Find a column…"), clearButtonEnabled=True)
        self.search_edit.setAccessibleName(_("Find a column"))
        self.search_edit.setFixedWidth(150)
        self.search_edit.textChanged.connect(self._update_column_list)
        self.column_list = ColumnList()
        self.column_list.row_selected.connect(self._inspect_column)
        self.column_list.clicked.connect(
            lambda index: self._inspect_column(self.column_list.get_column_index(index))
        )
        self.column_list.column_toggled.connect(self._set_column_included)
        self.legend = Legend()
        drop_text = _("Drop duplicates")
        self.drop_duplicates_button = Button(
            drop_text, partial(self.apply_edit, DropDuplicates(), drop_text)
        )
        self.export_button = Button(_("Export cleaned table…"), self._export_cleaned_table)
        self.main_card.add_items(
            make_row(
                target_label,
                self.target_combo,
                8,
                self._positive_class_label,
                self.positive_class_combo,
                STRETCH,
                self.search_edit,
            )
        )
        self.main_card.add_items(self.column_list, stretch=1)
        footer_layout = make_row()
        footer_layout.addWidget(self.legend, 1, Qt.AlignmentFlag.AlignVCenter)
        add_items(footer_layout, self.drop_duplicates_button, self.export_button)
        self.main_card.add_items(footer_layout)

    def refresh_view(self, project: Project) -> None:
        """Display the cached review if the table and recipe are unchanged, or else recompute it."""
        table, recipe = project.table, project.recipe
        if table is None:
            return
        if self.review and (self.review.table, self.review.recipe) == (table, recipe):
            self.job.cancel_task()
            self._show_review(self.review)
            return
        self.set_next_button(blocking_reason=_("Checking…"))
        self.run_task(
            _("Checking the table…"),
            partial(build_data_review, table, recipe),
            self._on_review_computed,
        )

    def handle_request(self, request: PageRequest) -> None:
        """Set the target to the column that a `SetTargetRequest` names."""
        assert isinstance(request, SetTargetRequest)
        if (table := self.store.project.table) is not None:
            self._set_target(table[request.column_name].name)

    def apply_edit(self, edit: RecipeEdit, description: str) -> None:
        """Apply `edit` to the recipe, if there is one, as an undoable change named
        `description`.
        """
        if recipe := self.store.project.recipe:
            self.store.set_project(
                self.store.project.with_recipe(edit.apply_to_recipe(recipe)), description
            )

    def _on_review_computed(self, data_review: DataReview) -> None:
        project = self.store.project
        if data_review.table is not project.table or self._is_stale:
            return
        self.review = data_review
        if data_review.recipe == project.recipe:
            self._show_review(data_review)
        else:  # An edit can change which columns the data checks exclude.
            self.store.set_project(project.with_recipe(data_review.recipe))

    def _show_review(self, data_review: DataReview) -> None:
        recipe, question_count = data_review.recipe, len(data_review.questions)
        self.headline.setText(data_review.headline)
        self.notice.set_message(data_review.error_message, "warning")
        self.target_combo.set_options([(name, name) for name in data_review.table.names])
        self.target_combo.set_value(recipe and recipe.target_name)
        self.positive_class_combo.set_options([(name, name) for name in data_review.classes])
        self.positive_class_combo.setCurrentIndex(
            data_review.positive_class if data_review.classes else -1
        )
        for widget in (self._positive_class_label, self.positive_class_combo):
            widget.setVisible(bool(data_review.classes))
        for button in (self.drop_duplicates_button, self.export_button):
            button.setEnabled(bool(data_review.classes))
        self.legend.set_entries(make_legend_entries(data_review))
        self.panels.set_review(data_review)
        if (
            recipe
            and data_review.error_message
            and not data_review.distributions[recipe.target_name].category_counts
        ):
            # The column editor has the field that bins a numeric target.
            self.panels.inspect_column(recipe.target_name)
        self._update_column_list()
        if recipe is None:
            blocking_reason = _("Choose the column to predict.")
        elif question_count:
            blocking_reason = ngettext(
                "Answer the check-up's question first.",
                "Answer the check-up's {count} questions first.",
                question_count,
            ).format(count=format_count(question_count))
        else:
            blocking_reason = (
                _("Mend the problem above first.") if data_review.error_message else ""
            )
        self.set_next_button(blocking_reason=blocking_reason)

    def _update_column_list(self) -> None:
        if self.review:
            self.column_list.set_review(
                self.review, self.search_edit.text(), self.panels.column_name
            )

    def _inspect_column(self, column_index: int) -> None:
        if self.review:
            self.panels.inspect_column(self.review.table.columns[column_index].name)

    def _set_column_included(self, name: str, is_included: bool) -> None:
        description_template = _("Use “{column}”") if is_included else _("Leave out “{column}”")
        self.apply_edit(
            IncludeColumn(name) if is_included else ExcludeColumn(name),
            description_template.format(column=name),
        )

    def _set_positive_class(self, name: str) -> None:
        project = self.store.project.with_positive_class(name)
        self.store.set_project(project, _("Choose the class of interest"))

    def _set_target(self, name: str) -> None:
        table, recipe = self.store.project.table, self.store.project.recipe
        if table is None or (recipe and recipe.target_name == name):
            return

        def compute_changes(progress: Progress) -> Recipe:
            if recipe is None:
                return make_default_recipe(table, name, (), progress)
            return transfer_recipe(recipe, table, table, name, progress)

        def apply_result(result: Recipe) -> None:
            self.store.set_project(
                self.store.project.with_new_target(result), _("Choose the outcome")
            )

        self.panels.panel_selector.set_value("check-up")
        self.run_task(_("Checking the table…"), compute_changes, apply_result)

    def _set_column_type(self, name: str, column_type: ColumnType) -> None:
        previous_table, recipe = self.store.project.table, self.store.project.recipe
        if previous_table is None or previous_table[name].column_type is column_type:
            return

        def compute_changes(progress: Progress) -> tuple[Table, Recipe | None]:
            table = change_column_type(previous_table, name, column_type)
            transferred_recipe = recipe and transfer_recipe(
                recipe, previous_table, table, recipe.target_name, progress
            )
            return table, transferred_recipe

        def apply_result(result: tuple[Table, Recipe | None]) -> None:
            undo_text = _("Change the kind of “{column}”").format(column=name)
            self.store.set_project(self.store.project.with_table(*result), undo_text)

        self.run_task(_("Checking the table…"), compute_changes, apply_result)

    def _revert_controls(self) -> None:
        """Reset the controls to the project's values after a rejected change."""
        if self.review and (recipe := self.review.recipe):
            self.target_combo.set_value(recipe.target_name)
        self.panels.update_panels()

    def _on_job_cancelled(self) -> None:
        retry_actions = [(_("Check again"), lambda: self.refresh_view(self.store.project))]
        self.notice.set_message(
            _("The check-up was stopped before it finished."), "warning", retry_actions
        )
        self.set_next_button(blocking_reason=_("The check-up has to finish first."))

    def _export_cleaned_table(self) -> None:
        from core.preprocessing.cleaned_export import export_cleaned

        table, recipe = self.store.project.table, self.store.project.recipe
        assert table is not None and recipe is not None
        file_name = _("{file} cleaned").format(file=Path(table.name).stem) + ".xlsx"
        file_types = dialogs.get_spreadsheet_types()
        if path := dialogs.prompt_save_path(
            self, _("Export the cleaned table"), file_name, file_types
        ):
            saved_template = _("Saved {rows} to {file}.")
            source_tables = self.store.project.source_tables

            def write_cleaned(progress: Progress) -> int:
                check_not_source(path, source_tables)
                return export_cleaned(path, table, recipe, get_task, progress)

            self.store.run_task(
                _("Exporting…"),
                write_cleaned,
                lambda row_count: self.store.show_notification(
                    saved_template.format(rows=format_row_count(row_count), file=path.name)
                ),
            )
