"""Output of rows as CSV or as an Excel workbook, in which text is never run as a formula."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import IntArray
from core.errors import UserError
from core.file_io import check_writable, open_atomic_writer
from core.i18n import _
from core.io.table import Column, ColumnType, Table
from core.io.writers.output_columns import (
    CellOrigin,
    ColumnValues,
    OutputColumn,
    get_text_array,
    get_text_bytes,
    iterate_batches,
    join_elementwise,
    make_output_column,
)
from core.io.writers.xlsx import write_workbook
from core.parallel import map_parallel
from core.progress import NULL_PROGRESS, Progress

WRITABLE_SUFFIXES = (".csv", ".xlsx")
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_NON_FORMULA = (
    r"^ *(-+|[+-] ?\p{Sc}? ?[.,]?\d[\d.,'’ \x{a0}\x{202f}]*([eE][+-]?\d+)?[\pL\p{Sc}%° ]*)$"
)
"""Dashes that denote a missing value, or a signed number with its currency or unit."""


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    is_plain = text[:1].isalnum() or not text
    return text if is_plain else _escape_formulas(pa.array([text]))[0].as_py()


def make_source_output(column: Column, is_model_input: bool = False) -> OutputColumn:
    """Return the `OutputColumn` that reproduces the original cells of `column`."""
    if column.column_type in (ColumnType.NUMBER, ColumnType.DATE):
        origin = CellOrigin.MODEL_INPUT if is_model_input else CellOrigin.FILE
        return OutputColumn(
            column.cells, column.values, column.column_type is ColumnType.DATE, origin
        )
    return make_output_column(column.cells)


def write_rows(
    path: Path | str,
    table: Table,
    row_indices: IntArray,
    extra_columns: Mapping[str, ColumnValues],
    progress: Progress = NULL_PROGRESS,
) -> None:
    """Write the original cells of `table` at `row_indices` to `path`, then `extra_columns`."""
    check_writable(path, table.path)
    source_columns = [make_source_output(column).take_rows(row_indices) for column in table.columns]
    write_table(
        path, [*table.names, *extra_columns], [*source_columns, *extra_columns.values()], progress
    )


def check_suffix(path: Path) -> None:
    """Raise `UserError` unless the suffix of `path` is in `WRITABLE_SUFFIXES`."""
    if path.suffix.lower() not in WRITABLE_SUFFIXES:
        raise UserError(_("{file} must end in .csv or .xlsx.").format(file=path.name))


def write_table(
    path: Path | str,
    names: Sequence[str],
    columns: Sequence[ColumnValues],
    progress: Progress = NULL_PROGRESS,
    use_semicolons: bool = False,
) -> None:
    """Write `columns` under the header `names`, in the format given by the suffix of `path`.

    `use_semicolons` selects CSV with a semicolon separator and a decimal comma.
    """
    path = Path(path)
    check_suffix(path)
    message = _("Writing {file}").format(file=path.name)
    with open_atomic_writer(path) as stream:
        if path.suffix.lower() == ".xlsx":
            write_workbook(
                stream, names, [make_output_column(values) for values in columns], progress, message
            )
            return
        separator, decimal = ";," if use_semicolons else ",."
        output_columns = [make_output_column(values, decimal) for values in columns]
        # Without a byte order mark, Excel on Windows reads UTF-8 as the local code page.
        stream.write("\ufeff".encode())
        stream.write(_format_csv_lines([make_output_column([name]) for name in names], separator))
        for batch in iterate_batches(output_columns, progress, message):
            stream.writelines(
                map_parallel(lambda block: _format_csv_lines(block, separator), batch)
            )


def _contains_any_byte(cells: pa.Array, byte_values: bytes) -> bool:
    """Return whether `cells` contain any of `byte_values`. Much faster than a regex per cell."""
    data = get_text_bytes(cells)
    return any(byte in data for byte in byte_values)


def _escape_formulas(cells: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    if not is_formula.true_count:
        return cells
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NON_FORMULA))
    return pc.if_else(is_formula, join_elementwise("'", cells), cells)


def _format_csv_lines(block: list[OutputColumn], separator: str) -> bytes:
    fields = []
    for cells in map(get_text_array, block):
        if _contains_any_byte(cells, b"=+-@\t\r\xef"):
            cells = _escape_formulas(cells)
        # Both separators are quoted: a spreadsheet set to the other would start a cell there.
        if _contains_any_byte(cells, b'",;\t\r\n'):
            quoted = join_elementwise('"', pc.replace_substring(cells, '"', '""'), '"')
            needs_quotes = pc.match_substring_regex(cells, rf'["{separator};\t\r\n]|,\s*[=+@-]')
            cells = pc.if_else(needs_quotes, quoted, cells)
        fields.append(cells)
    return get_text_bytes(join_elementwise(pc.binary_join_element_wise(*fields, separator), "\r\n"))
