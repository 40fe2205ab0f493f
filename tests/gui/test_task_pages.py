"""The window shows the tabs, models and metrics of the project's task."""

import pytest

from core.evaluation.classification import ClassificationTask
from gui import page_registry
from tests.factories import make_customers, make_project
from tests.toy_task import ToyTask, make_toy_project, register_toy_task


@pytest.fixture
def toy_project(monkeypatch):
    register_toy_task(monkeypatch)
    return make_toy_project("logistic").train_models()


@pytest.fixture
def classification_project():
    return make_project(make_customers(), "logistic").train_models()


def list_visible_tabs(window):
    tab_bar = window.wizard.current_step.tab_bar
    return tuple(
        key for index, key in enumerate(page_registry.TAB_LOADERS) if tab_bar.isTabVisible(index)
    )


def list_item_texts(combo_box):
    return [combo_box.itemText(index) for index in range(combo_box.count())]


def test_every_classification_tab_is_registered():
    assert set(ClassificationTask.tab_keys) <= set(page_registry.TAB_LOADERS)


def test_tabs_follow_the_task(
    window, show_page, wait_until_idle, toy_project, classification_project
):
    show_page("matrix", classification_project)
    window.store.set_project(toy_project)
    wait_until_idle()
    assert list_visible_tabs(window) == ToyTask.tab_keys
    assert window.wizard.page_key == "summary"
    window.store.set_project(classification_project)
    wait_until_idle()
    assert list_visible_tabs(window) == ClassificationTask.tab_keys


def test_navigation_to_a_hidden_tab_is_ignored(window, show_page, toy_project):
    show_page("runs", toy_project)
    show_page("matrix")
    assert window.wizard.page_key == "runs"


def test_next_tab_skips_hidden_tabs(window, show_page, wait_until_idle, toy_project):
    show_page("summary", toy_project)
    window.wizard.current_step._cycle_tab(1)
    wait_until_idle()
    assert window.wizard.page_key == "importance"


def test_menu_lists_the_tabs_of_the_task(window, show_page, toy_project):
    show_page("summary", toy_project)
    titles = [action.text() for action in window.menu_bar.tabs_menu.actions() if action.isVisible()]
    assert titles == [page_registry.get_page_title(key) for key in ToyTask.tab_keys]


def test_importance_offers_the_metrics_of_the_task(show_page, toy_project):
    tab = show_page("importance", toy_project)
    assert list_item_texts(tab.metric_combo) == [metric.get_title() for metric in ToyTask.metrics]


def test_train_step_offers_the_models_and_metrics_of_the_task(show_page, toy_project):
    step = show_page("train", toy_project)
    visible_models = [
        name for name, checkbox in step.learner_list.checkboxes.items() if checkbox.isVisible()
    ]
    assert visible_models == ["tree", "logistic"]
    assert list_item_texts(step.options_panel.metric_combo) == [
        metric.get_title() for metric in ToyTask.metrics
    ]
    assert step.options_panel.metric_combo.get_value() == ToyTask.metrics[0].base_name
