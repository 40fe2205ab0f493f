"""Backups of unsaved work in the user's data directory, and their recovery after a crash.

Each window holds a lock file until it closes. A backup whose lock is not held is orphaned.
"""

from __future__ import annotations

import json
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QTimer

from core import paths
from core.errors import UserError
from core.file_io import PROJECT_SUFFIX, FileSignature, is_same_file, replace_with_retry, write_text
from core.i18n import _
from core.progress import Progress
from gui.jobs import Job
from gui.project_store import ProjectStore

if TYPE_CHECKING:
    from core.project.project import Project

MIN_AUTOSAVE_SECONDS = 3.0
_IDLE_TO_WRITE_RATIO = 10
"""Minimum ratio of the backup interval to the duration of the last write, for large projects."""


@dataclass(frozen=True)
class AutosaveSession:
    """The backup, metadata and lock files of one window: `base_path` with different suffixes."""

    base_path: Path

    @property
    def backup_path(self) -> Path:
        return self.base_path.with_suffix(PROJECT_SUFFIX)

    @property
    def metadata_path(self) -> Path:
        return self.base_path.with_suffix(".json")

    def make_lock_file(self) -> QLockFile:
        """Return the session's lock file, not yet locked. It does not become stale with age."""
        lock = QLockFile(str(self.base_path.with_suffix(".lock")))
        lock.setStaleLockTime(0)
        return lock

    def delete_files(self) -> None:
        """Delete the backup and metadata files, ignoring `OSError`."""
        for file in (self.backup_path, self.metadata_path):
            with suppress(OSError):
                file.unlink()


@dataclass(frozen=True)
class OrphanedBackup:
    """A backup of unsaved work whose window no longer exists."""

    session: AutosaveSession
    name: str
    path: Path | None
    file_stamp: FileSignature | None
    modified_time: float


