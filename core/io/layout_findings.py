"""Findings about the position of the table in its file, with fixes that override the detection."""

from collections.abc import Iterator, Sequence

from core.arrays import IntArray
from core.findings import Finding, Fix, Severity
from core.formatting import format_count
from core.i18n import _, ngettext
from core.io.header_detection import HeaderSpan, can_be_group_row, get_raw_cells
from core.io.options import ReadOptionsOverride
from core.io.parse_messages import format_row_numbers, quote_text
from core.io.raw_table import RawTable
from core.io.row_sample import RowSample


def describe_header(
    raw_table: RawTable, head: RowSample, header: HeaderSpan, names: Sequence[str]
) -> Iterator[Finding]:
    """Yield the findings about the rows above the data. Each non-empty row is in one of them."""
    if header.start:
        yield _describe_titles(raw_table, head, header)
    if header.row_count > 1:
        yield _describe_joined_header(head, header, names)
    if header.description_count and header.stop < len(head.row_indices):
        yield _describe_description_rows(head, header)


def _describe_titles(raw_table: RawTable, head: RowSample, header: HeaderSpan) -> Finding:
    message = ngettext(
        "{count} row above the table is skipped: {text}.",
        "{count} rows above the table are skipped, starting with {text}.",
        header.start,
    )
    fixes = [Fix(_("Start at the top"), ReadOptionsOverride({"skip_above": 0}))]
    if header.row_count and can_be_group_row(raw_table, head, range(header.start, header.stop)):
        skip_above = int(head.row_indices[header.start - 1])
        override = ReadOptionsOverride(
            {"skip_above": skip_above, "header_rows": header.row_count + 1}
        )
        fixes.append(Fix(_("Join to the names"), override))
    text = message.format(count=format_count(header.start), text=quote_text(head.join_row_text(0)))
    return Finding("title-rows", None, text, fixes=tuple(fixes))


def _describe_joined_header(head: RowSample, header: HeaderSpan, names: Sequence[str]) -> Finding:
    row_indices = head.row_indices[header.start : header.stop]
    example = next((name for name in names if ": " in name), max(names, key=len))
    message = _("Rows {rows} are joined into one header, with names such as {name}.")
    first_row_options = {
        "skip_above": int(row_indices[0]),
        "header_rows": 1,
        "skip_under_header": 0,
    }
    last_row_options = {"skip_above": int(row_indices[-1]), "header_rows": 1}
    fixes = tuple(
        Fix(
            _("Use only row {row}").format(row=format_count(option_values["skip_above"] + 1)),
            ReadOptionsOverride(option_values),
        )
        for option_values in (first_row_options, last_row_options)
    )
    text = message.format(rows=format_row_numbers(row_indices), name=quote_text(example))
    return Finding("header-rows", None, text, fixes=fixes)


def _describe_description_rows(head: RowSample, header: HeaderSpan) -> Finding:
    row_indices = head.row_indices[header.stop : header.data_start]
    message = ngettext(
        "Row {rows} describes the columns and is skipped: {text}.",
        "Rows {rows} describe the columns and are skipped, starting with {text}.",
        len(row_indices),
    )
    join_options = {
        "skip_above": int(head.row_indices[header.start]),
        "header_rows": header.row_count + 1,
        "skip_under_header": header.description_count - 1,
    }
    fixes = (
        Fix(_("Read as data"), ReadOptionsOverride({"skip_under_header": 0})),
        Fix(_("Join to the names"), ReadOptionsOverride(join_options)),
    )
    text = message.format(
        rows=format_row_numbers(row_indices), text=quote_text(head.join_row_text(header.stop))
    )
    return Finding("units-row", None, text, fixes=fixes)


def describe_row_names() -> Finding:
    """Return the finding that the first column is read as row labels."""
    message = _("The header is one name short, so the first column is taken for the rows' labels.")
    return Finding("row-names", None, message)


def describe_missing_header() -> Finding:
    """Return the finding that the table has no header."""
    message = _("The first row looks like data rather than names, so the columns are numbered.")
    fix = Fix(_("It holds the names"), ReadOptionsOverride({"header": True}))
    return Finding("no-header", None, message, fixes=(fix,))


def describe_repeated_header(row_indices: IntArray) -> Finding:
    """Return the finding that the rows at `row_indices` repeat the header and are skipped."""
    message = ngettext(
        "Row {rows} repeats the header and is skipped.",
        "Rows {rows} repeat the header and are skipped.",
        len(row_indices),
    )
    return Finding("repeated-header", None, message.format(rows=format_row_numbers(row_indices)))


