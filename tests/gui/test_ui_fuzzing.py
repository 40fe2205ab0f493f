"""Seeded fuzzing of the main window: operates random visible controls, often while jobs run.

`BRANCHWISE_WALK` sets the step count and `BRANCHWISE_WALK_SEED` the seed. With `pytest -s`, memory
usage is printed every 500 steps.
"""

import gc
import os
import random
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSlider,
    QApplication,
    QDialog,
    QLineEdit,
    QMenu,
    QWidget,
)

from core.evaluation.confusion_counts import get_confusion_matrix
from core.evaluation.text import describe_matrix
from core.learners.base import SearchBudget
from core.project.summary_text import build_model_summary
from core.splitting.split_diagram import describe_split
from gui import jobs, page_registry
from gui.page_requests import SetTargetRequest
from gui.widgets import dialogs
from gui.widgets.controls import ComboBox, MenuButton, NumberField
from gui.widgets.exportable_figure import ExportableFigure
from tests.factories import make_customers, make_project

STEP_COUNT = int(os.environ.get("BRANCHWISE_WALK", 150))
SEED = int(os.environ.get("BRANCHWISE_WALK_SEED", 0))
KEYS = [
    Qt.Key[f"Key_{name}"] for name in ("Left", "Right", "Up", "Down", "Return", "Space", "Delete")
]
SMALL_PARAM_GRIDS = {"forest": {"n_estimators": (4,)}, "boosting": {"max_iter": (4,)}}
CONTROL_TYPES = (
    QAbstractButton,
    ComboBox,
    NumberField,
    QLineEdit,
    QAbstractSlider,
    QAbstractScrollArea,
    ExportableFigure,
)


class WindowFuzzer:
    def __init__(self, window, directory):
        self.window, self.store, self.rng = window, window.store, random.Random(SEED)
        self.csv_paths, self.projects, self.action_log = [], [], []
        for class_count in (2, 3):
            columns = make_customers(120, class_count) | {
                "<b>seen": pd.date_range("2024", periods=120)
            }
            self.csv_paths.append(directory / f"表 {class_count}.csv")
            pd.DataFrame(columns).to_csv(self.csv_paths[-1], index=False)
            self.projects.append(
                make_project(columns, "tree", "blend", param_grids=SMALL_PARAM_GRIDS).train_models()
            )

    def run_step(self):
        action_weights = {
            self.operate_control: 62,
            self.switch_page: 16,
            self.undo_or_redo: 5,
            self.start_training: 4,
            self.cancel_jobs: 3,
        }
        action_weights |= {
            self.switch_model: 5,
            self.change_target: 1,
            self.open_project_or_file: 2,
        }
        action = self.rng.choices(list(action_weights), list(action_weights.values()))[0]
        self.action_log.append(f"{self.window.wizard.page_key}: {action.__name__}")
        action()
        QApplication.processEvents()
        if self.rng.random() < 0.5 and self.wait_until_idle():
            self.check_headline()
        for widget in QApplication.topLevelWidgets():
            if (
                isinstance(widget, QDialog | QMenu)
                and widget.isVisible()
                and self.rng.random() < 0.4
            ):
                widget.close()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait_until_idle(self):
        deadline, wizard = time.monotonic() + 1, self.window.wizard
        jobs.wait_until(lambda: not jobs.has_running_jobs() or time.monotonic() > deadline)
        return not jobs.has_running_jobs() and wizard.current_page.is_idle

    def check_headline(self):
        """Assert that the displayed headline matches one recomputed from the project."""
        wizard = self.window.wizard
        if self.store.is_empty or wizard.current_page.error_message:
            return
        project, headline = self.store.project, wizard.current_page.headline.text()
        if wizard.page_key == "summary":
            assert headline == build_model_summary(project).headline
        elif wizard.page_key == "matrix":
            matrix = get_confusion_matrix(project.evaluation_predictions, project.decision_rule)
            assert describe_matrix(project.dataset, project.decision_rule, matrix) in headline
        elif wizard.page_key == "split" and wizard.current_page.diagram.diagram_rows:
            assert headline == describe_split(project.prepare_data()[1])

    def operate_control(self):
        visible_dialogs = [
            widget
            for widget in QApplication.topLevelWidgets()
            if isinstance(widget, QDialog) and widget.isVisible()
        ]
        enabled_controls = [
            child
            for child in (visible_dialogs or [self.window])[-1].findChildren(QWidget)
            if isinstance(child, CONTROL_TYPES) and child.isVisible() and child.isEnabled()
        ]
        if not enabled_controls:
            return
        control, choose = self.rng.choice(enabled_controls), self.rng.choice
        text = control.text() if isinstance(control, QAbstractButton) else ""
        self.action_log[-1] += f" {type(control).__name__} {control.accessibleName() or text}"
        if isinstance(control, MenuButton):
            control.menu().aboutToShow.emit()
            actions = [
                menu_action for menu_action in control.menu().actions() if menu_action.isEnabled()
            ]
            if actions and "Print" not in (action := choose(actions)).text():
                self.action_log[-1] += f" {action.text()}"
                action.trigger()
        elif isinstance(control, QAbstractButton):
            control.click()
        elif isinstance(control, ComboBox) and control.count():
            control.setCurrentIndex(self.rng.randrange(control.count()))
            control.activated.emit(control.currentIndex())
        elif isinstance(control, NumberField | QAbstractSlider):
            control.setValue(
                choose([int(control.minimum()), 2, 3, 20, int(min(control.maximum(), 99))])
            )
        elif isinstance(control, QLineEdit):
            control.selectAll()
            QTest.keyClicks(control, choose(["3", "age", "<b>", "-1; 2", " "]))
            QTest.keyClick(control, Qt.Key.Key_Return)
        else:
            widget = control.viewport() if isinstance(control, QAbstractScrollArea) else control
            position = QPoint(
                *(self.rng.randint(1, max(size, 2) - 1) for size in widget.size().toTuple())
            )
            choose([QTest.mouseClick, QTest.mouseDClick])(
                widget, Qt.MouseButton.LeftButton, pos=position
            )
            QTest.keyClick(control, choose(KEYS))

    def switch_page(self):
        self.store.navigate_to(
            self.rng.choice([*self.window.wizard.steps, *self._list_reachable_pages()])
        )

    def _list_reachable_pages(self):
        project = None if self.store.is_empty else self.store.project
        step_keys = ["import", *(["clean"] if project else [])]
        step_keys += ["split", "train"] if project and project.recipe else []
        return [
            *step_keys,
            *([*page_registry.TAB_LOADERS, "tree", "tree"] if project and project.run else []),
        ]

    def undo_or_redo(self):
        self.rng.choice([self.store.undo_change, self.store.undo_change, self.store.redo_change])()

    def start_training(self):
        if "train" in self._list_reachable_pages():
            training_config = replace(
                self.store.project.training_config,
                search_budget=SearchBudget.QUICK,
                is_nested=False,
                param_grids=SMALL_PARAM_GRIDS,
            )
            self.store.set_project(self.store.project.with_training_config(training_config), "plan")
            self.store.navigate_to("train")
            self.window.wizard.next_button.click()

    def cancel_jobs(self):
        for job in self.window.findChildren(jobs.Job):
            if job is getattr(job.parent(), "job", None):
                job.cancel_task()

    def switch_model(self):
        if "summary" in self._list_reachable_pages():
            self.store.select_result(self.rng.choice(self.store.project.run.results).name)

    def change_target(self):
        if "clean" in self._list_reachable_pages():
            self.store.send_request(
                SetTargetRequest(self.rng.choice(self.store.project.table.names))
            )

    def open_project_or_file(self):
        if self.rng.random() < 0.3:
            self.window.open_file(self.rng.choice(self.csv_paths))
        else:
            self.store.open_project(self.rng.choice(self.projects))


