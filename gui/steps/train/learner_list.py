"""The list of learners to train, and the editor of one learner's hyperparameters."""

import re
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QLocale, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from core.errors import UserError
from core.evaluation.task import Task
from core.i18n import _
from core.learners.base import Hyperparameter, ParamGrid
from core.learners.registry import LEARNERS
from core.training.config import (
    MODEL_NAMES,
    TrainingConfig,
    get_model_description,
    get_model_title,
    list_supported_models,
)
from gui import theme
from gui.project_store import ProjectStore
from gui.widgets.controls import Button, CheckBox
from gui.widgets.labels import ElidedLabel, Label, set_tooltip
from gui.widgets.layout import STRETCH, add_items, clear_layout, make_column, make_row
from gui.widgets.notices import Notice

_ROW_HEIGHT = 36


class LearnerList(QWidget):
    """A check box per model. Emits `params_requested` with the name of the learner to edit."""

    params_requested = Signal(str)

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self._store = store
        self.checkboxes = {name: CheckBox(get_model_title(name)) for name in MODEL_NAMES}
        self.params_buttons: dict[str, Button] = {}
        self._grid = grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(theme.PADDING)
        grid.setVerticalSpacing(0)
        grid.setColumnStretch(1, 1)
        for row_index, (name, checkbox) in enumerate(self.checkboxes.items()):
            checkbox.clicked.connect(self._on_learner_toggled)
            grid.setRowMinimumHeight(row_index, _ROW_HEIGHT)
            grid.addWidget(checkbox, row_index, 0)
            grid.addWidget(
                ElidedLabel(get_model_description(name), color_role="muted"), row_index, 1
            )
            if name in LEARNERS and LEARNERS[name].get_hyperparameters():
                self.params_buttons[name] = Button(
                    "", partial(self.params_requested.emit, name), "link"
                )
                accessible_name = _("Settings of {model}").format(model=get_model_title(name))
                self.params_buttons[name].setAccessibleName(accessible_name)
                grid.addWidget(self.params_buttons[name], row_index, 2)

    def set_config(self, training_config: TrainingConfig) -> None:
        """Update the check boxes and the hyperparameter links from `training_config`."""
        for name, checkbox in self.checkboxes.items():
            checkbox.setChecked(name in training_config.model_names)
        for name, button in self.params_buttons.items():
            button.setText(
                _("Own settings") if name in training_config.param_grids else _("Settings")
            )

    def show_task(self, task: Task) -> None:
        """Show only the models that `task` supports. Hidden models keep their check state."""
        supported_models = list_supported_models(task)
        for row_index, name in enumerate(self.checkboxes):
            is_supported = name in supported_models
            self._grid.setRowMinimumHeight(row_index, _ROW_HEIGHT if is_supported else 0)
            for column_index in range(self._grid.columnCount()):
                item = self._grid.itemAtPosition(row_index, column_index)
                if item and (widget := item.widget()):
                    widget.setVisible(is_supported)

    def _on_learner_toggled(self) -> None:
        model_names = tuple(
            name for name, checkbox in self.checkboxes.items() if checkbox.isChecked()
        )
        training_config = replace(self._store.project.training_config, model_names=model_names)
        self._store.set_project(
            self._store.project.with_training_config(training_config), _("Change the models")
        )


