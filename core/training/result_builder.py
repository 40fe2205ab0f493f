"""Calibrates and scores a final model and its fold models, producing a `ModelResult`."""

from collections.abc import Sequence

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.models.calibration import Calibration, IsotonicCalibrator, SigmoidCalibrator
from core.models.model import Model
from core.preprocessing.dataset import Dataset
from core.progress import Progress
from core.splitting.split import Split
from core.training.config import BalancingMethod, CalibrationMethod, TrainingConfig
from core.training.fitter import Fitter
from core.training.results import ModelResult
from core.training.search import evaluate_folds

MAX_TRAINING_SCORE_ROWS = 50_000
MAX_CALIBRATION_FOLDS = 10

FoldPredictions = list[tuple[ModelSubset, FloatArray]]
"""The model of each fold of every repeat, with its probabilities for the validation rows."""


def build_model_result(
    learner_name: str,
    final_model: Model,
    model_subsets: Sequence[ModelSubset],
    raw_outputs: Sequence[FloatArray],
    fitter: Fitter,
    split: Split,
    progress: Progress,
    needs_calibration: bool = False,
) -> tuple[ModelResult, FoldPredictions]:
    """Return the calibrated and scored result, with empty `params`, and its fold predictions.

    `model_subsets` holds the fold models, ordered by repeat, and `raw_outputs` their raw output for
    their validation rows. Only the first repeat is used for the result's `validation` and for the
    calibration of `final_model`.
    """
    dataset, config = fitter.dataset, fitter.training_config
    model_subsets, fold_count = list(model_subsets), len(split.folds)
    if calibrator_class := _select_calibrator(config, needs_calibration):
        y_true = dataset.y[
            np.concatenate([subset.row_indices for subset in model_subsets[:fold_count]])
        ]
        final_model = Model(
            final_model.raw_model,
            Calibration.fit(calibrator_class, np.vstack(raw_outputs[:fold_count]), y_true),
        )
        calibrated_folds, start = [], 0
        for repeat in split.repeats:
            repeat_slice = slice(start, start := start + len(repeat))
            calibrated_folds += _cross_calibrate_folds(
                dataset,
                calibrator_class,
                model_subsets[repeat_slice],
                raw_outputs[repeat_slice],
                progress,
            )
        model_subsets = [subset for subset, _probabilities in calibrated_folds]
        probabilities = [fold_probabilities for _subset, fold_probabilities in calibrated_folds]
    else:
        probabilities = [
            subset.model.compute_probabilities(raw_output)
            for subset, raw_output in zip(model_subsets, raw_outputs, strict=True)
        ]
    validation = PredictionSet(
        dataset,
        DataSubset.VALIDATION,
        tuple(model_subsets[:fold_count]),
        np.vstack(probabilities[:fold_count]),
    )
    sample_indices = split.splitter.sample_stratified(
        split.train_indices, MAX_TRAINING_SCORE_ROWS, config.seed
    )
    training_probabilities = final_model.predict_proba(dataset.x[sample_indices], progress)
    has_balancing_suffix = (
        config.balancing is BalancingMethod.COMPARE and fitter.balancing is not BalancingMethod.NONE
    )
    result = ModelResult(
        f"{learner_name}+{fitter.balancing}" if has_balancing_suffix else learner_name,
        learner_name,
        final_model,
        validation,
        split.train_indices,
        split.test_indices,
        validation.compute_score(config.metric),
        {},
        fitter.balancing,
        evaluate_folds(
            dataset, config.metric, [subset.row_indices for subset in model_subsets], probabilities
        )[0],
        config.metric.compute_score(
            dataset.y[sample_indices], training_probabilities, dataset.positive_class
        ),
    )
    return result, list(zip(model_subsets, probabilities, strict=True))


def _select_calibrator(
    training_config: TrainingConfig, is_required: bool
) -> type[SigmoidCalibrator] | type[IsotonicCalibrator] | None:
    if training_config.calibration is CalibrationMethod.ISOTONIC:
        return IsotonicCalibrator
    return (
        SigmoidCalibrator
        if is_required or training_config.calibration is CalibrationMethod.SIGMOID
        else None
    )


def _cross_calibrate_folds(
    dataset: Dataset,
    calibrator_class: type[SigmoidCalibrator] | type[IsotonicCalibrator],
    model_subsets: Sequence[ModelSubset],
    raw_outputs: Sequence[FloatArray],
    progress: Progress,
) -> FoldPredictions:
    """Return each fold's model and probabilities, calibrated on the rows of other folds.

    A calibrator that is evaluated on its training rows appears perfect. With a single fold, each
    half of the rows is calibrated on the other half.
    """
    fold_sizes = [len(subset.row_indices) for subset in model_subsets]
    raw_output, y_true = (
        np.vstack(raw_outputs),
        dataset.y[np.concatenate([subset.row_indices for subset in model_subsets])],
    )
    group_ids: IntArray = np.repeat(
        np.arange(len(model_subsets)) % MAX_CALIBRATION_FOLDS, fold_sizes
    )
    if len(model_subsets) == 1:
        group_ids = np.arange(len(raw_output)) % 2
    calibrations, probabilities = {}, np.empty((len(raw_output), len(dataset.classes)))
    for group_id in np.unique(group_ids):
        progress.check_cancelled()
        is_in_group = group_ids == group_id
        calibrations[group_id] = Calibration.fit(
            calibrator_class, raw_output[~is_in_group], y_true[~is_in_group]
        )
        probabilities[is_in_group] = calibrations[group_id].compute_probabilities(
            raw_output[is_in_group]
        )
    starts = np.cumsum(fold_sizes) - fold_sizes
    return [
        (
            ModelSubset(
                Model(subset.model.raw_model, calibrations[group_ids[start]]), subset.row_indices
            ),
            fold_probabilities,
        )
        for subset, start, fold_probabilities in zip(
            model_subsets, starts, np.split(probabilities, starts[1:]), strict=True
        )
    ]
