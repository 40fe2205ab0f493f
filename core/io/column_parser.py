"""Parsing of one column's text cells into values, with findings about the assumptions."""

from core.io.category_columns import infer_category_spec, parse_category_column
from core.io.codes import is_code_name
from core.io.date_columns import parse_date_column
from core.io.date_parser import parse_iso_dates
from core.io.number_columns import complete_parse_spec, parse_number_column, parse_plain_numbers
from core.io.number_notation import infer_notation
from core.io.parse_context import ParseContext, ParsedColumn
from core.io.quantity_findings import make_unparsed_quantity_findings
from core.io.raw_table import Cells
from core.io.table import Column, ColumnType, ParseSpec
from core.io.type_inference import infer_column_type, is_numeric_date_column
from core.io.unique_values import UniqueValues


def parse_column(
    name: str,
    cells: Cells,
    context: ParseContext,
    declared_categories: tuple[str, ...] | None = None,
) -> ParsedColumn:
    """Infer the parse spec of `cells`, and return the parsed column and its findings.

    `declared_categories` holds the categories that the file declares for the column, if any.
    """
    requested_type = context.options.kinds.get(
        name, None if declared_categories is None else ColumnType.CATEGORY
    )
    column_type = ColumnType(requested_type) if requested_type else None
    if column_type is ColumnType.NUMBER or (column_type is None and not is_code_name(name)):
        values = parse_plain_numbers(cells, context)
        if values is not None and (column_type or not is_numeric_date_column(name, values)):
            number_spec = ParseSpec(
                ColumnType.NUMBER, context.layout.decimal or ".", has_extended_notation=True
            )
            return Column(name, complete_parse_spec(number_spec, values), values, (), cells), []
    if column_type in (None, ColumnType.DATE) and (values := parse_iso_dates(cells)) is not None:
        return Column(
            name, ParseSpec(ColumnType.DATE, has_extended_notation=True), values, (), cells
        ), []
    unique_values = UniqueValues(cells)
    column_type, notation = (
        (column_type, None) if column_type else infer_column_type(name, unique_values)
    )
    if column_type is ColumnType.NUMBER:
        notation = notation or infer_notation(name, unique_values)
        return parse_number_column(name, cells, unique_values, context, notation, is_stored=False)
    if column_type is ColumnType.DATE:
        return parse_date_column(name, cells, unique_values, context, None)
    parse_spec, findings = infer_category_spec(
        name, column_type, unique_values, context, declared_categories
    )
    column, parse_findings = parse_category_column(
        name, cells, unique_values, context, parse_spec, declared_categories
    )
    if not requested_type:
        findings += make_unparsed_quantity_findings(name, unique_values)
    return column, [*findings, *parse_findings]


def parse_column_with_spec(
    name: str, cells: Cells, context: ParseContext, stored_spec: ParseSpec
) -> ParsedColumn:
    """Parse `cells` with `stored_spec`, except where they show evidence of another notation."""
    if stored_spec.column_type is ColumnType.NUMBER:
        needs_context = (
            stored_spec.is_percent or stored_spec.clock_unit or stored_spec.decimal == ","
        )
        if not needs_context and (values := parse_plain_numbers(cells, context)) is not None:
            return Column(name, stored_spec, values, (), cells), []
        return parse_number_column(
            name, cells, UniqueValues(cells), context, stored_spec, is_stored=True
        )
    if stored_spec.column_type is ColumnType.DATE:
        if not stored_spec.has_swapped_dates and (values := parse_iso_dates(cells)) is not None:
            return Column(name, stored_spec, values, (), cells), []
        return parse_date_column(name, cells, UniqueValues(cells), context, stored_spec)
    return parse_category_column(name, cells, UniqueValues(cells), context, stored_spec, None)
