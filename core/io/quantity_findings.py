"""Findings about quantities that are not plain numbers: bounds, suffixes, ranges, mixed units."""

import re

import numpy as np
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray
from core.findings import Finding, Fix, Severity
from core.formatting import format_count, format_exact
from core.i18n import _, ngettext
from core.io.codes import is_classification_code, is_code_name
from core.io.durations import HOUR, MINUTE, find_explicit_durations
from core.io.number_notation import ACCOUNTING_ZERO, find_censored, get_singular
from core.io.number_parser import CURRENCY, match_regex
from core.io.options import ReadOptionsOverride
from core.io.parse_messages import format_examples, quote_text
from core.io.raw_table import to_numpy
from core.io.table import ColumnType, ParseSpec
from core.io.unique_values import UniqueValues

_NUMBER = r"\d[\d.,]*"
_RANGE = rf"^{_NUMBER} ?(?:[-–—~]|to|至|到) ?{_NUMBER}$"
_QUANTITY = rf"^-?{_NUMBER} ?(?P<unit>[^\d\s.,:/+<>=~-][^\d\s,]{{0,11}}|)(?: ?\d+ ?\pL*\pP*)?$"
_MIN_QUANTITIES = 8
_KNOWN_UNIT = re.compile(
    r"(?:[kmµμn]?g|[kcmµμn]?m|[mdc]?l|lb|oz|st|ft|in|mi|[kmgt]b|[kmg]?hz|[km]?w|kwh|cc|mph|kph|t"
    r"|y|yr|year|mo|month|w|wk|week|d|day|h|hr|hour|min|minute|sec|second|m?s"
    r"|gram|kilo|pound|ounce|ton|inch|inche|foot|feet|met(?:er|re)|mile|lit(?:er|re)|acre)s?\.?"
    r"|.+/.+|°.?|['’′\"”]|岁|个月|年|月|周|天|小时|分钟|公斤|千克|克|斤|米|厘米"
)


def make_notation_findings(
    name: str, unique_values: UniqueValues, notation: ParseSpec, values: FloatArray
) -> list[Finding]:
    """Return findings about what `notation` converted. `values` has one entry per unique value."""
    findings, is_parsed = [], ~np.isnan(values)

    def add_finding(code: str, mask: BoolArray, message: str, *fixes: Fix) -> None:
        index = int(mask.argmax())
        cell = quote_text(unique_values.raw_values[index].as_py())
        fields = {
            "count": format_count(unique_values.count_rows(mask)),
            "value": format_exact(values[index]),
        }
        text = message.format(column=name, cell=cell, **fields)
        findings.append(Finding(code, name, text, fixes=fixes))

    is_extended = is_parsed & (
        find_censored(unique_values) if notation.unit else ~unique_values.numbers.is_parsed
    )
    if is_extended.any():
        if (is_censored := is_extended & find_censored(unique_values)).any():
            message = ngettext(
                "In “{column}”, {count} cell gives only a bound: {cell} is read as {value}.",
                "In “{column}”, {count} cells give only a bound: {cell} is read as {value}.",
                unique_values.count_rows(is_censored),
            )
            add_finding("censored", is_censored, message)
        if (
            is_zero := is_extended & match_regex(unique_values.normalized, f"{ACCOUNTING_ZERO}|^-$")
        ).any():
            message = ngettext(
                "In “{column}”, {count} cell marked {cell} is read as 0, as in accounts.",
                "In “{column}”, {count} cells marked {cell} are read as 0, as in accounts.",
                unique_values.count_rows(is_zero),
            )
            add_finding("accounting-zero", is_zero, message)
        is_abbreviated = is_extended & unique_values.has_digit & ~is_censored
        if notation.has_magnitudes and is_abbreviated.any():
            message = ngettext(
                "In “{column}”, {count} cell is abbreviated: {cell} is read as {value}.",
                "In “{column}”, {count} cells are abbreviated: {cell} is read as {value}.",
                unique_values.count_rows(is_abbreviated),
            )
            fix = Fix(
                _("Read as categories"), ReadOptionsOverride({"kinds": {name: ColumnType.CATEGORY}})
            )
            add_finding("magnitudes", is_abbreviated, message, fix)
    return [*_make_mixed_symbol_findings(name, unique_values, values), *findings]


def make_clock_findings(
    name: str, unique_values: UniqueValues, parse_spec: ParseSpec, is_stored: bool
) -> list[Finding]:
    """Return findings about the unit of a time column, as a question if the unit is ambiguous."""
    is_hours, is_explicit = (
        parse_spec.clock_unit == HOUR,
        find_explicit_durations(unique_values.normalized),
    )
    if parse_spec.is_clock_ambiguous and not is_stored:
        if is_hours:
            message = _(
                "In “{column}”, is {cell} hours or minutes? It is read as hours and minutes."
            )
        else:
            message = _(
                "In “{column}”, is {cell} hours or minutes? It is read as minutes and seconds."
            )
        fixes = (
            Fix(_("Hours and minutes"), ReadOptionsOverride({"clock_units": {name: HOUR}})),
            Fix(_("Minutes and seconds"), ReadOptionsOverride({"clock_units": {name: MINUTE}})),
        )
        cell = _quote_first_match(
            unique_values, match_regex(unique_values.normalized, ":") & ~is_explicit
        )
        text = message.format(column=name, cell=cell)
        return [Finding("hours-or-minutes", name, text, Severity.QUESTION, fixes)]
    if parse_spec.is_clock_ambiguous and is_explicit.any():
        if is_hours:
            message = _(
                "“{column}” has {cell} here. In training it had times such as 5:30, taken for hours"
                " and minutes. If those were minutes and seconds, these predictions are wrong."
            )
        else:
            message = _(
                "“{column}” has {cell} here. In training it had times such as 5:30, taken for"
                " minutes and seconds. If those were hours and minutes, these predictions are"
                " wrong."
            )
        text = message.format(column=name, cell=_quote_first_match(unique_values, is_explicit))
        return [Finding("clock-form", name, text, Severity.WARNING)]
    if is_hours:
        message = _("“{column}” holds times or durations, which are counted in hours.")
    else:
        message = _("“{column}” holds durations, which are counted in minutes.")
    return [] if is_stored else [Finding("clock", name, message.format(column=name))]


