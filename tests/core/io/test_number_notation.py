import numpy as np
import pyarrow as pa
import pytest

from core.io.durations import HOUR, MINUTE, format_duration, parse_durations
from core.io.reparse import reparse_table
from core.io.table import ColumnType
from core.io.table_summary import format_parsed_value
from core.io.user_input import parse_user_numbers
from tests.core.io.cells import apply_fix, get_codes, get_values, make_table, parse_new_data

MEASUREMENTS = [f"{number}.5" for number in range(30)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<0.01", 0.01),
        ("> 89", 89),
        ("<=5", 5),
        ("≥1,200.5", 1200.5),
        ("＜0.2", 0.2),
        ("90+", 90),
        ("90 or older", 90),
        ("less than 1", 1),
        ("<-2", -2),
    ],
)
def test_censored_value_is_parsed_as_its_bound(cell, expected):
    table = make_table([cell] * 40 + MEASUREMENTS)
    assert get_values(table)[0] == expected
    assert get_codes(table) == ["censored"]
    assert parse_new_data(MEASUREMENTS, [cell]) == [expected]


def test_censored_value_uses_column_decimal_separator_and_unit():
    cells = ["<0,5 mg/l", *(f"{number},25 mg/l" for number in range(20))]
    assert get_values(make_table(cells, separator=";"))[:2] == [0.5, 0.25]


@pytest.mark.parametrize(
    "levels",
    [
        ["<=50K", ">50K"],
        ["<18", "18-40", "41-65", ">65"],
        ["0", "1", "2", ">2"],
        ["5K", "10K", "21K"],
        ["06:00", "14:00", "22:00"],
        ["1:10", "1:20", "1:40", "1:80", "1:160", "1:320", "1:640", "1:1280", "1:2560"],
    ],
)
def test_few_levels_stay_categories(levels):
    table = make_table(levels * 20)
    assert get_values(table) == levels * 20
    assert not table.findings


@pytest.mark.parametrize(
    ("zero", "amount"),
    [
        (" $-   ", " $1,250.00 "),
        ("$ -", "$1,250"),
        ("-   €", "1.250,00 €"),
        (" -   ", " 1,250.00 "),
    ],
)
def test_accounting_dash_is_zero(zero, amount):
    table = make_table([amount, zero, zero, zero])
    assert get_values(table) == [1250, 0, 0, 0]
    assert "accounting-zero" in get_codes(table)


@pytest.mark.parametrize("cells", [["1.5", "-", "2.5"], ["   1.5 ", "   -   ", "  12.5 "]])
def test_other_dashes_are_missing(cells):
    assert get_values(make_table(cells))[1] is None


def test_magnitude_suffixes_multiply():
    cells = ["117K", "4.1M", "$2.5bn", "950", "1.2 k", "3万", "1.5亿", "2B", "-7K", "(3K)"]
    expected = [117e3, 4.1e6, 2.5e9, 950, 1200, 3e4, 1.5e8, 2e9, -7e3, -3e3]
    assert get_values(make_table(cells)) == expected


def test_magnitude_suffix_is_parsed_when_scoring():
    assert parse_new_data([f"{n}K" for n in range(20)], ["1.2M", "800"]) == [1.2e6, 800]
    assert parse_new_data(range(1000, 1020), ["1.2K"]) == [1200]


@pytest.mark.parametrize(("name", "unit"), [("depth", "m"), ("Air temperature", "K")])
def test_meters_and_kelvins_are_not_magnitudes(name, unit):
    table = make_table([f"{number}{unit}" for number in range(280, 300)], name)
    assert get_values(table, name) == list(range(280, 300))


@pytest.mark.parametrize(
    ("cell", "template", "expected"),
    [
        ("1:03:45", "0:{:02}:30", 1.0625),
        ("1 day, 6:00:00", "2:{:02}:00", 30),
        ("14:30", "9:{:02}", 14.5),
        ("2:30 PM", "9:{:02} AM", 14.5),
        ("12:15 a.m.", "9:{:02} AM", 0.25),
        ("下午2:30", "上午9:{:02}", 14.5),
        ("38:15", "45:{:02}", 38.25),
        ("1:02:30", "45:{:02}", 62.5),
        ("1:30:00", "5:{:02}", 1.5),
        ("1h 30m", "{}m", 1.5),
        ("PT1H15M", "PT{}M30S", 1.25),
        ("0", "0:{:02}:30", 0),
    ],
)
def test_durations_and_times_are_numbers(cell, template, expected):
    table = make_table([cell, *(template.format(minute) for minute in range(10))])
    assert get_values(table)[0] == pytest.approx(expected)


