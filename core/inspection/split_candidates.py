"""The best split of every feature at a node, scored on the node's training rows."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.caching import cached_property
from core.formatting import format_count
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree, TreeRole
from core.inspection.conditions import build_branch_conditions
from core.models.tree.criteria import GAIN_TOLERANCE, Criterion, SplitScores
from core.models.tree.splitter import NodeSplit, NodeSplitConfig, SplitFinder


@dataclass(frozen=True, eq=False)
class SplitCandidate:
    """One possible split of a node, with its label and scores."""

    node_split: NodeSplit
    label: str
    scores: SplitScores
    is_current: bool = False
    """Whether this is the split that the node currently has."""


@dataclass(frozen=True, eq=False)
class SplitExplanation:
    """The comparison of the split of `node` with the competing splits."""

    annotated_tree: AnnotatedTree
    node: int
    node_split_config: NodeSplitConfig

    @cached_property
    def row_indices(self) -> IntArray:
        return self.annotated_tree.get_node_training_rows(self.node)

    @cached_property
    def split_finder(self) -> SplitFinder:
        dataset = self.annotated_tree.dataset
        finder_arguments = (dataset.features, dataset.x, dataset.y, len(dataset.classes))
        return SplitFinder(
            *finder_arguments,
            self.node_split_config,
            train_indices=self.annotated_tree.training.row_indices,
        )

    @cached_property
    def candidates(self) -> list[SplitCandidate]:
        """The splits by descending score. The current split is included even if it is not the
        best.
        """
        current_split = self.annotated_tree.get_node_split(self.node)
        candidates = (
            [replace(self.evaluate_split(current_split), is_current=True)] if current_split else []
        )
        for node_split in self.split_finder.find_best_per_feature(self.row_indices):
            competitor = self.evaluate_split(node_split)
            if (
                not current_split
                or current_split.feature_index != node_split.feature_index
                or self._is_better_split(competitor, candidates[0])
            ):
                candidates.append(competitor)
        return sorted(
            candidates,
            key=lambda candidate: (
                -round(candidate.scores.get_score(self.node_split_config.criterion), 10)
            ),
        )

    def evaluate_split(self, node_split: NodeSplit) -> SplitCandidate:
        """Return `node_split` with its label and its scores on the node's training rows."""
        scores = self.split_finder.score_split(node_split, self.row_indices)
        return SplitCandidate(node_split, self._format_split(node_split), scores)

    def get_feature_values(self, feature_index: int) -> FloatArray:
        """Return the values of `feature_index` in the node's training rows."""
        return cast(FloatArray, self.annotated_tree.dataset.x[self.row_indices, feature_index])

    def describe_choice(self) -> str:
        """Return the reason why the node has no useful split or does not use the best one, or
        "".
        """
        current = next((candidate for candidate in self.candidates if candidate.is_current), None)
        criterion = self.node_split_config.criterion
        if len(np.unique(self.annotated_tree.dataset.y[self.row_indices])) == 1:
            return _("These rows are all of one class, so no question can gain anything.")
        if not self.candidates:
            return _("No column tells these rows apart.")
        if (
            current is None
            or current.scores.get_score(criterion)
            >= self.candidates[0].scores.get_score(criterion) - 1e-9
        ):
            return ""
        if self.annotated_tree.role is TreeRole.SURROGATE:
            return _("A stand-in follows the model, not these gains.")
        if self.annotated_tree.role is TreeRole.MEMBER:
            return _("Each of the model's trees sees only some rows or columns, by design.")
        gains = [candidate.scores.information_gain for candidate in self.candidates]
        if criterion is Criterion.GAIN_RATIO and gains[0] < np.mean(gains) - GAIN_TOLERANCE:
            return _("C4.5 passes over a question whose information gain is below the average.")
        return ""

    def _is_better_split(self, competitor: SplitCandidate, current: SplitCandidate) -> bool:
        """Return whether `competitor` scores higher than `current` at the displayed precision.

        Otherwise the same feature would appear to be listed twice.
        """
        competitor_score, current_score = (
            round(candidate.scores.get_score(self.node_split_config.criterion), 3)
            for candidate in (competitor, current)
        )
        return competitor_score > current_score

    def _format_split(self, node_split: NodeSplit) -> str:
        feature = self.annotated_tree.dataset.features[node_split.feature_index]
        if node_split.branch_count > 2:
            pattern = _("{column} ({n} branches)")
            return pattern.format(column=feature.name, n=format_count(node_split.branch_count))
        conditions = build_branch_conditions(node_split, self.annotated_tree.dataset.features)
        if not feature.is_categorical:
            return conditions[0].format_text(mention_missing=False)
        values = self.get_feature_values(node_split.feature_index)
        present_codes = frozenset(np.unique(values[~np.isnan(values)]).astype(int).tolist())
        present_conditions = [
            replace(condition, category_codes=condition.category_codes & present_codes)
            for condition in conditions
        ]
        shortest = min(present_conditions, key=lambda condition: len(condition.category_codes))
        return replace(shortest, includes_missing=not shortest.category_codes).format_text(
            max_categories=2
        )
