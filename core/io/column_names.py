"""Column names for files without a header, and positional matching of such files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.io.table import Table


def make_default_column_name(index: int) -> str:
    """Return the name of the unnamed column at the zero-based `index`, such as "Column 1"."""
    # Not translated: a model looks up its columns by these names in every UI language.
    return f"Column {index + 1}"


def parse_name_list(text: str) -> tuple[str, ...]:
    """Split `text` into names at tabs and newlines if it has any, else at commas or semicolons."""
    is_pasted = "\t" in text or "\n" in text.strip()
    names = [name.strip() for name in re.split("[\t\n]" if is_pasted else "[,;，；、]", text)]
    while names and not names[-1]:
        names.pop()
    return tuple(names)


def format_name_list(names: Sequence[str]) -> str:
    """Join `names` into text that `parse_name_list` parses, even if a name contains a comma."""
    text = ", ".join(names)
    return text if parse_name_list(text) == tuple(names) else "\t".join(names) + "\t"


def pad_column_names(file_name: str, names: Sequence[str], column_count: int) -> list[str]:
    """Pad `names` with empty strings to `column_count`. Raise `UserError` if there are more."""
    if len(names) > column_count:
        message = _("There are more names ({names}) than columns in {file} ({columns}).")
        raise UserError(
            message.format(
                names=format_count(len(names)), file=file_name, columns=format_count(column_count)
            )
        )
    return [*names, *[""] * (column_count - len(names))]


def find_renamed_columns(before: Table, after: Table) -> dict[str, str]:
    """Return the new name by old name of each column that was renamed when a table was reloaded."""
    shapes = [
        (table.layout.sheet, table.layout.separator, len(table.columns))
        for table in (before, after)
    ]
    if shapes[0] != shapes[1]:
        return {}
    # A header name that still exists was moved by an edit of the file, not renamed.
    retained_names = set(after.names) if before.layout.header is not False else set()
    name_pairs = zip(before.names, after.names, strict=True)
    return {
        old_name: new_name
        for old_name, new_name in name_pairs
        if old_name != new_name and old_name not in retained_names
    }


def rename_columns(table: Table, names: Mapping[str, str]) -> Table:
    """Return a copy of `table` with columns renamed by `names`, which maps old to new names."""
    columns = tuple(
        replace(column, name=names.get(column.name, column.name)) for column in table.columns
    )
    return replace(table, columns=columns)


def get_custom_names(table: Table) -> dict[str, str]:
    """Map each user-defined name in a table without a header to the column's default name."""
    names = table.names if table.layout.header is False else ()
    return {
        name: make_default_column_name(index)
        for index, name in enumerate(names)
        if name != make_default_column_name(index)
    }


def match_names_by_position(custom_names: Mapping[str, str], new_data: Table) -> dict[str, str]:
    """Return the `custom_names` whose default name is in `new_data`, if it has no header."""
    default_names = new_data.names if new_data.layout.header is False else ()
    return {
        name: default_name
        for name, default_name in custom_names.items()
        if default_name in default_names
    }
