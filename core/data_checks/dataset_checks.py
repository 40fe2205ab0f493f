"""Dataset-level checks that the defaults handle: class sizes, duplicate rows and dates."""

from collections.abc import Iterator

import numpy as np

from core.data_checks.name_heuristics import is_birth_date_name
from core.findings import Finding, Fix, Severity
from core.formatting import format_count, format_date, format_percent, join_with_and
from core.i18n import _, ngettext
from core.io.parse_messages import format_examples, quote_text
from core.io.table import Column, ColumnType
from core.io.table_summary import format_row_count
from core.preprocessing.column_steps import MergeCategories
from core.preprocessing.dataset import DataSelection
from core.preprocessing.dependence import TIME_KINDS
from core.preprocessing.duplicates import hash_rows
from core.preprocessing.recipe_edits import ExcludeColumn, SetTimeColumn
from core.preprocessing.row_filters import DropCategories, DropDuplicates
from core.preprocessing.target import find_unchecked_rows
from core.preprocessing.transforms import DATE_PARTS, get_date_part_name

MIN_FREQUENCY = 10


def check_classes(dataset: DataSelection) -> Iterator[Finding]:
    """Yield findings about missing target values, rare classes and class imbalance."""
    yield from _check_missing_targets(dataset)
    yield from _check_class_counts(dataset)


def _check_missing_targets(dataset: DataSelection) -> Iterator[Finding]:
    name = dataset.recipe.target_name
    column, missing_class = dataset.table[name], dataset.target_encoding.missing_class
    missing_count = int(column.is_missing.sum())
    if missing_class >= 0:
        missing_count -= int(find_unchecked_rows(column).sum())
        message = _("“{column}” is either marked or empty, so an empty cell counts as “{label}”.")
        text = message.format(column=name, label=dataset.classes[missing_class])
        yield Finding("ticked-outcome", name, text)
    if missing_count:
        message = ngettext(
            "{count} row has no “{column}”, so it is not learned from.",
            "{count} rows have no “{column}”, so they are not learned from.",
            missing_count,
        )
        yield Finding(
            "blank-outcome", name, message.format(count=format_count(missing_count), column=name)
        )


def _check_class_counts(dataset: DataSelection) -> Iterator[Finding]:
    name, class_counts = dataset.recipe.target_name, np.bincount(dataset.y)
    rare_classes = tuple(
        label
        for label, count in zip(dataset.classes, class_counts, strict=True)
        if count < MIN_FREQUENCY
    )
    if rare_classes and class_counts.max() >= 3 * MIN_FREQUENCY:
        message = _("Too few rows to learn or to judge reliably: {classes}.")
        descriptions = [
            _("{answer} has {rows}").format(
                answer=quote_text(label),
                rows=format_row_count(class_counts[dataset.classes.index(label)]),
            )
            for label in rare_classes
        ]
        fixes = []
        if len(class_counts) - len(rare_classes) >= 2:
            fixes.append(Fix(_("Drop these rows"), DropCategories(name, rare_classes)))
        if len(rare_classes) >= 2:
            fixes.append(Fix(_("Merge them"), MergeCategories(name, rare_classes, _("Other"))))
        text = message.format(classes=format_examples(descriptions))
        yield Finding("tiny-class", name, text, Severity.WARNING, tuple(fixes))
    elif class_counts.max() >= 9 * class_counts.min():
        if len(class_counts) == 2:
            message = _(
                "Only {rows} of {total} rows ({share}) are {answer}. Models are therefore ranked "
                "by how well they find it, not by accuracy, and the threshold is tuned to suit."
            )
        else:
            message = _(
                "Only {rows} of {total} rows ({share}) are {answer}. A model may seldom give so "
                "rare an answer: see its line in the confusion matrix."
            )
        text = message.format(
            rows=format_count(class_counts.min()),
            total=format_count(class_counts.sum()),
            share=format_percent(class_counts.min() / class_counts.sum()),
            answer=quote_text(dataset.classes[int(class_counts.argmin())]),
        )
        yield Finding("imbalance", name, text)


def check_duplicate_rows(dataset: DataSelection) -> Iterator[Finding]:
    """Yield a finding if rows of one duplicate group also have the same class."""
    if dataset.duplicate_group_ids is not None:
        duplicate_count = len(dataset.y) - len(
            np.unique(hash_rows([dataset.duplicate_group_ids * 1.0, dataset.y * 1.0]))
        )
        message = ngettext(
            "{count} row repeats an earlier one in every column in use, which chance cannot "
            "explain. Copies stay on the same side of every split.",
            "{count} rows repeat an earlier one in every column in use, which chance cannot "
            "explain. Copies stay on the same side of every split.",
            duplicate_count,
        )
        if duplicate_count:
            fix = Fix(_("Drop duplicates"), DropDuplicates())
            yield Finding(
                "duplicates",
                None,
                message.format(count=format_count(duplicate_count)),
                fixes=(fix,),
            )


def check_date_columns(dataset: DataSelection) -> Iterator[Finding]:
    """Yield findings about the date parts in use, and about an active or suggested time split."""
    recipe, dependence = dataset.recipe, dataset.recipe.dependence
    detected_time = dependence.column if dependence and dependence.kind in TIME_KINDS else None
    for column in dataset.table.columns:
        name = column.name
        is_used_date = column.column_type is ColumnType.DATE and name not in (
            *recipe.excluded_columns,
            recipe.target_name,
        )
        if is_used_date and (date_parts := _get_used_date_parts(dataset, name)):
            message = _("Models see the {parts} of “{column}”, not the date itself.")
            text = message.format(parts=join_with_and(date_parts), column=name)
            yield Finding(
                "date-parts", name, text, fixes=(Fix(_("Leave out"), ExcludeColumn(name)),)
            )
        if name == recipe.time_column:
            message = _("Models are judged on rows with a later “{column}” than they learned from.")
            fix = Fix(_("Split at random"), SetTimeColumn(None))
            yield Finding("time", name, message.format(column=name), fixes=(fix,))
        elif recipe.time_column is None and (
            name == detected_time or (is_used_date and _can_order_rows(column))
        ):
            message = _(
                "The rows depend on each other along “{column}”, so a random split flatters every"
                " score. A split by time shows how a model would do on later rows."
            )
            text = (
                message.format(column=name)
                if name == detected_time
                else _describe_date_range(column)
            )
            fix = Fix(_("Split by time"), SetTimeColumn(name))
            yield Finding("time", name, text, Severity.WARNING, (fix,))


def _get_used_date_parts(dataset: DataSelection, column_name: str) -> list[str]:
    transforms = (
        feature.transform for feature in dataset.features if feature.source_name == column_name
    )
    return [get_date_part_name(part) for part in transforms if part in DATE_PARTS]


def _describe_date_range(column: Column) -> str:
    message = _(
        "“{column}” runs from {first} to {last}. If the model is for later cases, a split "
        "by time judges it more honestly than a random one."
    )
    first, last = (format_date(np.floor(day)) for day in column.value_counts[0][[0, -1]])
    return message.format(column=column.name, first=first, last=last)


def _can_order_rows(column: Column) -> bool:
    is_complete = column.is_missing.mean() < 0.05
    return (
        len(column.value_counts[0]) >= MIN_FREQUENCY
        and is_complete
        and not is_birth_date_name(column.name)
    )
