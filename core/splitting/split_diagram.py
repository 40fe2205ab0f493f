"""The layout and description of a split: the role of each segment of rows in each fold."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from core.arrays import IntArray
from core.formatting import format_count
from core.i18n import _, ngettext
from core.preprocessing.dataset import Dataset
from core.preprocessing.dependence import DependenceKind
from core.splitting.split import Split
from core.splitting.split_config import SplitMethod

MAX_DIAGRAM_FOLDS = 10


class SplitRole(StrEnum):
    TRAIN = "learns"
    VALIDATION = "validates"
    TEST = "locked"
    UNUSED = "unused"

    def get_label(self) -> str:
        """Return the translated legend label."""
        return {
            SplitRole.TRAIN: _("Learns from"),
            SplitRole.VALIDATION: _("Validated on"),
            SplitRole.TEST: _("Locked for the final test"),
            SplitRole.UNUSED: _("Not used"),
        }[self]


@dataclass(frozen=True, eq=False)
class SplitDiagramRow:
    """One bar of the diagram: a fold or the final model."""

    title: str
    segments: tuple[tuple[SplitRole, int], ...]
    """The role and row count of each segment, from left to right."""
    class_counts: IntArray
    """The class counts of the evaluation rows, or of the training rows if there are none."""

    def count_rows(self, role: SplitRole) -> int:
        """Return the total row count of the segments with `role`."""
        return sum(row_count for segment_role, row_count in self.segments if segment_role is role)


def build_split_diagram(dataset: Dataset, split: Split) -> list[SplitDiagramRow]:
    """Return a diagram row per fold, up to `MAX_DIAGRAM_FOLDS`, and one for the final model.

    Dataset rows are ordered by their validation fold, with the test set last.
    """

    def count_classes(row_indices: IntArray) -> IntArray:
        return np.bincount(dataset.y[row_indices], minlength=len(dataset.classes))

    train_count, test_count = len(split.train_indices), len(split.test_indices)
    preceding_count = train_count - sum(len(fold.validation_indices) for fold in split.folds)
    diagram_rows = []
    for fold_number, fold in enumerate(split.folds[:MAX_DIAGRAM_FOLDS], 1):
        validation_count = len(fold.validation_indices)
        segments = (
            (SplitRole.TRAIN, preceding_count),
            (SplitRole.VALIDATION, validation_count),
            (SplitRole.TRAIN, len(fold.train_indices) - preceding_count),
            (
                SplitRole.UNUSED,
                train_count - len(fold.train_indices) - validation_count + test_count,
            ),
        )
        diagram_rows.append(
            SplitDiagramRow(
                _("Fold {number}").format(number=fold_number),
                segments,
                count_classes(fold.validation_indices),
            )
        )
        preceding_count += validation_count
    final_segments = ((SplitRole.TRAIN, train_count), (SplitRole.TEST, test_count))
    evaluation_indices = split.test_indices if test_count else split.train_indices
    return [
        *diagram_rows,
        SplitDiagramRow(_("Final model"), final_segments, count_classes(evaluation_indices)),
    ]


def describe_split(split: Split) -> str:
    """Return translated text that states the sizes of the training and test sets."""
    train_count_text, test_count = format_count(len(split.train_indices)), len(split.test_indices)
    if not test_count:
        message = _("All {training} rows train and validate the models. None are locked.")
    else:
        message = ngettext(
            "{training} rows train and validate the models. {locked} stays locked for the final"
            " test.",
            "{training} rows train and validate the models. {locked} stay locked for the final"
            " test.",
            test_count,
        )
    return message.format(training=train_count_text, locked=format_count(test_count))


def describe_split_method(split: Split) -> str:
    """Return translated text that explains how `split` assigns rows."""
    kind, group_ids = split.dependence_kind, split.splitter.group_ids
    group_sizes = np.bincount(group_ids) if group_ids is not None else np.zeros(0, np.intp)
    if split.config.method is SplitMethod.TIME:
        message = _(
            "Rows run from the earliest “{column}” to the latest, so a model is always judged on"
            " rows that came after those it learned from."
        )
    elif split.config.method is SplitMethod.BLOCK:
        message = _(
            "The file is cut into {groups} blocks of adjacent rows that stay together, so a model"
            " is always judged on stretches that it has never met."
        )
    elif split.config.method is SplitMethod.GROUP and kind is DependenceKind.NEAR_DUPLICATES:
        message = _(
            "Near-duplicates stay together ({grouped_rows} rows have one), so no model is judged"
            " on a near copy of what it learned from."
        )
    elif split.config.method is SplitMethod.GROUP and kind is DependenceKind.IDENTIFIER_PART:
        message = _(
            "All rows that share a part of “{column}” stay together ({groups} groups), so a model"
            " is always judged on groups that it has never met."
        )
    elif split.config.method is SplitMethod.GROUP:
        message = _(
            "All rows with the same “{column}” stay together ({groups} groups), so a model is"
            " always judged on groups that it has never met."
        )
    elif split.config.test_table is not None:
        message = _(
            "The final test is a separate file, whose mix of answers may differ. The training"
            " file's rows are dealt into folds at random."
        )
    elif split.splitter.group_ids is not None:
        message = _(
            "Rows are dealt at random, with the same mix of answers in every part. Duplicate rows"
            " stay together, so that no model is judged on a copy of what it learned from."
        )
    else:
        message = _(
            "Rows are dealt at random, with the same mix of answers in every part. Each fold's"
            " model is judged on rows that it did not learn from."
        )
    return message.format(
        column=split.config.column,
        groups=format_count(int(np.count_nonzero(group_sizes))),
        grouped_rows=format_count(group_sizes[group_sizes > 1].sum()),
    )
