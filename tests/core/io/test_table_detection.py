import errno
from pathlib import Path

import pytest

from core.errors import UserError
from core.io import size_limits
from core.io.loader import read_table, read_text, reload_table
from core.io.options import ReadOptions

ROWS = "41,Hull,yes\n23,Ely,no\n67,Hull,no\n35,Ely,yes\n"
PLAIN = "age,town,left\n" + ROWS
EXPECTED = {
    "age": [41, 23, 67, 35],
    "town": ["Hull", "Ely", "Hull", "Ely"],
    "left": ["yes", "no", "no", "yes"],
}

VARIANTS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned with spaces": "  " + PLAIN.replace(",", "   "),
    "spaces after commas": PLAIN.replace(",", ", "),
    "spaces before quotes": PLAIN.replace(",Hull", ', "Hull"'),
    "single quotes": "'" + PLAIN.replace(",", "','").replace("\n", "'\n'")[:-1],
    "a sep line": "sep=;\r\n" + PLAIN.replace(",", ";"),
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "old mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "a dos end mark": PLAIN + "\x1a",
    "a title": "Leavers\nMade on 3 May, by Ann\n\n" + PLAIN,
    "a padded title": "Leavers,,\n,,\n" + PLAIN,
    "comments": "# made by a, b, c\n# second\n" + PLAIN,
    "facts above": "Report:,Leavers\nDate:,2024-05-03\n\n" + PLAIN,
    "a row of group names": "Person,,Result\n" + PLAIN,
    "a row of units": "age,town,left\n(years),,\n" + ROWS,
    "empty rows": PLAIN.replace("no\n67", "no\n\n,,\n  \n67") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.split()),
    "commas after the rows alone": "age,town,left\n" + ROWS.replace("\n", ",\n"),
    "a note": PLAIN + "\nSource: the ledger\n",
    "a note with no gap": PLAIN + "(4 rows affected)\n",
    "a total": PLAIN + "Total,4,\n",
    "a repeated header": PLAIN.replace("67,", "age,town,left\n67,"),
    "a byte order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variants_parse_to_the_same_table(load_content, get_parsed_values, variant):
    assert get_parsed_values(load_content(VARIANTS[variant])) == EXPECTED


def test_skipped_rows_are_reported_and_can_be_read_as_data(load_content):
    table = load_content("Leavers\n\n" + PLAIN + "\nSource: the ledger\n")
    title_finding, note_finding = table.findings
    assert "Leavers" in title_finding.message and "Source: the ledger" in note_finding.message
    assert (table.layout.skip_above, table.layout.skip_below) == (2, 1)
    assert [table.get_file_row_number(row) for row in (0, 3)] == [4, 7]
    assert (
        reload_table(table, note_finding.fixes[0].change.apply_to_options(table.options)).row_count
        == 5
    )


@pytest.mark.parametrize("rows", [ROWS, "a,x,p\nb,x,q\na,y,p\nb,y,p\n", "1,2.5\n3,4.5\n2,1\n7,3\n"])
def test_first_data_row_is_not_detected_as_header(load_content, rows):
    table = load_content(rows)
    assert table.row_count == 4 and table.names[0] == "Column 1"
    assert load_content(rows, header=True).row_count == 3


@pytest.mark.parametrize("header", ["land,2022,2023", "name,0,1", "#,Sample #1,Ratio"])
def test_numbers_and_symbols_can_be_column_names(load_content, header):
    table = load_content(header + "\nUK,1.5,7\nFR,3.5,2\nDE,9.5,4\n")
    assert table.names == tuple(header.split(","))


def test_duplicate_names_are_made_unique_and_raw_names_are_kept(load_content):
    table = load_content("x,X,x (2), y \n1,2,3,4\n")
    assert table.names == ("x", "X (3)", "x (2)", "y")
    assert table.raw_names == ("x", "X", "x (2)", " y ")


def test_row_names_without_a_header_do_not_shift_the_columns(load_content, get_parsed_values):
    assert get_parsed_values(load_content('"a","b"\n"1",5,x\n"2",6,y\n')) == {
        "Column 1": [1, 2],
        "a": [5, 6],
        "b": ["x", "y"],
    }


def test_sparse_last_data_row_is_not_a_note(load_content):
    assert load_content("name,a,b,y\nAnn,1,2,x\nBo,2,3,z\nCy,,,\n").row_count == 3
    assert load_content("id,a,b,y\nL7,1,2,x\nL7,1,2,x\nL8,2,3,z\n\nL9,,,\n").row_count == 4


def test_quoted_cells_keep_their_separators_quotes_and_lines(load_content, get_parsed_values):
    table = load_content('a,b\n"Hull, East",1\n"5"" disk",2\n"two\nlines",3\nO\'Neil,4\n')
    assert get_parsed_values(table)["a"] == ["Hull, East", '5" disk', "two\nlines", "O'Neil"]


def test_backslash_escapes_a_separator(load_content, get_parsed_values):
    assert get_parsed_values(load_content("a,b\nx\\, y,1\nz,2\nw,3\n"))["a"] == ["x, y", "z", "w"]


