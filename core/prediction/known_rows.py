"""Identifies a project's training and test rows in a table that is being scored."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray, IntArray
from core.io.table import Column, Table
from core.preprocessing.dataset import Dataset
from core.preprocessing.duplicates import hash_rows
from core.project.project import Project

MIN_IDENTIFIER_AGREEMENT = 0.95
"""The fraction of rows with a known identifier whose values must be those of the known row."""


@dataclass(frozen=True, eq=False)
class KnownRows:
    """The rows of `dataset` that would bias metrics on new data or leak the test set."""

    dataset: Dataset
    train_indices: IntArray
    test_indices: IntArray
    """Empty once the final test is open."""

    @classmethod
    def from_project(cls, project: Project) -> "KnownRows":
        """Return the training rows and the unopened test rows of the selected result."""
        result = project.result
        test_indices = result.test_indices[:0] if project.is_test_open else result.test_indices
        return cls(project.dataset, result.train_indices, test_indices)

    def match_rows(
        self, table: Table, x: FloatArray, y_true: IntArray
    ) -> tuple[BoolArray, BoolArray]:
        """Return two disjoint masks over the rows of `table`: training rows and test rows.

        `x` and `y_true` are those of `table`, with -1 for an unknown class. With few,
        low-cardinality features, new rows collide with known rows. Equal values then count only
        with an equal identifier, or if `table` is a copy of the dataset or of its test rows.
        """
        known_hashes, hashes = hash_rows(self.dataset.x.T), hash_rows(x.T)
        training_hashes, test_hashes = (
            known_hashes[self.train_indices],
            known_hashes[self.test_indices],
        )
        is_in_training, is_in_test = (
            _count_occurrences(hashes, training_hashes) > 0,
            _count_occurrences(hashes, test_hashes) > 0,
        )
        duplicate_rate = float(np.mean(_count_occurrences(training_hashes, training_hashes) > 1))
        has_training = _exceeds_collision_rate(is_in_training, duplicate_rate, 0.01)
        collision_rate = float(np.mean(_count_occurrences(training_hashes, test_hashes) > 0))
        has_test = _exceeds_collision_rate(is_in_test, collision_rate, 0)
        known_keys, keys = (
            known_hashes + self.dataset.y.astype(np.uint64),
            hashes + y_true.astype(np.uint64),
        )
        if (
            duplicate_rate
            and (row_indices := self._match_identifiers(table, keys, known_keys)) is not None
        ):
            return np.isin(row_indices, self.train_indices), np.isin(row_indices, self.test_indices)
        test_keys = known_keys[self.test_indices]
        has_training = has_training or _is_copy(keys, known_keys)
        if not (has_training or has_test or _is_copy(keys, test_keys)):
            return np.zeros(len(x), bool), np.zeros(len(x), bool)
        # Rows with equal values and class are interchangeable, so count the first as test rows.
        is_test = is_in_test & ~is_in_training
        is_test |= _rank_duplicates(keys) < _count_occurrences(keys, test_keys)
        return is_in_training & ~is_test & has_training, is_test

    def _match_identifiers(
        self, table: Table, keys: IntArray, known_keys: IntArray
    ) -> IntArray | None:
        """Return each row's index in the dataset or -1, or None if no column identifies rows."""
        for name in self.dataset.recipe.excluded_columns:
            known_column, column = self.dataset.table.find_column(name), table.find_column(name)
            if known_column is None or column is None:
                continue
            identifiers = _get_text(known_column).take(self.dataset.table_row_indices)
            if pc.count_distinct(identifiers).as_py() < len(identifiers):
                continue
            row_indices = pc.index_in(_get_text(column), identifiers).fill_null(-1).to_numpy()
            is_equal = (keys == known_keys[row_indices])[row_indices >= 0]
            if len(is_equal) and is_equal.mean() >= MIN_IDENTIFIER_AGREEMENT:
                return np.asarray(row_indices)
        return None


def _get_text(column: Column) -> pa.ChunkedArray:
    return pa.chunked_array(column.cells).cast(pa.large_string())


def _count_occurrences(values: IntArray, reference: IntArray) -> IntArray:
    """Return how often each of `values` occurs in `reference`."""
    # `np.isin` would hold the GIL and block the GUI thread.
    sorted_reference, order = np.sort(reference), np.argsort(values)
    counts, queries = np.empty(len(values), np.intp), values[order]
    counts[order] = np.searchsorted(sorted_reference, queries, "right") - np.searchsorted(
        sorted_reference, queries
    )
    return counts


def _rank_duplicates(values: IntArray) -> IntArray:
    """Return, for each of `values`, the number of equal ones before it."""
    order, ranks = np.argsort(values, kind="stable"), np.empty(len(values), np.intp)
    ranks[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return ranks


def _exceeds_collision_rate(is_match: BoolArray, collision_rate: float, tolerance: float) -> bool:
    margin = 4 * (collision_rate / len(is_match)) ** 0.5 + tolerance
    return bool(is_match.mean() > collision_rate + margin)


def _is_copy(keys: IntArray, reference: IntArray) -> bool:
    """Return whether each key of `reference` occurs exactly as often in `keys`."""
    if not 0 < len(reference) <= len(keys):
        return False
    return np.array_equal(
        _count_occurrences(reference, keys), _count_occurrences(reference, reference)
    )
