"""Reader for text whose columns are aligned with spaces, as in reports and database consoles."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray
from core.findings import Finding, Severity
from core.i18n import ngettext
from core.io.options import FIXED_WIDTH
from core.io.parse_messages import format_row_numbers
from core.io.raw_table import RawTable, to_numpy
from core.io.size_limits import check_shape
from core.io.table import FileLayout

_MAX_LINE_LENGTH = 10_000
_MARGIN_LINES = 12
"""The maximum number of title or note lines at each end."""
_SAMPLE_LINES = 5_000
_MAX_OVERFLOW_FRACTION = 0.01
_FILLER = "\x7f"
"""Placeholder for the second position of a double-width character while lines are sliced."""
_WIDE_GAP = re.compile(r"\S {2,}\S")
_RULE = re.compile(r" *[-=_]{2,}[-=_ ]*")
_NUMBER = re.compile(r"(?<!\S)[-+(]?\d[\d.,:/-]*[)%]?(?!\S)")


def is_aligned(sample: str) -> bool:
    """Return whether enough lines of `sample` have runs of spaces to try `read_fixed_width`."""
    lines = [line for line in sample.splitlines()[:200] if line.strip()]
    return "\t" not in sample and 2 * sum("  " in line for line in lines) > len(lines)


def read_fixed_width(name: str, text: str) -> RawTable | None:
    """Return one row per line of `text`, or None unless it has two or more aligned columns."""
    lines = re.split(r"\r\n?|\n", text.replace("\f", ""))
    if max(map(len, lines)) > _MAX_LINE_LENGTH:
        return None
    # Programs pad either by characters or by their width on the screen.
    variants = [lines] if text.isascii() else [lines, _pad_wide_characters(text, lines)]
    layouts = [(variant, *_find_column_offsets(variant)) for variant in variants]
    lines, column_offsets, margins = max(layouts, key=lambda layout: len(layout[1]))
    if not column_offsets:
        return None
    check_shape(name, len(lines) - 1, len(column_offsets) + 1)
    # Titles and notes are not split, and go into the first column.
    is_margin = np.zeros(len(lines), bool)
    is_margin[margins] = True
    all_lines = pa.array(lines, pa.string())
    table_lines = pc.if_else(is_margin, "", all_lines)
    bounds = pairwise([0, *column_offsets, _MAX_LINE_LENGTH * 2])
    pieces = [pc.utf8_slice_codeunits(table_lines, start, stop) for start, stop in bounds]
    is_split = np.zeros(len(lines), bool)
    for offset in column_offsets:
        boundary_texts = pc.utf8_slice_codeunits(table_lines, offset - 1, offset + 1)
        is_split |= to_numpy(pc.match_substring_regex(boundary_texts, r"\S\S"))
    pieces[0] = pc.if_else(is_margin, all_lines, pieces[0])
    columns = [
        pc.utf8_trim_whitespace(pc.replace_substring(piece, _FILLER, "")) for piece in pieces
    ]
    findings = tuple(_describe_overflow(np.flatnonzero(is_split).tolist()))
    return RawTable(columns, layout=FileLayout(separator=FIXED_WIDTH), findings=findings)


def _pad_wide_characters(text: str, lines: Sequence[str]) -> list[str]:
    translation = {
        ord(character): character + _FILLER
        for character in set(text)
        if unicodedata.east_asian_width(character) in "WF"
    }
    return [line.translate(translation) for line in lines]


def _find_column_offsets(lines: Sequence[str]) -> tuple[list[int], list[int]]:
    """Return the offsets at which columns start, and the indices of the titles and notes."""
    indices = [index for index, line in enumerate(lines) if line.strip()]
    if len(indices) < 2:
        return [], []
    margins = _find_margins(lines, indices)
    indices = [index for index in indices if index not in margins]
    rule = next((lines[i] for i in indices[:3] if _RULE.fullmatch(lines[i])), "")
    if len(rule.split()) > 1:
        return [match.start() for match in re.finditer(r"\S+", rule)][1:], sorted(margins)
    table_lines = [lines[index] for index in indices[:: len(indices) // _SAMPLE_LINES + 1]]
    if len(table_lines) < 2:
        return [], []
    is_occupied = _get_occupancy(table_lines)
    counts = is_occupied.sum(axis=0)
    spans = _find_runs((counts > _MAX_OVERFLOW_FRACTION * len(table_lines)) | is_occupied[0])
    has_header = not _NUMBER.search(table_lines[0]) or any(
        map(str.isalpha, table_lines[0].split()[:1])
    )
    column_offsets, start = [], spans[0][0]
    for (_start, stop), right in pairwise(spans):
        if right[0] - stop > 1 or not _is_one_column(table_lines, (start, stop), right, has_header):
            # The last of the least used offsets in the gap.
            column_offsets.append(right[0] - int(counts[stop : right[0]][::-1].argmin()))
            start = right[0]
    return column_offsets, sorted(margins)


def _find_margins(lines: Sequence[str], indices: list[int]) -> set[int]:
    """Return the indices of the lines of prose at both ends, and of unbroken rules."""
    margin_size = min(_MARGIN_LINES, len(indices) // 3)
    body_lines = [
        lines[i] for i in indices[margin_size : len(indices) - margin_size][:_SAMPLE_LINES]
    ]
    is_used = np.asarray(_get_occupancy(body_lines).any(axis=0))
    gaps = [
        (start, stop)
        for start, stop in _find_runs(~is_used)
        if start > 0 and stop - start > 1 and stop < len(is_used)
    ]
    last_start = gaps[-1][1] if gaps else 0
    has_numbers = all(_NUMBER.search(line) for line in body_lines[-3:])

    def is_prose(index: int, next_line: str) -> bool:
        line = lines[index]
        if any(
            " " not in line[start - 1 : stop + 1].ljust(stop - start + 2) for start, stop in gaps
        ):
            return True
        is_above_header = has_numbers and bool(next_line) and not _NUMBER.search(next_line)
        is_above_header &= not _RULE.fullmatch(next_line)
        return not _WIDE_GAP.search(line) and (len(line.rstrip()) < last_start or is_above_header)

    margins = {i for i in indices if lines[i][-1] in "-=_" and _is_unbroken_rule(lines[i])}
    for index, next_index in pairwise(indices[: _MARGIN_LINES + 1]):
        if index not in margins and not is_prose(index, lines[next_index]):
            break
        margins.add(index)
    # A last row can be short too, so a note needs an empty line above it, or must cross a gap.
    tail = indices[-_MARGIN_LINES:]
    for index in reversed(tail):
        is_separated = any(lower - upper > 1 for upper, lower in pairwise(tail) if lower <= index)
        crosses_gap = any(
            " " not in lines[index][start:stop].ljust(stop - start) for start, stop in gaps
        )
        if index not in margins and not (is_prose(index, "") and (is_separated or crosses_gap)):
            break
        margins.add(index)
    return margins


def _is_unbroken_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line)) and len(line.split()) == 1


def _is_one_column(
    lines: Sequence[str], left: tuple[int, int], right: tuple[int, int], has_header: bool
) -> bool:
    """Return whether two spans, one space apart, are words of the same column."""
    names = [lines[0][slice(*span)].strip() for span in (left, right)]
    rows = [(line[slice(*left)], line[slice(*right)]) for line in lines[1:200]]
    pairs = [(first, second) for first, second in rows if second.strip()]
    if has_header and not (names[1] and pairs and any(first.strip() for first, _second in rows)):
        return True
    if has_header and not names[0]:
        return left[0] > 0  # R prints the row names in a first column without a name.
    is_phrase = [
        first == first.strip() and second[0].isalpha() and any(map(str.isalpha, first))
        for first, second in pairs
    ]
    is_one_name = lines[0][left[1] - 1 : right[0] + 1].count(" ") == 1
    # Text is left-aligned in such files.
    is_one_name &= lines[0][left[0] : left[0] + 1] != " "
    return is_one_name and bool(_WIDE_GAP.search(lines[0])) and sum(is_phrase) >= 0.9 * len(pairs)


def _get_occupancy(lines: Sequence[str]) -> BoolArray:
    """Return a mask (lines, offsets) of the characters that are not spaces."""
    codes = np.array(lines, str).view(np.uint32).reshape(len(lines), -1)
    return codes > ord(" ")


def _find_runs(mask: BoolArray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(np.concatenate([[False], mask, [False]]))).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _describe_overflow(row_indices: list[int]) -> Iterator[Finding]:
    if row_indices:
        message = ngettext(
            "Row {rows} is not aligned with the other rows, so a value is cut in two.",
            "Rows {rows} are not aligned with the other rows, so values are cut in two.",
            len(row_indices),
        )
        yield Finding(
            "misaligned",
            None,
            message.format(rows=format_row_numbers(row_indices)),
            Severity.WARNING,
        )
