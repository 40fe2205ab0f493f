"""Detects identifiers, row numbers, free text and constants, which cannot generalize."""

import numpy as np

from core.data_checks.name_heuristics import is_identifier_name
from core.formatting import format_count, format_exact
from core.i18n import _
from core.io.parse_messages import quote_text
from core.io.table import Column, ColumnType
from core.preprocessing.recipe import ExclusionReason

_MIN_ROW_COUNT = 6
"""With fewer rows than this, any column may have only unique values."""


def find_exclusion_reason(column: Column) -> ExclusionReason | None:
    """Return the reason why `column` is uninformative, or None if it can be a feature."""
    values, counts = column.value_counts
    non_missing_count = int(counts.sum())
    if len(values) == 0 or (len(values) == 1 and non_missing_count == len(column.values)):
        return ExclusionReason.CONSTANT
    if column.column_type is ColumnType.TEXT:
        mean_word_count = np.mean(
            [label.count(" ") + len(label) // 30 for label in column.labels[:500]]
        )
        return ExclusionReason.FREE_TEXT if mean_word_count >= 4 else ExclusionReason.IDENTIFIER
    if non_missing_count < _MIN_ROW_COUNT or len(values) < 0.95 * non_missing_count:
        return None
    if 2 * non_missing_count <= len(column.values):
        return None  # Its missingness may be informative.
    if column.column_type is ColumnType.CATEGORY:
        return ExclusionReason.IDENTIFIER
    if column.column_type is ColumnType.DATE or (values % 1 != 0).any():
        return None
    span, is_unique = values[-1] - values[0] + 1, len(values) == non_missing_count
    is_increasing = is_unique and (np.diff(column.values[~column.is_missing]) > 0).all()
    if is_increasing and span <= non_missing_count * (1 if non_missing_count < 30 else 1.2):
        return ExclusionReason.ROW_NUMBER
    # Measurements this dense in their range would be expected to have over 12 collisions.
    is_improbably_unique = is_unique and non_missing_count**2 / (2 * span) > 12
    is_long_code = (
        non_missing_count >= 30
        and values[0] >= 1e7
        and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    )
    if is_identifier_name(column.name) or is_improbably_unique or (is_unique and is_long_code):
        return ExclusionReason.IDENTIFIER
    return None


def describe_group_column(column: Column) -> str:
    """Return the message that describes `column` as a repeating identifier."""
    values, counts = column.value_counts
    message = _(
        "“{column}” is an identifier that repeats: {rows} rows belong to {groups} of them, up to "
        "{most} each. Rows that share one stay on the same side of every split."
    )
    formatted_counts = {
        "rows": format_count(counts.sum()),
        "groups": format_count(len(values)),
        "most": format_count(counts.max(initial=0)),
    }
    return message.format(column=column.name, **formatted_counts)


def describe_exclusion(column: Column, reason: ExclusionReason) -> str:
    """Return the evidence for `reason`, a result of `find_exclusion_reason` for `column`."""
    values, counts = column.value_counts
    if not len(values):
        return _("“{column}” is blank in every row.").format(column=column.name)
    first_value = column.get_parsed_value(int(column.is_missing.argmin()))
    message = {
        ExclusionReason.CONSTANT: _(
            "“{column}” is {first} in every row, so it tells no rows apart."
        ),
        ExclusionReason.ROW_NUMBER: _(
            "“{column}” counts the rows from {low} to {high}. A model would learn how the file "
            "was sorted."
        ),
        ExclusionReason.IDENTIFIER: _(
            "“{column}” is an identifier: {distinct} different values in {rows} rows, such as "
            "{first}. A model could only memorise them."
        ),
        ExclusionReason.FREE_TEXT: _(
            "“{column}” is free text: {distinct} different entries in {rows} rows, such as {first}."
        ),
    }[reason]
    return message.format(
        column=column.name,
        first=format_exact(first_value)
        if isinstance(first_value, float)
        else quote_text(str(first_value)),
        low=format_exact(values[0]),
        high=format_exact(values[-1]),
        distinct=format_count(len(values)),
        rows=format_count(counts.sum()),
    )
