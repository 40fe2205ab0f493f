"""Atomic file writes, and conversion of `OSError` to user-visible errors."""

import errno
import itertools
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from core import paths
from core.errors import UserError
from core.i18n import _

FileSignature = tuple[int, int]
PROJECT_SUFFIX = ".branchwise"

_TEMPORARY_NAME_PATTERN = ".branchwise-{}.part"
_STALE_AFTER_SECONDS = 24 * 3600
REPLACE_TIMEOUT_SECONDS = 3.0
_RETRY_INTERVAL_SECONDS = 0.05
_LOCK_ERRNOS = (errno.EACCES, errno.EBUSY)
"""Python maps Windows' access, sharing and lock violations to EACCES. SMB shares give EBUSY."""


@contextmanager
def open_atomic_writer(path: Path | str) -> Iterator[BinaryIO]:
    """Yield a binary stream whose contents replace `path` if the block exits without an error."""
    path = Path(path)
    check_writable(path)
    # Resolve symbolic links, so that the link's target is replaced and not the link.
    target = Path(os.path.realpath(path))
    temporary_path = target.with_name(_TEMPORARY_NAME_PATTERN.format(secrets.token_hex(6)))
    try:
        with temporary_path.open("xb") as stream:
            # Copy permissions before writing, so that private contents are never exposed.
            with suppress(OSError):
                shutil.copymode(target, temporary_path)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _commit_temporary_file(temporary_path, target)
    except OSError as error:
        raise _make_write_error(path, error) from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()
    _remove_stale_temporary_files(target.parent)


def replace_with_retry(source: Path, target: Path) -> None:
    """Rename `source` to `target`, retrying a locked file for `REPLACE_TIMEOUT_SECONDS`.

    On Windows, virus scanners and sync clients briefly open a file that has just been written.
    """
    deadline = time.monotonic() + REPLACE_TIMEOUT_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except OSError as error:
            if error.errno not in _LOCK_ERRNOS or time.monotonic() >= deadline:
                raise
        time.sleep(_RETRY_INTERVAL_SECONDS)


def _commit_temporary_file(temporary_path: Path, target: Path) -> None:
    """Replace `target`. If it stays locked, save a copy beside it and raise `UserError`.

    The copy preserves contents that may have taken hours to compute.
    """
    try:
        replace_with_retry(temporary_path, target)
    except OSError as error:
        # Recovery files are rewritten periodically, so their copies would accumulate.
        if error.errno not in _LOCK_ERRNOS or target.is_relative_to(
            paths.get_data_directory().resolve()
        ):
            raise
        message = _(
            "{file} is open in another program, so it was not written. It is unchanged, and the"
            " new version was saved as {copy}."
        )
        copy_path = _copy_to_unused_name(temporary_path, target)
        raise UserError(message.format(file=target.name, copy=copy_path.name)) from error


def _copy_to_unused_name(temporary_path: Path, target: Path) -> Path:
    """Copy rather than rename, because the lock may be on `temporary_path`."""
    candidates = (target.with_stem(f"{target.stem} ({number})") for number in itertools.count(2))
    copy_path = next(path for path in candidates if not os.path.lexists(path))
    copy_path.touch(stat.S_IMODE(temporary_path.stat().st_mode), exist_ok=False)
    try:
        shutil.copyfile(temporary_path, copy_path)
    except BaseException:
        copy_path.unlink()
        raise
    return copy_path


def write_bytes(path: Path | str, data: bytes) -> None:
    """Write `data` to `path` atomically."""
    with open_atomic_writer(path) as stream:
        stream.write(data)


def write_text(path: Path | str, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    write_bytes(path, text.encode())


def check_writable(path: Path | str, *input_paths: Path | str | None) -> None:
    """Raise `UserError` if `path` is not writable or is one of `input_paths`.

    Call this before a long computation, to fail early.
    """
    path = Path(path)
    try:
        if any(
            input_path is not None and is_same_file(path, input_path) for input_path in input_paths
        ):
            message = _("{file} is being read, so it is never written over. Choose another name.")
        elif not path.parent.is_dir():
            message = _("{file} cannot be saved, because there is no folder {folder}.")
        elif path.exists() and not path.is_file():
            message = _("{file} is a folder or a device. Give the name of a file.")
        elif path.exists() and not os.access(path, os.W_OK):
            message = _("{file} is read-only. Choose another name.")
        elif not os.access(path.parent, os.W_OK):
            message = _("{file} cannot be saved, because the folder {folder} is read-only.")
        else:
            return
    except OSError as error:
        raise _make_write_error(path, error) from error
    raise UserError(message.format(file=path.name or path, folder=path.parent.absolute()))


def is_same_file(first_path: Path | str, second_path: Path | str) -> bool:
    """Return whether both paths refer to one existing file, regardless of links or letter case."""
    try:
        return Path(first_path).samefile(second_path)
    except OSError:
        return False


def make_read_error(path: Path, error: OSError) -> UserError:
    """Return the `UserError` that describes an `error` from opening `path`."""
    if isinstance(error, FileNotFoundError):
        return UserError(_("There is no file {file}.").format(file=path))
    if isinstance(error, PermissionError):
        message = _("{file} cannot be opened. If another program has it open, close it there.")
    else:
        message = _("{file} cannot be opened: {cause}.")
    return UserError(message.format(file=path.name, cause=error.strerror or error))


def _make_write_error(path: Path, error: OSError) -> UserError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message = _(
            "{file} was not saved, because the disk is full. Free some space or choose another"
            " place. Nothing was changed."
        )
    elif error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        message = _(
            "{file} was not saved: its folder is read-only, or it is open in another program."
            " Nothing was changed."
        )
    else:
        message = _("{file} was not saved: {cause}. Nothing was changed.")
    return UserError(message.format(file=path.name, cause=error.strerror or error))


def _remove_stale_temporary_files(directory: Path) -> None:
    """Delete old temporary files in `directory`. A killed process leaves user data in them."""
    with suppress(OSError):
        for temporary_path in directory.glob(_TEMPORARY_NAME_PATTERN.format("*")):
            if time.time() - temporary_path.stat().st_mtime > _STALE_AFTER_SECONDS:
                temporary_path.unlink()


def get_file_signature(path: Path) -> FileSignature | None:
    """Return `(mtime_ns, size)` of `path` for change detection, or None if it is inaccessible."""
    try:
        stat_result = path.stat()
    except OSError:
        return None
    return stat_result.st_mtime_ns, stat_result.st_size
