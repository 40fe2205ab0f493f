from dataclasses import replace

import pytest
from PySide6.QtCore import Qt

from core.progress import NULL_PROGRESS
from core.splitting.split_config import DataSplitConfig
from gui.tabs.curves.learning_curves import DiagnosticPlot, DiagnosticsPanel
from gui.widgets.controls import Button
from tests.factories import make_customers, make_project


@pytest.fixture(scope="module")
def project():
    param_grids = {"tree": {"max_depth": (1, 2), "min_samples_leaf": (5, 20)}}
    return make_project(
        make_customers(600),
        "tree",
        "logistic",
        param_grids=param_grids,
        exact_grid_learners=("tree",),
    ).train_models()


def test_headline_counts_true_positives_of_the_selected_model(
    window, show_page, wait_until_idle, project
):
    page = show_page("summary", project)
    assert [row[0] for row in page.table.get_cell_texts()[1:]] == [
        "Logistic regression",
        "Decision tree",
        "Always the commonest",
    ]
    page.table.setCurrentIndex(page.table.table_model.index(1, 0))
    selected_project = window.store.project
    true_positives = (
        selected_project.evaluation_predictions.probabilities[
            selected_project.evaluation_predictions.y_true == 1, 1
        ]
        >= selected_project.decision_rule.threshold
    ).sum()
    assert selected_project.result.name == "tree"
    assert (
        wait_until_idle()
        .headline.text()
        .startswith(f"Finds {true_positives} of the 120 with outcome = c1")
    )


def test_widen_button_opens_the_train_step_with_a_wider_grid(window, show_page, project):
    page = show_page("summary", project.select_model("tree"))
    notice = next(notice for notice in page.finding_list.notices if "Most levels" in notice.text)
    notice.findChild(Button).click()
    assert window.wizard.step_key == "train"
    assert window.store.project.training_config.param_grids["tree"]["max_depth"] == (1, 2, 4, 8)


def test_runs_are_compared_annotated_and_restored(window, show_page, qtbot, project):
    page = show_page("runs", replace(project, split_config=DataSplitConfig(seed=3)).train_models())
    assert ["Seed of the split", "3", "0"] in page.details_table.get_cell_texts()
    qtbot.keyClicks(page.note_edit, "<b>second</b>")
    qtbot.keyClick(page.note_edit, Qt.Key.Key_Return)
    assert [row[-1] for row in page.run_table.get_cell_texts()[1:]] == ["", "<b>second</b>"]
    page.run_table.setCurrentIndex(page.run_table.table_model.index(0, 0))
    page.restore_button.click()
    assert window.wizard.step_key == "train" and window.store.project.split_config.seed == 0


@pytest.mark.parametrize(
    ("plot_type", "model_name", "expected_prefix"),
    [
        (DiagnosticPlot.LEARNING, "logistic", "More rows would"),
        (DiagnosticPlot.VALIDATION, "tree", "“Most levels” does best at"),
        (DiagnosticPlot.SEARCH, "tree", "Across these settings"),
        (DiagnosticPlot.SEARCH, "logistic", "Across these settings"),
    ],
)
def test_each_diagnostic_plot_has_a_headline_and_data(
    window, project, plot_type, model_name, expected_prefix
):
    panel, selected_project = DiagnosticsPanel(window), project.select_model(model_name)
    headline = panel.display_result(
        plot_type,
        selected_project,
        panel.compute_result(plot_type, selected_project, NULL_PROGRESS),
    )
    assert headline.startswith(expected_prefix) and len(panel.chart.get_data()) > 1