class Autosave(QObject):
    """Writes periodic backups of the project in `store` while it has unsaved changes."""

    def __init__(self, parent: QObject, store: ProjectStore) -> None:
        super().__init__(parent)
        self.file_stamp: FileSignature | None = None
        """Signature of the project file when this window last loaded or saved it."""
        self._store = store
        self._directory = paths.get_data_directory() / "recovery"
        self._session = AutosaveSession(self._directory / secrets.token_hex(8))
        self._lock = self._session.make_lock_file()
        self._write_lock = threading.Lock()
        self._backed_up_project: Project | None = None
        self._written_metadata = ""
        self._has_warned = False
        self._job = Job(self)
        self._job.failed.connect(self._on_backup_failed)
        self._timer = QTimer(self, singleShot=True, interval=round(1000 * MIN_AUTOSAVE_SECONDS))
        self._timer.timeout.connect(self.start_backup)
        store.project_changed.connect(self._on_store_changed)
        store.save_state_changed.connect(self._on_store_changed)
        self._on_store_changed()

    def start_backup(self) -> None:
        """Write a backup on a worker thread if the project has changes that are not backed up."""
        if not self._store.is_modified or self._store.project is self._backed_up_project:
            return
        if self._job.is_running:
            self._timer.start()
            return
        project, metadata = self._store.project, self._serialize_metadata()
        self._acquire_lock()
        self._job.start_task(
            lambda progress: self._write_backup(project, metadata, progress),
            lambda seconds: self._on_backup_written(project, seconds),
        )

    def close(self) -> None:
        """Stop making backups, delete this session's files and release its lock."""
        self._timer.stop()
        self._job.cancel_task()
        self._session.delete_files()
        self._lock.unlock()

    def find_orphaned_backups(self) -> list[OrphanedBackup]:
        """Return the orphaned backups, newest first. Delete ended sessions that have no backup."""
        backups = []
        for session, metadata, is_alive in self._list_other_sessions():
            if not is_alive and session.backup_path.exists():
                path, file_stamp = metadata.get("path"), metadata.get("stamp")
                modified_time = session.backup_path.stat().st_mtime
                name = metadata.get("name", "")
                backups.append(
                    OrphanedBackup(
                        session,
                        name,
                        path and Path(path),
                        file_stamp and tuple(file_stamp),
                        modified_time,
                    )
                )
            elif not is_alive:
                session.delete_files()
        return sorted(backups, key=lambda backup: -backup.modified_time)

    def is_open_elsewhere(self, path: Path) -> bool:
        """Return whether another live session has the project file `path` open."""
        return any(
            is_alive and is_same_file(metadata.get("path") or "", path)
            for _session, metadata, is_alive in self._list_other_sessions()
        )

    def adopt_backup(self, backup: OrphanedBackup) -> None:
        """Move `backup` into this session, so that an immediate second crash loses nothing."""
        self._acquire_lock()
        with suppress(OSError):
            replace_with_retry(backup.session.backup_path, self._session.backup_path)
            backup.session.delete_files()

    def _list_other_sessions(self) -> list[tuple[AutosaveSession, dict, bool]]:
        """Return `(session, metadata, is_alive)` for every other session."""
        files = [*self._directory.glob("*.json"), *self._directory.glob("*" + PROJECT_SUFFIX)]
        sessions = []
        for session in {AutosaveSession(file.with_suffix("")) for file in files} - {self._session}:
            metadata = {}
            with suppress(OSError, ValueError):
                metadata = json.loads(session.metadata_path.read_bytes())
            lock = session.make_lock_file()
            sessions.append((session, metadata, not lock.tryLock(0)))
            lock.unlock()
        return sessions

    def _on_store_changed(self) -> None:
        if not self._store.is_modified:
            self._timer.stop()
            self._job.cancel_task()
            self._backed_up_project = None
            with suppress(OSError):
                self._session.backup_path.unlink()
        elif not self._timer.isActive():
            self._timer.start()
        if self._store.path and (metadata := self._serialize_metadata()) != self._written_metadata:
            self._acquire_lock()
            self._written_metadata = metadata
            with suppress(OSError):
                self._session.metadata_path.write_text(metadata)
        elif not self._store.path and self._written_metadata:
            self._written_metadata = ""
            self._session.delete_files()

    def _serialize_metadata(self) -> str:
        path = self._store.path
        table = None if path else self._store.project.table
        name = path.name if path else table.name if table else ""
        return json.dumps(
            {"name": name, "path": path and str(path), "stamp": path and self.file_stamp}
        )

    def _acquire_lock(self) -> None:
        if not self._lock.isLocked():
            with suppress(OSError):
                # Owner-only permissions, because backups contain the user's data.
                self._directory.mkdir(0o700, parents=True, exist_ok=True)
            self._lock.tryLock(0)

    def _write_backup(self, project: Project, metadata: str, progress: Progress) -> float:
        """Write the metadata and the backup, and return the elapsed seconds. Runs on a worker
        thread.
        """
        from core.persistence.project_file import save_project

        with self._write_lock:
            start_time = time.monotonic()
            write_text(self._session.metadata_path, metadata)
            save_project(project, self._session.backup_path, progress, is_private=True)
            if progress.cancel_event.is_set():
                # The project was saved or discarded while the backup was being written.
                self._session.backup_path.unlink(missing_ok=True)
            return time.monotonic() - start_time

    def _on_backup_written(self, project: Project, elapsed_seconds: float) -> None:
        self._backed_up_project, self._has_warned = project, False
        self._timer.setInterval(
            round(1000 * max(MIN_AUTOSAVE_SECONDS, _IDLE_TO_WRITE_RATIO * elapsed_seconds))
        )

    def _on_backup_failed(self, error: BaseException) -> None:
        if self._has_warned:
            return
        self._has_warned = True
        if isinstance(error, UserError):
            message = _("No recovery copy can be kept, so save your work yourself. {cause}")
            self._store.show_notification(message.format(cause=error), "warning")
        else:
            self._store.report_error(error)
