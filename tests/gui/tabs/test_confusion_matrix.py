import csv

from PySide6.QtCore import Qt

from gui.widgets.rows_window import RowsWindow
from tests.inspection_factories import get_trained_project


def test_a_click_on_a_cell_lists_its_rows_which_can_be_saved_and_opened(
    qtbot, window, show_page, wait_until_idle, stub_dialogs, tmp_path
):
    project = get_trained_project().select_model("logistic")
    page = show_page("matrix", project)
    qtbot.mouseClick(
        page.grid, Qt.MouseButton.LeftButton, pos=page.grid.get_cell_rect(0, 1).center().toPoint()
    )
    predictions = project.evaluation_predictions
    is_false_negative = (predictions.y_true == 1) & (
        predictions.probabilities[:, 1] < project.decision_rule.threshold
    )
    row_numbers = [
        str(row_index + 2)
        for row_index in predictions.row_indices[is_false_negative][
            predictions.probabilities[is_false_negative, 1].argsort()
        ]
    ]
    assert [row[0] for row in wait_until_idle().table.get_cell_texts()[1:]] == row_numbers
    page.open_rows_button.click()
    stub_dialogs(file=tmp_path / "missed.csv")
    window.findChild(RowsWindow).save_button.click()
    wait_until_idle()
    with (tmp_path / "missed.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert [row["outcome"] for row in csv.DictReader(stream)] == ["c1"] * len(row_numbers)
    page.table.row_activated.emit(int(row_numbers[0]) - 2)
    assert wait_until_idle().headline.text().startswith(f"Row {row_numbers[0]} ")


def test_normalized_rows_or_columns_sum_to_one(show_page):
    page = show_page("matrix", get_trained_project(3))
    page.normalize_selector.select_value(1)
    assert [round(sum(row[1:]), 9) for row in page.grid.get_data()[1:]] == [1, 1, 1]
    page.normalize_selector.select_value(0)
    assert round(sum(row[1] for row in page.grid.get_data()[1:]), 9) == 1


def test_subgroups_cover_every_row_including_missing_values(show_page, wait_until_idle):
    page = show_page("matrix", get_trained_project())
    page.detail_selector.select_value("groups")
    header, *groups = wait_until_idle().table.get_cell_texts()
    assert header[:3] == ["plan", "Rows", "Found"]
    assert {group[0] for group in groups} == {"basic", "plus", "pro", "trial", "(blank)"}
    assert sum(int(group[1]) for group in groups) == 240
    assert sum(int(group[2]) for group in groups) == page.grid.counts[0, 0]
