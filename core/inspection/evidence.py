"""Significance tests on held-out rows, which determine whether a headline may state a pattern."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.evaluation.confidence_intervals import compute_variance_inflation
from core.evaluation.predictions import PredictionSet
from core.i18n import _
from core.inspection.source_columns import group_features_by_source
from core.models.perturbation import PerturbationPredictor
from core.parallel import make_row_slices, map_parallel
from core.progress import NULL_PROGRESS, Progress

ALPHA = 0.05
SAMPLE_SIZES = (2000, 30_000)
"""A strong feature is significant on the first sample. Only the others need the second."""
SHUFFLE_COUNT = 8
_BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class HoldoutEvidence:
    """The held-out predictions of one model, on which its features are tested."""

    predictions: PredictionSet | None
    """None for an edited tree while the test set is locked."""
    has_signal: bool
    """Whether the model ranks these rows better than random. If not, no feature is confirmed."""

    def confirms_features(
        self,
        feature_indices: Sequence[int],
        class_index: int | None,
        progress: Progress = NULL_PROGRESS,
    ) -> bool:
        """Return whether the model's use of `feature_indices` predicts the held-out targets.

        The test is for `class_index`, or for all classes if it is None. `ALPHA` is divided among
        the source columns. The first call for given arguments predicts rows, so make it on a
        worker.
        """
        predictions = self.predictions
        if predictions is None or not self.has_signal:
            return False
        class_index = 1 if len(predictions.dataset.classes) == 2 else class_index
        return predictions.get_or_compute(
            (HoldoutEvidence, tuple(feature_indices), class_index),
            lambda: _test_features(predictions, feature_indices, class_index, progress),
        )

    def confirms_columns(
        self, names: Collection[str], class_index: int | None, progress: Progress = NULL_PROGRESS
    ) -> bool:
        """Return `confirms_features` for all features of the source columns `names` together."""
        if self.predictions is None:
            return False
        indices_by_name = group_features_by_source(self.predictions.dataset.features)
        feature_indices = [index for name in names for index in indices_by_name[name]]
        return self.confirms_features(feature_indices, class_index, progress)


NO_EVIDENCE = HoldoutEvidence(None, False)


def describe_unconfirmed_ranking() -> str:
    """Return the headline for a ranking whose top column is not confirmed on held-out rows."""
    return _("No held-out rows confirm that the top column matters, so this order may be chance.")


def _test_features(
    predictions: PredictionSet,
    feature_indices: Sequence[int],
    class_index: int | None,
    progress: Progress,
) -> bool:
    if not any(
        set(subset.model.get_used_features()).intersection(feature_indices)
        for subset in predictions.model_subsets
    ):
        return False
    sample_sizes = (
        SAMPLE_SIZES if len(predictions.row_indices) > 2 * SAMPLE_SIZES[0] else SAMPLE_SIZES[1:]
    )
    alpha = ALPHA / len(group_features_by_source(predictions.dataset.features)) / len(sample_sizes)
    for sample_size in sample_sizes:
        indices = _sample_by_class(predictions, sample_size)
        products = _compute_residual_products(
            predictions, indices, feature_indices, class_index, progress
        )
        unit_ids = None if predictions.unit_ids is None else predictions.unit_ids[indices]
        variance = products.var() * compute_variance_inflation(products, unit_ids, alpha)
        # Folds share training rows, so a spurious correlation of either sign gives a positive mean.
        # The quantile is therefore the two-sided one.
        margin = NormalDist().inv_cdf(1 - alpha / 2) * (variance / max(len(indices) - 1, 1)) ** 0.5
        if products.mean() > margin + 1e-12:
            return True
    return False


def _sample_by_class(predictions: PredictionSet, sample_size: int) -> IntArray:
    """Return ascending indices into `predictions`, capped per class to retain a rare class."""

    def draw_sample() -> IntArray:
        if len(predictions.row_indices) <= sample_size:
            return np.arange(len(predictions.row_indices))
        class_count = len(predictions.dataset.classes)
        samples = [
            sample_rows(
                np.flatnonzero(predictions.y_true == index), max(sample_size // class_count, 1)
            )
            for index in range(class_count)
        ]
        return np.sort(np.concatenate(samples))

    return predictions.get_or_compute((_sample_by_class, sample_size), draw_sample)


def _compute_residual_products(
    predictions: PredictionSet,
    indices: IntArray,
    feature_indices: Sequence[int],
    class_index: int | None,
    progress: Progress,
) -> FloatArray:
    """Return, per row, the features' effect on its probability times its residual without them.

    The probability without the features is the mean over permutations of them within a fold. The
    products have mean 0 if the features are independent of the target.
    """
    x, rng = predictions.dataset.x[predictions.row_indices[indices]], np.random.default_rng(0)
    strata = [
        np.arange(*np.searchsorted(indices, [fold_slice.start, fold_slice.stop]))
        for fold_slice in predictions.get_ranking_slices(predictions.y_true)
    ]
    strata = [stratum for stratum in strata if len(stratum)]
    # Variant 0 is the unpermuted row.
    donor_indices = np.tile(np.arange(len(x))[:, None], 1 + SHUFFLE_COUNT)
    for stratum in strata:
        donor_indices[stratum, 1:] = rng.permuted(donor_indices[stratum, 1:], axis=0)
    grid_values = x[:, list(feature_indices)][donor_indices].transpose(0, 2, 1)
    blocks = [
        (subset.model, fold_indices[block])
        for subset, fold_slice in zip(
            predictions.model_subsets, predictions.fold_slices, strict=True
        )
        for fold_indices in [
            np.arange(*np.searchsorted(indices, [fold_slice.start, fold_slice.stop]))
        ]
        if len(fold_indices)
        for block in make_row_slices(len(fold_indices), _BLOCK_ROWS)
    ]

    def predict_block(block_index: int) -> FloatArray:
        progress.check_cancelled()
        model, block_indices = blocks[block_index]
        variants = PerturbationPredictor(model, x[block_indices]).predict_on_grid(
            feature_indices, grid_values[block_indices]
        )
        shuffles = variants[:, 1:]
        return np.stack([variants[:, 0], shuffles.mean(axis=1), shuffles.var(axis=1, ddof=1)])

    block_outputs = list(map_parallel(predict_block, range(len(blocks))))
    original, shuffled, shuffle_variances = np.concatenate(block_outputs, axis=1)
    residuals = (predictions.y_true[indices, None] == np.arange(original.shape[1])) - shuffled
    for stratum in strata:
        residuals[stratum] -= residuals[stratum].mean(axis=0)
    # The sampling error of `shuffled` is in both factors, so its variance is subtracted.
    products = (original - shuffled) * residuals - shuffle_variances / SHUFFLE_COUNT
    return cast(
        FloatArray, products.sum(axis=1) if class_index is None else products[:, class_index]
    )
