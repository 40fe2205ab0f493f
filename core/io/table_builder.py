"""Conversion of a detected `RawTable` into a `Table` with unique names and parsed columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.errors import UserError
from core.findings import Finding
from core.i18n import _
from core.io.column_names import make_default_column_name, pad_column_names
from core.io.column_parser import parse_column
from core.io.number_parser import match_regex
from core.io.options import ReadOptions
from core.io.parallel_columns import map_columns
from core.io.parse_context import ParseContext, ParsedColumn
from core.io.parse_messages import format_examples, merge_missing_token_findings, quote_text
from core.io.raw_table import RawTable, concatenate_cells
from core.io.table import ColumnType, Table, normalize_text
from core.io.unique_values import UniqueValues
from core.progress import Progress

_SAMPLE_CELL_COUNT = 40_000


def build_table(name: str, raw_table: RawTable, options: ReadOptions, progress: Progress) -> Table:
    """Parse every column of `raw_table`. Raise `UserError` if it has no columns or no rows."""
    if not raw_table.names:
        raise UserError(_("{file} is empty.").format(file=name))
    if not raw_table.row_count:
        raise UserError(_("{file} has a header but no rows under it.").format(file=name))
    is_headerless = raw_table.layout.header is False
    given_names = (
        pad_column_names(name, options.names, len(raw_table.names))
        if is_headerless
        else raw_table.names
    )
    names, name_findings = make_names_distinct(given_names)
    context = _infer_parse_context(raw_table, options)

    def parse_column_at(index: int) -> ParsedColumn:
        return parse_column(
            names[index],
            raw_table.columns[index],
            context,
            raw_table.declared_categories.get(index),
        )

    column_indices = range(len(names))
    parsed_columns = map_columns(
        parse_column_at,
        column_indices,
        raw_table.row_count,
        progress,
        _("Understanding the columns"),
    )

    ambiguous_indices = [
        index
        for index in column_indices
        if any(finding.code == "day-or-month" for finding in parsed_columns[index][1])
    ]
    layout = context.layout
    if ambiguous_indices and (day_first := _infer_shared_date_order(parsed_columns)) is not None:
        layout = replace(layout, day_first=day_first)
        context = replace(context, layout=layout)
        for index in ambiguous_indices:
            parsed_columns[index] = parse_column_at(index)

    findings = (
        *raw_table.findings,
        *name_findings,
        *(finding for _column, column_findings in parsed_columns for finding in column_findings),
    )
    columns = tuple(column for column, _findings in parsed_columns)
    has_default_row_numbers = (
        raw_table.file_row_numbers is None
        or (raw_table.file_row_numbers[[0, -1]] == [2, raw_table.row_count + 1]).all()
    )
    file_row_numbers = None if has_default_row_numbers else raw_table.file_row_numbers
    is_renamed = not is_headerless and list(raw_table.names) != names
    raw_names = tuple(raw_table.names) if is_renamed else None
    return Table(
        name,
        columns,
        merge_missing_token_findings(findings),
        layout,
        file_row_numbers,
        None,
        raw_names,
        options,
    )


def make_names_distinct(raw_names: Sequence[str]) -> tuple[list[str], list[Finding]]:
    """Return a distinct name for each header cell, and a finding if any had to be changed."""
    names = [
        " ".join(name.split()) or make_default_column_name(index)
        for index, name in enumerate(raw_names)
    ]
    reserved_keys, copy_counts, changed_names = (
        set(map(normalize_text, names)),
        dict[str, int](),
        [],
    )
    for index, name in enumerate(names):
        key = normalize_text(name)
        copy_counts[key] = copy_counts.get(key, 0) + 1
        if copy_counts[key] > 1:
            while normalize_text(f"{name} ({copy_counts[key]})") in reserved_keys:
                copy_counts[key] += 1
            names[index] = f"{name} ({copy_counts[key]})"
            changed_names.append(quote_text(names[index]))
    if not changed_names:
        return names, []
    message = _("Some columns share a name, so the later ones are called {names}.")
    return names, [
        Finding("twin-names", None, message.format(names=format_examples(changed_names)))
    ]


def _infer_parse_context(raw_table: RawTable, options: ReadOptions) -> ParseContext:
    """Infer the file-level context from the first rows: 0,5 in one column disambiguates 1,234."""
    sample_row_count = max(10, _SAMPLE_CELL_COUNT // len(raw_table.columns))
    unique_values = UniqueValues(
        concatenate_cells(cells[:sample_row_count] for cells in raw_table.columns)
    )
    codes = unique_values.codes.reshape(len(raw_table.columns), -1)
    is_parsed, is_present = unique_values.numbers.is_parsed[codes], unique_values.is_present[codes]
    numeric_codes = codes[is_parsed.sum(axis=1) > 0.8 * is_present.sum(axis=1)].ravel()
    point_count = np.isnan(unique_values.numbers.comma_values)[numeric_codes].sum()
    comma_count = np.isnan(unique_values.numbers.point_values)[numeric_codes].sum()
    decimal = "." if point_count > comma_count else "," if comma_count > point_count else None
    layout = replace(
        raw_table.layout,
        decimal=options.decimal or decimal,
        day_first=options.day_first,
    )
    context = ParseContext(
        layout, options, bool(match_regex(unique_values.raw_values, "^NA$")[numeric_codes].any())
    )
    return (
        context
        if raw_table.file_row_numbers is None
        else replace(context, file_row_numbers=raw_table.file_row_numbers)
    )


def _infer_shared_date_order(parsed_columns: Sequence[ParsedColumn]) -> bool | None:
    """Return whether the date columns have the day first, or None if unknown or mixed."""
    date_columns = [
        column for column, _findings in parsed_columns if column.column_type is ColumnType.DATE
    ]
    day_first_values = {
        UniqueValues(column.cells).extended_dates.infer_day_first() for column in date_columns
    } - {None}
    return day_first_values.pop() if len(day_first_values) == 1 else None
