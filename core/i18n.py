"""Translation of user-visible text. Each message is translated as a complete sentence."""

import gettext
import io
from functools import cache

from core import paths

LANGUAGE_ENV_VAR = "BRANCHWISE_LANGUAGE"
ENGLISH = "en"
LANGUAGE_NAMES = {ENGLISH: "English", "zh_CN": "简体中文"}
"""The native name of each language, by language code."""

_language_code = ENGLISH
_catalog = gettext.NullTranslations()


def set_language(code: str) -> None:
    """Set the process-wide language to `code`, or to English if it is not in `LANGUAGE_NAMES`."""
    global _language_code, _catalog
    _language_code = code if code in LANGUAGE_NAMES else ENGLISH
    _catalog = (
        gettext.NullTranslations() if _language_code == ENGLISH else _load_catalog(_language_code)
    )


def get_language() -> str:
    """Return the code of the current language."""
    return _language_code


@cache
def _load_catalog(code: str) -> gettext.NullTranslations:
    # Compile at load time, so that there is no .mo file that could become stale.
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with (paths.RESOURCES_DIRECTORY / "translations" / f"{code}.po").open("rb") as source:
        write_mo(compiled, read_po(source), use_fuzzy=False)
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


def _(message: str) -> str:
    return _catalog.gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    """Return the translation of `singular` or `plural` in the plural form for `count`."""
    return _catalog.ngettext(singular, plural, count)


def pgettext(context: str, message: str) -> str:
    """Return the translation of an ambiguous `message` in `context`."""
    return _catalog.pgettext(context, message)