def format_memory_usage():
    gc.collect()
    statm_path = Path("/proc/self/statm")
    megabytes = int(statm_path.read_text().split()[1]) // 256 if statm_path.exists() else "?"
    return (
        f"{len(QApplication.allWidgets())} widgets, {len(gc.get_objects())} objects, {megabytes} MB"
    )


def test_random_actions_cause_no_internal_error_or_stale_headline(
    window, internal_errors, tmp_path, monkeypatch
):
    fuzzer = WindowFuzzer(window, tmp_path)
    monkeypatch.setattr(
        dialogs, "prompt_open_path", lambda *_args: fuzzer.rng.choice(fuzzer.csv_paths)
    )
    monkeypatch.setattr(
        dialogs,
        "prompt_save_path",
        lambda _parent, _title, _name, file_types: (
            tmp_path / f"out{next(iter(file_types.values()))[0]}"
        ),
    )
    monkeypatch.setattr(
        dialogs, "prompt_choice", lambda *args: fuzzer.rng.choice([None, *range(len(args[-1]))])
    )
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _url: True)
    monkeypatch.setattr(
        "sys.excepthook", lambda _type, error, _traceback: internal_errors.append(error)
    )
    # A modal dialog would block the fuzzer indefinitely.
    close_timer = QTimer(window, interval=200)
    close_timer.timeout.connect(
        lambda: (modal := QApplication.activeModalWidget()) and modal.close()
    )
    close_timer.start()
    window.store.open_project(fuzzer.projects[0])
    for step_index in range(STEP_COUNT):
        try:
            fuzzer.run_step()
        except Exception as error:
            internal_errors.append(error)
        if internal_errors:
            internal_errors[0].add_note(
                "\n".join([f"At step {step_index}, after:", *fuzzer.action_log[-12:]])
            )
            raise internal_errors.pop(0)
        if step_index % 50 == 49:
            gc.collect()
            # Most pages need a trained project, so reopen one periodically.
            if not window.store.is_trained:
                window.store.open_project(fuzzer.rng.choice(fuzzer.projects))
        if step_index % 500 == 499:
            print(step_index + 1, format_memory_usage(), flush=True)
    assert len({entry.partition(":")[0] for entry in fuzzer.action_log}) >= min(
        STEP_COUNT // 30, 10
    )
