"""Detects near-duplicate rows. A row's control is its nearest neighbor outside its cluster."""

from dataclasses import replace

import numpy as np

from core.data_checks.dependence.resemblance import (
    MIN_GROUPS_PER_CLASS,
    SUPPORTING_Z,
    LabeledRows,
    compare_features,
    compare_targets,
    compute_pair_distances,
    make_evidence,
)
from core.preprocessing.dependence import DependenceEvidence
from core.preprocessing.duplicates import hash_rows
from core.preprocessing.near_duplicates import MIN_ROWS, find_neighbors, iter_partitions
from core.preprocessing.row_distances import encode_rows

MIN_FEATURES = 3
MIN_DUPLICATE_FRACTION = 0.05
"""The fraction of rows required in addition to twice that found with every column shuffled."""
MIN_TARGET_SIMILARITY = 0.5
_MAX_REFERENCE_ROWS, _MAX_QUERY_ROWS = 2000, 800


def detect_near_duplicates(data: LabeledRows) -> DependenceEvidence | None:
    """Return evidence that rows form tight clusters whose members share the target."""
    if len(data.features) < MIN_FEATURES:
        return None
    rng = np.random.default_rng(0)
    indices = next(iter_partitions(data.features, data.row_indices, _MAX_REFERENCE_ROWS))
    hashes = hash_rows(column.values[data.row_indices[indices]] for column in data.features)
    indices = rng.permutation(indices[np.unique(hashes, return_index=True)[1]])
    if len(indices) < MIN_ROWS:
        return None
    data = replace(data, row_indices=data.row_indices[indices], y=data.y[indices])
    encoded = encode_rows(data.features, data.row_indices)
    neighbors = find_neighbors(encoded, _MAX_QUERY_ROWS)
    duplicate_counts = neighbors.duplicate_counts
    query_indices = np.flatnonzero(duplicate_counts)
    # Mutual nearest neighbors count as one pair.
    related = np.unique(
        np.sort([query_indices, neighbors.indices[query_indices, 0]], axis=0), axis=1
    )
    control = np.stack(
        [query_indices, neighbors.indices[query_indices, duplicate_counts[query_indices]]]
    )
    target_similarity = compare_targets(data.y, related, control)
    if not target_similarity.is_significant(MIN_TARGET_SIMILARITY, SUPPORTING_Z):
        return None
    # Well separated classes are tight clusters too, and holding one out would hide the class.
    clusters_per_class = np.bincount(data.y)[data.y[query_indices]] / (
        duplicate_counts[query_indices] + 1
    )
    if np.median(clusters_per_class) < MIN_GROUPS_PER_CLASS:
        return None
    # Coarse columns leave gaps between independent rows too.
    shuffled_neighbors = find_neighbors(rng.permuted(encoded, axis=1), _MAX_QUERY_ROWS)
    if np.mean(duplicate_counts > 0) < MIN_DUPLICATE_FRACTION + 2 * np.mean(
        shuffled_neighbors.duplicate_counts > 0
    ):
        return None
    feature_similarity = compare_features(*compute_pair_distances(data, related, control))
    return make_evidence(target_similarity, feature_similarity)
