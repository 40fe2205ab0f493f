"""Row counts and observed positive rates per probability bin, with editable bin edges."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QObject

from core.evaluation.confusion_counts import format_class_label
from core.evaluation.probability_bins import compute_probability_bins, describe_bins
from core.formatting import format_fixed, format_percent
from core.glossary import get_definition
from core.i18n import _
from core.project.project import Project
from gui import theme
from gui.project_store import ProjectStore
from gui.widgets.chart import Chart
from gui.widgets.controls import Button, NumberField
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, make_column, make_row, wrap_layout
from gui.widgets.table import DataTable, TableColumn

_MAX_BIN_EDGES = 9


class ProbabilityBinsPanel(QObject):
    """Provides `view` for the tab's main card and `controls` for its inspector."""

    def __init__(self, parent: QObject, store: ProjectStore) -> None:
        super().__init__(parent)
        self._store = store
        self.chart, self.table = Chart(_("Actual rate in each band")), DataTable(_("Bands"))
        view_layout = make_column()
        view_layout.addWidget(self.chart, 1)
        view_layout.addWidget(self.table)
        self.view = wrap_layout(view_layout)
        self.edge_fields: list[NumberField] = []
        self.remove_buttons: list[Button] = []
        self._edge_rows = []
        for index in range(_MAX_BIN_EDGES):
            name = _("Edge {number}").format(number=index + 1)
            self.edge_fields.append(NumberField(name, 0.01, 99.99, 2, "%"))
            self.edge_fields[-1].value_edited.connect(partial(self._set_edge, index))
            self.remove_buttons.append(
                Button(_("Remove"), partial(self._set_edge, index, None), "link")
            )
            self._edge_rows.append(
                wrap_layout(
                    make_row(Label(name), STRETCH, self.edge_fields[-1], self.remove_buttons[-1])
                )
            )
        self.add_button = Button(_("Add an edge"), self._add_edge)
        heading = Label(_("Where the bands meet"), "heading")
        self.controls = wrap_layout(
            make_column(heading, *self._edge_rows, make_row(self.add_button, STRETCH), spacing=5)
        )

    def display_bins(self, project: Project) -> str:
        """Update the chart, table and edge fields from `project`, and return the headline."""
        edges, positive_class = project.policy.bin_edges, project.decision_rule.positive_class
        bins = compute_probability_bins(
            project.evaluation_predictions.get_sweep(positive_class), edges
        )
        class_name = format_class_label(project.dataset, positive_class)
        names, rates = (
            [probability_bin.name for probability_bin in bins],
            np.array([probability_bin.positive_rate for probability_bin in bins]),
        )
        self.chart.clear_plot()
        self.chart.set_x_axis(_("Predicted chance"), category_labels=names)
        self.chart.set_y_axis(_("Actual rate"), format_percent, (0, 1.12 * np.nanmax(rates) or 1))
        nonempty_indices = np.flatnonzero(~np.isnan(rates)).tolist()
        self.chart.add_bars(
            nonempty_indices, rates[nonempty_indices], 0.6, theme.get_colors().positive, class_name
        )
        for index in nonempty_indices:
            self.chart.add_text(
                index, rates[index], format_percent(rates[index]), theme.get_colors().text, (0.5, 1)
            )
        self.table.set_columns(
            [
                TableColumn(_("Predicted chance"), names, sort_keys=np.arange(len(names))),
                TableColumn(_("Rows"), [probability_bin.row_count for probability_bin in bins]),
                TableColumn(
                    class_name, [probability_bin.positive_count for probability_bin in bins]
                ),
                TableColumn(_("Actual rate"), rates, format_percent),
                TableColumn(
                    _("Lift"),
                    [probability_bin.lift for probability_bin in bins],
                    partial(format_fixed, decimals=2),
                    get_definition("lift"),
                ),
            ]
        )
        self.table.setFixedHeight(self.table.get_full_height())
        for index, edge_row in enumerate(self._edge_rows):
            edge_row.setVisible(index < len(edges))
            self.remove_buttons[index].setEnabled(len(edges) > 1)
        for field, edge in zip(self.edge_fields, edges, strict=False):
            field.set_value(100 * edge)
        self.add_button.setEnabled(len(edges) < _MAX_BIN_EDGES)
        return describe_bins(class_name, bins)

    def _set_edge(self, index: int, percentage: float | None) -> None:
        edges = list(self._store.project.policy.bin_edges)
        edges[index : index + 1] = [] if percentage is None else [percentage / 100]
        self._apply_edges(edges)

    def _add_edge(self) -> None:
        edges = self._store.project.policy.bin_edges
        low, high = max(
            pairwise((0, *edges, 1)), key=lambda interval: round(interval[1] - interval[0], 6)
        )
        self._apply_edges([*edges, round((low + high) / 2, 2)])

    def _apply_edges(self, edges: list[float]) -> None:
        sorted_edges = tuple(sorted({round(edge, 4) for edge in edges}))
        policy = replace(self._store.project.policy, bin_edges=sorted_edges)
        self._store.set_project(self._store.project.with_policy(policy), _("Change the bands"))
