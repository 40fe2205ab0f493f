"""Dictionary encoding of a column, so that each unique value is parsed only once."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray, IntArray
from core.caching import cached_property
from core.io import missing_values
from core.io.date_parser import ParsedDates, parse_dates, parse_extended_dates
from core.io.number_parser import ParsedNumbers, match_regex, parse_number_texts
from core.io.raw_table import Cells, to_numpy
from core.io.table import TRAILING_PERIOD, ParseSpec

_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"


class UniqueValues:
    """The unique trimmed cells of a column. Arrays and masks have one entry per unique value."""

    def __init__(self, cells: Cells) -> None:
        encoded = cells.dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        raw_values = pc.utf8_trim(encoded.dictionary, _PADDING)
        if pc.any(pc.starts_with(raw_values, '="')).as_py():
            # Some exports write ="00123" to stop a spreadsheet from dropping the zeros.
            raw_values = pc.replace_substring_regex(raw_values, '^="(.*)"$', r"\1")
        codes = to_numpy(encoded.indices)
        if not raw_values.equals(encoded.dictionary):
            reencoded = raw_values.dictionary_encode()
            raw_values, codes = reencoded.dictionary, to_numpy(reencoded.indices)[codes]
        self.raw_values: pa.Array = raw_values
        self.codes: IntArray = codes
        """The index into `raw_values` of each row."""
        self.counts: IntArray = np.bincount(codes, minlength=len(raw_values))
        self.numbers_by_spec: dict[ParseSpec, ParsedNumbers] = {}
        """The cache of `number_notation.parse_numbers`."""

    def __len__(self) -> int:
        return len(self.raw_values)

    @cached_property
    def lowercase(self) -> pa.Array:
        return pc.binary_join(pc.utf8_split_whitespace(pc.utf8_lower(self.raw_values)), " ")

    @cached_property
    def normalized(self) -> pa.Array:
        """`lowercase` in NFKC form, which converts full-width digits and signs to ASCII."""
        is_ascii = pc.all(pc.string_is_ascii(self.lowercase)).as_py()
        return self.lowercase if is_ascii else pc.utf8_normalize(self.lowercase, "NFKC")

    @cached_property
    def category_keys(self) -> pa.Array:
        """The vectorized `normalize_category` of the values."""
        return pc.replace_substring_regex(self.normalized, TRAILING_PERIOD, r"\1")

    def match_tokens(self, tokens: frozenset[str]) -> BoolArray:
        """Return a mask of the values whose normalized form is one of `tokens`."""
        keys = [unicodedata.normalize("NFKC", token) for token in tokens]
        return to_numpy(pc.is_in(self.normalized, pa.array(keys, pa.string())))

    @cached_property
    def is_present(self) -> BoolArray:
        """A mask of the values that are not in `NUMERIC_MISSING_TOKENS`."""
        return ~self.match_tokens(missing_values.NUMERIC_MISSING_TOKENS)

    @cached_property
    def has_digit(self) -> BoolArray:
        return match_regex(self.normalized, r"\d")

    @cached_property
    def numbers(self) -> ParsedNumbers:
        return parse_number_texts(self.normalized)

    @cached_property
    def dates(self) -> ParsedDates:
        return parse_dates(self.normalized)

    @cached_property
    def extended_dates(self) -> ParsedDates:
        """`dates`, extended by formats that would be ambiguous in a header, such as Dec-11."""
        return parse_extended_dates(self.normalized, self.dates)

    def sample_values(self) -> "UniqueValues":
        """Return an evenly spaced sample of a few hundred non-missing values."""
        present_values = self.raw_values.filter(self.is_present)
        return UniqueValues(
            present_values.take(
                np.arange(0, len(present_values), max(1, len(present_values) // 300))
            )
        )

    def count_rows(self, mask: BoolArray) -> int:
        """Return the number of rows whose unique value is in `mask`."""
        return int(self.counts[mask].sum())

    def expand_to_rows(self, values: FloatArray) -> FloatArray:
        """Expand `values` from one entry per unique value to one entry per row."""
        return values[self.codes]
