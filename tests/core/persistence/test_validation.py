import json
import random
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from core.errors import UserError
from core.io.loader import build_table_from_columns
from core.models.model import Model, SoftVotingEnsemble
from core.persistence import archive
from core.persistence.project_file import (
    FORMAT_VERSION,
    load_predictor,
    load_project,
    load_project_or_predictor,
    save_model,
    save_project,
)
from core.prediction.batch import predict_batch
from core.prediction.column_matching import match_columns
from core.prediction.predictor import Predictor
from tests.loan_factories import get_loan_project, make_loans

FUZZ_ROUNDS = 150
FUZZ_VALUES = [None, -1, 0, 3, 10**12, 1.5, "x", True, [], [0], {}, {"number": "nan"}, {"same": 0}]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "p.branchwise"
    save_project(get_loan_project().select_model("tree"), path)
    return path


def read_members(path):
    with zipfile.ZipFile(path) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist()}


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as zip_file:
        for name, data in members.items():
            zip_file.writestr(name, data)


def replace_in_member(path, name, old, new):
    members = read_members(path)
    assert old in members[name]
    write_members(path, {**members, name: members[name].replace(old, new, 1)})


def test_truncated_project_is_rejected(path):
    original_bytes = path.read_bytes()
    for size in [
        *range(0, len(original_bytes), len(original_bytes) // 40),
        len(original_bytes) - 1,
    ]:
        path.write_bytes(original_bytes[:size])
        for load in (load_project, load_predictor):
            with pytest.raises(UserError, match=r"p\.branchwise .*damaged"):
                load(path)


def test_flipped_bit_is_rejected_or_changes_nothing(path):
    original_bytes, rng, rejected_count = path.read_bytes(), random.Random(0), 0
    expected = get_loan_project().required_run["tree"].training.probabilities
    for _round in range(60):
        corrupted_bytes = bytearray(original_bytes)
        corrupted_bytes[rng.randrange(len(original_bytes))] ^= 1 << rng.randrange(8)
        path.write_bytes(corrupted_bytes)
        try:
            assert np.array_equal(load_project(path).result.training.probabilities, expected)
        except UserError:
            rejected_count += 1
    assert rejected_count > 30


def test_path_that_is_not_a_project_is_rejected_with_its_cause(path):
    write_members(path, {"xl/workbook.xml": b""})
    with pytest.raises(UserError, match="not a Branchwise project"):
        load_project_or_predictor(path)
    with pytest.raises(UserError, match="no file"):
        load_project_or_predictor(path.with_name("absent"))
    with pytest.raises(UserError, match="cannot be opened"):
        load_project_or_predictor(path.parent)


def test_a_newer_format_asks_for_an_update(path):
    write_members(
        path, {"branchwise.json": json.dumps({"format": FORMAT_VERSION + 1, "written_by": "9.0"})}
    )
    with pytest.raises(UserError, match=r"newer Branchwise \(9\.0\)"):
        load_project_or_predictor(path)


def test_a_field_from_a_newer_release_asks_for_an_update(path):
    replace_in_member(path, "project.json", b'"fields":{', b'"fields":{"novelty":1,')
    replace_in_member(path, "branchwise.json", b'"written_by":"', b'"written_by":"99')
    with pytest.raises(UserError, match="newer Branchwise"):
        load_project_or_predictor(path)


def test_undeclared_type_name_is_rejected(path):
    replace_in_member(path, "project.json", b'"type":"Recipe"', b'"type":"Popen"')
    with pytest.raises(UserError, match="damaged"):
        load_project_or_predictor(path)


def test_oversized_array_is_rejected_before_allocation(path):
    replace_in_member(path, "project.json", b'"shape":[300]', b'"shape":[300,1000000000]')
    with pytest.raises(UserError, match="larger than a project may be"):
        load_project_or_predictor(path)


def test_oversized_document_is_rejected_before_reading(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(UserError, match="larger than a project may be"):
        load_project_or_predictor(path)


def test_excessive_nesting_is_rejected(path):
    write_members(path, {**read_members(path), "project.json": b"[" * 200_000})
    with pytest.raises(UserError, match="damaged"):
        load_project_or_predictor(path)


def replace_root(ensemble, **changes):
    nodes = ensemble.nodes.copy()
    for field, value in changes.items():
        nodes[field][0] = value
    return replace(ensemble, nodes=nodes)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda ensemble: replace_root(ensemble, first=10**6),
        lambda ensemble: replace_root(ensemble, first=0),
        lambda ensemble: replace_root(ensemble, first=2),
        lambda ensemble: replace_root(ensemble, column=99),
        lambda ensemble: replace_root(ensemble, blank=2),
        lambda ensemble: replace_root(ensemble, blank=-1),
        lambda ensemble: replace_root(ensemble, column=0, table=0),
        lambda ensemble: replace_root(ensemble, column=2, table=len(ensemble.lookup_tables)),
        lambda ensemble: replace_root(ensemble, column=0, table=-1, branches=1, blank=0),
        lambda ensemble: replace(ensemble, roots=ensemble.roots + 10**6),
        lambda ensemble: replace(ensemble, output_offsets=ensemble.output_offsets + 1),
        lambda ensemble: replace(ensemble, values=ensemble.values[:1]),
        lambda ensemble: replace(ensemble, values=np.tile(ensemble.values, 2)),
        lambda ensemble: SoftVotingEnsemble(
            (Model(SoftVotingEnsemble((Model(ensemble),), (1.0,))),), (1.0,)
        ),
    ],
)
def test_arrays_that_would_break_tree_traversal_are_rejected(path, corrupt):
    predictor = Predictor.from_project(get_loan_project().select_model("tree"))
    save_model(replace(predictor, model=Model(corrupt(predictor.model.raw_model))), path)
    with pytest.raises(UserError, match="damaged"):
        load_predictor(path)


def iter_locations(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield value, key
        if isinstance(child, dict | list):
            yield from iter_locations(child)


@pytest.mark.parametrize("model", ["tree", "logistic"])
def test_fuzzed_model_is_rejected_or_still_predicts(path, model):
    save_model(Predictor.from_project(get_loan_project().select_model(model)), path)
    members, rng, rejected_count = read_members(path), random.Random(1), 0
    table = build_table_from_columns(make_loans(40, seed=1))
    for _round in range(FUZZ_ROUNDS):
        document = json.loads(members["model.json"])
        locations = list(iter_locations(document))
        (container, key), (source_container, source_key) = rng.choices(locations, k=2)
        container[key] = json.loads(
            json.dumps(rng.choice([source_container[source_key], *FUZZ_VALUES]))
        )
        write_members(path, {**members, "model.json": json.dumps(document)})
        try:
            batch = predict_batch(match_columns(load_predictor(path), table))
        except UserError:
            rejected_count += 1
        else:
            assert batch.probabilities.shape == (40, 2) and np.isfinite(batch.probabilities).all()
            assert batch.format_headline() and all(finding.message for finding in batch.findings)
    assert FUZZ_ROUNDS / 2 < rejected_count < FUZZ_ROUNDS
