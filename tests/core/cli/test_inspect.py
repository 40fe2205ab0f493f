import json
import subprocess
import sys
from pathlib import Path

import pytest

import main


@pytest.fixture
def run_inspect(tmp_path, capsys):
    def run(text, *options):
        (path := tmp_path / "数据.csv").write_text(text, "utf-8")
        exit_code = main.main(["inspect", str(path), *options])
        captured = capsys.readouterr()
        return json.loads(captured.out) if "--json" in options and not exit_code else captured

    return run


def test_json_has_column_types_missing_counts_and_first_values(run_inspect):
    assert run_inspect("n;when;who\n1,5;25/4/2024;Ann\n;3/4/2024;Bo\n", "--json") == {
        "rows": 2,
        "columns": [
            {"name": "n", "kind": "number", "missing": 1, "head": [1.5, None]},
            {"name": "when", "kind": "date", "missing": 0, "head": ["2024-04-25", "2024-04-03"]},
            {"name": "who", "kind": "category", "missing": 0, "head": ["Ann", "Bo"]},
        ],
        "findings": [],
    }


def test_options_resolve_ambiguous_formats(run_inspect):
    text = "when;n;code\n3/4/2024;1.250;007\n"
    assert {finding["code"] for finding in run_inspect(text, "--json")["findings"]} == {
        "day-or-month",
        "decimal-mark",
    }
    summary = run_inspect(
        text, "--json", "--month-first", "--decimal", ",", "--kind", "code=number"
    )
    assert [column["head"] for column in summary["columns"]] == [["2024-03-04"], [1250], [7]]
    assert not summary["findings"]


def test_target_option_adds_data_checks(run_inspect):
    text = "id,x,y\n" + "".join(f"{n},{n * 7 % 5},{n % 2}\n" for n in range(40))
    stdout = run_inspect(text, "--target", "y").out
    assert "40 rows, 3 columns" in stdout and "“id” counts the rows" in stdout
    assert (
        "Its classes are “0” and “1”" in run_inspect(text, "--target", "y", "--positive", "2").err
    )


def test_unknown_column_error_suggests_the_closest_name(run_inspect):
    assert "Did you mean “amount”?" in run_inspect("amount\n1\n", "--kind", "amout=text").err


def test_data_checks_do_not_import_unused_libraries(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,y\n" + "1.5,x,no\n2,z,yes\n,x,no\n" * 20)
    # pandas is not listed, because PyArrow imports it to convert any Python value.
    script = (
        "import sys, main; status = main.main(['inspect', sys.argv[1], '--target', 'y']);"
        "heavy = {'scipy', 'sklearn', 'numba'} & set(sys.modules);"
        "sys.exit(status or heavy or 0)"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, path], cwd=Path(main.__file__).parent, capture_output=True
    )
    assert process.returncode == 0, process.stderr


def test_spelling_options_override_the_inferred_merging(run_inspect):
    text = "Element,Gene\n" + "Co,AA\nCo,AA\nCO,Aa\nNi,aa\n" * 5
    summary = run_inspect(text, "--json", "--exact-spelling", "element", "--merge-spelling", "gene")
    heads = [column["head"][:4] for column in summary["columns"]]
    assert heads == [["Co", "Co", "CO", "Ni"], ["AA"] * 4]
