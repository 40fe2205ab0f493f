import os
import shutil
import sys
from pathlib import Path

import openpyxl
import pytest

from core import i18n
from core.cli import predict, train, update
from core.export.registry import get_export_formats
from core.io.writers.table_writer import write_table
from core.persistence.project_file import load_project, save_project
from main import main
from tests.loan_factories import get_loan_project, make_loans, read_csv, save_csv

TRAIN = ["train", "loans.csv", "--target", "late", "--model", "tree", "--effort", "quick"]
UPDATE = ["update", "p.branchwise", "new.csv"]
PREDICT = ["predict", "p.branchwise", "new.csv"]
EXPORT = ["export", "p.branchwise"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(get_loan_project("tree"), "p.branchwise")
    save_csv(make_loans(), Path("loans.csv"))
    save_csv(make_loans(120, seed=1), Path("new.csv"))


@pytest.fixture
def assert_rejected(capsys, monkeypatch):
    def fail_if_called(*_arguments):
        pytest.fail("The command started its work before checking --out.")

    def run_and_assert(arguments, output_name):
        monkeypatch.setattr(train, "train_models", fail_if_called)
        monkeypatch.setattr(update, "retrain_project", fail_if_called)
        monkeypatch.setattr(predict, "predict_batch", fail_if_called)
        contents = read_all_files()
        assert main([*arguments, "--out", output_name]) == 2
        assert Path(output_name).name in capsys.readouterr().err
        assert read_all_files() == contents

    return run_and_assert


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("arguments", [TRAIN, UPDATE, PREDICT, EXPORT], ids=lambda argv: argv[0])
@pytest.mark.parametrize("name", ["loans.csv", "archive/renamed.CSV", "june.xlsx"])
def test_data_file_is_not_replaced(assert_rejected, arguments, name):
    Path("archive").mkdir()
    shutil.copy("loans.csv", "archive/renamed.CSV")
    write_table("june.xlsx", ["age", "late"], [[30, 40], ["yes", "no"]])
    assert_rejected(arguments, name)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("data.txt", "Survey\n\nage\tlate\n30\tyes\n"),
        ("data.json", '[{"model": "A4", "outcome": "sold"}]'),
        ("data.csv", "prediction,actual\nyes,no\n"),
        ("data.xlsx", "PK\x03\x04 truncated"),
        ("data.branchwise", "age,late\n30,yes\n"),
    ],
)
def test_export_does_not_replace_unrecognized_file(assert_rejected, name, contents):
    Path(name).write_text(contents)
    assert_rejected(EXPORT, name)


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege")
@pytest.mark.parametrize(
    ("arguments", "name", "create_link"),
    [(PREDICT, "s.csv", os.link), (PREDICT, "s.csv", os.symlink), (EXPORT, "m.py", os.symlink)],
)
def test_link_to_data_file_is_not_replaced(assert_rejected, arguments, name, create_link):
    create_link("loans.csv", name)
    assert_rejected(arguments, name)


def test_model_only_export_does_not_replace_another_project(assert_rejected):
    shutil.copy("p.branchwise", "other.branchwise")
    assert_rejected(EXPORT, "other.branchwise")


def test_export_does_not_replace_scored_file(assert_rejected):
    assert main([*PREDICT, "--out", "s.xlsx"]) == 0
    assert_rejected(EXPORT, "s.xlsx")


def test_scored_file_with_appended_column_is_not_replaced(assert_rejected):
    assert main([*PREDICT, "--out", "s.csv"]) == 0
    save_csv(read_csv(Path("s.csv")) | {"called back": ["yes"] * 120}, Path("s.csv"))
    assert_rejected(PREDICT, "s.csv")


def test_scored_workbook_with_added_sheet_is_not_replaced(assert_rejected):
    assert main([*PREDICT, "--out", "s.xlsx"]) == 0
    workbook = openpyxl.load_workbook("s.xlsx")
    workbook.create_sheet("Notes")
    workbook.save("s.xlsx")
    assert_rejected(PREDICT, "s.xlsx")


@pytest.mark.parametrize("role", ["training", "test"])
def test_scored_file_that_project_was_built_from_is_not_replaced(assert_rejected, role):
    assert main([*PREDICT, "--out", "s.csv"]) == 0
    if role == "training":
        arguments = ["train", "s.csv", *TRAIN[2:], "--keep", "age"]
    else:
        arguments = [*TRAIN, "--test-file", "s.csv"]
    assert main([*arguments, "--out", "p.branchwise"]) == 0
    Path("moved").mkdir()
    Path("s.csv").rename("moved/S.csv")
    assert_rejected(PREDICT, "moved/S.csv")


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
@pytest.mark.parametrize("options", [[], ["--semicolons"], ["--band", "--reasons"]])
def test_predict_replaces_earlier_scored_file(name, options):
    assert main([*PREDICT, "--out", name, *options]) == 0
    previous_output = Path(name).read_bytes()
    assert main(["predict", "p.branchwise", "loans.csv", "--out", name]) == 0
    assert Path(name).read_bytes() != previous_output


def test_predict_replaces_file_that_was_scored_twice():
    assert main([*PREDICT, "--out", "once.csv"]) == 0
    assert main(["predict", "p.branchwise", "once.csv", "--out", "twice.csv"]) == 0
    assert main([*PREDICT, "--out", "twice.csv"]) == 0
    assert "prediction (2)" not in read_csv(Path("twice.csv"))


def test_predict_reruns_into_output_named_like_training_file():
    Path("scored").mkdir()
    assert [main([*PREDICT, "--out", "scored/loans.csv"]) for _run in range(2)] == [0, 0]


@pytest.mark.parametrize("arguments", [TRAIN, UPDATE], ids=lambda argv: argv[0])
@pytest.mark.parametrize("byte_count", [None, 200, 0], ids=["whole", "truncated", "empty"])
def test_project_is_replaced(arguments, byte_count):
    Path("q.branchwise").write_bytes(Path("p.branchwise").read_bytes()[:byte_count])
    assert main([*arguments, "--out", "q.branchwise"]) == 0
    assert Path(load_project("q.branchwise").table.path).name in arguments


@pytest.mark.parametrize("language_code", i18n.LANGUAGE_NAMES)
@pytest.mark.parametrize(
    "suffix",
    sorted(
        {export_format.suffix for export_format in get_export_formats() if export_format.writer}
    ),
)
def test_export_replaces_earlier_export_in_any_language(monkeypatch, suffix, language_code):
    monkeypatch.setenv(i18n.LANGUAGE_ENV_VAR, language_code)
    assert main([*EXPORT, "--out", f"m{suffix}"]) == 0
    monkeypatch.delenv(i18n.LANGUAGE_ENV_VAR)
    assert main([*EXPORT, "--out", f"m{suffix}"]) == 0
