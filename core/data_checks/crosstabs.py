"""Cross-tabulates a column against the target and measures its univariate predictive strength."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.io.table import Column

_MAX_BIN_COUNT = 48
PERFECT_STRENGTH, HIGH_STRENGTH, MODERATE_STRENGTH = 0.998, 0.9, 0.7
"""Strength thresholds, as 2 * AUC - 1: 0 is a random ranking and 1 is a perfect one."""


@dataclass(frozen=True, eq=False)
class TargetSample:
    target_name: str
    classes: tuple[str, ...]
    row_indices: IntArray
    y: IntArray

    def sample_rows(self, max_row_count: int) -> "TargetSample":
        """Return a reproducible sample of at most `max_row_count` rows."""
        indices = sample_rows(np.arange(len(self.y)), max_row_count)
        return replace(self, row_indices=self.row_indices[indices], y=self.y[indices])


@dataclass(frozen=True, eq=False)
class Crosstab:
    """Row counts by bin and class. Numeric columns are binned; the last bin is missing values."""

    column: Column
    row_count: int
    counts: IntArray
    strength: float

    @property
    def correct_count(self) -> int:
        """The number of rows that belong to the most frequent class of their bin."""
        return int(self.counts.max(axis=1).sum())


def make_tabulator(target: TargetSample) -> Callable[[Column], Crosstab]:
    """Return a function that counts any column of the table by class, over the rows of `target`."""
    half_ids = np.random.default_rng(1).integers(0, 2, len(target.y))
    return partial(
        _build_crosstab,
        row_indices=target.row_indices,
        y=target.y,
        half_ids=half_ids,
        class_count=len(target.classes),
    )


def _build_crosstab(
    column: Column, row_indices: IntArray, y: IntArray, half_ids: IntArray, class_count: int
) -> Crosstab:
    values = column.values[row_indices]
    is_missing = np.isnan(values)
    if column.labels:
        bin_count, bin_indices = len(column.labels), np.where(is_missing, 0, values).astype(np.intp)
    else:
        edges = _make_bin_edges(column, values[~is_missing], y[~is_missing], class_count)
        bin_count, bin_indices = (
            len(edges),
            np.maximum(np.searchsorted(edges, values, "right") - 1, 0),
        )
    bin_indices[is_missing] = bin_count
    cell_indices = (half_ids * (bin_count + 1) + bin_indices) * class_count + y
    half_counts = np.bincount(cell_indices, minlength=2 * (bin_count + 1) * class_count).reshape(
        2, bin_count + 1, class_count
    )
    counts = half_counts.sum(axis=0)
    strength, first_half_strength, second_half_strength = _compute_strengths(
        np.array([counts, *half_counts]), np.array([counts, *half_counts[::-1]])
    )
    if strength < PERFECT_STRENGTH or (column.labels and bin_count > len(y) / 10):
        # In-sample rates are optimistic, most of all in small bins, so each half scores the other.
        strength = (first_half_strength + second_half_strength) / 2
    return Crosstab(column, len(y), counts, strength)


def _make_bin_edges(
    column: Column, values: FloatArray, y: IntArray, class_count: int
) -> FloatArray:
    """Return each bin's lower edge. Class minimums are edges, to preserve a perfect separation."""
    unique_values, counts = column.value_counts
    bin_count = min(_MAX_BIN_COUNT, max(2, len(values) // 10))
    if len(unique_values) <= bin_count:
        return unique_values
    cumulative_counts = np.cumsum(counts)
    starts = np.searchsorted(
        cumulative_counts, np.arange(bin_count) * cumulative_counts[-1] / bin_count, "right"
    )
    class_minimums = np.full(class_count, np.inf)
    np.minimum.at(class_minimums, y, values)
    mode_index = int(counts.argmax())
    edges = [
        unique_values[starts],
        unique_values[mode_index : mode_index + 2],
        class_minimums[np.isfinite(class_minimums)],
    ]
    return np.unique(np.concatenate(edges))


def _compute_strengths(train_counts: IntArray, test_counts: IntArray) -> list[float]:
    """Return the one-vs-rest strength of each layer, averaged over the classes.

    Both arrays have shape (layers, bins, classes). The class rates of `train_counts` rank the rows
    of `test_counts`.
    """
    class_counts = train_counts.sum(axis=1, keepdims=True)
    class_fractions = class_counts / np.maximum(1, class_counts.sum(axis=2, keepdims=True))
    rates = (train_counts + 0.01 * class_fractions) / (
        train_counts.sum(axis=2, keepdims=True) + 0.01
    )
    order, layer_indices = (
        rates.argsort(axis=1, kind="stable"),
        np.arange(len(test_counts))[:, None, None],
    )
    positives = test_counts[layer_indices, order, np.arange(test_counts.shape[2])].astype(float)
    negatives = test_counts.sum(axis=2)[layer_indices, order] - positives
    positive_counts = positives.sum(axis=1)
    pair_counts = positive_counts * negatives.sum(axis=1)
    concordant_pairs = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    # Small classes get less weight, because a random column often separates a few rows.
    weights = np.minimum(positive_counts, 30) * (pair_counts > 0)
    weighted_sums = (weights * (2 * concordant_pairs / np.maximum(pair_counts, 1) - 1)).sum(axis=1)
    return cast(list[float], (weighted_sums / np.maximum(weights.sum(axis=1), 1)).tolist())
