"""The editor of a categorical column's categories, or of the target's classes."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from core.i18n import _
from core.preprocessing.column_steps import MergeCategories, SetCategoryOrder, TreatAsMissing
from core.preprocessing.recipe import RecipeEdit
from core.preprocessing.row_filters import DropCategories, KeepCategories
from core.preprocessing.target_steps import OneVsRest
from gui.widgets.controls import Button, MenuButton
from gui.widgets.layout import make_column, make_row
from gui.widgets.table import DataTable, TableColumn

_MAX_VISIBLE_ROWS = 4


class CategoryEditor(QWidget):
    """Table of categories, with actions to rename, merge, reorder and filter the selected ones."""

    def __init__(self, apply_edit: Callable[[RecipeEdit, str], None]) -> None:
        super().__init__()
        self._apply_edit = apply_edit
        self._column_name, self._is_target = "", False
        self._categories: tuple[str, ...] = ()
        self.category_table = DataTable(_("Answers"))
        self.category_table.selectionModel().selectionChanged.connect(self._update_controls)
        self.name_edit = QLineEdit()
        self.name_edit.setAccessibleName(_("New name"))
        self.name_edit.returnPressed.connect(self._merge_selected)
        self.name_edit.textChanged.connect(self._update_controls)
        self.merge_button = Button(_("Rename"), self._merge_selected)
        self.more_button = MenuButton(_("More"), self.populate_menu)
        self.setLayout(
            make_column(
                self.category_table,
                make_row(self.name_edit, self.merge_button, self.more_button, spacing=6),
            )
        )

    def set_categories(
        self, column_name: str, category_counts: tuple[tuple[str, int], ...], is_target: bool
    ) -> None:
        """Display the `(category, row count)` pairs `category_counts` of the column `column_name`.

        A single selected category stays selected if the column and its set of categories are
        unchanged.
        """
        labels = tuple(label for label, _row_count in category_counts)
        previous_selection = (
            self.selected_categories
            if column_name == self._column_name and set(labels) == set(self._categories)
            else ()
        )
        self._column_name, self._categories, self._is_target = column_name, labels, is_target
        self.category_table.set_columns(
            [
                TableColumn(_("Class") if is_target else _("Answer"), labels, stretch=True),
                TableColumn(_("Rows"), [row_count for _label, row_count in category_counts]),
            ]
        )
        overflow_height = (
            max(0, len(labels) - _MAX_VISIBLE_ROWS)
            * self.category_table.verticalHeader().defaultSectionSize()
        )
        self.category_table.setFixedHeight(self.category_table.get_full_height() - overflow_height)
        if len(previous_selection) == 1:
            self.category_table.select_row(labels.index(previous_selection[0]))
        self.name_edit.clear()
        self._update_controls()

    @property
    def selected_categories(self) -> tuple[str, ...]:
        """The selected categories, in display order."""
        view_rows = {
            index.row() for index in self.category_table.selectionModel().selectedIndexes()
        }
        return tuple(
            self._categories[self.category_table.table_model.row_indices[view_row]]
            for view_row in sorted(view_rows)
        )

    def populate_menu(self, menu: QMenu) -> None:
        """Add the actions for the selected categories to `menu`. The selection must not be
        empty.
        """
        column_name, selected = self._column_name, self.selected_categories

        def add_action(text: str, edit: RecipeEdit, is_enabled: bool = True) -> None:
            menu.addAction(text, lambda: self._apply_edit(edit, text)).setEnabled(is_enabled)

        is_proper_subset = len(selected) < len(self._categories)
        if self._is_target:
            can_binarize = len(selected) == 1 and len(self._categories) > 2
            add_action(
                _("Predict it against all the rest"),
                OneVsRest.from_label(column_name, selected[0]),
                can_binarize,
            )
        else:
            current_index = self._categories.index(selected[0])
            unselected = [label for label in self._categories if label not in selected]
            for text, new_index in (
                (_("Move up in the order"), current_index - 1),
                (_("Move down in the order"), current_index + 1),
            ):
                order_step = SetCategoryOrder(
                    column_name, (*unselected[:new_index], *selected, *unselected[new_index:])
                )
                add_action(text, order_step, 0 <= new_index <= len(unselected))
            add_action(_("Use this order"), SetCategoryOrder(column_name, self._categories))
            menu.addSeparator()
            add_action(_("Treat as blank"), TreatAsMissing(column_name, selected), is_proper_subset)
        add_action(_("Drop these rows"), DropCategories(column_name, selected), is_proper_subset)
        add_action(
            _("Keep only these rows"), KeepCategories(column_name, selected), is_proper_subset
        )

    def _update_controls(self) -> None:
        selected = self.selected_categories
        self.name_edit.setEnabled(bool(selected))
        self.name_edit.setPlaceholderText(_("New name") if selected else _("Select some"))
        self.merge_button.setText(_("Merge") if len(selected) > 1 else _("Rename"))
        self.merge_button.setEnabled(
            len(selected) > 1 or bool(selected and self.name_edit.text().strip())
        )
        self.more_button.setEnabled(bool(selected))

    def _merge_selected(self) -> None:
        if self.merge_button.isEnabled():
            new_name = self.name_edit.text().strip() or " / ".join(self.selected_categories)[:60]
            description = (
                _("Merge answers") if len(self.selected_categories) > 1 else _("Rename an answer")
            )
            self._apply_edit(
                MergeCategories(self._column_name, self.selected_categories, new_name), description
            )
