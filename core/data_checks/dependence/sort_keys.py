"""Finds the columns by which a file was sorted. Sorting makes independent neighbors similar."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.data_checks.dependence.resemblance import LabeledRows
from core.io.table import Column

_MAX_VIOLATION_FRACTION = 0.02
"""A few rows may have been appended or edited after sorting."""
_MIN_COMPARED_PAIRS = 10


@dataclass(frozen=True, eq=False)
class SortKeys:
    columns: list[Column]
    """The sort keys that are features. The target may be an additional key."""
    run_ids: list[IntArray]
    """Per key, an increasing id per row, constant within a run of this and all earlier keys."""
    is_first_categorical: bool


def find_sort_keys(data: LabeledRows) -> SortKeys:
    """Return the keys in order of precedence, each sorted within the runs of the earlier ones."""
    remaining_values: dict[Column | None, FloatArray] = {None: data.y * 1.0}
    remaining_values |= {
        column: np.fmin(column.values[data.row_indices], 1e300) for column in data.features
    }
    keys: list[Column | None] = []
    run_ids: list[IntArray] = []
    is_boundary = np.zeros(len(data.y) - 1, bool)
    while np.count_nonzero(~is_boundary) >= _MIN_COMPARED_PAIRS:
        change_counts = {
            key: np.count_nonzero((np.diff(values) != 0) & ~is_boundary)
            for key, values in remaining_values.items()
            if _is_sorted(values, is_boundary, key is None or bool(key.labels))
        }
        if not change_counts:
            break
        key = min(change_counts, key=change_counts.__getitem__)
        is_boundary = is_boundary | (np.diff(remaining_values.pop(key)) != 0)
        keys.append(key)
        run_ids.append(np.append(0, is_boundary.cumsum()))
    is_first_categorical = bool(keys) and (keys[0] is None or bool(keys[0].labels))
    return SortKeys([key for key in keys if key is not None], run_ids, is_first_categorical)


def _is_sorted(values: FloatArray, is_boundary: BoolArray, is_categorical: bool) -> bool:
    """Return whether, between boundaries, numbers are monotone or categories are contiguous."""
    differences = np.diff(values)[~is_boundary]
    change_count = np.count_nonzero(differences)
    if is_categorical:
        run_count = np.count_nonzero(is_boundary) + 1
        value_count = int(values[values < 1e300].max(initial=0)) + 2
        if change_count > 2 * run_count * value_count:
            return False
        cells = np.append(0, is_boundary.cumsum()) * value_count + values.clip(max=value_count - 1)
        violation_count = change_count - (len(np.unique(cells)) - run_count)
    else:
        violation_count = min(np.count_nonzero(differences > 0), np.count_nonzero(differences < 0))
    return bool(violation_count <= _MAX_VIOLATION_FRACTION * change_count)
