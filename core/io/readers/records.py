"""Reader for JSON and JSON Lines: one record per row, with nested fields as separate columns."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.io.options import ReadOptions
from core.io.raw_table import RawTable, format_cell, transpose_rows
from core.io.readers.sheet_selection import Sheet, read_selected_sheet
from core.io.size_limits import check_shape
from core.progress import Progress

_WHITESPACE = re.compile(r"\s*")
# Numbers stay as written, so that long identifiers keep their digits.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def is_json(data: bytes) -> bool:
    """Return whether `data` starts like a JSON object, or an array of objects or arrays."""
    return bool(re.match(rb'\s*(\[\s*([\[{]|\]\s*$)|\{\s*("(\\.|[^"\\])*"\s*:|\}))', data[:2000]))


def read_json(name: str, text: str, options: ReadOptions, progress: Progress) -> RawTable:
    """Return the table in `text`. Several lists of records count as sheets."""
    try:
        documents = list(_parse_documents(text, progress))
        tables = list(_find_tables(documents[0] if len(documents) == 1 else documents, ""))
    except json.JSONDecodeError as error:
        message = _("{file} is not valid JSON: see line {line}, character {column}.")
        position = {"line": format_count(error.lineno), "column": format_count(error.colno)}
        raise UserError(message.format(file=name, **position)) from None
    except RecursionError:
        tables = []
    if not tables:
        raise UserError(_("{file} is JSON, but holds no list of records.").format(file=name))
    sheets = [_make_sheet(name, path, rows, progress) for path, rows in tables]
    return read_selected_sheet(name, sheets, options)


def make_record_table(
    name: str, records: Sequence[Mapping[str, Any]], progress: Progress
) -> RawTable:
    """Return one row per record. A nested field is named "address.city"; an absent one is empty."""
    rows = []
    for record in records:
        progress.check_cancelled()
        rows.append(dict(_flatten_record(record, "")))
    names = list(dict.fromkeys(key for row in rows for key in row))
    check_shape(name, len(rows), len(names))
    columns = {
        key: pa.array([row.get(key, "").encode(errors="replace") for row in rows], pa.string())
        for key in progress.track_items(names)
    }
    # A null instead of a nested record does not create a column.
    parent_keys = {key.rpartition(".")[0] for key in names}
    names = [key for key in names if key not in parent_keys or any(row.get(key) for row in rows)]
    file_row_numbers = np.arange(1, len(rows) + 1, dtype=np.int32)
    return RawTable([columns[key] for key in names], names, file_row_numbers=file_row_numbers)


def _parse_documents(text: str, progress: Progress) -> Iterator[Any]:
    offset = 0
    while (match := _WHITESPACE.match(text, offset)) and match.end() < len(text):
        progress.check_cancelled()
        document, offset = _DECODER.raw_decode(text, match.end())
        yield document


def _find_tables(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    """Yield the path and the rows, all objects or all arrays, of each table in `value`."""
    if isinstance(value, list):
        if {type(item) for item in value if item is not None} in ({dict}, {list}):
            yield path, [item for item in value if item is not None]
        return
    if not isinstance(value, dict) or not value:
        return
    names, rows, items = value.get("columns"), value.get("data"), list(value.values())
    if _is_flat_list(names) and isinstance(rows, list) and all(type(row) is list for row in rows):
        yield path, [dict(zip(map(format_cell, names or ()), row, strict=False)) for row in rows]
    elif all(map(_is_flat_list, items)) and len(set(map(len, items))) == 1:
        yield path, [dict(zip(value, row, strict=True)) for row in zip(*items, strict=True)]
    elif len(items) > 1 and all(
        _is_flat_object(item) and item.keys() == items[0].keys() for item in items
    ):
        # pandas writes an object per column, keyed by row number. Others write one per record.
        if all(map(str.isdecimal, items[0])):
            yield path, [{name: value[name][key] for name in value} for key in items[0]]
        else:
            yield path, [{"": key, **record} for key, record in value.items()]
    else:
        nested_tables = [
            table
            for key, item in value.items()
            if key != "schema"
            for table in _find_tables(item, f"{path}.{key}" if path else key)
        ]
        yield from nested_tables or ([] if path else [(path, [value])])


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)


def _is_flat_object(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and _is_flat_list(list(value.values()))


def _make_sheet(name: str, path: str, rows: list[Any], progress: Progress) -> Sheet:
    def read_raw_table() -> RawTable:
        if isinstance(rows[0], dict):
            return make_record_table(name, rows, progress)
        check_shape(name, len(rows) - 1, max(map(len, rows)))
        return RawTable(transpose_rows(([*map(_format_value, row)] for row in rows), progress))

    def get_preview() -> list[list[str]]:
        return [[*map(_format_value, rows[0])]]

    return Sheet(path, len(rows) + 1, len(rows[0]) if rows else 0, get_preview, read_raw_table)


def _flatten_record(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else _format_value(value)


def _format_value(value: Any) -> str:
    if _is_flat_list(value):
        return "; ".join(map(format_cell, value))
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return format_cell(value)
