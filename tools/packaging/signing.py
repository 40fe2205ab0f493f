"""Builds the SignTool command for a key in a signing service or on a hardware token."""

import json
import os
from pathlib import Path

_METADATA_VARIABLES = {
    "Endpoint": "ARTIFACT_SIGNING_ENDPOINT",
    "CodeSigningAccountName": "ARTIFACT_SIGNING_ACCOUNT",
    "CertificateProfileName": "ARTIFACT_SIGNING_PROFILE",
}
_REQUIRED_VARIABLES = (*_METADATA_VARIABLES.values(), "ARTIFACT_SIGNING_DLIB")


def build_signtool_command(work_directory: Path) -> list[str] | None:
    """Return the command without its files, or None if the environment configures no key.

    Azure Artifact Signing's client reads its credentials from the `AZURE_*` variables itself.
    """
    if any(map(os.environ.get, _METADATA_VARIABLES.values())):
        metadata_path = _write_service_metadata(work_directory)
        key_options = ["/dlib", os.environ["ARTIFACT_SIGNING_DLIB"], "/dmdf", str(metadata_path)]
        timestamp_url = "http://timestamp.acs.microsoft.com"
    elif thumbprint := os.environ.get("WINDOWS_CERTIFICATE_THUMBPRINT"):
        key_options = ["/sha1", thumbprint]
        timestamp_url = "http://timestamp.digicert.com"
    else:
        return None
    sdk_directory = Path(os.environ["PROGRAMFILES(X86)"], "Windows Kits", "10", "bin")
    signtool = str(max(sdk_directory.glob("*/x64/signtool.exe")))
    return [signtool, "sign", "/fd", "SHA256", "/tr", timestamp_url, "/td", "SHA256", *key_options]


def _write_service_metadata(work_directory: Path) -> Path:
    if missing := [name for name in _REQUIRED_VARIABLES if not os.environ.get(name)]:
        raise SystemExit(f"Signing is partly configured. Also set {', '.join(missing)}.")
    work_directory.mkdir(exist_ok=True)
    path = work_directory / "signing.json"
    metadata = {key: os.environ[name] for key, name in _METADATA_VARIABLES.items()}
    path.write_text(json.dumps(metadata), encoding="utf-8")
    return path