def make_unparsed_quantity_findings(name: str, unique_values: UniqueValues) -> list[Finding]:
    """Return a finding if codes, ranges or mixed units keep a column from being read as numbers."""
    if np.count_nonzero(unique_values.has_digit) < _MIN_QUANTITIES:
        return []
    sample = unique_values if len(unique_values) <= 1000 else unique_values.sample_values()
    texts, is_number = sample.normalized, sample.numbers.is_parsed
    min_row_count = 0.9 * sample.count_rows(sample.is_present)
    numbers_fix = Fix(
        _("Read as numbers"), ReadOptionsOverride({"kinds": {name: ColumnType.NUMBER}})
    )
    if is_code_name(name) or is_classification_code(
        name, unique_values if is_number.any() else sample
    ):
        if not is_number.any():
            return []
        message = _("“{column}” holds codes such as {cell}, so it is not read as numbers.")
        is_other = sample.is_present & ~is_number
        cell = _quote_first_match(sample, is_other if is_other.any() else is_number)
        return [
            Finding("codes", name, message.format(column=name, cell=cell), fixes=(numbers_fix,))
        ]
    is_range = match_regex(texts, _RANGE)
    is_quantity = is_number | is_range | find_censored(sample)
    if is_range.any() and is_number.sum() >= 5 and sample.count_rows(is_quantity) >= min_row_count:
        message = _(
            "“{column}” has ranges such as {cell} among its numbers, so it is read as categories,"
            " which have no order. If it is read as numbers, the ranges become blanks."
        )
        text = message.format(column=name, cell=_quote_first_match(sample, is_range))
        return [Finding("ranges", name, text, Severity.WARNING, (numbers_fix,))]
    units = pc.struct_field(pc.extract_regex(texts, _QUANTITY), "unit")
    unique_units = pc.unique(units.drop_null()).to_pylist()
    # Other suffixes, as in the seat 12A or the quarter 2016Q4, make a code.
    unit_count = sum(bool(_KNOWN_UNIT.fullmatch(unit)) for unit in unique_units)
    is_mixed = (
        len(set(map(get_singular, unique_units))) >= 2
        or match_regex(texts, r"^\d ?(?:['’′]|ft) ?\d").any()
    )
    if (
        is_mixed
        and 2 * unit_count > len(set(unique_units) - {""})
        and sample.count_rows(to_numpy(units.is_valid())) >= min_row_count
    ):
        masks = (to_numpy(pc.equal(units, unit).fill_null(False)) for unit in unique_units)
        message = _(
            "“{column}” mixes units, as in {cells}, so it is not read as numbers. To use it as a"
            " measurement, convert it to one unit in your file."
        )
        examples = format_examples([_quote_first_match(sample, mask) for mask in masks])
        text = message.format(column=name, cells=examples)
        return [Finding("mixed-units", name, text, Severity.WARNING)]
    return []


def _make_mixed_symbol_findings(
    name: str, unique_values: UniqueValues, values: FloatArray
) -> list[Finding]:
    """Return a warning if amounts in several currencies, or 15% and 0.15, share the column."""
    has_symbol = ~np.isnan(values) & match_regex(unique_values.normalized, rf"%|{CURRENCY}")
    if not has_symbol.any():
        return []
    raw_values = unique_values.raw_values.filter(has_symbol)
    matches = pc.extract_regex(
        unique_values.normalized.filter(has_symbol), r"(?P<symbol>%|\p{Sc}|[a-z]{3})"
    )
    symbols = pc.struct_field(matches, "symbol")
    unique_symbols = pc.unique(symbols.drop_null()).to_pylist()
    examples = [
        quote_text(raw_values[pc.index(symbols, symbol).as_py()].as_py())
        for symbol in unique_symbols
    ]
    is_fraction = ~has_symbol & (np.abs(values) > 0) & (np.abs(values) < 1)
    if unique_symbols == ["%"] and is_fraction.any():
        examples.append(_quote_first_match(unique_values, is_fraction))
    if len(examples) < 2:
        return []
    message = _(
        "“{column}” mixes units, as in {cells}. Each number is read as it stands, with no"
        " conversion, so convert them to one unit in your file."
    )
    text = message.format(column=name, cells=format_examples(examples))
    return [Finding("mixed-units", name, text, Severity.WARNING)]


def _quote_first_match(unique_values: UniqueValues, mask: BoolArray) -> str:
    return quote_text(unique_values.raw_values[int(mask.argmax())].as_py())
