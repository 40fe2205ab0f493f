"""Progress reporting and cancellation for long-running tasks."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from core.errors import CancelledError

T = TypeVar("T")


def _ignore_event(*_args: object) -> None:
    pass


@dataclass(frozen=True)
class Progress:
    """A thread-safe progress reporter. `Progress()` discards reports and is never cancelled."""

    on_report: Callable[[float, str], None] = _ignore_event
    on_partial_result: Callable[[object], None] = _ignore_event
    cancel_event: threading.Event = field(default_factory=threading.Event)
    start: float = 0.0
    end: float = 1.0

    def check_cancelled(self) -> None:
        """Raise `CancelledError` if `cancel_event` is set."""
        if self.cancel_event.is_set():
            raise CancelledError

    def report_fraction(self, fraction: float, message: str = "") -> None:
        """Check for cancellation, then report that `fraction` (0 to 1) of this task is complete."""
        self.check_cancelled()
        self.on_report(self.start + fraction * (self.end - self.start), message)

    def emit_partial_result(self, result: object) -> None:
        """Pass a partial `result`, which can be displayed early, to `on_partial_result`."""
        self.on_partial_result(result)

    def make_subrange(self, start: float, end: float) -> "Progress":
        """Return the progress of a subtask that covers fractions `start` to `end` of this task."""
        span = self.end - self.start
        return replace(self, start=self.start + start * span, end=self.start + end * span)

    def split_progress(self, weights: Sequence[float]) -> list["Progress"]:
        """Return one progress per entry of `weights`, for subtasks that may run concurrently."""
        fractions, total_weight, total_fraction = [0.0] * len(weights), sum(weights) or 1.0, 0.0
        lock = threading.Lock()

        def report_subtask(index: int, fraction: float, message: str) -> None:
            nonlocal total_fraction
            with lock:
                total_fraction += (fraction - fractions[index]) * weights[index] / total_weight
                fractions[index] = fraction
                self.report_fraction(min(total_fraction, 1.0), message)

        return [
            replace(self, on_report=partial(report_subtask, index), start=0.0, end=1.0)
            for index in range(len(weights))
        ]

    def make_silent(self) -> "Progress":
        """Return a progress that shares `cancel_event` but discards reported fractions."""
        return replace(self, on_report=_ignore_event)

    def track_items(self, items: Sequence[T], message: str = "") -> Iterator[T]:
        """Yield each of `items`, first reporting the completed fraction with `message`."""
        for index, item in enumerate(items):
            self.report_fraction(index / len(items), message)
            yield item


NULL_PROGRESS = Progress()
