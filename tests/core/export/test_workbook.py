import io
import re
from datetime import datetime, time, timedelta
from functools import cache

import numpy as np
import openpyxl
import pytest

from core.export.excel.workbook import build_workbook_bytes
from core.export.verification_data import build_verification_data
from core.io.table import ColumnType
from tests.core.export import database_servers, edge_case_projects, notations

pytestmark = pytest.mark.filterwarnings("ignore:Cell .* is marked as a date")

ROW_COUNT = 60
SPREADSHEET_CHANGES = [
    ("share", 0.15, "15%"),
    ("share", 15, None),
    ("arrival", time(14, 30), "14:30"),
    ("arrival", 14.5, None),
    ("lap", time(0, 38, 28), "38:28"),
    ("lap", timedelta(hours=38, minutes=28), "38:28"),
    ("flag", True, "1"),
    ("plain", True, None),
    ("opened", datetime(2024, 4, 3, 18), "2024-04-03"),
    ("closed", 20240403, "2024-04-03"),
    *(("closed", cell, None) for cell in (20241303, 202404, 2024)),
    ("shift", time(8), "8:00"),
    ("shift", time(14, 30), "14:30"),
    ("smoker", False, "FALSE"),
    ("code", 2, "2"),
    ("code", 7, ""),
    ("zip", 123, "00123"),
    ("icd", 38.9, "038.9"),
    ("icd", 250.1, None),
    ("band", 0.1, "10%"),
    ("band", datetime(2024, 3, 1), "2024-03"),
    ("band", datetime(2027, 1, 2), None),
]
"""Typed spreadsheet cells as `(column name, cell, equivalent text or None if rejected)`."""
NOTATION_CHANGES = notations.TEXT_CHANGES + SPREADSHEET_CHANGES


def sample_row_indices(data):
    return np.linspace(0, data.row_count - 1, ROW_COUNT - 1).astype(int)


@cache
def get_workbook_bytes(context):
    is_long = context is notations.get_context()
    return build_workbook_bytes(context, max_row_count=200 if is_long else ROW_COUNT)


def write_workbook_with_inputs(context, columns, path, threshold=None, truncate_formulas=False):
    """Save the exported workbook to `path` with `columns` in place of its example rows."""
    workbook = openpyxl.load_workbook(io.BytesIO(get_workbook_bytes(context)))
    sheet, first_column = workbook["Predictions"], len(context.predictor.classes) + 3
    for row in sheet.iter_rows(min_col=first_column, max_row=4):
        for cell in row:
            cell.value = None
    for column, (name, values) in enumerate(columns.items(), first_column):
        for row, value in enumerate([name, *values], 1):
            cell = sheet.cell(row, column, value)
            if isinstance(value, str):
                cell.value = value.replace("_x", "_x005F_x")
                cell.data_type = "s"
    if threshold is not None:
        ((name, cell_address),) = workbook.defined_names["Threshold"].destinations
        workbook[name][cell_address] = threshold
    if truncate_formulas:
        workbook["Workings"].delete_rows(3, ROW_COUNT)
    workbook.save(path)
    return path


