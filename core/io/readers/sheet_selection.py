"""Selection of the data sheet in a file that can hold several tables."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from core.errors import UserError
from core.findings import Finding, Severity
from core.formatting import format_count, join_with_and
from core.i18n import _, ngettext
from core.io.options import ReadOptions
from core.io.parse_messages import format_examples, quote_text
from core.io.raw_table import RawTable
from core.io.table import normalize_text
from core.io.table_detection import detect_table

PREVIEW_ROWS = 300
_DOCUMENTATION_KEYWORDS = (
    "about|cover|read ?me|notes?|info(rmation)?|summary|pivot|(data )?dictionary|code ?book"
    "|variables|descriptions?|documentation|instructions?|legende?|key|meta ?data|contents"
    "|overview|definitions|beschreibung|hinweise|descripci[oó]n|descrição|\\w{0,4}(说明|字典)|汇总|目录"
)
_DOCUMENTATION = re.compile(_DOCUMENTATION_KEYWORDS, re.IGNORECASE)
_DATA = re.compile(
    r"(raw |clean )?(data(set)?|daten|datos|données)|(原始)?数据|明细", re.IGNORECASE
)


@dataclass(frozen=True)
class Sheet:
    """The name and shape of a sheet, with functions that read it on demand."""

    name: str
    row_count: int
    column_count: int
    get_preview: Callable[[], Sequence[Sequence[str]]]
    """Returns the first `PREVIEW_ROWS` rows."""
    read_raw_table: Callable[[], RawTable]

    @property
    def size(self) -> int:
        return max(self.row_count - 1, 0) * max(self.column_count - 1, 0)


def find_sheet_name(file_name: str, names: Sequence[str], requested: str) -> str:
    """Return the one of `names` that equals `requested`, ignoring case and spacing.

    Raise `UserError` if there is none.
    """
    for name in names:
        if normalize_text(name) == normalize_text(requested):
            return name
    message = _("{file} has no sheet “{sheet}”. Its sheets are {sheets}.")
    sheet_list = join_with_and([quote_text(name) for name in names])
    raise UserError(message.format(file=file_name, sheet=requested, sheets=sheet_list))


def read_data_sheet(
    sheets: Sequence[Sheet], names: Sequence[str], options: ReadOptions
) -> RawTable:
    """Return the table in the first of `sheets` that is not a cover, a description or a summary.

    `names` lists every sheet that the user can choose.
    """
    selected_table = RawTable([], [])
    for sheet in _rank_sheets([candidate for candidate in sheets if candidate.row_count]):
        raw_table = sheet.read_raw_table()
        raw_table = replace(
            raw_table, layout=replace(raw_table.layout, sheets=tuple(names), sheet=sheet.name)
        )
        selected_table = (
            raw_table if raw_table.names is not None else detect_table(raw_table, options)
        )
        if selected_table.row_count:
            break
    other_names = [
        quote_text(other.name)
        for other in sheets
        if other.size and other.name != selected_table.layout.sheet
    ]
    if not other_names:
        return selected_table
    message = _("The sheet “{sheet}” is read. The workbook also has {others}.")
    text = message.format(sheet=selected_table.layout.sheet, others=format_examples(other_names))
    return replace(
        selected_table, findings=(Finding("sheet", None, text), *selected_table.findings)
    )


def read_selected_sheet(file_name: str, sheets: Sequence[Sheet], options: ReadOptions) -> RawTable:
    """Like `read_data_sheet`, but apply `options.sheet`. A single sheet is left unnamed."""
    names = [sheet.name for sheet in sheets]
    if options.sheet is not None:
        sheets = [sheets[names.index(find_sheet_name(file_name, names, options.sheet))]]
    raw_table = read_data_sheet(sheets, names, options)
    if len(names) > 1:
        return raw_table
    return replace(raw_table, layout=replace(raw_table.layout, sheets=(), sheet=None))


def _rank_sheets(sheets: Sequence[Sheet]) -> Sequence[Sheet]:
    if len(sheets) < 2:
        return sheets
    previews = {sheet.name: sheet.get_preview() for sheet in sheets}
    largest_sheet = max(sheets, key=lambda sheet: sheet.size)

    def is_front_matter(sheet: Sheet) -> bool:
        preview, other_sheets = (
            previews[sheet.name],
            [other for other in sheets if other is not sheet],
        )
        if any(_is_data_dictionary(preview, previews[other.name]) for other in other_sheets):
            return True
        if _DOCUMENTATION.fullmatch(sheet.name.strip()):
            return sheet.size < 3 * max(other.size for other in other_sheets)
        nonempty_count = sum(bool(text) for row in preview for text in row)
        is_sparse = 2 * nonempty_count < len(preview) * sheet.column_count
        is_small = sheet.row_count <= 20 or sheet.column_count <= 4 or is_sparse
        is_named = _DOCUMENTATION.search(sheet.name) or _DATA.fullmatch(largest_sheet.name.strip())
        return 2 * sheet.size < largest_sheet.size and bool(is_small or is_named)

    return sorted(sheets, key=is_front_matter)


def _is_data_dictionary(rows: Sequence[Sequence[str]], other_rows: Sequence[Sequence[str]]) -> bool:
    """Return whether a column of `rows` lists most of the names in the header of `other_rows`."""
    header = max(other_rows[:10], key=lambda row: sum(map(bool, row)), default=())
    names = {normalize_text(text) for text in header if any(map(str.isalpha, text))}
    for index in range(min(6, max(map(len, rows), default=0))):
        texts = [normalize_text(row[index]) for row in rows if index < len(row) and row[index]]
        listed_names = names.intersection(texts)
        # A data column repeats its categories, which a pivot table then has as its header.
        is_listed_once = sum(text in listed_names for text in texts) < 2 * len(listed_names)
        if len(listed_names) >= max(3, min(len(names), len(texts)) / 2) and is_listed_once:
            return True
    return False


def describe_error_cells(cells: Sequence[tuple[int, int]]) -> tuple[Finding, ...]:
    """Return a warning that names `cells`, as (row, column) indices, if there are any."""
    message = ngettext(
        "{count} cell shows an error such as #N/A, and is read as blank: {cells}.",
        "{count} cells show an error such as #N/A, and are read as blank: {cells}.",
        len(cells),
    )
    return _describe_cells("error-cells", message, cells)


def describe_uncached_formulas(cells: Sequence[tuple[int, int]]) -> tuple[Finding, ...]:
    """Return a warning that names `cells`, as (row, column) indices, if there are any."""
    message = ngettext(
        "{count} formula was saved without its result, and is read as blank: {cells}. Open the "
        "file in a spreadsheet program, recalculate it and save it.",
        "{count} formulas were saved without their results, and are read as blank: {cells}. Open "
        "the file in a spreadsheet program, recalculate it and save it.",
        len(cells),
    )
    return _describe_cells("uncached-formulas", message, cells)


def describe_stray_cells(cells: Sequence[tuple[int, int]]) -> tuple[Finding, ...]:
    """Return a warning that names `cells`, as (row, column) indices, if there are any."""
    message = ngettext(
        "{count} cell is far outside the table, and is skipped: {cells}.",
        "{count} cells are far outside the table, and are skipped: {cells}.",
        len(cells),
    )
    return _describe_cells("stray-cells", message, cells)


def _describe_cells(
    code: str, message: str, cells: Sequence[tuple[int, int]]
) -> tuple[Finding, ...]:
    if not cells:
        return ()
    from xlsxwriter.utility import xl_rowcol_to_cell

    cell_list = format_examples([xl_rowcol_to_cell(*cell) for cell in cells[:3]], len(cells))
    text = message.format(count=format_count(len(cells)), cells=cell_list)
    return (Finding(code, None, text, Severity.WARNING),)
