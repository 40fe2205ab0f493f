"""Converts the project files of earlier formats.

Format 2 adds each result's resolved threshold, the dataset's independent units, and ranking scores
that are averaged over folds. Model-only files are the same in both formats.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from core.arrays import FloatArray
from core.evaluation.decision_rule import (
    DecisionPolicy,
    DecisionRule,
    StoredDecisionRule,
    ThresholdStrategy,
)
from core.evaluation.threshold_sweep import ThresholdSweep
from core.project.project import Project
from core.training.results import ModelResult

_FORMAT_1_MAX_SHORTFALL = 0.1


def migrate_document(document: dict[str, Any], file_format: int) -> dict[str, Any]:
    """Return the JSON of a project in the current format. `document` is modified."""
    if file_format == 1 and (run := document["fields"].get("run")):
        splitter = run["fields"]["split"]["fields"]["dealer"]["fields"]
        run["fields"]["dataset"]["fields"].update(
            group_ids=splitter.get("groups"), times=splitter.get("times")
        )
    return document


def migrate_project(project: Project, file_format: int) -> Project:
    """Return `project` with the values that its format lacks, computed from its arrays."""
    if file_format > 1 or project.run is None:
        return project
    run = project.run
    results = tuple(
        replace(
            result,
            score=result.validation.compute_score(run.training_config.metric),
            stored_decision_rule=_resolve_format_1_rule(project, result),
        )
        for result in run.results
    )
    scores, history = {result.name: result.score for result in results}, list(project.history)
    entry = history[project.run_index]
    history[project.run_index] = replace(
        entry,
        model_records=tuple(
            replace(record, score=scores.get(record.name, record.score))
            for record in entry.model_records
        ),
    )
    return replace(project, run=replace(run, results=results), history=tuple(history))


def _resolve_format_1_rule(project: Project, result: ModelResult) -> StoredDecisionRule | None:
    """Return the rule that format 1 implies: the best threshold on the observed validation counts.

    Return None for the strategies that search for no threshold, which are unchanged.
    """
    policy, dataset = project.policy, project.dataset
    strategy = policy.resolve_strategy(len(dataset.classes))
    positive_class = policy.get_positive_class(dataset)
    if strategy in (
        ThresholdStrategy.COST_MATRIX,
        ThresholdStrategy.MOST_PROBABLE,
        ThresholdStrategy.MANUAL,
    ):
        return None
    sweep = result.validation.get_sweep(positive_class)
    if policy.strategy is ThresholdStrategy.AUTOMATIC and len(sweep.true_positives) == 2:
        return StoredDecisionRule(policy, DecisionRule(positive_class, 0.5))
    final_tree = project.get_final_tree(result)
    ranked_indices = np.argsort(
        -_score_format_1_thresholds(sweep, strategy, policy), kind="stable"
    ).tolist()
    best_index = next(
        index
        for index in ranked_indices
        if final_tree is None
        or _is_valid_for_final_tree(sweep, index, final_tree.get_sweep(positive_class))
    )
    return StoredDecisionRule(policy, DecisionRule(positive_class, sweep.get_threshold(best_index)))


def _is_valid_for_final_tree(
    fold_sweep: ThresholdSweep, index: int, final_sweep: ThresholdSweep
) -> bool:
    recall, false_positive_rate = _get_rates(fold_sweep, index)
    final_recall, final_rate = _get_rates(
        final_sweep, final_sweep.find_index(fold_sweep.get_threshold(index))
    )
    return max(recall - final_recall, final_rate - false_positive_rate) <= _FORMAT_1_MAX_SHORTFALL


def _get_rates(sweep: ThresholdSweep, index: int) -> tuple[float, float]:
    """Return the recall and the false positive rate at threshold `index` of `sweep`."""
    true_positives, false_positives = sweep.true_positives, sweep.false_positives
    return (
        true_positives[index] / max(true_positives[-1], 1),
        false_positives[index] / max(false_positives[-1], 1),
    )


def _score_format_1_thresholds(
    sweep: ThresholdSweep, strategy: ThresholdStrategy, policy: DecisionPolicy
) -> FloatArray:
    true_positives, false_positives = sweep.true_positives, sweep.false_positives
    recall = true_positives / max(true_positives[-1], 1)
    precision = true_positives / np.maximum(sweep.predicted_positives, 1)
    if strategy is ThresholdStrategy.MIN_COST:
        return -policy.compute_cost(true_positives, sweep.false_negatives, false_positives)
    if strategy is ThresholdStrategy.MIN_RECALL:
        return np.where(recall >= policy.min_recall, precision, -1)
    if strategy is ThresholdStrategy.MIN_PRECISION:
        return np.where(precision >= policy.min_precision, 1 + recall, precision)
    if strategy is ThresholdStrategy.CAPACITY:
        is_within_capacity = (
            sweep.predicted_positives <= policy.capacity * sweep.predicted_positives[-1] + 1e-9
        )
        return np.where(is_within_capacity, true_positives, -1.0)
    if strategy is ThresholdStrategy.YOUDEN:
        return recall - false_positives / max(false_positives[-1], 1)
    # The default strategy of format 1 maximizes F1.
    return sweep.compute_f_score(policy.beta if strategy is ThresholdStrategy.F_BETA else 1)
