"""Exports the tree as nested JSON, with the gain of each feature's best split at each node."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np

from core.arrays import IntArray
from core.inspection.annotated_tree import AnnotatedTree
from core.models.tree.criteria import Criterion
from core.models.tree.splitter import NodeSplit, SplitFinder
from core.preprocessing.dataset_builder import get_exported_name
from core.progress import NULL_PROGRESS, Progress
from core.project.project import Project
from core.project.tree_operations import get_node_split_config, get_training_tree


def render_tree_json(project: Project, progress: Progress = NULL_PROGRESS) -> str:
    """Return the project's tree, or its surrogate, as JSON with statistics of the training rows."""
    result, dataset = project.result, project.dataset
    annotated_tree = get_training_tree(project, progress.make_subrange(0, 0.2))
    split_config = replace(get_node_split_config(project), criterion=Criterion.GAIN)
    x, y = dataset.x[annotated_tree.predictions.row_indices], annotated_tree.predictions.y_true
    split_finder = SplitFinder(dataset.features, x, y, len(dataset.classes), split_config)
    metadata = {"model": result.get_title(), "outcome": dataset.target_name, "stand_in": None}
    root: dict[str, Any] = {**metadata, "threshold": project.decision_rule.threshold}
    if annotated_tree.agreement:
        root["stand_in"] = {
            "agrees": annotated_tree.agreement.match_count,
            "rows": annotated_tree.agreement.row_count,
        }
    queue, traversal_progress = [(0, np.arange(len(y)), root)], progress.make_subrange(0.2, 1)
    for visited_count, (node, row_indices, entry) in enumerate(queue):
        traversal_progress.report_fraction(visited_count / len(annotated_tree.class_counts))
        entry.update(_serialize_node(annotated_tree, node, split_finder, row_indices))
        if node_split := annotated_tree.get_node_split(node):
            branch_indices = node_split.find_branch_indices(
                x[row_indices, node_split.feature_index]
            )
            for branch, child in enumerate(annotated_tree.get_children(node)):
                entry["children"].append(_serialize_branch(annotated_tree, child))
                queue.append((child, row_indices[branch_indices == branch], entry["children"][-1]))
    return json.dumps(root, ensure_ascii=False, indent=1, allow_nan=False) + "\n"


def _serialize_node(
    annotated_tree: AnnotatedTree, node: int, split_finder: SplitFinder, row_indices: IntArray
) -> dict[str, Any]:
    dataset = annotated_tree.dataset
    classes = annotated_tree.dataset.classes
    node_split = annotated_tree.get_node_split(node)

    def get_feature_name(node_split: NodeSplit) -> str:
        return get_exported_name(dataset.features[node_split.feature_index], dataset.table)

    candidates = split_finder.find_best_per_feature(row_indices) if node_split else []
    return {
        "column": get_feature_name(node_split) if node_split else None,
        "cut": _get_threshold(node_split) if node_split else None,
        "rows": len(row_indices),
        "counts": dict(
            zip(classes, annotated_tree.class_counts[node].astype(int).tolist(), strict=True)
        ),
        "probabilities": dict(
            zip(classes, annotated_tree.probabilities[node].tolist(), strict=True)
        ),
        "shrunk_rate": {
            classes[annotated_tree.focus_classes[node]]: annotated_tree.shrunk_rates[node]
        }
        if len(row_indices)
        else {},
        "prediction": classes[annotated_tree.predicted_classes[node]],
        "candidates": {
            get_feature_name(candidate): _serialize_candidate(candidate, split_finder, row_indices)
            for candidate in candidates
        },
        "children": [],
    }


def _serialize_candidate(
    node_split: NodeSplit, split_finder: SplitFinder, row_indices: IntArray
) -> dict[str, float | None]:
    scores = split_finder.score_split(node_split, row_indices)
    return {
        "gain": scores.information_gain,
        "gain_ratio": scores.get_score(Criterion.GAIN_RATIO),
        "cut": _get_threshold(node_split),
    }


def _get_threshold(node_split: NodeSplit) -> float | None:
    return (
        node_split.threshold
        if node_split.lookup_table is None and math.isfinite(node_split.threshold)
        else None
    )


def _serialize_branch(annotated_tree: AnnotatedTree, node: int) -> dict[str, Any]:
    condition = annotated_tree.get_branch_condition(node)
    category_fields = {"answers": condition.categories} if condition.feature.is_categorical else {}
    return {
        "when": condition.format_text(),
        **category_fields,
        "takes_blanks": condition.includes_missing,
    }
