from dataclasses import replace

import pytest
from PySide6.QtWidgets import QPushButton

from core.io.loader import read_table
from core.persistence.project_file import load_project, save_project
from gui.prediction_window import PredictionWindow
from gui.widgets.rows_window import RowsWindow
from tests.loan_factories import get_loan_project, make_loan_project, make_loans, save_csv


@pytest.fixture
def project_with_test_file(tmp_path):
    test_table = read_table(save_csv(make_loans(80, seed=1), tmp_path / "holdout.csv"))
    project = make_loan_project(make_loans(), "tree")
    return replace(
        project, split_config=replace(project.split_config, test_table=test_table)
    ).train_models()


def save_cleaned_table(window, show_page, _tmp_path):
    show_page("clean").export_button.click()
    return window.store.error_occurred


def save_predictions(window, show_page, tmp_path):
    window.predict_file(save_csv(make_loans(40, seed=2), tmp_path / "new.csv"))
    show_page("summary")
    dialog = window.findChild(PredictionWindow)
    dialog.save_button.click()
    return dialog.job.failed


def save_displayed_rows(window, show_page, _tmp_path):
    show_page("tree").node_inspector.show_node_rows()
    dialog = window.findChild(RowsWindow)
    dialog.save_button.click()
    return dialog.job.failed


@pytest.mark.parametrize("start_save", [save_cleaned_table, save_predictions, save_displayed_rows])
@pytest.mark.parametrize("name", ["holdout.csv", "LOANS.csv"])
def test_save_does_not_replace_test_file_or_moved_training_file(
    window,
    show_page,
    wait_until_idle,
    stub_dialogs,
    project_with_test_file,
    tmp_path,
    start_save,
    name,
):
    save_csv(make_loans(), tmp_path / "LOANS.csv")
    contents, errors = (tmp_path / name).read_bytes(), []
    show_page("summary", project_with_test_file)
    stub_dialogs(file=tmp_path / name)
    start_save(window, show_page, tmp_path).connect(errors.append)
    wait_until_idle()
    assert name in str(errors[0])
    assert (tmp_path / name).read_bytes() == contents


def test_export_does_not_replace_test_file(
    window, show_page, wait_until_idle, stub_dialogs, project_with_test_file, tmp_path
):
    contents, errors = (tmp_path / "holdout.csv").read_bytes(), []
    window.store.error_occurred.connect(errors.append)
    show_page("summary", project_with_test_file)
    stub_dialogs(file=tmp_path / "holdout.csv")
    (button,) = (child for child in window.findChildren(QPushButton) if child.text() == "Export")
    button.menu().aboutToShow.emit()
    next(action for action in button.menu().actions() if "CSV" in action.text()).trigger()
    wait_until_idle()
    assert "holdout.csv" in str(errors[0])
    assert (tmp_path / "holdout.csv").read_bytes() == contents


def test_model_only_file_does_not_replace_another_project(
    window, show_page, wait_until_idle, stub_dialogs, tmp_path
):
    path = tmp_path / "other.branchwise"
    save_project(get_loan_project("tree"), path)
    show_page("summary", get_loan_project("tree"))
    stub_dialogs(file=path)
    window.file_controller.save_model_only()
    wait_until_idle()
    assert load_project(path).table.row_count == 300
