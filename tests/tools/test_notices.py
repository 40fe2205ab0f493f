import io
import json
import tarfile

import pytest

from tools.packaging import notices, qt_notices


@pytest.fixture(scope="module")
def notices_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("notices") / "notices.txt"
    return notices.write_notices(path, []).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "expected",
    ["HarfBuzz", "PCRE2", "The FreeType Project LICENSE", "libiconv", "Version 2.1, February 1999"],
)
def test_notices_cover_code_linked_into_wheels(notices_text, expected):
    assert expected in notices_text


def test_dependencies_are_followed_through_requested_extras(tmp_path, monkeypatch):
    requirements = {
        "reader": ["parser; extra == 'html'", "absent; extra == 'test'"],
        "parser": ["reader"],
    }
    for name, required in requirements.items():
        directory = tmp_path / f"{name}-1.dist-info"
        directory.mkdir()
        lines = [f"Name: {name}", *(f"Requires-Dist: {requirement}" for requirement in required)]
        (directory / "METADATA").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    distributions = notices.resolve_distributions(["reader[html]"])
    assert [distribution.name for distribution in distributions] == ["parser", "reader"]


def test_qt_notices_hold_shipped_components_with_their_licences(tmp_path):
    component = {"QDocModule": "qtgui", "License": "MIT License", "Copyright": ["Copyright Ann"]}
    files = {
        "qt/src/3rdparty/a/qt_attribution.json": json.dumps(
            [
                component | {"Name": "Shaper", "Version": "2", "LicenseFile": "../COPYING"},
                component | {"Name": "Hasher", "LicenseId": "MIT"},
                component | {"Name": "Driver", "QDocModule": "qtsql"},
            ]
        ),
        "qt/src/3rdparty/COPYING": "Own terms",
        "qt/LICENSES/MIT.txt": "Standard terms",
    }
    with tarfile.open(tmp_path / "qt.tar", "w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    assert qt_notices.render_notices([tmp_path / "qt.tar"]).strip().split("\n\n")[1:] == [
        "Shaper 2\nCopyright Ann\nLicence: MIT License\nText: qt/src/3rdparty/COPYING",
        "Hasher\nCopyright Ann\nLicence: MIT License\nText: qt/LICENSES/MIT.txt",
        "--- qt/src/3rdparty/COPYING ---",
        "Own terms",
        "--- qt/LICENSES/MIT.txt ---",
        "Standard terms",
    ]
