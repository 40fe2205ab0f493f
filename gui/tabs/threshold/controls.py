"""Editors for the misclassification costs and the threshold strategy."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.evaluation.text import format_confusion, get_strategy_titles
from core.glossary import get_definition
from core.i18n import _
from core.project.project import Project
from gui import theme
from gui.project_store import ProjectStore
from gui.widgets.controls import ComboBox, NumberField
from gui.widgets.labels import Label, format_tooltip
from gui.widgets.layout import make_column, make_field, wrap_layout


class ThresholdControls(QWidget):
    """Edits the costs, the strategy and the strategy's parameters of the `DecisionPolicy`."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self._store = store
        self._create_fields()
        self._connect_fields()
        self._cost_section = wrap_layout(
            make_column(
                Label(_("What does a mistake cost?"), "heading"),
                _add_caption(self.false_negative_cost_field, get_definition("miss")),
                _add_caption(self.false_positive_cost_field, get_definition("false_alarm")),
                _add_caption(
                    self.true_positive_gain_field,
                    _("What acting on a true case brings in, beyond the miss that it avoids."),
                ),
                4,
                spacing=5,
            )
        )
        self.strategy_combo = ComboBox(_("Choose the threshold by"))
        self.strategy_combo.value_selected.connect(self._on_strategy_selected)
        capacity_layout = make_column(
            _add_caption(self.capacity_field), _add_caption(self.capacity_total_field), spacing=5
        )
        self._strategy_sections = {
            ThresholdStrategy.F_BETA: _add_caption(
                self.beta_field, _("At 2, recall counts twice.")
            ),
            ThresholdStrategy.MIN_RECALL: _add_caption(
                self.min_recall_field, get_definition("recall")
            ),
            ThresholdStrategy.MIN_PRECISION: _add_caption(
                self.min_precision_field, get_definition("precision")
            ),
            ThresholdStrategy.CAPACITY: wrap_layout(capacity_layout),
            ThresholdStrategy.MANUAL: _add_caption(
                self.manual_threshold_field, get_definition("threshold")
            ),
        }
        heading = Label(
            _("Choose the threshold by"), "heading", tooltip=get_definition("threshold")
        )
        self.setLayout(
            make_column(
                self._cost_section,
                heading,
                self.strategy_combo,
                *self._strategy_sections.values(),
                spacing=5,
            )
        )

    def _create_fields(self) -> None:
        self.false_negative_cost_field = NumberField(_("Missing a case"), 0, 1e12, 2)
        self.false_positive_cost_field = NumberField(_("A false alarm"), 0, 1e12, 2)
        self.true_positive_gain_field = NumberField(_("Gain from a case found"), 0, 1e12, 2)
        self.capacity_field = NumberField(_("Rows that we can act on"), 0, 1e12, 0)
        self.capacity_total_field = NumberField(_("Out of every"), 1, 1e12, 0)
        self.beta_field = NumberField(_("Weight of recall (beta)"), 0.01, 1000, 2)
        self.min_recall_field = NumberField(_("Find at least"), 0, 100, 2, "%")
        self.min_precision_field = NumberField(_("Be right in at least"), 0, 100, 2, "%")
        self.manual_threshold_field = NumberField(_("Flag from"), 0, 100, 2, "%")

    def _connect_fields(self) -> None:
        self.false_negative_cost_field.value_edited.connect(
            lambda value: self._set_costs(replace(self._policy, false_negative_cost=value))
        )
        self.false_positive_cost_field.value_edited.connect(
            lambda value: self._set_costs(replace(self._policy, false_positive_cost=value))
        )
        self.true_positive_gain_field.value_edited.connect(
            lambda value: self._set_costs(replace(self._policy, true_positive_gain=value))
        )
        self.capacity_field.value_edited.connect(self._set_capacity)
        self.capacity_total_field.value_edited.connect(self._set_capacity)
        self.beta_field.value_edited.connect(
            lambda beta: self._on_field_edited(replace(self._policy, beta=beta))
        )
        self.min_recall_field.value_edited.connect(
            lambda value: self._on_field_edited(
                replace(self._policy, min_recall=_to_fraction(value))
            )
        )
        self.min_precision_field.value_edited.connect(
            lambda value: self._on_field_edited(
                replace(self._policy, min_precision=_to_fraction(value))
            )
        )
        self.manual_threshold_field.value_edited.connect(
            lambda value: self._on_field_edited(
                replace(self._policy, manual_threshold=_to_fraction(value))
            )
        )

    def set_project(self, project: Project) -> None:
        """Display the policy of `project`, with only the fields of its strategy."""
        policy, class_count = project.policy, len(project.dataset.classes)
        strategy, titles = policy.resolve_strategy(class_count), get_strategy_titles(class_count)
        if self.strategy_combo.count() != len(titles):
            self.strategy_combo.set_options(titles.items())
        self.strategy_combo.set_value(strategy)
        self._cost_section.setVisible(strategy is not ThresholdStrategy.COST_MATRIX)
        for section_strategy, section in self._strategy_sections.items():
            section.setVisible(section_strategy is strategy)
        capacity_row_count = policy.capacity_row_count or len(project.result.validation.row_indices)
        self.capacity_field.set_value(int(policy.capacity * capacity_row_count + 1e-6))
        self.capacity_total_field.set_value(capacity_row_count)
        self.false_negative_cost_field.set_value(policy.false_negative_cost)
        self.false_positive_cost_field.set_value(policy.false_positive_cost)
        self.true_positive_gain_field.set_value(policy.true_positive_gain)
        self.beta_field.set_value(policy.beta)
        self.min_recall_field.set_value(100 * policy.min_recall)
        self.min_precision_field.set_value(100 * policy.min_precision)
        self.manual_threshold_field.set_value(100 * policy.manual_threshold)

    @property
    def _policy(self) -> DecisionPolicy:
        return self._store.project.policy

    def _on_strategy_selected(self, strategy: ThresholdStrategy) -> None:
        policy = replace(self._policy, strategy=strategy)
        threshold = self._store.project.decision_rule.threshold
        if strategy is ThresholdStrategy.MANUAL and threshold is not None:
            policy = replace(policy, manual_threshold=threshold)
        self._on_field_edited(policy)

    def _set_capacity(self) -> None:
        total = self.capacity_total_field.value()
        fraction = min(self.capacity_field.value() / total, 1.0)
        self._on_field_edited(
            replace(self._policy, capacity=fraction, capacity_row_count=int(total))
        )

    def _set_costs(self, policy: DecisionPolicy) -> None:
        """Apply `policy`, replacing an automatic or prevalence strategy with `MIN_COST`."""
        if policy.strategy in (ThresholdStrategy.AUTOMATIC, ThresholdStrategy.PREVALENCE):
            policy = replace(policy, strategy=ThresholdStrategy.MIN_COST)
        self._on_field_edited(policy)

    def _on_field_edited(self, policy: DecisionPolicy) -> None:
        self._store.set_project(self._store.project.with_policy(policy), _("Change the threshold"))


