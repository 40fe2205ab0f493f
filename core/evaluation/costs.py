"""The total cost of the predictions under a decision rule."""

import numpy as np

from core.evaluation.confusion_counts import ConfusionCounts, get_confusion_matrix
from core.evaluation.decision_rule import DecisionPolicy, DecisionRule
from core.evaluation.predictions import PredictionSet


def compute_total_cost(counts: ConfusionCounts, policy: DecisionPolicy) -> float:
    """Return the net cost of `counts` under the costs and gain of `policy`."""
    return float(
        policy.compute_cost(counts.true_positives, counts.false_negatives, counts.false_positives)
    )


def compute_matrix_costs(
    predictions: PredictionSet, decision_rule: DecisionRule
) -> tuple[float, float]:
    """Return the total costs of `decision_rule` and of argmax, under the rule's cost matrix."""
    rule_cost, argmax_cost = (
        float((get_confusion_matrix(predictions, rule) * np.array(decision_rule.cost_matrix)).sum())
        for rule in (decision_rule, DecisionRule(decision_rule.positive_class))
    )
    return rule_cost, argmax_cost
