"""The notation of a number column: its unit, magnitude suffixes, censored values or clock times."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray
from core.io.booleans import FALSE_TOKENS, TRUE_TOKENS
from core.io.durations import infer_clock_unit, needs_conversion, parse_durations
from core.io.number_parser import CURRENCY, ParsedNumbers, match_regex, parse_number_texts
from core.io.raw_table import to_numpy
from core.io.table import ColumnType, ParseSpec
from core.io.unique_values import UniqueValues

MAGNITUDE_EXPONENTS = {
    **{"k": 3, "thousand": 3, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8},
    **{"m": 6, "mn": 6, "mio": 6, "million": 6, "b": 9, "bn": 9, "billion": 9},
}
CENSORING_PREFIX = r"^(?:[<>]=?|=[<>]|[≤≥≦≧⩽⩾]|less than|more than|greater than|under|over) ?"
CENSORING_SUFFIX = r" ?(?:\+|以上|以下| (?:or|and) (?:more|less|over|under|older|above|below))$"
ACCOUNTING_ZERO = rf"^(?:{CURRENCY} ?[-–—]{{1,2}}|[-–—]{{1,2}} ?{CURRENCY})$"
PADDED_DASH = " -  "
"""How a spreadsheet's comma style writes zero: padded to the width of the decimals."""

_MAGNITUDE = (
    rf"^(?P<number>.*\d) ?(?P<suffix>{'|'.join(MAGNITUDE_EXPONENTS)})(?P<tail> ?\pS|元|\)|)$"
)
_UNIT = r"^-?\d[\d.,]* ?(?P<unit>[^\d\s.,:/+-][^\d\s.,]{0,9}[23]?)$"
_MIN_VALUES_WITH_UNIT = 12
"""With fewer unique values, such as "36 months" and "60 months", the column stays a category."""
_TEMPERATURE_NAME = re.compile(r"temp|kelvin|温", re.IGNORECASE)


def infer_notation(name: str, unique_values: UniqueValues) -> ParseSpec:
    """Return the number parse spec under which most of `unique_values` can be parsed."""
    parse_spec = ParseSpec(ColumnType.NUMBER, has_extended_notation=True)
    allows_magnitudes = not _TEMPERATURE_NAME.search(name)
    first_texts = _strip_censoring(unique_values.normalized.filter(unique_values.is_present)[:200])
    unit = _find_unit(first_texts)
    if unit and parse_number_texts(pa.array([f"1 {unit}"])).is_parsed[0]:
        unit = ""  # A percent or currency sign is part of the number.
    if unit and not (allows_magnitudes and unit in MAGNITUDE_EXPONENTS):
        return replace(parse_spec, unit=unit)
    is_unparsed = (
        unique_values.is_present & unique_values.has_digit & ~unique_values.numbers.is_parsed
    )
    if not is_unparsed.any():
        return parse_spec
    texts = _strip_censoring(unique_values.normalized.filter(is_unparsed))
    if allows_magnitudes and _has_magnitudes(texts):
        return replace(parse_spec, has_magnitudes=True)
    if unit:
        return replace(parse_spec, unit=unit)
    clock_unit, is_ambiguous = infer_clock_unit(name, texts)
    is_duration = ~np.isnan(parse_durations(texts, clock_unit))
    is_nonzero = unique_values.numbers.is_parsed & (unique_values.numbers.get_values(".") != 0)
    is_majority = unique_values.counts[is_unparsed][is_duration].sum() > unique_values.count_rows(
        is_nonzero
    )
    if is_majority and needs_conversion(texts):
        return replace(parse_spec, clock_unit=clock_unit, is_clock_ambiguous=is_ambiguous)
    return parse_spec


def parse_numbers(unique_values: UniqueValues, parse_spec: ParseSpec) -> ParsedNumbers:
    """Parse `unique_values` under `parse_spec` with both decimal separators (cached)."""
    if parse_spec not in unique_values.numbers_by_spec:
        unique_values.numbers_by_spec[parse_spec] = _parse_unique_values(unique_values, parse_spec)
    return unique_values.numbers_by_spec[parse_spec]


