import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QPushButton, QWidget

from core import i18n, log_config
from core.data_checks.runner import make_default_recipe
from core.errors import UserError
from core.io.loader import build_table_from_columns
from core.learners.base import SearchBudget
from core.project.project import Project
from core.training.config import TrainingConfig
from gui import help_browser, jobs, page_registry, theme
from gui.about_dialog import AboutDialog
from gui.main_window import MainWindow
from gui.offscreen_renderer import OffscreenRenderer
from gui.preferences import Preferences
from gui.tabs.rules import RulesTab
from gui.widgets.controls import NumberField

ROW_COUNT = 200


@pytest.fixture(scope="module")
def project():
    ages = [20 + row * 7 % 50 for row in range(ROW_COUNT)]
    table = build_table_from_columns(
        {
            "Age": ages,
            "Plan": ["Basic", "Plus", "Gold", "Basic"] * (ROW_COUNT // 4),
            "Left": ["Yes" if age + row * 11 % 47 < 55 else "No" for row, age in enumerate(ages)],
        }
    )
    training_config = TrainingConfig(
        model_names=("tree", "logistic"), search_budget=SearchBudget.QUICK, is_nested=False
    )
    return Project(
        table, make_default_recipe(table, "Left"), training_config=training_config
    ).train_models()


@pytest.fixture
def restore_preferences():
    yield
    Preferences(i18n.ENGLISH, "light").apply_to_application()


def click_button(widget, text):
    visible_buttons = (button for button in widget.findChildren(QPushButton) if button.isVisible())
    next(button for button in visible_buttons if button.text() == text).click()


def get_enabled_step_summaries(window):
    buttons = window.wizard.sidebar.buttons
    return {key: button.status.summary for key, button in buttons.items() if button.isEnabled()}


def drop_files(window, *paths):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    button_and_modifier = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime_data, *button_and_modifier)
    )


def test_empty_window_disables_navigation_until_a_file_is_dropped(
    window, wait_until_idle, tmp_path
):
    assert get_enabled_step_summaries(window) == {"import": ""}
    assert not window.wizard.next_button.isEnabled()
    (tmp_path / "a [x] b.csv").write_text("a,b\n1,x\n2,y\n3,x\n")
    drop_files(window, tmp_path / "a [x] b.csv")
    jobs.wait_until(lambda: not window.store.is_empty, 60)
    wait_until_idle()
    assert get_enabled_step_summaries(window) == {"import": "3 rows, 2 columns", "clean": ""}
    assert window.wizard.next_button.isEnabled()
    assert "a [x] b.csv" in window.windowTitle()


def test_config_change_marks_results_stale_and_keeps_them(window, show_page, project):
    headline = show_page("summary", project).headline.text()
    assert list(get_enabled_step_summaries(window).values())[1:] == [
        "Left = Yes",
        "5 folds; 20% locked",
        "2 models",
        "",
    ]
    window.store.set_project(
        window.store.project.with_split_config(replace(project.split_config, seed=1)),
        "Change the seed",
    )
    assert get_enabled_step_summaries(window)["results"] == "Out of date"
    assert "out of date" in window.wizard.current_step.stale_notice.text
    assert show_page("summary").headline.text() == headline
    assert window.menu_bar.undo_action.text() == "Undo: Change the seed"
    window.menu_bar.undo_action.trigger()
    assert not window.wizard.current_step.stale_notice.text


def test_undoing_training_returns_to_the_train_step(window, show_page, project):
    show_page("train", replace(project, run=None))
    window.store.set_project(project, "Train")
    show_page("summary")
    window.store.undo_change()
    assert window.wizard.step_key == "train"


def test_test_set_opens_only_after_confirmation(
    window, show_page, wait_until_idle, stub_dialogs, project
):
    show_page("matrix", project)
    results_step = window.wizard.current_step
    stub_dialogs(choice=None)
    results_step.open_test_button.click()
    wait_until_idle()
    assert not window.store.project.is_test_open
    assert results_step.subset_label.text().startswith("Validation rows (160)")
    stub_dialogs(choice=0)
    results_step.open_test_button.click()
    wait_until_idle()
    assert results_step.subset_label.text().startswith("Final test rows (40)")
    assert not results_step.open_test_button.isVisible()
    results_step.subset_selector.select_value(False)
    assert results_step.subset_label.text().startswith("Validation rows (160)")
    click_button(window.wizard.notice, "Refit on all rows…")
    wait_until_idle()
    assert len(window.store.project.result.train_indices) == ROW_COUNT
    assert results_step.model_combo.currentText().endswith("all rows")


