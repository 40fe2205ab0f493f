"""Reason codes: the columns that contribute most to the predicted class of each row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.arrays import FloatArray, IntArray
from core.i18n import _
from core.inspection.shapley import MIN_PATH_COUNT, compute_shapley_values
from core.inspection.source_columns import format_feature_value, group_features_by_source
from core.models.model import Model
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform
from core.progress import NULL_PROGRESS, Progress

REASON_COUNT = 3
MIN_CONTRIBUTION = 1e-9


def compute_reason_codes(
    model: Model,
    features: Sequence[Feature],
    x: FloatArray,
    background: FloatArray,
    y_pred: IntArray,
    progress: Progress = NULL_PROGRESS,
) -> NDArray[np.object_]:
    """Return texts of shape (len(x), `REASON_COUNT`), by descending contribution to `y_pred`.

    Each text starts with a column name. It is "" where fewer columns have a positive contribution.
    """
    texts = np.full((len(x), REASON_COUNT), "", object)
    contributions = compute_shapley_values(
        model, features, x, background, y_pred, MIN_PATH_COUNT, progress
    ).values
    top_columns = np.argsort(-contributions, axis=1, kind="stable")[:, :REASON_COUNT]
    is_positive = np.take_along_axis(contributions, top_columns, axis=1) > MIN_CONTRIBUTION
    for column_index, feature_indices in enumerate(group_features_by_source(features).values()):
        row_indices, ranks = np.nonzero(is_positive & (top_columns == column_index))
        unique_values, inverse = np.unique(x[row_indices, feature_indices[0]], return_inverse=True)
        equations = [
            format_feature_equation(features[feature_indices[0]], value) for value in unique_values
        ]
        texts[row_indices, ranks] = np.array(equations, object)[inverse]
    return texts


def format_feature_equation(feature: Feature, value: float) -> str:
    """Return text such as "Contract = One year". A derived feature starts with its source
    column.
    """
    if feature.transform is FeatureTransform.VALUE or feature.name.startswith(feature.source_name):
        return _("{column} = {value}").format(
            column=feature.name, value=format_feature_value(feature, value)
        )
    return _("{column}: {part} = {value}").format(
        column=feature.source_name, part=feature.name, value=format_feature_value(feature, value)
    )
