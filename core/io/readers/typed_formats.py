"""Readers for formats that declare column names and types: Parquet, SPSS, Stata and SAS."""

import codecs
import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import UserError
from core.i18n import _
from core.io.options import ReadOptions
from core.io.raw_table import Cells, RawTable, format_cell
from core.io.readers.stata_dates import get_date_converter
from core.io.size_limits import check_shape
from core.io.table import FileLayout
from core.io.text_encoding import make_encoding_finding
from core.progress import Progress

STATISTICS_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_PANDAS_INDEX_PREFIX = "__index_level_"
"""The prefix that pandas gives to the column of an unnamed index."""


def read_parquet(name: str, data: bytes, progress: Progress) -> RawTable:
    """Read the Parquet `data`. Dictionary-encoded columns become declared categories."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_shape(name, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        table = table.select(
            [
                index
                for index, column_name in enumerate(table.column_names)
                if _PANDAS_INDEX_PREFIX not in column_name
            ]
        )
        declared_categories = {
            index: tuple(_cast_to_text(cells.chunk(0).dictionary).to_pylist())
            for index, cells in enumerate(table.columns)
            if pa.types.is_dictionary(cells.type) and len(cells)
        }
        columns = [_cast_to_text(cells) for cells in progress.track_items(table.columns)]
    except MemoryError:  # ArrowMemoryError is an ArrowException too.
        raise
    except (pa.ArrowException, OSError, UnicodeError):
        raise _make_corrupt_file_error(name) from None
    return _make_raw_table(columns, table.column_names, declared_categories)


def _cast_to_text(cells: Cells) -> Cells:
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "TRUE", "FALSE").fill_null("")
    try:
        return cells.cast(pa.string()).fill_null("")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists, structures and raw bytes.
        return pa.array(map(format_cell, cells.to_pylist()), pa.string())


def read_statistics(
    name: str, data: bytes, catalog: bytes | None, options: ReadOptions, progress: Progress
) -> RawTable:
    """Read the format that the suffix of `name` gives. `catalog` holds SAS's value labels."""
    suffix = Path(name).suffix.lower()
    # A portable file includes its character table.
    encoding = options.encoding if suffix != ".por" else None
    values, labels, metadata = _load_statistics(name, data, catalog, encoding)
    # SAS transport files do not declare their row count in the metadata.
    check_shape(name, len(next(iter(values.values()), ())), len(values))
    formats = metadata.original_variable_types if suffix == ".dta" else {}
    columns, declared_categories, converted_names = [], {}, []
    for index, key in enumerate(progress.track_items(list(values))):
        texts = {value: format_cell(value) for value in set(values[key])}
        convert = None if key in options.raw_dates else get_date_converter(formats.get(key) or "")
        if value_labels := _select_value_labels(texts, labels.get(key, {})):
            declared_categories[index] = tuple(value_labels.values())
            texts |= {value: label for value, label in value_labels.items() if label}
        elif convert:
            texts |= {value: convert(value) for value in texts if isinstance(value, int | float)}
            converted_names.append(key)
        columns.append(pa.array(list(map(texts.get, values[key])), pa.string()).fill_null(""))
    # Stata stores UTF-8 from format 118 on. For earlier ones the library assumes Windows-1252.
    is_unicode = suffix != ".dta" or re.search(rb"<release>(11[89]|12)", data[:50])
    encoding = encoding or metadata.file_encoding or ("utf-8" if is_unicode else "cp1252")
    layout = FileLayout(
        encoding=None if suffix == ".por" else _get_codec_name(encoding),
        converted_dates=tuple(converted_names),
    )
    raw_table = replace(
        _make_raw_table(columns, [key or "" for key in values], declared_categories), layout=layout
    )
    if is_unicode or options.encoding:
        return raw_table
    non_ascii_cells = (cells.filter(pc.invert(pc.string_is_ascii(cells)))[:4] for cells in columns)
    text = " ".join(cell for cells in non_ascii_cells for cell in cells.to_pylist())
    return (
        replace(raw_table, findings=(make_encoding_finding(text, encoding),)) if text else raw_table
    )


def _load_statistics(
    name: str, data: bytes, catalog: bytes | None, encoding: str | None
) -> tuple[dict[str, list[Any]], dict[str, dict[Any, str]], Any]:
    """Return the values and the value labels by column name, and pyreadstat's metadata."""
    import pyreadstat

    suffix = Path(name).suffix.lower()
    read_file = getattr(pyreadstat, STATISTICS_READERS[suffix])
    arguments: dict[str, Any] = {"output_format": "dict"}
    if encoding:
        arguments["encoding"] = _get_iconv_name(name, encoding)
    read_errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    try:
        metadata = read_file(io.BytesIO(data), metadataonly=True, **arguments)[1]
        check_shape(name, metadata.number_rows or 0, metadata.number_columns)
        is_stata = suffix == ".dta"
        values, metadata = read_file(
            io.BytesIO(data), disable_datetime_conversion=is_stata, **arguments
        )
        labels = metadata.variable_value_labels
        if suffix == ".sas7bdat" and catalog:
            formats = pyreadstat.read_sas7bcat(io.BytesIO(catalog), **arguments)[1].value_labels
            labels = {
                key: formats.get(format_name, {})
                for key, format_name in metadata.variable_to_label.items()
            }
    except read_errors as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            raise _make_decode_error(name, encoding) from None
        raise _make_corrupt_file_error(name) from None
    return values, labels, metadata


def _get_codec_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        return encoding


def _get_iconv_name(name: str, encoding: str) -> str:
    """Return the name that iconv, which pyreadstat decodes with, has for a Python codec."""
    try:
        codec = codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise _make_decode_error(name, encoding) from None
    iconv_names = {"mac-roman": "MACINTOSH", "shift_jis": "SHIFT_JIS"}
    return iconv_names.get(codec) or codec.upper().replace("_", "-").replace("ISO8859", "ISO-8859")


def _make_decode_error(name: str, encoding: str | None) -> UserError:
    if encoding:
        message = _("{file} cannot be read as {encoding} text. Choose another encoding.")
    else:
        message = _(
            "The text in {file} is not in the encoding that the file declares. Save it again as "
            "Unicode, or name its encoding with --encoding on the command line."
        )
    return UserError(message.format(file=name, encoding=encoding))


def _select_value_labels(texts: dict[Any, str], labels: dict[Any, str]) -> dict[Any, str]:
    """Return `labels` if they cover most of the present values, and otherwise an empty dict.

    A measurement with a label only on 99, or a scale labeled only at its ends, stays numeric.
    """
    present_values = {value for value, text in texts.items() if text} if labels else set()
    return labels if 2 * len(present_values & labels.keys()) > len(present_values) else {}


def _make_raw_table(
    columns: list[Cells], names: list[str], declared_categories: dict[int, tuple[str, ...]]
) -> RawTable:
    row_count = len(columns[0]) if columns else 0
    return RawTable(
        columns,
        names,
        declared_categories=declared_categories,
        file_row_numbers=np.arange(1, row_count + 1, dtype=np.int32),
    )


def _make_corrupt_file_error(name: str) -> UserError:
    return UserError(_("{file} is damaged, or is not what its name says.").format(file=name))
