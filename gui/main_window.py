"""The main window: its title, file operations, preferences, and drop and close events."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import shiboken6
from PySide6.QtCore import QMimeData, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow

from core.file_io import PROJECT_SUFFIX
from core.i18n import _
from gui import jobs, preload, theme
from gui.menus import MainMenuBar, MenuCallbacks
from gui.page_requests import ImportFileRequest, ImportTextRequest
from gui.preferences import Preferences
from gui.project_store import ProjectStore
from gui.settings import open_settings
from gui.widgets import dialogs
from gui.wizard import Wizard

if TYPE_CHECKING:
    from gui.project_file_controller import ProjectFileController

DEFAULT_WINDOW_SIZE = QSize(1366, 768)


class MainWindow(QMainWindow):
    """Top-level window that contains the wizard and the menu bar, and owns the `ProjectStore`."""

    def __init__(self, preferences: Preferences | None = None) -> None:
        super().__init__()
        self.preferences = preferences or Preferences(theme=theme.get_colors().name)
        self.store = ProjectStore()
        self._can_close = False
        self._restyle_timer = QTimer(self, interval=300)
        self._restyle_timer.timeout.connect(self._update_style)
        self.setAcceptDrops(True)
        self.setMinimumSize(1100, 600)
        self.resize(DEFAULT_WINDOW_SIZE)
        self._build_widgets()
        self.wizard.navigate_to("import")
        self.store.project_changed.connect(self._update_title)
        self.store.save_state_changed.connect(self._update_title)
        self.store.discard_requested.connect(self.confirm_discard)
        self.store.save_model_requested.connect(self._save_model_only)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._on_color_scheme_changed)

    def _build_widgets(self) -> None:
        self.wizard = Wizard(self.store)
        self.setCentralWidget(self.wizard)
        # The lambdas defer importing `gui.project_file_controller`, which loads heavy libraries.
        callbacks = MenuCallbacks(
            new_project=self.create_project,
            choose_file=self.choose_file,
            open_file=self.open_file,
            get_recent_files=lambda: self.file_controller.get_recent_files(),
            save_project=lambda: self.file_controller.save_project(),
            save_project_as=lambda: self.file_controller.save_project_as(),
            save_model=self._save_model_only,
            update_data=self.retrain_on_new_data,
            score_file=self.predict_file,
            paste_table=self.paste_table,
            set_theme=self.set_theme,
            set_language=self.set_language,
        )
        self.menu_bar = MainMenuBar(self, self.wizard, self.preferences, callbacks)
        self.setMenuBar(self.menu_bar)
        self.wizard.sidebar.help_button.clicked.connect(self.menu_bar.help_action.trigger)
        self._update_title()

    def show_with_saved_geometry(self) -> None:
        """Show the window with its saved geometry, or else maximized if the screen is too small."""
        saved_geometry = open_settings().value("geometry")
        available_size = self.screen().availableSize()
        if saved_geometry and self.restoreGeometry(saved_geometry):
            self.show()
        elif available_size.width() <= self.width() or available_size.height() <= self.height():
            self.resize(available_size * 0.95)
            self.showMaximized()
        else:
            self.show()

    def finish_startup(self, path: Path | None) -> None:
        """Start the preload, then open `path` or, if it is None, offer crash recovery.

        Call this after the window is shown.
        """
        self.repaint()
        preload.start_preload(self)
        file_controller = self.file_controller
        if path:
            self.open_file(path)
        else:
            file_controller.offer_recovery()

    @cached_property
    def file_controller(self) -> "ProjectFileController":
        """The project file controller, imported and created on first use."""
        from gui.project_file_controller import ProjectFileController

        return ProjectFileController(self, self.store)

    def _save_model_only(self) -> None:
        self.file_controller.save_model_only()

    def confirm_discard(self, on_confirmed: Callable[[], object]) -> None:
        """Call `on_confirmed` once any unsaved changes are saved or discarded, unless cancelled."""
        if self.store.is_modified:
            self.file_controller.confirm_discard(on_confirmed)
        else:
            on_confirmed()

    def create_project(self) -> None:
        """Replace the project with an empty one, after `confirm_discard`."""
        self.confirm_discard(lambda: self.store.open_project(None))

    def choose_file(self) -> None:
        """Prompt for a table or project file and open it."""
        from core.io.loader import READABLE_SUFFIXES

        file_types = {
            _("Tables and projects"): (*READABLE_SUFFIXES, PROJECT_SUFFIX),
            _("Branchwise projects"): (PROJECT_SUFFIX,),
        }
        if path := dialogs.prompt_open_path(self, _("Open a table or a project"), file_types):
            self.open_file(path)

    def open_file(self, path: Path) -> None:
        """Open `path` as a project if it has `PROJECT_SUFFIX`, and otherwise import it as a
        table.
        """
        if path.suffix.lower() == PROJECT_SUFFIX:
            self.file_controller.open_file(path)
        else:
            self.confirm_discard(lambda: self.store.send_request(ImportFileRequest(path)))

    def paste_table(self) -> None:
        """Open the first file on the clipboard, or else import the clipboard text as a table."""
        mime_data = QGuiApplication.clipboard().mimeData()
        if mime_data and (paths := _get_local_paths(mime_data)):
            self.open_file(paths[0])
        elif mime_data and (text := mime_data.text()).strip():
            self.confirm_discard(lambda: self.store.send_request(ImportTextRequest(text)))
        else:
            self.store.show_notification(
                _("Copy some rows in your spreadsheet first, with their titles."), "note"
            )

    def set_theme(self, name: str) -> None:
        """Store the theme `name` in the settings and apply it."""
        open_settings().setValue("theme", name)
        self._apply_preferences(replace(self.preferences, theme=name))

    def set_language(self, code: str) -> None:
        """Store the language `code` in the settings and apply it."""
        open_settings().setValue("language", code)
        self._apply_preferences(replace(self.preferences, language=code))

    def _apply_preferences(self, preferences: Preferences) -> None:
        self.preferences = preferences
        self._update_style()
        if self._restyle_timer.isActive():
            self.store.show_notification(
                _("The window will change when the work under way has ended."), "note"
            )

    def _on_color_scheme_changed(self) -> None:
        if self.preferences.get_colors() is not theme.get_colors():
            self._restyle_timer.start()

    def _update_style(self) -> None:
        """Rebuild all pages with the current preferences.

        Rebuilding would cancel their jobs, so it is deferred while a job runs or a modal dialog is
        open.
        """
        if (
            jobs.has_running_jobs(self.wizard)
            or jobs.has_running_jobs(self.store)
            or QGuiApplication.modalWindow()
        ):
            self._restyle_timer.start()
            return
        old_wizard = self.wizard
        page_key, max_visited_index = old_wizard.page_key, old_wizard.max_visited_index
        # Delete immediately: otherwise Qt spends a second restyling the old pages.
        shiboken6.delete(old_wizard)
        self.preferences.apply_to_application()
        self._restyle_timer.stop()
        self._build_widgets()
        self.wizard.max_visited_index = max_visited_index
        self.wizard.navigate_to(page_key)

    def _update_title(self) -> None:
        store = self.store
        table = None if store.is_empty else store.project.table
        name = store.path.stem if store.path else table.name if table else ""
        # In Qt, [*] is the placeholder of the modified indicator, and [*][*] is a literal [*].
        self.setWindowTitle(
            f"{name.replace('[*]', '[*][*]')}[*] – Branchwise" if name else "Branchwise[*]"
        )
        self.setWindowFilePath(str(store.path or ""))
        self.setWindowModified(store.is_modified)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _get_local_paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = _get_local_paths(event.mimeData())
        event.acceptProposedAction()
        if len(paths) > 1:
            self.store.show_notification(_("Drop one file at a time."), "note")
        else:
            # The drag's source application is blocked until this handler returns.
            QTimer.singleShot(0, self, lambda: self._on_file_dropped(paths[0]))

    def _on_file_dropped(self, path: Path) -> None:
        if self.wizard.step_key != "results" or path.suffix.lower() == PROJECT_SUFFIX:
            self.open_file(path)
            return
        question = _("What should be done with {file}?").format(file=path.name)
        choices = [_("Score its rows"), _("Start a new project")]
        choice_index = dialogs.prompt_choice(self, "Branchwise", question, choices)
        if choice_index == 0:
            self.predict_file(path)
        elif choice_index == 1:
            self.open_file(path)

    def predict_file(self, path: Path | None = None) -> None:
        """Open the prediction window for the table at `path`. Prompt for a file if it is None."""
        from gui import prediction_window

        prediction_window.predict_file(self, self.store, path)

    def retrain_on_new_data(self) -> None:
        """Prompt for a newer table and retrain the project on it."""
        from gui import retrain_action

        retrain_action.retrain_on_new_data(self, self.store)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._can_close:
            # The callback runs synchronously, or later if the user saves first.
            self.confirm_discard(self._allow_closing)
        event.setAccepted(self._can_close)
        if self._can_close:
            open_settings().setValue("geometry", self.saveGeometry())
            self.file_controller.close()

    def _allow_closing(self) -> None:
        self._can_close = True
        QTimer.singleShot(0, self, lambda: self.isVisible() and self.close())


def _get_local_paths(mime_data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]
