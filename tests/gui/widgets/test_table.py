import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from core import formatting
from core.io.loader import build_table_from_columns, read_table
from gui import jobs
from gui.widgets.rows_window import show_rows_window
from gui.widgets.table import DataTable, TableColumn


@pytest.fixture
def table(qtbot):
    table = DataTable("Towns")
    qtbot.addWidget(table)
    table.set_columns(
        [
            TableColumn("Town", ["bath", "", "=1+1", "York\tCity"]),
            TableColumn("Rate", np.array([0.10, np.nan, 0.09, 0.1234]), formatting.format_percent),
        ]
    )
    table.show()
    return table


def click_header(qtbot, table, column_index):
    header = table.horizontalHeader()
    position = header.rect().center()
    position.setX(header.sectionViewportPosition(column_index) + 20)
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=position)


def test_header_click_cycles_ascending_descending_unsorted_with_missing_last(qtbot, table):
    orders = []
    for _click in range(3):
        click_header(qtbot, table, 1)
        orders.append([row[1] for row in table.get_cell_texts()[1:]])
    assert orders == [
        ["9%", "10%", "12%", "–"],
        ["12%", "10%", "9%", "–"],
        ["10%", "–", "9%", "12%"],
    ]


def test_row_selected_emits_the_source_row_index(qtbot, table):
    table.sort_by_column(1, descending=True)
    with qtbot.waitSignal(table.row_selected) as blocker:
        table.setCurrentIndex(table.table_model.index(0, 0))
    assert blocker.args == [3]


def test_sorting_keeps_the_selection(table):
    table.select_row(2)
    table.sort_by_column(1)
    assert table.get_current_row() == 2


def test_copy_uses_full_precision_in_the_locale_and_escapes_formulas(qapp, table):
    formatting.set_locale_format(formatting.LocaleFormat(".", ","))
    table.copy_rows()
    assert qapp.clipboard().text() == (
        'Town\tRate\nbath\t0,1\n\t\n\'=1+1\t0,09\n"York\tCity"\t0,1234\n'
    )


def test_million_rows_are_sorted_on_a_worker_and_only_visible_rows_are_formatted(table):
    formatted_values = []
    values = np.arange(1_000_000)
    table.set_columns(
        [TableColumn("n", values, lambda value: formatted_values.append(value) or str(value))]
    )
    table.selectAll()
    table.sort_by_column(0, descending=True)
    assert jobs.has_running_jobs(table)
    jobs.wait_until(lambda: not jobs.has_running_jobs())
    table.grab()
    assert table.table_model.index(0, 0).data() == "999999"
    assert len(formatted_values) < 500


def test_rows_window_keeps_raw_values_and_row_numbers_and_can_be_saved(
    qtbot, stub_dialogs, tmp_path
):
    parent = QWidget()
    qtbot.addWidget(parent)
    source_table = build_table_from_columns(
        {"code": ["007", "008", "009"], "age": ["30", "4", "100"]}
    )
    rows_window = show_rows_window(
        parent, "Some", source_table, np.array([2, 1]), {"chance": [0.25, 0.5]}
    )
    rows_window.table_view.sort_by_column(3)
    assert rows_window.table_view.get_cell_texts() == [
        ["Row", "chance", "code", "age"],
        ["3", "0.5", "008", "4"],
        ["4", "0.25", "009", "100"],
    ]
    stub_dialogs(file=tmp_path / "rows.csv")
    rows_window.save_button.click()
    jobs.wait_until(lambda: not jobs.has_running_jobs())
    assert sorted(read_table(tmp_path / "rows.csv")["code"].cells.to_pylist()) == ["008", "009"]


def test_rows_window_never_overwrites_its_source_table(qtbot, stub_dialogs, tmp_path):
    parent, path = QWidget(), tmp_path / "t.csv"
    qtbot.addWidget(parent)
    path.write_text("a,b\n1,x\n2,y\n")
    rows_window = show_rows_window(parent, "Some", read_table(path), np.array([0]))
    stub_dialogs(file=path)
    rows_window.save_button.click()
    jobs.wait_until(lambda: rows_window.notice.text)
    assert path.read_text() == "a,b\n1,x\n2,y\n" and "never written over" in rows_window.notice.text


def test_offscreen_column_is_formatted_and_resized_only_when_scrolled_to(table):
    formatted_columns = set()

    def make_column(column_index):
        def format_value(_value):
            formatted_columns.add(column_index)
            return "a rather long cell of text"

        return TableColumn(f"c{column_index}", np.zeros(3), format_value)

    table.set_columns([make_column(column_index) for column_index in range(500)])
    table.show()
    assert max(formatted_columns) < 100
    table.scrollTo(table.table_model.index(0, 400), table.ScrollHint.PositionAtCenter)
    assert table.columnWidth(400) == table.columnWidth(10) != table.columnWidth(250)
