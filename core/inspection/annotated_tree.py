"""A single tree with per-node statistics of a set of rows, for the viewer, rules and exports."""

from dataclasses import dataclass
from enum import StrEnum
from typing import cast

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.caching import cached_property
from core.evaluation.confidence_intervals import compute_variance_inflation, compute_wilson_interval
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.predictions import PredictionSet
from core.inspection.conditions import FeatureCondition, build_branch_conditions, merge_conditions
from core.inspection.evidence import NO_EVIDENCE, HoldoutEvidence
from core.inspection.notable_nodes import MAX_HEADLINE_DEPTH, find_headline_node
from core.inspection.shrinkage import compute_shrunk_rates
from core.inspection.surrogate import compute_surrogate_fidelity, fit_surrogate
from core.models.link import LinkFunction
from core.models.model import Model
from core.models.tree import traversal
from core.models.tree.editor import compute_node_depths, get_subtree_nodes
from core.models.tree.ensemble import TreeEnsemble
from core.models.tree.splitter import NodeSplit
from core.preprocessing.dataset import Dataset
from core.progress import NULL_PROGRESS, Progress
from core.training.results import ModelResult

NodePath = tuple[int, ...]
"""The branch indices from the root. Unlike a node index, it is stable under edits elsewhere."""


class TreeRole(StrEnum):
    """The relation of a displayed tree to the model."""

    MODEL = "own"
    """The tree is the model."""
    SURROGATE = "stand-in"
    MEMBER = "member"
    """One tree of a random forest or a gradient boosting model."""


@dataclass(frozen=True)
class SurrogateAgreement:
    """Counts of the rows on which a surrogate tree and its model predict the same class."""

    match_count: int
    row_count: int
    model_positive_count: int
    """The number of rows that the model predicts as the positive class."""
    joint_positive_count: int


