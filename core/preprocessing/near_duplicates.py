"""Clusters of rows that are much closer to each other than to any other row.

Among independent rows, j * log(d[j + 1] / d[j]) is exponentially distributed with one mean for
every j, where d[j] is the distance to the j-th nearest neighbor (Levina and Bickel, 2004). A value
far above that mean is a gap, and the j neighbors before it are near-duplicates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.io.table import Column
from core.parallel import map_parallel
from core.preprocessing.duplicates import hash_rows
from core.preprocessing.row_distances import (
    compute_cell_distances,
    encode_rows,
    select_distance_columns,
)

MIN_ROWS = 30
MAX_CLUSTER_FRACTION = 0.1
_MAX_NEIGHBORS = 40
_GAP_FACTOR = 7
"""An exponential value exceeds this multiple of its mean about once in 1,000 times."""
_DISTANCE_OFFSET = 0.002
"""Keeps the logarithm of the distance between equal rows finite."""
_MAX_EXACT_ROWS, _MAX_PARTITION_ROWS = 3000, 800
"""All pairs are compared in a table up to the first size, and beyond it within partitions."""
_PARTITIONING_COUNT = 3
_MAX_RANDOM_MATCHES = 0.01
_QUERY_BLOCK_ROWS = 64


@dataclass(frozen=True, eq=False)
class NearestNeighbors:
    indices: IntArray
    """Shape (queries, k): each query's nearest rows, nearest first."""
    distances: FloatArray
    duplicate_counts: IntArray
    """Per query, the number of neighbors before its widest gap; 0 without a gap."""


