"""A panel with the best split of each feature and the histogram of the selected split."""

from dataclasses import replace
from math import isfinite

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from core import glossary
from core.formatting import format_count, format_fixed
from core.i18n import _
from core.inspection.node_histogram import CategoryHistogram, NumericHistogram, build_histogram
from core.inspection.split_candidates import SplitCandidate, SplitExplanation
from core.models.tree.criteria import Criterion
from core.models.tree.splitter import NodeSplit
from gui.jobs import Job
from gui.tree.categorical_split_editor import (
    INITIAL_CATEGORY_COUNT,
    MAX_CATEGORY_COUNT,
    CategoricalSplitEditor,
)
from gui.tree.controller import TreeController
from gui.tree.numeric_split_editor import NumericSplitEditor
from gui.widgets.bar_list import BarItem, BarList
from gui.widgets.controls import Button, CheckBox, ComboBox, NumberField
from gui.widgets.labels import Label
from gui.widgets.layout import (
    STRETCH,
    CollapsibleSection,
    make_column,
    make_field,
    make_row,
    wrap_layout,
)
from gui.widgets.notices import Notice

INITIAL_CANDIDATE_COUNT = 5
CandidateDetails = tuple[
    SplitExplanation, SplitCandidate | None, NumericHistogram | CategoryHistogram | None, str
]


