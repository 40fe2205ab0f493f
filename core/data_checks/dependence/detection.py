"""Tests each kind of dependence between rows, and returns the first that is significant."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from core.arrays import FloatArray, IntArray
from core.data_checks.dependence.concept_drift import detect_drift
from core.data_checks.dependence.ordered_rows import detect_adjacent_rows, detect_series
from core.data_checks.dependence.resemblance import LabeledRows
from core.data_checks.dependence.shared_keys import find_shared_key
from core.data_checks.dependence.similar_rows import detect_near_duplicates
from core.data_checks.name_heuristics import is_birth_date_name
from core.io.table import Column, ColumnType
from core.preprocessing.dependence import Dependence, DependenceKind
from core.preprocessing.recipe import ExclusionReason
from core.preprocessing.row_distances import select_distance_columns
from core.progress import NULL_PROGRESS, Progress
from core.splitting.splitter import DEFAULT_FOLD_COUNT, DEFAULT_TEST_FRACTION, Splitter

_TIME_NAME_PATTERN = re.compile(
    r"time|epoch|^(t|ts|secs?|seconds?|ms|minutes?|hours?|days?|weeks?|months?|years?|period|step|"
    r"cycle|frame)$|zeit|时间|年份",
    re.I,
)
_MAX_TIME_COLUMNS = 3
_MIN_SERIES_TIMES, _MIN_DRIFT_TIMES = 10, 4
_MIN_FOLD_CLASS_ROWS = 5


def detect_dependence(
    columns: Sequence[Column],
    uninformative_columns: Mapping[str, ExclusionReason],
    leakage_candidates: Collection[str],
    row_indices: IntArray,
    y: IntArray,
    progress: Progress = NULL_PROGRESS,
) -> Dependence | None:
    """Return the dependence among the table rows at `row_indices`, or None if there is none.

    `y` holds their class indices. `columns` excludes the target, and `uninformative_columns` and
    `leakage_candidates` are not used as features. Groups are tested first, because holding out a
    group also holds out its rows' neighbors.
    """
    features = [
        column
        for column in columns
        if column.name not in uninformative_columns and column.name not in leakage_candidates
    ]
    time_columns = [
        column
        for column in columns
        if column.name not in leakage_candidates and _is_time_column(column)
    ]
    identifiers = [
        column
        for column in columns
        if uninformative_columns.get(column.name) is ExclusionReason.IDENTIFIER
        and column not in time_columns
    ]
    # Leakage candidates are included, because an identifier that determines the target is one.
    key_columns = [
        column
        for column in columns
        if uninformative_columns.get(column.name) in (None, ExclusionReason.IDENTIFIER)
    ]
    data = LabeledRows(select_distance_columns(features), row_indices, y)
    shared_key = find_shared_key(data, key_columns, identifiers)
    if shared_key and shared_key.kind is not DependenceKind.SHARED_VALUE:
        return shared_key
    progress.report_fraction(0.3)
    for column in time_columns[:_MAX_TIME_COLUMNS]:
        if dependence := _detect_time_dependence(data, column):
            return dependence
    progress.report_fraction(0.6)
    if evidence := detect_adjacent_rows(
        data, [column for column in columns if column.name not in uninformative_columns]
    ):
        return Dependence(DependenceKind.ADJACENT_ROWS, evidence=evidence)
    progress.report_fraction(0.8)
    if shared_key is None and (evidence := detect_near_duplicates(data)):
        return Dependence(DependenceKind.NEAR_DUPLICATES, evidence=evidence)
    return shared_key


def _detect_time_dependence(data: LabeledRows, column: Column) -> Dependence | None:
    """Return the serial dependence or concept drift along `column`, or None.

    If no time split can validate the series, return None so that the adjacent-row test runs.
    """
    other_data = LabeledRows(
        [feature for feature in data.features if feature is not column], data.row_indices, data.y
    )
    times, kind, evidence = column.values[data.row_indices], DependenceKind.SERIES, None
    if len(column.value_counts[0]) >= _MIN_SERIES_TIMES:
        evidence = detect_series(other_data, times)
    if evidence is None and not is_birth_date_name(column.name):
        # A number is a feature, so a steady trend along it is part of the overall model.
        kind, evidence = DependenceKind.DRIFT, detect_drift(data, times)
    if evidence is None or not _can_split_by_time(np.nan_to_num(times, nan=-np.inf), data.y):
        return None
    return Dependence(kind, column.name, evidence)


def _is_time_column(column: Column) -> bool:
    if column.column_type is ColumnType.NUMBER and _TIME_NAME_PATTERN.search(column.name):
        differences = np.diff(column.values)
        differences = differences[differences != 0]
        if not len(differences) or max(np.mean(differences > 0), np.mean(differences < 0)) <= 0.95:
            return False
    elif column.column_type is not ColumnType.DATE:
        return False
    return bool(len(column.value_counts[0]) >= _MIN_DRIFT_TIMES and column.is_missing.mean() < 0.05)


def _can_split_by_time(times: FloatArray, y: IntArray) -> bool:
    """Return whether some fold has both main classes among its training and validation rows."""
    splitter, main_classes = Splitter(y, times=times), np.bincount(y).argsort()[-2:]
    train_indices = np.flatnonzero(
        ~splitter.make_holdout_mask(np.arange(len(y)), DEFAULT_TEST_FRACTION, 0)
    )
    return any(
        all(
            np.count_nonzero(y[indices] == class_index) >= _MIN_FOLD_CLASS_ROWS
            for indices in (fold.train_indices, fold.validation_indices)
            for class_index in main_classes
        )
        for fold in splitter.make_folds(train_indices, DEFAULT_FOLD_COUNT, 0)
    )
