"""The classes of the target, and the mapping from cell values to class indices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.io.number_parser import match_regex
from core.io.raw_table import format_cell
from core.io.reparse import reparse_table
from core.io.table import Column, ColumnType, Table
from core.preprocessing.expressions import SourceColumn

MAX_CLASS_COUNT = 100
_MAX_INTEGER_CLASSES, _MAX_FLOAT_CLASSES = 30, 10


@dataclass(frozen=True)
class TargetEncoding:
    """Maps the values of the target column to indices in `classes`, or to -1 for no class."""

    source: SourceColumn
    classes: tuple[str, ...] = ()
    """Empty if the column has too many unique values to be used as classes."""
    class_codes: Mapping[str, int] = field(default_factory=dict)
    """Maps a normalized category, or a number in plain digits, to its index in `classes`."""
    bin_edges: tuple[float, ...] = ()
    """For a binned numeric target: the inclusive lower edge of each bin but the first."""
    bin_classes: tuple[int, ...] = ()
    """Each bin's index in `classes`, or -1."""
    fallback_class: int = -1
    """The class of a category that is not in the training file."""
    missing_class: int = -1
    """The class of a missing value, for a checkbox column."""

    def encode_new_data(self, table: Table) -> IntArray | None:
        """Reparse and encode the target of `table`. Return None if it has no target column."""
        if table.find_column(self.source.name) is None:
            return None
        return self.encode_table(reparse_table(table, {self.source.name: self.source.parse_spec}))

    def encode_table(self, table: Table) -> IntArray:
        """Return each row's index in `classes` or -1, for a `table` parsed as `source` says."""
        column = table[self.source.name]
        if self.bin_edges:
            binned_classes = np.array(self.bin_classes)[
                np.searchsorted(self.bin_edges, column.values, "right")
            ]
            return np.where(column.is_missing, -1, binned_classes).astype(np.intp)
        keys, codes = _factorize_column(column)
        class_codes = self.source.parse_spec.add_aliases(self.class_codes)
        class_lookup = np.array(
            [*(class_codes.get(key, self.fallback_class) for key in keys), -1], np.intp
        )
        classes = class_lookup.take(np.fmin(codes, len(keys)).astype(np.intp))
        # New data without any checked row is unlabeled, rather than all in `missing_class`.
        if self.missing_class >= 0 and keys:
            classes[find_unchecked_rows(column)] = self.missing_class
        return classes

    def relabel_classes(self, names: Sequence[str | None]) -> "TargetEncoding":
        """Return a copy with the classes renamed. Equal `names` merge, and None drops a class."""
        classes = tuple(dict.fromkeys(name for name in names if name is not None))
        new_indices = [-1 if name is None else classes.index(name) for name in names] + [-1]
        return replace(
            self,
            classes=classes,
            class_codes={key: new_indices[index] for key, index in self.class_codes.items()},
            bin_classes=tuple(new_indices[index] for index in self.bin_classes),
            fallback_class=new_indices[self.fallback_class],
            missing_class=new_indices[self.missing_class],
        )

    def make_binned(self, bin_edges: tuple[float, ...], names: tuple[str, ...]) -> "TargetEncoding":
        """Return an encoding of the same column with one class per bin, labeled by `names`."""
        return TargetEncoding(
            self.source, names, bin_edges=bin_edges, bin_classes=tuple(range(len(names)))
        )


def infer_target_encoding(column: Column) -> TargetEncoding:
    """Return an encoding with one class per unique value, labeled as in the file.

    The encoding has no classes if `column` has too many unique values.
    """
    source = SourceColumn(column.name, column.parse_spec)
    if not can_be_class_target(column):
        return TargetEncoding(source)
    keys, codes = _factorize_column(column)
    first_rows = (int(np.argmax(codes == index)) for index in range(len(keys)))
    classes = column.labels or tuple(column.cells[row].as_py().strip() for row in first_rows)
    return TargetEncoding(source, classes, {key: index for index, key in enumerate(keys)})


def format_class_equation(target_name: str, label: str) -> str:
    """Return text such as Churn = Yes. A label like “>50K” is quoted to keep it legible."""
    if label.startswith(tuple("<>=≤≥")) or label.endswith(tuple(".,:;!?")):
        label = f"“{label}”"
    return _("{outcome} = {label}").format(outcome=target_name, label=label)


def can_be_class_target(column: Column) -> bool:
    """Return whether `column` has few enough unique values to use them as classes."""
    values = column.value_counts[0]
    if column.labels:
        return len(values) <= MAX_CLASS_COUNT
    is_small_integer_set = len(values) <= _MAX_INTEGER_CLASSES and (values % 1 == 0).all()
    return len(values) <= _MAX_FLOAT_CLASSES or bool(is_small_integer_set)


def is_checkbox_column(column: Column) -> bool:
    """Return whether `column` has one value, and is missing in the other rows."""
    return (
        column.column_type is not ColumnType.DATE
        and len(column.value_counts[0]) == 1
        and bool(column.is_missing.any())
    )


def find_unchecked_rows(column: Column) -> BoolArray:
    """Return a mask of the empty or dash cells, or of all missing cells if there are none.

    In a column that has empty cells, a missing token such as ? means unknown, not unchecked.
    """
    is_empty = column.is_missing & match_regex(column.cells, r"^[\s\pZ\p{Pd}]*$")
    return is_empty if is_empty.any() else column.is_missing


def make_no_classes_error(column: Column) -> UserError:
    """Return the error that explains why the values of `column` cannot be used as classes."""
    if column.is_missing.all():
        message = _("“{outcome}” is blank in every row, so there is nothing to learn from.")
    elif column.column_type is ColumnType.NUMBER:
        message = _(
            "“{outcome}” is a number with {count} different values, and Branchwise predicts "
            "classes. Cut it into bands, or choose another outcome."
        )
    else:
        message = _(
            "“{outcome}” has {count} different values, too many to be classes: the limit is "
            "{limit}. Choose a column with a few answers, such as yes and no."
        )
    value_count = format_count(len(column.value_counts[0]))
    return UserError(message.format(outcome=column.name, count=value_count, limit=MAX_CLASS_COUNT))


def _factorize_column(column: Column) -> tuple[list[str], FloatArray]:
    """Return the lookup key of each unique value, and each row's code (NaN where missing)."""
    if column.labels:
        return [column.parse_spec.get_category_key(label) for label in column.labels], column.values
    values = column.value_counts[0]
    codes = np.where(column.is_missing, np.nan, np.searchsorted(values, column.values))
    return [format_cell(value + 0.0) for value in values.tolist()], codes
