"""Cross-validated hyperparameter search, with optional successive halving."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.fold_scores import compute_cv_score, make_fold_slices
from core.evaluation.metrics import Metric
from core.learners.base import Learner
from core.models.model import Model
from core.parallel import map_parallel
from core.preprocessing.dataset import Dataset
from core.progress import Progress
from core.splitting.splitter import Fold, Splitter
from core.training.config import SearchStrategy
from core.training.fit_schedule import HALVING_FACTOR, compute_halving_fractions
from core.training.fitter import Fitter
from core.training.results import Trial
from core.training.search_space import ParamGroup, group_candidates

TIE_TOLERANCE = 1e-9
_TIE_BREAKER = Metric("neg_brier_score")


@dataclass(frozen=True, eq=False)
class CandidateResult:
    """The trial of one candidate, with its fitted models."""

    trial: Trial
    models: tuple[Model, ...]
    """One model per fold."""
    tie_break_score: float
    """The negative Brier score. It breaks ties, which are common with well-separated classes."""

    @property
    def sort_key(self) -> tuple[float, float]:
        score = self.trial.score
        return (
            round(score / TIE_TOLERANCE) if math.isfinite(score) else -math.inf,
            self.tie_break_score,
        )


@dataclass
class SearchResult:
    """The best candidate of a search, and the trials of all its rounds."""

    best: CandidateResult
    trials: list[Trial]
    all_candidates: list[CandidateResult] = field(default_factory=list)
    """The candidates of the last round. Only kept on request, because their models use memory."""
    is_timed_out: bool = False


def evaluate_folds(
    dataset: Dataset,
    metric: Metric,
    fold_indices: Sequence[IntArray],
    probabilities: Sequence[FloatArray],
) -> tuple[tuple[float, ...], float]:
    """Return the score in each fold, NaN where it is undefined, and the overall score.

    The overall score is their mean. If a fold has no score, it is that of `compute_cv_score`.
    """
    fold_targets = [dataset.y[indices] for indices in fold_indices]
    scores = tuple(
        metric.compute_score(y_true, probabilities, dataset.positive_class)
        if len(y_true) > 1 and (not metric.is_ranking or y_true.min() < y_true.max())
        else np.nan
        for y_true, probabilities in zip(fold_targets, probabilities, strict=True)
    )
    if np.isfinite(scores).all():
        return scores, float(np.mean(scores))
    return scores, compute_cv_score(
        metric,
        np.concatenate(fold_targets),
        np.vstack(probabilities),
        dataset.positive_class,
        make_fold_slices([len(indices) for indices in fold_indices]),
        dataset.times is not None,
    )


def evaluate_param_groups(
    fitter: Fitter,
    learner: Learner,
    param_groups: Sequence[ParamGroup],
    folds: Sequence[Fold],
    progress: Progress,
    deadline: float = math.inf,
) -> Iterator[CandidateResult]:
    """Fit each of `param_groups` once per fold, and yield a result per candidate.

    After `deadline`, a `time.monotonic` value, only fits of the first group start. A group that
    lacks a fold yields nothing.
    """
    dataset, metric = fitter.dataset, fitter.training_config.metric
    x_validation = [np.ascontiguousarray(dataset.x[fold.validation_indices]) for fold in folds]
    tasks = [
        (group_index, fold_index)
        for group_index in range(len(param_groups))
        for fold_index in range(len(folds))
    ]
    weights = [
        learner.estimate_fit_seconds(
            fitter.get_data_shape(len(folds[fold_index].train_indices)), param_groups[group_index]
        )
        for group_index, fold_index in tasks
    ]
    task_progresses = progress.split_progress(weights)

    def run_task(task_index: int) -> list[tuple[Model, FloatArray]] | None:
        group_index, fold_index = tasks[task_index]
        if group_index and time.monotonic() > deadline:
            return None
        models = map(
            Model,
            fitter.fit(
                learner,
                folds[fold_index].train_indices,
                param_groups[group_index],
                task_progresses[task_index],
            ),
        )
        outputs = [(model, model.predict_proba(x_validation[fold_index])) for model in models]
        task_progresses[task_index].report_fraction(1)
        return outputs

    validation_indices, fold_outputs = [fold.validation_indices for fold in folds], []
    y_true = dataset.y[np.concatenate(validation_indices)]
    row_count = len(folds[-1].train_indices) + len(folds[-1].validation_indices)
    for (group_index, fold_index), outputs in zip(
        tasks, map_parallel(run_task, range(len(tasks))), strict=True
    ):
        fold_outputs.append(outputs)
        if fold_index < len(folds) - 1:
            continue
        completed = [output for output in fold_outputs if output is not None]
        for candidate_index, params in enumerate(
            param_groups[group_index] if len(completed) == len(folds) else ()
        ):
            models, probabilities = zip(
                *(output[candidate_index] for output in completed), strict=True
            )
            trial = Trial(
                params,
                *evaluate_folds(dataset, metric, validation_indices, probabilities),
                row_count,
            )
            yield CandidateResult(
                trial, models, _TIE_BREAKER.compute_score(y_true, np.vstack(probabilities), 0)
            )
        fold_outputs = []


def run_search(
    fitter: Fitter,
    learner: Learner,
    param_groups: Sequence[ParamGroup],
    folds: Sequence[Fold],
    progress: Progress,
    *,
    deadline: float = math.inf,
    on_trial: Callable[[Trial], None] | None = None,
    keep_all_candidates: bool = False,
) -> SearchResult:
    """Evaluate the candidates of `param_groups` on `folds`, and return the best with all trials.

    Under successive halving, each round keeps the best 1 / `HALVING_FACTOR` of its candidates for
    the next, which trains on more rows. `on_trial` is called with every completed trial.
    """
    fractions = []
    if fitter.training_config.search_strategy is SearchStrategy.HALVING:
        shape = fitter.get_data_shape(len(folds[0].train_indices))
        fractions = compute_halving_fractions(
            sum(map(len, param_groups)), shape.row_count, shape.class_count
        )
    trials: list[Trial] = []
    is_timed_out, round_count = False, len(fractions) + 1
    for round_index, fraction in enumerate([*fractions, 1.0]):
        round_folds = [_subsample_fold(fitter, fold, fraction) for fold in folds]
        round_progress = progress.make_subrange(
            round_index / round_count, (round_index + 1) / round_count
        )
        best, round_candidates = None, []
        for candidate in evaluate_param_groups(
            fitter, learner, param_groups, round_folds, round_progress, deadline
        ):
            best = candidate if best is None or candidate.sort_key > best.sort_key else best
            round_candidates.append(
                candidate if keep_all_candidates else replace(candidate, models=())
            )
            trials.append(candidate.trial)
            if on_trial:
                on_trial(candidate.trial)
        is_timed_out |= len(round_candidates) < sum(map(len, param_groups))
        ranking = sorted(round_candidates, key=lambda candidate: candidate.sort_key, reverse=True)
        survivors = ranking[: math.ceil(len(ranking) / HALVING_FACTOR)]
        param_groups = group_candidates(
            learner, [candidate.trial.params for candidate in survivors]
        )
    assert best is not None
    return SearchResult(best, trials, round_candidates if keep_all_candidates else [], is_timed_out)


def _subsample_fold(fitter: Fitter, fold: Fold, fraction: float) -> Fold:
    """Return `fold` with a stratified sample of `fraction` of its training rows."""
    if fraction == 1:
        return fold
    sample_size = int(fraction * len(fold.train_indices))
    strata = fitter.task.make_strata(fitter.dataset)
    return Fold(
        Splitter(strata.ids).sample_stratified(
            fold.train_indices, sample_size, fitter.training_config.seed
        ),
        fold.validation_indices,
    )
