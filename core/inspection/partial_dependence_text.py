"""Descriptions of partial dependence, and warnings on its interpretation."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from core.arrays import IntArray
from core.formatting import format_count, format_fixed, format_percent
from core.i18n import _
from core.inspection.associations import ColumnAssociations
from core.inspection.partial_dependence import PairPartialDependence, PartialDependence

_FLAT_RANGE = 0.005
_MIN_NOTABLE_RANGE = 0.05
_MIN_OPPOSING_FRACTION = 0.15
_PLATEAU_TOLERANCE = 0.03


def describe_partial_dependence(
    dependence: PartialDependence, class_label: str, is_confirmed: bool
) -> str:
    """Return a sentence on the range of the average probability over `dependence.grid`.

    It quotes only grid values with enough rows, and states an effect only if `is_confirmed`.
    """
    grid, average = dependence.grid, dependence.average
    low_index, high_index = _find_extreme_indices(dependence)
    if dependence.has_sparse_categories:
        pattern = _("Too few rows share an answer of {column} to tell its effect on {answer}.")
    elif average[high_index] - average[low_index] < _FLAT_RANGE:
        pattern = _("{column} hardly moves the average chance of {answer}, which stays near {low}.")
    elif not is_confirmed:
        return _describe_unconfirmed(grid.feature.name, class_label)
    elif grid.feature.is_categorical:
        pattern = _(
            "The average chance of {answer} is {high} with {column} = {at_high}, "
            "and {low} with {column} = {at_low}."
        )
    elif low_index < high_index:
        pattern = _(
            "As {column} goes from {at_low} to {at_high}, the average chance of {answer} "
            "rises from {low} to {high}."
        )
    else:
        pattern = _(
            "As {column} goes from {at_high} to {at_low}, the average chance of {answer} "
            "falls from {high} to {low}."
        )
    decimals = int(average[high_index] - average[low_index] < _MIN_NOTABLE_RANGE)
    return pattern.format(
        column=grid.feature.name,
        answer=class_label,
        low=format_percent(average[low_index], decimals),
        high=format_percent(average[high_index], decimals),
        at_low=grid.labels[low_index],
        at_high=grid.labels[high_index],
    )


def _describe_unconfirmed(column_name: str, class_label: str) -> str:
    return _(
        "No held-out rows confirm an effect of {column} on {answer}, so its shape may be chance."
    ).format(column=column_name, answer=class_label)


def _find_extreme_indices(dependence: PartialDependence) -> tuple[int, int]:
    """Return the grid indices of the minimum and the maximum of `dependence.average`.

    On a dense grid, single-point spikes are ignored, and the outer end of a plateau is returned.
    """
    supported_indices, average = _get_supported_indices(dependence), dependence.average
    if not dependence.grid.is_dense:
        return supported_indices[average[supported_indices].argmin()], supported_indices[
            average[supported_indices].argmax()
        ]
    smoothed = np.median(sliding_window_view(np.pad(average, 1, "edge"), 3), axis=1)
    tolerance = _PLATEAU_TOLERANCE * np.ptp(smoothed[supported_indices])
    smooth_indices = supported_indices[np.abs(average - smoothed)[supported_indices] <= tolerance]
    indices = smooth_indices if len(smooth_indices) > 1 else supported_indices
    averages = average[indices]
    low_indices, high_indices = (
        indices[averages <= averages.min() + tolerance],
        indices[averages >= averages.max() - tolerance],
    )
    return (
        (low_indices[0], high_indices[-1])
        if averages.argmin() < averages.argmax()
        else (low_indices[-1], high_indices[0])
    )


def describe_strongest_dependence(
    dependences: Sequence[PartialDependence], class_label: str, confirmed_flags: Sequence[bool]
) -> str:
    """Describe the dependence with the largest range among those that `confirmed_flags` marks."""
    if not any(confirmed_flags):
        return _("No held-out rows confirm any of these effects, so their shapes may be chance.")
    strongest = max(
        compress(dependences, confirmed_flags),
        key=lambda dependence: np.ptp(dependence.average[_get_supported_indices(dependence)]),
    )
    return describe_partial_dependence(strongest, class_label, True)


def _get_supported_indices(dependence: PartialDependence) -> IntArray:
    """Return the grid indices that are not sparse, or all of them if fewer than two are."""
    indices = np.flatnonzero(~dependence.is_sparse)
    return indices if len(indices) > 1 else np.arange(len(dependence.is_sparse))


def describe_pair_dependence(
    pair: PairPartialDependence, class_label: str, confirmed_flags: Sequence[bool]
) -> str:
    """Return a sentence on the range of `pair.average` and the location of its maximum.

    `confirmed_flags` has one entry for `pair.x_grid` and one for `pair.y_grid`.
    """
    for grid, is_confirmed in zip((pair.x_grid, pair.y_grid), confirmed_flags, strict=True):
        if not is_confirmed:
            return _describe_unconfirmed(grid.feature.name, class_label)
    is_observed = pair.counts > 0 if pair.counts.any() else np.ones_like(pair.is_empty)
    y_index, x_index = np.unravel_index(
        np.where(is_observed, pair.average, -1).argmax(), is_observed.shape
    )
    return _(
        "The average chance of {answer} runs from {low} to {high}, and is highest with "
        "{first} = {at_first} and {second} = {at_second}."
    ).format(
        answer=class_label,
        low=format_percent(pair.average[is_observed].min()),
        high=format_percent(pair.average[y_index, x_index]),
        first=pair.x_grid.feature.name,
        at_first=pair.x_grid.labels[x_index],
        second=pair.y_grid.feature.name,
        at_second=pair.y_grid.labels[y_index],
    )


def get_dependence_warnings(
    dependence: PartialDependence, associations: ColumnAssociations, is_confirmed: bool
) -> list[str]:
    """Return warnings on opposing ICE curves, a correlated column and omitted categories."""
    feature = dependence.grid.feature
    warnings = [_describe_ice_disagreement(dependence)] if is_confirmed else []
    if correlated := associations.find_most_correlated(feature.source_name):
        message = _(
            "{column} goes closely with {other} (correlation {strength}). Changing one alone makes "
            "rows that rarely occur, so read this curve with care."
        )
        warnings.append(
            message.format(
                column=feature.source_name,
                other=correlated[0],
                strength=format_fixed(correlated[1], 2),
            )
        )
    if dependence.grid.omitted_count:
        message = _("Only the {shown} commonest of {answers} answers are shown.")
        displayed_count = len(dependence.average)
        warnings.append(
            message.format(
                shown=format_count(displayed_count),
                answers=format_count(displayed_count + dependence.grid.omitted_count),
            )
        )
    return [warning for warning in warnings if warning]


def _describe_ice_disagreement(dependence: PartialDependence) -> str:
    """Return a warning if many ICE curves correlate negatively with their average, or ""."""
    centered_curves = dependence.ice_curves - dependence.ice_curves.mean(axis=1, keepdims=True)
    is_varying = np.ptp(centered_curves, axis=1) > _MIN_NOTABLE_RANGE
    opposing_count = int(
        (
            is_varying & (centered_curves @ (dependence.average - dependence.average.mean()) < 0)
        ).sum()
    )
    if opposing_count < max(2, _MIN_OPPOSING_FRACTION * len(centered_curves)):
        return ""
    return _(
        "{contrary} of the {lines} lines run against their average, so the effect of {column} "
        "depends on other columns, and the average hides that."
    ).format(
        contrary=format_count(opposing_count),
        lines=format_count(len(centered_curves)),
        column=dependence.grid.feature.name,
    )
