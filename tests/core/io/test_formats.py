import datetime as dt
import io
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

from core.errors import UserError
from core.io import size_limits
from core.io.loader import read_table
from core.io.table import ColumnType

SHEET = [["age", "town"], [41, "Hull"], [23, "Ely"], [67, "Hull"]]
EXPECTED = {"age": [41, 23, 67], "town": ["Hull", "Ely", "Hull"]}


def make_xlsx(modify=None, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if modify:
        modify(sheet)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_data_sheet_is_preferred_to_a_cover_and_can_be_overridden(load_content, get_parsed_values):
    key_rows = [["code", "means"], ["H", "Hull"]]
    content = make_xlsx(Empty=[], Cover=[["Leavers"]], Key=key_rows, Data=SHEET)
    table = load_content(content, ".xlsx")
    assert get_parsed_values(table) == EXPECTED and "“Key”" in table.findings[0].message
    assert load_content(content, ".xlsx", sheet="key").names == ("code", "means")
    with pytest.raises(UserError, match=r"no sheet “Date”.*“Data”"):
        load_content(content, ".xlsx", sheet="Date")


def test_table_is_detected_inside_margins_titles_and_notes(load_content, get_parsed_values):
    rows = [[], [None, "Leavers"], [], *([None, *row] for row in SHEET), [], [None, "See Ann"]]
    table = load_content(make_xlsx(Data=rows), ".xlsx")
    assert get_parsed_values(table) == EXPECTED and table.get_file_row_number(0) == 5


def test_typed_and_text_cells_of_one_column_are_read_together(load_content, get_parsed_values):
    rows = [
        ["bed", "mass", "seen", "ok"],
        [1, 1.234, dt.date(2023, 2, 7), True],
        ["2b", "6,5", "28/11/2023", False],
        ["3c", "7,25", dt.datetime(2023, 1, 1, 9, 30), True],
    ]
    assert get_parsed_values(load_content(make_xlsx(Data=rows), ".xlsx")) == {
        "bed": ["1", "2b", "3c"],
        "mass": [1.234, 6.5, 7.25],
        "seen": ["2023-02-07", "2023-11-28", "2023-01-01T09:30:00"],
        "ok": ["TRUE", "FALSE", "TRUE"],
    }


def test_decimal_comma_does_not_apply_to_numeric_workbook_cells(load_content, get_parsed_values):
    content = make_xlsx(Data=[["typed", "own"], ["1,250", 1.234], ["3,500", 2.345]])
    assert get_parsed_values(load_content(content, ".xlsx", decimal=",")) == {
        "typed": [1.25, 3.5],
        "own": [1.234, 2.345],
    }


def test_percent_and_merged_cells_are_read_as_displayed(load_content, get_parsed_values):
    def format_sheet(sheet):
        sheet.merge_cells("A2:A3")
        for cell in sheet["B"]:
            cell.number_format = "0.0%"

    rows = [["ward", "rate", "share"], ["A", 0.07, 0.1], [None, 0.155, 0.2], ["B", 1, 0.1 + 0.2]]
    assert get_parsed_values(load_content(make_xlsx(format_sheet, Data=rows), ".xlsx")) == {
        "ward": ["A", "A", "B"],
        "rate": [7, 15.5, 100],
        "share": [0.1, 0.2, 0.3],
    }


def test_last_cell_of_the_sheet_is_skipped_and_reported(load_content, get_parsed_values):
    table = load_content(
        make_xlsx(lambda sheet: sheet.cell(1_048_576, 16_384, "x"), Data=SHEET), ".xlsx"
    )
    assert get_parsed_values(table) == EXPECTED
    assert "XFD1048576" in table.findings[0].message


def test_size_limit_applies_to_the_uncompressed_workbook(load_content, monkeypatch):
    content = make_xlsx(Data=SHEET)
    monkeypatch.setattr(size_limits, "MAX_FILE_BYTES", len(content) + 1)
    with pytest.raises(UserError, match="MB"):
        load_content(content, ".xlsx")


def test_text_file_with_xls_suffix_is_read_as_text(load_content, get_parsed_values):
    assert (
        get_parsed_values(load_content("age\ttown\n41\tHull\n23\tEly\n67\tHull\n", ".xls"))
        == EXPECTED
    )


def make_ods(sheet, missing_cell_xml=""):
    def format_cell(value):
        if value is None:
            return missing_cell_xml
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'  # noqa: E501
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = "".join(
        f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in sheet
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{rows}</table:table>')
    return buffer.getvalue()


def test_ods_file_is_read(load_content, get_parsed_values):
    assert get_parsed_values(load_content(make_ods(SHEET), ".ods")) == EXPECTED


def test_ods_error_cells_are_reported(load_content, get_parsed_values):
    error_cell_xml = (
        '<table:table-cell office:value-type="string" calcext:value-type="error">'
        "<text:p>#DIV/0!</text:p></table:table-cell>"
    )
    table = load_content(make_ods([*SHEET, [None, "Ely"]], error_cell_xml), ".ods")
    assert get_parsed_values(table)["age"] == [41, 23, 67, None]
    assert [finding.message[-3:] for finding in table.findings] == ["A5."]


def test_password_protected_workbook_is_rejected(load_content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        entry = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
        archive.writestr("META-INF/manifest.xml", entry)
        archive.writestr("content.xml", bytes(range(256)))
    with pytest.raises(UserError, match="password"):
        load_content(buffer.getvalue(), ".ods")


def test_parquet_with_invalid_utf8_is_rejected(load_content):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"a": ["Hull", "Ely"]}), buffer, compression="none")
    with pytest.raises(UserError, match="damaged"):
        load_content(buffer.getvalue().replace(b"Hull", b"H\xffll"), ".parquet")


