"""Equivalent raw values map to one class in training and to one category in prediction."""

import numpy as np
import pytest

from core.data_checks.runner import (
    make_default_recipe,
    run_data_checks,
    suggest_targets,
    transfer_recipe,
)
from core.evaluation.task_registry import get_task
from core.inspection.source_columns import format_feature_value
from core.io.loader import build_table_from_columns
from core.io.reparse import reparse_table
from core.preprocessing.dataset import prepare_dataset, resolve_class_label
from core.preprocessing.features import build_feature_matrix
from core.splitting.external_test_set import prepare_and_split
from core.splitting.split_config import DataSplitConfig

ROW_COUNT = 120
AGES = np.random.default_rng(0).integers(20, 70, ROW_COUNT)


def make_table(**cycles):
    columns = {name: np.resize(cells, ROW_COUNT).tolist() for name, cells in cycles.items()}
    return build_table_from_columns({"age": AGES, **columns})


def prepare_default_dataset(table):
    return prepare_dataset(
        table, make_default_recipe(table, "y", forced_columns=table.names), get_task
    )


def encode_new_cells(training_cells, new_cells):
    """Return the label that a model trained on `training_cells` gives each of `new_cells`."""
    feature = prepare_default_dataset(make_table(x=training_cells, y=["a"] * 6 + ["b"])).features[1]
    new_table = reparse_table(
        build_table_from_columns({"x": new_cells}), {"x": feature.sources[0].parse_spec}
    )
    return [
        format_feature_value(feature, value)
        for value in build_feature_matrix([feature], new_table)[:, 0]
    ]


def test_spellings_of_a_target_are_two_classes():
    table = make_table(y=["Yes", "No", "Y", "0", "1.0", "No", "TRUE", "n", "Yes", "false"])
    dataset = prepare_default_dataset(table)
    assert dataset.classes == ("No", "Yes")
    assert dataset.y.tolist() == [1, 0] * 60
    assert resolve_class_label(table, dataset.recipe, "true") == "Yes"


@pytest.mark.parametrize("classes", [["No", "Yes"], [0, 1], ["FALSE", "TRUE"]])
@pytest.mark.parametrize("new_cells", [["Y", "N"], ["1", "0"], ["True", "False"], ["1.0", "0.0"]])
def test_new_target_values_match_in_any_spelling(classes, new_cells):
    target_encoding = prepare_default_dataset(make_table(y=classes)).target_encoding
    assert target_encoding.encode_new_data(build_table_from_columns({"y": new_cells})).tolist() == [
        1,
        0,
    ]


@pytest.mark.parametrize("marker", ["x", "✓", "1", "Churned"])
def test_marker_or_empty_target_has_two_classes(marker):
    table = make_table(y=[marker, "", ""])
    dataset = prepare_default_dataset(table)
    assert dataset.classes == (f"Not {marker}", marker)
    assert dataset.y.tolist() == [1, 0, 0] * 40
    assert suggest_targets(table) == ["y"]
    assert "blank-outcome" not in [
        finding.code for finding in run_data_checks(table, dataset.recipe)
    ]


def test_new_data_without_markers_is_unlabeled():
    target_encoding = prepare_default_dataset(make_table(y=["x", "", ""])).target_encoding
    assert target_encoding.encode_new_data(build_table_from_columns({"y": ["", "X"]})).tolist() == [
        0,
        1,
    ]
    assert target_encoding.encode_new_data(build_table_from_columns({"y": ["", ""]})).tolist() == [
        -1,
        -1,
    ]


def test_marker_target_can_be_selected_after_another():
    table = make_table(first=["a", "b"], y=["x", "", ""])
    recipe = transfer_recipe(make_default_recipe(table, "first"), table, table, "y")
    assert prepare_dataset(table, recipe, get_task).classes == ("Not x", "x")
    assert transfer_recipe(recipe, table, table, "y").steps == recipe.steps
    assert not transfer_recipe(recipe, table, table, "first").steps


@pytest.mark.parametrize(
    ("training_cells", "new_cells", "expected"),
    [
        (["True", "False"], ["1", "0", "Y", "no", "2"], ["True", "False"] * 2 + ["blank"]),
        (["1", "2", "A"], ["1.0", "2.0", "1.5"], ["1", "2", "blank"]),
        (["250", "250.0", "V57"], ["250", "250.0"], ["250", "250.0"]),
        (["AA", "Aa", "aa"], ["aa", " Aa", "AA"], ["aa", "Aa", "AA"]),
        (["06:00", "14:00"], ["6:00", "14:00:00"], ["06:00", "14:00"]),
        (["M", "F"], ["F", "false", "0"], ["F", "blank", "blank"]),
    ],
)
def test_new_categories_match_their_training_spelling(training_cells, new_cells, expected):
    assert encode_new_cells(training_cells, new_cells) == expected


def test_separate_test_file_matches_in_another_spelling():
    table, test_table = make_table(y=["No", "Yes"]), make_table(y=["1", "0"])
    dataset, _split = prepare_and_split(
        table, make_default_recipe(table, "y"), DataSplitConfig(test_table=test_table), get_task
    )
    assert dataset.classes == ("No", "Yes")
    assert dataset.y[ROW_COUNT:].tolist() == [1, 0] * 60


def test_unknown_target_value_is_not_the_negative_class():
    dataset = prepare_default_dataset(make_table(y=["x", "", "-", "?"]))
    assert dataset.y.tolist() == [1, 0, 0] * 30


@pytest.mark.parametrize("marker", ["x", "1", "Yes"])
@pytest.mark.parametrize("new_cells", [["✓", ""], ["Yes", "No"], ["1", "0"]])
def test_marker_target_matches_other_spellings(marker, new_cells):
    target_encoding = prepare_default_dataset(make_table(y=[marker, "", ""])).target_encoding
    assert target_encoding.encode_new_data(build_table_from_columns({"y": new_cells})).tolist() == [
        1,
        0,
    ]
