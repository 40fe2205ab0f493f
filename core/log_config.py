"""The log file. It contains no user data, so it can be attached to a bug report.

An exception's message may quote a cell, so only its type and stack frames are logged.
"""

import platform
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from core import __version__, paths

_MAX_LOG_BYTES = 500_000


def get_log_path() -> Path:
    """Return the path of the log file, which may not exist."""
    return paths.get_log_directory() / "branchwise.log"


def format_system_info() -> str:
    """Return the Branchwise version, Python version and platform on one line."""
    return f"Branchwise {__version__}, Python {platform.python_version()}, {platform.platform()}"


def log_event(event: str) -> None:
    """Append `event`, which must not contain user data, to the log. Rotate a full log."""
    # A full disk or a read-only directory must not interrupt the user's work.
    with suppress(OSError):
        log_path = get_log_path()
        log_path.parent.mkdir(parents=True, exist_ok=True)
        if log_path.exists() and log_path.stat().st_size > _MAX_LOG_BYTES:
            log_path.replace(log_path.with_suffix(".old.log"))
        with log_path.open("a", encoding="utf-8") as stream:
            stream.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {event}\n")


def log_exception(error: BaseException) -> None:
    """Log the type, stack frames and causes of `error`, without their messages."""
    log_event(_format_redacted_traceback(error))


def _format_redacted_traceback(error: BaseException) -> str:
    frames = "".join(
        f"\n    {'/'.join(Path(frame.filename).parts[-3:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    )
    cause = (
        f"\n  caused by {_format_redacted_traceback(error.__cause__)}" if error.__cause__ else ""
    )
    return type(error).__name__ + frames + cause


def format_error_details(error: BaseException) -> str:
    """Return the system information and the full traceback of `error`, including its message.

    The result is for the clipboard, where the user can review it before sharing it.
    """
    return format_system_info() + "\n\n" + "".join(traceback.format_exception(error))
