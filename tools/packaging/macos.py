"""Keeps the macOS bundle within the oldest supported system version."""

import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from email import message_from_string
from importlib.metadata import Distribution
from pathlib import Path

from macholib import mach_o
from macholib.MachO import MachO
from macholib.util import is_platform_file
from packaging.tags import mac_platforms, parse_tag

Version = tuple[int, int, int]
DEPLOYMENT_TARGET: Version = (12, 3, 0)
"""SciPy's binaries for Apple silicon declare 12.3, although their wheel's tag says 12.0."""


def format_version(version: Version) -> str:
    """Return `version` in dotted form, omitting a patch number of 0."""
    return ".".join(map(str, version if version[2] else version[:2]))


def install_compatible_wheels(distributions: Iterable[Distribution]) -> None:
    """Reinstall, at the same version, each distribution whose wheel needs a newer macOS.

    pip selects wheels for the build machine, and `pip install` takes no `--platform` in a venv.
    """
    architecture = platform.machine()
    requirements = [
        f"{distribution.name}=={distribution.version}"
        for distribution in distributions
        if not _is_wheel_compatible(distribution, architecture)
    ]
    if not requirements:
        return
    platform_tag = f"macosx_{DEPLOYMENT_TARGET[0]}_0_{architecture}"
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    with tempfile.TemporaryDirectory() as directory:
        options = ["--no-deps", "--only-binary=:all:", "--platform", platform_tag]
        subprocess.check_call([*pip, "download", *options, "--dest", directory, *requirements])
        wheels = sorted(map(str, Path(directory).glob("*.whl")))
        subprocess.check_call([*pip, "install", "--no-deps", "--force-reinstall", *wheels])


def check_deployment_target(bundle_directory: Path) -> None:
    """Exit with a list of the Mach-O files that declare a minimum above `DEPLOYMENT_TARGET`."""
    violations = [
        f"  {path.relative_to(bundle_directory).as_posix()}: {format_version(version)}"
        for path in sorted(bundle_directory.rglob("*"))
        if path.is_file() and is_platform_file(str(path))
        if (version := max(_read_minimum_versions(path), default=(0, 0, 0))) > DEPLOYMENT_TARGET
    ]
    if violations:
        heading = f"These binaries need a macOS newer than {format_version(DEPLOYMENT_TARGET)}:"
        hint = "`python tools/dev.py build` selects older wheels. Otherwise pin an older release."
        sys.exit("\n".join([heading, *violations, hint]))


def _is_wheel_compatible(distribution: Distribution, architecture: str) -> bool:
    supported_platforms = {"any", *mac_platforms(DEPLOYMENT_TARGET[:2], architecture)}
    tag_lines = message_from_string(distribution.read_text("WHEEL") or "").get_all("Tag", [])
    return any(tag.platform in supported_platforms for line in tag_lines for tag in parse_tag(line))


def _read_minimum_versions(path: Path) -> Iterator[Version]:
    """Yield the version that each architecture's slice declares."""
    for header in MachO(str(path), allow_unknown_load_commands=True).headers:
        for load_command, fields, _data in header.commands:
            if load_command.cmd == mach_o.LC_BUILD_VERSION:
                yield _decode_version(fields.minos)
            elif load_command.cmd == mach_o.LC_VERSION_MIN_MACOSX:
                yield _decode_version(fields.version)


def _decode_version(encoded: int) -> Version:
    return encoded >> 16, (encoded >> 8) & 0xFF, encoded & 0xFF
