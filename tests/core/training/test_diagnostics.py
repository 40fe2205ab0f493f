from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import validation_curve as sklearn_validation_curve
from sklearn.tree import DecisionTreeClassifier

from core.learners.registry import LEARNERS
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.training.diagnostics import OVERFIT_GAP, describe_tree_tradeoff, diagnose_model
from core.training.learning_curves import (
    build_search_heatmap,
    compute_learning_curve,
    compute_validation_curve,
)
from core.training.refit import cross_validate_features
from core.training.search_bounds import find_boundary_hits
from core.training.significance import compute_validation_auc_interval
from core.training.time_estimates import estimate_remaining_seconds, format_time_estimate
from tests.core.training.test_training import get_cv_splits, make_integer_columns
from tests.dependent_tables import draw_labels, make_subjects, name_features
from tests.factories import make_customers, make_project

TREE_HYPERPARAMETERS = {
    hyperparameter.name: hyperparameter for hyperparameter in LEARNERS["tree"].get_hyperparameters()
}


def train_tree_project(columns, *other_model_names, **param_grid):
    return make_project(
        columns,
        "tree",
        *other_model_names,
        param_grids={"tree": param_grid},
        exact_grid_learners=("tree",),
    ).train_models()


def get_diagnosis_codes(project, name="tree"):
    return [finding.code for finding in diagnose_model(project.run, project.run[name])]


def test_an_unlimited_tree_overfits_and_a_stump_underfits():
    assert get_diagnosis_codes(train_tree_project(make_customers(800), max_depth=(None,))) == [
        "overfit"
    ]
    stump_project = train_tree_project(make_customers(800), "logistic", max_depth=(1,))
    assert (get_diagnosis_codes(stump_project), get_diagnosis_codes(stump_project, "logistic")) == (
        ["underfit"],
        ["fit"],
    )
    assert "with its 2 rules" in describe_tree_tradeoff(stump_project.run)


def test_noise_is_diagnosed_as_no_signal_and_a_leak_as_too_good():
    columns = make_customers(400)
    noise_columns = {name: columns[name] for name in ("noise", "outcome")}
    leaking_columns = noise_columns | {
        "noise": columns["noise"] + 100 * (columns["outcome"] == "c1")
    }
    assert [
        get_diagnosis_codes(make_project(table_columns).train_models())
        for table_columns in (noise_columns, leaking_columns)
    ] == [
        ["no-signal"],
        ["too-good"],
    ]


def test_best_value_on_the_search_boundary_is_reported_and_extends_the_grid():
    project = train_tree_project(make_customers(800), max_depth=(1, 2))
    (boundary_hit,) = find_boundary_hits(project.result, project.training_config)
    assert boundary_hit.format_message().startswith(
        "“Most levels” did best at 2, the highest tried."
    )
    assert boundary_hit.extend_search(project.training_config).param_grids == {
        "tree": {"max_depth": (1, 2, 4, 8)}
    }
    interior_project = train_tree_project(make_customers(800), max_depth=(1, 3, 30))
    assert find_boundary_hits(interior_project.result, interior_project.training_config) == []


def test_validation_curve_matches_sklearn():
    project = train_tree_project(make_integer_columns(900), min_samples_leaf=(40,))
    run = project.run
    curve = compute_validation_curve(run, project.result, TREE_HYPERPARAMETERS["max_depth"])
    training_scores, validation_scores = sklearn_validation_curve(
        DecisionTreeClassifier(min_samples_leaf=40, random_state=0),
        run.dataset.x,
        run.dataset.y,
        param_name="max_depth",
        param_range=curve.x_values,
        cv=get_cv_splits(run.split),
        scoring="roc_auc",
    )
    assert curve.training_scores == pytest.approx(training_scores.mean(axis=1), abs=2e-4)
    assert curve.validation_scores == pytest.approx(validation_scores.mean(axis=1), abs=2e-4)


def test_learning_curve_ends_at_the_mean_fold_score():
    project = make_project(
        make_customers(500),
        "blend",
        param_grids={"forest": {"n_estimators": (5,)}, "boosting": {"max_iter": (5,)}},
    ).train_models()
    curve = compute_learning_curve(project.run, project.result)
    assert curve.x_values == (32, 80, 160, 240, 320)
    assert curve.validation_scores[-1] == pytest.approx(
        np.mean(project.result.fold_scores), abs=0.002
    )
    assert curve.validation_scores[0] < curve.validation_scores[-1]


def test_heatmap_holds_the_best_trial_for_each_pair_of_values():
    project = train_tree_project(
        make_customers(),
        max_depth=(3, None, 1),
        min_samples_leaf=(5, 20),
        criterion=("gini", "entropy"),
    )
    heatmap = build_search_heatmap(
        project.run,
        project.result,
        TREE_HYPERPARAMETERS["max_depth"],
        TREE_HYPERPARAMETERS["min_samples_leaf"],
    )
    pair_scores = [
        trial.score
        for trial in project.result.trials
        if (trial.params["max_depth"], trial.params["min_samples_leaf"]) == (None, 20)
    ]
    assert (heatmap.x_values, heatmap.y_values) == ((1, 3, None), (5, 20))
    assert len(pair_scores) == 2 and heatmap.scores[1, 2] == max(pair_scores)


