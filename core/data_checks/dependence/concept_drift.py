"""A relation between the features and the target that changes over time.

Rows of one period then resemble each other in that relation. The test compares one ridge model for
all rows with the same model plus a correction per period, on leave-one-out predictions.
"""

from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.data_checks.dependence.resemblance import LabeledRows
from core.evaluation.metrics import compute_roc_auc
from core.preprocessing.dependence import DependenceEvidence
from core.preprocessing.row_distances import encode_rows

MIN_AUC_GAIN = 0.02
MIN_Z = 2.5
"""Without drift the corrections raise the loss, so this is stricter than its normal quantile."""
_PERIOD_COUNTS = (2, 4, 8, 16)
_MIN_PERIOD_ROWS, _MAX_ROWS = 40, 8000
_MAX_CLASSES, _MAX_CATEGORIES, _MAX_DESIGN_COLUMNS = 4, 6, 60
_SLOPE_PENALTY, _INTERCEPT_PENALTY = 40.0, 5.0


def detect_drift(data: LabeledRows, times: FloatArray) -> DependenceEvidence | None:
    """Return evidence that knowing a row's period in `times` improves its prediction."""
    indices = sample_rows(np.flatnonzero(~np.isnan(times)), _MAX_ROWS)
    if len(indices) < 2 * _MIN_PERIOD_ROWS:
        return None
    y, times = data.y[indices], times[indices]
    class_sizes = np.bincount(y)
    classes = np.argsort(-class_sizes)[: min(np.count_nonzero(class_sizes >= 10), _MAX_CLASSES)]
    if len(classes) < 2:
        return None
    targets = (y[:, None] == classes) * 1.0
    design = _make_design_matrix(data, data.row_indices[indices])
    residuals = _compute_loo_residuals(design, targets - targets.mean(axis=0))
    overall_auc, candidates = _compute_mean_auc(targets, residuals), []
    for period_count in (count for count in _PERIOD_COUNTS if len(y) >= count * _MIN_PERIOD_ROWS):
        starts = np.sort(times)[len(y) * np.arange(1, period_count) // period_count]
        periods, corrected = np.searchsorted(starts, times, "right"), residuals.copy()
        for period in np.unique(periods):
            mask = periods == period
            corrected[mask] = _compute_loo_residuals(design[mask], residuals[mask])
        gains = (residuals**2 - corrected**2).sum(axis=1)
        if gains.mean() > MIN_Z * gains.std() / len(y) ** 0.5:
            candidates.append(_compute_mean_auc(targets, corrected))
    period_auc = max(candidates, default=0.0)
    is_large = period_auc >= max(overall_auc, 0.5) + MIN_AUC_GAIN
    return DependenceEvidence(period_auc, overall_auc) if is_large else None


def _make_design_matrix(data: LabeledRows, row_indices: IntArray) -> FloatArray:
    """Return an intercept, standardized ranks, and indicators of the most frequent categories."""
    design_columns = []
    for column, values in zip(data.features, encode_rows(data.features, row_indices), strict=True):
        if not column.labels:
            design_columns.append(values)
            continue
        codes, counts = np.unique(values, return_counts=True)
        frequent_codes = codes[np.argsort(-counts)[: min(len(codes) - 1, _MAX_CATEGORIES)]]
        design_columns += [values == code for code in frequent_codes]
    design = np.array(design_columns[:_MAX_DESIGN_COLUMNS], float).reshape(-1, len(row_indices)).T
    design = (design - design.mean(axis=0)) / np.maximum(design.std(axis=0), 0.1)
    return np.column_stack([np.ones(len(row_indices)), design])


def _compute_loo_residuals(design: FloatArray, targets: FloatArray) -> FloatArray:
    """Return the leave-one-out residuals of ridge regression, in closed form."""
    penalties = np.full(design.shape[1], _SLOPE_PENALTY)
    penalties[0] = _INTERCEPT_PENALTY
    projection = design @ np.linalg.inv(design.T @ design + np.diag(penalties))
    leverages = (projection * design).sum(axis=1, keepdims=True)
    return cast(FloatArray, (targets - projection @ (design.T @ targets)) / (1 - leverages))


def _compute_mean_auc(targets: FloatArray, residuals: FloatArray) -> float:
    class_pairs = zip(targets.T > 0, (targets - residuals).T, strict=True)
    return float(np.mean([compute_roc_auc(*pair) for pair in class_pairs]))
