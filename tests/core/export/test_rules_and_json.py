import csv
import json

import numpy as np
import pytest

from core.export.rules import render_rules_markdown, render_rules_text, write_rules_table
from core.export.tree_json import render_tree_json
from core.project.tree_operations import extract_project_rules
from core.splitting.split_config import DataSplitConfig
from tests.factories import make_customers, make_project

NAME = "=a|<b>*"


@pytest.fixture(scope="module")
def small_project():
    columns = {NAME: [1, 2, 3, 4, 5, 6, 11, 12, 13, 14], "outcome": ["no"] * 6 + ["yes"] * 4}
    project = make_project(columns, "id3", split=DataSplitConfig(test_fraction=0))
    return project.train_models()


def test_text_lists_each_rule_with_its_statistics(small_project):
    shrunk_rate = extract_project_rules(small_project)[1][1].shrunk_rate
    assert 0.4 < shrunk_rate < 1
    assert (
        f"Rule 2\n  If {NAME} > 8.5\n  then outcome = yes\n"
        "  4 of 4 training rows are yes (100%, lift 2.5).\n"
        f"  Shrunk rate: {shrunk_rate:.0%}.\n  It rests on fewer than 30 rows.\n"
    ) in render_rules_text(small_project)


def test_markdown_escapes_column_names(small_project):
    assert r"| 2 | =a\|\<b\>\* \> 8.5 | yes |" in render_rules_markdown(small_project)


def test_csv_has_numeric_cells_and_escapes_formulas(small_project, tmp_path):
    write_rules_table(small_project, tmp_path / "rules.csv")
    with (tmp_path / "rules.csv").open(encoding="utf-8-sig", newline="") as stream:
        first_rule, second_rule = csv.DictReader(stream)
    assert first_rule["If"] == f"'{NAME} ≤ 8.5 (or blank)"
    assert (second_rule["Training rows"], float(second_rule["Rate"]), second_rule["Lift"]) == (
        "4",
        1,
        "2.5",
    )


def test_every_format_labels_a_surrogate(tmp_path):
    project = make_project(make_customers(200), "logistic").train_models()
    write_rules_table(project, tmp_path / "rules.csv")
    texts = [
        render_rules_text(project),
        render_rules_markdown(project),
        (tmp_path / "rules.csv").read_text("utf-8"),
    ]
    assert all("A stand-in for Logistic regression" in text for text in texts)
    assert json.loads(render_tree_json(project))["stand_in"]["rows"] == 160


def test_json_has_the_gain_of_each_candidate_split(small_project):
    root = json.loads(render_tree_json(small_project))
    expected = {"gain": 0.971, "gain_ratio": 1, "cut": 8.5}
    assert root["candidates"] == {NAME: pytest.approx(expected, abs=1e-3)}
    assert [(child["column"], child["rows"]) for child in root["children"]] == [
        (None, 6),
        (None, 4),
    ]


@pytest.mark.parametrize("model_name", ["tree", "c45"])
def test_traversing_the_json_reproduces_model_probabilities(model_name):
    columns = make_customers(300, class_count=3)
    project = make_project(columns, model_name).train_models()
    root, expected = (
        json.loads(render_tree_json(project)),
        project.result.model.predict_proba(project.dataset.x),
    )
    for row in range(300):
        node = root
        while node["column"]:
            value, children = columns[node["column"]][row], node["children"]
            if value is None or value != value:
                (node,) = (child for child in children if child["takes_blanks"])
            elif isinstance(value, str):
                (node,) = (child for child in children if value in child["answers"])
            else:
                node = children[int(node["cut"] is not None and value > node["cut"])]
        assert np.allclose(list(node["probabilities"].values()), expected[row])
