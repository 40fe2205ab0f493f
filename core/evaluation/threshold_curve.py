"""The cost, or F1 if the policy has no costs, as a function of the threshold."""

from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.decision_rule import DecisionPolicy, format_threshold
from core.evaluation.predictions import PredictionSet
from core.evaluation.smoothing import smooth_counts
from core.evaluation.threshold_sweep import ThresholdSweep
from core.formatting import format_amount, format_fixed, format_percent
from core.i18n import _

NEAR_BEST_TOLERANCE = 0.03
BIN_COUNT = 40
_STEP_COUNT = 400


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """A curve on a grid that is small enough for fast redraws and includes the best threshold."""

    is_cost_based: bool
    sweep: ThresholdSweep
    sweep_values: FloatArray
    """The cost or the F1 of every entry of the sweep."""
    thresholds: FloatArray
    values: FloatArray
    smoothed_values: FloatArray
    near_best_range: tuple[float, float]
    """The contiguous thresholds within `NEAR_BEST_TOLERANCE` of the best smoothed value."""
    positive_counts: IntArray
    """The positive row count in each of `BIN_COUNT` equal-width probability bins."""
    negative_counts: IntArray

    @classmethod
    def from_predictions(
        cls, predictions: PredictionSet, positive_class: int, policy: DecisionPolicy
    ) -> "ThresholdCurve":
        """Return the cost curve if `policy.has_costs`, otherwise the F1 curve."""
        is_cost_based, sweep = policy.has_costs, predictions.get_sweep(positive_class)
        costs = policy.compute_cost(
            sweep.true_positives, sweep.false_negatives, sweep.false_positives
        )
        sweep_values = costs if is_cost_based else sweep.compute_f_score()
        expected_counts = smooth_counts(predictions, positive_class, sweep)
        smoothed_values = (
            policy.compute_cost(
                expected_counts.true_positives,
                expected_counts.false_negatives,
                expected_counts.false_positives,
            )
            if is_cost_based
            else expected_counts.compute_f_score()
        )
        losses = smoothed_values if is_cost_based else -smoothed_values
        best_index = int(losses.argmin())
        worse_indices = np.flatnonzero(
            losses > losses[best_index] + NEAR_BEST_TOLERANCE * abs(losses[best_index])
        )
        first_index = worse_indices[worse_indices < best_index].max(initial=-1) + 1
        last_index = worse_indices[worse_indices > best_index].min(initial=len(losses)) - 1
        probabilities = np.append(sweep.min_probabilities, 0).clip(0, 1)
        thresholds = np.union1d(
            np.linspace(0, 1, _STEP_COUNT + 1), [min(sweep.get_threshold(best_index), 1)]
        )
        indices = sweep.find_indices(thresholds)
        edge_indices = np.append(sweep.find_indices(np.arange(BIN_COUNT) / BIN_COUNT), 0)
        return cls(
            is_cost_based,
            sweep,
            sweep_values,
            thresholds,
            sweep_values[indices],
            smoothed_values[indices],
            (float(probabilities[last_index + 1]), float(probabilities[first_index])),
            -np.diff(sweep.true_positives[edge_indices]),
            -np.diff(sweep.false_positives[edge_indices]),
        )

    def get_value(self, threshold: float) -> float:
        """Return the observed cost or F1 at `threshold`."""
        return float(self.sweep_values[self.sweep.find_index(threshold)])

    def compute_y_range(self) -> tuple[float, float]:
        """Return the y-axis limits.

        The cost axis is capped: with a rare class, the all-positive cost would flatten the curve.
        """
        if not self.is_cost_based:
            return 0.0, 1.08 * float(max(self.values.max(), self.smoothed_values.max())) or 1.0
        all_negative_cost, all_positive_cost = self.sweep_values[[0, -1]].tolist()
        low = min(float(self.values.min()), float(self.smoothed_values.min()), all_negative_cost)
        high = max(float(self.values.max()), all_negative_cost)
        high = min(
            high,
            low + max(4 * (min(all_negative_cost, all_positive_cost) - low), 0.03 * (high - low)),
        )
        span = high - low or 1.0
        return max(low - 0.1 * span, min(low, 0)), low + 1.08 * span

    def format_value(self, value: float) -> str:
        """Return `value` formatted as a cost or as an F1 score."""
        return format_amount(value) if self.is_cost_based else format_fixed(value, 2)

    def get_axis_label(self) -> str:
        """Return the translated y-axis label."""
        return _("Total cost") if self.is_cost_based else _("F1")

    def get_title(self) -> str:
        """Return the translated chart title."""
        if self.is_cost_based:
            return _("Total cost at each threshold")
        return _("Balance of misses and false alarms (F1)")

    def get_baselines(self) -> list[tuple[float, str]]:
        """Return `(value, label)` for each constant prediction, by descending value.

        The all-negative prediction has no F1, so only a cost curve includes it.
        """
        baselines = [(float(self.sweep_values[-1]), _("Flag everyone: {cost}"))]
        if self.is_cost_based:
            baselines.append((float(self.sweep_values[0]), _("Flag no one: {cost}")))
        return [
            (value, pattern.format(cost=self.format_value(value)))
            for value, pattern in sorted(baselines)[::-1]
        ]

    def describe_near_best(self) -> str:
        """Return the translated label of `near_best_range`."""
        pattern = (
            _("Within {share} of the lowest cost")
            if self.is_cost_based
            else _("Within {share} of the best")
        )
        return pattern.format(share=format_percent(NEAR_BEST_TOLERANCE))

    def describe_threshold(self, threshold: float) -> str:
        """Return a sentence with the cost or F1 at `threshold`."""
        pattern = (
            _("Flagging from {threshold} costs {cost}.")
            if self.is_cost_based
            else _("Flagging from {threshold} gives an F1 of {f1}.")
        )
        formatted_value = self.format_value(self.get_value(threshold))
        return pattern.format(
            threshold=format_threshold(threshold), cost=formatted_value, f1=formatted_value
        )
