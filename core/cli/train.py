"""`branchwise train`: imports, cleans, splits and trains, with the GUI's defaults."""

import argparse
from pathlib import Path

from core.cli import table_options, train_options
from core.cli.option_hints import add_option_hints
from core.cli.output import print_json
from core.cli.suspects import require_signal_without_leakage
from core.cli.train_summary import build_summary_json, format_summary_lines
from core.data_checks.runner import run_data_checks
from core.errors import UserError
from core.findings import Finding
from core.i18n import _
from core.output_kinds import OutputKind
from core.overwriting import check_command_output
from core.persistence.project_file import save_project
from core.progress import Progress
from core.project.final_test_checks import check_final_test
from core.project.project import Project
from core.project.threshold_findings import make_threshold_findings
from core.training.diagnostics import diagnose_model
from core.training.search_bounds import find_boundary_hits
from core.training.trainer import train_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `train` to `parser`."""
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=_("the table to learn from"))
    add("--out", type=Path, required=True, metavar="PROJECT", help=_("the project to write"))
    add("--json", action="store_true", help=_("print one JSON object"))
    add("--note", default="", metavar="TEXT", help=_("a note for the log of runs"))
    add("--open-test", action="store_true", help=_("also score the locked rows, and log that"))
    add("--refit", action="store_true", help=_("after --open-test, train again on all rows"))
    table_options.add_recipe_options(parser)
    table_options.add_read_options(parser)
    train_options.add_split_options(parser)
    train_options.add_training_options(parser)
    train_options.add_threshold_options(parser)


def run_command(arguments: argparse.Namespace, progress: Progress) -> None:
    """Train the models, save the project to --out, and print the findings and scores."""
    training_config = train_options.build_training_config(arguments)
    policy = train_options.build_decision_policy(arguments)
    if arguments.refit and not arguments.open_test:
        raise UserError(_("--refit uses up the locked rows, so it needs --open-test."))
    check_command_output(arguments.out, OutputKind.PROJECT, arguments.file, arguments.test_file)
    split_config = train_options.build_split_config(arguments, progress.make_silent())
    table, recipe = table_options.read_table_and_recipe(
        arguments.file, arguments, progress.make_subrange(0, 0.05)
    )
    project = Project(table, recipe, split_config, training_config, policy=policy)
    dataset, split = project.prepare_data()
    # With a test file, `dataset` includes its rows, which the data checks must not examine.
    check_findings = run_data_checks(
        table, recipe, progress.make_silent(), None if arguments.test_file else dataset
    )
    run = train_models(dataset, split, training_config, progress.make_subrange(0.05, 1))
    project = project.with_run(run).with_note(-1, arguments.note)
    require_signal_without_leakage(project, check_findings)
    if arguments.open_test:
        project = project.open_test_set(progress.make_silent())
        project = project.refit_on_all_rows(progress.make_silent()) if arguments.refit else project
    project = project.with_test_selected(False)
    save_project(project, arguments.out)
    all_findings = [*table.findings, *add_option_hints(check_findings, recipe)]
    all_findings += [
        finding for finding in _collect_training_findings(project) if finding not in all_findings
    ]
    if arguments.json:
        print_json(build_summary_json(project, all_findings))
    else:
        print(
            "\n".join(
                [*(finding.message for finding in all_findings), "", *format_summary_lines(project)]
            ).strip()
        )


def _collect_training_findings(project: Project) -> list[Finding]:
    run, result = project.required_run, project.result
    boundary_findings = [
        Finding("edge", None, hit.format_message())
        for hit in find_boundary_hits(result, run.training_config)
    ]
    return [
        *run.split.findings,
        *run.findings,
        *check_final_test(project),
        *diagnose_model(run, result),
        *make_threshold_findings(project),
        *boundary_findings,
    ]
