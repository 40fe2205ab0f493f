import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from core.errors import UserError
from core.evaluation.task_registry import get_task
from core.io.loader import read_table, read_text
from core.io.reparse import reparse_table
from core.preprocessing import column_steps as steps
from core.preprocessing.cleaned_export import export_cleaned
from core.preprocessing.dataset import prepare_dataset
from core.preprocessing.duplicates import find_duplicate_groups
from core.preprocessing.features import (
    CategoricalEncoding,
    ImputationStrategy,
    build_feature_matrix,
)
from core.preprocessing.recipe import ExclusionReason, Recipe
from core.preprocessing.recipe_edits import RemoveStep
from core.preprocessing.row_filters import (
    DropCategories,
    DropDuplicates,
    DropMissingRows,
    KeepCategories,
    KeepRange,
)
from core.preprocessing.target_steps import BinTarget, OneVsRest
from core.preprocessing.transforms import FeatureTransform

CSV_TEXT = """id,age,size,joined,left on,y
A,20,small,2024-01-01,2024-01-11,no
B,999,big,2024-02-06,2024-03-06,yes
C,,medium,2024-03-10,,no
D,40,,2024-12-31 18:00,2025-01-01,maybe
E,20,small,2024-01-01,2024-01-11,no
F,60,huge,2024-06-01,2024-06-01,
"""
TABLE = read_text(CSV_TEXT)
NAN = np.nan


def make_recipe(*edits, target_name="y"):
    recipe = Recipe(target_name, excluded_columns={"id": ExclusionReason.IDENTIFIER})
    for edit in edits:
        recipe = edit.apply_to_recipe(recipe)
    return recipe


def make_dataset(*edits, target_name="y"):
    return prepare_dataset(TABLE, make_recipe(*edits, target_name=target_name), get_task)


def get_feature_values(dataset, name):
    (index,) = (index for index, feature in enumerate(dataset.features) if feature.name == name)
    labels, values = dataset.features[index].labels, dataset.x[:, index]
    return [
        None if np.isnan(value) else labels[int(value)] if labels else value for value in values
    ]


def test_missing_targets_are_dropped_and_the_rarest_class_is_positive():
    dataset = make_dataset()
    assert list(dataset.table_row_indices) == [0, 1, 2, 3, 4]
    assert (dataset.classes, dataset.classes[dataset.positive_class]) == (
        ("maybe", "no", "yes"),
        "yes",
    )


def test_class_labels_keep_their_raw_values_and_match_new_data():
    target_encoding = prepare_dataset(
        read_text("x,y\n1,1.0\n2,0.0\n3,0.0\n"), Recipe("y"), get_task
    ).target_encoding
    assert target_encoding.classes == ("0.0", "1.0")
    assert list(target_encoding.encode_new_data(read_text("x;Y\n1;1\n2;0,0\n3;7\n4;\n"))) == [
        1,
        0,
        -1,
        -1,
    ]
    assert target_encoding.encode_new_data(read_text("x\n1\n")) is None


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("x,y\n1,only\n2,only\n", "“only” in every row"),
        ("x,y\n1,\n2,\n", "blank in every row"),
        ("y\na\nb\n", "no column to learn from"),
        ("x,y\n" + "".join(f"1,{index}.5\n" for index in range(40)), "40 different values.*bands"),
        ("x,y\n" + "".join(f"1,n{index}x\n" for index in range(140)), "too many to be classes"),
    ],
)
def test_untrainable_table_raises_with_the_cause(text, expected_message):
    with pytest.raises(UserError, match=expected_message):
        prepare_dataset(read_text(text), Recipe("y"), get_task)


def test_missing_code_is_included_in_the_indicator_and_the_count():
    dataset = make_dataset(steps.TreatAsMissing("age", (999.0,)), steps.AddMissingIndicator("age"))
    assert get_feature_values(dataset, "age") == [20, None, None, 40, 20]
    assert get_feature_values(dataset, "age is blank") == ["No", "Yes", "Yes", "No", "No"]
    assert "(1 row)" in dataset.step_descriptions[0] and "(2 rows)" in dataset.step_descriptions[1]


def test_fitted_steps_are_deferred_to_the_folds():
    age_steps = (
        steps.ImputeMissing("age", ImputationStrategy.MEDIAN),
        steps.ClipOutliers("age", 0.05),
    )
    dataset = make_dataset(
        *age_steps,
        steps.GroupInfrequent("size", 2),
        steps.SetEncoding("size", CategoricalEncoding.TARGET),
    )
    age, size = dataset.features[:2]
    assert_array_equal(dataset.x, make_dataset().x)
    assert (age.imputation, age.clip_quantile, size.min_frequency, size.encoding) == (
        ImputationStrategy.MEDIAN,
        0.05,
        2,
        "target",
    )


