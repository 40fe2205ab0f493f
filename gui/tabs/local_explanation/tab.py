"""The tab that explains the prediction for one selected or manually entered row."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from core.errors import UserError
from core.evaluation.predictions import PredictionSet
from core.formatting import format_percent
from core.i18n import _
from core.inspection import input_values, local_explanation, row_selection
from core.inspection.annotated_tree import build_annotated_tree
from core.inspection.local_explanation import LocalExplanation, ValuesByColumn
from core.inspection.row_selection import ExampleCriterion
from core.inspection.rules import describe_decision_path
from core.preprocessing.dataset import Dataset
from core.progress import Progress
from core.project.project import Project
from core.project.tree_operations import find_trained_tree
from gui import theme
from gui.base_page import ResultTab
from gui.page_requests import PageRequest, ShowCaseRequest, ShowNodeRequest
from gui.project_store import ProjectStore
from gui.tabs.local_explanation.form import FeatureValueForm
from gui.tabs.local_explanation.waterfall import WaterfallChart
from gui.widgets.controls import Button, MenuButton, NumberField
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import STRETCH, make_column, make_divider, make_row, wrap_layout
from gui.widgets.legend import Legend

_MAX_LISTED_CLASSES = 8


@dataclass(frozen=True)
class _DecisionPath:
    model_name: str
    """Name of the model result whose tree contains the path."""
    title: str
    conditions: list[str]
    leaf: int


@dataclass(frozen=True, eq=False)
class _LocalExplanationResult:
    row_index: int | None
    original_values: ValuesByColumn
    values: ValuesByColumn
    explanation: LocalExplanation
    warning: str
    description: str
    decision_path: _DecisionPath | None


class LocalExplanationTab(ResultTab[_LocalExplanationResult]):
    """Shows one row's contributions and decision path, and recomputes them for edited values."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._row_index: int | None = None
        self._is_manual_entry = False
        self._overrides: dict[str, float] = {}
        self._dataset_key: tuple[Dataset, object] | None = None
        self._result: _LocalExplanationResult | None = None
        self.waterfall, self.probability_legend = WaterfallChart(), Legend()
        self.description_label = Label(color_role="muted", wrap=True)
        self.path_title_label, self.path_label = ElidedLabel(role="heading"), Label(wrap=True)
        self.open_tree_button = Button(_("Show in the tree"), self._navigate_to_tree, "link")
        self._path_section = wrap_layout(
            make_column(
                make_divider(),
                make_row(self.path_title_label, STRETCH, self.open_tree_button),
                self.path_label,
                spacing=4,
            )
        )
        self.main_card.add_items(self.waterfall, stretch=1)
        self.main_card.add_items(
            self.probability_legend, self.description_label, self._path_section
        )
        self.row_number_field = NumberField(_("Row of the file"), 0)
        self.row_number_field.setSpecialValueText(_("Typed in"))
        self.row_number_field.value_edited.connect(self._on_row_number_edited)
        self.previous_button = Button(
            "‹", lambda: self._select_adjacent_row(-1), tooltip=_("The row before")
        )
        self.next_button = Button(
            "›", lambda: self._select_adjacent_row(1), tooltip=_("The next row")
        )
        for button in (self.previous_button, self.next_button):
            button.setAccessibleName(button.accessibleDescription())
            button.setFixedWidth(34)
        self.example_button = MenuButton(_("Pick"))
        self.example_button.menu().addAction(
            _("The likeliest row"), lambda: self._select_example_row(ExampleCriterion.MOST_PROBABLE)
        )
        self.example_button.menu().addAction(
            _("A close call"), lambda: self._select_example_row(ExampleCriterion.BORDERLINE)
        )
        self.example_button.menu().addAction(
            _("The most confident mistake"),
            lambda: self._select_example_row(ExampleCriterion.MISCLASSIFIED),
        )
        self.example_button.menu().addAction(_("Type in a new case"), lambda: self.show_row(None))
        self.reset_button, self.form = (
            Button(_("Put back"), self._clear_overrides, "link"),
            FeatureValueForm(),
        )
        self.form.value_edited.connect(self._set_override)
        self.form.validation_failed.connect(self.notice.show_error)
        self.inspector.add_heading(_("Row of the file"))
        self.inspector.add_items(
            make_row(
                self.previous_button,
                self.row_number_field,
                self.next_button,
                STRETCH,
                self.example_button,
                spacing=4,
            ),
            4,
        )
        self.inspector.add_items(
            make_row(Label(_("Change any value"), "heading"), STRETCH, self.reset_button)
        )
        self.inspector.add_items(self.form, STRETCH)

    def get_predictions(self, project: Project) -> PredictionSet:
        return project.final_model_predictions

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        if self._dataset_key != (
            dataset_key := (project.dataset, project.final_model_predictions.subset)
        ):
            # A row index is invalid in another dataset, and a hidden test row must not stay shown.
            self._dataset_key, self._row_index, self._overrides = dataset_key, None, {}
        # A snapshot for `compute_result`, which runs on a worker while the selection may change.
        self._request = (self._row_index, self._is_manual_entry, dict(self._overrides))
        return (project.final_model_predictions, project.decision_rule, *self._request)

    def compute_result(self, project: Project, progress: Progress) -> _LocalExplanationResult:
        (row_index, is_manual_entry, overrides), training = self._request, project.result.training
        if is_manual_entry:
            row_index, original_values = None, input_values.compute_typical_values(training)
        else:
            row_index = (
                _find_example_row(project, ExampleCriterion.MOST_PROBABLE)
                if row_index is None
                else row_index
            )
            original_values = input_values.get_row_values(project.dataset, row_index)
        values = {**original_values, **overrides}
        explanation = local_explanation.explain_prediction(training, project.decision_rule, values)
        description = _(
            "This starts from each column’s usual value. Change any of them on the right."
        )
        if overrides:
            description = local_explanation.describe_change(training, original_values, explanation)
        elif row_index is not None:
            description = local_explanation.describe_true_class(
                project.result.validation, row_index, explanation.explained_class
            )
        warning = local_explanation.describe_extrapolation(training, explanation.x)
        return _LocalExplanationResult(
            row_index,
            original_values,
            values,
            explanation,
            warning,
            description,
            _compute_decision_path(project, explanation),
        )

    def display_result(self, project: Project, result: _LocalExplanationResult) -> None:
        self._result, explanation, dataset = result, result.explanation, project.dataset
        row_number = (
            None
            if result.row_index is None
            else row_selection.get_row_number(dataset, result.row_index)
        )
        self.headline.setText(
            explanation.describe_prediction(
                local_explanation.format_row_label(row_number, bool(self._overrides))
            )
        )
        self.notice.set_message(result.warning, "warning")
        self.waterfall.set_explanation(explanation)
        colors = theme.get_class_colors(len(dataset.classes), project.decision_rule.positive_class)
        top_classes = np.argsort(-explanation.probabilities, kind="stable")[:_MAX_LISTED_CLASSES]
        self.probability_legend.set_entries(
            (
                f"{dataset.classes[index]}: {format_percent(explanation.probabilities[index], 1)}",
                colors[index],
            )
            for index in top_classes
            if len(colors) > 2
        )
        self.description_label.setText(result.description)
        self._path_section.setVisible(result.decision_path is not None)
        if result.decision_path:
            self.path_title_label.setText(result.decision_path.title)
            self.path_label.setText(
                "  →  ".join(result.decision_path.conditions) or _("The tree asks no question.")
            )
        self.row_number_field.set_value(row_number or 0)
        self.reset_button.setEnabled(bool(self._overrides))
        self.form.set_values(
            dataset, list(explanation.contributions), result.values, result.original_values
        )

    def handle_request(self, request: PageRequest) -> None:
        assert isinstance(request, ShowCaseRequest)
        self.show_row(request.row_index)

    def show_row(self, row: int | None) -> None:
        """Explain the dataset row at index `row`, or start a manual entry if `row` is None."""
        self._row_index, self._is_manual_entry, self._overrides = row, row is None, {}
        self.refresh_view()

    def _pin_current_row(self) -> None:
        """Keep the default row selected when the threshold or the model changes."""
        self._row_index = (
            self._result.row_index if self._result and self._row_index is None else self._row_index
        )

    def _set_override(self, name: str, value: float) -> None:
        self._pin_current_row()
        self._overrides[name] = value
        if self._result and np.array_equal(
            value, self._result.original_values[name], equal_nan=True
        ):
            del self._overrides[name]
        self.refresh_view()

    def _clear_overrides(self) -> None:
        self._overrides = {}
        self.refresh_view()

    def _on_row_number_edited(self, row_number: float) -> None:
        try:
            self.show_row(
                row_selection.find_row_by_number(
                    self.store.project.final_model_predictions, int(row_number)
                )
                if row_number
                else None
            )
        except UserError as error:
            self.refresh_view()
            self.notice.show_error(error)

    def _select_adjacent_row(self, direction: int) -> None:
        self._pin_current_row()
        self.show_row(
            row_selection.find_adjacent_row(
                self.store.project.final_model_predictions, self._row_index, direction
            )
        )

    def _select_example_row(self, criterion: ExampleCriterion) -> None:
        project = self.store.project
        self.store.run_task(
            _("Finding the row…"),
            lambda _progress: _find_example_row(project, criterion),
            self.show_row,
        )

    def _navigate_to_tree(self) -> None:
        if self._result and (path := self._result.decision_path):
            self.store.select_result(path.model_name)
            self.store.send_request(ShowNodeRequest(path.leaf))


def _find_example_row(project: Project, criterion: ExampleCriterion) -> int:
    return row_selection.select_example_row(
        project.evaluation_predictions, project.result.model, project.decision_rule, criterion
    )


def _compute_decision_path(project: Project, explanation: LocalExplanation) -> _DecisionPath | None:
    """Return the row's path through the selected model's tree, or else the project's trained tree.

    Return None if there is no such tree.
    """
    result = project.result if project.result.model.tree else find_trained_tree(project)
    if result is None:
        return None
    # The path does not depend on the threshold, so one cached tree serves every decision rule.
    build_tree = partial(
        build_annotated_tree, result.training, result, project.get_decision_rule(result)
    )
    annotated_tree = result.training.get_or_compute(_compute_decision_path, build_tree)
    leaf, conditions = describe_decision_path(annotated_tree, explanation.x)
    title = (
        _("Its path through the tree")
        if result is project.result
        else _("For comparison, its path through “{model}”, which gives {chance}")
    )
    probability = result.model.predict_proba(explanation.x[None])[0, explanation.explained_class]
    return _DecisionPath(
        result.name,
        title.format(model=result.get_title(), chance=format_percent(probability)),
        conditions,
        leaf,
    )
