"""The training and validation scores of one large tree, pruned to a range of sizes.

Each fold fits a separate tree and prunes it with the same limits, so the validation score comes
from rows that the scored tree was not trained on.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from core.arrays import FloatArray, sample_rows
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.formatting import format_count, format_fixed
from core.i18n import _
from core.learners.pruning import compute_ccp_mask, compute_pruning_path
from core.learners.registry import LEARNERS
from core.models.model import Model
from core.models.tree.editor import compute_node_depths
from core.models.tree.ensemble import TreeEnsemble
from core.parallel import map_parallel
from core.progress import NULL_PROGRESS, Progress
from core.training.config import BalancingMethod
from core.training.fitter import Fitter
from core.training.results import ModelResult, TrainingRun

MAX_STEP_COUNT = 40
MAX_DEPTH = 20
MAX_LEAF_COUNT = 2000
MAX_SCORED_ROWS = 20_000


class PruningMethod(StrEnum):
    """The criterion by which a tree is pruned."""

    COST_COMPLEXITY = "pruning"
    DEPTH = "depth"

    def prune_tree(self, tree: TreeEnsemble, limit: float) -> TreeEnsemble:
        """Return `tree` pruned to `limit`: the cost-complexity alpha, or the maximum depth."""
        if self is PruningMethod.DEPTH:
            return tree.prune_nodes(compute_node_depths(tree) >= limit)
        return tree.prune_nodes(compute_ccp_mask(tree, limit))


@dataclass(frozen=True, eq=False)
class ComplexityCurve:
    """The size and scores at each pruning step, from the root alone to the largest tree."""

    pruning_method: PruningMethod
    full_tree: TreeEnsemble
    limits: FloatArray
    leaf_counts: FloatArray
    training_scores: FloatArray
    validation_scores: FloatArray

    def get_pruned_tree(self, step: int) -> TreeEnsemble:
        """Return `full_tree` pruned to `limits[step]`."""
        return self.pruning_method.prune_tree(self.full_tree, float(self.limits[step]))

    @property
    def best_step(self) -> int:
        """The step of the smallest tree with the highest validation score."""
        return int(np.nan_to_num(self.validation_scores, nan=-np.inf).argmax())

    def matches_tree(self, step: int, tree: TreeEnsemble) -> bool:
        """Return whether `tree` has the leaf count and the node sample counts of `step`."""
        if tree.leaf_count != self.leaf_counts[step]:
            return False
        return np.array_equal(
            np.sort(self.get_pruned_tree(step).sample_counts), np.sort(tree.sample_counts)
        )

    def find_nearest_step(self, tree: TreeEnsemble) -> int:
        """Return the step closest to `tree` in depth or in leaf count, by `pruning_method`."""
        if self.pruning_method is PruningMethod.DEPTH:
            return int(np.abs(self.limits - compute_node_depths(tree).max()).argmin())
        return int(np.abs(self.leaf_counts - tree.leaf_count).argmin())

    def describe_step(self, step: int) -> str:
        """Return a sentence that compares the validation score of `step` with that of
        `best_step`.
        """
        best_step = self.best_step
        if step == best_step:
            return _("Of these sizes, this one does best on rows that the tree has not seen.")
        score_loss = abs(self.validation_scores[best_step] - self.validation_scores[step])
        if not score_loss >= 0.005:
            pattern = _("About as good on unseen rows as the best size ({leaves} leaves).")
        elif step < best_step:
            pattern = _("Too simple: with {leaves} leaves the validation score is {lost} better.")
        else:
            pattern = _(
                "Overfitting: the extra leaves learn the training rows by heart. With {leaves}"
                " leaves the validation score is {lost} better."
            )
        return pattern.format(
            leaves=format_count(self.leaf_counts[best_step]), lost=format_fixed(score_loss)
        )


def compute_complexity_curve(
    run: TrainingRun,
    reference_result: ModelResult | None,
    pruning_method: PruningMethod,
    progress: Progress = NULL_PROGRESS,
) -> ComplexityCurve:
    """Fit a large tree on the training rows and in each fold, and score each pruning step.

    The trees use the learner and criterion of `reference_result`, or default CART if it is None.
    """
    learner = LEARNERS[reference_result.learner_name if reference_result else "tree"]
    params = learner.get_default_params()
    if params:
        inherited_names = (
            ("criterion", "min_samples_leaf")
            if pruning_method is PruningMethod.COST_COMPLEXITY
            else ("criterion",)
        )
        params |= {
            name: reference_result.params[name] for name in inherited_names if reference_result
        }
        params |= (
            {"max_depth": MAX_DEPTH}
            if pruning_method is PruningMethod.DEPTH
            else {"max_leaf_nodes": MAX_LEAF_COUNT}
        )
    fitter, folds = Fitter(run.dataset, run.training_config, BalancingMethod.NONE), run.split.folds
    train_sets = [run.split.train_indices, *(fold.train_indices for fold in folds)]
    fit_progresses = progress.make_subrange(0, 0.6).split_progress([1.0] * len(train_sets))

    def fit_tree(index: int) -> TreeEnsemble:
        (raw_model,) = fitter.fit(learner, train_sets[index], [params], fit_progresses[index])
        tree = raw_model.get_single_tree()
        assert tree is not None
        fit_progresses[index].report_fraction(1, _("Growing a large tree in each fold"))
        return tree

    full_tree, *fold_trees = map_parallel(fit_tree, range(len(train_sets)))
    limits = _compute_pruning_limits(full_tree, pruning_method)
    train_indices = sample_rows(train_sets[0], MAX_SCORED_ROWS)
    validation_sets = [sample_rows(fold.validation_indices, MAX_SCORED_ROWS) for fold in folds]

    def score_subsets(subset: DataSubset, *model_subsets: ModelSubset) -> float:
        return PredictionSet(run.dataset, subset, model_subsets).compute_score(
            run.training_config.metric
        )

    steps = []
    for limit in progress.make_subrange(0.6, 1).track_items(
        limits.tolist(), _("Scoring each size")
    ):
        tree, *pruned_fold_trees = (
            pruning_method.prune_tree(unpruned_tree, limit)
            for unpruned_tree in (full_tree, *fold_trees)
        )
        fold_subsets = [
            ModelSubset(Model(fold_tree), row_indices)
            for fold_tree, row_indices in zip(pruned_fold_trees, validation_sets, strict=True)
        ]
        steps.append(
            (
                tree.leaf_count,
                score_subsets(DataSubset.TRAINING, ModelSubset(Model(tree), train_indices)),
                score_subsets(DataSubset.VALIDATION, *fold_subsets),
            )
        )
    return ComplexityCurve(pruning_method, full_tree, limits, *np.array(steps).T)


def _compute_pruning_limits(full_tree: TreeEnsemble, pruning_method: PruningMethod) -> FloatArray:
    if pruning_method is PruningMethod.DEPTH:
        return np.arange(min(compute_node_depths(full_tree).max(), MAX_DEPTH) + 1.0)
    alphas, leaf_counts = compute_pruning_path(full_tree)
    # Each subtree is optimal over an interval of alphas. As in CART, its geometric mean is used.
    limits = np.append(np.inf, np.sqrt(alphas * np.append(alphas[1:], 0)))
    if len(limits) <= MAX_STEP_COUNT:
        return limits
    target_leaf_counts = np.geomspace(1, leaf_counts[-1], MAX_STEP_COUNT).round()
    return limits[np.unique(np.searchsorted(np.append(1, leaf_counts), target_leaf_counts))]
