"""Detection of header rows and of description rows, and joining of multi-row column names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np

from core.arrays import IntArray
from core.io.options import ReadOptions
from core.io.raw_table import RawTable
from core.io.row_sample import CellType, RowSample, find_first_row, is_header, is_unit_row
from core.io.table import normalize_text

_MAX_HEADER_ROWS = 4
_MAX_DESCRIPTION_ROWS = 3
_MAX_TITLE_ROWS = 10
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
"""The start of each cell in the third row of a Qualtrics export."""
_OPEN_ENDED = "open-ended response"
_PLACEHOLDERS = frozenset({"response", _OPEN_ENDED})
"""What SurveyMonkey writes under a question that has no options."""
_RULE = re.compile(r"[-=_:+| ]*[-=_]{3}[-=_:+| ]*")
_QUESTION_CODE = re.compile(r"Q(ID)?\d[\w.#]*")
_STATUS = re.compile(
    r"pending|await|refus|declin|withh|error|fail|invalid|absent|redact|hemoly|haemoly|tb[acd]$"
    r"|(not|no|see|ask|to be) |待|未|拒",
    re.IGNORECASE,
)
"""Text that replaces a missing measurement in a data row."""


@dataclass(frozen=True)
class HeaderSpan:
    """The position of a header. Indices and counts refer to the rows of a `RowSample`."""

    start: int
    row_count: int
    """0 if the table has no header."""
    description_count: int = 0
    """The rows of units, labels or survey metadata between the header and the data."""

    @property
    def stop(self) -> int:
        return self.start + self.row_count

    @property
    def data_start(self) -> int:
        return self.stop + self.description_count


def find_header(raw_table: RawTable, head: RowSample, options: ReadOptions) -> HeaderSpan:
    """Return the header in `head`, the first rows of `raw_table`. `options` take precedence."""
    can_skip, sample_size = options.skip_above is None, len(head.row_indices)
    top = find_first_row(raw_table, head) if can_skip else 0
    if options.header is False or (options.header is None and options.names):
        return HeaderSpan(top, 0)
    rows = _find_survey_rows(head, can_skip) or _find_name_rows(raw_table, head, top, can_skip)
    start, row_count = rows.start, options.header_rows or len(rows)
    is_declared = options.header or options.header_rows or options.skip_under_header
    if row_count == 1 and not is_declared and not is_header(head, start):
        return HeaderSpan(top, 0)
    header = HeaderSpan(start, min(row_count, sample_size - start))
    description_count = options.skip_under_header
    if description_count is None:
        description_count = _count_description_rows(head, header)
    return HeaderSpan(start, header.row_count, description_count)


def get_names(raw_table: RawTable, head: RowSample, header: HeaderSpan) -> list[str]:
    """Return one name per column of `raw_table`, empty where the header has none."""
    if header.row_count != 1:
        return join_names(raw_table, head, range(header.start, header.stop))
    names = get_raw_cells(raw_table, int(head.row_indices[header.start]))
    if header.description_count and header.stop < len(head.row_indices):
        labels = head.texts[header.stop]
        if "V1" in names and "ResponseID" in labels:
            # Legacy Qualtrics numbers its own fields V1 to V10, and names them in the second row.
            pairs = zip(names, labels, strict=True)
            return [label if re.fullmatch(r"V\d+", name) else name for name, label in pairs]
    return names


def get_raw_cells(raw_table: RawTable, row_index: int) -> list[str]:
    """Return the untrimmed cells of a row of `raw_table`. Whitespace-only cells become empty."""
    texts = (cells[row_index].as_py() for cells in raw_table.columns)
    return [text if text.strip() else "" for text in texts]


def join_names(raw_table: RawTable, head: RowSample, rows: range) -> list[str]:
    """Return names such as "Week 12: Weight", from the `rows` of `head`."""
    names = [""] * len(raw_table.columns)
    for row in reversed(rows):
        labels = (
            _expand_group_labels(raw_table, head, row, rows) if row < rows[-1] else head.texts[row]
        )
        for index, label in enumerate(labels):
            is_filler = _IMPORT_ID.match(label) or (
                row > rows[0] and normalize_text(label) in _PLACEHOLDERS
            )
            text_below = head.texts[row + 1, index] if row < rows[-1] else ""
            if label and not is_filler and not (names[index] and _is_same_name(label, text_below)):
                names[index] = f"{label.rstrip(':：')}: {names[index]}" if names[index] else label
    return names


def can_be_group_row(raw_table: RawTable, head: RowSample, rows: range) -> bool:
    """Return whether the row above the header `rows` could hold labels for groups of columns."""
    row = rows.start - 1
    texts = head.texts[row]
    if head.has_gap_above(row + 1) or not (texts[np.argmax(head.texts[row + 1] != "") + 1 :]).any():
        return False
    if head.join_row_text(row).startswith("#") or any(text.endswith((":", "：")) for text in texts):
        return False
    labels = _expand_group_labels(raw_table, head, row, range(row, rows.stop))
    is_labeled = np.array(labels) != ""
    has_group = any(left and left == right for left, right in pairwise(labels))
    return has_group and bool((head.texts[row + 1 :, is_labeled] != "").any(axis=0).all())


def _expand_group_labels(raw_table: RawTable, head: RowSample, row: int, rows: range) -> list[str]:
    """Return the cells of `row`, each repeated over the columns of the group that it labels."""
    labels = list(head.texts[row])
    if spans := _get_merged_spans(raw_table, head, row):
        for first_column, last_column in spans:
            labels[first_column : last_column + 1] = [labels[first_column]] * len(
                labels[first_column : last_column + 1]
            )
        return labels
    texts_below, texts_above = head.texts[row + 1 : rows.stop], head.texts[rows.start : row]
    has_subname = ((texts_below != "") & (texts_below != head.texts[row])).any(axis=0)
    starts = np.flatnonzero((head.texts[row] != "") | (texts_above != "").any(axis=0)).tolist()
    previous_subnames: list[str] = []
    for start, next_start in zip(starts, [*starts[1:], len(labels)], strict=False):
        stop = start + 1
        while stop < next_start and has_subname[start] and has_subname[stop]:
            stop += 1
        subnames = list(texts_below[-1, start:stop])
        # Groups that repeat the same subnames have equal widths. Later columns are ungrouped.
        if (
            len(previous_subnames) > 1
            and subnames[: len(previous_subnames)] == previous_subnames
            and next_start == len(labels)
        ):
            is_survey = any(normalize_text(text) in _PLACEHOLDERS for text in texts_below[-1])
            stop = stop if is_survey else start + len(previous_subnames)
        labels[start:stop] = [labels[start]] * (stop - start)
        previous_subnames = subnames
    return labels


def _get_merged_spans(raw_table: RawTable, head: RowSample, row: int) -> list[tuple[int, int]]:
    """Return the first and last column of each horizontal merge that starts in `row`."""
    merged_ranges = (
        cell_range
        for cell_range in raw_table.merged_ranges
        if cell_range.top == head.row_indices[row]
    )
    return [
        (cell_range.left, cell_range.right)
        for cell_range in merged_ranges
        if cell_range.left < cell_range.right
    ]


def _is_merged_downward(raw_table: RawTable, head: RowSample, row: int) -> bool:
    upper, lower = head.row_indices[row : row + 2]
    return any(
        cell_range.top <= upper and cell_range.bottom == lower
        for cell_range in raw_table.merged_ranges
    )


def _find_survey_rows(head: RowSample, can_skip: bool) -> range | None:
    """Return the question row and the option row of a SurveyMonkey export."""
    for row in range(1, min(_MAX_TITLE_ROWS if can_skip else 2, len(head.row_indices))):
        questions, texts = head.texts[row - 1], head.texts[row]
        normalized_texts = np.array([normalize_text(text) for text in texts])
        is_placeholder = np.isin(normalized_texts, list(_PLACEHOLDERS))
        has_id = _is_same_name(questions[0], "Respondent ID") and not texts[0]
        if has_id and (is_placeholder.any() or ((questions == "") & (texts != "")).any()):
            return range(row - 1, row + 1)
        if not is_placeholder.any() or (questions[is_placeholder] == "").any():
            continue
        # "Response" is also a clinical value. Then it recurs, or its row has measurements.
        is_single = (questions != "") & (np.append(questions[1:], "end") != "")
        is_data = head.has_recurring_text(row, is_placeholder) or head.has_numeric_cell(
            row, is_single
        )
        is_empty_above_data = ((texts == "") & (head.texts[row + 1 :] != "").all(axis=0)).any()
        is_likely = is_placeholder.sum() > 1 or is_empty_above_data
        if _OPEN_ENDED in normalized_texts or (
            is_likely and not is_data and is_header(head, row - 1)
        ):
            return range(row - 1, row + 1)
        return None
    return None


def _find_name_rows(raw_table: RawTable, head: RowSample, top: int, can_skip: bool) -> range:
    """Return `top` and the adjacent rows that are needed to name the columns."""
    if can_skip and top > 1 and not is_header(head, top):
        # Both rows of a header can be too sparse to count as the first row of the table.
        is_covered = (head.texts[top - 2 : top] != "").any(axis=0) | (head.texts[top] == "")
        if is_covered.all() and _has_header_row_below(raw_table, head, range(top - 2, top - 1)):
            top -= 2
    rows = range(top, top + 1)
    while len(rows) < _MAX_HEADER_ROWS:
        if _has_header_row_below(raw_table, head, rows):
            rows = range(rows.start, rows.stop + 1)
        elif can_skip and _has_header_row_above(raw_table, head, rows):
            rows = range(rows.start - 1, rows.stop)
        else:
            break
    return rows


def _has_header_row_below(raw_table: RawTable, head: RowSample, rows: range) -> bool:
    row = rows.stop
    if row + 1 >= len(head.row_indices) or head.has_gap_above(row):
        return False
    ambiguity = _measure_ambiguity(raw_table, head, rows)
    is_resolved = _measure_ambiguity(raw_table, head, range(rows.start, row + 1)) < ambiguity
    if not is_resolved.any() and not (
        ambiguity.any() and _has_repeated_subnames(raw_table, head, row)
    ):
        return False
    if len(rows) == 1 and head.is_data_like(rows.start) and not is_header(head, rows.start):
        return False
    if _has_repeated_subnames(raw_table, head, row):
        return True
    if head.is_data_like(row):
        return False
    if _is_merged_downward(raw_table, head, row - 1):
        return True
    if len(rows) > 1 and (is_resolved == (head.texts[row] != "")).all():
        return True  # pandas writes the index name in a separate row.
    has_domain = head.find_numeric_columns(slice(row + 1, None)) | head.find_categorical_columns(
        row + 1
    )
    is_out_of_domain = has_domain & (head.cell_types[row] == CellType.TEXT)
    return bool(is_out_of_domain.sum() >= 2 and (is_out_of_domain & is_resolved).any())


def _has_header_row_above(raw_table: RawTable, head: RowSample, rows: range) -> bool:
    row = rows.start - 1
    if row < 0 or not can_be_group_row(raw_table, head, rows):
        return False
    if _has_repeated_subnames(raw_table, head, rows.start):
        return True
    if len(rows) == 1 and not is_header(head, rows.start):
        return False
    if len(_get_merged_spans(raw_table, head, row)) > 1 or _is_merged_downward(
        raw_table, head, row
    ):
        return True
    ambiguity = _measure_ambiguity(raw_table, head, rows)
    is_resolved = _measure_ambiguity(raw_table, head, range(row, rows.stop)) < ambiguity
    # A title with a date can be above an unnamed index column.
    return bool(is_resolved[int((head.cell_types[row] == CellType.NUMERIC).any()) :].any())


def _measure_ambiguity(raw_table: RawTable, head: RowSample, rows: range) -> IntArray:
    """Return, per column, how many others share its joined name. An empty name scores highest."""
    names = np.array([normalize_text(name) for name in join_names(raw_table, head, rows)])
    _unique, inverse, counts = np.unique(names, return_inverse=True, return_counts=True)
    has_data = (head.texts[rows.stop :] != "").any(axis=0)
    return cast(IntArray, np.where(names == "", len(names), counts[inverse] - 1) * has_data)


def _has_repeated_subnames(raw_table: RawTable, head: RowSample, row: int) -> bool:
    """Return whether every group has the same subnames in `row`, such as 2023 and 2024."""
    groups: dict[str, list[str]] = {}
    labels = _expand_group_labels(raw_table, head, row - 1, range(row - 1, row + 1))
    for label, text in zip(labels, head.texts[row], strict=True):
        if text and label != text:
            groups.setdefault(label, []).append(text)
    groups.pop("", None)
    first_subnames = next(iter(groups.values()), [])
    is_repeated = len(groups) > 1 and all(
        subnames == first_subnames for subnames in groups.values()
    )
    is_grouped = np.isin(labels, list(groups))
    is_recurring = (head.texts[row + 1 :, is_grouped] == head.texts[row, is_grouped]).any(axis=0)
    return (
        is_repeated
        and len(set(first_subnames)) == len(first_subnames) > 1
        and not is_recurring.all()
    )


def _count_description_rows(head: RowSample, header: HeaderSpan) -> int:
    names = head.texts[header.start]
    row = header.stop
    stop = min(row + _MAX_DESCRIPTION_ROWS, len(head.row_indices))
    while row < stop and (head.texts[row] != names).any() and _is_description(head, names, row):
        row += 1
    return row - header.stop


def _is_description(head: RowSample, names: Sequence[str] | np.ndarray, row: int) -> bool:
    texts, body = head.texts[row], head.texts[row + 1 :]
    if _is_import_id_row(texts) or (len(body) > 0 and _is_import_id_row(body[0])):
        return True
    if (
        _RULE.fullmatch(head.join_row_text(row))
        and not (body[:, texts != ""] == texts[texts != ""]).any()
    ):
        return True
    if len(body) > 0 and any(map(_is_response_id_label, names, texts, body[0])):
        return True
    if len(body) < 2 or head.is_data_like(row):
        return False
    if is_unit_row(head, row):
        return True
    is_text = head.cell_types[row] == CellType.TEXT
    is_numeric = head.find_numeric_columns(slice(row + 1, None))
    labels = {text for text in texts[is_numeric & is_text] if not _STATUS.match(text)}
    if len(labels) >= 2 and 2 * (is_numeric & is_text).sum() >= is_numeric.sum():
        return True
    is_question = [
        text.endswith(("?", "？")) or bool(_QUESTION_CODE.fullmatch(name) and " " in text)
        for name, text in zip(names, texts, strict=True)
    ]
    # No text of the row recurs, so these cells are outside the domains of their columns.
    is_out_of_domain = is_text & (is_numeric | head.find_categorical_columns(row + 1))
    is_evident = (is_out_of_domain & is_question).sum() >= 2 or (
        bool(labels) and is_out_of_domain.sum() >= 3
    )
    return bool(is_evident and is_text[np.array(names) != ""].all())


def _is_import_id_row(texts: np.ndarray) -> bool:
    return bool(2 * sum(bool(_IMPORT_ID.match(text)) for text in texts) > (texts != "").sum())


def _is_response_id_label(name: str, text: str, next_text: str) -> bool:
    """Return whether `text` labels Qualtrics' identifiers, which start with R_."""
    is_id_column = _is_same_name(name, "ResponseId") or _is_same_name(text, "ResponseId")
    return is_id_column and bool(text) and next_text.startswith("R_") and "R_" not in text


def _is_same_name(first: str, second: str) -> bool:
    return re.sub("[ _]", "", normalize_text(first)) == re.sub("[ _]", "", normalize_text(second))
