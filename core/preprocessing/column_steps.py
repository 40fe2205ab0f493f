"""Cleaning steps that transform a column.

A step that depends on the data, such as median imputation, only sets a parameter of the column's
`Feature`. The statistic is fitted within each training fold.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from core.formatting import format_count, format_exact, format_percent, join_with_and
from core.i18n import _
from core.io.parse_messages import format_examples, quote_text
from core.io.table_summary import format_row_count
from core.preprocessing.dataset_builder import DatasetBuilder
from core.preprocessing.features import CategoricalEncoding, ImputationStrategy
from core.preprocessing.recipe import CleaningStep, ColumnStep, Recipe
from core.preprocessing.transforms import FeatureTransform, get_date_part_name


def format_value_list(values: tuple[str | float, ...]) -> str:
    """Return `values` as an abbreviated list, with strings quoted and numbers exact."""
    return format_examples(
        [quote_text(value) if isinstance(value, str) else format_exact(value) for value in values]
    )


@dataclass(frozen=True)
class ImputeMissing(ColumnStep):
    """Sets the imputation of `column`. Only `ImputationStrategy.CONSTANT` uses `fill_value`."""

    strategy: ImputationStrategy
    fill_value: str | float = 0.0

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        feature = replace(builder.get_feature(self.column), imputation=self.strategy)
        if self.strategy is ImputationStrategy.CONSTANT and feature.labels:
            labels = tuple(dict.fromkeys([*feature.labels, str(self.fill_value)]))
            feature = replace(feature, labels=labels, fill_value=labels.index(str(self.fill_value)))
        elif self.strategy is ImputationStrategy.CONSTANT:
            feature = replace(feature, fill_value=float(self.fill_value))
        builder.set_feature(feature)
        message = {
            ImputationStrategy.NONE: _("Leave the blanks in “{column}” to the model ({rows})."),
            ImputationStrategy.MEDIAN: _("Fill the blanks in “{column}” with the median ({rows})."),
            ImputationStrategy.MEAN: _("Fill the blanks in “{column}” with the mean ({rows})."),
            ImputationStrategy.MOST_FREQUENT: _(
                "Fill the blanks in “{column}” with the commonest value ({rows})."
            ),
            ImputationStrategy.CONSTANT: _("Fill the blanks in “{column}” with {value} ({rows})."),
        }[self.strategy]
        row_count_text = format_row_count(
            builder.count_rows(np.isnan(builder.get_values(self.column)))
        )
        return message.format(
            column=self.column, value=format_value_list((self.fill_value,)), rows=row_count_text
        )


@dataclass(frozen=True)
class AddMissingIndicator(ColumnStep):
    """Adds a feature that indicates whether `column` is missing."""

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        builder.indicator_columns.add(self.column)
        row_count_text = format_row_count(
            builder.count_rows(np.isnan(builder.get_values(self.column)))
        )
        message = _("Add a column that says whether “{column}” is blank ({rows}).")
        return message.format(column=self.column, rows=row_count_text)


@dataclass(frozen=True)
class TreatAsMissing(ColumnStep):
    """Treats the categories or numbers in `values` as missing."""

    values: tuple[str | float, ...]

    def replaces_step(self, previous: CleaningStep) -> bool:
        return previous == self

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        row_count_text = format_row_count(
            builder.count_rows(builder.match_values(self.column, self.values))
        )
        if builder.get_labels(self.column):
            builder.relabel_categories(
                self.column, lambda label: None if label in self.values else label
            )
        else:
            feature = builder.get_feature(self.column)
            numbers = (value for value in self.values if not isinstance(value, str))
            builder.set_feature(
                replace(feature, missing_sentinels=(*feature.missing_sentinels, *numbers))
            )
        message = _("Treat {values} in “{column}” as blank ({rows}).")
        return message.format(
            values=format_value_list(self.values), column=self.column, rows=row_count_text
        )


@dataclass(frozen=True)
class ClipOutliers(ColumnStep):
    """Clips `column` to the range from its `quantile` to its 1 - `quantile` quantile."""

    quantile: float = 0.01

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        builder.set_feature(replace(builder.get_feature(self.column), clip_quantile=self.quantile))
        values = builder.get_values(self.column)[builder.row_mask]
        values = values[~np.isnan(values)]
        low, high = (
            np.quantile(values, [self.quantile, 1 - self.quantile]) if len(values) else (0, 0)
        )
        row_count_text = format_row_count(int(((values < low) | (values > high)).sum()))
        message = _("Cap the lowest and highest {share} of “{column}” (about {rows}).")
        percent_text = format_percent(self.quantile, 1 if self.quantile < 0.01 else 0)
        return message.format(share=percent_text, column=self.column, rows=row_count_text)


@dataclass(frozen=True)
class MergeCategories(ColumnStep):
    """Relabels `categories` of a feature, or classes of the target, as `new_label`."""

    categories: tuple[str, ...]
    new_label: str

    def replaces_step(self, previous: CleaningStep) -> bool:
        return False

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        is_positive_merged = (
            self.column == recipe.target_name and recipe.positive_label in self.categories
        )
        return super().apply_to_recipe(
            replace(recipe, positive_label=self.new_label) if is_positive_merged else recipe
        )

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        row_count_text = format_row_count(
            builder.count_rows(builder.match_values(self.column, self.categories))
        )
        builder.relabel_categories(
            self.column, lambda label: self.new_label if label in self.categories else label
        )
        if len(self.categories) == 1:
            message = _("In “{column}”, rename {answers} to “{name}” ({rows}).")
        else:
            message = _("In “{column}”, merge {answers} into “{name}” ({rows}).")
        return message.format(
            column=self.column,
            answers=format_value_list(self.categories),
            name=self.new_label,
            rows=row_count_text,
        )


@dataclass(frozen=True)
class GroupInfrequent(ColumnStep):
    """Groups the categories with fewer than `min_frequency` training rows into one."""

    min_frequency: int = 10

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        builder.set_feature(
            replace(builder.get_feature(self.column), min_frequency=self.min_frequency)
        )
        values = builder.get_values(self.column)[builder.row_mask]
        counts = np.bincount(values[~np.isnan(values)].astype(np.intp))
        row_count_text = format_row_count(int(counts[counts < self.min_frequency].sum()))
        message = _("In “{column}”, pool the answers seen under {below} times (about {rows}).")
        return message.format(
            column=self.column, below=format_count(self.min_frequency), rows=row_count_text
        )


@dataclass(frozen=True)
class SetCategoryOrder(ColumnStep):
    """Encodes `column` as ordinal, with `categories` first and in the given order."""

    categories: tuple[str, ...]

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        builder.relabel_categories(self.column, lambda label: label, self.categories)
        feature = replace(builder.get_feature(self.column), encoding=CategoricalEncoding.ORDINAL)
        builder.set_feature(feature)
        order_text = " < ".join([*feature.labels[:6], *["…"] * (len(feature.labels) > 6)])
        row_count_text = format_row_count(
            builder.count_rows(~np.isnan(builder.get_values(self.column)))
        )
        message = _("Order “{column}” as {order} ({rows}).")
        return message.format(column=self.column, order=order_text, rows=row_count_text)


@dataclass(frozen=True)
class SetEncoding(ColumnStep):
    """Sets the categorical encoding of `column`."""

    encoding: CategoricalEncoding

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        feature = replace(builder.get_feature(self.column), encoding=self.encoding)
        builder.set_feature(feature)
        message = {
            CategoricalEncoding.AUTOMATIC: _(
                "Encode the {count} answers of “{column}” automatically."
            ),
            CategoricalEncoding.ORDINAL: _(
                "Encode the {count} answers of “{column}” by their order."
            ),
            CategoricalEncoding.ONE_HOT: _(
                "Encode the {count} answers of “{column}” as a column each."
            ),
            CategoricalEncoding.TARGET: _(
                "Encode the {count} answers of “{column}” by their outcome rates."
            ),
        }[self.encoding]
        return message.format(column=self.column, count=format_count(len(feature.labels)))


@dataclass(frozen=True)
class ExtractDateParts(ColumnStep):
    """Selects the date parts of `column` that become features."""

    parts: tuple[FeatureTransform, ...]

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        builder.date_parts[self.column] = self.parts
        if self.parts:
            message = _("Use the {parts} of “{column}” ({rows}).")
        else:
            message = _("Use no part of the dates in “{column}” ({rows}).")
        row_count_text = format_row_count(
            builder.count_rows(~builder.table[self.column].is_missing)
        )
        parts_text = join_with_and([get_date_part_name(part) for part in self.parts])
        return message.format(column=self.column, parts=parts_text, rows=row_count_text)


@dataclass(frozen=True)
class AddDaysBetween(CleaningStep):
    """Adds a feature with the number of days from `start_column` to `end_column`."""

    start_column: str
    end_column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.start_column, self.end_column

    def rename_columns(self, names: Mapping[str, str]) -> CleaningStep:
        return AddDaysBetween(*(names.get(name, name) for name in self.columns))

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        # The difference would leak a date that is excluded for being later than the target.
        if excluded_names := [name for name in self.columns if name in builder.excluded_columns]:
            message = _("The days from “{start}” to “{end}” are not used: “{column}” is left out.")
            return message.format(
                start=self.start_column, end=self.end_column, column=excluded_names[0]
            )
        builder.date_spans.append((self.start_column, self.end_column))
        row_count_text = format_row_count(
            builder.count_rows(
                ~(
                    builder.table[self.start_column].is_missing
                    | builder.table[self.end_column].is_missing
                )
            )
        )
        message = _("Add the days from “{start}” to “{end}” ({rows}).")
        return message.format(start=self.start_column, end=self.end_column, rows=row_count_text)
