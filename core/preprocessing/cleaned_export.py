"""Exports the cleaned table for use in other programs."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from core.arrays import FloatArray
from core.file_io import check_writable
from core.i18n import _
from core.io.table import ColumnType, Table
from core.io.writers.table_writer import ColumnValues, make_source_output, write_table
from core.preprocessing.dataset import prepare_dataset
from core.preprocessing.dataset_builder import get_exported_name
from core.preprocessing.features import Feature
from core.preprocessing.fold_preprocessing import apply_preprocessing, fit_preprocessing
from core.preprocessing.recipe import ExclusionReason, Recipe
from core.preprocessing.target_preprocessor import TaskLookup
from core.progress import NULL_PROGRESS, Progress

_IDENTIFYING_REASONS = (
    ExclusionReason.IDENTIFIER,
    ExclusionReason.ROW_NUMBER,
    ExclusionReason.GROUP,
)


def export_cleaned(
    path: Path,
    table: Table,
    recipe: Recipe,
    get_task: TaskLookup,
    progress: Progress = NULL_PROGRESS,
) -> int:
    """Write the identifiers, dates, features and target to `path`, and return the row count.

    There are no folds here, so imputation, clipping and category grouping are fitted on all rows.
    """
    check_writable(path, table.path)
    dataset = prepare_dataset(table, recipe, get_task)
    preprocessing = fit_preprocessing(dataset.features, dataset.x)
    x = apply_preprocessing(preprocessing, dataset.x)
    columns: dict[str, ColumnValues] = {
        column.name: make_source_output(column).take_rows(dataset.table_row_indices)
        for column in table.columns
        if recipe.excluded_columns.get(column.name) in _IDENTIFYING_REASONS
        or (column.column_type is ColumnType.DATE and column.name not in recipe.excluded_columns)
    }
    for index, feature in enumerate(dataset.features):
        category_map = preprocessing[index].category_map if index in preprocessing else None
        columns[get_exported_name(feature, table)] = _decode_feature(
            feature, x[:, index], category_map
        )
    columns[recipe.target_name] = pa.array(dataset.classes).take(dataset.y)
    write_table(path, list(columns), list(columns.values()), progress)
    return len(dataset.y)


def _decode_feature(
    feature: Feature, values: FloatArray, category_map: np.ndarray | None
) -> pa.Array | FloatArray:
    if not feature.labels:
        return values
    labels = list(feature.labels)
    for group_code in [] if category_map is None else np.flatnonzero(np.bincount(category_map) > 1):
        labels[group_code] = _("(rare answers)")
    return pa.array([*labels, ""]).take(np.nan_to_num(values, nan=len(labels)).astype(np.intp))
