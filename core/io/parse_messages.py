"""Findings about the parsing of a column, and helpers that format their messages."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray
from core.findings import Finding, Fix, Severity
from core.formatting import format_count, format_exact, join_with_and
from core.i18n import _, ngettext
from core.io.options import ReadOptionsOverride
from core.io.raw_table import to_numpy
from core.io.table import ColumnType, format_iso_date
from core.io.unique_values import UniqueValues

_MAX_EXAMPLE_COUNT = 3


def quote_text(text: str) -> str:
    """Return `text` in quotation marks, on one line and truncated to 60 characters."""
    line = " ".join(text.split())
    return _("“{text}”").format(text=line if len(line) <= 60 else line[:59] + "…")


def format_examples(
    items: Sequence[str], total_count: int | None = None, max_count: int = _MAX_EXAMPLE_COUNT
) -> str:
    """Join up to `max_count` of `items` as "A, B, C and 4 more", out of `total_count` items."""
    remaining_count = (len(items) if total_count is None else total_count) - len(items[:max_count])
    remainder = (
        [_("{count} more").format(count=format_count(remaining_count))]
        if remaining_count > 0
        else []
    )
    return join_with_and([*items[:max_count], *remainder])


def format_row_numbers(row_indices: Sequence[int] | np.ndarray) -> str:
    """Format the first few zero-based `row_indices` as a list of one-based row numbers."""
    return format_examples(
        [format_count(row + 1) for row in row_indices[:_MAX_EXAMPLE_COUNT]], len(row_indices)
    )


def make_unparsed_findings(
    name: str,
    column_type: ColumnType,
    unique_values: UniqueValues,
    values: FloatArray,
    file_row_numbers: Sequence[int] | np.ndarray,
) -> list[Finding]:
    """Return findings about the cells of a number or date column that became missing values.

    `values` has one entry per unique value, NaN where it was not parsed.
    """
    token_findings = make_missing_token_findings(
        name, unique_values, ~unique_values.is_present & np.isnan(values)
    )
    is_unparsed = unique_values.is_present & np.isnan(values)
    if not (cell_count := unique_values.count_rows(is_unparsed)):
        return token_findings
    examples = [
        _("{cell} in row {row}").format(
            cell=quote_text(unique_values.raw_values[int(unique_values.codes[row])].as_py()),
            row=format_count(file_row_numbers[row]),
        )
        for row in np.flatnonzero(is_unparsed[unique_values.codes])[:_MAX_EXAMPLE_COUNT]
    ]
    if column_type is ColumnType.NUMBER:
        message = ngettext(
            "“{column}” holds numbers, but {count} cell is not one and is read as blank: {cells}.",
            "“{column}” holds numbers, but {count} cells are not and are read as blank: {cells}.",
            cell_count,
        )
    else:
        message = ngettext(
            "“{column}” holds dates, but {count} cell is not one and is read as blank: {cells}.",
            "“{column}” holds dates, but {count} cells are not and are read as blank: {cells}.",
            cell_count,
        )
    text = message.format(
        column=name, count=format_count(cell_count), cells=format_examples(examples, cell_count)
    )
    fix = Fix(_("Read as categories"), ReadOptionsOverride({"kinds": {name: ColumnType.CATEGORY}}))
    return [Finding("stray", name, text, Severity.WARNING, (fix,)), *token_findings]


def make_missing_token_findings(
    name: str, unique_values: UniqueValues, is_missing: BoolArray
) -> list[Finding]:
    """Return a finding about the non-empty unique values in the mask `is_missing`, if any."""
    is_token = is_missing & to_numpy(pc.not_equal(unique_values.raw_values, ""))
    if not (cell_count := unique_values.count_rows(is_token)):
        return []
    message = ngettext(
        "In “{column}”, {count} cell marked {marks} is read as blank.",
        "In “{column}”, {count} cells marked {marks} are read as blank.",
        cell_count,
    )
    quoted_tokens = [
        quote_text(token)
        for token in pc.unique(unique_values.raw_values.filter(is_token)).to_pylist()
    ]
    text = message.format(
        column=name, count=format_count(cell_count), marks=format_examples(quoted_tokens)
    )
    return [Finding("blank-marks", name, text)]


def merge_missing_token_findings(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Return `findings`, merging the missing-token findings without a fix if there are many."""
    token_findings = [
        finding for finding in findings if finding.code == "blank-marks" and not finding.fixes
    ]
    if len(token_findings) <= _MAX_EXAMPLE_COUNT:
        return tuple(findings)
    message = _("{first} Such marks are also read as blanks in {columns}.")
    columns = format_examples([quote_text(str(finding.column)) for finding in token_findings[1:]])
    summary = Finding(
        "blank-marks", None, message.format(first=token_findings[0].message, columns=columns)
    )
    merged_ids = set(map(id, token_findings))
    return (*(finding for finding in findings if id(finding) not in merged_ids), summary)


