"""The confusion matrix tab, with per-class metrics, subgroup metrics and each cell's rows."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation import confusion_matrix
from core.evaluation.confusion_counts import ConfusionCounts, get_confusion_matrix
from core.evaluation.confusion_matrix import MatrixCell
from core.evaluation.subgroup_metrics import (
    SubgroupMetrics,
    compute_subgroup_metrics,
    describe_weakest_subgroup,
    find_grouping_columns,
    find_weakest_subgroup_column,
)
from core.evaluation.text import (
    describe_accuracy,
    describe_cell,
    describe_class_recalls,
    describe_matrix,
    describe_precision,
    format_confusion,
    get_cell_names,
)
from core.formatting import format_count, format_fixed, format_percent
from core.glossary import get_definition
from core.i18n import _
from core.progress import Progress
from core.project.project import Project
from gui import theme
from gui.base_page import ResultTab
from gui.page_requests import PageRequest, ShowCaseRequest, ShowCellRequest
from gui.project_store import ProjectStore
from gui.tabs.confusion_matrix.grid import ConfusionMatrixGrid
from gui.tabs.positive_class_selector import PositiveClassSelector
from gui.widgets.bar_list import BarItem, BarList
from gui.widgets.controls import Button, ComboBox, SegmentedControl
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import STRETCH, make_divider, make_row
from gui.widgets.rows_window import make_raw_columns, show_rows_window
from gui.widgets.table import DataTable, TableColumn

_MAX_COMPACT_CLASSES = 10
"""With more classes than this, the matrix gets most of the card's height."""


class MatrixDetailMode(StrEnum):
    """The contents of the table below the matrix."""

    CLASSES = "classes"
    ROWS = "rows"
    GROUPS = "groups"


@dataclass(frozen=True, eq=False)
class _ConfusionMatrixResult:
    matrix: IntArray
    cell: MatrixCell
    row_indices: IntArray
    """Table indices of the cell's rows. `probabilities` are those of their predicted class."""
    probabilities: FloatArray
    group_columns: list[str]
    group_column: str | None
    subgroups: list[SubgroupMetrics]


