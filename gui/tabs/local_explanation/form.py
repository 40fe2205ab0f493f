"""A form with an editor for each source column that the model uses."""

from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from core.errors import UserError
from core.i18n import _
from core.inspection.input_values import format_input_value, get_used_columns, parse_input_value
from core.inspection.local_explanation import ValuesByColumn
from core.io.table import Column
from core.preprocessing.dataset import Dataset
from gui import theme
from gui.widgets.controls import Button, ComboBox
from gui.widgets.labels import ElidedLabel
from gui.widgets.layout import clear_layout, make_column

_PAGE_SIZE = 40
"""Editors are created in pages, because a table may have thousands of columns."""
_MAX_COMBO_CATEGORIES = 300
"""A column with more categories gets a line edit instead of a combo box."""
_FIELD_WIDTH = 142


class FeatureValueForm(QWidget):
    """Edits one row's column values. `value_edited` carries the column name and the new value."""

    value_edited = Signal(str, float)
    validation_failed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, ComboBox | QLineEdit] = {}
        self._captions: dict[str, ElidedLabel] = {}
        self._dataset: Dataset | None = None
        self._columns: dict[str, Column] = {}
        self._values: tuple[ValuesByColumn, ValuesByColumn] = ({}, {})
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(0, 1)
        self.more_button = Button(_("Show more columns"), self._add_next_fields, "link")
        self.setLayout(make_column(self._grid, self.more_button))

    def set_values(
        self,
        dataset: Dataset,
        column_order: list[str],
        values: ValuesByColumn,
        original_values: ValuesByColumn,
    ) -> None:
        """Display `values` and highlight those that differ from `original_values`.

        `column_order` applies only when `dataset` changes, so that fields do not move during
        editing.
        """
        self._values = (values, original_values)
        if dataset is not self._dataset:
            columns = {column.name: column for column in get_used_columns(dataset)}
            self._dataset, self.fields, self._captions = dataset, {}, {}
            self._columns = {name: columns[name] for name in (*column_order, *columns)}
            clear_layout(self._grid)
            self._add_next_fields()
        self._update_fields()

    def _add_next_fields(self) -> None:
        for name in list(self._columns)[len(self.fields) :][:_PAGE_SIZE]:
            row_index = len(self.fields)
            self._captions[name], self.fields[name] = (
                ElidedLabel(name),
                self._make_editor(self._columns[name]),
            )
            self._grid.addWidget(self._captions[name], row_index, 0)
            self._grid.addWidget(self.fields[name], row_index, 1)
        self.more_button.setVisible(len(self.fields) < len(self._columns))
        self._update_fields()

    def _make_editor(self, column: Column) -> ComboBox | QLineEdit:
        editor: ComboBox | QLineEdit
        if 0 < len(column.labels) <= _MAX_COMBO_CATEGORIES:
            editor = ComboBox(column.name, [*enumerate(column.labels), (None, _("(blank)"))])
            editor.value_selected.connect(partial(self._on_category_selected, column.name))
        else:
            editor = QLineEdit(placeholderText=_("(blank)"))
            editor.setAccessibleName(column.name)
            editor.editingFinished.connect(partial(self._on_text_edited, column, editor))
        editor.setFixedWidth(_FIELD_WIDTH)
        return editor

    def _update_fields(self) -> None:
        values, original_values = self._values
        for name, editor in self.fields.items():
            value = values[name]
            if isinstance(editor, ComboBox):
                editor.set_value(None if np.isnan(value) else int(value))
            elif not (editor.hasFocus() and editor.isModified()):
                editor.setText(format_input_value(self._columns[name], value))
                editor.setCursorPosition(0)
            color_role = (
                "" if np.array_equal(value, original_values[name], equal_nan=True) else "accent"
            )
            if (caption := self._captions[name]).property("tone") != color_role:
                caption.set_color_role(color_role)
                caption.setFont(theme.make_font("strong" if color_role else "body"))

    def _on_category_selected(self, name: str, category_code: int | None) -> None:
        self.value_edited.emit(name, np.nan if category_code is None else category_code)

    def _on_text_edited(self, column: Column, line_edit: QLineEdit) -> None:
        line_edit.setModified(False)
        previous_text = format_input_value(column, self._values[0][column.name])
        if line_edit.text() == previous_text:
            return
        try:
            self.value_edited.emit(
                column.name,
                parse_input_value(column, line_edit.text(), self.locale().decimalPoint()),
            )
        except UserError as error:
            line_edit.setText(previous_text)
            self.validation_failed.emit(error)
