"""Under a time split, counts predicted positives in the latest folds.

Early folds' models learned other base rates than the final model, so their counts mislead.
"""

from typing import cast

import numpy as np

from core.arrays import FloatArray
from core.evaluation.decision_rule import ThresholdStrategy
from core.evaluation.predictions import PredictionSet
from core.evaluation.threshold_sweep import ThresholdSweep
from core.models.model import Model

MIN_CLASS_ROWS = 30
PROBE_ROW_COUNT = 2000


def uses_latest_folds(strategy: ThresholdStrategy, validation: PredictionSet) -> bool:
    """Return whether `strategy` counts predicted positives and there are several time folds."""
    is_time_split = validation.dataset.times is not None and len(validation.model_subsets) > 1
    return is_time_split and strategy in (ThresholdStrategy.PREVALENCE, ThresholdStrategy.CAPACITY)


def make_latest_sweep(
    validation: PredictionSet, positive_class: int, final_model: Model | None = None
) -> ThresholdSweep:
    """Return the sweep of the minimum number of latest folds with enough rows of both classes.

    With `final_model`, the sweep's probabilities are on that model's scale.
    """
    fold_probabilities = []
    for model_subset, fold_slice in zip(
        validation.model_subsets[::-1], validation.fold_slices[::-1], strict=True
    ):
        probabilities = validation.probabilities[fold_slice, positive_class]
        if final_model is not None:
            x_probe = _make_probe_rows(validation)
            sources, targets = (
                model.predict_proba(x_probe)[:, positive_class]
                for model in (model_subset.model, final_model)
            )
            probabilities = _map_quantiles(probabilities, sources, targets)
        fold_probabilities.append(probabilities)
        is_positive = validation.y_true[fold_slice.start :] == positive_class
        if min(is_positive.sum(), (~is_positive).sum()) >= MIN_CLASS_ROWS:
            break
    return ThresholdSweep.from_probabilities(is_positive, np.concatenate(fold_probabilities[::-1]))


def _make_probe_rows(validation: PredictionSet) -> FloatArray:
    """Return rows that each mix the cells of two rows of `validation`.

    A forest's output on its own training rows is too extreme.
    """
    rng = np.random.default_rng(0)
    first_rows, second_rows = validation.dataset.x[
        rng.choice(validation.row_indices, size=(2, PROBE_ROW_COUNT))
    ]
    return cast(FloatArray, np.where(rng.random(first_rows.shape) < 0.5, first_rows, second_rows))


def _map_quantiles(values: FloatArray, sources: FloatArray, targets: FloatArray) -> FloatArray:
    """Return, for each of `values`, the quantile of `targets` that it has among `sources`."""
    from scipy.stats import rankdata

    sources = np.sort(sources)
    ranks = np.interp(values, sources, rankdata(sources))
    return cast(FloatArray, np.interp(ranks, np.arange(len(targets)) + 1, np.sort(targets)))
