"""Output of rows as an Excel workbook, storing a cell as a number only if that is lossless."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.io.writers.cell_types import NUMBER_FORMATS, assign_cell_types
from core.io.writers.output_columns import (
    OutputColumn,
    get_text_array,
    get_text_bytes,
    iterate_batches,
    join_elementwise,
)
from core.parallel import map_parallel
from core.progress import Progress

MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767

_SHEET_MEMBER = "xl/worksheets/sheet1.xml"


def write_workbook(
    stream: BinaryIO,
    names: Sequence[str],
    columns: list[OutputColumn],
    progress: Progress,
    message: str,
) -> None:
    """Write `columns` under the header `names` to `stream` as an .xlsx workbook.

    XlsxWriter creates everything except the data rows, for which it is ten times slower.
    """
    _check_sheet_limits(names, columns)
    columns = list(map_parallel(assign_cell_types, columns))
    template = _make_empty_workbook(names, columns)
    prefix, cell_tags, suffix = _parse_sheet_template(
        template.read(_SHEET_MEMBER).decode(), columns
    )
    needs_zip64 = sum(column.cells.nbytes + 50 * len(column) for column in columns) > 2**29
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook:
        for member in template.namelist():
            if member != _SHEET_MEMBER:
                workbook.writestr(member, template.read(member))
        with workbook.open(_SHEET_MEMBER, "w", force_zip64=needs_zip64) as sheet:
            sheet.write(prefix)
            row_number = 2
            for batch in iterate_batches(columns, progress, message):
                first_row_numbers = row_number + np.cumsum([0, *(len(block[0]) for block in batch)])
                pairs = zip(batch, first_row_numbers, strict=False)
                sheet.writelines(
                    map_parallel(lambda pair: _format_sheet_rows(*pair, cell_tags), pairs)
                )
                row_number = first_row_numbers[-1]
            sheet.write(suffix)


def _check_sheet_limits(names: Sequence[str], columns: list[OutputColumn]) -> None:
    if len(columns) > MAX_SHEET_COLUMNS or any(len(column) > MAX_SHEET_ROWS for column in columns):
        message = _("An Excel sheet holds {rows} rows and {columns} columns. Save as CSV instead.")
        raise UserError(
            message.format(
                rows=format_count(MAX_SHEET_ROWS), columns=format_count(MAX_SHEET_COLUMNS)
            )
        )
    for name, column in zip(names, columns, strict=True):
        if (pc.max(pc.utf8_length(column.cells)).as_py() or 0) > MAX_CELL_LENGTH:
            message = _("“{column}” has text too long for an Excel cell. Save as CSV instead.")
            raise UserError(message.format(column=name))


def _make_empty_workbook(names: Sequence[str], columns: list[OutputColumn]) -> zipfile.ZipFile:
    """Return a workbook whose sheet has an empty row per number format, and then the header.

    XlsxWriter saves only the formats that are used, and its API does not expose their style
    indices. The empty rows use each format, so that `_parse_sheet_template` can read its index.
    """
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet, header_format = (
            workbook.add_worksheet(),
            workbook.add_format({"bold": True, "bottom": 1}),
        )
        for row_index, number_format in enumerate(NUMBER_FORMATS[1:]):
            sheet.set_row(row_index, None, workbook.add_format({"num_format": number_format}))
        for column_index, (name, column) in enumerate(zip(names, columns, strict=True)):
            sheet.write_string(len(NUMBER_FORMATS) - 1, column_index, name, header_format)
            max_length = max(map(len, [name + "  ", *column.cells[:200].to_pylist()]))
            sheet.set_column(column_index, column_index, min(max(max_length + 2, 9), 50))
        sheet.freeze_panes(1, 0)
        if columns:
            sheet.autofilter(0, 0, len(columns[0]), len(columns) - 1)
    return zipfile.ZipFile(buffer)


def _parse_sheet_template(xml: str, columns: list[OutputColumn]) -> tuple[bytes, pa.Array, bytes]:
    """Return `(prefix, cell_tags, suffix)` from the sheet `xml` of `_make_empty_workbook`.

    The data rows go between `prefix`, which ends with the header as row 1, and `suffix`.
    `cell_tags` holds the opening tags of a cell for each of `NUMBER_FORMATS`.
    """
    from xlsxwriter.utility import xl_range

    prefix, rows, suffix = re.split("</?sheetData>", xml)
    empty_row = re.compile(r'<row [^>]*\bs="(\d+)"[^>]*/>')
    cell_tags = ["<c><v>", *(f'<c s="{index}"><v>' for index in empty_row.findall(rows))]
    header = re.sub(r'\br="([A-Z]*)\d+"', r'r="\g<1>1"', empty_row.sub("", rows))
    # Readers that stream a sheet stop at its declared size.
    cell_range = xl_range(0, 0, len(columns[0]), len(columns) - 1) if columns else "A1"
    prefix = re.sub("<dimension [^>]*>", f'<dimension ref="{cell_range}"/>', prefix)
    return (
        f"{prefix}<sheetData>{header}".encode(),
        pa.array(cell_tags),
        f"</sheetData>{suffix}".encode(),
    )


def _format_sheet_rows(
    block: list[OutputColumn], first_row_number: int, cell_tags: pa.Array
) -> bytes:
    row_numbers = pa.array(np.arange(first_row_number, first_row_number + len(block[0]))).cast(
        pa.string()
    )
    cells = [_format_sheet_cells(column, cell_tags) for column in block]
    return get_text_bytes(join_elementwise('<row r="', row_numbers, '">', *cells, "</row>"))


def _format_sheet_cells(column: OutputColumn, cell_tags: pa.Array) -> pa.Array:
    numbers, cells = column.numbers, get_text_array(column)
    opening_tags = "<c><v>" if column.formats is None else cell_tags.take(column.formats)
    is_finite = np.isfinite(numbers)
    if is_finite.any():
        number_cells = join_elementwise(
            opening_tags, pa.array(numbers).cast(pa.string()), "</v></c>"
        )
        if is_finite.all():
            return number_cells
    text_cells = join_elementwise(
        '<c t="inlineStr"><is><t xml:space="preserve">', _escape_xml(cells), "</t></is></c>"
    )
    text_cells = pc.if_else(pc.equal(cells, ""), "<c/>", text_cells)
    return pc.if_else(is_finite, number_cells, text_cells) if is_finite.any() else text_cells


def _escape_xml(cells: pa.Array) -> pa.Array:
    """Escape `cells` for XML. Invalid characters become _x0001_, so such text is escaped too."""
    data = get_text_bytes(cells)
    if b"_x" in data:
        cells = pc.replace_substring_regex(cells, "_(x[0-9A-Fa-f]{4})", r"_x005F_\1")
    escapes = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
    invalid_code_points = (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)
    escapes |= {chr(code): f"_x{code:04X}_" for code in invalid_code_points}
    for character, escape in escapes.items():
        if character.encode() in data:
            cells = pc.replace_substring(cells, character, escape)
    return cells
