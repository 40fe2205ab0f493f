"""Test headlines and shrunk rates on simulated tables with known true rates."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from core.evaluation.decision_rule import DecisionRule
from core.evaluation.metrics import Metric
from core.inspection.drop_column_importance import evaluate_column_subset
from core.inspection.evidence import HoldoutEvidence, describe_unconfirmed_ranking
from core.inspection.odds_ratios import compute_odds_ratios
from core.inspection.partial_dependence import (
    compute_pair_dependence,
    compute_partial_dependence,
    is_dependence_confirmed,
)
from core.inspection.partial_dependence_text import (
    describe_pair_dependence,
    describe_partial_dependence,
    describe_strongest_dependence,
)
from core.inspection.permutation_importance import (
    compute_permutation_importance,
    compute_score_drops,
)
from core.inspection.rule_list import RuleList
from core.inspection.shapley_summary import ShapleySummary
from core.inspection.tree_text import describe_refutation, format_tree_headline
from core.project.held_out import get_evidence
from core.project.tree_operations import build_project_tree, extract_project_rules
from core.splitting.split_config import DataSplitConfig, SplitMethod
from tests.factories import make_customers, make_project
from tests.inspection_factories import get_trained_project

COLUMN_COUNT = 5


def compute_true_rates(x, strength):
    return 1 / (1 + np.exp(0.9 - strength * (1.3 * x[:, 0] + 0.8 * x[:, 1])))


def train_simulated(row_count, strength, seed, model="tree", group_size=1):
    """Return a trained project in which only x0 and x1 affect the target.

    The `group_size` rows of a group are near duplicates with the same target value.
    """
    rng, group_count = np.random.default_rng(seed), row_count // group_size
    x = rng.normal(size=(group_count, COLUMN_COUNT))
    y = (rng.random(group_count) < compute_true_rates(x, strength)).repeat(group_size)
    x = x.repeat(group_size, axis=0) + rng.normal(0, 0.01, (row_count, COLUMN_COUNT))
    columns = {f"x{index}": values.round(3) for index, values in enumerate(x.T)}
    columns["group"] = [f"g{row // group_size}" for row in range(row_count)]
    split_config = (
        DataSplitConfig(method=SplitMethod.GROUP, column="group")
        if group_size > 1
        else DataSplitConfig()
    )
    project = make_project(
        {**columns, "outcome": np.where(y, "yes", "no")}, model, split=split_config
    )
    recipe = replace(project.recipe, excluded_columns=("group",), positive_label="yes")
    return replace(project, recipe=recipe).train_models()


@pytest.mark.parametrize("group_size", [1, 5])
@pytest.mark.parametrize("model", ["tree", "logistic"])
def test_noise_is_rarely_confirmed(model, group_size):
    assertion_count = 0
    for seed in range(20):
        annotated_tree = build_project_tree(train_simulated(200, 0, seed, model, group_size))
        confirmations = [
            is_dependence_confirmed(annotated_tree.evidence, index, 1)
            for index in range(COLUMN_COUNT)
        ]
        assertion_count += bool(annotated_tree.headline_node) or any(confirmations)
    assert assertion_count <= 1


def test_informative_columns_are_confirmed_and_noise_columns_are_not():
    evidences = [get_evidence(train_simulated(600, 1, seed, "logistic")) for seed in range(15)]
    confirmed = np.array(
        [
            [is_dependence_confirmed(evidence, index, 1) for index in range(COLUMN_COUNT)]
            for evidence in evidences
        ]
    )
    assert confirmed[:, :2].all()
    assert confirmed[:, 2:].sum() <= 1


def test_a_weak_column_is_confirmed_on_the_second_sample(monkeypatch):
    monkeypatch.setattr("core.inspection.evidence.SAMPLE_SIZES", (20, 2000))
    assert is_dependence_confirmed(get_evidence(train_simulated(3000, 0.5, 0, "logistic")), 1, 1)


def test_no_text_asserts_a_pattern_in_noise():
    project = train_simulated(200, 0, 0, "logistic")
    evidence, predictions = get_evidence(project), project.final_model_predictions
    for ranking in (
        compute_odds_ratios(predictions, 1),
        ShapleySummary.from_predictions(predictions, predictions, 1),
    ):
        assert (
            ranking.format_headline(ranking.is_confirmed(evidence))
            == describe_unconfirmed_ranking()
        )
    importance = compute_permutation_importance(predictions, Metric(), project.decision_rule)
    assert (
        importance.format_headline(importance.is_confirmed(evidence))
        == describe_unconfirmed_ranking()
    )
    assert "%" not in describe_partial_dependence(
        compute_partial_dependence(predictions, 0, 1), "yes", False
    )
    assert "%" not in describe_strongest_dependence(
        [compute_partial_dependence(predictions, 0, 1)], "yes", [False]
    )
    assert "%" not in describe_pair_dependence(
        compute_pair_dependence(predictions, 0, 1, 1), "yes", [True, False]
    )
    rule_list = RuleList.from_rules(*extract_project_rules(project))
    assert rule_list.format_headline() == describe_refutation(rule_list.annotated_tree) != ""
    assert not evaluate_column_subset(
        project.required_run, project.result, ["x0"], True, Metric(), project.policy
    ).is_significant


@pytest.mark.parametrize(("row_count", "model"), [(60, "logistic"), (200, "tree"), (1000, "tree")])
def test_the_headline_rate_is_near_the_true_rate_of_its_group(row_count, model):
    new_x = np.random.default_rng(99).normal(size=(20_000, COLUMN_COUNT))
    true_rates, errors = compute_true_rates(new_x, 1), []
    for seed in range(100 if row_count == 60 else 20):
        annotated_tree = build_project_tree(train_simulated(row_count, 1, seed, model))
        if node := annotated_tree.headline_node:
            leaves = [
                leaf
                for leaf in np.flatnonzero(annotated_tree.tree.is_leaf)
                if node in annotated_tree.get_path_nodes(leaf)
            ]
            true_rate = true_rates[
                np.isin(annotated_tree.tree.find_leaf_indices(new_x), leaves)
            ].mean()
            errors.append(
                [
                    annotated_tree.shrunk_rates[node] - true_rate,
                    annotated_tree.rates[node] - true_rate,
                ]
            )
    shrunk_bias, training_bias = np.mean(errors, axis=0)
    assert len(errors) >= 8
    assert abs(shrunk_bias) < 0.06
    assert shrunk_bias < training_bias


def test_shrunk_rates_of_noise_are_near_the_average():
    annotated_tree = build_project_tree(train_simulated(400, 0, 1, "id3"))
    assert (
        np.abs(annotated_tree.rates - annotated_tree.rates[0])[annotated_tree.leaf_indices].mean()
        > 0.3
    )
    assert (
        np.abs(annotated_tree.shrunk_rates - annotated_tree.rates[0])[
            annotated_tree.leaf_indices
        ].mean()
        < 0.08
    )


def test_shrunk_rates_do_not_depend_on_test_rows():
    project = get_trained_project().select_model("tree")
    test_tree = build_project_tree(project.open_test_set())
    np.testing.assert_array_equal(test_tree.shrunk_rates, build_project_tree(project).shrunk_rates)


def test_a_node_interval_counts_groups():
    annotated_tree = build_project_tree(train_simulated(400, 1, 0, group_size=10))
    rate = annotated_tree.rates[0]
    low, high = annotated_tree.compute_interval(0, rate)
    assert high - low == pytest.approx(2 * 1.96 * (rate * (1 - rate) / 32) ** 0.5, rel=0.1)


def test_the_strongest_rules_are_above_the_average():
    rule_list = RuleList.from_rules(
        *extract_project_rules(make_project(make_customers(600), "id3").train_models())
    )
    strongest_rules = rule_list.select_strongest(len(rule_list.rules))
    assert 0 < len(strongest_rules) < len(rule_list.rules)
    assert min(rule.rate for rule in strongest_rules) > rule_list.annotated_tree.rates[0]


def test_an_edited_tree_has_no_evidence_until_the_test_is_open():
    project = train_simulated(1000, 1, 0)
    edited_project = project.with_edited_tree(project.result.model)
    assert get_evidence(edited_project).predictions is None
    assert format_tree_headline(build_project_tree(edited_project)).startswith(
        "Not checked on held-out rows"
    )
    assert get_evidence(edited_project.open_test_set()).confirms_columns(["x0"], 1)


def test_nothing_is_confirmed_for_a_model_without_signal():
    assert not HoldoutEvidence(
        get_trained_project().required_run["logistic"].validation, False
    ).confirms_features([0], 1)


def test_permutation_importance_ranks_within_folds():
    predictions = get_trained_project().required_run["logistic"].validation
    indices, x = (
        np.arange(len(predictions.row_indices)),
        predictions.dataset.x[predictions.row_indices],
    )
    x[:, 0] = x[::-1, 0]
    expected = [
        roc_auc_score(predictions.y_true[fold_slice], predictions.probabilities[fold_slice, 1])
        - roc_auc_score(
            predictions.y_true[fold_slice], model_subset.model.predict_proba(x[fold_slice])[:, 1]
        )
        for model_subset, fold_slice in zip(
            predictions.model_subsets, predictions.fold_slices, strict=True
        )
    ]
    score_drops = compute_score_drops(
        predictions, indices, [[0]], indices[None, ::-1], Metric(), DecisionRule(1)
    )
    assert score_drops[0, 0] == pytest.approx(np.mean(expected))


def test_rule_that_explains_an_autocorrelated_target_keeps_its_rate():
    """A room is occupied in 8 long runs of minutes, and 97% of the lit minutes are occupied."""
    rng, minutes = np.random.default_rng(0), np.arange(6000)
    is_lit = minutes % 750 < 160
    is_occupied = rng.random(6000) < np.where(is_lit, 0.97, 0.005)
    columns = {"light": 400 * is_lit + rng.normal(0, 30, 6000), "minute": minutes + 0.5}
    columns["outcome"] = np.where(is_occupied, "yes", "no")
    annotated_tree = build_project_tree(
        make_project(columns, split=DataSplitConfig(SplitMethod.TIME, "minute")).train_models()
    )
    assert annotated_tree.shrunk_rates[annotated_tree.headline_node] == pytest.approx(
        0.97, abs=0.02
    )
