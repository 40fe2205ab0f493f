import pytest
from PySide6.QtCore import Qt

from gui.help_browser import HelpDialog
from gui.prediction_window import PredictionWindow
from gui.widgets.controls import Button
from tests.loan_factories import get_loan_project, make_loans, read_csv, save_csv

NEW_COLUMNS = make_loans(80, seed=1)


@pytest.fixture
def open_prediction_window(window, wait_until_idle, tmp_path):
    def open_with_columns(columns, delimiter=","):
        window.store.open_project(get_loan_project().select_model("logistic"))
        window.predict_file(save_csv(columns, tmp_path / "new.csv", delimiter))
        wait_until_idle()
        return window.findChild(PredictionWindow)

    return open_with_columns


def test_saved_file_matches_displayed_predictions(
    open_prediction_window, stub_dialogs, wait_until_idle, tmp_path
):
    dialog = open_prediction_window(
        {**NEW_COLUMNS, "home town": ["<b>Mars"] * 10 + NEW_COLUMNS["home town"][10:]}
    )
    assert any("“<b>Mars”" in notice.text for notice in dialog.inspector.finding_list.notices)
    assert "AUC" in dialog.inspector.metrics_label.text()
    assert ["home town", "10"] in [
        row[:2] for row in dialog.prediction_views.drift_table.get_cell_texts()
    ]
    dialog.reasons_checkbox.click()
    stub_dialogs(file=tmp_path / "s.csv")
    dialog.save_button.click()
    wait_until_idle()
    saved_columns = read_csv(tmp_path / "s.csv")
    assert saved_columns["prediction"] == [
        row[1] for row in dialog.prediction_views.row_table.get_cell_texts()[1:]
    ]
    assert "reason 3" in saved_columns and "band" not in saved_columns
    assert f"Flags {saved_columns['prediction'].count('yes')} of 80" in dialog.headline.text()


def test_a_cell_of_the_matrix_lists_its_rows(open_prediction_window):
    views = open_prediction_window(NEW_COLUMNS).prediction_views
    views.matrix_grid.cell_selected.emit(0, 1)
    header, *rows = views.cell_row_table.get_cell_texts()
    target_index = header.index("late")
    false_negative_rows = [
        row
        for row in views.row_table.get_cell_texts()[1:]
        if (row[target_index], row[1]) == ("yes", "no")
    ]
    assert rows == false_negative_rows != []


def test_a_renamed_column_is_mapped_before_anything_can_be_saved(
    open_prediction_window, wait_until_idle
):
    dialog = open_prediction_window(
        {name.replace("home town", "town"): NEW_COLUMNS[name] for name in NEW_COLUMNS}
    )
    assert "“home town”" in dialog.headline.text() and not dialog.save_button.isEnabled()
    assert dialog.mapping_view.column_combos["home town"].get_value() == "town"
    dialog.mapping_view.accept_button.click()
    wait_until_idle()
    assert dialog.save_button.isEnabled() and "of 80 rows" in dialog.headline.text()


def test_input_file_is_never_overwritten(
    open_prediction_window, stub_dialogs, wait_until_idle, tmp_path
):
    dialog = open_prediction_window(NEW_COLUMNS)
    stub_dialogs(file=tmp_path / "new.csv")
    dialog.save_button.click()
    wait_until_idle()
    assert "never written over" in dialog.notice.text
    assert "prediction" not in read_csv(tmp_path / "new.csv")


def test_output_keeps_the_delimiter_and_decimal_separator_of_the_input(
    open_prediction_window, stub_dialogs, wait_until_idle, tmp_path
):
    incomes = [str(income or "").replace(".", ",") for income in NEW_COLUMNS["income"]]
    dialog = open_prediction_window({**NEW_COLUMNS, "income": incomes}, ";")
    stub_dialogs(file=tmp_path / "s.csv")
    dialog.save_button.click()
    wait_until_idle()
    saved_columns = read_csv(tmp_path / "s.csv", ";")
    assert saved_columns["income"] == incomes and saved_columns["p(yes)"][0].startswith("0,")


def test_ambiguous_date_order_can_be_resolved(open_prediction_window, wait_until_idle):
    dialog = open_prediction_window({**NEW_COLUMNS, "opened": ["03/04/2024"] * 80})
    next(button for button in dialog.findChildren(Button) if button.text() == "Month first").click()
    wait_until_idle()
    assert any("“March”" in notice.text for notice in dialog.inspector.finding_list.notices)


def test_unreadable_file_clears_previous_predictions(
    open_prediction_window, wait_until_idle, tmp_path
):
    dialog = open_prediction_window(NEW_COLUMNS)
    (tmp_path / "empty.csv").touch()
    dialog.load_file(tmp_path / "empty.csv")
    wait_until_idle()
    assert "empty" in dialog.notice.text
    assert not dialog.save_button.isEnabled() and not dialog.prediction_views.isVisible()


def test_f1_opens_the_prediction_help_topic(open_prediction_window, qtbot):
    dialog = open_prediction_window(NEW_COLUMNS)
    dialog.activateWindow()
    qtbot.waitUntil(dialog.isActiveWindow)
    qtbot.keyClick(dialog, Qt.Key.Key_F1)
    assert dialog.findChild(HelpDialog).current_topic == "scoring"


def test_test_set_rows_get_predictions_but_no_metrics(open_prediction_window):
    row_indices = get_loan_project().dataset.table_row_indices[
        get_loan_project().result.test_indices
    ]
    dialog = open_prediction_window(
        {name: [cells[row] for row in row_indices] for name, cells in make_loans().items()}
    )
    assert f"{len(row_indices)} rows are not counted" in dialog.inspector.metrics_label.text()
    assert "AUC" not in dialog.inspector.metrics_label.text()
    assert len(dialog.prediction_views.row_table.get_cell_texts()) == len(row_indices) + 1
