"""The zip archive of a project file: JSON documents, and the arrays and cells they refer to."""

import json
import math
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa

from core.i18n import _
from core.io.size_limits import MAX_ROW_COUNT
from core.models.tree.ensemble import NODE
from core.parallel import CPU_COUNT, map_parallel
from core.progress import Progress

ArrayPayload: TypeAlias = np.ndarray | pa.Array | pa.ChunkedArray

MAX_DOCUMENT_BYTES = 1_000_000_000
MAX_UNCOMPRESSED_BYTES = 16_000_000_000
_DTYPES: dict[str, np.dtype[Any]] = {"node": NODE} | {
    name: np.dtype(name).newbyteorder("<")
    for name in ("bool", "float32", "float64", "int8", "int16", "int32", "int64", "uint8")
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_MAX_COMPRESSION_RATIO = 40_000
"""Zstandard cannot exceed this ratio, so a member that declares a higher one is corrupt."""


class CorruptFileError(Exception):
    """The file's content violates its format."""


class FileTooLargeError(Exception):
    """The file's uncompressed content exceeds a size limit."""


def require_valid(condition: object, message: str) -> None:
    """Raise `CorruptFileError` with `message` if `condition` is false."""
    if not condition:
        raise CorruptFileError(message)


class ArchiveWriter:
    """Collects payloads and writes the archive, with one member per distinct payload object."""

    def __init__(self) -> None:
        self.members: dict[str, ArrayPayload] = {}
        self._entries: dict[int, dict[str, Any]] = {}

    def add_payload(self, payload: ArrayPayload) -> dict[str, Any]:
        """Register an array or a column of cells, and return its JSON reference."""
        if id(payload) not in self._entries:
            entry: dict[str, Any]
            if isinstance(payload, np.ndarray):
                name = f"arrays/{len(self.members)}.zst"
                entry = {
                    "member": name,
                    "of": _DTYPE_NAMES[payload.dtype],
                    "shape": list(payload.shape),
                }
            else:
                name = f"cells/{len(self.members)}.parquet"
                entry = {"member": name}
            self.members[name], self._entries[id(payload)] = payload, entry
        return self._entries[id(payload)]

    def write_archive(
        self, stream: BinaryIO, documents: Mapping[str, object], progress: Progress
    ) -> None:
        """Write `documents`, keyed by member name, and the registered payloads to `stream`."""
        with zipfile.ZipFile(stream, "w") as archive:
            for name, document in documents.items():
                text = json.dumps(document, allow_nan=False, separators=(",", ":"))
                if len(text) > MAX_DOCUMENT_BYTES:
                    raise FileTooLargeError(
                        f"{name} has {len(text)} bytes, which exceeds {MAX_DOCUMENT_BYTES=}"
                    )
                archive.writestr(name, text, zipfile.ZIP_DEFLATED, compresslevel=1)
            payload_bytes = sum(payload.nbytes for payload in self.members.values())
            if payload_bytes > MAX_UNCOMPRESSED_BYTES / 2:
                raise FileTooLargeError(
                    f"{payload_bytes=} exceeds half of {MAX_UNCOMPRESSED_BYTES=}"
                )
            for names in progress.track_items(self._make_batches(), _("Saving")):
                buffers = map_parallel(_compress_payload, [self.members[name] for name in names])
                for name, data in zip(names, buffers, strict=True):
                    archive.writestr(name, memoryview(data))

    def _make_batches(self) -> list[list[str]]:
        """Group the member names into batches that occupy all cores but bound memory use."""
        batches: list[list[str]] = []
        batch_bytes = math.inf
        for name, payload in self.members.items():
            if batch_bytes > CPU_COUNT * 16_000_000:
                batches.append([])
                batch_bytes = 0
            batches[-1].append(name)
            batch_bytes += payload.nbytes
        return batches


def _compress_payload(payload: ArrayPayload) -> pa.Buffer:
    if isinstance(payload, np.ndarray):
        return pa.Codec("zstd", 1).compress(
            np.ascontiguousarray(payload).reshape(-1).view(np.uint8)
        )
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table({"cells": payload}),
        sink,
        compression="zstd",
        compression_level=1,
        use_dictionary=False,
        write_statistics=False,
    )
    return sink.getvalue()


