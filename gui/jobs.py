"""Background tasks on worker threads. No other GUI module starts a thread."""

import gc
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar

import shiboken6
from PySide6.QtCore import QCoreApplication, QEventLoop, QMetaMethod, QObject, Qt, QTimer, Signal

from core.errors import CancelledError, translate_thread_errors
from core.progress import Progress

_MAX_REPORTS_PER_SECOND = 30
# The macOS default of 512 KiB per thread is too small for LLVM and for deep trees.
_THREAD_STACK_BYTES = 16 * 2**20
_ResultT = TypeVar("_ResultT")


@dataclass(eq=False)
class _JobTask(Generic[_ResultT]):
    job: "Job"
    function: Callable[[Progress], _ResultT]
    on_success: Callable[[_ResultT], object] | None
    on_partial_result: Callable[[Any], object] | None
    cancel_event: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None
    last_report: tuple[float, str] = (0.0, "")


# Tasks stay here until their thread has ended, so that the widgets which their functions reference
# are released on the main thread and never on a worker thread.
_active_tasks: set[_JobTask[Any]] = set()
_import_lock = threading.Lock()


class Job(QObject):
    """Runs tasks on worker threads. Starting a task supersedes the previous one.

    Every task emits exactly one of `succeeded`, `failed` and `cancelled`, unless it is superseded.
    Signals and callbacks are delivered on the main thread, so lambdas are safe. If `failed` has no
    connection, the error is raised on the main thread.
    """

    progress_changed = Signal(float, str)
    succeeded = Signal(object)
    failed = Signal(object)
    cancelled = Signal()
    running_changed = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task: _JobTask[Any] | None = None
        self.destroyed.connect(_cancel_orphaned_tasks)

    @property
    def is_running(self) -> bool:
        return self._task is not None

    def start_task(
        self,
        task: Callable[[Progress], _ResultT],
        on_success: Callable[[_ResultT], object] | None = None,
        on_partial_result: Callable[[Any], object] | None = None,
    ) -> None:
        """Run `task` on a worker thread, superseding any current task. It must not access widgets.

        `on_success` receives the return value, and `on_partial_result` each value that `task`
        passes to `Progress.emit_partial_result`.
        """
        previous_task, self._task = self._task, _JobTask(self, task, on_success, on_partial_result)
        if previous_task:
            previous_task.cancel_event.set()
        self._start_thread()
        if not previous_task:
            self.running_changed.emit(True)

    def cancel_task(self) -> None:
        """Cancel the current task, if any, and emit `cancelled` immediately.

        The worker thread stops at its next cancellation check, and its result is discarded.
        """
        if self._task:
            self._task.cancel_event.set()
            self._finish_task(self._task, None, CancelledError())

    def _start_thread(self) -> None:
        # A dragged slider supersedes tasks faster than they stop, so a job has at most two threads.
        task = self._task
        if (
            task
            and not task.thread
            and sum(active_task.job is self for active_task in _active_tasks) < 2
        ):
            task.thread = threading.Thread(
                target=_run_task, args=(task, _get_dispatcher()), name="job", daemon=True
            )
            try:
                with translate_thread_errors():
                    task.thread.start()
            except MemoryError:
                QTimer.singleShot(0, self, lambda: self._fail_unstarted_task(task))
            else:
                _active_tasks.add(task)

    def _fail_unstarted_task(self, task: _JobTask[Any]) -> None:
        if task is self._task:
            self._finish_task(task, None, MemoryError())

    def _finish_task(
        self, task: _JobTask[Any], result: object, error: BaseException | None
    ) -> None:
        self._task = None
        self.running_changed.emit(False)
        if isinstance(error, CancelledError):
            self.cancelled.emit()
        elif error is None:
            if task.on_success:
                task.on_success(result)
            self.succeeded.emit(result)
        elif self.isSignalConnected(QMetaMethod.fromSignal(self.failed)):
            self.failed.emit(error)
        else:
            raise error


