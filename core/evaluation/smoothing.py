"""Expected confusion counts at every threshold, under a two-parameter calibration.

The best threshold on observed counts fits their noise, which overstates F1 and understates cost.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import FloatArray
from core.evaluation.predictions import PredictionSet
from core.evaluation.threshold_sweep import ThresholdSweep
from core.models.calibration import SigmoidCalibrator

_MAX_BINS = 4000
_HALF_WEIGHT_ROWS = 1000
"""With this many rows in the smaller class, observed and expected counts weigh equally."""


@dataclass(frozen=True, eq=False)
class ExpectedCounts:
    """One value per entry of a sweep, from no predicted positive to all."""

    true_positives: FloatArray
    false_positives: FloatArray

    @property
    def false_negatives(self) -> FloatArray:
        return cast(FloatArray, self.true_positives[-1] - self.true_positives)

    def compute_f_score(self, beta: float = 1) -> FloatArray:
        """Return the F-beta score of each entry."""
        weighted_true_positives = (1 + beta**2) * self.true_positives
        weighted_errors = beta**2 * self.false_negatives + self.false_positives
        return cast(
            FloatArray,
            weighted_true_positives / np.maximum(weighted_true_positives + weighted_errors, 1e-9),
        )


def smooth_counts(
    validation: PredictionSet, positive_class: int, sweep: ThresholdSweep
) -> ExpectedCounts:
    """Return the counts expected of `sweep`, by a sigmoid fitted to the `validation` log-odds.

    Observed counts gain weight with the rows, because a sigmoid's misfit then exceeds their noise.
    """
    is_positive = validation.y_true == positive_class
    minority_count = min(is_positive.sum(), (~is_positive).sum())
    # A leaf of one class has infinite log-odds, which would outweigh every other row.
    min_probability = min(0.01, max(minority_count, 1) / len(is_positive) / 20)

    def compute_log_odds(probabilities: FloatArray) -> FloatArray:
        clipped = probabilities.clip(min_probability, 1 - min_probability)
        return cast(FloatArray, np.log(clipped / (1 - clipped)))

    def fit_sigmoid() -> SigmoidCalibrator:
        # Binned, because this may run on the GUI thread for a million rows.
        observed_sweep = validation.get_sweep(positive_class)
        edges = np.unique(
            np.linspace(0, len(observed_sweep.true_positives) - 1, _MAX_BINS + 1).astype(int)
        )
        log_odds = compute_log_odds(
            observed_sweep.min_probabilities[(edges[:-1] + edges[1:] + 1) // 2]
        )
        counts = np.append(
            np.diff(observed_sweep.true_positives[edges]),
            np.diff(observed_sweep.false_positives[edges]),
        )
        labels = np.repeat([1.0, 0.0], len(log_odds))
        return SigmoidCalibrator.fit(np.tile(log_odds, 2), labels, counts * 1.0)

    sigmoid = validation.get_or_compute((SigmoidCalibrator, positive_class), fit_sigmoid)
    rates = sigmoid.predict_proba(compute_log_odds(sweep.min_probabilities[1:]))
    expected_true_positives = np.append(0, np.cumsum(rates * np.diff(sweep.predicted_positives)))
    weight = minority_count / (minority_count + _HALF_WEIGHT_ROWS)
    true_positives = weight * sweep.true_positives + (1 - weight) * expected_true_positives
    return ExpectedCounts(true_positives, sweep.predicted_positives - true_positives)