def test_stray_quote_does_not_merge_rows(load_content, get_parsed_values):
    assert get_parsed_values(load_content('a,b\n"5 disk,1\ny,2\nz,3\n'))["b"] == [1, 2, 3]
    table = load_content('a,b,c\n1,"x, y",z\n2,"5 disk,x\n3,u,y\n4,v,z\n')
    assert get_parsed_values(table)["b"] == ["x, y", '"5 disk', "u", "v"]


def test_unquoted_comma_is_repaired_if_unambiguous(load_content, get_parsed_values):
    table = load_content("name,age,y\nBo,30,a\nLee, Ann,41,b\nCy,22,a\nDi,50,b\n")
    assert (
        get_parsed_values(table)["name"][1] == "Lee, Ann"
        and get_parsed_values(table)["age"][1] == 41
    )
    assert "row 3" in table.findings[0].message


def test_short_and_long_rows_are_reported(load_content):
    messages = {
        finding.code: finding.message
        for finding in load_content("a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,2,3\n2,2,2\n").findings
    }
    assert "Row 3" in messages["short-rows"] and "Row 4" in messages["long-rows"]


def test_single_column_is_not_split_at_spaces_or_decimal_commas(load_content, get_parsed_values):
    assert get_parsed_values(load_content("name\nAnn Lee\nBo Wu\n")) == {
        "name": ["Ann Lee", "Bo Wu"]
    }
    assert get_parsed_values(load_content("x\n1,5\n2,25\n")) == {"x": [1.5, 2.25]}


@pytest.mark.parametrize(
    ("encoding", "text", "word"),
    [
        ("gbk", "客户,城市,是否续费\n张伟,北京,是\n王芳,上海,否\n李娜,广州,是\n", "北京"),
        ("cp1252", "prénom;ville\nHélène;Orléans\nFrançois;Besançon\n", "Orléans"),
        ("cp1251", "имя,город\nИван,Москва\nОльга,Казань\n", "Москва"),
    ],
)
def test_detected_encoding_is_reported_with_decoded_text(load_content, encoding, text, word):
    table = load_content(text.encode(encoding))
    assert table.columns[1].get_parsed_value(0) == word
    assert table.findings[0].code == "encoding" and table.names[0] in table.findings[0].message
    assert not load_content(text.encode(encoding), encoding=encoding).findings


def test_non_ascii_character_at_the_end_of_a_long_file_is_decoded(load_content):
    table = load_content((PLAIN + ROWS * 6000 + "40,Köln,no\n").encode("cp1252"))
    assert "Köln" in table["town"].labels


def test_pasted_text_can_be_reloaded_with_other_options(get_parsed_values):
    table = read_text(PLAIN.replace(",", "\t"))
    assert get_parsed_values(table) == EXPECTED
    assert reload_table(table, ReadOptions(header=False)).row_count == 5


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        (b"", ".csv", "is empty"),
        (b",,\n\n", ".csv", "is empty"),
        (b"age,town\n", ".csv", "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), ".csv", "not a table"),
        (b"PK\x03\x04 and no more", ".xlsx", "damaged"),
        (b"<html><table></table></html>", ".xls", "web page"),
        (b"PAR1 and no more", ".parquet", "damaged"),
        (b"nothing of the kind", ".sav", "damaged"),
    ],
)
def test_invalid_file_error_names_the_file_and_cause(load_content, content, suffix, message):
    with pytest.raises(UserError, match=f"my table.*{message}"):
        load_content(content, suffix)


def test_missing_file_directory_and_wrong_encoding_are_rejected(load_content, tmp_path):
    with pytest.raises(UserError, match="no file"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(UserError, match=r"cannot be opened|is empty"):
        read_table(tmp_path)
    with pytest.raises(UserError, match="utf-8"):
        load_content("a\nKöln\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("limit_name", "limit", "message"),
    [
        ("MAX_ROW_COUNT", 3, "4 rows"),
        ("MAX_COLUMN_COUNT", 2, "3 columns"),
        ("MAX_FILE_BYTES", 9, "MB"),
    ],
)
def test_file_that_exceeds_a_limit_is_rejected(
    load_content, monkeypatch, limit_name, limit, message
):
    monkeypatch.setattr(size_limits, limit_name, limit)
    with pytest.raises(UserError, match=message):
        load_content(PLAIN)


def test_one_very_wide_row_is_rejected_before_all_rows_are_padded(load_content, monkeypatch):
    monkeypatch.setattr(size_limits, "MAX_CELL_COUNT", 100_000)
    with pytest.raises(UserError, match="cells"):
        load_content(PLAIN + ROWS * 300 + "x," * 50 + "\n" + ROWS * 1000)


def test_deleted_or_locked_file_is_rejected(load_content, monkeypatch):
    table = load_content(PLAIN)
    Path(table.path).unlink()
    with pytest.raises(UserError, match="open it again"):
        reload_table(table, ReadOptions(header=False))

    def raise_permission_error(_path):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "read_bytes", raise_permission_error)
    with pytest.raises(UserError, match=r"my table\.csv.*another program"):
        load_content(PLAIN)
