import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import sqlglot

from core.errors import UserError
from core.export import capabilities, runners
from core.export.registry import find_export_format
from core.export.sql.dialects import DIALECTS
from core.export.sql.query import build_sql_query
from core.export.verification_data import build_verification_data
from core.progress import NULL_PROGRESS
from tests.core.export import edge_case_projects, notations

CASES = {**edge_case_projects.FORMULA_MODELS, **edge_case_projects.BOOSTED_MODELS}


def get_nullable_raw_cells(context):
    return {
        name: [cell or None for cell in context.table[name].cells.to_pylist()]
        for name in context.sources
    }


def run_sqlite_query(context, frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        for function in (np.exp, np.floor):
            connection.create_function(
                function.__name__,
                1,
                lambda x, f=function: x and f(float(x)) if f is np.floor else f(x),
            )
        frame.to_sql("data", connection, index=False)
        return pd.read_sql(build_sql_query(context, DIALECTS["sqlite"]), connection)


@pytest.mark.parametrize("case", CASES)
def test_database_predictions_match_the_model(server, case):
    context = CASES[case]()
    data = build_verification_data(context)
    rows = server.run_scoring_query(build_sql_query(context, server.dialect), context, data.cells)
    edge_case_projects.assert_same_predictions(
        context, data, [row[1:] for row in rows], [row[0] for row in rows]
    )


def test_database_parses_text_columns(server):
    context = edge_case_projects.get_context("logistic")
    cells = get_nullable_raw_cells(context)
    cells["joined"][0] = "03/04/2024"
    rows = server.run_scoring_query(
        build_sql_query(context, server.dialect), context, cells, as_text=True
    )
    assert rows[0] == [None, None, None]
    expected = build_verification_data(context).probabilities[1 : edge_case_projects.ROW_COUNT]
    np.testing.assert_allclose([row[1:] for row in rows[1:]], expected, atol=1e-9)


def test_the_query_adds_only_its_results_and_keeps_the_rows_in_order():
    context = edge_case_projects.get_context("logistic")
    frame = pd.DataFrame(
        {"id": range(edge_case_projects.ROW_COUNT, 0, -1), **get_nullable_raw_cells(context)}
    )
    result = run_sqlite_query(context, frame)
    result_names = ["prediction", *(f"p({label})" for label in context.predictor.classes)]
    assert list(result) == [*frame, *result_names]
    assert result.id.tolist() == frame.id.tolist()
    np.testing.assert_allclose(
        result[result_names[1:]],
        build_verification_data(context).probabilities[: edge_case_projects.ROW_COUNT],
        atol=1e-9,
    )


def test_no_comment_ends_in_a_spark_line_continuation():
    names = ("size\\", *edge_case_projects.NAMES[1:])
    context = edge_case_projects.make_context(
        edge_case_projects.get_project("logistic", names=names)
    )
    query = build_sql_query(context, DIALECTS["spark"])
    assert "-- points for size" in query and "\\\n" not in query


def test_a_missing_column_is_an_error_and_not_a_string():
    context = edge_case_projects.get_context("logistic")
    with pytest.raises(pd.errors.DatabaseError, match=r"no such column: data\.plan"):
        run_sqlite_query(
            context, pd.DataFrame(get_nullable_raw_cells(context)).drop(columns="plan")
        )


@pytest.mark.parametrize(
    ("dialect", "sqlglot_dialect"), [("sqlserver", "tsql"), ("spark", "spark")]
)
@pytest.mark.parametrize("case", ["a tree", "logistic with costs", "notations"])
def test_the_dialects_without_a_server_parse_as_one_select(dialect, sqlglot_dialect, case):
    context = CASES.get(case, notations.get_context)()
    (query,) = sqlglot.parse(build_sql_query(context, DIALECTS[dialect]), read=sqlglot_dialect)
    columns = {
        column.name for column in query.find_all(sqlglot.exp.Column) if column.table == "data"
    }
    assert isinstance(query, sqlglot.exp.Select) and columns == {"*", *context.headers.values()}

    def get_case_depth(node):
        ancestor = node.find_ancestor(sqlglot.exp.Case)
        return 1 + get_case_depth(ancestor) if ancestor else 1

    assert max(map(get_case_depth, query.find_all(sqlglot.exp.Case))) <= 10  # SQL Server's limit.


@pytest.mark.parametrize("server", ["postgresql"], indirect=True)
def test_max_column_count_of_currency_columns_fits_postgresql(server):
    amounts = np.random.default_rng(0).uniform(0, 5000, (capabilities.MAX_COLUMN_COUNT, 24))
    columns = {
        f"c{index}": [f"${amount:,.2f}" for amount in values]
        for index, values in enumerate(amounts)
    }
    context = edge_case_projects.make_context(
        notations.train_logistic(columns | {"y": ["yes", "no"] * 12})
    )
    cells = {name: values[:2] for name, values in columns.items()}
    rows = server.run_scoring_query(
        build_sql_query(context, server.dialect), context, cells, as_text=True
    )
    x = amounts.T[:2].round(2)
    expected = context.predictor.model.predict_proba(x)
    np.testing.assert_allclose([row[1:] for row in rows], expected, atol=1e-9)


def test_wide_query_selects_every_column_that_later_steps_need(monkeypatch):
    monkeypatch.setattr("core.export.sql.dialects._MAX_UNLISTED_COLUMNS", 0)
    context = notations.get_context()
    data, query = (
        notations.make_verification_data(context, []),
        build_sql_query(context, DIALECTS["sqlite"]),
    )
    assert "w.*" not in query
    np.testing.assert_allclose(runners.run_sqlite(context, query, data)[0], data.probabilities)


def test_query_that_exceeds_the_column_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("core.export.sql.dialects._MAX_UNLISTED_COLUMNS", 0)
    monkeypatch.setattr(DIALECTS["postgresql"], "max_columns", 20)
    with pytest.raises(UserError, match="PostgreSQL allows 20"):
        build_sql_query(notations.get_context(), DIALECTS["postgresql"])


def test_sql_server_limit_is_65535_names_and_constants():
    query = "SELECT [a 1] + 'b 2' -- 3\n" + " + 1.5e0" * 65_533
    DIALECTS["sqlserver"].validate_size(query)
    with pytest.raises(UserError, match="65,536 names and constants"):
        DIALECTS["sqlserver"].validate_size(query + " + 1")


def test_sql_server_file_has_a_byte_order_mark_and_supports_varchar_max(tmp_path):
    path = tmp_path / "m.sql"
    find_export_format(path, "sqlserver").writer(
        edge_case_projects.get_project("logistic"), path, NULL_PROGRESS
    )
    assert path.read_bytes().startswith(b"\xef\xbb\xbf--")
    assert b"SQL_VARIANT_PROPERTY" not in path.read_bytes()
