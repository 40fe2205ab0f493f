"""Benchmarks of the main window from launch to export, with the longest event loop stall."""

import os
import sys
import time

from PySide6.QtCore import Qt, QTimer

from core.export.registry import get_export_formats
from gui import app, export_menu, jobs, page_registry
from gui.main_window import MainWindow
from gui.page_requests import SetTargetRequest
from gui.preferences import Preferences
from gui.widgets import dialogs
from tests.benchmarks.tables import SHAPES
from tests.benchmarks.timing import Timing, print_header, print_row, time_process

_EXIT_WHEN_SHOWN_SOURCE = """
import os
from {} import QtCore, QtWidgets
def exit_when_shown(*_arguments):
    QtCore.QTimer.singleShot(0, lambda: os._exit(0))
    QtCore.QEventLoop().exec()
QtWidgets.QApplication.exec = exit_when_shown
"""
BRANCHWISE_LAUNCH_SOURCE = _EXIT_WHEN_SHOWN_SOURCE.format("PySide6") + (
    "from gui.main_window import MainWindow\n"
    "MainWindow.finish_startup = lambda window, path: window.repaint()\n"
    "import main; main.main([])"
)
# Orange's three network requests are disabled, so that the network is neither used nor timed.
ORANGE_LAUNCH_SOURCE = _EXIT_WHEN_SHOWN_SOURCE.format("AnyQt") + (
    "import sys; sys.argv = ['orange', '--no-welcome', '--no-splash']\n"
    "import Orange.canvas.__main__ as o\n"
    "o.check_for_updates = o.send_usage_statistics = o.pull_notifications = lambda: None\n"
    "o.main(sys.argv)"
)


def benchmark_launch(_directory, _shape_names):
    """Time the launch. `ORANGE_PYTHON` is the interpreter of an environment that has Orange."""
    print_header("Warm launch to a painted window, against Orange")

    def time_fastest_launch(python, source):
        return min(
            (time_process(python, "-c", source, timeout=120) for _run in range(4)),
            key=lambda timing: timing.seconds,
        )

    orange_python = os.environ.get("ORANGE_PYTHON")
    print_row(
        "Launch",
        time_fastest_launch(sys.executable, BRANCHWISE_LAUNCH_SOURCE),
        orange_python and time_fastest_launch(orange_python, ORANGE_LAUNCH_SOURCE),
    )


class MonitoredWindow:
    """A main window whose event loop stall is the longest gap between ticks of a 5 ms timer."""

    def __init__(self):
        self.window = MainWindow(Preferences("en", "light"))
        self.window.preferences.apply_to_application()
        self.window.show()
        self._last_tick_time = self._longest_stall = 0.0
        self._timer = QTimer(self.window, interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._record_tick)
        self._timer.start()

    def _record_tick(self):
        now = time.perf_counter()
        self._longest_stall = max(self._longest_stall, now - self._last_tick_time)
        self._last_tick_time = now

    def time_action(self, title, action, is_done=None):
        wizard = self.window.wizard
        self._longest_stall = 0.0
        self._last_tick_time = start_time = time.perf_counter()
        action()
        for _attempt in range(2):
            jobs.wait_until(
                is_done or (lambda: not jobs.has_running_jobs() and wizard.current_page.is_idle),
                3600,
            )
        self._record_tick()
        assert wizard.notice.severity != "bad" or not wizard.notice.text, wizard.notice.text
        print_row(
            title, Timing(self._last_tick_time - start_time), None, f"{self._longest_stall:.2f}"
        )


def benchmark_window(directory, shape_names):
    application = app.Application.instance() or app.Application()
    for shape_name in shape_names or ("1k", "100k", "1m"):
        print_header(f"The window on {shape_name}", "Longest stall")
        monitored_window = MonitoredWindow()
        _time_workflow(monitored_window, SHAPES[shape_name].write_csv(directory, shape_name))
        jobs.cancel_all_tasks(60)
        monitored_window.window.file_controller.close()
        monitored_window.window.deleteLater()
        application.processEvents()


def _is_warmed_up():
    return not jobs.has_running_jobs() and "gui.results_page" in sys.modules


def _time_workflow(monitored_window, table_path):
    window, time_action = monitored_window.window, monitored_window.time_action
    store, wizard = window.store, window.wizard
    time_action("Warm-up after launch", lambda: window.finish_startup(None), _is_warmed_up)
    time_action("Import", lambda: window.open_file(table_path))
    time_action("Clean", lambda: store.send_request(SetTargetRequest("outcome")))
    time_action("Split", lambda: wizard.current_step.advance_step())
    time_action("Train page", lambda: wizard.current_step.advance_step())
    wizard.current_step.advance_step()
    start_time = time.perf_counter()
    jobs.wait_until(
        lambda: time.perf_counter() - start_time > min(store.project.table.row_count / 3000, 8)
    )
    time_action(
        "Cancel, until the processor is free",
        wizard.current_step.job.cancel_task,
        lambda: not jobs._active_tasks,
    )
    time_action("Train, to the Summary", lambda: wizard.current_step.advance_step())
    for key in list(page_registry.TAB_LOADERS)[1:]:
        time_action(page_registry.get_page_title(key), lambda key=key: store.navigate_to(key))
    project_path = table_path.with_name("window.branchwise")
    dialogs.prompt_save_path = lambda *_arguments: project_path
    time_action("Save", window.file_controller.save_project_as)
    time_action("Open", lambda: window.open_file(project_path))
    time_action("Score a file", lambda: window.predict_file(table_path))
    store.select_result("tree")
    dialogs.prompt_save_path = lambda _parent, _title, name, _filters: table_path.with_name(name)
    formats_by_suffix = {
        export_format.suffix: export_format
        for export_format in get_export_formats()
        if not export_format.get_unsupported_reason(store.project)
    }
    for export_format in formats_by_suffix.values():
        if export_format.suffix != project_path.suffix:
            time_action(
                f"Export {export_format.suffix}",
                lambda export_format=export_format: export_menu._start_export(
                    window, store, store.project, export_format
                ),
            )
