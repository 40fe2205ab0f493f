"""Checks whether an output may replace an existing file. Every writer calls these first.

No writer replaces a source table. The CLI also replaces only an earlier output of the same kind,
whereas the GUI's file dialog has confirmed the replacement of any other file.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import UserError
from core.file_io import PROJECT_SUFFIX, check_writable, is_same_file
from core.i18n import _
from core.output_kinds import DATA_EXPORT_SUFFIXES, OutputKind, detect_output_kind

if TYPE_CHECKING:
    from core.io.table import Table


def check_command_output(path: Path, kind: OutputKind, *input_paths: Path | None) -> None:
    """Raise `UserError` unless `path` is absent, empty, or an earlier output of `kind`."""
    check_writable(path, *input_paths)
    if not path.exists() or not path.stat().st_size:
        return
    existing_kind = detect_output_kind(path)
    if existing_kind is not kind:
        raise UserError(_get_mismatch_message(kind, existing_kind).format(file=path.name))


def check_export_output(path: Path, project_path: Path) -> None:
    """Apply `check_command_output` to the formats that can hold data or a project.

    Code, reports and images are replaced regardless of their origin.
    """
    # A symbolic link is written through, so its target's format counts too.
    suffixes = {candidate_path.suffix.lower() for candidate_path in (path, _resolve_links(path))}
    if PROJECT_SUFFIX in suffixes:
        check_command_output(path, OutputKind.MODEL, project_path)
    elif len(suffixes) > 1 or not suffixes.isdisjoint(DATA_EXPORT_SUFFIXES):
        check_command_output(path, OutputKind.EXPORT, project_path)
    else:
        check_writable(path, project_path)


def check_not_source(path: Path, source_tables: Iterable["Table"]) -> None:
    """Raise `UserError` if `path` is the file of one of `source_tables`.

    A saved project records only the file's name, so a file of that name in any directory counts.
    """
    check_writable(path)
    if not path.exists():
        return
    names = {candidate_path.name.casefold() for candidate_path in (path, _resolve_links(path))}
    for table in source_tables:
        if table.path is not None and is_same_file(path, table.path):
            message = _("{file} holds this project's data, so it is never written over.")
        elif table.name.casefold() in names:
            message = _("{file} has the name of this project's data, so it is never written over.")
        else:
            continue
        raise UserError(message.format(file=path.name))


def check_not_project(path: Path) -> None:
    """Raise `UserError` if `path` is a project file.

    Model-only files have the same suffix as projects, so a file dialog cannot distinguish them.
    """
    if path.is_file() and detect_output_kind(path) is OutputKind.PROJECT:
        message = _get_mismatch_message(OutputKind.MODEL, OutputKind.PROJECT)
        raise UserError(message.format(file=path.name))


def _resolve_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _get_mismatch_message(kind: OutputKind, existing_kind: OutputKind | None) -> str:
    if existing_kind is OutputKind.PROJECT:
        return _("{file} is a project with its data, so it was not replaced. Choose another name.")
    if kind is OutputKind.PROJECT:
        return _(
            "{file} already exists and is not a project, so it was not replaced. Choose another"
            " name, or delete the file first."
        )
    if kind is OutputKind.SCORED_TABLE:
        return _(
            "{file} already exists and is not a scored file, or has had columns or sheets added,"
            " so it was not replaced. Choose another name, or delete the file first."
        )
    return _(
        "{file} already exists and is not an earlier export, so it was not replaced. Choose"
        " another name, or delete the file first."
    )
