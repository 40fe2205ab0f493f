"""Converts the SVG icon to the Windows and macOS icon formats, both containers of PNGs."""

import struct
from pathlib import Path

from PySide6.QtCore import QBuffer, QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from core.paths import RESOURCES_DIRECTORY

_WINDOWS_SIZES = (16, 20, 24, 32, 40, 48, 64, 256)
_MAC_SIZES = {b"ic11": 32, b"ic12": 64, b"ic07": 128, b"ic08": 256, b"ic09": 512, b"ic10": 1024}


def render_png(size: int, margin: float = 0) -> bytes:
    """Return the icon as a square PNG of `size` pixels. `margin` is a fraction of `size`."""
    image = QImage(size, size, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    inset = size * margin
    with QPainter(image) as painter:
        target_rect = QRectF(inset, inset, size - 2 * inset, size - 2 * inset)
        QSvgRenderer(str(RESOURCES_DIRECTORY / "icons" / "branchwise.svg")).render(
            painter, target_rect
        )
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def write_ico(path: Path) -> Path:
    """Write the Windows icon to `path`, and return `path`."""
    images = [render_png(size) for size in _WINDOWS_SIZES]
    directory, offset = b"", 6 + 16 * len(images)
    for size, image in zip(_WINDOWS_SIZES, images, strict=True):
        directory += struct.pack("<4B2H2I", size % 256, size % 256, 0, 0, 1, 32, len(image), offset)
        offset += len(image)
    path.write_bytes(struct.pack("<3H", 0, 1, len(images)) + directory + b"".join(images))
    return path


def write_icns(path: Path) -> Path:
    """Write the macOS icon to `path`, and return `path`."""

    def pack_chunk(chunk_type: bytes, data: bytes) -> bytes:
        return chunk_type + struct.pack(">I", len(data) + 8) + data

    # Dock icons have a margin by convention.
    chunks = (
        pack_chunk(chunk_type, render_png(size, margin=0.07))
        for chunk_type, size in _MAC_SIZES.items()
    )
    path.write_bytes(pack_chunk(b"icns", b"".join(chunks)))
    return path