@dataclass(frozen=True, eq=False)
class AnnotatedTree:
    """A single tree with the class counts of the rows of `predictions` at each node."""

    model: Model
    """Its `raw_model` is a single tree, whose root is node 0."""
    tree: TreeEnsemble
    role: TreeRole
    predictions: PredictionSet
    """The rows that `class_counts` counts."""
    result: ModelResult
    decision_rule: DecisionRule
    leaf_indices: IntArray
    """The leaf index of each row of `predictions`."""
    class_counts: FloatArray
    """Shape (node_count, class_count)."""
    evidence: HoldoutEvidence
    agreement: SurrogateAgreement | None = None
    member_index: int | None = None

    @property
    def dataset(self) -> Dataset:
        return self.predictions.dataset

    @property
    def training(self) -> PredictionSet:
        return self.result.training

    @property
    def class_order(self) -> list[int]:
        """The class indices with the positive class first, so its fraction aligns across bars."""
        return sorted(
            range(self.class_counts.shape[1]),
            key=lambda class_index: class_index != self.decision_rule.positive_class,
        )

    @property
    def has_log_odds_output(self) -> bool:
        """Whether the leaves hold log-odds increments, as in boosting, instead of probabilities."""
        return self.tree.link is LinkFunction.LOG_ODDS

    @cached_property
    def row_counts(self) -> FloatArray:
        return cast(FloatArray, self.class_counts.sum(axis=1))

    @cached_property
    def probabilities(self) -> FloatArray:
        """Shape (node_count, class_count). With log-odds output, the observed class fractions."""
        if self.has_log_odds_output:
            return self.class_counts / np.maximum(self.row_counts, 1)[:, None]
        return self.model.compute_probabilities(
            self.tree.base_score + self.tree.scale * self.tree.values
        )

    @cached_property
    def predicted_classes(self) -> IntArray:
        return self.decision_rule.predict(self.probabilities)

    @property
    def has_single_focus_class(self) -> bool:
        return len(self.dataset.classes) == 2 or self.decision_rule.threshold is not None

    @cached_property
    def focus_classes(self) -> IntArray:
        """The class whose rate each node reports.

        It is the positive class if `has_single_focus_class`, otherwise the node's predicted class.
        """
        return (
            np.full(len(self.class_counts), self.decision_rule.positive_class)
            if self.has_single_focus_class
            else self.predicted_classes
        )

    @cached_property
    def positive_counts(self) -> FloatArray:
        """The number of rows of the focus class at each node."""
        return self.class_counts[np.arange(len(self.class_counts)), self.focus_classes]

    @cached_property
    def rates(self) -> FloatArray:
        """The fraction of each node's rows that are in its focus class; NaN for an empty node."""
        return self.positive_counts / np.where(self.row_counts > 0, self.row_counts, np.nan)

    @cached_property
    def lifts(self) -> FloatArray:
        """Each node's rate divided by the overall rate of its focus class; NaN if that is 0."""
        overall_rates = self.class_counts[0, self.focus_classes] / self.row_counts[0]
        return self.rates / np.where(overall_rates > 0, overall_rates, np.nan)

    @cached_property
    def training_rates(self) -> FloatArray:
        """The equivalent of `rates` for the training rows."""
        class_counts, row_counts = self.training_counts, self.training_counts.sum(axis=1)
        return class_counts[np.arange(len(class_counts)), self.focus_classes] / np.where(
            row_counts > 0, row_counts, np.nan
        )

    @cached_property
    def average_rates(self) -> FloatArray:
        """The rate of each node's focus class among all training rows."""
        return cast(
            FloatArray, self.training_counts[0, self.focus_classes] / self.training_counts[0].sum()
        )

    @cached_property
    def shrunk_rates(self) -> FloatArray:
        """The training rates, corrected for the selection of the nodes on those rows."""
        return compute_shrunk_rates(self)

    @cached_property
    def headline_node(self) -> int:
        """The node that the headline names, or 0 for none."""
        return find_headline_node(self)

    @cached_property
    def is_confirmed(self) -> bool:
        """Whether held-out rows confirm a split feature at a depth below `MAX_HEADLINE_DEPTH`."""
        is_near_root = ~self.tree.is_leaf & (self.depths < MAX_HEADLINE_DEPTH)
        feature_indices = dict.fromkeys(self.tree.nodes["column"][is_near_root].tolist())
        return any(
            self.evidence.confirms_features([feature_index], None)
            for feature_index in feature_indices
        )

    def compute_interval(self, node: int, rate: float) -> tuple[float, float]:
        """Return the 95% Wilson interval of `rate` at the effective sample size of `node`."""
        sample_size = self.row_counts[node]
        if self.predictions.unit_ids is not None and sample_size:
            order, starts = self._rows_by_leaf
            nodes = np.asarray(get_subtree_nodes(self.tree, node))
            leaves = nodes[self.tree.is_leaf[nodes]]
            indices = np.concatenate([order[starts[leaf] : starts[leaf + 1]] for leaf in leaves])
            is_positive = self.predictions.y_true[indices] == self.focus_classes[node]
            sample_size /= compute_variance_inflation(
                is_positive, self.predictions.unit_ids[indices]
            )
        return compute_wilson_interval(rate * sample_size, sample_size)

    @cached_property
    def _rows_by_leaf(self) -> tuple[IntArray, IntArray]:
        """The indices into `predictions` sorted by leaf, and the start offset of each node."""
        leaf_sizes = np.bincount(self.leaf_indices, minlength=len(self.class_counts))
        return np.argsort(self.leaf_indices, kind="stable"), np.append(0, np.cumsum(leaf_sizes))

    @cached_property
    def parents(self) -> IntArray:
        """The parent index of each node; -1 for the root."""
        node_indices, parents = (
            np.arange(len(self.class_counts)),
            np.full(len(self.class_counts), -1),
        )
        parents[self.tree.get_children(node_indices)] = np.repeat(
            node_indices, self.tree.nodes["branches"]
        )
        return parents

    @cached_property
    def depths(self) -> IntArray:
        return compute_node_depths(self.tree)

    @cached_property
    def subtree_leaf_counts(self) -> FloatArray:
        return traversal.compute_subtree_sums(
            self.tree.nodes, self.tree.is_leaf.astype(float)[:, None]
        )[:, 0]

    @cached_property
    def has_missing(self) -> BoolArray:
        """Per feature, whether the tree splits on it and it is NaN in a row of `predictions`."""
        has_missing = np.zeros(len(self.dataset.features), bool)
        for feature_index in np.unique(self.tree.nodes["column"][~self.tree.is_leaf]):
            has_missing[feature_index] = np.isnan(
                self.dataset.x[self.predictions.row_indices, feature_index]
            ).any()
        return has_missing

    def precompute_statistics(self) -> "AnnotatedTree":
        """Compute the cached statistics that scan the rows, and return `self`. Call on a worker."""
        _statistics = self.has_missing, self.shrunk_rates, self.headline_node, self.is_confirmed
        _leaf_counts = self.subtree_leaf_counts
        self.compute_interval(0, self.rates[0])
        return self

    def get_children(self, node: int) -> range:
        """Return the indices of the children of `node`; empty for a leaf."""
        first_child = int(self.tree.nodes["first"][node])
        return range(first_child, first_child + int(self.tree.nodes["branches"][node]))

    def get_node_split(self, node: int) -> NodeSplit | None:
        """Return the split of `node`, or None for a leaf."""
        is_internal = self.tree.nodes["column"][node] >= 0
        return NodeSplit.from_node(self.tree, node, self.dataset.features) if is_internal else None

    def get_path_nodes(self, node: int) -> list[int]:
        """Return the node indices from the root to `node`, both included."""
        path = [int(node)]
        while path[-1]:
            path.append(int(self.parents[path[-1]]))
        return path[::-1]

    def get_node_path(self, node: int) -> NodePath:
        """Return the branch indices that lead from the root to `node`."""
        return tuple(
            path_node - self.get_children(self.parents[path_node]).start
            for path_node in self.get_path_nodes(node)[1:]
        )

    def find_node(self, node_path: NodePath) -> int:
        """Return the node at the end of the longest prefix of `node_path` that exists in the
        tree.
        """
        node = 0
        for branch in node_path:
            if branch >= len(self.get_children(node)):
                break
            node = self.get_children(node)[branch]
        return node

    @cached_property
    def _condition_cache(self) -> dict[int, FeatureCondition]:
        return {}

    def get_branch_condition(self, node: int) -> FeatureCondition:
        """Return the condition of the branch from the parent of `node` to `node`."""
        if node not in self._condition_cache:
            parent = int(self.parents[node])
            node_split = NodeSplit.from_node(self.tree, parent, self.dataset.features)
            conditions = build_branch_conditions(node_split, self.dataset.features)
            self._condition_cache.update(zip(self.get_children(parent), conditions, strict=True))
        return self._condition_cache[node]

    def get_path_conditions(self, node: int) -> tuple[FeatureCondition, ...]:
        """Return the conditions on the path from the root to `node`, merged to one per feature."""
        return merge_conditions(
            self.get_branch_condition(path_node) for path_node in self.get_path_nodes(node)[1:]
        )

    def get_node_rows(self, node: int) -> IntArray:
        """Return the dataset indices of the rows of `predictions` that reach `node`."""
        return self.predictions.row_indices[self._make_subtree_mask(node)[self.leaf_indices]]

    @cached_property
    def training_leaf_indices(self) -> IntArray:
        if self.predictions is self.training:
            return self.leaf_indices
        return self.tree.find_leaf_indices(self.dataset.x[self.training.row_indices])

    @cached_property
    def training_counts(self) -> FloatArray:
        if self.predictions is self.training:
            return self.class_counts
        x, y_true = self.dataset.x[self.training.row_indices], self.training.y_true
        return self.tree.count_node_classes(x, y_true, len(self.dataset.classes))

    def get_node_training_rows(self, node: int) -> IntArray:
        """Return the dataset indices of the training rows that reach `node`."""
        return self.training.row_indices[self._make_subtree_mask(node)[self.training_leaf_indices]]

    def _make_subtree_mask(self, node: int) -> BoolArray:
        is_in_subtree = np.zeros(len(self.class_counts), bool)
        is_in_subtree[get_subtree_nodes(self.tree, node)] = True
        return is_in_subtree


