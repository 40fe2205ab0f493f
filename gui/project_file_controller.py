"""Project file operations: open, save, discard confirmation, recovery and recent files."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from core import formatting
from core.file_io import PROJECT_SUFFIX, FileSignature, get_file_signature, is_same_file
from core.i18n import _, ngettext
from core.overwriting import check_not_project, check_not_source
from core.progress import Progress
from gui.autosave import Autosave, OrphanedBackup
from gui.jobs import Job
from gui.project_store import ProjectStore
from gui.settings import open_settings
from gui.widgets import dialogs

if TYPE_CHECKING:
    from core.prediction.predictor import Predictor
    from core.project.project import Project

MAX_RECENT_FILES = 10
Continuation = Callable[[], object]


class ProjectFileController(QObject):
    """Loads and saves the project of `store`, with dialogs parented to `window`."""

    def __init__(self, window: QWidget, store: ProjectStore) -> None:
        super().__init__(window)
        self._window, self._store = window, store
        self.autosave = Autosave(self, store)
        self._is_saving = False
        self._pending_saves: list[Continuation] = []
        self._project_generation = 0
        """Incremented when a project is opened, so that a finished save can detect the change."""
        self._open_job: Job | None = None
        store.project_opened.connect(self._increment_generation)

    def open_file(self, path: Path) -> None:
        """Load the project or model-only file `path` on a worker thread.

        Unsaved changes are prompted for only after the file has loaded as a project.
        """
        path, store = path.absolute(), self._store

        def load_file(progress: Progress) -> tuple[Project | Predictor, FileSignature | None]:
            file_stamp = get_file_signature(path)
            return _load_file(path, progress), file_stamp

        def on_loaded(load_result: tuple[Project | Predictor, FileSignature | None]) -> None:
            if job is self._open_job:
                self._on_file_loaded(path, *load_result)

        job = self._open_job = store.run_task(
            _("Opening {file}…").format(file=path.name), load_file, on_loaded
        )
        job.failed.connect(lambda _error: self._remove_recent_if_missing(path))

    def save_project(self, on_success: Continuation | None = None) -> None:
        """Save the project to its path, then call `on_success`.

        Prompt first if it has no path or the file has changed on disk. Saves are queued while one
        runs.
        """
        path = self._store.path
        if self._is_saving:
            self._pending_saves.append(partial(self.save_project, on_success))
        elif path is None:
            self.save_project_as(on_success)
        elif get_file_signature(path) in (None, self.autosave.file_stamp):
            self._start_save(path, on_success)
        else:
            question = _(
                "{file} has been changed elsewhere, perhaps in another window, since you opened it."
                " Replacing it would lose those changes."
            ).format(file=path.name)
            choices = [_("Save under another name…"), _("Replace")]
            choice_index = dialogs.prompt_choice(
                self._window, _("Save the project"), question, choices
            )
            if choice_index == 0:
                self.save_project_as(on_success)
            elif choice_index == 1:
                self._start_save(path, on_success)

    def save_project_as(self, on_success: Continuation | None = None) -> None:
        """Prompt for a path, save the project to it, then call `on_success`."""
        file_types = {_("Project, with all its data"): [PROJECT_SUFFIX]}
        title = _("Save the project, with all its data")
        if path := dialogs.prompt_save_path(
            self._window, title, self._get_project_name() + PROJECT_SUFFIX, file_types
        ):
            self._start_save(path.absolute(), on_success)

    def save_model_only(self) -> None:
        """Prompt for a path and save the selected model without the data."""
        from core.persistence.project_file import get_model_only_error, save_model
        from core.prediction.predictor import Predictor

        store, project = self._store, self._store.project
        if reason := get_model_only_error(project.result.model):
            store.show_notification(reason, "warning")
            return
        file_name = _("{name} model").format(name=self._get_project_name()) + PROJECT_SUFFIX
        file_types = {_("Model, without the data"): [PROJECT_SUFFIX]}
        if not (
            path := dialogs.prompt_save_path(
                self._window, _("Save model only"), file_name, file_types
            )
        ):
            return
        if store.path and is_same_file(path, store.path):
            message = _("{file} is the project itself. Give the model another name.")
            store.show_notification(message.format(file=path.name), "bad")
            return
        saved_message = _(
            "Saved {file}. It holds no row of data: only the model, the names of the columns and"
            " their answers, and each column's range and spread."
        ).format(file=path.name)

        def write_model(progress: Progress) -> None:
            check_not_source(path, project.source_tables)
            check_not_project(path)
            save_model(Predictor.from_project(project), path, progress)

        store.run_task(
            _("Saving {file}…").format(file=path.name),
            write_model,
            lambda _result: store.show_notification(saved_message),
        )

    def confirm_discard(self, on_confirmed: Continuation) -> None:
        """Call `on_confirmed` once any unsaved changes are saved or discarded, unless cancelled."""
        if not self._store.is_modified:
            on_confirmed()
            return
        question = _("{name} has changes that are not saved.").format(name=self._get_project_name())
        choices = [_("Save"), _("Don't save")]
        choice_index = dialogs.prompt_choice(self._window, _("Unsaved work"), question, choices)
        if choice_index == 0:
            self.save_project(partial(self.confirm_discard, on_confirmed))
        elif choice_index == 1:
            on_confirmed()

    def get_recent_files(self) -> list[Path]:
        """Return the recent files, newest first.

        Their existence is not checked, because a network drive could block the main thread.
        """
        entries = open_settings().value("recent", [], list)
        return [Path(entry) for entry in entries] if isinstance(entries, list) else []

    def offer_recovery(self) -> None:
        """Show a notification to recover or delete the newest orphaned backup, if there is one."""
        for backup in self.autosave.find_orphaned_backups()[:1]:
            timestamp = formatting.format_timestamp(datetime.fromtimestamp(backup.modified_time))
            message = _(
                "Branchwise stopped with unsaved work on {name}. A copy from {time} is safe."
            )
            actions = [
                (
                    _("Recover it"),
                    partial(self.confirm_discard, partial(self._recover_backup, backup)),
                ),
                (_("Delete it"), partial(self._delete_backup, backup)),
            ]
            text = message.format(name=backup.name or _("a project"), time=timestamp)
            self._store.show_notification(text, "warning", actions)

    def close(self) -> None:
        """End the autosave session and delete its backup."""
        self.autosave.close()

    def _increment_generation(self) -> None:
        self._project_generation += 1

    def _get_project_name(self) -> str:
        store, table = self._store, self._store.project.table
        return store.path.stem if store.path else Path(table.name).stem if table else _("Project")

    def _on_file_loaded(
        self, path: Path, content: Project | Predictor, file_stamp: FileSignature | None
    ) -> None:
        from core.prediction.predictor import Predictor

        self._update_recent_files(path)
        if isinstance(content, Predictor):
            from gui.model_window import ModelWindow

            ModelWindow(self._window, content, path).show()
        else:
            self.confirm_discard(partial(self._activate_project, path, content, file_stamp))

    def _activate_project(
        self, path: Path, project: Project, file_stamp: FileSignature | None
    ) -> None:
        if get_file_signature(path) not in (None, file_stamp):
            # The file changed after it was loaded, as when the unsaved changes were saved to it.
            self.open_file(path)
            return
        self.autosave.file_stamp = file_stamp
        self._store.open_project(project, path)
        if self.autosave.is_open_elsewhere(path):
            message = _("{file} is also open in another window. Neither sees the other's changes.")
            self._store.show_notification(message.format(file=path.name), "warning")
        self.offer_recovery()

    def _start_save(self, path: Path, on_success: Continuation | None) -> None:
        if self._is_saving:
            # Concurrent saves could finish in either order.
            self._pending_saves.append(partial(self._start_save, path, on_success))
            return
        store, project, generation = self._store, self._store.project, self._project_generation

        def write_project(progress: Progress) -> FileSignature | None:
            from core.persistence.project_file import save_project

            check_not_source(path, project.source_tables)
            save_project(project, path, progress)
            return get_file_signature(path)

        def on_saved(file_stamp: FileSignature | None) -> None:
            self._update_recent_files(path)
            pending_saves = self._take_pending_saves()
            if generation == self._project_generation:
                self.autosave.file_stamp = file_stamp
                store.mark_saved(project, path)
                self._notify_saved(project, path)
                for continuation in (*filter(None, [on_success]), *pending_saves):
                    if generation == self._project_generation:
                        continuation()

        self._is_saving = True
        job = store.run_task(_("Saving {file}…").format(file=path.name), write_project, on_saved)
        job.failed.connect(self._take_pending_saves)
        job.cancelled.connect(self._take_pending_saves)

    def _take_pending_saves(self) -> list[Continuation]:
        """Reset `_is_saving`, and return and clear the queued saves."""
        pending_saves, self._pending_saves, self._is_saving = self._pending_saves, [], False
        return pending_saves

    def _notify_saved(self, project: Project, path: Path) -> None:
        row_count = project.table.row_count if project.table else 0
        message = ngettext(
            "Saved {file}. It contains your data ({rows} row), so take care who gets it.",
            "Saved {file}. It contains your data (all {rows} rows), so take care who gets it.",
            row_count,
        )
        actions = [(_("Save model only…"), self.save_model_only)] if project.run else []
        self._store.show_notification(
            message.format(file=path.name, rows=formatting.format_count(row_count)), "good", actions
        )

    def _remove_recent_if_missing(self, path: Path) -> None:
        if get_file_signature(path) is None:
            self._update_recent_files(path, is_listed=False)

    def _update_recent_files(self, path: Path, is_listed: bool = True) -> None:
        other_paths = [
            recent_path for recent_path in self.get_recent_files() if recent_path != path
        ]
        open_settings().setValue(
            "recent", list(map(str, [path] * is_listed + other_paths))[:MAX_RECENT_FILES]
        )

    def _recover_backup(self, backup: OrphanedBackup) -> None:
        def on_recovered(project: Project | Predictor) -> None:
            from core.project.project import Project

            assert isinstance(project, Project), f"backup holds a {type(project).__name__}"
            self._store.open_project(project)
            self.autosave.file_stamp, self._store.path = backup.file_stamp, backup.path
            self._store.save_state_changed.emit()
            self.autosave.adopt_backup(backup)
            self._store.show_notification(
                _("Your work is back. It is not saved yet."),
                "good",
                [(_("Save"), self.save_project)],
            )

        self._store.run_task(
            _("Recovering…"), partial(_load_file, backup.session.backup_path), on_recovered
        )

    def _delete_backup(self, backup: OrphanedBackup) -> None:
        question = _("Delete the unsaved work for good?")
        if dialogs.prompt_choice(self._window, _("Unsaved work"), question, [_("Delete")]) == 0:
            backup.session.delete_files()
            self._store.show_notification("")
            self.offer_recovery()


def _load_file(path: Path, progress: Progress) -> Project | Predictor:
    from core.persistence.project_file import load_project_or_predictor

    return load_project_or_predictor(path, progress)
