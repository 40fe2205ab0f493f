"""Parsing of date columns, with findings about the assumptions."""

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.findings import Finding, Fix, Severity
from core.formatting import format_count
from core.i18n import _
from core.io import parse_messages
from core.io.date_parser import swap_day_and_month
from core.io.number_parser import match_regex
from core.io.options import ReadOptionsOverride
from core.io.parse_context import ParseContext, ParsedColumn
from core.io.raw_table import Cells
from core.io.table import Column, ColumnType, ParseSpec, format_iso_date
from core.io.type_inference import parse_serial_dates
from core.io.unique_values import UniqueValues

_LOW_DAY_FRACTION = 12 / 30.4
_MAX_SWAP_P_VALUE = 0.001


def parse_date_column(
    name: str,
    cells: Cells,
    unique_values: UniqueValues,
    context: ParseContext,
    stored_spec: ParseSpec | None,
) -> ParsedColumn:
    """Parse a column into days since 1970. `stored_spec` is a trained model's spec, or None."""
    is_extended = stored_spec is None or stored_spec.has_extended_notation
    candidate_days, findings = (
        unique_values.extended_dates if is_extended else unique_values.dates,
        [],
    )
    day_first_candidates = (
        context.options.day_first,
        candidate_days.infer_day_first(),
        context.layout.day_first,
    )
    day_first = next(
        (candidate for candidate in day_first_candidates if candidate is not None), None
    )
    if day_first is None:
        day_first = stored_spec.day_first if stored_spec else True
        if candidate_days.is_ambiguous.any():
            example_index = int(candidate_days.is_ambiguous.argmax())
            findings.append(
                parse_messages.make_date_order_finding(
                    name, unique_values, example_index, day_first
                )
            )
    values = candidate_days.get_values(day_first)
    values = np.where(np.isnan(values), parse_serial_dates(unique_values), values)
    is_swapped, is_certain = _find_swapped_dates(unique_values, values, stored_spec)
    is_repaired = False
    if is_extended and is_swapped.any():
        repaired_values = values.copy()
        repaired_values[is_swapped] = swap_day_and_month(values[is_swapped])
        if (np.abs(repaired_values - values) > 0).any():
            is_repaired = context.options.repair_dates.get(name, is_certain)
            findings.append(
                _make_swap_finding(name, unique_values, values, repaired_values, is_repaired)
            )
            values = repaired_values if is_repaired else values
    findings += parse_messages.make_unparsed_findings(
        name, ColumnType.DATE, unique_values, values, context.file_row_numbers
    )
    parse_spec = stored_spec or ParseSpec(
        ColumnType.DATE,
        day_first=day_first,
        has_extended_notation=True,
        has_swapped_dates=is_repaired,
    )
    return Column(name, parse_spec, unique_values.expand_to_rows(values), (), cells), findings


def _find_swapped_dates(
    unique_values: UniqueValues, days: FloatArray, stored_spec: ParseSpec | None
) -> tuple[BoolArray, bool]:
    """Return a mask of unique values whose day and month may be swapped, and if that is certain.

    A spreadsheet in another locale converts 03/01/2023 with the wrong order, and leaves 14/01/2023
    as text. So every converted date has a day up to 12, and every text date a day above 12. Less
    evidence is required if `stored_spec.has_swapped_dates` is set.
    """
    empty_mask = np.zeros(len(days), bool)
    is_text = ~np.isnan(days) & match_regex(
        unique_values.raw_values, r"^\d\d?[-/.] ?\d\d?[-/.] ?\d\d"
    )
    is_converted = ~np.isnan(days) & match_regex(
        unique_values.raw_values, r"^\d{4}-\d\d-|^\d{5}([.,]\d+)?$"
    )
    is_suspected = stored_spec is not None and stored_spec.has_swapped_dates
    if not (is_converted.any() and (is_text.any() or is_suspected)):
        return empty_mask, False
    text_days, converted_days = (
        np.unique(np.floor(days[mask])) for mask in (is_text, is_converted)
    )
    swapped_days = swap_day_and_month(converted_days)
    if np.isnan(swapped_days).any() or not np.isnan(swap_day_and_month(text_days)).all():
        return empty_mask, False
    if is_suspected:
        return is_converted, bool(is_text.any())
    p_value = _LOW_DAY_FRACTION ** len(converted_days) * (1 - _LOW_DAY_FRACTION) ** len(text_days)
    # Dates that were entered as the first of a month also have low days, but lie among the others.
    spans = [
        np.ptp(np.concatenate([text_days, candidate_days]))
        for candidate_days in (converted_days, swapped_days)
    ]
    day_numbers = converted_days.astype("int64").astype("M8[D]")
    has_one_day = len(np.unique(day_numbers - day_numbers.astype("M8[M]"))) == 1
    is_plausible = spans[1] < spans[0] or not has_one_day
    return is_converted if p_value < _MAX_SWAP_P_VALUE and is_plausible else empty_mask, True


def _make_swap_finding(
    name: str,
    unique_values: UniqueValues,
    days: FloatArray,
    repaired: FloatArray,
    is_repaired: bool,
) -> Finding:
    is_changed = np.abs(repaired - days) > 0
    index = int(is_changed.argmax())
    if is_repaired:
        message = _(
            "In “{column}”, a spreadsheet has swapped day and month wherever the day is 12 or less."
            " {count} cells are swapped back: {written} is read as {repaired}."
        )
        label = _("Keep them as written")
    else:
        message = _(
            "In “{column}”, a spreadsheet seems to have swapped day and month in {count} cells."
            " They are kept as written, though {written} may mean {repaired}."
        )
        label = _("Swap them back")
    text = message.format(
        column=name,
        count=format_count(unique_values.count_rows(is_changed)),
        written=format_iso_date(np.floor(days[index])),
        repaired=format_iso_date(np.floor(repaired[index])),
    )
    fix = Fix(label, ReadOptionsOverride({"repair_dates": {name: not is_repaired}}))
    return Finding("swapped-dates", name, text, Severity.WARNING, (fix,))
