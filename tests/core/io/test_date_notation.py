import datetime as dt

import numpy as np
import pytest

from core.io.reparse import reparse_table
from core.io.table import ColumnType
from tests.core.io.cells import apply_fix, get_codes, get_values, make_table, parse_new_data


@pytest.mark.parametrize(
    "cells",
    [
        ["Dec-11", "Mar-85"],
        ["Dec '11", "Mar '85"],
        ["11-Dec", "Mar-85"],
        ["12/2011", "3/1985"],
        ["2011m12", "1985m3"],
    ],
)
def test_month_and_year(cells):
    assert get_values(make_table(cells)) == ["2011-12-01", "1985-03-01"]


def test_days_without_a_year_are_not_dates():
    assert (
        make_table([f"Dec-{day:02}" for day in range(1, 32)] * 3)["x"].column_type
        is ColumnType.CATEGORY
    )


@pytest.mark.parametrize(
    "cell",
    [
        "2024/03/25 1:05:09 PM GMT+8",
        "2024/03/25 1:05:09 下午 GMT+8",
        "2024/03/25 下午1:05:09",
        "3/25/2024 13:05:09 EST",
        "2024-03-25 13:05:09 UTC+05:30",
        "2024-03-25 13:05:09 +0100 CET",
        "2024-03-25T13:05:09+01:00[Europe/Paris]",
        "2024-03-25 13:05:09 America/New_York",
        "Mon Mar 25 2024 13:05:09 GMT+0800 (China Standard Time)",
        "Mon Mar 25 13:05:09 PDT 2024",
    ],
)
def test_time_zone_suffix_is_ignored(cell):
    assert get_values(make_table([cell, cell])) == ["2024-03-25T13:05:09"] * 2


@pytest.mark.parametrize("serial_count", [10, 50, 97])
def test_serial_numbers_among_dates(serial_count):
    expected = [str(dt.date(2023, 1, 1) + dt.timedelta(day)) for day in range(100)]
    cells = [*range(44_927, 44_927 + serial_count), *expected[serial_count:]]
    assert get_values(make_table(cells)) == expected


def test_one_date_among_salaries_leaves_the_column_numeric():
    assert make_table([*range(40_000, 40_100), "2009-07-06"])["x"].column_type is ColumnType.NUMBER


def make_dates(seed, date_count=60):
    offsets = np.random.default_rng(seed).integers(0, 500, date_count).tolist()
    return [dt.date(2022, 1, 1) + dt.timedelta(offset) for offset in offsets]


@pytest.mark.parametrize("text_format", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("seed", range(5))
def test_swapped_day_and_month_are_repaired(seed, text_format):
    dates = make_dates(seed)
    cells = [date.strftime("%Y-%d-%m" if date.day <= 12 else text_format) for date in dates]
    table = make_table(cells)
    assert get_values(table) == list(map(str, dates))
    assert parse_new_data(["2020-01-01"], cells) == list(map(str, dates))
    index = next(i for i, date in enumerate(dates) if date.month != date.day <= 12)
    assert get_values(apply_fix(table, "swapped-dates"))[index] == cells[index]


@pytest.mark.parametrize("seed", range(20))
def test_randomly_mixed_date_formats_are_not_swapped(seed):
    dates = make_dates(seed, date_count=4 + seed)
    cells = [date.strftime("%Y-%m-%d" if row % 2 else "%d/%m/%Y") for row, date in enumerate(dates)]
    assert "swapped-dates" not in get_codes(make_table(cells))


def test_first_days_of_months_are_not_swapped():
    cells = [f"2023-{month:02}-01" for month in range(1, 13)]
    table = make_table([*cells, *(f"{14 + month}/{month}/2023" for month in range(1, 13))])
    assert get_values(table)[:12] == cells


def test_short_new_file_uses_the_swap_repair_of_the_training_file():
    cells = [date.strftime("%Y-%d-%m" if date.day <= 12 else "%d/%m/%Y") for date in make_dates(0)]
    assert parse_new_data(cells, ["2023-03-01", "14/01/2023"]) == ["2023-01-03", "2023-01-14"]
    new_table = reparse_table(make_table(["2023-03-01"]), {"x": make_table(cells)["x"].parse_spec})
    assert get_values(new_table) == ["2023-03-01"]
    assert get_codes(new_table) == ["swapped-dates"]
