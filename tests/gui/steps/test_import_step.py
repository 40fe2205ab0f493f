import pandas as pd
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPushButton

from core.data_checks.runner import make_default_recipe
from core.splitting.split_config import DataSplitConfig, SplitMethod
from gui.page_requests import ImportTextRequest


def click_button(page, text):
    next(
        button
        for button in page.findChildren(QPushButton)
        if button.text() == text and button.isVisible()
    ).click()


def import_file(wait_until_idle, stub_dialogs, path, content):
    path.write_bytes(content)
    stub_dialogs(file=path)
    wait_until_idle().welcome_panel.open_button.click()
    return wait_until_idle()


def test_preview_shows_parsed_and_raw_values(window, wait_until_idle, stub_dialogs, tmp_path):
    page = import_file(
        wait_until_idle,
        stub_dialogs,
        tmp_path / "t.csv",
        b"Title\n\ncost;who\n1,50 $;<b>\nn/a;Bo\n",
    )
    assert (
        page.headline.text() == "t.csv: 2 rows, 2 columns" and window.wizard.next_button.isEnabled()
    )
    assert page.preview.table_view.get_cell_texts()[1:] == [
        ["4", "1.5", "<b>"],
        ["5", "blank", "Bo"],
    ]
    page.preview.mode_selector.select_value(False)
    assert page.preview.table_view.get_cell_texts()[1] == ["4", "1,50 $", "<b>"]
    options_panel = page.options_panel
    assert (
        options_panel.separator.get_value(),
        options_panel.decimal.get_value(),
        options_panel.skip_above.value(),
    ) == (
        ";",
        ",",
        2,
    )


def test_import_option_can_be_changed_and_undone(window, wait_until_idle, stub_dialogs, tmp_path):
    page = import_file(wait_until_idle, stub_dialogs, tmp_path / "t.csv", b"a,b\n1,x\n2,y\n")
    page.options_panel.header.click()
    assert wait_until_idle().headline.text() == "t.csv: 3 rows, 2 columns"
    window.store.undo_change()
    assert (
        wait_until_idle().options_panel.header.isChecked()
        and window.store.project.table.row_count == 2
    )


def test_invalid_encoding_shows_an_error_and_keeps_the_table(
    window, wait_until_idle, stub_dialogs, tmp_path
):
    text = "prénom;ville\nHélène;Orléans\nFrançois;Besançon\n"
    page = import_file(wait_until_idle, stub_dialogs, tmp_path / "t.csv", text.encode("cp1252"))
    table, detected_encoding = window.store.project.table, page.options_panel.encoding.get_value()
    page.options_panel.encoding.select_value("utf-8")
    assert "cannot be read as utf-8" in wait_until_idle().error_message
    assert (
        window.store.project.table is table
        and page.options_panel.encoding.get_value() == detected_encoding
    )


def test_next_is_disabled_until_the_date_order_is_resolved(window, wait_until_idle):
    QGuiApplication.clipboard().setText("when\ty\n03/04/2024\ta\n05/06/2024\tb\n")
    wait_until_idle().welcome_panel.paste_button.click()
    assert (
        "question" in wait_until_idle().blocking_reason
        and not window.wizard.next_button.isEnabled()
    )
    click_button(wait_until_idle(), "Month first")
    wait_until_idle()
    assert window.store.project.table["when"].get_parsed_value(0) == "2024-03-04"
    assert window.wizard.next_button.isEnabled()


def test_empty_file_shows_an_inline_error(window, wait_until_idle, stub_dialogs, tmp_path):
    assert (
        import_file(wait_until_idle, stub_dialogs, tmp_path / "t.csv", b"").error_message
        == "t.csv is empty."
    )
    assert window.store.is_empty


def test_a_classroom_sample_opens_ready_for_id3(window, wait_until_idle):
    wait_until_idle().welcome_panel.sample_tiles["weather"].click()
    wait_until_idle()
    project = window.store.project
    assert (project.recipe.target_name, project.training_config.model_names) == ("play", ("id3",))
    assert project.split_config.test_fraction == 0


def test_a_wide_table_is_shown_fifty_columns_at_a_time(wait_until_idle):
    wait_until_idle().handle_request(
        ImportTextRequest(
            "\n".join(",".join(f"{prefix}{index}" for index in range(130)) for prefix in "c1")
        )
    )
    wait_until_idle().preview.page_combo.select_value(100)
    assert wait_until_idle().preview.table_view.get_cell_texts()[0][1:3] == [
        "c100\nNumber",
        "c101\nNumber",
    ]


def test_the_columns_of_a_file_without_a_header_can_be_named(
    window, wait_until_idle, stub_dialogs, tmp_path
):
    names_edit = import_file(
        wait_until_idle, stub_dialogs, tmp_path / "t.csv", b"1,x\n2,y\n3,x\n"
    ).options_panel.names_edit
    assert names_edit.isVisible()
    names_edit.setText("age, job, pay")
    names_edit.editingFinished.emit()
    assert "more names" in wait_until_idle().error_message and names_edit.text() == "age, job, pay"
    names_edit.setText("age, job")
    names_edit.editingFinished.emit()
    assert not wait_until_idle().error_message and window.store.project.table.names == (
        "age",
        "job",
    )
    window.store.undo_change()
    assert wait_until_idle().options_panel.names_edit.text() == ""


def test_naming_the_columns_keeps_the_target_and_the_split(
    window, wait_until_idle, stub_dialogs, tmp_path
):
    csv_text = "".join(f"{index},{index * 7 % 5},{index % 2}\n" for index in range(40))
    page = import_file(wait_until_idle, stub_dialogs, tmp_path / "t.csv", csv_text.encode())
    recipe = make_default_recipe(window.store.project.table, "Column 3")
    window.store.set_project(
        window.store.project.with_recipe(recipe).with_split_config(
            DataSplitConfig(SplitMethod.TIME, "Column 1")
        )
    )
    page.options_panel.names_edit.setText("day, dose, cured")
    page.options_panel.names_edit.editingFinished.emit()
    wait_until_idle()
    assert (window.store.project.recipe.target_name, window.store.project.split_config.column) == (
        "cured",
        "day",
    )


def test_header_rows_and_totals_have_controls(window, wait_until_idle, stub_dialogs, tmp_path):
    content = (
        b"who,Start,,End,\n,a,b,a,b\nAl,11,2,3,4\nBo,25,6,7,8\nCy,3,5,1,2\nTotal,39,13,11,14\n"
    )
    page = import_file(wait_until_idle, stub_dialogs, tmp_path / "t.csv", content)
    assert (page.options_panel.header_rows.value(), window.store.project.table.row_count) == (2, 3)
    page.options_panel.keep_totals.click()
    wait_until_idle().options_panel.header_rows.setValue(1)
    assert wait_until_idle().options_panel.keep_totals.isChecked()
    assert window.store.project.table.names[1] == "Start"
    assert window.store.project.table["who"].labels.count("Total") == 1


def test_encoding_control_applies_to_a_stata_file(window, wait_until_idle, stub_dialogs, tmp_path):
    frame, path = pd.DataFrame({"town": ["QQQQ", "Ely"]}), tmp_path / "t.dta"
    frame.to_stata(path, write_index=False, version=114)
    content = path.read_bytes().replace(b"QQQQ", "北京".encode("gbk"))
    import_file(wait_until_idle, stub_dialogs, path, content).options_panel.encoding.select_value(
        "gb18030"
    )
    assert wait_until_idle().options_panel.encoding.isVisible()
    assert window.store.project.table["town"].get_parsed_value(0) == "北京"
