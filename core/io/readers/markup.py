"""Reader for HTML tables, Excel 2003 XML and XML records, which are often exported as .xls."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from typing import Any

from lxml import etree

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.io.options import HTML_CELLS, ReadOptions
from core.io.raw_table import CellRange, RawTable, transpose_rows
from core.io.readers.records import make_record_table
from core.io.readers.sheet_selection import (
    PREVIEW_ROWS,
    Sheet,
    describe_error_cells,
    describe_uncached_formulas,
    read_selected_sheet,
)
from core.io.size_limits import check_shape, check_sheet_shape
from core.io.table import FileLayout
from core.io.text_encoding import convert_to_utf8
from core.progress import Progress

_SPREADSHEET_NAMESPACE = "{urn:schemas-microsoft-com:office:spreadsheet}"
_MAX_COLSPAN = 1000
"""The limit in the HTML standard."""
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)


@dataclass
class _MarkupTable:
    """The cells of one table, by row and column index."""

    file_name: str
    name: str
    separator: str | None = None
    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    merged_ranges: list[CellRange] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    error_cells: list[tuple[int, int]] = field(default_factory=list)
    uncached_cells: list[tuple[int, int]] = field(default_factory=list)

    def add_cell(self, row: int, column: int, text: str, height: int, width: int) -> None:
        """Add a cell of `height` rows and `width` columns. A vertical merge repeats its `text`."""
        if height == width == 1:
            self.rows.setdefault(row, {})[column] = text
            return
        check_sheet_shape(self.file_name, self.name, row + height, column + width)
        self.merged_ranges.append(CellRange(row, column, row + height - 1, column + width - 1))
        for index in range(row, row + height):
            cells = self.rows.setdefault(index, {})
            cells.update(dict.fromkeys(range(column, column + width), ""))
            cells[column] = text if index == row or width == 1 else ""

    def make_sheet(self, progress: Progress) -> Sheet:
        """Return the table as a `Sheet`, without trailing empty rows and columns."""
        nonempty_rows = {i: row for i, row in self.rows.items() if any(row.values())}
        height = max(nonempty_rows, default=-1) + 1
        width = max(
            (i for row in nonempty_rows.values() for i, text in row.items() if text), default=-1
        )
        width += 1

        def get_row(index: int) -> list[str]:
            return (
                [nonempty_rows[index].get(i, "") for i in range(width)]
                if index in nonempty_rows
                else []
            )

        def read_raw_table() -> RawTable:
            check_sheet_shape(self.file_name, self.name, height, width)
            check_shape(self.file_name, height - 1, width)
            return RawTable(
                transpose_rows(map(get_row, range(height)), progress),
                layout=FileLayout(separator=self.separator),
                findings=describe_error_cells(self.error_cells)
                + describe_uncached_formulas(self.uncached_cells),
                merged_ranges=self.merged_ranges,
                hidden_rows=self.hidden_rows,
            )

        def get_preview() -> list[list[str]]:
            return [list(row.values()) for row in list(nonempty_rows.values())[:PREVIEW_ROWS]]

        return Sheet(self.name, height, width, get_preview, read_raw_table)


def read_markup(name: str, data: bytes, options: ReadOptions, progress: Progress) -> RawTable:
    """Return the table in `data`, which is UTF-8. No entity, DTD or link is ever fetched."""
    data = data.lstrip()
    if data[:20].lower().startswith(b"mime-version"):
        data = _extract_pages(name, data)
    is_workbook = re.search(rb"<(\w+:)?Workbook[\s>]", data[:2000])
    is_page = re.search(rb"(?i)<(!doctype html|html|body|t[rdh])[\s>]", data[:20_000])
    if not is_workbook and (is_page or not data.startswith(b"<?xml")):
        tables = _parse_html(name, data, progress)
        if tables or is_page:
            return _read_tables(name, tables, options, progress)
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        message = _("{file} is not valid XML: see line {line}.")
        raise UserError(message.format(file=name, line=format_count(error.lineno or 1))) from None
    if not is_workbook:
        return _read_xml_records(name, root, progress)
    try:
        tables = [
            _parse_worksheet(name, worksheet, progress) for worksheet in root.iter("{*}Worksheet")
        ]
    except ValueError:
        message = _("{file} is damaged, or is not a workbook. Try saving it again.")
        raise UserError(message.format(file=name)) from None
    return _read_tables(name, tables, options, progress)


def _read_tables(
    name: str, tables: list[_MarkupTable], options: ReadOptions, progress: Progress
) -> RawTable:
    if not tables:
        message = _(
            "{file} is a web page without a table. If a spreadsheet program can open it, save it "
            "there as .xlsx or CSV."
        )
        raise UserError(message.format(file=name))
    return read_selected_sheet(name, [table.make_sheet(progress) for table in tables], options)


def _extract_pages(name: str, data: bytes) -> bytes:
    """Return the HTML parts of a single-file web page (MHTML), as UTF-8."""
    pages = []
    for part in message_from_bytes(data, policy=policy.default).walk():
        page = part.get_payload(decode=True)
        if part.get_content_type() == "text/html" and isinstance(page, bytes) and page:
            pages.append(re.sub(rb"(?i)</(body|html)>", b"", convert_to_utf8(name, page, None)[0]))
    return b"<html>" + b"".join(pages)


@dataclass
class _HtmlRow:
    is_hidden: bool
    is_footer: bool
    cells: list[tuple[list[str], Mapping[str, str]]] = field(default_factory=list)
    """The pieces of text and the attributes of each cell."""


class _RowCollector:
    """An lxml parser target. Start tags alone delimit cells, as exports leave many tags open."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._tables: list[list[_HtmlRow]] = [[]]
        self._open_tables = [self._tables[0]]
        self._is_footer = self._is_ignored = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "sup":
            self.data("^")  # A footnote mark or an exponent must not join the digits before it.
        rows = self._open_tables[-1]
        self._is_ignored = tag in ("script", "style", "caption")
        if tag == "table":
            self._tables.append([])
            self._open_tables.append(self._tables[-1])
        if tag in ("table", "thead", "tbody", "tfoot"):
            self._is_footer = tag == "tfoot"
        elif tag == "tr" or (tag in ("td", "th") and not rows):
            self._progress.check_cancelled()
            is_hidden = "hidden" in attributes or _HIDDEN_STYLE.search(attributes.get("style", ""))
            rows.append(_HtmlRow(bool(is_hidden), self._is_footer))
        if tag in ("td", "th"):
            rows[-1].cells.append(([], attributes))
        elif tag in ("br", "p", "div", "li"):
            self.data(" ")

    def end(self, tag: str) -> None:
        self._is_ignored = False
        if tag == "table" and len(self._open_tables) > 1:
            self._open_tables.pop()

    def data(self, text: str) -> None:
        rows = self._open_tables[-1]
        if rows and rows[-1].cells and not self._is_ignored:
            rows[-1].cells[-1][0].append(text)

    def close(self) -> list[list[_HtmlRow]]:
        return [sorted(rows, key=lambda row: row.is_footer) for rows in self._tables if rows]


