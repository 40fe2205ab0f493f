"""Parsing of formatted numbers, such as 1,234.50, 1.234,50, $12, 15% and (12.50)."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray
from core.io.raw_table import Cells, to_numpy, try_cast_cells

_MAX_MAGNITUDE = 1e100
"""Larger values are not plausible measurements, and arithmetic on them could overflow."""
_CURRENCY_CODES = "usd|eur|gbp|cny|rmb|jpy|chf|cad|aud|inr|sek|nok|dkk|pln|brl"
_CURRENCY_PREFIX = rf"(?:[a-z]{{0,2}}\p{{Sc}}|(?:{_CURRENCY_CODES}) )"
CURRENCY = rf"(?:[a-z]{{0,2}}\p{{Sc}}|元|円|zł|{_CURRENCY_CODES})"
_NUMBER = (
    rf"^(?P<before>\(?[-+−–]? ?{_CURRENCY_PREFIX}? ?[-−–(]?)"
    r"(?P<digits>\d(?:[\d.,'’ ]*\d)?\.?|[.,]\d+)(?P<power>(?:e[-+]?\d{1,3})?)"
    rf"(?P<after>\)? ?(?:%|\p{{Sc}}|元|円|kr\.?|zł|{_CURRENCY_CODES})?[-)]?)$"
)
_DECIMAL_POINT_NUMBER = (
    r"^(\d+|[1-9]\d{0,2}([,'’ ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$|^\.\d+$"  # Or as in India.
)
_DECIMAL_COMMA_NUMBER = r"^(\d+|[1-9]\d{0,2}([.'’ ]\d{3})+)(,\d+)?$|^,\d+$"


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    """The value of each text under each decimal separator. NaN if invalid under that separator."""

    point_values: FloatArray
    comma_values: FloatArray
    is_percent: BoolArray

    @property
    def is_parsed(self) -> BoolArray:
        return ~(np.isnan(self.point_values) & np.isnan(self.comma_values))

    @property
    def is_ambiguous(self) -> BoolArray:
        """A mask of the texts, such as 1,234, whose value depends on the decimal separator."""
        return np.abs(self.point_values - self.comma_values) > 0

    def infer_decimal(self) -> str | None:
        """Return the decimal separator of most unambiguous texts, or None on a tie."""
        point_count, comma_count = (
            np.isnan(self.comma_values).sum(),
            np.isnan(self.point_values).sum(),
        )
        return None if point_count == comma_count else "." if point_count > comma_count else ","

    def get_values(self, decimal: str) -> FloatArray:
        """Return the values under the separator `decimal`, falling back to the other separator."""
        preferred, fallback = self.point_values, self.comma_values
        if decimal == ",":
            preferred, fallback = fallback, preferred
        return np.where(np.isnan(preferred), fallback, preferred)


def parse_number_texts(normalized: pa.Array) -> ParsedNumbers:
    """Parse the `normalized` texts as numbers, under both decimal separators."""
    parts = pc.extract_regex(normalized, _NUMBER)
    prefix, digits, exponent, suffix = (part.fill_null("") for part in parts.flatten())
    affixes = pc.binary_join_element_wise(prefix, suffix, "")
    sign = np.where(match_regex(affixes, r"[-−–]|\(.*\)"), -1.0, 1.0)

    def parse_digits(pattern: str, group_separators: str) -> FloatArray:
        mantissa = pc.replace_substring(
            pc.replace_substring_regex(digits, group_separators, ""), ",", "."
        )
        text = pc.binary_join_element_wise(mantissa, exponent, "")
        is_valid = pc.match_substring_regex(digits, pattern)
        values = sign * to_numpy(pc.if_else(is_valid, text, None).cast(pa.float64()))
        return np.where(np.abs(values) > _MAX_MAGNITUDE, np.nan, values)

    return ParsedNumbers(
        parse_digits(_DECIMAL_POINT_NUMBER, "[,'’ ]"),
        parse_digits(_DECIMAL_COMMA_NUMBER, "[.'’ ]"),
        match_regex(suffix, "%"),
    )


def try_cast_numbers(cells: Cells) -> FloatArray | None:
    """Return `cells` as floats (NaN if empty), or None if any cell needs the full parser."""
    cast_cells = try_cast_cells(cells, pa.float64())
    if cast_cells is None:
        return None
    values = to_numpy(cast_cells)
    # Arrow also accepts "nan" and "inf". A number of over 15 digits is a code that floats round.
    if np.count_nonzero(np.abs(values) < 1e15) + cast_cells.null_count < len(values):
        return None
    is_zero_padded = to_numpy(pc.starts_with(cells, "0")) & (values == np.floor(values))
    if is_zero_padded.any():
        is_zero_padded &= to_numpy(pc.binary_length(cells)) > 1
        if match_regex(cells.filter(pa.array(is_zero_padded)), r"^0\d").any():
            return None
    return values


def match_regex(texts: Cells, pattern: str) -> BoolArray:
    """Return a mask of the `texts` that contain a match of the RE2 `pattern`."""
    return to_numpy(pc.match_substring_regex(texts, pattern))
