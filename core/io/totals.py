"""Detection of total, subtotal and average rows.

A label alone never removes a row, because a company can be called Total. The row must match an
aggregate of other rows, or lack the cells that every data row has.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from core.arrays import FloatArray, IntArray
from core.io.leading_subtotals import can_be_subtotal, find_leading_subtotals
from core.io.raw_table import RawTable, take_rows, to_numpy
from core.io.row_sample import CellType, RowSample
from core.io.total_arithmetic import (
    AggregateMatch,
    compare_with_statistic,
    compare_with_sums,
    exceeds_range,
    parse_numeric_cells,
)
from core.io.total_labels import Aggregate, find_labels, get_aggregate, is_bare_label

_SAMPLE_ROWS = 100
_MIN_RANGE_ROWS = 20
"""Fewer rows do not show the range of a column."""
_MAX_FOOTER_ROWS = 10
_MAX_TEXT_COLUMNS = 6
_MAX_NUMBER_COLUMNS = 16
_MAX_FAILURES = 20
"""A label that fails verification this often is an ordinary category, and is no longer tested."""
_MAX_LEVELS = 3
"""The maximum nesting depth of subtotals."""
_LIKELY_DIGITS, _CERTAIN_DIGITS = 2.5, 5.0


@dataclass(frozen=True)
class TotalRows:
    """Indices into the rows that were searched, in ascending order."""

    indices: tuple[int, ...] = ()
    suspect_indices: tuple[int, ...] = ()
    """Rows that are labeled as a total but not confirmed. They stay in the table."""


@dataclass(frozen=True)
class _TotalCandidate:
    index: int
    label: str
    aggregate: Aggregate | None
    is_bare: bool
    """The label holds nothing else, or only the name of the group above."""
    is_incomplete: bool
    """The row lacks the text that data rows have, or has its label in a numeric column."""
    is_data_like: bool
    """Apart from the label and the names of its groups, the row has text as data rows do."""


def find_totals(raw_table: RawTable, row_indices: IntArray) -> TotalRows:
    """Return the summary rows among `row_indices`, the ascending data rows of `raw_table`."""
    return (
        _TotalSearch(raw_table, row_indices).find_totals() if len(row_indices) > 2 else TotalRows()
    )


class _TotalSearch:
    def __init__(self, raw_table: RawTable, row_indices: IntArray) -> None:
        self._raw_table, self._row_indices = raw_table, row_indices
        self._tail = tail = RowSample.from_raw_table(raw_table, row_indices[-_SAMPLE_ROWS:])
        head = (
            RowSample.from_raw_table(raw_table, row_indices[:_SAMPLE_ROWS])
            if len(row_indices) > _SAMPLE_ROWS
            else tail
        )
        self._head = head
        # A summary row leaves most cells empty, so the fuller rows represent the data rows.
        is_data_row = head.nonempty_counts >= np.median(head.nonempty_counts)
        self._is_numeric = head.find_numeric_columns(
            slice(0, min(len(row_indices) - 1, _SAMPLE_ROWS))
        )
        self._is_required = (head.cell_types[is_data_row] == CellType.TEXT).mean(axis=0) >= 0.8
        self._is_required &= ~self._is_numeric
        # In a table of numbers alone, a summary row lacks the identifier in the first column.
        has_identifier = bool((head.cell_types[:, 0] == CellType.NUMERIC).mean() >= 0.8)
        self._requires_identifier = has_identifier and not self._is_required.any()
        numeric_columns = np.flatnonzero(self._is_numeric)
        # In a wide table, the columns that the last row fills are the ones with totals.
        order = np.argsort(tail.cell_types[-1, numeric_columns] != CellType.NUMERIC, kind="stable")
        self._number_columns = numeric_columns[order[:_MAX_NUMBER_COLUMNS]]
        self._numbers: FloatArray = np.zeros((0, len(self._number_columns)))
        self._is_total = np.zeros(len(row_indices), bool)
        self._level_starts = [0] * _MAX_LEVELS
        """Per nesting level, where the block of the next subtotal starts."""
        self._last_block = slice(0, 0)

    def find_totals(self) -> TotalRows:
        """Return the confirmed and the suspected summary rows."""
        if outline_indices := self._find_outline():
            return TotalRows(outline_indices)
        labeled_rows, unlabeled_rows = self._find_labeled_rows(), self._find_unlabeled_rows()
        footer_start = self._find_footer_start({*labeled_rows, *unlabeled_rows})
        footer = range(footer_start, len(self._row_indices))
        result_counts: Counter[tuple[str, bool]] = Counter()
        weak_matches, rejected, block_start = [], [], 0
        for index in sorted({*labeled_rows, *unlabeled_rows, *footer} - {0}):
            label, is_footer = labeled_rows.get(index, ""), index in footer
            if (
                not is_footer
                and result_counts[label, False] > _MAX_FAILURES + 3 * result_counts[label, True]
            ):
                continue
            candidate = self._make_candidate(index)
            digits = self._verify_candidate(candidate, block_start, is_footer)
            result_counts[label, digits is not None] += 1
            if digits is None:
                rejected.append(candidate)
            else:
                self._is_total[index] = True
                if digits < (_LIKELY_DIGITS if is_footer and label else _CERTAIN_DIGITS):
                    weak_matches += [(index, label)] if label or not is_footer else []
            block_start = index + 1
        # A few digits can match by coincidence, so most rows with the same label must match too.
        for index, label in weak_matches:
            self._is_total[index] = result_counts[label, True] > result_counts[label, False]
        suspect_indices = list(self._accept_incomplete(rejected, footer_start))
        self._is_total[0] = self._is_leading_total(0 in labeled_rows or 0 in unlabeled_rows)
        return TotalRows(tuple(np.flatnonzero(self._is_total).tolist()), tuple(suspect_indices))

    def _find_outline(self) -> tuple[int, ...]:
        """Return the subtotals and grand total of a table whose sums precede their groups."""
        if not can_be_subtotal(self._parse_sample(self._head)):
            return ()
        numbers = self._get_numbers(slice(0, len(self._row_indices)))
        if indices := find_leading_subtotals(numbers):
            return tuple(indices)
        for total_index, body in ((len(numbers) - 1, slice(0, -1)), (0, slice(1, None))):
            indices = find_leading_subtotals(numbers[body])
            data_rows = np.delete(numbers[body], indices, axis=0)
            if indices and compare_with_sums(numbers[total_index], data_rows).fraction == 1:
                return tuple(sorted([total_index, *(body.start + index for index in indices)]))
        return ()

    def _find_labeled_rows(self) -> dict[int, str]:
        """Return the label by row index, except for labels that are frequent categories."""
        has_text = ~self._is_numeric & (self._head.cell_types == CellType.TEXT).any(axis=0)
        columns = {0, *np.flatnonzero(has_text)[:_MAX_TEXT_COLUMNS].tolist()}
        # Other columns, including numeric ones, are searched if the tail sample has text in them.
        is_stray = (self._tail.cell_types == CellType.TEXT) & ~has_text
        columns |= set(np.flatnonzero(is_stray.any(axis=0))[:_MAX_TEXT_COLUMNS].tolist())
        labels: dict[int, str] = {}
        for column in sorted(columns, reverse=True):
            cells = take_rows(self._raw_table.columns[column], self._row_indices)
            indices = find_labels(cells)
            encoded = pc.dictionary_encode(take_rows(cells, indices))
            encoded = encoded.combine_chunks() if hasattr(encoded, "chunks") else encoded
            codes, texts = to_numpy(encoded.indices), encoded.dictionary.to_pylist()
            is_run = (np.diff(indices) == 1) & (np.diff(codes) == 0)
            is_rare = np.bincount(codes[1:][is_run], minlength=len(texts))[codes] < _MAX_LEVELS
            pairs = zip(indices[is_rare].tolist(), codes[is_rare].tolist(), strict=True)
            labels |= {index: texts[code] for index, code in pairs}
        return labels

    def _find_unlabeled_rows(self) -> set[int]:
        """Return the rows that lack every required text, except perhaps the group's name."""
        required_columns = np.flatnonzero(
            [True] if self._requires_identifier else self._is_required
        )
        if not len(required_columns) or not len(self._number_columns):
            return set()
        indices = np.arange(len(self._row_indices))
        for column in required_columns[1:] if len(required_columns) > 1 else required_columns:
            cells = take_rows(self._raw_table.columns[column], self._row_indices[indices])
            indices = indices[to_numpy(pc.equal(cells, ""))]
        return set(indices.tolist())

    def _find_footer_start(self, candidates: set[int]) -> int:
        """Return the start of the last rows that could all be summaries, in any language."""
        start, numbers = len(self._row_indices), self._parse_sample(self._tail)
        while start > max(2, len(self._row_indices) - _MAX_FOOTER_ROWS):
            offset = start - 1 - len(self._row_indices)
            is_large = exceeds_range(numbers[offset], numbers[:offset], 1.2)
            if not (is_large or start - 1 in candidates):
                break
            start -= 1
        return start

    def _parse_sample(self, sample: RowSample) -> FloatArray:
        columns = [
            take_rows(self._raw_table.columns[i], sample.row_indices) for i in self._number_columns
        ]
        return np.array([*map(parse_numeric_cells, columns)]).reshape(-1, len(sample.row_indices)).T

    def _get_numbers(self, rows: slice) -> FloatArray:
        """Return the numbers (rows, columns) of `rows` without totals. Parsing is lazy."""
        if rows.stop > len(self._numbers):
            indices = self._row_indices[: max(4 * rows.stop, 1000)]
            columns = [take_rows(self._raw_table.columns[i], indices) for i in self._number_columns]
            self._numbers = (
                np.array([*map(parse_numeric_cells, columns)]).reshape(-1, len(indices)).T
            )
        return self._numbers[rows][~self._is_total[rows]]

    def _make_candidate(self, index: int) -> _TotalCandidate:
        texts, texts_above = self._get_texts(index), self._get_texts(max(index - 1, 0))
        aggregates = [get_aggregate(text) for text in texts]
        column = next((i for i, cell_aggregate in enumerate(aggregates) if cell_aggregate), None)
        has_word = np.array([any(map(str.isalpha, text)) for text in texts])
        is_other = self._is_required & [cell_aggregate is None for cell_aggregate in aggregates]
        if column is None:
            key_count = int(is_other.argmax()) + 1 if is_other.sum() > 1 else 0
        else:
            key_count = column
        is_other[:key_count] &= (texts != texts_above)[:key_count]
        is_incomplete = bool(is_other.any() and not has_word[is_other].any())
        is_data_like = bool(is_other.any() and has_word[is_other].all())
        if column is None:
            is_incomplete |= self._requires_identifier and not texts[0]
            is_known = (self._head.texts[1:-1] == texts) & has_word & is_other
            return _TotalCandidate(index, "", None, False, is_incomplete, bool(is_known.any()))
        is_in_numeric_column = bool(self._is_numeric[column]) and not is_data_like
        is_bare = is_bare_label(texts[column], texts_above[column])
        aggregate = aggregates[column]
        is_incomplete |= is_in_numeric_column
        return _TotalCandidate(
            index, texts[column], aggregate, is_bare, is_incomplete, is_data_like
        )

    def _get_texts(self, index: int) -> np.ndarray:
        row = int(self._row_indices[index])
        return np.array([cells[row].as_py().strip() for cells in self._raw_table.columns], object)

    def _verify_candidate(
        self, candidate: _TotalCandidate, block_start: int, is_footer: bool
    ) -> float | None:
        """Return the matching digits if `candidate` summarizes a block above it, or None."""
        index = candidate.index
        row = self._get_numbers(slice(index, index + 1))[0]
        follows_total = bool(self._is_total[index - 1])
        starts = [*self._level_starts, block_start, *([0] if is_footer else [])]
        if follows_total:
            starts.append(self._last_block.start)
        for start in dict.fromkeys(starts):
            block = self._get_numbers(slice(start, index))
            digits = _compare_candidate(candidate, row, block, is_footer, follows_total)
            if digits is not None:
                is_level = start in self._level_starts
                level = self._level_starts.index(start) if is_level else 0
                self._level_starts[: level + 1] = [index + 1] * (level + 1)
                self._last_block = slice(start, index)
                return digits
        return None

    def _accept_incomplete(
        self, rejected: list[_TotalCandidate], footer_start: int
    ) -> Iterator[int]:
        """Mark labeled rows that cannot be data as totals, and yield the indices of uncertain ones.

        A total does not match its rows if it is out of date, filtered, or has no cached value.
        """
        labeled_candidates = [
            candidate for candidate in rejected if candidate.is_bare and not candidate.is_data_like
        ]
        label_counts = Counter(candidate.label for candidate in rejected)
        incomplete_counts = Counter(
            candidate.label for candidate in labeled_candidates if candidate.is_incomplete
        )
        has_subtotals = bool(self._is_total[:footer_start].any())
        for candidate in labeled_candidates:
            index, label = candidate.index, candidate.label
            is_footer, is_sum = index >= footer_start, candidate.aggregate is Aggregate.SUM
            row = self._get_numbers(slice(index, index + 1))[0]
            other_rows = self._get_numbers(slice(max(0, index - _SAMPLE_ROWS), index))
            if index < _MIN_RANGE_ROWS:
                rows_below = self._get_numbers(
                    slice(index + 1, min(len(self._row_indices), _SAMPLE_ROWS))
                )
                other_rows = np.concatenate([other_rows, rows_below])
            is_large = is_sum and exceeds_range(row, other_rows, 1.5)
            is_systematic = is_sum and (has_subtotals or incomplete_counts[label] > 1)
            is_systematic &= bool(np.isnan(row).all()) or exceeds_range(row, other_rows, 1)
            has_group = not is_bare_label(label)
            is_footer_like = is_footer and (
                (is_sum and np.isnan(row).all()) or self._is_total[footer_start:].any()
            )
            is_mostly_incomplete = 2 * incomplete_counts[label] > label_counts[label]
            if candidate.is_incomplete and (
                has_group
                or is_footer_like
                or (is_mostly_incomplete and (is_large or is_systematic))
            ):
                self._is_total[index] = True
            elif label_counts[label] == 1 and (is_footer or is_large):
                yield index

    def _is_leading_total(self, is_candidate: bool) -> bool:
        """Return whether the first row summarizes all the others."""
        numbers = self._parse_sample(self._head)
        if not (is_candidate or exceeds_range(numbers[0], numbers[1:], 1.2)):
            return False
        numbers = self._get_numbers(slice(0, len(self._row_indices)))
        return (
            _compare_candidate(self._make_candidate(0), numbers[0], numbers[1:], True, False)
            is not None
        )


