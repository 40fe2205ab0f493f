"""Extracts one rule per leaf of a tree. Every row satisfies exactly one rule."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray
from core.evaluation.confidence_intervals import compute_proportion_interval
from core.evaluation.predictions import PredictionSet
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.conditions import (
    FeatureCondition,
    format_exact_value,
    join_conditions,
    merge_conditions,
)
from core.inspection.notable_nodes import MIN_RELIABLE_ROWS
from core.progress import NULL_PROGRESS, Progress


@dataclass(frozen=True, eq=False)
class TreeRule:
    """The conditions, prediction and statistics of one leaf."""

    number: int
    """The 1-based position of the leaf, from left to right."""
    leaf: int
    conditions: tuple[FeatureCondition, ...]
    predicted_label: str
    """The class that the tree's `decision_rule` predicts."""
    focus_label: str
    """The class that `probability`, `positive_count`, `rate` and `lift` refer to."""
    probability: float
    """The predicted probability. It equals the training rate unless the model is calibrated."""
    row_count: int
    positive_count: int
    rate: float
    shrunk_rate: float
    """The estimate of `rate` on new rows."""
    lift: float
    has_low_support: bool
    test_row_count: int | None = None
    """The number of test rows that satisfy the rule; None without test predictions."""
    test_positive_count: int = 0
    test_interval: tuple[float, float] = (0.0, 1.0)

    @property
    def test_rate(self) -> float:
        return self.test_positive_count / self.test_row_count if self.test_row_count else np.nan

    def format_text(self) -> str:
        """Return the conditions joined with "and"."""
        return join_conditions([condition.format_text() for condition in self.conditions])

    def format_lines(self) -> list[str]:
        """Return one line per condition: "If ..." for the first, and "and ..." for the others."""
        return [
            (_("and {condition}") if index else _("If {condition}")).format(
                condition=condition.format_text()
            )
            for index, condition in enumerate(self.conditions)
        ]


def extract_rules(
    annotated_tree: AnnotatedTree,
    test_predictions: PredictionSet | None = None,
    progress: Progress = NULL_PROGRESS,
) -> list[TreeRule]:
    """Return a rule for each reachable leaf of `annotated_tree`, from left to right.

    Pass `test_predictions` once the test set is unlocked, to add the test statistics.
    """
    dataset, rules = annotated_tree.dataset, list[TreeRule]()
    classes = dataset.classes
    test_leaves = (
        annotated_tree.tree.find_leaf_indices(dataset.x[test_predictions.row_indices])
        if test_predictions
        else np.zeros(0, int)
    )
    test_order = np.argsort(test_leaves, kind="stable")
    test_starts = np.searchsorted(
        test_leaves[test_order], np.arange(len(annotated_tree.class_counts) + 1)
    )
    training_row_counts = annotated_tree.training_counts.sum(axis=1)
    stack: list[tuple[int, tuple[FeatureCondition, ...]]] = [(0, ())]
    while stack:
        node, conditions = stack.pop()
        if children := annotated_tree.get_children(node):
            progress.report_fraction(len(rules) / annotated_tree.subtree_leaf_counts[0])
            child_entries = [
                (child, merge_conditions([*conditions, annotated_tree.get_branch_condition(child)]))
                for child in children
            ]
            stack += [
                entry
                for entry in child_entries[::-1]
                if all(condition.is_satisfiable for condition in entry[1])
            ]
            continue
        focus_class = int(annotated_tree.focus_classes[node])
        rule = TreeRule(
            len(rules) + 1,
            node,
            conditions,
            classes[annotated_tree.predicted_classes[node]],
            classes[focus_class],
            float(annotated_tree.probabilities[node, focus_class]),
            int(annotated_tree.row_counts[node]),
            int(annotated_tree.positive_counts[node]),
            float(annotated_tree.rates[node]),
            float(annotated_tree.shrunk_rates[node]),
            float(annotated_tree.lifts[node]),
            bool(training_row_counts[node] < MIN_RELIABLE_ROWS),
        )
        if test_predictions:
            indices = test_order[test_starts[node] : test_starts[node + 1]]
            is_positive = test_predictions.y_true[indices] == focus_class
            unit_ids = (
                None if test_predictions.unit_ids is None else test_predictions.unit_ids[indices]
            )
            rule = replace(
                rule,
                test_row_count=len(indices),
                test_positive_count=int(is_positive.sum()),
                test_interval=compute_proportion_interval(is_positive, unit_ids),
            )
        rules.append(rule)
    return rules


def describe_shrinkage() -> str:
    """Return the text that explains the shrunk rate."""
    return _(
        "The rules were built from the training rows, so their rates there are optimistic. The"
        " shrunk rate estimates the rate on new rows."
    )


def describe_missing_handling() -> str:
    """Return the text that explains how rules treat missing values and unseen categories."""
    return _(
        "A blank cell meets only a condition that says “blank”. An answer that the training"
        " table did not have counts as a blank."
    )


def describe_decision_path(annotated_tree: AnnotatedTree, row: FloatArray) -> tuple[int, list[str]]:
    """Return the leaf that the feature vector `row` reaches, and a sentence per split on its
    path.
    """
    leaf = int(annotated_tree.tree.find_leaf_indices(row[None].astype(float))[0])
    steps = []
    for node in annotated_tree.get_path_nodes(leaf)[1:]:
        condition = annotated_tree.get_branch_condition(node)
        feature, value = condition.feature, float(row[condition.feature_index])
        if np.isnan(value) and condition.has_values:
            pattern = _("{column} is blank, which goes with “{branch}”")
        elif feature.is_categorical or np.isnan(value):
            pattern = _("{column} is {value}")
        else:
            pattern = _("{column} is {value} ({branch})")
        value_text, branch_label = (
            format_exact_value(feature, value),
            condition.format_label(max_categories=3),
        )
        steps.append(pattern.format(column=feature.name, value=value_text, branch=branch_label))
    return leaf, steps
