"""Evaluates expressions with NumPy. Its results define those of every other backend."""

from collections.abc import Callable

import numpy as np

from core.arrays import FloatArray
from core.io.table import Table
from core.preprocessing.expressions import (
    CategoryLookup,
    DateColumn,
    DateDifference,
    DateField,
    DatePart,
    ExpressionBackend,
    IsMissing,
    NumberColumn,
)


class NumpyBackend(ExpressionBackend[FloatArray]):
    """Evaluates to shape (rows,), with NaN where missing. Results may alias the table's arrays."""

    def __init__(self, table: Table) -> None:
        """Each column of `table` must have been parsed as its `SourceColumn` specifies."""
        self._table = table

    def visit_number_column(self, node: NumberColumn) -> FloatArray:
        return _mask_values(self._table[node.source.name].values, node.missing_values)

    def visit_date_column(self, node: DateColumn) -> FloatArray:
        return _mask_values(self._table[node.source.name].values, node.missing_values)

    def visit_category_lookup(self, node: CategoryLookup) -> FloatArray:
        column = self._table[node.source.name]
        indices = [node.find_index(label) for label in column.labels]
        if indices == list(range(len(indices))):
            return column.values
        return map_codes(np.array(indices, float), column.values)

    def visit_is_missing(self, node: IsMissing) -> FloatArray:
        return np.isnan(self.visit(node.operand)).astype(float)

    def visit_date_part(self, node: DatePart) -> FloatArray:
        return _DATE_FIELD_FUNCTIONS[node.field](np.floor(self.visit(node.operand)))

    def visit_date_difference(self, node: DateDifference) -> FloatArray:
        return np.floor(self.visit(node.end)) - np.floor(self.visit(node.start))


def map_codes(lookup_table: FloatArray, codes: FloatArray) -> FloatArray:
    """Return `lookup_table[code]` for each of `codes`. A NaN code gives NaN."""
    return np.append(lookup_table, np.nan).take(np.fmin(codes, len(lookup_table)).astype(np.intp))


def _mask_values(values: FloatArray, missing_values: tuple[float, ...]) -> FloatArray:
    return np.where(np.isin(values, missing_values), np.nan, values) if missing_values else values


def _extract_month_field(
    days: FloatArray, extract: Callable[[FloatArray], FloatArray]
) -> FloatArray:
    """Apply `extract` to the whole months since January 1970. NaN in `days` stays NaN."""
    months = np.nan_to_num(days).astype("int64").astype("M8[D]").astype("M8[M]").astype(float)
    return np.where(np.isnan(days), np.nan, extract(months))


_DATE_FIELD_FUNCTIONS: dict[DateField, Callable[[FloatArray], FloatArray]] = {
    DateField.YEAR: lambda days: _extract_month_field(days, lambda months: 1970 + months // 12),
    DateField.MONTH: lambda days: _extract_month_field(days, lambda months: months % 12),
    DateField.WEEKDAY: lambda days: (days + 3) % 7,  # 1970-01-01 was a Thursday.
}
