"""`branchwise export`: writes a model in the format that the output file's suffix selects."""

import argparse
from pathlib import Path

from core.export.registry import ExportGroup, describe_surrogate_use, find_export_format
from core.export.sql.dialects import DIALECTS
from core.i18n import _
from core.overwriting import check_export_output
from core.persistence.project_file import load_predictor, load_project_or_predictor
from core.progress import Progress
from core.project.project import Project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `export` to `parser`."""
    parser.add_argument("project", type=Path, metavar="PROJECT", help=_("a .branchwise file"))
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help=_(
            "its suffix picks the form: .py, .sql, .xlsx, .joblib or .branchwise for the model;"
            " .txt, .md or .csv for the rules; .json, .svg or .png for the tree; .html or .pdf for"
            " the report"
        ),
    )
    parser.add_argument("--model", metavar="NAME", help=_("a model other than the chosen one"))
    parser.add_argument("--dialect", choices=DIALECTS, help=_("for .sql; SQLite by default"))


def run_command(arguments: argparse.Namespace, progress: Progress) -> None:
    """Write the export to --out, and print the writer's messages."""
    path: Path = arguments.out
    export_format = find_export_format(path, arguments.dialect)
    check_export_output(path, arguments.project)
    loaded = load_project_or_predictor(arguments.project, progress.make_subrange(0, 0.1))
    if isinstance(loaded, Project):
        loaded = loaded.select_model(arguments.model)
    elif arguments.model:
        loaded = load_predictor(arguments.project, arguments.model)
    export_format.validate_export(loaded, path)
    if export_format.writer:
        messages = export_format.writer(loaded, path, progress.make_subrange(0.1, 1)).messages
    else:
        arguments.render(export_format.group, loaded, path, progress.make_subrange(0.1, 1))
        messages = describe_surrogate_use(loaded) if export_format.group is ExportGroup.TREE else []
    print(_("Wrote {file}.").format(file=path), *messages, sep="\n")
