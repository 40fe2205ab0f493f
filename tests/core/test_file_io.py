import errno
import math
import os
import sys
import time
from pathlib import Path

import pytest

from core import file_io, paths
from core.errors import CancelledError, UserError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")


@pytest.fixture
def existing_path(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    return path


def test_existing_file_is_unchanged_until_the_write_completes(existing_path):
    with file_io.open_atomic_writer(existing_path) as stream:
        stream.write(b"new")
        stream.flush()
        assert existing_path.read_text() == "old"
    assert existing_path.read_text() == "new"
    assert list(existing_path.parent.iterdir()) == [existing_path]


def test_cancelled_writing_leaves_only_the_old_file(existing_path):
    with pytest.raises(CancelledError), file_io.open_atomic_writer(existing_path) as stream:
        stream.write(b"half")
        raise CancelledError
    assert existing_path.read_text() == "old"
    assert list(existing_path.parent.iterdir()) == [existing_path]


@pytest.mark.parametrize(
    ("error_code", "message"),
    [(errno.ENOSPC, "disk is full"), (errno.EACCES, "another program"), (errno.EIO, "broken")],
)
def test_error_during_fsync_is_reported(existing_path, monkeypatch, error_code, message):
    def fail_fsync(_descriptor):
        raise OSError(error_code, "broken")

    monkeypatch.setattr(os, "fsync", fail_fsync)
    with pytest.raises(UserError, match=f"a.txt.*{message}"):
        file_io.write_text(existing_path, "new")
    assert existing_path.read_text() == "old"
    assert list(existing_path.parent.iterdir()) == [existing_path]


def test_unwritable_path_is_rejected_with_its_cause(existing_path, monkeypatch):
    with pytest.raises(UserError, match="no folder"):
        file_io.write_text(existing_path.parent / "absent" / "b.txt", "")
    with pytest.raises(UserError, match="is a folder"):
        file_io.write_text(existing_path.parent, "")
    with pytest.raises(UserError, match="not saved"):
        file_io.write_text(existing_path.parent / ("long" * 100), "")
    monkeypatch.setattr(os, "access", lambda *_args: False)
    with pytest.raises(UserError, match=r"a\.txt is read-only"):
        file_io.write_text(existing_path, "")
    with pytest.raises(UserError, match=r"folder .* is read-only"):
        file_io.write_text(existing_path.parent / "b.txt", "")


@posix_only
def test_input_file_is_recognized_through_a_symlink(existing_path):
    link = existing_path.parent / "link.txt"
    link.symlink_to(existing_path)
    with pytest.raises(UserError, match="never written over"):
        file_io.check_writable(link, None, existing_path)


@posix_only
def test_a_private_file_stays_private_and_a_link_stays_a_link(existing_path):
    existing_path.chmod(0o600)
    link = existing_path.parent / "link.txt"
    link.symlink_to(existing_path)
    file_io.write_text(link, "new")
    assert link.is_symlink() and existing_path.read_text() == "new"
    assert existing_path.stat().st_mode & 0o777 == 0o600


def test_stale_temporary_file_is_removed_after_a_day(existing_path):
    stale, fresh = (existing_path.parent / f".branchwise-{name}.part" for name in ("a", "b"))
    stale.touch()
    fresh.touch()
    os.utime(stale, (time.time() - 2 * 86_400,) * 2)
    file_io.write_text(existing_path, "new")
    assert fresh.exists() and not stale.exists()


@pytest.fixture
def fail_replace(monkeypatch):
    """Make the next `failure_count` renames fail, and return the list of attempts."""
    replace, attempts = Path.replace, []
    monkeypatch.setattr(file_io, "REPLACE_TIMEOUT_SECONDS", 0.5)

    def install(failure_count, error_code=errno.EACCES):
        def replace_or_fail(source, target):
            attempts.append(target)
            if len(attempts) <= failure_count:
                raise OSError(error_code, os.strerror(error_code))
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", replace_or_fail)
        return attempts

    return install


def read_directory(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def test_briefly_locked_file_is_replaced(existing_path, fail_replace):
    fail_replace(2)
    file_io.write_text(existing_path, "new")
    assert read_directory(existing_path.parent) == {"a.txt": "new"}


def test_permanently_locked_file_keeps_both_versions(existing_path, fail_replace):
    existing_path.with_name("a (2).txt").write_text("unrelated")
    fail_replace(math.inf)
    with pytest.raises(UserError, match=r"a\.txt.*a \(3\)\.txt"):
        file_io.write_text(existing_path, "new")
    expected = {"a.txt": "old", "a (2).txt": "unrelated", "a (3).txt": "new"}
    assert read_directory(existing_path.parent) == expected


@posix_only
def test_copy_beside_locked_private_file_is_private(existing_path, fail_replace):
    existing_path.chmod(0o600)
    fail_replace(math.inf)
    with pytest.raises(UserError):
        file_io.write_text(existing_path, "new")
    assert existing_path.with_name("a (2).txt").stat().st_mode & 0o777 == 0o600


def test_locked_recovery_file_leaves_no_copy(fail_replace):
    paths.get_data_directory().mkdir()
    fail_replace(math.inf)
    with pytest.raises(UserError):
        file_io.write_text(paths.get_data_directory() / "a.txt", "new")
    assert read_directory(paths.get_data_directory()) == {}


def test_error_other_than_lock_is_not_retried(existing_path, fail_replace):
    attempts = fail_replace(math.inf, errno.EIO)
    with pytest.raises(UserError):
        file_io.write_text(existing_path, "new")
    assert len(attempts) == 1
