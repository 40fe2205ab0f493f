"""Views of the prediction window: column mapping, predictions, drift and metrics."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QStackedLayout, QWidget

from core import formatting
from core.evaluation.text import get_cell_names
from core.findings import Finding
from core.i18n import _, pgettext
from core.io.table_summary import get_column_type_label, summarize_column
from core.prediction.batch import BatchPrediction
from core.prediction.batch_metrics import BatchMetrics
from core.prediction.column_matching import ColumnMatch
from core.project.drift_report import FeatureDrift
from gui import theme
from gui.tabs.confusion_matrix.grid import ConfusionMatrixGrid
from gui.widgets.controls import Button, ComboBox, SegmentedControl
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import (
    STRETCH,
    Card,
    add_items,
    clear_layout,
    make_column,
    make_row,
    make_scroll_area,
    wrap_layout,
)
from gui.widgets.notices import FindingList, Notice, NoticeActions
from gui.widgets.rows_window import make_raw_columns
from gui.widgets.table import DataTable, TableColumn

_MAX_MAPPED_COLUMNS = 50
_MAX_DISPLAYED_FINDINGS = 40


class ColumnMappingView(QWidget):
    """Maps the model's missing columns to columns of the file.

    A suggested column is preselected, but applied only when the user accepts the mapping.
    """

    mapping_accepted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.column_combos: dict[str, ComboBox] = {}
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(24)
        self._grid.setVerticalSpacing(theme.SPACING)
        self._grid.setColumnStretch(2, 1)
        self.accept_button = Button(_("Use these columns"), self._accept_mapping, "primary")
        self.hint_label = Label(color_role="muted", wrap=True)
        scroll_area = make_scroll_area(
            make_column(self._grid, 8, make_row(self.accept_button, STRETCH), STRETCH)
        )
        self.setLayout(
            make_column(Label(_("Match the columns"), "heading"), self.hint_label, 8, scroll_area)
        )

    def set_match(self, column_match: ColumnMatch) -> None:
        """Show a combo box per missing column of `column_match`, or a hint if mapping is
        impossible.
        """
        clear_layout(self._grid)
        self.column_combos, missing_columns, unmatched_columns = (
            {},
            column_match.missing_columns,
            column_match.unmatched_columns,
        )
        is_mappable = len(missing_columns) <= min(len(unmatched_columns), _MAX_MAPPED_COLUMNS)
        self.accept_button.setVisible(is_mappable)
        if not is_mappable:
            self.hint_label.setText(
                _(
                    "Too few of this file's other columns could stand in. Add what is missing in"
                    " your spreadsheet, or choose another file."
                )
            )
            return
        self.hint_label.setText(_("Choose the column of this file that holds the same thing."))
        for column_index, title in enumerate(
            (_("The model needs"), _("In this file"), _("It holds"))
        ):
            self._grid.addWidget(Label(title, "small", "muted"), 0, column_index)
        for row_index, name in enumerate(missing_columns, 1):
            combo_box = self.column_combos[name] = ComboBox(
                name, [(column_name, column_name) for column_name in unmatched_columns]
            )
            combo_box.setPlaceholderText(_("Choose a column…"))
            combo_box.setMinimumWidth(220)
            summary_label = ElidedLabel(color_role="muted")
            combo_box.value_selected.connect(
                lambda column_name, summary_label=summary_label: self._on_column_selected(
                    column_match, column_name, summary_label
                )
            )
            type_label = get_column_type_label(column_match.predictor.parse_specs[name].column_type)
            name_label = ElidedLabel(
                _("{column} ({kind})").format(column=name, kind=type_label), "strong"
            )
            name_label.setMaximumWidth(360)
            for column_index, widget in enumerate((name_label, combo_box, summary_label)):
                self._grid.addWidget(widget, row_index, column_index)
            combo_box.set_value(None)
        for name, combo_box in self.column_combos.items():
            if suggestion := column_match.suggest_column(name):
                combo_box.select_value(suggestion)
        self._update_accept_button()

    def _on_column_selected(
        self, column_match: ColumnMatch, column_name: str, summary_label: Label
    ) -> None:
        summary_label.setText(summarize_column(column_match.table[column_name]))
        self._update_accept_button()

    def _update_accept_button(self) -> None:
        selected_columns = {combo_box.get_value() for combo_box in self.column_combos.values()} - {
            None
        }
        self.accept_button.setEnabled(len(selected_columns) == len(self.column_combos))

    def _accept_mapping(self) -> None:
        self.mapping_accepted.emit(
            {name: combo_box.get_value() for name, combo_box in self.column_combos.items()}
        )


class PredictionViews(QWidget):
    """Switchable views of a batch prediction: rows, feature drift and confusion matrix."""

    def __init__(self) -> None:
        super().__init__()
        self.row_table = DataTable(_("Scored rows"))
        self.drift_table = DataTable(_("Columns compared with training"))
        self.matrix_grid = ConfusionMatrixGrid(_("Confusion matrix"))
        self.matrix_grid.cell_selected.connect(self._show_cell_rows)
        self.cell_row_table = DataTable(_("Rows of the cell"))
        self.view_selector = SegmentedControl(_("View"))
        self._hint_label = ElidedLabel(color_role="muted")
        self._stack = QStackedLayout()
        matrix_layout = make_column()
        add_items(matrix_layout, self.matrix_grid, self.cell_row_table, stretch=1)
        for view in (self.row_table, self.drift_table, wrap_layout(matrix_layout)):
            self._stack.addWidget(view)
        self.view_selector.value_selected.connect(self._set_current_view)
        top_row = make_row(self.view_selector, 8)
        top_row.addWidget(self._hint_label, 1)
        self.setLayout(make_column(top_row, self._stack))

    def set_predictions(
        self, batch_prediction: BatchPrediction, batch_metrics: BatchMetrics | None
    ) -> None:
        """Display `batch_prediction`, with a confusion matrix if `batch_metrics` has metrics."""
        batch_metrics = batch_metrics if batch_metrics and batch_metrics.has_metrics else None
        view_options = [(0, pgettext("view", "Rows")), (1, _("Columns"))]
        self.view_selector.set_options(
            [*view_options, (2, _("Confusion matrix"))] if batch_metrics else view_options
        )
        self._set_current_view(0)
        self.row_table.set_columns(_make_prediction_columns(batch_prediction))
        sorted_drifts = sorted(
            batch_prediction.feature_drifts, key=lambda drift: -drift.anomaly_score
        )
        self.drift_table.set_columns(_make_drift_columns(sorted_drifts))
        if batch_metrics:
            self._evaluation = batch_prediction, batch_metrics
            classes, positive_class = (
                batch_prediction.predictor.classes,
                batch_prediction.predictor.decision_rule.positive_class,
            )
            is_binary = len(classes) == 2
            self._class_order = (
                [positive_class, 1 - positive_class] if is_binary else list(range(len(classes)))
            )
            class_names = [classes[class_index] for class_index in self._class_order]
            counts = batch_metrics.matrix[np.ix_(self._class_order, self._class_order)]
            self.matrix_grid.set_counts(
                counts, class_names, class_names, get_cell_names() if is_binary else ()
            )
            self._show_cell_rows(0, 0)

    def _show_cell_rows(self, row_index: int, column_index: int) -> None:
        batch_prediction, batch_metrics = self._evaluation
        self.matrix_grid.selected_cell = (row_index, column_index)
        self.matrix_grid.update()
        is_in_cell = (batch_metrics.y_true == self._class_order[row_index]) & (
            batch_prediction.y_pred == self._class_order[column_index]
        )
        self.cell_row_table.set_columns(
            self.row_table.table_model.columns, np.flatnonzero(is_in_cell)
        )

    def _set_current_view(self, index: int) -> None:
        self._stack.setCurrentIndex(index)
        hints = (
            _("Click a title to sort. The saved file keeps its own order."),
            _("How many rows of each column are unlike those in training."),
            _("Click a cell to see its rows."),
        )
        self._hint_label.setText(hints[index])


class PredictionInspector(Card):
    """Side panel with the metrics and findings of a batch prediction."""

    def __init__(self) -> None:
        super().__init__(is_scrollable=True)
        self.setFixedWidth(theme.INSPECTOR_WIDTH)
        self.metrics_label = Label(wrap=True)
        self._metrics_section = wrap_layout(
            make_column(Label(_("How the model did"), "heading"), self.metrics_label, 4)
        )
        self.finding_list, self.no_drift_notice = FindingList(), Notice(is_stacked=True)
        self._overflow_label = Label(_("For the rest, see the Columns view."))
        self.add_items(self._metrics_section, Label(_("Compared with training"), "heading"))
        self.add_items(self.no_drift_notice, self.finding_list, self._overflow_label, STRETCH)

    def set_predictions(
        self,
        batch_prediction: BatchPrediction,
        batch_metrics: BatchMetrics | None,
        get_actions: Callable[[Finding], NoticeActions],
    ) -> None:
        """Display the metrics, if any, and the findings, each with the actions from
        `get_actions`.
        """
        self._metrics_section.setVisible(batch_metrics is not None)
        if batch_metrics:
            self.metrics_label.setText(
                " ".join([batch_metrics.format_headline(), *batch_metrics.format_details()])
            )
        self.finding_list.set_findings(
            batch_prediction.findings[:_MAX_DISPLAYED_FINDINGS], get_actions
        )
        self._overflow_label.setVisible(len(batch_prediction.findings) > _MAX_DISPLAYED_FINDINGS)
        no_drift_text = _("No new answers, new blanks, values out of range or shifted columns.")
        self.no_drift_notice.set_message("" if batch_prediction.findings else no_drift_text, "good")


def _make_prediction_columns(batch_prediction: BatchPrediction) -> list[TableColumn]:
    predictor, y_pred = batch_prediction.predictor, batch_prediction.y_pred
    positive_class, positive_color = (
        predictor.decision_rule.positive_class,
        theme.get_colors().positive_text,
    )
    row_number_column, *raw_columns = make_raw_columns(batch_prediction.table)
    prediction_column = TableColumn(
        _("Prediction"),
        pa.array(predictor.classes).take(y_pred),
        color_provider=lambda row_index: (
            positive_color if y_pred[row_index] == positive_class else None
        ),
    )
    class_indices = (
        [positive_class] if len(predictor.classes) == 2 else range(len(predictor.classes))
    )
    probability_columns = [
        TableColumn(
            _("Chance of {label}").format(label=predictor.classes[class_index]),
            batch_prediction.probabilities[:, class_index],
            lambda probability: formatting.format_percent(probability, 1),
        )
        for class_index in class_indices
    ]
    return [row_number_column, prediction_column, *probability_columns, *raw_columns]


def _make_drift_columns(drifts: list[FeatureDrift]) -> list[TableColumn]:
    colors = theme.get_colors()

    def make_count_column(title: str, counts: list[int], tooltip: str) -> TableColumn:
        return TableColumn(
            title,
            counts,
            tooltip=tooltip,
            color_provider=lambda row_index: None if counts[row_index] else colors.disabled,
        )

    psi_tooltip = _(
        "The population stability index: under 0.1 is steady, and over 0.25 a large shift. In a"
        " small file, chance alone raises it."
    )
    return [
        TableColumn(_("Column"), [drift.feature.name for drift in drifts], stretch=True),
        make_count_column(
            _("New answers"),
            [drift.unseen_count for drift in drifts],
            _("Rows with an answer that training never saw."),
        ),
        make_count_column(
            _("Out of range"),
            [drift.out_of_range_count for drift in drifts],
            _("Rows below the lowest or above the highest value in training."),
        ),
        TableColumn(
            _("Blank now"),
            [drift.missing_count / drift.current.row_count for drift in drifts],
            formatting.format_percent,
        ),
        TableColumn(
            _("Blank in training"),
            [drift.reference.missing_count / drift.reference.row_count for drift in drifts],
            formatting.format_percent,
        ),
        TableColumn(
            _("Shift"),
            [drift.format_status() for drift in drifts],
            sort_keys=np.array([drift.psi for drift in drifts]),
            color_provider=lambda row_index: (
                colors.warning if drifts[row_index].has_drifted else colors.muted
            ),
        ),
        TableColumn(
            _("Index (PSI)"),
            [drift.psi for drift in drifts],
            lambda psi: formatting.format_fixed(psi, 2),
            psi_tooltip,
        ),
    ]
