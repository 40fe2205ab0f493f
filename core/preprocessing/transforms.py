"""The column transforms: each is a function that returns an `Expression`, and a registry entry."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from core.i18n import _, pgettext
from core.io.table import ColumnType
from core.preprocessing.expressions import (
    CategoryLookup,
    DateColumn,
    DateDifference,
    DateField,
    DatePart,
    Expression,
    IsMissing,
    NumberColumn,
    SourceColumn,
)

Labels = tuple[str, ...]


class FeatureTransform(StrEnum):
    """The operation that computes a feature from its source columns."""

    VALUE = "value"
    IS_MISSING = "is blank"
    """A category: 1 where the value is missing, otherwise 0."""
    MONTH = "month"
    """A category: 0 is January."""
    WEEKDAY = "weekday"
    """A category: 0 is Monday."""
    YEAR = "year"
    DAYS_BETWEEN = "days between"
    """Whole calendar days from the first source to the second."""


DATE_PARTS = (FeatureTransform.YEAR, FeatureTransform.MONTH, FeatureTransform.WEEKDAY)


@dataclass(frozen=True)
class CleanedColumn:
    """An argument of a transform: a source column with the recipe's cleaning of its cells."""

    source: SourceColumn
    category_codes: Mapping[str, int]
    missing_values: tuple[float, ...]

    def to_expression(self, labels: Labels = ()) -> Expression:
        """Return the leaf node that reads the column. `labels` applies only to a category."""
        column_type = self.source.parse_spec.column_type
        if column_type in (ColumnType.CATEGORY, ColumnType.TEXT):
            return CategoryLookup(self.source, self.category_codes, labels)
        node_type = DateColumn if column_type is ColumnType.DATE else NumberColumn
        return node_type(self.source, self.missing_values)


@dataclass(frozen=True)
class ColumnTransform:
    """The registry entry of a `FeatureTransform`."""

    build_expression: Callable[[Sequence[CleanedColumn], Labels], Expression]
    """Takes `source_count` columns and the feature's stored labels."""
    format_name: Callable[..., str]
    """Returns the translated feature name, given the name of each source column."""
    exported_name_template: str
    """The feature name in every language, with one positional field per source column."""
    get_labels: Callable[[], Labels] = tuple
    """Returns the translated labels, if the transform defines its own categories."""
    source_count: int = 1


def _build_value(columns: Sequence[CleanedColumn], labels: Labels) -> Expression:
    return columns[0].to_expression(labels)


def _build_missing_indicator(columns: Sequence[CleanedColumn], labels: Labels) -> Expression:
    return IsMissing(columns[0].to_expression(), labels)


def _build_date_part(
    field: DateField, columns: Sequence[CleanedColumn], labels: Labels
) -> Expression:
    return DatePart(columns[0].to_expression(), field, labels)


def _build_date_difference(columns: Sequence[CleanedColumn], _labels: Labels) -> Expression:
    start, end = columns
    return DateDifference(start.to_expression(), end.to_expression())


def get_date_part_name(part: FeatureTransform) -> str:
    """Return the translated name of `part`, which must be one of `DATE_PARTS`."""
    names = (pgettext("date", "year"), pgettext("date", "month"), pgettext("date", "weekday"))
    return names[DATE_PARTS.index(part)]


def _format_date_part_name(part: FeatureTransform, column_name: str) -> str:
    return _("{column} ({part})").format(column=column_name, part=get_date_part_name(part))


def _get_month_labels() -> Labels:
    return (
        *(_("January"), _("February"), _("March"), _("April"), _("May"), _("June"), _("July")),
        *(_("August"), _("September"), _("October"), _("November"), _("December")),
    )


def _get_weekday_labels() -> Labels:
    return (
        *(_("Monday"), _("Tuesday"), _("Wednesday"), _("Thursday"), _("Friday")),
        *(_("Saturday"), _("Sunday")),
    )


TRANSFORMS: Mapping[FeatureTransform, ColumnTransform] = {
    FeatureTransform.VALUE: ColumnTransform(_build_value, str, "{0}"),
    FeatureTransform.IS_MISSING: ColumnTransform(
        _build_missing_indicator,
        lambda column_name: _("{column} is blank").format(column=column_name),
        "{0} is blank",
        lambda: (pgettext("answer", "No"), pgettext("answer", "Yes")),
    ),
    FeatureTransform.YEAR: ColumnTransform(
        partial(_build_date_part, DateField.YEAR),
        partial(_format_date_part_name, FeatureTransform.YEAR),
        "{0} (year)",
    ),
    FeatureTransform.MONTH: ColumnTransform(
        partial(_build_date_part, DateField.MONTH),
        partial(_format_date_part_name, FeatureTransform.MONTH),
        "{0} (month)",
        _get_month_labels,
    ),
    FeatureTransform.WEEKDAY: ColumnTransform(
        partial(_build_date_part, DateField.WEEKDAY),
        partial(_format_date_part_name, FeatureTransform.WEEKDAY),
        "{0} (weekday)",
        _get_weekday_labels,
    ),
    FeatureTransform.DAYS_BETWEEN: ColumnTransform(
        _build_date_difference,
        lambda start, end: _("Days from {start} to {end}").format(start=start, end=end),
        "Days from {0} to {1}",
        source_count=2,
    ),
}
