"""On raw cells, each export must match batch prediction, raise an error or predict nothing."""

import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest

from core.export import runners
from core.export.context import ExportContext
from core.export.python.module import build_python_module
from core.export.sklearn.estimator import build_joblib_bytes
from core.export.sql.dialects import DIALECTS
from core.export.sql.query import build_sql_query
from tests.core.export import edge_case_projects, notations
from tests.core.export.notations import TEXT_CHANGES, find_mismatches, make_verification_data

UNSEEN_NOTATIONS = [
    *(("plain", cell, "-3") for cell in ("−3", "3-", "(3)", "-€3", "3,0- ")),
    *(("plain", cell, "5") for cell in ("≥5", "<=5", "5+", "USD 5", "５")),
    ("plain", "1.234,5", "1234.5"),
    ("plain", "1 234,5", "1234.5"),
    ("plain", "12,34,567", "1234567"),
    ("plain", "- €", "0"),
    ("plain", "5K", None),
    ("reach", "2bn", "2000000000"),
    ("reach", "$1.5亿", "150000000"),
    ("arrival", "下午2:30", "14:30"),
    ("arrival", "-1:30:00.5", "-1:30:00.5"),
    ("closed", "25/4/24", "2024-04-25"),
    ("closed", "2024年4月3日", "2024-04-03"),
]
TYPED_CHANGES = [
    ("plain", 4.725, "4.725"),
    ("plain", Decimal("2.5"), "2.5"),
    ("plain", None, ""),
    ("share", 15, "15%"),
    ("share", 0.15, None),
    ("flag", True, "1"),
    ("arrival", time(14, 30), "14:30"),
    ("arrival", 0.6, None),
    ("wait", timedelta(hours=26), "26:00"),
    ("opened", date(2024, 4, 3), "2024-04-03"),
    ("opened", datetime(1969, 12, 31, 18), "1969-12-31"),
    ("closed", 20240403, "2024-04-03"),
    ("smoker", True, "TRUE"),
    ("code", 2.0, "2"),
    ("zip", 123, "00123"),
    ("icd", 38.9, "038.9"),
    ("icd", 250.1, None),
    ("plain", True, None),
]


@cache
def get_joblib_bytes(context):
    return build_joblib_bytes(context)


def run_export(format_name, context, data):
    if format_name == "python":
        return runners.run_python(build_python_module(context), data)[0]
    if format_name == "joblib":
        return runners.run_joblib(context, get_joblib_bytes(context), data)[0]
    return runners.run_sqlite(context, build_sql_query(context, DIALECTS["sqlite"]), data)[0]


@cache
def get_decimal_comma_context():
    rng = np.random.default_rng(0)
    columns = {
        "count": [f"{n:,}".replace(",", ".") for n in rng.integers(500, 9000, 60)],
        "ratio": [f"{n:.3f}".replace(".", ",") for n in rng.uniform(0, 9, 60)],
        "cost": [f"{n:.2f}".replace(".", ",") for n in rng.uniform(0, 900, 60)],
        "y": ["yes", "no"] * 30,
    }
    return edge_case_projects.make_context(notations.train_logistic(columns, ";"))


def test_the_model_uses_every_notation():
    context = notations.get_context()
    assert len(context.sources) == len(context.table.columns) - 1
    assert {node.source.name for node in context.lookups} == set(notations.CATEGORIES)


@pytest.mark.parametrize("format_name", ["python", "joblib", "sqlite"])
def test_text_is_parsed_as_in_batch_prediction_or_rejected(format_name):
    context = notations.get_context()
    changes = TEXT_CHANGES + ([] if format_name == "sqlite" else UNSEEN_NOTATIONS + TYPED_CHANGES)
    data = make_verification_data(context, changes)
    assert find_mismatches(data, run_export(format_name, context, data), changes) == []


@pytest.mark.parametrize("format_name", ["python", "sqlite"])
def test_model_only_export_never_contradicts_batch_prediction(format_name):
    context = notations.get_context()
    data = make_verification_data(context, TEXT_CHANGES)
    probabilities = run_export(format_name, ExportContext(context.predictor), data)
    has_prediction = ~np.isnan(probabilities).all(axis=1)
    np.testing.assert_allclose(
        probabilities[has_prediction], data.probabilities[has_prediction], atol=1e-9
    )


