"""The report's appendix: data, method, open warnings, versions and glossary."""

from collections.abc import Iterator

import numpy as np

from core.arrays import IntArray
from core.data_checks.exclusion_reasons import format_exclusion_reasons
from core.data_checks.runner import run_data_checks
from core.evaluation.confusion_counts import (
    ConfusionCounts,
    format_class_label,
    get_confusion_matrix,
    safe_divide,
)
from core.evaluation.text import describe_accuracy, describe_precision
from core.export.report.document import DocumentBlock, TableBlock, TextBlock
from core.findings import Finding, Severity
from core.formatting import format_count, format_fixed, format_percent
from core.glossary import get_glossary
from core.i18n import _, ngettext
from core.io.sample_registry import get_sample_dataset
from core.io.table import ColumnType, Table
from core.io.table_summary import format_table_shape, get_column_type_label, summarize_column
from core.preprocessing.dataset import Dataset
from core.progress import Progress
from core.project.leaderboard import build_leaderboard, format_row_notes
from core.project.project import Project
from core.project.run_comparison import describe_test_access, format_timestamp
from core.project.run_history import get_timestamp
from core.project.summary_text import ModelSummary
from core.splitting.split_diagram import describe_split, describe_split_method
from core.training.config_summary import (
    summarize_params,
    summarize_split_config,
    summarize_training_config,
)

MAX_LISTED_COLUMNS = 60
MAX_LISTED_CLASSES = 20
MAX_LISTED_WARNINGS = 30


def collect_open_warnings(
    project: Project, summary: ModelSummary, progress: Progress
) -> list[Finding]:
    """Return the unique findings above note severity, with leakage in used columns first."""
    run, dataset = project.required_run, project.dataset
    if run.split.config.test_table is not None and project.training_table is not None:
        check_findings = run_data_checks(project.training_table, dataset.recipe, progress)
    else:
        check_findings = run_data_checks(dataset.table, dataset.recipe, progress, dataset)
    findings = [*summary.findings, *run.split.findings, *check_findings, *dataset.table.findings]
    if project.is_stale:
        message = _(
            "The data or the choices have been changed since this model was trained. The report"
            " describes them as they were."
        )
        findings.append(Finding("out-of-date", None, message, Severity.WARNING))
    warnings = [
        finding
        for finding in dict.fromkeys(map(_strip_fixes, findings))
        if finding.severity is not Severity.NOTE
    ]
    used_names = {feature.source_name for feature in dataset.features}
    return sorted(
        warnings, key=lambda finding: not (finding.code == "leak" and finding.column in used_names)
    )


def _strip_fixes(finding: Finding) -> Finding:
    return Finding(finding.code, finding.column, finding.message, finding.severity)


def get_performance_sentences(project: Project, summary: ModelSummary) -> list[str]:
    """Return the sentences of `summary` on precision and accuracy. The others describe the
    method.
    """
    matrix = get_confusion_matrix(project.evaluation_predictions, project.decision_rule)
    precision_sentence = describe_precision(
        ConfusionCounts.from_matrix(matrix, project.decision_rule.positive_class)
    )
    performance_sentences = (precision_sentence, describe_accuracy(project.dataset, matrix))
    return [sentence for sentence in summary.sentences if sentence in performance_sentences]


def _build_file_blocks(
    dataset: Dataset, table: Table, row_indices: IntArray, template: str
) -> Iterator[DocumentBlock]:
    """Yield the size of `table`, and the class counts of `dataset` at `row_indices`."""
    counts = np.bincount(dataset.y[row_indices], minlength=len(dataset.classes))
    yield TextBlock(
        "body",
        template.format(
            file=table.name, size=format_table_shape(table), rows=format_count(len(row_indices))
        ),
    )
    if table.sample_key:
        yield TextBlock("small", get_sample_dataset(table.sample_key).attribution)
    listed_classes = np.argsort(-counts, kind="stable")[:MAX_LISTED_CLASSES]
    yield TableBlock(
        (_("Outcome"), _("Rows"), _("Share")),
        (70, 15, 15),
        [
            (
                format_class_label(dataset, class_index),
                format_count(counts[class_index]),
                format_percent(safe_divide(counts[class_index], counts.sum())),
            )
            for class_index in listed_classes
        ],
        numeric_indices=(1, 2),
    )
    yield from _build_omitted_note(len(counts) - MAX_LISTED_CLASSES)


