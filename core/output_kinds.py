"""Identifies a file that Branchwise wrote earlier from its contents, whatever its name."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from core.file_io import make_read_error

MANIFEST_MEMBER = "branchwise.json"
"""The first member of a project or model-only archive."""


class OutputKind(Enum):
    PROJECT = auto()
    MODEL = auto()
    SCORED_TABLE = auto()
    EXPORT = auto()
    """An export in a format that also holds users' data: see `DATA_EXPORT_SUFFIXES`."""


DATA_EXPORT_SUFFIXES = (".csv", ".xlsx", ".txt", ".json")

_PREFIX_SIZE = 4 * 2**20
"""The number of bytes to read, which is enough for the header of the widest table."""
_ZIP_SIGNATURE = b"PK\x03\x04"
_ZIP_FIRST_NAME_OFFSET = 30
_PARSE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, ElementTree.ParseError, csv.Error),
    *(LookupError, ValueError, TypeError, RuntimeError),
)
_DUPLICATE_SUFFIX = re.compile(r" \(\d+\)$")
_SCORED_COLUMNS = re.compile(r"\0prediction(\0p\([^\0]*\))+(\0band)?(\0reason \d+)*\Z")
_RULES_CSV_COLUMNS = ["Rule", "If", "Predicts", "Training rows"]
_RULES_TEXT = re.compile(r"\A.+\n\n(.+\n)+\n[^\d\n,;\t]+ \d+\n  \S")
"""A title, notes, and a numbered heading above an indented line, in any language."""
_TREE_JSON = re.compile(r'\A\{\s*"model": .*\s*"outcome": .*\s*"stand_in": ')
_MODEL_WORKBOOK_MIN_SHEETS = 4


def detect_output_kind(path: Path) -> OutputKind | None:
    """Return the kind of output at `path`, or None for any other file.

    Only the header of a table is parsed. Raise `UserError` if `path` cannot be read.
    """
    try:
        with path.open("rb") as stream:
            prefix = stream.read(_PREFIX_SIZE)
        if prefix.startswith(MANIFEST_MEMBER.encode(), _ZIP_FIRST_NAME_OFFSET):
            return _detect_archive_kind(path)
        if prefix.startswith(_ZIP_SIGNATURE):
            return _detect_zip_kind(path)
        return _detect_text_kind(prefix.decode("utf-8-sig", errors="replace"))
    except OSError as error:
        raise make_read_error(path, error) from None
    except _PARSE_ERRORS:
        return None


def is_scored_header(names: Sequence[str]) -> bool:
    """Return whether `names` ends with the columns that scoring appends.

    A column after those was added by the user, and scoring again would not restore it.
    """
    joined_names = "".join("\0" + _DUPLICATE_SUFFIX.sub("", name) for name in names)
    return _SCORED_COLUMNS.search(joined_names) is not None


def _detect_archive_kind(path: Path) -> OutputKind:
    """Return `MODEL` or `PROJECT`. A corrupt archive is a project, so retraining can replace it."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(MANIFEST_MEMBER) as manifest:
            is_model = json.loads(manifest.read(_PREFIX_SIZE))["holds"] == "model"
    except _PARSE_ERRORS:
        is_model = False
    return OutputKind.MODEL if is_model else OutputKind.PROJECT


def _detect_zip_kind(path: Path) -> OutputKind | None:
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if MANIFEST_MEMBER in members:
            return _detect_archive_kind(path)
        sheet_count = sum(bool(re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)) for name in members)
        header = _read_workbook_header(archive)
    if sheet_count == 1 and is_scored_header(header):
        return OutputKind.SCORED_TABLE
    has_result_header = header[0] == "prediction" and any(name.startswith("p(") for name in header)
    if sheet_count >= _MODEL_WORKBOOK_MIN_SHEETS and has_result_header:
        return OutputKind.EXPORT
    return None


def _detect_text_kind(text: str) -> OutputKind | None:
    text = text.replace("\r\n", "\n")
    if _RULES_TEXT.match(text) or _TREE_JSON.match(text):
        return OutputKind.EXPORT
    for delimiter in ",;":
        header = next(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), [])
        if is_scored_header(header):
            return OutputKind.SCORED_TABLE
        if header[: len(_RULES_CSV_COLUMNS)] == _RULES_CSV_COLUMNS:
            return OutputKind.EXPORT
    return None


def _read_workbook_header(archive: zipfile.ZipFile) -> list[str]:
    """Return the first row's text cells. The table reader would load the whole sheet."""
    with archive.open("xl/worksheets/sheet1.xml") as stream:
        (row,) = _parse_elements(stream, "row", 1)
    cells = [(cell.get("t") == "s", "".join(cell.itertext())) for cell in row]
    shared_strings = []
    if indices := [int(text) for is_shared, text in cells if is_shared]:
        with archive.open("xl/sharedStrings.xml") as stream:
            shared_strings = _parse_elements(stream, "si", max(indices) + 1)
    return [
        "".join(shared_strings[int(text)].itertext()) if is_shared else text
        for is_shared, text in cells
        if text
    ]


def _parse_elements(stream: IO[bytes], tag: str, max_count: int) -> list[ElementTree.Element]:
    elements = (element for _event, element in ElementTree.iterparse(stream))
    return list(
        islice((element for element in elements if element.tag.endswith("}" + tag)), max_count)
    )
