"""Model-agnostic Shapley values on the probability scale.

A permutation path changes a background row into the explained row one column at a time, and
attributes each change in probability to that column. The Shapley value is the mean over all
background rows and column orders. If there are too many paths, a fixed sample of them is used. The
contributions sum exactly in both cases.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.inspection.source_columns import group_features_by_source
from core.models.model import Model
from core.models.perturbation import PerturbationPredictor
from core.parallel import make_row_slices, map_parallel
from core.preprocessing.features import Feature
from core.progress import NULL_PROGRESS, Progress

MIN_PATH_COUNT = 16
"""Each consecutive block of this many background rows is representative of the dataset."""
BACKGROUND_SIZE = 4 * MIN_PATH_COUNT
MAX_SAMPLE_ROWS = 5000
_MIN_NEIGHBOR_COUNT = 50
_MAX_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class ShapleyValues:
    """Per row, `base_values` plus the sum of `values` is the probability of the explained class."""

    column_names: tuple[str, ...]
    """The names of the source columns."""
    base_values: FloatArray
    values: FloatArray
    """Shape (row_count, len(column_names))."""


def make_synthetic_background(
    model: Model, features: Sequence[Feature], x: FloatArray
) -> FloatArray:
    """Return `BACKGROUND_SIZE` synthetic rows that are distributed like `x`.

    They are not rows of `x`, so a model-only file can store them. Each column takes evenly spaced
    quantiles. They are combined according to their ranks among rows with similar probabilities, and
    each column draws those rows independently.
    """
    x = x[sample_rows(np.arange(len(x)), MAX_SAMPLE_ROWS)]
    probabilities = model.predict_proba(x)
    probability_order = np.lexsort((probabilities[:, -1], probabilities.argmax(axis=1)))
    rng, block_size = np.random.default_rng(0), MIN_PATH_COUNT
    window_size = min(len(x), max(_MIN_NEIGHBOR_COUNT, len(x) // block_size))
    window_starts = np.linspace(0, len(x) - window_size, block_size).astype(int)
    background = np.empty((BACKGROUND_SIZE, x.shape[1]))
    for feature_indices in group_features_by_source(features).values():
        value_order = np.argsort(x[:, feature_indices[0]], kind="stable")
        for block_index, offset in enumerate((0.375, 0.625, 0.125, 0.875)):
            template_values = x[
                probability_order[window_starts + rng.integers(window_size, size=block_size)],
                feature_indices[0],
            ]
            ranks = np.lexsort((rng.random(block_size), template_values)).argsort()
            donor_indices = value_order[((ranks + offset) * len(x) / block_size).astype(int)]
            background[
                block_index * block_size : (block_index + 1) * block_size, feature_indices
            ] = x[donor_indices][:, feature_indices]
    return background


def compute_shapley_values(
    model: Model,
    features: Sequence[Feature],
    x: FloatArray,
    background: FloatArray,
    class_indices: IntArray | int,
    path_count: int = BACKGROUND_SIZE,
    progress: Progress = NULL_PROGRESS,
) -> ShapleyValues:
    """Return the Shapley values of the source columns for each row of `x`.

    `class_indices` is the class to explain, either one for all rows or one per row. At most
    `path_count` permutation paths are used. The values of a row do not depend on the other rows.
    """
    indices_by_column = group_features_by_source(features)
    background_indices, orders = _make_permutation_paths(
        len(background), len(indices_by_column), path_count
    )
    switch_steps = np.empty((len(orders), len(features)), np.int64)
    for column_index, feature_indices in enumerate(indices_by_column.values()):
        switch_steps[:, feature_indices] = orders[:, [column_index]] + 1
    baselines, explained_classes = (
        background[background_indices],
        np.broadcast_to(class_indices, len(x)),
    )
    base_probabilities = model.predict_proba(baselines).mean(axis=0)

    def explain_block(row_slice: slice) -> FloatArray:
        progress.report_fraction(row_slice.start / len(x))
        probabilities = PerturbationPredictor(model, x[row_slice]).predict_on_paths(
            baselines, switch_steps
        )
        increments = np.diff(
            probabilities[np.arange(len(probabilities)), :, :, explained_classes[row_slice]]
        )
        return cast(FloatArray, np.take_along_axis(increments, orders[None], axis=2).mean(axis=1))

    rows_per_block = max(1, _MAX_BLOCK_CELLS // (orders.size * len(base_probabilities)))
    blocks = map_parallel(
        explain_block, make_row_slices(len(x), min(rows_per_block, 512)) if len(x) else []
    )
    values = np.vstack([np.empty((0, len(indices_by_column))), *blocks])
    return ShapleyValues(tuple(indices_by_column), base_probabilities[explained_classes], values)


def _make_permutation_paths(
    background_size: int, column_count: int, max_path_count: int
) -> tuple[IntArray, IntArray]:
    """Return each path's background row index, and the step at which each column switches.

    The shapes are (path_count,) and (path_count, column_count). All paths are enumerated if there
    are at most `max_path_count`.
    """
    if background_size * math.factorial(column_count) <= max_path_count:
        orders = np.array(list(permutations(range(column_count))))
        return np.repeat(np.arange(background_size), len(orders)), np.tile(
            orders, (background_size, 1)
        )
    path_count = (
        max_path_count
        if max_path_count < background_size
        else max_path_count - max_path_count % background_size
    )
    order_iterator = _iter_antithetic_orders(column_count)
    return np.arange(path_count) % background_size, np.array(
        [next(order_iterator) for _index in range(path_count)]
    )


def _iter_antithetic_orders(column_count: int) -> Iterator[IntArray]:
    """Yield random column orders, each followed by its reverse to reduce the sampling variance."""
    rng = np.random.default_rng(0)
    while True:
        order = rng.permutation(column_count)
        yield order
        yield column_count - 1 - order
