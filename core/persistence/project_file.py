"""Saves and loads `.branchwise` files, which hold either a project or only a model."""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from core import __version__
from core.errors import UserError
from core.file_io import make_read_error, open_atomic_writer
from core.formatting import format_count
from core.i18n import _
from core.models.model import Model
from core.output_kinds import MANIFEST_MEMBER
from core.persistence.archive import (
    MAX_UNCOMPRESSED_BYTES,
    ArchiveReader,
    ArchiveWriter,
    CorruptFileError,
    FileTooLargeError,
    require_valid,
)
from core.persistence.migrations import migrate_document, migrate_project
from core.persistence.serializer import Deserializer, serialize_object
from core.persistence.validation import validate_predictor, validate_project
from core.prediction.predictor import Predictor
from core.progress import NULL_PROGRESS, Progress
from core.project.project import Project

FORMAT_VERSION = 2

_MANIFEST_MEMBER, _MODEL_MEMBER, _PROJECT_MEMBER = MANIFEST_MEMBER, "model.json", "project.json"
_CORRUPTION_ERRORS = (
    *(CorruptFileError, zipfile.BadZipFile, zlib.error, struct.error, pa.ArrowException),
    *(EOFError, OSError, ValueError, TypeError, LookupError, ArithmeticError, AttributeError),
    *(RuntimeError, UserError),
)


def save_project(
    project: Project, path: Path | str, progress: Progress = NULL_PROGRESS, is_private: bool = False
) -> None:
    """Write `project` to `path` atomically. Table paths keep their directories if `is_private`.

    The selected model is also stored separately, so that prediction need not load the data.
    """
    model_members = {} if project.run is None else {_MODEL_MEMBER: Predictor.from_project(project)}
    _write_archive(
        {**model_members, _PROJECT_MEMBER: project.store_decision_rules()},
        Path(path),
        progress,
        is_private,
    )


def save_model(predictor: Predictor, path: Path | str, progress: Progress = NULL_PROGRESS) -> None:
    """Write a model-only file. Raise `UserError` if the model contains training rows."""
    if reason := get_model_only_error(predictor.model):
        raise UserError(reason)
    _write_archive({_MODEL_MEMBER: predictor}, Path(path), progress)


def get_model_only_error(model: Model) -> str | None:
    """Return the reason why `model` cannot be saved without data, or None if it can."""
    if model.raw_model.contains_training_rows:
        return _(
            "A support vector machine is made of training rows, so it cannot be saved without"
            " data. Choose another model, or save the whole project."
        )
    return None


def load_project_or_predictor(
    path: Path | str, progress: Progress = NULL_PROGRESS
) -> Project | Predictor:
    """Return the validated and migrated project, or the predictor of a model-only file."""
    with _open_archive(Path(path), progress) as (archive, reader):
        if _PROJECT_MEMBER not in archive.namelist():
            return _read_predictor(reader)
        deserializer = Deserializer(reader.read_payload, directory=Path(path).absolute().parent)
        file_format = reader.read_document(_MANIFEST_MEMBER)["format"]
        document = migrate_document(reader.read_document(_PROJECT_MEMBER), file_format)
        project: Project = deserializer.build_value(document, Project)
        validate_project(project)
        return migrate_project(project, file_format)


def load_project(path: Path | str, progress: Progress = NULL_PROGRESS) -> Project:
    """Return the project at `path`. Raise `UserError` for a model-only file."""
    loaded = load_project_or_predictor(path, progress)
    if isinstance(loaded, Predictor):
        message = _("{file} holds a model without its data, and this needs the whole project.")
        raise UserError(message.format(file=Path(path).name))
    return loaded


def load_predictor(
    path: Path | str, model_name: str | None = None, progress: Progress = NULL_PROGRESS
) -> Predictor:
    """Return the predictor `model_name` from a project file or a model-only file.

    By default, return the model that was selected when the file was saved.
    """
    with _open_archive(Path(path), progress) as (archive, reader):
        stored_predictor = _read_predictor(reader) if _MODEL_MEMBER in archive.namelist() else None
        has_project = _PROJECT_MEMBER in archive.namelist()
        corrupt_member = archive.testzip()
        require_valid(corrupt_member is None, f"member {corrupt_member!r} has an invalid checksum")
    if stored_predictor is not None and model_name in (None, stored_predictor.name):
        return stored_predictor
    if stored_predictor is not None and not has_project:
        message = _("{file} holds only the model “{name}”.")
        raise UserError(message.format(file=Path(path).name, name=stored_predictor.name))
    return Predictor.from_project(load_project(path, progress).select_model(model_name))


