"""Collects the licenses of all bundled components in one text file."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Sequence
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

_PACKAGING_DIRECTORY = Path(__file__).parent
_LICENSE_FILE = re.compile("licen[sc]e|copying|notice", re.IGNORECASE)
_PREAMBLE = """Branchwise is built on the programs below, each under its own licence.

Qt and PySide6 are used unchanged under the GNU LGPL version 3, which stands at the end of this
file. Their libraries are separate files in the PySide6 folder, and you may replace them. Their
source code is at https://download.qt.io/archive/qt/ and
https://download.qt.io/official_releases/QtForPython/. The section Qt-third-party lists the code
that Qt itself includes. Portions of this software are copyright The FreeType Project
(www.freetype.org), and it is based in part on the work of the Independent JPEG Group. On Linux, Qt
comes with ICU, copyright Unicode, Inc., under the Unicode licence in that section.

GNU libiconv, copyright Free Software Foundation, Inc., is used under the GNU LGPL version 2.1,
which stands at the end of this file. It is linked into the extension modules of pyreadstat on
Windows, and of lxml where that is listed below. Those modules are separate files, and you may
replace them with builds of your own. The source code of libiconv is at
https://ftp.gnu.org/gnu/libiconv/. The same modules include zlib, copyright Jean-loup Gailly and
Mark Adler, whose licence is in the section Qt-third-party."""


def find_dependencies() -> list[Distribution]:
    """Return the project's direct and transitive dependencies on this platform."""
    project = tomllib.loads(
        (_PACKAGING_DIRECTORY.parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    )
    return resolve_distributions(project["project"]["dependencies"])


def resolve_distributions(requirements: Sequence[str]) -> list[Distribution]:
    """Return the installed distributions that `requirements` need, including through extras."""
    pending = [(text, "") for text in requirements]
    visited: set[tuple[str, str]] = set()
    distributions = {}
    while pending:
        text, parent_extra = pending.pop()
        requirement = Requirement(text)
        if requirement.marker is None or requirement.marker.evaluate({"extra": parent_extra}):
            library = distribution(requirement.name)
            distributions[library.name] = library
            for extra in ("", *requirement.extras):
                if (library.name, extra) not in visited:
                    visited.add((library.name, extra))
                    pending += [(dependency, extra) for dependency in library.requires or []]
    return [distributions[name] for name in sorted(distributions, key=str.lower)]


def write_notices(path: Path, binaries: Sequence[str]) -> Path:
    """Write the licenses of Python, the dependencies and `binaries` to `path`, and return
    `path`.
    """
    sections = [
        _PREAMBLE,
        _format_section(f"Python {sys.version.split()[0]}", _read_python_license()),
    ]
    for library in find_dependencies():
        declared_license = (
            library.metadata.json.get("license_expression") or library.metadata["License"]
        )
        files = [
            Path(str(file.locate()))
            for file in library.files or ()
            if _LICENSE_FILE.search(file.name) or ".dist-info/licenses/" in file.as_posix()
            if not file.suffix.startswith(".py")
        ]
        texts = [file.read_text(encoding="utf-8", errors="replace") for file in files]
        sections.append(
            _format_section(
                f"{library.name} {library.version}", *(texts or [str(declared_license)])
            )
        )
    for file in _find_system_licenses(binaries):
        sections.append(
            _format_section(file.parent.name, file.read_text(encoding="utf-8", errors="replace"))
        )
    for file in sorted((_PACKAGING_DIRECTORY / "licences").iterdir(), reverse=True):
        sections.append(_format_section(file.stem, file.read_text(encoding="utf-8")))
    path.write_text("\n\n".join(sections), encoding="utf-8")
    return path


def _find_system_licenses(binaries: Sequence[str]) -> list[Path]:
    """Return the copyright files of the Debian or Ubuntu packages that provide `binaries`."""
    patterns = [
        f"*/{Path(path).name}" for path in binaries if path.startswith(("/lib", "/usr/lib"))
    ]
    if not patterns or not shutil.which("dpkg"):
        return []
    search_output = subprocess.run(
        ["dpkg", "--search", *patterns], capture_output=True, text=True
    ).stdout
    packages = {line.partition(":")[0] for line in search_output.splitlines()}
    files = (Path("/usr/share/doc", package, "copyright") for package in sorted(packages))
    return [file for file in files if file.exists()]


def _read_python_license() -> str:
    directories = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    files = [file for directory in directories for file in directory.glob("LICENSE*.txt")]
    return files[0].read_text(encoding="utf-8") if files else "PSF-2.0"


def _format_section(title: str, *texts: str) -> str:
    return "\n\n".join([f"{'=' * 79}\n{title}\n{'=' * 79}", *texts])
