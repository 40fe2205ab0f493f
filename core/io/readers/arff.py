"""Reader for Weka's ARFF format."""

import datetime as dt
import re

import numpy as np
import pyarrow as pa

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.io.options import ReadOptions
from core.io.raw_table import Cells, RawTable, format_cell, transpose_rows
from core.io.size_limits import check_shape
from core.io.table import FileLayout
from core.progress import Progress

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^,\s{{}}][^,\t{{}}]*")
"""A value up to the next comma or tab, since many files leave spaces unquoted."""
_TOKEN = re.compile(rf"{_QUOTED}|[^,\s{{}}]+")
_SPARSE_VALUE = re.compile(rf"(\d+)\s+({_VALUE.pattern})")
_QUOTED_OR_COMMENT = re.compile(rf"(?<![^\s,{{])(?:{_QUOTED})|(?<!\d)(%)|(%)(?=\s*[^\W\d])")
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|.")
_STRPTIME_CODES = {
    **{"yy": "%y", "y": "%Y", "M": "%m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d"},
    **{"D": "%j", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"},
    **{"E": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "z": "%Z"},
}
"""`strptime` codes by a run of letters in Java's SimpleDateFormat, or else by its letter."""


def is_arff(data: bytes) -> bool:
    """Return whether `data` starts with an ARFF @relation line, after any comments."""
    return bool(re.match(rb"(?:\s*+%[^\r\n]*+)*+\s*@relation", data, re.IGNORECASE))


def read_arff(name: str, text: str, options: ReadOptions, progress: Progress) -> RawTable:
    """Read the dense or sparse ARFF `text` of the file `name`."""
    numbered_lines = enumerate(map(_strip_comment, re.split(r"\r\n?|\n", text)), 1)
    lines = [(line_number, line) for line_number, line in numbered_lines if line]
    attributes = [match for _line_number, line in lines if (match := _ATTRIBUTE.match(line))]
    data_lines = [(line_number, line) for line_number, line in lines if not line.startswith("@")]
    check_shape(name, len(data_lines), len(attributes))
    declared_categories = {
        index: _parse_categories(match[2].rpartition("}")[0])
        for index, match in enumerate(attributes)
        if match[2].startswith("{")
    }
    default_values = [
        (declared_categories.get(index) or "0")[0] for index in range(len(attributes))
    ]

    def parse_row(line_number: int, line: str) -> list[str]:
        if line.startswith("{"):  # A sparse row lists only what is not zero.
            values_by_index = {
                int(index): _unquote_value(value) for index, value in _SPARSE_VALUE.findall(line)
            }
            return [
                values_by_index.get(index, default) for index, default in enumerate(default_values)
            ]
        line = re.sub(r"[,\s]\s*\{[\d.]+\}$", "", line)  # Without the row's weight.
        row = _VALUE.findall(line)
        if len(row) < len(attributes) and len(tokens := _TOKEN.findall(line)) == len(attributes):
            row = tokens
        if len(row) != len(attributes):
            message = _("In {file}, line {line} has {found} values instead of {declared}.")
            counts = {"found": format_count(len(row)), "declared": format_count(len(attributes))}
            raise UserError(message.format(file=name, line=format_count(line_number), **counts))
        return [*map(_unquote_value, row)]

    columns = transpose_rows((parse_row(*data_line) for data_line in data_lines), progress)
    names, converted_names = [_unquote_value(match[1]) for match in attributes], []
    for index, match in enumerate(attributes[: len(columns)]):
        date_type = re.fullmatch(r"date\s+(.+)", match[2], re.IGNORECASE)
        if date_type and names[index] not in options.raw_dates:
            columns[index] = _convert_dates(columns[index], _unquote_value(date_type[1]))
            converted_names.append(names[index])
    layout = FileLayout(converted_dates=tuple(converted_names))
    file_row_numbers = np.arange(1, len(data_lines) + 1, dtype=np.int32)
    return RawTable(
        columns,
        names,
        layout,
        declared_categories=declared_categories,
        file_row_numbers=file_row_numbers,
    )


def _strip_comment(line: str) -> str:
    """Return `line` up to its first % outside quotes. In an unquoted 15% it starts no comment."""
    if "%" in line:
        comments = (match for match in _QUOTED_OR_COMMENT.finditer(line) if match.lastindex)
        line = line[: next((match.start() for match in comments), len(line))]
    return line.strip()


def _parse_categories(text: str) -> tuple[str, ...]:
    values = _VALUE.findall(text)
    return tuple(map(_unquote_value, values if len(values) > 1 else _TOKEN.findall(text)))


def _unquote_value(value: str) -> str:
    value = value.strip()
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] in "'\"" else value


def _convert_dates(cells: Cells, java_format: str) -> Cells:
    """Return `cells` as ISO text. A cell that does not follow `java_format` stays as it is."""
    pattern = _DATE_FIELD.sub(_translate_field, java_format)
    has_date = bool(re.search("%[yYjd]", pattern))

    def convert_date(text: str) -> str:
        try:
            timestamp = dt.datetime.strptime(text, pattern).replace(tzinfo=None)
        except (ValueError, re.error):
            return text
        return format_cell(timestamp if has_date else timestamp.time())

    texts = cells.to_pylist()
    iso_by_text = {text: convert_date(text) for text in set(texts)}
    return pa.array(map(iso_by_text.get, texts), pa.string())


def _translate_field(match: re.Match[str]) -> str:
    if match[2]:
        return _STRPTIME_CODES.get(match[0]) or _STRPTIME_CODES.get(match[2], match[0])
    return (match[0] if match[1] is None else match[1]).replace("%", "%%")
