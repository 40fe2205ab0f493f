"""Confidence intervals of a prediction set's scores, counted in its independent units."""

from typing import cast

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.evaluation.confidence_intervals import (
    compute_proportion_interval,
    compute_variance_inflation,
    compute_wilson_interval,
)
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.metrics import Metric
from core.evaluation.predictions import PredictionSet
from core.progress import NULL_PROGRESS, Progress

Interval = tuple[float, float]

BOOTSTRAP_DRAW_COUNT = 300
MAX_BOOTSTRAP_ROWS = 5000
MIN_BOOTSTRAP_POSITIVES = 200
MIN_BOOTSTRAP_UNITS = 200


def compute_score_interval(
    predictions: PredictionSet, metric: Metric, progress: Progress = NULL_PROGRESS
) -> Interval:
    """Return the 95% interval of `metric` for one fixed model, or NaNs where it is undefined."""
    if metric == Metric(beta=metric.beta):
        return compute_auc_interval(predictions)
    return _compute_bootstrap_interval(predictions, metric, progress)


def compute_rate_interval(
    predictions: PredictionSet, is_success: BoolArray, is_counted: BoolArray
) -> Interval:
    """Return the 95% interval of the rate of `is_success` among the rows that `is_counted` marks.

    Both masks have one entry per row of `predictions`.
    """
    unit_ids = None if predictions.unit_ids is None else predictions.unit_ids[is_counted]
    return compute_proportion_interval(is_success[is_counted], unit_ids)


def compute_rate_intervals(
    predictions: PredictionSet, decision_rule: DecisionRule
) -> dict[str, Interval]:
    """Return the 95% intervals of accuracy, and of the positive class's recall and precision."""
    y_pred = decision_rule.predict(predictions.probabilities)
    is_correct = y_pred == predictions.y_true
    denominators = {
        "recall": predictions.y_true == decision_rule.positive_class,
        "precision": y_pred == decision_rule.positive_class,
        "accuracy": np.ones(len(y_pred), bool),
    }
    return {
        name: compute_rate_interval(predictions, is_correct, mask)
        for name, mask in denominators.items()
    }


def compute_auc_interval(
    predictions: PredictionSet, alpha: float = 0.05, variance_factor: float = 1
) -> Interval:
    """Return the two-sided interval of ROC AUC, with its variance scaled by `variance_factor`.

    It is a Wilson interval on an effective sample size, so it has a width at an AUC of 1 too.
    """
    auc = predictions.compute_score(Metric())
    if np.isnan(auc):
        return np.nan, np.nan
    sample_size, influences = predictions.get_or_compute(
        _estimate_auc_sample_size, lambda: _estimate_auc_sample_size(predictions, auc)
    )
    # Without a misranked pair there are no errors to correlate, so the classes are used instead.
    values = influences if 0 < auc < 1 else predictions.y_true == predictions.dataset.positive_class
    inflation = compute_variance_inflation(values, predictions.unit_ids, alpha)
    if predictions.dataset.group_ids is not None:
        products = predictions.get_or_compute(
            _compute_rank_products, lambda: _compute_rank_products(predictions)
        )
        inflation = max(
            inflation, compute_variance_inflation(products, predictions.unit_ids, alpha)
        )
    sample_size /= variance_factor * inflation
    return compute_wilson_interval(auc * sample_size, sample_size, alpha)


def _compute_rank_products(predictions: PredictionSet) -> FloatArray:
    """Return each row's centered class, times its rank's deviation from that class's mean.

    Influences are centered within each fold and class, so they sum to 0 in a group that is alone
    there. These products are centered over all folds, and keep that group's design effect.
    """
    is_positive = predictions.y_true == predictions.dataset.positive_class
    scores = predictions.probabilities[:, predictions.dataset.positive_class]
    ranks = np.searchsorted(np.sort(scores), scores)
    class_means = np.bincount(is_positive, ranks) / np.maximum(np.bincount(is_positive), 1)
    return np.asarray((is_positive - is_positive.mean()) * (ranks - class_means[is_positive * 1]))


