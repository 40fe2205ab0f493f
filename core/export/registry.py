"""The registry of export formats: their titles, capability checks and writers."""

import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path

from core import file_io
from core.errors import UserError
from core.export import capabilities, rules, runners, verification
from core.export.context import ExportContext
from core.export.python.module import build_python_module
from core.export.sql.dialects import DIALECTS, SqlDialect
from core.export.sql.query import build_sql_query
from core.export.tree_json import render_tree_json
from core.export.verification_data import build_verification_data
from core.formatting import join_with_or
from core.i18n import _
from core.persistence.project_file import save_model
from core.prediction.predictor import Predictor
from core.progress import Progress
from core.project.project import Project

ExportSource = Project | Predictor
"""A project with its selected model, or the contents of a model-only file."""


@dataclass(frozen=True)
class ExportResult:
    """The user-facing messages about a completed export."""

    messages: list[str]
    has_rejected_rows: bool = False
    """Whether the export gives some training rows an error or no prediction."""


ExportWriter = Callable[[ExportSource, Path, Progress], ExportResult]


class ExportGroup(Enum):
    """The kind of content that an export format has."""

    REPORT = auto()
    RULES = auto()
    TREE = auto()
    MODEL = auto()
    """Formats that compute predictions. Only these can be exported without the training data."""


@dataclass(frozen=True)
class ExportFormat:
    """One export format, with its writer and its capability check."""

    suffix: str
    title: str
    description: str
    group: ExportGroup
    writer: ExportWriter | None = None
    """None for a format that the GUI renders."""
    capability_check: capabilities.CapabilityCheck | None = None
    dialect: SqlDialect | None = None

    def get_unsupported_reason(self, export_source: ExportSource) -> str | None:
        """Return why this format does not support `export_source`, or None. The check is fast."""
        if isinstance(export_source, Predictor):
            if self.group is not ExportGroup.MODEL:
                return _("This file holds a model without its data. Export from the whole project.")
            model = export_source.model
            features = export_source.features
            classes = export_source.classes
        else:
            dataset = export_source.dataset
            model, features, classes = export_source.result.model, dataset.features, dataset.classes
        spec = capabilities.ExportSpec(
            model, len(features), len(classes), export_source.decision_rule
        )
        return self.capability_check(spec) if self.capability_check else None

    def suggest_file_name(self, export_source: ExportSource) -> str:
        """Return the default file name. For Python it has no spaces, so that it can be imported."""
        target_name = (
            export_source.target_name
            if isinstance(export_source, Predictor)
            else export_source.dataset.target_name
        )
        templates = {
            ExportGroup.REPORT: _("{outcome} report"),
            ExportGroup.RULES: _("{outcome} rules"),
            ExportGroup.TREE: _("{outcome} tree"),
            ExportGroup.MODEL: _("{outcome} model"),
        }
        name = templates[self.group].format(outcome=target_name)
        if self.suffix == ".py":
            name = re.sub(r"\W+", "_", name.lower()).lstrip("_0123456789")
        return name + (f" ({self.dialect.title})" if self.dialect else "") + self.suffix

    def validate_export(self, export_source: ExportSource, path: Path) -> None:
        """Raise UserError if the model is unsupported, or `path` is unwritable or its data file."""
        reason = self.get_unsupported_reason(export_source)
        # A project stores only the file name of its table, not the directory.
        table_name = export_source.dataset.table.name if isinstance(export_source, Project) else ""
        if table_name.casefold() == path.name.casefold() and path.exists():
            reason = _("It has the name of the model's own data, which is never written over.")
        if reason:
            message = _("{file} was not written. {reason}")
            raise UserError(message.format(file=path.name, reason=reason))
        file_io.check_writable(path)


