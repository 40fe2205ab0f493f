"""The column values of a row to explain, and their conversion to and from typed text."""

import numpy as np

from core import formatting
from core.arrays import sample_rows
from core.errors import UserError
from core.evaluation.predictions import PredictionSet
from core.i18n import _
from core.io.durations import format_duration
from core.io.loader import build_table_from_columns
from core.io.options import ReadOptions
from core.io.reparse import reparse_table
from core.io.table import Column, ColumnType, format_iso_date
from core.preprocessing.dataset import Dataset


def get_used_columns(dataset: Dataset) -> list[Column]:
    """Return the source columns of the features of `dataset`, in order of first use."""
    names = {source.name: None for feature in dataset.features for source in feature.sources}
    return [dataset.table[name] for name in names]


def get_row_values(dataset: Dataset, row_index: int) -> dict[str, float]:
    """Return the value of each used source column in row `row_index` of `dataset`."""
    table_index = dataset.table_row_indices[row_index]
    return {column.name: float(column.values[table_index]) for column in get_used_columns(dataset)}


def compute_typical_values(training: PredictionSet) -> dict[str, float]:
    """Return the most frequent category or the median of each used column, as form defaults.

    The values come from a sample of the training rows. A column that is all missing there gives
    NaN.
    """
    table_indices, typical_values = (
        training.dataset.table_row_indices[sample_rows(training.row_indices, 5000)],
        {},
    )
    for column in get_used_columns(training.dataset):
        valid_values = column.values[table_indices][~np.isnan(column.values[table_indices])]
        if not len(valid_values):
            typical_values[column.name] = np.nan
        elif column.labels:
            typical_values[column.name] = float(np.bincount(valid_values.astype(int)).argmax())
        else:
            typical_values[column.name] = float(np.quantile(valid_values, 0.5, method="lower"))
    return typical_values


def format_input_value(column: Column, value: float) -> str:
    """Return `value` as text that `parse_input_value` accepts; "" for NaN."""
    if np.isnan(value):
        return ""
    if column.labels:
        return column.labels[int(value)]
    if column.parse_spec.clock_unit:
        return format_duration(value, column.parse_spec.clock_unit, decimals=6)
    return (
        format_iso_date(value)
        if column.column_type is ColumnType.DATE
        else formatting.format_ungrouped(value)
    )


def parse_input_value(column: Column, text: str, decimal: str | None = None) -> float:
    """Parse `text` like a cell of `column` in new data. Empty text gives NaN.

    Raise `UserError` for any other text that would be parsed as missing.
    """
    if not text.strip():
        return np.nan
    if column.labels:
        if (code := column.index_labels().get(column.parse_spec.get_category_key(text))) is None:
            message = _("{column} has no answer “{text}”.")
            raise UserError(message.format(column=column.name, text=text))
        return float(code)
    options = ReadOptions(decimal=decimal, header=True)
    parsed_column = reparse_table(
        build_table_from_columns({"typed": [text]}, options=options), {"typed": column.parse_spec}
    )["typed"]
    if not np.isfinite(parsed_column.values[0]):
        message = (
            _("{column} takes a date, such as 2024-04-03, and “{text}” is not one.")
            if column.column_type is ColumnType.DATE
            else _("{column} takes a number, and “{text}” is not one.")
        )
        raise UserError(message.format(column=column.name, text=text))
    return float(parsed_column.values[0])
