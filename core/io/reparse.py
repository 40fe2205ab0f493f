"""Reparsing of columns, with stored parse specs or with changed options."""

from collections.abc import Mapping
from dataclasses import replace

from core.errors import UserError
from core.findings import Finding
from core.i18n import _
from core.io.column_parser import parse_column, parse_column_with_spec
from core.io.options import ReadOptionsOverride
from core.io.parse_context import ParseContext, ParsedColumn
from core.io.table import ColumnType, ParseSpec, Table


def reparse_table(table: Table, parse_specs: Mapping[str, ParseSpec]) -> Table:
    """Return `table` with its columns parsed by `parse_specs`. Absent names are ignored."""
    parsed_columns = []
    for name, stored_spec in parse_specs.items():
        column = table.find_column(name)
        if column is None:
            continue
        if _can_skip_reparse(table, column.parse_spec, stored_spec):
            findings = [
                finding
                for finding in table.findings
                if finding.column == column.name and _applies_to_stored_spec(finding)
            ]
            parsed_columns.append((replace(column, parse_spec=stored_spec), findings))
        else:
            parsed_columns.append(
                parse_column_with_spec(
                    column.name, column.cells, _make_parse_context(table), stored_spec
                )
            )
    return _replace_columns(table, parsed_columns)


def change_column_type(table: Table, name: str, column_type: ColumnType) -> Table:
    """Return `table` with the column `name` parsed as `column_type`.

    Raise `UserError` if that would make all of its values missing.
    """
    column = table[name]
    table = replace(
        table,
        options=ReadOptionsOverride({"kinds": {column.name: column_type}}).apply_to_options(
            table.options
        ),
    )
    parsed_column, findings = parse_column(column.name, column.cells, _make_parse_context(table))
    if parsed_column.is_missing.all() and not column.is_missing.all():
        if column_type is ColumnType.DATE:
            message = _("No cell of “{column}” is a date, so it stays as it was.")
        else:
            message = _("No cell of “{column}” is a number, so it stays as it was.")
        raise UserError(message.format(column=column.name))
    return _replace_columns(table, [(parsed_column, findings)])


def override_column_option(table: Table, name: str, option: str, value: int) -> Table:
    """Return `table` with the column `name` reparsed after its `option` is set to `value`.

    `option` is a per-column key of `ReadOptionsOverride`.
    """
    column = table[name]
    table = replace(
        table,
        options=ReadOptionsOverride({option: {column.name: value}}).apply_to_options(table.options),
    )
    return _replace_columns(
        table, [parse_column(column.name, column.cells, _make_parse_context(table))]
    )


def _can_skip_reparse(table: Table, current_spec: ParseSpec, stored_spec: ParseSpec) -> bool:
    """Return whether parsing with `stored_spec` would give the same values as `current_spec`."""
    if stored_spec.column_type is not ColumnType.NUMBER:
        return current_spec == stored_spec and stored_spec.column_type is not ColumnType.DATE
    is_equivalent = (
        replace(
            current_spec,
            decimal=stored_spec.decimal,
            typical_magnitude=stored_spec.typical_magnitude,
        )
        == stored_spec
    )
    return is_equivalent and not stored_spec.clock_unit and table.layout.decimal is not None


def _applies_to_stored_spec(finding: Finding) -> bool:
    """Return False for findings about type inference, which a stored spec makes irrelevant."""
    return finding.code not in ("codes", "exact-spellings", "ranges")


def _make_parse_context(table: Table) -> ParseContext:
    context = ParseContext(table.layout, table.options)
    return (
        context
        if table.file_row_numbers is None
        else replace(context, file_row_numbers=table.file_row_numbers)
    )


def _replace_columns(table: Table, parsed_columns: list[ParsedColumn]) -> Table:
    columns = {column.name: column for column, _findings in parsed_columns}
    findings = [finding for finding in table.findings if finding.column not in columns]
    return replace(
        table,
        columns=tuple(columns.get(column.name, column) for column in table.columns),
        findings=(
            *findings,
            *(
                finding
                for _column, column_findings in parsed_columns
                for finding in column_findings
            ),
        ),
    )