def get_export_formats() -> tuple[ExportFormat, ...]:
    """Return all export formats, with titles and descriptions in the current language."""
    report_description = _("The findings, the method and the data, for a manager to read.")
    rules_description = _("One rule for each leaf, in the file's own words.")
    image_description = _("The whole tree, for a slide or a paper.")
    json_description = _("Every node, with its rows and the gain of each column.")
    excel_description = _("Paste rows in and get predictions. No macros.")
    python_description = _("One file that needs only Python's standard library.")
    sql_description = _("One SELECT that scores a table where it lives.")
    joblib_description = _("A fitted pipeline that loads without Branchwise.")
    model_only_description = _("Scores new files in Branchwise, and holds no row of data.")
    return (
        ExportFormat(".html", _("Report as a web page"), report_description, ExportGroup.REPORT),
        ExportFormat(".pdf", _("Report as PDF"), report_description, ExportGroup.REPORT),
        ExportFormat(
            ".xlsx",
            _("Excel workbook with formulas"),
            excel_description,
            ExportGroup.MODEL,
            _export_excel,
            capabilities.check_excel_support,
        ),
        ExportFormat(
            ".py",
            _("Python code"),
            python_description,
            ExportGroup.MODEL,
            _export_python,
            capabilities.check_python_support,
        ),
        *(
            ExportFormat(
                ".sql",
                dialect.title,
                sql_description,
                ExportGroup.MODEL,
                _make_sql_writer(dialect),
                capabilities.check_sql_support,
                dialect,
            )
            for dialect in DIALECTS.values()
        ),
        ExportFormat(
            ".joblib",
            _("scikit-learn model (joblib)"),
            joblib_description,
            ExportGroup.MODEL,
            _export_joblib,
            capabilities.check_joblib_support,
        ),
        ExportFormat(
            file_io.PROJECT_SUFFIX,
            _("Model only, for Branchwise"),
            model_only_description,
            ExportGroup.MODEL,
            _export_model_only,
            capabilities.check_model_only_support,
        ),
        ExportFormat(
            ".txt",
            _("Rules as text"),
            rules_description,
            ExportGroup.RULES,
            _make_text_writer(rules.render_rules_text),
        ),
        ExportFormat(
            ".md",
            _("Rules as Markdown"),
            rules_description,
            ExportGroup.RULES,
            _make_text_writer(rules.render_rules_markdown),
        ),
        ExportFormat(
            ".csv",
            _("Rules as a table (CSV)"),
            rules_description,
            ExportGroup.RULES,
            _export_rules_table,
        ),
        ExportFormat(
            ".json",
            _("Tree as JSON"),
            json_description,
            ExportGroup.TREE,
            _make_text_writer(render_tree_json),
        ),
        ExportFormat(".png", _("Tree as a picture (PNG)"), image_description, ExportGroup.TREE),
        ExportFormat(".svg", _("Tree as a drawing (SVG)"), image_description, ExportGroup.TREE),
    )


def find_export_format(path: Path, dialect_name: str | None = None) -> ExportFormat:
    """Return the format for the suffix of `path` and `dialect_name`, or raise UserError.

    The default SQL dialect is SQLite.
    """
    matching_formats = [
        export_format
        for export_format in get_export_formats()
        if export_format.suffix == path.suffix.lower()
    ]
    if not matching_formats:
        suffixes = join_with_or(
            list(dict.fromkeys(export_format.suffix for export_format in get_export_formats()))
        )
        raise UserError(
            _("{file} must end in {suffixes}.").format(file=path.name, suffixes=suffixes)
        )
    for export_format in matching_formats:
        if dialect_name is None or (
            export_format.dialect and export_format.dialect.name == dialect_name
        ):
            return export_format
    raise UserError(
        _("A dialect is only for SQL, and {file} does not end in .sql.").format(file=path.name)
    )


def describe_surrogate_use(project: ExportSource) -> list[str]:
    """Return a note that the exported tree is a surrogate, if the project's model is no single
    tree.
    """
    if isinstance(project, Predictor) or project.result.model.tree is not None:
        return []
    message = _("It shows a stand-in: one tree that imitates “{model}”, and not the model itself.")
    return [message.format(model=project.result.get_title())]


def _make_text_writer(render_text: Callable[[Project, Progress], str]) -> ExportWriter:
    def write_file(project: ExportSource, path: Path, progress: Progress) -> ExportResult:
        assert isinstance(project, Project)
        file_io.write_text(path, render_text(project, progress))
        return ExportResult(describe_surrogate_use(project))

    return write_file


def _export_rules_table(project: ExportSource, path: Path, progress: Progress) -> ExportResult:
    assert isinstance(project, Project)
    rules.write_rules_table(project, path, progress)
    return ExportResult(describe_surrogate_use(project))


