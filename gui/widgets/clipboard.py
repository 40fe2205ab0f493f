"""Copying of rows to the clipboard as tab-separated text."""

import csv
import io
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

from PySide6.QtGui import QGuiApplication

from core import formatting


def format_tsv(rows: Iterable[Sequence[object]]) -> str:
    """Return `rows` as tab-separated text, with ungrouped numbers and escaped formulas."""
    from core.io.writers.table_writer import escape_formula

    def format_cell(value: object) -> str:
        if isinstance(value, Integral):
            return str(int(value))
        if isinstance(value, Real):
            return formatting.format_ungrouped(float(value))
        return "" if value is None else escape_formula(str(value))

    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(
        map(format_cell, row) for row in rows
    )
    return buffer.getvalue()


def copy_rows(rows: Iterable[Sequence[object]]) -> None:
    """Copy `rows` to the clipboard as tab-separated text."""
    QGuiApplication.clipboard().setText(format_tsv(rows))
