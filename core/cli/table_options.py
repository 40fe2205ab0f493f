"""The command-line options for reading a table and building its recipe."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.data_checks.runner import (
    get_persistent_exclusions,
    make_default_recipe,
    update_exclusions,
)
from core.i18n import _
from core.io.column_names import parse_name_list
from core.io.durations import HOUR, MINUTE
from core.io.loader import read_table
from core.io.options import DEFAULT_READ_OPTIONS, FIXED_WIDTH, ReadOptions
from core.io.reparse import change_column_type, override_column_option
from core.io.table import ColumnType, Table
from core.preprocessing.dataset import resolve_class_label
from core.preprocessing.recipe import Recipe
from core.preprocessing.recipe_edits import ExcludeColumn
from core.preprocessing.target_steps import BinTarget
from core.progress import Progress

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}


def add_read_options(parser: ArgumentParser) -> None:
    """Add the options for file layout and column parsing to `parser`."""
    add = parser.add_argument_group(_("how the file is read (found out by default)")).add_argument
    add("--sheet", metavar="NAME", help=_("the workbook's sheet"))
    add("--separator", type=_parse_separator, help=_("one character, or tab, space or fixed"))
    add("--encoding", metavar="NAME", help=_("such as utf-8, gbk or cp1252"))
    add("--header", action=BooleanOptionalAction, help=_("whether the first row holds names"))
    add(
        "--header-rows",
        type=_parse_row_count,
        metavar="N",
        help=_("how many rows are joined into the names"),
    )
    add("--names", type=parse_name_list, metavar="A,B", help=_("names for a file without a header"))
    add(
        "--skip-above",
        type=_parse_row_count,
        metavar="N",
        help=_("how many rows stand above the table"),
    )
    add(
        "--skip-under-header",
        type=_parse_row_count,
        metavar="N",
        help=_("how many rows of units or labels stand under the header"),
    )
    add(
        "--skip-below",
        type=_parse_row_count,
        metavar="N",
        help=_("how many rows of notes stand below it"),
    )
    add("--keep-totals", action="store_true", help=_("read totals and averages as data"))
    add("--skip-hidden", action="store_true", help=_("skip a sheet's hidden or filtered rows"))
    add("--decimal", choices=[".", ","], metavar="MARK", help=_("the decimal mark: . or ,"))
    add("--day-first", action="store_const", const=True, help=_("03/04/2024 is 3 April"))
    add(
        "--month-first",
        dest="day_first",
        action="store_const",
        const=False,
        help=_("03/04/2024 is 4 March"),
    )
    add(
        "--kind",
        type=_parse_column_type,
        action="append",
        default=[],
        metavar="COLUMN=KIND",
        help=_("read a column as number, category, date or text (repeatable)"),
    )
    repeatable_kwargs: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
    add("--exact-spelling", help=_("keep answers such as Yes and yes apart"), **repeatable_kwargs)
    add("--merge-spelling", help=_("merge answers such as AA and Aa"), **repeatable_kwargs)
    add("--hours-first", help=_("18:30 is hours and minutes"), **repeatable_kwargs)
    add("--minutes-first", help=_("18:30 is minutes and seconds"), **repeatable_kwargs)
    add("--dates-as-written", help=_("do not repair swapped days and months"), **repeatable_kwargs)


def read_input_table(
    path: Path | str,
    arguments: Namespace,
    progress: Progress,
    fallback: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Table:
    """Return the table at `path`. `fallback` supplies layout options that `arguments` omits."""
    table = _read_with_inferred_types(path, arguments, progress, fallback)
    return _apply_column_types(table, arguments.kind)


def read_table_and_recipe(
    path: Path | str, arguments: Namespace, progress: Progress
) -> tuple[Table, Recipe]:
    """Return the table and its recipe. A column that is excluded without --kind stays excluded."""
    inferred_table = _read_with_inferred_types(path, arguments, progress.make_subrange(0, 0.6))
    target = inferred_table[arguments.target]
    target_types = [
        (name, column_type)
        for name, column_type in arguments.kind
        if inferred_table[name] is target
    ]
    base_table = _apply_column_types(inferred_table, target_types)
    table = _apply_column_types(
        base_table, [override for override in arguments.kind if override not in target_types]
    )
    recipe = build_recipe(table, arguments, progress.make_subrange(0.6, 1))
    if table is base_table:
        return table, recipe
    base_recipe = build_recipe(base_table, arguments, progress.make_silent())
    excluded_columns = {
        **recipe.excluded_columns,
        **get_persistent_exclusions(base_recipe, base_table, table),
    }
    return table, update_exclusions(
        table, replace(recipe, excluded_columns=excluded_columns), progress.make_silent()
    )


def _read_with_inferred_types(
    path: Path | str,
    arguments: Namespace,
    progress: Progress,
    fallback: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Table:
    options = ReadOptions(
        arguments.sheet,
        arguments.separator,
        arguments.encoding,
        arguments.header,
        arguments.skip_above,
        arguments.skip_below,
        arguments.decimal,
        arguments.day_first,
        names=arguments.names or (),
        header_rows=arguments.header_rows,
        skip_under_header=arguments.skip_under_header,
        keep_totals=arguments.keep_totals,
        skip_hidden=arguments.skip_hidden,
    )
    table = read_table(path, options.fill_layout(fallback), progress)
    for names, option, value in (
        (arguments.exact_spelling, "exact_spelling", True),
        (arguments.merge_spelling, "exact_spelling", False),
        (arguments.dates_as_written, "repair_dates", False),
        (arguments.hours_first, "clock_units", HOUR),
        (arguments.minutes_first, "clock_units", MINUTE),
    ):
        for name in names:
            table = override_column_option(table, name, option, value)
    return table


def _apply_column_types(table: Table, column_types: list[tuple[str, ColumnType]]) -> Table:
    for name, column_type in column_types:
        table = change_column_type(table, name, column_type)
    return table


def add_recipe_options(parser: ArgumentParser, required: bool = True) -> None:
    """Add the target and column selection options. `required` applies to --target."""
    add = parser.add_argument_group(_("what is learned, and from which columns")).add_argument
    add("--target", required=required, metavar="COLUMN", help=_("the outcome to predict"))
    add("--positive", metavar="CLASS", help=_("the class of interest; by default a rare one"))
    add(
        "--bands",
        type=_parse_bin_edges,
        metavar="N1,N2",
        help=_("cut a number outcome at these values"),
    )
    add_column_options(add)
    add("--group", metavar="COLUMN", help=_("keep rows that share this column's value together"))


def add_column_options(add_argument: Callable[..., object]) -> None:
    """Add --keep and --leave-out through `add_argument`, the method of a parser or group."""
    repeatable_kwargs: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
    add_argument(
        "--keep", help=_("use a column that would be left out (repeatable)"), **repeatable_kwargs
    )
    add_argument("--leave-out", help=_("do not use a column (repeatable)"), **repeatable_kwargs)


def build_recipe(table: Table, arguments: Namespace, progress: Progress) -> Recipe:
    """Return the default recipe of `table`, modified by the recipe options in `arguments`."""
    recipe = make_default_recipe(table, arguments.target, arguments.keep, progress)
    if arguments.bands:
        recipe = BinTarget.from_edges(recipe.target_name, arguments.bands).apply_to_recipe(recipe)
    for name in arguments.leave_out:
        recipe = ExcludeColumn(table[name].name).apply_to_recipe(recipe)
    if arguments.group:
        recipe = replace(recipe, group_column=table[arguments.group].name, time_column=None)
    if arguments.positive is not None:
        recipe = replace(
            recipe, positive_label=resolve_class_label(table, recipe, arguments.positive)
        )
    return update_exclusions(table, recipe, progress.make_silent())


def _parse_separator(text: str) -> str:
    if text.lower() == FIXED_WIDTH:
        return FIXED_WIDTH
    separator = _SEPARATORS.get(text.lower(), text)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise ArgumentTypeError(_("give one character, or tab, space or fixed"))
    return separator


def _parse_row_count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(_("give a number of rows"))
    return int(text)


def _parse_column_type(text: str) -> tuple[str, ColumnType]:
    name, _separator, type_name = text.rpartition("=")
    if not name or type_name not in list(ColumnType):
        raise ArgumentTypeError(_("give COLUMN=number, category, date or text"))
    return name, ColumnType(type_name)


def _parse_bin_edges(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(edge) for edge in text.split(","))
    except ValueError:
        raise ArgumentTypeError(_("give numbers with commas between them")) from None
