"""The threshold of each strategy, checked against theory, manual calculations and new rows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from core.evaluation.decision_rule import DecisionPolicy, DecisionRule, ThresholdStrategy
from core.evaluation.goals import evaluate_goal, make_goal_finding
from core.evaluation.threshold_search import resolve_decision_rule
from core.io.loader import build_table_from_columns
from core.preprocessing.features import build_feature_matrix
from core.preprocessing.recipe import Recipe
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.training.config import TrainingConfig
from tests.dependent_tables import make_independent_rows
from tests.factories import make_project
from tests.inspection_factories import make_fold_predictions, make_predictions


def make_calibrated_predictions(row_count, seed=0, beta_params=(1, 3), **dataset_fields):
    rng = np.random.default_rng(seed)
    probabilities = rng.beta(*beta_params, row_count)
    y_true = (rng.random(row_count) < probabilities) * 1
    return make_fold_predictions(y_true, probabilities, **dataset_fields)


def count_predicted_positives(predictions, decision_rule):
    return int((predictions.probabilities[:, 1] >= decision_rule.threshold).sum())


@pytest.mark.parametrize("beta_params", [(1, 9), (20, 20)])
def test_default_threshold_matches_the_positive_count(beta_params):
    predictions = make_calibrated_predictions(2000, beta_params=beta_params)
    decision_rule = resolve_decision_rule(DecisionPolicy(), predictions)
    assert count_predicted_positives(predictions, decision_rule) == pytest.approx(
        predictions.y_true.sum(), rel=0.04
    )


def test_threshold_on_thousands_of_rows_is_an_integer_percentage():
    threshold = resolve_decision_rule(DecisionPolicy(), make_calibrated_predictions(5000)).threshold
    assert threshold == round(threshold, 2)


@given(st.integers(0, 1000), st.floats(0.01, 0.9))
def test_a_capacity_is_nearly_filled_and_never_exceeded(seed, capacity):
    predictions = make_calibrated_predictions(400, seed)
    decision_rule = resolve_decision_rule(
        DecisionPolicy(ThresholdStrategy.CAPACITY, capacity=capacity), predictions
    )
    assert (
        0.97 * int(400 * capacity)
        <= count_predicted_positives(predictions, decision_rule)
        <= 400 * capacity + 1e-9
    )


def test_the_cost_threshold_is_near_the_bayes_threshold_on_few_rows():
    policy = DecisionPolicy(ThresholdStrategy.MIN_COST, false_negative_cost=3)
    thresholds = [
        resolve_decision_rule(policy, make_calibrated_predictions(300, seed)).threshold
        for seed in range(30)
    ]
    assert np.abs(np.array(thresholds) - 1 / (1 + 3)).mean() < 0.03


def test_the_f1_threshold_is_half_of_the_best_f1():
    """For calibrated probabilities that is the optimum (Lipton, Elkan and Naryanaswamy, 2014)."""
    predictions = make_calibrated_predictions(20_000)
    threshold = resolve_decision_rule(DecisionPolicy(ThresholdStrategy.F1), predictions).threshold
    assert threshold == pytest.approx(
        predictions.get_sweep(1).compute_f_score().max() / 2, abs=0.02
    )


def test_the_youden_threshold_is_near_the_prevalence_on_few_rows():
    prediction_sets = [make_calibrated_predictions(400, seed) for seed in range(20)]
    thresholds = [
        resolve_decision_rule(DecisionPolicy(ThresholdStrategy.YOUDEN), predictions).threshold
        for predictions in prediction_sets
    ]
    assert thresholds == pytest.approx([0.25] * 20, abs=0.06)


@pytest.mark.parametrize(
    "strategy", [ThresholdStrategy.AUTOMATIC, ThresholdStrategy.F1, ThresholdStrategy.YOUDEN]
)
def test_leaf_without_positives_is_not_predicted_positive(strategy):
    y_true = [0, 1] * 8
    validation_predictions = make_predictions(y_true, [1, 0, 0, 1] * 4)
    assert (
        0
        < resolve_decision_rule(
            DecisionPolicy(strategy), validation_predictions, make_predictions(y_true, y_true)
        ).threshold
        <= 1
    )


def test_tree_threshold_is_below_the_positive_leaves_of_the_final_model():
    y_true = [0, 0, 0, 0, 1, 1, 1, 1]
    validation_predictions = make_predictions(y_true, [0, 0, 0, 0.85, 1, 1, 1, 1])
    final_predictions = make_predictions(y_true, [0, 0, 0, 0, 0.8, 0.8, 1, 1])
    assert (
        0
        < resolve_decision_rule(
            DecisionPolicy(), validation_predictions, final_predictions
        ).threshold
        < 0.8
    )


def resolve_goal(policy, predictions):
    return evaluate_goal(policy, predictions, None, resolve_decision_rule(policy, predictions))


@pytest.mark.parametrize(
    "strategy", [ThresholdStrategy.MIN_RECALL, ThresholdStrategy.MIN_PRECISION]
)
def test_met_goal_passes_the_exact_binomial_test(strategy):
    status = resolve_goal(
        DecisionPolicy(strategy), make_calibrated_predictions(1000, beta_params=(0.4, 0.6))
    )
    reference = binomtest(status.success_count, status.total_count, alternative="greater")
    assert status.is_met
    assert status.lower_bound == pytest.approx(reference.proportion_ci().low, abs=0.003)


def test_precision_goal_reached_on_few_rows_is_not_met():
    predictions = make_predictions([1] * 4 + [0, 0, 0, 1] * 20, np.linspace(0.9, 0.1, 84))
    status = resolve_goal(DecisionPolicy(ThresholdStrategy.MIN_PRECISION), predictions)
    assert status.success_count / status.total_count >= 0.8
    assert make_goal_finding(status).code == "goal-not-met"


def test_duplicate_rows_do_not_meet_a_recall_goal():
    y_true, probabilities = np.repeat([0, 1] * 12, 20), np.repeat([0.2, 0.8] * 12, 20)
    grouped_predictions = make_fold_predictions(
        y_true, probabilities, group_ids=np.arange(24).repeat(20)
    )
    prediction_sets = (make_fold_predictions(y_true, probabilities), grouped_predictions)
    assert [
        resolve_goal(DecisionPolicy(ThresholdStrategy.MIN_RECALL), predictions).is_met
        for predictions in prediction_sets
    ] == [
        True,
        False,
    ]


def test_policy_without_a_goal_has_no_status():
    assert (
        evaluate_goal(DecisionPolicy(), make_calibrated_predictions(50), None, DecisionRule(1, 0.5))
        is None
    )


def test_a_capacity_holds_for_the_final_model_after_nested_validation():
    new_table = build_table_from_columns(make_independent_rows(3000, 99, intercept=-2))
    fractions = []
    for seed in range(8):
        table = build_table_from_columns(make_independent_rows(200, seed, intercept=-2))
        project = Project(
            table, Recipe("y", "yes"), training_config=TrainingConfig(("logistic",))
        ).train_models()
        project = replace(project, policy=DecisionPolicy(ThresholdStrategy.CAPACITY, capacity=0.15))
        probabilities = project.result.model.predict_proba(
            build_feature_matrix(project.dataset.features, new_table)
        )
        fractions.append(np.mean(probabilities[:, 1] >= project.decision_rule.threshold))
    assert fractions == pytest.approx([0.15] * 8, abs=0.08)


def test_a_capacity_under_a_time_split_is_set_on_the_latest_fold():
    rng = np.random.default_rng(0)
    probabilities = np.repeat([0.1, 0.2, 0.3, 0.4], 500) + rng.uniform(-0.1, 0.1, 2000)
    y_true = (rng.random(2000) < probabilities) * 1
    predictions = make_fold_predictions(y_true, probabilities, 4, times=np.arange(2000.0))
    threshold = resolve_decision_rule(
        DecisionPolicy(ThresholdStrategy.CAPACITY, capacity=0.1), predictions
    ).threshold
    assert threshold == pytest.approx(0.48, abs=0.005)


@pytest.mark.parametrize("learner", ["logistic", "forest"])
@pytest.mark.parametrize("intercepts", [(-2.5, 0), (0, -2.5)])
def test_a_capacity_holds_on_new_rows_when_the_base_rate_drifts(learner, intercepts):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 4))
    y_true = rng.logistic(size=1500) < np.linspace(*intercepts, 1500) + 0.5 * x[:, 0]
    columns = {f"x{index}": values for index, values in enumerate(x.T)}
    columns |= {"day": np.arange(1500.0), "outcome": np.where(y_true, "yes", "no")}
    project = replace(
        make_project(columns, learner, split=DataSplitConfig(SplitMethod.TIME, "day")),
        recipe=Recipe("outcome", "yes", excluded_columns={"day": "chosen"}),
        policy=DecisionPolicy(ThresholdStrategy.CAPACITY, capacity=0.13),
    ).train_models()
    y_pred = project.decision_rule.predict(
        project.result.model.predict_proba(rng.normal(size=(4000, 4)))
    )
    assert y_pred.mean() == pytest.approx(0.13, abs=0.045)


@pytest.mark.parametrize("seed", range(5))
def test_unmet_precision_goal_predicts_at_most_the_positive_count(seed):
    rng = np.random.default_rng(seed)
    y_true, probabilities = (rng.random(150) < 0.3) * 1, rng.uniform(0.1, 0.5, 150)
    policy = DecisionPolicy(ThresholdStrategy.MIN_PRECISION, min_precision=0.8)
    threshold = resolve_decision_rule(policy, make_predictions(y_true, probabilities)).threshold
    assert 0 < (probabilities >= threshold).sum() <= y_true.sum()


def test_a_capacity_below_the_top_leaf_keeps_the_threshold_within_100_percent():
    y_true = [0, 0, 0, 0, 0, 0, 1, 1, 1, 1]
    validation_predictions = make_predictions(y_true, [0.1] * 9 + [1])
    final_predictions = make_predictions(y_true, [0.1] * 5 + [0.8] * 5)
    assert (
        0.8
        < resolve_decision_rule(
            DecisionPolicy(ThresholdStrategy.CAPACITY, capacity=0.2),
            validation_predictions,
            final_predictions,
        ).threshold
        <= 1
    )
