import json
import os
from pathlib import Path

import pytest

from tools.packaging.signing import build_signtool_command


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ARTIFACT_SIGNING_", "WINDOWS_CERTIFICATE_")):
            monkeypatch.delenv(name)
    signtool = tmp_path / "Windows Kits/10/bin/10.0.26100.0/x64/signtool.exe"
    signtool.parent.mkdir(parents=True)
    signtool.touch()
    monkeypatch.setenv("PROGRAMFILES(X86)", str(tmp_path))


def test_empty_workflow_variables_disable_signing(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACT_SIGNING_ACCOUNT", "")
    assert build_signtool_command(tmp_path) is None


def test_service_account_is_passed_in_a_metadata_file(tmp_path, monkeypatch):
    for name in ("ENDPOINT", "ACCOUNT", "PROFILE", "DLIB"):
        monkeypatch.setenv(f"ARTIFACT_SIGNING_{name}", name.lower())
    command = build_signtool_command(tmp_path)
    assert command[-4:-1] == ["/dlib", "dlib", "/dmdf"]
    assert json.loads(Path(command[-1]).read_bytes()) == {
        "Endpoint": "endpoint",
        "CodeSigningAccountName": "account",
        "CertificateProfileName": "profile",
    }


def test_hardware_token_is_selected_by_thumbprint(tmp_path, monkeypatch):
    monkeypatch.setenv("WINDOWS_CERTIFICATE_THUMBPRINT", "AB12")
    assert build_signtool_command(tmp_path)[-2:] == ["/sha1", "AB12"]


def test_partial_configuration_fails_and_names_the_missing_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACT_SIGNING_ACCOUNT", "account")
    with pytest.raises(SystemExit, match="ARTIFACT_SIGNING_PROFILE"):
        build_signtool_command(tmp_path)
