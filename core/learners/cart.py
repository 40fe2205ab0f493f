"""The decision tree (CART)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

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
from core.learners.cancellation import run_cancellable_fit
from core.learners.pruning import get_deepest_params, prune_to_params
from core.learners.sklearn_adapter import build_sklearn_tree
from core.learners.sklearn_conversion import convert_sklearn_trees
from core.learners.training_data import TrainingData
from core.models.link import compact_binary_proba
from core.models.tree import traversal
from core.models.tree.criteria import Criterion
from core.models.tree.ensemble import TreeEnsemble
from core.models.tree.splitter import NodeSplitConfig
from core.models.tree.thresholds import find_shortest_thresholds
from core.progress import Progress

MAX_READABLE_LEAVES = 32
MAX_ROWS_PER_CLASS = 100_000
"""More rows would not change so small a tree. Leaf values are still computed from all rows."""


def make_tree_hyperparameters() -> tuple[Hyperparameter, ...]:
    """Return the hyperparameters that decision trees and random forests share."""
    return (
        Hyperparameter("criterion", _("Measure of impurity"), "gini", ("gini", "entropy")),
        Hyperparameter(
            "max_depth", _("Most levels"), None, (1, 2, 3, 5, 7, 10, 15, None), 1, is_integer=True
        ),
        Hyperparameter(
            "min_samples_leaf",
            _("Fewest rows in a leaf"),
            1,
            (1, 3, 10, 30, 100),
            1,
            is_integer=True,
        ),
        Hyperparameter(
            "min_samples_split",
            _("Fewest rows to split"),
            2,
            (2, 5, 15, 50, 150),
            2,
            is_integer=True,
        ),
    )


def make_max_features_param(default: str | float) -> Hyperparameter:
    """Return the `max_features` hyperparameter with the given `default`."""
    examples = ("log2", "sqrt", 0.3, 0.6, 1.0)
    return Hyperparameter(
        "max_features", _("Share of columns tried per split"), default, examples, 1e-4, 1
    )


class CartLearner(Learner):
    """Fits one binary tree with scikit-learn, and prunes it to each parameter set."""

    name = "tree"
    searchable_params = frozenset({"criterion", "min_samples_leaf", "ccp_alpha"})
    shared_fit_params = frozenset({"max_depth", "min_samples_split", "max_leaf_nodes", "ccp_alpha"})
    grows_single_tree = True

    def get_title(self) -> str:
        return _("Decision tree")

    def get_description(self) -> str:
        return _("A few yes-or-no questions that anyone can follow by hand.")

    def get_hyperparameters(self) -> tuple[Hyperparameter, ...]:
        leaf_counts = (2, 4, 8, 16, 32, 64, 128, None)
        gain_examples = (0.0, 0.0001, 0.0003, 0.001, 0.003, 0.01)
        return (
            Hyperparameter(
                "max_leaf_nodes", _("Most leaves"), None, leaf_counts, 2, is_integer=True
            ),
            *make_tree_hyperparameters(),
            Hyperparameter("min_impurity_decrease", _("Least gain of a split"), 0.0, gain_examples),
            make_max_features_param(1.0),
            Hyperparameter(
                "ccp_alpha", _("Pruning strength (cost-complexity)"), 0.0, gain_examples
            ),
        )

    def get_split_config(self, params: Params) -> NodeSplitConfig:
        criterion = Criterion.GINI if params["criterion"] == "gini" else Criterion.GAIN
        return NodeSplitConfig(criterion, min_samples_leaf=params["min_samples_leaf"])

    def get_param_grid(self, budget: SearchBudget, shape: DataShape) -> ParamGrid:
        cell_count = shape.row_count * shape.feature_count
        if budget is SearchBudget.STANDARD and cell_count > 2_000_000:
            budget = SearchBudget.QUICK
        leaf_fractions = {
            SearchBudget.QUICK: (0.003, 0.02),
            SearchBudget.STANDARD: (0.001, 0.005, 0.015, 0.04),
            SearchBudget.THOROUGH: (0.0, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08),
        }[budget]
        use_one_criterion = budget is SearchBudget.QUICK or (
            budget is SearchBudget.STANDARD and cell_count > 400_000
        )
        return {
            "criterion": ("entropy",) if use_one_criterion else ("gini", "entropy"),
            "min_samples_leaf": tuple(
                sorted(
                    {max(1, round(fraction * shape.row_count)) for fraction in leaf_fractions},
                    reverse=True,
                )
            ),
            "max_leaf_nodes": (2, 3, 4, 6, 8, 12, 16, 24, MAX_READABLE_LEAVES),
        }

    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterator[TreeEnsemble]:
        # Under another `max_depth` or `min_samples_split`, best-first growth picks other splits.
        has_equal_limits = (
            len({(params["max_depth"], params["min_samples_split"]) for params in param_group}) == 1
        )
        fit_params = {
            **get_deepest_params(param_group),
            "max_leaf_nodes": get_max_limit(param_group, "max_leaf_nodes")
            if has_equal_limits
            else None,
        }
        if fit_params["max_leaf_nodes"] and fit_params["max_leaf_nodes"] <= MAX_READABLE_LEAVES:
            training_data = training_data.subsample_per_class(MAX_ROWS_PER_CLASS)
        ranked, random_state = training_data.ranked, np.random.RandomState(training_data.seed)
        build_tree = partial(
            build_sklearn_tree,
            training_data,
            ranked.ranks,
            training_data.fit_weights,
            fit_params,
            random_state,
        )
        tree_arrays = run_cancellable_fit(build_tree, progress)
        tree = convert_sklearn_trees([tree_arrays], ranked)
        tree = _refit_leaf_values(round_thresholds(tree, training_data), training_data)
        for params in param_group:
            progress.check_cancelled()
            yield prune_to_params(tree, params)


def round_thresholds(tree: TreeEnsemble, training_data: TrainingData) -> TreeEnsemble:
    """Return `tree` with the shortest numeric thresholds that route the training rows equally.

    Few rows reach a deep node, so its threshold can often be shorter than the whole column allows.
    """
    left_max, right_min = traversal.find_threshold_gaps(
        tree.nodes, tree.lookup_tables, training_data.x
    )
    is_numeric_split = (tree.nodes["table"] < 0) & np.isfinite(left_max) & np.isfinite(right_min)
    nodes = tree.nodes.copy()
    nodes["cut"][is_numeric_split] = find_shortest_thresholds(
        left_max[is_numeric_split], right_min[is_numeric_split]
    )
    return replace(tree, nodes=nodes)


def _refit_leaf_values(tree: TreeEnsemble, training_data: TrainingData) -> TreeEnsemble:
    """Return `tree` with the class fractions of the original rows, regardless of resampling."""
    counts = tree.count_node_classes(training_data.x, training_data.y, training_data.class_count)
    totals = counts.sum(axis=1, keepdims=True)
    tree = replace(tree, values=compact_binary_proba(counts / np.maximum(totals, 1)))
    first_children, is_empty = tree.nodes["first"], totals[:, 0] == 0
    is_degenerate = ~tree.is_leaf & (
        is_empty[first_children] | is_empty[np.minimum(first_children + 1, len(is_empty) - 1)]
    )
    return tree.prune_nodes(is_degenerate) if is_degenerate.any() else tree