def _read_predictor(reader: ArchiveReader) -> Predictor:
    predictor: Predictor = Deserializer(reader.read_payload).build_value(
        reader.read_document(_MODEL_MEMBER), Predictor
    )
    validate_predictor(predictor)
    return predictor


def _write_archive(
    roots: Mapping[str, Project | Predictor],
    path: Path,
    progress: Progress,
    is_private: bool = False,
) -> None:
    writer = ArchiveWriter()
    documents = {
        name: serialize_object(root, writer.add_payload, is_private) for name, root in roots.items()
    }
    # Deserialize first, so that an unloadable value fails before the existing file is replaced.
    for name, root in roots.items():
        deserializer = Deserializer(
            lambda entry: writer.members[entry["member"]], computes_features=False
        )
        deserializer.build_value(documents[name], type(root))
    content_type = "project" if _PROJECT_MEMBER in roots else "model"
    manifest = {"format": FORMAT_VERSION, "holds": content_type, "written_by": __version__}
    try:
        with open_atomic_writer(path) as stream:
            writer.write_archive(stream, {_MANIFEST_MEMBER: manifest, **documents}, progress)
    except FileTooLargeError:
        raise _make_size_error(path) from None


@contextmanager
def _open_archive(
    path: Path, progress: Progress
) -> Iterator[tuple[zipfile.ZipFile, ArchiveReader]]:
    """Yield the archive and its reader after checking the manifest. Load errors become
    `UserError`.
    """
    try:
        stream = path.open("rb")
    except OSError as error:
        raise make_read_error(path, error) from None
    with stream:
        with _translate_load_errors(path):
            # The first member's name is at the start, so a truncated file is still recognized.
            has_manifest = _MANIFEST_MEMBER.encode() in stream.read(100) or (
                zipfile.is_zipfile(stream)
                and _MANIFEST_MEMBER in zipfile.ZipFile(stream).namelist()
            )
        if not has_manifest:
            message = _("{file} is not a Branchwise project, or is damaged from its very start.")
            raise UserError(message.format(file=path.name))
        with _translate_load_errors(path):
            archive = zipfile.ZipFile(stream)
            total_bytes = sum(member.file_size for member in archive.filelist)
            if total_bytes > MAX_UNCOMPRESSED_BYTES:
                raise FileTooLargeError(f"{total_bytes=} exceeds {MAX_UNCOMPRESSED_BYTES=}")
            reader = ArchiveReader(archive, progress)
            manifest = reader.read_document(_MANIFEST_MEMBER)
            file_format = manifest["format"]
            is_newer = file_format > FORMAT_VERSION
            release = str(manifest.get("written_by", "?"))[:20]
            if not is_newer:
                member = {"project": _PROJECT_MEMBER, "model": _MODEL_MEMBER}[manifest["holds"]]
                require_valid(
                    file_format in range(1, FORMAT_VERSION + 1),
                    f"format must be from 1 to {FORMAT_VERSION}, got {file_format!r}",
                )
                require_valid(member in archive.namelist(), f"member {member!r} is missing")
        if is_newer:
            raise _make_version_error(path, release)
        with _translate_load_errors(path, release):
            yield archive, reader


@contextmanager
def _translate_load_errors(path: Path, version: str = __version__) -> Iterator[None]:
    """Convert load errors to `UserError`. `version` is the release that wrote the file."""
    try:
        yield
    except FileTooLargeError:
        raise _make_size_error(path) from None
    except MemoryError:
        message = _("There is not enough memory to open {file}. Close other programs first.")
        raise UserError(message.format(file=path.name)) from None
    except _CORRUPTION_ERRORS as error:
        # A later release may add a field or a step type without changing the format version.
        is_schema_error = isinstance(error, CorruptFileError | KeyError)
        if is_schema_error and _parse_version(version) > _parse_version(__version__):
            raise _make_version_error(path, version) from error
        message = _(
            "{file} is damaged and cannot be opened. If it was copied or downloaded, fetch it"
            " again; otherwise use a backup."
        )
        raise UserError(message.format(file=path.name)) from error


def _parse_version(version: str) -> list[int]:
    return [int(number) for number in re.findall("[0-9]+", version)]


def _make_version_error(path: Path, version: str) -> UserError:
    message = _("{file} was saved by a newer Branchwise ({release}). Update Branchwise to open it.")
    return UserError(message.format(file=path.name, release=version))


def _make_size_error(path: Path) -> UserError:
    message = _("{file} is larger than a project may be: over {limit} GB when unpacked.")
    return UserError(
        message.format(file=path.name, limit=format_count(MAX_UNCOMPRESSED_BYTES / 2e9))
    )
