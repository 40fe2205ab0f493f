"""The application's directories. If BRANCHWISE_HOME is set, it contains all writable ones."""

import os
import sys
from pathlib import Path

from platformdirs import PlatformDirs

import resources

HOME_ENV_VAR = "BRANCHWISE_HOME"
RESOURCES_DIRECTORY = Path(resources.__file__).parent
_PLATFORM_DIRS = PlatformDirs("Branchwise", appauthor=False)


def get_settings_directory() -> Path:
    """Return the directory for user settings."""
    return _resolve_directory("settings", _PLATFORM_DIRS.user_config_path)


def get_data_directory() -> Path:
    """Return the directory for data that must survive a crash, such as recovery files."""
    return _resolve_directory("data", _PLATFORM_DIRS.user_data_path)


def get_cache_directory() -> Path:
    """Return the directory for cached files."""
    return _resolve_directory("cache", _PLATFORM_DIRS.user_cache_path)


def get_numba_cache_directory() -> Path:
    """Return one directory per frozen executable.

    Numba stamps a frozen program's cache with `sys.executable` and discards entries with another
    stamp, so the windowed and console executables cannot share one.
    """
    directory = get_cache_directory() / "numba"
    return directory / Path(sys.executable).stem if getattr(sys, "frozen", False) else directory


def get_log_directory() -> Path:
    """Return the directory for log files."""
    return _resolve_directory("logs", _PLATFORM_DIRS.user_log_path)


def _resolve_directory(name: str, default: Path) -> Path:
    """Return `name` under BRANCHWISE_HOME if set, or else `default`. Writers must create it."""
    home = os.environ.get(HOME_ENV_VAR)
    return Path(home, name) if home else default
