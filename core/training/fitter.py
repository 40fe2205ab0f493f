"""Fits preprocessing, class balancing and a learner on a subset of the rows of a dataset."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.task_registry import get_task
from core.learners.base import DataShape, Learner, Params
from core.learners.training_data import TrainingData
from core.models.raw_model import RawModel
from core.preprocessing.dataset import Dataset
from core.preprocessing.fold_preprocessing import (
    FoldPreprocessing,
    apply_preprocessing,
    fit_preprocessing,
)
from core.progress import Progress
from core.training.class_balancing import balance_classes
from core.training.config import BalancingMethod, TrainingConfig

MAX_CACHED_CELLS = 25_000_000
"""The cache size, in cells of `x`, above which the oldest preprocessed row sets are evicted."""


class Fitter:
    """Fits learners on row subsets, and caches the preprocessing and balancing of each subset."""

    def __init__(
        self, dataset: Dataset, training_config: TrainingConfig, balancing: BalancingMethod
    ) -> None:
        self.dataset, self.training_config, self.balancing = dataset, training_config, balancing
        self.task = get_task(dataset.target_encoding)
        self._cache: dict[int, tuple[IntArray, FoldPreprocessing, TrainingData]] = {}
        self._lock = threading.Lock()
        # A candidate that does not converge is ranked by its score like any other.
        warnings.filterwarnings("ignore", module="sklearn", message=".*(converge|Maximum iter)")

    def get_data_shape(self, row_count: int) -> DataShape:
        """Return the shape of a training set with `row_count` rows of the dataset."""
        return DataShape(row_count, len(self.dataset.features), len(self.dataset.classes))

    def fit(
        self,
        learner: Learner,
        row_indices: IntArray,
        param_group: Sequence[Params],
        progress: Progress,
    ) -> Iterator[RawModel]:
        """Fit `learner` on `row_indices`, and yield a raw model per candidate in `param_group`.

        The preprocessing is fused into each model, so it accepts rows of `dataset.x`. If the rows
        have a single class, the baseline model is yielded for every candidate.
        """
        progress.check_cancelled()
        preprocessing, training_data = self._prepare_training_data(row_indices, progress)
        if training_data.y.min() == training_data.y.max():
            yield from [self.task.fit_baseline(self.dataset, row_indices)] * len(param_group)
            return
        for raw_model in learner.fit(training_data, param_group, progress):
            yield raw_model.fuse_preprocessing(preprocessing, self.dataset.features)

    def fit_out_of_bag(
        self, learner: Learner, row_indices: IntArray, params: Params, progress: Progress
    ) -> tuple[RawModel, FloatArray | None]:
        """Return the raw model fitted on `row_indices`, and its out-of-bag probabilities or
        None.
        """
        preprocessing, training_data = self._prepare_training_data(row_indices, progress)
        raw_model, probabilities = learner.fit_out_of_bag(training_data, params, progress)
        return raw_model.fuse_preprocessing(preprocessing, self.dataset.features), probabilities

    def _prepare_training_data(
        self, row_indices: IntArray, progress: Progress
    ) -> tuple[FoldPreprocessing, TrainingData]:
        with self._lock:
            # The entry references `row_indices`, so no other array can reuse its `id`.
            if entry := self._cache.get(id(row_indices)):
                return entry[1:]
            while (
                sum(cached_data.x.size for *_key, cached_data in self._cache.values())
                > MAX_CACHED_CELLS
            ):
                del self._cache[next(iter(self._cache))]
        dataset = self.dataset
        x = np.ascontiguousarray(dataset.x[row_indices])
        preprocessing = fit_preprocessing(dataset.features, x)
        training_data = TrainingData(
            dataset.features,
            apply_preprocessing(preprocessing, x),
            dataset.y[row_indices],
            len(dataset.classes),
            self.training_config.seed,
            progress=progress.make_silent(),
        )
        training_data = replace(
            training_data,
            resampling=balance_classes(training_data, self.balancing, self.training_config),
        )
        with self._lock:
            self._cache[id(row_indices)] = (row_indices, preprocessing, training_data)
        return preprocessing, training_data
