"""Tests of sheet selection, hidden rows, uncached formulas and the used range."""

import io
import struct

import openpyxl
import pytest
import xlsxwriter

from core.errors import UserError
from core.io.loader import reload_table
from tests.core.io.builders import get_codes, get_finding, make_xlsx, make_zip

NAMES = [f"v{index}" for index in range(6)]
DATA_ROWS = [NAMES, *([row + column for column in range(6)] for row in range(30))]


def make_ods(rows):
    return make_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="Data">{"".join(rows)}</table:table>',
        }
    )


def make_ods_row(*values, attributes="", prefix=""):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    cells = prefix + "".join(map(cell.format, values))
    return f"<table:table-row {attributes}>{cells}</table:table-row>"


def make_xls(cells, hidden_row_index):
    """Return a BIFF8 workbook of (row, column, number) `cells`, in a minimal compound file."""

    def pack(record_type, payload=b""):
        return struct.pack("<HH", record_type, len(payload)) + payload

    def pack_bof_record(substream_type):
        return pack(0x809, struct.pack("<HH12x", 0x600, substream_type))

    stream = pack_bof_record(5) + pack(0x85, struct.pack("<I2xBB", 40, 4, 0) + b"Data") + pack(0x0A)
    stream += pack_bof_record(0x10) + pack(0x208, struct.pack("<H10xB3x", hidden_row_index, 0x20))
    stream += b"".join(pack(0x203, struct.pack("<HH2xd", *cell)) for cell in cells) + pack(0x0A)
    end_of_chain, free_sector = -2, -1
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end_of_chain, 0, end_of_chain, 0, 0
    )
    allocation = struct.pack("<10i", -3, end_of_chain, *range(3, 10), end_of_chain)

    def pack_entry(name, entry_type, child, sector, size):
        encoded = name.encode("utf-16-le")
        fields = (
            encoded,
            len(encoded) + 2,
            entry_type,
            1,
            free_sector,
            free_sector,
            child,
            sector,
            size,
        )
        return struct.pack("<64sHBB3i36xiq", *fields)

    directory = pack_entry("Root Entry", 5, 1, end_of_chain, 0) + pack_entry(
        "Workbook", 2, free_sector, 2, 4096
    )
    sectors = (header.ljust(512, b"\xff"), allocation.ljust(512, b"\xff"))
    return b"".join([*sectors, directory.ljust(512, b"\0"), stream.ljust(4096, b"\0")])


def make_xlsb(cells, hidden_row_index):
    def pack(record_type, payload=b""):
        prefix = [record_type] if record_type < 128 else [record_type | 128, record_type >> 7]
        return bytes([*(byte & 255 for byte in prefix), len(payload)]) + payload

    def pack_text(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = pack(129) + pack(148, bytes(16)) + pack(145)
    for row, column, number in cells:
        sheet += pack(0, struct.pack("<I7xB5x", row, 0x10 * (row == hidden_row_index)))
        sheet += pack(5, struct.pack("<I4xd", column, number))
    entry = pack(156, struct.pack("<II", 0, 1) + pack_text("rId1") + pack_text("Data"))
    link = '<Relationship Id="rId1" Type="{}/worksheet" Target="worksheets/sheet1.bin"/>'
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return make_zip(
        {
            "[Content_Types].xml": "<Types/>",
            "xl/workbook.bin": pack(131) + pack(143) + entry + pack(144) + pack(157) + pack(132),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{link.format(schema)}</Relationships>",
            "xl/worksheets/sheet1.bin": sheet + pack(146) + pack(130),
        }
    )


@pytest.mark.parametrize(
    "leading_sheets",
    [
        {"Description": [["Topic", "Text", "By", "On", "Page"]] + [["a", "b", "c", "d", 1]] * 40},
        {"Sheet1": [["Field", *"abcdefghijklmnopqrst"], *([name, *range(20)] for name in NAMES)]},
        {"Sheet1": [["Our study"], *(["", "remark"] for _ in range(25)), ["", "", "", "", "end"]]},
    ],
    ids=["by name", "lists the columns", "sparse"],
)
def test_data_sheet_is_preferred_to_its_description(load_content, leading_sheets):
    assert (
        load_content(
            make_xlsx(**leading_sheets, Sheet2=DATA_ROWS + DATA_ROWS[1:]), ".xlsx"
        ).layout.sheet
        == "Sheet2"
    )


def test_first_data_sheet_is_preferred_to_a_larger_one(load_content):
    content = make_xlsx(Patients=DATA_ROWS, Visits=DATA_ROWS + DATA_ROWS[1:] * 9)
    assert load_content(content, ".xlsx").layout.sheet == "Patients"


def hide_second_row(sheet):
    sheet.row_dimensions[2].hidden = True


NUMBERS = [[7.5, 1], [9.5, 4], [3.5, 2]]
CELLS = [(i, j, value) for i, row in enumerate(NUMBERS) for j, value in enumerate(row)]
WITH_HIDDEN_ROW = {
    ".xlsx": make_xlsx(hide_second_row, Data=NUMBERS),
    ".xls": make_xls(CELLS, 1),
    ".xlsb": make_xlsb(CELLS, 1),
    ".ods": make_ods(
        make_ods_row(*row, attributes='table:visibility="filter"' * (index == 1))
        for index, row in enumerate(NUMBERS)
    ),
}


@pytest.mark.parametrize("suffix", WITH_HIDDEN_ROW)
def test_hidden_rows_are_read_reported_and_can_be_skipped(load_content, suffix):
    table = load_content(WITH_HIDDEN_ROW[suffix], suffix, header=False)
    (fix,) = get_finding(table, "hidden-rows").fixes
    visible_table = reload_table(table, fix.change.apply_to_options(table.options))
    assert (table.row_count, visible_table.columns[0].values.tolist()) == (3, [7.5, 3.5])


def make_xlsxwriter_formulas(*results):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["a", "double"])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, result)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [make_xlsx(Data=[["a", "double"], [1, "=A2*2"], [2, "=A3*2"]]), make_xlsxwriter_formulas(0, 0)],
    ids=["no value", "placeholder zero"],
)
def test_uncached_formulas_are_missing_and_reported(load_content, get_parsed_values, content):
    table = load_content(content, ".xlsx")
    assert get_parsed_values(table)["double"] == [None, None]
    assert "B2 and B3" in get_finding(table, "uncached-formulas").message


