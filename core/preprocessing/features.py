"""The features of a model, each defined by how it is computed from the source columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from core.arrays import FloatArray, IntArray
from core.caching import cached_property
from core.io.parallel_columns import map_columns
from core.io.table import Table
from core.parallel import map_parallel
from core.preprocessing.expressions import CategoryLookup, Expression, SourceColumn
from core.preprocessing.numpy_backend import NumpyBackend
from core.preprocessing.transforms import TRANSFORMS, CleanedColumn, FeatureTransform
from core.progress import NULL_PROGRESS

_CELLS_PER_BLOCK, _MIN_BLOCK_ROWS = 250_000, 500


class ImputationStrategy(StrEnum):
    """How the missing values of a feature are filled."""

    NONE = "none"
    """No imputation: the model handles missing values."""
    MEDIAN = "median"
    MEAN = "mean"
    MOST_FREQUENT = "commonest"
    CONSTANT = "constant"


class CategoricalEncoding(StrEnum):
    """How a categorical feature is encoded for a learner that accepts only numbers."""

    AUTOMATIC = "automatic"
    ORDINAL = "ordinal"
    """In the order of the labels."""
    ONE_HOT = "one-hot"
    TARGET = "target"


@dataclass(frozen=True)
class Feature:
    """A recipe's cleaning steps for one column, compiled into plain data.

    The fields up to `missing_sentinels` need no fitting, and every export applies them. The
    remaining fields configure preprocessing that is fitted within each training fold and then fused
    into the raw model.
    """

    name: str
    sources: tuple[SourceColumn, ...]
    transform: FeatureTransform = FeatureTransform.VALUE
    labels: tuple[str, ...] = ()
    """The category labels; empty for a numeric feature."""
    category_codes: Mapping[str, int] = field(default_factory=dict)
    """Maps each normalized category of the training file to its index in `labels`."""
    missing_sentinels: tuple[float, ...] = ()

    imputation: ImputationStrategy = ImputationStrategy.NONE
    fill_value: float = 0.0
    """The value for `ImputationStrategy.CONSTANT`: a number, or an index in `labels`."""
    clip_quantile: float = 0.0
    """The fraction of rows whose values are clipped in each tail."""
    min_frequency: int = 0
    """Categories with fewer training rows than this are treated as one."""
    encoding: CategoricalEncoding = CategoricalEncoding.AUTOMATIC

    @property
    def is_categorical(self) -> bool:
        return bool(self.labels)

    @property
    def source_name(self) -> str:
        """The name of the source column that this feature is attributed to."""
        return self.sources[-1].name

    @cached_property
    def expression(self) -> Expression:
        """The expression that computes this feature in training, prediction and exports."""
        columns = [
            CleanedColumn(source, self.category_codes, self.missing_sentinels)
            for source in self.sources
        ]
        return TRANSFORMS[self.transform].build_expression(columns, self.labels)

    @cached_property
    def _category_lookup(self) -> CategoryLookup:
        return CategoryLookup(self.sources[0], self.category_codes)

    def get_category_code(self, cell: str) -> int | None:
        """Return the category code of `cell`, or None (missing) for an unknown category."""
        return self._category_lookup.find_index(cell)

    def compute_values(self, table: Table) -> FloatArray:
        """Return the value per row, NaN where missing. `table` must be parsed as in `sources`."""
        return NumpyBackend(table).visit(self.expression)


def compute_feature_columns(
    features: Sequence[Feature], table: Table, row_indices: IntArray | slice
) -> list[FloatArray]:
    """Return one array per feature, with its values in `row_indices` of `table`."""
    return map_columns(
        lambda feature: feature.compute_values(table)[row_indices],
        features,
        table.row_count,
        NULL_PROGRESS,
    )


def build_feature_matrix(features: Sequence[Feature], table: Table) -> FloatArray:
    """Return the model input `x`, shape (rows, features), with NaN where missing."""
    return stack_columns(compute_feature_columns(features, table, slice(None)), table.row_count)


def stack_columns(columns: Sequence[FloatArray], row_count: int) -> FloatArray:
    """Return `columns` as a C-contiguous matrix of shape (row_count, len(columns))."""
    x = np.empty((row_count, len(columns)))
    # Filling in row blocks avoids one strided pass over all of `x` per column.
    block_size = max(_MIN_BLOCK_ROWS, _CELLS_PER_BLOCK // max(1, len(columns)))

    def fill_block(start: int) -> None:
        x[start : start + block_size] = np.array(
            [values[start : start + block_size] for values in columns]
        ).T

    list(map_parallel(fill_block, range(0, row_count, block_size)))
    return x
