import pandas as pd
import pytest
from PySide6.QtCore import Qt

from core.data_checks.runner import make_default_recipe
from core.io.loader import build_table_from_columns
from core.project.project import Project
from core.splitting.split_config import SplitMethod
from core.splitting.split_diagram import SplitRole
from gui.widgets.controls import Button
from tests.dependent_tables import make_drifting_rows, make_near_duplicates, make_sensor_series
from tests.factories import make_customers, make_project


def test_editing_test_size_and_fold_count_redraws_the_split(
    window, show_page, wait_until_idle, qtbot
):
    page = show_page("split", make_project(make_customers(400)))
    assert page.headline.text().startswith("320 rows train and validate the models. 80 stay")
    for control, text in ((page.test_size_field, "25"), (page.fold_count_field, "3")):
        control.selectAll()
        qtbot.keyClicks(control, text)
        qtbot.keyClick(control, Qt.Key.Key_Return)
    wait_until_idle()
    assert [row.count_rows(SplitRole.VALIDATION) for row in page.diagram.diagram_rows] == [
        100,
        100,
        100,
        0,
    ]
    assert page.summary == "3 folds; 25% locked"


def test_group_split_shows_an_inline_error_until_a_column_is_selected(
    window, show_page, wait_until_idle
):
    page = show_page("split", make_project(make_customers(400)))
    page.method_combo.select_value(SplitMethod.GROUP)
    assert wait_until_idle().error_message == "Choose the column to split by."
    assert not window.wizard.next_button.isEnabled() and not page.diagram.diagram_rows
    page.column_combo.select_value("age")
    assert not wait_until_idle().error_message and window.wizard.next_button.isEnabled()
    window.store.undo_change()
    window.store.undo_change()
    assert (
        not wait_until_idle().error_message and page.method_combo.get_value() is SplitMethod.RANDOM
    )


def test_external_file_becomes_the_test_set(
    window, show_page, wait_until_idle, stub_dialogs, tmp_path
):
    pd.DataFrame(make_customers(70, seed=1)).to_csv(tmp_path / "later.csv", index=False)
    page = show_page("split", make_project(make_customers(400)))
    stub_dialogs(file=tmp_path / "later.csv")
    page.test_file_button.click()
    assert wait_until_idle().diagram.diagram_rows[-1].segments == (
        (SplitRole.TRAIN, 400),
        (SplitRole.TEST, 70),
    )
    page.test_file_button.click()
    assert wait_until_idle().diagram.diagram_rows[-1].count_rows(SplitRole.TEST) == 80


@pytest.mark.parametrize(
    ("columns", "expected_method"),
    [
        (make_sensor_series(400), SplitMethod.BLOCK),
        (make_near_duplicates(150)[0], SplitMethod.GROUP),
        (make_drifting_rows(1000), SplitMethod.TIME),
    ],
)
def test_finding_button_toggles_between_random_and_recommended_split(
    show_page, wait_until_idle, columns, expected_method
):
    table = build_table_from_columns(columns)
    page = show_page("split", Project(table, make_default_recipe(table, "y")))
    methods = [page.method_combo.get_value()]
    for _click in range(2):
        (button,) = [
            child for notice in page.finding_list.notices for child in notice.findChildren(Button)
        ]
        button.click()
        methods.append(wait_until_idle().method_combo.get_value())
    assert methods == [expected_method, SplitMethod.RANDOM, expected_method]
    assert not page.error_message
