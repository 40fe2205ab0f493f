from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QImage

from core.project.tree_operations import build_project_tree, extract_project_rules
from gui.page_requests import ShowNodeRequest
from gui.tree.image_export import render_tree_file
from gui.tree.layout import ALL_LEVELS
from gui.tree.workspace import TreeTool
from tests.factories import make_customers, make_project
from tests.inspection_factories import get_weather_project

KEY, LEFT_BUTTON = Qt.Key, Qt.MouseButton.LeftButton


@cache
def get_tree_project():
    param_grids = {"tree": {"max_leaf_nodes": (16,), "min_samples_leaf": (3,)}}
    return (
        make_project(make_customers(500), "tree", "forest", param_grids=param_grids)
        .train_models()
        .select_model("tree")
    )


@pytest.fixture
def tab(show_page, window, qtbot):
    page = show_page("tree", get_tree_project())
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    page.canvas.setFocus()
    return page


@pytest.fixture
def press_keys(qtbot, wait_until_idle):
    def send_keys(widget, *keys):
        for key in keys:
            qtbot.keyClick(widget, key)
            wait_until_idle()

    return send_keys


@pytest.fixture
def click_widget(qtbot, wait_until_idle):
    def send_click(widget, point=None):
        qtbot.mouseClick(
            widget, LEFT_BUTTON, pos=point.toPoint() if point else widget.rect().center()
        )
        wait_until_idle()

    return send_click


def trigger_menu_action(menu_button, text):
    menu = menu_button.menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text().startswith(text)).trigger()


def split_on_feature(tab, click_widget, name):
    bar_list = tab.node_inspector.candidates_panel.candidate_bars
    click_widget(
        bar_list,
        bar_list.get_row_rect(
            next(index for index, bar in enumerate(bar_list.bars) if name in bar.name)
        ).center(),
    )
    if tab.node_inspector.apply_split_button.isEnabled():
        click_widget(tab.node_inspector.apply_split_button)


def get_rule_texts(window):
    return [rule.format_text() for rule in extract_project_rules(window.store.project)[1]]


def test_tab_opens_with_three_levels_and_the_path_to_the_headline_node(tab):
    annotated_tree, nodes = tab.controller.annotated_tree, tab.canvas.renderer.layout.visible_nodes
    assert set(np.flatnonzero(annotated_tree.depths < 3)) <= set(nodes) and len(nodes) <= 9
    assert "outcome = c1 stands out where" in tab.headline.text()
    assert not tab.notice.text and not tab.canvas.minimap.isVisible()


def test_click_selects_a_node_and_its_rows_can_be_listed(tab, click_widget, window):
    click_widget(tab.canvas, tab.canvas.get_node_position(1))
    node_split, dataset = (
        tab.controller.annotated_tree.get_node_split(0),
        get_tree_project().dataset,
    )
    row_indices = get_tree_project().required_run.split.train_indices
    row_indices = row_indices[
        dataset.x[row_indices, node_split.feature_index] <= node_split.threshold
    ]
    assert tab.node_inspector.rate_label.text().startswith(
        f"{dataset.y[row_indices].sum()} of {len(row_indices)} are c1"
    )
    click_widget(tab.node_inspector.show_rows_button)
    (rows_window,) = (child for child in window.children() if child.inherits("QDialog"))
    assert rows_window.table_view.table_model.row_indices.tolist() == row_indices.tolist()
    rows_window.close()


def test_click_expands_a_collapsed_node_and_space_collapses_it(tab, click_widget, press_keys):
    renderer = tab.canvas.renderer
    node = next(
        int(index) for index in renderer.layout.visible_nodes if renderer.is_collapsed(index)
    )
    click_widget(
        tab.canvas, tab.canvas.get_node_position(node) + QPointF(0, 22 * tab.canvas.viewport.zoom)
    )
    assert tab.canvas.selected_node == node and not tab.canvas.renderer.is_collapsed(node)
    press_keys(tab.canvas, KEY.Key_Space)
    assert tab.canvas.renderer.is_collapsed(node)


