"""Estimates the rate that each node of a tree will have on new rows.

The nodes were selected for their extreme training rates, so those rates are optimistic. So are the
out-of-fold *targets* within a node, which are the same values. The estimate therefore starts from
the out-of-fold *predictions* for the node's rows, scaled by their calibration slope. It then moves
toward the training rate to the extent that the difference exceeds what split selection explains.
"""

from typing import TYPE_CHECKING

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.evaluation.confidence_intervals import compute_design_effect
from core.evaluation.predictions import PredictionSet
from core.models.tree import traversal

if TYPE_CHECKING:
    from core.inspection.annotated_tree import AnnotatedTree

CANDIDATE_SPLITS_PER_FEATURE = 20
MAX_CALIBRATION_SLOPE = 1.5
SLOPE_PENALTY = 3.0
"""The squared z-score up to which the calibration slope is taken as 0."""
_MAX_CELLS = 4_000_000
"""Validation rows times classes, beyond which the rows are sampled."""


def compute_shrunk_rates(annotated_tree: "AnnotatedTree") -> FloatArray:
    """Return the shrunk rate of each node's focus class, with shape (node_count,).

    It lies between the node's training rate and the average. It is NaN for a node without training
    rows. The test set is not used.
    """
    class_indices, focus_columns = np.unique(annotated_tree.focus_classes, return_inverse=True)
    row_counts = annotated_tree.training_counts.sum(axis=1)[:, None]
    rates = annotated_tree.training_counts[:, class_indices] / np.maximum(row_counts, 1)
    mean_deviations, validation_counts, confidences = _average_predictions(
        annotated_tree, class_indices
    )
    design_effects = np.array(
        [
            _compute_design_effect(
                annotated_tree, int(class_index), rates[:, column], confidences[column]
            )
            for column, class_index in enumerate(class_indices)
        ]
    )
    # About the largest likelihood-ratio statistic among this many splits of pure noise.
    penalty = 2 * np.log(CANDIDATE_SPLITS_PER_FEATURE * len(annotated_tree.dataset.features))
    shrunk_rates = rates.copy()
    for depth in range(1, int(annotated_tree.depths.max()) + 1):
        nodes = np.flatnonzero(annotated_tree.depths == depth)
        parents = annotated_tree.parents[nodes]
        increments = (mean_deviations[nodes] - mean_deviations[parents]) * (
            validation_counts[nodes, None] > 0
        )
        expected_rates = rates[parents] + increments
        sibling_fractions = np.maximum(
            1 - row_counts[nodes] / np.maximum(row_counts[parents], 1), 1e-9
        )
        deviances = _compute_deviances(rates[nodes], expected_rates, row_counts[nodes])
        statistics = deviances / sibling_fractions / design_effects
        # Without held-out signal, a statistic has zero weight unless it exceeds the penalty.
        hard_weights = 1 - penalty / np.maximum(statistics, penalty)
        soft_weights = statistics / (statistics + penalty)
        weights = hard_weights + confidences * (soft_weights - hard_weights)
        estimates = shrunk_rates[parents] + increments + weights * (rates[nodes] - expected_rates)
        shrunk_rates[nodes] = estimates.clip(0, 1)
    # One pseudo-row at the average rate keeps the estimate of a pure node away from 0 and 1.
    limits = (rates * row_counts + rates[0]) / (row_counts + 1)
    shrunk_rates = shrunk_rates.clip(np.minimum(limits, rates[0]), np.maximum(limits, rates[0]))
    return np.where(
        row_counts[:, 0] > 0, shrunk_rates[np.arange(len(shrunk_rates)), focus_columns], np.nan
    )


def _compute_design_effect(
    annotated_tree: "AnnotatedTree", class_index: int, rates: FloatArray, confidence: float
) -> float:
    """Return the target's design effect, moved toward that of the residuals by `confidence`.

    A target that is autocorrelated only through a real cause, such as the light in an occupied
    room, leaves residuals that are nearly independent.
    """
    training = annotated_tree.training
    if training.unit_ids is None:
        return 1.0
    is_class = training.y_true == class_index
    target_effect, residual_effect = (
        compute_design_effect(values, training.unit_ids)
        for values in (is_class, is_class - rates[annotated_tree.training_leaf_indices])
    )
    return target_effect * float(min(residual_effect / target_effect, 1) ** confidence)


def _compute_deviances(rates: FloatArray, expected: FloatArray, sizes: FloatArray) -> FloatArray:
    """Return the binomial likelihood-ratio statistic of `rates` against `expected`."""
    from scipy.special import rel_entr

    floor = 0.5 / (sizes + 1)
    expected = expected.clip(floor, 1 - floor)
    return np.asarray(2 * sizes * (rel_entr(rates, expected) + rel_entr(1 - rates, 1 - expected)))


def _average_predictions(
    annotated_tree: "AnnotatedTree", class_indices: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return `(mean_deviations, validation_counts, confidences)`.

    They hold the mean calibrated out-of-fold deviation by node and class, the validation row count
    by node, and the confidence by class. All are 0 for a model that is not cross-validated.
    """
    node_count, validation = len(annotated_tree.class_counts), annotated_tree.result.validation
    sums: FloatArray = np.zeros((node_count, len(class_indices) + 1))
    confidences = np.zeros(len(class_indices))
    if annotated_tree.result.is_cross_validated:
        indices = sample_rows(
            np.arange(len(validation.row_indices)), _MAX_CELLS // len(class_indices)
        )
        leaf_by_row = np.zeros(len(annotated_tree.dataset.y), np.intp)
        leaf_by_row[annotated_tree.training.row_indices] = annotated_tree.training_leaf_indices
        leaves = leaf_by_row[validation.row_indices[indices]]
        for column, class_index in enumerate(class_indices):
            deviations, confidences[column] = _calibrate_deviations(
                validation, indices, class_index
            )
            sums[:, column] = np.bincount(leaves, deviations, node_count)
        sums[:, -1] = np.bincount(leaves, minlength=node_count)
        sums = traversal.compute_subtree_sums(annotated_tree.tree.nodes, sums)
    return sums[:, :-1] / np.maximum(sums[:, -1:], 1), sums[:, -1], confidences


def _calibrate_deviations(
    predictions: PredictionSet, indices: IntArray, class_index: int
) -> tuple[FloatArray, float]:
    """Return each row's expected deviation from its fold's rate, and the confidence in the slope.

    The slope is that of the targets on the probabilities within folds. It is multiplied by the
    confidence, which ranges from 0 for a slope that noise explains toward 1.
    """
    values = np.array(
        [
            predictions.probabilities[indices, class_index],
            predictions.y_true[indices] == class_index,
        ]
    )
    centered = np.zeros_like(values)
    for fold_slice in predictions.get_ranking_slices(predictions.y_true):
        start, stop = np.searchsorted(indices, [fold_slice.start, fold_slice.stop])
        if stop > start:
            fold_values = values[:, start:stop]
            centered[:, start:stop] = fold_values - fold_values.mean(axis=1, keepdims=True)
    deviations, products = centered[0], centered[0] * centered[1]
    if products.sum() <= 1e-12:
        return np.zeros(len(indices)), 0.0
    unit_ids = None if predictions.unit_ids is None else predictions.unit_ids[indices]
    variance = len(products) * products.var() * compute_design_effect(products, unit_ids)
    confidence = max(float(1 - SLOPE_PENALTY * variance / products.sum() ** 2), 0.0)
    slope = min(products.sum() / (deviations @ deviations), MAX_CALIBRATION_SLOPE)
    return confidence * slope * deviations, confidence
