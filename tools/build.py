"""Freezes the program with build.spec, and packs it as this system's users expect, in dist/."""

import argparse
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from core import __version__
from tools.packaging import icons, notices, signing

ROOT = Path(__file__).resolve().parent.parent
PACKAGE_NAME = f"Branchwise-{__version__}"


def main() -> None:
    """Build the packages for this platform in dist/, each with a SHA-256 checksum file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pack-windows",
        type=Path,
        metavar="FOLDER",
        help="only pack a Windows program that was frozen elsewhere, such as under Wine",
    )
    arguments = parser.parse_args()
    dist_directory = ROOT / "dist"
    dist_directory.mkdir(exist_ok=True)
    if arguments.pack_windows:
        packages = pack_windows(arguments.pack_windows.resolve(), dist_directory)
    else:
        if sys.platform == "darwin":
            from tools.packaging import macos

            macos.install_compatible_wheels(notices.find_dependencies())
        run_command(sys.executable, "-m", "PyInstaller", "--noconfirm", ROOT / "build.spec")
        pack = {"win32": pack_windows, "darwin": pack_mac}.get(sys.platform, pack_linux)
        packages = pack(dist_directory / "branchwise", dist_directory)
    for package in packages:
        with package.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        Path(f"{package}.sha256").write_text(f"{digest}  {package.name}\n", newline="\n")
        print(f"{package}: {package.stat().st_size / 2**20:.0f} MiB")


def run_command(*command: object) -> None:
    """Run `command` in `ROOT`, and exit if its status is not 0."""
    # Not check=True, whose message would repeat a password among the arguments.
    if status := subprocess.call([str(argument) for argument in command], cwd=ROOT):
        sys.exit(f"{Path(str(command[0])).name} failed with status {status}.")


def pack_linux(app_directory: Path, output_directory: Path) -> list[Path]:
    """Write `app_directory` as a .tar.gz archive, and return a list with its path."""
    path = output_directory / f"{PACKAGE_NAME}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(app_directory, app_directory.name)
    return [path]


def pack_windows(app_directory: Path, output_directory: Path) -> list[Path]:
    """Write the NSIS installer and the portable zip, and return their paths."""
    default_nsis_directory = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    makensis = shutil.which("makensis") or shutil.which("makensis", path=default_nsis_directory)
    sign_windows(*app_directory.glob("*.exe"))
    name = str(output_directory / f"{PACKAGE_NAME}-windows-portable")
    portable_path = Path(shutil.make_archive(name, "zip", app_directory.parent, app_directory.name))
    if not makensis:
        sys.exit(f"{portable_path} is ready. The installer needs NSIS: winget install NSIS.NSIS")
    installer_path = output_directory / f"{PACKAGE_NAME}-windows-setup.exe"
    (ROOT / "build").mkdir(exist_ok=True)
    defines = {
        "VERSION": __version__,
        "FOLDER": app_directory,
        "ICON": icons.write_ico(ROOT / "build" / "branchwise.ico"),
        "KILOBYTES": sum(file.stat().st_size for file in app_directory.rglob("*")) // 1024,
        "OUT": installer_path,
    }
    options = [f"-D{name}={value}" for name, value in defines.items()]
    run_command(
        makensis, "-V2", "-INPUTCHARSET", "UTF8", *options, ROOT / "tools/packaging/installer.nsi"
    )
    sign_windows(installer_path)
    return [installer_path, portable_path]


def sign_windows(*files: Path) -> None:
    """Sign `files` if the environment configures a signing key."""
    if command := signing.build_signtool_command(ROOT / "build"):
        run_command(*command, *files)


def pack_mac(app_directory: Path, output_directory: Path) -> list[Path]:
    """Write a disk image, signed and notarized if configured, and return a list with its path."""
    staging_directory = ROOT / "build" / "disk-image"
    shutil.rmtree(staging_directory, ignore_errors=True)
    run_command(
        "ditto", app_directory.with_name("Branchwise.app"), staging_directory / "Branchwise.app"
    )
    (staging_directory / "Applications").symlink_to("/Applications")
    processor = "apple-silicon" if platform.machine() == "arm64" else "intel"
    image_path = output_directory / f"{PACKAGE_NAME}-macos-{processor}.dmg"
    source_options = ("-volname", "Branchwise", "-srcfolder", staging_directory)
    run_command("hdiutil", "create", "-ov", "-format", "ULMO", *source_options, image_path)
    if identity := os.environ.get("MACOS_SIGNING_IDENTITY"):
        run_command("codesign", "--timestamp", "--sign", identity, image_path)
    if identity and (account := os.environ.get("APPLE_ID")):
        team, password = os.environ["APPLE_TEAM_ID"], os.environ["APPLE_APP_PASSWORD"]
        credential_options = ("--apple-id", account, "--team-id", team, "--password", password)
        run_command("xcrun", "notarytool", "submit", image_path, *credential_options, "--wait")
        run_command("xcrun", "stapler", "staple", image_path)
    return [image_path]


if __name__ == "__main__":
    main()
