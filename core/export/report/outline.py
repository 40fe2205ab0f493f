"""The outline of the report, ordered for a non-technical reader."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from core.evaluation import confusion_matrix
from core.evaluation.confusion_counts import format_class_label, get_confusion_matrix
from core.evaluation.decision_rule import ThresholdStrategy
from core.evaluation.predictions import DataSubset
from core.evaluation.probability_bins import compute_probability_bins
from core.evaluation.text import describe_cell, describe_class_recalls, get_strategy_titles
from core.export.report import appendix
from core.export.report.document import DocumentBlock, TableBlock, TextBlock, TileBlock
from core.findings import Finding, Severity
from core.formatting import format_count, format_fixed, format_percent, format_rounded
from core.i18n import _, ngettext
from core.inspection.notable_nodes import MIN_RELIABLE_ROWS
from core.inspection.partial_dependence import (
    compute_partial_dependence,
    find_dependence_features,
    is_dependence_confirmed,
)
from core.inspection.rule_list import RuleList
from core.inspection.rules import describe_missing_handling, describe_shrinkage
from core.inspection.shapley_summary import rank_features
from core.inspection.tree_text import describe_provenance
from core.progress import Progress
from core.project.held_out import get_evidence
from core.project.project import Project
from core.project.run_comparison import format_timestamp
from core.project.summary_text import ModelSummary, build_model_summary
from core.project.threshold_findings import make_threshold_findings
from core.project.tree_operations import extract_project_rules

MAX_RULE_COUNT = 8
MAX_EFFECT_COUNT = 3
MAX_TESTED_EFFECTS = 10
MAX_CONFUSION_COUNT = 4


@dataclass(frozen=True)
class TabPlaceholder:
    """A placeholder for a result tab's headline, its images, or both."""

    tab: str
    column: str | None = None
    role: str | None = "headline"
    """The `TextBlock.role` of the headline, or None to omit the headline."""
    has_images: bool = True

    @property
    def view_key(self) -> tuple[str, str | None]:
        return self.tab, self.column


ReportOutline = list[DocumentBlock | TabPlaceholder]


def prepare_report_project(project: Project) -> Project:
    """Return `project` with the test set selected if it has been opened, whatever is displayed."""
    return project.with_test_selected(project.is_test_open)


def build_outline(project: Project, progress: Progress) -> ReportOutline:
    """Return the blocks and placeholders of the report.

    `project` must come from `prepare_report_project`.
    """
    progress.report_fraction(0, _("Writing the report"))
    summary = build_model_summary(project, progress.make_subrange(0, 0.2))
    warnings = appendix.collect_open_warnings(project, summary, progress.make_subrange(0.2, 0.4))
    column_names = _select_effect_columns(project, progress.make_subrange(0.4, 0.6))
    subtitle = _("{model}, trained on {file} on {time}").format(
        model=project.result.get_title(),
        file=project.dataset.table.name,
        time=format_timestamp(project.history[project.run_index].timestamp),
    )
    return [
        TextBlock("title", _("Predicting {outcome}").format(outcome=project.dataset.target_name)),
        TextBlock("small", subtitle),
        *_build_summary_section(project, summary, warnings),
        *_build_drivers_section(column_names),
        *_build_threshold_section(project),
        *_build_tree_section(project, progress.make_subrange(0.6, 0.9)),
        *_build_importance_section(column_names),
        *appendix.build_data_section(project),
        *appendix.build_method_section(project, summary, progress.make_subrange(0.9, 1)),
        *appendix.build_warnings_section(warnings),
        *appendix.build_versions_section(project),
        *appendix.build_glossary_section(project),
    ]


def _select_effect_columns(project: Project, progress: Progress) -> list[str]:
    """Return the names of the top-ranked features whose partial dependence can be reported.

    The held-out rows must confirm the dependence, and the reported rows must be able to show it.
    """
    predictions = project.final_model_predictions
    positive_class = project.decision_rule.positive_class
    evidence = get_evidence(project)
    usable_indices = set(find_dependence_features(predictions))
    ranked_indices = rank_features(project.result.training, positive_class, progress)[
        :MAX_TESTED_EFFECTS
    ]
    dependences = (
        compute_partial_dependence(predictions, index, positive_class, max_row_count=1)
        for index in ranked_indices
        if index in usable_indices
        and is_dependence_confirmed(evidence, index, positive_class, progress)
    )
    # The report has no tooltips, so a feature with more categories than a chart shows is excluded.
    readable_dependences = (
        dependence
        for dependence in dependences
        if not dependence.has_sparse_categories and not dependence.grid.omitted_count
    )
    return [
        dependence.grid.feature.name
        for dependence in islice(readable_dependences, MAX_EFFECT_COUNT)
    ]


