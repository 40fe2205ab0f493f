"""The text format of a numeric or date column of the training file, which exports must parse."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import FloatArray
from core.caching import cached_property
from core.io.column_parser import parse_column_with_spec
from core.io.number_parser import match_regex
from core.io.parse_context import ParseContext
from core.io.table import Column, ColumnType, FileLayout, ParseSpec, normalize_text
from core.io.unique_values import UniqueValues

_MAX_SHAPES = 400
_MIN_MARKER_ROWS, _MAX_MARKERS = 3, 10
_MARKER = r"^[a-z\p{Han}][a-z\p{Han} ]{0,39}$"
_PLAIN_SHAPE = re.compile(r"[-+]?(0+\.?0*|\.0+)(e[-+]?0+)?")


def mask_digits(text: str) -> str:
    """Return the shape of `text`: every digit from 1 to 9 replaced by 0."""
    return re.sub("[1-9]", "0", text)


def is_percentage(parse_spec: ParseSpec) -> bool:
    """Return whether the training values were written with a percent sign."""
    return parse_spec.is_percent or parse_spec.unit == "%"


def rejects_padded_dash(parse_spec: ParseSpec) -> bool:
    """Return whether a padded dash is ambiguous in a single cell of new data.

    Only the entire column would show whether it is zero or a missing value.
    """
    return (
        parse_spec.column_type is ColumnType.NUMBER
        and parse_spec.has_extended_notation
        and not parse_spec.is_dash_zero
    )


def parse_like_predict(texts: list[str], parse_spec: ParseSpec) -> FloatArray:
    """Return the values that prediction parses from `texts` as one column; NaN where it has
    none.
    """
    layout = FileLayout(separator=",", decimal=parse_spec.decimal, day_first=parse_spec.day_first)
    return parse_column_with_spec(
        "", pa.array(texts, pa.string()), ParseContext(layout), parse_spec
    )[0].values


@dataclass(frozen=True, eq=False)
class ColumnFormat:
    """The cell formats of one training column. See `mask_digits` for the shape of a cell."""

    parse_spec: ParseSpec
    column: Column | None
    """None for a model-only file."""
    min_value: float = np.nan
    max_value: float = np.nan
    """The range of the training values; NaN if it is unknown."""

    @cached_property
    def _cells(self) -> pa.Array:
        """The distinct cells that were parsed to a value."""
        if self.column is None:
            return pa.array([], pa.string())
        return pc.unique(self.column.cells.filter(pa.array(~self.column.is_missing)))

    @cached_property
    def shapes(self) -> tuple[str, ...]:
        """The normalized shapes of the distinct parsed cells, most frequent first."""
        counts = pc.value_counts(pc.replace_substring_regex(self._cells, "[1-9]", "0"))
        order = np.argsort(-counts.field("counts").to_numpy(), kind="stable")[:_MAX_SHAPES]
        return tuple(
            dict.fromkeys(map(normalize_text, counts.field("values").take(order).to_pylist()))
        )

    @cached_property
    def recurring_markers(self) -> tuple[str, ...]:
        """Lower-case tokens, such as "not tested", that were repeatedly parsed as missing.

        An infrequent token may be a remark about one individual, which an export must not contain.
        """
        if self.column is None or not self.column.is_missing.any():
            return ()
        unique_values = UniqueValues(self.column.cells.filter(pa.array(self.column.is_missing)))
        is_marker = unique_values.is_present & (unique_values.counts >= _MIN_MARKER_ROWS)
        # Only letters and spaces: every export can normalize them, and none parses them as numbers.
        texts = unique_values.lowercase.filter(
            is_marker & match_regex(unique_values.lowercase, _MARKER)
        )
        return tuple(sorted(set(texts.to_pylist()))[:_MAX_MARKERS])

    def has_shape(self, pattern: str) -> bool:
        """Return whether the regex `pattern` matches within any of `shapes`."""
        return any(re.search(pattern, shape) for shape in self.shapes)

    @property
    def thousands_separator(self) -> str:
        return "." if self.parse_spec.decimal == "," else ","

    @cached_property
    def has_thousands_separators(self) -> bool:
        """Whether 4,725 (4.725 under a decimal comma) is known to be 4725."""
        if self.column is None:
            return self.parse_spec.typical_magnitude >= 1000
        pattern = rf"(^|[^\d.,])[1-9]\d{{0,2}}[{self.thousands_separator}]\d{{3}}(\D|$)"
        if not self.has_shape(rf"0[{self.thousands_separator}]000"):
            return False
        is_grouped = pc.match_substring_regex(self.column.cells, pattern)
        # A numeric workbook cell 1.234 is not 1234, even in a column of text with decimal commas.
        magnitudes = np.abs(self.column.values[is_grouped.to_numpy(zero_copy_only=False)])
        return bool(len(magnitudes) and not (magnitudes < 1000).any())

    @property
    def is_plain(self) -> bool:
        """Whether every value is a plain numeral, such as -1.5 or 2e3."""
        parse_spec = self.parse_spec
        if (
            self.column is None
            or parse_spec.decimal == ","
            or parse_spec.is_percent
            or parse_spec.unit
        ):
            return False
        return not parse_spec.is_boolean and all(map(_PLAIN_SHAPE.fullmatch, self.shapes))

    @property
    def has_date_order(self) -> bool:
        """Whether the training data determines if 03/04/2024 is in March or in April."""
        if self.column is None:
            return not self.parse_spec.day_first
        return self.has_shape(r"^00?[-/.] ?00?[-/.] ?00")
