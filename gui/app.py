"""Startup of the Qt application and the main window."""

import os
import signal
import sys
from argparse import Namespace
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from core import __version__, i18n, log_config, paths
from core.cli.main import COMMAND_NAMES
from core.errors import UserError
from core.i18n import _
from gui import jobs, theme
from gui.main_window import MainWindow
from gui.preferences import Preferences


class Application(QApplication):
    """The Qt application. Emits `file_opened` with the `Path` of each file-open event."""

    file_opened = Signal(object)

    def __init__(self, *options: str) -> None:
        super().__init__(["branchwise", *options, *_get_launch_operands()])
        self.setApplicationName("Branchwise")
        self.setApplicationVersion(__version__)
        self.setWindowIcon(QIcon(str(paths.RESOURCES_DIRECTORY / "icons" / "branchwise.svg")))
        self.setAttribute(Qt.ApplicationAttribute.AA_DontShowIconsInMenus)
        # By default, macOS limits Tab focus to text fields and lists.
        self.styleHints().setTabFocusBehavior(Qt.TabFocusBehavior.TabFocusAllControls)
        jobs.configure_interpreter(self)

    def event(self, event: QEvent) -> bool:
        # Finder passes a double-clicked project as an event, not as an argument.
        if isinstance(event, QFileOpenEvent) and event.file():
            self.file_opened.emit(Path(event.file()))
            return True
        return super().event(event)


def run_application(arguments: Namespace) -> int:
    """Run the GUI, or the self-test if `arguments.self_test` is set, and return the exit status."""
    if arguments.target and not arguments.self_test:
        raise UserError(_("--target goes with --self-test, or with the command “train”."))
    if not _has_screen() and not arguments.self_test:
        message = _(
            "There is no screen to open the window on. These commands need none: {commands}. "
            "Add --help to one of them to see how it is used."
        )
        raise UserError(message.format(commands=", ".join(COMMAND_NAMES)))
    application = Application() if _has_screen() else Application("-platform", "offscreen")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    default_preferences = (
        Preferences(i18n.ENGLISH, "light") if arguments.self_test else Preferences.from_settings()
    )
    preferences = Preferences(
        arguments.language or os.environ.get(i18n.LANGUAGE_ENV_VAR) or default_preferences.language,
        arguments.theme or default_preferences.theme,
    )
    preferences.apply_to_application()
    if arguments.self_test:
        from gui import self_test

        return self_test.run_self_test(
            arguments.self_test, arguments.file, arguments.target, preferences
        )
    log_config.log_event(f"Started {log_config.format_system_info()}")
    window = MainWindow(preferences)

    def handle_exception(
        error_type: type, error: BaseException, traceback: TracebackType | None
    ) -> None:
        window.store.report_error(error)

    sys.excepthook = handle_exception
    application.file_opened.connect(window.open_file)
    window.show_with_saved_geometry()
    QTimer.singleShot(0, lambda: window.finish_startup(arguments.file))
    exit_status = application.exec()
    if not jobs.cancel_all_tasks(timeout=2):
        # A library call cannot be interrupted, and the interpreter must not finalize during one.
        os._exit(exit_status)
    return exit_status


def start_offscreen() -> None:
    """Create an `Application` with the light theme, if there is none, for a CLI command that
    renders.

    No window is shown.
    """
    if QApplication.instance() is None:
        # Qt's offscreen platform finds no fonts on Windows, where a desktop is always available.
        Application(*([] if sys.platform == "win32" else ["-platform", "offscreen"]))
        theme.apply_theme(theme.LIGHT)


def _get_launch_operands() -> list[str]:
    """Return the process's arguments that may name files, both as given and as absolute paths.

    At launch Cocoa sends them as open-file events, including the script's own path, and Qt drops
    only those in its argument list. Options are omitted, because Qt would interpret some.
    """
    operands = [operand for operand in (*sys.orig_argv, *sys.argv) if not operand.startswith("-")]
    operands += [os.path.abspath(operand) for operand in operands]  # noqa: PTH100
    # An undecodable file name contains surrogates, which Qt rejects.
    return [operand.encode(errors="replace").decode() for operand in dict.fromkeys(operands)]


def _has_screen() -> bool:
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(os.environ.get(name) for name in display_variables)
