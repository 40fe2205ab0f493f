"""Checks whether a split separates dependent rows."""

from dataclasses import replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.findings import Finding, Severity
from core.i18n import _
from core.preprocessing.dataset import Dataset
from core.preprocessing.dependence import Dependence, DependenceKind
from core.splitting.split_config import DataSplitConfig, SplitMethod, get_suitable_method
from core.splitting.splitter import DEFAULT_FOLD_COUNT, Splitter
from core.splitting.splitter_setup import make_group_ids

_MAX_DIVIDED_FRACTION = 0.2


def check_split_suitability(
    dataset: Dataset, split_config: DataSplitConfig, splitter: Splitter
) -> list[Finding]:
    """Return a warning if `splitter` ignores the row dependence. `split_config` is resolved."""
    if (dependence := dataset.recipe.dependence) is None:
        return []
    if split_config.method is SplitMethod.RANDOM:
        message = _(
            "The rows depend on each other, so a random split flatters every score, the final"
            " test included."
        )
        return [Finding("random-split", dependence.column, message, Severity.WARNING)]
    if _follows_dependence(dataset, dependence, split_config, splitter):
        return []
    message = _(
        "This split does not follow the dependence between the rows, so it can flatter every"
        " score, the final test included."
    )
    return [Finding("unsuitable-split", dependence.column, message, Severity.WARNING)]


def _follows_dependence(
    dataset: Dataset, dependence: Dependence, split_config: DataSplitConfig, splitter: Splitter
) -> bool:
    """Return whether `splitter`, built from `split_config`, keeps dependent rows on one side."""
    if dependence.kind is DependenceKind.DRIFT:
        return split_config.method is SplitMethod.TIME
    if get_suitable_method(dependence) is not SplitMethod.GROUP:
        return split_config.method in (SplitMethod.TIME, SplitMethod.BLOCK) or _has_long_runs(
            splitter.group_ids
        )
    if split_config.method is SplitMethod.GROUP and split_config.column == dependence.column:
        return True
    if dependence.column is not None and dataset.table.find_column(dependence.column) is None:
        return True
    subject_ids = make_group_ids(dataset, replace(split_config, column=dependence.column))
    unit_ids = splitter.group_ids if splitter.times is None else _make_period_ids(splitter.times)
    assert unit_ids is not None
    pair_count = len(np.unique(subject_ids * (unit_ids.max() + 1) + unit_ids))
    return pair_count <= (1 + _MAX_DIVIDED_FRACTION) * len(np.unique(subject_ids))


def _has_long_runs(group_ids: IntArray | None) -> bool:
    """Return whether most adjacent rows share a group, as with the machines of a sorted file."""
    return group_ids is not None and bool(np.mean(np.diff(group_ids) != 0) <= _MAX_DIVIDED_FRACTION)


def _make_period_ids(times: FloatArray) -> IntArray:
    edges = np.quantile(times, np.linspace(0, 1, DEFAULT_FOLD_COUNT + 1)[1:-1], method="lower")
    return np.searchsorted(edges, times)
