"""Raw outputs for modified copies of fixed rows: the interface and its generic implementation."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from core.arrays import FloatArray, IntArray
from core.parallel import make_row_slices

MAX_BATCH_CELLS = 500_000
TIE_DECIMALS = 12
"""Incremental updates are rounded to this, so that equivalent rows have exactly equal outputs."""


class Perturber(ABC):
    """Holds rows `x` of shape (rows, features), and the state that their perturbations share."""

    @abstractmethod
    def predict_replaced(self, slots: IntArray, replacements: FloatArray) -> FloatArray:
        """Return shape (rows * variants, outputs), with some features replaced in each variant.

        `replacements` has shape (rows, replaced features, variants). `slots[feature]` is the
        feature's index on its second axis, or -1 if the feature keeps its value.
        """

    @abstractmethod
    def predict_paths(
        self, origins: FloatArray, switch_steps: IntArray, step_count: int
    ) -> FloatArray:
        """Return shape (rows * paths * step_count, outputs), from each origin to each row.

        `origins` and `switch_steps` have shape (paths, features). A feature has the origin's
        value before step `switch_steps[path, feature]`, and the row's from that step on.
        """


class BatchPerturber(Perturber):
    """Builds every modified row and predicts it in full, which works for any model."""

    def __init__(self, predict_raw: Callable[[FloatArray], FloatArray], x: FloatArray) -> None:
        self._predict_raw, self._x = predict_raw, np.asarray(x, float)

    def predict_replaced(self, slots: IntArray, replacements: FloatArray) -> FloatArray:
        replaced_features, variant_count = np.flatnonzero(slots >= 0), replacements.shape[2]

        def build_batch(row_slice: slice) -> FloatArray:
            batch = np.repeat(self._x[row_slice, None], variant_count, axis=1)
            batch[:, :, replaced_features] = replacements[row_slice][
                :, slots[replaced_features]
            ].transpose(0, 2, 1)
            return batch

        return self._predict_batches(build_batch, variant_count)

    def predict_paths(
        self, origins: FloatArray, switch_steps: IntArray, step_count: int
    ) -> FloatArray:
        is_switched = switch_steps[:, None] <= np.arange(step_count)[:, None]

        def build_batch(row_slice: slice) -> FloatArray:
            return np.where(is_switched, self._x[row_slice, None, None], origins[:, None])

        return self._predict_batches(build_batch, len(origins) * step_count)

    def _predict_batches(
        self, build_batch: Callable[[slice], FloatArray], copy_count: int
    ) -> FloatArray:
        row_count, feature_count = self._x.shape
        batch_size = max(1, MAX_BATCH_CELLS // (copy_count * feature_count))
        batches = map(build_batch, make_row_slices(row_count, batch_size))
        return np.vstack([self._predict_raw(batch.reshape(-1, feature_count)) for batch in batches])
