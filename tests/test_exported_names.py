"""Exported keys and column names must not depend on the interface language."""

import csv
import json

import numpy as np
import pytest

import main
from core import i18n
from core.evaluation.task_registry import get_task
from core.export.rules import write_rules_table
from core.export.tree_json import render_tree_json
from core.persistence.project_file import save_project
from core.preprocessing import column_steps
from core.preprocessing.cleaned_export import export_cleaned
from core.preprocessing.transforms import FeatureTransform
from tests.factories import make_customers, make_project

DERIVED_NAMES = {"spend is blank", "joined (month)", "joined (weekday)", "Days from joined to seen"}


@pytest.fixture(scope="module")
def chinese_project():
    rng = np.random.default_rng(0)
    days = np.datetime64("2023-01-01") + rng.integers(0, 700, (2, 200))
    dates = {"joined": days[0].astype(str).tolist(), "seen": days[1].astype(str).tolist()}
    steps = (
        column_steps.AddMissingIndicator("spend"),
        column_steps.ExtractDateParts("joined", (FeatureTransform.MONTH, FeatureTransform.WEEKDAY)),
        column_steps.AddDaysBetween("joined", "seen"),
    )
    i18n.set_language("zh_CN")
    project = make_project(
        make_customers(200) | dates, "tree", "logistic", steps=steps
    ).train_models()
    assert not DERIVED_NAMES & {feature.name for feature in project.dataset.features}
    return project


@pytest.fixture
def project(chinese_project):
    i18n.set_language("zh_CN")
    return chinese_project


def read_header(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return next(csv.reader(stream))


def test_the_rules_table_keeps_its_english_titles(project, tmp_path):
    write_rules_table(project, tmp_path / "chinese.csv")
    i18n.set_language(i18n.ENGLISH)
    write_rules_table(project, tmp_path / "english.csv")
    assert read_header(tmp_path / "chinese.csv") == read_header(tmp_path / "english.csv")


def test_the_cleaned_table_names_derived_columns_in_english(project, tmp_path):
    export_cleaned(tmp_path / "cleaned.csv", project.table, project.recipe, get_task)
    assert set(read_header(tmp_path / "cleaned.csv")) >= DERIVED_NAMES


def test_the_trees_json_names_derived_columns_in_english(project):
    assert (
        set(json.loads(render_tree_json(project.select_model("tree")))["candidates"])
        >= DERIVED_NAMES
    )


def collect_keys(document):
    if isinstance(document, dict):
        return set(document).union(*map(collect_keys, document.values()))
    return set().union(*map(collect_keys, document)) if isinstance(document, list) else set()


def test_no_key_of_an_explanation_is_chinese(project, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv(i18n.LANGUAGE_ENV_VAR, "zh_CN")
    project_path = tmp_path / "project.branchwise"
    save_project(project, project_path)
    assert main.main(["explain", str(project_path), "--json", "--model", "logistic"]) == 0
    explanation = json.loads(capsys.readouterr().out)
    assert not explanation["odds_ratios"][0]["change"].isascii()
    assert "joined (month)" in explanation["effects"]
    assert all(key.isascii() for key in collect_keys(explanation))
