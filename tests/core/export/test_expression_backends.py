"""Every expression backend must match the NumPy backend on seeded random expression trees."""

import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from core.export.context import ExportContext
from core.export.excel.formulas import ROW_PLACEHOLDER, ExcelDialect
from core.export.formulas.preprocessing import FormulaPreprocessing
from core.export.python.preprocessing import PythonPreprocessing
from core.export.python.source import write_module
from core.export.sklearn.preprocessing import make_preprocessor
from core.export.sql import dialects
from core.export.sql.query import _SqlFormulaDialect
from core.preprocessing.expressions import (
    CategoryLookup,
    DateColumn,
    DateDifference,
    DateField,
    DatePart,
    Expression,
    IsMissing,
    NumberColumn,
    SourceColumn,
)
from core.preprocessing.features import Feature
from core.preprocessing.transforms import TRANSFORMS, FeatureTransform
from tests.core.export import database_servers, edge_case_projects, notations

ROW_COUNT = 60
FEATURE_COUNT = 40
MAX_DEPTH = 3
CATEGORIES = {"color": ("red", "Green", "dark blue", "it's"), "code": ("1", "2", "10", "2.5")}
DATE_LABEL_COUNTS = {DateField.YEAR: 0, DateField.MONTH: 12, DateField.WEEKDAY: 7}


@dataclass(frozen=True)
class ExpressionFeature(Feature):
    """A feature with an arbitrary expression in place of a registered transform."""

    root: Expression | None = None

    @property
    def expression(self):
        return self.root


@dataclass(frozen=True, eq=False)
class ExpressionContext(ExportContext):
    """An export context with arbitrary features in place of the model's."""

    features: tuple[ExpressionFeature, ...] = ()

    @property
    def used_features(self):
        return dict(enumerate(self.features))


@cache
def get_trained_context():
    rng = random.Random(0)

    def generate_timestamps(pattern):
        # The range includes dates before 1970, whose day numbers are negative.
        offsets = (timedelta(minutes=rng.randrange(50_000_000)) for _ in range(ROW_COUNT))
        return [format(datetime(1940, 1, 1) + offset, pattern) for offset in offsets]

    columns = {
        "amount": [f"{rng.randint(-8, 8) / 4}" for _ in range(ROW_COUNT)],
        "opened": generate_timestamps("%Y-%m-%d"),
        "closed": generate_timestamps("%Y-%m-%d %H:%M"),
        **{name: rng.choices(cells, k=ROW_COUNT) for name, cells in CATEGORIES.items()},
    }
    columns = {
        name: ["" if rng.random() < 0.2 else cell for cell in cells]
        for name, cells in columns.items()
    }
    columns["y"] = rng.choices(["yes", "no"], k=ROW_COUNT)
    return edge_case_projects.make_context(notations.train_logistic(columns, categories=CATEGORIES))


def make_labels(label_count):
    return tuple(f"label {index}" for index in range(label_count))


class ExpressionGenerator:
    """Each `generate_` method returns a random well-typed expression and its labels."""

    def __init__(self, table, seed):
        self.table, self.rng = table, random.Random(seed)

    def make_column(self, node_type, names):
        column = self.table[self.rng.choice(names)]
        values = column.values[~column.is_missing].tolist()
        missing_values = tuple(self.rng.sample(values, self.rng.choice([0, 0, 1, 3])))
        return node_type(SourceColumn(column.name, column.parse_spec), missing_values)

    def make_date(self):
        # A masked date is a whole day, so the column with times of day has no masked values.
        column = self.table["closed"]
        timestamp_column = DateColumn(SourceColumn(column.name, column.parse_spec))
        return self.rng.choice([timestamp_column, self.make_column(DateColumn, ["opened"])])

    def generate_number(self):
        return self.make_column(NumberColumn, ["amount"]), ()

    def generate_date(self):
        return self.make_date(), ()

    def generate_lookup(self, label_count=3):
        column = self.table[self.rng.choice(list(CATEGORIES))]
        known_cells = self.rng.sample(column.labels, 3)
        category_codes = {
            column.parse_spec.normalize_label(cell): self.rng.randrange(3) for cell in known_cells
        }
        labels = make_labels(label_count)
        return CategoryLookup(
            SourceColumn(column.name, column.parse_spec), category_codes, labels
        ), labels

    def generate_date_part(self):
        field = self.rng.choice(list(DateField))
        labels = make_labels(DATE_LABEL_COUNTS[field])
        return DatePart(self.make_date(), field, labels), labels

    def generate_date_difference(self):
        return DateDifference(self.make_date(), self.make_date()), ()

    def generate_expression(self, depth=0):
        if depth < MAX_DEPTH and self.rng.random() < 0.4:
            operand, _labels = self.generate_expression(depth + 1)
            return IsMissing(operand, make_labels(2)), make_labels(2)
        generators = [self.generate_number, self.generate_lookup]
        generators += [self.generate_date_part] * 2 + [self.generate_date_difference]
        if depth:
            # These are valid only as operands of IsMissing.
            generators += [self.generate_date, lambda: self.generate_lookup(label_count=0)]
        return self.rng.choice(generators)()