def test_cross_validation_on_one_feature_matches_sklearn():
    project = make_project(make_customers(), "logistic").train_models()
    predictions = cross_validate_features(project.run, project.result, [np.array([0])] * 5)
    x, y = project.dataset.x, project.dataset.y
    fold = project.run.split.folds[0]
    x_scaled = (x[:, :1] - x[fold.train_indices, 0].mean()) / x[fold.train_indices, 0].std()
    reference = LogisticRegression(**project.result.params).fit(
        x_scaled[fold.train_indices], y[fold.train_indices]
    )
    np.testing.assert_allclose(
        predictions.probabilities[: len(fold.validation_indices)],
        reference.predict_proba(x_scaled[fold.validation_indices]),
    )


def test_remaining_time_estimate_follows_the_measured_speed():
    assert estimate_remaining_seconds(expected_seconds=20, elapsed_seconds=0, fraction=0) == 20
    assert estimate_remaining_seconds(
        expected_seconds=20, elapsed_seconds=50, fraction=0.5
    ) == pytest.approx(50, rel=0.1)
    assert [format_time_estimate(seconds) for seconds in (2, 17, 130)] == [
        "a few seconds",
        "about 15 seconds",
        "about 2 minutes",
    ]


def test_small_early_time_folds_raise_no_overfitting_warning():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1500, 66))
    columns = {**name_features(values), "day": np.arange(1500) * 0.5}
    columns["outcome"] = draw_labels(rng, 0.25 * values.sum(axis=1))
    split = DataSplitConfig(SplitMethod.TIME, "day")
    project = make_project(columns, "logistic", split=split).train_models()
    assert project.result.training_score - project.result.score > OVERFIT_GAP
    assert get_diagnosis_codes(project, "logistic") == ["fit"]


def test_grouped_noise_is_diagnosed_as_no_signal():
    no_signal_flags = []
    for seed in range(12):
        columns, subjects = make_subjects(40, 10, seed, signal=0)
        columns |= {"outcome": columns.pop("y"), "subject": subjects}
        project = make_project(
            columns, "logistic", split=DataSplitConfig(SplitMethod.GROUP, "subject")
        )
        project = replace(
            project, recipe=replace(project.recipe, excluded_columns={"subject": "group"})
        )
        no_signal_flags.append(
            "no-signal" in get_diagnosis_codes(project.train_models(), "logistic")
        )
    assert sum(no_signal_flags) >= 11


def test_more_models_lower_the_lower_bound_of_the_validation_auc():
    project = make_project(make_customers(300), "tree", "logistic", "c45").train_models()
    single_model_run = replace(project.run, results=(project.result,))
    low, high = compute_validation_auc_interval(project.run, project.result)
    single_low, single_high = compute_validation_auc_interval(single_model_run, project.result)
    assert (low < single_low, high) == (True, single_high)


def test_an_unlimited_tree_overfits_under_a_time_split_too():
    columns = make_customers(900) | {"day": np.arange(900) * 0.5}
    param_grids, split = {"tree": {"max_depth": (None,)}}, DataSplitConfig(SplitMethod.TIME, "day")
    project = make_project(
        columns, "tree", split=split, param_grids=param_grids, exact_grid_learners=("tree",)
    ).train_models()
    assert get_diagnosis_codes(project) == ["overfit"]


def test_trials_lower_the_lower_bound_only_without_nesting():
    project = make_project(make_customers(300), "tree").train_models()
    trials = project.result.trials[:1] * 50

    def get_lower_bound(**changes):
        result = replace(project.result, **changes)
        return compute_validation_auc_interval(replace(project.run, results=(result,)), result)[0]

    untuned_bound = get_lower_bound(is_nested=False, trials=())
    assert get_lower_bound(is_nested=True, trials=trials) == untuned_bound
    assert get_lower_bound(is_nested=False, trials=trials) < untuned_bound - 0.01


def test_single_class_folds_are_reported_as_excluded_from_the_auc():
    columns = make_customers(600) | {"day": np.arange(600) * 0.5}
    split = DataSplitConfig(SplitMethod.TIME, "day", test_fraction=0)
    assert "unranked-folds" not in get_diagnosis_codes(
        make_project(columns, split=split).train_models()
    )
    columns["outcome"] = np.array(columns["outcome"])
    columns["outcome"][500:] = "no"
    run = make_project(columns, split=split).train_models().run
    findings = diagnose_model(run, run["tree"])
    assert any("only 400 of the 500 validation rows" in finding.message for finding in findings)
