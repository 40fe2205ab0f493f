import pytest

from core.io.loader import read_table
from core.io.options import ReadOptions


@pytest.fixture
def load_content(tmp_path):
    """Return a function that writes text or bytes to a file and reads it with `read_table`."""

    def save_and_read(content, suffix=".csv", **options):
        path = tmp_path / f"my table{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return save_and_read


@pytest.fixture
def get_parsed_values():
    return lambda table: {
        column.name: [column.get_parsed_value(row) for row in range(table.row_count)]
        for column in table.columns
    }
