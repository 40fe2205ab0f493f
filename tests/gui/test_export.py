import runpy
from dataclasses import replace
from functools import cache

import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QLabel, QMenu, QPushButton

from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.io.sample_registry import get_sample_dataset
from core.learners.base import SearchBudget
from core.prediction.predictor import Predictor
from core.preprocessing.recipe import Recipe
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from core.training.config import TrainingConfig
from gui import export_menu, jobs


@cache
def get_cancer_project():
    table = get_sample_dataset("cancer").load_table()
    training_config = TrainingConfig(
        ("tree", "svm"), search_budget=SearchBudget.QUICK, is_nested=False
    )
    return Project(
        table,
        Recipe(get_sample_dataset("cancer").target_name),
        DataSplitConfig(fold_count=2),
        training_config,
    ).train_models()


@pytest.fixture
def open_export_menu(window, show_page):
    """Return a function that opens `project` and returns the populated Export menu."""

    def open_menu(project):
        show_page("threshold", project)
        (button,) = (
            child for child in window.findChildren(QPushButton) if child.text() == "Export"
        )
        button.menu().aboutToShow.emit()
        return button.menu()

    return open_menu


@pytest.fixture
def notifications(window):
    messages = []
    window.store.notification_posted.connect(lambda text, *_args: messages.append(text))
    window.store.error_occurred.connect(lambda error: messages.append(str(error)))
    return messages


def find_action(open_export_menu, prefix):
    return next(action for action in open_export_menu.actions() if action.text().startswith(prefix))


def test_python_export_uses_the_current_threshold_and_reports_verification(
    open_export_menu, stub_dialogs, wait_until_idle, notifications, tmp_path
):
    project = replace(
        get_cancer_project().select_model("tree"),
        policy=DecisionPolicy(ThresholdStrategy.MANUAL, manual_threshold=0.37),
    )
    stub_dialogs(file=tmp_path / "model.py")
    find_action(open_export_menu(project), "Python").trigger()
    wait_until_idle()
    assert runpy.run_path(str(tmp_path / "model.py"))["THRESHOLD"] == 0.37
    assert notifications[-1].startswith(
        "Saved model.py. It agrees with the model on 569 of 569 rows"
    )


def test_each_sql_dialect_has_a_menu_action(
    open_export_menu, stub_dialogs, wait_until_idle, tmp_path
):
    sql_menu = find_action(
        open_export_menu(get_cancer_project().select_model("tree")), "SQL"
    ).menu()
    assert len(sql_menu.actions()) == 5
    stub_dialogs(file=tmp_path / "model.sql")
    find_action(sql_menu, "MySQL").trigger()
    wait_until_idle()
    assert "MariaDB" in (tmp_path / "model.sql").read_text("utf-8")


def test_unsupported_format_is_disabled_with_a_reason(open_export_menu):
    menu = open_export_menu(get_cancer_project().select_model("svm"))
    enabled_flags = [
        find_action(menu, name).isEnabled() for name in ("Excel", "SQL", "Model only", "Python")
    ]
    assert enabled_flags == [False, False, False, True]
    reasons = " ".join(label.text() for label in menu.findChildren(QLabel))
    assert "A workbook takes a tree" in reasons and "SQL takes a tree" in reasons


def test_tree_image_of_a_non_tree_model_is_reported_as_a_surrogate(
    open_export_menu, stub_dialogs, wait_until_idle, notifications, tmp_path
):
    stub_dialogs(file=tmp_path / "tree.png")
    find_action(
        open_export_menu(get_cancer_project().select_model("svm")), "Tree as a picture"
    ).trigger()
    wait_until_idle()
    assert QImage(str(tmp_path / "tree.png")).width() > 200 and "stand-in" in notifications[-1]


def test_the_report_is_written_from_the_menu(
    open_export_menu, stub_dialogs, wait_until_idle, notifications, tmp_path
):
    stub_dialogs(file=tmp_path / "report.html")
    find_action(
        open_export_menu(get_cancer_project().select_model("tree")), "Report as a web page"
    ).trigger()
    jobs.wait_until(lambda: notifications, 120)
    wait_until_idle()
    assert (
        "<html" in (tmp_path / "report.html").read_text("utf-8")
        and "report.html" in notifications[-1]
    )


def test_missing_output_directory_is_reported(
    open_export_menu, stub_dialogs, wait_until_idle, notifications, tmp_path
):
    stub_dialogs(file=tmp_path / "gone" / "model.py")
    find_action(open_export_menu(get_cancer_project()), "Python").trigger()
    wait_until_idle()
    assert "there is no folder" in notifications[-1]


def test_closing_the_dialog_does_nothing(
    open_export_menu, stub_dialogs, wait_until_idle, notifications
):
    stub_dialogs(file=None)
    find_action(open_export_menu(get_cancer_project()), "Python").trigger()
    wait_until_idle()
    assert not notifications


def test_model_only_menu_offers_only_prediction_formats(window):
    menu = QMenu(window)
    export_menu.populate_model_export_menu(
        menu,
        window,
        window.store,
        Predictor.from_project(get_cancer_project().select_model("tree")),
    )
    names = [action.text().split()[0] for action in menu.actions()]
    assert names == ["Excel", "Python", "SQL", "scikit-learn"]
