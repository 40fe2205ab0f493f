"""Distances between rows of mixed columns, on a scale that no unit or outlier affects."""

from collections.abc import Sequence

import numpy as np

from core.arrays import FloatArray, IntArray
from core.io.table import Column, ColumnType

MAX_COLUMNS = 40
MAX_CELL_DISTANCE = np.float32(0.5)
"""The distance between different categories, and the cap on that between ranks."""


def select_distance_columns(columns: Sequence[Column]) -> list[Column]:
    """Return up to `MAX_COLUMNS` evenly spaced columns that are not dates."""
    non_date_columns = [column for column in columns if column.column_type is not ColumnType.DATE]
    return non_date_columns[:: -(-len(non_date_columns) // MAX_COLUMNS) or 1]


def encode_rows(columns: Sequence[Column], row_indices: IntArray) -> FloatArray:
    """Return category codes, or mid-ranks from 0 to 1 among the rows in `row_indices`.

    The shape is (columns, *row_indices.shape). A missing value is a separate category, or ranks
    last.
    """
    encoded = np.empty((len(columns), row_indices.size), np.float32)
    for index, column in enumerate(columns):
        values = column.values[row_indices.ravel()]
        if column.labels:
            encoded[index] = np.nan_to_num(values, nan=-1)
        else:
            _values, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
            encoded[index] = ((counts.cumsum() - counts / 2) / row_indices.size)[codes]
    return encoded.reshape(len(columns), *row_indices.shape)


def compute_cell_distances(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the elementwise distances between two results of `encode_rows`."""
    distances = np.abs(first - second)
    return np.minimum(distances, MAX_CELL_DISTANCE, out=distances)
