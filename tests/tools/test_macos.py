import struct
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

from tools.packaging import macos

ARM64, X86_64 = 0x0100000C, 0x01000007


def make_macho(major, minor=0, cpu_type=ARM64, legacy=False):
    """Return a 64-bit library with LC_BUILD_VERSION, or LC_VERSION_MIN_MACOSX if `legacy`."""
    version, sdk_version = major << 16 | minor << 8, 15 << 16
    if legacy:
        command = struct.pack("<4I", 0x24, 16, version, sdk_version)
    else:
        command = struct.pack("<6I", 0x32, 24, 1, version, sdk_version, 0)
    return struct.pack("<8I", 0xFEEDFACF, cpu_type, 0, 6, 1, len(command), 0, 0) + command


def make_universal_binary(intel_slice, arm_slice):
    header = struct.pack(">2I", 0xCAFEBABE, 2)
    header += struct.pack(">5I", X86_64, 0, 48, len(intel_slice), 0)
    header += struct.pack(">5I", ARM64, 0, 48 + len(intel_slice), len(arm_slice), 0)
    return header + intel_slice + arm_slice


def make_distribution(directory, name, *tags):
    path = directory / f"{name}-1.0.dist-info"
    path.mkdir()
    (path / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (path / "WHEEL").write_text("".join(f"Tag: cp312-cp312-{tag}\n" for tag in tags))
    return PathDistribution(path)


def test_check_lists_exactly_the_binaries_above_the_deployment_target(tmp_path):
    contents = {
        "at_target.so": make_macho(12, 3),
        "below_target.so": make_macho(10, 13, legacy=True),
        "empty.txt": b"",
        "legacy.dylib": make_macho(13, legacy=True),
        "minor.so": make_macho(12, 4),
        "script.py": b"print(1)",
        "Qt.framework/Qt": make_universal_binary(make_macho(11, cpu_type=X86_64), make_macho(14)),
    }
    (tmp_path / "Qt.framework").mkdir()
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(SystemExit) as raised:
        macos.check_deployment_target(tmp_path)
    violations = {line.strip() for line in str(raised.value).splitlines()[1:-1]}
    assert violations == {"Qt.framework/Qt: 14.0", "legacy.dylib: 13.0", "minor.so: 12.4"}


def test_only_wheels_for_a_newer_system_are_reinstalled(tmp_path, monkeypatch):
    commands = []

    def run_pip(command):
        commands.append(command)
        if "download" in command:
            Path(command[command.index("--dest") + 1], "numpy.whl").touch()

    monkeypatch.setattr(macos.platform, "machine", lambda: "arm64")
    monkeypatch.setattr(macos.subprocess, "check_call", run_pip)
    macos.install_compatible_wheels(
        [
            make_distribution(tmp_path, "numpy", "macosx_14_0_arm64"),
            make_distribution(tmp_path, "pyarrow", "macosx_12_0_arm64"),
            make_distribution(tmp_path, "lxml", "macosx_10_13_universal2"),
            make_distribution(tmp_path, "jinja2", "any"),
        ]
    )
    download, install = commands
    assert download[download.index("--platform") + 1] == "macosx_12_0_arm64"
    assert [argument for argument in download if "==" in argument] == ["numpy==1.0"]
    assert Path(install[-1]).name == "numpy.whl"
