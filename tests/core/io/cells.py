"""Factories of single-feature tables from raw cell text."""

from core.io.loader import read_text, reload_table
from core.io.reparse import reparse_table


def make_table(cells, name="x", separator=","):
    quoted_cells = ('"' + str(cell).replace('"', '""') + '"' for cell in cells)
    lines = [f"{cell}{separator}{'ab'[row % 2]}" for row, cell in enumerate(quoted_cells)]
    return read_text("\n".join([f"{name}{separator}y", *lines]))


def get_values(table, name="x"):
    return [table[name].get_parsed_value(row) for row in range(table.row_count)]


def get_codes(table):
    return [finding.code for finding in table.findings]


def apply_fix(table, code):
    finding = next(finding for finding in table.findings if finding.code == code)
    return reload_table(table, finding.fixes[0].change.apply_to_options(table.options))


def parse_new_data(training_cells, new_cells, name="x"):
    """Return the values of `new_cells`, parsed with the `ParseSpec` of `training_cells`."""
    parse_spec = make_table(training_cells, name)[name].parse_spec
    return get_values(reparse_table(make_table(new_cells, name), {name: parse_spec}), name)