def _build_summary_section(
    project: Project, summary: ModelSummary, warnings: list[Finding]
) -> Iterator[DocumentBlock | TabPlaceholder]:
    dataset = project.dataset
    matrix = get_confusion_matrix(project.evaluation_predictions, project.decision_rule)
    yield TextBlock("section", _("The verdict"))
    yield TextBlock("headline", summary.headline)
    yield TileBlock(summary.key_metrics)
    yield TextBlock(
        "body",
        " ".join(
            [
                *appendix.get_performance_sentences(project, summary),
                _describe_evaluation_rows(project),
            ]
        ),
    )
    roles = {"test-agrees": "body" if warnings else "good", "test-above": "body"}
    yield from (
        TextBlock(roles[finding.code], finding.message)
        for finding in summary.findings
        if finding.code in roles
    )
    if warnings:
        message = ngettext(
            "{n} warning is open: {first}",
            "{n} warnings are open, and are listed near the end. The first: {first}",
            len(warnings),
        )
        yield TextBlock(
            "warning", message.format(n=format_count(len(warnings)), first=warnings[0].message)
        )
    yield TextBlock("heading", _("What it gets right and wrong (confusion matrix)"))
    yield TabPlaceholder("matrix", role=None)
    if len(matrix) == 2:
        positive = project.decision_rule.positive_class
        negative = 1 - project.decision_rule.positive_class
        cells = [
            (positive, positive),
            (positive, negative),
            (negative, positive),
            (negative, negative),
        ]
    else:
        yield TextBlock("body", describe_class_recalls(dataset, matrix))
        cells = confusion_matrix.find_top_confusions(matrix, MAX_CONFUSION_COUNT)
    yield from (TextBlock("bullet", describe_cell(dataset, matrix, cell)) for cell in cells)


def _describe_evaluation_rows(project: Project) -> str:
    predictions = project.evaluation_predictions
    test_table = project.required_run.split.config.test_table
    if predictions.subset is DataSubset.TEST and test_table is not None:
        message = _("These figures come from the final test: {rows} rows of the test file {file}.")
        return message.format(rows=format_count(len(predictions.row_indices)), file=test_table.name)
    if predictions.subset is DataSubset.TEST:
        message = _(
            "These figures come from the final test: {rows} rows that were locked away while the"
            " model was made."
        )
    elif predictions.subset is DataSubset.TRAINING:
        message = _(
            "These figures come from the {rows} rows that the tree was shaped on, so it will do"
            " worse on new ones."
        )
    elif project.result.refit_source:
        message = _(
            "These figures come from {rows} validation rows, from before the model was trained"
            " again on all rows."
        )
    elif project.has_test_set:
        message = _(
            "These figures come from {rows} validation rows, each judged by a model that had not"
            " seen it. The final test is still locked."
        )
    else:
        message = _(
            "These figures come from {rows} validation rows, each judged by a model that had not"
            " seen it. There is no final test."
        )
    return message.format(rows=format_count(len(predictions.row_indices)))


def _build_threshold_section(project: Project) -> Iterator[DocumentBlock | TabPlaceholder]:
    dataset, policy, decision_rule = project.dataset, project.policy, project.decision_rule
    class_count = len(dataset.classes)
    positive_label = format_class_label(dataset, decision_rule.positive_class)
    yield TextBlock("section", _("Threshold and cost"))
    yield TabPlaceholder("threshold")
    rule_title = get_strategy_titles(class_count)[policy.resolve_strategy(class_count)]
    if project.compute_decision_rule(project.result) != decision_rule:
        rule_title = _("By a threshold that an earlier release chose")
    rows = [(_("How answers are chosen"), rule_title)]
    if decision_rule.threshold is not None and policy.strategy not in (
        ThresholdStrategy.MANUAL,
        ThresholdStrategy.MOST_PROBABLE,
    ):
        rows.append((_("The threshold was chosen on"), project.result.validation.get_title()))
    if policy.has_costs and decision_rule.cost_matrix is None:
        rows.append((_("Cost of a miss"), format_rounded(policy.false_negative_cost)))
        rows.append((_("Cost of a false alarm"), format_rounded(policy.false_positive_cost)))
        if policy.true_positive_gain:
            rows.append((_("Gain from a case found"), format_rounded(policy.true_positive_gain)))
    elif decision_rule.cost_matrix is None:
        rows.append((_("Costs"), _("None were given.")))
    yield TableBlock((), (35, 65), rows)
    if decision_rule.cost_matrix is not None:
        template = _("Cost of answering “{answer}” for “{actual}”")
        yield TableBlock(
            (),
            (80, 20),
            [
                (template.format(actual=actual, answer=predicted), format_rounded(cost))
                for actual, costs in zip(dataset.classes, decision_rule.cost_matrix, strict=True)
                for predicted, cost in zip(dataset.classes, costs, strict=True)
                if cost
            ],
            numeric_indices=(1,),
        )
    for finding in make_threshold_findings(project):
        yield TextBlock("body" if finding.severity is Severity.NOTE else "warning", finding.message)
    bins = compute_probability_bins(
        project.evaluation_predictions.get_sweep(decision_rule.positive_class), policy.bin_edges
    )
    yield TextBlock("heading", _("What happened at each predicted chance"))
    yield TableBlock(
        (_("Predicted chance"), _("Rows"), positive_label, _("Rate"), _("Against the average")),
        (32, 14, 20, 14, 20),
        [
            (
                probability_bin.name,
                format_count(probability_bin.row_count),
                format_count(probability_bin.positive_count),
                format_percent(probability_bin.positive_rate),
                _format_lift(probability_bin.lift),
            )
            for probability_bin in reversed(bins)
            if probability_bin.row_count
        ],
        numeric_indices=(1, 2, 3, 4),
    )


