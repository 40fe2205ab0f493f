import json

import pytest

import main
from core.persistence.project_file import save_project
from tests.inspection_factories import get_correlated_project, get_trained_project


@pytest.fixture
def run_explain(tmp_path, capsys):
    def run(*options, project=None, exit_code=0):
        save_project(project or get_correlated_project(), tmp_path / "p.branchwise")
        assert (
            main.main(["explain", str(tmp_path / "p.branchwise"), *map(str, options)]) == exit_code
        )
        stdout, stderr = capsys.readouterr()
        return stderr if exit_code else json.loads(stdout) if "--json" in options else stdout

    return run


def test_json_has_importance_and_effects_by_source_column(run_explain):
    summary = run_explain("--json", "--model", "logistic", "--shapley")
    assert set(summary["importance"]) == {"age", "months", "noise", "plan", "signed", "spend"}
    assert set(summary["shapley"]) == set(summary["importance"])
    assert summary["importance"]["spend"] > 0.02 > summary["importance"]["noise"]
    plan_effect = summary["effects"]["plan"]
    assert plan_effect["values"] == ["basic", "plus", "pro", "trial"]
    assert max(plan_effect["average"]) == plan_effect["average"][3]
    assert len(summary["effects"]["spend"]["values"]) == 50
    assert summary["effects"]["signed (weekday)"]["values"][0] == "Monday"
    (spend_odds_ratio,) = (
        odds_ratio for odds_ratio in summary["odds_ratios"] if odds_ratio["column"] == "spend"
    )
    assert spend_odds_ratio["change"] == "spend: 100 more" and spend_odds_ratio["ratio"] < 1


def test_other_positive_class_gives_complementary_partial_dependence(run_explain):
    default_summary, flipped_summary = (
        run_explain("--json", *options) for options in ((), ("--positive", "C0"))
    )
    averages = zip(
        *(summary["effects"]["age"]["average"] for summary in (default_summary, flipped_summary)),
        strict=True,
    )
    assert all(
        default_average + flipped_average == pytest.approx(1)
        for default_average, flipped_average in averages
    )


def test_text_summary_ends_with_the_ablation_results(run_explain):
    lines = run_explain("--together", "--without", "NOISE", "--top", 2).splitlines()
    assert lines[0].endswith("Validation rows (320)")
    assert lines[1].startswith("The model relies most on age + months")
    assert lines[-2].startswith("Without noise, AUC is")
    assert lines[-1].startswith("With only age and months, AUC is")


def test_opened_test_set_is_not_used(run_explain):
    assert run_explain("--json", project=get_correlated_project().open_test_set()) == run_explain(
        "--json"
    )


def test_one_row_is_explained_and_can_be_changed(run_explain):
    project = get_trained_project(3).select_model("blend")
    row_number = project.final_model_predictions.row_indices[0] + 2
    summary = run_explain("--json", "--row", row_number, project=project)
    assert list(summary["chances"].values()) == pytest.approx(
        project.final_model_predictions.probabilities[0]
    )
    total = summary["base"] + sum(summary["contributions"].values())
    assert total == pytest.approx(summary["chances"][summary["prediction"]])
    stdout = run_explain(
        "--row", row_number, "--set", "age=79", "--set", "plan=trial", project=project
    )
    assert stdout.startswith(f"Row {row_number}, as changed, gets the answer outcome = c2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--model", "forest"), "no model “forest”"),
        (("--metric", "luck"), "no metric “luck”"),
        (("--without", "agee"), "Did you mean “age”"),
        (("--only", "outcome"), "does not use “outcome”"),
        (("--top", 0), "--top"),
        (("--row", 9999), "no row 9999"),
        (("--set", "age"), "COLUMN=VALUE"),
        (("--set", "age=old"), "takes a number"),
        (("--row", 5, "--top", 2), "one case"),
    ],
)
def test_error_names_its_cause(run_explain, options, message):
    assert message in run_explain(*options, exit_code=2)
