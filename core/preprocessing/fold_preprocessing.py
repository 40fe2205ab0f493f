"""Preprocessing fitted per training fold: imputation, clipping and category grouping."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray, IntArray
from core.preprocessing.features import Feature, ImputationStrategy
from core.preprocessing.numpy_backend import map_codes


@dataclass(frozen=True, eq=False)
class FittedPreprocessing:
    """The fitted preprocessing parameters of one feature."""

    fill_value: float = np.nan
    lower_bound: float = -np.inf
    upper_bound: float = np.inf
    category_map: IntArray | None = None
    """Maps each category code to the code that represents its group."""

    def transform_values(self, values: FloatArray) -> FloatArray:
        """Return `values` with categories grouped, outliers clipped and NaN imputed."""
        if self.category_map is not None:
            values = map_codes(self.category_map.astype(float), values)
        return np.where(
            np.isnan(values), self.fill_value, np.clip(values, self.lower_bound, self.upper_bound)
        )


FoldPreprocessing = dict[int, FittedPreprocessing]
"""Keyed by column index in `x`. A feature without fitted preprocessing has no entry."""


def fit_preprocessing(features: Sequence[Feature], x: FloatArray) -> FoldPreprocessing:
    """Return the preprocessing of `features`, fitted on the rows of `x`."""
    return {
        feature_index: _fit_feature(feature, x[:, feature_index])
        for feature_index, feature in enumerate(features)
        if feature.imputation is not ImputationStrategy.NONE
        or feature.clip_quantile
        or feature.min_frequency
    }


def apply_preprocessing(preprocessing: FoldPreprocessing, x: FloatArray) -> FloatArray:
    """Return a transformed copy of `x`, or `x` itself if `preprocessing` is empty."""
    transformed = x.copy() if preprocessing else x
    for feature_index, fitted in preprocessing.items():
        transformed[:, feature_index] = fitted.transform_values(x[:, feature_index])
    return transformed


def _fit_feature(feature: Feature, values: FloatArray) -> FittedPreprocessing:
    observed = values[~np.isnan(values)]
    if not len(observed):
        return FittedPreprocessing()
    if feature.is_categorical:
        counts = np.bincount(observed.astype(int), minlength=len(feature.labels))
        infrequent_codes = np.flatnonzero((counts > 0) & (counts < feature.min_frequency))
        category_map = np.arange(len(counts))
        category_map[infrequent_codes] = infrequent_codes[:1]
        fill_value = _compute_fill_value(feature, observed)
        return FittedPreprocessing(
            fill_value if np.isnan(fill_value) else float(category_map[int(fill_value)]),
            category_map=category_map,
        )
    if not feature.clip_quantile:
        return FittedPreprocessing(_compute_fill_value(feature, observed))
    lower_bound, upper_bound = map(
        float,
        np.quantile(observed, [feature.clip_quantile, 1 - feature.clip_quantile], method="nearest"),
    )
    return FittedPreprocessing(
        _compute_fill_value(feature, np.clip(observed, lower_bound, upper_bound)),
        lower_bound,
        upper_bound,
    )


def _compute_fill_value(feature: Feature, observed: FloatArray) -> float:
    if feature.imputation is ImputationStrategy.NONE:
        return np.nan
    if feature.imputation is ImputationStrategy.CONSTANT:
        return feature.fill_value
    if feature.imputation is ImputationStrategy.MOST_FREQUENT or feature.is_categorical:
        unique_values, counts = np.unique(observed, return_counts=True)
        return float(unique_values[counts.argmax()])
    return float(
        np.median(observed) if feature.imputation is ImputationStrategy.MEDIAN else observed.mean()
    )