def test_arrow_keys_navigate_the_tree_in_both_orientations(tab, press_keys):
    press_keys(tab.canvas, KEY.Key_Home, KEY.Key_Down, KEY.Key_Right, KEY.Key_Down)
    assert tab.canvas.selected_path == (1, 0)
    assert (
        tab.node_inspector.conditions_label.text().splitlines()[0]
        in tab.canvas.accessibleDescription()
    )
    trigger_menu_action(tab.toolbar.view_button, "Left to right")
    press_keys(tab.canvas, KEY.Key_Left, KEY.Key_Up)
    assert tab.canvas.selected_path == (0,)
    assert (
        tab.canvas.get_node_position(0).x()
        < tab.canvas.get_node_position(1).x()
        == tab.canvas.get_node_position(2).x()
    )


def test_dragging_pans_and_fit_shows_all_nodes(tab, qtbot, click_widget):
    canvas = tab.canvas
    tab.toolbar.levels_combo.select_value(ALL_LEVELS)
    initial_position = canvas.get_node_position(0)
    qtbot.mousePress(canvas, LEFT_BUTTON, pos=QPoint(5, 5))
    qtbot.mouseMove(canvas, QPoint(45, 95))
    qtbot.mouseRelease(canvas, LEFT_BUTTON, pos=QPoint(45, 95))
    assert canvas.get_node_position(0) - initial_position == QPointF(40, 90)
    canvas.repaint()
    assert canvas.minimap.isVisible()
    click_widget(canvas.minimap, QPointF(140, 70))
    assert canvas.get_node_position(0).x() < initial_position.x()
    click_widget(tab.toolbar.fit_button)
    assert all(
        canvas.rect().contains(canvas.get_node_position(node).toPoint()) for node in range(31)
    )


def test_search_visits_every_split_on_the_feature(tab, qtbot, press_keys):
    qtbot.keyClicks(tab.toolbar.search_edit, "SPEND")
    tab.toolbar.search_edit.completer().popup().hide()
    expected_nodes, visited_nodes = (
        np.flatnonzero(tab.controller.annotated_tree.tree.nodes["column"] == 1),
        set(),
    )
    for _node in expected_nodes:
        press_keys(tab.toolbar.search_edit, KEY.Key_Return)
        visited_nodes.add(tab.canvas.selected_node)
    assert visited_nodes == set(expected_nodes) and len(visited_nodes) > 1


def test_replacing_a_split_and_dragging_its_threshold_can_be_undone(
    tab, qtbot, click_widget, press_keys, wait_until_idle, window
):
    original_rules = get_rule_texts(window)
    press_keys(tab.canvas, KEY.Key_Home)
    split_on_feature(tab, click_widget, "spend")
    edited_rules, numeric_editor = (
        get_rule_texts(window),
        tab.node_inspector.candidates_panel.numeric_editor,
    )
    assert len(edited_rules) == 2 and edited_rules[0].startswith("spend ≤")
    start, end = (
        QPoint(round(numeric_editor.map_to_x(threshold)), 60)
        for threshold in (numeric_editor.node_split.threshold, 200)
    )
    qtbot.mousePress(numeric_editor, LEFT_BUTTON, pos=start)
    qtbot.mouseMove(numeric_editor, end)
    qtbot.mouseRelease(numeric_editor, LEFT_BUTTON, pos=end)
    wait_until_idle()
    assert tab.controller.annotated_tree.get_node_split(0).threshold == pytest.approx(200, abs=6)
    assert window.store.project.result.get_title() == "Edited tree"
    assert "not cross-validated" in tab.notice.text
    click_widget(tab.toolbar.undo_button)
    assert get_rule_texts(window) == edited_rules
    click_widget(tab.toolbar.undo_button)
    assert get_rule_texts(window) == original_rules and not tab.notice.text
    click_widget(tab.toolbar.redo_button)
    assert get_rule_texts(window) == edited_rules


def test_keyboard_prunes_grows_and_moves_a_threshold(tab, press_keys, window):
    press_keys(tab.canvas, KEY.Key_Home, KEY.Key_Delete)
    assert get_rule_texts(window) == ["every row"]
    press_keys(tab.canvas, KEY.Key_G, KEY.Key_G)
    assert len(get_rule_texts(window)) == 4
    initial_threshold = tab.controller.annotated_tree.get_node_split(0).threshold
    press_keys(tab.node_inspector.candidates_panel.numeric_editor, KEY.Key_Right)
    assert (
        tab.controller.annotated_tree.get_node_split(0).threshold > initial_threshold
        and len(get_rule_texts(window)) == 4
    )
    press_keys(tab.node_inspector.candidates_panel.candidate_bars, KEY.Key_Down)
    feature_index = tab.node_inspector.candidates_panel.selected_candidate.node_split.feature_index
    press_keys(tab.node_inspector.apply_split_button, KEY.Key_Return)
    assert tab.controller.annotated_tree.get_node_split(0).feature_index == feature_index != 0


