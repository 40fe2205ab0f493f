"""`branchwise update`: retrains a project on a newer file with the same configuration."""

import argparse
from pathlib import Path

from core.cli import table_options
from core.cli.option_hints import add_option_hints
from core.cli.output import print_json
from core.cli.suspects import require_signal_without_leakage
from core.cli.train_summary import build_split_json
from core.i18n import _
from core.output_kinds import OutputKind
from core.overwriting import check_command_output
from core.persistence.project_file import load_project, save_project
from core.prediction.retraining import retrain_project
from core.progress import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `update` to `parser`."""
    add = parser.add_argument
    add("project", type=Path, metavar="PROJECT", help=_("the project whose choices to replay"))
    add("file", type=Path, metavar="FILE", help=_("the newer table, which replaces the old one"))
    add("--out", type=Path, required=True, metavar="PROJECT", help=_("the project to write"))
    add("--json", action="store_true", help=_("print one JSON object"))
    table_options.add_column_options(add)
    table_options.add_read_options(parser)


def run_command(arguments: argparse.Namespace, progress: Progress) -> None:
    """Retrain the project, save it to --out, and print the findings and the new score."""
    check_command_output(arguments.out, OutputKind.PROJECT, arguments.file, arguments.project)
    project = load_project(arguments.project, progress.make_subrange(0, 0.02))
    new_table = table_options.read_input_table(
        arguments.file, arguments, progress.make_subrange(0.02, 0.05)
    )
    retraining = retrain_project(
        project, new_table, progress.make_subrange(0.05, 0.98), arguments.keep, arguments.leave_out
    )
    updated_project = retraining.updated_project
    require_signal_without_leakage(updated_project, retraining.findings)
    findings = add_option_hints(retraining.findings, updated_project.dataset.recipe)
    save_project(updated_project, arguments.out, progress.make_subrange(0.98, 1))
    if not arguments.json:
        print(*(finding.message for finding in findings), retraining.format_headline(), sep="\n")
        return
    run, result = updated_project.required_run, updated_project.result
    print_json(
        {
            "rows": len(updated_project.dataset.y),
            "left_out": list(updated_project.dataset.recipe.excluded_columns),
            "findings": [finding.to_json() for finding in findings],
            "split": build_split_json(run.split),
            "chosen": result.name,
            "validation": {run.training_config.metric.name: result.score},
        }
    )
