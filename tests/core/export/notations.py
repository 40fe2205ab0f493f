"""A model whose training file has numbers, dates and categories in many notations."""

import csv
import io
from datetime import date, timedelta
from functools import cache

import numpy as np

from core.export.verification_data import VerificationData
from core.io.loader import read_text
from core.io.options import ReadOptions
from core.io.table import ColumnType
from core.learners.base import SearchBudget
from core.prediction.batch import predict_batch
from core.prediction.column_matching import match_columns
from core.preprocessing.column_steps import ExtractDateParts
from core.preprocessing.recipe import Recipe
from core.preprocessing.transforms import DATE_PARTS
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from core.training.config import TrainingConfig
from tests.core.export import edge_case_projects

ROW_COUNT = 90
HEADER = "body\nweight"
CATEGORIES = {
    "gene": ("AA", "Aa", "aa"),
    "cover": ("None", "Basic", "Full", ""),
    "shift": ("8:00", "14:30", "22:00"),
    "smoker": ("TRUE", "FALSE"),
    "code": ("1", "2", "3", ""),
    "zip": ("00123", "04500", "99001"),
    "icd": ("250.10", "250.1", "038.9", "V57"),
    "band": ("1-2", "3-5", "10%", "2024-03"),
}


def make_columns():
    rng = np.random.default_rng(0)

    def draw_numbers(*formatters, low=1, high=90):
        values = rng.uniform(low, high, ROW_COUNT)
        return [formatters[row % len(formatters)](value) for row, value in enumerate(values)]

    def draw_dates(formatter):
        return draw_numbers(lambda n: formatter(date(2021, 1, 1) + timedelta(int(n))), high=1200)

    def format_clock(minutes):
        return f"{int(minutes) // 60}:{int(minutes) % 60:02}"

    format_plain = "{:.1f}".format
    columns = {
        "plain": draw_numbers("{:.3f}".format, high=9),
        HEADER: draw_numbers("{:.1f} kg".format),
        "price": draw_numbers(
            *["${:,.2f}".format] * 3, "(${:,.0f})".format, lambda _: "$ -", high=9000
        ),
        "share": draw_numbers("{:.1f}%".format, low=2),
        "lab": draw_numbers(
            *[format_plain] * 6,
            lambda _: "<0.01",
            lambda _: "> 89",
            lambda _: "(跳过)",
            lambda _: "Not tested",
        ),
        "reach": draw_numbers(
            "{:.0f}K".format, "{:.1f}M".format, "{:.0f}".format, "{:.1f}万".format
        ),
        "arrival": draw_numbers(format_clock, high=1400),
        "lap": draw_numbers(lambda n: f"{format_clock(n)}.{int(n * 7) % 10}", low=1500, high=3000),
        "call": draw_numbers(lambda n: f"{int(n) % 12 + 1}:{int(n) % 60:02} {'AP'[int(n) % 2]}M"),
        "wait": draw_numbers(lambda n: f"{int(n) % 5}h {int(n) % 60}m"),
        "flag": draw_numbers(lambda n: str(int(n) % 2)),
        "opened": draw_dates(lambda day: f"{day.month}/{day.day}/{day.year} 9:30 PM"),
        "closed": draw_dates(lambda day: f"{day:%Y%m%d}"),
        **{
            name: rng.choice(categories, ROW_COUNT).tolist()
            for name, categories in CATEGORIES.items()
        },
    }
    return columns | {"y": rng.choice(["yes", "no"], ROW_COUNT).tolist()}


def write_csv(columns, separator=","):
    stream = io.StringIO()
    rows = [columns, *zip(*columns.values(), strict=True)]
    csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(rows)
    return stream.getvalue()


def train_logistic(columns, separator=",", categories=()):
    options = ReadOptions(kinds=dict.fromkeys(categories, ColumnType.CATEGORY))
    table = read_text(write_csv(columns, separator), options=options)
    steps = tuple(
        ExtractDateParts(column.name, DATE_PARTS)
        for column in table.columns
        if column.column_type is ColumnType.DATE
    )
    training_config = TrainingConfig(
        ("logistic",),
        search_budget=SearchBudget.QUICK,
        param_grids={"logistic": {"C": (1.0,)}},
        is_nested=False,
    )
    return Project(
        table, Recipe("y", steps=steps), DataSplitConfig(fold_count=2), training_config
    ).train_models()


@cache
def get_context():
    return edge_case_projects.make_context(train_logistic(make_columns(), categories=CATEGORIES))


def get_raw_cells(context):
    return {name: context.table[name].cells.to_pylist() for name in context.sources}


