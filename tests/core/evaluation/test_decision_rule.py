from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from core.evaluation.confusion_counts import (
    ConfusionCounts,
    compute_confusion_counts,
    format_class_label,
    get_confusion_matrix,
)
from core.evaluation.decision_rule import (
    DecisionPolicy,
    DecisionRule,
    ThresholdStrategy,
    format_threshold,
)
from core.evaluation.text import describe_threshold
from core.evaluation.threshold_curve import ThresholdCurve
from core.evaluation.threshold_search import resolve_decision_rule
from tests.inspection_factories import make_predictions

LABELS_AND_PROBABILITIES = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 20)), min_size=1, max_size=30
).map(lambda rows: ([0, 1, *(y for y, _ in rows)], [0.3, 0.6, *(step / 20 for _, step in rows)]))
Y_TRUE, PROBABILITIES = [0, 0, 0, 1, 0, 0, 1, 1], [0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.9]


def compute_expected_counts(y_true, probabilities, threshold):
    pairs = [
        (bool(y), probability >= threshold)
        for y, probability in zip(y_true, probabilities, strict=True)
    ]
    return ConfusionCounts(
        *(pairs.count((y, y_pred)) for y in (True, False) for y_pred in (True, False))
    )


@given(LABELS_AND_PROBABILITIES, st.integers(0, 20))
def test_confusion_counts_match_per_row_predictions_including_ties(labels_and_probabilities, step):
    predictions = make_predictions(*labels_and_probabilities)
    decision_rule = DecisionRule(1, step / 20)
    assert compute_confusion_counts(predictions, decision_rule) == compute_expected_counts(
        *labels_and_probabilities, step / 20
    )
    assert ConfusionCounts.from_matrix(
        get_confusion_matrix(predictions, decision_rule), 1
    ) == compute_expected_counts(*labels_and_probabilities, step / 20)


def test_cost_curve_and_description_match_a_manual_calculation():
    predictions = make_predictions(Y_TRUE, PROBABILITIES)
    policy = DecisionPolicy(ThresholdStrategy.MIN_COST, false_negative_cost=10)
    curve = ThresholdCurve.from_predictions(predictions, 1, policy)
    assert [label for _value, label in curve.get_baselines()] == [
        "Flag no one: 30",
        "Flag everyone: 5",
    ]
    assert curve.values.min() == 2
    assert (
        curve.positive_counts.sum(),
        curve.negative_counts.sum(),
        curve.positive_counts[36],
    ) == (3, 5, 1)
    assert describe_threshold(predictions, DecisionRule(1, 0.25), policy) == (
        "Flagging from 25% finds 3 of 3 with outcome = c1, with 2 false alarms. "
        "Cost 2: 82% less than at 50%."
    )


def test_negative_cost_is_described_as_a_net_gain():
    predictions = make_predictions(Y_TRUE, PROBABILITIES)
    policy = DecisionPolicy(ThresholdStrategy.MIN_COST, true_positive_gain=100)
    description = describe_threshold(predictions, DecisionRule(1, 0.25), policy)
    assert description.endswith("Net gain 298: 100 more than at 50%.")


def test_cost_matrix_predicts_the_class_of_lowest_expected_cost():
    predictions = make_predictions([0, 2], [[0.7, 0.2, 0.1], [0.5, 0.2, 0.3]])
    cost_matrix = ((0, 1, 1), (1, 0, 1), (5, 5, 0))
    decision_rule = resolve_decision_rule(
        DecisionPolicy(ThresholdStrategy.COST_MATRIX, cost_matrix=cost_matrix), predictions
    )
    assert list(decision_rule.predict(predictions.probabilities)) == [0, 2]


def test_cost_matrix_of_the_wrong_size_is_ignored():
    stale_policy = DecisionPolicy(ThresholdStrategy.COST_MATRIX, cost_matrix=((0, 9), (1, 0)))
    assert np.array_equal(
        resolve_decision_rule(stale_policy, make_predictions([0], [[1, 0, 0]])).cost_matrix,
        1 - np.eye(3),
    )
    assert (
        resolve_decision_rule(stale_policy, make_predictions(Y_TRUE, PROBABILITIES)).threshold
        == 0.5
    )


def test_format_threshold_keeps_significant_decimals():
    actual = [format_threshold(threshold) for threshold in (0.21, 0.215, 0.38825, 0.00003)]
    assert actual == ["21%", "21.5%", "38.825%", "0.003%"]


def test_constant_probabilities_give_a_default_threshold_of_one_half():
    assert (
        resolve_decision_rule(
            DecisionPolicy(), make_predictions([0, 0, 0, 1], [0.25] * 4)
        ).threshold
        == 0.5
    )


def test_class_label_with_punctuation_is_quoted():
    dataset = SimpleNamespace(target_name="y", classes=("1.", ">50K", "Yes"))
    assert [format_class_label(dataset, class_index) for class_index in range(3)] == [
        "y = “1.”",
        "y = “>50K”",
        "y = Yes",
    ]


@given(st.lists(st.integers(1, 9999), min_size=2, max_size=20, unique=True))
def test_no_shorter_threshold_gives_the_same_predictions(basis_points):
    probabilities = np.array(basis_points) / 10_000 + 1e-7
    predictions = make_predictions(np.arange(len(basis_points)) % 2, probabilities)
    selected_threshold = resolve_decision_rule(DecisionPolicy(), predictions).threshold
    decimals = next(
        digit_count
        for digit_count in range(2, 9)
        if round(selected_threshold, digit_count) == selected_threshold
    )
    shorter_thresholds = (
        np.arange(10 ** (decimals - 1) + 1) / 10 ** (decimals - 1) if decimals > 2 else []
    )
    assert all(
        (probabilities >= threshold).sum() != (probabilities >= selected_threshold).sum()
        for threshold in shorter_thresholds
    )
