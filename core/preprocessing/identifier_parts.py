"""Extracts the parts of an identifier that may denote a subject, such as S001 in S001_2."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import IntArray, sample_rows
from core.io.table import Column

_TOKEN, _SEPARATOR = r"[\pL\pN]+", r"[^\pL\pN]+"
_NEXT_NUMBER = r"\PN+\pN+"
_PROBE_ROW_COUNT = 300

FIXED_WIDTH_PATTERNS = tuple(rf"^(?P<key>.+).{{{length}}}$" for length in (1, 2, 3))
"""All but the last one, two or three characters."""
PART_PATTERNS = (
    # The first token; all but the last token; all but the first token.
    rf"^(?P<key>{_TOKEN}){_SEPARATOR}",
    rf"^(?P<key>.*[\pL\pN]){_SEPARATOR}{_TOKEN}$",
    rf"^{_TOKEN}{_SEPARATOR}(?P<key>.+)$",
    # Up to the end of the first or the second number; the second or the third number alone.
    r"^(?P<key>\PN*\pN+)",
    rf"^(?P<key>\PN*\pN+{_NEXT_NUMBER})",
    r"^\PN*\pN+\PN+(?P<key>\pN+)",
    rf"^\PN*\pN+{_NEXT_NUMBER}\PN+(?P<key>\pN+)",
    # Up to the first number.
    r"^(?P<key>\PN+)\pN",
    *FIXED_WIDTH_PATTERNS,
)


def extract_parts(column: Column, row_indices: IntArray, pattern: str) -> pa.Array:
    """Return the group `key` of `pattern` in each row's cell, or the cell where nothing matches."""
    cells = pc.utf8_trim_whitespace(
        pa.chunked_array(column.cells.take(row_indices)).combine_chunks()
    )
    return pc.coalesce(pc.struct_field(pc.extract_regex(cells, pattern), "key"), cells)


def select_part_patterns(column: Column, row_indices: IntArray) -> list[str]:
    """Return the `PART_PATTERNS` that give distinct, varying parts on a sample of `row_indices`."""
    sample = sample_rows(row_indices, _PROBE_ROW_COUNT)
    patterns: dict[tuple[str, ...], str] = {}
    # The first pattern extracts the whole cell, as does every pattern that matches nothing.
    for pattern in ("(?P<key>.*)", *PART_PATTERNS):
        patterns.setdefault(tuple(extract_parts(column, sample, pattern).to_pylist()), pattern)
    return [pattern for parts, pattern in list(patterns.items())[1:] if len(set(parts)) > 1]


def make_part_ids(column: Column, row_indices: IntArray, pattern: str) -> IntArray:
    """Return an id per row that is equal for equal parts, ignoring letter case.

    Ids follow the alphabetical order of the parts. Each row with a missing value has a unique id.
    """
    parts = pc.utf8_lower(extract_parts(column, row_indices, pattern))
    part_ids = np.asarray(pc.rank(parts, tiebreaker="dense")).astype(np.intp) - 1
    is_missing = column.is_missing[row_indices]
    part_ids[is_missing] = part_ids.max() + 1 + np.arange(is_missing.sum())
    return part_ids