def count_member_trees(model: Model) -> int:
    """Return the number of trees in a forest or boosting `model`; 0 for any other model."""
    return model.raw_model.tree_count if model.tree is None else 0


def build_annotated_tree(
    predictions: PredictionSet,
    result: ModelResult,
    decision_rule: DecisionRule,
    evidence: HoldoutEvidence = NO_EVIDENCE,
    member_index: int | None = None,
    progress: Progress = NULL_PROGRESS,
) -> AnnotatedTree:
    """Return a tree for `result`, annotated with the rows of `predictions`.

    It is tree `member_index` of a tree ensemble if that is given, the model itself if it is a
    single tree, and otherwise a surrogate tree.
    """
    model, tree, role, agreement = result.model, result.model.tree, TreeRole.MODEL, None
    if member_index is not None and model.raw_model.tree_count:
        tree = model.raw_model.extract_tree(member_index)
        model, role = Model(tree), TreeRole.MEMBER
    elif tree is None:
        tree = fit_surrogate(result.training, progress)
        model, role, fidelity = (
            Model(tree),
            TreeRole.SURROGATE,
            compute_surrogate_fidelity(tree, predictions, progress),
        )
        y_pred = decision_rule.predict(fidelity.model_probabilities)
        is_match, is_predicted_positive = (
            y_pred == decision_rule.predict(fidelity.surrogate_probabilities),
            y_pred == decision_rule.positive_class,
        )
        agreement = SurrogateAgreement(
            int(is_match.sum()),
            len(is_match),
            int(is_predicted_positive.sum()),
            int(is_match[is_predicted_positive].sum()),
        )
    class_count = len(predictions.dataset.classes)
    leaf_indices = tree.find_leaf_indices(predictions.dataset.x[predictions.row_indices])
    leaf_counts = np.bincount(
        leaf_indices * class_count + predictions.y_true, minlength=len(tree.nodes) * class_count
    )
    class_counts = traversal.compute_subtree_sums(
        tree.nodes, leaf_counts.reshape(-1, class_count).astype(float)
    )
    return AnnotatedTree(
        model,
        tree,
        role,
        predictions,
        result,
        decision_rule,
        leaf_indices,
        class_counts,
        evidence,
        agreement,
        member_index,
    )