def build_data_section(project: Project) -> Iterator[DocumentBlock]:
    """Yield the section on the data files, the preprocessing steps and the used columns."""
    dataset, split = project.dataset, project.required_run.split
    table, test_table = dataset.table, split.config.test_table
    yield TextBlock("section", _("The data and what was done to it"))
    if test_table is None:
        template = _("{file}: {size}. Rows used: {rows}.")
        yield from _build_file_blocks(dataset, table, np.arange(len(dataset.y)), template)
    else:
        # The dataset's table holds the rows of both files.
        table = project.training_table or table
        template = _("Training file {file}: {size}. Rows used: {rows}.")
        yield from _build_file_blocks(dataset, table, split.train_indices, template)
        template = _("Test file {file}: {size}. Rows used: {rows}.")
        yield from _build_file_blocks(dataset, test_table, split.test_indices, template)
    yield TextBlock("heading", _("What was done"))
    if test_table is not None:
        yield TextBlock("small", _("Both files get the same steps, and the counts cover both."))
    changes = [
        *dataset.step_descriptions,
        *(finding.message for finding in table.findings if finding.severity is Severity.NOTE),
    ]
    if missing_count := int(dataset.table[dataset.target_encoding.source.name].is_missing.sum()):
        message = ngettext(
            "{rows} row has no outcome, and is not used.",
            "{rows} rows have no outcome, and are not used.",
            missing_count,
        )
        changes.append(message.format(rows=format_count(missing_count)))
    reasons = format_exclusion_reasons(dataset.recipe)
    changes += [
        _("“{column}” is left out. {reason}.").format(column=name, reason=reason)
        for name, reason in reasons.items()
    ]
    yield from (TextBlock("bullet", change) for change in changes[:MAX_LISTED_COLUMNS])
    yield from _build_omitted_note(len(changes) - MAX_LISTED_COLUMNS)
    if not changes:
        yield TextBlock("body", _("Nothing: the table was used as it is."))
    names = dict.fromkeys(source.name for feature in dataset.features for source in feature.sources)
    yield TextBlock("heading", _("The columns that were used"))
    if test_table is not None:
        yield TextBlock("small", _("As they are in {file}.").format(file=table.name))
    yield TableBlock(
        (_("Column"), _("Kind"), _("Holds"), _("Blank")),
        (28, 12, 50, 10),
        [
            (
                column.name,
                get_column_type_label(column.column_type),
                # The values of a text column are names of, or remarks on, individuals.
                "" if column.column_type is ColumnType.TEXT else summarize_column(column),
                format_percent(column.is_missing.mean()),
            )
            for column in (table[name] for name in list(names)[:MAX_LISTED_COLUMNS])
        ],
        numeric_indices=(3,),
    )
    yield from _build_omitted_note(len(names) - MAX_LISTED_COLUMNS)


def _build_omitted_note(omitted_count: int) -> Iterator[DocumentBlock]:
    if omitted_count > 0:
        message = ngettext("{n} more is not listed.", "{n} more are not listed.", omitted_count)
        yield TextBlock("small", message.format(n=format_count(omitted_count)))


