import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from sklearn.metrics import f1_score

from core.evaluation.decision_rule import ThresholdStrategy
from core.models.model import Model
from core.persistence.project_file import load_project
from gui.widgets.controls import Button
from tests.core.persistence.format_fixtures import FIXTURE_DIRECTORY
from tests.inspection_factories import get_trained_project

SELECTOR_NAMES = {
    "matrix": "detail_selector",
    "curves": "view_selector",
    "importance": "method_selector",
    "effects": "mode_selector",
}
INSPECTION_TAB_KEYS = ("matrix", "threshold", "curves", "importance", "effects", "case")


def drag_threshold(qtbot, chart, *thresholds):
    points = [
        QPoint(round(chart.make_background().map_to_x(threshold)), chart.height() // 2)
        for threshold in thresholds
    ]
    qtbot.mousePress(chart, Qt.MouseButton.LeftButton, pos=points[0])
    for point in points[1:]:
        qtbot.mouseMove(chart, point)
    qtbot.mouseRelease(chart, Qt.MouseButton.LeftButton, pos=points[-1])


def test_after_a_drag_every_tab_gives_the_same_counts(qtbot, window, show_page):
    project = get_trained_project().select_model("tree")
    page = show_page("threshold", project)
    drag_threshold(qtbot, page.chart, 0.8, 0.5, 0.17)
    assert not page.job.is_running
    is_positive, is_predicted_positive = (
        project.evaluation_predictions.y_true == 1,
        project.evaluation_predictions.probabilities[:, 1] >= 0.17,
    )
    counts = [
        [
            (actual_mask & predicted_mask).sum()
            for predicted_mask in (is_predicted_positive, ~is_predicted_positive)
        ]
        for actual_mask in (is_positive, ~is_positive)
    ]
    (true_positives, _false_negatives), (false_positives, _true_negatives) = counts
    assert page.confusion_grid.counts.tolist() == counts
    assert page.headline.text().startswith(f"Flagging from 17% finds {true_positives} of 60 ")
    assert window.wizard.current_step.subset_label.text().endswith("from 17%")
    assert show_page("matrix").grid.counts.tolist() == counts
    for key in ("matrix", "summary"):
        assert f"{true_positives} of the 60 " in show_page(key).headline.text()
        assert f"with {false_positives} false alarms" in show_page(key).headline.text()
    scatter_items = [
        item for item in show_page("curves").chart.plot.items if hasattr(item, "points")
    ]
    assert np.ravel(scatter_items[-1].getData()) == pytest.approx(
        [false_positives / 180, true_positives / 60]
    )
    assert "(threshold 17%)" in show_page("case").headline.text()
    header, *rules = show_page("rules").table.get_cell_texts()
    rule_sizes = (rule[header.index("Rows")].split()[-1] for rule in rules if "c1" in rule[2])
    row_count = sum(map(int, rule_sizes))
    assert row_count == (project.final_model_predictions.probabilities[:, 1] >= 0.17).sum()
    window.store.undo_change()
    assert window.store.project.decision_rule == project.decision_rule


def test_arrow_keys_move_the_threshold_by_a_percentage_point_or_a_tenth(qtbot, window, show_page):
    page = show_page("threshold", get_trained_project())
    page.controls.strategy_combo.select_value(ThresholdStrategy.MOST_PROBABLE)
    qtbot.keyClick(page.chart, Qt.Key.Key_Left)
    qtbot.keyClick(page.chart, Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    assert window.store.project.decision_rule.threshold == 0.491
    assert page.controls.manual_threshold_field.value() == 49.1


def test_setting_a_cost_selects_the_minimum_cost_threshold(show_page, wait_until_idle):
    page = show_page("threshold", get_trained_project().select_model("logistic"))
    page.controls.false_negative_cost_field.setValue(20)
    counts = wait_until_idle().confusion_grid.counts
    assert page.controls.strategy_combo.get_value() is ThresholdStrategy.MIN_COST
    assert 20 * counts[0, 1] + counts[1, 0] == page.chart.curve.get_value(page.chart.threshold)
    assert (
        page.chart.curve.near_best_range[0]
        <= page.chart.threshold
        <= page.chart.curve.near_best_range[1]
    )
    assert page.headline.text().endswith("less than at 50%.")


def test_capacity_limits_the_predicted_positive_count(show_page, wait_until_idle):
    page = show_page("threshold", get_trained_project().select_model("logistic"))
    page.controls.strategy_combo.select_value(ThresholdStrategy.CAPACITY)
    page.controls.capacity_field.setValue(50)
    assert 45 <= wait_until_idle().confusion_grid.counts[:, 0].sum() <= 50
    page.controls.capacity_total_field.setValue(1000)
    assert 9 <= wait_until_idle().confusion_grid.counts[:, 0].sum() <= 12
    assert page.controls.capacity_field.value() == 50


def test_threshold_is_read_only_on_the_test_set(qtbot, window, show_page):
    page = show_page("threshold", get_trained_project().open_test_set())
    drag_threshold(qtbot, page.chart, 0.9)
    qtbot.keyClick(page.chart, Qt.Key.Key_Left)
    assert window.store.project.decision_rule == get_trained_project().decision_rule
    assert not page.controls.isEnabled() and page.confusion_grid.counts.sum() == 60


def test_multiclass_supports_one_vs_rest_and_a_cost_matrix(
    qtbot, window, show_page, wait_until_idle
):
    project = get_trained_project(3).select_model("logistic")
    page = show_page("threshold", project)
    page.positive_class_combo.select_value("c0")
    drag_threshold(qtbot, wait_until_idle().chart, 0.2)
    assert (
        wait_until_idle().confusion_grid.counts[:, 0].sum()
        == (project.evaluation_predictions.probabilities[:, 0] >= 0.2).sum()
    )
    page.controls.strategy_combo.select_value(ThresholdStrategy.COST_MATRIX)
    counts_before = wait_until_idle().cost_confusion_grid.counts
    page.cost_editor.item(2, 1).setData(Qt.ItemDataRole.EditRole, 50.0)
    counts_after = wait_until_idle().cost_confusion_grid.counts
    assert counts_after[2, 1] < counts_before[2, 1]
    assert np.array_equal(show_page("matrix").grid.counts, counts_after)


def prune_to_root(project):
    tree = project.required_run["tree"].model.tree
    return project.with_edited_tree(Model(tree.prune_nodes(np.ones(len(tree.nodes), bool))))


@pytest.mark.parametrize(
    "build_project",
    [
        lambda: get_trained_project(3).select_model("blend").open_test_set(),
        lambda: prune_to_root(get_trained_project()),
    ],
    ids=["a blend of three classes on the final test", "a tree pruned to its root"],
)
def test_every_view_of_every_inspection_tab_renders(
    window, show_page, wait_until_idle, build_project
):
    window.store.open_project(build_project())
    for key in INSPECTION_TAB_KEYS:
        page = show_page(key)
        buttons = [None]
        if key in SELECTOR_NAMES:
            buttons = getattr(page, SELECTOR_NAMES[key])._button_group.buttons()
        for button in buttons[:7]:
            if button:
                button.click()
            assert not wait_until_idle().error_message and page.headline.text().endswith(".")
            for figure in page.get_figures():
                assert len(figure.get_data()) > 1 and not figure.render_image(1).isNull()


def test_f1_threshold_is_near_the_maximum_of_the_smoothed_curve(show_page, wait_until_idle):
    page = show_page("threshold", get_trained_project().select_model("logistic"))
    assert page.controls.strategy_combo.get_value() is ThresholdStrategy.PREVALENCE
    page.controls.strategy_combo.select_value(ThresholdStrategy.F1)
    wait_until_idle()
    chart, predictions = (
        page.chart,
        get_trained_project().select_model("logistic").evaluation_predictions,
    )
    f1 = f1_score(predictions.y_true, predictions.probabilities[:, 1] >= chart.threshold)
    assert chart.curve.get_value(chart.threshold) == pytest.approx(f1)
    assert chart.curve.near_best_range[0] <= chart.threshold <= chart.curve.near_best_range[1]
    assert "gives an F1 of" in chart.get_tooltip_at(chart.make_background().plot_rect.center())
    page.controls.strategy_combo.select_value(ThresholdStrategy.MIN_COST)
    assert wait_until_idle().chart.get_data()[0] == ("Threshold", "Total cost")


def test_unattainable_min_recall_shows_a_notice(show_page, wait_until_idle):
    page = show_page("threshold", get_trained_project().select_model("logistic"))
    page.controls.strategy_combo.select_value(ThresholdStrategy.MIN_RECALL)
    assert "can be promised" in wait_until_idle().notice.text
    page.controls.min_recall_field.setValue(99)
    assert "cannot be promised" in wait_until_idle().notice.text


def test_threshold_from_an_earlier_release_can_be_recomputed(window, show_page, wait_until_idle):
    project = load_project(FIXTURE_DIRECTORY / "format-1" / "logged.branchwise")
    page = show_page("threshold", project.select_model("logistic"))
    stored_threshold = page.chart.threshold
    page.notice.findChild(Button).click()
    assert wait_until_idle().chart.threshold != stored_threshold
    window.store.undo_change()
    assert wait_until_idle().chart.threshold == stored_threshold
