"""Files of each format must load, with unchanged predictions, in every later release."""

import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.io.loader import build_table_from_columns
from core.persistence.project_file import FORMAT_VERSION, load_predictor, load_project, save_project
from core.prediction.batch import predict_batch
from core.prediction.column_matching import match_columns
from core.prediction.predictor import Predictor
from core.project.threshold_findings import make_threshold_findings
from tests.core.persistence.format_fixtures import record_predictions

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")


def predict_positive_proba(predictor, rows):
    return predict_batch(match_columns(predictor, build_table_from_columns(rows))).probabilities[
        :, 1
    ]


def test_format_1_project_with_every_learner_keeps_its_predictions():
    recorded = json.loads((FIXTURE_DIRECTORY / "format-1.json").read_bytes())
    project = load_project(FIXTURE_DIRECTORY / "format-1.branchwise")
    assert not project.is_stale and project.is_test_open
    assert project.decision_rule.threshold == recorded["threshold"]
    assert [result.name for result in project.required_run.results] == list(recorded["chances"])
    for name, expected in recorded["chances"].items():
        actual = predict_positive_proba(
            Predictor.from_project(project.select_model(name)), recorded["rows"]
        )
        np.testing.assert_allclose(actual, expected, atol=1e-9)
    predictor = load_predictor(FIXTURE_DIRECTORY / "format-1-model.branchwise")
    np.testing.assert_allclose(
        predict_positive_proba(predictor, recorded["rows"]),
        recorded["chances"][predictor.name],
        atol=1e-9,
    )


FORMAT_1_CLASS_COUNT = 83
"""The concrete dataclasses and enumerations that release 0.2.0 can store."""


def load_expected(file_format):
    return json.loads((FIXTURE_DIRECTORY / f"format-{file_format}" / "expected.json").read_bytes())


FIXTURES = [
    (file_format, name)
    for file_format in range(1, FORMAT_VERSION + 1)
    for name in load_expected(file_format)["projects"]
]


def assert_same_predictions(predictor, rows, expected):
    actual = record_predictions(predictor, rows)
    assert actual["threshold"] == expected["threshold"]
    assert actual["predictions"] == expected["predictions"]
    np.testing.assert_allclose(actual["probabilities"], expected["probabilities"], atol=1e-9)


@pytest.mark.parametrize(("file_format", "name"), FIXTURES)
def test_every_model_keeps_its_predictions_when_opened_and_saved_again(file_format, name, tmp_path):
    expected = load_expected(file_format)
    loaded_project = load_project(
        FIXTURE_DIRECTORY / f"format-{file_format}" / f"{name}.branchwise"
    )
    save_project(loaded_project, tmp_path / "again.branchwise")
    for project in (loaded_project, load_project(tmp_path / "again.branchwise")):
        assert not project.is_stale
        for model, predictions in expected["projects"][name].items():
            predictor = Predictor.from_project(project.select_model(model))
            assert_same_predictions(predictor, expected["rows"], predictions)


@pytest.mark.parametrize("file_format", range(1, FORMAT_VERSION + 1))
def test_a_model_only_file_keeps_its_predictions(file_format):
    expected = load_expected(file_format)
    predictor = load_predictor(
        FIXTURE_DIRECTORY / f"format-{file_format}" / "cleaned-model.branchwise"
    )
    predictions = expected["projects"]["cleaned"][predictor.name]
    assert_same_predictions(predictor, expected["rows"], predictions)


def test_the_format_1_fixtures_hold_every_stored_class():
    class_names = set()
    for path in [
        *FIXTURE_DIRECTORY.glob("format-1*.branchwise"),
        *FIXTURE_DIRECTORY.glob("format-1/*.branchwise"),
    ]:
        with zipfile.ZipFile(path) as archive:
            for member in (name for name in archive.namelist() if name.endswith(".json")):
                class_names.update(re.findall(rb'"type":"(\w+)"', archive.read(member)))
    assert len(class_names) == FORMAT_1_CLASS_COUNT


@pytest.mark.parametrize("name", ["group", "time"])
def test_a_format_1_project_gains_its_units_and_fold_mean_scores(name):
    project = load_project(FIXTURE_DIRECTORY / "format-1" / f"{name}.branchwise")
    assert project.evaluation_predictions.unit_ids is not None
    assert project.result.score == pytest.approx(np.nanmean(project.result.fold_scores))


def test_a_stored_threshold_lasts_until_its_rule_changes():
    project = load_project(FIXTURE_DIRECTORY / "format-1" / "logged.branchwise").select_model(
        "logistic"
    )
    stored_rule = project.decision_rule
    assert stored_rule != project.compute_decision_rule(project.result)
    assert "stored-threshold" in [finding.code for finding in make_threshold_findings(project)]
    assert replace(project, policy=DecisionPolicy(bin_edges=(0.5,))).decision_rule == stored_rule
    assert (
        replace(project, policy=DecisionPolicy(ThresholdStrategy.CAPACITY)).decision_rule
        != stored_rule
    )
    assert project.clear_stored_decision_rules().decision_rule == project.compute_decision_rule(
        project.result
    )


def test_a_format_1_model_parses_cells_as_it_did_in_training():
    """The fixture holds the predictions of release 0.2.0 for bounds, markers and synonyms."""
    expected = json.loads((FIXTURE_DIRECTORY / "format-1" / "notation.json").read_bytes())
    predictor = load_predictor(FIXTURE_DIRECTORY / "format-1" / "notation-model.branchwise")
    actual = predict_positive_proba(predictor, expected["rows"])
    np.testing.assert_allclose(actual, expected["probabilities"], atol=1e-6)
