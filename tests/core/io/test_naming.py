"""Tests of user-supplied column names for files without a header."""

from dataclasses import replace

import pytest

from core.data_checks.runner import make_default_recipe, update_recipe_after_reload
from core.errors import UserError
from core.io.column_names import format_name_list, parse_name_list
from core.io.loader import read_table, reload_table
from core.io.reparse import change_column_type
from core.io.table import ColumnType
from core.persistence.project_file import load_project
from core.prediction.retraining import retrain_project
from core.preprocessing.column_steps import ImputeMissing
from core.preprocessing.features import ImputationStrategy
from core.preprocessing.recipe_edits import ExcludeColumn
from main import main
from tests.loan_factories import make_loans, read_csv, save_csv


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("age, , home town,", ("age", "", "home town")),
        ("年龄，收入", ("年龄", "收入")),
        ("age\tweight, kg\r\n", ("age", "weight, kg")),
        ("age\r\nweight, kg\r\n", ("age", "weight, kg")),
        (" ", ()),
    ],
)
def test_name_list_accepts_commas_tabs_and_newlines(text, names):
    assert parse_name_list(text) == names == parse_name_list(format_name_list(names))


def test_unnamed_columns_keep_their_default_names(load_content):
    table = load_content("1,a,x,5\n2,b,y,6\n", names=("age", "", "Age"))
    assert table.names == ("age", "Column 2", "Age (2)", "Column 4") and table.row_count == 2


def test_too_many_names_are_rejected(load_content):
    with pytest.raises(UserError, match=r"more names \(3\) than columns in my table.csv \(2\)"):
        load_content("1,a\n2,b\n", names=("a", "b", "c"))


def test_new_data_is_matched_by_position_without_header_and_by_name_with_header(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    new_columns = make_loans(120, seed=1)
    for name, columns in (("first.csv", make_loans()), ("later.csv", new_columns)):
        lines = save_csv(columns, tmp_path / name).read_bytes().splitlines(keepends=True)
        (tmp_path / name).write_bytes(b"".join(lines[1:]))
    save_csv(dict(reversed(new_columns.items())), tmp_path / "headed.csv")
    train_argv = ["train", "first.csv", "--names", ",".join(new_columns), "--target", "late"]
    assert main([*train_argv, "--model", "logistic", "--out", "p.branchwise"]) == 0
    for name in ("later", "headed"):
        assert main(["predict", "p.branchwise", f"{name}.csv", "--out", f"{name}-s.csv"]) == 0
    assert (
        read_csv(tmp_path / "later-s.csv")["p(yes)"]
        == read_csv(tmp_path / "headed-s.csv")["p(yes)"]
    )

    project, table = load_project("p.branchwise"), read_table("later.csv")
    assert (
        retrain_project(project, table).updated_project.table["age"].values.tolist()
        == new_columns["age"]
    )
    project_with_test_table = replace(
        project, split_config=replace(project.split_config, test_table=table)
    )
    dataset, split = project_with_test_table.prepare_data()
    assert dataset.x[split.test_indices, 0].tolist() == new_columns["age"]


def test_recipe_follows_renamed_and_swapped_column_names(load_content):
    rows = [f"{n % 7},{n % 5}.5,{n * n % 11},{'ab'[n % 3 == 0]}" for n in range(60)]
    table = change_column_type(load_content("\n".join(rows)), "Column 1", ColumnType.CATEGORY)
    recipe = make_default_recipe(table, "Column 4")
    for edit in (ImputeMissing("Column 2", ImputationStrategy.MEAN), ExcludeColumn("Column 3")):
        recipe = edit.apply_to_recipe(recipe)
    for names in (("ward", "dose", "day", "ill"), ("dose", "ward", "ill", "day")):
        previous_table, table = table, reload_table(table, replace(table.options, names=names))
        recipe = update_recipe_after_reload(recipe, previous_table, table)
        assert [column.column_type for column in table.columns[:2]] == [
            ColumnType.CATEGORY,
            ColumnType.NUMBER,
        ]
        assert recipe.steps == (ImputeMissing(names[1], ImputationStrategy.MEAN),)
        assert (recipe.excluded_columns, recipe.target_name) == ({names[2]: "chosen"}, names[3])


def test_recipe_matches_by_name_when_file_columns_are_reordered(load_content):
    table = load_content("a,b,y\n" + "1,2,no\n3,5,yes\n1,4,yes\n" * 9)
    recipe = ExcludeColumn("a").apply_to_recipe(make_default_recipe(table, "y"))
    reordered_table = load_content("b,a,y\n" + "2,1,no\n5,3,yes\n4,1,yes\n2,3,yes\n" * 9)
    assert update_recipe_after_reload(recipe, table, reordered_table).excluded_columns == {
        "a": "chosen"
    }