@cache
def make_random_context(seed):
    trained_context = get_trained_context()
    generator, features = ExpressionGenerator(trained_context.table, seed), []
    for index in range(FEATURE_COUNT):
        root, labels = generator.generate_expression()
        sources = tuple(node.source for node in root.iter_nodes() if not node.get_operands())
        features.append(ExpressionFeature(f"feature {index}", sources, labels=labels, root=root))
    return ExpressionContext(trained_context.predictor, trained_context.table, tuple(features))


def encode_labels(context, rows):
    """Return `rows` with each label replaced by its index, and None or "" by NaN."""

    def encode(feature, value):
        if value is None or value == "":
            return np.nan
        return feature.labels.index(value) if feature.labels else value

    return [[encode(*pair) for pair in zip(context.features, row, strict=True)] for row in rows]


def evaluate_python(context, frame, _directory):
    constants, namespace = [], {}

    def store_constant(prefix, source):
        name = f"{prefix}_{len(constants)}"
        constants.append(f"{name} = {source}")
        return name

    exec(
        write_module(
            "", [PythonPreprocessing(context, store_constant).write_function()], constants
        ),
        namespace,
    )
    rows = (namespace["clean"](record).values() for record in frame.to_dict("records"))
    return encode_labels(context, rows)


def evaluate_sqlite(context, frame, _directory):
    dialect = dialects.DIALECTS["sqlite"]
    backend = _SqlFormulaDialect(dialect, context.headers)
    references = FormulaPreprocessing(context, backend).feature_formulas
    results = [
        dialects.SqlColumn(f"result_{index}", text, False) for index, text in references.items()
    ]
    with closing(sqlite3.connect(":memory:")) as connection:
        # SQLite may be built without its mathematical functions.
        connection.create_function("floor", 1, lambda x: None if x is None else float(np.floor(x)))
        frame.to_sql("data", connection, index=False)
        rows = connection.execute(dialect.build_query(backend.build_steps(), results)).fetchall()
    return encode_labels(context, [row[-FEATURE_COUNT:] for row in rows])


def evaluate_sklearn(context, frame, _directory):
    return make_preprocessor(context).transform(frame)


def evaluate_spreadsheet(context, frame, directory):
    cells = {
        name: f"Data!{xl_col_to_name(index)}{ROW_PLACEHOLDER}" for index, name in enumerate(frame)
    }
    backend = ExcelDialect(cells, "Lists")
    references = FormulaPreprocessing(context, backend).feature_formulas.values()
    formulas = [*(column.formula for column in backend.intermediate_columns), *references]
    with xlsxwriter.Workbook(directory / "features.xlsx") as workbook:
        results, data, lists = map(workbook.add_worksheet, ("Results", "Data", "Lists"))
        for lookup_range in backend.lookup_ranges:
            for column_index, values in enumerate(lookup_range.columns, lookup_range.first_column):
                lists.write_column(1, column_index, values)
        for row_index, row in enumerate(frame.to_numpy()):
            data.write_row(row_index, 0, row)
            for column_index, formula in enumerate(formulas):
                text = formula.replace(ROW_PLACEHOLDER, str(row_index + 1))
                # An empty cached value makes LibreOffice recalculate the cell.
                results.write_formula(row_index, column_index, text, None, "")
    (path,) = database_servers.recalculate_workbooks(directory, [directory / "features.xlsx"])
    sheet = openpyxl.load_workbook(path, data_only=True)["Results"]
    rows = sheet.iter_rows(min_col=len(backend.intermediate_columns) + 1, values_only=True)
    return encode_labels(context, rows)


@pytest.mark.parametrize(
    ("evaluate", "seed"),
    [
        *((evaluate, seed) for evaluate in (evaluate_python, evaluate_sqlite) for seed in range(5)),
        (evaluate_sklearn, 0),
        (evaluate_sklearn, 1),
        (evaluate_spreadsheet, 0),
    ],
)
def test_backend_matches_numpy(evaluate, seed, tmp_path):
    context = make_random_context(seed)
    expected = np.column_stack(
        [feature.compute_values(context.table) for feature in context.features]
    )
    actual = evaluate(context, pd.DataFrame(notations.get_raw_cells(context)), tmp_path)
    np.testing.assert_array_equal(np.array(actual, float), expected)


def test_generator_covers_every_node_type():
    features = make_random_context(0).features
    generated = {type(node) for feature in features for node in feature.root.iter_nodes()}
    node_types = Expression.__subclasses__()
    assert generated == {
        node_type for node_type in node_types if node_type.__module__ == Expression.__module__
    }


def test_every_feature_transform_is_registered():
    assert set(TRANSFORMS) == set(FeatureTransform)
