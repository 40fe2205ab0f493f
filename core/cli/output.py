"""Writes JSON to standard output and progress to standard error."""

import json
import math
import sys
import time


def print_json(value: object) -> None:
    """Print `value` as strict JSON on standard output. NaN and infinity become null."""
    print(json.dumps(_to_json_value(value), ensure_ascii=False, allow_nan=False))


def _to_json_value(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class ProgressPrinter:
    """Writes progress to standard error, at most once per second and not in the first second."""

    def __init__(self) -> None:
        self._last_write_time = time.monotonic()

    def __call__(self, fraction: float, message: str) -> None:
        if time.monotonic() - self._last_write_time >= 1:
            self._last_write_time = time.monotonic()
            print(f"{fraction:4.0%} {message}".rstrip(), file=sys.stderr, flush=True)
