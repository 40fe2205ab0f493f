"""Predicts probabilities for rows with modified features, as model inspection requires."""

from collections.abc import Sequence

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.model import Model


class PerturbationPredictor:
    """Predicts modified copies of the fixed rows `x`, reusing state between calls."""

    def __init__(self, model: Model, x: FloatArray) -> None:
        self._model, self._x = model, x
        self._perturber = model.raw_model.create_perturber(x)

    def predict_on_grid(
        self, feature_indices: Sequence[int], grid_values: FloatArray
    ) -> FloatArray:
        """Return probabilities of shape (rows, variants, classes).

        `grid_values` has shape (rows, len(feature_indices), variants), and replaces the values of
        those features.
        """
        row_count, variant_count = len(self._x), grid_values.shape[2]
        # Tree traversal finds a threshold by binary search in the first feature's variants.
        order = np.argsort(grid_values[:, 0], axis=1, kind="stable")
        grid_values = np.take_along_axis(grid_values, order[:, None], axis=2).astype(float)
        slots = np.full(self._x.shape[1], -1)
        slots[list(feature_indices)] = np.arange(len(feature_indices))
        raw_scores = self._perturber.predict_replaced(slots, grid_values)
        sorted_probabilities = self._model.compute_probabilities(raw_scores).reshape(
            row_count, variant_count, -1
        )
        probabilities = np.empty_like(sorted_probabilities)
        probabilities[np.arange(row_count)[:, None], order] = sorted_probabilities
        return probabilities

    def predict_on_paths(self, baselines: FloatArray, switch_steps: IntArray) -> FloatArray:
        """Return probabilities of shape (rows, paths, steps, classes), from baselines to rows.

        Step 0 is the baseline. A feature takes the row's value from step `switch_steps[path,
        feature]` on.
        """
        step_count = int(switch_steps.max()) + 1
        raw_scores = self._perturber.predict_paths(baselines, switch_steps, step_count)
        return self._model.compute_probabilities(raw_scores).reshape(
            len(self._x), len(baselines), step_count, -1
        )
