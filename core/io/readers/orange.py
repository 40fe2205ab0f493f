"""Orange's headers: three rows of names, types and roles, or one row of names such as cD#class."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.findings import Finding
from core.i18n import _
from core.io.raw_table import Cells, RawTable

_ROLES = re.compile(r"(class|meta|ignore|weight|[cmiw]|\S+=\S*|\s)*")
_OTHER_TYPES = {"", "c", "continuous", "s", "string", "text", "t", "time", "basket"}
_CATEGORY_TYPES = {"d", "discrete"}
_FLAGGED_NAME = re.compile(r"([cmiw][CDST]?|[CDST][cmiw]?)#(\S.*)", re.DOTALL)


def read_three_row_header(raw_table: RawTable) -> RawTable | None:
    """Return the table if the first three rows are names, types and roles, and otherwise None."""
    if raw_table.row_count < 3:
        return None
    names, types, roles = (
        [cells[row].as_py().strip() for cells in raw_table.columns] for row in range(3)
    )
    known_types = _OTHER_TYPES | _CATEGORY_TYPES
    is_typed = any(types) and all(
        type_name in known_types or " " in type_name for type_name in types
    )
    if not is_typed or not all(_ROLES.fullmatch(role) for role in roles):
        return None
    # Any text with a space can be a list of categories, and an empty row is a valid row of roles.
    if not known_types.intersection(filter(None, types)) and not any(roles):
        return None
    declared_categories = {
        index: ()
        if type_name in _CATEGORY_TYPES
        else tuple(value.replace("\\ ", " ") for value in re.split(r"(?<!\\) +", type_name))
        for index, type_name in enumerate(types)
        if type_name not in _OTHER_TYPES
    }
    is_nonempty = pc.not_equal(pc.binary_join_element_wise(*raw_table.columns, ""), "")
    is_data = pc.and_(pa.array(np.arange(raw_table.row_count) >= 3), is_nonempty)
    message = _("Rows 2 and 3 give the types and roles of the columns, and are not read as data.")
    return replace(
        raw_table,
        columns=[_normalize_missing(cells.filter(is_data)) for cells in raw_table.columns],
        names=names,
        declared_categories=declared_categories,
        findings=(*raw_table.findings, Finding("orange-header", None, message)),
        file_row_numbers=np.flatnonzero(is_data).astype(np.int32) + 1,
    )


def apply_name_flags(raw_table: RawTable, is_orange_file: bool) -> RawTable:
    """Strip the flags from the names of the detected `raw_table`, and declare its categories."""
    matches = [_FLAGGED_NAME.fullmatch(name.strip()) for name in raw_table.names or ()]
    # Outside Orange files, one name such as "C#level" is insufficient evidence.
    has_flags = sum(len(match[1]) for match in matches if match) > (0 if is_orange_file else 1)
    if has_flags and raw_table.names:
        alternative_names = (*raw_table.layout.alternative_names, tuple(raw_table.names))
        pairs = zip(matches, raw_table.names, strict=True)
        raw_table = replace(
            raw_table,
            names=[match[2] if match else name for match, name in pairs],
            declared_categories={
                i: () for i, match in enumerate(matches) if match and "D" in match[1]
            },
            layout=replace(raw_table.layout, alternative_names=alternative_names),
        )
    if has_flags or is_orange_file:
        raw_table = replace(
            raw_table, columns=[_normalize_missing(cells) for cells in raw_table.columns]
        )
    return raw_table


def _normalize_missing(cells: Cells) -> Cells:
    """Replace Orange's missing token ~ by its equivalent, ?."""
    return pc.if_else(pc.equal(cells, "~"), "?", cells)
