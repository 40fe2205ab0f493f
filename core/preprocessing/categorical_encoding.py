"""Encodes categories as numbers for scikit-learn, in a form that maps back to categories."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.preprocessing.features import CategoricalEncoding, Feature
from core.preprocessing.numpy_backend import map_codes

MAX_UNCROSSED_CATEGORIES = 16
"""Above this category count, target encoding leaks a row's target unless it is cross-fitted."""
MAX_ONE_HOT_CATEGORIES = 50
MAX_CROSS_FIT_FREQUENCY = 200
"""One row barely changes the mean of a category this large, so it needs no cross-fitting."""
TARGET_SMOOTHING = 10
CROSS_FIT_FOLD_COUNT = 5


@dataclass(frozen=True, eq=False)
class EncodedFeature:
    """One column of the design matrix, computed from one column of `x`."""

    feature_index: int
    lookup_table: FloatArray | None = None
    """The encoded value of each category code; NaN (missing) for one unseen in training."""
    is_missing_indicator: bool = False
    """Whether the result is 1 where the value is missing and 0 elsewhere."""

    def compute_values(self, x: FloatArray) -> FloatArray:
        """Return the encoded value of each row of `x`, shape (rows,), with NaN where missing."""
        values = x[:, self.feature_index]
        if self.lookup_table is not None:
            values = map_codes(self.lookup_table, values)
        return np.isnan(values).astype(float) if self.is_missing_indicator else values


def encode_feature(
    feature_index: int, feature: Feature, x: FloatArray, y: IntArray, seed: int, *, for_trees: bool
) -> list[tuple[EncodedFeature, FloatArray]]:
    """Return the encoded features of `feature`, each with its training values.

    The training values equal `compute_values(x)`, except that the target means of many small
    categories are cross-fitted: each row's mean is computed without that row.
    """
    if not feature.is_categorical:
        return [(EncodedFeature(feature_index), x[:, feature_index])]
    is_observed = ~np.isnan(x[:, feature_index])
    codes = x[is_observed, feature_index].astype(np.intp)
    counts = np.bincount(codes, minlength=len(feature.labels))
    seen_codes = np.flatnonzero(counts)
    ranks = np.where(counts > 0, np.cumsum(counts > 0) - 1.0, np.nan)
    encoding = feature.encoding
    if encoding is CategoricalEncoding.AUTOMATIC:
        use_one_hot = not for_trees and len(seen_codes) <= MAX_ONE_HOT_CATEGORIES
        encoding = CategoricalEncoding.ONE_HOT if use_one_hot else CategoricalEncoding.TARGET
    if encoding is CategoricalEncoding.ORDINAL or len(seen_codes) <= 2:
        lookup_tables = [ranks]
    elif encoding is CategoricalEncoding.ONE_HOT:
        lookup_tables = [
            np.where(counts > 0, ranks == rank, np.nan) for rank in range(len(seen_codes))
        ]
    else:
        projected_target = _project_target(codes, y[is_observed], counts)
        # The offset separates categories with equal means, so that deeper nodes can split them.
        encoded_feature = EncodedFeature(
            feature_index,
            _compute_target_means(codes, projected_target, len(counts)) + 1e-12 * ranks,
        )
        values = encoded_feature.compute_values(x)
        if len(seen_codes) > MAX_UNCROSSED_CATEGORIES:
            cross_fitted_means = _cross_fit_target_means(codes, projected_target, len(counts), seed)
            values[is_observed] = np.where(
                counts[codes] < MAX_CROSS_FIT_FREQUENCY, cross_fitted_means, values[is_observed]
            )
        return [(encoded_feature, values)]
    return [
        (encoded_feature, encoded_feature.compute_values(x))
        for encoded_feature in (
            EncodedFeature(feature_index, lookup_table) for lookup_table in lookup_tables
        )
    ]


def _project_target(codes: IntArray, y: IntArray, counts: IntArray) -> FloatArray:
    """Return each row's class, centered, on the axis along which the categories differ most."""
    class_count = int(y.max()) + 1
    axis = np.arange(class_count, dtype=float)
    if class_count > 2:
        contingency = np.bincount(codes * class_count + y, minlength=len(counts) * class_count)
        seen_counts = counts[counts > 0, None]
        class_deviations = contingency.reshape(-1, class_count)[
            counts > 0
        ] / seen_counts - np.bincount(y) / len(y)
        axis = np.linalg.eigh(class_deviations.T @ (class_deviations * seen_counts))[1][:, -1]
        axis = axis * np.sign(axis[np.abs(axis).argmax()])
    return cast(FloatArray, axis[y] - axis[y].mean())


def _compute_target_means(
    codes: IntArray, projected_target: FloatArray, category_count: int
) -> FloatArray:
    """Return the mean `projected_target` per category, shrunk toward the overall mean of zero."""
    sums = np.bincount(codes, projected_target, minlength=category_count)
    return sums / (np.bincount(codes, minlength=category_count) + TARGET_SMOOTHING)


def _cross_fit_target_means(
    codes: IntArray, projected_target: FloatArray, category_count: int, seed: int
) -> FloatArray:
    """Return each row's category mean, computed from the rows of the other folds."""
    fold_ids = np.random.default_rng(seed).permutation(len(codes)) % CROSS_FIT_FOLD_COUNT
    cross_fitted_means = np.empty(len(codes))
    for fold_id in range(CROSS_FIT_FOLD_COUNT):
        is_in_fold = fold_ids == fold_id
        cross_fitted_means[is_in_fold] = _compute_target_means(
            codes[~is_in_fold], projected_target[~is_in_fold], category_count
        )[codes[is_in_fold]]
    return cross_fitted_means