def test_a_tab_computes_when_first_shown_and_again_only_for_a_new_model(
    window, show_page, wait_until_idle, project, monkeypatch
):
    computed_names, compute_result = [], RulesTab.compute_result
    monkeypatch.setattr(
        RulesTab,
        "compute_result",
        lambda *args: computed_names.append(args[1].result.name) or compute_result(*args),
    )
    show_page("summary", project.select_model("tree"))
    assert computed_names == []
    for key in ("rules", "summary", "rules"):
        show_page(key)
    for name in ("logistic", "tree"):
        window.wizard.current_step.model_combo.select_value(name)
        wait_until_idle()
    assert computed_names == ["tree", "logistic"]


def test_tab_displays_user_error(show_page, project, monkeypatch):
    def raise_user_error(*_args):
        raise UserError("There are <no> rules.")

    monkeypatch.setattr(RulesTab, "compute_result", raise_user_error)
    assert show_page("rules", project).error_message == "There are <no> rules."


def test_internal_error_keeps_the_project_and_offers_details(
    window, show_page, wait_until_idle, project, monkeypatch, internal_errors, qapp
):
    with monkeypatch.context() as patch:
        patch.setattr(
            RulesTab, "compute_result", lambda *_args: {}[project.table["Plan"].labels[0]]
        )
        tab = show_page("rules", project)
    assert "still open" in tab.error_message
    click_button(tab, "Copy details")
    assert "KeyError: 'Basic'" in qapp.clipboard().text()
    assert "Basic" not in log_config.get_log_path().read_text(encoding="utf-8")
    click_button(tab, "Try again")
    assert not wait_until_idle().error_message
    assert window.store.project is project
    internal_errors.clear()


def test_a_slow_tab_can_be_cancelled(window, show_page, project, monkeypatch):
    show_page("summary", project)
    monkeypatch.setattr(RulesTab, "compute_result", lambda *args: args[2].cancel_event.wait())
    window.store.navigate_to("rules")
    tab = window.wizard.current_page
    jobs.wait_until(tab.progress_strip.isVisible, 10)
    tab.progress_strip.cancel_button.click()
    assert "Stopped" in tab.error_message


