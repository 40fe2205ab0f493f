"""Cancellation of native fits that have no callback."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from core.errors import translate_thread_errors
from core.progress import Progress
from core.runtime import FIT_THREAD_NAME

R = TypeVar("R")

_POLL_INTERVAL_SECONDS = 0.05
_discarded_fits: set[Future[Any]] = set()


def run_cancellable_fit(fit: Callable[[], R], progress: Progress) -> R:
    """Return `fit()`, or raise `CancelledError` as soon as `progress` is cancelled.

    A cancelled fit runs to its end in a daemon thread, or until `exit_if_fit_is_running` ends the
    process. Its result is discarded. `fit` must release the GIL and must not modify shared state.
    """
    progress.check_cancelled()
    future: Future[R] = Future()

    def run_fit() -> None:
        try:
            future.set_result(fit())
        except BaseException as error:
            future.set_exception(error)

    # Python would join a ThreadPoolExecutor's threads at exit.
    thread = threading.Thread(target=run_fit, name=FIT_THREAD_NAME, daemon=True)
    with translate_thread_errors():
        thread.start()
    while wait([future], _POLL_INTERVAL_SECONDS).not_done:
        if progress.cancel_event.is_set():
            _discarded_fits.add(future)
            future.add_done_callback(_discarded_fits.discard)
        progress.check_cancelled()
    thread.join()
    return future.result()


def wait_for_discarded_fits(progress: Progress) -> None:
    """Block until every cancelled fit has ended, or raise `CancelledError`.

    A learner with long fits calls this first. Otherwise each round of Train and Cancel would add
    running fits, with their memory.
    """
    while wait(_discarded_fits.copy(), _POLL_INTERVAL_SECONDS).not_done:
        progress.check_cancelled()
