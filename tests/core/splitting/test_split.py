from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, TimeSeriesSplit

from core.errors import UserError
from core.io.loader import build_table_from_columns
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.splitting.split_diagram import SplitRole, build_split_diagram
from core.splitting.splitter import Splitter
from tests.factories import make_customers, make_project


def prepare_split(columns, **config_fields):
    return make_project(columns, split=DataSplitConfig(**config_fields)).prepare_data()


def assert_same_folds(folds, row_indices, reference_folds):
    expected = [
        (row_indices[train_indices].tolist(), row_indices[held_out_indices].tolist())
        for train_indices, held_out_indices in reference_folds
    ]
    assert [
        (fold.train_indices.tolist(), fold.validation_indices.tolist()) for fold in folds
    ] == expected


def test_random_folds_match_stratified_k_fold():
    dataset, split = prepare_split(make_customers(), seed=3, repeat_count=2)
    row_indices = split.train_indices
    for repeat, seed in zip(split.repeats, (3, 4), strict=True):
        reference = StratifiedKFold(5, shuffle=True, random_state=seed)
        assert_same_folds(repeat, row_indices, reference.split(row_indices, dataset.y[row_indices]))


def test_test_set_holds_a_fifth_of_each_class():
    dataset, split = prepare_split(make_customers(400))
    assert np.bincount(dataset.y[split.test_indices]).tolist() == [60, 20]


def test_time_folds_match_time_series_split_and_the_test_set_is_latest():
    columns = make_customers(200) | {"day": np.arange(200) * 1.5}
    _dataset, split = prepare_split(columns, method=SplitMethod.TIME, column="day")
    assert split.test_indices.tolist() == list(range(160, 200))
    assert_same_folds(split.folds, np.arange(160), TimeSeriesSplit(5).split(np.arange(160)))


def test_leave_one_out_matches_sklearn():
    _dataset, split = prepare_split(make_customers(30), is_leave_one_out=True)
    assert_same_folds(split.folds, np.arange(30), LeaveOneOut().split(np.arange(30)))


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(2, 8), st.booleans())
def test_no_group_or_timestamp_spans_training_and_held_out_rows(
    seed, key_count, fold_count, is_time_split
):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=120)
    keys = rng.integers(key_count, size=120)
    row_indices = np.arange(120)
    splitter = Splitter(y, times=keys.astype(float)) if is_time_split else Splitter(y, keys)
    test_mask = splitter.make_holdout_mask(row_indices, 0.2, seed)
    folds = splitter.make_folds(row_indices[~test_mask], fold_count, seed)
    for train_indices, held_out_indices in [
        (row_indices[~test_mask], row_indices[test_mask]),
        *((fold.train_indices, fold.validation_indices) for fold in folds),
    ]:
        assert not set(keys[train_indices]) & set(keys[held_out_indices])
        assert (
            not is_time_split
            or not len(held_out_indices)
            or keys[train_indices].max() < keys[held_out_indices].min()
        )
    held_out_indices = [row for fold in folds for row in fold.validation_indices]
    assert len(held_out_indices) == len(set(held_out_indices)) and all(
        len(fold.train_indices) and len(fold.validation_indices) for fold in folds
    )


def test_a_repeating_identifier_in_the_recipe_splits_by_group():
    project = make_project(
        make_customers(200) | {"who": [f"p{index % 50}" for index in range(200)]}
    )
    recipe = replace(project.recipe, group_column="who", excluded_columns={"who": "group"})
    _dataset, split = replace(project, recipe=recipe).prepare_data()
    assert split.config.method is SplitMethod.GROUP
    assert not set(split.test_indices % 50) & set(split.train_indices % 50)


def test_tiny_table_has_no_test_set_and_fewer_folds_with_findings():
    _dataset, split = prepare_split({"x": np.arange(20) * 0.5, "outcome": ["a"] * 17 + ["b"] * 3})
    assert (len(split.test_indices), len(split.folds)) == (0, 3)
    assert [finding.message for finding in split.findings] == [
        "With only 20 rows, none are locked: every row is needed for learning.",
        "Only 3 training rows are “b”, so there are 3 folds, not 5.",
    ]


@pytest.mark.parametrize(
    ("config_fields", "expected_message"),
    [
        ({"test_fraction": 0.9}, "test share"),
        ({"fold_count": 1}, "number of folds"),
        ({"method": SplitMethod.GROUP}, "Choose the column"),
        ({"method": SplitMethod.GROUP, "column": "plans"}, "Did you mean “plan”"),
        ({"method": SplitMethod.TIME, "column": "plan"}, "neither dates nor numbers"),
    ],
)
def test_invalid_split_config_raises_with_the_cause(config_fields, expected_message):
    with pytest.raises(UserError, match=expected_message):
        prepare_split(make_customers(100), **config_fields)


def test_class_with_one_row_raises_with_its_label():
    with pytest.raises(UserError, match="“b” has 1"):
        prepare_split({"x": np.arange(20) * 0.5, "outcome": ["a"] * 19 + ["b"]})


def test_external_test_set_ignores_column_order_and_letter_case():
    test_columns = make_customers(60, seed=1, has_missing=False)
    uppercase_columns = {name.upper(): test_columns[name] for name in reversed(test_columns)}
    uppercase_columns["PLAN"] = [category.upper() for category in test_columns["plan"]]
    dataset, split = prepare_split(
        make_customers(100), test_table=build_table_from_columns(uppercase_columns)
    )
    assert split.test_indices.tolist() == list(range(100, 160))
    plans = [dataset.features[2].labels[int(code)] for code in dataset.x[100:, 2]]
    assert plans == test_columns["plan"].tolist()
    assert dataset.x[100:, 0].tolist() == test_columns["age"].tolist()


def test_external_test_set_without_a_required_column_raises_with_its_name():
    test_columns = make_customers(60, seed=1)
    del test_columns["spend"]
    with pytest.raises(UserError, match="no column “spend”"):
        prepare_split(make_customers(100), test_table=build_table_from_columns(test_columns))


@pytest.mark.parametrize("config_fields", [{}, {"method": SplitMethod.TIME, "column": "noise"}])
def test_split_diagram_counts_the_rows_of_each_fold(config_fields):
    dataset, split = prepare_split(make_customers(300), **config_fields)
    *folds, final_row = build_split_diagram(dataset, split)
    actual_counts = [
        (diagram_row.count_rows(SplitRole.TRAIN), diagram_row.count_rows(SplitRole.VALIDATION))
        for diagram_row in folds
    ]
    assert actual_counts == [
        (len(fold.train_indices), len(fold.validation_indices)) for fold in split.folds
    ]
    assert all(
        sum(row_count for _role, row_count in diagram_row.segments) == 300
        for diagram_row in (*folds, final_row)
    )
    assert final_row.count_rows(SplitRole.TEST) == len(split.test_indices)
