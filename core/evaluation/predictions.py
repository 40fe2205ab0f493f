"""A model's predicted probabilities on the training, validation or test rows."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.caching import KeyedCacheMixin, cached_property
from core.evaluation.fold_scores import compute_cv_score, make_fold_slices, select_ranking_slices
from core.evaluation.metrics import Metric
from core.evaluation.threshold_sweep import ThresholdSweep
from core.formatting import format_count
from core.i18n import _
from core.models.model import Model
from core.preprocessing.dataset import Dataset


class DataSubset(StrEnum):
    VALIDATION = "validation"
    TRAINING = "training"
    TEST = "test"


@dataclass(frozen=True, eq=False)
class ModelSubset:
    """A model and the indices of the dataset rows that it predicts."""

    model: Model
    row_indices: IntArray


@dataclass(frozen=True, eq=False)
class PredictionSet(KeyedCacheMixin):
    """Predictions for one data subset. Immutable and long-lived, so its identity is a cache key."""

    dataset: Dataset
    subset: DataSubset
    model_subsets: tuple[ModelSubset, ...]
    """One per fold for validation rows; otherwise the final model alone."""
    stored_probabilities: FloatArray | None = None

    @cached_property
    def row_indices(self) -> IntArray:
        return np.concatenate([model_subset.row_indices for model_subset in self.model_subsets])

    @cached_property
    def y_true(self) -> IntArray:
        return self.dataset.y[self.row_indices]

    @cached_property
    def unit_ids(self) -> IntArray | None:
        """Each row's group or time block. None where the rows are independent."""
        return self.dataset.get_unit_ids(self.row_indices)

    @property
    def fold_slices(self) -> list[slice]:
        """The slice of `row_indices`, `y_true` and `probabilities` for each of `model_subsets`."""
        return make_fold_slices(
            [len(model_subset.row_indices) for model_subset in self.model_subsets]
        )

    @property
    def probabilities(self) -> FloatArray:
        """Shape (rows, classes). Computed on first access, which belongs on a worker thread."""
        return (
            self._computed_probabilities
            if self.stored_probabilities is None
            else self.stored_probabilities
        )

    @cached_property
    def _computed_probabilities(self) -> FloatArray:
        x = self.dataset.x
        return np.vstack(
            [
                model_subset.model.predict_proba(x[model_subset.row_indices])
                for model_subset in self.model_subsets
            ]
        )

    def get_sweep(self, positive_class: int) -> ThresholdSweep:
        """Return the cached threshold sweep of `positive_class` over all rows."""
        return self.get_or_compute(
            (ThresholdSweep, positive_class),
            lambda: ThresholdSweep.from_probabilities(
                self.y_true == positive_class, self.probabilities[:, positive_class]
            ),
        )

    def compute_score(self, metric: Metric) -> float:
        """Return `metric` on these rows. A ranking metric is averaged over the folds."""
        return self.get_or_compute(
            metric, lambda: self.score_probabilities(metric, self.probabilities)
        )

    def score_probabilities(self, metric: Metric, probabilities: FloatArray) -> float:
        """Return the result of `compute_score` for other `probabilities` of the same rows."""
        is_time_split = self.dataset.times is not None
        return compute_cv_score(
            metric,
            self.y_true,
            probabilities,
            self.dataset.positive_class,
            self.fold_slices,
            is_time_split,
        )

    def get_ranking_slices(self, y_true: IntArray | BoolArray) -> list[slice]:
        """Return the slices of `row_indices` within which the classes of `y_true` can be ranked."""
        return select_ranking_slices(y_true, self.fold_slices, self.dataset.times is not None)

    def get_title(self) -> str:
        """Return the translated name of the subset, with its row count."""
        pattern = {
            DataSubset.VALIDATION: _("Validation rows ({rows})"),
            DataSubset.TRAINING: _("Training rows ({rows})"),
            DataSubset.TEST: _("Final test rows ({rows})"),
        }[self.subset]
        return pattern.format(rows=format_count(len(self.row_indices)))
