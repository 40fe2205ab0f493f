"""Exports a tree's rules as plain text, Markdown or a table."""

import re
from pathlib import Path

from core.evaluation.text import describe_decision_rule
from core.formatting import format_count, format_fixed, format_percent
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.notable_nodes import MIN_RELIABLE_ROWS
from core.inspection.rules import TreeRule, describe_missing_handling, describe_shrinkage
from core.inspection.tree_text import describe_provenance, describe_refutation
from core.io.writers.table_writer import ColumnValues, write_table
from core.progress import NULL_PROGRESS, Progress
from core.project.project import Project
from core.project.tree_operations import extract_project_rules


def render_rules_text(project: Project, progress: Progress = NULL_PROGRESS) -> str:
    """Return the rules of the project's tree, or of its surrogate, as plain text."""
    annotated_tree, rules = extract_project_rules(project, progress)
    lines = [_format_title(project), "", *_build_notes(project, annotated_tree)]
    for rule in rules:
        lines += ["", _("Rule {number}").format(number=rule.number)]
        lines += [f"  {line}" for line in rule.format_lines()]
        template = _("then {outcome} = {answer}") if rule.conditions else "{outcome} = {answer}"
        lines.append(
            "  " + template.format(outcome=project.dataset.target_name, answer=rule.predicted_label)
        )
        lines += [f"  {sentence}" for sentence in _describe_evidence(rule)]
    return "\n".join(lines) + "\n"


def render_rules_markdown(project: Project, progress: Progress = NULL_PROGRESS) -> str:
    """Return the rules of the project's tree, or of its surrogate, as a Markdown table."""
    annotated_tree, rules = extract_project_rules(project, progress)
    header = [_("Rule"), _("If"), project.dataset.target_name, _("Evidence")]
    rows = [
        [
            str(rule.number),
            rule.format_text(),
            rule.predicted_label,
            " ".join(_describe_evidence(rule)),
        ]
        for rule in rules
    ]
    header_line, *body_lines = (
        "| " + " | ".join(map(_escape_markdown, row)) + " |" for row in (header, *rows)
    )
    notes = [f"- {_escape_markdown(note)}" for note in _build_notes(project, annotated_tree)]
    lines = [
        f"# {_escape_markdown(_format_title(project))}",
        "",
        *notes,
        "",
        header_line,
        "|--:|---|---|---|",
        *body_lines,
    ]
    return "\n".join(lines) + "\n"


def write_rules_table(project: Project, path: Path, progress: Progress = NULL_PROGRESS) -> None:
    """Write the rules as CSV or Excel, by the suffix of `path`. The headers are not translated."""
    annotated_tree, rules = extract_project_rules(project, progress.make_subrange(0, 0.8))
    columns: dict[str, ColumnValues] = {
        "Rule": [rule.number for rule in rules],
        "If": [rule.format_text() for rule in rules],
        "Predicts": [rule.predicted_label for rule in rules],
        "Training rows": [rule.row_count for rule in rules],
        "Class": [rule.focus_label for rule in rules],
        "Rows of that class": [rule.positive_count for rule in rules],
        "Rate": [rule.rate for rule in rules],
        "Lift": [rule.lift for rule in rules],
        "Chance that the tree gives": [rule.probability for rule in rules],
    }
    if rules[0].test_row_count is not None:
        columns["Final test rows"] = [rule.test_row_count for rule in rules]
        columns["Final test rate"] = [rule.test_rate for rule in rules]
    note = f"{describe_provenance(annotated_tree)} {describe_refutation(annotated_tree)}".strip()
    columns["Note"] = [
        f"{note} {_describe_low_support() * rule.has_low_support}".strip() for rule in rules
    ]
    columns["Shrunk rate"] = [rule.shrunk_rate for rule in rules]
    write_table(path, list(columns), list(columns.values()), progress.make_subrange(0.8, 1))


def _format_title(project: Project) -> str:
    template = _("Rules for {outcome}: {model}")
    return template.format(outcome=project.dataset.target_name, model=project.result.get_title())


def _build_notes(project: Project, annotated_tree: AnnotatedTree) -> list[str]:
    notes = [
        describe_provenance(annotated_tree),
        describe_refutation(annotated_tree),
        _("Every row meets exactly one rule."),
        _("How the tree decides: {cutoff}.").format(
            cutoff=describe_decision_rule(project.dataset, project.decision_rule)
        ),
        describe_missing_handling(),
        describe_shrinkage(),
    ]
    return [note for note in notes if note]


def _describe_evidence(rule: TreeRule) -> list[str]:
    if not rule.row_count:
        return [_("No training row meets it, so it answers as the group above it does.")]
    template = _("{hits} of {rows} training rows are {label} ({rate}, lift {lift}).")
    sentences = [
        template.format(
            hits=format_count(rule.positive_count),
            rows=format_count(rule.row_count),
            label=rule.focus_label,
            rate=format_percent(rule.rate),
            lift=format_fixed(rule.lift, 1),
        ),
        _("Shrunk rate: {rate}.").format(rate=format_percent(rule.shrunk_rate)),
    ]
    if abs(rule.probability - rule.rate) >= 0.005:
        sentences.append(
            _("The tree gives a chance of {chance}.").format(
                chance=format_percent(rule.probability)
            )
        )
    if rule.test_row_count:
        template = _("In the final test: {hits} of {rows} ({rate}).")
        positive_count = format_count(rule.test_positive_count)
        row_count = format_count(rule.test_row_count)
        sentences.append(
            template.format(
                hits=positive_count, rows=row_count, rate=format_percent(rule.test_rate)
            )
        )
    return [*sentences, _describe_low_support()] if rule.has_low_support else sentences


def _describe_low_support() -> str:
    return _("It rests on fewer than {rows} rows.").format(rows=format_count(MIN_RELIABLE_ROWS))


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#&~$!])", r"\\\1", " ".join(text.splitlines()))
