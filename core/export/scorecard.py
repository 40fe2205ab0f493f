"""Converts a linear sum to a scorecard: points per category, or per unit of a numeric feature."""

from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.models.model_expressions import LinearSum
from core.preprocessing.features import Feature


@dataclass(frozen=True, eq=False)
class CategoryPoints:
    """The points of one categorical feature."""

    feature_index: int
    per_label: FloatArray
    """Shape (category_count, output_count)."""
    missing_points: FloatArray


@dataclass(frozen=True, eq=False)
class NumberPoints:
    """The points of one numeric feature. Each array has shape (output_count,).

    A value is clipped to `lower_bound` and `upper_bound`, and adds `per_unit * (value - center)`.
    """

    feature_index: int
    per_unit: FloatArray
    center: float
    lower_bound: float
    upper_bound: float
    missing_points: FloatArray


@dataclass(frozen=True, eq=False)
class Scorecard:
    """A linear model whose raw outputs are `intercepts` plus the points of each of `lines`."""

    intercepts: FloatArray
    lines: tuple[CategoryPoints | NumberPoints, ...]


def build_scorecard(model: LinearSum, features: tuple[Feature, ...]) -> Scorecard:
    """Return `model` as one line of points per feature, in the feature's original units."""
    intercepts, lines = model.bias.astype(float), list[CategoryPoints | NumberPoints]()
    feature_indices = np.array(
        [scaled.encoded_feature.feature_index for scaled in model.scaled_features]
    )
    for feature_index in np.unique(feature_indices).tolist():
        term_indices = np.flatnonzero(feature_indices == feature_index)
        if category_count := len(features[feature_index].labels):
            points = _compute_points(model, term_indices.tolist(), [*range(category_count), np.nan])
            lines.append(CategoryPoints(feature_index, points[:-1], points[-1]))
            continue
        (value_index,) = (
            index
            for index in term_indices
            if not model.scaled_features[index].encoded_feature.is_missing_indicator
        )
        scaled_feature = model.scaled_features[value_index]
        # A standardized missing indicator is nonzero for a non-missing value too.
        indicator_indices = [index for index in term_indices.tolist() if index != value_index]
        non_missing_points = _compute_points(model, indicator_indices, [0.0])[0]
        intercepts = intercepts + non_missing_points
        missing_points = (
            _compute_points(model, term_indices.tolist(), [np.nan])[0] - non_missing_points
        )
        per_unit = model.weights[value_index] / scaled_feature.scale
        lines.append(
            NumberPoints(
                feature_index,
                per_unit,
                scaled_feature.center,
                scaled_feature.lower_bound,
                scaled_feature.upper_bound,
                missing_points,
            )
        )
    return Scorecard(intercepts, tuple(lines))


def _compute_points(model: LinearSum, term_indices: list[int], values: list[float]) -> FloatArray:
    """Return the points that the terms at `term_indices`, all of one feature, add for `values`.

    The result has shape (len(values), output_count). NaN in `values` is a missing value.
    """
    weights = model.weights
    points = np.zeros((len(values), weights.shape[1]))
    for index in term_indices:
        scaled = model.scaled_features[index]
        x = np.broadcast_to(
            np.array(values, float)[:, None],
            (len(values), scaled.encoded_feature.feature_index + 1),
        )
        points += (
            scaled.standardize_values(scaled.encoded_feature.compute_values(x))[:, None]
            * weights[index]
        )
    return points
