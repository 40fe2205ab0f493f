"""Drop-column importance: the change in score when a model is refitted without some columns."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.evaluation.decision_rule import DecisionPolicy
from core.evaluation.fold_scores import compute_cv_score
from core.evaluation.metrics import Metric
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.evaluation.task_registry import get_task
from core.i18n import _
from core.inspection.permutation_importance import (
    PermutationImportance,
    compute_permutation_importance,
)
from core.io.parse_messages import format_examples
from core.progress import NULL_PROGRESS, Progress
from core.training.refit import cross_validate_features
from core.training.results import ModelResult, TrainingRun
from core.training.significance import has_no_signal

MIN_BATCH_COUNT = 5
MIN_DIFFERENCE = 0.002
_MAX_LISTED_COLUMNS = 5


@dataclass(frozen=True)
class DropColumnResult:
    """The cross-validated score with a subset of the columns, and the score with all of them."""

    columns: tuple[str, ...]
    is_keep_only: bool
    """Whether `columns` are the only columns used. Otherwise they are the dropped ones."""
    metric: Metric
    score: float
    full_score: float
    """The score of the same hyperparameters with all columns."""
    is_significant: bool
    """Whether the difference exceeds `MIN_DIFFERENCE` and its margin of error over the folds."""

    def describe_result(self) -> str:
        """Return text that states both scores, and whether they differ significantly."""
        pattern = (
            _("With only {columns}, {metric} is {score} instead of {whole}.")
            if self.is_keep_only
            else _("Without {columns}, {metric} is {score} instead of {whole}.")
        )
        comparison = pattern.format(
            columns=format_examples(self.columns, max_count=_MAX_LISTED_COLUMNS),
            metric=self.metric.get_title(),
            score=self.metric.format_score(self.score),
            whole=self.metric.format_score(self.full_score),
        )
        if not self.is_significant:
            conclusion = _("That is no clear difference.")
        else:
            conclusion = (
                _("That is worse.") if self.score < self.full_score else _("That is better.")
            )
        return f"{comparison} {conclusion}"


def evaluate_column_subset(
    run: TrainingRun,
    result: ModelResult,
    columns: Collection[str],
    keep_only: bool,
    metric: Metric,
    policy: DecisionPolicy,
    progress: Progress = NULL_PROGRESS,
    ranking: PermutationImportance | None = None,
) -> DropColumnResult:
    """Cross-validate `result` without `columns` or, if `keep_only`, with only those columns.

    The hyperparameters and folds are unchanged, and the test set is not used. Pass `ranking` if
    `columns` are its top columns. Those were selected on the validation rows, so each fold then
    selects the same number of columns on its training rows.
    """
    fold_count = len(run.split.folds)
    ranking_end = 0.0 if ranking is None else 0.4
    fold_columns: Sequence[Collection[str]] = [columns] * fold_count
    if ranking is not None:
        ranking_progress = progress.make_subrange(0, ranking_end)
        fold_columns = _select_top_columns(
            run, result, ranking, len(columns), policy, ranking_progress
        )
    fold_feature_indices = [_find_feature_indices(run, names, keep_only) for names in fold_columns]
    # Nested folds use different hyperparameters each, so the reference is refitted with fixed ones.
    reduced_end = (1 + ranking_end) / 2 if result.is_nested else 1.0
    reduced_predictions = cross_validate_features(
        run, result, fold_feature_indices, progress.make_subrange(ranking_end, reduced_end)
    )
    full_predictions = result.validation
    if result.is_nested:
        all_feature_indices = [np.arange(len(run.dataset.features))] * fold_count
        full_predictions = cross_validate_features(
            run, result, all_feature_indices, progress.make_subrange(reduced_end, 1)
        )
    (score, *batch_scores), (full_score, *full_batch_scores) = (
        _compute_scores(predictions, metric, policy)
        for predictions in (reduced_predictions, full_predictions)
    )
    margin = _compute_margin(np.subtract(batch_scores, full_batch_scores))
    better_result = replace(
        result, validation=reduced_predictions if score > full_score else full_predictions
    )
    is_significant = abs(score - full_score) > max(margin, MIN_DIFFERENCE) and not has_no_signal(
        run, better_result
    )
    return DropColumnResult(tuple(columns), keep_only, metric, score, full_score, is_significant)


def _select_top_columns(
    run: TrainingRun,
    result: ModelResult,
    ranking: PermutationImportance,
    column_count: int,
    policy: DecisionPolicy,
    progress: Progress,
) -> list[list[str]]:
    """Return the `column_count` most important columns of each fold model on its training rows."""
    decision_rule = result.task.resolve_decision_rule(policy, result.validation)
    groups = tuple(group for group in ranking.groups if len(group) > 1)
    training_sets = [
        PredictionSet(
            run.dataset, DataSubset.TRAINING, (ModelSubset(subset.model, fold.train_indices),)
        )
        for subset, fold in zip(result.validation.model_subsets, run.split.folds, strict=True)
    ]
    # An early time fold may lack a class, and then has no ranking.
    return [
        compute_permutation_importance(
            predictions, ranking.metric, decision_rule, groups, fold_progress
        ).get_top_columns(column_count)
        if np.isfinite(predictions.compute_score(ranking.metric))
        else ranking.get_top_columns(column_count)
        for predictions, fold_progress in zip(
            training_sets, progress.split_progress([1.0] * len(training_sets)), strict=True
        )
    ]


def _find_feature_indices(run: TrainingRun, columns: Collection[str], keep_only: bool) -> IntArray:
    """Return the indices of the features derived from `columns` if `keep_only`.

    Otherwise return those that use none of `columns`. Raise `UserError` if there are none.
    """
    indices = [
        index
        for index, feature in enumerate(run.dataset.features)
        if (
            feature.source_name in columns
            if keep_only
            else not any(source.name in columns for source in feature.sources)
        )
    ]
    if not indices:
        raise UserError(_("That would leave no column to learn from."))
    return np.array(indices)


def _compute_margin(differences: FloatArray) -> float:
    """Return the half-width of the 95% interval of the mean of the finite `differences`."""
    from scipy.special import stdtrit

    differences = differences[np.isfinite(differences)]
    if len(differences) < 2:
        return np.inf
    standard_error = differences.std(ddof=1) / len(differences) ** 0.5
    return float(stdtrit(len(differences) - 1, 0.975) * standard_error)


def _compute_scores(
    predictions: PredictionSet, metric: Metric, policy: DecisionPolicy
) -> list[float]:
    """Return the overall score of `predictions`, followed by the score of each batch of rows.

    A batch is a fold. With fewer than `MIN_BATCH_COUNT` folds, each is divided into batches of
    complete units.
    """
    decision_rule = get_task(predictions.dataset.target_encoding).resolve_decision_rule(
        policy, predictions
    )
    y_pred, indices = (
        decision_rule.predict(predictions.probabilities),
        np.arange(len(predictions.row_indices)),
    )
    unit_ids = indices if predictions.unit_ids is None else predictions.unit_ids
    ranking_slices = predictions.get_ranking_slices(predictions.y_true)
    batches_per_fold = math.ceil(MIN_BATCH_COUNT / max(len(ranking_slices), 1))
    batches = [
        indices[fold_slice][unit_ranks % batches_per_fold == batch_index]
        for fold_slice in ranking_slices
        for unit_ranks in [np.unique(unit_ids[fold_slice], return_inverse=True)[1]]
        for batch_index in range(min(batches_per_fold, unit_ranks.max() + 1))
    ]
    is_time_split, positive_class = (
        predictions.dataset.times is not None,
        decision_rule.positive_class,
    )
    score = compute_cv_score(
        metric,
        predictions.y_true,
        predictions.probabilities,
        positive_class,
        predictions.fold_slices,
        is_time_split,
        y_pred,
    )
    return [
        score,
        *(
            metric.compute_score(
                predictions.y_true[batch],
                predictions.probabilities[batch],
                positive_class,
                y_pred[batch],
            )
            for batch in batches
        ),
    ]
