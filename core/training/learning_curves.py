"""Learning curves, validation curves, and heatmaps of the search scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.arrays import FloatArray, IntArray
from core.formatting import format_count, format_fixed
from core.i18n import _
from core.learners.base import Hyperparameter
from core.learners.registry import LEARNERS
from core.models.model import Model
from core.parallel import map_parallel
from core.progress import NULL_PROGRESS, Progress
from core.splitting.splitter import Fold
from core.training.fit_schedule import SEARCH_SAMPLE_SIZE, build_search_folds
from core.training.fitter import Fitter
from core.training.refit import refit_model
from core.training.results import ModelResult, TrainingRun
from core.training.search import evaluate_folds
from core.training.search_bounds import get_searched_grid
from core.training.search_space import group_candidates

TRAIN_FRACTIONS = (0.1, 0.25, 0.5, 0.75, 1.0)
MAX_FOLD_COUNT = 5
MIN_SCORE_GAIN = 0.005


@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """Mean scores over the folds for each of `x_values`: row counts or hyperparameter values."""

    x_values: tuple[Any, ...]
    training_scores: FloatArray
    validation_scores: FloatArray
    validation_std: FloatArray
    description: str


@dataclass(frozen=True, eq=False)
class SearchHeatmap:
    """The search scores over the values of one or two hyperparameters."""

    x_values: tuple[Any, ...]
    y_values: tuple[Any, ...]
    scores: FloatArray
    """The best trial score, with shape (len(y_values), len(x_values)). NaN without a trial."""
    description: str


def compute_learning_curve(
    run: TrainingRun, result: ModelResult, progress: Progress = NULL_PROGRESS
) -> ScoreCurve:
    """Return the scores of `result` refitted on each of `TRAIN_FRACTIONS` of the training rows."""
    fitter, splitter = (
        Fitter(run.dataset, run.training_config, result.balancing),
        run.split.splitter,
    )
    folds = _limit_folds(run, run.split.folds)
    tasks = [
        Fold(
            splitter.sample_stratified(
                fold.train_indices,
                max(int(fraction * len(fold.train_indices)), 8),
                run.training_config.seed,
            ),
            fold.validation_indices,
        )
        for fraction in TRAIN_FRACTIONS
        for fold in folds
    ]
    task_progresses = progress.split_progress([len(task.train_indices) + 1000 for task in tasks])

    def run_task(task_index: int) -> tuple[FloatArray, FloatArray]:
        probabilities = _predict_fold(
            run,
            refit_model(
                fitter, result, tasks[task_index].train_indices, task_progresses[task_index]
            ),
            tasks[task_index],
        )
        task_progresses[task_index].report_fraction(1)
        return probabilities

    task_outputs = list(map_parallel(run_task, range(len(tasks))))
    fraction_slices = [
        slice(start, start + len(folds)) for start in range(0, len(tasks), len(folds))
    ]
    row_counts = tuple(
        round(np.mean([len(task.train_indices) for task in tasks[task_slice]]))
        for task_slice in fraction_slices
    )
    training_scores, validation_scores, validation_std = np.array(
        [
            _score_folds(run, tasks[task_slice], task_outputs[task_slice])
            for task_slice in fraction_slices
        ]
    ).T
    half_row_count, gain = (
        row_counts[TRAIN_FRACTIONS.index(0.5)],
        validation_scores[-1] - validation_scores[TRAIN_FRACTIONS.index(0.5)],
    )
    if gain > MIN_SCORE_GAIN:
        message = _(
            "More rows would probably help: going from {half} to {all} rows improved {metric} by"
            " {gain}."
        )
    else:
        message = _(
            "More rows would hardly help: going from {half} to {all} rows changed {metric} by"
            " {gain}. Better columns might."
        )
    metric_title = run.training_config.metric.get_title()
    description = message.format(
        half=format_count(half_row_count),
        all=format_count(row_counts[-1]),
        metric=metric_title,
        gain=format_fixed(abs(gain)),
    )
    return ScoreCurve(row_counts, training_scores, validation_scores, validation_std, description)


def compute_validation_curve(
    run: TrainingRun,
    result: ModelResult,
    hyperparameter: Hyperparameter,
    progress: Progress = NULL_PROGRESS,
) -> ScoreCurve:
    """Return the scores of `result` for the example values and current value of `hyperparameter`.

    All other hyperparameters keep their values in `result.params`.
    """
    learner, fitter = (
        LEARNERS[result.learner_name],
        Fitter(run.dataset, run.training_config, result.balancing),
    )
    folds = _limit_folds(run, build_search_folds(run.dataset, run.split, run.training_config).folds)
    current_value = result.params[hyperparameter.name]
    values = _sort_param_values({*hyperparameter.examples, current_value})
    param_groups = group_candidates(
        learner, [{**result.params, hyperparameter.name: value} for value in values]
    )
    tasks = [(param_group, fold) for param_group in param_groups for fold in folds]
    task_progresses = progress.split_progress([1.0] * len(tasks))

    def run_task(task_index: int) -> list[tuple[FloatArray, FloatArray]]:
        param_group, fold = tasks[task_index]
        raw_models = fitter.fit(
            learner, fold.train_indices, param_group, task_progresses[task_index]
        )
        return [
            _predict_fold(run, Model(raw_model, result.model.calibration), fold)
            for raw_model in raw_models
        ]

    probabilities_by_value: dict[Any, list[tuple[FloatArray, FloatArray]]] = {
        value: [] for value in values
    }
    for (param_group, _fold), task_output in zip(
        tasks, map_parallel(run_task, range(len(tasks))), strict=True
    ):
        for params, probabilities in zip(param_group, task_output, strict=True):
            probabilities_by_value[params[hyperparameter.name]].append(probabilities)
    training_scores, validation_scores, validation_std = np.array(
        [_score_folds(run, folds, probabilities_by_value[value]) for value in values]
    ).T
    best_index = int(np.nan_to_num(validation_scores, nan=-np.inf).argmax())
    if (
        validation_scores[best_index] - validation_scores[values.index(current_value)]
        > MIN_SCORE_GAIN
    ):
        message = _("“{setting}” does best at {best}, with {metric} {score}. The model uses {own}.")
    else:
        message = _("No value of “{setting}” does clearly better than the model's own, {own}.")
    description = message.format(
        setting=hyperparameter.title,
        best=hyperparameter.format_value(values[best_index]),
        own=hyperparameter.format_value(current_value),
        metric=run.training_config.metric.get_title(),
        score=run.training_config.metric.format_score(validation_scores[best_index]),
    )
    return ScoreCurve(values, training_scores, validation_scores, validation_std, description)


def get_varied_hyperparameters(result: ModelResult) -> list[Hyperparameter]:
    """Return the hyperparameters that were searched at several values, by descending value
    count.
    """
    if result.learner_name not in LEARNERS or not result.trials:
        return []
    grid = get_searched_grid(result)
    varied = [
        param
        for param in LEARNERS[result.learner_name].get_hyperparameters()
        if len(grid[param.name]) > 1
    ]
    return sorted(varied, key=lambda param: -len(grid[param.name]))


def build_search_heatmap(
    run: TrainingRun, result: ModelResult, x_param: Hyperparameter, y_param: Hyperparameter | None
) -> SearchHeatmap:
    """Return the best trial score for each pair of values. Without `y_param` there is one row."""
    grid = get_searched_grid(result)
    x_values = _sort_param_values(set(grid[x_param.name]))
    y_values = _sort_param_values(set(grid[y_param.name])) if y_param else (None,)
    scores = np.full((len(y_values), len(x_values)), np.nan)
    # Successive halving repeats a candidate on more rows, and only its last trial is used.
    for trial in {tuple(trial.params.values()): trial for trial in result.trials}.values():
        row_index = y_values.index(trial.params[y_param.name]) if y_param else 0
        column_index = x_values.index(trial.params[x_param.name])
        scores[row_index, column_index] = np.fmax(scores[row_index, column_index], trial.score)
    metric, finite_scores = run.training_config.metric, scores[np.isfinite(scores)]
    description = _("Across these settings, {metric} ran from {worst} to {best}.").format(
        metric=metric.get_title(),
        worst=metric.format_score(min(finite_scores, default=np.nan)),
        best=metric.format_score(max(finite_scores, default=np.nan)),
    )
    return SearchHeatmap(x_values, y_values, scores, description)


def _sort_param_values(values: set[Any]) -> tuple[Any, ...]:
    """Return `values` sorted: strings, then ascending numbers, then None, which means no limit."""
    return tuple(
        sorted(values, key=lambda value: (value is None, not isinstance(value, str), value or 0))
    )


def _limit_folds(run: TrainingRun, folds: Sequence[Fold]) -> Sequence[Fold]:
    """Return `folds`, or `MAX_FOLD_COUNT` new folds of the training rows if there are more."""
    if len(folds) <= MAX_FOLD_COUNT:
        return folds
    return run.split.splitter.make_folds(
        run.split.train_indices, MAX_FOLD_COUNT, run.split.config.seed
    )


def _sample_train_indices(fold: Fold) -> IntArray:
    return fold.train_indices[:: 1 + len(fold.train_indices) // SEARCH_SAMPLE_SIZE]


def _predict_fold(run: TrainingRun, model: Model, fold: Fold) -> tuple[FloatArray, FloatArray]:
    """Return the probabilities for a sample of the training rows and for the validation rows."""
    x = run.dataset.x
    return model.predict_proba(x[_sample_train_indices(fold)]), model.predict_proba(
        x[fold.validation_indices]
    )


def _score_folds(
    run: TrainingRun, folds: Sequence[Fold], probabilities: Sequence[tuple[FloatArray, FloatArray]]
) -> tuple[float, float, float]:
    """Return `(training_score, validation_score, validation_std)` over `folds`."""
    training_probabilities, validation_probabilities = zip(*probabilities, strict=True)
    training_score = evaluate_folds(
        run.dataset,
        run.training_config.metric,
        [_sample_train_indices(fold) for fold in folds],
        training_probabilities,
    )[1]
    fold_scores, validation_score = evaluate_folds(
        run.dataset,
        run.training_config.metric,
        [fold.validation_indices for fold in folds],
        validation_probabilities,
    )
    return training_score, validation_score, float(np.nan_to_num(np.std(fold_scores)))
