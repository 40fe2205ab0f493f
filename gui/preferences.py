"""Language, theme and locale format. Each follows the system unless the user sets it."""

import re
from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, Qt, QTranslator
from PySide6.QtGui import QGuiApplication

from core import formatting, i18n
from gui import theme
from gui.settings import open_settings
from gui.theme import ThemeColors

SYSTEM_DEFAULT = "system"


@dataclass(frozen=True)
class Preferences:
    """A language code and a theme name ("light" or "dark"). Either may be `SYSTEM_DEFAULT`."""

    language: str = SYSTEM_DEFAULT
    theme: str = SYSTEM_DEFAULT

    @staticmethod
    def from_settings() -> "Preferences":
        """Return the preferences that are stored in the settings file."""
        settings = open_settings()
        return Preferences(
            *(str(settings.value(name, SYSTEM_DEFAULT)) for name in ("language", "theme"))
        )

    def apply_to_application(self) -> None:
        """Apply the language, the locale format and the theme to the running application."""
        language_code = (
            detect_system_language(QLocale.system())
            if self.language == SYSTEM_DEFAULT
            else self.language
        )
        i18n.set_language(language_code)
        # Qt's built-in strings, such as those of its file dialog and its text context menus.
        QCoreApplication.removeTranslator(_get_qt_translator())
        translations_directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if language_code != i18n.ENGLISH and _get_qt_translator().load(
            f"qtbase_{language_code}", translations_directory
        ):
            QCoreApplication.installTranslator(_get_qt_translator())
        formatting.set_locale_format(make_locale_format(QLocale()))
        # The title bar and native dialogs follow the color scheme.
        schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
        QGuiApplication.styleHints().setColorScheme(schemes.get(self.theme, Qt.ColorScheme.Unknown))
        theme.apply_theme(self.get_colors())

    def get_colors(self) -> ThemeColors:
        """Return the colors of `theme`, or of the system's color scheme for `SYSTEM_DEFAULT`."""
        is_system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = is_system_dark if self.theme == SYSTEM_DEFAULT else self.theme == "dark"
        return theme.DARK if is_dark else theme.LIGHT


def detect_system_language(locale: QLocale) -> str:
    """Return the code of the first supported UI language of `locale`, or else of English."""
    for name in locale.uiLanguages():
        preferred_locale = QLocale(name)
        for language_code in i18n.LANGUAGE_NAMES:
            supported_locale = QLocale(language_code)
            if (preferred_locale.language(), preferred_locale.script()) == (
                supported_locale.language(),
                supported_locale.script(),
            ):
                return language_code
    return i18n.ENGLISH


def make_locale_format(locale: QLocale) -> formatting.LocaleFormat:
    """Return the number separators and the date template of `locale`."""
    if locale.language() == QLocale.Language.C:
        return formatting.LocaleFormat()
    # Always use four-digit years: the two digits of many short formats are ambiguous.
    placeholders = {
        "y": "{year:04}",
        "M": "{month}",
        "MM": "{month:02}",
        "d": "{day}",
        "dd": "{day:02}",
    }
    date_template = re.sub(
        "y+|M+|d+",
        lambda match: placeholders.get(match[0], placeholders[match[0][0]]),
        locale.dateFormat(QLocale.FormatType.ShortFormat).replace("'", ""),
    )
    return formatting.LocaleFormat(locale.groupSeparator(), locale.decimalPoint(), date_template)


@cache
def _get_qt_translator() -> QTranslator:
    return QTranslator()