def make_merged_value_findings(
    name: str, unique_values: UniqueValues, indices: FloatArray, labels: Sequence[str]
) -> list[Finding]:
    """Return a finding about the raw values that differ from their label, if any.

    `indices` holds an index into `labels` per unique value, NaN if it is missing.
    """
    assigned_labels = pa.array([*labels, None], pa.string()).take(
        np.fmin(indices, len(labels)).astype(np.intp)
    )
    # Differences in whitespace are not reported, because the user could not see them.
    texts = (
        pc.binary_join(pc.utf8_split_whitespace(array), " ")
        for array in (unique_values.raw_values, assigned_labels)
    )
    is_changed = to_numpy(pc.not_equal(*texts).fill_null(False))
    if not (cell_count := unique_values.count_rows(is_changed)):
        return []
    first_index = int(is_changed.argmax())
    message = ngettext(
        "In “{column}”, {count} cell is only typed another way: {cell} is read as {label}.",
        "In “{column}”, {count} cells are only typed another way: {cell} is read as {label}.",
        cell_count,
    )
    cell, label = (
        quote_text(unique_values.raw_values[first_index].as_py()),
        quote_text(assigned_labels[first_index].as_py()),
    )
    text = message.format(column=name, count=format_count(cell_count), cell=cell, label=label)
    fix = Fix(_("Keep them apart"), ReadOptionsOverride({"exact_spelling": {name: True}}))
    return [Finding("spellings", name, text, fixes=(fix,))]


def make_decimal_finding(
    name: str, example: str, value_by_decimal: Mapping[str, float], decimal: str, is_question: bool
) -> Finding:
    """Return the finding that the ambiguous number `example` is parsed with `decimal`."""
    # Omit the thousands separator, which would make the alternatives ambiguous too.
    text_by_decimal = {
        separator: format_exact(value).replace(",", "")
        for separator, value in value_by_decimal.items()
    }
    other_decimal = "," if decimal == "." else "."
    message = _("In “{column}”, {cell} could be {assumed} or {other}. It is read as {assumed}.")
    return Finding(
        "decimal-mark",
        name,
        message.format(
            column=name,
            cell=quote_text(example),
            assumed=text_by_decimal[decimal],
            other=text_by_decimal[other_decimal],
        ),
        Severity.QUESTION if is_question else Severity.NOTE,
        tuple(
            Fix(
                _("It is {value}").format(value=text_by_decimal[separator]),
                ReadOptionsOverride({"decimal": separator}),
            )
            for separator in (decimal, other_decimal)
        ),
    )


def make_date_order_finding(
    name: str, unique_values: UniqueValues, example_index: int, day_first: bool
) -> Finding:
    """Return the day/month order question, quoting the unique value at `example_index`."""
    if day_first:
        message = _(
            "In “{column}”, does the day or the month come first? No cell tells. "
            "{cell} is read with the day first, as {date}."
        )
    else:
        message = _(
            "In “{column}”, does the day or the month come first? No cell tells. "
            "{cell} is read with the month first, as {date}."
        )
    date = format_iso_date(
        np.floor(unique_values.extended_dates.get_values(day_first)[example_index])
    )
    text = message.format(
        column=name, cell=quote_text(unique_values.raw_values[example_index].as_py()), date=date
    )
    fixes = (
        Fix(_("Day first"), ReadOptionsOverride({"day_first": True})),
        Fix(_("Month first"), ReadOptionsOverride({"day_first": False})),
    )
    return Finding("day-or-month", name, text, Severity.QUESTION, fixes)


def make_percent_scale_finding(name: str, scale: float) -> Finding:
    """Return the warning that values were multiplied by `scale` to match the training data."""
    if scale > 1:
        message = _("“{column}” was learned as percentages, so 0.15 here is read as 15%.")
    else:
        message = _("“{column}” was learned as fractions, so 15% here is read as 0.15.")
    return Finding("percent", name, message.format(column=name), Severity.WARNING)
