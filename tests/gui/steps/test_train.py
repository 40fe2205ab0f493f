import threading

import pytest
from PySide6.QtCore import Qt

from core.evaluation.decision_rule import ThresholdStrategy
from core.learners.registry import LEARNERS
from core.splitting.split_config import DataSplitConfig
from core.training.config import Objective
from gui import jobs
from tests.factories import make_customers, make_project


@pytest.fixture
def release_logistic_event(monkeypatch):
    """Block logistic regression fits until the returned event is set or the job is cancelled."""
    release_event, original_fit = threading.Event(), type(LEARNERS["logistic"]).fit

    def fit_after_release(learner, training_data, param_group, progress):
        while not release_event.wait(0.01):
            progress.check_cancelled()
        return original_fit(learner, training_data, param_group, progress)

    monkeypatch.setattr(type(LEARNERS["logistic"]), "fit", fit_after_release)
    return release_event


def train_until_tree_finishes(window, show_page):
    page = show_page("train", make_project(make_customers(), "tree", "logistic"))
    window.wizard.next_button.click()
    jobs.wait_until(
        lambda: (
            page.progress_view.progress_rows
            and page.progress_view.progress_rows[0].rank_label.text() == "1"
        ),
        60,
    )
    return page


def test_the_leaderboard_fills_as_models_finish_and_then_the_results_open(
    window, show_page, wait_until_idle, release_logistic_event
):
    page = train_until_tree_finishes(window, show_page)
    tree_row, logistic_row = page.progress_view.progress_rows
    assert (
        tree_row.status_label.text().startswith("AUC 0.") and logistic_row.progress_bar.value() == 0
    )
    assert "left" in page.headline.text()
    release_logistic_event.set()
    wait_until_idle()
    assert window.wizard.page_key == "summary" and logistic_row.rank_label.text() == "1"


def test_cancel_unblocks_the_window_immediately_and_keeps_the_finished_model(
    window, show_page, release_logistic_event
):
    page = train_until_tree_finishes(window, show_page)
    page.progress_strip.cancel_button.click()
    assert [result.name for result in window.store.project.run.results] == ["tree"]
    assert (
        "1 model that had finished is kept" in page.notice.text
        and window.wizard.next_button.isEnabled()
    )


def test_config_change_during_training_is_kept_and_marks_results_stale(
    window, show_page, wait_until_idle, release_logistic_event
):
    train_until_tree_finishes(window, show_page)
    window.store.set_project(
        window.store.project.with_split_config(DataSplitConfig(seed=7)), "split"
    )
    release_logistic_event.set()
    wait_until_idle()
    project = window.store.project
    assert project.is_stale and (
        project.split_config.seed,
        project.history[0].split_config.seed,
    ) == (
        7,
        0,
    )


def test_objective_sets_the_metric_and_the_threshold_strategy(window, show_page):
    page = show_page("train", make_project(make_customers()))
    page.objective_selector.buttons[Objective.HIGH_PRECISION].click()
    page.objective_selector.min_precision_field.setValue(70)
    project = window.store.project
    assert (
        project.training_config.metric.name
        == page.options_panel.metric_combo.get_value()
        == "average_precision"
    )
    assert (project.policy.strategy, project.policy.min_precision) == (
        ThresholdStrategy.MIN_PRECISION,
        0.7,
    )


def test_entered_params_are_searched_and_an_invalid_one_shows_an_inline_error(
    window, show_page, wait_until_idle, qtbot
):
    page = show_page("train", make_project(make_customers()))
    page.learner_list.params_buttons["tree"].click()
    assert (
        wait_until_idle()
        .params_editor.fields["max_leaf_nodes"]
        .placeholderText()
        .endswith("24; 32")
    )
    for name, text in (("max_depth", "2; 3"), ("criterion", "best")):
        qtbot.keyClicks(page.params_editor.fields[name], text)
        qtbot.keyClick(page.params_editor.fields[name], Qt.Key.Key_Return)
    assert "“best” does not suit" in page.params_editor.notice.text
    assert window.store.project.training_config.param_grids == {"tree": {"max_depth": (2, 3)}}
    assert (
        "Tries 36 combinations of settings" in wait_until_idle().options_panel.estimate_label.text()
    )
    page.params_editor.reset_button.click()
    assert (
        window.store.project.training_config.param_grids == {}
        and not page.params_editor.notice.text
    )


def test_training_is_disabled_until_a_model_is_checked(window, show_page, wait_until_idle):
    page = show_page("train", make_project(make_customers()))
    page.learner_list.checkboxes["tree"].click()
    assert wait_until_idle().error_message == "Choose at least one model to train."
    assert not window.wizard.next_button.isEnabled()
    page.learner_list.checkboxes["svm"].click()
    assert not wait_until_idle().error_message and window.wizard.next_button.isEnabled()
    assert window.store.project.training_config.model_names == ("svm",)
