"""Assigns rows to folds: stratified at random, by group, or in time order."""

import warnings
from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray

DEFAULT_FOLD_COUNT, DEFAULT_TEST_FRACTION = 5, 0.2


@dataclass(frozen=True, eq=False)
class Fold:
    """The dataset row indices of one cross-validation fold."""

    train_indices: IntArray
    validation_indices: IntArray


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits subsets of a dataset's rows. Each array field has one entry per dataset row."""

    y: IntArray
    group_ids: IntArray | None = None
    times: FloatArray | None = None

    def make_holdout_mask(self, row_indices: IntArray, fraction: float, seed: int) -> BoolArray:
        """Return a mask of about `fraction` of `row_indices`: the latest, or else stratified."""
        if self.times is not None:
            times = self.times[row_indices]
            cutoff_time = np.sort(times)[
                min(round(len(row_indices) * (1 - fraction)), len(row_indices) - 1)
            ]
            return cast(
                BoolArray,
                times >= cutoff_time if cutoff_time > times.min() else times > cutoff_time,
            )
        return self._draw_stratified_quantiles(row_indices, seed) < fraction

    def sample_stratified(self, row_indices: IntArray, size: int, seed: int) -> IntArray:
        """Return a stratified sample of about `size` of `row_indices`, ignoring groups and time."""
        return row_indices[
            Splitter(self.y).make_holdout_mask(row_indices, size / len(row_indices), seed)
        ]

    def make_folds(self, row_indices: IntArray, fold_count: int, seed: int) -> tuple[Fold, ...]:
        """Return up to `fold_count` folds. Groups and equal times are never separated."""
        if self.times is not None:
            return self._make_time_series_folds(row_indices, fold_count)
        if self.group_ids is not None:
            fold_ids = (self._draw_stratified_quantiles(row_indices, seed) * fold_count).astype(int)
        elif fold_count > np.bincount(self.y[row_indices]).max():
            fold_ids = np.random.default_rng(seed).permutation(len(row_indices)) % fold_count
        else:
            fold_ids = self._assign_stratified_folds(row_indices, fold_count, seed)
        return _build_folds(row_indices, fold_ids)

    def make_leave_one_out_folds(self, row_indices: IntArray) -> tuple[Fold, ...]:
        """Return one fold per row, or per group if there are groups."""
        return _build_folds(
            row_indices, row_indices if self.group_ids is None else self.group_ids[row_indices]
        )

    def _assign_stratified_folds(
        self, row_indices: IntArray, fold_count: int, seed: int
    ) -> IntArray:
        from sklearn.model_selection import StratifiedKFold

        # The split's findings already report a class with fewer rows than `fold_count`.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        fold_ids = np.empty(len(row_indices), int)
        k_fold = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
        for fold_id, (_train_indices, validation_indices) in enumerate(
            k_fold.split(row_indices, self.y[row_indices])
        ):
            fold_ids[validation_indices] = fold_id
        return fold_ids

    def _make_time_series_folds(self, row_indices: IntArray, fold_count: int) -> tuple[Fold, ...]:
        """Return expanding-window folds, each trained on all earlier periods."""
        assert self.times is not None
        times, fold_size = self.times[row_indices], max(len(row_indices) // (fold_count + 1), 1)
        starts = np.maximum(len(row_indices) - fold_size * np.arange(fold_count, 0, -1), 0)
        edges = np.unique(np.sort(times)[starts])
        period_ids = np.searchsorted(edges[edges > times.min()], times, "right")
        return tuple(
            Fold(row_indices[period_ids < period_id], row_indices[period_ids == period_id])
            for period_id in range(1, period_ids.max() + 1)
        )

    def _draw_stratified_quantiles(self, row_indices: IntArray, seed: int) -> FloatArray:
        """Return a random quantile from 0 to 1 per row, equal within a group.

        The groups of each class are shuffled, and each spans an interval proportional to its row
        count. A group with several classes belongs to its least frequent class.
        """
        y = self.y[row_indices]
        group_ids = np.arange(len(row_indices))
        if self.group_ids is not None:
            group_ids = np.unique(self.group_ids[row_indices], return_inverse=True)[1]
        group_sizes = np.bincount(group_ids)
        frequency_ranks = np.argsort(np.argsort(np.bincount(y), kind="stable"))[y]
        group_strata = np.full(len(group_sizes), frequency_ranks.max())
        np.minimum.at(group_strata, group_ids, frequency_ranks)
        shuffled_groups = np.random.default_rng(seed).permutation(len(group_sizes))
        quantiles = np.empty(len(group_sizes))
        for stratum in np.unique(group_strata):
            stratum_groups = shuffled_groups[group_strata[shuffled_groups] == stratum]
            cumulative_sizes = np.cumsum(group_sizes[stratum_groups])
            quantiles[stratum_groups] = (
                cumulative_sizes - group_sizes[stratum_groups] / 2
            ) / cumulative_sizes[-1]
        return quantiles[group_ids]


def _build_folds(row_indices: IntArray, fold_ids: IntArray) -> tuple[Fold, ...]:
    """Return one fold per unique value of `fold_ids`, or `()` if there are fewer than two."""
    folds = tuple(
        Fold(row_indices[fold_ids != fold_id], row_indices[fold_ids == fold_id])
        for fold_id in np.unique(fold_ids)
    )
    return folds if len(folds) > 1 else ()
