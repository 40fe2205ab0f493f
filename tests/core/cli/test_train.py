import json

import pandas as pd
import pytest

import main
from core.evaluation.decision_rule import ThresholdStrategy
from core.persistence.project_file import load_project
from core.training.config import BalancingMethod, CalibrationMethod, SearchStrategy
from tests.factories import make_customers


@pytest.fixture
def run_train(tmp_path, capsys):
    input_path, output_path = tmp_path / "table.csv", tmp_path / "p.branchwise"
    pd.DataFrame(make_customers(400) | {"ref": [f"K-{i:05}" for i in range(400)]}).to_csv(
        input_path, index=False
    )

    def run(options, model="tree"):
        argv = [
            "train",
            str(input_path),
            "--target",
            "outcome",
            "--out",
            str(output_path),
            "--model",
            model,
        ]
        exit_code = main.main([*argv, "--effort", "quick", *options.split()])
        return exit_code, capsys.readouterr()

    run.output_path, run.input_path = output_path, input_path
    return run


def test_summary_has_the_documented_schema_and_matches_the_project(run_train):
    exit_code, captured = run_train("--json")
    summary, project = json.loads(captured.out), load_project(run_train.output_path)
    assert (exit_code, summary["positive"], summary["left_out"]) == (0, "c1", ["ref"])
    (model,) = summary["models"]
    assert (summary["chosen"], model["test"]) == ("tree", None) and model["leaves"] <= 32
    assert model["validation"]["roc_auc"] == project.result.score


def test_training_options_are_stored_in_the_project(run_train):
    options = (
        "--split group --split-column age --folds 3 --repeats 2 --seed 4 --test-share 0.25"
        " --metric fbeta --beta 3 --balance smote --ratio 0.5 --neighbours 2 --calibrate isotonic"
        " --search random --trials 3 --time-limit 60 --nested --set tree.max_depth=2"
        " --cost-miss 9 --cost-false-alarm 2 --note mine"
    )
    assert run_train(options)[0] == 0
    project = load_project(run_train.output_path)
    training_config, split, policy = project.training_config, project.run.split, project.policy
    assert (split.config.column, len(split.all_folds), split.config.seed) == ("age", 6, 4)
    assert (
        training_config.balancing,
        training_config.sampling_ratio,
        training_config.neighbor_count,
    ) == (
        BalancingMethod.SMOTE,
        0.5,
        2,
    )
    assert (
        training_config.calibration,
        training_config.search_strategy,
        training_config.metric.beta,
    ) == (
        CalibrationMethod.ISOTONIC,
        SearchStrategy.RANDOM,
        3,
    )
    assert (policy.strategy, policy.false_negative_cost, project.history[0].note) == (
        ThresholdStrategy.MIN_COST,
        9,
        "mine",
    )
    assert project.result.is_nested and project.result.params["max_depth"] == 2


def test_grid_is_searched_exactly_and_removes_the_leaf_limit(run_train):
    summary = json.loads(run_train("--json --grid max_depth=20,None --grid criterion=gini")[1].out)
    assert summary["models"][0]["trials"] == 2 and summary["models"][0]["leaves"] > 32


def test_the_goal_sets_the_metric_and_the_threshold(run_train):
    run_train("--goal few-misses --least-recall 0.95")
    project = load_project(run_train.output_path)
    positive_row_predictions = project.decision_rule.predict(
        project.evaluation_predictions.probabilities
    )[project.evaluation_predictions.y_true == 1]
    assert positive_row_predictions.mean() >= 0.95


def test_open_test_and_refit_options_select_the_refitted_model(run_train):
    stdout = run_train("--open-test --refit", "logistic")[1].out
    project = load_project(run_train.output_path)
    assert "Final test rows (80)" in stdout and len(project.test_accesses) == 1
    assert (project.result.name, len(project.result.train_indices)) == ("logistic-all-rows", 400)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--grid depth=3", "has a setting “depth”"),
        ("--grid max_depth=deep", "“deep” does not suit"),
        ("--metric f9", "no metric “f9”"),
        ("--split time", "--split-column"),
        ("--cost-miss -1", "A cost must be 0 or more"),
        ("--cost-miss 5 --threshold 0.3", "different thresholds"),
        ("--refit", "needs --open-test"),
        ("--open-test --test-share 0", "No rows were locked"),
    ],
)
def test_invalid_option_is_rejected_and_nothing_is_written(run_train, options, message):
    exit_code, captured = run_train(options)
    assert exit_code == 2 and message in captured.err and not run_train.output_path.exists()
