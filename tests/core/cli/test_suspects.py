import json

import numpy as np
import pandas as pd
import pytest

import main

rng = np.random.default_rng(0)
Y = rng.random(300) < 0.4
TABLE = pd.DataFrame({"noise": rng.normal(size=300), "x": rng.random(300) + 2 * Y, "y": Y})
TRAIN_OPTIONS = ("--target", "y", "--model", "logistic", "--effort", "quick")


@pytest.fixture
def run_command(tmp_path, capsys):
    def run(command, table, *options, output_name="p.branchwise"):
        input_path, output_path = tmp_path / "table.csv", tmp_path / output_name
        table.to_csv(input_path, index=False)
        exit_code = main.main(
            [*command, str(input_path), "--out", str(output_path), "--json", *options]
        )
        return exit_code, capsys.readouterr(), output_path

    return run


def test_train_fails_when_only_a_leakage_candidate_has_signal(run_command):
    exit_code, captured, output_path = run_command(["train"], TABLE, *TRAIN_OPTIONS)
    assert (exit_code, output_path.exists()) == (2, False)
    assert "--keep x" in captured.err
    assert "--leave-out x" in captured.err


@pytest.mark.parametrize(("option", "expected"), [("--keep", []), ("--leave-out", ["x"])])
def test_train_continues_with_either_option(run_command, option, expected):
    _, captured, _ = run_command(["train"], TABLE, *TRAIN_OPTIONS, option, "x")
    assert json.loads(captured.out)["left_out"] == expected


def test_train_suggests_keep_for_an_excluded_leakage_candidate(run_command):
    exit_code, captured, _ = run_command(["train"], TABLE.assign(z=TABLE.noise + Y), *TRAIN_OPTIONS)
    assert exit_code == 0
    assert "--keep x" in captured.out


@pytest.mark.parametrize(("options", "expected"), [((), ["ref"]), (("--keep", "ref"), [])])
def test_kind_option_does_not_restore_an_excluded_column(run_command, options, expected):
    table = TABLE.assign(ref=np.random.default_rng(1).random(300).round(2) + 2 * Y)
    arguments = (*TRAIN_OPTIONS, "--keep", "x", "--kind", "ref=category", *options)
    _, captured, _ = run_command(["train"], table, *arguments)
    assert json.loads(captured.out)["left_out"] == expected


@pytest.mark.parametrize(
    ("options", "expected"), [((), 2), (("--keep", "x"), 0), (("--leave-out", "x"), 0)]
)
def test_update_fails_when_only_a_new_leakage_candidate_has_signal(run_command, options, expected):
    _, _, project_path = run_command(
        ["train"], TABLE.assign(x=TABLE.noise[::-1].values + Y), *TRAIN_OPTIONS
    )
    exit_code, _, output_path = run_command(
        ["update", str(project_path)], TABLE, *options, output_name="new.branchwise"
    )
    assert (exit_code, output_path.exists()) == (expected, expected == 0)
