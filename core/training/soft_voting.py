"""A soft-voting ensemble of models that the run has already fitted."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.evaluation.predictions import ModelSubset
from core.models.link import expand_binary_proba
from core.models.model import Model, SoftVotingEnsemble
from core.progress import Progress
from core.splitting.split import Split
from core.training.config import SOFT_VOTING
from core.training.fitter import Fitter
from core.training.result_builder import FoldPredictions, build_model_result
from core.training.results import ModelResult, Trial
from core.training.search import evaluate_folds

MIN_WEIGHTING_GAIN = 0.001
"""Equal weights cannot overfit, so other weights must exceed their score by this margin."""


def fit_soft_voting(
    members: Sequence[tuple[ModelResult, FoldPredictions]],
    fitter: Fitter,
    split: Split,
    progress: Progress,
) -> ModelResult:
    """Select the weights of `members` on their out-of-fold predictions, and return the ensemble.

    No member is refitted. Each fold's ensemble consists of the members' models of that fold.
    """
    start_time, dataset = time.monotonic(), fitter.dataset
    results = [result for result, _folds in members]
    validation_indices = [fold.validation_indices for fold in split.folds]
    fold_ends = np.cumsum([len(indices) for indices in validation_indices])[:-1]
    equal_weights = np.full(len(results), 1 / len(results))
    identity = np.eye(len(results))
    # Candidates: equal weights, one member nearly excluded, and one member dominant. Under nested
    # cross-validation only equal weights are used.
    weight_candidates = [equal_weights, *(1.05 - identity), *(0.25 + identity)]
    trials = []
    for candidate in progress.track_items(
        weight_candidates[:1] if any(result.is_nested for result in results) else weight_candidates
    ):
        weights = tuple(float(weight) for weight in candidate / candidate.sum())
        ensemble_probabilities = SoftVotingEnsemble((), weights).average_probabilities(
            [result.validation.probabilities for result in results]
        )
        scores = evaluate_folds(
            dataset,
            fitter.training_config.metric,
            validation_indices,
            np.split(expand_binary_proba(ensemble_probabilities), fold_ends),
        )
        params = {
            result.learner_name: weight for result, weight in zip(results, weights, strict=True)
        }
        trials.append(Trial(params, *scores, len(split.train_indices)))
    best_trial = max(
        trials, key=lambda trial: trial.score + MIN_WEIGHTING_GAIN * (trial is trials[0])
    )
    weights = tuple(best_trial.params.values())
    model_subsets, raw_outputs = [], []
    for fold_members in zip(*(folds for _result, folds in members), strict=True):
        ensemble = SoftVotingEnsemble(
            tuple(subset.model for subset, _probabilities in fold_members), weights
        )
        model_subsets.append(ModelSubset(Model(ensemble), fold_members[0][0].row_indices))
        raw_outputs.append(
            ensemble.average_probabilities(
                [probabilities for _subset, probabilities in fold_members]
            )
        )
    final_model = Model(SoftVotingEnsemble(tuple(result.model for result in results), weights))
    result = build_model_result(
        SOFT_VOTING, final_model, model_subsets, raw_outputs, fitter, split, progress.make_silent()
    )[0]
    return replace(
        result,
        params=best_trial.params,
        member_params={member.learner_name: member.params for member in results},
        trials=tuple(trials),
        elapsed_seconds=time.monotonic() - start_time,
    )