def _make_context(export_source: ExportSource) -> ExportContext:
    if isinstance(export_source, Predictor):
        return ExportContext(export_source)
    return ExportContext(Predictor.from_project(export_source), export_source.dataset.table)


def _export_model_only(export_source: ExportSource, path: Path, progress: Progress) -> ExportResult:
    save_model(_make_context(export_source).predictor, path, progress)
    return ExportResult([_("It holds the model and its threshold, and no row of data.")])


def _export_python(export_source: ExportSource, path: Path, progress: Progress) -> ExportResult:
    context = _make_context(export_source)
    source = build_python_module(context, progress.make_subrange(0, 0.3))
    runner = runners.load_python(source)
    verification_result = verification.verify_export(
        context, build_verification_data(context), runner, progress.make_subrange(0.3, 1)
    )
    file_io.write_text(path, source)
    return ExportResult(
        [*verification_result.describe_agreement(), *context.get_warnings()],
        verification_result.rejected_count > 0,
    )


def _verify_in_sqlite(
    context: ExportContext, query: str, progress: Progress
) -> verification.VerificationResult:
    runner = partial(runners.run_sqlite, context, query)
    try:
        return verification.verify_export(
            context, build_verification_data(context), runner, progress
        )
    except sqlite3.OperationalError as error:
        message = _(
            "Nothing was written, because the query exceeds a limit of SQLite, in which it is"
            " checked: {cause}. Export the model as Python."
        )
        raise UserError(message.format(cause=error)) from error


def _make_sql_writer(dialect: SqlDialect) -> ExportWriter:
    def write_query(export_source: ExportSource, path: Path, progress: Progress) -> ExportResult:
        context, sqlite = _make_context(export_source), DIALECTS["sqlite"]
        query = build_sql_query(context, dialect)
        sqlite_query = query if dialect is sqlite else build_sql_query(context, sqlite)
        verification_result = _verify_in_sqlite(context, sqlite_query, progress)
        messages = verification_result.describe_agreement()
        if dialect is not sqlite:
            messages.append(_("That check ran the query in its SQLite form."))
        progress.check_cancelled()
        file_io.write_bytes(path, query.encode(dialect.encoding))
        messages += [*context.get_warnings(), *context.describe_limitations()]
        return ExportResult(messages, verification_result.rejected_count > 0)

    return write_query


def _export_excel(export_source: ExportSource, path: Path, progress: Progress) -> ExportResult:
    from core.export.excel.workbook import build_workbook_bytes

    context = _make_context(export_source)
    messages = [_("Paste rows into its first sheet to get predictions.")]
    has_rejected_rows = False
    # No spreadsheet engine is available, so verify the SQL that is built from the same formulas.
    if len(context.sources) <= capabilities.MAX_COLUMN_COUNT:
        query = build_sql_query(context, DIALECTS["sqlite"])
        verification_result = _verify_in_sqlite(context, query, progress.make_subrange(0, 0.2))
        has_rejected_rows = verification_result.rejected_count > 0
        messages += verification_result.describe_agreement()
        messages.append(_("That check ran the same steps in SQLite, with every cell as text."))
    data = build_workbook_bytes(context, progress.make_subrange(0.2, 0.7))
    progress.check_cancelled()
    file_io.write_bytes(path, data)
    return ExportResult(
        [*messages, *context.get_warnings(), *context.describe_limitations()], has_rejected_rows
    )


def _export_joblib(export_source: ExportSource, path: Path, progress: Progress) -> ExportResult:
    from core.export.sklearn import estimator

    context, note_path = _make_context(export_source), path.with_name(path.name + ".txt")
    file_io.check_writable(note_path)
    progress.report_fraction(0.1)
    data = estimator.build_joblib_bytes(context)
    runner = partial(runners.run_joblib, context, data)
    verification_result = verification.verify_export(
        context, build_verification_data(context), runner, progress.make_subrange(0.4, 0.9)
    )
    file_io.write_bytes(path, data)
    file_io.write_text(note_path, estimator.build_usage_note(context))
    note_message = _("{file} notes the threshold and the versions that load it.").format(
        file=note_path.name
    )
    return ExportResult(
        [*verification_result.describe_agreement(), note_message, *context.get_warnings()],
        verification_result.rejected_count > 0,
    )
