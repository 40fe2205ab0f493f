"""The open project, its undo history, and the signals through which GUI components interact."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from core.progress import Progress
from gui.jobs import Job
from gui.page_requests import PageRequest

if TYPE_CHECKING:
    from core.project.project import Project

_MAX_UNDO_DEPTH = 50
_ResultT = TypeVar("_ResultT")


@dataclass(frozen=True)
class _UndoEntry:
    project: Project
    description: str


class ProjectStore(QObject):
    """Holds the current immutable `Project` and emits `project_changed` when it is replaced."""

    project_changed = Signal()
    project_opened = Signal()
    """Emitted when another project is opened, before `project_changed`."""
    save_state_changed = Signal()
    navigation_requested = Signal(str, object)
    notification_posted = Signal(str, str, object)
    error_occurred = Signal(object)
    job_started = Signal(object, str)
    discard_requested = Signal(object)
    """Carries a callback, which the window calls unless the user keeps the unsaved project."""
    save_model_requested = Signal()

    def __init__(self, project: Project | None = None) -> None:
        super().__init__()
        self._project = self._saved_project = project
        self.path: Path | None = None
        self._undo_stack: list[_UndoEntry] = []
        self._redo_stack: list[_UndoEntry] = []

    @property
    def is_empty(self) -> bool:
        """Whether there is no table and no run. Unlike `project`, this imports no heavy library."""
        return self._project is None or (self._project.table is None and self._project.run is None)

    @property
    def is_trained(self) -> bool:
        return self._project is not None and self._project.run is not None

    @property
    def project(self) -> Project:
        """The current project. An empty one is created on first access."""
        if self._project is None:
            from core.project.project import Project

            self._project = self._saved_project = Project()
        return self._project

    @property
    def is_modified(self) -> bool:
        return not self.is_empty and self._project is not self._saved_project

    def open_project(self, project: Project | None, path: Path | None = None) -> None:
        """Replace the project and clear the undo history. Without `path`, it counts as unsaved."""
        self._project, self._saved_project, self.path = project, project if path else None, path
        self._undo_stack, self._redo_stack = [], []
        self.project_opened.emit()
        self.project_changed.emit()

    def mark_saved(self, project: Project, path: Path) -> None:
        """Record that `project` has been saved to `path`."""
        self._saved_project, self.path = project, path
        self.save_state_changed.emit()

    def set_project(self, project: Project, description: str = "", merge: bool = False) -> None:
        """Replace the project and emit `project_changed`, unless `project` is the current one.

        `description` names the undo entry in the Edit menu; without it, the change affects only the
        view and adds no entry. With `merge`, consecutive changes with the same `description`, as
        from a slider, share one entry.
        """
        previous_project = self.project
        if project is previous_project:
            return
        if description:
            if not (
                merge
                and self._undo_stack
                and self._undo_stack[-1].description == description
                and not self._redo_stack
            ):
                self._undo_stack = [
                    *self._undo_stack[1 - _MAX_UNDO_DEPTH :],
                    _UndoEntry(previous_project, description),
                ]
            self._redo_stack = []
        self._project = project
        self.project_changed.emit()

    def select_result(self, name: str) -> None:
        """Select the model `name`, without an undo entry."""
        self.set_project(self.project.select_model(name))

    def show_test_rows(self, is_test_selected: bool) -> None:
        """Select the test rows if `on_test`, or else the validation rows, without an undo entry."""
        self.set_project(self.project.with_test_selected(is_test_selected))

    @property
    def undo_text(self) -> str:
        return self._undo_stack[-1].description if self._undo_stack else ""

    @property
    def redo_text(self) -> str:
        return self._redo_stack[-1].description if self._redo_stack else ""

    def undo_change(self) -> None:
        """Undo the last change, if there is one."""
        self._restore_entry(self._undo_stack, self._redo_stack)

    def redo_change(self) -> None:
        """Redo the last undone change, if there is one."""
        self._restore_entry(self._redo_stack, self._undo_stack)

    def _restore_entry(
        self, source_stack: list[_UndoEntry], destination_stack: list[_UndoEntry]
    ) -> None:
        if source_stack:
            current_project, entry = self.project, source_stack.pop()
            destination_stack.append(_UndoEntry(current_project, entry.description))
            self._project = entry.project.with_history_from(current_project)
            self.project_changed.emit()

    def navigate_to(self, page_key: str) -> None:
        """Show the step or tab with the key `page_key` in `gui.page_registry`."""
        self.navigation_requested.emit(page_key, None)

    def send_request(self, request: PageRequest) -> None:
        """Show the page that `request` addresses, and pass it to the page's `handle_request`."""
        self.navigation_requested.emit(request.page_key, request)

    def show_notification(
        self,
        text: str,
        severity: str = "good",
        actions: Sequence[tuple[str, Callable[[], object]]] = (),
    ) -> None:
        """Show `text` at the bottom of the window. `actions` holds `(label, callback)` pairs."""
        self.notification_posted.emit(text, severity, actions)

    def report_error(self, error: BaseException) -> None:
        """Emit `error_occurred`, so that the window displays `error`."""
        self.error_occurred.emit(error)

    def run_task(
        self,
        status_text: str,
        task: Callable[[Progress], _ResultT],
        on_success: Callable[[_ResultT], object] | None = None,
    ) -> Job:
        """Run `task`, which belongs to no page (such as saving), in a new `Job`, and return the
        job.

        Later tasks do not supersede it. Errors are emitted as `error_occurred`.
        """
        job = Job(self)
        job.failed.connect(self.error_occurred)
        for end_signal in (job.succeeded, job.failed, job.cancelled):
            end_signal.connect(job.deleteLater)
        self.job_started.emit(job, status_text)
        job.start_task(task, on_success)
        return job
