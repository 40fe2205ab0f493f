import json
import runpy
from dataclasses import replace

import pytest

import main
from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.export import capabilities
from core.export import registry as registry
from core.persistence.project_file import load_project_or_predictor, save_project
from core.prediction.predictor import Predictor
from tests.core.export import edge_case_projects


@pytest.fixture(scope="module")
def trained_project():
    return edge_case_projects.get_project("blend", classes=edge_case_projects.CLASSES[:3])


@pytest.fixture
def run_export(trained_project, tmp_path, capsys):
    def run(name, *options, project=trained_project, source="p.branchwise"):
        if not (tmp_path / source).exists():
            save_project(project, tmp_path / source)
        exit_code = main.main(
            ["export", str(tmp_path / source), "--out", str(tmp_path / name), *options]
        )
        captured = capsys.readouterr()
        return exit_code, captured.err if exit_code else captured.out

    return run


def list_output_names(directory):
    return {path.name for path in directory.iterdir()} - {"p.branchwise"}


@pytest.mark.parametrize("name", ["m.py", "m.SQL", "m.joblib"])
def test_output_reports_the_verified_row_count(run_export, tmp_path, name):
    exit_code, output = run_export(name, "--model", "logistic")
    assert exit_code == 0 and "agrees with the model on 160 of 160 rows" in output
    assert list_output_names(tmp_path) - {"m.joblib.txt"} == {name}


def test_dialect_changes_the_sql_and_verification_uses_sqlite(run_export, tmp_path):
    exit_code, output = run_export("m.sql", "--model", "boosting", "--dialect", "sqlserver")
    assert exit_code == 0 and "SQLite form" in output
    assert "CROSS APPLY" in (tmp_path / "m.sql").read_text("utf-8")


def test_rules_of_a_non_tree_model_are_labeled_as_surrogate(run_export, tmp_path):
    exit_code, output = run_export("m.json")
    assert exit_code == 0 and "stand-in" in output
    assert json.loads((tmp_path / "m.json").read_text("utf-8"))["children"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["m.docx"], "must end in"),
        (["m.py", "--dialect", "mysql"], "only for SQL"),
        (["m.py", "--model", "oracle"], "no model “oracle”"),
        (["m.sql", "--model", "forest"], "SQL takes a tree"),
        (["m.xlsx", "--model", "boosting"], "A workbook takes a tree"),
        (["nowhere/m.py"], "no folder"),
        (["p.branchwise"], "never written over"),
    ],
)
def test_error_names_its_cause_and_writes_nothing(run_export, tmp_path, arguments, message):
    exit_code, output = run_export(*arguments)
    assert exit_code == 2 and message in output and not list_output_names(tmp_path)


def test_joblib_is_rejected_if_predict_cannot_apply_the_threshold(run_export, trained_project):
    exit_code, output = run_export(
        "m.joblib", project=replace(trained_project, policy=DecisionPolicy(ThresholdStrategy.F1))
    )
    assert exit_code == 2 and "only give the likeliest answer" in output


def test_model_that_exceeds_a_limit_is_rejected(run_export, monkeypatch):
    monkeypatch.setattr(capabilities, "MAX_SQL_LEAVES", 10)
    exit_code, output = run_export("m.sql", "--model", "boosting")
    assert exit_code == 2 and "this form takes 10" in output


def test_failed_verification_keeps_the_existing_file(run_export, tmp_path, monkeypatch):
    build_original_module = registry.build_python_module
    monkeypatch.setattr(
        registry,
        "build_python_module",
        lambda *args: build_original_module(*args).replace("-999", "-9"),
    )
    (tmp_path / "m.py").write_text("old")
    exit_code, output = run_export("m.py", "--model", "logistic")
    assert exit_code == 2 and "Nothing was written" in output
    assert (tmp_path / "m.py").read_text() == "old"


def test_training_file_is_not_overwritten(run_export, trained_project, tmp_path):
    table = replace(trained_project.table, name="loans.csv")
    (tmp_path / "loans.csv").write_text("my data")
    training_config = replace(trained_project.training_config, model_names=("logistic",))
    exit_code, _output = run_export(
        "loans.csv",
        project=replace(
            trained_project, table=table, training_config=training_config
        ).train_models(),
    )
    assert exit_code == 2 and (tmp_path / "loans.csv").read_text() == "my data"


def test_model_only_file_exports_code_but_not_rules(run_export, trained_project, tmp_path):
    assert run_export("alone.branchwise", "--model", "logistic")[0] == 0
    assert isinstance(load_project_or_predictor(tmp_path / "alone.branchwise"), Predictor)
    for name in ("m.py", "m.sql", "m.joblib"):
        exit_code, output = run_export(name, source="alone.branchwise")
        assert exit_code == 0 and "made-up rows" in output
    assert runpy.run_path(str(tmp_path / "m.py"))["CLASSES"] == trained_project.dataset.classes
    exit_code, output = run_export("m.txt", source="alone.branchwise")
    assert exit_code == 2 and "without its data" in output
