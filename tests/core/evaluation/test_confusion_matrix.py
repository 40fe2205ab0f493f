import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from core.evaluation.confusion_counts import get_confusion_matrix
from core.evaluation.confusion_matrix import (
    compute_class_scores,
    find_cell_rows,
    find_top_confusions,
)
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.subgroup_metrics import (
    compute_subgroup_metrics,
    describe_weakest_subgroup,
    find_grouping_columns,
    find_weakest_subgroup_column,
)
from tests.inspection_factories import get_correlated_project, make_predictions


def test_class_scores_and_averages_match_sklearn():
    rng = np.random.default_rng(0)
    y_true, probabilities = rng.integers(4, size=200), rng.random((200, 4)) * [1, 1, 2, 0]
    predictions = make_predictions(y_true, probabilities)
    scores = compute_class_scores(
        predictions.dataset, get_confusion_matrix(predictions, DecisionRule(0))
    )
    actual = np.array(
        [(class_score.precision, class_score.recall, class_score.f1) for class_score in scores]
    )
    expected = [
        precision_recall_fscore_support(
            y_true, probabilities.argmax(1), average=average, zero_division=0
        )[:3]
        for average in (None, "macro", "weighted")
    ]
    assert np.isnan(actual[3, 0])
    assert np.allclose(np.nan_to_num(actual), [*np.transpose(expected[0]), *expected[1:]])
    assert scores[0].specificity == pytest.approx(
        (probabilities.argmax(1)[y_true != 0] != 0).mean()
    )


def test_top_confusions_exclude_the_diagonal_and_empty_cells():
    assert find_top_confusions(np.array([[9, 1, 0], [4, 9, 0], [0, 2, 9]])) == [
        (1, 0),
        (2, 1),
        (0, 1),
    ]


def test_cell_rows_are_sorted_by_descending_confidence():
    predictions = make_predictions([1, 1, 0, 1, 1], [0.3, 0.1, 0.2, 0.8, 0.2])
    row_indices, probabilities = find_cell_rows(predictions, DecisionRule(1, 0.5), (1, 0))
    assert (list(row_indices), list(probabilities)) == ([1, 4, 0], [0.9, 0.8, 0.7])


def test_subgroup_with_false_negatives_is_reported():
    dataset, decision_rule = get_correlated_project().dataset, DecisionRule(1, 0.5)
    is_trial = dataset.x[:, 2] == 3
    predictions = make_predictions(dataset.y, np.where(is_trial, 0.1, dataset.y))
    assert (
        find_weakest_subgroup_column(predictions, decision_rule, find_grouping_columns(dataset))
        == "plan"
    )
    subgroups = compute_subgroup_metrics(predictions, decision_rule, "plan")
    assert sum(subgroup.counts.row_count for subgroup in subgroups) == 400
    expected = f"Weakest for plan = trial: finds 0 of {dataset.y[is_trial].sum()} (0%"
    assert describe_weakest_subgroup("plan", subgroups).startswith(expected)


def test_insignificant_subgroup_difference_is_not_reported():
    dataset, decision_rule = get_correlated_project().dataset, DecisionRule(1, 0.5)
    predictions = make_predictions(dataset.y, np.random.default_rng(0).random(400))
    assert describe_weakest_subgroup(
        "plan", compute_subgroup_metrics(predictions, decision_rule, "plan")
    ).startswith("No group")