class ArchiveReader:
    """Reads documents and payloads, checking each declared size before decompressing."""

    def __init__(self, archive: zipfile.ZipFile, progress: Progress) -> None:
        self._archive, self._progress = archive, progress
        self._payload_cache: dict[str, ArrayPayload] = {}
        self._total_bytes = 0

    def read_document(self, name: str) -> Any:
        """Return the parsed JSON of the member `name`."""
        if (file_size := self._archive.getinfo(name).file_size) > MAX_DOCUMENT_BYTES:
            raise FileTooLargeError(f"{name}: {file_size=} exceeds {MAX_DOCUMENT_BYTES=}")
        return json.loads(self._archive.read(name))

    def read_payload(self, entry: Mapping[str, Any]) -> ArrayPayload:
        """Return the array or the cells that the JSON reference `entry` names, cached by member."""
        name = entry["member"]
        if name not in self._payload_cache:
            self._progress.report_fraction(
                len(self._payload_cache) / len(self._archive.filelist), _("Opening")
            )
            compress_type = self._archive.getinfo(name).compress_type
            require_valid(
                compress_type == zipfile.ZIP_STORED,
                f"{name}: compress_type must be ZIP_STORED, got {compress_type}",
            )
            data = self._archive.read(name)
            self._payload_cache[name] = (
                self._read_array(entry, data) if "of" in entry else self._read_cells(data)
            )
        return self._payload_cache[name]

    def _read_array(self, entry: Mapping[str, Any], data: bytes) -> np.ndarray:
        dtype, shape = _DTYPES[entry["of"]], entry["shape"]
        require_valid(
            all(type(dimension) is int and dimension >= 0 for dimension in shape),
            f"shape must contain non-negative integers, got {shape}",
        )
        size = self._reserve_bytes(math.prod(shape) * dtype.itemsize, data)
        return np.frombuffer(pa.Codec("zstd").decompress(data, size), dtype).reshape(shape)

    def _read_cells(self, data: bytes) -> pa.ChunkedArray:
        import pyarrow.parquet as pq

        parquet_file = pq.ParquetFile(pa.BufferReader(data))
        row_groups = [
            parquet_file.metadata.row_group(index) for index in range(parquet_file.num_row_groups)
        ]
        column_types = parquet_file.schema_arrow.types
        require_valid(
            column_types in ([pa.string()], [pa.large_string()]),
            f"cells must be one string column, got {column_types}",
        )
        # Dictionary encoding could repeat one long cell indefinitely, and hide the decoded size.
        encodings = {encoding for group in row_groups for encoding in group.column(0).encodings}
        require_valid(
            encodings <= {"PLAIN", "RLE"}, f"cell encodings must be PLAIN or RLE, got {encodings}"
        )
        if (row_count := parquet_file.metadata.num_rows) > 2 * MAX_ROW_COUNT:
            raise FileTooLargeError(f"{row_count=} exceeds twice {MAX_ROW_COUNT=}")
        self._reserve_bytes(sum(group.total_byte_size for group in row_groups), data)
        cells = parquet_file.read(use_threads=False).column(0)
        cells.validate(full=True)
        require_valid(not cells.null_count, f"cells.null_count must be 0, got {cells.null_count}")
        return cells

    def _reserve_bytes(self, uncompressed_size: int, compressed_data: bytes) -> int:
        """Add `uncompressed_size` to the archive total, check both size limits, and return it."""
        self._total_bytes += uncompressed_size
        if self._total_bytes > MAX_UNCOMPRESSED_BYTES:
            raise FileTooLargeError(
                f"total_bytes={self._total_bytes} exceeds {MAX_UNCOMPRESSED_BYTES=}"
            )
        require_valid(
            uncompressed_size <= _MAX_COMPRESSION_RATIO * len(compressed_data),
            f"{uncompressed_size=} exceeds {_MAX_COMPRESSION_RATIO} times"
            f" compressed_size={len(compressed_data)}",
        )
        return uncompressed_size
