"""`branchwise inspect`: how a file is parsed and, with --target, the data check findings."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from core.cli.option_hints import add_option_hints
from core.cli.output import print_json
from core.cli.table_options import (
    add_read_options,
    add_recipe_options,
    read_input_table,
    read_table_and_recipe,
)
from core.data_checks.runner import run_data_checks
from core.formatting import format_count
from core.i18n import _
from core.io.table import Column
from core.io.table_summary import format_table_shape, get_column_type_label, summarize_column
from core.progress import Progress

_HEAD_ROW_COUNT = 20


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `inspect` to `parser`."""
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help=_("print one JSON object"))
    add_read_options(parser)
    add_recipe_options(parser, required=False)


def run_command(arguments: Namespace, progress: Progress) -> None:
    """Print each column's type, missing count and summary, followed by the findings."""
    if arguments.target:
        table, recipe = read_table_and_recipe(
            arguments.file, arguments, progress.make_subrange(0, 0.8)
        )
        check_findings = run_data_checks(table, recipe, progress.make_subrange(0.8, 1))
        findings = [*table.findings, *add_option_hints(check_findings, recipe)]
    else:
        table = read_input_table(arguments.file, arguments, progress)
        findings = list(table.findings)
    if arguments.json:
        columns = [_build_column_json(column) for column in table.columns]
        print_json(
            {
                "rows": table.row_count,
                "columns": columns,
                "findings": [finding.to_json() for finding in findings],
            }
        )
        return
    print(_("{file}: {size}").format(file=table.name, size=format_table_shape(table)))
    width = min(32, max(map(len, table.names)))
    for column in table.columns:
        missing_text = _("{count} blank").format(count=format_count(column.is_missing.sum()))
        type_label = get_column_type_label(column.column_type)
        summary = summarize_column(column)
        print(f"  {column.name:<{width}}  {type_label:<8}  {missing_text:>13}  {summary}")
    for finding in findings:
        print(f"- {finding.message}")


def _build_column_json(column: Column) -> dict[str, object]:
    head = [column.get_parsed_value(row) for row in range(min(_HEAD_ROW_COUNT, len(column.values)))]
    json_values = [
        int(value) if isinstance(value, float) and value % 1 == 0 and abs(value) < 1e15 else value
        for value in head
    ]
    return {
        "name": column.name,
        "kind": column.column_type,
        "missing": column.is_missing.sum(),
        "head": json_values,
    }
