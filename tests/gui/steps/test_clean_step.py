from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QPushButton

from core.data_checks.runner import make_default_recipe
from core.evaluation.task_registry import get_task
from core.io.loader import build_table_from_columns, read_table
from core.io.table import ColumnType
from core.persistence.project_file import load_project, save_project
from core.preprocessing import column_steps as steps
from core.preprocessing.dataset import prepare_dataset
from core.preprocessing.features import CategoricalEncoding, ImputationStrategy
from core.preprocessing.recipe_edits import ExcludeColumn
from core.project.project import Project

ROW_COUNT = 300
rng = np.random.default_rng(0)
IS_POSITIVE = np.arange(ROW_COUNT) % 4 == 0
JOIN_DATES = np.datetime64("2022-01-01") + rng.integers(0, 700, ROW_COUNT)
TABLE = build_table_from_columns(
    {
        "id": range(ROW_COUNT),
        "age": [None] * 10 + [*rng.integers(18, 80, ROW_COUNT - 10)],
        "plan": rng.choice(["basic", "plus", "pro"], ROW_COUNT),
        "joined": JOIN_DATES.astype(str),
        "seen": (JOIN_DATES + 30).astype(str),
        "refund": np.where(IS_POSITIVE, rng.random(ROW_COUNT), np.nan),
        "left": np.where(IS_POSITIVE, "yes", "no"),
    }
)


@pytest.fixture
def page(show_page):
    recipe = replace(make_default_recipe(TABLE, "left"), known_before_target={"refund": False})
    return show_page("clean", Project(TABLE, recipe))


@pytest.fixture
def click_column(page, qtbot):
    def click_cell(name, column_index=1):
        cell_rect = page.column_list.visualRect(
            page.column_list.model().index(TABLE.names.index(name), column_index)
        )
        qtbot.mouseClick(
            page.column_list.viewport(), Qt.MouseButton.LeftButton, pos=cell_rect.center()
        )
        return page.panels.column_editor

    return click_cell


@pytest.fixture
def enter_text(qtbot, wait_until_idle):
    def type_and_submit(line_edit, text):
        line_edit.selectAll()
        qtbot.keyClicks(line_edit, text)
        qtbot.keyClick(line_edit, Qt.Key.Key_Return)
        wait_until_idle()

    return type_and_submit


def prepare_current_dataset(window):
    return prepare_dataset(window.store.project.table, window.store.project.recipe, get_task)


def click_button(page, text):
    next(
        button
        for button in page.findChildren(QPushButton)
        if button.text().startswith(text) and button.isVisible()
    ).click()


def test_next_requires_a_target_and_a_resolved_leakage_prompt(window, show_page, wait_until_idle):
    page = show_page("clean", Project(TABLE))
    assert page.blocking_reason == "Choose the column to predict."
    click_button(page, "left: ")
    assert wait_until_idle().headline.text().startswith("75 of 300 rows (25%) have left = yes.")
    descriptions = {row[1]: row[-1] for row in page.column_list.get_cell_texts()}
    assert (descriptions["id"], descriptions["refund"]) == (
        "A row number",
        "Known before the outcome?",
    )
    assert not window.wizard.next_button.isEnabled()
    click_button(page, "No, leave it out")
    wait_until_idle()
    assert window.wizard.next_button.isEnabled()
    assert window.store.project.recipe.known_before_target == {"refund": False}
    window.store.undo_change()
    assert "question" in wait_until_idle().blocking_reason


def test_columns_are_toggled_by_mouse_and_by_keyboard(
    window, page, click_column, wait_until_idle, qtbot
):
    click_column("age", column_index=0)
    assert (
        wait_until_idle().column_list.get_cell_texts()[2][0] == "No"
        and "age" in window.store.project.recipe.excluded_columns
    )
    click_column("id")
    qtbot.keyClick(page.column_list, Qt.Key.Key_Space)
    wait_until_idle()
    assert prepare_current_dataset(window).features[0].name == "id"


def test_positive_class_can_be_changed_and_columns_filtered(page, wait_until_idle):
    page.positive_class_combo.select_value("no")
    assert wait_until_idle().headline.text().startswith("225 of 300 rows")
    page.search_edit.setText("PL")
    assert [row[1] for row in page.column_list.get_cell_texts()[1:]] == ["plan"]