def _parse_html(name: str, data: bytes, progress: Progress) -> list[_MarkupTable]:
    parser = etree.HTMLParser(
        encoding="utf-8", no_network=True, huge_tree=True, target=_RowCollector(progress)
    )
    tables: list[_MarkupTable] = []
    for rows in etree.fromstring(data, parser):
        # Not translated, since --sheet takes this name in every language.
        tables.append(_MarkupTable(name, f"Table {len(tables) + 1}", HTML_CELLS))
        for index, row in enumerate(rows):
            _add_html_row(tables[-1], row, index, len(rows) - index)
    if fatal_errors := parser.error_log.filter_from_fatals():
        message = _("{file} is a web page that cannot be read beyond line {line}.")
        raise UserError(message.format(file=name, line=format_count(fatal_errors[0].line)))
    return tables


def _add_html_row(table: _MarkupTable, row: _HtmlRow, index: int, max_height: int) -> None:
    if row.is_hidden:
        table.hidden_rows.append(index)
    column = 0
    for pieces, attributes in row.cells:
        while column in table.rows.get(index, ()):
            column += 1
        height = _get_span(attributes.get("rowspan"), max_height)
        width = _get_span(attributes.get("colspan"), _MAX_COLSPAN)
        table.add_cell(index, column, " ".join("".join(pieces).split()), height, width)


