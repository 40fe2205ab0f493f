from xml.etree import ElementTree

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMenu

from core import formatting
from gui.widgets.bar_list import BarItem, BarList
from gui.widgets.chart import Chart


@pytest.fixture
def chart(qtbot):
    chart = Chart("Cost <18")
    qtbot.addWidget(chart)
    chart.set_x_axis("Threshold <b>", formatting.format_percent, (0, 1))
    chart.set_y_axis("Cost", formatting.format_count)
    chart.add_line([0, 0.5, 1], [3000, 1000, 2000], name="Total")
    chart.resize(600, 400)
    chart.show()
    chart.grab()
    return chart


def trigger_menu_action(figure, action_text):
    menu = QMenu()
    figure.populate_menu(menu)
    next(action for action in menu.actions() if action.text() == action_text).trigger()


def test_hovering_and_the_arrow_keys_give_the_nearest_values(qtbot, chart):
    assert chart.tooltip_provider(0.45, 2500) == "Threshold <b>: 50%\nCost: 1,000"
    qtbot.keyClick(chart, Qt.Key.Key_Right)
    assert chart.accessibleDescription() == "Threshold <b>: 0%\nCost: 3,000"


def test_copied_data_pastes_into_a_spreadsheet(qapp, chart):
    trigger_menu_action(chart, "Copy data")
    assert qapp.clipboard().text() == "Threshold <b>\tTotal\n0\t3000\n0.5\t1000\n1\t2000\n"


def test_png_is_saved_at_double_resolution(chart, stub_dialogs, tmp_path):
    stub_dialogs(file=tmp_path / "chart.png")
    trigger_menu_action(chart, "Save as PNG…")
    assert QImage(str(tmp_path / "chart.png")).size().toTuple() == (2 * 624, 2 * 424)


def test_svg_contains_labels_as_text_and_omits_the_menu_button(chart, stub_dialogs, tmp_path):
    stub_dialogs(file=tmp_path / "chart.svg")
    trigger_menu_action(chart, "Save as SVG…")
    svg = ElementTree.parse(tmp_path / "chart.svg")
    texts = {(element.text or "").strip() for element in svg.iterfind(".//{*}text")}
    assert {"Cost <18", "Threshold <b>", "100%", "2,000"} <= texts
    assert "···" not in texts


@pytest.mark.parametrize(
    "axis_range", [(0, 1), (0.001, 0.004), (1e9, 1e9 + 3), (-5e-9, 5e-9), (0, 3)]
)
@pytest.mark.parametrize("formatter", [None, formatting.format_percent])
def test_tick_labels_are_unique(chart, axis_range, formatter):
    axis = chart.x_axis
    axis.configure_labels("x", formatter, ())
    [(spacing, values)] = axis.tickValues(*axis_range, 600)
    tick_labels = axis.tickStrings(values, 1, spacing)
    assert len(set(tick_labels)) == len(tick_labels) >= 2


def test_bars_are_selected_by_mouse_and_by_keyboard(qtbot):
    bar_list = BarList("Importance", ("Column", "Drop"))
    qtbot.addWidget(bar_list)
    bar_list.set_bars(
        [BarItem("a", 0.2, "0.2"), BarItem("b", float("nan"), "–"), BarItem("c", -0.1, "-0.1")]
    )
    bar_list.show()
    bar_list.grab()
    selected_indices = []
    bar_list.bar_selected.connect(selected_indices.append)
    qtbot.mouseClick(
        bar_list, Qt.MouseButton.LeftButton, pos=bar_list.get_row_rect(1).center().toPoint()
    )
    qtbot.keyClick(bar_list, Qt.Key.Key_Down)
    qtbot.keyClick(bar_list, Qt.Key.Key_Down)
    assert selected_indices == [1, 2, 2]


def test_line_width_scales_with_the_image(chart):
    def measure_line_width(scale):
        image = chart.render_image(scale)
        column_colors = (image.pixelColor(image.width() // 3, y) for y in range(image.height()))
        return sum(color.blue() - color.red() > 90 for color in column_colors)

    assert measure_line_width(2) >= 2 * measure_line_width(1) - 1 > 1
