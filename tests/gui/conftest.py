import gc
import threading

import pytest
from PySide6.QtCore import QEvent, QLocale

from core import log_config
from core.runtime import FIT_THREAD_NAME
from gui import jobs, theme
from gui.main_window import MainWindow
from gui.page_requests import PageRequest
from gui.widgets import dialogs


@pytest.fixture(scope="session", autouse=True)
def apply_light_theme(qapp):
    QLocale.setDefault(QLocale("en_GB"))
    theme.apply_theme(theme.LIGHT)


@pytest.fixture(scope="module", autouse=True)
def collect_garbage_on_main_thread():
    """As in the program. A timer that is destroyed on a worker stays registered, and crashes Qt.

    The scope is the module, because module fixtures train on worker threads between tests.
    """
    gc.disable()
    yield
    gc.collect()
    gc.enable()


@pytest.fixture(autouse=True)
def internal_errors(qtbot, qapp, monkeypatch):
    """Fail a test that leaks a thread, or in which the window caught an internal error.

    Yields the list of logged exceptions. A test that raises one deliberately must clear it.
    """
    errors = []
    log_exception = log_config.log_exception
    monkeypatch.setattr(
        log_config, "log_exception", lambda error: (errors.append(error), log_exception(error))
    )
    initial_threads = set(threading.enumerate())
    yield errors
    is_stopped = jobs.cancel_all_tasks(60)
    for thread in set(threading.enumerate()) - initial_threads:
        if thread.name == FIT_THREAD_NAME:
            thread.join(60)  # A cancelled native fit outlives its job.
    qapp.processEvents()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)
    assert is_stopped and set(threading.enumerate()) <= initial_threads
    if errors:
        raise errors[0]


@pytest.fixture
def window(internal_errors, qapp):
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    yield window
    jobs.cancel_all_tasks(60)
    window.hide()
    window.deleteLater()


@pytest.fixture
def wait_until_idle(window):
    """Return a function that waits until no job is running and returns the current page."""

    def wait_for_page():
        # New widgets are shown and laid out one event loop iteration later.
        for _iteration in range(2):
            jobs.wait_until(
                lambda: not jobs.has_running_jobs() and window.wizard.current_page.is_idle, 120
            )
        return window.wizard.current_page

    return wait_for_page


@pytest.fixture
def show_page(window, wait_until_idle):
    """Return a function that opens `project`, if given, and returns `page` once it is idle.

    `page` is the key of a step or tab, or a `PageRequest`.
    """

    def navigate_to(page, project=None):
        if project is not None:
            window.store.open_project(project)
        if isinstance(page, PageRequest):
            window.store.send_request(page)
        else:
            window.store.navigate_to(page)
        return wait_until_idle()

    return navigate_to


@pytest.fixture
def stub_dialogs(monkeypatch):
    """Return a function that sets the results of subsequent dialogs.

    The open and save dialogs return `file`, and `prompt_choice` returns `choice`.
    """

    def set_results(file=None, choice=None):
        monkeypatch.setattr(dialogs, "prompt_open_path", lambda *_args: file)
        monkeypatch.setattr(dialogs, "prompt_save_path", lambda *_args: file)
        monkeypatch.setattr(dialogs, "prompt_choice", lambda *_args: choice)

    return set_results
