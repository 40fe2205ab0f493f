import threading
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from core.errors import CancelledError, UserError
from core.evaluation.metrics import Metric
from core.learners.registry import LEARNERS
from core.learners.training_data import TrainingData
from core.preprocessing.column_steps import ClipOutliers, GroupInfrequent, ImputeMissing
from core.preprocessing.features import ImputationStrategy
from core.progress import Progress
from core.splitting import split as splitting
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.training import fit_schedule
from core.training.class_balancing import balance_classes
from core.training.config import (
    MODEL_NAMES,
    BalancingMethod,
    CalibrationMethod,
    SearchStrategy,
    TrainingConfig,
)
from core.training.model_ranking import select_recommended_result
from core.training.results import TrainingRun
from core.training.trainer import estimate_training, train_models
from tests.factories import make_customers, make_project

FAST_PARAM_GRIDS = {
    "forest": {"n_estimators": (6,)},
    "boosting": {"max_iter": (3, 6)},
    "neural": {"max_iter": (2,)},
}
TREE_PARAM_GRID = {
    "max_depth": (1, 2, 4),
    "min_samples_split": (40, 120),
    "criterion": ("gini", "entropy"),
}


def make_integer_columns(row_count):
    """Return integer features, on which a shortest threshold and a midpoint split identically."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 8, (2, row_count))
    return {
        "a": a,
        "b": b,
        "outcome": np.where(a + b + rng.normal(0, 2, row_count) > 9, "yes", "no"),
    }


def get_cv_splits(split):
    return [(fold.train_indices, fold.validation_indices) for fold in split.folds]


@pytest.mark.parametrize("metric", ["roc_auc", "f1_weighted", "neg_brier_score"])
def test_trial_scores_match_grid_search_cv(metric):
    config_fields = {
        "param_grids": {"tree": TREE_PARAM_GRID},
        "exact_grid_learners": ("tree",),
        "metric_override": Metric.from_name(metric),
    }
    run = make_project(make_integer_columns(900), **config_fields).train_models().run
    reference = GridSearchCV(
        DecisionTreeClassifier(random_state=0),
        TREE_PARAM_GRID,
        scoring=metric,
        cv=get_cv_splits(run.split),
    )
    cv_results = reference.fit(run.dataset.x, run.dataset.y).cv_results_
    actual = {
        tuple(trial.params[name] for name in TREE_PARAM_GRID): trial.score
        for trial in run["tree"].trials
    }
    keys = [tuple(params[name] for name in TREE_PARAM_GRID) for params in cv_results["params"]]
    assert actual == pytest.approx(dict(zip(keys, cv_results["mean_test_score"], strict=True)))
    assert actual[tuple(run["tree"].params[name] for name in TREE_PARAM_GRID)] == pytest.approx(
        reference.best_score_
    )


def test_nested_scores_match_grid_search_inside_cross_validation():
    param_grid = {"max_depth": (1, 2, 3), "min_samples_leaf": (30, 60)}
    config_fields = {
        "param_grids": {"tree": param_grid},
        "exact_grid_learners": ("tree",),
        "is_nested": True,
    }
    run = make_project(make_integer_columns(600), **config_fields).train_models().run
    inner_cv = StratifiedKFold(3, shuffle=True, random_state=0)
    reference = GridSearchCV(
        DecisionTreeClassifier(random_state=0), param_grid, scoring="roc_auc", cv=inner_cv
    )
    expected = cross_val_score(reference, run.dataset.x, run.dataset.y, cv=get_cv_splits(run.split))
    assert run["tree"].is_nested and run["tree"].fold_scores == pytest.approx(expected)


def test_small_tables_are_nested_by_default_and_others_are_not():
    nested_flags = [
        make_project(make_customers(row_count), is_nested=None).train_models().result.is_nested
        for row_count in (100, 500)
    ]
    assert nested_flags == [True, False]


@pytest.mark.parametrize("balancing", [BalancingMethod.NONE, BalancingMethod.SMOTE])
def test_changing_test_rows_changes_no_model_or_threshold(balancing):
    steps = (
        ImputeMissing("spend", ImputationStrategy.MEAN),
        ClipOutliers("age", 0.05),
        GroupInfrequent("plan", 55),
    )
    config_fields = {"steps": steps, "param_grids": FAST_PARAM_GRIDS, "balancing": balancing}
    columns = make_customers(300)
    original_project = make_project(
        columns, *MODEL_NAMES, split=DataSplitConfig(fold_count=2), **config_fields
    ).train_models()
    test_indices = original_project.run.split.test_indices
    other_columns = make_customers(300, seed=9)
    for name in columns:
        columns[name][test_indices] = other_columns[name][test_indices]
    columns["spend"][test_indices] *= 1000
    columns["plan"][test_indices[:40]] = "a new plan"
    dataset = make_project(columns, **config_fields).prepare_data()[0]
    modified_run = train_models(
        dataset, original_project.run.split, original_project.training_config
    )
    train_indices = original_project.run.split.train_indices
    assert len(modified_run.results) == len(MODEL_NAMES)
    for original_result, modified_result in zip(
        original_project.run.results, modified_run.results, strict=True
    ):
        probabilities = original_result.model.predict_proba(
            original_project.dataset.x[train_indices]
        )
        np.testing.assert_array_equal(
            probabilities, modified_result.model.predict_proba(dataset.x[train_indices])
        )
        assert original_project.get_decision_rule(
            original_result
        ) == original_project.get_decision_rule(modified_result)


def test_the_same_seed_gives_the_same_result_and_another_does_not():
    def compute_probabilities(seed):
        return (
            make_project(make_customers(), "forest", param_grids=FAST_PARAM_GRIDS, seed=seed)
            .train_models()
            .evaluation_predictions.probabilities
        )

    assert (compute_probabilities(1) == compute_probabilities(1)).all() and (
        compute_probabilities(1) != compute_probabilities(2)
    ).any()


@pytest.mark.parametrize("balancing", list(BalancingMethod)[1:-1])
def test_balancing_on_noise_has_no_signal_and_keeps_probabilities_calibrated(balancing):
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=900) for name in "abc"}
    columns["outcome"] = np.where(rng.random(900) < 0.1, "ill", "well")
    result = (
        make_project(columns, "forest", param_grids=FAST_PARAM_GRIDS, balancing=balancing)
        .train_models()
        .result
    )
    assert result.score < 0.6 and np.isnan(result.oob_score)
    assert result.validation.probabilities[:, 0].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("method", "ratio", "expected"),
    [
        (BalancingMethod.SMOTE, 1, [150, 150]),
        (BalancingMethod.SMOTE, 0.6, [150, 90]),
        (BalancingMethod.OVERSAMPLE, 1, [150, 150]),
        (BalancingMethod.UNDERSAMPLE, 0.5, [100, 50]),
        (BalancingMethod.WEIGHTS, 1, [100, 100]),
    ],
)
@pytest.mark.parametrize("feature_names", [("age", "noise"), ("plan",), ("spend", "plan")])
def test_balancing_reaches_the_ratio_on_numeric_categorical_and_mixed_features(
    method, ratio, expected, feature_names
):
    columns = make_customers(200)
    dataset = make_project(
        {name: columns[name] for name in (*feature_names, "outcome")}
    ).prepare_data()[0]
    training_data = TrainingData(dataset.features, dataset.x, dataset.y, 2)
    training_data = replace(
        training_data,
        resampling=balance_classes(training_data, method, TrainingConfig(sampling_ratio=ratio)),
    )
    assert np.bincount(training_data.fit_y, training_data.fit_weights).tolist() == pytest.approx(
        expected
    )
    assert (np.nanmax(training_data.fit_x, axis=0) <= np.nanmax(dataset.x, axis=0) + 1e-9).all()
    assert "plan" not in feature_names or (np.nan_to_num(training_data.fit_x[:, -1]) % 1 == 0).all()


def test_smote_on_a_tiny_class_uses_fewer_neighbors_with_a_finding():
    columns = {"x": np.arange(45) * 0.5, "outcome": ["ok"] * 40 + ["Fraud"] * 5}
    run = make_project(columns, balancing=BalancingMethod.SMOTE).train_models().run
    expected_message = "A fold has only 4 rows of “Fraud”, so oversampling uses 3 neighbours there."
    assert [finding.message for finding in run.findings] == [expected_message]


def test_compare_trains_every_balancing_method_and_none():
    run = (
        make_project(make_customers(), "logistic", balancing=BalancingMethod.COMPARE)
        .train_models()
        .run
    )
    suffixes = ["", "+weights", "+smote", "+oversample", "+undersample"]
    assert [result.name for result in run.results] == [f"logistic{suffix}" for suffix in suffixes]


@pytest.mark.parametrize("calibration", [CalibrationMethod.SIGMOID, CalibrationMethod.ISOTONIC])
def test_calibrator_is_not_evaluated_on_its_training_rows(calibration):
    rng = np.random.default_rng(1)
    columns = {"x": rng.normal(size=300), "outcome": rng.choice(["a", "b"], 300)}
    run = make_project(columns, "logistic", calibration=calibration).train_models().run
    brier = Metric("neg_brier_score")
    assert run["logistic"].model.calibration is not None
    # On noise, only a calibrator fitted on the validation rows could outscore the baseline.
    assert run["logistic"].validation.compute_score(brier) <= run.baseline.validation.compute_score(
        brier
    )


def test_soft_voting_is_the_weighted_mean_of_its_members_even_when_trained_alone():
    full_project = make_project(
        make_customers(), "logistic", "forest", "boosting", "blend", param_grids=FAST_PARAM_GRIDS
    ).train_models()
    voting_project = make_project(
        make_customers(), "blend", param_grids=FAST_PARAM_GRIDS
    ).train_models()
    weights = voting_project.result.params
    expected = sum(
        weight * full_project.run[name].validation.probabilities for name, weight in weights.items()
    )
    assert [result.name for result in voting_project.run.results] == ["blend"]
    np.testing.assert_allclose(
        voting_project.evaluation_predictions.probabilities, expected, atol=1e-12
    )


def test_simplest_model_is_recommended_only_within_the_score_tolerance():
    run = make_project(make_customers(), "tree", "logistic").train_models().run
    tree, logistic = run.results

    def get_recommended_name(tree_score):
        results = (replace(tree, score=tree_score), replace(logistic, score=0.85))
        return select_recommended_result(replace(run, results=results)).name

    assert (get_recommended_name(0.8495), get_recommended_name(0.847)) == ("tree", "logistic")


def test_on_few_rows_the_simplest_within_a_standard_error_is_recommended():
    run = make_project(make_customers(80), "tree", "logistic").train_models().run
    tree, logistic = run.results
    # Their standard deviation is 0.2, so over four folds the standard error is 0.1.
    best_result = replace(logistic, score=0.85, fold_scores=(0.55, 0.95, 0.95, 0.95))

    def get_recommended_name(tree_score, validation=logistic.validation):
        results = (replace(tree, score=tree_score, validation=validation), best_result)
        return select_recommended_result(replace(run, results=results)).name

    assert (get_recommended_name(0.76), get_recommended_name(0.74)) == ("tree", "logistic")
    assert get_recommended_name(0.76, validation=run.baseline.validation) == "logistic"


def test_simpler_multiclass_model_also_needs_similar_accuracy():
    run = make_project(make_customers(300, 3), "tree", "logistic").train_models().run
    tree, logistic = run.results

    def make_result_with_errors(result, error_count, score):
        y_pred = result.validation.y_true.copy()
        y_pred[:error_count] = (y_pred[:error_count] + 1) % 3
        predictions = replace(result.validation, stored_probabilities=np.eye(3)[y_pred])
        return replace(result, validation=predictions, score=score)

    def get_recommended_result(error_count):
        results = (
            make_result_with_errors(tree, error_count, 0.9985),
            make_result_with_errors(logistic, 0, 0.999),
        )
        return select_recommended_result(replace(run, results=results))

    # One point of accuracy is 2.4 of the 240 validation rows.
    assert (get_recommended_result(2).name, get_recommended_result(3).name) == ("tree", "logistic")


def test_one_failing_model_does_not_abort_the_run(monkeypatch):
    def raise_memory_error(*_arguments):
        raise MemoryError

    monkeypatch.setattr(type(LEARNERS["logistic"]), "fit", raise_memory_error)
    run = make_project(make_customers(), "tree", "logistic").train_models().run
    expected_message = "Logistic regression could not be trained. The computer ran out of memory."
    assert (run.recommended_name, [finding.message for finding in run.findings]) == (
        "tree",
        [expected_message],
    )
    with pytest.raises(UserError, match="ran out of memory"):
        make_project(make_customers(), "logistic").train_models()


def test_cancel_stops_the_run_after_emitting_the_finished_models():
    cancel_event, emitted_names, thread_count = threading.Event(), [], threading.active_count()

    def cancel_on_first_run(partial_result):
        if isinstance(partial_result, TrainingRun):
            emitted_names.append([result.name for result in partial_result.results])
            cancel_event.set()

    with pytest.raises(CancelledError):
        make_project(make_customers(), "tree", "forest").train_models(
            Progress(on_partial_result=cancel_on_first_run, cancel_event=cancel_event)
        )
    assert emitted_names == [["tree"]] and threading.active_count() == thread_count


def test_progress_is_monotonic_and_the_fit_count_matches_the_estimate(monkeypatch):
    fit_calls, fractions, original_fit = [], [], type(LEARNERS["tree"]).fit
    monkeypatch.setattr(
        type(LEARNERS["tree"]),
        "fit",
        lambda *arguments: fit_calls.append(1) or original_fit(*arguments),
    )
    project = make_project(make_customers(), is_nested=True)
    project.train_models(Progress(lambda fraction, _message: fractions.append(fraction)))
    assert (
        len(fit_calls)
        == estimate_training(*project.prepare_data(), project.training_config).fit_count
    )
    assert (np.diff(fractions) > -1e-9).all() and fractions[-1] == pytest.approx(1)


def test_random_search_draws_trial_count_distinct_combinations():
    trials = (
        make_project(make_customers(), search_strategy=SearchStrategy.RANDOM, trial_count=7)
        .train_models()
        .result.trials
    )
    assert len({tuple(trial.params.values()) for trial in trials}) == len(trials) == 7


def test_halving_keeps_the_best_third_of_the_candidates_for_more_rows():
    param_grids = {"tree": {"max_depth": tuple(range(1, 10))}}
    config_fields = {
        "search_strategy": SearchStrategy.HALVING,
        "param_grids": param_grids,
        "exact_grid_learners": ("tree",),
    }
    trials = make_project(make_customers(2000), **config_fields).train_models().result.trials
    assert [
        len(list(filter(lambda trial: trial.row_count == row_count, trials)))
        for row_count in sorted({trial.row_count for trial in trials})
    ] == [9, 3]
    best_trials = sorted(trials[:9], key=lambda trial: -trial.score)[:3]
    assert [trial.params for trial in trials[9:]] == [trial.params for trial in best_trials]


def test_zero_time_limit_runs_one_trial_with_a_finding():
    run = make_project(make_customers(), "logistic", time_limit=0).train_models().run
    assert [finding.message for finding in run.findings] == [
        "Time ran out for Logistic regression after 1 of 2 trials."
    ]


def test_oversized_grid_raises_before_any_fit():
    param_grids = {"tree": dict.fromkeys(("max_depth", "min_samples_leaf"), tuple(range(1, 101)))}
    with pytest.raises(UserError, match="10,000 combinations"):
        make_project(
            make_customers(), param_grids=param_grids, exact_grid_learners=("tree",)
        ).train_models()


def test_a_large_table_is_searched_on_a_sample_and_validated_on_one_fold(monkeypatch):
    for module in (splitting, fit_schedule):
        monkeypatch.setattr(module, "SINGLE_FOLD_MIN_ROWS", 1000)
    monkeypatch.setattr(splitting, "SINGLE_FOLD_MIN_POSITIVES", 50)
    monkeypatch.setattr(fit_schedule, "SEARCH_SAMPLE_SIZE", 1200)
    run = (
        make_project(make_customers(3000), calibration=CalibrationMethod.SIGMOID).train_models().run
    )
    result = run["tree"]
    assert {trial.row_count for trial in result.trials} == {1200}
    assert (len(result.validation.row_indices), result.model.tree.sample_counts[0]) == (480, 2400)
    assert [finding.code for finding in run.findings] == ["sampled"]


@pytest.mark.parametrize(
    ("split_config", "expected_row_count"),
    [
        (DataSplitConfig(is_leave_one_out=True, test_fraction=0), 60),
        (DataSplitConfig(repeat_count=3, test_fraction=0), 60),
        (DataSplitConfig(SplitMethod.TIME, "noise", test_fraction=0), 50),
    ],
)
def test_validation_predictions_contain_each_held_out_row_once(split_config, expected_row_count):
    result = make_project(make_customers(60), "logistic", split=split_config).train_models().result
    assert (
        len(set(result.validation.row_indices))
        == len(result.validation.probabilities)
        == expected_row_count
    )
    assert result.score > 0.6


def test_smote_keeps_the_row_count_with_sampled_seeds_and_raises_above_its_limit(monkeypatch):
    dataset = make_project(make_customers(400)).prepare_data()[0]
    training_data = TrainingData(dataset.features, dataset.x, dataset.y, 2)
    monkeypatch.setattr("core.training.class_balancing.MAX_SMOTE_SEEDS", 40)
    assert (
        balance_classes(training_data, BalancingMethod.SMOTE, TrainingConfig()).synthetic_y.tolist()
        == [1] * 200
    )
    monkeypatch.setattr("core.training.class_balancing.MAX_SMOTE_CELLS", 1000)
    with pytest.raises(UserError, match="Try class weights"):
        balance_classes(training_data, BalancingMethod.SMOTE, TrainingConfig())