def test_database_parses_text_as_in_batch_prediction_or_predicts_null(server):
    context = notations.get_context()
    data = make_verification_data(context, TEXT_CHANGES)
    rows = server.run_scoring_query(
        build_sql_query(context, server.dialect), context, data.cells, as_text=True
    )
    assert find_mismatches(data, [row[1:] for row in rows], TEXT_CHANGES) == []


def test_database_reads_native_column_types(server):
    context, is_postgresql = notations.get_context(), server.dialect.name == "postgresql"
    typed_cells = {
        "price": ("money" if is_postgresql else "DECIMAL(9,2)", "1234.5", "1234.5"),
        "arrival": ("time", "14:30", "14:30"),
        "wait": ("interval", "1 day 2 hours", "26:00")
        if is_postgresql
        else ("time", "26:00", "26:00"),
        "smoker": ("boolean", "1", "TRUE"),
        "code": ("DECIMAL(4,2)", "2", "2"),
        "zip": ("integer", "123", "00123"),
        "opened": ("date", "2024-04-03", "2024-04-03"),
        "closed": ("integer", "20240403", "2024-04-03"),
    }
    first_row = {name: cells[:1] for name, cells in notations.get_raw_cells(context).items()}
    stored_cells, text_cells = (
        first_row | {name: [cell_spec[index]] for name, cell_spec in typed_cells.items()}
        for index in (1, 2)
    )
    types = {name: cell_spec[0] for name, cell_spec in typed_cells.items()}
    (row,) = server.run_scoring_query(
        build_sql_query(context, server.dialect), context, stored_cells, True, types
    )
    np.testing.assert_allclose(
        [row[1:]], notations.predict_probabilities(context, text_cells), atol=1e-9
    )


@pytest.mark.parametrize("format_name", ["python", "joblib", "sqlite"])
def test_decimal_comma_is_preserved(format_name):
    context = get_decimal_comma_context()
    data = make_verification_data(context, [])
    data.probabilities[:] = context.predictor.model.predict_proba(
        np.column_stack([context.table[name].values for name in context.sources])
    )
    data.cells["ratio"][0], data.probabilities[0] = "4.725", np.nan
    assert find_mismatches(data, run_export(format_name, context, data), []) == []


def test_joblib_accepts_a_frame_loaded_as_documented():
    context, text = notations.get_context(), notations.write_csv(notations.make_columns())
    frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    probabilities = joblib.load(io.BytesIO(get_joblib_bytes(context))).predict_proba(frame)
    np.testing.assert_allclose(
        probabilities, make_verification_data(context, []).probabilities, atol=1e-9
    )


def test_joblib_raises_if_default_read_csv_dropped_a_category():
    model = joblib.load(io.BytesIO(get_joblib_bytes(notations.get_context())))
    frame = pd.read_csv(io.StringIO(notations.write_csv(notations.make_columns())))
    with pytest.raises(ValueError, match=r"“cover”.*keep_default_na=False"):
        model.predict(frame)
    # The other `read_csv` conversions are recoverable: booleans, float codes, dropped zero padding.
    frame["cover"] = notations.make_columns()["cover"]
    expected = make_verification_data(notations.get_context(), []).probabilities
    np.testing.assert_allclose(model.predict_proba(frame), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("row", "column_name"), [("1.230;0,5;7", "count"), ("12;0,5;1.234", "cost")]
)
def test_joblib_raises_if_default_read_csv_misread_a_thousands_separator(row, column_name):
    model = joblib.load(io.BytesIO(get_joblib_bytes(get_decimal_comma_context())))
    with pytest.raises(ValueError, match=rf"“{column_name}” has “1\.23"):
        model.predict(pd.read_csv(io.StringIO(f"count;ratio;cost\n{row}\n"), sep=";"))


def test_an_error_names_the_column_and_the_cell():
    context = notations.get_context()
    row = {name: cells[0] for name, cells in notations.get_raw_cells(context).items()}
    row["plain"], module = "4,725", {}
    exec(build_python_module(context), module)
    with pytest.raises(ValueError, match="'plain': '4,725'"):
        module["predict"](row)
    with pytest.raises(ValueError, match="“plain” has “4,725”"):
        joblib.load(io.BytesIO(get_joblib_bytes(context))).predict(pd.DataFrame([row]))
