"""Metrics per value of a grouping column, to find subgroups where the model underperforms."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, IntArray
from core.evaluation.confidence_intervals import compute_variance_inflation
from core.evaluation.confusion_counts import ConfusionCounts, safe_divide
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.predictions import PredictionSet
from core.formatting import format_count, format_exact, format_percent
from core.i18n import _
from core.io.table import ColumnType
from core.preprocessing.dataset import Dataset
from core.progress import NULL_PROGRESS, Progress

MAX_DISCRETE_VALUES = 12
"""A numeric column with at most this many unique values, such as a grade, defines groups."""
_MAX_CELL_COUNT = 3_000_000
ALPHA = 0.05
"""The family-wise error rate over every rate of every group of every column."""
MAX_TESTED_GROUPS = 5


@dataclass(frozen=True)
class SubgroupMetrics:
    name: str
    counts: ConfusionCounts
    correct_count: int
    p_values: Mapping[str, float]
    """By rate name, the Bonferroni-corrected p-value of the group being below the other rows."""

    @property
    def accuracy(self) -> float:
        return safe_divide(self.correct_count, self.counts.row_count)


def find_grouping_columns(dataset: Dataset) -> list[str]:
    """Return the names of the categorical and discrete non-target columns, features or not."""
    target_name = dataset.target_encoding.source.name
    return [
        column.name
        for column in dataset.table.columns
        if column.name != target_name
        and (
            column.column_type is ColumnType.CATEGORY
            or (
                column.column_type is ColumnType.NUMBER
                and len(np.unique(column.values[:500])) <= MAX_DISCRETE_VALUES
                and len(column.value_counts[0]) <= MAX_DISCRETE_VALUES
            )
        )
    ]


def assign_subgroups(
    dataset: Dataset, column_name: str, row_indices: IntArray
) -> tuple[list[str], IntArray]:
    """Return the group names of the rows at `row_indices`, and each row's index into them.

    Missing values form one group.
    """
    column = dataset.table[column_name]
    values, group_indices = np.unique(
        column.values[dataset.table_row_indices[row_indices]], return_inverse=True
    )
    return [
        _("(blank)")
        if np.isnan(value)
        else column.labels[int(value)]
        if column.labels
        else format_exact(value)
        for value in values
    ], group_indices


def compute_subgroup_metrics(
    predictions: PredictionSet, decision_rule: DecisionRule, column_name: str
) -> list[SubgroupMetrics]:
    """Return the metrics of each group of `column_name`, by descending row count."""
    names, group_indices = assign_subgroups(
        predictions.dataset, column_name, predictions.row_indices
    )
    y_pred = decision_rule.predict(predictions.probabilities)
    cell_indices = 2 * (predictions.y_true != decision_rule.positive_class) + (
        y_pred != decision_rule.positive_class
    )
    counts = np.bincount(4 * group_indices + cell_indices, minlength=4 * len(names)).reshape(-1, 4)
    correct_counts = np.bincount(group_indices[y_pred == predictions.y_true], minlength=len(names))
    denominators = {"accuracy": np.ones(len(y_pred), bool)}
    if decision_rule.threshold is not None:
        denominators = {
            "recall": predictions.y_true == decision_rule.positive_class,
            "precision": y_pred == decision_rule.positive_class,
        }
    column_count = predictions.get_or_compute(
        find_grouping_columns, lambda: len(find_grouping_columns(predictions.dataset))
    )
    test_count = max(column_count, 1) * len(names) * len(denominators)
    p_values: list[dict[str, float]] = [{} for _name in names]
    for rate_name, mask in denominators.items():
        unit_ids = None if predictions.unit_ids is None else predictions.unit_ids[mask]
        group_p_values = _test_groups(
            (y_pred == predictions.y_true)[mask], group_indices[mask], unit_ids, test_count
        )
        for index, p_value in group_p_values.items():
            p_values[index][rate_name] = p_value
    return [
        SubgroupMetrics(
            names[group_index],
            ConfusionCounts(*counts[group_index].tolist()),
            int(correct_counts[group_index]),
            p_values[group_index],
        )
        for group_index in np.argsort(-counts.sum(axis=1), kind="stable")
    ]


def _test_groups(
    is_success: BoolArray, group_indices: IntArray, unit_ids: IntArray | None, test_count: int
) -> dict[int, float]:
    """Return Bonferroni-corrected p-values for the groups that lie furthest below the rest.

    Each is from Fisher's one-sided exact test, on counts divided by the design effect.
    """
    from scipy.stats import hypergeom

    sizes, successes = np.bincount(group_indices), np.bincount(group_indices, is_success)
    row_count, success_count = len(is_success), int(is_success.sum())
    rate = success_count / max(row_count, 1)
    z_scores = (successes - rate * sizes) / np.sqrt(np.maximum(sizes * (row_count - sizes), 1))
    p_values = {}
    for index in np.argsort(z_scores)[:MAX_TESTED_GROUPS].tolist():
        if z_scores[index] > -1e-9:
            break
        inflation = 1.0
        if unit_ids is not None:
            terms = (is_success - rate) * ((group_indices == index) - sizes[index] / row_count)
            inflation = compute_variance_inflation(terms, unit_ids, 2 * ALPHA / test_count)
        counts = np.array([successes[index], row_count, success_count, sizes[index]]) / inflation
        p_values[index] = min(float(hypergeom.cdf(*counts.round())) * test_count, 1.0)
    return p_values


def find_weakest_subgroup_column(
    predictions: PredictionSet,
    decision_rule: DecisionRule,
    column_names: list[str],
    progress: Progress = NULL_PROGRESS,
) -> str | None:
    """Return the one of `column_names` whose group has the lowest p-value, or None if empty.

    Only the leading columns that fit within `_MAX_CELL_COUNT` are tested, and at least one.
    """
    tested_names = column_names[: max(1, _MAX_CELL_COUNT // len(predictions.row_indices))]
    p_values = [
        min(
            (
                p_value
                for group in compute_subgroup_metrics(predictions, decision_rule, name)
                for p_value in group.p_values.values()
            ),
            default=1,
        )
        for name in progress.track_items(tested_names)
    ]
    return tested_names[int(np.argmin(p_values))] if tested_names else None


def _get_rate_counts(group: SubgroupMetrics, rate_name: str) -> tuple[int, int]:
    return {
        "recall": (group.counts.true_positives, group.counts.positive_count),
        "precision": (group.counts.true_positives, group.counts.predicted_positives),
        "accuracy": (group.correct_count, group.counts.row_count),
    }[rate_name]


def describe_weakest_subgroup(column_name: str, groups: list[SubgroupMetrics]) -> str:
    """Return a sentence per rate on the group with the lowest p-value, if that is significant."""
    patterns = {
        "recall": _(
            "Weakest for {column} = {group}: finds {hits} of {rows} ({rate}), against {rest_hits}"
            " of {rest_rows} ({rest_rate}) in the rest."
        ),
        "precision": _(
            "Flags are least often right for {column} = {group}: {hits} of {rows} ({rate}), against"
            " {rest_hits} of {rest_rows} ({rest_rate}) in the rest."
        ),
        "accuracy": _(
            "Weakest for {column} = {group}: {hits} of {rows} right ({rate}), against {rest_hits}"
            " of {rest_rows} ({rest_rate}) in the rest."
        ),
    }
    sentences = []
    for rate_name, pattern in patterns.items():
        p_values = [group.p_values.get(rate_name, 1) for group in groups]
        if min(p_values) >= ALPHA:
            continue
        index = int(np.argmin(p_values))
        rate_counts = np.array([_get_rate_counts(group, rate_name) for group in groups])
        (success_count, row_count), (rest_success_count, rest_row_count) = (
            rate_counts[index],
            rate_counts.sum(axis=0) - rate_counts[index],
        )
        sentences.append(
            pattern.format(
                column=column_name,
                group=groups[index].name,
                hits=format_count(success_count),
                rows=format_count(row_count),
                rate=format_percent(success_count / row_count),
                rest_hits=format_count(rest_success_count),
                rest_rows=format_count(rest_row_count),
                rest_rate=format_percent(rest_success_count / rest_row_count),
            )
        )
    no_difference = _("No group of {column} does clearly worse than the rest.")
    return " ".join(sentences) or no_difference.format(column=column_name)
