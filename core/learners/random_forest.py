"""The random forest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.i18n import _
from core.learners.base import (
    DataShape,
    Hyperparameter,
    Learner,
    ParamGrid,
    Params,
    SearchBudget,
    get_max_limit,
)
from core.learners.cart import make_max_features_param, make_tree_hyperparameters
from core.learners.pruning import get_deepest_params, prune_to_params
from core.learners.sklearn_adapter import build_sklearn_tree
from core.learners.sklearn_conversion import SklearnTreeArrays, convert_sklearn_trees
from core.learners.training_data import TrainingData
from core.models.link import expand_binary_proba
from core.models.tree.ensemble import TreeEnsemble
from core.parallel import map_parallel
from core.progress import Progress

MAX_ROWS_PER_TREE = 40_000
"""The maximum bootstrap sample size, which bounds a forest's fit time and size."""
MAX_SMALL_DATA_CELLS = 6000
"""If a root split scans fewer cells, doubling the tree count is cheap and reduces variance."""


class RandomForestLearner(Learner):
    """Fits one forest, and truncates and prunes it to each parameter set."""

    name = "forest"
    searchable_params = frozenset({"criterion", "max_features"})
    shared_fit_params = frozenset({"n_estimators", "max_depth", "min_samples_split"})
    memorizes_training_rows = True
    is_blend_member = True

    def get_title(self) -> str:
        return _("Random forest")

    def get_description(self) -> str:
        return _("Many different trees that vote. Reliable on almost any table.")

    def get_hyperparameters(self) -> tuple[Hyperparameter, ...]:
        tree_counts = (10, 25, 50, 100, 200, 400)
        return (
            Hyperparameter(
                "n_estimators", _("Number of trees"), 100, tree_counts, 2, 5000, is_integer=True
            ),
            *make_tree_hyperparameters(),
            make_max_features_param("sqrt"),
        )

    def get_param_grid(self, budget: SearchBudget, shape: DataShape) -> ParamGrid:
        # A leaf stores a value per class, so leaf size grows with rows and classes to bound memory.
        min_samples_leaf = (
            1 + min(shape.row_count, MAX_ROWS_PER_TREE) * max(shape.class_count, 12) // 60_000
        )
        tree_count = {
            SearchBudget.QUICK: 50,
            SearchBudget.STANDARD: 150,
            SearchBudget.THOROUGH: 400,
        }[budget]
        # With many rows each tree has less variance, so fewer trees are needed.
        tree_multiplier = (
            1 if shape.row_count < 10_000 else 2 / 3 if shape.row_count < 30_000 else 0.4
        )
        if shape.row_count * shape.feature_count**0.5 < MAX_SMALL_DATA_CELLS:
            tree_multiplier = 2
        split_sizes = [
            size for size in (400, 150, 50, 15, 5) if size <= max(shape.row_count / 4, 5)
        ]
        return {
            "n_estimators": (int(tree_count * tree_multiplier),),
            # Entropy costs a logarithm per class at every candidate threshold.
            "criterion": ("entropy" if shape.class_count <= 8 else "gini",),
            "min_samples_leaf": (min_samples_leaf,),
            # Any value up to 2 * `min_samples_leaf` gives the same forest as 2.
            "min_samples_split": (
                *(size for size in split_sizes if size > 2 * min_samples_leaf),
                2,
            ),
            "max_features": ("sqrt", 0.5) if budget is SearchBudget.THOROUGH else ("sqrt",),
        }

    def estimate_fit_seconds(self, shape: DataShape, param_group: Sequence[Params]) -> float:
        cell_count = min(shape.row_count, MAX_ROWS_PER_TREE) * shape.feature_count**0.5
        return float(get_max_limit(param_group, "n_estimators") * (0.0003 + 6e-7 * cell_count))

    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterator[TreeEnsemble]:
        forest = _build_forest(
            training_data,
            get_deepest_params(param_group),
            get_max_limit(param_group, "n_estimators"),
            progress,
        )
        for params in param_group:
            progress.check_cancelled()
            tree_count = params["n_estimators"]
            yield replace(
                prune_to_params(forest.take_first_trees(tree_count), params), scale=1 / tree_count
            )

    def fit_out_of_bag(
        self, training_data: TrainingData, params: Params, progress: Progress
    ) -> tuple[TreeEnsemble, FloatArray]:
        (forest,) = self.fit(training_data, [params], progress)
        sums = np.zeros((len(training_data.x), len(forest.base_score)))
        vote_counts = np.zeros((len(training_data.x), 1))
        for tree_index, seed in enumerate(_draw_tree_seeds(training_data, len(forest.roots))):
            progress.check_cancelled()
            out_of_bag_rows = np.flatnonzero(
                _draw_bootstrap_counts(training_data, np.random.RandomState(seed)) == 0
            )
            sums[out_of_bag_rows] += forest.values[
                forest.find_leaf_indices(training_data.x[out_of_bag_rows], tree_index)
            ]
            vote_counts[out_of_bag_rows] += 1
        return forest, expand_binary_proba(sums / np.where(vote_counts > 0, vote_counts, np.nan))


def _build_forest(
    training_data: TrainingData, params: Params, tree_count: int, progress: Progress
) -> TreeEnsemble:
    """Return the trees that `RandomForestClassifier` would grow from the same seed."""
    ranks = training_data.ranked.ranks

    def build_tree(seed: int) -> SklearnTreeArrays:
        progress.check_cancelled()
        random_state = np.random.RandomState(seed)
        sample_weight = _draw_bootstrap_counts(training_data, random_state).astype(float)
        random_state.seed(seed)
        return build_sklearn_tree(training_data, ranks, sample_weight, params, random_state)

    trees = []
    for tree in map_parallel(build_tree, _draw_tree_seeds(training_data, tree_count)):
        trees.append(tree)
        progress.report_fraction(len(trees) / tree_count)
    return convert_sklearn_trees(trees, training_data.ranked)


def _draw_tree_seeds(training_data: TrainingData, tree_count: int) -> list[int]:
    return cast(
        list[int],
        np.random.RandomState(training_data.seed)
        .randint(np.iinfo(np.int32).max, size=tree_count)
        .tolist(),
    )


def _draw_bootstrap_counts(
    training_data: TrainingData, random_state: np.random.RandomState
) -> IntArray:
    """Return the number of times that each row occurs in one bootstrap sample."""
    row_count, weights = len(training_data.fit_y), training_data.fit_weights
    probabilities = None if weights is None else weights / weights.sum()
    sampled_rows = random_state.choice(
        row_count, min(row_count, MAX_ROWS_PER_TREE), p=probabilities
    )
    return np.bincount(sampled_rows, minlength=row_count)
