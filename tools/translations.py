"""Updates each catalog in resources/translations from the messages in the source code.

Run it as `.venv/bin/python -m tools.translations`. New messages are added untranslated, and
obsolete messages are removed.
"""

from collections.abc import Iterator
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from core import i18n
from core.paths import RESOURCES_DIRECTORY

_SOURCES = {
    "core": ("**.py", "python"),
    "gui": ("**.py", "python"),
    "resources/templates": ("**", "jinja2.ext:babel_extract"),
}


def get_catalog_path(language_code: str) -> Path:
    """Return the path of the .po file for `language_code`."""
    return RESOURCES_DIRECTORY / "translations" / f"{language_code}.po"


def extract_messages() -> Catalog:
    """Return a template catalog of the translatable messages in `_SOURCES`."""
    template = Catalog()
    for directory, method in _SOURCES.items():
        root = RESOURCES_DIRECTORY.parent / directory
        extracted = extract_from_dir(root, [method], {"**": {"silent": "false"}})
        for file, _line, message, _comments, context in extracted:
            template.add(message, locations=[(f"{directory}/{file}", 0)], context=context)
    return template


def read_catalog(language_code: str) -> Catalog:
    """Return the catalog in the .po file for `language_code`."""
    with get_catalog_path(language_code).open("rb") as stream:
        return read_po(stream)


def find_translation_errors(template: Catalog, catalog: Catalog) -> Iterator[str]:
    """Yield an error for each message that `catalog` lacks or translates with other
    placeholders.
    """
    for message in filter(lambda message: message.id, template):
        translated = catalog.get(message.id, message.context)
        texts = (
            _get_plural_forms(translated.string) if translated and not translated.fuzzy else [""]
        )
        english = _get_plural_forms(message.id)[-1]
        if not all(texts):
            yield f"Not translated: {english}"
        elif any(_parse_placeholders(text) != _parse_placeholders(english) for text in texts):
            yield f"Other placeholders: {english}"


def _get_plural_forms(message: object) -> list[str]:
    forms = message if isinstance(message, list | tuple) else [message]
    return [str(text or "") for text in forms]


def _parse_placeholders(text: str) -> set[tuple[str, str | None]] | None:
    try:
        parts = list(Formatter().parse(text))
    except ValueError:
        return None
    return {
        (name, format_spec)
        for _literal, name, format_spec, _conversion in parts
        if name is not None
    }


def update_catalog(language_code: str, template: Catalog) -> Catalog:
    """Merge `template` into the .po file for `language_code`, and return the updated catalog."""
    catalog = read_catalog(language_code)
    catalog.update(template, no_fuzzy_matching=True, update_creation_date=False)
    for message in catalog:
        # Babel mistakes "5% of" for a printf format, which no message uses.
        message.flags -= {"python-format", "python-brace-format"}
    with get_catalog_path(language_code).open("wb") as stream:
        write_po(
            stream,
            catalog,
            width=0,
            ignore_obsolete=True,
            sort_by_file=True,
            include_lineno=False,
        )
    return catalog


def main() -> None:
    """Update every catalog, and print its translation errors."""
    template = extract_messages()
    for language_code in i18n.LANGUAGE_NAMES.keys() - {i18n.ENGLISH}:
        errors = list(find_translation_errors(template, update_catalog(language_code, template)))
        print(
            *errors,
            f"{language_code}: {len(errors)} of {len(template)} sentences need work",
            sep="\n",
        )


if __name__ == "__main__":
    main()
