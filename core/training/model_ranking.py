"""Ranks results, and recommends the simplest model that scores about as well as the best."""

import math
from collections.abc import Sequence

from core.evaluation.metrics import Metric
from core.training.config import BASELINE, MODEL_NAMES, BalancingMethod
from core.training.results import ModelResult, TrainingRun
from core.training.significance import has_no_signal

SCORE_TOLERANCE = 0.001
"""A score difference that is treated as negligible. docs/methods.md explains why it is small."""
SMALL_SAMPLE_SIZE = 100
"""Below this many training rows or groups, one or two of them can determine the ranking."""
MAX_ACCURACY_LOSS = 0.01
"""In a multiclass task, AUCs equal to three decimals can hide 50% more misclassifications."""
_ACCURACY = Metric("accuracy")


def rank_results(results: Sequence[ModelResult]) -> list[ModelResult]:
    """Return the `results` that are `is_ranked` by descending score, with undefined scores last."""
    ranked = [result for result in results if result.is_ranked]
    return sorted(
        ranked, key=lambda result: -result.score if math.isfinite(result.score) else math.inf
    )


def compute_score_margin(best_result: ModelResult) -> float:
    """Return the largest difference from the score of `best_result` that counts as a tie.

    It is `SCORE_TOLERANCE` or, for a small sample, the standard error over the folds if larger.
    """
    if not _has_few_units(best_result) or math.isnan(best_result.score_std):
        return SCORE_TOLERANCE
    return max(SCORE_TOLERANCE, best_result.score_std / math.sqrt(len(best_result.fold_scores)))


def _has_few_units(result: ModelResult) -> bool:
    return result.validation.dataset.count_groups(result.train_indices) < SMALL_SAMPLE_SIZE


def select_recommended_result(run: TrainingRun) -> ModelResult:
    """Return the simplest result whose score is within `compute_score_margin` of the best.

    `MODEL_NAMES` gives the order of simplicity, and a model without balancing is preferred.
    """
    ranking = rank_results(run.results)
    best = ranking[0]
    candidates = [
        result for result in ranking if result.score >= best.score - compute_score_margin(best)
    ]
    if _has_few_units(best) and not has_no_signal(run, best):
        candidates = [result for result in candidates if not has_no_signal(run, result)]
    if len(best.validation.dataset.classes) > 2 and not _has_few_units(best):
        min_accuracy = best.validation.compute_score(_ACCURACY) - MAX_ACCURACY_LOSS
        candidates = [
            result
            for result in candidates
            if result.validation.compute_score(_ACCURACY) >= min_accuracy
        ]
    complexity_order = (BASELINE, *MODEL_NAMES)
    return min(
        candidates or [best],
        key=lambda result: (
            complexity_order.index(result.learner_name),
            result.balancing is not BalancingMethod.NONE,
        ),
    )