def test_categories_are_regrouped_by_a_click_and_by_a_key(tab, click_widget, press_keys, window):
    press_keys(tab.canvas, KEY.Key_Home)
    split_on_feature(tab, click_widget, "plan")
    categorical_editor = tab.node_inspector.candidates_panel.categorical_editor
    names = [row[0] for row in categorical_editor.get_data()[1:]]
    assert get_rule_texts(window)[1] == "plan is trial"
    click_widget(
        categorical_editor, categorical_editor.get_chip_rects(names.index("pro"))[1].center()
    )
    assert get_rule_texts(window)[1] == "plan is pro or trial"
    press_keys(
        categorical_editor,
        *[KEY.Key_Down] * (names.index("blank") - names.index("pro")),
        KEY.Key_Right,
    )
    assert get_rule_texts(window) == ["plan is basic or plus", "plan is pro or trial (or blank)"]


def test_entered_threshold_is_exact_and_an_out_of_range_one_is_rejected(
    tab, press_keys, wait_until_idle, window
):
    press_keys(tab.canvas, KEY.Key_Home)
    tab.node_inspector.candidates_panel.threshold_field.setValue(44.5)
    wait_until_idle()
    project = window.store.project
    assert project.result.model.tree.nodes["cut"][0] == 44.5
    tab.node_inspector.candidates_panel.threshold_field.setValue(900)
    wait_until_idle()
    assert "same branch" in tab.workspace.error_notice.text and window.store.project is project
    assert tab.node_inspector.candidates_panel.threshold_field.value() == 44.5


def test_consecutive_pruning_slider_changes_are_undone_in_one_step(
    tab, press_keys, wait_until_idle, window
):
    trigger_menu_action(tab.edit_button, "Pruning slider")
    wait_until_idle()
    panel = tab.workspace.panels[TreeTool.PRUNING]
    press_keys(panel.slider, KEY.Key_Home, KEY.Key_Right, KEY.Key_Right)
    result = window.store.project.result
    assert panel.score_list.entries["Leaves"] == str(result.model.tree.leaf_count) == "3"
    assert panel.score_list.entries["Training score"] == f"{result.score:.3f}"
    window.store.undo_change()
    assert window.store.project is get_tree_project()


def test_depth_slider_keeps_its_initial_learner(show_page, press_keys, wait_until_idle):
    tab = show_page(
        "tree", make_project(make_customers(150), "tree", "id3").train_models().select_model("id3")
    )
    trigger_menu_action(tab.classroom_button, "Depth and overfitting")
    wait_until_idle()
    panel = tab.workspace.panels[TreeTool.DEPTH]
    complexity_curve = panel.complexity_curve
    press_keys(panel.slider, KEY.Key_Home, KEY.Key_Right, KEY.Key_Right)
    assert (
        panel.complexity_curve is complexity_curve
        and tab.controller.annotated_tree.depths.max() == 2
    )


def test_forest_shows_a_labeled_surrogate_and_its_member_trees(show_page, wait_until_idle):
    tab = show_page("tree", get_tree_project().select_model("forest"))
    assert tab.notice.text.startswith("A stand-in for Random forest")
    tab.select_member(0)
    wait_until_idle()
    tab.member_field.setValue(7)
    wait_until_idle()
    assert (
        tab.notice.text.startswith("Tree 7 of the")
        and not tab.node_inspector.prune_button.isEnabled()
    )
    leaf = extract_project_rules(get_tree_project().select_model("forest"))[1][-1].leaf
    show_page(ShowNodeRequest(leaf))
    assert tab.controller.annotated_tree.member_index is None and tab.canvas.selected_node == leaf


