"""Entry points that build a `Table` from a file, pasted text or in-memory columns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from core.errors import UserError
from core.file_io import make_read_error
from core.i18n import _
from core.io.column_names import find_renamed_columns
from core.io.options import DEFAULT_READ_OPTIONS, ReadOptions
from core.io.raw_table import RawTable, format_cell
from core.io.readers.archives import ZIP_SIGNATURE, ArchiveMember, unpack_table
from core.io.readers.arff import is_arff, read_arff
from core.io.readers.delimited import read_delimited
from core.io.readers.orange import apply_name_flags, read_three_row_header
from core.io.readers.records import is_json, read_json
from core.io.readers.typed_formats import STATISTICS_READERS, read_parquet, read_statistics
from core.io.size_limits import check_file_size
from core.io.table import Table
from core.io.table_builder import build_table
from core.io.table_detection import detect_table
from core.io.text_encoding import convert_to_utf8
from core.progress import NULL_PROGRESS, Progress

_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".data", ".dat", ".prn", ".tab", ".arff"),
    *(".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".parquet", *STATISTICS_READERS),
    *(".json", ".jsonl", ".ndjson", ".xml", ".html", ".htm"),
)
READABLE_SUFFIXES = (*_TABLE_SUFFIXES, ".zip", ".gz", ".tgz")
_MARKUP_SIGNATURES = (b"<!doctype", b"<html", b"<table", b"<?xml", b"mime-version:")
_WORKBOOK_SIGNATURES = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")


def read_table(
    path: Path | str,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    progress: Progress = NULL_PROGRESS,
) -> Table:
    """Read the file at `path` into a `Table`. Raise `UserError` if it cannot be read."""
    path = Path(path)
    progress.report_fraction(0, _("Reading {file}").format(file=path.name))
    try:
        raw_table = _read_raw_table(path, options, progress.make_subrange(0, 0.4))
    except OSError as error:
        raise make_read_error(path, error) from None
    table = build_table(path.name, raw_table, options, progress.make_subrange(0.4, 1))
    return replace(table, path=str(path.absolute()))


def read_text(
    text: str,
    name: str = "table",
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    progress: Progress = NULL_PROGRESS,
) -> Table:
    """Read a `Table` from `text`, such as a range pasted from a spreadsheet."""
    raw_table = _parse_text_table(
        name, text.encode(errors="replace"), options, progress.make_subrange(0, 0.4)
    )
    return replace(
        build_table(name, raw_table, options, progress.make_subrange(0.4, 1)), pasted_text=text
    )


def reload_table(table: Table, options: ReadOptions, progress: Progress = NULL_PROGRESS) -> Table:
    """Read the source of `table` again with `options`, which follow any renamed columns."""
    reloaded_table = _read_source(table, options, progress)
    renamed_options = options.rename_columns(find_renamed_columns(table, reloaded_table))
    return (
        reloaded_table
        if renamed_options == options
        else _read_source(table, renamed_options, progress.make_silent())
    )


def _read_source(table: Table, options: ReadOptions, progress: Progress) -> Table:
    if table.pasted_text is not None:
        return read_text(table.pasted_text, table.name, options, progress)
    if table.path is not None:
        if not Path(table.path).exists():
            message = _("To read {file} in another way, open it again, or put it in {folder}.")
            raise UserError(message.format(file=table.name, folder=Path(table.path).parent))
        return read_table(table.path, options, progress)
    raw_table = RawTable([column.cells for column in table.columns], table.names)
    return replace(
        build_table(table.name, raw_table, options, progress), sample_key=table.sample_key
    )


def build_table_from_columns(
    columns: Mapping[str, Iterable[object]],
    name: str = "table",
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Table:
    """Build a `Table` from the values of each column by name. None and NaN are missing values."""
    cells = [pa.array(map(format_cell, values), pa.string()) for values in columns.values()]
    return build_table(name, RawTable(cells, list(columns)), options, NULL_PROGRESS)


def _read_raw_table(path: Path, options: ReadOptions, progress: Progress) -> RawTable:
    check_file_size(path.name, path.stat().st_size)
    data = path.read_bytes()
    member = unpack_table(path.name, data, _TABLE_SUFFIXES, progress)
    if member is None:
        catalog_path = path.with_suffix(".sas7bcat")
        has_catalog = path.suffix.lower() == ".sas7bdat" and catalog_path.exists()
        member = ArchiveMember(
            path.name, data, (), catalog_path.read_bytes() if has_catalog else None
        )
    raw_table = _read_member(member, options, progress)
    return replace(raw_table, findings=(*member.findings, *raw_table.findings))


def _read_member(member: ArchiveMember, options: ReadOptions, progress: Progress) -> RawTable:
    name, data, suffix = member.name, member.data, Path(member.name).suffix.lower()
    if suffix in STATISTICS_READERS:
        return read_statistics(name, data, member.catalog, options, progress)
    if not data:
        return RawTable([], [])
    # The signature is more reliable than the suffix: many systems name their text exports .xls.
    if data.startswith(_WORKBOOK_SIGNATURES):
        from core.io.readers.excel import read_workbook

        return read_workbook(name, data, options, progress)
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or suffix == ".parquet"):
        return read_parquet(name, data, progress)
    data = data.removesuffix(b"\x1a")  # The DOS end-of-file character.
    data, encoding, findings = convert_to_utf8(name, data, options.encoding)
    progress.report_fraction(0.3, _("Finding the table"))
    raw_table = _parse_text_table(name, data, options, progress)
    layout = replace(raw_table.layout, encoding=encoding)
    return replace(raw_table, layout=layout, findings=(*findings, *raw_table.findings))


def _parse_text_table(name: str, data: bytes, options: ReadOptions, progress: Progress) -> RawTable:
    if is_arff(data):
        return read_arff(name, data.decode(), options, progress)
    if options.separator is None and is_json(data):
        return read_json(name, data.decode(), options, progress)
    if options.separator is None and _is_markup(data):
        from core.io.readers.markup import read_markup

        return read_markup(name, data, options, progress)
    raw_table = read_delimited(name, data, options.separator, progress)
    orange_table = read_three_row_header(raw_table) if raw_table.layout.separator == "\t" else None
    return orange_table or apply_name_flags(
        detect_table(raw_table, options), name.lower().endswith(".tab")
    )


def _is_markup(data: bytes) -> bool:
    """Return whether `data` is HTML or XML. A CSV header such as <DATE>,<OPEN> closes no tag."""
    prefix = data[:50_000].lstrip().lower()
    has_closing_tag = prefix.startswith(b"<") and (b"</" in prefix or b"/>" in prefix)
    return has_closing_tag or prefix.startswith(_MARKUP_SIGNATURES)
