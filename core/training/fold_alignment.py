"""Rescales a fold model's output to that of the final model, so one threshold applies to both.

Under nested cross-validation each fold selects its hyperparameters, and a stronger penalty or fewer
rounds compress the probabilities. The map is linear and uses no validation label, so the fold's
ranking is unchanged and its score stays unbiased.
"""

import numpy as np

from core.arrays import FloatArray
from core.models.link import LinkFunction
from core.models.model import Model
from core.splitting.splitter import Fold

_MIN_OUTPUT_STD = 1e-9


def align_fold_model(
    model: Model, reference_model: Model, final_model: Model, x: FloatArray, fold: Fold
) -> Model:
    """Return `model` with the output mean and standard deviation expected of `final_model`.

    `reference_model` has the hyperparameters of `final_model` and is fitted on the training rows of
    `fold`. A tree or a forest is returned unchanged, because its outputs are class fractions under
    any hyperparameters.
    """
    if model.raw_model.link is LinkFunction.IDENTITY:
        return model
    x_train = x[fold.train_indices]
    outputs, reference_outputs = (
        model.predict_raw(x[fold.validation_indices]),
        reference_model.predict_raw(x[fold.validation_indices]),
    )
    stds = [
        _compute_output_std(values)
        for values in (
            outputs,
            reference_outputs,
            reference_model.predict_raw(x_train),
            final_model.predict_raw(x_train),
        )
    ]
    if min(stds) < _MIN_OUTPUT_STD:
        return model
    # The second ratio is the growth in standard deviation from the fold's training rows to all.
    slope = stds[1] / stds[0] * stds[3] / stds[2]
    center, reference_center = outputs.mean(axis=0), reference_outputs.mean(axis=0)
    return Model(model.raw_model.rescale_output(slope, reference_center - slope * center))


def _compute_output_std(outputs: FloatArray) -> float:
    return float(np.sqrt(outputs.var(axis=0).sum()))
