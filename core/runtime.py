"""Process setup and exit: environment variables, standard streams and garbage collection."""

import atexit
import gc
import io
import logging
import os
import sys
import threading
from contextlib import suppress

from core import i18n, paths

FIT_THREAD_NAME = "fitting"
_GC_ALLOCATION_THRESHOLD = 50_000


def configure_process() -> None:
    """Set the environment, streams, warnings and language before any output or compilation."""
    os.environ.setdefault("NUMBA_CACHE_DIR", str(paths.get_numba_cache_directory()))
    # OpenMP's spin-waiting makes boosting very slow when another process occupies a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Library warnings are not meant for users, and warning filters are not thread-safe.
    logging.captureWarnings(True)
    i18n.set_language(os.environ.get(i18n.LANGUAGE_ENV_VAR, i18n.ENGLISH))


def reduce_garbage_collection() -> None:
    """Collect less often, and not at exit, for a process that ends after one command.

    Imported libraries' objects are never freed, and traversing them costs about half a second.
    """
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)


def exit_if_fit_is_running(status: int) -> None:
    """End the process at once with `status` if a cancelled native fit is still running.

    The interpreter's normal shutdown releases resources that the fit uses, and would crash it.
    """
    if any(thread.name == FIT_THREAD_NAME for thread in threading.enumerate()):
        # A windowed executable has no standard streams, and a pipe's reader may have gone.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError):
                stream.flush()
        os._exit(status)
