import ast

import pytest
from PySide6.QtGui import QImageReader

from core.paths import RESOURCES_DIRECTORY
from tools.packaging import excludes, icons, notices


@pytest.mark.parametrize(
    ("write_icon", "name", "expected_sizes"),
    [(icons.write_ico, "a.ico", {16, 32, 48, 256}), (icons.write_icns, "a.icns", {32, 512, 1024})],
)
def test_the_icons_can_be_read_at_the_sizes_that_each_system_shows(
    qapp, tmp_path, write_icon, name, expected_sizes
):
    reader, actual_sizes = QImageReader(str(write_icon(tmp_path / name))), set()
    for index in range(reader.imageCount()):
        reader.jumpToImage(index)
        actual_sizes.add(reader.read().width())
    assert expected_sizes <= actual_sizes


def test_the_notices_hold_the_licences_of_the_libraries_and_of_qt(tmp_path):
    text = notices.write_notices(tmp_path / "notices.txt", []).read_text(encoding="utf-8")
    for expected in (
        "The scikit-learn developers",
        "GNU LESSER GENERAL PUBLIC LICENSE",
        "llvmlite",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("PySide6\\plugins\\platforms\\qwindows.dll", True),
        ("PySide6/Qt/plugins/platforms/libqcocoa.dylib", True),
        ("PySide6/Qt/plugins/imageformats/libqsvg.so", True),
        ("PySide6/Qt/translations/qtbase_zh_CN.qm", True),
        ("PySide6/Qt/lib/QtDBus.framework/Versions/A/QtDBus", True),
        ("pyarrow/libarrow.so.2700", True),
        ("pyarrow/libarrow_substrait.2700.dylib", True),
        ("PySide6/Qt/translations/qtbase_de.qm", False),
        ("PySide6\\opengl32sw.dll", False),
        ("pyarrow\\arrow_flight.dll", False),
    ],
)
def test_excludes_keep_the_files_that_each_platform_needs(path, expected):
    assert excludes.is_needed(path) == expected


def test_no_imported_module_is_excluded():
    imported_names = set()
    for package in ("core", "gui"):
        for path in (RESOURCES_DIRECTORY.parent / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    imported_names |= {f"{prefix}{name.name}." for name in node.names}
    excluded_prefixes = tuple(
        f"{module}." for module in excludes.EXCLUDED_MODULES + excludes.WINDOWS_EXCLUDED_MODULES
    )
    assert not [name for name in imported_names if name.startswith(excluded_prefixes)]
