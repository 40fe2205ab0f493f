"""Partial dependence of the predicted probability on one or two features, and ICE curves."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray, sample_rows
from core.errors import UserError
from core.evaluation.predictions import PredictionSet
from core.i18n import _
from core.inspection.evidence import HoldoutEvidence
from core.inspection.source_columns import format_feature_value
from core.models.perturbation import PerturbationPredictor
from core.parallel import make_row_slices, map_parallel
from core.preprocessing.dataset import Dataset
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform
from core.progress import NULL_PROGRESS, Progress

GRID_RESOLUTION = 50
PAIR_GRID_RESOLUTION = 30
MAX_ICE_CURVES = 200
MAX_AVERAGED_ROWS = 2000
MAX_PAIR_ROWS = 300
_MAX_COUNTED_ROWS = 100_000
_MAX_DISCRETE_VALUES = 12
_DOMINANT_FRACTION = 0.75


@dataclass(frozen=True, eq=False)
class FeatureGrid:
    """The values of one feature at which the partial dependence is evaluated."""

    feature: Feature
    values: FloatArray
    is_continuous: bool
    """Whether `values` are evenly spaced points instead of observed values."""
    is_integer: bool
    """Whether all observed values in the range of the grid are integers."""
    omitted_count: int = 0
    """The number of infrequent categories that exceeded the resolution."""

    @classmethod
    def from_values(cls, feature: Feature, values: FloatArray, resolution: int) -> "FeatureGrid":
        """Return a grid of at most `resolution` points for the observed `values`.

        NaN is ignored. Raise `UserError` if all `values` are NaN.
        """
        valid_values = values[~np.isnan(values)]
        if not len(valid_values):
            raise UserError(_("{column} is blank in all these rows.").format(column=feature.name))
        unique_values, counts = np.unique(valid_values, return_counts=True)
        if feature.is_categorical:
            frequent_codes = np.sort(unique_values[np.argsort(-counts, kind="stable")[:resolution]])
            return cls(
                feature, frequent_codes, False, True, len(unique_values) - len(frequent_codes)
            )
        low, high = np.percentile(valid_values, (5, 95))
        if len(unique_values) > 1 and counts.max() > _DOMINANT_FRACTION * len(valid_values):
            # If one value such as 0 dominates, the information is in the remaining values.
            minority_range = np.percentile(
                valid_values[valid_values != unique_values[counts.argmax()]], (10, 90)
            )
            low, high = min(low, minority_range[0]), max(high, minority_range[1])
        if len(unique_values) <= _MAX_DISCRETE_VALUES:
            low, high = unique_values[0], unique_values[-1]
        values_in_range = unique_values[(low <= unique_values) & (unique_values <= high)]
        is_integer = bool((values_in_range % 1 == 0).all())
        if len(unique_values) <= _MAX_DISCRETE_VALUES or (
            is_integer and 1 < len(values_in_range) < resolution
        ):
            return cls(feature, values_in_range, False, is_integer)
        return cls(feature, np.linspace(low, high, resolution), True, is_integer)

    @property
    def is_dense(self) -> bool:
        """Whether the grid is fine enough for the rows at one point to support adjacent points."""
        return len(self.values) > _MAX_DISCRETE_VALUES and not self.feature.is_categorical

    @property
    def labels(self) -> list[str]:
        values = self.values.round() if self.is_integer else self.values
        return [format_feature_value(self.feature, value, 4) for value in values]

    @property
    def export_values(self) -> list[str] | list[float]:
        """The values for export: category labels, or unrounded numbers."""
        return self.labels if self.feature.is_categorical else self.values.tolist()

    @property
    def axis_positions(self) -> FloatArray:
        """The axis coordinate of each value: its index for a category, otherwise the value."""
        return (
            np.arange(len(self.values), dtype=float) if self.feature.is_categorical else self.values
        )

    @property
    def bin_edges(self) -> FloatArray:
        """The midpoints between `axis_positions`, extended by half a step at both ends."""
        positions = self.axis_positions
        steps = np.diff(positions) if len(positions) > 1 else np.ones(1)
        return np.concatenate(
            [
                [positions[0] - steps[0] / 2],
                positions[1:] - steps / 2,
                [positions[-1] + steps[-1] / 2],
            ]
        )

    def compute_density(self, counts: IntArray) -> FloatArray:
        """Return `counts` per integer for a continuous grid over integers, otherwise unchanged.

        The bins of such a grid span unequal numbers of integers.
        """
        integers_per_bin = (
            np.diff(np.floor(self.bin_edges)) if self.is_continuous and self.is_integer else 1
        )
        return counts / np.maximum(integers_per_bin, 1)

    def find_nearest_indices(self, values: FloatArray) -> IntArray:
        """Return the grid index of each of `values`, or -1 if it is NaN or not covered by the
        grid.
        """
        if not self.is_continuous:
            indices = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
            return np.where(self.values[indices] == values, indices, -1)
        indices = np.searchsorted(self.bin_edges, values) - 1
        return np.where(indices < len(self.values), indices, -1)


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """The partial dependence on one feature, with ICE curves and row counts."""

    grid: FeatureGrid
    average: FloatArray
    """The mean predicted probability at each grid value."""
    sample_size: int
    ice_curves: FloatArray
    """The probability per row and grid value, with shape (len(ice_row_indices), grid_size)."""
    ice_row_indices: IntArray
    counts: IntArray
    """The number of rows assigned to each grid value."""
    is_sparse: BoolArray
    """Per grid value, whether too few rows lie near it for `average` to be reliable."""
    missing_average: float
    """The mean probability with the feature set to NaN; NaN if it has no missing values."""

    @property
    def has_sparse_categories(self) -> bool:
        """Whether the feature is categorical and has fewer than two categories with enough rows."""
        return self.grid.feature.is_categorical and int((~self.is_sparse).sum()) < 2


@dataclass(frozen=True, eq=False)
class PairPartialDependence:
    """The partial dependence on two features."""

    x_grid: FeatureGrid
    y_grid: FeatureGrid
    average: FloatArray
    """The mean probability, with shape (len(y_grid.values), len(x_grid.values))."""
    sample_size: int
    counts: IntArray
    is_empty: BoolArray
    """Per cell, whether it has no rows, nor has a neighboring cell along a dense axis."""


def find_dependence_features(predictions: PredictionSet) -> list[int]:
    """Return the indices of the features whose partial dependence can be computed.

    This excludes features that are all NaN, and missing indicators of a column that also has a
    value feature, because they vary with that feature.
    """
    features, row_indices = (
        predictions.dataset.features,
        sample_rows(predictions.row_indices, _MAX_COUNTED_ROWS),
    )
    value_sources = {
        feature.source_name for feature in features if feature.transform is FeatureTransform.VALUE
    }
    return [
        index
        for index, feature in enumerate(features)
        if (
            feature.transform is not FeatureTransform.IS_MISSING
            or feature.source_name not in value_sources
        )
        and not np.isnan(predictions.dataset.x[row_indices, index]).all()
    ]


def compute_partial_dependence(
    predictions: PredictionSet,
    feature_index: int,
    positive_class: int,
    max_row_count: int = MAX_AVERAGED_ROWS,
    progress: Progress = NULL_PROGRESS,
) -> PartialDependence:
    """Return the partial dependence of the probability of `positive_class` on `feature_index`.

    `predictions` must hold a final model. At most `max_row_count` of its rows are averaged.
    """
    dataset, row_indices = predictions.dataset, sample_rows(predictions.row_indices, max_row_count)
    values = dataset.x[sample_rows(predictions.row_indices, _MAX_COUNTED_ROWS), feature_index]
    grid = FeatureGrid.from_values(dataset.features[feature_index], values, GRID_RESOLUTION)
    grid_values = np.append(grid.values, np.nan)
    probabilities = _predict_on_grid(
        predictions, dataset.x[row_indices], feature_index, grid_values, positive_class, progress
    )
    # The order is random, so that any prefix of the curves is also a random sample.
    ice_indices = np.random.default_rng(0).permutation(len(row_indices))[:MAX_ICE_CURVES]
    grid_indices = grid.find_nearest_indices(dataset.x[predictions.row_indices, feature_index])
    counts = np.bincount(grid_indices[grid_indices >= 0], minlength=len(grid.values))
    window_counts = (
        np.convolve(np.pad(counts, 2, "edge"), np.ones(5), "valid") if grid.is_dense else counts
    )
    return PartialDependence(
        grid,
        probabilities[:, :-1].mean(axis=0),
        len(row_indices),
        probabilities[ice_indices, :-1],
        row_indices[ice_indices],
        counts,
        window_counts < np.clip(0.02 * len(predictions.row_indices), 4, 100),
        float(probabilities[:, -1].mean()) if np.isnan(values).any() else np.nan,
    )


def compute_pair_dependence(
    predictions: PredictionSet,
    x_feature_index: int,
    y_feature_index: int,
    positive_class: int,
    progress: Progress = NULL_PROGRESS,
) -> PairPartialDependence:
    """Return the joint partial dependence of the probability of `positive_class` on two
    features.
    """
    dataset, counted_indices = (
        predictions.dataset,
        sample_rows(predictions.row_indices, _MAX_COUNTED_ROWS),
    )
    x_grid, y_grid = (
        FeatureGrid.from_values(
            dataset.features[index], dataset.x[counted_indices, index], PAIR_GRID_RESOLUTION
        )
        for index in (x_feature_index, y_feature_index)
    )
    x = dataset.x[sample_rows(predictions.row_indices, MAX_PAIR_ROWS)]
    x[:, _find_missing_indicators(dataset, y_grid.feature)] = 0
    average = []
    for value in progress.track_items(list(y_grid.values)):
        x[:, y_feature_index] = value
        average.append(
            _predict_on_grid(
                predictions, x, x_feature_index, x_grid.values, positive_class, NULL_PROGRESS
            ).mean(axis=0)
        )
    x_indices = x_grid.find_nearest_indices(dataset.x[predictions.row_indices, x_feature_index])
    y_indices = y_grid.find_nearest_indices(dataset.x[predictions.row_indices, y_feature_index])
    counts = np.zeros((len(y_grid.values), len(x_grid.values)), int)
    is_on_grid = (x_indices >= 0) & (y_indices >= 0)
    np.add.at(counts, (y_indices[is_on_grid], x_indices[is_on_grid]), 1)
    radii = [int(grid.is_dense) for grid in (y_grid, x_grid)]
    padded = np.pad(counts, [(radius, radius) for radius in radii])
    windows = np.lib.stride_tricks.sliding_window_view(
        padded, tuple(2 * radius + 1 for radius in radii)
    )
    is_empty = np.asarray(~windows.any(axis=(2, 3)))
    return PairPartialDependence(x_grid, y_grid, np.array(average), len(x), counts, is_empty)


def is_dependence_confirmed(
    evidence: HoldoutEvidence,
    feature_index: int,
    positive_class: int,
    progress: Progress = NULL_PROGRESS,
) -> bool:
    """Return whether held-out rows confirm an effect of `feature_index` on `positive_class`."""
    if evidence.predictions is None:
        return False
    dataset = evidence.predictions.dataset
    feature_indices = [
        feature_index,
        *_find_missing_indicators(dataset, dataset.features[feature_index]),
    ]
    return evidence.confirms_features(feature_indices, positive_class, progress)


def _find_missing_indicators(dataset: Dataset, feature: Feature) -> list[int]:
    """Return the indices of the missing indicators of `feature`, which must vary with it."""
    return [
        index
        for index, other in enumerate(dataset.features)
        if feature.transform is FeatureTransform.VALUE
        and other.transform is FeatureTransform.IS_MISSING
        and other.source_name == feature.source_name
    ]


def _predict_on_grid(
    predictions: PredictionSet,
    x: FloatArray,
    feature_index: int,
    values: FloatArray,
    positive_class: int,
    progress: Progress,
) -> FloatArray:
    """Return the probability of `positive_class`, with shape (len(x), len(values))."""
    model, indicator_indices = (
        predictions.model_subsets[0].model,
        _find_missing_indicators(predictions.dataset, predictions.dataset.features[feature_index]),
    )
    grid_values = np.array([values, *(np.isnan(values) for _index in indicator_indices)], float)

    def predict_block(row_slice: slice) -> FloatArray:
        progress.report_fraction(row_slice.start / len(x))
        block_values = np.broadcast_to(grid_values, (len(x[row_slice]), *grid_values.shape))
        return PerturbationPredictor(model, x[row_slice]).predict_on_grid(
            [feature_index, *indicator_indices], block_values
        )[:, :, positive_class]

    return np.vstack(list(map_parallel(predict_block, make_row_slices(len(x), 1000))))
