"""Link functions, which map a model's raw output to probabilities.

For two classes the raw output is one column, which refers to the second class. Otherwise it has one
column per class.
"""

from enum import StrEnum
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray

ABSENT_CLASS_LOG_ODDS = -30.0
"""The log-odds of a class that had no training rows."""


class LinkFunction(StrEnum):
    IDENTITY = "identity"
    """The raw output is the probabilities."""
    LOG_ODDS = "log-odds"
    """The logistic function for two classes, softmax for more."""

    def compute_probabilities(self, raw_scores: FloatArray) -> FloatArray:
        """Return shape (rows, classes) for `raw_scores` of shape (rows, outputs)."""
        if self is LinkFunction.IDENTITY:
            return expand_binary_proba(raw_scores)
        if raw_scores.shape[1] == 1:
            return expand_binary_proba(compute_sigmoid(raw_scores))
        exponentials = np.exp(raw_scores - raw_scores.max(axis=1, keepdims=True))
        return cast(FloatArray, exponentials / exponentials.sum(axis=1, keepdims=True))


def compute_sigmoid(log_odds: FloatArray) -> FloatArray:
    """Return the logistic function of `log_odds`, without overflow."""
    return cast(FloatArray, 1 / (1 + np.exp(-np.maximum(log_odds, -700))))


def expand_binary_proba(probabilities: FloatArray) -> FloatArray:
    """Return one column per class, prepending the complement if there is only one column."""
    return (
        np.hstack([1 - probabilities, probabilities])
        if probabilities.shape[1] == 1
        else probabilities
    )


def compact_binary_proba(probabilities: FloatArray) -> FloatArray:
    """Return `probabilities` as a raw output: without the first class if there are two."""
    return np.ascontiguousarray(
        probabilities[..., 1:] if probabilities.shape[-1] == 2 else probabilities
    )


def get_log_odds_layout(present_classes: IntArray, class_count: int) -> tuple[IntArray, FloatArray]:
    """Return the raw output column of each estimator output, and the base score per column.

    A training fold may lack a rare class, whose base score is then `ABSENT_CLASS_LOG_ODDS`. An
    estimator fitted on two classes has only one output.
    """
    if class_count == 2:
        return np.array([0]), np.zeros(1)
    base_score = np.full(class_count, ABSENT_CLASS_LOG_ODDS)
    base_score[present_classes] = 0.0
    return (present_classes[1:] if len(present_classes) == 2 else present_classes), base_score