def _parse_unique_values(unique_values: UniqueValues, parse_spec: ParseSpec) -> ParsedNumbers:
    texts = unique_values.normalized
    if parse_spec.clock_unit:
        values = parse_durations(_strip_censoring(texts), parse_spec.clock_unit)
        return ParsedNumbers(values, values, np.zeros(len(texts), bool))
    numbers = (
        parse_number_texts(_strip_unit(texts, parse_spec.unit))
        if parse_spec.unit
        else unique_values.numbers
    )
    indices = np.flatnonzero(~numbers.is_parsed)
    if not parse_spec.has_extended_notation or not len(indices):
        return numbers
    extended_numbers = _parse_extended_notation(texts.take(indices), parse_spec)

    def merge_values(parsed_values: np.ndarray, extended_values: np.ndarray) -> np.ndarray:
        merged = parsed_values.copy()
        merged[indices] = extended_values
        return merged

    return ParsedNumbers(
        merge_values(numbers.point_values, extended_numbers.point_values),
        merge_values(numbers.comma_values, extended_numbers.comma_values),
        merge_values(numbers.is_percent, extended_numbers.is_percent),
    )


def find_censored(unique_values: UniqueValues) -> BoolArray:
    """Return a mask of the unique values with a censoring prefix or suffix, as in <0.01 or 90+."""
    texts = unique_values.normalized
    return match_regex(texts, CENSORING_PREFIX) | match_regex(texts, CENSORING_SUFFIX)


def _parse_extended_notation(texts: pa.Array, parse_spec: ParseSpec) -> ParsedNumbers:
    texts = _strip_unit(_strip_censoring(texts), parse_spec.unit)
    if parse_spec.unit:
        # The censoring suffix may also precede the unit, as in 10+ years.
        texts = _strip_censoring(_strip_unit(texts, get_singular(parse_spec.unit)))
    texts = pc.replace_substring_regex(texts, ACCOUNTING_ZERO, "0")
    if parse_spec.is_dash_zero:
        texts = pc.if_else(pc.equal(texts, "-"), "0", texts)
    if parse_spec.is_boolean:
        for digit, tokens in (("1", TRUE_TOKENS), ("0", FALSE_TOKENS)):
            texts = pc.if_else(pc.is_in(texts, pa.array(tokens)), digit, texts)
    if parse_spec.has_magnitudes:
        # An exponent keeps 4.1M exact, which 4.1 * 1e6 is not.
        number, suffix, tail = pc.extract_regex(texts, _MAGNITUDE).flatten()
        exponents = pa.array([f"e{exponent}" for exponent in MAGNITUDE_EXPONENTS.values()])
        exponent = exponents.take(pc.index_in(suffix, pa.array(list(MAGNITUDE_EXPONENTS))))
        texts = pc.coalesce(pc.binary_join_element_wise(number, exponent, tail, ""), texts)
    return parse_number_texts(texts)


def _strip_censoring(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"{CENSORING_PREFIX}|{CENSORING_SUFFIX}", "")


def _strip_unit(texts: pa.Array, unit: str) -> pa.Array:
    if not unit:
        return texts
    stripped_texts = pc.utf8_slice_codeunits(texts, 0, -len(unit))
    return pc.utf8_rtrim_whitespace(pc.if_else(pc.ends_with(texts, unit), stripped_texts, texts))


def _has_magnitudes(texts: pa.Array) -> bool:
    """Return whether `texts` have magnitude suffixes.

    M may be meters and B an apartment, so they require a currency, or several suffixes with values
    that fit one scale.
    """
    parts = pc.extract_regex(texts, _MAGNITUDE)
    suffixes = pc.struct_field(parts, "suffix")
    has_suffix = to_numpy(suffixes.is_valid())
    unique_suffixes = set(pc.unique(suffixes.drop_null()).to_pylist())
    if not unique_suffixes & {"m", "b"} or (has_suffix & match_regex(texts, CURRENCY)).any():
        return bool(unique_suffixes)
    has_fractions = (has_suffix & match_regex(texts, r"[.,]\d\d? ?\D+$")).any()
    return len(unique_suffixes) > 1 and bool(has_fractions or match_regex(texts, r"\d{3} ?k").any())


def _find_unit(texts: pa.Array) -> str:
    """Return the unit that follows nearly every number, as in 71.5 kg, or an empty string."""
    units = pc.extract_regex(texts, _UNIT).drop_null().field("unit").to_pylist()
    is_shared = len(units) >= max(_MIN_VALUES_WITH_UNIT, 0.9 * len(texts))
    plural = max(units, key=len, default="")
    return plural if is_shared and set(units) <= {plural, get_singular(plural)} else ""


def get_singular(unit: str) -> str:
    """Return `unit` without a plural s. A short symbol such as ms is returned unchanged."""
    return unit.removesuffix("s") if len(unit) >= 3 and unit.isalpha() else unit


def is_zero_or_one(values: FloatArray) -> bool:
    """Return whether all of `values` are 0, 1 or NaN."""
    return all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in (values[:64], values))
