"""A small surrogate tree that approximates a model which is too large to display."""

import math
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import FloatArray, sample_rows
from core.evaluation.predictions import PredictionSet
from core.learners.cart import MAX_READABLE_LEAVES, round_thresholds
from core.learners.sklearn_conversion import convert_sklearn_trees, extract_tree_arrays
from core.learners.training_data import TrainingData
from core.models.link import compact_binary_proba
from core.models.model import Model
from core.models.tree import traversal
from core.models.tree.editor import remove_degenerate_splits
from core.models.tree.ensemble import TreeEnsemble
from core.progress import NULL_PROGRESS, Progress

MAX_ROW_COUNT = 20_000
MIN_LEAF_FRACTION = 0.005
MAX_READABLE_CATEGORIES = 50
MIN_RETAINED_R2_FRACTION = 0.85
"""The fraction of its R² that a surrogate must retain to omit high-cardinality features."""


@dataclass(frozen=True, eq=False)
class SurrogateFidelity:
    """The probabilities of a model and of its surrogate for the same rows."""

    model_probabilities: FloatArray
    surrogate_probabilities: FloatArray


_surrogate_cache: WeakKeyDictionary[PredictionSet, TreeEnsemble] = WeakKeyDictionary()
_fidelity_cache: WeakKeyDictionary[PredictionSet, SurrogateFidelity] = WeakKeyDictionary()


def fit_surrogate(training: PredictionSet, progress: Progress = NULL_PROGRESS) -> TreeEnsemble:
    """Return a regression tree fitted to the model's probabilities, cached per `training`.

    Each node holds the mean probabilities of its rows, so the tree is valid for any threshold.
    """
    if training in _surrogate_cache:
        return _surrogate_cache[training]
    dataset, row_indices = training.dataset, sample_rows(training.row_indices, MAX_ROW_COUNT)
    x, class_count = dataset.x[row_indices], len(dataset.classes)
    probabilities = training.model_subsets[0].model.predict_proba(x, progress)
    training_data = TrainingData(dataset.features, x, dataset.y[row_indices], class_count)
    tree_arrays = extract_tree_arrays(_fit_regression_tree(training_data, probabilities))
    tree = remove_degenerate_splits(
        round_thresholds(convert_sklearn_trees([tree_arrays], training_data.ranked), training_data),
        x,
    )
    # A node with a single class needs no further split, even if the probabilities vary within it.
    tree = tree.prune_nodes(
        np.count_nonzero(tree.count_node_classes(x, training_data.y, class_count), axis=1) <= 1
    )
    leaf_indices = tree.find_leaf_indices(x)
    sums: FloatArray = np.zeros((len(tree.nodes), class_count))
    np.add.at(sums, leaf_indices, probabilities)
    sums = traversal.compute_subtree_sums(tree.nodes, sums)
    means = compact_binary_proba(sums / sums.sum(axis=1, keepdims=True))
    tree = replace(tree, values=means, base_score=np.zeros(means.shape[1]))
    _fidelity_cache[training] = SurrogateFidelity(probabilities, Model(tree).predict_proba(x))
    _surrogate_cache[training] = tree
    return tree


def _fit_regression_tree(data: TrainingData, probabilities: FloatArray) -> Any:
    """Return the scikit-learn `tree_` fitted to `probabilities`.

    A split on a feature with more than `MAX_READABLE_CATEGORIES` categories is unreadable, so such
    features are omitted if `MIN_RETAINED_R2_FRACTION` of the R² remains.
    """
    from sklearn.tree import DecisionTreeRegressor

    readable_leaf_count = max(
        MAX_READABLE_LEAVES, min(3 * data.class_count, 4 * MAX_READABLE_LEAVES)
    )
    # A small table would otherwise get a leaf for nearly every row.
    max_leaf_count = min(
        readable_leaf_count, max(data.class_count, math.ceil(len(probabilities) ** 0.5))
    )

    def fit_on_ranks(ranks: FloatArray) -> tuple[Any, float]:
        regressor = DecisionTreeRegressor(
            max_leaf_nodes=max_leaf_count,
            min_samples_leaf=max(1, round(MIN_LEAF_FRACTION * len(ranks))),
            min_impurity_decrease=5e-4 * float(probabilities.var(axis=0).mean()) + 1e-12,
            random_state=0,
        ).fit(ranks, compact_binary_proba(probabilities))
        return regressor.tree_, regressor.score(ranks, compact_binary_proba(probabilities))

    ranked = data.ranked
    tree, r2 = fit_on_ranks(ranked.ranks)
    category_counts = np.array(
        [len(data.features[encoded.feature_index].labels) for encoded in ranked.encoded_features]
    )
    if (is_high_cardinality := category_counts > MAX_READABLE_CATEGORIES).any():
        reduced_tree, reduced_r2 = fit_on_ranks(
            np.where(is_high_cardinality, np.float32(0), ranked.ranks)
        )
        if reduced_r2 >= MIN_RETAINED_R2_FRACTION * r2:
            return reduced_tree
    return tree


def compute_surrogate_fidelity(
    tree: TreeEnsemble, predictions: PredictionSet, progress: Progress = NULL_PROGRESS
) -> SurrogateFidelity:
    """Return the probabilities of the model and of `tree` for a sample of `predictions`.

    The result is cached per `predictions`.
    """
    if predictions not in _fidelity_cache:
        x = predictions.dataset.x[sample_rows(predictions.row_indices, MAX_ROW_COUNT)]
        probabilities = predictions.model_subsets[0].model.predict_proba(x, progress)
        _fidelity_cache[predictions] = SurrogateFidelity(
            probabilities, Model(tree).predict_proba(x)
        )
    return _fidelity_cache[predictions]
