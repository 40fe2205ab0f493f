"""Parsing of number columns, with findings about the assumptions."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from core.arrays import FloatArray
from core.io import parse_messages
from core.io.number_notation import PADDED_DASH, infer_notation, is_zero_or_one, parse_numbers
from core.io.number_parser import match_regex, try_cast_numbers
from core.io.parse_context import ParseContext, ParsedColumn
from core.io.quantity_findings import make_clock_findings, make_notation_findings
from core.io.raw_table import Cells
from core.io.table import Column, ColumnType, ParseSpec
from core.io.unique_values import UniqueValues


def parse_plain_numbers(cells: Cells, context: ParseContext) -> FloatArray | None:
    """Return the values of plainly formatted `cells`, or None if any cell needs the full parser."""
    layout = context.layout
    is_ambiguous = layout.decimal is None and layout.separator not in (None, ",")
    if layout.decimal == "," or is_ambiguous:
        # A point may be a thousands separator here.
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = cells if is_ambiguous else pc.replace_substring(cells, ",", ".")
    return try_cast_numbers(cells)


def complete_parse_spec(parse_spec: ParseSpec, values: FloatArray) -> ParseSpec:
    """Return `parse_spec` with `typical_magnitude` and `is_boolean` computed from `values`."""
    is_boolean = not (parse_spec.is_percent or parse_spec.unit or parse_spec.clock_unit)
    is_boolean = is_boolean and is_zero_or_one(values)
    return replace(
        parse_spec, typical_magnitude=_get_typical_magnitude(values), is_boolean=is_boolean
    )


def parse_number_column(
    name: str,
    cells: Cells,
    unique_values: UniqueValues,
    context: ParseContext,
    parse_spec: ParseSpec,
    is_stored: bool,
) -> ParsedColumn:
    """Parse a number column, and return it with its findings.

    `parse_spec` is a trained model's spec if `is_stored`, and otherwise the inferred notation.
    """
    notation = _adapt_notation(name, cells, unique_values, parse_spec, is_stored)
    if notation.clock_unit and not is_stored and name in context.options.clock_units:
        clock_unit = context.options.clock_units[name]
        notation = replace(notation, clock_unit=clock_unit, is_clock_ambiguous=False)
    numbers, findings = parse_numbers(unique_values, notation), []
    decimal = context.options.decimal or numbers.infer_decimal() or context.layout.decimal
    if context.layout.separator is None:
        # A workbook's numeric cells have a decimal point, whatever its text cells use.
        has_decimal_point = match_regex(unique_values.raw_values, r"^-?\d+\.\d+$")
        numbers = replace(
            numbers, comma_values=np.where(has_decimal_point, np.nan, numbers.comma_values)
        )
    if decimal is None and numbers.is_ambiguous.any():
        if is_stored and parse_spec.typical_magnitude:
            magnitudes = np.array(
                [_get_typical_magnitude(numbers.get_values(separator)) for separator in ".,"]
            )
            decimal = ".,"[
                int(np.argmin(np.abs(np.log(magnitudes / parse_spec.typical_magnitude))))
            ]
        else:
            index = int(numbers.is_ambiguous.argmax())
            example = unique_values.raw_values[index].as_py()
            has_non_comma_separator = context.layout.separator not in (None, ",")
            decimal = "," if context.layout.separator == ";" and "," in example else "."
            if has_non_comma_separator or "," in example:
                value_by_decimal = {
                    separator: float(numbers.get_values(separator)[index]) for separator in ".,"
                }
                findings.append(
                    parse_messages.make_decimal_finding(
                        name, example, value_by_decimal, decimal, has_non_comma_separator
                    )
                )
    values = numbers.get_values(decimal or ".")
    has_percent = bool(numbers.is_percent.any())
    if is_stored and (scale := _get_percent_scale(parse_spec, has_percent, values)) != 1:
        values = np.round(values * scale, 12)
        findings.append(parse_messages.make_percent_scale_finding(name, scale))
    findings += parse_messages.make_unparsed_findings(
        name, ColumnType.NUMBER, unique_values, values, context.file_row_numbers
    )
    if notation.clock_unit:
        findings += make_clock_findings(name, unique_values, notation, is_stored)
    else:
        findings += make_notation_findings(name, unique_values, notation, values)
    values = unique_values.expand_to_rows(values)
    if not is_stored:
        parse_spec = replace(notation, decimal=decimal or ".", is_percent=has_percent)
        parse_spec = complete_parse_spec(parse_spec, values)
    return Column(name, parse_spec, values, (), cells), findings


def _adapt_notation(
    name: str, cells: Cells, unique_values: UniqueValues, parse_spec: ParseSpec, is_stored: bool
) -> ParseSpec:
    """Return `parse_spec`, with accounting dashes and magnitudes enabled if `cells` have them."""
    if not parse_spec.has_extended_notation:
        return parse_spec
    has_dash = unique_values.match_tokens(frozenset("-")).any()
    if (
        has_dash
        and match_regex(cells, f"^ *{PADDED_DASH} *$").any()
        and not match_regex(cells, r"^ ?- ?$|  \d").any()
    ):
        parse_spec = replace(parse_spec, is_dash_zero=True)
    if is_stored and not (parse_spec.unit or parse_spec.clock_unit or parse_spec.has_magnitudes):
        parse_spec = replace(
            parse_spec, has_magnitudes=infer_notation(name, unique_values).has_magnitudes
        )
    return parse_spec


def _get_typical_magnitude(values: FloatArray) -> float:
    magnitudes = np.abs(values[:: max(1, len(values) // 1000)])
    magnitudes = magnitudes[magnitudes > 0]
    return float(f"{np.median(magnitudes):.1g}") if len(magnitudes) else 0.0


def _get_percent_scale(stored_spec: ParseSpec, has_percent: bool, values: FloatArray) -> float:
    """Return the factor (100, 0.01 or 1) that converts `values` to the scale of `stored_spec`.

    A spreadsheet displays 15% and stores 0.15, so one column can arrive in either form.
    """
    if stored_spec.is_percent and not has_percent and stored_spec.typical_magnitude > 1:
        return 100 if _get_typical_magnitude(values) and not (np.abs(values) > 1).any() else 1
    return (
        0.01
        if has_percent and not stored_spec.is_percent and 0 < stored_spec.typical_magnitude <= 1
        else 1
    )
