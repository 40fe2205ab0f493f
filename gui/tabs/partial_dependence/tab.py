"""The tab for one-way and two-way partial dependence."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from PySide6.QtWidgets import QGridLayout

from core.arrays import IntArray
from core.errors import UserError
from core.evaluation.confusion_counts import format_class_label
from core.evaluation.predictions import PredictionSet
from core.evaluation.subgroup_metrics import assign_subgroups, find_grouping_columns
from core.formatting import format_percent
from core.glossary import get_definition
from core.i18n import _
from core.inspection.associations import ColumnAssociations
from core.inspection.partial_dependence import (
    MAX_ICE_CURVES,
    PairPartialDependence,
    PartialDependence,
    compute_pair_dependence,
    compute_partial_dependence,
    find_dependence_features,
    is_dependence_confirmed,
)
from core.inspection.partial_dependence_text import (
    describe_pair_dependence,
    describe_partial_dependence,
    describe_strongest_dependence,
    get_dependence_warnings,
)
from core.inspection.shapley_summary import describe_sample, rank_features
from core.preprocessing.dataset import Dataset
from core.progress import Progress
from core.project.held_out import get_evidence
from core.project.project import Project
from gui import theme
from gui.base_page import ResultTab
from gui.page_requests import PageRequest, ShowCaseRequest, ShowFeatureRequest
from gui.project_store import ProjectStore
from gui.tabs.partial_dependence.charts import (
    LineGroups,
    PairDependenceChart,
    PartialDependenceChart,
)
from gui.tabs.positive_class_selector import PositiveClassSelector
from gui.widgets.controls import CheckBox, ComboBox, NumberField, SegmentedControl
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, make_column, make_field, make_row, wrap_layout
from gui.widgets.notices import Notice

_GALLERY_SIZE = 6
_MAX_GROUP_COLORS = 7


class DependenceViewMode(StrEnum):
    """Whether the tab shows one feature, a pair of features or the top features."""

    ONE_WAY = "one"
    TWO_WAY = "two"
    GALLERY = "gallery"


@dataclass(frozen=True, eq=False)
class _DependenceResult:
    ranked_indices: list[int]
    """Indices of the selectable features, in descending order of importance."""
    displayed_indices: list[int]
    is_confirmed: list[bool]
    """Per entry of `displayed_indices`, whether held-out rows confirm the dependence."""
    dependences: list[PartialDependence]
    pair_dependence: PairPartialDependence | None
    warnings: list[str]
    group_columns: list[str]


class PartialDependenceTab(ResultTab[_DependenceResult]):
    """Plots how the positive class probability depends on the selected features."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._selected_names: list[str | None] = [None, None]
        self._ranked_names: list[str] = []
        self.mode_selector = SegmentedControl(
            _("Show"),
            [
                (DependenceViewMode.ONE_WAY, _("One column"), get_definition("pdp")),
                (DependenceViewMode.TWO_WAY, _("Two columns")),
                (DependenceViewMode.GALLERY, _("Top columns")),
            ],
        )
        self.chart, self.heatmap = PartialDependenceChart(), PairDependenceChart()
        self.chart.row_selected.connect(
            lambda row_index: store.send_request(ShowCaseRequest(row_index))
        )
        self.gallery_charts: list[PartialDependenceChart] = []
        self._gallery_layout = QGridLayout()
        self._gallery_layout.setContentsMargins(0, 0, 0, 0)
        self.gallery = wrap_layout(self._gallery_layout)
        self.main_card.add_items(make_row(self.mode_selector, STRETCH))
        self.main_card.add_items(self.chart, self.heatmap, self.gallery, stretch=1)
        self._build_inspector()
        for signal in (
            self.mode_selector.value_selected,
            self.ice_count_field.value_edited,
            self.centered_checkbox.clicked,
            self.color_by_combo.value_selected,
        ):
            signal.connect(lambda _value: self.refresh_view())

    def _build_inspector(self) -> None:
        self.positive_class_combo = PositiveClassSelector(self.store)
        self.first_feature_combo, self.second_feature_combo = (
            ComboBox(_("Column")),
            ComboBox(_("Second column")),
        )
        self.first_feature_combo.value_selected.connect(lambda name: self._select_feature(0, name))
        self.second_feature_combo.value_selected.connect(lambda name: self._select_feature(1, name))
        self.ice_count_field = NumberField(_("Lines"), 0, MAX_ICE_CURVES, value=MAX_ICE_CURVES // 2)
        self.centered_checkbox = CheckBox(
            _("Start every line at zero (centred)"),
            tooltip=_("Shows whether the rows move alike, whatever chance they start from."),
        )
        self.color_by_combo = ComboBox(_("Colour the lines by"), caption=_("Colour by: {choice}"))
        self._feature_section = wrap_layout(
            make_column(
                Label(_("Column"), "heading"), self.first_feature_combo, self.second_feature_combo
            )
        )
        self._ice_section = wrap_layout(
            make_column(
                4,
                Label(_("One line per row"), "heading", tooltip=get_definition("ice")),
                make_field(_("Lines to draw"), self.ice_count_field),
                self.centered_checkbox,
                self.color_by_combo,
            )
        )
        self.warning_notice, self.help_label = (
            Notice(is_stacked=True),
            Label(color_role="muted", wrap=True),
        )
        self.inspector.add_items(
            self.positive_class_combo, self._feature_section, self._ice_section, self.warning_notice
        )
        self.inspector.add_heading(_("How to read it"))
        self.inspector.add_items(self.help_label, STRETCH)

    def get_predictions(self, project: Project) -> PredictionSet:
        return project.final_model_predictions

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        mode = self.mode_selector.get_value()
        requested_names = self._selected_names[
            : {
                DependenceViewMode.ONE_WAY: 1,
                DependenceViewMode.TWO_WAY: 2,
                DependenceViewMode.GALLERY: 0,
            }[mode]
        ]
        # Stored for `compute_result`, which runs on a worker thread and must not access widgets.
        self._request = (mode, requested_names)
        return (
            project.final_model_predictions,
            project.decision_rule.positive_class,
            project.is_test_open,
            *self._request,
        )

    def compute_result(self, project: Project, progress: Progress) -> _DependenceResult:
        (mode, requested_names), predictions, positive_class = (
            self._request,
            project.final_model_predictions,
            project.decision_rule.positive_class,
        )
        training, features = project.result.training, project.dataset.features
        usable_indices = set(find_dependence_features(predictions))
        ranked_indices = [
            feature_index
            for feature_index in rank_features(training, positive_class, progress.make_silent())
            if feature_index in usable_indices
        ]
        if not ranked_indices:
            raise UserError(_("Every column is blank in these rows, so none has an effect."))
        displayed_indices: list[int] = [] if requested_names else ranked_indices[:_GALLERY_SIZE]
        for name in requested_names[: len(ranked_indices)]:
            remaining_indices = [
                feature_index
                for feature_index in ranked_indices
                if feature_index not in displayed_indices
            ]
            matching_indices = (
                feature_index
                for feature_index in remaining_indices
                if name in (features[feature_index].name, features[feature_index].source_name)
            )
            displayed_indices.append(next(matching_indices, remaining_indices[0]))
        group_columns = find_grouping_columns(project.dataset)
        evidence = get_evidence(project)
        is_confirmed = [
            is_dependence_confirmed(evidence, index, positive_class, progress)
            for index in displayed_indices
        ]
        if mode is DependenceViewMode.TWO_WAY and len(displayed_indices) == 2:
            pair = compute_pair_dependence(
                predictions, displayed_indices[0], displayed_indices[1], positive_class, progress
            )
            return _DependenceResult(
                ranked_indices, displayed_indices, is_confirmed, [], pair, [], group_columns
            )
        dependences = [
            compute_partial_dependence(
                predictions, feature_index, positive_class, progress=progress.make_silent()
            )
            for feature_index in progress.track_items(displayed_indices)
        ]
        warnings = (
            get_dependence_warnings(
                dependences[0], ColumnAssociations.from_predictions(training), is_confirmed[0]
            )
            if requested_names
            else []
        )
        return _DependenceResult(
            ranked_indices,
            displayed_indices,
            is_confirmed,
            dependences,
            None,
            warnings,
            group_columns,
        )

    def display_result(self, project: Project, result: _DependenceResult) -> None:
        dataset, is_gallery = (
            project.dataset,
            self.mode_selector.get_value() is DependenceViewMode.GALLERY,
        )
        class_name, is_one_way = (
            format_class_label(dataset, project.decision_rule.positive_class),
            not (is_gallery or result.pair_dependence),
        )
        self._ranked_names = [
            dataset.features[feature_index].name for feature_index in result.ranked_indices
        ]
        for combo, feature_index in zip(
            (self.first_feature_combo, self.second_feature_combo),
            result.displayed_indices,
            strict=False,
        ):
            combo.set_options(
                [(name, name) for name in self._ranked_names], dataset.features[feature_index].name
            )
        for widgets, is_visible in (
            ((self.chart, self._ice_section), is_one_way),
            ((self.heatmap, self.second_feature_combo), bool(result.pair_dependence)),
            ((self.gallery,), is_gallery),
            ((self._feature_section,), not is_gallery),
        ):
            for widget in widgets:
                widget.setVisible(is_visible)
        self.mode_selector.get_button(DependenceViewMode.TWO_WAY).setEnabled(
            len(result.ranked_indices) > 1
        )
        self.positive_class_combo.set_project(project)
        self.warning_notice.set_message("\n\n".join(result.warnings), "warning")
        if result.pair_dependence:
            self.headline.setText(
                describe_pair_dependence(result.pair_dependence, class_name, result.is_confirmed)
            )
            self.heatmap.set_dependence(result.pair_dependence, class_name)
            help_text = _(
                "Where the colours do not run in straight bands, the columns act together."
            )
        elif is_gallery:
            self.headline.setText(
                describe_strongest_dependence(result.dependences, class_name, result.is_confirmed)
            )
            self._draw_gallery(dataset, result.dependences, class_name)
            help_text = _("All on one scale, so that they can be compared. Click one to open it.")
        else:
            help_text = self._draw_one_way(project, result, class_name)
        sample_text = describe_sample(
            (result.pair_dependence or result.dependences[0]).sample_size,
            project.final_model_predictions,
        )
        caveat = _("It shows the model’s habits, not cause and effect.")
        self.help_label.setText(f"{help_text}\n\n{sample_text} {caveat}")

    def _draw_one_way(self, project: Project, result: _DependenceResult, class_name: str) -> str:
        """Draw the headline and the chart of one feature, and return the help text."""
        dependence, dataset = result.dependences[0], project.dataset
        self.headline.setText(
            describe_partial_dependence(dependence, class_name, result.is_confirmed[0])
        )
        names = [dataset.target_encoding.source.name, *result.group_columns]
        self.color_by_combo.set_options(
            [(None, _("Nothing")), *zip(names, names, strict=True)], self.color_by_combo.get_value()
        )
        groups = _make_line_groups(
            dataset,
            project.decision_rule.positive_class,
            self.color_by_combo.get_value(),
            dependence.ice_row_indices,
        )
        ice_count, is_centered = (
            int(self.ice_count_field.value()),
            self.centered_checkbox.isChecked(),
        )
        self.chart.set_dependence(dependence, dataset, class_name, ice_count, is_centered, groups)
        help_text = _(
            "Each thin line is one row with only this column changed. Click one to open it."
        )
        if np.isnan(dependence.missing_average):
            return help_text
        missing_template = _("With a blank here, the average chance is {chance}.")
        missing_text = missing_template.format(chance=format_percent(dependence.missing_average))
        return f"{help_text}\n\n{missing_text}"

    def _draw_gallery(
        self, dataset: Dataset, dependences: list[PartialDependence], class_name: str
    ) -> None:
        while len(self.gallery_charts) < len(dependences):
            chart_index, chart = len(self.gallery_charts), PartialDependenceChart()
            chart.clicked.connect(
                lambda _x, _y, chart_index=chart_index: self.show_feature(
                    self._ranked_names[chart_index]
                )
            )
            self._gallery_layout.addWidget(chart, *divmod(chart_index, 2))
            self.gallery_charts.append(chart)
        y_max = 1.1 * max(dependence.average.max() for dependence in dependences) or 1
        for chart_index, chart in enumerate(self.gallery_charts):
            chart.setVisible(chart_index < len(dependences))
        for chart, dependence in zip(self.gallery_charts, dependences, strict=False):
            chart.set_thumbnail(dependence, dataset, class_name, y_max)

    def handle_request(self, request: PageRequest) -> None:
        assert isinstance(request, ShowFeatureRequest)
        self.show_feature(request.column_name)

    def show_feature(self, column: str) -> None:
        """Show the one-way partial dependence of the feature or source column named `column`."""
        self.mode_selector.set_value(DependenceViewMode.ONE_WAY)
        self._select_feature(0, column)

    def _select_feature(self, index: int, name: str) -> None:
        self._selected_names[index] = name
        self.refresh_view()


def _make_line_groups(
    dataset: Dataset, positive_class: int, column_name: str | None, row_indices: IntArray
) -> LineGroups | None:
    """Return the color groups of the ICE curves of `row_indices`, or None without `column_name`.

    If a column other than the target has more than `_MAX_GROUP_COLORS` groups, the least frequent
    share one color.
    """
    if column_name is None:
        return None
    if column_name == dataset.target_encoding.source.name:
        colors = theme.get_class_colors(len(dataset.classes), positive_class)
        return list(zip(dataset.classes, colors, strict=True)), dataset.y[row_indices]
    names, group_indices = assign_subgroups(dataset, column_name, row_indices)
    if len(names) > _MAX_GROUP_COLORS:
        order = np.argsort(-np.bincount(group_indices), kind="stable")
        names = [*(names[index] for index in order[: _MAX_GROUP_COLORS - 1]), _("Other")]
        group_indices = np.minimum(order.argsort()[group_indices], _MAX_GROUP_COLORS - 1)
    return [
        (name, theme.get_series_color(index)) for index, name in enumerate(names)
    ], group_indices
