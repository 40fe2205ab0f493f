import pytest
from PySide6.QtCore import QLocale

from core import formatting
from gui.preferences import detect_system_language, make_locale_format

THIRD_OF_APRIL_2024 = 19_816


@pytest.mark.parametrize(
    ("locale", "expected_number", "expected_date"),
    [
        ("en_US", "12,345.68", "4/3/2024"),
        ("en_GB", "12,345.68", "03/04/2024"),
        ("de_DE", "12.345,68", "03.04.2024"),
        ("fr_FR", "12\u202f345,68", "03/04/2024"),
        ("zh_CN", "12,345.68", "2024/4/3"),
        ("C", "12,345.68", "2024-04-03"),
    ],
)
def test_numbers_and_dates_use_the_locale_format(locale, expected_number, expected_date):
    formatting.set_locale_format(make_locale_format(QLocale(locale)))
    assert formatting.format_fixed(12345.678, 2) == expected_number
    assert formatting.format_date(THIRD_OF_APRIL_2024) == expected_date


@pytest.mark.parametrize(
    ("locale", "expected_language"),
    [("zh_CN", "zh_CN"), ("zh_SG", "zh_CN"), ("en_IN", "en"), ("de_DE", "en"), ("C", "en")],
)
def test_system_language_is_used_if_it_has_a_catalog(locale, expected_language):
    assert detect_system_language(QLocale(locale)) == expected_language
