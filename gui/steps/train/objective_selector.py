"""The objective selector of the Train step ("What matters most?")."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QButtonGroup, QGridLayout, QWidget

from core.evaluation.decision_rule import DecisionPolicy
from core.formatting import format_percent
from core.i18n import _
from core.project.project import Project
from core.training.config import Objective
from gui import theme
from gui.project_store import ProjectStore
from gui.widgets.controls import Button, NumberField
from gui.widgets.labels import Label
from gui.widgets.layout import make_column, make_row, wrap_layout

_TILES_PER_ROW = 3


class ObjectiveSelector(QWidget):
    """A button per `Objective`, with the `DecisionPolicy` fields of the selected one."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self._store = store
        self.buttons = {
            objective: Button(
                objective.get_label(), self._make_objective_handler(objective), "tile"
            )
            for objective in Objective
        }
        grid, group = QGridLayout(), QButtonGroup(self)
        grid.setSpacing(theme.SPACING)
        for index, button in enumerate(self.buttons.values()):
            button.setCheckable(True)
            group.addButton(button)
            grid.addWidget(button, *divmod(index, _TILES_PER_ROW))
        self._description_label = Label(color_role="muted", wrap=True)
        details_layout = make_row(spacing=theme.PADDING)
        details_layout.addWidget(self._description_label, 1)
        self.min_recall_field = NumberField(_("Find at least"), 0.1, 100, 1, "%")
        self.min_precision_field = NumberField(_("Right in at least"), 0.1, 100, 1, "%")
        self.false_negative_cost_field = NumberField(_("A miss costs"), decimals=2)
        self.false_positive_cost_field = NumberField(_("A false alarm costs"), decimals=2)
        self.capacity_field = NumberField(_("Rows to act on"), 0.1, 100, 1, "%")
        self._fields: list[tuple[Objective, QWidget]] = []
        for objective, number_field in (
            (Objective.HIGH_RECALL, self.min_recall_field),
            (Objective.HIGH_PRECISION, self.min_precision_field),
            (Objective.MIN_COST, self.false_negative_cost_field),
            (Objective.MIN_COST, self.false_positive_cost_field),
            (Objective.RANKING, self.capacity_field),
        ):
            widget = wrap_layout(make_row(Label(number_field.accessibleName()), number_field))
            self._fields.append((objective, widget))
            details_layout.addWidget(widget)
        details_layout.addStrut(self.capacity_field.sizeHint().height())
        self._connect_controls()
        self.setLayout(make_column(grid, details_layout))

    def _connect_controls(self) -> None:
        self.min_recall_field.value_edited.connect(
            lambda value: self._set_policy(replace(self._policy, min_recall=value / 100))
        )
        self.min_precision_field.value_edited.connect(
            lambda value: self._set_policy(replace(self._policy, min_precision=value / 100))
        )
        self.false_negative_cost_field.value_edited.connect(
            lambda value: self._set_policy(replace(self._policy, false_negative_cost=value))
        )
        self.false_positive_cost_field.value_edited.connect(
            lambda value: self._set_policy(replace(self._policy, false_positive_cost=value))
        )
        self.capacity_field.value_edited.connect(
            lambda value: self._set_policy(replace(self._policy, capacity=value / 100))
        )

    def set_project(self, project: Project) -> None:
        """Display the objective and the decision policy of `project`."""
        objective = project.training_config.objective
        self.buttons[objective].setChecked(True)
        for field_objective, widget in self._fields:
            widget.setVisible(field_objective is objective)
        self.min_recall_field.set_value(100 * project.policy.min_recall)
        self.min_precision_field.set_value(100 * project.policy.min_precision)
        self.false_negative_cost_field.set_value(project.policy.false_negative_cost)
        self.false_positive_cost_field.set_value(project.policy.false_positive_cost)
        self.capacity_field.set_value(100 * project.policy.capacity)
        description_template = {
            Objective.BALANCED: _(
                "Ranks by {metric}, then flags as many rows as have the outcome."
            ),
            Objective.HIGH_RECALL: _(
                "Ranks by {metric}, then flags enough rows to find this share."
            ),
            Objective.HIGH_PRECISION: _(
                "Ranks by {metric}, then flags only where it is this sure."
            ),
            Objective.MIN_COST: _("Ranks by {metric}, then flags so as to cost least."),
            Objective.RANKING: _("Ranks by {metric}, then flags the likeliest rows."),
            Objective.PROBABILITIES: _(
                "Ranks by {metric}, so that a chance of {half} means just that."
            ),
        }[objective]
        self._description_label.setText(
            description_template.format(
                metric=project.training_config.metric.get_title(), half=format_percent(0.5)
            )
        )

    def _make_objective_handler(self, objective: Objective) -> Callable[[], None]:
        return lambda: self._store.set_project(
            self._store.project.with_objective(objective), _("Change the goal")
        )

    @property
    def _policy(self) -> DecisionPolicy:
        return self._store.project.policy

    def _set_policy(self, policy: DecisionPolicy) -> None:
        self._store.set_project(self._store.project.with_policy(policy), _("Change the goal"))