def _format_lift(lift: float) -> str:
    return format_fixed(lift, 1) + "×" * (lift == lift)


def _build_tree_section(
    project: Project, progress: Progress
) -> Iterator[DocumentBlock | TabPlaceholder]:
    rule_list = RuleList.from_rules(*extract_project_rules(project, progress))
    yield TextBlock("section", _("The tree and its rules"))
    yield TabPlaceholder("tree")
    yield TextBlock("heading", _("The rules"))
    yield TextBlock(
        "body",
        f"{describe_provenance(rule_list.annotated_tree)} {rule_list.format_headline()}".strip(),
    )
    listed_rules = (
        rule_list.rules
        if len(rule_list.rules) <= MAX_RULE_COUNT
        else rule_list.select_strongest(MAX_RULE_COUNT)
    )
    if not listed_rules:
        yield TextBlock(
            "small", _("No rule's shrunk rate is above the average. The rules export has all.")
        )
        return
    rate_title = _("Rate of “{label}”").format(label=listed_rules[0].focus_label)
    titles = [_("Rule"), _("Predicts"), _("Training rows")]
    titles.append(rate_title if rule_list.annotated_tree.has_single_focus_class else _("Right"))
    titles.append(_("Shrunk rate"))
    rows = [
        [
            "\n".join(rule.format_lines()) or rule.format_text(),
            rule.predicted_label,
            format_count(rule.row_count) + " △" * rule.has_low_support,
            format_percent(rule.rate),
            format_percent(rule.shrunk_rate),
        ]
        for rule in listed_rules
    ]
    if has_test_results := listed_rules[0].test_row_count is not None:
        titles.append(_("In the final test"))
        for row, rule in zip(rows, listed_rules, strict=True):
            template = _("{rate} of {rows}") if rule.test_row_count else "{rate}"
            row.append(
                template.format(
                    rate=format_percent(rule.test_rate), rows=format_count(rule.test_row_count or 0)
                )
            )
    widths = (42, 12, 11, 11, 11, 13) if has_test_results else (52, 13, 12, 12, 11)
    yield TableBlock(titles, widths, rows, (2, 3, 4, 5))
    notes = [describe_shrinkage(), describe_missing_handling()]
    if len(listed_rules) < len(rule_list.rules):
        message = _(
            "Listed: {shown} of {rules} rules, the strongest of those above the average rate. The"
            " rules export has all."
        )
        if not rule_list.annotated_tree.is_confirmed:
            message = _("Listed: {shown} of {rules} rules. The rules export has all.")
        notes.insert(
            0,
            message.format(
                shown=format_count(len(listed_rules)), rules=format_count(len(rule_list.rules))
            ),
        )
    if any(rule.has_low_support for rule in listed_rules):
        notes.append(
            _("△ rests on fewer than {few} rows.").format(few=format_count(MIN_RELIABLE_ROWS))
        )
    yield TextBlock("small", " ".join(notes))


def _build_drivers_section(column_names: list[str]) -> Iterator[DocumentBlock | TabPlaceholder]:
    yield TextBlock("heading", _("What drives it"))
    view_keys = [
        ("importance", None),
        *(("effects", name) for name in column_names),
        ("tree", None),
    ]
    yield from (
        TabPlaceholder(tab, column, "bullet", has_images=False) for tab, column in view_keys
    )


def _build_importance_section(column_names: list[str]) -> Iterator[DocumentBlock | TabPlaceholder]:
    yield TextBlock("section", _("Importance and effects"))
    yield TabPlaceholder("importance")
    yield from (TabPlaceholder("effects", name, "heading") for name in column_names)
    if not column_names:
        yield TextBlock("body", _("No held-out rows confirm an effect that a chart could show."))
        return
    yield TextBlock(
        "small",
        _(
            "Each effect shows how the model's answer moves when that column alone is changed. It"
            " does not show that changing it in life would change the outcome."
        ),
    )