def test_numeric_cleaning_steps_are_listed_with_counts_and_undone(
    window, page, click_column, wait_until_idle, enter_text
):
    editor = click_column("age")
    assert sum(sum(row[1:]) for row in editor.chart.get_data()[1:]) == ROW_COUNT
    editor.imputation_combo.select_value(ImputationStrategy.CONSTANT)
    wait_until_idle()
    enter_text(editor.fill_value_edit, "42")
    editor.indicator_checkbox.click()
    editor.clip_combo.select_value(0.05)
    enter_text(editor.max_value_edit, "old")
    assert editor.notice.text == "“old” is not a number."
    enter_text(editor.max_value_edit, "60")
    age_feature, missing_indicator = prepare_current_dataset(window).features[:2]
    assert (age_feature.fill_value, age_feature.clip_quantile, missing_indicator.name) == (
        42,
        0.05,
        "age is blank",
    )
    assert np.nanmax(prepare_current_dataset(window).x[:, 0]) == 60
    assert page.review.changes[0] == "Fill the blanks in “age” with 42 (10 rows)."
    page.panels.panel_selector.select_value("steps")
    page.panels.undo_buttons[-1].click()
    assert (
        len(wait_until_idle().panels.undo_buttons) == 3
        and len(prepare_current_dataset(window).y) == ROW_COUNT
    )


def test_categories_are_renamed_and_ordered(window, click_column, wait_until_idle, enter_text):
    category_editor = click_column("plan").category_editor
    category_editor.category_table.selectRow(2)
    enter_text(category_editor.name_edit, "top")
    category_editor.category_table.selectRow(2)
    category_editor.populate_menu(menu := QMenu(category_editor))
    menu.actions()[0].trigger()
    wait_until_idle()
    plan_feature = prepare_current_dataset(window).features[1]
    assert (plan_feature.labels, plan_feature.encoding) == (
        ("basic", "top", "plus"),
        CategoricalEncoding.ORDINAL,
    )
    assert category_editor.selected_categories == ("top",)


def test_date_column_yields_checked_parts_and_day_difference(window, click_column, wait_until_idle):
    editor = click_column("joined")
    editor.date_part_checkboxes[2].click()
    wait_until_idle()
    editor.end_date_combo.select_value("seen")
    wait_until_idle()
    names = [
        feature.name
        for feature in prepare_current_dataset(window).features
        if "joined" in feature.name
    ]
    assert names == ["joined (month)", "Days from joined to seen"]


@pytest.mark.parametrize(
    ("name", "column_type"), [("id", ColumnType.CATEGORY), ("age", ColumnType.CATEGORY)]
)
def test_excluded_column_stays_excluded_when_its_type_changes(
    window, page, click_column, wait_until_idle, name, column_type
):
    page.apply_edit(ExcludeColumn("age"), "Leave out")
    wait_until_idle()
    click_column(name).type_combo.select_value(column_type)
    wait_until_idle()
    assert window.store.project.table[name].column_type is column_type
    assert name in window.store.project.recipe.excluded_columns


def test_column_type_changes_unless_no_cell_can_be_parsed(window, click_column, wait_until_idle):
    click_column("age").type_combo.select_value(ColumnType.CATEGORY)
    wait_until_idle()
    assert window.store.project.table["age"].column_type is ColumnType.CATEGORY
    click_column("plan").type_combo.select_value(ColumnType.NUMBER)
    assert (
        "No cell of “plan”" in wait_until_idle().error_message
        and wait_until_idle().panels.column_editor.type_combo.get_value() is ColumnType.CATEGORY
    )


def test_numeric_target_requires_bin_edges_which_are_saved(
    window, page, wait_until_idle, enter_text, tmp_path
):
    page.target_combo.select_value("age")
    assert (
        "Cut it into bands" in wait_until_idle().notice.text
        and page.panels.column_editor.bin_edges_edit.isVisible()
    )
    enter_text(page.panels.column_editor.bin_edges_edit, "40")
    assert (
        page.review.classes == ("Under 40", "40 or more") and window.wizard.next_button.isEnabled()
    )
    page.apply_edit(steps.TreatAsMissing("plan", ("pro",)), "Blank")
    wait_until_idle()
    save_project(window.store.project, tmp_path / "p.branchwise")
    assert load_project(tmp_path / "p.branchwise").recipe == window.store.project.recipe


def test_the_cleaned_table_is_exported(page, wait_until_idle, stub_dialogs, tmp_path):
    stub_dialogs(file=tmp_path / "out.xlsx")
    page.export_button.click()
    wait_until_idle()
    exported_table = read_table(tmp_path / "out.xlsx")
    assert exported_table.row_count == ROW_COUNT and "refund" not in exported_table.names
    assert exported_table["joined"].get_parsed_value(0) == str(JOIN_DATES[0])


def test_rare_class_offers_to_compare_balancing_methods(show_page, wait_until_idle):
    table = build_table_from_columns(
        {"age": TABLE["age"].values, "left": ["yes"] * 20 + ["no"] * 280}
    )
    page = show_page("clean", Project(table, make_default_recipe(table, "left")))
    for label, balancing in (("Compare ways of balancing", "compare"), ("No balancing", "none")):
        buttons = wait_until_idle().panels.finding_list.findChildren(QPushButton)
        next(button for button in buttons if button.text() == label and button.isVisible()).click()
        assert page.store.project.training_config.balancing == balancing
