"""GUI settings that persist between launches."""

from PySide6.QtCore import QSettings

from core import paths


def open_settings() -> QSettings:
    """Return the `QSettings` of settings.ini in the user's settings directory."""
    return QSettings(
        str(paths.get_settings_directory() / "settings.ini"), QSettings.Format.IniFormat
    )
