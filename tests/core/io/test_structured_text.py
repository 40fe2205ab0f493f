"""Tests of the JSON, HTML and XML readers."""

import pandas as pd
import pytest

from core.errors import UserError
from tests.core.io.builders import get_codes

EXPECTED = {"age": [41, 23], "town": ["Köln", "Ely"]}
FRAME = pd.DataFrame(EXPECTED)
HTML_ROWS = "<tr><th>age<th>town<tr><td>41<td><b>K&ouml;ln</b><tr><td>&nbsp;23<td>Ely"
WORKBOOK = """<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
 xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Worksheet ss:Name="Cover"><Table><Row><Cell><Data ss:Type="String">Hi</Data></Cell></Row></Table>
</Worksheet><Worksheet ss:Name="Cases"><Table>{}</Table></Worksheet></Workbook>"""
DOCUMENTS = {
    "records": FRAME.to_json(orient="records", indent=2),
    "lines": FRAME.to_json(orient="records", lines=True),
    "columns": FRAME.to_json(),
    "split": FRAME.to_json(orient="split"),
    "table": FRAME.to_json(orient="table", index=False),
    "wrapped": '{"count": 2, "result": {"items": ' + FRAME.to_json(orient="records") + "}}",
    "lists": '{"age": [41, 23], "town": ["Köln", "Ely"]}',
    "arrays": '[["age", "town"], [41, "Köln"], [23, "Ely"]]',
    "html": f"<html><style>td {{}}</style><body><table>{HTML_ROWS}</table></body></html>",
    "fragment": f"\n<meta charset=utf-8><table>{HTML_ROWS}</table>",
    "layout table": f"<table><tr><td>Report<tr><td><table>{HTML_ROWS}</table></table>",
    "mhtml": 'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
    "Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
    f"<table border=3D1>{HTML_ROWS}</table>\n--b--\n",
    "xml records": '<?xml version="1.0"?><cases><case age="41"><town>Köln</town></case>'
    '<case age="23"><town>Ely</town></case></cases>',
}


def make_cell(text, data_type="String", attributes=""):
    return f'<Cell {attributes}><Data ss:Type="{data_type}">{text}</Data></Cell>'


@pytest.mark.parametrize("format_name", DOCUMENTS)
def test_structured_text_format_is_detected_from_content(
    load_content, get_parsed_values, format_name
):
    assert get_parsed_values(load_content(DOCUMENTS[format_name], ".xls")) == EXPECTED


def test_json_fields_can_be_nested_missing_or_long(load_content, get_parsed_values):
    text = """[{"id": 9007199254740993, "home": {"town": "Ely"}, "tags": ["a", "b"], "ok": true},
               {"id": 9007199254740995, "home": null, "ok": false}]"""
    assert get_parsed_values(load_content(text, ".json")) == {
        "id": ["9007199254740993", "9007199254740995"],
        "home.town": ["Ely", None],
        "tags": ["a; b", None],
        "ok": ["TRUE", "FALSE"],
    }


def test_each_json_list_is_a_sheet(load_content):
    text = '{"train": [{"a": 1, "b": 2}, {"a": 3, "b": 4}], "test": [{"a": 5, "b": 6}]}'
    assert (
        load_content(text, ".json").row_count,
        load_content(text, ".json", sheet="test").row_count,
    ) == (2, 1)


def test_html_spans_give_joined_names_and_repeated_values(load_content, get_parsed_values):
    text = """<table><tr><th rowspan=2>ward<th colspan=2>Week 12<tr><th>mass<th>pulse
        <tr><td rowspan=2>A<td>1.200,5<td>60<tr style="display: none"><td>1.300<td>70</table>"""
    table = load_content(text, ".xls")
    assert get_parsed_values(table) == {
        "ward": ["A", "A"],
        "Week 12: mass": [1200.5, 1300],
        "Week 12: pulse": [60, 70],
    }
    assert "hidden-rows" in get_codes(table)


def test_unclosed_html_tags_lose_no_rows_silently(load_content):
    text = "<table><tr><td>a<td>b" + "<tr><td><font>1<td><font>2" * 3000 + "</table>"
    assert load_content(text, ".xls").row_count == 3000


def test_excel_2003_xml_with_skipped_cells_and_typed_values(load_content, get_parsed_values):
    rows = [
        "".join(map(make_cell, ["mass", "seen", "ok"])),
        make_cell("17.299999999999997", "Number") + make_cell("1", "Boolean", 'ss:Index="3"'),
        '<Cell ss:Formula="=1+1"/>'
        + make_cell("2024-04-03T00:00:00.000", "DateTime")
        + make_cell("0", "Boolean"),
    ]
    table = load_content(WORKBOOK.format("".join(f"<Row>{row}</Row>" for row in rows)), ".xls")
    expected = {"mass": [17.3, None], "seen": [None, "2024-04-03"], "ok": ["TRUE", "FALSE"]}
    assert (get_parsed_values(table), get_codes(table)) == (expected, ["uncached-formulas"])


def test_external_entity_is_not_loaded(load_content, get_parsed_values, tmp_path):
    (entity_path := tmp_path / "other.txt").write_text("loaded")
    doctype = f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e SYSTEM "{entity_path.as_uri()}">]>'
    text = doctype + "<r><c><a>1</a><b>&e;</b></c><c><a>2</a><b>x</b></c></r>"
    assert get_parsed_values(load_content(text, ".xml"))["b"] == [None, "x"]


@pytest.mark.parametrize("header", ["<DATE>,<OPEN>", "[id],[name]", "{a},{b}"])
def test_bracketed_names_are_csv(load_content, header):
    assert load_content(header + "\n1,2\n3,4\n").names == tuple(header.split(","))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"a": 1},\n{"a": ', "JSON: see line 2"),
        ("[]", "no list of records"),
        ("<html><body><p>Sign in</p></body></html>", "without a table"),
        ('<?xml version="1.0"?>\n<r><c></r>', "XML: see line 2"),
    ],
)
def test_error_message_names_the_cause(load_content, text, message):
    with pytest.raises(UserError, match=message):
        load_content(text, ".xls")


def test_superscript_does_not_join_a_number(load_content):
    rows = "".join(f"<tr><td>{n}</td><td>a</td></tr>" for n in ["1<sup>1</sup>", *range(30)])
    table = load_content(
        f"<html><table><tr><th>dose</th><th>arm</th></tr>{rows}</table></html>", ".xls"
    )
    assert table["dose"].get_parsed_value(0) is None