def build_method_section(
    project: Project, summary: ModelSummary, progress: Progress
) -> Iterator[DocumentBlock]:
    """Yield the section on the split, test set accesses, leaderboard and hyperparameters."""
    run = project.required_run
    result = project.result
    metric = project.required_run.training_config.metric
    split = run.split
    yield TextBlock("section", _("The method"))
    notes = (finding.message for finding in split.findings if finding.severity is Severity.NOTE)
    fold_note = _("Whatever learns from rows, such as filling blanks, learned inside each fold.")
    yield TextBlock(
        "body", " ".join([describe_split(split), describe_split_method(split), *notes, fold_note])
    )
    if project.test_accesses:
        yield TextBlock("heading", _("Every look at a final test"))
    yield from (
        TextBlock("bullet", describe_test_access(access)) for access in project.test_accesses
    )
    yield TextBlock("heading", _("The models that were tried"))
    leaderboard = build_leaderboard(project, progress)
    rows = [
        (
            entry.result.get_title(),
            metric.format_score(entry.score),
            *map(format_percent, (entry.recall, entry.precision, entry.accuracy)),
            format_row_notes(run, entry),
        )
        for entry in leaderboard
    ]
    titles = (
        _("Model"),
        metric.get_title(),
        _("Recall"),
        _("Precision"),
        _("Accuracy"),
        _("Remark"),
    )
    selected_row = next(
        row for row, entry in zip(rows, leaderboard, strict=True) if entry.result is result
    )
    yield TableBlock(titles, (28, 12, 10, 11, 11, 28), rows, (1, 2, 3, 4), selected_row)
    yield TextBlock(
        "small",
        _("Based on: {rows}.").format(
            rows=project.get_evaluation_predictions(run.baseline).get_title()
        ),
    )
    if leaderboard[0].average:
        yield TextBlock("small", _("Recall and precision are averages over the classes (macro)."))
    remarks = (
        finding.message
        for finding in summary.findings
        if finding.severity is Severity.NOTE and finding.code != "edge"
    )
    performance_sentences = get_performance_sentences(project, summary)
    yield from (
        TextBlock("bullet", sentence)
        for sentence in (*summary.sentences, *remarks)
        if sentence not in performance_sentences
    )
    if param_rows := summarize_params(result.learner_name, result.params):
        yield TextBlock("heading", _("Settings of {model}").format(model=result.get_title()))
        yield TableBlock((), (45, 55), param_rows)


def build_warnings_section(warnings: list[Finding]) -> Iterator[DocumentBlock]:
    """Yield the section that lists up to `MAX_LISTED_WARNINGS` of `warnings`."""
    yield TextBlock("section", _("Open warnings"))
    yield from (TextBlock("warning", warning.message) for warning in warnings[:MAX_LISTED_WARNINGS])
    yield from _build_omitted_note(len(warnings) - MAX_LISTED_WARNINGS)
    if not warnings:
        yield TextBlock("good", _("The checks of the data and of the model left no warning open."))


def build_versions_section(project: Project) -> Iterator[DocumentBlock]:
    """Yield the section on the configuration, data fingerprint and software versions of the run."""
    run, entry = project.required_run, project.history[project.run_index]
    yield TextBlock("section", _("Seed and versions"))
    rows = [
        *summarize_split_config(run.split.config),
        *summarize_training_config(run.training_config),
        (_("Data fingerprint"), entry.fingerprint),
        (_("Seconds taken"), format_fixed(entry.elapsed_seconds, 1)),
        *([(_("Note"), entry.note)] if entry.note else []),
        (_("Trained with"), entry.software_versions),
        (_("This report was made"), format_timestamp(get_timestamp())),
    ]
    yield TableBlock((), (35, 65), rows)


def build_glossary_section(project: Project) -> Iterator[DocumentBlock]:
    """Yield the section that defines the report's terms and the run's metric."""
    keys = ("threshold", "false_alarm", "recall", "precision", "accuracy", "validation", "test")
    metric, glossary = project.required_run.training_config.metric, get_glossary()
    rows = [(glossary[key].name, glossary[key].definition) for key in keys]
    yield TextBlock("section", _("Words used"))
    yield TableBlock((), (25, 75), [*rows, (metric.get_title(), metric.get_definition())])
