import ast
import io

import pytest
from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po

from core import i18n
from core.paths import RESOURCES_DIRECTORY
from tools import translations


@pytest.mark.parametrize("language_code", i18n.LANGUAGE_NAMES.keys() - {i18n.ENGLISH})
def test_every_message_is_translated_with_the_same_placeholders(language_code):
    assert not list(
        translations.find_translation_errors(
            translations.extract_messages(), translations.read_catalog(language_code)
        )
    )


def test_missing_translation_and_changed_placeholder_are_detected():
    template = Catalog()
    for message in ("Right {a}", "Renamed {a}", "Broken {a}", "Empty", "Absent"):
        template.add(message)
    po_text = """
        msgid "Right {a}"\nmsgstr "对 {a}"\n
        msgid "Renamed {a}"\nmsgstr "{b}"\n
        msgid "Broken {a}"\nmsgstr "{a"\n
        msgid "Empty"\nmsgstr ""\n
    """
    assert list(translations.find_translation_errors(template, read_po(io.StringIO(po_text)))) == [
        "Other placeholders: Renamed {a}",
        "Other placeholders: Broken {a}",
        "Not translated: Empty",
        "Not translated: Absent",
    ]


def test_every_message_is_an_extractable_literal_translated_at_call_time():
    def find_invalid_calls(node, is_in_function):
        is_gettext_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") in (
            "_",
            "ngettext",
        )
        if is_gettext_call and not (is_in_function and isinstance(node.args[0], ast.Constant)):
            yield node.lineno
        for child in ast.iter_child_nodes(node):
            is_child_in_function = is_in_function or isinstance(node, ast.FunctionDef | ast.Lambda)
            # Babel does not look inside an f-string.
            yield from find_invalid_calls(
                child, is_child_in_function and not isinstance(node, ast.JoinedStr)
            )

    assert not [
        f"{path.name}:{line}"
        for package in ("core", "gui")
        for path in (RESOURCES_DIRECTORY.parent / package).rglob("*.py")
        for line in find_invalid_calls(ast.parse(path.read_bytes()), False)
    ]


def test_chinese_uses_the_terms_of_its_textbooks():
    i18n.set_language("zh_CN")
    english_terms = ("Information gain", "Gini index", "Confusion matrix", "Recall")
    assert [i18n._(term) for term in english_terms] == [
        "信息增益",
        "基尼指数",
        "混淆矩阵",
        "召回率",
    ]