def describe_notes(tail: RowSample, note_count: int) -> Finding:
    """Return the finding that the last `note_count` rows of `tail` are skipped as notes."""
    message = ngettext(
        "{count} row under the table is skipped as a note: {text}.",
        "{count} rows under the table are skipped as notes, starting with {text}.",
        note_count,
    )
    fix = Fix(_("Read to the end"), ReadOptionsOverride({"skip_below": 0}))
    text = message.format(
        count=format_count(note_count), text=quote_text(tail.join_row_text(-note_count))
    )
    return Finding("note-rows", None, text, fixes=(fix,))


def describe_totals(raw_table: RawTable, row_indices: IntArray) -> Finding:
    """Return the finding that the rows at `row_indices` are skipped as totals."""
    message = ngettext(
        "Row {rows} is a total or an average of other rows, and is skipped: {text}.",
        "Rows {rows} are totals or averages of other rows, and are skipped, starting with {text}.",
        len(row_indices),
    )
    fix = Fix(_("Read as data"), ReadOptionsOverride({"keep_totals": True}))
    text = message.format(
        rows=format_row_numbers(row_indices), text=_quote_row(raw_table, row_indices[0])
    )
    return Finding("total-rows", None, text, fixes=(fix,))


def describe_suspect_totals(
    raw_table: RawTable, row_indices: IntArray, skip_below: int | None
) -> Finding:
    """Return the warning that the rows at `row_indices` are unconfirmed totals.

    `skip_below` is the option value that would skip them, or None unless they end the table.
    """
    message = ngettext(
        "Row {rows} is labelled like a total but does not match the other rows, so it is read as "
        "data: {text}.",
        "Rows {rows} are labelled like totals but do not match the other rows, so they are read as "
        "data, starting with {text}.",
        len(row_indices),
    )
    fixes = (Fix(_("Skip"), ReadOptionsOverride({"skip_below": skip_below})),) if skip_below else ()
    text = message.format(
        rows=format_row_numbers(row_indices), text=_quote_row(raw_table, row_indices[0])
    )
    return Finding("suspect-total", None, text, Severity.WARNING, fixes)


def describe_hidden_rows(row_indices: IntArray, is_skipped: bool) -> Finding:
    """Return the finding that the hidden rows at `row_indices` are skipped or read."""
    if is_skipped:
        message = ngettext(
            "{count} row is hidden or filtered out in the sheet, and is skipped: row {rows}.",
            "{count} rows are hidden or filtered out in the sheet, and are skipped: rows {rows}.",
            len(row_indices),
        )
        severity, fix = (
            Severity.NOTE,
            Fix(_("Read as data"), ReadOptionsOverride({"skip_hidden": False})),
        )
    else:
        message = ngettext(
            "{count} row is hidden or filtered out in the sheet, but is read: row {rows}.",
            "{count} rows are hidden or filtered out in the sheet, but are read: rows {rows}.",
            len(row_indices),
        )
        severity, fix = Severity.WARNING, Fix(_("Skip"), ReadOptionsOverride({"skip_hidden": True}))
    text = message.format(
        count=format_count(len(row_indices)), rows=format_row_numbers(row_indices)
    )
    return Finding("hidden-rows", None, text, severity, (fix,))


def describe_short_rows(row_indices: IntArray) -> Finding:
    """Return the warning that the rows at `row_indices` have fewer cells than the header."""
    message = ngettext(
        "Row {rows} has fewer cells than the header. The missing ones are read as blank.",
        "Rows {rows} have fewer cells than the header. The missing ones are read as blank.",
        len(row_indices),
    )
    return Finding(
        "short-rows", None, message.format(rows=format_row_numbers(row_indices)), Severity.WARNING
    )


def describe_long_rows(row_indices: IntArray) -> Finding:
    """Return the warning that the rows at `row_indices` have more cells than the header."""
    message = ngettext(
        "Row {rows} has more cells than the header, so some may stand in the wrong column. "
        "A cell that holds the separator needs quotation marks around it.",
        "Rows {rows} have more cells than the header, so some may stand in the wrong column. "
        "A cell that holds the separator needs quotation marks around it.",
        len(row_indices),
    )
    return Finding(
        "long-rows", None, message.format(rows=format_row_numbers(row_indices)), Severity.WARNING
    )


def _quote_row(raw_table: RawTable, row_index: int) -> str:
    return quote_text(" ".join(get_raw_cells(raw_table, int(row_index))))
