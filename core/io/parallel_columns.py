"""Parallel processing of a table's columns."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from core.parallel import map_parallel
from core.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

_MIN_PARALLEL_ROWS = 20_000
"""Shorter columns spend most of their time in Python code, where threads contend for the GIL."""


def map_columns(
    function: Callable[[T], R],
    columns: Sequence[T],
    row_count: int,
    progress: Progress,
    message: str = "",
) -> list[R]:
    """Return `function` of each of `columns` in order, using threads if `row_count` is large."""

    def process_column(column: T) -> R:
        progress.check_cancelled()
        return function(column)

    results = []
    progress.report_fraction(0, message)
    for result in (
        map_parallel(process_column, columns)
        if row_count > _MIN_PARALLEL_ROWS
        else map(process_column, columns)
    ):
        results.append(result)
        progress.report_fraction(len(results) / len(columns), message)
    return results
