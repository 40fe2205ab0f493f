"""The Threshold tab: the score or cost at each threshold, and the decision policy controls."""

from dataclasses import replace

from core.evaluation.confusion_counts import (
    ConfusionCounts,
    compute_confusion_counts,
    format_class_label,
    get_confusion_matrix,
)
from core.evaluation.decision_rule import DecisionRule, ThresholdStrategy, format_threshold
from core.evaluation.predictions import DataSubset
from core.evaluation.text import describe_threshold, get_cell_names
from core.evaluation.threshold_curve import ThresholdCurve
from core.findings import Severity
from core.formatting import format_fixed, format_percent
from core.glossary import get_definition
from core.i18n import _
from core.progress import Progress
from core.project.project import Project
from core.project.threshold_findings import make_threshold_findings
from gui.base_page import ResultTab
from gui.page_requests import ShowCellRequest
from gui.project_store import ProjectStore
from gui.tabs.confusion_matrix.grid import ConfusionMatrixGrid
from gui.tabs.positive_class_selector import PositiveClassSelector
from gui.tabs.threshold.chart import ThresholdChart
from gui.tabs.threshold.controls import CostMatrixEditor, ThresholdControls
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, KeyValueList, make_column, make_row, wrap_layout


class ThresholdTab(ResultTab[ThresholdCurve]):
    """Selects the decision threshold, or edits the cost matrix if the decision rule has one."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self.chart = ThresholdChart()
        self.chart.threshold_moved.connect(self._set_manual_threshold)
        self.cost_editor, self.cost_confusion_grid = (
            CostMatrixEditor(store),
            ConfusionMatrixGrid(_("Answers at these costs")),
        )
        self.cost_confusion_grid.cell_selected.connect(
            lambda row, column: store.send_request(ShowCellRequest((row, column)))
        )
        hint = Label(_("Click a cost to change it. A gain is a negative cost."), color_role="muted")
        cost_layout = make_column(
            make_row(Label(_("What does each answer cost?"), "heading"), STRETCH, hint)
        )
        cost_layout.addWidget(self.cost_editor, 1)
        cost_layout.addLayout(
            make_row(
                Label(self.cost_confusion_grid.accessibleName(), "heading"),
                STRETCH,
                self.cost_confusion_grid.menu_button,
            )
        )
        cost_layout.addWidget(self.cost_confusion_grid, 1)
        self._cost_matrix_view = wrap_layout(cost_layout)
        self.main_card.add_items(self.chart, self._cost_matrix_view, stretch=1)
        self.positive_class_combo, self.controls = (
            PositiveClassSelector(store),
            ThresholdControls(store),
        )
        self.confusion_grid, self.metric_list = (
            ConfusionMatrixGrid(_("Rows at this threshold"), has_axis_titles=False),
            KeyValueList(),
        )
        self._metric_tooltips = {
            _("Cases found (recall)"): get_definition("recall"),
            _("Flags that are right (precision)"): get_definition("precision"),
            _("Rows flagged"): "",
            _("F1"): get_definition("f1"),
        }
        self.confusion_grid.setMaximumHeight(170)
        self.confusion_grid.cell_selected.connect(self._navigate_to_cell)
        self.inspector.add_items(self.positive_class_combo, self.controls)
        self._threshold_heading = self.inspector.add_heading("")
        self.inspector.add_items(self.confusion_grid, stretch=9)
        self.inspector.add_items(self.metric_list, STRETCH)

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        """Return a key without the threshold value, so that dragging starts no background job."""
        decision_rule, policy = project.decision_rule, project.policy
        costs = (
            policy.false_negative_cost,
            policy.false_positive_cost,
            policy.true_positive_gain,
        )
        cost_key = costs if policy.has_costs else None
        return (
            project.evaluation_predictions,
            decision_rule.positive_class,
            cost_key,
            decision_rule.threshold is None,
            decision_rule.cost_matrix,
        )

    def compute_result(self, project: Project, progress: Progress) -> ThresholdCurve:
        predictions, decision_rule = project.evaluation_predictions, project.decision_rule
        if decision_rule.threshold is None:
            # Each matrix takes a pass over all rows; this caches them for `display_result`.
            for rule in (decision_rule, DecisionRule(decision_rule.positive_class)):
                get_confusion_matrix(predictions, rule)
        return ThresholdCurve.from_predictions(
            predictions, decision_rule.positive_class, project.policy
        )

    def display_result(self, project: Project, curve: ThresholdCurve) -> None:
        predictions, decision_rule, dataset = (
            project.evaluation_predictions,
            project.decision_rule,
            project.dataset,
        )
        counts, is_editable = (
            compute_confusion_counts(predictions, decision_rule),
            predictions.subset is not DataSubset.TEST,
        )
        self.headline.setText(describe_threshold(predictions, decision_rule, project.policy))
        self._update_notice(project)
        is_binary = len(dataset.classes) == 2
        negative_name = (
            dataset.classes[1 - decision_rule.positive_class] if is_binary else _("The rest")
        )
        class_names = (dataset.classes[decision_rule.positive_class], negative_name)
        self.chart.set_curve(
            curve,
            class_names,
            format_class_label(dataset, decision_rule.positive_class),
            is_editable,
        )
        self.chart.set_threshold(decision_rule.threshold)
        self.chart.setVisible(decision_rule.cost_matrix is None)
        self._cost_matrix_view.setVisible(decision_rule.cost_matrix is not None)
        if decision_rule.cost_matrix is not None:
            self.cost_editor.set_project(project)
            self.cost_confusion_grid.set_counts(
                get_confusion_matrix(predictions, decision_rule), dataset.classes, dataset.classes
            )
        self.positive_class_combo.set_project(project)
        self.controls.set_project(project)
        for editor in (self.controls, self.cost_editor):
            editor.setEnabled(is_editable)
        self._threshold_heading.setText(
            _("“{label}” against the rest").format(label=class_names[0])
            if decision_rule.threshold is None
            else _("At {threshold}").format(threshold=format_threshold(decision_rule.threshold))
        )
        self.confusion_grid.set_counts(
            counts.matrix, class_names, (_("Flagged"), _("Not flagged")), get_cell_names()
        )
        self._show_metrics(counts)

    def _update_notice(self, project: Project) -> None:
        subset, findings = project.evaluation_predictions.subset, make_threshold_findings(project)
        text, actions = " ".join(finding.message for finding in findings), []
        is_warning = any(finding.severity is Severity.WARNING for finding in findings)
        if subset is DataSubset.TEST:
            text = _("The final test only judges the threshold. It is chosen on validation rows.")
            actions = [(_("Show validation rows"), lambda: self.store.show_test_rows(False))]
            is_warning = False
        elif any(finding.code == "stored-threshold" for finding in findings):
            actions = [(_("Choose it again"), self._clear_stored_rules)]
        elif subset is DataSubset.TRAINING and not text:
            text = _("The model learned from these rows, so it will do worse on new ones.")
            is_warning = True
        if text != self.notice.text:
            self.notice.set_message(text, "warning" if is_warning else "note", actions)

    def _clear_stored_rules(self) -> None:
        self.store.set_project(
            self.store.project.clear_stored_decision_rules(), _("Change the threshold")
        )

    def _set_manual_threshold(self, threshold: float) -> None:
        project = self.store.project
        policy = replace(
            project.policy, strategy=ThresholdStrategy.MANUAL, manual_threshold=threshold
        )
        self.store.set_project(project.with_policy(policy), _("Move the threshold"), merge=True)

    def _navigate_to_cell(self, row_index: int, column_index: int) -> None:
        project = self.store.project
        class_order = (
            project.decision_rule.positive_class,
            1 - project.decision_rule.positive_class,
        )
        if len(project.dataset.classes) == 2:
            self.store.send_request(
                ShowCellRequest((class_order[row_index], class_order[column_index]))
            )
        else:
            self.store.navigate_to("matrix")

    def _show_metrics(self, counts: ConfusionCounts) -> None:
        fractions = (counts.recall, counts.precision, counts.predicted_positives / counts.row_count)
        formatted_values = [*map(format_percent, fractions), format_fixed(counts.f1, 2)]
        entries = zip(self._metric_tooltips.items(), formatted_values, strict=True)
        self.metric_list.set_entries((name, text, tooltip) for (name, tooltip), text in entries)
