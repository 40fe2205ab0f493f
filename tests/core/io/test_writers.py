import csv
import datetime as dt

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from core.errors import UserError
from core.io.loader import read_text
from core.io.writers.table_writer import escape_formula, make_source_output, write_rows, write_table

EDGE_CASE_TEXTS = st.lists(
    st.one_of(
        st.text(max_size=8),
        st.text("=+-@\t\r\n ,;\"'<&1a\x01", max_size=6),
        st.sampled_from(["_x0041_", "_x0041_x0042_", "]]>", "\uffff"]),
    ),
    min_size=1,
    max_size=8,
)


def read_csv_rows(path, delimiter=","):
    with path.open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.reader(stream, delimiter=delimiter))


@pytest.mark.parametrize(
    "text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\t1", "-1+cmd|' /C calc'!A0", "＝1", "-A1"]
)
def test_formula_like_text_is_escaped_with_an_apostrophe(text):
    assert escape_formula(text) == "'" + text


@pytest.mark.parametrize(
    "text", ["-4", "+3", "-4,5", "-1e-5", "-1,234.50", "-15%", "-$5", "-5 kg", "-", "a=b", ""]
)
def test_numbers_and_plain_text_are_not_escaped(text):
    assert escape_formula(text) == text


@given(EDGE_CASE_TEXTS, st.booleans())
def test_any_text_round_trips_through_csv(tmp_path, cells, use_semicolons):
    path = tmp_path / "t.csv"
    write_table(
        path, [cells[0], "n"], [cells, np.arange(len(cells))], use_semicolons=use_semicolons
    )
    header, *rows = read_csv_rows(path, ";" if use_semicolons else ",")
    assert header == [escape_formula(cells[0]), "n"]
    assert rows == [[escape_formula(cell), str(row)] for row, cell in enumerate(cells)]


@given(EDGE_CASE_TEXTS)
def test_any_text_round_trips_through_xlsx(tmp_path, cells):
    write_table(tmp_path / "t.xlsx", ["=a", "n"], [cells, np.arange(len(cells))])
    with CalamineWorkbook.from_path(tmp_path / "t.xlsx") as workbook:
        header, *rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert header == ["=a", "n"]
    assert rows == [[cell, row] for row, cell in enumerate(cells)]


def test_numbers_keep_every_digit_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("core.io.writers.output_columns._BLOCK_CELLS", 7)
    numbers = np.random.default_rng(0).normal(size=50) * 10.0 ** np.arange(-25, 25)
    for name in ("t.csv", "t.xlsx"):
        write_table(tmp_path / name, ["n"], [numbers])
    assert [float(cell) for (cell,) in read_csv_rows(tmp_path / "t.csv")[1:]] == numbers.tolist()
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [float(cell) for (cell,) in list(sheet.values)[1:]] == numbers.tolist()


def test_semicolon_delimiter_implies_decimal_comma(tmp_path):
    write_table(
        tmp_path / "t.csv", ["a", "b"], [["1.5 m", "x"], [-0.25, None]], use_semicolons=True
    )
    assert read_csv_rows(tmp_path / "t.csv", ";") == [["a", "b"], ["1.5 m", "-0,25"], ["x", ""]]


def test_xlsx_cells_are_numbers_and_dates_only_if_lossless(tmp_path):
    table = read_text(
        "n,price,code,day,note\n1.5,$5,007,2024-04-03,=1+1\n"
        "n/a,$6,008,2024-04-04 10:30:00,\n3,$7,009,1850-01-01,x\n"
    )
    write_rows(tmp_path / "t.xlsx", table, np.array([2, 1, 0]), {"more": [1, 2, 3]})
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert list(sheet.values)[1:] == [
        (3, "$7", "009", "1850-01-01", "x", 1),
        ("n/a", "$6", "008", dt.datetime(2024, 4, 4, 10, 30), None, 2),
        (1.5, "$5", "007", dt.datetime(2024, 4, 3), "=1+1", 3),
    ]
    assert sheet["E4"].data_type == "s"


def read_back_cells(tmp_path, cells, is_model_input=False):
    table = read_text("x\ty\n" + "".join(f"{cell}\t0.5\n" for cell in cells))
    write_table(tmp_path / "t.xlsx", ["x"], [make_source_output(table["x"], is_model_input)])
    return openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"][1:]


@pytest.mark.parametrize(
    "cells",
    [
        ["250.10", "250.1", "401.9"],
        [*(f"{n}.5" for n in range(30)), "250.10"],
        ["1.0", "2.0"],
        ["1,234", "12"],
        ["12E3", "14E2"],
        ["+5", "+7"],
        ["0.1234567890123456789"],
        ["2024-03", "2024-04"],
        ["Dec-11", "Jan-12", "Mar-99"],
        ["03/04/2024", "05/04/2024"],
        ["2024-04-03 10:00:00+02:00"],
        ["1:30", "2:45"],
    ],
)
def test_a_column_that_would_change_as_numbers_or_dates_stays_text(tmp_path, cells):
    assert [cell.value for cell in read_back_cells(tmp_path, cells)] == cells


@pytest.mark.parametrize(
    ("cells", "is_model_input", "expected", "number_format"),
    [
        (["0.30000000000000004", "1"], False, 0.30000000000000004, "General"),
        (["20240403", "20240503", "20240603"], False, 20240403, "General"),
        ([f"{n / 2:.2f}" for n in range(25, 60)], False, 12.5, "0.00"),
        ([str(n / 4) for n in range(12, 60)], False, 3, "0.0"),
        (["1,234.50", "7"], True, 1234.5, "#,##0.00"),
        (["1,234", "7.5"], True, 1234, "#,##0"),
        (["25/04/2024"], True, dt.datetime(2024, 4, 25), "yyyy-mm-dd"),
        (["2024-03", "2024-04"], True, "2024-03", "General"),
    ],
)
def test_xlsx_cell_keeps_the_number_format_of_its_source(
    tmp_path, cells, is_model_input, expected, number_format
):
    cell = read_back_cells(tmp_path, cells, is_model_input)[0]
    assert (cell.value, cell.number_format) == (expected, number_format)


def test_unsupported_output_is_rejected_and_nothing_is_written(tmp_path):
    with pytest.raises(UserError, match="1,048,575 rows"):
        write_table(tmp_path / "t.xlsx", ["n"], [np.zeros(1_048_576, int)])
    with pytest.raises(UserError, match="“essay” has text too long"):
        write_table(tmp_path / "t.xlsx", ["essay"], [["a" * 40_000]])
    with pytest.raises(UserError, match=r"\.csv or \.xlsx"):
        write_table(tmp_path / "t.ods", ["n"], [[1]])
    assert not list(tmp_path.iterdir())
