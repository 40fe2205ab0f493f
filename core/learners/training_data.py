"""The training rows of one fit, and their encodings for scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.caching import cached_property
from core.models.network import ScaledFeature
from core.preprocessing.categorical_encoding import EncodedFeature, encode_feature
from core.preprocessing.features import Feature
from core.progress import NULL_PROGRESS, Progress

MAX_FLOAT64_CELLS = 1_000_000
"""A larger `x` gets a float32 design matrix, which is cached only if it is no larger than `x`."""


@dataclass(frozen=True, eq=False)
class Resampling:
    """The resampled rows, synthetic rows and class weights that replace the original rows."""

    row_indices: IntArray
    """The original rows to fit on, possibly with repeats."""
    synthetic_x: FloatArray
    synthetic_y: IntArray
    class_weights: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class RankedFeatures:
    """Each encoded feature as its rank among its unique values, which float32 holds exactly.

    scikit-learn's trees compare in float32, which would merge close values such as 1.7e9 and 1.7e9
    + 1.5.
    """

    encoded_features: tuple[EncodedFeature, ...]
    ranks: FloatArray
    unique_values: tuple[FloatArray, ...]

    @cached_property
    def has_missing(self) -> BoolArray:
        """Whether each column of `ranks` contains NaN."""
        return cast(BoolArray, np.isnan(self.ranks.sum(axis=0)))


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`x` and `y` are the original rows after fold preprocessing. `x` may still contain NaN."""

    features: tuple[Feature, ...]
    x: FloatArray
    y: IntArray
    class_count: int
    seed: int = 0
    resampling: Resampling | None = None
    progress: Progress = NULL_PROGRESS
    """Checked for cancellation during encoding, which is slow on a large table."""

    @cached_property
    def fit_y(self) -> IntArray:
        """`y` after resampling."""
        if self.resampling is None:
            return self.y
        return np.concatenate([self.y[self.resampling.row_indices], self.resampling.synthetic_y])

    @property
    def fit_x(self) -> FloatArray:
        """`x` after resampling."""
        if self.resampling is None:
            return self.x
        return np.vstack([self.x[self.resampling.row_indices], self.resampling.synthetic_x])

    @property
    def fit_weights(self) -> FloatArray | None:
        """The sample weight of each entry of `fit_y`, or None without class weights."""
        if self.resampling is None or self.resampling.class_weights is None:
            return None
        return self.resampling.class_weights[self.fit_y]

    def subsample_per_class(self, max_per_class: int) -> "TrainingData":
        """Return data with about `max_per_class` rows at most per class, weighted to compensate.

        Data that is already resampled is returned unchanged.
        """
        counts = np.bincount(self.y, minlength=self.class_count)
        if self.resampling is not None or counts.max() <= max_per_class:
            return self
        class_weights = np.maximum(counts / max_per_class, 1)
        draws = np.random.default_rng(self.seed).random(len(self.y))
        row_indices = np.flatnonzero(draws * class_weights[self.y] < 1)
        return replace(
            self, resampling=Resampling(row_indices, self.x[:0], self.y[:0], class_weights)
        )

    @cached_property
    def ranked(self) -> RankedFeatures:
        """The rank-encoded features for trees. Missing values stay NaN."""
        encoded_features, columns, unique_values = [], [], []
        for encoded_feature, values in self._encode_features(for_trees=True):
            is_observed = ~np.isnan(values)
            ranks = np.full(len(values), np.nan, np.float32)
            feature_unique_values, ranks[is_observed] = np.unique(
                values[is_observed], return_inverse=True
            )
            encoded_features.append(encoded_feature)
            columns.append(ranks)
            unique_values.append(feature_unique_values)
        return RankedFeatures(tuple(encoded_features), np.array(columns).T, tuple(unique_values))

    @property
    def scaled(self) -> tuple[tuple[ScaledFeature, ...], FloatArray]:
        """The scaled features and design matrix for networks: imputed, with missing indicators."""
        if self._design_cache:
            return self._design_cache[0]
        is_large = self.x.size > MAX_FLOAT64_CELLS
        scaled_features, design = self._build_design_matrix("f4" if is_large else "f8")
        if not is_large or design.nbytes <= self.x.nbytes:
            self._design_cache.append((scaled_features, design))
        return scaled_features, design

    @cached_property
    def _design_cache(self) -> list[tuple[tuple[ScaledFeature, ...], FloatArray]]:
        return []

    def _build_design_matrix(self, dtype: str) -> tuple[tuple[ScaledFeature, ...], FloatArray]:
        scaled_features, columns, features_with_indicator = [], [], set()
        for encoded_feature, values in self._encode_features(for_trees=False):
            design_columns = [(encoded_feature, values)]
            is_missing = np.isnan(values)
            if is_missing.any() and encoded_feature.feature_index not in features_with_indicator:
                features_with_indicator.add(encoded_feature.feature_index)
                design_columns.append(
                    (
                        EncodedFeature(
                            encoded_feature.feature_index,
                            encoded_feature.lookup_table,
                            is_missing_indicator=True,
                        ),
                        is_missing.astype(float),
                    )
                )
            for design_feature, design_values in design_columns:
                scaled_features.append(_fit_scaling(design_feature, design_values))
                columns.append(scaled_features[-1].standardize_values(design_values).astype(dtype))
        return tuple(scaled_features), np.column_stack(columns)

    def _encode_features(self, *, for_trees: bool) -> Iterator[tuple[EncodedFeature, FloatArray]]:
        # Categorical encodings are fitted on the original rows only.
        for feature_index, feature in enumerate(self.features):
            self.progress.check_cancelled()
            encoded_columns = encode_feature(
                feature_index, feature, self.x, self.y, self.seed, for_trees=for_trees
            )
            for encoded_feature, values in encoded_columns:
                if self.resampling is not None:
                    synthetic_values = encoded_feature.compute_values(self.resampling.synthetic_x)
                    values = np.concatenate([values[self.resampling.row_indices], synthetic_values])
                yield encoded_feature, values


def _fit_scaling(encoded_feature: EncodedFeature, values: FloatArray) -> ScaledFeature:
    observed = values[~np.isnan(values)]
    if not len(observed) or observed.min() == observed.max():
        # The feature is constant in training, so clipping to [0, 0] ignores it in new data.
        return ScaledFeature(encoded_feature, 0.0, 0.0, 1.0, 0.0, 0.0)
    center = float(observed.mean())
    is_numeric = encoded_feature.lookup_table is None and not encoded_feature.is_missing_indicator
    # Scaling an indicator to unit variance would weaken the penalty on a rare category.
    is_binary = not is_numeric and bool(((observed == 0) | (observed == 1)).all())
    scale = 1.0 if is_binary else float(observed.std()) or 1.0
    return ScaledFeature(
        encoded_feature, float(np.median(observed)) if is_numeric else center, center, scale
    )
