"""Per-class histograms of one feature at a node, and the manual split edits made on them."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.inspection.source_columns import format_feature_value
from core.models.tree.splitter import NodeSplit
from core.models.tree.thresholds import find_shortest_thresholds
from core.preprocessing.features import Feature

BIN_COUNT = 20
TAIL_FRACTION = 0.005
"""The fraction of rows in each tail that may be merged into the first or last bin."""


@dataclass(frozen=True, eq=False)
class NumericHistogram:
    """The class counts per bin of a numeric feature."""

    feature: Feature
    bin_edges: FloatArray
    counts: FloatArray
    """Shape (bin_count, class_count)."""
    missing_counts: FloatArray
    sorted_values: FloatArray
    """The non-missing values in ascending order."""
    sorted_classes: IntArray
    is_integer: bool
    """Whether the values and the bin edges are integers."""

    @property
    def is_log_scaled(self) -> bool:
        """Whether the bin width grows with the magnitude of the values, as on a logarithmic
        scale.
        """
        widths = np.diff(self.bin_edges)
        return bool(widths.max() > 1.5 * widths.min())

    def get_axis_fraction(self, threshold: float) -> float:
        """Return the position of `threshold` in [0, 1] on an axis where all bins are equally
        wide.
        """
        edge_fractions = np.linspace(0, 1, len(self.bin_edges))
        return float(
            np.interp(
                np.floor(threshold) if self.is_integer else threshold,
                self.bin_edges,
                edge_fractions,
            )
        )

    def find_threshold_at(self, fraction: float, tolerance: float) -> float:
        """Return a threshold near the axis position `fraction`. `tolerance` is an axis fraction."""
        edge_fractions = np.linspace(0, 1, len(self.bin_edges))
        low, high = np.interp(
            [fraction - tolerance, fraction + tolerance], edge_fractions, self.bin_edges
        ).tolist()
        value = low / 2 + high / 2
        return self.snap_threshold(round(value) if self.is_integer else value, (high - low) / 2)

    def format_end_labels(self) -> tuple[str, str]:
        """Return the labels of both axis ends, prefixed with ≤ or ≥ if values lie beyond them."""
        extremes = self.sorted_values[[0, -1]]
        min_text, max_text = (format_feature_value(self.feature, value, 4) for value in extremes)
        low_text, high_text = (
            format_feature_value(self.feature, value, 4)
            for value in np.clip(extremes, *self.bin_edges[[0, -1]])
        )
        return "≤ " * (low_text != min_text) + low_text, "≥ " * (high_text != max_text) + high_text

    def snap_threshold(self, value: float, tolerance: float = 0.0) -> float:
        """Return the shortest decimal threshold near `value` that leaves rows in both branches.

        `tolerance` is the distance by which `value` may move first, in the feature's units.
        """
        if tolerance:
            value = float(
                find_shortest_thresholds(
                    np.array([value - tolerance]), np.array([value + tolerance])
                )[0]
            )
        sorted_values = self.sorted_values
        min_index, max_index = (
            np.searchsorted(sorted_values, sorted_values[0], "right"),
            np.searchsorted(sorted_values, sorted_values[-1]),
        )
        index = np.clip(np.searchsorted(sorted_values, value, "right"), min_index, max_index)
        return float(
            find_shortest_thresholds(sorted_values[[index - 1]], sorted_values[[index]])[0]
        )

    def step_threshold(self, threshold: float, direction: int) -> float:
        """Return `threshold` moved in `direction` by 1% of the axis, and past at least one
        value.
        """
        moved_threshold = self.find_threshold_at(
            self.get_axis_fraction(threshold) + direction / 100, 1 / 200
        )
        index = int(np.searchsorted(self.sorted_values, threshold, "right"))
        if direction > 0:
            return max(
                moved_threshold,
                self.snap_threshold(self.sorted_values[min(index, len(self.sorted_values) - 1)]),
            )
        return min(
            moved_threshold,
            self.snap_threshold(np.nextafter(self.sorted_values[max(index - 1, 0)], -np.inf)),
        )

    @property
    def can_split(self) -> bool:
        return len(self.sorted_values) > 0 and self.sorted_values[0] < self.sorted_values[-1]

    def compute_branch_counts(self, node_split: NodeSplit) -> FloatArray:
        """Return the class counts of both branches of `node_split`, with shape (2, class_count)."""
        branch_classes = np.split(
            self.sorted_classes,
            [np.searchsorted(self.sorted_values, node_split.threshold, "right")],
        )
        counts = np.array(
            [
                np.bincount(classes, minlength=len(self.missing_counts))
                for classes in branch_classes
            ],
            float,
        )
        counts[node_split.missing_branch] += self.missing_counts
        return counts


@dataclass(frozen=True, eq=False)
class CategoryHistogram:
    """The class counts per category of a categorical feature."""

    feature: Feature
    category_codes: FloatArray
    """The codes that occur, by descending frequency, followed by NaN if any value is missing."""
    counts: FloatArray

    def move_category(self, node_split: NodeSplit, category_code: float, branch: int) -> NodeSplit:
        """Return `node_split` with `category_code` assigned to `branch`, which may be a new one.

        A `category_code` of NaN moves the missing values.
        """
        codes = np.arange(len(self.feature.labels), dtype=float)
        branch_indices = node_split.find_branch_indices(np.append(codes, np.nan))
        branch_indices[-1 if np.isnan(category_code) else int(category_code)] = branch
        branch_indices = np.unique(branch_indices, return_inverse=True)[1]
        return NodeSplit.from_groups(
            node_split.feature_index, branch_indices[:-1].astype(float), int(branch_indices[-1])
        )


def build_histogram(
    feature: Feature, values: FloatArray, y: IntArray, class_count: int
) -> NumericHistogram | CategoryHistogram:
    """Return the histogram of `values` by class `y`. NaN values are counted separately."""
    is_valid = ~np.isnan(values)
    missing_counts = np.bincount(y[~is_valid], minlength=class_count).astype(float)
    values, y = values[is_valid], y[is_valid]
    if feature.is_categorical:
        counts = _count_by_class(values.astype(np.int64), len(feature.labels), y, class_count)
        category_counts = counts.sum(axis=1)
        codes = np.argsort(-category_counts, kind="stable")[: np.count_nonzero(category_counts)]
        histogram = CategoryHistogram(feature, codes.astype(float), counts[codes])
        if missing_counts.any():
            return replace(
                histogram,
                category_codes=np.append(histogram.category_codes, np.nan),
                counts=np.vstack([histogram.counts, missing_counts]),
            )
        return histogram
    order = np.argsort(values)
    values, y = values[order], y[order]
    bin_edges, is_integer = _compute_bin_edges(values)
    bin_indices = np.searchsorted(bin_edges[1:-1], values)
    return NumericHistogram(
        feature,
        bin_edges,
        _count_by_class(bin_indices, len(bin_edges) - 1, y, class_count),
        missing_counts,
        values,
        y,
        is_integer,
    )


def _count_by_class(
    bin_indices: IntArray, bin_count: int, y: IntArray, class_count: int
) -> FloatArray:
    flat_counts = np.bincount(bin_indices * class_count + y, minlength=bin_count * class_count)
    return flat_counts.reshape(bin_count, class_count).astype(float)


def _compute_bin_edges(sorted_values: FloatArray) -> tuple[FloatArray, bool]:
    """Return `(bin_edges, is_integer)`. Bins are right-closed, like the left branch of a split."""
    if not len(sorted_values):
        return np.array([0.0, 1.0]), False
    tail_count = int(len(sorted_values) * TAIL_FRACTION)
    low, high = sorted_values[0], sorted_values[-1]
    if 0 < 2 * (sorted_values[-1 - tail_count] - sorted_values[tail_count]) < high - low:
        low, high = sorted_values[tail_count], sorted_values[-1 - tail_count]
    magnitudes = np.abs(sorted_values[sorted_values != 0])
    if len(magnitudes) >= 5 * BIN_COUNT and np.median(magnitudes) < (high - low) / BIN_COUNT:
        # Equal-width bins would put most rows in one. Unlike log, arcsinh accepts values <= 0.
        scale = np.quantile(magnitudes, 0.1)
        start, end = np.arcsinh([low / scale, high / scale]).tolist()
        return scale * np.sinh(np.linspace(start, end, BIN_COUNT + 1)), False
    if low == high or (sorted_values == np.floor(sorted_values)).all():
        width = max(np.ceil((high - low + 1) / BIN_COUNT), 1)
        return low - 1 + width * np.arange(np.ceil((high - low + 1) / width) + 1), True
    return np.linspace(low, high, BIN_COUNT + 1), False
