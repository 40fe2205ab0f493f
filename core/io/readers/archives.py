"""In-memory extraction of the single table in a .zip, .gz or .tgz file."""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile

from core.errors import UserError
from core.findings import Finding
from core.i18n import _
from core.io import size_limits
from core.io.parse_messages import format_examples, quote_text
from core.progress import Progress

ZIP_SIGNATURE = b"PK\x03\x04"
_GZIP_SIGNATURE = b"\x1f\x8b"
_WORKBOOK_MEMBERS = frozenset({"[Content_Types].xml", "mimetype", "content.xml", "xl/workbook.xml"})
_SYSTEM_FILE = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|~\$)")
_DOCUMENTATION = re.compile(r"(read[-_ ]?me|licen[cs]e|citation|说明).*\.(txt|html?)$", re.I)
_BLOCK_SIZE = 2**22


@dataclass(frozen=True)
class ArchiveMember:
    """The name and content of a table file, with the findings about its extraction."""

    name: str
    """The file name, without directories."""
    data: bytes
    findings: tuple[Finding, ...] = ()
    catalog: bytes | None = None
    """The .sas7bcat file of the same name, if there is one."""


def unpack_table(
    name: str, data: bytes, suffixes: Collection[str], progress: Progress
) -> ArchiveMember | None:
    """Return the member with one of `suffixes`, or None if `data` is no archive."""
    try:
        if data.startswith(_GZIP_SIGNATURE):
            return _unpack_gzip(name, data, suffixes, progress)
        if data.startswith(ZIP_SIGNATURE):
            return _unpack_zip(name, data, suffixes)
    except NotImplementedError:
        message = _("{file} is compressed in a way that Branchwise cannot read. Unpack it first.")
        raise UserError(message.format(file=name)) from None
    except (BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, ValueError):
        message = _("{file} is damaged or incomplete. Try saving or downloading it again.")
        raise UserError(message.format(file=name)) from None
    return None


def _unpack_zip(name: str, data: bytes, suffixes: Collection[str]) -> ArchiveMember | None:
    with ZipFile(io.BytesIO(data)) as archive:
        paths = [info.filename for info in archive.infolist() if not info.is_dir()]
        if _WORKBOOK_MEMBERS.intersection(paths):
            return None
        path, findings = _select_member(name, paths, suffixes)
        catalog_path = str(PurePosixPath(path).with_suffix(".sas7bcat"))
        members = [
            archive.getinfo(member_path)
            for member_path in (path, catalog_path)
            if member_path in paths
        ]
        if any(info.flag_bits & 1 for info in members):
            message = _("{file} is protected by a password. Unpack it first.")
            raise UserError(message.format(file=name))
        size_limits.check_file_size(name, sum(info.file_size for info in members))
        # A bounded read, because a damaged member can unpack to more than it declares.
        contents = [archive.open(info).read(info.file_size + 1) for info in members]
    return ArchiveMember(PurePosixPath(path).name, contents[0], findings, *contents[1:])


def _unpack_gzip(
    name: str, data: bytes, suffixes: Collection[str], progress: Progress
) -> ArchiveMember:
    buffer = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as stream:
        while block := stream.read(_BLOCK_SIZE):
            progress.check_cancelled()
            buffer.write(block)
            size_limits.check_unpacked_size(name, buffer.tell())
    if buffer.getvalue()[257:262] != b"ustar":
        return ArchiveMember(re.sub(r"(?i)\.gz$", "", name), buffer.getvalue())
    buffer.seek(0)
    with tarfile.open(fileobj=buffer) as archive:
        members = {info.name: info for info in archive if info.isfile()}
        path, findings = _select_member(name, list(members), suffixes)
        size_limits.check_file_size(name, members[path].size)
        member = archive.extractfile(members[path])
        assert member is not None
        return ArchiveMember(PurePosixPath(path).name, member.read(), findings)


def _select_member(
    name: str, paths: Sequence[str], suffixes: Collection[str]
) -> tuple[str, tuple[Finding, ...]]:
    paths = [path for path in paths if not _SYSTEM_FILE.search(path)]
    table_paths = [path for path in paths if PurePosixPath(path).suffix.lower() in suffixes]
    table_paths = [path for path in table_paths if not _DOCUMENTATION.search(path)] or table_paths
    if not table_paths and len(paths) == 1 and not PurePosixPath(paths[0]).suffix:
        table_paths = list(paths)
    if not table_paths:
        message = _("{file} holds no table in a format that Branchwise reads.")
        raise UserError(message.format(file=name))
    if len(table_paths) > 1:
        message = _("{file} holds several tables: {tables}. Unpack it, and open one of them.")
        table_list = format_examples([quote_text(path) for path in table_paths], max_count=10)
        raise UserError(message.format(file=name, tables=table_list))
    other_paths = [quote_text(path) for path in paths if path != table_paths[0]]
    if not other_paths:
        return table_paths[0], ()
    message = _("The file “{member}” is read. The archive also has {others}.")
    text = message.format(member=table_paths[0], others=format_examples(other_paths))
    return table_paths[0], (Finding("archive", None, text),)