def test_cached_zero_is_a_value(load_content, get_parsed_values):
    table = load_content(make_xlsxwriter_formulas(0, 4), ".xlsx")
    assert (get_parsed_values(table)["double"], get_codes(table)) == ([0, 4], [])


def test_uncached_ods_formula_is_reported(load_content):
    formula = make_ods_row(5, prefix='<table:table-cell table:formula="of:=1+1"/>')
    table = load_content(make_ods([make_ods_row(1, 2), formula]), ".ods", header=False)
    assert "A2" in get_finding(table, "uncached-formulas").message


def make_ods_with_distant_cell():
    empty_cells = '<table:table-cell table:number-columns-repeated="1499"/>'
    empty_rows = make_ods_row(attributes='table:number-rows-repeated="59996"', prefix=empty_cells)
    rows = [make_ods_row(*row) for row in NUMBERS]
    return make_ods([*rows, empty_rows, make_ods_row(3, prefix=empty_cells)])


WITH_DISTANT_CELL = {
    ".xlsx": make_xlsx(lambda sheet: sheet.cell(60_000, 1_500, 3), Data=NUMBERS),
    ".xlsb": make_xlsb([*CELLS, (59_999, 1_499, 3)], 9),
    ".ods": make_ods_with_distant_cell(),
}
DIAGONAL = [(3_000 * index, 75 * index, 1) for index in range(21)]
WITH_HUGE_RANGE = {
    ".xlsx": make_xlsx(
        lambda sheet: [sheet.cell(i + 1, j + 1, value) for i, j, value in DIAGONAL], Data=[]
    ),
    ".xls": make_xls(DIAGONAL, 1),
    ".xlsb": make_xlsb(DIAGONAL, 1),
    ".ods": make_ods(
        [
            '<table:table-row table:number-rows-repeated="60001"><table:table-cell '
            'office:value-type="float" office:value="1" table:number-columns-repeated="1501"/>'
            "</table:table-row>"
        ]
    ),
}


@pytest.mark.parametrize("suffix", WITH_DISTANT_CELL)
def test_distant_cell_is_skipped_and_reported(load_content, suffix):
    table = load_content(WITH_DISTANT_CELL[suffix], suffix, header=False)
    assert [column.values.tolist() for column in table.columns] == [[7.5, 9.5, 3.5], [1, 4, 2]]
    assert "BER60000" in get_finding(table, "stray-cells").message


@pytest.mark.parametrize("suffix", WITH_HUGE_RANGE)
def test_huge_range_is_rejected_before_the_sheet_is_allocated(load_content, suffix):
    with pytest.raises(UserError, match="row 60,001 and column 1,501"):
        load_content(WITH_HUGE_RANGE[suffix], suffix)


def test_formatted_empty_ods_cells_are_outside_the_used_range(load_content):
    empty_cells = '<table:table-cell table:number-columns-repeated="16384"/>'
    empty_rows = make_ods_row(attributes='table:number-rows-repeated="1048570"', prefix=empty_cells)
    assert (
        load_content(
            make_ods([*(make_ods_row(*row) for row in NUMBERS), empty_rows]), ".ods"
        ).row_count
        == 3
    )


def test_distant_right_cell_beside_a_small_table_is_skipped(load_content):
    workbook = openpyxl.Workbook()
    for row in [("age", "ill"), *((age, "yn"[age % 2]) for age in range(30))]:
        workbook.active.append(row)
    workbook.active.cell(3, 16_003, "note")
    workbook.save(buffer := io.BytesIO())
    assert load_content(buffer.getvalue(), ".xlsx").names == ("age", "ill")


def test_conventional_sheet_is_scanned_without_parsing_elements(load_content, monkeypatch):
    content = make_xlsx(Data=[["age", "ill"], *([age, "yn"[age % 2]] for age in range(30))])
    monkeypatch.delattr("core.io.readers.xlsx_metadata._scan_elements")
    for probe_size in range(900, 960):
        monkeypatch.setattr("core.io.readers.xlsx_metadata._PROBE_SIZE", probe_size)
        assert load_content(content, ".xlsx").row_count == 30
