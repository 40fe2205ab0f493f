"""Ranking curves averaged over folds, so that their areas equal the cross-validated scores.

Each function takes one `ThresholdSweep` per fold. `CurvePoints` are (x, y) with ascending x.
"""

from collections.abc import Sequence

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.threshold_sweep import ThresholdSweep

MAX_POINTS = 1500

CurvePoints = tuple[FloatArray, FloatArray]


def compute_roc_line(sweeps: Sequence[ThresholdSweep]) -> CurvePoints:
    """Return the mean true positive rate at each false positive rate, vertical segments kept."""
    lines = []
    for sweep in sweeps:
        indices = _select_sweep_indices(len(sweep.true_positives), len(sweeps))
        false_positive_rates = sweep.false_positives[indices] / sweep.false_positives[-1]
        lines.append(
            (false_positive_rates, sweep.true_positives[indices] / sweep.true_positives[-1])
        )
    if len(lines) == 1:
        return lines[0]
    grid = np.unique(np.concatenate([x for x, _y in lines]))
    # np.interp takes the last of equal x, which is the top of a vertical segment.
    upper_rates = np.mean([np.interp(grid, x, y) for x, y in lines], axis=0)
    lower_rates = np.mean([np.interp(-grid, -x[::-1], y[::-1]) for x, y in lines], axis=0)
    return grid.repeat(2), np.column_stack([lower_rates, upper_rates]).ravel()


def compute_precision_recall_line(sweeps: Sequence[ThresholdSweep]) -> CurvePoints:
    """Return the mean precision at the highest threshold that reaches each recall."""
    lines = []
    for sweep in sweeps:
        indices = _select_sweep_indices(len(sweep.true_positives), len(sweeps))[1:]
        true_positives = sweep.true_positives[indices]
        lines.append(
            (
                true_positives / sweep.true_positives[-1],
                true_positives / sweep.predicted_positives[indices],
            )
        )
    if len(lines) == 1:
        return lines[0]
    grid = np.setdiff1d(np.concatenate([x for x, _y in lines]), [0])
    return grid, np.mean([y[np.searchsorted(x, grid)] for x, y in lines], axis=0)


def compute_gain_line(sweeps: Sequence[ThresholdSweep]) -> CurvePoints:
    """Return the recall when each fold contributes the same top fraction of its rows."""
    lines = []
    for sweep in sweeps:
        indices, predicted_positives = (
            _select_sweep_indices(len(sweep.true_positives), len(sweeps)),
            sweep.predicted_positives,
        )
        lines.append(
            (predicted_positives[indices] / predicted_positives[-1], sweep.true_positives[indices])
        )
    grid = np.unique(np.concatenate([x for x, _y in lines]))
    true_positives = np.sum([np.interp(grid, x, y) for x, y in lines], axis=0)
    return grid, true_positives / true_positives[-1]


def compute_rates_by_threshold(
    sweeps: Sequence[ThresholdSweep],
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return descending probabilities, and the mean true and false positive rates at each.

    The result is subsampled to about `MAX_POINTS`, including the point where the rates differ most.
    """
    thresholds = np.unique(np.concatenate([sweep.min_probabilities for sweep in sweeps]))[::-1]
    rates = np.zeros((2, len(thresholds)))
    for sweep in sweeps:
        indices = np.searchsorted(-sweep.min_probabilities, -thresholds, "right") - 1
        rates[0] += sweep.true_positives[indices] / sweep.true_positives[-1] / len(sweeps)
        rates[1] += sweep.false_positives[indices] / sweep.false_positives[-1] / len(sweeps)
    selected_indices = np.union1d(
        _select_sweep_indices(len(thresholds), 1), [np.abs(rates[0] - rates[1]).argmax()]
    )
    return thresholds[selected_indices], rates[0, selected_indices], rates[1, selected_indices]


def _select_sweep_indices(entry_count: int, fold_count: int) -> IntArray:
    """Return all entries of a sweep, or a selection that is densest at the highest thresholds."""
    point_count = max(MAX_POINTS // fold_count, 2)
    if entry_count <= point_count:
        return np.arange(entry_count)
    return np.unique((np.linspace(0, 1, point_count) ** 2 * (entry_count - 1)).astype(int))
