"""Resolves a `DecisionPolicy` to one model's `DecisionRule`, on validation rows."""

import math
from typing import cast

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.evaluation.decision_rule import DecisionPolicy, DecisionRule, ThresholdStrategy
from core.evaluation.goals import GOAL_STRATEGIES, RateGoal
from core.evaluation.latest_folds import make_latest_sweep, uses_latest_folds
from core.evaluation.predictions import PredictionSet
from core.evaluation.smoothing import smooth_counts
from core.evaluation.threshold_sweep import ThresholdSweep, align_sweeps
from core.models.model import Model

ROUNDING_TOLERANCE = 0.025
"""Rounding may change the number of predicted positives by this fraction."""
ROUNDING_STANDARD_ERRORS = 0.5
"""It may also change that number by this much of its own sampling error."""


def resolve_decision_rule(
    policy: DecisionPolicy,
    validation: PredictionSet,
    final_tree: PredictionSet | None = None,
    final_model: Model | None = None,
) -> DecisionRule:
    """Return the decision rule for the model whose out-of-fold predictions are `validation`.

    `final_tree` is a single tree on its training rows. Its leaves are not those of the folds'
    trees, so the threshold is chosen among them. `final_model` sets the scale of a capacity under a
    time split.
    """
    class_count = len(validation.dataset.classes)
    strategy, positive_class = (
        policy.resolve_strategy(class_count),
        policy.get_positive_class(validation.dataset),
    )
    if strategy is ThresholdStrategy.COST_MATRIX:
        return DecisionRule(positive_class, cost_matrix=policy.get_cost_matrix(class_count))
    if class_count > 2 and strategy is ThresholdStrategy.MOST_PROBABLE:
        return DecisionRule(positive_class)
    if strategy in (ThresholdStrategy.MOST_PROBABLE, ThresholdStrategy.MANUAL):
        return DecisionRule(
            positive_class, policy.manual_threshold if strategy is ThresholdStrategy.MANUAL else 0.5
        )
    return validation.get_or_compute(
        (policy.get_rule_key(validation.dataset), final_tree, final_model),
        lambda: DecisionRule(
            positive_class, _search_threshold(policy, validation, final_tree, final_model)
        ),
    )


def _search_threshold(
    policy: DecisionPolicy,
    validation: PredictionSet,
    final_tree: PredictionSet | None,
    final_model: Model | None,
) -> float:
    dataset = validation.dataset
    strategy, positive_class = (
        policy.resolve_strategy(len(dataset.classes)),
        policy.get_positive_class(dataset),
    )
    fold_sweep = final_sweep = validation.get_sweep(positive_class)
    if final_tree is not None:
        fold_sweep, final_sweep = align_sweeps(fold_sweep, final_tree.get_sweep(positive_class))
    elif uses_latest_folds(strategy, validation):
        # A capacity is fixed, whereas the prevalence moves with the final model's base rate.
        scale_model = final_model if strategy is ThresholdStrategy.CAPACITY else None
        fold_sweep = final_sweep = make_latest_sweep(validation, positive_class, scale_model)
    is_partial = (final_sweep.predicted_positives > 0) & (
        final_sweep.predicted_positives < final_sweep.predicted_positives[-1]
    )
    if strategy is ThresholdStrategy.PREVALENCE and not is_partial.any():
        return 0.5
    if strategy in GOAL_STRATEGIES:
        is_allowed, scores = _score_goal(policy, validation, fold_sweep, final_sweep, is_partial)
        tie_breaks = scores
    else:
        is_allowed = _find_allowed_thresholds(strategy, policy, final_sweep, is_partial)
        scores = _score_thresholds(strategy, policy, validation, final_sweep)
        # Validation describes a final tree best where both predict as many positives.
        tie_breaks = -np.abs(fold_sweep.predicted_positives - final_sweep.predicted_positives) * 1.0
    # Among tied entries, the first has the lowest predicted positive count.
    is_best = is_allowed & (scores >= scores[is_allowed].max())
    index = int(np.where(is_best, tie_breaks, -np.inf).argmax())
    predicted_count = final_sweep.predicted_positives[index]
    tolerance = ROUNDING_TOLERANCE * predicted_count
    if strategy is not ThresholdStrategy.CAPACITY:
        tolerance = max(tolerance, ROUNDING_STANDARD_ERRORS * math.sqrt(predicted_count))
    if final_tree is not None or validation.model_subsets[0].model.tree is not None:
        tolerance = 0
    is_equivalent = is_allowed & (
        np.abs(final_sweep.predicted_positives - predicted_count) <= tolerance
    )
    return _round_threshold(fold_sweep, index, is_equivalent)


