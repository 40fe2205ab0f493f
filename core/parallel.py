"""Thread-based parallelism and limits on native thread pools."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

import joblib
from threadpoolctl import ThreadpoolController

from core.errors import translate_thread_errors

T = TypeVar("T")
R = TypeVar("R")

CPU_COUNT: int = joblib.cpu_count()


class _WorkerState(threading.local):
    """The number of CPUs that the current thread may use, or None outside `map_parallel`."""

    cpu_count: int | None = None


_thread_state = _WorkerState()


def get_available_cpu_count() -> int:
    """Return the CPUs allotted to the current `map_parallel` item, or else `CPU_COUNT`."""
    return _thread_state.cpu_count or CPU_COUNT


def map_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` for each of `items` in order. All threads are joined on exit.

    Threads are used because a subprocess would restart the frozen executable. `function` therefore
    runs faster only if it releases the GIL, as NumPy, Arrow and tree traversal do.
    """
    items, cpu_count = list(items), get_available_cpu_count()
    if len(items) == 1 or cpu_count == 1:
        yield from map(function, items)
        return
    remainder = len(items) % cpu_count

    def run_item(index: int) -> R:
        # The last few items, such as the fifth fold, would otherwise leave cores idle.
        _thread_state.cpu_count = (
            -(-cpu_count // remainder) if index >= len(items) - remainder else 1
        )
        return function(items[index])

    with ThreadPoolExecutor(cpu_count, thread_name_prefix="pooled") as pool:
        with translate_thread_errors():
            results = pool.map(run_item, range(len(items)))
        yield from results


def make_row_slices(row_count: int, max_size: int = 20_000) -> list[slice]:
    """Return slices of at most `max_size` rows that cover `row_count` rows.

    The slices are large enough for low overhead and, given enough rows, occupy every CPU.
    """
    slice_size = min(max_size, max(256, -(-row_count // CPU_COUNT)))
    return [slice(start, start + slice_size) for start in range(0, max(row_count, 1), slice_size)]


def limit_native_threads(user_api: str, thread_count: int) -> AbstractContextManager[Any]:
    """Return a context that limits the `user_api` ("openmp" or "blas") pools to `thread_count`."""
    return cast(AbstractContextManager[Any], _get_native_pools(user_api).limit(limits=thread_count))


@cache
def _get_native_pools(user_api: str) -> Any:
    import sklearn.ensemble  # noqa: F401  (The pools are found among the libraries already loaded.)

    return ThreadpoolController().select(user_api=user_api)
