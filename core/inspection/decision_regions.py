"""The decision regions of a tree in the plane of two features."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray, sample_rows
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.conditions import FeatureCondition, merge_conditions
from core.preprocessing.features import Feature

MAX_POINTS = 2000
MAX_REGIONS = 300
MAX_CATEGORIES = 12

AxisRange = tuple[float, float]
RegionBox = tuple[AxisRange, AxisRange]


@dataclass(frozen=True)
class DecisionRegion:
    """The rectangles of the plane that belong to one node."""

    node: int
    boxes: list[RegionBox]
    is_leaf: bool
    """Whether `node` is a leaf. Otherwise its split is not drawn, as for a third feature."""


@dataclass(frozen=True, eq=False)
class DecisionRegionMap:
    """The regions of a tree over two features, with a sample of rows to plot."""

    feature_indices: tuple[int, int]
    axis_ranges: RegionBox
    regions: list[DecisionRegion]
    selected_boxes: list[RegionBox]
    points: FloatArray
    """Sampled rows without NaN, with shape (n, 2). A category is its code plus random jitter."""
    y_true: IntArray
    is_in_node: BoolArray

    def find_node_at(self, x: float, y: float) -> int | None:
        """Return the node of the region that contains the point `(x, y)`, or None."""
        for region in self.regions:
            if any(
                x_min <= x <= x_max and y_min <= y <= y_max
                for (x_min, x_max), (y_min, y_max) in region.boxes
            ):
                return region.node
        return None


def find_plottable_features(features: Sequence[Feature]) -> list[int]:
    """Return the indices of the `features` that have at most `MAX_CATEGORIES` categories."""
    return [
        index for index, feature in enumerate(features) if len(feature.labels) <= MAX_CATEGORIES
    ]


def rank_plottable_features(annotated_tree: AnnotatedTree, node: int) -> list[int]:
    """Return the indices of the plottable features, the most relevant to `node` first.

    The order is: split features from `node` up to the root, those of the largest nodes, and then
    the rest by descending number of unique values.
    """
    split_features = annotated_tree.tree.nodes["column"]
    path_features = split_features[annotated_tree.get_path_nodes(node)[::-1]].tolist()
    large_node_features = split_features[
        np.argsort(-annotated_tree.row_counts, kind="stable")[:50]
    ].tolist()
    x_sample = annotated_tree.dataset.x[annotated_tree.predictions.row_indices[:200]]
    plottable = sorted(
        find_plottable_features(annotated_tree.dataset.features),
        key=lambda index: -len(np.unique(x_sample[:, index])),
    )
    return [
        index
        for index in dict.fromkeys([*path_features, *large_node_features, *plottable])
        if index in plottable
    ]


def compute_decision_regions(
    annotated_tree: AnnotatedTree, node: int, feature_indices: tuple[int, int]
) -> DecisionRegionMap:
    """Return the regions of the tree in the plane of `feature_indices`, with `node` selected.

    At a split on a third feature, the branch toward `node` is followed if there is one.
    """
    dataset, path = annotated_tree.dataset, annotated_tree.get_path_nodes(node)
    row_indices = sample_rows(annotated_tree.predictions.row_indices, MAX_POINTS)
    points = dataset.x[row_indices][:, feature_indices]
    is_complete = ~np.isnan(points).any(axis=1)
    row_indices, points = row_indices[is_complete], points[is_complete]
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, points.shape)
    points = points + jitter * [dataset.features[index].is_categorical for index in feature_indices]
    x_range, y_range = (
        _compute_axis_range(dataset.features[index], points[:, axis])
        for axis, index in enumerate(feature_indices)
    )

    def build_boxes(conditions: Sequence[FeatureCondition]) -> list[RegionBox]:
        by_feature = {condition.feature_index: condition for condition in conditions}
        return list(
            product(
                _compute_intervals(by_feature.get(feature_indices[0]), x_range),
                _compute_intervals(by_feature.get(feature_indices[1]), y_range),
            )
        )

    regions, queue = [], [(0, tuple[FeatureCondition, ...]())]
    for current_node, conditions in queue:
        children = annotated_tree.get_children(current_node)
        if (
            annotated_tree.tree.nodes["column"][current_node] in feature_indices
            and len(queue) < MAX_REGIONS
        ):
            queue += [
                (child, merge_conditions([*conditions, annotated_tree.get_branch_condition(child)]))
                for child in children
            ]
        elif current_node in path[:-1]:
            queue.append((path[path.index(current_node) + 1], conditions))
        else:
            regions.append(DecisionRegion(current_node, build_boxes(conditions), not children))
    is_in_node = np.isin(row_indices, annotated_tree.get_node_rows(node))
    return DecisionRegionMap(
        feature_indices,
        (x_range, y_range),
        regions,
        build_boxes(annotated_tree.get_path_conditions(node)),
        points,
        dataset.y[row_indices],
        is_in_node,
    )


def _compute_axis_range(feature: Feature, values: FloatArray) -> AxisRange:
    if feature.is_categorical:
        return -0.5, len(feature.labels) - 0.5
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    margin = (high - low) * 0.04 or 0.5
    return low - margin, high + margin


def _compute_intervals(
    condition: FeatureCondition | None, axis_range: AxisRange
) -> list[AxisRange]:
    """Return the intervals of `axis_range` that satisfy `condition`. Adjacent codes are merged."""
    if condition is None:
        return [axis_range]
    if condition.feature.is_categorical:
        codes = condition.category_codes
        starts = sorted(code - 0.5 for code in codes if code - 1 not in codes)
        return list(
            zip(starts, sorted(code + 0.5 for code in codes if code + 1 not in codes), strict=True)
        )
    low, high = max(condition.low, axis_range[0]), min(condition.high, axis_range[1])
    return [(low, high)] if low < high else []