def test_category_merge_missing_and_order_steps_apply_to_new_data():
    dataset = make_dataset(
        steps.ImputeMissing("size", ImputationStrategy.CONSTANT, "small"),
        steps.MergeCategories("size", ("big", "huge"), "large"),
        steps.TreatAsMissing("size", ("medium",)),
        steps.SetCategoryOrder("size", ("small", "large")),
    )
    size = dataset.features[1]
    assert (size.labels, size.fill_value, size.encoding) == (
        ("small", "large"),
        0,
        CategoricalEncoding.ORDINAL,
    )
    new_table = reparse_table(
        read_text("size,n\nHUGE,1\nmedium,1\nsmall,1\ntiny,1\n"),
        {"size": size.sources[0].parse_spec},
    )
    assert_array_equal(build_feature_matrix([size], new_table)[:, 0], [1, NAN, 0, NAN])


def test_dates_become_parts_and_days_between():
    dataset = make_dataset(
        steps.ExtractDateParts("joined", (FeatureTransform.MONTH, FeatureTransform.WEEKDAY)),
        steps.AddDaysBetween("joined", "left on"),
    )
    assert get_feature_values(dataset, "joined (month)")[:4] == [
        "January",
        "February",
        "March",
        "December",
    ]
    assert get_feature_values(dataset, "joined (weekday)")[:3] == ["Monday", "Tuesday", "Sunday"]
    assert get_feature_values(dataset, "Days from joined to left on") == [10, 29, None, 1, 10]


def test_days_between_does_not_use_a_leaking_column():
    step = steps.AddDaysBetween("joined", "left on")
    dataset = prepare_dataset(
        TABLE,
        Recipe("y", excluded_columns={"left on": ExclusionReason.LEAK}, steps=(step,)),
        get_task,
    )
    assert "left on" not in {
        source.name for feature in dataset.features for source in feature.sources
    }


@pytest.mark.parametrize(
    ("step", "expected_indices", "expected_count_text"),
    [
        (DropMissingRows("age"), [0, 1, 3, 4], "1 row"),
        (DropCategories("size", ("small",)), [1, 2, 3], "2 rows"),
        (KeepCategories("size", ("small", "big")), [0, 1, 4], "3 rows"),
        (KeepRange("age", 20, 40), [0, 2, 3, 4], "2 rows"),
        (KeepRange("joined", 19_759, 20_088), [1, 2, 3], "2 rows"),
        (DropDuplicates(), [0, 1, 2, 3], "1 row"),
    ],
)
def test_rows_are_filtered_and_counted(step, expected_indices, expected_count_text):
    dataset = make_dataset(step)
    assert (
        list(dataset.table_row_indices) == expected_indices
        and expected_count_text in dataset.step_descriptions[0]
    )
    assert len(make_dataset(step, RemoveStep(step)).y) == 5


def test_classes_can_be_merged_or_encoded_one_vs_rest():
    assert make_dataset(steps.MergeCategories("y", ("yes", "maybe"), "open")).classes == (
        "open",
        "no",
    )
    dataset = make_dataset(OneVsRest.from_label("y", "no"))
    assert (dataset.classes, dataset.positive_class) == (("Not no", "no"), 1)
    assert list(
        dataset.target_encoding.encode_new_data(read_text("y,x\nNO,1\nnever seen,1\n,1\n"))
    ) == [
        1,
        0,
        -1,
    ]


def test_target_bins_include_their_lower_edge():
    dataset = make_dataset(BinTarget.from_edges("age", [60, 40]), target_name="age")
    assert dataset.classes == ("Under 40", "40 to under 60", "60 or more")
    assert list(dataset.y) == [0, 2, 1, 0, 2]


def test_cleaned_table_is_exported_and_never_overwrites_its_source(tmp_path):
    (source_path := tmp_path / "t.csv").write_text(CSV_TEXT)
    table = read_table(source_path)
    edits = (
        steps.TreatAsMissing("age", (999.0,)),
        steps.ImputeMissing("age", ImputationStrategy.MEDIAN),
    )
    recipe = make_recipe(*edits, steps.GroupInfrequent("size", 2))
    assert export_cleaned(tmp_path / "out.csv", table, recipe, get_task) == 5
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["age"], row["size"], row["y"]) for row in rows[:2]] == [
        ("A", "20", "small", "no"),
        ("B", "20", "(rare answers)", "yes"),
    ]
    with pytest.raises(UserError, match="never written over"):
        export_cleaned(source_path, table, recipe, get_task)


def test_duplicates_with_missing_values_share_a_group_id():
    x = np.random.default_rng(0).normal(size=(300, 4))
    x[::5, 0] = NAN
    group_ids = find_duplicate_groups(np.vstack([x, x[:50]]).T)
    assert list(group_ids[300:]) == list(group_ids[:50]) and len(set(group_ids)) == 300
    assert find_duplicate_groups(x.T) is None


def test_coincidentally_equal_rows_are_not_duplicates():
    rng = np.random.default_rng(0)
    assert find_duplicate_groups(rng.integers(0, 3, (2000, 4)).astype(float).T) is None
    # Rows of 12 correlated columns are equal far more often than those of independent columns.
    correlated_columns = rng.integers(0, 40, (2000, 1)) + (rng.random((2000, 12)) < 0.5) * (
        np.arange(12) < 6
    )
    assert (
        find_duplicate_groups(
            np.column_stack([correlated_columns, rng.integers(0, 2, 2000)]).astype(float).T
        )
        is None
    )