class SplitCandidatesPanel(QWidget):
    """Ranks the split candidates of the selected node and edits the selected candidate."""

    candidate_changed = Signal()
    """Emitted after `explanation` and `selected_candidate` are displayed."""

    def __init__(self, controller: TreeController) -> None:
        super().__init__()
        self._controller = controller
        self.explanation: SplitExplanation | None = None
        self.selected_candidate: SplitCandidate | None = None
        self._listed_candidates: list[SplitCandidate] = []
        self._histogram: NumericHistogram | CategoryHistogram | None = None
        self._is_list_expanded = self._is_categories_expanded = False
        self.job = Job(self)
        self.title_label = Label(role="heading")
        self.remark_label = Label(role="small", color_role="muted", wrap=True)
        self.numeric_editor, self.categorical_editor = (
            NumericSplitEditor(),
            CategoricalSplitEditor(),
        )
        self.candidate_bars = BarList(_("Best question per column"), ("", ""), is_compact=True)
        self.more_categories_button = Button("", self._toggle_all_categories, "link")
        self.more_columns_button = Button("", self._toggle_all_columns, "link")
        self._error_notice = Notice(is_stacked=True)
        self._loading_label = Label(_("Comparing the columns…"), color_role="muted")
        options_section = self._build_options_section()
        link_layout = make_row(options_section.toggle_button, STRETCH, self.more_columns_button)
        editor_items = (
            self.numeric_editor,
            self.categorical_editor,
            make_row(self.more_categories_button, STRETCH),
        )
        self._content_widget = wrap_layout(
            make_column(
                *editor_items,
                self.candidate_bars,
                self.remark_label,
                link_layout,
                options_section,
                spacing=2,
            )
        )
        self.setLayout(
            make_column(
                self.title_label,
                self._loading_label,
                self._error_notice,
                self._content_widget,
                spacing=4,
            )
        )
        self._content_widget.hide()
        # The loading label is delayed, so that a fast result replaces the last without flicker.
        self._loading_timer = QTimer(self, singleShot=True, interval=150)
        self._loading_timer.timeout.connect(self._show_loading_label)
        self.job.failed.connect(self._on_job_failed)
        self.candidate_bars.bar_selected.connect(
            lambda index: self._select_candidate(self._listed_candidates[index])
        )
        self.numeric_editor.split_edited.connect(self._on_split_edited)
        self.categorical_editor.split_edited.connect(self._on_split_edited)
        controller.view_changed.connect(self._update_view)

    def _build_options_section(self) -> CollapsibleSection:
        controller = self._controller
        glossary_keys = {
            Criterion.GINI: "gini",
            Criterion.GAIN: "gain",
            Criterion.GAIN_RATIO: "gain_ratio",
        }
        options = [
            (criterion, criterion.get_label(), glossary.get_definition(key))
            for criterion, key in glossary_keys.items()
        ]
        self.criterion_combo = ComboBox(_("Rank by"), options)
        self.criterion_combo.value_selected.connect(
            lambda criterion: controller.set_split_config(
                replace(controller.split_config, criterion=criterion)
            )
        )
        tooltip = _(
            "As ID3 and C4.5 do, with cuts halfway between two values."
            " Off, every question has two branches."
        )
        self.multiway_checkbox = CheckBox(_("A branch for each category"), tooltip=tooltip)
        self.multiway_checkbox.clicked.connect(
            lambda is_checked: controller.set_split_config(
                replace(controller.split_config, has_multiway_splits=is_checked)
            )
        )
        self.min_leaf_size_field = NumberField("", 1, 1e6)
        self.min_leaf_size_field.value_edited.connect(
            lambda row_count: controller.set_split_config(
                replace(controller.split_config, min_samples_leaf=int(row_count))
            )
        )
        self.threshold_field = NumberField("", -1e15, 1e15, decimals=10)
        self.threshold_field.value_edited.connect(self._set_threshold)
        self.missing_branch_combo = ComboBox("")
        self.missing_branch_combo.value_selected.connect(self._set_missing_branch)
        self._threshold_row = make_field(_("Cut at"), self.threshold_field)
        self._missing_branch_row = make_field(_("Blanks go to"), self.missing_branch_combo)
        self.options_section = CollapsibleSection(
            make_field(_("Rank by"), self.criterion_combo),
            self.multiway_checkbox,
            make_field(_("Fewest rows in a branch"), self.min_leaf_size_field),
            self._threshold_row,
            self._missing_branch_row,
        )
        return self.options_section

    @property
    def is_current(self) -> bool:
        """Whether `explanation` matches the controller's tree, selected node and split config."""
        explanation, controller = self.explanation, self._controller
        return bool(
            explanation
            and explanation.annotated_tree is controller.annotated_tree
            and explanation.node == controller.selected_node
            and explanation.node_split_config == controller.split_config
        )

    def _update_view(self) -> None:
        if self.is_current:
            self.job.cancel_task()
            self._update_widgets()
            return
        explanation = SplitExplanation(
            self._controller.annotated_tree,
            self._controller.selected_node,
            self._controller.split_config,
        )

        def get_default_candidate() -> SplitCandidate | None:
            return next(
                (candidate for candidate in explanation.candidates if candidate.is_current),
                next(iter(explanation.candidates), None),
            )

        self._loading_timer.start()
        self.job.start_task(
            lambda _progress: _compute_candidate_details(explanation, get_default_candidate()),
            self._on_details_computed,
        )

    def _select_candidate(self, candidate: SplitCandidate) -> None:
        if (explanation := self.explanation) and self.is_current:
            self.job.start_task(
                lambda _progress: _compute_candidate_details(explanation, candidate),
                self._on_details_computed,
            )

    def _on_split_edited(self, node_split: NodeSplit) -> None:
        """Apply `node_split` if it edits the node's current split; otherwise only preview it."""
        if (
            not (explanation := self.explanation)
            or not self.selected_candidate
            or explanation.node != self._controller.selected_node
        ):
            return
        if self.selected_candidate.is_current:
            self._controller.adjust_split(node_split)
        else:
            self.job.start_task(
                lambda _progress: _compute_candidate_details(
                    explanation, explanation.evaluate_split(node_split)
                ),
                self._on_details_computed,
            )

    def _set_threshold(self, threshold: float) -> None:
        if self.selected_candidate:
            self._on_split_edited(replace(self.selected_candidate.node_split, threshold=threshold))

    def _set_missing_branch(self, branch: int) -> None:
        if self.selected_candidate:
            self._on_split_edited(
                replace(self.selected_candidate.node_split, missing_branch=branch)
            )

    def _show_loading_label(self) -> None:
        if self.job.is_running:
            self._content_widget.hide()
            self._loading_label.show()

    def _on_job_failed(self, error: BaseException) -> None:
        self._content_widget.hide()
        self._loading_label.hide()
        self._error_notice.show_error(error)

    def _on_details_computed(self, details: CandidateDetails) -> None:
        self.explanation, self.selected_candidate, self._histogram, remark = details
        self.remark_label.setText(remark)
        self.remark_label.setVisible(bool(remark))
        self._update_widgets()

    def _update_widgets(self) -> None:
        assert self.explanation, "explanation is None: no candidates have been computed"
        has_split, split_config = (
            bool(self.explanation.annotated_tree.get_children(self.explanation.node)),
            self.explanation.node_split_config,
        )
        self.title_label.setText(
            _("Why this question?") if has_split else _("What could be asked next?")
        )
        self.criterion_combo.set_value(split_config.criterion)
        self.multiway_checkbox.setChecked(split_config.has_multiway_splits)
        self.min_leaf_size_field.set_value(split_config.min_samples_leaf)
        self._update_candidate_bars(self.explanation)
        self._update_split_editor(self.explanation)
        self._error_notice.set_message("")
        self._loading_label.hide()
        self._content_widget.show()
        self.candidate_changed.emit()

    def _update_candidate_bars(self, explanation: SplitExplanation) -> None:
        selected, criterion, candidates = (
            self.selected_candidate,
            explanation.node_split_config.criterion,
            list(explanation.candidates),
        )
        if selected and selected not in candidates:
            same_feature_indices = (
                index
                for index, candidate in enumerate(candidates)
                if candidate.node_split.feature_index == selected.node_split.feature_index
                and not candidate.is_current
            )
            candidates[next(same_feature_indices)] = selected
        # A remark replaces one candidate row, so that the links below it remain visible.
        initial_count = INITIAL_CANDIDATE_COUNT - bool(self.remark_label.text())
        top_candidates = (
            candidates
            if self._is_list_expanded
            else sorted(candidates, key=lambda candidate: not candidate.is_current)[:initial_count]
        )
        self._listed_candidates = [
            candidate
            for candidate in candidates
            if candidate in top_candidates or candidate is selected
        ]
        bars = [
            BarItem(
                _("✓ {question}").format(question=candidate.label)
                if candidate.is_current
                else candidate.label,
                candidate.scores.get_score(criterion),
                format_fixed(candidate.scores.get_score(criterion)),
            )
            for candidate in self._listed_candidates
        ]
        self.candidate_bars.headers = (_("Best question per column"), criterion.get_label())
        self.candidate_bars.set_bars(
            bars, self._listed_candidates.index(selected) if selected else None
        )
        self.candidate_bars.setVisible(bool(bars))
        show_all_text = _("Show all {n}").format(n=format_count(len(candidates)))
        self.more_columns_button.setText(
            _("Show fewer") if self._is_list_expanded else show_all_text
        )
        self.more_columns_button.setVisible(len(candidates) > initial_count)

    def _update_split_editor(self, explanation: SplitExplanation) -> None:
        histogram, is_editable = self._histogram, self._controller.is_editable
        node_split = self.selected_candidate.node_split if self.selected_candidate else None
        category_count = 0
        if node_split and isinstance(histogram, NumericHistogram):
            self.numeric_editor.set_split(
                explanation.annotated_tree, histogram, node_split, is_editable
            )
        elif node_split and isinstance(histogram, CategoryHistogram):
            max_row_count, category_count = (
                MAX_CATEGORY_COUNT if self._is_categories_expanded else INITIAL_CATEGORY_COUNT,
                len(histogram.category_codes),
            )
            self.categorical_editor.set_split(
                explanation.annotated_tree, histogram, node_split, is_editable, max_row_count
            )
        self.numeric_editor.setVisible(isinstance(histogram, NumericHistogram))
        self.categorical_editor.setVisible(category_count > 0)
        show_all_text = _("Show {n} categories").format(
            n=format_count(min(category_count, MAX_CATEGORY_COUNT))
        )
        self.more_categories_button.setText(
            _("Show fewer") if self._is_categories_expanded else show_all_text
        )
        self.more_categories_button.setVisible(category_count > INITIAL_CATEGORY_COUNT)
        is_numeric = isinstance(histogram, NumericHistogram)
        self._threshold_row.setVisible(
            bool(is_editable and is_numeric and node_split and isfinite(node_split.threshold))
        )
        self._missing_branch_row.setVisible(is_editable and node_split is not None)
        if node_split:
            self.threshold_field.set_value(node_split.threshold)
            branch_options = [
                (branch, _("Branch {number}").format(number=branch + 1))
                for branch in range(node_split.branch_count)
            ]
            self.missing_branch_combo.set_options(branch_options, node_split.missing_branch)

    def _toggle_all_columns(self) -> None:
        self._is_list_expanded = not self._is_list_expanded
        self._update_widgets()

    def _toggle_all_categories(self) -> None:
        self._is_categories_expanded = not self._is_categories_expanded
        self._update_widgets()


def _compute_candidate_details(
    explanation: SplitExplanation, candidate: SplitCandidate | None
) -> CandidateDetails:
    """Return `explanation`, `candidate`, the histogram of its feature (or None) and a remark."""
    if candidate is None:
        return explanation, None, None, explanation.describe_choice()
    dataset, feature_index = explanation.annotated_tree.dataset, candidate.node_split.feature_index
    histogram = build_histogram(
        dataset.features[feature_index],
        explanation.get_feature_values(feature_index),
        dataset.y[explanation.row_indices],
        len(dataset.classes),
    )
    return explanation, candidate, histogram, explanation.describe_choice()