def predict_probabilities(context, cells):
    """Return the probabilities that `predict_batch` gives for a CSV file of `cells`."""
    return predict_batch(
        match_columns(context.predictor, read_text(write_csv(cells)))
    ).probabilities


def make_verification_data(context, changes):
    """Return the training rows, followed by one modified copy of the first row per change.

    Each of `changes` is `(column name, cell, equivalent text)`. The expected probabilities are
    those of the equivalent text, or NaN if it is None.
    """
    cells, equivalents = get_raw_cells(context), get_raw_cells(context)
    for name in cells:
        for column, cell, equivalent in changes:
            cells[name].append(cell if name == column else cells[name][0])
            equivalents[name].append((equivalent or "") if name == column else cells[name][0])
    probabilities = predict_probabilities(context, equivalents)
    probabilities[context.table.row_count :][[change[2] is None for change in changes]] = np.nan
    return VerificationData(cells, probabilities, context.table.row_count)


def find_mismatches(data, probabilities, changes):
    """Return the training row indices and the `changes` whose `probabilities` differ from
    `data`.
    """
    is_close = np.isclose(
        np.array(probabilities, float), data.probabilities, rtol=0, atol=1e-9, equal_nan=True
    )
    labels = [*range(data.real_row_count), *changes]
    return [labels[row] for row in np.flatnonzero(~is_close.all(axis=1))]


TEXT_CHANGES = [
    *(
        ("plain", cell, None)
        for cell in ("4,725", "pending", "1 2", "3-4", "1e999", "1_000", "TRUE")
    ),
    *(("plain", cell, "") for cell in ("", " N/A ", "#DIV/0!", "(跳过)", "-", "Unknown")),
    ("plain", " 1e-3 ", "0.001"),
    ("plain", "4.725", "4.725"),
    ("body weight", "71 KG", "71"),
    ("body weight", "71 lb", None),
    ("price", "$4,725", "4725"),
    ("price", "-$1,234,567.50", "-1234567.5"),
    ("price", "4,72", "4.72"),
    ("price", "0,725", "0.725"),
    ("price", " $ -  ", "0"),
    *(("price", cell, None) for cell in ("$1,2,3", "1$2", "$", "$5 to $6")),
    ("share", "0.5%", "0.5%"),
    ("share", "15", "15%"),
    ("share", "0", "0%"),
    *(("share", cell, None) for cell in ("0.15", "1", ".5")),
    ("lab", "<0.5", "0.5"),
    ("lab", ">70", "70"),
    ("lab", "not  TESTED", ""),
    ("lab", " -   ", None),
    ("plain", " -   ", None),
    ("reach", "4.1M", "4100000"),
    ("reach", "3万", "30000"),
    ("arrival", "07:15:30", "7:15:30"),
    ("arrival", "2:30 PM", "14:30"),
    ("arrival", "12:05 am", "0:05"),
    *(("arrival", cell, None) for cell in ("7:75", "14.5", "noon")),
    ("lap", "38:28", "38:28"),
    ("lap", "1:02:03", "62:03"),
    ("wait", "1 day 02:00:00", "26:00"),
    ("flag", "Yes", "1"),
    ("flag", "FALSE", "0"),
    ("opened", "03/04/2024", "2024-03-04"),
    ("opened", "2024-02-29T23:59:59Z", "2024-02-29"),
    ("opened", "N/A", ""),
    *(("opened", cell, None) for cell in ("0000-00-00", "2023-02-29", "2024-04-31", "25/4/2024")),
    *(("opened", cell, None) for cell in ("2024-04-03 25:61", "2024-04-03 or so", "soon")),
    ("opened", "2024-04-03 .:30", None),
    ("closed", "20240403.0", "2024-04-03"),
    *(("closed", cell, None) for cell in ("20241303", "99991231", "03/04/2024", "2024")),
    ("gene", " Aa ", "Aa"),
    ("gene", "aA", ""),
    ("cover", "NONE", "None"),
    *(("shift", cell, "8:00") for cell in ("08:00", "08:00:00")),
    *(("smoker", cell, "TRUE") for cell in ("y", "Yes", "1", "1.0")),
    *(("code", cell, "2") for cell in ("2.0", "02")),
    ("code", "7", ""),
    ("code", "$2", None),
    ("zip", "123", "00123"),
    ("zip", "000123", None),
    ("flag", "1,", None),
    ("opened", "3/2.2021", None),
    ("icd", "38.9", ""),
]
"""Text cells for all formats, as `(column name, cell, equivalent text or None if rejected)`."""
