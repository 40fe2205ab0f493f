"""Cumulative confusion counts over sorted probabilities, for fast lookup at any threshold."""

from bisect import bisect_right
from dataclasses import dataclass
from operator import neg
from typing import cast

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.evaluation.metrics import compute_threshold_counts


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """One entry per distinct threshold, from no predicted positives to all rows."""

    min_probabilities: FloatArray
    """Each entry's lowest probability that is predicted positive. Descending, starting at inf."""
    true_positives: IntArray
    false_positives: IntArray

    @classmethod
    def from_probabilities(
        cls, is_positive: BoolArray, probabilities: FloatArray
    ) -> "ThresholdSweep":
        """Return the sweep of the positive class's `probabilities`, shape (rows,)."""
        thresholds, true_positives, false_positives = compute_threshold_counts(
            is_positive, probabilities
        )
        return cls(
            np.append(np.inf, thresholds),
            np.append(0, true_positives),
            np.append(0, false_positives),
        )

    @property
    def false_negatives(self) -> IntArray:
        return cast(IntArray, self.true_positives[-1] - self.true_positives)

    @property
    def predicted_positives(self) -> IntArray:
        return self.true_positives + self.false_positives

    def compute_f_score(self, beta: float = 1) -> FloatArray:
        """Return the F-beta score of each entry."""
        true_positives, weight = self.true_positives, beta**2
        denominators = (
            (1 + weight) * true_positives + weight * self.false_negatives + self.false_positives
        )
        return cast(FloatArray, (1 + weight) * true_positives / np.maximum(denominators, 1e-9))

    def find_indices(self, thresholds: FloatArray) -> IntArray:
        """Return the result of `find_index` for each of `thresholds`."""
        return np.array([self.find_index(threshold) for threshold in thresholds])

    def find_index(self, threshold: float) -> int:
        """Return the index of the entry that predicts positive where `probability >= threshold`."""
        # np.searchsorted would copy the descending array on every move of the slider.
        return bisect_right(self.min_probabilities, -threshold, key=neg) - 1

    def get_threshold(self, index: int) -> float:
        """Return a short decimal between the probabilities of entry `index` and the next."""
        if index == len(self.true_positives) - 1:
            return 0.0
        high, low = min(self.min_probabilities[index], 1.0), self.min_probabilities[index + 1]
        midpoint = float(low + high) / 2
        candidates = (round(midpoint, decimals) for decimals in range(2, 16))
        return next(
            (candidate for candidate in candidates if low < candidate < high),
            float(np.nextafter(low, 2)),
        )


def align_sweeps(
    fold_sweep: ThresholdSweep, final_sweep: ThresholdSweep
) -> tuple[ThresholdSweep, ThresholdSweep]:
    """Return both sweeps on the union of their probabilities, scaled to `fold_sweep`'s totals."""
    probabilities = np.union1d(fold_sweep.min_probabilities, final_sweep.min_probabilities)[::-1]

    def resample_sweep(sweep: ThresholdSweep) -> ThresholdSweep:
        indices = np.searchsorted(-sweep.min_probabilities, -probabilities, "right") - 1
        true_positives, false_positives = (
            np.rint(counts[indices] * totals[-1] / max(counts[-1], 1)).astype(np.int64)
            for counts, totals in (
                (sweep.true_positives, fold_sweep.true_positives),
                (sweep.false_positives, fold_sweep.false_positives),
            )
        )
        return ThresholdSweep(probabilities, true_positives, false_positives)

    return resample_sweep(fold_sweep), resample_sweep(final_sweep)