def _get_span(text: str | None, maximum: int) -> int:
    return min(max(int(text[:9]), 1), maximum) if text and text.isdecimal() else 1


def _parse_worksheet(name: str, worksheet: Any, progress: Progress) -> _MarkupTable:
    def get_attribute(element: Any, key: str, default: object = "") -> str:
        return element.get(_SPREADSHEET_NAMESPACE + key) or element.get(key) or str(default)

    table, row_index = _MarkupTable(name, get_attribute(worksheet, "Name")), 0
    for row in worksheet.iter("{*}Row"):
        progress.check_cancelled()
        row_index, column = int(get_attribute(row, "Index", row_index + 1)) - 1, 0
        if get_attribute(row, "Hidden") == "1":
            table.hidden_rows.append(row_index)
        for cell in row.iterchildren("{*}Cell"):
            column = int(get_attribute(cell, "Index", column + 1)) - 1
            data, text = cell.find("{*}Data"), ""
            if data is not None:
                text = _format_data("".join(data.itertext()), get_attribute(data, "Type"))
                if get_attribute(data, "Type") == "Error":
                    table.error_cells.append((row_index, column))
            elif get_attribute(cell, "Formula"):
                table.uncached_cells.append((row_index, column))
            height = int(get_attribute(cell, "MergeDown", 0)) + 1
            width = int(get_attribute(cell, "MergeAcross", 0)) + 1
            table.add_cell(row_index, column, text, height, width)
            column += width
        row_index += int(get_attribute(row, "Span", 0)) + 1
    return table


def _format_data(text: str, data_type: str) -> str:
    if data_type == "Boolean":
        return {"1": "TRUE", "0": "FALSE"}.get(text, text)
    if data_type == "DateTime":
        timestamp = text.removesuffix(".000").replace("T", " ").removeprefix("1899-12-31 ")
        return timestamp.removesuffix(" 00:00:00")
    if data_type == "Number" and re.fullmatch(r"-?\d*\.\d{12,}(?:[Ee][-+]?\d+)?", text):
        return f"{float(text):.15g}"  # The 15 digits that a spreadsheet shows.
    return "" if data_type == "Error" else text


def _read_xml_records(name: str, root: Any, progress: Progress) -> RawTable:
    """Return the most numerous sibling elements that have fields, as one row each."""
    groups = Counter(
        (element.getparent(), element.tag)
        for element in root.iterdescendants(etree.Element)
        if len(element) or (element.attrib and not (element.text or "").strip())
    )
    if not groups:
        raise UserError(_("{file} is XML, but holds no list of records.").format(file=name))
    (parent, tag), _count = groups.most_common(1)[0]
    records = [_get_fields(element) for element in parent.iterchildren(tag)]
    return make_record_table(name, records, progress)


def _get_fields(element: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {key: value for key, value in element.items() if "{" not in key}
    counts: Counter[str] = Counter()
    for child in element.iterchildren(etree.Element):
        key = child.get("name") or etree.QName(child).localname
        counts[key] += 1
        has_fields = next(child.iterchildren(etree.Element), None) is not None
        value = _get_fields(child) if has_fields else (child.text or "").strip()
        fields[key if counts[key] == 1 else f"{key} ({counts[key]})"] = value
    return fields
