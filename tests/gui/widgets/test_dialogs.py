from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from gui.widgets import dialogs

FILE_TYPES = {"Workbook": [".xlsx"], "CSV": [".csv"]}


def stub_save_dialog(monkeypatch, path, suggested_paths=None):
    def get_save_file_name(_parent, _title, suggested_path, _filters):
        if suggested_paths is not None:
            suggested_paths.append(suggested_path)
        return str(path), "CSV (*.csv)"

    monkeypatch.setattr(QFileDialog, "getSaveFileName", get_save_file_name)


def schedule_button_click(text):
    def click_button():
        buttons = QApplication.activeModalWidget().buttons()
        next(button for button in buttons if button.text() == text).click()

    QTimer.singleShot(0, click_button)


def test_selected_suffix_is_appended_and_the_directory_is_reused(monkeypatch, tmp_path):
    parent, suggested_paths = QWidget(), []
    stub_save_dialog(monkeypatch, tmp_path / "rows v1.2", suggested_paths)
    assert (
        dialogs.prompt_save_path(parent, "Save", "x.csv", FILE_TYPES) == tmp_path / "rows v1.2.csv"
    )
    dialogs.prompt_save_path(parent, "Save", "km/h.csv", FILE_TYPES)
    assert suggested_paths[1] == str(tmp_path / "km h.csv")


def test_appended_suffix_requires_confirmation_to_overwrite(monkeypatch, tmp_path):
    parent = QWidget()
    (tmp_path / "rows.csv").touch()
    stub_save_dialog(monkeypatch, tmp_path / "rows")
    schedule_button_click("Cancel")
    assert dialogs.prompt_save_path(parent, "Save", "x.csv", FILE_TYPES) is None
    schedule_button_click("Replace")
    assert dialogs.prompt_save_path(parent, "Save", "x.csv", FILE_TYPES) == tmp_path / "rows.csv"