def make_typed_columns(context):
    """Return the verification columns in reverse order, with uppercase names and an extra
    column.
    """
    data, columns = build_verification_data(context), {"note": ["x"] * (ROW_COUNT - 1)}
    for name, cells in reversed(data.cells.items()):
        values = [cells[row] for row in sample_row_indices(data)]
        if context.sources[name].parse_spec.column_type is ColumnType.DATE:
            values = [cell and datetime.fromisoformat(cell) for cell in values]
        columns[f" {name.upper()}" if name.isascii() else name] = values
    return columns


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Return the result columns of each workbook by case name, from a single LibreOffice run."""
    database_servers.find_executable("soffice")
    directory, logistic_context = (
        tmp_path_factory.mktemp("workbooks"),
        edge_case_projects.get_context("logistic"),
    )
    text_cells = {
        name: [cell or None for cell in logistic_context.table[name].cells.to_pylist()[:40]]
        for name in logistic_context.sources
    }
    text_cells["joined"][0] = "03/04/2024"
    cases = {
        name: (make_context(), make_typed_columns(make_context()))
        for name, make_context in edge_case_projects.FORMULA_MODELS.items()
    }
    cases["text"] = (logistic_context, text_cells)
    cases["missing"] = (
        logistic_context,
        {name: cells for name, cells in text_cells.items() if name != "plan"},
    )
    cases["short"] = (logistic_context, text_cells)
    context = notations.get_context()
    cells = notations.make_verification_data(context, NOTATION_CHANGES).cells
    cases["notations"] = (
        context,
        {context.headers[name]: values for name, values in cells.items()},
    )
    paths = [
        write_workbook_with_inputs(
            *case, directory / f"{index}.xlsx", 0.9 if name == "text" else None, name == "short"
        )
        for index, (name, case) in enumerate(cases.items())
    ]
    sheets = (
        [["" if cell is None else cell for cell in row] for row in workbook["Predictions"].values]
        for path in database_servers.recalculate_workbooks(directory, paths)
        for workbook in [openpyxl.load_workbook(path, read_only=True, data_only=True)]
    )
    return {
        name: [row[: len(context.predictor.classes) + 1] for row in rows[1:]]
        for (name, (context, _columns)), rows in zip(cases.items(), sheets, strict=True)
    }


@pytest.mark.parametrize("case", edge_case_projects.FORMULA_MODELS)
def test_libreoffice_predictions_match_the_model(results, case):
    context = edge_case_projects.FORMULA_MODELS[case]()
    data, (*rows, unused_row) = build_verification_data(context), results[case][:ROW_COUNT]
    data = type(data)({}, data.probabilities[sample_row_indices(data)], 0)
    edge_case_projects.assert_same_predictions(
        context, data, [row[1:] for row in rows], [row[0] for row in rows]
    )
    assert set(unused_row) == {""}


def test_text_numbers_and_dates_are_parsed_and_the_threshold_is_editable(results):
    context = edge_case_projects.get_context("logistic")
    unparsable_row, *rows = results["text"][:40]
    expected, positive_class = (
        build_verification_data(context).probabilities[1:40],
        context.predictor.decision_rule.positive_class,
    )
    np.testing.assert_allclose([row[1:] for row in rows], expected, atol=1e-9)
    predicted_positive = [row[0] == context.predictor.classes[positive_class] for row in rows]
    assert predicted_positive == (expected[:, positive_class] >= 0.9).tolist()
    assert unparsable_row == ["Cannot read “joined”", "", ""]


def test_cells_are_parsed_as_in_batch_prediction_or_get_no_prediction(results):
    data = notations.make_verification_data(notations.get_context(), NOTATION_CHANGES)
    probabilities = [
        [np.nan if cell == "" else cell for cell in row[1:]] for row in results["notations"]
    ]
    assert notations.find_mismatches(data, probabilities[: data.row_count], NOTATION_CHANGES) == []


def test_row_without_intermediate_formulas_shows_an_error(results):
    assert results["short"][1] == ["Extend “Workings” too", "", ""]


def test_a_missing_column_gives_no_prediction(results):
    assert results["missing"][1] == ["A column is missing", "", ""]


@pytest.mark.parametrize("case", ["a deep tree", "a many-way tree", "logistic in steps", None])
def test_every_formula_is_within_the_limits_of_excel(case):
    content = build_workbook_bytes(
        edge_case_projects.FORMULA_MODELS.get(case, notations.get_context)(), max_row_count=3
    )
    workbook = openpyxl.load_workbook(io.BytesIO(content))
    for cell in workbook["Workings"][2]:
        formula = re.sub(r'"[^"]*"', "", cell.value)
        depths = np.cumsum([{"(": 1, ")": -1}.get(character, 0) for character in formula])
        assert len(cell.value) <= 8192 and depths.max() <= 64


def test_column_names_and_class_labels_never_become_formulas():
    names = ("=1+1", "{=2}", *edge_case_projects.NAMES[2:])
    context = edge_case_projects.make_context(
        edge_case_projects.get_project("logistic", names=names, classes=("=A1", "{=B}"))
    )
    workbook = openpyxl.load_workbook(io.BytesIO(build_workbook_bytes(context, max_row_count=3)))
    user_texts = {"=1+1", "{=2}", "=A1", "{=B}", "=1+1 (pasted)", "{=2} (text)"}
    cells = [
        cell for sheet in workbook for row in sheet for cell in row if cell.value in user_texts
    ]
    assert len(cells) >= 8 and {cell.data_type for cell in cells} == {"s"}
