"""Distinguishes a strong measurement, such as a lab value, from a leak of the same strength."""

import numpy as np

from core.data_checks.crosstabs import Crosstab, TargetSample
from core.io.table import ColumnType

_MAX_STRENGTH = 0.99
"""An AUC of 0.995."""
_MAX_MODE_FRACTION = 0.5
_MAX_IQR_RATIO = 50
"""The ratio of the classes' interquartile ranges above which one class is nearly constant."""
_MIN_TRANSITION_FRACTION = 0.04
"""Two normal distributions with an AUC of 0.995 have 10% of their rows in the transition range."""


def is_overlapping_measurement(crosstab: Crosstab, target: TargetSample) -> bool:
    """Return whether a numeric column's two classes blend into each other.

    A leak with a few wrong records has the same AUC, but one class mostly has a single value, or
    the transition range, the middle third between the class medians, is nearly empty.
    """
    column = crosstab.column
    if (
        column.column_type is not ColumnType.NUMBER
        or len(target.classes) != 2
        or crosstab.strength >= _MAX_STRENGTH
    ):
        return False
    values = column.values[target.row_indices]
    values_by_class = [
        values[(target.y == class_index) & ~np.isnan(values)] for class_index in (0, 1)
    ]
    for class_values in values_by_class:
        mode_count = np.unique(class_values, return_counts=True)[1].max(initial=0)
        if mode_count >= _MAX_MODE_FRACTION * len(class_values):
            return False
    interquartile_ranges = [
        np.ptp(np.quantile(class_values, [0.25, 0.75])) for class_values in values_by_class
    ]
    if max(interquartile_ranges) > _MAX_IQR_RATIO * min(interquartile_ranges):
        return False
    low, high = sorted(float(np.median(class_values)) for class_values in values_by_class)
    start, stop = np.linspace(low, high, 4)[1:3]
    transition_fractions = [
        ((class_values >= start) & (class_values <= stop)).mean()
        for class_values in values_by_class
    ]
    return bool(np.mean(transition_fractions) >= _MIN_TRANSITION_FRACTION)