class HyperparameterEditor(QWidget):
    """One field per hyperparameter. An empty field shows the default search values."""

    closed = Signal()

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self._store = store
        self.learner_name = ""
        self.fields: dict[str, QLineEdit] = {}
        self.notice = Notice(is_stacked=True)
        self._title_label, self._fields_layout = (
            Label(role="heading", wrap=True),
            make_column(spacing=3),
        )
        hint = _("Type one value to fix a setting, or several with semicolons to search them.")
        self.reset_button = Button(_("Reset"), self._reset_params, "link")
        self.done_button = Button(_("Done"), self.closed.emit, "link")
        header_layout = make_row(spacing=12)
        header_layout.addWidget(self._title_label, 1)
        add_items(header_layout, self.reset_button, self.done_button)
        self.setLayout(
            make_column(
                header_layout,
                Label(hint, color_role="muted", wrap=True),
                self.notice,
                self._fields_layout,
                STRETCH,
            )
        )

    def set_learner(self, learner_name: str) -> None:
        """Create empty fields for the hyperparameters of `learner_name`."""
        self.learner_name, self.fields = learner_name, {}
        self._title_label.setText(get_model_title(learner_name))
        self.notice.set_message("")
        clear_layout(self._fields_layout)
        for hyperparameter in LEARNERS[learner_name].get_hyperparameters():
            line_edit = self.fields[hyperparameter.name] = QLineEdit()
            line_edit.setAccessibleName(hyperparameter.title)
            examples = _("For example: {values}").format(
                values=_format_param_values(hyperparameter, hyperparameter.examples)
            )
            set_tooltip(line_edit, f"{hyperparameter.name}\n{examples}")
            line_edit.editingFinished.connect(partial(self._on_field_edited, hyperparameter))
            add_items(
                self._fields_layout, Label(hyperparameter.title, "small", wrap=True), line_edit, 3
            )

    def set_config(self, training_config: TrainingConfig, param_grid: ParamGrid) -> None:
        """Display the custom values of `training_config`, with `param_grid` as placeholder text."""
        custom_grid = training_config.param_grids.get(self.learner_name, {})
        self.reset_button.setEnabled(
            bool(custom_grid) or self.learner_name in training_config.exact_grid_learners
        )
        for hyperparameter in LEARNERS[self.learner_name].get_hyperparameters():
            line_edit = self.fields[hyperparameter.name]
            line_edit.setPlaceholderText(
                _format_param_values(hyperparameter, param_grid.get(hyperparameter.name, ()))
            )
            if not line_edit.isModified():
                line_edit.setText(
                    _format_param_values(hyperparameter, custom_grid.get(hyperparameter.name, ()))
                )

    def _on_field_edited(self, hyperparameter: Hyperparameter) -> None:
        line_edit = self.fields.get(hyperparameter.name)
        if line_edit is None or not line_edit.isModified():
            return
        # A comma may be a decimal separator, so it separates values only before whitespace.
        tokens = [
            token.strip() for token in re.split(r"[;；，]|,\s", line_edit.text()) if token.strip()
        ]
        try:
            values = hyperparameter.parse_values(map(_delocalize_number, tokens))
        except UserError as error:
            self.notice.show_error(error)
            return
        self.notice.set_message("")
        line_edit.setModified(False)
        self._apply_config(
            self._store.project.training_config.with_param_values(
                self.learner_name, hyperparameter.name, values
            )
        )

    def _reset_params(self) -> None:
        training_config = self._store.project.training_config
        param_grids = {
            name: param_grid
            for name, param_grid in training_config.param_grids.items()
            if name != self.learner_name
        }
        exact_grid_learners = tuple(
            name for name in training_config.exact_grid_learners if name != self.learner_name
        )
        self.set_learner(self.learner_name)
        self._apply_config(
            replace(
                training_config, param_grids=param_grids, exact_grid_learners=exact_grid_learners
            )
        )

    def _apply_config(self, training_config: TrainingConfig) -> None:
        self._store.set_project(
            self._store.project.with_training_config(training_config),
            _("Change a model's settings"),
        )


def _format_param_values(hyperparameter: Hyperparameter, values: tuple[object, ...]) -> str:
    return "; ".join(map(hyperparameter.format_value, values))


def _delocalize_number(token: str) -> str:
    """Return `token` in C notation if it is a number in the current locale, or else unchanged."""
    number, is_number = QLocale().toDouble(token)
    return f"{number:.15g}" if is_number else token
