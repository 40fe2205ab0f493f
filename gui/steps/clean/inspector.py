"""The inspector of the Clean step."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from core.data_checks.data_review import DataReview
from core.findings import Finding
from core.formatting import format_count
from core.i18n import _
from core.io.table import ColumnType
from core.preprocessing.recipe import RecipeEdit
from core.preprocessing.recipe_edits import CompositeEdit, RemoveStep, SetKnownBeforeTarget
from core.training.config import BalancingMethod
from gui.project_store import ProjectStore
from gui.steps.clean.column_editor import ColumnEditor
from gui.steps.clean.finding_list import PagedFindingList
from gui.widgets.controls import Button, SegmentedControl
from gui.widgets.labels import Label
from gui.widgets.layout import (
    add_items,
    clear_layout,
    make_column,
    make_divider,
    make_row,
    wrap_layout,
)
from gui.widgets.notices import NoticeActions


class CleanInspector(QWidget):
    """Switches between three panels: the data checks, the column editor and the cleaning steps."""

    def __init__(
        self,
        store: ProjectStore,
        apply_edit: Callable[[RecipeEdit, str], None],
        set_target: Callable[[str], None],
        set_column_type: Callable[[str, ColumnType], None],
    ) -> None:
        super().__init__()
        self._store, self._apply_edit, self._set_target = store, apply_edit, set_target
        self._review: DataReview | None = None
        self.column_name: str | None = None
        self.panel_selector = SegmentedControl(
            _("Panel"), [(key, "") for key in ("check-up", "column", "steps")]
        )
        self.panel_selector.value_selected.connect(self.update_panels)
        self._summary_label = Label(color_role="muted", wrap=True)
        self._suggestions_layout, self._steps_layout = make_column(), make_column()
        self.exclude_all_button = Button(_("No to all"), self._exclude_leakage_candidates)
        self.finding_list = PagedFindingList(self._get_actions)
        self.column_editor = ColumnEditor(apply_edit, set_column_type)
        self.undo_buttons: list[Button] = []
        summary_row = make_row()
        summary_row.addWidget(self._summary_label, 1)
        summary_row.addWidget(self.exclude_all_button)
        self._panels = {
            "check-up": wrap_layout(
                make_column(summary_row, self._suggestions_layout, self.finding_list)
            ),
            "column": self.column_editor,
            "steps": wrap_layout(self._steps_layout),
        }
        self.setLayout(make_column(self.panel_selector, *self._panels.values()))
        self.exclude_all_button.hide()
        self.update_panels()

    def set_review(self, review: DataReview) -> None:
        """Update all panels from `review`."""
        self._review = review
        self._update_checks_panel(review)
        self._update_steps_panel(review)
        self.update_panels()

    def inspect_column(self, name: str) -> None:
        """Show the column editor for the column `name`."""
        self.column_name = name
        self.panel_selector.set_value("column")
        self.update_panels()

    def _update_checks_panel(self, review: DataReview) -> None:
        clear_layout(self._suggestions_layout)
        for name in review.suggested_targets:
            text = _("{column}: {contents}").format(
                column=name, contents=review.column_summaries[name]
            )
            text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, 280)
            self._suggestions_layout.addWidget(Button(text, partial(self._set_target, name)))
        if review.recipe is None:
            suggestion_text = _(
                "These columns have a few answers each, so one of them may be your outcome:"
            )
            summary = (
                suggestion_text
                if review.suggested_targets
                else _("Choose the outcome, and the check-up starts.")
            )
        elif review.questions:
            summary = _("A column that is filled in later makes a model look better than it is.")
        elif review.findings:
            summary = _("Nothing here stops you. Each fix is optional, and can be undone.")
        else:
            summary = _("No identifiers, leaks, duplicates or odd values were found.")
        self._summary_label.setText("" if review.error_message else summary)
        self.exclude_all_button.setVisible(len(review.questions) > 1)
        self.finding_list.set_findings(review.findings)

    def _update_steps_panel(self, review: DataReview) -> None:
        clear_layout(self._steps_layout)
        self.undo_buttons = []
        for step, description in zip(
            review.recipe.steps if review.recipe else (), review.changes, strict=True
        ):
            undo_button = Button(
                _("Undo"), partial(self._apply_edit, RemoveStep(step), _("Remove a step")), "link"
            )
            undo_button.setAccessibleDescription(description)
            step_row = make_row()
            step_row.addWidget(Label(description, wrap=True), 1)
            step_row.addWidget(undo_button)
            add_items(self._steps_layout, step_row, make_divider())
            self.undo_buttons.append(undo_button)
        if review.changes:
            note = _("Fills, caps and pools are worked out from training rows only.")
        else:
            note = _(
                "No cleaning steps yet, and none is needed: blanks and categories are handled for "
                "you. Select a column to add one."
            )
        self._steps_layout.addWidget(Label(note, color_role="muted", wrap=True))

    def update_panels(self) -> None:
        """Update the panel titles and show the selected panel."""
        review = self._review
        finding_count, change_count = (
            (len(review.findings), len(review.changes)) if review else (0, 0)
        )
        titles = {
            "check-up": _("Check-up ({count})").format(count=format_count(finding_count))
            if finding_count
            else _("Check-up"),
            "column": _("Column"),
            "steps": _("Steps ({count})").format(count=format_count(change_count))
            if change_count
            else _("Steps"),
        }
        for key, panel in self._panels.items():
            self.panel_selector.get_button(key).setText(titles[key])
            panel.setVisible(key == self.panel_selector.get_value() and review is not None)
        if review and self.panel_selector.get_value() == "column":
            names = review.table.names
            self.column_editor.set_column(
                review, self.column_name if self.column_name in names else names[0]
            )

    def _get_actions(self, finding: Finding) -> NoticeActions:
        if finding.code == "imbalance":  # Its fix changes the training config, not the recipe.
            is_balancing = self._store.project.training_config.balancing is not BalancingMethod.NONE
            label = (
                BalancingMethod.NONE.get_label() if is_balancing else _("Compare ways of balancing")
            )
            balancing = BalancingMethod.NONE if is_balancing else BalancingMethod.COMPARE
            return [(label, partial(self._set_balancing, balancing, label))]
        return [
            (fix.label, partial(self._apply_edit, fix.change, fix.label)) for fix in finding.fixes
        ]

    def _set_balancing(self, balancing: BalancingMethod, description: str) -> None:
        project = self._store.project
        self._store.set_project(
            project.with_training_config(replace(project.training_config, balancing=balancing)),
            description,
        )
        self._store.show_notification(
            _("Set for the Train step: {choice}.").format(choice=description)
        )

    def _exclude_leakage_candidates(self) -> None:
        questions = self._review.questions if self._review else []
        edits = tuple(SetKnownBeforeTarget(str(finding.column), False) for finding in questions)
        self._apply_edit(CompositeEdit(edits), _("No to all"))
