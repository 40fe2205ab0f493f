"""A recipe's preprocessing as the first steps of a scikit-learn pipeline, from cells to features.

The pickle must not refer to Branchwise functions. An unparsable cell is therefore replaced by an
error message, which pandas quotes in the ValueError that it raises when converting it to a float.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from core.arrays import BoolArray
from core.export.context import ExportContext
from core.export.sklearn.column_readers import (
    ColumnReader,
    make_category_reader,
    make_date_reader,
    make_number_reader,
    map_cells,
)
from core.export.sklearn.transformers import (
    make_column_steps,
    make_column_transformer,
    make_step,
)
from core.preprocessing.expressions import (
    CategoryLookup,
    DateColumn,
    DateDifference,
    DateField,
    DatePart,
    Expression,
    ExpressionBackend,
    IsMissing,
    NumberColumn,
)

_DATE_FORMATS = {DateField.YEAR: "%Y", DateField.MONTH: "%m", DateField.WEEKDAY: "%w"}
_DATE_INDICES = {
    DateField.MONTH: {month: month - 1 for month in range(1, 13)},
    DateField.WEEKDAY: {day: (day - 1) % 7 for day in range(7)},
}
"""From the number that each of `_DATE_FORMATS` gives to the category index."""


@dataclass(frozen=True)
class _PipelineBranch:
    """Steps from data frame columns to an array of shape (row_count, 1), NaN if missing."""

    steps: list[Any]
    selector: str | list[str]
    """As in `ColumnTransformer`: the steps take a Series for a name, and a frame for a list."""

    def get_column_names(self) -> list[str]:
        """Return the names of the selected columns."""
        return [self.selector] if isinstance(self.selector, str) else self.selector

    def append_steps(self, *steps: Any) -> "_PipelineBranch":
        """Return a copy of this branch with `steps` appended."""
        return _PipelineBranch([*self.steps, *steps], self.selector)


_ColumnNode = NumberColumn | DateColumn | CategoryLookup


class _PipelineBackend(ExpressionBackend[_PipelineBranch]):
    def __init__(self, context: ExportContext) -> None:
        self._context = context
        self.readers: dict[_ColumnNode, ColumnReader] = {}
        """The reader of each distinct leaf node visited so far."""

    def visit_number_column(self, node: NumberColumn) -> _PipelineBranch:
        return self._read_column(node, lambda: make_number_reader(self._context, node))

    def visit_date_column(self, node: DateColumn) -> _PipelineBranch:
        return self._read_column(node, lambda: make_date_reader(self._context, node))

    def visit_category_lookup(self, node: CategoryLookup) -> _PipelineBranch:
        lookup = self._context.lookups[node]
        return self._read_column(node, lambda: make_category_reader(lookup, node.source.name))

    def visit_is_missing(self, node: IsMissing) -> _PipelineBranch:
        return self.visit(node.operand).append_steps(
            make_step(np.isnan), make_step(np.asarray, dtype=float)
        )

    def visit_date_part(self, node: DatePart) -> _PipelineBranch:
        steps = [
            make_step(np.ravel),
            make_step(np.asarray, dtype="M8[D]"),
            make_step(pd.DatetimeIndex),
        ]
        steps.append(make_step(pd.DatetimeIndex.strftime, date_format=_DATE_FORMATS[node.field]))
        steps += [make_step(pd.Series), make_step(pd.to_numeric)]
        if node.field in _DATE_INDICES:
            steps.append(map_cells(_DATE_INDICES[node.field]))
        return self.visit(node.operand).append_steps(*steps, *make_column_steps())

    def visit_date_difference(self, node: DateDifference) -> _PipelineBranch:
        return self._stack_operands(node).append_steps(make_step(np.diff))

    def _stack_operands(self, node: Expression) -> _PipelineBranch:
        """Return a branch whose array has one column per operand of `node`."""
        branches = [self.visit(operand) for operand in node.get_operands()]
        named_branches = [
            (branch.get_column_names()[0], branch.steps, branch.selector) for branch in branches
        ]
        names = [name for branch in branches for name in branch.get_column_names()]
        return _PipelineBranch(
            [make_column_transformer(named_branches)], list(dict.fromkeys(names))
        )

    def _read_column(
        self, node: _ColumnNode, make_reader: Callable[[], ColumnReader]
    ) -> _PipelineBranch:
        if node not in self.readers:
            self.readers[node] = make_reader()
        return _PipelineBranch(self.readers[node].make_steps(), node.source.name)


def make_rename_steps(context: ExportContext) -> list[tuple[str, Any]]:
    """Return a named step that renames raw headers to column names; empty if none differ."""
    names = {header: name for name, header in context.headers.items() if header != name}
    return [("names", make_step(pd.DataFrame.rename, columns=names))] if names else []


def make_preprocessor(context: ExportContext) -> ColumnTransformer:
    """Return a fitted transformer from a data frame to one column per used feature.

    A category is encoded as the index of its label, and a missing value as NaN.
    """
    backend, named_branches = _PipelineBackend(context), []
    for feature in context.used_features.values():
        branch = backend.visit(feature.expression)
        named_branches.append((feature.name, branch.steps, branch.selector))
    return make_column_transformer(named_branches).fit(
        pd.DataFrame({name: [""] for name in context.sources})
    )


def find_rejected_rows(context: ExportContext, frame: pd.DataFrame) -> BoolArray:
    """Return the mask of the rows that make the pipeline raise.

    `frame` has the model's column names, not the raw headers.
    """
    is_rejected = np.zeros(len(frame), bool)
    backend = _PipelineBackend(context)
    for feature in context.used_features.values():
        backend.visit(feature.expression)
    for node, reader in backend.readers.items():
        cells = _apply_steps(reader.normalize, frame[node.source.name].reset_index(drop=True))
        for steps in reader.validators:
            validated_cells = _apply_steps(steps, cells).dropna()
            is_rejected[
                validated_cells.index[pd.to_numeric(validated_cells, errors="coerce").isna()]
            ] = True
    return is_rejected


def _apply_steps(steps: list[Any], cells: pd.Series) -> pd.Series:
    for step in steps:
        cells = step.func(cells, **(step.kw_args or {}))
    return cells
