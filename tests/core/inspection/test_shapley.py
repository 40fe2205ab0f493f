from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.inspection.reason_codes import compute_reason_codes
from core.inspection.shapley import compute_shapley_values, make_synthetic_background
from core.inspection.shapley_summary import ShapleySummary, get_background
from core.inspection.source_columns import group_features_by_source
from core.models.perturbation import PerturbationPredictor
from tests.inspection_factories import MODEL_NAMES, get_correlated_project, get_trained_project


def compute_reference_values(model, features, row, background, class_index):
    """Return the exact Shapley values of `row`, enumerating every coalition of source columns."""
    players = list(group_features_by_source(features).values())

    def evaluate_coalition(coalition):
        x_mixed = background.copy()
        for feature_indices in coalition:
            x_mixed[:, feature_indices] = row[feature_indices]
        return model.predict_proba(x_mixed)[:, class_index].mean()

    return [
        sum(
            (evaluate_coalition([*others, player]) - evaluate_coalition(others))
            / comb(len(players) - 1, size)
            / len(players)
            for size in range(len(players))
            for others in combinations([other for other in players if other != player], size)
        )
        for player in players
    ]


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_contributions_equal_the_enumeration_of_every_coalition(model_name, class_count):
    project = get_trained_project(class_count)
    model, features, x = (
        project.required_run[model_name].model,
        project.dataset.features,
        project.dataset.x,
    )
    rows = x[[0, np.isnan(x).any(axis=1).argmax()]]
    contributions = compute_shapley_values(
        model, features, rows, x[10:18], np.array([1, 0]), path_count=1000
    )
    assert contributions.column_names == ("age", "spend", "plan", "noise")
    for row, values, class_index in zip(rows, contributions.values, (1, 0), strict=True):
        assert values == pytest.approx(
            compute_reference_values(model, features, row, x[10:18], class_index), abs=1e-9
        )


def test_sampled_permutation_paths_are_additive_and_approximate_the_exact_values():
    project = get_trained_project().select_model("blend")
    model, features, x = project.result.model, project.dataset.features, project.dataset.x[:20]
    background = get_background(project.final_model_predictions)
    sampled, exact = (
        compute_shapley_values(model, features, x, background, 1, path_count)
        for path_count in (64, 10_000)
    )
    totals = sampled.base_values + sampled.values.sum(axis=1)
    assert totals == pytest.approx(model.predict_proba(x)[:, 1], abs=1e-9)
    assert np.abs(sampled.values - exact.values).mean() < 0.01


@given(st.sampled_from(MODEL_NAMES), st.integers(0, 4), st.integers(1, 9), st.integers(0, 999))
def test_predict_on_grid_equals_predicting_each_variant(
    model_name, feature_index, variant_count, seed
):
    project = get_trained_project(3)
    model, x = project.required_run[model_name].model, project.dataset.x
    grid_values = np.random.default_rng(seed).choice(x[:, feature_index], (12, 1, variant_count))
    actual = PerturbationPredictor(model, x[:12]).predict_on_grid([feature_index], grid_values)
    for variant in range(variant_count):
        x_perturbed = x[:12].copy()
        x_perturbed[:, feature_index] = grid_values[:, 0, variant]
        assert actual[:, variant] == pytest.approx(model.predict_proba(x_perturbed), abs=1e-9)


def test_synthetic_background_resembles_the_rows_but_contains_none():
    project = get_correlated_project().select_model("logistic")
    model, x = project.result.model, project.dataset.x
    background = make_synthetic_background(model, project.dataset.features, x)
    assert not (background[:, None] == x).all(axis=2).any()
    assert background[:16, 0].mean() == pytest.approx(x[:, 0].mean(), rel=0.03)
    mean_probabilities = model.predict_proba(x).mean(axis=0)
    assert model.predict_proba(background).mean(axis=0) == pytest.approx(
        mean_probabilities, abs=0.05
    )


def test_reason_codes_name_the_top_contribution_to_the_predicted_class():
    project = get_trained_project().select_model("logistic")
    names = [feature.name for feature in project.dataset.features]
    assert names == ["age", "spend", "spend is blank", "plan", "noise"]
    x = np.array([[79, 90, 0, 0, 0], [18, 90, 0, 0, 0], [50, 90, 0, 3, 0]], float)
    arguments = (project.result.model, project.dataset.features)
    background = get_background(project.final_model_predictions)
    reason_codes = compute_reason_codes(*arguments, x, background, np.array([1, 0, 1]))
    assert list(reason_codes[:, 0]) == ["age = 79", "age = 18", "plan = trial"]
    assert (
        compute_reason_codes(*arguments, x[2:], background, np.array([1])) == reason_codes[2:]
    ).all()
    assert compute_reason_codes(*arguments, x[:0], background, np.array([], int)).shape == (0, 3)


def test_a_column_that_the_model_ignores_is_never_a_reason():
    project = get_trained_project().select_model("tree")
    stump = project.result.model.tree
    stump = stump.prune_nodes(np.arange(len(stump.nodes)) > 0)
    edited_project = project.with_edited_tree(type(project.result.model)(stump))
    x = edited_project.dataset.x[:30]
    reason_codes = compute_reason_codes(
        edited_project.result.model,
        edited_project.dataset.features,
        x,
        get_background(edited_project.final_model_predictions),
        1,
    )
    assert {text.split(" = ")[0] for text in reason_codes.ravel()} == {"age", ""}


def test_summary_ranks_noise_last_and_finds_the_top_category():
    predictions = get_trained_project().select_model("logistic").final_model_predictions
    summary = ShapleySummary.from_predictions(predictions, predictions, 1)
    assert [summary.contributions.column_names[index] for index in summary.order[[0, -1]]] == [
        "age",
        "noise",
    ]
    assert summary.find_top_category(2) == "trial"
    assert (
        np.corrcoef(summary.compute_value_ranks(0), summary.contributions.values[:, 0])[0, 1] > 0.9
    )
