"""Timing of functions and processes, and the Markdown tables that report it."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from statistics import median

from core.paths import RESOURCES_DIRECTORY

BASELINE_TIMEOUT_SECONDS = 150
"""A baseline that takes longer is terminated, and the speedup is then a lower bound."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gigabytes: float = 0.0
    is_finished: bool = True


def time_function(function, run_count=1):
    """Call `function` `run_count` times, and return its last result and the median `Timing`."""
    durations = []
    for _run in range(run_count):
        start_time = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start_time)
    return result, Timing(median(durations))


def time_process(*arguments, timeout=3600):
    """Run the command `arguments`, and return its `Timing` with the peak resident memory.

    After `timeout` seconds the process is terminated and `is_finished` is false. A nonzero exit
    status raises `RuntimeError`.
    """
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stderr_file:
        start_time = time.perf_counter()
        child = subprocess.Popen(
            [*map(str, arguments)], stdout=subprocess.DEVNULL, stderr=stderr_file
        )
        while not (wait_result := os.wait4(child.pid, os.WNOHANG))[0]:
            if time.perf_counter() - start_time > timeout:
                child.terminate()
                child.wait()
                return Timing(timeout, is_finished=False)
            time.sleep(0.005)
        seconds, child.returncode = time.perf_counter() - start_time, wait_result[1]
        stderr_file.seek(0)
        if child.returncode:
            raise RuntimeError(
                f"{' '.join(map(str, arguments))[:200]}: {stderr_file.read()[-600:]}"
            )
    return Timing(seconds, wait_result[2].ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20))


def time_branchwise(*arguments):
    return time_process(sys.executable, RESOURCES_DIRECTORY.parent / "main.py", *arguments)


def time_baseline_script(source, *arguments):
    return time_process(sys.executable, "-c", source, *arguments, timeout=BASELINE_TIMEOUT_SECONDS)


def compare_with_baseline(label, function, baseline_function):
    """Print the timings of both functions, and return `(result, baseline_result)`.

    `function` has one warm-up call and three timed calls; `baseline_function` has one timed call.
    """
    function()
    result, timing = time_function(function, 3)
    baseline_result, baseline_timing = time_function(baseline_function)
    print_row(label, timing, baseline_timing)
    return result, baseline_result


def print_header(title, *extra_titles):
    titles = ["Work", "Seconds", "Peer", "Times as fast", *extra_titles]
    print(f"\n### {title}\n\n| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")


def print_row(label, timing, baseline_timing=None, *extra_cells):
    baseline_cells = ["", ""]
    if baseline_timing:
        bound_prefix = "" if baseline_timing.is_finished else "> "
        baseline_cells = [
            f"{bound_prefix}{baseline_timing.seconds:.2f}",
            f"{bound_prefix}{baseline_timing.seconds / timing.seconds:.1f}",
        ]
    print(
        "| " + " | ".join([label, f"{timing.seconds:.2f}", *baseline_cells, *extra_cells]) + " |",
        flush=True,
    )
