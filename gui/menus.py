"""The menu bar. Qt maps each standard shortcut to the platform's key bindings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QAbstractSpinBox,
    QApplication,
    QLabel,
    QLineEdit,
    QMenu,
    QMenuBar,
    QWidget,
)

from core import i18n, log_config
from core.i18n import _
from gui import page_registry
from gui.preferences import SYSTEM_DEFAULT, Preferences
from gui.widgets.controls import commit_pending_edit
from gui.widgets.exportable_figure import ExportableFigure
from gui.widgets.labels import escape_mnemonics
from gui.wizard import Wizard

_STANDARD_KEY = QKeySequence.StandardKey


@dataclass(frozen=True)
class MenuCallbacks:
    """The operations of the main window that menu items invoke."""

    new_project: Callable[[], object]
    choose_file: Callable[[], object]
    open_file: Callable[[Path], object]
    get_recent_files: Callable[[], Sequence[Path]]
    save_project: Callable[[], object]
    save_project_as: Callable[[], object]
    save_model: Callable[[], object]
    update_data: Callable[[], object]
    score_file: Callable[[], object]
    paste_table: Callable[[], object]
    set_theme: Callable[[str], object]
    set_language: Callable[[str], object]


def _add_action(
    menu: QMenu,
    text: str,
    callback: Callable[[], object],
    *shortcuts: QKeySequence.StandardKey | str,
    role: QAction.MenuRole = QAction.MenuRole.NoRole,
) -> QAction:
    action = menu.addAction(text)
    if _STANDARD_KEY.Copy not in shortcuts:
        action.triggered.connect(commit_pending_edit)
    action.triggered.connect(lambda: callback())
    action.setMenuRole(role)
    sequences: list[QKeySequence] = []
    for key in shortcuts:
        bindings = [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
        sequences += [binding for binding in bindings if binding not in sequences]
    action.setShortcuts(sequences)
    return action


class MainMenuBar(QMenuBar):
    """The File, Edit, View and Help menus, updated on `Wizard.navigation_changed`."""

    def __init__(
        self, window: QWidget, wizard: Wizard, preferences: Preferences, callbacks: MenuCallbacks
    ) -> None:
        super().__init__()
        self._window, self._store, self._wizard = window, wizard.store, wizard
        self._callbacks = callbacks
        self._build_file_menu(self.addMenu(_("&File")))
        self._build_edit_menu(self.addMenu(_("&Edit")))
        self._build_view_menu(self.addMenu(_("&View")), preferences)
        self._build_help_menu(self.addMenu(_("&Help")))
        self._wizard.navigation_changed.connect(self._update_actions)

    def _build_file_menu(self, menu: QMenu) -> None:
        window, callbacks = self._window, self._callbacks
        _add_action(menu, _("New project"), callbacks.new_project, _STANDARD_KEY.New)
        _add_action(menu, _("Open…"), callbacks.choose_file, _STANDARD_KEY.Open)
        self.recent_menu = menu.addMenu(_("Open recent"))
        menu.aboutToShow.connect(self._populate_recent_menu)
        menu.addSeparator()
        self.save_action = _add_action(menu, _("Save"), callbacks.save_project, _STANDARD_KEY.Save)
        self.save_as_action = _add_action(
            menu, _("Save as…"), callbacks.save_project_as, "Ctrl+Shift+S"
        )
        self.save_model_action = _add_action(menu, _("Save model only…"), callbacks.save_model)
        menu.addSeparator()
        self.retrain_action = _add_action(menu, _("Update with new data…"), callbacks.update_data)
        self.predict_action = _add_action(menu, _("Score a file…"), callbacks.score_file, "Ctrl+R")
        self.export_menu = menu.addMenu(_("Export"))
        self.export_menu.setToolTipsVisible(True)
        self.export_menu.aboutToShow.connect(self._populate_export_menu)
        menu.addSeparator()
        _add_action(
            menu, _("Quit"), window.close, "Ctrl+Q", "Ctrl+W", role=QAction.MenuRole.QuitRole
        )

    def _build_edit_menu(self, menu: QMenu) -> None:
        self.undo_action = _add_action(menu, _("Undo"), self._store.undo_change, _STANDARD_KEY.Undo)
        self.redo_action = _add_action(
            menu, _("Redo"), self._store.redo_change, _STANDARD_KEY.Redo, "Ctrl+Shift+Z"
        )
        menu.addSeparator()
        _add_action(menu, _("Copy"), self._copy_focused_content, _STANDARD_KEY.Copy)
        self.paste_action = _add_action(
            menu, _("Paste a table"), self._callbacks.paste_table, _STANDARD_KEY.Paste
        )

    def _build_view_menu(self, menu: QMenu, preferences: Preferences) -> None:
        wizard = self._wizard
        self.back_action = _add_action(
            menu, _("Back"), wizard.back_button.click, "Ctrl+Shift+Return"
        )
        self.next_action = _add_action(
            menu, _("Next"), wizard.next_button.click, "Ctrl+Return", "Ctrl+Enter"
        )
        menu.addSeparator()
        self.step_actions = {
            key: _add_action(
                menu,
                page_registry.get_page_title(key),
                partial(wizard.navigate_to, key),
                f"Ctrl+{number}",
            )
            for number, key in enumerate(page_registry.STEP_KEYS, 1)
        }
        self.tabs_menu = menu.addMenu(_("Result tab"))
        for number, key in enumerate(page_registry.TAB_LOADERS, 1):
            _add_action(
                self.tabs_menu,
                page_registry.get_page_title(key),
                partial(wizard.navigate_to, key),
                f"Alt+{number % 10}",
            )
        menu.addSeparator()
        system_option = {SYSTEM_DEFAULT: _("As the system")}
        theme_options = {"light": _("Light"), "dark": _("Dark")}
        self.theme_actions = self._add_preference_actions(
            menu.addMenu(_("Theme")),
            system_option | theme_options,
            preferences.theme,
            self._callbacks.set_theme,
        )
        # Bilingual, so that a user who cannot read the current language can find the menu.
        language_menu = menu.addMenu("Language · 语言")
        self.language_actions = self._add_preference_actions(
            language_menu,
            system_option | i18n.LANGUAGE_NAMES,
            preferences.language,
            self._callbacks.set_language,
        )
        _add_action(menu, _("Full screen"), self._toggle_full_screen, _STANDARD_KEY.FullScreen)

    def _add_preference_actions(
        self,
        menu: QMenu,
        choices: Mapping[str, str],
        current_value: str,
        set_value: Callable[[str], object],
    ) -> dict[str, QAction]:
        group, actions = QActionGroup(menu), {}
        for value, text in choices.items():
            action = actions[value] = _add_action(menu, text, partial(set_value, value))
            action.setCheckable(True)
            action.setChecked(value == current_value)
            group.addAction(action)
        return actions

    def _build_help_menu(self, menu: QMenu) -> None:
        self.help_action = _add_action(
            menu, _("Help for this page"), self._show_help, "F1", _STANDARD_KEY.HelpContents
        )
        self.glossary_action = _add_action(menu, _("Glossary"), lambda: self._show_help("glossary"))
        _add_action(menu, _("Keyboard shortcuts"), lambda: self._show_help("window"))
        menu.addSeparator()
        _add_action(menu, _("Show the log file"), self._open_log_directory)
        self.about_action = _add_action(
            menu, _("About Branchwise"), self._show_about_dialog, role=QAction.MenuRole.AboutRole
        )

    def _update_actions(self) -> None:
        store, wizard = self._store, self._wizard
        is_trained = store.is_trained
        for action in (self.save_action, self.save_as_action):
            action.setEnabled(not store.is_empty)
        submenu_actions = (
            self.export_menu.menuAction(),
            self.tabs_menu.menuAction(),
            *self.tabs_menu.actions(),
        )
        for action in (self.save_model_action, self.predict_action, *submenu_actions):
            action.setEnabled(is_trained)
        for key, action in zip(page_registry.TAB_LOADERS, self.tabs_menu.actions(), strict=True):
            action.setVisible(not is_trained or key in store.project.task.tab_keys)
        self.retrain_action.setEnabled(is_trained and store.project.table is not None)
        undo_text, redo_text = escape_mnemonics(store.undo_text), escape_mnemonics(store.redo_text)
        self.undo_action.setText(
            _("Undo: {change}").format(change=undo_text) if undo_text else _("Undo")
        )
        self.redo_action.setText(
            _("Redo: {change}").format(change=redo_text) if redo_text else _("Redo")
        )
        self.undo_action.setEnabled(bool(undo_text))
        self.redo_action.setEnabled(bool(redo_text))
        self.paste_action.setEnabled(wizard.step_key == "import")
        for action, button in (
            (self.back_action, wizard.back_button),
            (self.next_action, wizard.next_button),
        ):
            action.setEnabled(button.isEnabled() and button.isVisibleTo(wizard))
        for key, action in self.step_actions.items():
            action.setEnabled(wizard.sidebar.buttons[key].isEnabled())

    def _populate_recent_menu(self) -> None:
        self.recent_menu.clear()
        for path in self._callbacks.get_recent_files():
            _add_action(
                self.recent_menu,
                escape_mnemonics(str(path)),
                partial(self._callbacks.open_file, path),
            )
        self.recent_menu.setEnabled(not self.recent_menu.isEmpty())

    def _populate_export_menu(self) -> None:
        from gui import export_menu

        self.export_menu.clear()
        export_menu.populate_export_menu(self.export_menu, self._window, self._store)

    def _copy_focused_content(self) -> None:
        """Send Ctrl+C to the focused widget if it supports copying, or else copy the headline."""
        focus_widget = QApplication.focusWidget()
        key_event = QKeyEvent(
            QEvent.Type.KeyPress, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier
        )
        if isinstance(
            focus_widget,
            ExportableFigure | QAbstractScrollArea | QLineEdit | QAbstractSpinBox | QLabel,
        ):
            focus_widget.event(key_event)
        else:
            QApplication.clipboard().setText(self._wizard.current_page.headline.text())

    def _toggle_full_screen(self) -> None:
        window = self._window
        (window.showNormal if window.isFullScreen() else window.showFullScreen)()

    def _show_help(self, topic: str = "") -> None:
        from gui.help_browser import show_help

        show_help(self._window, topic or self._wizard.page_key)

    def _show_about_dialog(self) -> None:
        from gui.about_dialog import AboutDialog

        AboutDialog(self._window).show()

    def _open_log_directory(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(log_config.get_log_path().parent))
