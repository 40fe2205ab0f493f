"""Appends an external test set to the table, so that both get the same preprocessing."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from core.io.column_names import get_custom_names, match_names_by_position, rename_columns
from core.io.reparse import reparse_table
from core.io.table import Column, Table
from core.preprocessing.dataset import Dataset, prepare_dataset
from core.preprocessing.numpy_backend import map_codes
from core.preprocessing.recipe import Recipe
from core.preprocessing.target_preprocessor import TaskLookup
from core.splitting.split import Split, split_rows
from core.splitting.split_config import DataSplitConfig


def prepare_and_split(
    table: Table, recipe: Recipe, split_config: DataSplitConfig, get_task: TaskLookup
) -> tuple[Dataset, Split]:
    """Return the dataset, with the split's groups or times as its units, and the split."""
    if split_config.test_table is None:
        dataset, is_from_test_file = prepare_dataset(table, recipe, get_task), None
    else:
        dataset = prepare_dataset(
            _append_test_table(table, split_config.test_table, recipe), recipe, get_task
        )
        is_from_test_file = dataset.table_row_indices >= table.row_count
    strata = get_task(dataset.target_encoding).make_strata(dataset)
    split = split_rows(dataset, strata, split_config, is_from_test_file)
    return replace(dataset, group_ids=split.splitter.group_ids, times=split.splitter.times), split


def _append_test_table(table: Table, test: Table, recipe: Recipe) -> Table:
    """Return `table` followed by the rows of `test`, parsed with the rules of `table`."""
    names = {
        test_name: name
        for name, test_name in match_names_by_position(get_custom_names(table), test).items()
    }
    parsed_test = reparse_table(
        rename_columns(test, names), {column.name: column.parse_spec for column in table.columns}
    )
    columns = tuple(
        _concatenate_columns(column, parsed_test.find_column(column.name), parsed_test.row_count)
        if column.name in recipe.excluded_columns
        else _concatenate_columns(column, parsed_test[column.name], parsed_test.row_count)
        for column in table.columns
    )
    file_row_numbers = np.concatenate(
        [
            np.arange(source_table.row_count) + 2
            if source_table.file_row_numbers is None
            else source_table.file_row_numbers
            for source_table in (table, parsed_test)
        ]
    )
    return replace(table, columns=columns, file_row_numbers=file_row_numbers)


def _concatenate_columns(first: Column, second: Column | None, row_count: int) -> Column:
    """Return `first` followed by `second`, or by `row_count` missing values if it is None."""
    if second is None:
        second = replace(first, values=np.full(row_count, np.nan), cells=pa.array([""] * row_count))
    values, labels = second.values, first.labels
    if second.labels:
        get_key, indices = first.parse_spec.get_category_key, first.index_labels()
        labels += tuple(label for label in second.labels if get_key(label) not in indices)
        indices = replace(first, labels=labels).index_labels()
        new_codes = [indices[get_key(label)] for label in second.labels]
        values = map_codes(np.array(new_codes, float), values)
    cell_arrays = [
        pa.chunked_array(column.cells).cast(pa.large_string()) for column in (first, second)
    ]
    cells = pa.chunked_array([chunk for cell_array in cell_arrays for chunk in cell_array.chunks])
    return replace(first, values=np.concatenate([first.values, values]), labels=labels, cells=cells)
