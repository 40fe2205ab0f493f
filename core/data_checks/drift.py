"""Aggregate profiles of the training features, and the drift of new data from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.preprocessing.dataset import Dataset
from core.preprocessing.features import Feature

BIN_COUNT = 10
MODERATE_DRIFT_PSI, SEVERE_DRIFT_PSI = 0.1, 0.25
"""The conventional thresholds of the population stability index (PSI)."""
MIN_ROW_COUNT = 30


@dataclass(frozen=True, eq=False)
class FeatureProfile:
    counts: IntArray
    """The row count per category, or per interval of `bin_edges` for a numeric feature."""
    missing_count: int
    bin_edges: FloatArray
    min_value: float = np.nan
    max_value: float = np.nan
    ignored_categories: tuple[str, ...] = ()
    """Normalized categories that a cleaning step set to missing. They do not count as unseen."""

    @property
    def row_count(self) -> int:
        return int(self.counts.sum()) + self.missing_count


def build_feature_profiles(dataset: Dataset, row_indices: IntArray) -> tuple[FeatureProfile, ...]:
    """Return one profile per feature of `dataset`, over the rows at `row_indices`."""

    def build_profile(feature_index: int) -> FeatureProfile:
        feature = dataset.features[feature_index]
        column = dataset.table[feature.source_name]
        labels = map(column.parse_spec.normalize_label, column.labels)
        ignored_categories = tuple(label for label in labels if label not in feature.category_codes)
        return replace(
            build_feature_profile(feature, dataset.x[row_indices, feature_index]),
            ignored_categories=ignored_categories,
        )

    return tuple(map(build_profile, range(len(dataset.features))))


def build_feature_profile(
    feature: Feature, values: FloatArray, bin_edges: FloatArray | None = None
) -> FeatureProfile:
    """Return the profile of `values`, in which NaN is missing.

    `bin_edges` defaults to the deciles of `values`. For new data, pass the training edges.
    """
    present_values = values[~np.isnan(values)]
    missing_count = len(values) - len(present_values)
    if feature.is_categorical:
        counts = np.bincount(present_values.astype(np.intp), minlength=len(feature.labels))
        return FeatureProfile(counts, missing_count, np.empty(0))
    present_values.sort()
    if bin_edges is None:
        bin_edges = np.unique(
            present_values[
                len(present_values)
                * np.arange(1, BIN_COUNT if len(present_values) else 0)
                // BIN_COUNT
            ]
        )
    counts = np.diff(
        np.searchsorted(present_values, bin_edges, side="right"),
        prepend=0,
        append=len(present_values),
    )
    return FeatureProfile(
        counts,
        missing_count,
        bin_edges,
        *(present_values[[0, -1]].tolist() if len(present_values) else ()),
    )


def compute_drift(
    reference: FeatureProfile, current: FeatureProfile, is_category: bool
) -> tuple[float, bool]:
    """Return `(psi, has_drifted)`: the PSI, and whether it is both large and significant.

    `psi` is NaN if either profile has fewer than `MIN_ROW_COUNT` comparable values.
    """
    counts = np.array([reference.counts, current.counts])
    if is_category:
        counts = counts[
            :, np.argsort(-reference.counts, kind="stable")[: np.count_nonzero(reference.counts)]
        ]
        counts = np.column_stack([counts[:, :BIN_COUNT], counts[:, BIN_COUNT:].sum(axis=1)])
    counts = counts[:, counts.any(axis=0)]
    row_counts = counts.sum(axis=1)
    if row_counts.min() < MIN_ROW_COUNT:
        return np.nan, False
    # A pseudocount of 0.5 keeps the logarithm of an empty bin finite.
    reference_fractions, current_fractions = (counts + 0.5) / (counts + 0.5).sum(
        axis=1, keepdims=True
    )
    psi = float(
        (
            (current_fractions - reference_fractions)
            * np.log(current_fractions / reference_fractions)
        ).sum()
    )
    # Without drift the PSI is a scaled chi-squared variable, which exceeds this with p < 0.001.
    degrees_of_freedom = counts.shape[1] - 1
    critical_value = (degrees_of_freedom + 2 * (7 * degrees_of_freedom) ** 0.5 + 14) * (
        1 / row_counts
    ).sum()
    return psi, bool(psi >= max(MODERATE_DRIFT_PSI, critical_value))


def find_drifted_features(
    features: Sequence[Feature], x_train: FloatArray, x_other: FloatArray
) -> list[Feature]:
    """Return the `features` that drift from `x_train` to `x_other`, by descending PSI."""
    drifted = []
    for index, feature in enumerate(features):
        reference = build_feature_profile(feature, x_train[:, index])
        psi, has_drifted = compute_drift(
            reference,
            build_feature_profile(feature, x_other[:, index], reference.bin_edges),
            feature.is_categorical,
        )
        if has_drifted:
            drifted.append((-psi, index))
    return [features[index] for _negative_psi, index in sorted(drifted)]
