"""Tests of the encodings, dates and headers that Stata, SPSS, Weka and Orange files declare."""

import pandas as pd
import pyreadstat
import pytest

from core.errors import UserError
from core.io.loader import read_table
from core.io.table import ColumnType


@pytest.mark.parametrize(
    ("display_format", "number", "expected"),
    [
        ("%tm", 770, "2024-03-01"),
        ("%tmCCYY-NN", -1, "1959-12-01"),
        ("%tq", 257, "2024-04-01"),
        ("%th", 129, "2024-07-01"),
        ("%tw", 3329, "2024-01-08"),
        ("%tdDD/NN/CCYY", 23469, "2024-04-03"),
        ("%-td", 23469, "2024-04-03"),
        ("%dD_m_Y", 23469, "2024-04-03"),
        ("%tcDDmonCCYY_HH:MM", 23469 * 86_400_000 + 34_200_000, "2024-04-03 09:30:00"),
        ("%tcHH:MM", 34_200_000, "09:30:00"),
        ("%ty", 2024, "2024"),
        ("%9.0g", 770, "770"),
    ],
)
def test_stata_display_format_determines_the_date(tmp_path, display_format, number, expected):
    frame, path = pd.DataFrame({"x": [float(number), None]}), tmp_path / "t.dta"
    pyreadstat.write_dta(frame, str(path), variable_format={"x": display_format})
    assert read_table(path)["x"].cells.to_pylist() == [expected, ""]


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
@pytest.mark.parametrize(("encoding", "word"), [("gbk", "北京"), ("cp1251", "Омск")])
def test_encoding_option_applies_to_stata_and_spss_files(
    load_content, tmp_path, suffix, encoding, word
):
    frame, path = pd.DataFrame({"town": ["QQQQ", "Ely"]}), tmp_path / f"t{suffix}"
    if suffix == ".dta":
        frame.to_stata(path, write_index=False, version=114)
    else:
        pyreadstat.write_sav(frame, str(path))
    content = path.read_bytes().replace(b"QQQQ", word.encode(encoding))
    table = load_content(content, suffix, encoding=encoding)
    assert (table["town"].get_parsed_value(0), table.layout.encoding) == (word, encoding)
    if suffix == ".dta":
        assert [finding.code for finding in load_content(content, suffix).findings] == ["encoding"]
    with pytest.raises(UserError, match="klingon"):
        load_content(content, suffix, encoding="klingon")


def test_arff_comments_spaces_and_date_formats(load_content, get_parsed_values):
    text = """@relation visits % made up
@attribute share {'10 %', 20%} % {not, answers}
@attribute seen date "MM/dd/yyyy 'at' HH:mm" % local time
@attribute age numeric
@data
'10 %', "03/04/2024 at 09:30", 41 % Ann's, first visit
20% '05/06/2024 at 10:00' 23
20%,?,7% late
"""
    assert get_parsed_values(load_content(text, ".arff")) == {
        "share": ["10 %", "20%", "20%"],
        "seen": ["2024-03-04T09:30:00", "2024-05-06T10:00:00", None],
        "age": [41, 23, 7],
    }


@pytest.mark.parametrize(
    "header",
    ["C#age\tcD#grade\tmS#who\n", "age\tgrade\twho\nc\td\ts\n\tclass\tmeta\n"],
    ids=["one row", "three rows"],
)
def test_orange_headers_and_tilde(load_content, get_parsed_values, header):
    table = load_content(header + "41\t1\tAnn\n~\t2\t~\n23\t~\tBo\n", ".tab")
    expected = {"age": [41, None, 23], "grade": ["1", "2", None], "who": ["Ann", None, "Bo"]}
    assert (get_parsed_values(table), table["grade"].column_type) == (expected, ColumnType.CATEGORY)


def test_one_hash_in_a_csv_header_is_not_an_orange_flag(load_content):
    assert load_content("C#level,age\nhigh,41\nlow,23\n").names == ("C#level", "age")
