"""The Rules tab: one rule per leaf, in terms of the source columns."""

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QLayout, QLineEdit

from core import glossary
from core.evaluation.predictions import PredictionSet
from core.formatting import format_count, format_fixed, format_percent
from core.i18n import _
from core.inspection.conditions import FeatureCondition
from core.inspection.notable_nodes import MIN_RELIABLE_ROWS
from core.inspection.rule_list import RuleFilter, RuleList
from core.inspection.rules import describe_missing_handling, describe_shrinkage
from core.inspection.tree_text import describe_leaf, describe_provenance, describe_rate
from core.progress import Progress
from core.project.project import Project
from core.project.tree_operations import extract_project_rules
from gui import theme
from gui.base_page import ResultTab
from gui.page_requests import ShowNodeRequest
from gui.project_store import ProjectStore
from gui.tree.condition_chips import ConditionChipDelegate
from gui.widgets.controls import Button, ComboBox, NumberField
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, make_column, make_row, wrap_layout
from gui.widgets.rows_window import show_rows_window
from gui.widgets.table import DataTable, TableColumn


class RulesTab(ResultTab[RuleList]):
    """A filterable table of the tree's rules, with details of the selected rule."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._rule_list: RuleList | None = None
        self._colors = theme.get_colors()
        self.table = DataTable(_("Rules"), word_wrap=True)
        self.table.setItemDelegateForColumn(
            1, ConditionChipDelegate(self.table, self._get_conditions)
        )
        self.table.clicked.connect(self._on_cell_clicked)
        self.table.row_selected.connect(self._show_rule_details)
        self.table.row_activated.connect(lambda _rule_index: self._show_in_tree())
        self.count_label = Label(role="small", color_role="muted", wrap=True)
        self.main_card.add_items(self._build_filter_row())
        self.main_card.add_items(self.table, stretch=1)
        self.main_card.add_items(self.count_label)
        self.title_label = Label(role="heading")
        self.conditions_label, self.prediction_label = (
            Label(wrap=True),
            Label(role="strong", wrap=True),
        )
        self.training_label, self.holdout_label = (
            Label(color_role="muted", wrap=True),
            Label(color_role="muted", wrap=True),
        )
        self.show_in_tree_button = Button(_("Show in the tree"), self._show_in_tree, "primary")
        self.show_rows_button = Button(_("Show its rows"), self._show_rule_rows)
        self._detail_section = wrap_layout(
            make_column(
                self.title_label,
                self.conditions_label,
                self.prediction_label,
                6,
                Label(_("On the training rows"), "heading"),
                self.training_label,
                6,
                Label(_("On rows it has not seen"), "heading"),
                self.holdout_label,
                6,
                make_row(self.show_in_tree_button, self.show_rows_button),
                spacing=6,
            )
        )
        self.inspector.add_items(
            self._detail_section,
            STRETCH,
            Label(describe_missing_handling(), "small", "muted", wrap=True),
        )

    def _build_filter_row(self) -> QLayout:
        self.search_edit = QLineEdit(placeholderText=_("Find in the rules…"))
        self.search_edit.setAccessibleName(_("Find in the rules"))
        self.search_edit.textChanged.connect(self._apply_filter)
        self.class_combo = ComboBox(_("Predicts"), caption=_("Predicts: {choice}"))
        self.class_combo.value_selected.connect(self._apply_filter)
        self.min_rows_field = NumberField("")
        self.min_rate_field = NumberField("", maximum=100, suffix="%")
        self.min_lift_field = NumberField("", maximum=1e6, decimals=2)
        fields_by_caption = {
            _("Rows ≥"): self.min_rows_field,
            _("Rate ≥"): self.min_rate_field,
            _("Lift ≥"): self.min_lift_field,
        }
        for caption, field in fields_by_caption.items():
            field.setAccessibleName(caption)
            field.setFixedWidth(60)
            field.value_edited.connect(self._apply_filter)
        field_layouts = [
            make_row(Label(caption), field, spacing=4)
            for caption, field in fields_by_caption.items()
        ]
        return make_row(self.search_edit, self.class_combo, 4, *field_layouts, spacing=10)

    def get_predictions(self, project: Project) -> PredictionSet:
        return project.result.training

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        return (project.result, project.decision_rule, project.is_test_open)

    def compute_result(self, project: Project, progress: Progress) -> RuleList:
        annotated_tree, rules = extract_project_rules(project, progress)
        return RuleList.from_rules(annotated_tree.precompute_statistics(), rules)

    def display_result(self, project: Project, rule_list: RuleList) -> None:
        self.headline.setText(rule_list.format_headline())
        self.notice.set_message(describe_provenance(rule_list.annotated_tree))
        if rule_list is not self._rule_list:
            self._rule_list = rule_list
            class_options = [
                (None, _("Any")),
                *((class_name, class_name) for class_name in project.dataset.classes),
            ]
            self.class_combo.set_options(class_options, self.class_combo.get_value())
            self._columns = self._make_table_columns(rule_list)
            self._apply_filter()
        self._show_rule_details(self.table.get_current_row())

    def _make_table_columns(self, rule_list: RuleList) -> list[TableColumn]:
        rules, annotated_tree, colors = rule_list.rules, rule_list.annotated_tree, self._colors
        positive_label = annotated_tree.dataset.classes[annotated_tree.decision_rule.positive_class]
        rate_title = (
            _("Rate of {label}").format(label=positive_label)
            if annotated_tree.has_single_focus_class
            else _("Rate")
        )
        row_counts = [rule.row_count for rule in rules]
        columns = [
            TableColumn(
                _("Rule"),
                [rule.number for rule in rules],
                str,
                color_provider=lambda _rule_index: colors.muted,
            ),
            TableColumn(_("If all of these hold"), rule_list.rule_texts, stretch=True),
            TableColumn(
                _("Predicts"),
                [rule.predicted_label for rule in rules],
                color_provider=lambda rule_index: (
                    colors.positive_text
                    if rules[rule_index].predicted_label == positive_label
                    else None
                ),
            ),
            TableColumn(
                _("Rows"),
                row_counts,
                lambda row_count: (
                    f"△ {format_count(row_count)}"
                    if row_count < MIN_RELIABLE_ROWS
                    else format_count(row_count)
                ),
                color_provider=lambda rule_index: (
                    colors.warning if rules[rule_index].has_low_support else None
                ),
            ),
            TableColumn(
                rate_title,
                np.array([rule.rate for rule in rules]),
                format_percent,
                _("The share of the rule's rows that are of this class."),
            ),
            TableColumn(
                _("Shrunk"),
                np.array([rule.shrunk_rate for rule in rules]),
                format_percent,
                describe_shrinkage(),
            ),
            TableColumn(
                _("Lift"),
                np.array([rule.lift for rule in rules]),
                lambda lift: format_fixed(lift, 1),
                glossary.get_definition("lift"),
            ),
        ]
        if rules[0].test_row_count is not None:
            test_texts = [
                _("{rate} of {rows}").format(
                    rate=format_percent(rule.test_rate), rows=format_count(rule.test_row_count)
                )
                if rule.test_row_count
                else ""
                for rule in rules
            ]
            test_rates, tooltip = (
                np.array([rule.test_rate for rule in rules]),
                glossary.get_definition("test"),
            )
            columns.append(
                TableColumn(
                    _("Final test"),
                    test_texts,
                    tooltip=tooltip,
                    sort_keys=test_rates,
                    is_right_aligned=True,
                )
            )
        link_texts = [_("Show")] * len(rules)
        return [
            *columns,
            TableColumn(_("In tree"), link_texts, color_provider=lambda _rule_index: colors.accent),
        ]

    def _get_conditions(self, rule_index: int) -> tuple[FeatureCondition, ...]:
        return self._rule_list.rules[rule_index].conditions if self._rule_list else ()

    def _on_cell_clicked(self, index: QModelIndex) -> None:
        if index.column() == len(self._columns) - 1:
            self._show_in_tree()

    def _apply_filter(self) -> None:
        if rule_list := self._rule_list:
            minimums = (
                self.min_rows_field.value(),
                self.min_rate_field.value() / 100,
                self.min_lift_field.value(),
            )
            rule_indices = rule_list.filter_rules(
                RuleFilter(self.search_edit.text(), self.class_combo.get_value(), *minimums)
            )
            self.table.set_columns(self._columns, rule_indices)
            self.count_label.setText(rule_list.describe_selection(rule_indices))
            if len(rule_indices):
                self.table.select_row(int(self.table.table_model.row_indices[0]))
            self._show_rule_details(self.table.get_current_row())

    def _show_rule_details(self, rule_index: int | None) -> None:
        self._detail_section.setVisible(rule_index is not None)
        if rule_index is None or not self._rule_list:
            return
        annotated_tree, rule = self._rule_list.annotated_tree, self._rule_list.rules[rule_index]
        self.title_label.setText(_("Rule {number}").format(number=rule.number))
        self.conditions_label.setText("\n".join(rule.format_lines()) or _("Every row"))
        self.prediction_label.setText(describe_leaf(annotated_tree, rule.leaf))
        self.training_label.setText(describe_rate(annotated_tree, rule.leaf))
        self.holdout_label.setText(self._rule_list.describe_test_rate(rule))
        self.show_rows_button.setEnabled(rule.row_count > 0)

    def _show_in_tree(self) -> None:
        if self._rule_list and (rule_index := self.table.get_current_row()) is not None:
            self.store.send_request(ShowNodeRequest(self._rule_list.rules[rule_index].leaf))

    def _show_rule_rows(self) -> None:
        if self._rule_list and (rule_index := self.table.get_current_row()) is not None:
            annotated_tree, rule = self._rule_list.annotated_tree, self._rule_list.rules[rule_index]
            row_indices = annotated_tree.dataset.table_row_indices[
                annotated_tree.get_node_rows(rule.leaf)
            ]
            rule_text = self._rule_list.rule_texts[rule_index]
            show_rows_window(
                self,
                f"{annotated_tree.predictions.get_title()}: {rule_text}",
                annotated_tree.dataset.table,
                row_indices,
                source_tables=self.store.project.source_tables,
            )
