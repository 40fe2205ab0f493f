"""Cleaning steps that drop training rows. They never drop rows from new data in prediction."""

from dataclasses import dataclass

import numpy as np

from core.formatting import format_exact
from core.i18n import _
from core.io.table import ColumnType, format_iso_date
from core.io.table_summary import format_row_count
from core.preprocessing.column_steps import format_value_list
from core.preprocessing.dataset_builder import DatasetBuilder
from core.preprocessing.duplicates import hash_rows
from core.preprocessing.recipe import CleaningStep, ColumnStep


@dataclass(frozen=True)
class DropMissingRows(ColumnStep):
    """Drops the rows in which `column` is missing."""

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        row_count_text = format_row_count(
            builder.drop_rows(np.isnan(builder.get_values(self.column)))
        )
        message = _("Drop the rows where “{column}” is blank ({rows}).")
        return message.format(column=self.column, rows=row_count_text)


@dataclass(frozen=True)
class DropCategories(ColumnStep):
    """Drops the rows in which `column` is one of `categories`."""

    categories: tuple[str, ...]

    def replaces_step(self, previous: CleaningStep) -> bool:
        return previous == self

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        row_count_text = format_row_count(
            builder.drop_rows(builder.match_values(self.column, self.categories))
        )
        message = _("Drop the rows of {answers} in “{column}” ({rows}).")
        return message.format(
            column=self.column, answers=format_value_list(self.categories), rows=row_count_text
        )


@dataclass(frozen=True)
class KeepCategories(ColumnStep):
    """Keeps only the rows in which `column` is one of `categories`."""

    categories: tuple[str, ...]

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        row_count_text = format_row_count(
            builder.drop_rows(~builder.match_values(self.column, self.categories))
        )
        message = _("Keep only the rows of {answers} in “{column}” (drops {rows}).")
        return message.format(
            column=self.column, answers=format_value_list(self.categories), rows=row_count_text
        )


@dataclass(frozen=True)
class KeepRange(ColumnStep):
    """Keeps missing values and those from `low` to `high` inclusive. Dates compare by day."""

    low: float | None = None
    high: float | None = None

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        is_date = builder.table[self.column].column_type is ColumnType.DATE
        values = (
            np.floor(builder.get_values(self.column))
            if is_date
            else builder.get_values(self.column)
        )
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        row_count_text = format_row_count(builder.drop_rows((values < low) | (values > high)))
        if self.low is None:
            message = _("Keep the rows with “{column}” up to {high} (drops {rows}).")
        elif self.high is None:
            message = _("Keep the rows with “{column}” from {low} (drops {rows}).")
        else:
            message = _("Keep the rows with “{column}” from {low} to {high} (drops {rows}).")
        format_bound = format_iso_date if is_date else format_exact
        bound_texts = {"low": format_bound(self.low or 0), "high": format_bound(self.high or 0)}
        return message.format(column=self.column, rows=row_count_text, **bound_texts)


@dataclass(frozen=True)
class DropDuplicates(CleaningStep):
    """Keeps the first of the rows that are equal in the target and in every used column."""

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        names = [builder.target_name, *(column.name for column in builder.get_used_columns())]
        row_hashes = hash_rows(builder.get_values(name) for name in names)
        row_indices = np.flatnonzero(builder.row_mask)
        is_duplicate = np.ones(builder.table.row_count, bool)
        is_duplicate[row_indices[np.unique(row_hashes[row_indices], return_index=True)[1]]] = False
        return _("Drop duplicates ({rows}).").format(
            rows=format_row_count(builder.drop_rows(is_duplicate))
        )
