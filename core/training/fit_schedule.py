"""The folds, fit count and duration of a hyperparameter search, computed before any fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import IntArray
from core.learners.base import DataShape, Learner
from core.learners.registry import LEARNERS
from core.parallel import CPU_COUNT
from core.preprocessing.dataset import Dataset
from core.splitting.split import SINGLE_FOLD_MIN_ROWS, Split
from core.splitting.splitter import Fold
from core.training.config import SearchStrategy, TrainingConfig
from core.training.search_space import ParamGroup, build_param_groups

NESTED_CV_UNIT_LIMIT = 300
"""Nesting is the default below this many training rows, or groups if the dataset has them."""
MAX_NESTED_ROWS = 5000
INNER_FOLD_COUNT = 3
SEARCH_SAMPLE_SIZE = 30_000
MIN_SAMPLE_POSITIVES = 300
"""The sample grows to at most 5 * `SEARCH_SAMPLE_SIZE` rows to expect this many positives."""
HALVING_FACTOR = 3
MIN_HALVING_ROWS = 60
"""The minimum number of training rows in a halving round, divided by the class count."""


@dataclass(frozen=True, eq=False)
class SearchFolds:
    """The folds on which candidates are compared. All learners of a run share them."""

    folds: tuple[Fold, ...]
    row_count: int
    is_sampled: bool
    """Whether `folds` cover only a sample, so the best candidate is refitted on the split's."""
    inner_folds: tuple[tuple[Fold, ...], ...]
    """The inner folds of each outer fold under nested cross-validation; otherwise empty."""


def build_search_folds(
    dataset: Dataset, split: Split, training_config: TrainingConfig
) -> SearchFolds:
    """Return the folds of `split` or, for a large dataset, those of a stratified sample."""
    train_indices, folds, seed = split.train_indices, split.all_folds, split.config.seed
    sample_size = _compute_sample_size(dataset, train_indices)
    sample_folds = (
        split.splitter.make_folds(
            split.splitter.sample_stratified(train_indices, sample_size, seed),
            INNER_FOLD_COUNT,
            seed,
        )
        if sample_size
        else ()
    )
    is_nested = training_config.is_nested
    if is_nested is None:
        is_small = (
            dataset.count_groups(train_indices) < NESTED_CV_UNIT_LIMIT
            and len(train_indices) <= MAX_NESTED_ROWS
        )
        is_nested = is_small and not split.config.is_leave_one_out
    inner_folds = []
    for fold in folds if is_nested else ():
        inner_indices = (
            split.splitter.sample_stratified(fold.train_indices, sample_size, seed)
            if sample_size
            else fold.train_indices
        )
        inner_folds.append(split.splitter.make_folds(inner_indices, INNER_FOLD_COUNT, seed))
    return SearchFolds(
        sample_folds or folds,
        sample_size if sample_folds else len(train_indices),
        bool(sample_folds),
        tuple(inner_folds),
    )


def _compute_sample_size(dataset: Dataset, row_indices: IntArray) -> int:
    """Return the sample size for the search, or 0 if it uses all of `row_indices`."""
    positive_fraction = max(float(np.mean(dataset.y[row_indices] == dataset.positive_class)), 1e-9)
    sample_size = int(
        np.clip(
            MIN_SAMPLE_POSITIVES / positive_fraction, SEARCH_SAMPLE_SIZE, 5 * SEARCH_SAMPLE_SIZE
        )
    )
    return sample_size if len(row_indices) > max(SINGLE_FOLD_MIN_ROWS, 1.5 * sample_size) else 0


def compute_halving_fractions(
    candidate_count: int, row_count: int, class_count: int
) -> list[float]:
    """Return the ascending fractions of the training rows that successive halving uses per round.

    The last round, which uses all rows, is not included.
    """
    fractions: list[float] = []
    fraction = 1 / HALVING_FACTOR
    while candidate_count * fraction > 1 and row_count * fraction >= MIN_HALVING_ROWS * class_count:
        fractions.insert(0, fraction)
        fraction /= HALVING_FACTOR
    return fractions


@dataclass(frozen=True, eq=False)
class FitSchedule:
    """The candidates of one learner, with the fit count and the estimated seconds of each phase."""

    learner: Learner
    param_groups: Sequence[ParamGroup]
    is_nested: bool
    fit_count: int
    search_seconds: float
    nested_seconds: float
    refit_seconds: float
    """The time to fit the best candidate on the split's folds after a search on a sample."""
    final_seconds: float

    @property
    def candidate_count(self) -> int:
        return sum(map(len, self.param_groups))

    @property
    def total_seconds(self) -> float:
        return self.search_seconds + self.nested_seconds + self.refit_seconds + self.final_seconds


def build_fit_schedule(
    learner_name: str,
    dataset: Dataset,
    split: Split,
    training_config: TrainingConfig,
    search_folds: SearchFolds,
) -> FitSchedule:
    """Return the candidates, fit count and estimated durations for tuning `learner_name`."""
    learner, feature_count, class_count = (
        LEARNERS[learner_name],
        len(dataset.features),
        len(dataset.classes),
    )
    all_groups = build_param_groups(
        learner, training_config, DataShape(search_folds.row_count, feature_count, class_count)
    )
    candidate_count = sum(map(len, all_groups))
    # The speedup is sublinear in the core count, because part of every fit holds the GIL.
    speedup = CPU_COUNT**0.6

    def estimate_seconds(param_groups: Sequence[ParamGroup], row_count: float) -> float:
        return sum(
            learner.estimate_fit_seconds(
                DataShape(int(row_count), feature_count, class_count), param_group
            )
            for param_group in param_groups
        )

    def estimate_search(folds: Sequence[Fold]) -> tuple[int, float]:
        is_halving = training_config.search_strategy is SearchStrategy.HALVING and bool(folds)
        fractions = (
            compute_halving_fractions(candidate_count, len(folds[0].train_indices), class_count)
            if is_halving
            else []
        )
        fit_count, seconds = 0, 0.0
        for round_index, fraction in enumerate([*fractions, 1.0]):
            remaining_groups = all_groups[:: HALVING_FACTOR**round_index]
            fit_count += len(remaining_groups) * len(folds)
            seconds += (
                sum(
                    estimate_seconds(remaining_groups, fraction * len(fold.train_indices))
                    for fold in folds
                )
                / speedup
            )
        return fit_count, seconds

    fit_count, search_seconds = estimate_search(search_folds.folds)
    is_nested = bool(search_folds.inner_folds) and candidate_count > 1
    inner_estimates = [estimate_search(folds) for folds in search_folds.inner_folds if is_nested]
    refit_folds = split.all_folds if search_folds.is_sampled else ()
    return FitSchedule(
        learner,
        all_groups,
        is_nested,
        fit_count + sum(estimate[0] for estimate in inner_estimates) + len(refit_folds) + 1,
        search_seconds,
        sum(estimate[1] for estimate in inner_estimates),
        sum(estimate_seconds(all_groups[-1:], len(fold.train_indices)) for fold in refit_folds)
        / speedup,
        estimate_seconds(all_groups[-1:], len(split.train_indices)) / speedup,
    )
