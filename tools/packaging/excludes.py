"""The modules and files that PyInstaller would collect but the program never loads."""

import re
import subprocess
from pathlib import Path

EXCLUDED_MODULES = [
    # Development tools, which the libraries import only to test themselves.
    *("hypothesis", "mypy", "openpyxl", "pygments", "pytest", "_pytest", "rich", "setuptools"),
    *("tkinter", "pydoc_data", "readline", "curses", "lib2to3", "babel.messages.frontend"),
    # Arrow's network clients, which pyarrow.fs imports only if they are available.
    *(f"pyarrow.{name}" for name in ("flight", "_flight", "_s3fs", "_gcsfs", "_azurefs", "_hdfs")),
    *(f"pyarrow.{name}" for name in ("substrait", "_substrait", "orc", "_orc", "cuda", "tests")),
    *("pyarrow._dataset_orc", "pyarrow._pyarrow_cpp_tests"),
    *("PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick", "PySide6.QtDBus"),
    *("scipy.signal", "scipy.io._fast_matrix_market._fmm_core"),
    *("pyqtgraph.examples", "pyqtgraph.opengl", "pyqtgraph.jupyter"),
    # Numba's parallel backends need libraries that are absent. Tree traversal uses plain threads.
    *("numba.np.ufunc.tbbpool", "numba.np.ufunc.omppool"),
]
WINDOWS_EXCLUDED_MODULES = ["ssl", "_ssl", "_hashlib"]
"""OpenSSL, excluded where size matters most. Elsewhere Arrow imports it to find certificates."""

_EXCLUDED_FILES = re.compile(
    "|".join(
        [
            r"^pyarrow/(include|includes|src|tests)/",
            r"(^|/)(lib)?arrow_(python_)?(flight|s3|gcs|azure)",
            r"^pyarrow/lib\w+\.so(\.\d+\.\d+\.\d+)?$",
            r"\.(pyx|pxd|pxi|pyi|tp|h|hpp|c|cc|cpp|lib|a)$",
            r"^babel/locale-data/(?!(root|en|en_US|en_US_POSIX|zh|zh_Hans|zh_Hans_CN)\.dat)",
            # Windows 10 and later have these.
            r"^(api-ms-win-|ucrtbase\.dll)",
            r"^sklearn/datasets/(images|tests)/",
            r"^pyqtgraph/(colors/maps|icons/peegee|examples)/",
            r"^PySide6/.*translations/(?!qtbase_zh_CN)",
            r"^PySide6/.*plugins/(egldeviceintegrations|generic|networkinformation|tls)/",
            r"^PySide6/.*plugins/imageformats/(?!(lib)?q(svg|ico|icns)\.)",
            r"^PySide6/.*plugins/platforms/(lib)?q(eglfs|linuxfb|minimal|vkkhr|vnc|direct2d)",
            r"^PySide6/.*(virtualkeyboard|qgtk3|opengl32sw)",
            r"(^|/)(lib)?Qt6?(Network|Qml|Quick|Pdf|VirtualKeyboard|EglFS|EglFs)",
            # Only Qt's GTK theme, which is excluded above, links to these.
            r"^lib(gtk-3|gdk-3|gdk_pixbuf|cairo|pango|atk|atspi|epoxy)",
            r"^lib(harfbuzz|graphite2|pixman|thai|datrie|fribidi|jpeg)",
            # Only Qt's network module links to these.
            r"^lib(gssapi_krb5|krb5|k5crypto|com_err|keyutils)",
        ]
    )
)


def strip_symbols(directory: Path) -> None:
    """Strip the largest libraries only, because `strip` can corrupt those that a wheel patched."""
    for pattern in ("libpython3*.so*", "libllvmlite.so", "lib-dynload/*.so"):
        for file in directory.rglob(pattern):
            subprocess.run(["strip", "--strip-unneeded", file], check=True)


def is_needed(bundle_path: str) -> bool:
    """Return whether the file at `bundle_path`, relative to the bundle, must be shipped."""
    return not _EXCLUDED_FILES.search(bundle_path.replace("\\", "/"))
