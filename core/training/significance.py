"""The confidence interval of a cross-validated AUC, and the no-signal test that follows from it."""

from core.evaluation.score_intervals import Interval, compute_auc_interval
from core.training.results import ModelResult, TrainingRun

ALPHA = 0.05
FOLD_OVERLAP_VARIANCE_FACTOR = 1.3
"""Each fold's rows train the other folds' models, which correlates the folds' scores."""


def compute_validation_auc_interval(run: TrainingRun, result: ModelResult) -> Interval:
    """Return the 95% interval of the validation AUC of a cross-validated `result`.

    The best of several candidates is optimistic, so the lower bound divides `ALPHA` among them.
    Their errors are strongly correlated, so m candidates count as sqrt(m) independent ones.
    """
    candidate_count = max(
        sum(_count_candidates(other) for other in run.results if other.is_ranked), 1
    )
    low_alpha, variance_factor = ALPHA / candidate_count**0.5, FOLD_OVERLAP_VARIANCE_FACTOR
    return (
        compute_auc_interval(result.validation, low_alpha, variance_factor)[0],
        compute_auc_interval(result.validation, ALPHA, variance_factor)[1],
    )


def _count_candidates(result: ModelResult) -> int:
    """Return the number of trials that were selected among on the validation rows; 1 if nested."""
    return 1 if result.is_nested else max(len(result.trials), 1)


def has_no_signal(run: TrainingRun, result: ModelResult) -> bool:
    """Return whether the interval of the validation AUC includes or is below 0.5, or is
    undefined.
    """
    return not compute_validation_auc_interval(run, result)[0] > 0.5
