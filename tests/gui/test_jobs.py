import threading

import pytest
from PySide6.QtCore import QEvent, QObject

from core.errors import UserError
from gui import jobs


@pytest.fixture
def job():
    owner = QObject()
    yield jobs.Job(owner)


def record_completion_events(job):
    events = []
    job.succeeded.connect(lambda result: events.append(("done", result)))
    job.failed.connect(lambda error: events.append(("failed", str(error))))
    job.cancelled.connect(lambda: events.append(("cancelled", None)))
    return events


def test_task_runs_on_a_worker_thread_and_callbacks_on_the_main_thread(job):
    threads = []

    def run_task(progress):
        progress.emit_partial_result("half")
        return threading.current_thread()

    job.start_task(
        run_task,
        lambda worker_thread: threads.extend([threading.current_thread(), worker_thread]),
        lambda _partial_result: threads.append(threading.current_thread()),
    )
    jobs.wait_until(lambda: not job.is_running)
    assert [thread is threading.main_thread() for thread in threads] == [True, True, False]


def test_only_the_latest_task_reports_and_superseded_pending_tasks_never_run(job):
    events, started_indices, release_event = record_completion_events(job), [], threading.Event()

    def run_blocking_task(index):
        started_indices.append(index)
        release_event.wait()
        return index

    for index in range(20):
        job.start_task(lambda _progress, index=index: run_blocking_task(index))
    release_event.set()
    jobs.wait_until(lambda: not job.is_running)
    assert events == [("done", 19)]
    assert sorted(started_indices) == [0, 1, 19]


def test_cancel_returns_immediately_while_the_worker_is_blocked(job, qapp):
    events, release_event = record_completion_events(job), threading.Event()
    job.start_task(lambda _progress: release_event.wait())
    job.cancel_task()
    assert events == [("cancelled", None)]
    assert not jobs.has_running_jobs()
    release_event.set()
    assert jobs.cancel_all_tasks(10)
    qapp.processEvents()
    assert events == [("cancelled", None)]


@pytest.mark.parametrize("error", [UserError("No rows."), SystemExit("No rows.")])
def test_any_failure_ends_the_task(job, error):
    def raise_error(_progress):
        raise error

    events = record_completion_events(job)
    job.start_task(raise_error)
    jobs.wait_until(lambda: not job.is_running)
    assert events == [("failed", "No rows.")]


def test_failure_without_a_connected_slot_is_raised(job, qtbot):
    with qtbot.captureExceptions() as exceptions:
        job.start_task(lambda _progress: 1 / 0)
        jobs.wait_until(lambda: not job.is_running)
    assert [error_type for error_type, *_rest in exceptions] == [ZeroDivisionError]


def test_task_is_cancelled_when_its_owner_is_destroyed(qapp):
    owner, stopped_event = QObject(), threading.Event()
    jobs.Job(owner).start_task(
        lambda progress: progress.cancel_event.wait(20) and stopped_event.set()
    )
    owner.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    jobs.wait_until(stopped_event.is_set, 10)
    assert not jobs.has_running_jobs()


def test_progress_is_throttled_but_every_new_message_is_emitted(job):
    messages = []
    job.progress_changed.connect(lambda _fraction, message: messages.append(message))
    job.start_task(
        lambda progress: [
            progress.report_fraction(index / 9000, "abc"[index // 3000]) for index in range(9000)
        ]
    )
    jobs.wait_until(lambda: not job.is_running)
    assert set(messages) == {"a", "b", "c"}
    assert len(messages) < 1000


def test_thread_start_failure_is_reported_as_memory_error(job, monkeypatch):
    def raise_start_error(_thread):
        raise RuntimeError("can't start new thread")

    errors = []
    job.failed.connect(errors.append)
    monkeypatch.setattr(threading.Thread, "start", raise_start_error)
    job.start_task(lambda _progress: 1)
    jobs.wait_until(lambda: not job.is_running)
    assert [type(error) for error in errors] == [MemoryError] and jobs.cancel_all_tasks(1)
