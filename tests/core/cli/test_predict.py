import json

import openpyxl
import pytest

from core.persistence.project_file import load_project, save_model, save_project
from core.prediction.predictor import Predictor
from main import main
from tests.loan_factories import get_loan_project, make_loans, read_csv, save_csv

NEW_DATA = make_loans(60, seed=1)


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(get_loan_project().select_model("logistic"), "p.branchwise")
    save_csv(NEW_DATA, tmp_path / "new.csv")
    return tmp_path


def run_predict(*options, project="p.branchwise", file="new.csv", out="s.csv"):
    return main(["predict", project, file, "--out", out, *options])


def test_output_columns_are_in_the_documented_order(working_directory, capsys):
    assert run_predict("--reasons", "--band", "--json") == 0
    output_columns, summary = (
        read_csv(working_directory / "s.csv"),
        json.loads(capsys.readouterr().out),
    )
    reasons = ["reason 1", "reason 2", "reason 3"]
    assert list(output_columns) == [*NEW_DATA, "prediction", "p(no)", "p(yes)", "band", *reasons]
    assert all(
        reason.startswith(tuple(NEW_DATA)) for reason in output_columns["reason 1"] if reason
    )
    assert summary["predictions"]["yes"] == output_columns["prediction"].count("yes")
    assert summary["outcome"]["rows"] == summary["rows"] == 60


def test_non_ascii_paths_are_supported(working_directory):
    subdirectory = working_directory / "客户 Größe 🙂"
    subdirectory.mkdir()
    (working_directory / "p.branchwise").rename(subdirectory / "模型.branchwise")
    save_csv(NEW_DATA, subdirectory / "六月.csv")
    project_path, input_path, workbook_path = (
        str(subdirectory / name) for name in ("模型.branchwise", "六月.csv", "é.xlsx")
    )
    assert run_predict(project=project_path, file=input_path, out=workbook_path) == 0
    assert (
        run_predict(project=project_path, file=workbook_path, out=str(subdirectory / "ü.csv")) == 0
    )
    assert read_csv(subdirectory / "ü.csv")["loan id"] == NEW_DATA["loan id"]


def test_memory_error_is_reported_and_keeps_the_existing_file(
    working_directory, monkeypatch, capsys
):
    assert run_predict() == 0
    previous_output = (working_directory / "s.csv").read_bytes()
    monkeypatch.setattr(
        "core.prediction.batch.build_feature_matrix", lambda *_args: bytearray(2**62)
    )
    assert run_predict() == 2
    assert "ran out of memory" in capsys.readouterr().err
    assert (working_directory / "s.csv").read_bytes() == previous_output


def test_a_model_only_file_scores_as_its_project_does(working_directory):
    save_model(Predictor.from_project(get_loan_project().select_model("tree")), "m.branchwise")
    assert run_predict("--reasons", "--model", "tree") == 0
    assert run_predict("--reasons", project="m.branchwise", out="m.csv") == 0
    assert run_predict("--reasons", out="other.csv") == 0
    assert (
        read_csv(working_directory / "m.csv")
        == read_csv(working_directory / "s.csv")
        != read_csv(working_directory / "other.csv")
    )


def test_renamed_column_error_suggests_the_column_option(working_directory, capsys):
    save_csv(
        {name.replace("home town", "town"): NEW_DATA[name] for name in NEW_DATA},
        working_directory / "new.csv",
    )
    assert run_predict() == 2
    assert '--column "home town=town"' in capsys.readouterr().err
    assert not (working_directory / "s.csv").exists()
    assert run_predict("--column", "home town=town") == 0
    assert "town" in read_csv(working_directory / "s.csv")


def test_sheet_with_matching_columns_is_selected(working_directory):
    workbook = openpyxl.Workbook()
    for row in [("a", "b", "c", "d", "e", "f", "g"), *[range(7)] * 100]:
        workbook.active.append(list(row))
    sheet = workbook.create_sheet("loans")
    for row in [tuple(NEW_DATA), *zip(*NEW_DATA.values(), strict=True)]:
        sheet.append(row)
    workbook.save("new.xlsx")
    assert run_predict() == run_predict(file="new.xlsx", out="x.csv") == 0
    assert (
        read_csv(working_directory / "x.csv")["p(yes)"]
        == read_csv(working_directory / "s.csv")["p(yes)"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "./new.csv"}, "never written over"),
        ({"out": "p.branchwise"}, "never written over"),
        ({"out": "s.txt"}, ".csv or .xlsx"),
        ({"out": "absent/s.csv"}, "no folder"),
        ({"project": "new.csv"}, "not a Branchwise project"),
        ({"file": "absent.csv"}, "no file"),
    ],
)
def test_error_names_its_cause_and_changes_no_file(working_directory, capsys, options, message):
    original_contents = {path: path.read_bytes() for path in working_directory.iterdir()}
    assert run_predict(**options) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == original_contents


def test_update_writes_a_project_trained_on_the_newer_file(working_directory, capsys):
    save_csv(make_loans(150, seed=2), working_directory / "newer.csv")
    assert main(["update", "p.branchwise", "newer.csv", "--out", "q.branchwise", "--json"]) == 0
    updated_project = load_project("q.branchwise")
    assert json.loads(capsys.readouterr().out)["rows"] == len(updated_project.dataset.y) < 150
    assert [entry.file_name for entry in updated_project.history] == ["loans.csv", "newer.csv"]


def test_file_of_only_test_rows_has_no_metrics(working_directory, capsys):
    test_row_indices = get_loan_project().dataset.table_row_indices[
        get_loan_project().result.test_indices
    ]
    test_columns = {
        name: [cells[row] for row in test_row_indices] for name, cells in make_loans().items()
    }
    assert (
        run_predict("--json", file=str(save_csv(test_columns, working_directory / "locked.csv")))
        == 0
    )
    metrics = json.loads(capsys.readouterr().out)["outcome"]
    assert (metrics["rows"], metrics["locked"], metrics["roc_auc"]) == (
        0,
        len(test_row_indices),
        None,
    )