def _find_allowed_thresholds(
    strategy: ThresholdStrategy,
    policy: DecisionPolicy,
    sweep: ThresholdSweep,
    is_partial: BoolArray,
) -> BoolArray:
    if strategy is ThresholdStrategy.CAPACITY:
        is_allowed = (
            sweep.predicted_positives <= policy.capacity * sweep.predicted_positives[-1] + 1e-9
        )
        # Entry 0 can need a threshold above 1, so it is the last resort.
        is_allowed[0] = not is_allowed[1]
        return cast(BoolArray, is_allowed)
    if strategy is ThresholdStrategy.PREVALENCE:
        return is_partial
    # Only a cost can justify predicting a class whose probability is 0.
    return (sweep.min_probabilities > 0) | (strategy is ThresholdStrategy.MIN_COST)


def _score_thresholds(
    strategy: ThresholdStrategy,
    policy: DecisionPolicy,
    validation: PredictionSet,
    sweep: ThresholdSweep,
) -> FloatArray:
    """Return the score of each entry of `sweep` under `strategy`. Higher is better."""
    if strategy is ThresholdStrategy.PREVALENCE:
        return cast(FloatArray, -np.abs(sweep.predicted_positives - sweep.true_positives[-1]) * 1.0)
    if strategy is ThresholdStrategy.CAPACITY:
        return cast(
            FloatArray,
            -np.abs(sweep.predicted_positives - policy.capacity * sweep.predicted_positives[-1]),
        )
    counts = smooth_counts(validation, policy.get_positive_class(validation.dataset), sweep)
    true_positives, false_positives = counts.true_positives, counts.false_positives
    if strategy is ThresholdStrategy.MIN_COST:
        return -policy.compute_cost(true_positives, counts.false_negatives, false_positives)
    if strategy is ThresholdStrategy.YOUDEN:
        return cast(
            FloatArray, true_positives / true_positives[-1] - false_positives / false_positives[-1]
        )
    return counts.compute_f_score(policy.beta if strategy is ThresholdStrategy.F_BETA else 1)


def _score_goal(
    policy: DecisionPolicy,
    validation: PredictionSet,
    fold_sweep: ThresholdSweep,
    final_sweep: ThresholdSweep,
    is_partial: BoolArray,
) -> tuple[BoolArray, FloatArray]:
    """Return a mask of the entries that meet the goal, or else come closest, and all scores."""
    positive_class = policy.get_positive_class(validation.dataset)
    goal = RateGoal.from_policy(policy, validation, positive_class)
    bounds = goal.compute_lower_bounds(fold_sweep, final_sweep)
    is_met = bounds >= goal.min_rate
    if goal.is_recall:
        is_observed = (
            np.minimum(*map(goal.compute_rates, (fold_sweep, final_sweep))) >= goal.min_rate
        )
        # Predicting every row as positive gives a trivial recall of 1.
        candidate_masks = (is_met & is_partial, is_observed & is_partial, is_observed, bounds >= 0)
        return next(
            mask for mask in candidate_masks if mask.any()
        ), -fold_sweep.predicted_positives * 1.0
    # The lowest of many thresholds whose bound holds is often due to sampling noise.
    expected_true_positives = smooth_counts(validation, positive_class, fold_sweep).true_positives
    is_expected = expected_true_positives >= goal.min_rate * fold_sweep.predicted_positives
    if (is_met & is_expected).any():
        return is_met & is_expected, fold_sweep.true_positives * 1.0
    if is_met.any():
        return is_met, bounds
    # Under a weak signal the bound is highest where every row is predicted positive.
    is_selective = final_sweep.predicted_positives > 0
    first_index = is_selective.argmax()
    is_selective &= (final_sweep.predicted_positives <= final_sweep.true_positives[-1]) & (
        fold_sweep.predicted_positives <= fold_sweep.true_positives[-1]
    )
    is_selective[first_index] = True
    return is_selective, bounds


def _round_threshold(sweep: ThresholdSweep, index: int, is_equivalent: BoolArray) -> float:
    """Return the shortest decimal threshold that selects entry `index` or an equivalent one."""
    exact_threshold = sweep.get_threshold(index)
    for decimals in range(2, 16):
        scale = 10**decimals
        candidates = (
            math.floor(exact_threshold * scale) / scale,
            math.ceil(exact_threshold * scale) / scale,
        )
        for candidate in sorted(candidates, key=lambda value: abs(value - exact_threshold)):
            # A threshold equal to a probability would be sensitive to each export's rounding.
            indices = (sweep.find_index(candidate - 1e-9), sweep.find_index(candidate + 1e-9))
            if candidate == exact_threshold or (
                indices[0] == indices[1] and is_equivalent[indices[0]]
            ):
                return cast(float, candidate)
    return exact_threshold