def _estimate_auc_sample_size(predictions: PredictionSet, auc: float) -> tuple[float, FloatArray]:
    """Return the row count of a proportion as precise as `auc`, and each row's influence on `auc`.

    The variance is the larger of DeLong's and Hanley and McNeil's, because DeLong's vanishes on few
    or well separated rows.
    """
    influences, unit_variance = np.zeros(len(predictions.row_indices)), 0.0
    slices = predictions.get_ranking_slices(predictions.y_true)
    correlation_sum = (1 - auc) / (2 - auc) + auc / (1 + auc)
    for fold_slice in slices:
        y_true = predictions.y_true[fold_slice]
        class_indices, class_sizes = np.unique(y_true, return_counts=True)
        if len(predictions.dataset.classes) == 2:
            class_indices = np.array([predictions.dataset.positive_class])
        for class_index in class_indices:
            fold_influences = _compute_auc_influences(
                y_true == class_index, predictions.probabilities[fold_slice, class_index]
            )
            influences[fold_slice] += fold_influences / (len(class_indices) * len(slices))
        pair_counts = class_sizes * (len(y_true) - class_sizes.astype(float))
        class_variances = (1 + (len(y_true) / 2 - 1) * correlation_sum) / pair_counts
        # Each pair of classes is compared from both sides, so k classes count as k / 2 AUCs.
        unit_variance += class_variances.mean() * 2 / len(class_sizes) / len(slices) ** 2
    if 0 < auc < 1:
        unit_variance = max(unit_variance, float(influences @ influences) / (auc * (1 - auc)))
    return float(1 / unit_variance), influences


def _compute_auc_influences(is_positive: BoolArray, y_score: FloatArray) -> FloatArray:
    """Return each row's centered placement value, divided by the size of its class (DeLong)."""
    score_indices = np.unique(y_score, return_inverse=True)[1]
    influences = np.empty(len(y_score))
    for mask, sign in ((is_positive, 1), (~is_positive, -1)):
        other_counts = np.bincount(score_indices[~mask], minlength=score_indices.max() + 1)
        fractions_below = (other_counts.cumsum() - other_counts / 2) / other_counts.sum()
        placements = fractions_below[score_indices[mask]]
        influences[mask] = sign * (placements - placements.mean()) / len(placements)
    return influences


def _compute_bootstrap_interval(
    predictions: PredictionSet, metric: Metric, progress: Progress
) -> Interval:
    """Return the 95% percentile interval from bootstrap draws of whole units.

    Large `predictions` are subsampled, and the deviations are scaled to the full size. With few
    units they are widened by the ratio of Student's quantile to the normal one.
    """
    from scipy.special import ndtri, stdtrit

    unit_ids = (
        np.arange(len(predictions.row_indices))
        if predictions.unit_ids is None
        else predictions.unit_ids
    )
    order = np.argsort(unit_ids, kind="stable")
    starts, sizes = np.unique(unit_ids[order], return_index=True, return_counts=True)[1:]
    unit_count, positive_class = len(starts), predictions.dataset.positive_class
    positive_count = max(int((predictions.y_true == positive_class).sum()), 1)
    fraction = max(MAX_BOOTSTRAP_ROWS / len(order), MIN_BOOTSTRAP_POSITIVES / positive_count)
    draw_size = min(max(round(fraction * unit_count), MIN_BOOTSTRAP_UNITS), unit_count)
    rng, scores = np.random.default_rng(0), []
    for _draw in progress.track_items(range(BOOTSTRAP_DRAW_COUNT)):
        drawn_units = rng.integers(unit_count, size=draw_size)
        indices = order[_expand_ranges(starts[drawn_units], sizes[drawn_units])]
        scores.append(
            metric.compute_score(
                predictions.y_true[indices], predictions.probabilities[indices], positive_class
            )
        )
    if unit_count < 2 or np.isnan(scores).all():
        return np.nan, np.nan
    score = metric.compute_score(predictions.y_true, predictions.probabilities, positive_class)
    scale = (draw_size / (unit_count - 1)) ** 0.5 * stdtrit(unit_count - 1, 0.025) / ndtri(0.025)
    bounds = score + (np.nanquantile(scores, [0.025, 0.975]) - score) * scale
    if metric.is_loss:
        low, high = bounds.clip(max=0)
    else:
        low, high = bounds.clip(-1 if metric.base_name == "matthews_corrcoef" else 0, 1)
    return float(low), float(high)


def _expand_ranges(starts: IntArray, sizes: IntArray) -> IntArray:
    ends = np.cumsum(sizes)
    return cast(IntArray, np.repeat(starts + sizes - ends, sizes) + np.arange(ends[-1]))
