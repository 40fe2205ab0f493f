"""Maps features to the source columns that explanations refer to, and formats their values."""

from collections.abc import Sequence

import numpy as np

from core import formatting
from core.i18n import _
from core.io.durations import HOUR, format_duration
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform


def group_features_by_source(features: Sequence[Feature]) -> dict[str, list[int]]:
    """Return the indices into `features` for each source column name."""
    indices_by_column: dict[str, list[int]] = {}
    for index, feature in enumerate(features):
        indices_by_column.setdefault(feature.source_name, []).append(index)
    return indices_by_column


def _get_unit(feature: Feature) -> str:
    parse_spec = feature.sources[0].parse_spec
    if parse_spec.clock_unit and feature.transform is FeatureTransform.VALUE:
        return _("hours") if parse_spec.clock_unit == HOUR else _("minutes")
    return ("%" if parse_spec.is_percent else parse_spec.unit) * (
        feature.transform is FeatureTransform.VALUE
    )


def format_axis_title(feature: Feature) -> str:
    """Return the name of `feature`, followed by its unit if it has one."""
    pattern = _("{column} ({unit})") if _get_unit(feature) else "{column}"
    return pattern.format(column=feature.name, unit=_get_unit(feature))


def format_feature_value(feature: Feature, value: float, digits: int = 6) -> str:
    """Return `value` as a category label, a duration or a number with its unit. NaN is "blank"."""
    if np.isnan(value):
        return _("blank")
    if feature.is_categorical:
        return feature.labels[int(value)]
    if (clock_unit := feature.sources[0].parse_spec.clock_unit) and np.isfinite(value):
        return format_duration(value, clock_unit, decimals=6 if digits > 15 else 0)
    unit = _get_unit(feature)
    return formatting.format_rounded(value, digits) + (unit if unit in ("", "%") else f" {unit}")
