"""The result of applying a recipe to a table: the rows, features and classes for training."""

from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.i18n import _
from core.io.parse_messages import format_examples, quote_text
from core.io.table import Table, normalize_category
from core.preprocessing.dataset_builder import DatasetBuilder
from core.preprocessing.duplicates import find_duplicate_groups
from core.preprocessing.features import Feature, compute_feature_columns, stack_columns
from core.preprocessing.recipe import Recipe
from core.preprocessing.target import TargetEncoding, make_no_classes_error
from core.preprocessing.target_preprocessor import TaskLookup

_MAX_TIME_BLOCKS = 30


@dataclass(frozen=True, eq=False)
class DataSelection:
    """The selected rows, features and classes. Enough for data checks, and smaller than `x`."""

    table: Table
    recipe: Recipe
    table_row_indices: IntArray
    """Each row's index in `table`. Filtered rows and rows with a missing target are absent."""
    features: tuple[Feature, ...]
    target_name: str
    """The display name of the target: its alias, or else its column name."""
    classes: tuple[str, ...]
    y: IntArray
    """Each row's index in `classes`."""
    positive_class: int
    """The index of the positive class in `classes`."""
    target_encoding: TargetEncoding
    duplicate_group_ids: IntArray | None = None
    """Per row, equal for duplicates, which no split may separate. None without duplicates."""
    step_descriptions: tuple[str, ...] = ()
    """A translated description of each step of `recipe`, with its count."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(DataSelection):
    """A selection with its feature matrix. All downstream row indices refer to `x` and `y`."""

    x: FloatArray
    group_ids: IntArray | None = None
    """Per row, equal for the rows that the split keeps together. None for independent rows."""
    times: FloatArray | None = None
    """Per row, the value that orders a split by time. None for any other split."""

    def get_unit_ids(self, row_indices: IntArray) -> IntArray | None:
        """Return the independent unit of each of `row_indices`: its group or its time block.

        The result is None if each row is a unit. Time blocks divide `row_indices` into parts of
        about equal size, and never separate equal times.
        """
        if self.times is None or not len(row_indices):
            return None if self.group_ids is None else self.group_ids[row_indices]
        times = self.times[row_indices]
        # Few long blocks allow for slow dependence; their count grows as in batch-means estimates.
        block_count = min(round(1.5 * len(row_indices) ** (1 / 3)), _MAX_TIME_BLOCKS)
        block_starts = np.sort(times)[len(row_indices) * np.arange(1, block_count) // block_count]
        return np.searchsorted(block_starts, times, "right")

    def count_groups(self, row_indices: IntArray) -> int:
        """Return the number of groups in `row_indices`. An ungrouped row is a group of one."""
        if self.group_ids is None:
            return len(row_indices)
        return int(np.count_nonzero(np.bincount(self.group_ids[row_indices])))


def select_data(table: Table, recipe: Recipe, get_task: TaskLookup) -> DataSelection:
    """Return the rows, features and classes that `recipe` selects, without building `x`."""
    return _build_selection(table, recipe, get_task)[0]


def prepare_dataset(table: Table, recipe: Recipe, get_task: TaskLookup) -> Dataset:
    """Return the dataset that results from applying `recipe` to `table`."""
    selection, columns = _build_selection(table, recipe, get_task)
    return Dataset(**vars(selection), x=stack_columns(columns, len(selection.y)))


def _build_selection(
    table: Table, recipe: Recipe, get_task: TaskLookup
) -> tuple[DataSelection, list[FloatArray]]:
    """Return the selection, and the values of each feature in the selected rows."""
    builder = recipe.apply_steps(table)
    target = get_task(builder.target).encode_target(builder)
    row_indices, features = target.row_indices, builder.build_features()
    if not features:
        raise _make_no_features_error(table, recipe)
    columns = compute_feature_columns(
        features, table, slice(None) if len(row_indices) == table.row_count else row_indices
    )
    selection = DataSelection(
        table,
        recipe,
        row_indices,
        features,
        recipe.target_alias or target.encoding.source.name,
        target.encoding.classes,
        target.y,
        target.positive_class,
        target.encoding,
        find_duplicate_groups(columns),
        builder.step_descriptions,
    )
    return selection, columns


def encode_target(builder: DatasetBuilder) -> tuple[TargetEncoding, IntArray, IntArray]:
    """Return the target encoding, the indices of the labeled table rows, and their classes.

    Classes without rows are removed. Raise `UserError` if fewer than two classes remain.
    """
    encoding = builder.target
    if not encoding.classes:
        raise make_no_classes_error(builder.table[encoding.source.name])
    y = encoding.encode_table(builder.table)
    row_indices = np.flatnonzero(builder.row_mask & (y >= 0))
    if not len(row_indices):
        raise UserError(_("The cleaning steps drop every row. Undo one of them."))
    y = y if len(row_indices) == len(y) else y[row_indices]
    is_present = np.bincount(y, minlength=len(encoding.classes)) > 0
    if not is_present.all():
        y = (np.cumsum(is_present) - 1)[y]
    encoding = encoding.relabel_classes(
        [
            label if has_rows else None
            for label, has_rows in zip(encoding.classes, is_present, strict=True)
        ]
    )
    if len(encoding.classes) == 1:
        message = _("“{outcome}” is “{answer}” in every row. Learning needs at least two answers.")
        raise UserError(message.format(outcome=encoding.source.name, answer=encoding.classes[0]))
    return encoding, row_indices, y


def resolve_class_label(table: Table, recipe: Recipe, label: str) -> str:
    """Return the class that matches `label`, ignoring case. Raise `UserError` if none does."""
    classes = encode_target(recipe.apply_steps(table))[0].classes
    if label in classes:
        return label
    indices_by_key = {normalize_category(name): index for index, name in enumerate(classes)}
    index = (
        table[recipe.target_name]
        .parse_spec.add_aliases(indices_by_key)
        .get(normalize_category(label))
    )
    if index is not None:
        return classes[index]
    message = _("“{outcome}” has no class “{label}”. Its classes are {classes}.")
    class_list = format_examples([quote_text(name) for name in classes], max_count=12)
    raise UserError(message.format(outcome=recipe.target_name, label=label, classes=class_list))


def _make_no_features_error(table: Table, recipe: Recipe) -> UserError:
    if not recipe.excluded_columns:
        message = _("{file} has no column to learn from besides “{outcome}”.")
    else:
        message = _("No column of {file} is left to learn “{outcome}” from. Left out: {columns}.")
    column_list = format_examples(
        [quote_text(name) for name in recipe.excluded_columns], max_count=6
    )
    return UserError(
        message.format(file=table.name, outcome=recipe.target_name, columns=column_list)
    )
