"""Refits the hyperparameters of a result on other rows or other features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.i18n import _
from core.learners.registry import LEARNERS
from core.models.model import Model, SoftVotingEnsemble
from core.parallel import map_parallel
from core.preprocessing.dataset import Dataset
from core.progress import NULL_PROGRESS, Progress
from core.training.fitter import Fitter
from core.training.results import EDITED, ModelResult, TrainingRun


def can_refit(result: ModelResult) -> bool:
    """Return whether `result` can be refitted, which a manually edited tree cannot."""
    return result.learner_name != EDITED


def refit_model(
    fitter: Fitter, result: ModelResult, row_indices: IntArray, progress: Progress
) -> Model:
    """Return the model of `result` refitted on `row_indices` of `fitter.dataset`.

    The hyperparameters, the calibration and any ensemble weights are reused unchanged.
    """
    if not can_refit(result):
        raise UserError(_("An edited tree was shaped by hand, so it cannot be trained again."))
    submodels = result.model.raw_model.get_submodels()
    if not submodels:
        (raw_model,) = fitter.fit(
            LEARNERS[result.learner_name], row_indices, [result.params], progress
        )
        return replace(result.model, raw_model=raw_model)
    member_progresses = progress.split_progress([1.0] * len(submodels))
    members = tuple(
        refit_model(
            fitter,
            replace(result, learner_name=name, model=submodel, params=params),
            row_indices,
            member_progress,
        )
        for (name, params), submodel, member_progress in zip(
            result.member_params.items(), submodels, member_progresses, strict=True
        )
    )
    return replace(
        result.model, raw_model=SoftVotingEnsemble(members, tuple(result.params.values()))
    )


def refit_on_all_rows(
    run: TrainingRun, result: ModelResult, progress: Progress = NULL_PROGRESS
) -> ModelResult:
    """Return a copy of `result` refitted on all rows, including the test set.

    It keeps the validation predictions and scores of `result`, and therefore its threshold.
    """
    row_indices = np.arange(len(run.dataset.y))
    model = refit_model(
        Fitter(run.dataset, run.training_config, result.balancing), result, row_indices, progress
    )
    return replace(
        result,
        name=f"{result.name}-all-rows",
        model=model,
        train_indices=row_indices,
        test_indices=row_indices[:0],
        refit_source=result.name,
        oob_score=np.nan,
    )


def cross_validate_features(
    run: TrainingRun,
    result: ModelResult,
    fold_feature_indices: Sequence[IntArray],
    progress: Progress = NULL_PROGRESS,
) -> PredictionSet:
    """Return the out-of-fold predictions of `result` refitted on subsets of the features.

    Fold i uses the columns `fold_feature_indices[i]` of `x`. Each fold model expects only those
    columns, so only the stored `probabilities` of the returned set are usable.
    """
    full_dataset, folds = run.dataset, run.split.folds
    fold_progresses = progress.split_progress([1.0] * len(folds))

    def predict_fold(fold_index: int) -> tuple[ModelSubset, FloatArray]:
        feature_indices, fold = fold_feature_indices[fold_index], folds[fold_index]
        features = tuple(full_dataset.features[feature_index] for feature_index in feature_indices)
        dataset: Dataset = replace(
            full_dataset, features=features, x=full_dataset.x[:, feature_indices]
        )
        model = refit_model(
            Fitter(dataset, run.training_config, result.balancing),
            result,
            fold.train_indices,
            fold_progresses[fold_index],
        )
        return ModelSubset(model, fold.validation_indices), model.predict_proba(
            dataset.x[fold.validation_indices]
        )

    model_subsets, probabilities = zip(*map_parallel(predict_fold, range(len(folds))), strict=True)
    return PredictionSet(
        full_dataset, DataSubset.VALIDATION, model_subsets, np.vstack(probabilities)
    )
