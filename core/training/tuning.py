"""Tunes one learner: hyperparameter search, out-of-fold predictions and the final fit."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from core.evaluation.predictions import ModelSubset
from core.learners.base import Params
from core.models.model import Model
from core.parallel import map_parallel
from core.progress import Progress
from core.splitting.split import SINGLE_FOLD_MIN_ROWS, Split
from core.training.config import BalancingMethod
from core.training.fit_schedule import FitSchedule, SearchFolds
from core.training.fitter import Fitter
from core.training.fold_alignment import align_fold_model
from core.training.result_builder import FoldPredictions, build_model_result
from core.training.results import ModelResult, Trial
from core.training.search import SearchResult, run_search


def tune_learner(
    fitter: Fitter,
    split: Split,
    search_folds: SearchFolds,
    schedule: FitSchedule,
    progress: Progress,
    deadline: float,
    on_trial: Callable[[Trial], None],
) -> tuple[ModelResult, FoldPredictions, bool]:
    """Tune the learner of `schedule`, and return `(result, fold_predictions, is_timed_out)`.

    `deadline` is the `time.monotonic` value that limits the searches. `on_trial` is called with
    each trial of the main search.
    """
    start_time, learner, folds = time.monotonic(), schedule.learner, split.all_folds
    phase_seconds = (schedule.search_seconds, schedule.nested_seconds, schedule.refit_seconds)
    search_progress, nested_progress, refit_progress, final_progress = progress.split_progress(
        [*phase_seconds, schedule.final_seconds]
    )
    search_fraction = schedule.search_seconds / (schedule.search_seconds + schedule.nested_seconds)
    search_result = run_search(
        fitter,
        learner,
        schedule.param_groups,
        search_folds.folds,
        search_progress,
        deadline=start_time + (deadline - start_time) * search_fraction,
        on_trial=on_trial,
        keep_all_candidates=schedule.is_nested,
    )
    best_params = search_result.best.trial.params
    fold_params = [best_params] * len(folds)
    if schedule.is_nested:
        fold_params = _select_nested_params(
            fitter, search_folds, schedule, nested_progress, deadline
        )
    fitted_models = [
        None if search_folds.is_sampled else _find_fitted_model(search_result, *pair)
        for pair in enumerate(fold_params)
    ]
    fold_progresses = refit_progress.split_progress([1.0] * len(folds))

    def fit_fold(fold_index: int | None) -> tuple[Model, float]:
        if fold_index is None:
            return _fit_final_model(fitter, split, schedule, best_params, final_progress)
        (raw_model,) = fitter.fit(
            learner,
            folds[fold_index].train_indices,
            [fold_params[fold_index]],
            fold_progresses[fold_index],
        )
        return Model(raw_model), np.nan

    unfitted_indices = [
        fold_index for fold_index, model in enumerate(fitted_models) if model is None
    ]
    (final_model, oob_score), *refitted = map_parallel(fit_fold, [None, *unfitted_indices])
    refitted_models = iter(model for model, _score in refitted)
    model_subsets = [
        ModelSubset(model or next(refitted_models), fold.validation_indices)
        for model, fold in zip(fitted_models, folds, strict=True)
    ]
    if schedule.is_nested and not search_folds.is_sampled:
        x, reference_models = fitter.dataset.x, search_result.best.models
        model_subsets = [
            ModelSubset(
                align_fold_model(subset.model, reference_model, final_model, x, fold),
                subset.row_indices,
            )
            for subset, reference_model, fold in zip(
                model_subsets, reference_models, folds, strict=True
            )
        ]
    raw_outputs = [
        subset.model.predict_raw(fitter.dataset.x[subset.row_indices], progress.make_silent())
        for subset in model_subsets
    ]
    needs_calibration = learner.needs_calibration or fitter.balancing is not BalancingMethod.NONE
    result, fold_predictions = build_model_result(
        learner.name,
        final_model,
        model_subsets,
        raw_outputs,
        fitter,
        split,
        progress.make_silent(),
        needs_calibration,
    )
    result = replace(
        result,
        params=best_params,
        trials=tuple(search_result.trials),
        is_nested=schedule.is_nested,
        oob_score=oob_score,
        elapsed_seconds=time.monotonic() - start_time,
    )
    return result, fold_predictions, search_result.is_timed_out


def _select_nested_params(
    fitter: Fitter,
    search_folds: SearchFolds,
    schedule: FitSchedule,
    progress: Progress,
    deadline: float,
) -> list[Params]:
    """Return the best hyperparameters for each outer fold, selected on its inner folds only."""
    fold_progresses, param_groups = (
        progress.split_progress([1.0] * len(search_folds.inner_folds)),
        schedule.param_groups,
    )

    def select_fold_params(fold_index: int) -> Params:
        if not search_folds.inner_folds[fold_index]:
            return param_groups[0][-1]
        search_result = run_search(
            fitter,
            schedule.learner,
            param_groups,
            search_folds.inner_folds[fold_index],
            fold_progresses[fold_index],
            deadline=deadline,
        )
        return search_result.best.trial.params

    return list(map_parallel(select_fold_params, range(len(search_folds.inner_folds))))


def _find_fitted_model(
    search_result: SearchResult, fold_index: int, params: Params
) -> Model | None:
    """Return the model that the search fitted with `params` in fold `fold_index`, or None."""
    matches = (
        candidate
        for candidate in (search_result.best, *search_result.all_candidates)
        if candidate.trial.params == params
    )
    return next((candidate.models[fold_index] for candidate in matches), None)


def _fit_final_model(
    fitter: Fitter, split: Split, schedule: FitSchedule, params: Params, progress: Progress
) -> tuple[Model, float]:
    """Return the model fitted on all training rows, and its out-of-bag score or NaN.

    The score is not computed with groups, time order or balancing, which would bias it, or for more
    than `SINGLE_FOLD_MIN_ROWS` rows.
    """
    train_indices, dataset = split.train_indices, fitter.dataset
    has_independent_rows = split.splitter.group_ids is None and split.splitter.times is None
    if (
        not has_independent_rows
        or fitter.balancing is not BalancingMethod.NONE
        or len(train_indices) > SINGLE_FOLD_MIN_ROWS
    ):
        (raw_model,) = fitter.fit(schedule.learner, train_indices, [params], progress)
        return Model(raw_model), np.nan
    raw_model, probabilities = fitter.fit_out_of_bag(
        schedule.learner, train_indices, params, progress
    )
    if probabilities is None or not (has_oob_prediction := ~np.isnan(probabilities[:, 0])).any():
        return Model(raw_model), np.nan
    y_true = dataset.y[train_indices[has_oob_prediction]]
    return Model(raw_model), fitter.training_config.metric.compute_score(
        y_true, probabilities[has_oob_prediction], dataset.positive_class
    )
