"""Selects the node that the headline of a tree describes."""

from typing import TYPE_CHECKING

import numpy as np

from core.evaluation.confidence_intervals import compute_wilson_interval

if TYPE_CHECKING:
    from core.inspection.annotated_tree import AnnotatedTree

MIN_RELIABLE_ROWS = 30
"""With fewer training rows, the error of a rate can easily reach 20 percentage points."""
MAX_HEADLINE_DEPTH = 3
MAX_TESTED_GROUPS = 12
_SCORE_FACTOR_PER_CONDITION = 0.95
"""The penalty per condition, so that a longer description needs a higher rate."""


def find_headline_node(annotated_tree: "AnnotatedTree") -> int:
    """Return the node near the root with the highest lower bound on its rate, or 0 for none.

    If there are held-out rows, the shrunk rate is used, and they must confirm every feature in the
    node's conditions.
    """
    class_counts, evidence = annotated_tree.training_counts, annotated_tree.evidence
    row_counts, has_holdout = class_counts.sum(axis=1), evidence.predictions is not None
    rates = annotated_tree.shrunk_rates if has_holdout else annotated_tree.training_rates
    # The minimum is lowered for a very small dataset and for a rare class.
    min_row_count = min(MIN_RELIABLE_ROWS, class_counts[0, annotated_tree.focus_classes[0]] / 5)
    is_candidate = (row_counts >= min_row_count) & (annotated_tree.depths <= MAX_HEADLINE_DEPTH)
    is_candidate &= rates > annotated_tree.average_rates + 1e-9

    def score_node(node: int) -> float:
        lower_bound = compute_wilson_interval(rates[node] * row_counts[node], row_counts[node])[0]
        return lower_bound * _SCORE_FACTOR_PER_CONDITION ** len(
            annotated_tree.get_path_conditions(node)
        )

    candidates = sorted(np.flatnonzero(is_candidate).tolist(), key=score_node, reverse=True)
    for node in candidates[:MAX_TESTED_GROUPS]:
        if not has_holdout or all(
            evidence.confirms_features(
                [condition.feature_index], int(annotated_tree.focus_classes[node])
            )
            for condition in annotated_tree.get_path_conditions(node)
        ):
            return int(node)
    return 0
