import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools import dev
from tools.packaging import notices

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lacks Qt's libraries")


@pytest.fixture
def recorded_commands(monkeypatch, tmp_path):
    """Return the list of commands that the script runs, on a simulated machine without `.venv`."""
    commands = []

    def record_call(command, **_options):
        commands.append(" ".join(command))
        if "venv" in command:
            dev.SCRIPTS.mkdir(parents=True)
            dev.PYTHON.touch()
            (dev.SCRIPTS / "pip").touch()
        return 1 if command[0] == "sudo" else 0

    monkeypatch.setattr(subprocess, "call", record_call)
    monkeypatch.setattr(dev, "VENV", tmp_path)
    monkeypatch.setattr(dev, "SCRIPTS", tmp_path / "bin")
    monkeypatch.setattr(dev, "PYTHON", tmp_path / "bin" / "python")
    monkeypatch.setattr(dev, "can_load", lambda _library: True)
    return commands


def test_setup_runs_once_with_the_pinned_versions(recorded_commands):
    assert dev.main(["run", "a b.csv"]) == 0
    assert dev.main(["run"]) == 0
    [install_command] = [command for command in recorded_commands if "pip install" in command]
    assert "constraints.txt" in install_command
    assert recorded_commands[-2].endswith("main.py a b.csv")


@linux_only
def test_failed_sudo_prints_the_install_command_and_cli_commands_still_run(
    recorded_commands, monkeypatch, capsys
):
    monkeypatch.setattr(dev, "can_load", lambda library: "dbus" not in library)
    monkeypatch.setattr(dev.os, "geteuid", lambda: 1000)
    monkeypatch.setattr(dev.shutil, "which", lambda name: name)
    assert dev.main(["run"]) == 2
    assert (
        "sudo apt-get install -y --no-install-recommends libdbus-1-3\n" in capsys.readouterr().err
    )
    assert dev.main(["run", "inspect", "a.csv"]) == 0


def test_every_library_has_a_tested_version_within_its_bounds():
    lines = (dev.ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line and not line.startswith("#")]
    pinned_versions = {
        pin.name: next(iter(pin.specifier)).version
        for pin in pins
        if pin.marker is None or pin.marker.evaluate()
    }
    assert {canonicalize_name(library.name) for library in notices.find_dependencies()} <= set(
        pinned_versions
    )
    project = tomllib.loads((dev.ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        if requirement.marker is None or requirement.marker.evaluate():
            assert pinned_versions[requirement.name] in requirement.specifier
