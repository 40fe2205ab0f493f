"""Recall and precision goals. A goal is met only if its one-sided 95% lower bound reaches it."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.confidence_intervals import compute_variance_inflation, compute_wilson_bounds
from core.evaluation.decision_rule import (
    DecisionPolicy,
    DecisionRule,
    ThresholdStrategy,
    format_threshold,
)
from core.evaluation.predictions import DataSubset, PredictionSet
from core.evaluation.smoothing import smooth_counts
from core.evaluation.threshold_sweep import ThresholdSweep, align_sweeps
from core.findings import Finding, Severity
from core.formatting import format_count, format_percent
from core.i18n import _

GOAL_STRATEGIES = (ThresholdStrategy.MIN_RECALL, ThresholdStrategy.MIN_PRECISION)
ALPHA = 0.05


@dataclass(frozen=True)
class RateGoal:
    validation: PredictionSet
    positive_class: int
    is_recall: bool
    min_rate: float
    variance_inflation: float
    """For dependent rows, estimated where the observed rate is closest to `min_rate`."""

    @classmethod
    def from_policy(
        cls, policy: DecisionPolicy, predictions: PredictionSet, positive_class: int
    ) -> "RateGoal":
        """Return the recall or precision goal of `policy`, to be evaluated on `predictions`."""
        is_recall = policy.strategy is ThresholdStrategy.MIN_RECALL
        min_rate = policy.min_recall if is_recall else policy.min_precision
        goal = cls(predictions, positive_class, is_recall, min_rate, 1.0)
        if predictions.unit_ids is None:
            return goal
        sweep = predictions.get_sweep(positive_class)
        index = 1 + int(np.abs(goal.compute_rates(sweep)[1:] - min_rate).argmin())
        is_predicted = (
            predictions.probabilities[:, positive_class] >= sweep.min_probabilities[index]
        )
        is_positive = predictions.y_true == positive_class
        mask = is_positive if is_recall else is_predicted
        successes, unit_ids = (is_positive & is_predicted)[mask], predictions.unit_ids[mask]
        return replace(
            goal, variance_inflation=compute_variance_inflation(successes, unit_ids, 2 * ALPHA)
        )

    def get_totals(self, sweep: ThresholdSweep) -> IntArray:
        """Return the denominator of the rate at each entry of `sweep`."""
        return (
            np.full(len(sweep.true_positives), sweep.true_positives[-1])
            if self.is_recall
            else sweep.predicted_positives
        )

    def compute_rates(self, sweep: ThresholdSweep) -> FloatArray:
        """Return the observed recall or precision at each entry of `sweep`, or 0 if undefined."""
        return sweep.true_positives / np.maximum(self.get_totals(sweep), 1)

    def compute_lower_bounds(
        self, fold_sweep: ThresholdSweep, final_sweep: ThresholdSweep
    ) -> FloatArray:
        """Return the one-sided lower bound of the rate at each entry of two aligned sweeps.

        `final_sweep` is `fold_sweep`, or that of a single tree on its training rows. That tree may
        differ widely from the folds' trees, so its calibrated leaves must reach the bound too.
        """
        bounds = self._compute_wilson_bounds(
            fold_sweep.true_positives * 1.0, self.get_totals(fold_sweep)
        )
        if final_sweep is fold_sweep:
            return bounds
        expected_true_positives = smooth_counts(
            self.validation, self.positive_class, final_sweep
        ).true_positives
        totals = (
            np.full(len(expected_true_positives), expected_true_positives[-1])
            if self.is_recall
            else final_sweep.predicted_positives
        )
        return np.minimum(bounds, self._compute_wilson_bounds(expected_true_positives, totals))

    def _compute_wilson_bounds(
        self, successes: FloatArray, totals: FloatArray | IntArray
    ) -> FloatArray:
        """Return the lower Wilson bounds, with continuity correction, on the effective counts."""
        effective_totals = np.maximum(totals, 1) / self.variance_inflation
        successes = np.maximum(successes / self.variance_inflation - 0.5, 0)
        return np.maximum(compute_wilson_bounds(successes, effective_totals, 2 * ALPHA)[0], 0)


@dataclass(frozen=True)
class GoalStatus:
    """A goal at one threshold: the validation counts, and the lower bound of the rate."""

    goal: RateGoal
    success_count: int
    total_count: int
    lower_bound: float

    @property
    def is_met(self) -> bool:
        is_validated = self.goal.validation.subset is DataSubset.VALIDATION
        return is_validated and self.lower_bound >= self.goal.min_rate


def evaluate_goal(
    policy: DecisionPolicy,
    validation: PredictionSet,
    final_tree: PredictionSet | None,
    decision_rule: DecisionRule,
) -> GoalStatus | None:
    """Return the status of the goal of `policy` under `decision_rule`, or None without a goal."""
    if policy.strategy not in GOAL_STRATEGIES or decision_rule.threshold is None:
        return None
    goal = RateGoal.from_policy(policy, validation, decision_rule.positive_class)
    fold_sweep = final_sweep = validation.get_sweep(decision_rule.positive_class)
    if final_tree is not None:
        fold_sweep, final_sweep = align_sweeps(
            fold_sweep, final_tree.get_sweep(decision_rule.positive_class)
        )
    index = fold_sweep.find_index(decision_rule.threshold)
    counts = int(fold_sweep.true_positives[index]), int(goal.get_totals(fold_sweep)[index])
    return GoalStatus(
        goal, *counts, float(goal.compute_lower_bounds(fold_sweep, final_sweep)[index])
    )


def make_goal_finding(status: GoalStatus) -> Finding:
    """Return a "goal-met" note or a "goal-not-met" warning for `status`."""
    goal, is_met = status.goal, status.is_met
    if goal.validation.subset is not DataSubset.VALIDATION:
        pattern = _("The goal of {goal} cannot be promised, because this model is not validated.")
    elif is_met and goal.is_recall:
        pattern = _(
            "A recall of {goal} can be promised: validation finds {successes} of {total}, and with"
            " 95% confidence the recall is at least {bound}."
        )
    elif is_met:
        pattern = _(
            "A precision of {goal} can be promised: {successes} of {total} flags are right in"
            " validation, and with 95% confidence the precision is at least {bound}."
        )
    elif goal.is_recall:
        pattern = _(
            "A recall of {goal} cannot be promised. Validation finds {successes} of {total}, but"
            " only {bound} can be promised with 95% confidence."
        )
    else:
        pattern = _(
            "A precision of {goal} cannot be promised. In validation {successes} of {total} flags"
            " are right, but only {bound} can be promised with 95% confidence."
        )
    message = pattern.format(
        goal=format_threshold(goal.min_rate),
        successes=format_count(status.success_count),
        total=format_count(status.total_count),
        # Rounded down, so that a bound just short of the goal does not read as equal to it.
        bound=format_percent(np.floor(1000 * status.lower_bound) / 1000, 1),
    )
    if is_met:
        return Finding("goal-met", None, message)
    return Finding("goal-not-met", None, message, Severity.WARNING)