def _add_caption(field: NumberField, tooltip: str = "") -> QWidget:
    return make_field(field.accessibleName(), field, tooltip)


def _to_fraction(percentage: float) -> float:
    return round(percentage / 100, 6)


class CostMatrixEditor(QTableWidget):
    """An editable cost matrix with a row per true class and a column per predicted class."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self._store = store
        self.setAccessibleName(_("Cost of each answer"))
        self.setTabKeyNavigation(False)
        self.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        self.verticalHeader().setDefaultSectionSize(theme.ROW_HEIGHT)
        self.verticalHeader().setMaximumWidth(180)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setMinimumSectionSize(56)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self.itemChanged.connect(self._on_item_changed)

    def set_project(self, project: Project) -> None:
        """Display the cost matrix of `project` without emitting `itemChanged`."""
        classes = project.dataset.classes
        with QSignalBlocker(self):
            self.setRowCount(len(classes))
            self.setColumnCount(len(classes))
            self.setHorizontalHeaderLabels(
                [
                    _("Answer {label}").format(label=name) if len(classes) < 9 else name
                    for name in classes
                ]
            )
            self.setVerticalHeaderLabels(
                [_("In truth {label}").format(label=name) for name in classes]
            )
            for row, row_costs in enumerate(project.policy.get_cost_matrix(len(classes))):
                for column, cost in enumerate(row_costs):
                    if (item := self.item(row, column)) is None:
                        self.setItem(row, column, item := QTableWidgetItem())
                    item.setData(Qt.ItemDataRole.EditRole, float(cost))
                    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                    item.setToolTip(
                        format_tooltip(format_confusion(project.dataset, (row, column)))
                    )

    def _on_item_changed(self, item: QTableWidgetItem) -> None:
        costs = [list(row) for row in self._store.project.policy.get_cost_matrix(self.rowCount())]
        costs[item.row()][item.column()] = float(item.data(Qt.ItemDataRole.EditRole))
        policy = replace(self._store.project.policy, cost_matrix=tuple(map(tuple, costs)))
        self._store.set_project(self._store.project.with_policy(policy), _("Change the costs"))
