"""Tests whether pairs of related rows resemble each other more than control pairs do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray, IntArray
from core.io.table import Column
from core.preprocessing.dependence import DependenceEvidence
from core.preprocessing.row_distances import compute_cell_distances, encode_rows

MAX_PAIRS = 2000
MIN_PAIRS = 12
MIN_GROUPS_PER_CLASS = 3
MIN_Z = 3.7
"""One-sided p = 0.0001, because several groupings are tried on each table."""
SUPPORTING_Z = 2.6
"""One-sided p = 0.005, for a test that counts only together with another."""


@dataclass(frozen=True, eq=False)
class LabeledRows:
    """The rows of a table that have a target value. Pairs are indices into these."""

    features: Sequence[Column]
    row_indices: IntArray
    y: IntArray


@dataclass(frozen=True)
class PairSimilarity:
    """The mean distances within related pairs and within control pairs."""

    related_distance: float
    control_distance: float
    z_score: float

    @property
    def strength(self) -> float:
        """1 if related rows are equal, 0 if they differ as much as control rows."""
        return 1 - self.related_distance / self.control_distance if self.control_distance else 0.0

    def is_significant(self, min_strength: float, min_z: float = MIN_Z) -> bool:
        """Return whether `strength >= min_strength` and `z_score >= min_z`."""
        return self.strength >= min_strength and self.z_score >= min_z


def compare_distances(related: FloatArray, control: FloatArray) -> PairSimilarity:
    """Return the two-sample z test of the distances of related pairs against those of controls."""
    if min(len(related), len(control)) < MIN_PAIRS:
        return PairSimilarity(0.0, 0.0, 0.0)
    variance = np.concatenate([related, control]).var() * (1 / len(related) + 1 / len(control))
    related_mean, control_mean = float(related.mean()), float(control.mean())
    z_score = (control_mean - related_mean) / variance**0.5 if variance else 0.0
    return PairSimilarity(related_mean, control_mean, float(z_score))


def compare_targets(y: IntArray, related: IntArray, control: IntArray) -> PairSimilarity:
    """Compare how often the targets differ. Each set of pairs has shape (2, pairs)."""
    return compare_distances(*((y[pairs[0]] != y[pairs[1]]) * 1.0 for pairs in (related, control)))


def compute_pair_distances(data: LabeledRows, *pair_sets: IntArray) -> list[FloatArray]:
    """Return the cell distances of up to `MAX_PAIRS` pairs of each set, shape (features, pairs)."""
    samples = [pairs[:, :: -(-pairs.shape[1] // MAX_PAIRS) or 1] for pairs in pair_sets]
    encoded = encode_rows(data.features, data.row_indices[np.hstack(samples)])
    distances = compute_cell_distances(encoded[:, 0], encoded[:, 1])
    return np.split(distances, np.cumsum([pairs.shape[1] for pairs in samples])[:-1], axis=1)


def compare_features(related: FloatArray, control: FloatArray) -> PairSimilarity:
    """Compare row distances, given cell distances of shape (features, pairs)."""
    return compare_distances(related.sum(axis=0), control.sum(axis=0))


def make_random_pairs(row_count: int) -> IntArray:
    """Return reproducible random indices below `row_count`, shape (2, `MAX_PAIRS`)."""
    return np.random.default_rng(0).integers(row_count, size=(2, MAX_PAIRS))


def make_evidence(target: PairSimilarity, features: PairSimilarity) -> DependenceEvidence:
    """Return the target agreement of related and control pairs, and the feature similarity."""
    return DependenceEvidence(
        1 - target.related_distance, 1 - target.control_distance, features.strength
    )
