import io
import json
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from core import paths
from core.errors import UserError
from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.io.loader import build_table_from_columns, read_table, read_text, reload_table
from core.io.options import ReadOptions
from core.persistence.archive import CorruptFileError
from core.persistence.project_file import (
    load_predictor,
    load_project,
    load_project_or_predictor,
    save_model,
    save_project,
)
from core.prediction.predictor import Predictor
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from tests.loan_factories import (
    get_all_models_project,
    get_loan_project,
    make_loan_project,
    make_loans,
    save_csv,
)


def assert_deep_equal(expected, actual):
    if is_dataclass(expected):
        assert type(expected) is type(actual)
        for field in fields(expected):
            assert_deep_equal(getattr(expected, field.name), getattr(actual, field.name))
    elif isinstance(expected, np.ndarray):
        assert (expected.dtype, expected.shape, expected.tobytes()) == (
            actual.dtype,
            actual.shape,
            actual.tobytes(),
        )
    elif isinstance(expected, pa.Array | pa.ChunkedArray):
        assert expected.to_pylist() == actual.to_pylist()
    elif isinstance(expected, Mapping):
        assert_deep_equal(tuple(expected.items()), tuple(actual.items()))
    elif isinstance(expected, tuple):
        for pair in zip(expected, actual, strict=True):
            assert_deep_equal(*pair)
    else:
        assert repr(expected.item() if isinstance(expected, np.generic) else expected) == repr(
            actual
        )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "p.branchwise"


def save_and_load(project, path):
    save_project(project, path)
    return load_project(path)


def test_round_trip_keeps_edits_policy_and_history(path):
    project = get_loan_project().open_test_set().refit_on_all_rows()
    project = project.with_edited_tree(project.required_run["tree"].model)
    project = replace(
        project, policy=DecisionPolicy(ThresholdStrategy.MIN_COST, false_negative_cost=5.0)
    )
    loaded = save_and_load(project, path)
    assert_deep_equal(project.store_decision_rules(), loaded)
    assert loaded.decision_rule == project.decision_rule and loaded.is_test_open


def test_round_trip_keeps_the_predictions_of_every_model_type(path):
    project = get_all_models_project()
    loaded = save_and_load(project, path)
    assert {"c45", "svm", "neural", "blend"} <= {
        result.name for result in loaded.required_run.results
    }
    for expected, actual in zip(
        project.required_run.results, loaded.required_run.results, strict=True
    ):
        assert np.array_equal(expected.training.probabilities, actual.training.probabilities)
    with pytest.raises(UserError, match="made of training rows"):
        save_model(Predictor.from_project(project.select_model("svm")), path)


def test_round_trip_keeps_object_identity(path):
    loaded = save_and_load(get_loan_project(), path)
    assert loaded.table is loaded.training_table is loaded.dataset.table
    assert loaded.result.validation.dataset is loaded.dataset
    assert not loaded.is_stale


def test_stale_results_keep_their_training_table(path):
    loaded = save_and_load(
        replace(get_loan_project(), table=build_table_from_columns(make_loans(40, seed=3))), path
    )
    assert loaded.is_stale
    assert (loaded.table.row_count, loaded.dataset.table.row_count) == (40, 300)


def test_a_separate_test_file_is_kept(path):
    split_config = DataSplitConfig(
        fold_count=2, test_table=build_table_from_columns(make_loans(50, seed=2))
    )
    project = replace(
        make_loan_project(make_loans(100), "tree"), split_config=split_config
    ).train_models()
    loaded = save_and_load(project, path)
    assert_deep_equal(project.store_decision_rules(), loaded)
    assert not loaded.is_stale


def test_table_only_project_keeps_its_findings(path):
    project = Project(read_text("day,n\n03/04/2024,1\n05/06/2024,2\n"))
    assert project.table.findings[0].fixes
    assert_deep_equal(project, save_and_load(project, path))
    with pytest.raises(UserError, match="no trained model"):
        load_predictor(path)


