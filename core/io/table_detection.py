"""Detection of the data rows in a `RawTable`, excluding titles, header, totals and notes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from core.arrays import IntArray
from core.findings import Finding
from core.io import layout_findings
from core.io.header_detection import HeaderSpan, find_header, get_names, get_raw_cells, join_names
from core.io.options import ReadOptions
from core.io.raw_table import Cells, RawTable, take_rows, to_numpy
from core.io.row_sample import RowSample, count_note_rows
from core.io.totals import find_totals

_SAMPLE_ROWS = 100
"""The number of rows at each end that are searched for titles and notes."""


def detect_table(raw_table: RawTable, options: ReadOptions) -> RawTable:
    """Return the data rows of `raw_table` with column names. There are no rows if it has no table.

    Every non-empty row is the header, a data row, skipped by `options`, or reported in a finding.
    """
    row_indices = _find_nonempty_rows(raw_table, options.skip_above or 0)
    if not len(row_indices):
        return replace(raw_table, columns=[], names=[])
    head = RowSample.from_raw_table(raw_table, row_indices[:_SAMPLE_ROWS])
    header = find_header(raw_table, head, options)
    names = get_names(raw_table, head, header)
    findings = list(layout_findings.describe_header(raw_table, head, header, names))
    row_indices = row_indices[header.data_start :]
    if header.row_count == 1 and len(row_indices) and _has_row_names(raw_table, head, header.start):
        names = ["", *names[:-1]]
        findings.append(layout_findings.describe_row_names())
    if not header.row_count and options.header is None and not options.names:
        findings.append(layout_findings.describe_missing_header())
    if len(names) > 1 and len(
        repeat_indices := _find_repeated_header(raw_table, head, header, row_indices)
    ):
        row_indices = np.setdiff1d(row_indices, repeat_indices, assume_unique=True)
        findings.append(layout_findings.describe_repeated_header(repeat_indices))

    note_count = options.skip_below or 0
    if options.skip_below is None and len(row_indices):
        tail = RowSample.from_raw_table(raw_table, row_indices[-_SAMPLE_ROWS:])
        if note_count := count_note_rows(tail, sum(map(bool, names)), raw_table.irregular_widths):
            findings.append(layout_findings.describe_notes(tail, note_count))
    row_indices = row_indices[: max(0, len(row_indices) - note_count)]

    total_count = 0
    if not options.keep_totals:
        totals = find_totals(raw_table, row_indices)
        if total_count := len(totals.indices):
            findings.append(
                layout_findings.describe_totals(raw_table, row_indices[list(totals.indices)])
            )
        if suspect_indices := list(totals.suspect_indices):
            findings.append(
                _describe_unconfirmed_totals(raw_table, row_indices, suspect_indices, note_count)
            )
        row_indices = np.delete(row_indices, totals.indices) if total_count else row_indices
    hidden_indices = (
        row_indices[np.isin(row_indices, raw_table.hidden_rows)]
        if raw_table.hidden_rows
        else row_indices[:0]
    )
    if len(hidden_indices):
        findings.append(layout_findings.describe_hidden_rows(hidden_indices, options.skip_hidden))
        row_indices = (
            np.setdiff1d(row_indices, hidden_indices, assume_unique=True)
            if options.skip_hidden
            else row_indices
        )

    columns = [take_rows(cells, row_indices) for cells in raw_table.columns]
    used_columns = [
        index for index, cells in enumerate(columns) if names[index] or _has_text(cells)
    ]
    findings += _describe_irregular_rows(raw_table, row_indices, used_columns, names)
    alternative_names = _get_alternative_names(raw_table, head, header)
    layout = replace(
        raw_table.layout,
        header=header.row_count > 0,
        header_rows=header.row_count,
        skip_above=int(head.row_indices[header.start]),
        skip_under_header=header.description_count,
        skip_below=note_count,
        total_row_count=total_count,
        hidden_row_count=len(hidden_indices),
        alternative_names=tuple(
            tuple(candidate_names[index] for index in used_columns)
            for candidate_names in alternative_names
        ),
    )
    return replace(
        raw_table,
        columns=[columns[index] for index in used_columns],
        names=[names[index] for index in used_columns],
        layout=layout,
        findings=(*raw_table.findings, *findings),
        file_row_numbers=(row_indices + 1).astype(np.int32),
    )


def _find_nonempty_rows(raw_table: RawTable, start: int) -> IntArray:
    is_nonempty = np.ones(raw_table.row_count, bool)
    if raw_table.row_count:
        is_nonempty[:start] = False
        is_nonempty[_find_equal_rows(raw_table, [""] * len(raw_table.columns))] = False
    return np.flatnonzero(is_nonempty)


def _find_repeated_header(
    raw_table: RawTable, head: RowSample, header: HeaderSpan, row_indices: IntArray
) -> IntArray:
    """Return the `row_indices` that repeat the header, as in appended files or printed pages."""
    if not header.row_count:
        return row_indices[:0]
    repeat_indices = row_indices[:0]
    for offset, texts in enumerate(head.texts[header.start : header.data_start]):
        equal_indices = _find_equal_rows(raw_table, texts)
        # A lower header row can equal a data row, so it must directly follow a repeated row.
        equal_indices = (
            equal_indices[np.isin(equal_indices - 1, repeat_indices)] if offset else equal_indices
        )
        repeat_indices = np.union1d(
            repeat_indices,
            equal_indices[equal_indices >= row_indices[0]]
            if len(row_indices)
            else equal_indices[:0],
        )
    return repeat_indices


def _find_equal_rows(raw_table: RawTable, texts: Sequence[str] | np.ndarray) -> IntArray:
    """Return the indices of the rows that equal `texts`. The first column is a fast prefilter."""
    first_column = raw_table.columns[0]
    if texts[0]:
        is_candidate = pc.match_substring(first_column, texts[0])
    else:
        is_candidate = pc.or_(pc.equal(first_column, ""), pc.utf8_is_space(first_column))
    row_indices = np.flatnonzero(to_numpy(is_candidate))
    for cells, text in zip(raw_table.columns, texts, strict=True):
        if not len(row_indices):
            break
        row_indices = row_indices[
            to_numpy(pc.equal(pc.utf8_trim_whitespace(take_rows(cells, row_indices)), text))
        ]
    return row_indices


def _get_alternative_names(
    raw_table: RawTable, head: RowSample, header: HeaderSpan
) -> list[list[str]]:
    """Return the names that the columns would have under other choices of header rows."""
    if not header.row_count:
        return []
    has_group_row = header.start > 0 and not head.has_gap_above(header.start)
    start, stop = header.start - has_group_row, min(header.data_start, len(head.row_indices))
    spans = [range(header.start, header.stop + 1)] if header.stop < stop else []
    spans += [range(start, header.stop)] if has_group_row else []
    row_indices = head.row_indices[start : stop if stop - start > 1 else start]
    single_row_names = [get_raw_cells(raw_table, int(row)) for row in row_indices]
    return [*single_row_names, *(join_names(raw_table, head, span) for span in spans)]


def _has_text(cells: Cells) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, r"\S")).as_py())


def _has_row_names(raw_table: RawTable, head: RowSample, top: int) -> bool:
    """Return whether the first column holds row names without a header cell, as R writes them."""
    width, texts_below = (
        raw_table.irregular_widths.get(int(head.row_indices[top])),
        head.texts[top + 1 :],
    )
    if (
        width is None
        or width >= len(raw_table.columns)
        or (texts_below[:, width] != "").mean() < 0.5
    ):
        return False
    return (
        len(set(texts_below[:, 0])) == len(texts_below)
        and not (texts_below[:, width + 1 :] != "").any()
    )


def _describe_unconfirmed_totals(
    raw_table: RawTable, row_indices: IntArray, suspect_indices: list[int], note_count: int
) -> Finding:
    is_at_end = suspect_indices[0] + len(suspect_indices) == len(row_indices)
    skip_below = note_count + len(suspect_indices) if is_at_end else None
    return layout_findings.describe_suspect_totals(
        raw_table, row_indices[suspect_indices], skip_below
    )


def _describe_irregular_rows(
    raw_table: RawTable, row_indices: IntArray, column_indices: list[int], names: list[str]
) -> Iterator[Finding]:
    if not raw_table.irregular_widths or not column_indices:
        return
    last_named_column = max(
        (index for index in column_indices if names[index]), default=column_indices[-1]
    )
    short_indices = row_indices[
        np.isin(
            row_indices,
            [
                row
                for row, width in raw_table.irregular_widths.items()
                if width <= last_named_column
            ],
        )
    ]
    if len(short_indices):
        yield layout_findings.describe_short_rows(short_indices)
    if last_named_column < column_indices[-1]:
        extra_cells = take_rows(
            raw_table.columns[column_indices[column_indices.index(last_named_column) + 1]],
            row_indices,
        )
        long_indices = row_indices[to_numpy(pc.match_substring_regex(extra_cells, r"\S"))]
        yield layout_findings.describe_long_rows(long_indices)
