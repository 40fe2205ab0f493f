"""Scores over cross-validation folds.

Ranking scores compare only rows of one fold. Pooled folds would be ranked by their models' base
rates, which yields a high AUC on noise wherever the base rate drifts.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.evaluation.metrics import Metric


def make_fold_slices(fold_sizes: Sequence[int]) -> list[slice]:
    """Return each fold's slice of arrays in which the folds' rows are concatenated."""
    return [slice(*bounds) for bounds in pairwise([0, *accumulate(fold_sizes)])]


def select_ranking_slices(
    y_true: IntArray | BoolArray, fold_slices: Sequence[slice], is_time_split: bool
) -> list[slice]:
    """Return the slices within which rows are ranked: the folds that hold two classes or more.

    Where these cover under half of the rows, as with leave-one-out, the result is one slice of all
    rows. Time folds are never pooled, so their result may be empty.
    """
    rankable_slices = [
        fold_slice for fold_slice in fold_slices if _has_two_classes(y_true[fold_slice])
    ]
    if is_time_split or 2 * sum(
        fold_slice.stop - fold_slice.start for fold_slice in rankable_slices
    ) >= len(y_true):
        return rankable_slices
    return [slice(0, len(y_true))] if _has_two_classes(y_true) else []


def compute_cv_score(
    metric: Metric,
    y_true: IntArray,
    probabilities: FloatArray,
    positive_class: int,
    fold_slices: Sequence[slice],
    is_time_split: bool,
    y_pred: IntArray | None = None,
) -> float:
    """Return the mean over the folds for a ranking metric, and any other metric over all rows.

    The result is NaN where no two classes can be ranked.
    """
    if not metric.is_ranking:
        return metric.compute_score(y_true, probabilities, positive_class, y_pred)
    scores = [
        metric.compute_score(y_true[fold_slice], probabilities[fold_slice], positive_class)
        for fold_slice in select_ranking_slices(y_true, fold_slices, is_time_split)
    ]
    return float(np.mean(scores)) if scores else np.nan


def _has_two_classes(y_true: IntArray | BoolArray) -> bool:
    return len(y_true) > 1 and bool((y_true != y_true[0]).any())
