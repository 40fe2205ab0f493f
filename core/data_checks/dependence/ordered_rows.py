"""Detects rows that resemble their neighbors in time or file order, such as sensor readings.

The control pairs are at a larger lag, not random: a slow trend, such as that of age over dates of
birth, makes neighbors similar without leaking the target.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.data_checks.dependence.resemblance import (
    SUPPORTING_Z,
    LabeledRows,
    compare_distances,
    compare_features,
    compare_targets,
    compute_pair_distances,
    make_evidence,
    make_random_pairs,
)
from core.data_checks.dependence.sort_keys import find_sort_keys
from core.io.table import Column
from core.preprocessing.dependence import DependenceEvidence
from core.preprocessing.row_distances import encode_rows
from core.splitting.row_blocks import is_sorted_by_class

MIN_ROWS, MAX_ROWS = 40, 60_000
MIN_TARGET_SIMILARITY = 0.15
MIN_COLUMN_SIMILARITY = 0.35
MIN_ROW_SIMILARITY = 0.3
"""The minimum over all features. It applies if the target is sorted, and so is no evidence."""
_MAX_SOURCES, _MAX_SOURCE_COLUMNS = 30, 3
_MIN_RUN_ROWS, _MIN_RUN_COUNT = 3, 30
_TREND_CORRELATION = 0.95
_MAX_COARSE_VALUES, _MIN_COARSE_COLUMNS = 10, 5


def detect_series(data: LabeledRows, times: FloatArray) -> DependenceEvidence | None:
    """Return evidence that rows resemble their neighbors in `times` (NaN if missing), or None."""
    indices = np.flatnonzero(~np.isnan(times))
    if len(indices) < MIN_ROWS:
        return None
    if len(indices) > MAX_ROWS:
        indices = indices[times[indices] >= np.partition(times[indices], -MAX_ROWS)[-MAX_ROWS]]
    # Shuffle rows with equal times, or a file sorted by its target would test positive.
    indices = np.random.default_rng(0).permutation(indices)[:MAX_ROWS]
    order = indices[times[indices].argsort(kind="stable")]
    return _test_sources(replace(data, row_indices=data.row_indices[order], y=data.y[order]))


def detect_adjacent_rows(
    data: LabeledRows, sortable_columns: Sequence[Column]
) -> DependenceEvidence | None:
    """Return evidence that rows resemble their neighbors in file order, or None.

    Similarity that is explained by sorting on the target or on `sortable_columns` is ignored.
    """
    if len(data.y) < MIN_ROWS:
        return None
    data = replace(data, row_indices=data.row_indices[-MAX_ROWS:], y=data.y[-MAX_ROWS:])
    if not (evidence := _test_sources(data)):
        return None
    sort_keys = find_sort_keys(replace(data, features=sortable_columns))
    if not sort_keys.run_ids:
        return evidence
    other_data = replace(
        data, features=[column for column in data.features if column not in sort_keys.columns]
    )
    # Within a run of equal sort keys, the order of independent rows is arbitrary.
    long_runs = [ids for ids in sort_keys.run_ids if len(ids) >= _MIN_RUN_ROWS * (ids[-1] + 1)]
    run_ids = long_runs[-1] if long_runs else np.zeros(len(data.y), np.intp)
    numeric_keys = [column for column in sort_keys.columns if not column.labels]
    for trend_run_ids in (np.zeros_like(run_ids), run_ids):
        other_data = _drop_trends(other_data, numeric_keys, trend_run_ids)
    if evidence := _test_sources(other_data, run_ids):
        return evidence
    first_ids = sort_keys.run_ids[0]
    if long_runs and first_ids[-1] >= _MIN_RUN_COUNT and not sort_keys.is_first_categorical:
        # The key may number days or batches, with the series continuing across them.
        related, control = _make_lag_pairs(np.zeros(len(first_ids), np.intp))
        crossing_pairs = [
            pairs[:, first_ids[pairs[0]] != first_ids[pairs[1]]] for pairs in (related, control)
        ]
        return _test_pairs(other_data, *crossing_pairs)
    return None


def _test_sources(data: LabeledRows, run_ids: IntArray | None = None) -> DependenceEvidence | None:
    for source, source_ids in _iter_sources(data):
        strata = source_ids if run_ids is None else run_ids * (_MAX_SOURCES + 1) + source_ids
        features = [column for column in data.features if column is not source]
        if evidence := _test_pairs(replace(data, features=features), *_make_lag_pairs(strata)):
            return evidence
    return None


def _iter_sources(data: LabeledRows) -> Iterator[tuple[Column | None, IntArray]]:
    """Yield `(column, series_ids)`: one series of all rows, then interleaved series by category."""
    yield None, np.zeros(len(data.y), np.intp)
    sources = [column for column in data.features if 2 <= len(column.labels) <= _MAX_SOURCES]
    for column in sources[:_MAX_SOURCE_COLUMNS]:
        yield column, np.nan_to_num(column.values[data.row_indices] + 1).astype(np.intp)


def _make_lag_pairs(strata: IntArray) -> tuple[IntArray, IntArray]:
    """Return the pairs of consecutive rows of one stratum, and control pairs at a larger lag.

    The lag is about 1% to 4% of the stratum, and at least 4 rows; a shorter stratum wraps around.
    """
    order = strata.argsort(kind="stable")
    starts, stratum_ids, sizes = np.unique(strata[order], True, True, True)[1:]
    starts, sizes = starts[stratum_ids], sizes[stratum_ids]
    positions = np.arange(len(order)) - starts
    lags = np.random.default_rng(0).integers(sizes // 80 + 4, sizes // 25 + 12)
    lags = np.where(lags < sizes, lags, lags % np.maximum(sizes - 1, 1) + 1)
    first_indices = np.flatnonzero(positions + 1 < sizes)
    distant_indices = (starts + (positions + lags) % sizes)[first_indices]
    is_valid = (distant_indices > first_indices) | (sizes[first_indices] < MIN_ROWS)
    return order[np.stack([first_indices, first_indices + 1])], order[
        np.stack([first_indices, distant_indices])[:, is_valid]
    ]


def _test_pairs(
    data: LabeledRows, related: IntArray, control: IntArray
) -> DependenceEvidence | None:
    target_similarity = compare_targets(data.y, related, control)
    is_target_autocorrelated = target_similarity.is_significant(MIN_TARGET_SIMILARITY, SUPPORTING_Z)
    if not data.features or not (is_target_autocorrelated or is_sorted_by_class(data.y)):
        return None
    related_cells, control_cells = compute_pair_distances(data, related, control)
    # Exact copies are handled as duplicates, and in a table of few columns they are no evidence.
    related_cells, control_cells = (
        _drop_duplicate_pairs(related_cells),
        _drop_duplicate_pairs(control_cells),
    )
    autocorrelated_columns = [
        column
        for column, *cells in zip(data.features, related_cells, control_cells, strict=True)
        if compare_distances(*cells).is_significant(MIN_COLUMN_SIMILARITY, SUPPORTING_Z)
    ]
    if len(autocorrelated_columns) < (2 if len(data.features) > 2 else 1):
        return None
    # A few coarse columns cannot identify a row, and are autocorrelated in any partly sorted file.
    if len(autocorrelated_columns) < _MIN_COARSE_COLUMNS and not any(
        map(_is_fine_grained, autocorrelated_columns)
    ):
        return None
    feature_similarity = compare_features(related_cells, control_cells)
    if not feature_similarity.is_significant(0):
        return None
    if not is_target_autocorrelated:
        if not feature_similarity.is_significant(MIN_ROW_SIMILARITY):
            return None
        target_similarity = compare_targets(data.y, related, make_random_pairs(len(data.y)))
    return make_evidence(target_similarity, feature_similarity)


def _is_fine_grained(column: Column) -> bool:
    return len(column.value_counts[0]) > (_MAX_SOURCES if column.labels else _MAX_COARSE_VALUES)


def _drop_duplicate_pairs(cell_distances: FloatArray) -> FloatArray:
    is_distinct = cell_distances.any(axis=0)
    return cell_distances[:, is_distinct] if is_distinct.mean() > 0.5 else cell_distances


def _drop_trends(data: LabeledRows, keys: Sequence[Column], run_ids: IntArray) -> LabeledRows:
    """Return `data` without the numeric features that follow a sort key within `run_ids`."""
    numeric_columns = [column for column in data.features if not column.labels]
    if not keys or not numeric_columns:
        return data
    sample = slice(None, None, len(data.row_indices) // 2000 or 1)
    ranks, run_ids = (
        encode_rows([*keys, *numeric_columns], data.row_indices[sample]),
        run_ids[sample],
    )
    run_sizes = np.bincount(run_ids)[run_ids]
    ranks = ranks - np.array([np.bincount(run_ids, row)[run_ids] for row in ranks]) / run_sizes
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.abs(np.atleast_2d(np.corrcoef(ranks)))[len(keys) :, : len(keys)]
    is_trend = [(row > _TREND_CORRELATION).any() for row in correlations]
    trend_columns = [
        column
        for column, is_correlated in zip(numeric_columns, is_trend, strict=True)
        if is_correlated
    ]
    return replace(
        data, features=[column for column in data.features if column not in trend_columns]
    )
