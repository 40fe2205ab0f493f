"""Metadata of .xlsx sheets that the workbook library does not provide."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from core.io.readers.sheet_scan import SheetScan, StoredCell, iterate_blocks
from core.progress import NULL_PROGRESS, Progress

_BUILT_IN_PERCENT = {"9", "10"}
_ROW_END = b"row>"
_PROBE_SIZE = 100_000
"""A program writes all cells in one form, so probing both ends of a block is sufficient."""
_NONEMPTY_CELL = rb"[^>]*(?<!/)>\s*<(?:v|is|f)"
_UNREFERENCED_CELL = re.compile(rb'<c(?:\s(?!r=")[^<>]*)?>')
"""A complete tag, since a probe can end in the middle of `<c r="`."""
_HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"')
_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"([^>]*)>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v[^>/]*>([^<]*))?'
)


def read_relationships(archive: ZipFile, workbook: str) -> dict[str, str]:
    """Return the path in `archive` of each part that `workbook` refers to, by relationship id."""
    relationships_path, member_paths = f"xl/_rels/{workbook}.rels", set(archive.namelist())
    if not {f"xl/{workbook}", relationships_path} <= member_paths:
        return {}
    paths = {
        relationship.get("Id", ""): "xl/"
        + relationship.get("Target", "").removeprefix("/").removeprefix("xl/")
        for relationship in ElementTree.fromstring(archive.read(relationships_path))
    }
    return {key: path for key, path in paths.items() if path in member_paths}


def find_xlsx_sheets(archive: ZipFile) -> dict[str, str]:
    """Return the path in `archive` of each sheet by name. Empty if it is not an .xlsx workbook."""
    if not (paths := read_relationships(archive, "workbook.xml")):
        return {}
    parts = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        relationship_id = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if relationship_id in paths:
            parts[sheet.get("name", "")] = paths[relationship_id]
    return parts


def scan_xlsx_sheet(archive: ZipFile, part: str, progress: Progress) -> SheetScan:
    """Return the scan of the sheet in `part`. A `column_count` of up to 26 can be too low."""
    scan, zero_cells, has_result = SheetScan(), list[tuple[int, int]](), False
    # Some libraries store 0 for every formula, and request a recalculation on load.
    is_uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    prefix = b""
    for block in iterate_blocks(archive, part, _ROW_END, progress):
        if match := re.search(rb"<(\w+:)worksheet", block[:1000]):
            prefix = match[1]
        if prefix:
            block = block.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
        if any(map(_UNREFERENCED_CELL.search, (block[:_PROBE_SIZE], block[-_PROBE_SIZE:]))):
            return _scan_elements(archive, part, progress)
        letters = set(re.findall(rb'<c r="([A-Z]{2,3})\d' + _NONEMPTY_CELL, block))
        if last_cell := re.match(rb'(?s:.*)<c r="([A-Z]{1,3})(\d{1,9})"' + _NONEMPTY_CELL, block):
            scan.include_cell(
                int(last_cell[2]) - 1, max(map(_parse_column_letters, {*letters, last_cell[1]}))
            )
        if b' hidden="' in block:
            scan.hidden_rows += [int(row_number) - 1 for row_number in _HIDDEN_ROW.findall(block)]
        if not re.search(b"<f[ >]", block):
            continue
        for column, row_number, attributes, value in _FORMULA.findall(block):
            if not value and b't="str"' not in attributes and b"inlineStr" not in attributes:
                scan.uncached_cells.append((int(row_number) - 1, _parse_column_letters(column)))
            elif is_uncalculated and not has_result and value == b"0":
                zero_cells.append((int(row_number) - 1, _parse_column_letters(column)))
            else:
                has_result = True
    if not has_result:
        scan.uncached_cells = sorted(scan.uncached_cells + zero_cells)
    return scan


def iterate_xlsx_cells(content: bytes) -> Iterator[StoredCell]:
    """Yield the non-empty cells whose first attribute is the reference, as is conventional."""
    for match in re.finditer(rb'(?s)<c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>.*?</c>', content):
        yield StoredCell(int(match[2]) - 1, _parse_column_letters(match[1]), *match.span())


def _scan_elements(archive: ZipFile, part: str, progress: Progress) -> SheetScan:
    """Scan a sheet whose cells omit their reference, or do not give it first. This is slower."""
    scan, row = SheetScan(), -1
    with archive.open(part) as stream:
        for _event, element in ElementTree.iterparse(stream):
            if element.tag.rpartition("}")[2] != "row":
                continue
            progress.check_cancelled()
            row, column = int(element.get("r", row + 2)) - 1, -1
            if element.get("hidden") in ("1", "true"):
                scan.hidden_rows.append(row)
            for cell in element:
                reference = re.match(r"([A-Z]+)(\d+)", cell.get("r", ""))
                column = _parse_column_letters(reference[1].encode()) if reference else column + 1
                if len(cell):
                    scan.include_cell(int(reference[2]) - 1 if reference else row, column)
                    is_formula = cell[0].tag.endswith("}f") and cell.get("t") != "str"
                    if is_formula and not cell.findtext("{*}v"):
                        scan.uncached_cells.append((row, column))
            element.clear()
    return scan


def find_percent_columns(archive: ZipFile, part: str) -> set[int]:
    """Return the indices of the columns in `part` that mostly display 0.15 as 15%."""
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    percent_format_ids = _BUILT_IN_PERCENT | {
        number_format.get("numFmtId")
        for number_format in styles.iterfind("{*}numFmts/*")
        if "%" in re.sub(r'"[^"]*"|\\.', "", number_format.get("formatCode", ""))
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/*"))
    percent_attributes = {
        b's="%d"' % index
        for index, style in cell_styles
        if style.get("numFmtId") in percent_format_ids
    }
    if not percent_attributes:
        return set()
    votes: Counter[bytes] = Counter()
    block = next(iterate_blocks(archive, part, _ROW_END, NULL_PROGRESS))
    cells = re.findall(rb'<c r="([A-Z]+)\d+" ?([^>]*)(?<!/)>', block)
    for letters, attributes in cells:
        if not re.search(rb't="[^n]', attributes):
            votes[letters] += 1 if percent_attributes.intersection(attributes.split()) else -1
    return {_parse_column_letters(letters) for letters, balance in votes.items() if balance > 0}


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
