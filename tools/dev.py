"""Sets Branchwise up in .venv, with the tested versions, and then runs, tests or builds it.

    python tools/dev.py run [ARGS]     the window, or a command
    python tools/dev.py test [ARGS]    the tests; ARGS go to pytest
    python tools/dev.py check          ruff, mypy and import-linter
    python tools/dev.py bench [ARGS]   the benchmarks
    python tools/dev.py build          the packages for this system, in dist/

It needs nothing but Python.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
MIN_PYTHON_VERSION = (3, 11)
COMMANDS = (
    "inspect",
    "train",
    "explain",
    "predict",
    "update",
    "export",
    "--help",
    "-h",
    "--version",
)
EXTRAS = {"run": "", "test": "[dev]", "check": "[dev]", "bench": "[dev]", "build": "[build]"}

# The shared libraries that Qt loads on Linux, and the Debian or Ubuntu package of each.
QT_LIBRARIES = {
    "libdbus-1.so.3": "libdbus-1-3",
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}


def main(argv: list[str]) -> int:
    """Set up the environment, run the task `argv[0]`, and return its exit status."""
    if not argv or argv[0] not in EXTRAS:
        print(__doc__, file=sys.stderr)
        return 0 if argv[:1] in (["-h"], ["--help"]) else 2
    if sys.version_info < MIN_PYTHON_VERSION:
        print_message("Branchwise needs Python {}.{} or newer.".format(*MIN_PYTHON_VERSION))
        return 2
    task, task_arguments = argv[0], argv[1:]
    needs_qt = task != "check" and not (
        task == "run" and task_arguments and task_arguments[0] in COMMANDS
    )
    if not install_system_packages(find_missing_packages()) and needs_qt:
        return 2
    if not prepare_venv(EXTRAS[task]):
        print_message("The set-up stopped; the lines above say why. Mend that, and run this again.")
        return 2
    if task == "run":
        return run_command(PYTHON, ROOT / "main.py", *task_arguments)
    os.chdir(ROOT)
    if task == "test":
        # The startup cost of one process per core is justified only for the whole suite.
        return run_command(
            PYTHON, "-m", "pytest", *(task_arguments or ["-n", "auto", "--dist", "loadfile"])
        )
    if task == "bench":
        return run_command(PYTHON, "-m", "tests.benchmarks", *task_arguments)
    if task == "build":
        return run_command(PYTHON, "-m", "tools.build", *task_arguments)
    checks = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
    return max(abs(run_command(SCRIPTS / name, *options)) for name, *options in checks)


def print_message(text: str) -> None:
    """Print `text` on standard error."""
    print(text, file=sys.stderr, flush=True)


def run_command(*command: object) -> int:
    """Run `command` and return its exit status, or 130 if it is interrupted."""
    try:
        return subprocess.call([str(argument) for argument in command])
    except KeyboardInterrupt:
        return 130


def run_setup_command(*command: object) -> bool:
    """Run `command` with its output on standard error, and return whether it succeeded.

    Standard output is reserved for the program that runs afterwards.
    """
    return subprocess.call([str(argument) for argument in command], stdout=sys.stderr) == 0


def find_missing_packages() -> list[str]:
    """Return the Debian packages that Qt or the venv module needs and this Linux system lacks."""
    if sys.platform != "linux":
        return []
    missing_packages = [
        package for library, package in QT_LIBRARIES.items() if not can_load(library)
    ]
    if "libfontconfig1" in missing_packages:
        missing_packages += ["fonts-dejavu-core", "fonts-noto-core"]
    if not PYTHON.exists() and not find_spec("ensurepip"):
        missing_packages.append("python{}.{}-venv".format(*sys.version_info))
    return missing_packages


def can_load(library: str) -> bool:
    """Return whether the shared `library` can be loaded."""
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages(packages: list[str]) -> bool:
    """Install `packages` with apt-get and return True, or print instructions and return False."""
    if not packages:
        return True
    if not shutil.which("apt-get"):
        print_message(
            "Install your system's equivalents of these Debian packages: " + " ".join(packages)
        )
        return False
    install_command = ["apt-get", "install", "-y", "--no-install-recommends", *packages]
    # With -n, sudo fails instead of prompting for a password.
    sudo_prefix = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not sudo_prefix or shutil.which("sudo"):
        print_message("Installing the system libraries that Qt needs…")
        command_prefix = [*sudo_prefix, "env", "DEBIAN_FRONTEND=noninteractive"]
        run_setup_command(*command_prefix, "apt-get", "update", "-qq")
        if run_setup_command(*command_prefix, *install_command, "-qq"):
            return True
    print_message("The window needs some system libraries. Run this line, and then try again:")
    print_message("    sudo apt-get update && sudo " + " ".join(install_command))
    return False


def prepare_venv(extras: str) -> bool:
    """Install the project with `extras` in .venv, unless it is up to date. Return True on
    success.
    """
    requirements = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")
    )
    digest = hashlib.sha256(requirements + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / f"installed{extras}"
    candidate_stamps = [stamp] if extras else VENV.glob("installed*")
    if PYTHON.exists() and any(
        path.exists() and path.read_text() == digest for path in candidate_stamps
    ):
        return True
    print_message("Setting up .venv. The first time, this takes a few minutes.")
    has_pip = PYTHON.exists() and any(SCRIPTS.glob("pip*"))
    if not has_pip and not run_setup_command(sys.executable, "-m", "venv", "--clear", VENV):
        return False
    pip_command = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if not run_setup_command(*pip_command, "-c", ROOT / "constraints.txt", "-e", f"{ROOT}{extras}"):
        return False
    stamp.write_text(digest)
    return True


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
