"""Short display texts for tables and columns."""

import re

import numpy as np

from core.formatting import format_count, format_date, format_rounded, join_with_and
from core.i18n import _, ngettext, pgettext
from core.io.durations import format_duration
from core.io.parse_messages import format_examples, quote_text
from core.io.table import Column, ColumnType, Table


def get_column_type_label(column_type: ColumnType) -> str:
    """Return the translated display name of `column_type`."""
    return {
        ColumnType.NUMBER: pgettext("kind", "Number"),
        ColumnType.CATEGORY: pgettext("kind", "Category"),
        ColumnType.DATE: pgettext("kind", "Date"),
        ColumnType.TEXT: pgettext("kind", "Text"),
    }[column_type]


def format_row_count(row_count: int) -> str:
    """Format `row_count` as text such as "7,043 rows"."""
    return ngettext("{count} row", "{count} rows", row_count).format(count=format_count(row_count))


def format_table_shape(table: Table) -> str:
    """Format the shape of `table` as text such as "7,043 rows, 21 columns"."""
    column_count = len(table.columns)
    column_text = ngettext("{count} column", "{count} columns", column_count).format(
        count=format_count(column_count)
    )
    return _("{rows}, {columns}").format(
        rows=format_row_count(table.row_count), columns=column_text
    )


def format_parsed_value(column: Column, value: float) -> str:
    """Format a parsed `value` of `column` for display. NaN becomes an empty string."""
    if np.isnan(value):
        return ""
    if column.labels:
        return column.labels[int(value)]
    if column.parse_spec.clock_unit:
        return format_duration(value, column.parse_spec.clock_unit, decimals=6)
    return (
        format_date(value) if column.column_type is ColumnType.DATE else format_rounded(value, 14)
    )


def summarize_column(column: Column) -> str:
    """Return the range of a number or date `column`, or else its most frequent categories."""
    if column.is_missing.all():
        return _("All blank")
    if column.labels:
        codes, counts = column.value_counts
        most_frequent = codes[np.argsort(-counts, kind="stable")[:3]]
        return format_examples(
            [quote_text(column.labels[int(code)]) for code in most_frequent], len(codes)
        )
    values = column.value_counts[0]
    bounds = values[[0, -1]].tolist()
    low, high = (
        format_date(np.floor(bound))
        if column.column_type is ColumnType.DATE
        else format_rounded(bound)
        for bound in bounds
    )
    if column.parse_spec.clock_unit:
        low, high = (format_parsed_value(column, bound) for bound in bounds)
    if column.column_type is ColumnType.NUMBER and len(values) <= 2:
        return join_with_and(list(dict.fromkeys([low, high])))
    return _("{low} to {high}").format(low=low, high=high)


def has_numeric_dates(column: Column) -> bool:
    """Return whether the first date in `column` has a format that depends on day/month order."""
    if column.column_type is not ColumnType.DATE:
        return False
    first_cell = column.cells[int(column.is_missing.argmin())].as_py()
    return bool(re.search(r"(?<![\d/.-])\d\d?[-/.] ?\d\d?[-/.]", first_cell))


def get_encoding_labels() -> dict[str, str]:
    """Return the display names of common encodings, by Python codec name."""
    return {
        "utf-8": "Unicode (UTF-8)",
        "utf-16": "Unicode (UTF-16)",
        "cp1252": _("Western (1252)"),
        "cp1250": _("Central European (1250)"),
        "gb18030": _("Simplified Chinese (GBK)"),
        "cp950": _("Traditional Chinese (Big5)"),
        "cp932": _("Japanese (Shift JIS)"),
        "cp949": _("Korean (949)"),
        "cp1251": _("Cyrillic (1251)"),
        "cp1253": _("Greek (1253)"),
        "cp1254": _("Turkish (1254)"),
        "cp1255": _("Hebrew (1255)"),
        "cp1256": _("Arabic (1256)"),
        "cp1257": _("Baltic (1257)"),
        "cp1258": _("Vietnamese (1258)"),
        "cp874": _("Thai (874)"),
        "mac-roman": _("Western (old Mac)"),
        "cp850": _("Western (DOS)"),
    }
