"""Seeded fuzzing of the text readers. Any exception but `UserError` fails a test."""

import random
import re
from contextlib import suppress

import pytest

from core.errors import UserError
from core.io.loader import read_text
from core.io.table import ColumnType

ALPHABET = "ab019.,;\t\"'\\ \n\r-#%/:é{}@"
TRIAL_COUNT = 40
TOWNS = ["Hull", "Ely", "York", "Bath"] * 3
COUNTS = [7, 31, 12, 58, 23, 40, 5, 66, 19, 84, 37, 2]

# ARFF declares its categories, so most corruption is detected and rejected.
MIN_READ_FRACTIONS = {"layout": 0.8, "cells": 0.8, "arff": 0.15, "orange": 0.8}
# Text that corruption moves into a numeric column can make that column categorical.
MIN_EXACT_FRACTION = 0.85

# By format: the header, the template of an ordinary row, and rows with special syntax.
SAMPLES = {
    "layout": (
        "A title\n\ntown;count;c;d\n;;(kg);\n",
        "{town};{count};1,5;3/4/2024\n",
        '"x;y";1;1,5;3/4/2024\nz;2;2;25/4/2024\n\nTotal;387;;\n',
    ),
    "cells": (
        "town,count,c,d,e,f\n",
        "{town},{count},$2.50,5%,2024-04-03,012\n",
        "Ely,1,$1.50,(12%),3 Apr 2024 2:30 PM,007\nEly,2,-1e3,1 000,2024年4月3日,NA\n",
    ),
    "arff": (
        "@relation r\n@attribute town {Hull,Ely,York,Bath}\n@attribute count real\n"
        "@attribute 'a b' {x,'y'}\n@data\n",
        "{town},{count},x\n",
        "Ely,1,'y'\n{0 'York',1 2}\n",
    ),
    "orange": (
        "town\tcount\tb\nd\tc\tx\\ y z\n\t\tclass\n",
        "{town}\t{count}\tz\n",
        "Ely\t1\tz\nEly\t?\tx y\n",
    ),
}


def generate_text(rng, max_length):
    return "".join(rng.choices(ALPHABET, k=rng.randint(0, max_length)))


def corrupt_text(rng, text):
    for _ in range(rng.randint(1, 4)):
        index = rng.randint(0, len(text))
        text = text[:index] + generate_text(rng, 3) + text[index + rng.randint(0, 6) :]
    return text


def format_rows(template):
    pairs = zip(TOWNS, COUNTS, strict=True)
    return "".join(template.format(town=town, count=count) for town, count in pairs)


def read_accepted_tables(texts):
    """Return the tables of the `texts` that are not rejected, after checking their consistency."""
    tables = []
    for text in texts:
        with suppress(UserError):
            tables.append(read_text(text))
            assert_consistent(tables[-1], text)
    return tables


def assert_consistent(table, text):
    """Assert that `table` is rectangular and not empty, and that integer cells keep their value."""
    assert {len(column.values) for column in table.columns} == {table.row_count} != {0}, text
    for column in table.columns:
        if column.column_type is ColumnType.NUMBER:
            for cell, value in zip(column.cells.to_pylist(), column.values, strict=True):
                if re.fullmatch("[0-9]+", cell):
                    assert value == int(cell), text


def has_ordinary_rows(table):
    columns = [
        [column.get_parsed_value(index) for index in range(min(table.row_count, len(TOWNS)))]
        for column in table.columns[:2]
    ]
    return columns == [TOWNS, COUNTS]


def test_half_of_random_texts_are_read_without_new_letters_or_digits():
    rng, read_count = random.Random(0), 0
    for text in (generate_text(rng, 60) for _ in range(TRIAL_COUNT)):
        for table in read_accepted_tables([text]):
            read_count += 1
            cells = " ".join(cell for column in table.columns for cell in column.cells.to_pylist())
            assert all(token in text for token in re.findall(r"\w", cells)), text
    assert read_count >= TRIAL_COUNT / 2


@pytest.mark.parametrize("format_name", SAMPLES)
def test_files_corrupted_anywhere_are_read_at_the_expected_rate(format_name):
    header, template, special_rows = SAMPLES[format_name]
    rng, text = random.Random(0), header + format_rows(template) + special_rows
    tables = read_accepted_tables(corrupt_text(rng, text) for _ in range(TRIAL_COUNT))
    assert len(tables) >= MIN_READ_FRACTIONS[format_name] * TRIAL_COUNT


@pytest.mark.parametrize("format_name", SAMPLES)
def test_rows_above_corrupted_rows_usually_keep_their_values(format_name):
    header, template, special_rows = SAMPLES[format_name]
    rng, intact_text = random.Random(0), header + format_rows(template)
    tables = read_accepted_tables(
        intact_text + corrupt_text(rng, special_rows) for _ in range(TRIAL_COUNT)
    )
    assert len(tables) >= MIN_READ_FRACTIONS[format_name] * TRIAL_COUNT
    assert sum(map(has_ordinary_rows, tables)) >= MIN_EXACT_FRACTION * len(tables)