def test_bare_number_among_durations_is_reported():
    assert parse_new_data([f"0:{minute:02}:30" for minute in range(20)], ["38"]) == [None]


def test_time_is_displayed_in_clock_format():
    column = make_table([f"14:{minute:02}" for minute in range(20)])["x"]
    assert format_parsed_value(column, column.values[7]) == "14:07"


@pytest.mark.parametrize("clock_unit", [HOUR, MINUTE])
def test_formatted_durations_parse_to_the_same_values(clock_unit):
    values = np.random.default_rng(0).integers(-500, 200_000, 500) / clock_unit
    texts = pa.array([format_duration(value, clock_unit) for value in values])
    np.testing.assert_allclose(parse_durations(texts, clock_unit), values, rtol=1e-12)


@pytest.mark.parametrize("marker", ["(跳过)", "（跳过）", "Skipped", "not measured"])
def test_skip_token_is_missing_even_in_most_rows(marker):
    assert get_values(make_table(MEASUREMENTS + [marker] * 70))[29:31] == [29.5, None]


def test_ranges_among_numbers_are_reported():
    table = make_table([*range(12), "8-12", "8-12"] * 5)
    assert get_codes(table) == ["ranges"]
    assert get_values(apply_fix(table, "ranges"))[11:13] == [11, None]


@pytest.mark.parametrize(
    ("first_template", "second_template", "column_type"),
    [
        ("{} kg", "{}0 g", ColumnType.CATEGORY),
        ("{} months", "{} years", ColumnType.CATEGORY),
        ("{}", "{} lbs", ColumnType.CATEGORY),
        ("5'{}\"", "6'{}\"", ColumnType.CATEGORY),
        ("${}", "€{}", ColumnType.NUMBER),
        ("{}%", "0.{}", ColumnType.NUMBER),
    ],
)
def test_mixed_units_are_reported(first_template, second_template, column_type):
    table = make_table(
        [pattern.format(n) for n in range(1, 12) for pattern in (first_template, second_template)]
        * 3
    )
    assert table["x"].column_type is column_type
    assert get_codes(table) == ["mixed-units"]


def test_seats_are_not_mixed_units():
    assert not make_table([f"{row}{seat}" for row in range(1, 20) for seat in "ABCK"] * 3).findings


def test_user_input_accepts_times_for_a_clock_column():
    assert parse_user_numbers("8:30; 17", HOUR) == (8.5, 17)


@pytest.mark.parametrize("unit", ["day", "month"])
def test_singular_and_plural_are_one_unit(unit):
    table = make_table([f"1 {unit}", *(f"{n} {unit}s" for n in range(2, 30)), f"30+ {unit}s"])
    assert get_values(table) == list(range(1, 31))
    assert table["x"].parse_spec.unit == f"{unit}s"


def test_mostly_censored_measurement_is_a_number():
    assert get_values(make_table(["<5"] * 50 + ["7", "12", "31"]))[49:] == [5, 7, 12, 31]


SHORT_TIMES = [f"{hour}:30" for hour in range(1, 20)]


def test_ambiguous_clock_unit_is_reported_in_training_and_scoring():
    table = make_table(SHORT_TIMES)
    assert get_codes(table) == ["hours-or-minutes"]
    new_table = reparse_table(make_table(["0:18:30"]), {"x": table["x"].parse_spec})
    assert get_codes(new_table) == ["clock-form"]
    assert get_codes(apply_fix(table, "hours-or-minutes")) == ["clock"]


@pytest.mark.parametrize(
    ("name", "expected"), [("call length", 18.5), ("wait (mm:ss)", 18.5), ("arrival", 18.5 / 60)]
)
def test_column_name_determines_the_clock_unit(name, expected):
    assert parse_new_data(SHORT_TIMES, ["0:18:30", "18m 30s"], name) == pytest.approx(
        [expected] * 2
    )


@pytest.mark.parametrize(
    "cells",
    [
        ["60m", "100m", "200m", "400m", "800m", "1500m", "3k", "5k", "10k", "21k"],
        [*(f"{number}B" for number in range(1, 13)), "3K", "7"],
    ],
)
def test_distances_and_apartment_numbers_are_not_magnitudes(cells):
    assert get_values(make_table(cells * 3)) == cells * 3


def test_fraction_in_new_data_is_rescaled_for_a_percent_column():
    assert parse_new_data([f"{n}.5%" for n in range(40)], ["0.15"]) == [15]


def test_euro_accounting_zero_among_many_amounts():
    table = make_table(["- €", *(f"{n},50 €" for n in range(40))], separator=";")
    assert get_values(table)[:2] == [0, 0.5]
