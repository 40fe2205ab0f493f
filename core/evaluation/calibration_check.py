"""Tests the calibration of a fixed model's probabilities on held-out rows."""

from statistics import NormalDist

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.evaluation.confidence_intervals import compute_variance_inflation
from core.evaluation.confusion_counts import format_class_label
from core.evaluation.predictions import PredictionSet
from core.findings import Finding, Severity
from core.formatting import format_count, format_percent
from core.i18n import _

ALPHA = 0.05
MIN_RELATIVE_ERROR = 0.1
"""A smaller relative error in the event count is not reported, even if it is significant."""
MIN_PERIOD_ERROR = 0.25
"""Under a time split, an error of this size is tested on the rows and not on their time blocks.

A shift that lasts through the latest period is miscalibration, however few blocks it spans.
"""
MIN_SLOPE_ERROR = 0.2


def check_calibration(predictions: PredictionSet, positive_class: int) -> list[Finding]:
    """Return at most one "miscalibrated" finding about the test set `predictions`.

    The event count is tested first, then the slope of the targets on the probabilities. `ALPHA` is
    divided between the two tests and, for more than two classes, among the classes.
    """
    class_count = len(predictions.dataset.classes)
    other_classes = [
        index for index in range(class_count) if index != positive_class and class_count > 2
    ]
    alpha = ALPHA / 2 / (1 + len(other_classes))
    for describe_error in (_describe_count_error, _describe_slope_error):
        for class_index in (positive_class, *other_classes):
            if message := describe_error(predictions, class_index, alpha):
                return [Finding("miscalibrated", None, message, Severity.WARNING)]
    return []


def _is_significant(
    is_event: BoolArray,
    probabilities: FloatArray,
    weights: FloatArray,
    unit_ids: IntArray | None,
    alpha: float,
) -> bool:
    """Return whether the weighted sum of the residuals differs from 0 at two-sided `alpha`."""
    weighted_residuals = weights * (is_event - probabilities)
    # The model's own variance is 0 for pure leaves, and the empirical one is 0 without events.
    variance = max(
        weights**2 @ (probabilities * (1 - probabilities)),
        len(weighted_residuals) * weighted_residuals.var(),
    )
    variance *= compute_variance_inflation(weighted_residuals, unit_ids, alpha)
    continuity_correction = np.abs(weights).mean() / 2
    margin = NormalDist().inv_cdf(1 - alpha / 2) * variance**0.5 + continuity_correction
    return bool(abs(weighted_residuals.sum()) > margin)


def _describe_count_error(predictions: PredictionSet, class_index: int, alpha: float) -> str:
    is_event, probabilities = (
        predictions.y_true == class_index,
        predictions.probabilities[:, class_index],
    )
    observed_count, expected_count, row_count = is_event.sum(), probabilities.sum(), len(is_event)
    error, scale = (
        abs(observed_count - expected_count),
        min(expected_count, row_count - expected_count),
    )
    if error < MIN_RELATIVE_ERROR * scale:
        return ""
    is_period_error = predictions.dataset.times is not None and error >= MIN_PERIOD_ERROR * scale
    unit_ids = None if is_period_error else predictions.unit_ids
    if not _is_significant(is_event, probabilities, np.ones(row_count), unit_ids, alpha):
        return ""
    pattern = (
        _(
            "The chances are too low on the final test (miscalibrated): they predict {expected}"
            " rows with {label}, and {observed} of the {rows} have it."
        )
        if observed_count > expected_count
        else _(
            "The chances are too high on the final test (miscalibrated): they predict {expected}"
            " rows with {label}, and {observed} of the {rows} have it."
        )
    )
    return pattern.format(
        expected=format_count(expected_count),
        observed=format_count(observed_count),
        rows=format_count(row_count),
        label=format_class_label(predictions.dataset, class_index),
    )


def _describe_slope_error(predictions: PredictionSet, class_index: int, alpha: float) -> str:
    is_event, probabilities = (
        predictions.y_true == class_index,
        predictions.probabilities[:, class_index],
    )
    deviations = probabilities - probabilities.mean()
    if np.ptp(deviations) < 1e-9:
        return ""
    slope = deviations @ is_event / (deviations @ deviations)
    if abs(slope - 1) < MIN_SLOPE_ERROR:
        return ""
    if not _is_significant(is_event, probabilities, deviations, predictions.unit_ids, alpha):
        return ""
    pattern = (
        _(
            "The chances of {label} are too extreme on the final test (miscalibrated). They average"
            " {high} where they are high and {low} where they are low; the real rates there are"
            " {real_high} and {real_low}."
        )
        if slope < 1
        else _(
            "The chances of {label} are too cautious on the final test (miscalibrated). They"
            " average {high} where they are high and {low} where they are low; the real rates"
            " there are {real_high} and {real_low}."
        )
    )
    is_high = deviations > 0
    return pattern.format(
        label=format_class_label(predictions.dataset, class_index),
        high=format_percent(probabilities[is_high].mean()),
        low=format_percent(probabilities[~is_high].mean()),
        real_high=format_percent(is_event[is_high].mean()),
        real_low=format_percent(is_event[~is_high].mean()),
    )