class ConfusionMatrixTab(ResultTab[_ConfusionMatrixResult]):
    """Shows the confusion matrix of the evaluation predictions and details of the selected cell."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._selected_cell: MatrixCell | None = None
        self._group_column: str | None = None
        self._class_order: list[int] = []
        self._error_cells: list[MatrixCell] = []
        self._result: _ConfusionMatrixResult | None = None
        self.grid = ConfusionMatrixGrid(_("Confusion matrix"))
        self.grid.cell_selected.connect(
            lambda i, j: self.show_cell(cell=(self._class_order[i], self._class_order[j]))
        )
        self.normalize_selector = SegmentedControl(
            _("Show"),
            [
                (None, _("Counts")),
                (1, _("Share of row"), _("How each true class is answered.")),
                (0, _("Share of column"), _("What each answer turns out to be.")),
            ],
        )
        self.detail_selector = SegmentedControl(
            _("Details"),
            [
                (MatrixDetailMode.CLASSES, _("By class")),
                (MatrixDetailMode.GROUPS, _("By group")),
                (MatrixDetailMode.ROWS, _("Rows of the cell")),
            ],
        )
        self.group_combo, self.positive_class_combo = (
            ComboBox(_("Group by")),
            PositiveClassSelector(store),
        )
        self.group_combo.value_selected.connect(self._set_group_column)
        for selector in (self.normalize_selector, self.detail_selector):
            selector.value_selected.connect(lambda _value: self.refresh_view())
        self.table, self.hint_label = DataTable(_("Details")), ElidedLabel(color_role="muted")
        self.table.row_activated.connect(self._open_local_explanation)
        title = Label(_("Rows by truth and answer"), "heading", tooltip=get_definition("matrix"))
        self.main_card.add_items(
            make_row(title, STRETCH, self.normalize_selector, self.grid.menu_button),
            self.grid,
            make_divider(),
        )
        self.main_card.add_items(
            make_row(self.detail_selector, self.group_combo, self.hint_label, STRETCH), self.table
        )
        self._build_inspector()

    def _build_inspector(self) -> None:
        self.overall_label, self.cell_label, self.worst_group_label = (
            Label(wrap=True) for _index in range(3)
        )
        self.open_rows_button = Button(_("Open or save these rows…"), self._show_cell_rows)
        self.error_bars = BarList(
            _("Commonest mistakes"), (_("Mistake"), _("Rows")), is_compact=True
        )
        self.error_bars.bar_selected.connect(
            lambda index: self.show_cell(cell=self._error_cells[index])
        )
        self.inspector.add_heading(_("Overall"))
        self.inspector.add_items(self.overall_label)
        self.inspector.add_heading(_("The selected cell"))
        self.inspector.add_items(self.cell_label, make_row(self.open_rows_button, STRETCH))
        self._errors_heading = self.inspector.add_heading(_("Commonest mistakes"))
        self.inspector.add_items(self.error_bars)
        self._worst_group_heading = self.inspector.add_heading(_("Where it is weak"))
        self.inspector.add_items(self.worst_group_label, self.positive_class_combo, STRETCH)

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        return (
            project.evaluation_predictions,
            project.decision_rule,
            self._selected_cell,
            self._group_column,
        )

    def compute_result(self, project: Project, progress: Progress) -> _ConfusionMatrixResult:
        predictions, decision_rule, cell, group_column = (
            project.evaluation_predictions,
            project.decision_rule,
            self._selected_cell,
            self._group_column,
        )
        matrix, group_columns = (
            get_confusion_matrix(predictions, decision_rule),
            find_grouping_columns(project.dataset),
        )
        if cell is None or max(cell) >= len(matrix):
            cell = (
                *confusion_matrix.find_top_confusions(matrix),
                (decision_rule.positive_class,) * 2,
            )[0]
        if group_column not in group_columns:
            group_column = find_weakest_subgroup_column(
                predictions, decision_rule, group_columns, progress
            )
        subgroups = (
            compute_subgroup_metrics(predictions, decision_rule, group_column)
            if group_column
            else []
        )
        row_indices, probabilities = confusion_matrix.find_cell_rows(
            predictions, decision_rule, cell
        )
        return _ConfusionMatrixResult(
            matrix, cell, row_indices, probabilities, group_columns, group_column, subgroups
        )

    def display_result(self, project: Project, result: _ConfusionMatrixResult) -> None:
        self._result, dataset, decision_rule = result, project.dataset, project.decision_rule
        self.headline.setText(describe_matrix(dataset, decision_rule, result.matrix))
        self._draw_grid(project, result)
        self._draw_inspector(project, result)
        self.detail_selector.get_button(MatrixDetailMode.GROUPS).setVisible(bool(result.subgroups))
        if not result.subgroups and self.detail_selector.get_value() is MatrixDetailMode.GROUPS:
            self.detail_selector.set_value(MatrixDetailMode.CLASSES)
        detail_mode = self.detail_selector.get_value()
        self.group_combo.setVisible(detail_mode is MatrixDetailMode.GROUPS)
        self.group_combo.set_options(
            [(name, name) for name in result.group_columns], result.group_column
        )
        self.hint_label.setText(
            _("Most confident first. Double-click a row to see why.")
            * (detail_mode is MatrixDetailMode.ROWS)
        )
        if detail_mode is MatrixDetailMode.ROWS:
            row_number_column, *raw_columns = make_raw_columns(dataset.table)
            probabilities = np.zeros(dataset.table.row_count)
            probabilities[result.row_indices] = result.probabilities
            title = _("Chance of {answer}").format(answer=dataset.classes[result.cell[1]])
            probability_column = TableColumn(
                title, probabilities, lambda probability: format_percent(probability, 1)
            )
            self.table.set_columns(
                [row_number_column, probability_column, *raw_columns], result.row_indices
            )
        elif detail_mode is MatrixDetailMode.GROUPS:
            self.table.set_columns(
                _make_subgroup_columns(result, decision_rule.threshold is not None)
            )
        else:
            self.table.set_columns(_make_class_columns(project, result.matrix))

    def _draw_grid(self, project: Project, result: _ConfusionMatrixResult) -> None:
        classes, positive_class = project.dataset.classes, project.decision_rule.positive_class
        is_binary = len(classes) == 2
        self._class_order = (
            [positive_class, 1 - positive_class] if is_binary else list(range(len(classes)))
        )
        names = [classes[class_index] for class_index in self._class_order]
        self.grid.normalize_axis = self.normalize_selector.get_value()
        self.grid.selected_cell = (
            self._class_order.index(result.cell[0]),
            self._class_order.index(result.cell[1]),
        )
        counts = result.matrix[np.ix_(self._class_order, self._class_order)]
        self.grid.set_counts(counts, names, names, get_cell_names() if is_binary else ())
        self.main_card.body_layout.setStretchFactor(
            self.grid, 30 if len(classes) > _MAX_COMPACT_CLASSES else 8
        )
        self.main_card.body_layout.setStretchFactor(self.table, 6 if len(classes) < 5 else 9)

    def _draw_inspector(self, project: Project, result: _ConfusionMatrixResult) -> None:
        dataset, decision_rule, matrix = project.dataset, project.decision_rule, result.matrix
        precision_text = describe_precision(
            ConfusionCounts.from_matrix(matrix, decision_rule.positive_class)
        )
        self.overall_label.setText(
            describe_class_recalls(dataset, matrix)
            if decision_rule.threshold is None
            else f"{precision_text} {describe_accuracy(dataset, matrix)}"
        )
        self.cell_label.setText(describe_cell(dataset, matrix, result.cell))
        self.open_rows_button.setEnabled(len(result.row_indices) > 0)
        self._error_cells = confusion_matrix.find_top_confusions(matrix)
        bar_color = theme.get_colors().bad_soft
        self.error_bars.set_bars(
            (
                BarItem(
                    format_confusion(dataset, cell),
                    matrix[cell],
                    format_count(matrix[cell]),
                    bar_color,
                )
                for cell in self._error_cells
            ),
            self._error_cells.index(result.cell) if result.cell in self._error_cells else None,
        )
        for widget in (self._errors_heading, self.error_bars):
            widget.setVisible(bool(self._error_cells))
        for widget in (self._worst_group_heading, self.worst_group_label):
            widget.setVisible(bool(result.group_column))
        if result.group_column:
            self.worst_group_label.setText(
                describe_weakest_subgroup(result.group_column, result.subgroups)
            )
        self.positive_class_combo.set_project(project, decision_rule.threshold is not None)

    def handle_request(self, request: PageRequest) -> None:
        assert isinstance(request, ShowCellRequest)
        self.show_cell(request.cell)

    def show_cell(self, cell: MatrixCell) -> None:
        """Select `cell`, a `(true class, predicted class)` index pair, and list its rows."""
        self._selected_cell = cell
        self.detail_selector.set_value(MatrixDetailMode.ROWS)
        self.refresh_view()

    def _set_group_column(self, name: str) -> None:
        self._group_column = name
        self.refresh_view()

    def _show_cell_rows(self) -> None:
        result, dataset = self._result, self.store.project.dataset
        assert result
        title = describe_cell(dataset, result.matrix, result.cell)
        extra_columns = {f"p({dataset.classes[result.cell[1]]})": result.probabilities}
        show_rows_window(
            self,
            title,
            dataset.table,
            result.row_indices,
            extra_columns,
            self.store.project.source_tables,
        )

    def _open_local_explanation(self, table_row: int) -> None:
        if self.detail_selector.get_value() is MatrixDetailMode.ROWS:
            row_index = np.flatnonzero(self.store.project.dataset.table_row_indices == table_row)[0]
            self.store.send_request(ShowCaseRequest(int(row_index)))


def _make_class_columns(project: Project, matrix: IntArray) -> list[TableColumn]:
    scores = confusion_matrix.compute_class_scores(project.dataset, matrix)
    return [
        TableColumn(project.dataset.target_name, [score.name for score in scores]),
        TableColumn(_("Rows"), [score.row_count for score in scores]),
        TableColumn(
            _("Precision"),
            [score.precision for score in scores],
            format_percent,
            get_definition("precision"),
        ),
        TableColumn(
            _("Recall"),
            [score.recall for score in scores],
            format_percent,
            get_definition("recall"),
        ),
        TableColumn(
            _("Specificity"),
            [score.specificity for score in scores],
            format_percent,
            get_definition("specificity"),
        ),
        TableColumn(
            _("F1"),
            [score.f1 for score in scores],
            lambda f1: format_fixed(f1, 2),
            get_definition("f1"),
        ),
    ]


def _make_subgroup_columns(
    result: _ConfusionMatrixResult, has_threshold: bool
) -> list[TableColumn]:
    subgroups = result.subgroups
    counts = [subgroup.counts for subgroup in subgroups]
    threshold_columns = [
        TableColumn(_("Found"), [confusion.true_positives for confusion in counts]),
        TableColumn(_("Missed"), [confusion.false_negatives for confusion in counts]),
        TableColumn(_("False alarms"), [confusion.false_positives for confusion in counts]),
        TableColumn(
            _("Recall"),
            [confusion.recall for confusion in counts],
            format_percent,
            get_definition("recall"),
        ),
        TableColumn(
            _("Precision"),
            [confusion.precision for confusion in counts],
            format_percent,
            get_definition("precision"),
        ),
    ]
    return [
        TableColumn(result.group_column or "", [subgroup.name for subgroup in subgroups]),
        TableColumn(_("Rows"), [subgroup.counts.row_count for subgroup in subgroups]),
        *(
            threshold_columns
            if has_threshold
            else [TableColumn(_("Right"), [subgroup.correct_count for subgroup in subgroups])]
        ),
        TableColumn(
            _("Accuracy"),
            [subgroup.accuracy for subgroup in subgroups],
            format_percent,
            get_definition("accuracy"),
        ),
    ]
