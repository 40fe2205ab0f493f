"""Gradient boosting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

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
from core.learners.sklearn_adapter import (
    create_boosting_classifier,
    extract_boosting_trees,
    get_boosting_baseline,
)
from core.learners.sklearn_conversion import convert_sklearn_trees
from core.learners.training_data import TrainingData
from core.models.link import LinkFunction, get_log_odds_layout
from core.models.tree.ensemble import TreeEnsemble
from core.parallel import get_available_cpu_count, limit_native_threads
from core.progress import Progress

MIN_CELLS_FOR_THREADS = 2_000_000


class GradientBoostingLearner(Learner):
    """Fits histogram-based gradient boosting, and truncates it to each `max_iter`."""

    name = "boosting"
    searchable_params = frozenset({"learning_rate", "max_leaf_nodes"})
    shared_fit_params = frozenset({"max_iter"})
    is_blend_member = True

    def get_title(self) -> str:
        return _("Gradient boosting")

    def get_description(self) -> str:
        return _("Small trees that each correct the last. Often the most accurate on large tables.")

    def get_hyperparameters(self) -> tuple[Hyperparameter, ...]:
        iteration_counts, learning_rates = (10, 25, 50, 100, 200, 400), (0.02, 0.05, 0.1, 0.2, 0.4)
        leaf_sizes = (2, 5, 10, 20, 50, 100)
        return (
            Hyperparameter(
                "max_iter", _("Number of rounds"), 100, iteration_counts, 1, 5000, is_integer=True
            ),
            Hyperparameter(
                "learning_rate", _("Step size (learning rate)"), 0.1, learning_rates, 1e-4, 1
            ),
            Hyperparameter(
                "max_leaf_nodes", _("Most leaves"), 31, (2, 4, 8, 16, 32, 64), 2, is_integer=True
            ),
            Hyperparameter(
                "max_depth", _("Most levels"), None, (1, 2, 3, 5, 8, None), 1, is_integer=True
            ),
            Hyperparameter(
                "min_samples_leaf", _("Fewest rows in a leaf"), 20, leaf_sizes, 1, is_integer=True
            ),
            Hyperparameter(
                "l2_regularization", _("Penalty on large steps"), 0.0, (0.0, 0.3, 1.0, 10.0)
            ),
            Hyperparameter(
                "max_features", _("Share of columns tried per split"), 1.0, (0.2, 0.5, 1.0), 1e-4, 1
            ),
        )

    def get_param_grid(self, budget: SearchBudget, shape: DataShape) -> ParamGrid:
        leaf_counts: tuple[int, ...] = (5,) if shape.row_count < 2000 else (5, 16)
        iteration_count, learning_rate = (100, 0.1) if shape.row_count < 2000 else (160, 0.08)
        if budget is SearchBudget.QUICK:
            leaf_counts, iteration_count, learning_rate = (
                leaf_counts[-1:],
                iteration_count // 2,
                learning_rate * 2,
            )
        elif budget is SearchBudget.THOROUGH:
            leaf_counts, iteration_count, learning_rate = (
                (3, 8, 20, 48),
                iteration_count * 5 // 2,
                learning_rate / 2,
            )
        if shape.class_count > 2:
            # Each iteration grows a tree per class, so use fewer iterations at a higher rate.
            reduction_factor = min(shape.class_count / 2, 3)
            leaf_counts, iteration_count, learning_rate = (
                leaf_counts[-1:],
                round(iteration_count / reduction_factor),
                round(learning_rate * reduction_factor**0.7, 2),
            )
        return {
            "max_iter": tuple(iteration_count * eighths // 8 for eighths in (1, 2, 3, 4, 6, 8)),
            "learning_rate": (learning_rate,),
            "max_leaf_nodes": leaf_counts,
            "min_samples_leaf": (int(np.clip(shape.row_count // (10 * shape.class_count), 1, 20)),),
            "l2_regularization": (1.0,),
            "max_features": (0.5,),
        }

    def estimate_fit_seconds(self, shape: DataShape, param_group: Sequence[Params]) -> float:
        tree_count = get_max_limit(param_group, "max_iter") * (
            1 if shape.class_count == 2 else shape.class_count
        )
        leaf_count = param_group[0]["max_leaf_nodes"]
        seconds_per_leaf = 1e-4 + 1.5e-6 * shape.feature_count
        return float(
            tree_count
            * (3e-4 + leaf_count * seconds_per_leaf + 6e-9 * shape.row_count * shape.feature_count)
        )

    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterator[TreeEnsemble]:
        iteration_count = get_max_limit(param_group, "max_iter")
        estimator = create_boosting_classifier(
            {
                **param_group[0],
                "max_iter": iteration_count,
                "early_stopping": False,
                "random_state": training_data.seed,
            },
            on_iteration=lambda iteration: progress.report_fraction(iteration / iteration_count),
        )
        # scikit-learn cannot bin a column in which every value is missing.
        ranks = training_data.ranked.ranks
        is_all_missing = [not len(values) for values in training_data.ranked.unique_values]
        ranks = np.where(is_all_missing, 0, ranks) if any(is_all_missing) else ranks
        thread_count = get_available_cpu_count() if ranks.size > MIN_CELLS_FOR_THREADS else 1
        with limit_native_threads("openmp", thread_count):
            estimator.fit(ranks, training_data.fit_y, sample_weight=training_data.fit_weights)
        output_indices, base_score = get_log_odds_layout(
            estimator.classes_, training_data.class_count
        )
        base_score[output_indices] += get_boosting_baseline(estimator)
        ensemble = replace(
            convert_sklearn_trees(extract_boosting_trees(estimator), training_data.ranked),
            output_offsets=np.tile(output_indices, iteration_count),
            base_score=base_score,
            link=LinkFunction.LOG_ODDS,
        )
        for params in param_group:
            yield ensemble.take_first_trees(params["max_iter"] * len(output_indices))
