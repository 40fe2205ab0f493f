import gzip
import io
import tarfile

import pytest

from core.errors import UserError
from core.io import size_limits
from tests.core.io.builders import get_codes, make_xlsx, make_zip

TEXT = b"age,town\n41,Hull\n23,Ely\n"
EXPECTED = {"age": [41, 23], "town": ["Hull", "Ely"]}


def make_tar_gz():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        info = tarfile.TarInfo("data/t.csv")
        info.size = len(TEXT)
        archive.addfile(info, io.BytesIO(TEXT))
    return buffer.getvalue()


ARCHIVES = {
    ".csv.gz": gzip.compress(TEXT),
    ".tar.gz": make_tar_gz(),
    ".zip": make_zip({"d/": b"", "d/t.csv": TEXT, "__MACOSX/d/._t.csv": b"\0", ".DS_Store": b"\0"}),
    ".xlsx.zip": make_zip({"t.xlsx": make_xlsx(D=[["age", "town"], [41, "Hull"], [23, "Ely"]])}),
}


@pytest.mark.parametrize("suffix", ARCHIVES)
def test_archive_with_one_table_is_read(load_content, get_parsed_values, suffix):
    table = load_content(ARCHIVES[suffix], suffix)
    assert (get_parsed_values(table), get_codes(table)) == (EXPECTED, [])


def test_other_members_are_reported(load_content):
    table = load_content(make_zip({"README.txt": "About", "t.csv": TEXT}), ".zip")
    assert (table.row_count, get_codes(table)) == (2, ["archive"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_zip({"train.csv": TEXT, "test.csv": TEXT}), r"train\.csv.*test\.csv"),
        (make_zip({"photo.png": b"\x89PNG"}), "no table"),
        (gzip.compress(TEXT)[:-12], "damaged"),
    ],
    ids=["several", "none", "truncated"],
)
def test_archive_without_exactly_one_table_is_rejected(load_content, content, message):
    with pytest.raises(UserError, match=message):
        load_content(content, ".zip")


@pytest.mark.parametrize("compress", [gzip.compress, lambda data: make_zip({"t.csv": data})])
def test_size_limit_applies_to_the_uncompressed_table(load_content, monkeypatch, compress):
    monkeypatch.setattr(size_limits, "MAX_FILE_BYTES", 5_000)
    with pytest.raises(UserError, match="MB"):
        load_content(compress(TEXT * 1000), ".zip")
