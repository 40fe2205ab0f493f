from hypothesis import given
from hypothesis import strategies as st

from core import formatting


def test_percent_is_never_rounded_to_0_or_100():
    fractions = (0, 0.0004, 0.265, 0.9996, 1, float("nan"))
    assert list(map(formatting.format_percent, fractions)) == [
        "0%",
        "0.04%",
        "26%",
        "99.96%",
        "100%",
        "–",
    ]
    assert (formatting.format_percent(1e-9), formatting.format_percent(1 - 1e-9)) == (
        "<0.0001%",
        ">99.9999%",
    )


def test_rounding_keeps_the_integer_part_and_avoids_negative_zero():
    assert formatting.format_rounded(1234567.89) == "1,234,568"
    assert formatting.format_rounded(0.000123456) == "0.0001235"
    assert formatting.format_fixed(-0.0001) == "0.000"


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_exact_format_round_trips_in_any_locale(value):
    formatting.set_locale_format(formatting.LocaleFormat(".", ","))
    assert float(formatting.format_exact(value).replace(".", "").replace(",", ".")) == value
    assert float(formatting.format_ungrouped(value).replace(",", ".")) == value


def test_a_date_has_its_time_only_if_there_is_one():
    days = (-1, 0.5, 61 / 86_400, 1e12, float("nan"))
    assert list(map(formatting.format_date, days)) == [
        *("1969-12-31", "1970-01-01 12:00", "1970-01-01 00:01:01", "–", "–")
    ]
