"""`branchwise predict`: writes a table with the model's predictions added."""

import argparse
from pathlib import Path

from core.cli import table_options
from core.cli.output import print_json
from core.errors import UserError
from core.i18n import _
from core.io.options import ReadOptions
from core.io.table import Table
from core.io.writers.table_writer import check_suffix
from core.output_kinds import OutputKind, is_scored_header
from core.overwriting import check_command_output, check_not_source
from core.persistence.project_file import load_predictor, load_project_or_predictor
from core.prediction.batch import BatchPrediction, predict_batch
from core.prediction.batch_metrics import BatchMetrics
from core.prediction.column_matching import ColumnMatch, read_matching_table
from core.prediction.known_rows import KnownRows
from core.prediction.predictor import Predictor
from core.progress import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `predict` to `parser`."""
    add = parser.add_argument
    add("project", type=Path, metavar="PROJECT", help=_("a project, or a model saved alone"))
    add("file", type=Path, metavar="FILE", help=_("the table to score"))
    add("--out", type=Path, required=True, metavar="SCORED", help=_("the .csv or .xlsx to write"))
    add("--model", metavar="NAME", help=_("another of the project's models than the chosen one"))
    add("--reasons", action="store_true", help=_("add each row's three main reasons"))
    add("--band", action="store_true", help=_("add each row's band of chance"))
    add(
        "--column",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help=_("the column called OLD in training is called NEW in this file (repeatable)"),
    )
    add("--semicolons", action="store_true", help=_("write a CSV with ; and a decimal comma"))
    add("--json", action="store_true", help=_("print one JSON object"))
    table_options.add_read_options(parser)


def run_command(arguments: argparse.Namespace, progress: Progress) -> None:
    """Write the predictions to --out, and print findings and, given a target column, metrics."""
    check_command_output(arguments.out, OutputKind.SCORED_TABLE, arguments.file, arguments.project)
    check_suffix(arguments.out)
    if arguments.out.exists():
        _check_not_scored_source(arguments.out, arguments.project)
    predictor = load_predictor(arguments.project, arguments.model, progress.make_subrange(0, 0.05))

    def read_with_options(fallback: ReadOptions) -> Table:
        return table_options.read_input_table(
            arguments.file, arguments, progress.make_subrange(0.05, 0.25), fallback
        )

    renames = dict(_parse_column_rename(text, predictor) for text in arguments.column)
    column_match = read_matching_table(predictor, read_with_options, renames)
    if column_match.missing_columns:
        raise _make_missing_columns_error(column_match)
    batch = predict_batch(column_match, progress.make_subrange(0.25, 0.5))
    if not arguments.json:
        for finding in batch.findings:
            print(finding.message)
    metrics = None
    if batch.has_target:
        metrics = batch.compute_metrics(_load_known_rows(arguments.project, predictor.name))
    batch.write_output(
        arguments.out,
        arguments.band,
        arguments.reasons,
        arguments.semicolons,
        progress.make_subrange(0.5, 1),
    )
    if arguments.json:
        print_json(_build_prediction_json(batch, metrics))
        return
    print(batch.format_headline())
    if metrics:
        print(metrics.format_headline(), *metrics.format_details(), sep="\n")
    print(_("Saved {file}.").format(file=arguments.out))


def _check_not_scored_source(output_path: Path, project_path: Path) -> None:
    """Raise `UserError` if `output_path` is a scored file that the project uses as source data.

    Such a file would otherwise be mistaken for earlier output and overwritten.
    """
    loaded = load_project_or_predictor(project_path)
    if not isinstance(loaded, Predictor):
        scored_tables = [table for table in loaded.source_tables if is_scored_header(table.names)]
        check_not_source(output_path, scored_tables)


def _load_known_rows(path: Path, model_name: str) -> KnownRows | None:
    """Return the known rows of the model `model_name`, or None for a model-only file."""
    loaded = load_project_or_predictor(path)
    if isinstance(loaded, Predictor):
        return None
    return KnownRows.from_project(loaded.select_model(model_name))


def _parse_column_rename(text: str, predictor: Predictor) -> tuple[str, str]:
    """Split OLD=NEW into `(old, new)`. Either name may itself contain an equals sign."""
    pairs = [
        (text[:index], text[index + 1 :])
        for index, character in enumerate(text)
        if character == "="
    ]
    if not pairs:
        raise UserError(_("--column takes OLD=NEW, not “{text}”.").format(text=text))
    return next((pair for pair in pairs if pair[0] in predictor.parse_specs), pairs[0])


def _make_missing_columns_error(column_match: ColumnMatch) -> UserError:
    lines = [column_match.describe_mismatch()]
    for name in column_match.missing_columns[:5]:
        if suggestion := column_match.suggest_column(name):
            hint = _('To use “{new}” as “{old}”, add --column "{old}={new}".')
            lines.append(hint.format(old=name, new=suggestion))
    return UserError("\n".join(lines))


def _build_prediction_json(
    batch: BatchPrediction, metrics: BatchMetrics | None
) -> dict[str, object]:
    predictor = batch.predictor
    return {
        "rows": batch.table.row_count,
        "model": predictor.name,
        "positive": predictor.classes[predictor.decision_rule.positive_class],
        "threshold": predictor.decision_rule.threshold,
        "predictions": dict(zip(predictor.classes, batch.prediction_counts, strict=True)),
        "findings": [finding.to_json() for finding in batch.findings],
        "columns": [
            {
                "name": drift.feature.name,
                "unseen": drift.unseen_count,
                "out_of_range": drift.out_of_range_count,
                "blank": drift.missing_count,
                "stability": drift.psi,
                "shifted": drift.has_drifted,
            }
            for drift in batch.feature_drifts
        ],
        "outcome": metrics
        and {
            "rows": metrics.matrix.sum(),
            "classes": predictor.classes,
            "matrix": metrics.matrix,
            "roc_auc": metrics.auc,
            "trained_on": metrics.training_overlap_count,
            "flattered": metrics.is_optimistic,
            "locked": metrics.test_overlap_count,
        },
    }