def test_stepwise_growth_shows_split_calculations_in_presentation_mode(
    show_page, click_widget, press_keys, wait_until_idle, window
):
    tab = show_page("tree", get_weather_project())
    trigger_menu_action(tab.classroom_button, "One question at a time")
    calculation_panel, font_size = (
        tab.workspace.calculation_panel,
        tab.workspace.calculation_panel.title_label.font().pixelSize(),
    )
    click_widget(calculation_panel.reset_button)
    click_widget(calculation_panel.next_split_button)
    assert calculation_panel.calculation_steps[-1][1].endswith("= 0.247")
    trigger_menu_action(tab.classroom_button, "Presentation mode")
    presentation = tab.workspace.presentation
    assert (
        tab.canvas.window() is presentation
        and calculation_panel.title_label.font().pixelSize() >= 1.4 * font_size
    )
    click_widget(calculation_panel.next_split_button)
    assert (
        presentation.conditions_label.text() == "outlook is rain"
        and calculation_panel.calculation_steps[-1][1].endswith("= 0.971")
    )
    press_keys(tab.canvas, KEY.Key_Escape)
    assert tab.canvas.window() is window and tab.canvas.isVisible()
    assert calculation_panel.title_label.font().pixelSize() == font_size


def test_a_region_and_its_node_select_each_other(tab, wait_until_idle):
    trigger_menu_action(tab.classroom_button, "Two columns")
    wait_until_idle()
    panel = tab.workspace.panels[TreeTool.REGIONS]
    region = panel.projection.regions[-1]
    panel.chart.clicked.emit(*np.mean(region.boxes[0], axis=1))
    wait_until_idle()
    assert (
        tab.canvas.selected_node == region.node and panel.projection.selected_boxes == region.boxes
    )


def test_tree_image_is_saved_in_each_format_and_copied(
    tab, stub_dialogs, wait_until_idle, tmp_path
):
    for file_format in ("SVG", "PNG", "PDF"):
        stub_dialogs(file=tmp_path / f"tree.{file_format.lower()}")
        trigger_menu_action(tab.toolbar.export_button, f"Save as {file_format}")
        wait_until_idle()
    svg_text = "".join(ElementTree.parse(tmp_path / "tree.svg").getroot().itertext())
    assert "age?" in svg_text and "Training rows (400)" in svg_text
    assert (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")
    trigger_menu_action(tab.toolbar.export_button, "Copy picture")
    wait_until_idle()
    assert QGuiApplication.clipboard().image().size() == QImage(tmp_path / "tree.png").size()


def test_exported_surrogate_has_all_leaves_and_is_labeled():
    annotated_tree = build_project_tree(get_tree_project().select_model("forest"))
    svg_text = "".join(ElementTree.fromstring(render_tree_file(annotated_tree, ".svg")).itertext())
    assert (
        svg_text.count("Predicts") == annotated_tree.tree.leaf_count
        and "A stand-in for Random forest" in svg_text
    )


def test_rules_are_filtered_and_sorted_and_a_click_shows_one_in_the_tree(
    show_page, click_widget, wait_until_idle
):
    tab = show_page("rules", get_tree_project())
    assert len(tab.table.get_cell_texts()) == 1 + 16 and any(
        "△" in row[3] for row in tab.table.get_cell_texts()
    )
    tab.class_combo.select_value("c0")
    tab.min_rows_field.setValue(10)
    tab.table.sort_by_column(3, descending=True)
    expected_rules = [
        rule
        for rule in extract_project_rules(get_tree_project())[1]
        if rule.predicted_label == "c0" and rule.row_count >= 10
    ]
    expected_rules.sort(key=lambda rule: -rule.row_count)
    assert [row[1] for row in tab.table.get_cell_texts()[1:]] == [
        rule.format_text() for rule in expected_rules
    ]
    link_rect = tab.table.visualRect(
        tab.table.table_model.index(1, len(tab.table.table_model.columns) - 1)
    )
    click_widget(tab.table.viewport(), QPointF(link_rect.center()))
    assert wait_until_idle().canvas.selected_node == expected_rules[1].leaf


def test_rule_test_rate_is_hidden_until_the_test_set_is_opened(show_page):
    assert "Final test" not in show_page("rules", get_tree_project()).table.get_cell_texts()[0]
    tab = show_page("rules", get_tree_project().open_test_set())
    assert (
        "Final test" in tab.table.get_cell_texts()[0]
        and "final test rows are c1" in tab.holdout_label.text()
    )