def test_theme_change_waits_for_running_jobs_and_keeps_the_current_page(
    window, show_page, wait_until_idle, project, restore_preferences
):
    show_page("matrix", project)
    release_event = threading.Event()
    window.store.run_task("Saving…", lambda _progress: release_event.wait())
    window.menu_bar.theme_actions["dark"].trigger()
    assert theme.get_colors() is theme.LIGHT
    release_event.set()
    jobs.wait_until(lambda: theme.get_colors() is theme.DARK, 10)
    wait_until_idle()
    assert window.wizard.page_key == "matrix"
    assert window.grab().toImage().pixelColor(100, 600).name() == theme.DARK.card
    assert Preferences.from_settings().theme == "dark"

    snapshots = []
    OffscreenRenderer(window, project, ["threshold"], snapshots.extend)
    jobs.wait_until(lambda: bool(snapshots), 60)
    image = snapshots[0].figures[0].image
    row_colors = [image.pixelColor(x, image.height() // 3) for x in range(image.width())]
    assert sum(color.lightnessF() for color in row_colors) > 0.7 * len(row_colors)
    assert image.pixelColor(0, 0).name() == theme.LIGHT.card


def test_the_language_can_be_switched(
    window, show_page, wait_until_idle, project, restore_preferences
):
    show_page("matrix", project)
    window.menu_bar.language_actions["zh_CN"].trigger()
    wait_until_idle()
    assert (
        window.wizard.current_step.tab_bar.tabText(
            window.wizard.current_step.tab_bar.currentIndex()
        )
        == "混淆矩阵"
    )


def test_close_requires_confirmation_and_saves_window_geometry(
    window, show_page, stub_dialogs, project
):
    show_page("summary", project)
    window.resize(window.minimumWidth(), 650)
    stub_dialogs(choice=None)
    assert not window.close()
    stub_dialogs(choice=1)
    assert window.close()
    new_window = MainWindow()
    new_window.show_with_saved_geometry()
    assert new_window.height() == 650
    new_window.deleteLater()


def test_every_page_fits_a_small_screen_and_has_accessible_names(window, show_page, project):
    window.resize(1280, 650)
    window.store.open_project(project)
    unnamed_controls = []
    for key in (*list(page_registry.STEP_KEYS)[:-1], *page_registry.TAB_LOADERS):
        page = show_page(key)
        assert page.minimumSizeHint().width() <= 1280 - theme.SIDEBAR_WIDTH, key
        for control in window.findChildren(QWidget):
            is_focusable = control.isVisible() and control.focusPolicy() & Qt.FocusPolicy.TabFocus
            is_subcontrol = control.focusProxy() or isinstance(
                control.parent(), QAbstractScrollArea
            )
            has_text = isinstance(control, QAbstractButton) and control.text()
            if is_focusable and not (is_subcontrol or has_text or control.accessibleName()):
                unnamed_controls.append((key, type(control).__name__))
    assert not unnamed_controls


def test_help_opens_the_topic_of_the_current_tab(window, show_page, project):
    show_page("importance", project)
    window.menu_bar.help_action.trigger()
    dialog = window.findChild(help_browser.HelpDialog)
    assert dialog.current_topic == "results"
    assert dialog.browser.verticalScrollBar().value() > 0
    for index in range(dialog.topic_list.count()):
        dialog.topic_list.setCurrentRow(index)
        assert len(dialog.browser.toPlainText()) > 500


@pytest.mark.parametrize("key", [*list(page_registry.STEP_KEYS)[:-1], *page_registry.TAB_LOADERS])
def test_the_manual_has_a_heading_for_every_step_and_tab(key):
    page, _separator, anchor = help_browser.HELP_TARGETS[key].partition("#")
    lines = (
        (help_browser.get_docs_directory() / f"{page}.md")
        .read_text(encoding="utf-8")
        .lower()
        .splitlines()
    )
    assert any(line.startswith("##") and anchor.replace("-", " ") in line for line in lines)


def test_about_dialog_copies_versions(window, qapp):
    import sklearn

    window.menu_bar.about_action.trigger()
    click_button(window.findChild(AboutDialog), "Copy versions")
    assert f"scikit-learn {sklearn.__version__}" in qapp.clipboard().text()


def test_next_button_commits_a_pending_number_edit(
    window, show_page, wait_until_idle, project, qtbot
):
    step = show_page("split", project)
    window.activateWindow()
    jobs.wait_until(window.isActiveWindow, 10)
    [fold_count_field] = [
        field for field in step.findChildren(NumberField) if field.accessibleName() == "Folds"
    ]
    fold_count_field.setFocus()
    fold_count_field.selectAll()
    qtbot.keyClicks(fold_count_field, "3")
    qtbot.mouseClick(window.wizard.next_button, Qt.MouseButton.LeftButton)
    wait_until_idle()
    assert (window.store.project.split_config.fold_count, window.wizard.step_key) == (3, "train")


def test_tab_key_cycles_through_every_control_of_every_page(window, show_page, project, qtbot):
    window.store.open_project(project)
    window.activateWindow()
    jobs.wait_until(window.isActiveWindow, 10)
    for key in (*list(page_registry.STEP_KEYS)[:-1], *page_registry.TAB_LOADERS):
        page, visited_widgets = show_page(key), []
        window.wizard.sidebar.help_button.setFocus()
        while window.focusWidget() not in visited_widgets:
            visited_widgets.append(window.focusWidget())
            qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Tab)
        assert window.focusWidget() is visited_widgets[0], (key, window.focusWidget())
        assert window.wizard.current_step.isAncestorOf(visited_widgets[1]), key
        buttons = [button for button in page.findChildren(QPushButton) if not button.isCheckable()]
        assert {button for button in buttons if button.isVisible() and button.isEnabled()} <= set(
            visited_widgets
        )