def _compare_candidate(
    candidate: _TotalCandidate,
    row: FloatArray,
    block: FloatArray,
    is_at_end: bool,
    is_after_total: bool,
) -> float | None:
    """Return the matching digits of `row` and `block` if they confirm `candidate`, or None."""
    if not len(block) or np.isnan(row).all():
        return None
    aggregate = candidate.aggregate
    if aggregate is None or aggregate is Aggregate.SUM:
        match = compare_with_sums(row, block)
        if _is_sum(candidate, match, is_at_end):
            return match.digits
        # Such a row can hold the means instead.
        if not (candidate.is_bare or (candidate.is_incomplete and is_at_end)):
            return None
        match = compare_with_statistic(row, block, Aggregate.MEAN)
        min_digits = _LIKELY_DIGITS if is_after_total else _LIKELY_DIGITS + 1
        is_accepted = match.fraction == 1 and match.digits >= min_digits
    else:
        match = compare_with_statistic(row, block, aggregate)
        is_evident = match.digits >= _LIKELY_DIGITS
        if aggregate.is_order_statistic:
            is_evident &= is_at_end and match.fraction == 1 and bool(np.isfinite(row).sum() > 2)
        is_precise = match.digits >= 1 or bool((row % 1 > 0).any())
        is_expected = candidate.is_incomplete and is_at_end and is_precise
        is_accepted = match.fraction > 0.5 and (is_evident or is_expected or is_after_total)
    return match.digits if is_accepted and not candidate.is_data_like else None


def _is_sum(candidate: _TotalCandidate, match: AggregateMatch, is_at_end: bool) -> bool:
    digits, fraction, addend_count = match.digits, match.fraction, match.addend_count
    if candidate.is_data_like:
        is_labeled = candidate.aggregate is not None
        return is_labeled and digits >= _CERTAIN_DIGITS and addend_count > 1
    if candidate.aggregate:
        if addend_count > 1 and digits >= _LIKELY_DIGITS + 1:
            return True
        is_expected = candidate.is_incomplete or (is_at_end and candidate.is_bare)
        return fraction > 0.5 and (is_expected or digits >= _LIKELY_DIGITS)
    if candidate.is_incomplete:
        min_digits = 1 if is_at_end and addend_count > 2 else _LIKELY_DIGITS
        return fraction >= 0.75 and addend_count > 1 and digits >= min_digits
    return fraction >= 0.75 and addend_count > 2 and digits >= _LIKELY_DIGITS + 1
