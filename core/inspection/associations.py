"""The pairwise association of the source columns.

One measure covers all pairs. It equals the absolute Pearson correlation for two numeric columns,
Cramér's V for two categorical columns, and the correlation ratio for a mixed pair.
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.data_checks.column_pairs import (
    CORRELATION_THRESHOLD,
    iter_correlation_blocks,
    select_correlation_rows,
)
from core.evaluation.predictions import PredictionSet
from core.inspection.source_columns import group_features_by_source
from core.preprocessing.dataset import Dataset

_MAX_CATEGORY_COUNT = 12


@dataclass(frozen=True, eq=False)
class ColumnAssociations:
    """The association strength of every pair of source columns."""

    names: tuple[str, ...]
    strengths: FloatArray
    """A square matrix over `names`, with values in [0, 1] and a diagonal of 0."""

    @classmethod
    def from_predictions(cls, predictions: PredictionSet) -> "ColumnAssociations":
        """Return the associations in `predictions.dataset`, cached on `predictions`."""
        return predictions.get_or_compute(cls, lambda: cls._from_dataset(predictions.dataset))

    @classmethod
    def _from_dataset(cls, dataset: Dataset) -> "ColumnAssociations":
        features, indices_by_column = dataset.features, group_features_by_source(dataset.features)
        x = dataset.x[select_correlation_rows(dataset)]
        max_categories = int(np.clip(3000 // len(indices_by_column), 2, _MAX_CATEGORY_COUNT))
        blocks = [
            _build_contrasts(x[:, first_index], max_categories)
            if features[first_index].is_categorical
            else x[:, [first_index]]
            for first_index, *_derived in indices_by_column.values()
        ]
        widths = np.array([block.shape[1] for block in blocks], np.int16)
        column_indices, starts = (
            np.repeat(np.arange(len(blocks)), widths),
            np.cumsum(widths) - widths,
        )
        squared_sums = np.zeros((len(blocks), len(blocks)), np.float32)
        for start, correlations in iter_correlation_blocks(np.hstack(blocks)):
            np.add.at(
                squared_sums,
                column_indices[start : start + len(correlations)],
                np.add.reduceat(correlations**2, starts, 1),
            )
        squared_sums /= np.minimum.outer(widths, widths)
        strengths = np.sqrt(squared_sums.clip(0, 1, out=squared_sums), out=squared_sums)
        np.fill_diagonal(strengths, 0)
        return cls(tuple(indices_by_column), strengths)

    def find_most_correlated(self, column_name: str) -> tuple[str, float] | None:
        """Return `(name, strength)` of the column most associated with `column_name`.

        Return None unless the strength exceeds `CORRELATION_THRESHOLD`.
        """
        strengths = self.strengths[self.names.index(column_name)]
        index = int(strengths.argmax())
        return (
            (self.names[index], float(strengths[index]))
            if strengths[index] > CORRELATION_THRESHOLD
            else None
        )

    def find_correlated_groups(self) -> tuple[tuple[str, ...], ...]:
        """Return the average-linkage clusters of two or more columns at `CORRELATION_THRESHOLD`."""
        from scipy.cluster.hierarchy import fcluster, linkage

        correlated_indices = np.flatnonzero(self.strengths.max(axis=1) > CORRELATION_THRESHOLD)
        if len(correlated_indices) < 2:
            return ()
        distances = (
            1
            - self.strengths[np.ix_(correlated_indices, correlated_indices)][
                np.triu_indices(len(correlated_indices), 1)
            ]
        )
        clusters = fcluster(linkage(distances, "average"), 1 - CORRELATION_THRESHOLD, "distance")
        cluster_members = (
            correlated_indices[clusters == cluster_id] for cluster_id in dict.fromkeys(clusters)
        )
        return tuple(
            tuple(self.names[index] for index in indices)
            for indices in cluster_members
            if len(indices) > 1
        )


def _build_contrasts(codes: FloatArray, max_categories: int) -> FloatArray:
    """Return orthonormal contrasts between the most frequent `codes`, with the rest as one level.

    NaN counts as a category.
    """
    unique_codes, counts = np.unique(np.nan_to_num(codes, nan=-1), return_counts=True)
    frequent_codes = unique_codes[np.argsort(-counts, kind="stable")][
        : min(max_categories, len(unique_codes)) - 1
    ]
    if not len(frequent_codes):
        return np.zeros((len(codes), 1))
    indicators = np.nan_to_num(codes, nan=-1)[:, None] == frequent_codes
    return np.linalg.qr(indicators - indicators.mean(axis=0))[0]