class _MainThreadDispatcher(QObject):
    """Delivers messages from worker threads to the main thread."""

    message_posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.message_posted.connect(self._dispatch_message, Qt.ConnectionType.QueuedConnection)

    def _dispatch_message(self, message: list[Any]) -> None:
        task: _JobTask[Any] = message[0]
        message_type, *payload = message[1:]
        # The worker's copy of the message must not keep the task alive.
        message.clear()
        job = task.job
        if message_type == "end":
            assert task.thread
            task.thread.join()
            _active_tasks.discard(task)
        if not shiboken6.isValid(job):
            return
        if task is not job._task:
            job._start_thread()
        elif message_type == "report":
            job.progress_changed.emit(*payload)
        elif message_type == "partial" and task.on_partial_result:
            task.on_partial_result(*payload)
        elif message_type == "end":
            job._finish_task(task, *payload)


@cache
def _get_dispatcher() -> _MainThreadDispatcher:
    threading.stack_size(_THREAD_STACK_BYTES)
    return _MainThreadDispatcher()


def _run_task(task: _JobTask[Any], dispatcher: _MainThreadDispatcher) -> None:
    def report_progress(fraction: float, message: str) -> None:
        last_time, last_message = task.last_report
        if message != last_message or time.monotonic() - last_time > 1 / _MAX_REPORTS_PER_SECOND:
            task.last_report = (time.monotonic(), message)
            dispatcher.message_posted.emit([task, "report", fraction, message])

    def emit_partial_result(partial_result: object) -> None:
        dispatcher.message_posted.emit([task, "partial", partial_result])

    try:
        with _import_lock:
            pass
        result = task.function(Progress(report_progress, emit_partial_result, task.cancel_event))
    except BaseException as error:
        dispatcher.message_posted.emit([task, "end", None, error])
    else:
        dispatcher.message_posted.emit([task, "end", result, None])


def _cancel_orphaned_tasks() -> None:
    def cancel_tasks() -> None:
        for task in _active_tasks:
            if not shiboken6.isValid(task.job):
                task.cancel_event.set()

    # The job is still valid while `destroyed` is being emitted, so the check is deferred.
    if _active_tasks:
        QTimer.singleShot(0, cancel_tasks)


def import_modules_exclusively(import_modules: Callable[[], object]) -> None:
    """Call `import_modules` on a worker thread, and block newly started tasks until it returns.

    Two threads that import a library concurrently can each get a partially initialized module.
    """
    with _import_lock:
        import_modules()


def has_running_jobs(parent: QObject | None = None) -> bool:
    """Return whether any job is running. With `parent`, only its descendants are checked."""
    if parent is not None:
        return any(job.is_running for job in parent.findChildren(Job))
    return any(shiboken6.isValid(task.job) and task.job.is_running for task in _active_tasks)


def wait_until(condition: Callable[[], bool], timeout: float = 600) -> None:
    """Run the event loop until `condition()` is true. For the self-test, the CLI and tests.

    Raise `TimeoutError` after `timeout` seconds.
    """
    deadline = time.monotonic() + timeout
    loop = QEventLoop()
    poll_timer = QTimer(loop, interval=5)
    poll_timer.timeout.connect(loop.quit)
    poll_timer.start()
    loop.exec()
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"condition is still false after {timeout=} seconds")
        loop.exec()


def cancel_all_tasks(timeout: float) -> bool:
    """Cancel every task, and return whether all threads ended within `timeout` seconds."""
    deadline = time.monotonic() + timeout
    for task in list(_active_tasks):
        task.cancel_event.set()
        if shiboken6.isValid(task.job):
            task.job.cancel_task()
    for task in list(_active_tasks):
        assert task.thread
        task.thread.join(max(0, deadline - time.monotonic()))
    return not any(task.thread and task.thread.is_alive() for task in _active_tasks)


def configure_interpreter(application: QCoreApplication) -> None:
    """Shorten the thread switch interval and move garbage collection to the main thread.

    This keeps the GUI responsive, and its objects safe, while worker threads run Python code.
    """
    sys.setswitchinterval(0.0002)
    # The collector runs on whichever thread allocates, and a widget destroyed on a worker crashes.
    gc.disable()
    timer = QTimer(application, interval=500)
    timer.timeout.connect(_collect_garbage)
    timer.start()


def _collect_garbage() -> None:
    counts, thresholds = gc.get_count(), gc.get_threshold()
    due_generations = [
        generation for generation in range(3) if counts[generation] > thresholds[generation]
    ]
    if due_generations:
        gc.collect(max(due_generations))
