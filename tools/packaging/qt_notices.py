"""Regenerates licences/Qt-third-party.txt from Qt's source archives, since its wheels have none."""

import argparse
import json
import posixpath
import re
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

OUTPUT_PATH = Path(__file__).parent / "licences" / "Qt-third-party.txt"
_UNSHIPPED_MODULES = ("qtcmake", "qtnetwork", "qtsql", "qttestlib")
_UNSHIPPED_DIRECTORY = re.compile(r"^[^/]+/(?!src/)|/testinternal/|/(android|gradle|wasm)$")
_COMPONENT_LICENSE = re.compile(r"/LICENSES/LicenseRef-(?!Qt-)")
_MAX_TEXT_SIZE = 200_000


def render_notices(archive_paths: Sequence[Path]) -> str:
    """Return each shipped component's attribution, followed by each distinct licence text."""
    files = {name: data for path in archive_paths for name, data in _read_archive(path)}
    # Distributions remove some components, such as Wintab, but keep their licences.
    licenses = {files[name]: name for name in sorted(files) if _COMPONENT_LICENSE.search(name)}
    sources = ", ".join(sorted({name.partition("/")[0] for name in files}))
    paragraphs = [f"Third-party code in Qt, as listed in {sources}."]
    for directory, component in _find_components(files):
        license_names = [
            licenses.setdefault(files[name], name)
            for name in _find_license_files(directory, component, files)
        ]
        lines = [f"{component['Name']} {component.get('Version', '')}".strip()]
        lines += _get_values(component, "Copyright")
        if copyright_file := component.get("CopyrightFile"):
            lines.append(_decode_text(files[_join_path(directory, copyright_file)]))
        lines.append(f"Licence: {component['License']}")
        paragraphs.append("\n".join([*lines, *(f"Text: {name}" for name in license_names)]))
    paragraphs += [f"--- {name} ---\n\n{_decode_text(data)}" for data, name in licenses.items()]
    return "\n\n".join(paragraphs) + "\n"


def _read_archive(path: Path) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.size <= _MAX_TEXT_SIZE and member.isfile():
                stream = archive.extractfile(member)
                assert stream is not None
                yield member.name, stream.read()


def _find_components(files: Mapping[str, bytes]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in sorted(files):
        directory, file_name = posixpath.split(name)
        if file_name == "qt_attribution.json" and not _UNSHIPPED_DIRECTORY.search(directory):
            # Some of these files have raw line breaks inside strings.
            parsed = json.loads(files[name], strict=False)
            for component in parsed if isinstance(parsed, list) else [parsed]:
                if component["QDocModule"] not in _UNSHIPPED_MODULES:
                    yield directory, component


def _find_license_files(
    directory: str, component: Mapping[str, Any], files: Mapping[str, bytes]
) -> list[str]:
    """Return the component's license files, and Qt's copy of each SPDX license that it names."""
    component_names = _get_values(component, "LicenseFile") + _get_values(component, "LicenseFiles")
    root = directory.partition("/")[0]
    identifiers = re.findall(r"[\w.+-]+", component.get("LicenseId", ""))
    spdx_names = [f"{root}/LICENSES/{identifier}.txt" for identifier in identifiers]
    return [
        *(_join_path(directory, name) for name in component_names),
        *(name for name in spdx_names if name in files),
    ]


def _get_values(component: Mapping[str, Any], key: str) -> list[str]:
    value = component.get(key, [])
    return [value] if isinstance(value, str) else value


def _join_path(directory: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(directory, name))


def _decode_text(data: bytes) -> str:
    return "\n".join(data.decode(errors="replace").splitlines()).strip("\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", nargs="+", type=Path, help="the sources of qtbase and qtsvg")
    notices = render_notices(parser.parse_args().archives)
    OUTPUT_PATH.write_text(notices, encoding="utf-8", newline="\n")
