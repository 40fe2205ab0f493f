"""Impurity-based importance, and its comparison with permutation importance."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.arrays import FloatArray
from core.formatting import format_percent
from core.i18n import _
from core.inspection.permutation_importance import PermutationImportance
from core.inspection.source_columns import group_features_by_source
from core.models.model import Model
from core.preprocessing.features import Feature

_MIN_NOTABLE_FRACTION = 0.1
_MIN_DISAGREEMENT_RATIO = 3


def compute_impurity_importance(model: Model, features: Sequence[Feature]) -> dict[str, float]:
    """Return the fraction of the impurity decrease by source column name. The values sum to 1.

    Return `{}` for a model without trees. A soft-voting ensemble reports its tree-based members.
    """
    fractions = model.compute_impurity_fractions(len(features))
    if not fractions.any():
        return {}
    return {
        name: float(fractions[indices].sum())
        for name, indices in group_features_by_source(features).items()
    }


def align_impurity_importance(
    importance: PermutationImportance, impurity: Mapping[str, float]
) -> FloatArray:
    """Return the sum of `impurity` over each of `importance.groups`, in the same order."""
    return np.array([sum(impurity.get(name, 0) for name in group) for group in importance.groups])


def describe_disagreement(importance: PermutationImportance, impurity: Mapping[str, float]) -> str:
    """Return a remark on the column where the two measures differ most, or "" if none differs
    much.
    """
    drops, impurity_fractions = (
        importance.means.clip(0),
        align_impurity_importance(importance, impurity),
    )
    # Fractions of score drops that are mostly noise are meaningless.
    if not impurity or drops[0] <= 2 * importance.stds[0]:
        return ""
    drop_fractions = drops / drops.sum()
    larger, smaller = (
        np.maximum(impurity_fractions, drop_fractions),
        np.minimum(impurity_fractions, drop_fractions),
    )
    gaps = np.where(
        (larger >= _MIN_NOTABLE_FRACTION) & (larger >= _MIN_DISAGREEMENT_RATIO * smaller),
        larger - smaller,
        0,
    )
    if not gaps.any():
        return ""
    index = int(gaps.argmax())
    pattern = (
        _(
            "{column} has {asked} of the impurity but only {relied} of the drop from shuffling. "
            "Impurity favours columns with many values, and a similar column can cover for a "
            "shuffled one."
        )
        if impurity_fractions[index] > drop_fractions[index]
        else _(
            "{column} has {relied} of the drop from shuffling but only {asked} of the impurity. "
            "Impurity sees only the trees and their training rows, so trust the shuffling."
        )
    )
    return pattern.format(
        column=importance.names[index],
        asked=format_percent(impurity_fractions[index]),
        relied=format_percent(drop_fractions[index]),
    )