def test_other_programs_can_read_the_cells(path):
    save_project(get_loan_project(), path)
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("branchwise.json"))["format"] == 2
        members = [name for name in archive.namelist() if name.endswith(".parquet")]
        cells = [pq.read_table(io.BytesIO(archive.read(name)))["cells"] for name in members]
    assert len(cells) == 6
    assert cells[0].to_pylist() == make_loans()["loan id"]


def test_a_model_only_file_holds_no_row(path):
    project = get_loan_project().select_model("logistic")
    save_model(Predictor.from_project(project), path)
    with zipfile.ZipFile(path) as archive:
        assert not any(name.startswith(("cells", "project")) for name in archive.namelist())
        text = archive.read("model.json").decode()
    assert "L0-0" not in text and "loan id" not in text
    predictor = load_project_or_predictor(path)
    assert_deep_equal(Predictor.from_project(project), predictor)
    training_rows = {row.tobytes() for row in project.dataset.x}
    assert not training_rows & {row.tobytes() for row in predictor.background}
    with pytest.raises(UserError, match="without its data"):
        load_project(path)
    with pytest.raises(UserError, match="only the model “logistic”"):
        load_predictor(path, "tree")


def test_integral_float_in_an_int_field_is_saved_as_int(path):
    project = replace(get_loan_project(), split_config=DataSplitConfig(fold_count=3.0))
    assert repr(save_and_load(project, path).split_config.fold_count) == "3"


def test_value_that_cannot_be_loaded_is_never_saved(path):
    save_project(get_loan_project(), path)
    original_bytes = path.read_bytes()
    with pytest.raises(CorruptFileError):
        save_project(replace(get_loan_project(), is_test_selected="yes"), path)
    assert path.read_bytes() == original_bytes


KILL_DURING_SAVE_SCRIPT = """
import os, sys
from dataclasses import replace
import core.persistence.archive as archive
from core.persistence.project_file import load_project, save_project
project, compress, calls = load_project(sys.argv[1]), archive._compress_payload, iter(range(1, 25))
archive.map_parallel = map
archive._compress_payload = lambda data: (
    compress(data) if next(calls, 0) else os.kill(os.getpid(), 9)
)
save_project(replace(project, selected_name="tree"), sys.argv[1])
"""


def test_kill_during_save_leaves_the_old_file_intact(path):
    save_project(get_loan_project(), path)
    original_bytes = path.read_bytes()
    command = [sys.executable, "-c", KILL_DURING_SAVE_SCRIPT, path]
    assert abs(subprocess.run(command, cwd=paths.RESOURCES_DIRECTORY.parent).returncode) == 9
    (temporary_path,) = path.parent.glob("*.part")
    assert 0 < temporary_path.stat().st_size < len(original_bytes)
    assert path.read_bytes() == original_bytes


def test_full_disk_during_save_leaves_the_old_file_intact(path):
    resource = pytest.importorskip("resource")
    save_project(get_loan_project(), path)
    original_bytes, original_limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for size_limit in (10, len(original_bytes) // 2, len(original_bytes) - 200):
        with pytest.raises(UserError, match="disk is full"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, original_limits[1]))
            try:
                save_project(get_loan_project(), path)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
        assert path.read_bytes() == original_bytes
        assert list(path.parent.iterdir()) == [path]


def test_project_file_omits_the_source_directory(tmp_path, path):
    (directory := tmp_path / "secret client").mkdir()
    source_path = save_csv(make_loans(40), directory / "loans.csv")
    project = Project(read_table(source_path))
    table = save_and_load(project, path).table
    with zipfile.ZipFile(path) as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())
    with pytest.raises(UserError, match="open it again, or put it in"):
        reload_table(table, ReadOptions(header=False))
    source_path.rename(tmp_path / source_path.name)
    assert reload_table(table, ReadOptions(header=False)).row_count == 41

    save_project(project, path, is_private=True)
    assert load_project(path).table.path == str(source_path)