def test_parquet_keeps_its_values_and_the_order_of_its_categories(tmp_path, get_parsed_values):
    columns = {
        "mass": [0.1 + 0.2, None],
        "seen": [dt.date(2023, 2, 7), None],
        "size": pa.DictionaryArray.from_arrays([1, 0], ["small", "big"]),
        "ok": [True, None],
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert [cells[0] for cells in get_parsed_values(table).values()] == [
        0.1 + 0.2,
        "2023-02-07",
        "big",
        "TRUE",
    ]
    assert table["size"].labels == ("small", "big") and table["mass"].is_missing[1]


@pytest.mark.parametrize(
    ("write", "suffix"), [(pyreadstat.write_sav, ".sav"), (pyreadstat.write_dta, ".dta")]
)
def test_value_labels_become_categories_but_measurements_stay_numeric(
    tmp_path, get_parsed_values, write, suffix
):
    frame = pd.DataFrame({"pain": [2, 1, 2], "age": [41, 99, 23]})
    labels = {"pain": {1: "slight", 2: "grave"}, "age": {99: "refused"}}
    write(frame, str(tmp_path / f"t{suffix}"), variable_value_labels=labels)
    table = read_table(tmp_path / f"t{suffix}")
    assert get_parsed_values(table) == {"pain": ["grave", "slight", "grave"], "age": [41, 99, 23]}
    assert table["pain"].labels == ("slight", "grave")


def test_sas_transport_file_is_read_and_size_limited(tmp_path, get_parsed_values, monkeypatch):
    pyreadstat.write_xport(pd.DataFrame(EXPECTED), str(tmp_path / "t.xpt"))
    assert get_parsed_values(read_table(tmp_path / "t.xpt")) == EXPECTED
    monkeypatch.setattr("core.io.size_limits.MAX_ROW_COUNT", 2)
    with pytest.raises(UserError, match="has 3 rows"):
        read_table(tmp_path / "t.xpt")


ARFF = """% A comment
@RELATION people
@attribute 'home town' {'Hull, East', Ely}
@attribute grade {3,1,2}
@ATTRIBUTE age numeric
@data
'Hull, East', 1, 41
% Another
Ely,2,?,{0.5}
{2 7}
"""


def test_arff_is_read_with_quotes_weights_and_sparse_rows(load_content, get_parsed_values):
    table = load_content(ARFF, ".arff")
    assert get_parsed_values(table) == {
        "home town": ["Hull, East", "Ely", "Hull, East"],
        "grade": ["1", "2", "3"],
        "age": [41, None, 7],
    }
    assert table["grade"].labels == ("3", "1", "2")
    with pytest.raises(UserError, match="line 11 has 2 values"):
        load_content(ARFF + "Ely,1\n", ".arff")


def test_orange_type_and_role_rows_are_not_data(load_content, get_parsed_values):
    table = load_content(
        "age\tgrade\tpain\nc\td\tvery\\ bad none\n\t\tclass\n41\t1\tnone\n?\t2\tvery bad\n", ".tab"
    )
    assert get_parsed_values(table) == {
        "age": [41, None],
        "grade": ["1", "2"],
        "pain": ["none", "very bad"],
    }
    assert table["grade"].column_type is ColumnType.CATEGORY and table["pain"].labels == (
        "very bad",
        "none",
    )


def test_xlsx_error_cells_are_missing_and_reported(load_content, get_parsed_values):
    table = load_content(make_xlsx(Data=[*SHEET, ["#DIV/0!", "Ely"], [30, "#N/A"]]), ".xlsx")
    assert get_parsed_values(table)["age"] == [41, 23, 67, None, 30]
    (finding,) = table.findings
    assert finding.message.startswith("2 cells") and finding.message.endswith("A5 and B6.")


def test_sheet_that_exceeds_memory_raises_before_parsing(load_content, monkeypatch):
    monkeypatch.setattr("core.io.readers.workbook_source._BYTES_PER_CELL", 2**56)
    with pytest.raises(MemoryError):
        load_content(make_xlsx(Data=SHEET), ".xlsx")
