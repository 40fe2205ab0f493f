"""The self-test, which drives the main window through every step and tab and saves screenshots.

With the built-in sample it also saves, opens, predicts and exports, to verify that a build is
complete.
"""

import os
import sys
import tempfile
from pathlib import Path
from types import TracebackType

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from core import log_config, paths
from core.errors import UserError
from core.i18n import _
from gui import jobs, page_registry
from gui.base_page import BasePage, WizardStep
from gui.main_window import MainWindow
from gui.page_requests import ImportSampleRequest, SetTargetRequest
from gui.preferences import Preferences

_SAMPLE_KEY = "churn"
_MIN_COLOR_COUNT = 12


class SelfTestError(Exception):
    """A self-test check failed."""

    pass


def run_self_test(
    output_directory: Path,
    input_path: Path | None,
    target_name: str | None,
    preferences: Preferences,
) -> int:
    """Run the self-test, and return the exit status: 0 if it passes and 1 if it fails.

    Screenshots and the log are written to `output_directory`. If `input_path` and `target_name` are
    None, the built-in sample is used.
    """
    if bool(input_path) != bool(target_name):
        raise UserError(_("Give both a file and its --target, or neither."))
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = _("The folder {folder} cannot be made: {cause}.")
        raise UserError(message.format(folder=output_directory, cause=error.strerror)) from error
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        # Isolate the test from the user's settings, recent files and backups.
        os.environ[paths.HOME_ENV_VAR] = temporary_directory
        runner = SelfTestRunner(MainWindow(preferences), output_directory)
        sys.excepthook = runner.record_exception
        try:
            runner.check_pages(input_path, target_name)
            if input_path is None:
                runner.check_file_io(Path(temporary_directory))
        except UserError:
            raise
        except Exception as error:
            failure = (
                error
                if isinstance(error, SelfTestError)
                else log_config.format_error_details(error)
            )
            runner.log_line(f"FAILED {failure}")
            if log_config.get_log_path().exists():
                runner.log_line(log_config.get_log_path().read_text(encoding="utf-8"))
            return 1
        finally:
            sys.excepthook = sys.__excepthook__
            jobs.cancel_all_tasks(timeout=30)
    runner.log_line("PASSED")
    return 0


class SelfTestRunner:
    """Runs the self-test's checks on `window`. A failed check raises `SelfTestError`."""

    def __init__(self, window: MainWindow, output_directory: Path) -> None:
        self._window, self._output_directory = window, output_directory
        self._tracebacks: list[str] = []
        self._screenshot_count = 0
        self._log_lines: list[str] = []

    def record_exception(
        self, error_type: type, error: BaseException, traceback: TracebackType | None
    ) -> None:
        """Record an uncaught exception, which fails the next check. Used as `sys.excepthook`."""
        self._tracebacks.append(log_config.format_error_details(error))

    def log_line(self, line: str) -> None:
        """Print `line` and add it to self-test.txt, because a windowed build has no console."""
        print(line, flush=True)
        self._log_lines.append(line)
        (self._output_directory / "self-test.txt").write_text(
            "\n".join(self._log_lines), encoding="utf-8"
        )

    def check_pages(self, input_path: Path | None, target_name: str | None) -> None:
        """Import `input_path` or the sample, train, and capture every step and tab."""
        from core.io.sample_registry import get_sample_dataset

        window, store = self._window, self._window.store
        window.show()
        self._capture_page("start")
        if input_path:
            window.open_file(input_path)
        else:
            store.send_request(ImportSampleRequest(_SAMPLE_KEY))
        if error_message := self._wait_until_idle().error_message:
            raise UserError(error_message)
        assert store.project.table
        target_name = store.project.table[
            target_name or get_sample_dataset(_SAMPLE_KEY).target_name
        ].name
        store.navigate_to("import")
        for key in list(page_registry.STEP_KEYS)[:-1]:
            if window.wizard.step_key != key:
                raise SelfTestError(f"{key}: Next did not lead here")
            if key == "clean":
                self._wait_until_idle()
                store.send_request(SetTargetRequest(target_name))
            self._capture_page(key)
            assert isinstance(window.wizard.current_step, WizardStep)
            window.wizard.current_step.advance_step()
            self._wait_until_idle()
        if store.project.run is None:
            raise SelfTestError(
                f"train: {window.wizard.current_page.error_message or 'no model came of it'}"
            )
        store.navigate_to("train")
        self._capture_page("trained")
        for key in store.project.task.tab_keys:
            store.navigate_to(key)
            self._capture_page(key)
        if store.project.has_test_set:
            store.set_project(store.project.open_test_set())
            store.navigate_to("summary")
            self._capture_page("final-test")

    def check_file_io(self, temporary_directory: Path) -> None:
        """Check reading and writing of the file formats in `temporary_directory`."""
        from gui.self_test_files import check_file_formats

        for name, error_message in check_file_formats(
            self._window.store.project, temporary_directory
        ):
            if error_message or self._tracebacks:
                raise SelfTestError(f"{name}: {error_message or self._tracebacks[0]}")
            self.log_line(f"ok {name}")

    def _wait_until_idle(self) -> BasePage:
        wizard = self._window.wizard
        # Displaying a result can start more jobs, and layout follows one event loop pass later.
        for _iteration in range(4):
            jobs.wait_until(
                lambda: (
                    bool(self._tracebacks)
                    or (not jobs.has_running_jobs() and wizard.current_page.is_idle)
                ),
                3600,
            )
        if self._tracebacks:
            raise SelfTestError(self._tracebacks[0])
        return wizard.current_page

    def _capture_page(self, name: str) -> None:
        page = self._wait_until_idle()
        self._screenshot_count += 1
        self._window.grab().save(
            str(self._output_directory / f"{self._screenshot_count:02}-{name}.png")
        )
        notice = self._window.wizard.notice
        error_messages = [page.error_message, notice.text if notice.severity == "bad" else ""]
        is_headline_missing = page.headline.text() in ("", page.accessibleName())
        if is_headline_missing or _is_visually_empty(
            page.main_card if page.main_card.isVisible() else page
        ):
            error_messages.append("the view is empty")
        if any(error_messages):
            raise SelfTestError(f"{name}: {' '.join(filter(None, error_messages))}")
        self.log_line(f"ok {name}: {page.headline.text()}")


def _is_visually_empty(widget: QWidget) -> bool:
    """Return whether the interior of `widget` has fewer than `_MIN_COLOR_COUNT` distinct colors."""
    image = widget.grab(widget.rect().adjusted(8, 8, -8, -8)).toImage()
    pixels = image.convertToFormat(QImage.Format.Format_RGB32)
    return len(set(memoryview(pixels.constBits()).cast("I"))) < _MIN_COLOR_COUNT
