"""Shapley values over a sample of rows, summarized per column."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.caching import cached_property
from core.evaluation.confusion_counts import format_class_label
from core.evaluation.predictions import PredictionSet
from core.formatting import format_count, format_points
from core.i18n import _
from core.inspection.evidence import HoldoutEvidence, describe_unconfirmed_ranking
from core.inspection.partial_dependence import find_dependence_features
from core.inspection.reason_codes import format_feature_equation
from core.inspection.shapley import (
    BACKGROUND_SIZE,
    MAX_SAMPLE_ROWS,
    MIN_PATH_COUNT,
    ShapleyValues,
    compute_shapley_values,
    make_synthetic_background,
)
from core.inspection.source_columns import format_feature_value, group_features_by_source
from core.progress import NULL_PROGRESS, Progress

MAX_BEESWARM_ROWS = 300


def get_background(training: PredictionSet) -> FloatArray:
    """Return the cached background rows of the final model in `training`.

    They are the same for all explained rows.
    """
    dataset, model = training.dataset, training.model_subsets[0].model
    return training.get_or_compute(
        make_synthetic_background,
        lambda: make_synthetic_background(
            model, dataset.features, dataset.x[sample_rows(training.row_indices, MAX_SAMPLE_ROWS)]
        ),
    )


def rank_features(
    training: PredictionSet, positive_class: int, progress: Progress = NULL_PROGRESS
) -> list[int]:
    """Return the `find_dependence_features` indices by descending mean absolute Shapley value.

    The values are estimated from a small sample of rows and paths, and the ranking is cached.
    """

    def compute_ranking() -> list[int]:
        summary = ShapleySummary.from_predictions(
            training, training, positive_class, 100, MIN_PATH_COUNT, progress
        )
        importances, features = (
            dict(zip(summary.contributions.column_names, summary.mean_abs_values, strict=True)),
            training.dataset.features,
        )
        return sorted(
            find_dependence_features(training),
            key=lambda index: -importances[features[index].source_name],
        )

    return training.get_or_compute((rank_features, positive_class), compute_ranking)


@dataclass(frozen=True, eq=False)
class ShapleySummary:
    """The Shapley values for `positive_class` of the sampled rows `row_indices`."""

    predictions: PredictionSet
    positive_class: int
    row_indices: IntArray
    contributions: ShapleyValues

    @classmethod
    def from_predictions(
        cls,
        predictions: PredictionSet,
        training: PredictionSet,
        positive_class: int,
        max_row_count: int = MAX_BEESWARM_ROWS,
        path_count: int = BACKGROUND_SIZE,
        progress: Progress = NULL_PROGRESS,
    ) -> "ShapleySummary":
        """Compute the Shapley values of at most `max_row_count` rows of `predictions`.

        `training` provides the background rows.
        """
        dataset, model = predictions.dataset, predictions.model_subsets[0].model
        row_indices = sample_rows(
            predictions.row_indices, min(max_row_count, max(30, 30_000 // len(dataset.features)))
        )
        x, background = dataset.x[row_indices], get_background(training)
        shapley_values = compute_shapley_values(
            model, dataset.features, x, background, positive_class, path_count, progress
        )
        return cls(predictions, positive_class, row_indices, shapley_values)

    @cached_property
    def mean_abs_values(self) -> FloatArray:
        """Each column's mean absolute contribution."""
        return cast(FloatArray, np.abs(self.contributions.values).mean(axis=0))

    @cached_property
    def order(self) -> IntArray:
        """The column indices by descending `mean_abs_values`."""
        return np.argsort(-self.mean_abs_values, kind="stable")

    def _get_feature_index(self, column_index: int) -> int:
        return group_features_by_source(self.predictions.dataset.features)[
            self.contributions.column_names[column_index]
        ][0]

    def format_value(self, column_index: int, sample_index: int) -> str:
        """Return "column = value" for the sampled row `sample_index` and column `column_index`."""
        dataset, feature_index = self.predictions.dataset, self._get_feature_index(column_index)
        return format_feature_equation(
            dataset.features[feature_index],
            dataset.x[self.row_indices[sample_index], feature_index],
        )

    def compute_value_ranks(self, column_index: int) -> FloatArray:
        """Return the rank of each sampled row's value in `column_index`, scaled to [0, 1].

        The rank is NaN for a missing value, and for all rows of a categorical or constant column.
        """
        dataset, feature_index = self.predictions.dataset, self._get_feature_index(column_index)
        values = dataset.x[self.row_indices, feature_index]
        sorted_values = np.sort(values[~np.isnan(values)])
        if (
            dataset.features[feature_index].is_categorical
            or not len(sorted_values)
            or sorted_values[0] == sorted_values[-1]
        ):
            return np.full(len(values), np.nan)
        ranks = (
            np.searchsorted(sorted_values, values) + np.searchsorted(sorted_values, values, "right")
        ) / 2
        ranks[np.isnan(values)] = np.nan
        return cast(FloatArray, (ranks - np.nanmin(ranks)) / (np.nanmax(ranks) - np.nanmin(ranks)))

    def find_top_category(self, column_index: int) -> str:
        """Return the category of `column_index` with the highest mean contribution.

        Return "" for a numeric column, or if no mean is positive.
        """
        dataset, feature_index = self.predictions.dataset, self._get_feature_index(column_index)
        if not dataset.features[feature_index].is_categorical:
            return ""
        codes, inverse = np.unique(dataset.x[self.row_indices, feature_index], return_inverse=True)
        means = np.bincount(inverse, self.contributions.values[:, column_index]) / np.bincount(
            inverse
        )
        return (
            format_feature_value(dataset.features[feature_index], codes[means.argmax()])
            if means.max() > 0
            else ""
        )

    def is_confirmed(self, evidence: HoldoutEvidence, progress: Progress = NULL_PROGRESS) -> bool:
        """Return whether held-out rows confirm the column with the largest contributions."""
        name = self.contributions.column_names[int(self.order[0])]
        return evidence.confirms_columns([name], self.positive_class, progress)

    def format_headline(self, is_confirmed: bool) -> str:
        """Return a sentence on the most important column, or a caveat unless `is_confirmed`."""
        top_index = int(self.order[0])
        if not self.mean_abs_values[top_index]:
            return _("This model gives every row the same chance.")
        if not is_confirmed:
            return describe_unconfirmed_ranking()
        return _(
            "{column} moves a row’s chance of {answer} most: by {size} points on average."
        ).format(
            column=self.contributions.column_names[top_index],
            answer=format_class_label(self.predictions.dataset, self.positive_class),
            size=format_points(self.mean_abs_values[top_index]),
        )


def describe_sample(sample_size: int, predictions: PredictionSet) -> str:
    """Return a sentence that states `sample_size`, and whether it is all of `predictions`."""
    pattern = (
        _("Worked out on all {rows} rows.")
        if sample_size == len(predictions.row_indices)
        else _("Worked out on a sample of {rows} rows.")
    )
    return pattern.format(rows=format_count(sample_size))