def find_neighbors(encoded: FloatArray, query_count: int | None = None) -> NearestNeighbors:
    """Return the neighbors of the first `query_count` rows of a result of `encode_rows`."""
    row_count = encoded.shape[1]
    query_count = min(query_count or row_count, row_count)
    neighbor_count = min(_MAX_NEIGHBORS, row_count // 4)
    indices = np.empty((query_count, neighbor_count), np.intp)
    distances = np.empty(indices.shape, np.float32)
    is_distinctive = _find_distinctive_rows(encoded)
    for start in range(0, query_count, _QUERY_BLOCK_ROWS):
        queries = np.arange(start, min(start + _QUERY_BLOCK_ROWS, query_count))
        block_distances, max_cell_distances = np.zeros((2, len(queries), row_count), np.float32)
        for values in encoded:
            cell_distances = compute_cell_distances(values[queries, None], values)
            block_distances += cell_distances
            np.maximum(max_cell_distances, cell_distances, out=max_cell_distances)
        # Rows that differ in one cell alone are near-duplicates, however far apart that cell is.
        block_distances[(block_distances == max_cell_distances) & is_distinctive[queries, None]] = 0
        block_distances[np.arange(len(queries)), queries] = np.inf
        nearest = block_distances.argpartition(neighbor_count)[:, :neighbor_count]
        order = np.take_along_axis(block_distances, nearest, 1).argsort(kind="stable")
        indices[queries] = np.take_along_axis(nearest, order, 1)
        distances[queries] = np.take_along_axis(block_distances, indices[queries], 1)
    gaps = np.arange(1, neighbor_count) * np.diff(np.log(distances + _DISTANCE_OFFSET))
    has_gap = gaps.max(axis=1) > _GAP_FACTOR * np.median(gaps.mean(axis=0))
    return NearestNeighbors(indices, distances, np.where(has_gap, gaps.argmax(axis=1) + 1, 0))


def _find_distinctive_rows(encoded: FloatArray) -> BoolArray:
    """Return a mask of the rows that no independent row would match in all cells but one."""
    log_frequencies = np.empty(encoded.shape)
    for index, values in enumerate(encoded):
        _values, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        log_frequencies[index] = np.log(counts / len(values))[codes]
    log_probabilities = log_frequencies.sum(axis=0) - log_frequencies.min(axis=0)
    return np.asarray(encoded.shape[1] * np.exp(log_probabilities) < _MAX_RANDOM_MATCHES)


def iter_partitions(
    columns: Sequence[Column], row_indices: IntArray, max_size: int, partitioning: int = 0
) -> Iterator[IntArray]:
    """Yield partitions of similar rows, as at most `max_size` indices into `row_indices`.

    Rows are split at medians. Each value of `partitioning` uses different columns, so a pair that
    differs in one cell stays together in at least one partitioning.
    """
    by_cardinality = sorted(columns, key=lambda column: -len(column.value_counts[0]))
    split_columns = by_cardinality[partitioning::_PARTITIONING_COUNT] or by_cardinality
    split_columns = [
        column
        for column in split_columns[:2]
        if len(column.value_counts[0]) >= len(row_indices) ** 0.5
    ] or split_columns
    stack = [(np.arange(len(row_indices)), 0, 0)]
    while stack:
        indices, depth, failed_split_count = stack.pop()
        if len(indices) <= max_size:
            yield indices
            continue
        values = np.fmin(
            split_columns[depth % len(split_columns)].values[row_indices[indices]], np.inf
        )
        median = np.sort(values[:: len(values) // 500 or 1])
        median = median[len(median) // 2]
        is_low = values < median if median > values.min() else values <= median
        if is_low.all() and failed_split_count < len(split_columns):
            stack.append((indices, depth + 1, failed_split_count + 1))
            continue
        if is_low.all():
            is_low = np.arange(len(indices)) < len(indices) // 2
        # The larger half comes first, so the first partition is never a small remainder.
        halves = sorted((indices[is_low], indices[~is_low]), key=len)
        stack += [(half, depth + 1, 0) for half in halves]


def make_cluster_ids(columns: Sequence[Column], row_indices: IntArray) -> IntArray:
    """Return an id for each of `row_indices`, equal within a cluster of near-duplicates."""
    columns = select_distance_columns(columns)
    if not columns:
        return np.arange(len(row_indices))
    hashes = hash_rows(column.values[row_indices] for column in columns)
    _hashes, first_indices, distinct_ids = np.unique(hashes, return_index=True, return_inverse=True)
    distinct_rows = row_indices[first_indices]
    if len(distinct_rows) < MIN_ROWS:
        return np.arange(len(row_indices))
    encoded = encode_rows(columns, distinct_rows)
    partitions: list[IntArray] = [np.arange(len(distinct_rows))]
    if len(distinct_rows) > _MAX_EXACT_ROWS:
        partitions = [
            indices
            for partitioning in range(_PARTITIONING_COUNT)
            for indices in iter_partitions(
                columns, distinct_rows, _MAX_PARTITION_ROWS, partitioning
            )
            if len(indices) >= MIN_ROWS
        ]
    links = list(map_parallel(lambda indices: _find_links(encoded, indices), partitions))
    pairs, distances = (np.hstack(arrays) for arrays in zip(*links, strict=True))
    return _merge_links(pairs, distances, len(distinct_rows))[distinct_ids]


def merge_pairs(pairs: IntArray, node_count: int) -> IntArray:
    """Return each node's connected component, given the edges `pairs` of shape (2, edges)."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(node_count, node_count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _find_links(encoded: FloatArray, indices: IntArray) -> tuple[IntArray, FloatArray]:
    """Return the pairs of near-duplicates among `indices`, shape (2, pairs), and their distances.

    A row without a gap is still linked to neighbors as close as typical near-duplicates, because a
    missed pair leaks and a spurious one does not.
    """
    neighbors = find_neighbors(np.ascontiguousarray(encoded[:, indices]))
    counts, distances = neighbors.duplicate_counts, neighbors.distances
    is_linked = np.arange(distances.shape[1]) < counts[:, None]
    if counts.any():
        radius = 1.2 * np.median(distances[counts > 0, counts[counts > 0] - 1])
        is_linked |= distances <= radius
    pairs = np.stack([np.nonzero(is_linked)[0], neighbors.indices[is_linked]])
    return indices[pairs], distances[is_linked]


def _merge_links(pairs: IntArray, distances: FloatArray, row_count: int) -> IntArray:
    """Return connected components, dropping the longest links while one component is too large."""
    while True:
        cluster_ids = merge_pairs(pairs, row_count)
        if np.bincount(cluster_ids).max() <= MAX_CLUSTER_FRACTION * row_count:
            return cluster_ids
        is_kept = distances < np.quantile(distances, 0.9)
        pairs, distances = pairs[:, is_kept], distances[is_kept]
