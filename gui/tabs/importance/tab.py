"""The Importance tab: permutation importance, Shapley values and odds ratios."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from core.evaluation.metrics import Metric
from core.evaluation.predictions import PredictionSet
from core.formatting import format_count, format_fixed, format_points, format_rounded
from core.glossary import get_definition
from core.i18n import _
from core.inspection.associations import ColumnAssociations
from core.inspection.impurity_importance import (
    align_impurity_importance,
    compute_impurity_importance,
    describe_disagreement,
)
from core.inspection.odds_ratios import OddsRatioTable, compute_odds_ratios, has_odds_ratios
from core.inspection.permutation_importance import (
    ColumnGroups,
    PermutationImportance,
    compute_permutation_importance,
    describe_correlation_masking,
    merge_column_groups,
)
from core.inspection.shapley_summary import ShapleySummary, describe_sample
from core.progress import Progress
from core.project.held_out import get_evidence
from core.project.project import Project
from gui import theme
from gui.base_page import ResultTab
from gui.page_requests import ShowCaseRequest
from gui.project_store import ProjectStore
from gui.tabs.importance.bar_chart import ImportanceBarChart
from gui.tabs.importance.beeswarm import BeeswarmChart
from gui.tabs.importance.drop_column_panel import DropColumnPanel
from gui.tabs.positive_class_selector import PositiveClassSelector
from gui.widgets.bar_list import BarItem, BarList
from gui.widgets.controls import Button, CheckBox, ComboBox, SegmentedControl
from gui.widgets.exportable_figure import ExportableFigure
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, make_column, make_row, make_scroll_area, wrap_layout
from gui.widgets.notices import Notice, Placeholder

_MAX_BAR_COUNT = 30


class ImportanceMethod(StrEnum):
    """A method of measuring column importance."""

    PERMUTATION = "shuffling"
    SHAPLEY = "contributions"
    ODDS_RATIOS = "odds"


@dataclass(frozen=True, eq=False)
class _PermutationResult:
    importance: PermutationImportance
    impurity: dict[str, float]
    correlated_groups: ColumnGroups
    is_confirmed: bool


@dataclass(frozen=True, eq=False)
class _ContributionsResult:
    summary: ShapleySummary
    is_confirmed: bool


@dataclass(frozen=True, eq=False)
class _OddsResult:
    odds: OddsRatioTable
    warning: str
    is_confirmed: bool


_ImportanceResult = _PermutationResult | _ContributionsResult | _OddsResult | None
"""None when odds ratios are selected and the model has none."""


class ImportanceTab(ResultTab[_ImportanceResult]):
    """Ranks the source columns by the selected `ImportanceMethod`."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._custom_groups: ColumnGroups = ()
        self._groups: ColumnGroups = ()
        self.method_selector = SegmentedControl(
            _("Measure"),
            [
                (ImportanceMethod.PERMUTATION, _("Shuffling"), get_definition("permutation")),
                (ImportanceMethod.SHAPLEY, _("Contributions"), get_definition("shapley")),
                (
                    ImportanceMethod.ODDS_RATIOS,
                    _("Odds ratios"),
                    _("A logistic regression’s weights, in real units."),
                ),
            ],
        )
        self.bar_chart = ImportanceBarChart()
        self.bar_chart.bar_selected.connect(self._on_bar_selected)
        self.beeswarm, self.odds_placeholder, self.remark_notice = (
            BeeswarmChart(),
            Placeholder(),
            Notice(),
        )
        self.beeswarm.row_selected.connect(
            lambda row_index: store.send_request(ShowCaseRequest(row_index))
        )
        self.show_all_checkbox, self.drop_column_panel = CheckBox(""), DropColumnPanel(store)
        self._scroll_area = make_scroll_area(
            make_column(self.bar_chart, self.show_all_checkbox, STRETCH)
        )
        self.main_card.add_items(
            make_row(self.method_selector, STRETCH, self.bar_chart.menu_button)
        )
        self.main_card.add_items(self._scroll_area, self.beeswarm, self.odds_placeholder, stretch=1)
        self.main_card.add_items(
            self.remark_notice,
            self.drop_column_panel.result_notice,
            self.drop_column_panel.progress_strip,
        )
        self._build_inspector()
        for signal in (
            self.method_selector.value_selected,
            self.metric_combo.value_selected,
            self.correlated_checkbox.clicked,
        ):
            signal.connect(lambda _value: self.refresh_view())
        self.method_selector.value_selected.connect(self.predictions_changed)
        self.show_all_checkbox.clicked.connect(lambda _is_checked: self.refresh_view())

    def _build_inspector(self) -> None:
        self._metrics: tuple[Metric, ...] = ()
        self.positive_class_combo = PositiveClassSelector(self.store)
        self.metric_combo = ComboBox(_("Score"), caption=_("Score: {choice}"))
        self.correlated_checkbox = CheckBox(
            _("Shuffle correlated columns as one"),
            tooltip=_("Shuffled one at a time, columns that say the same cover for each other."),
        )
        self.ungroup_button = Button(
            _("Part my own groups"), lambda: self._add_custom_group(()), "link"
        )
        self.drop_column_panel.group_requested.connect(self._add_custom_group)
        self.help_label = Label(color_role="muted", wrap=True)
        self.mean_shapley_bars = BarList(
            _("Mean contribution"), (_("Column"), _("Mean size (points)")), True
        )
        self._permutation_section = wrap_layout(
            make_column(
                self.metric_combo, self.correlated_checkbox, make_row(self.ungroup_button, STRETCH)
            )
        )
        self._help_heading = Label(_("How to read it"), "heading")
        self.inspector.add_items(
            self.positive_class_combo,
            self._permutation_section,
            self._help_heading,
            self.help_label,
            self.mean_shapley_bars,
        )
        self.inspector.add_items(self.drop_column_panel, stretch=99)
        self.inspector.add_items(STRETCH)

    def get_predictions(self, project: Project) -> PredictionSet:
        return (
            project.evaluation_predictions
            if self.method_selector.get_value() is ImportanceMethod.PERMUTATION
            else project.final_model_predictions
        )

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        if project.task.metrics != self._metrics:
            self._metrics = project.task.metrics
            options = [(metric, metric.get_title()) for metric in self._metrics]
            self.metric_combo.set_options(options, self._metrics[0])
        method: ImportanceMethod = self.method_selector.get_value()
        metric: Metric = self.metric_combo.get_value()
        decision_rule = project.decision_rule
        # Stored for `compute_result`, which runs on a worker thread and must not access widgets.
        self._request = (method, metric, self.correlated_checkbox.isChecked(), self._custom_groups)
        if method is not ImportanceMethod.PERMUTATION:
            return (
                method,
                project.final_model_predictions,
                decision_rule.positive_class,
                project.is_test_open,
            )
        decision_key = decision_rule if metric.is_label_based else decision_rule.positive_class
        return (*self._request, project.evaluation_predictions, decision_key, project.is_test_open)

    def compute_result(self, project: Project, progress: Progress) -> _ImportanceResult:
        (method, metric, groups_correlated, custom_groups), positive_class = (
            self._request,
            project.decision_rule.positive_class,
        )
        training, evidence = project.result.training, get_evidence(project)
        if method is ImportanceMethod.SHAPLEY:
            summary = ShapleySummary.from_predictions(
                project.final_model_predictions, training, positive_class, progress=progress
            )
            return _ContributionsResult(summary, summary.is_confirmed(evidence, progress))
        if method is ImportanceMethod.ODDS_RATIOS:
            if not has_odds_ratios(project.result.model):
                return None
            odds = compute_odds_ratios(project.final_model_predictions, positive_class)
            return _OddsResult(
                odds,
                odds.format_warning(ColumnAssociations.from_predictions(training)),
                odds.is_confirmed(evidence, progress),
            )
        associations = ColumnAssociations.from_predictions(training)
        groups = merge_column_groups(
            associations.names,
            [*custom_groups, *(associations.find_correlated_groups() if groups_correlated else ())],
        )
        importance = compute_permutation_importance(
            project.evaluation_predictions, metric, project.decision_rule, groups, progress
        )
        impurity = compute_impurity_importance(project.result.model, project.dataset.features)
        return _PermutationResult(
            importance,
            impurity,
            associations.find_correlated_groups(),
            importance.is_confirmed(evidence, progress),
        )

    def display_result(self, project: Project, result: _ImportanceResult) -> None:
        method = self.method_selector.get_value()
        is_permutation, is_shapley = (
            method is ImportanceMethod.PERMUTATION,
            method is ImportanceMethod.SHAPLEY,
        )
        for widgets, is_visible in (
            ((self._permutation_section, self.drop_column_panel), is_permutation),
            ((self._help_heading,), not is_permutation),
            ((self.beeswarm, self.mean_shapley_bars), is_shapley),
            (
                (self._scroll_area, self.bar_chart.menu_button),
                not is_shapley and result is not None,
            ),
            ((self.odds_placeholder,), result is None),
        ):
            for widget in widgets:
                widget.setVisible(is_visible)
        self.positive_class_combo.set_project(project, not is_permutation)
        self.remark_notice.set_message("")
        self._groups = ()
        if isinstance(result, _PermutationResult):
            self._draw_permutation(
                project,
                result.importance,
                result.impurity,
                result.correlated_groups,
                result.is_confirmed,
            )
            return
        self.drop_column_panel.result_notice.set_message("")
        if isinstance(result, _ContributionsResult):
            self._draw_shapley(result.summary, result.is_confirmed)
        elif result:
            self._draw_odds_ratios(result.odds, result.warning, result.is_confirmed)
        else:
            self._suggest_logistic_model(project)

    def get_figures(self) -> list[ExportableFigure]:
        return [chart for chart in (self.bar_chart, self.beeswarm) if chart.isVisibleTo(self)]

    def _show_bars(
        self,
        name: str,
        headers: tuple[str, str],
        bars: Iterable[BarItem],
        total_count: int,
        impurity_fractions: Sequence[float] = (),
    ) -> None:
        self.show_all_checkbox.setText(
            _("Show all {count}").format(count=format_count(total_count))
        )
        self.show_all_checkbox.setVisible(total_count > _MAX_BAR_COUNT)
        visible_bars = list(
            islice(bars, None if self.show_all_checkbox.isChecked() else _MAX_BAR_COUNT)
        )
        self.bar_chart.set_bars(name, headers, visible_bars, impurity_fractions)

    def _draw_permutation(
        self,
        project: Project,
        importance: PermutationImportance,
        impurity: dict[str, float],
        correlated_groups: ColumnGroups,
        is_confirmed: bool,
    ) -> None:
        self.headline.setText(importance.format_headline(is_confirmed))
        self._groups, metric = importance.groups, importance.metric
        header_template = _("Rise in {metric}") if metric.is_loss else _("Drop in {metric}")
        tooltip_template = _("{column}: {drop} ± {spread}")
        bars = (
            BarItem(
                name,
                mean,
                format_fixed(mean),
                "" if mean > std else theme.get_colors().accent_mid,
                (mean - std, mean + std),
                tooltip_template.format(
                    column=name, drop=format_fixed(mean, 4), spread=format_fixed(std, 4)
                ),
            )
            for name, mean, std in zip(
                importance.names, importance.means, importance.stds, strict=True
            )
        )
        headers = (_("Shuffled column"), header_template.format(metric=metric.get_title()))
        impurity_fractions = (
            align_impurity_importance(importance, impurity).tolist() if impurity else ()
        )
        self._show_bars(
            _("Permutation importance"), headers, bars, len(importance.groups), impurity_fractions
        )
        self.help_label.setText(importance.describe_sample())
        self.correlated_checkbox.setEnabled(bool(correlated_groups))
        self.ungroup_button.setVisible(bool(self._custom_groups))
        warning = importance.format_warning()
        remark = (
            is_confirmed and describe_disagreement(importance, impurity)
        ) or describe_correlation_masking(importance, correlated_groups)
        self.remark_notice.set_message(warning or remark, "warning" if warning else "note")
        self.drop_column_panel.set_importance(project, importance)

    def _draw_shapley(self, summary: ShapleySummary, is_confirmed: bool) -> None:
        self.headline.setText(summary.format_headline(is_confirmed))
        self.beeswarm.set_summary(summary)
        names, mean_abs_values = summary.contributions.column_names, summary.mean_abs_values
        self.mean_shapley_bars.set_bars(
            BarItem(names[index], mean_abs_values[index], format_points(mean_abs_values[index]))
            for index in summary.order[:_MAX_BAR_COUNT]
        )
        help_text = _(
            "Each dot is one row: how far that column moved its chance from a typical row’s."
        )
        sample_text = describe_sample(len(summary.row_indices), summary.predictions)
        self.help_label.setText(f"{help_text} {sample_text}")

    def _draw_odds_ratios(self, odds: OddsRatioTable, warning: str, is_confirmed: bool) -> None:
        self.headline.setText(odds.format_headline(is_confirmed))
        colors = theme.get_colors()
        bars = [
            BarItem(
                odds_ratio.change_label,
                odds_ratio.log_ratio,
                _("× {ratio}").format(ratio=format_rounded(odds_ratio.ratio, 3)),
                colors.positive if odds_ratio.log_ratio > 0 else colors.negative,
                export_value=odds_ratio.ratio,
            )
            for odds_ratio in odds.ratios
        ]
        self._show_bars(_("Odds ratios"), (_("Change"), _("Odds ratio")), bars, len(bars))
        self.help_label.setText(
            _(
                "Odds of 1 to 4 are a chance of 20%. A ratio above 1 raises the odds and one below "
                "lowers them, while every other column stays as it is. The model holds its weights "
                "back a little, and correlated columns share theirs."
            )
        )
        self.remark_notice.set_message(warning, "warning")

    def _suggest_logistic_model(self, project: Project) -> None:
        self.headline.setText(_("Only a logistic regression has odds ratios."))
        self.help_label.setText(_("An odds ratio says how much one change multiplies the odds."))
        if logistic_result := next(
            (result for result in project.required_run.results if has_odds_ratios(result.model)),
            None,
        ):
            button_text = _("Show {model}").format(model=logistic_result.get_title())
            actions = [(button_text, lambda: self.store.select_result(logistic_result.name))]
            self.odds_placeholder.set_message(_("This project has one."), actions)
        else:
            actions = [(_("Go to training"), lambda: self.store.navigate_to("train"))]
            self.odds_placeholder.set_message(
                _("Train a logistic regression to see them."), actions
            )

    def _on_bar_selected(self, index: int) -> None:
        if self._groups:
            self.drop_column_panel.set_checked_names(self._groups[index])

    def _add_custom_group(self, names: tuple[str, ...]) -> None:
        self._custom_groups = (*self._custom_groups, names) if names else ()
        self.refresh_view()
