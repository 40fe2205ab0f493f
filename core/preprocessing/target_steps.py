"""Cleaning steps that define the classes of the target.

Class labels are fixed when a step is created, because later steps refer to them and the project may
be opened in another language.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from core.errors import UserError
from core.formatting import format_exact, join_with_and
from core.i18n import _
from core.io.parse_messages import quote_text
from core.io.table import Column, ColumnType
from core.io.table_summary import format_row_count
from core.preprocessing.dataset_builder import DatasetBuilder
from core.preprocessing.recipe import CleaningStep, ColumnStep, Recipe
from core.preprocessing.target import find_unchecked_rows, infer_target_encoding, is_checkbox_column


@dataclass(frozen=True)
class OneVsRest(ColumnStep):
    """Merges all classes other than `positive_label` into the class `rest_label`."""

    positive_label: str
    rest_label: str

    @classmethod
    def from_label(cls, column: str, positive_label: str) -> "OneVsRest":
        """Return the step for `positive_label`, with `rest_label` in the current language."""
        return cls(column, positive_label, _("Not {answer}").format(answer=positive_label))

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        return super().apply_to_recipe(replace(recipe, positive_label=self.positive_label))

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        builder.relabel_categories(
            self.column, lambda label: label if label == self.positive_label else self.rest_label
        )
        if self.rest_label in builder.target.classes:
            builder.target = replace(
                builder.target, fallback_class=builder.target.classes.index(self.rest_label)
            )
        row_count_text = format_row_count(
            builder.count_rows(builder.match_values(self.column, (self.positive_label,)))
        )
        message = _("Predict “{answer}” ({rows}) against all other answers of “{column}”.")
        return message.format(answer=self.positive_label, column=self.column, rows=row_count_text)


@dataclass(frozen=True)
class MissingAsClass(ColumnStep):
    """Makes the rows in which the target is missing a class called `label`."""

    label: str

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        encoding = builder.target
        classes = (self.label, *encoding.classes)
        class_codes = {key: index + 1 for key, index in encoding.class_codes.items()}
        if encoding.source.parse_spec.is_boolean:
            # New data may contain the negative value explicitly.
            class_codes.setdefault(
                "no" if encoding.source.parse_spec.column_type is ColumnType.CATEGORY else "0", 0
            )
        builder.target = replace(
            encoding, classes=classes, class_codes=class_codes, missing_class=0
        )
        row_count_text = format_row_count(
            builder.count_rows(find_unchecked_rows(builder.table[self.column]))
        )
        message = _(
            "“{column}” is either marked or empty, so empty is the class “{label}” ({rows})."
        )
        return message.format(column=self.column, label=self.label, rows=row_count_text)


def make_default_target_steps(column: Column) -> tuple[CleaningStep, ...]:
    """Return the steps without which `column` would not have two classes."""
    if not is_checkbox_column(column):
        return ()
    label = _("Not {answer}").format(answer=infer_target_encoding(column).classes[0])
    return (MissingAsClass(column.name, label),)


@dataclass(frozen=True)
class BinTarget(ColumnStep):
    """Bins a numeric target at `bin_edges`, with one of `names` as the class of each bin."""

    bin_edges: tuple[float, ...]
    names: tuple[str, ...]

    @classmethod
    def from_edges(cls, column: str, edges: Iterable[float]) -> "BinTarget":
        """Return the step for the sorted unique `edges`, with names in the current language."""
        bin_edges = tuple(sorted(set(edges)))
        range_template = _("{low} to under {high}")
        names = (
            _("Under {value}").format(value=format_exact(bin_edges[0])),
            *(
                range_template.format(low=format_exact(low), high=format_exact(high))
                for low, high in pairwise(bin_edges)
            ),
            _("{value} or more").format(value=format_exact(bin_edges[-1])),
        )
        return cls(column, bin_edges, names)

    def replaces_step(self, previous: CleaningStep) -> bool:
        return previous.columns == self.columns  # Earlier steps refer to the replaced classes.

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        if builder.table[self.column].column_type is not ColumnType.NUMBER:
            message = _("“{column}” does not hold numbers, so it cannot be cut into bands.")
            raise UserError(message.format(column=self.column))
        builder.target = builder.target.make_binned(self.bin_edges, self.names)
        bin_descriptions = [
            _("{band} ({rows})").format(
                band=quote_text(label),
                rows=format_row_count(
                    builder.count_rows(builder.match_values(self.column, (label,)))
                ),
            )
            for label in builder.target.classes
        ]
        return _("Cut “{column}” into {bands}.").format(
            column=self.column, bands=join_with_and(bin_descriptions)
        )
