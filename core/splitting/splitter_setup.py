"""Builds the `Splitter` for a resolved `DataSplitConfig`, with its group ids or times."""

from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.findings import Finding, Severity
from core.formatting import format_count
from core.i18n import _, ngettext
from core.io.table import Column, ColumnType, Table
from core.preprocessing.dataset import Dataset
from core.preprocessing.dependence import DependenceKind
from core.preprocessing.identifier_parts import make_part_ids
from core.preprocessing.near_duplicates import make_cluster_ids, merge_pairs
from core.preprocessing.target_preprocessor import Strata
from core.splitting.row_blocks import make_row_blocks
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.splitting.splitter import Splitter

_cluster_cache: WeakKeyDictionary[Table, tuple[object, IntArray]] = WeakKeyDictionary()
"""The neighbor search is slow on a large table, and the wizard splits again after every edit."""


def make_splitter(
    dataset: Dataset,
    strata: Strata,
    split_config: DataSplitConfig,
    is_from_test_file: BoolArray | None,
    findings: list[Finding],
) -> Splitter:
    """Return the splitter for the resolved `split_config`, and append to `findings`."""
    if split_config.method is SplitMethod.RANDOM:
        return Splitter(strata.ids, dataset.duplicate_group_ids)
    if split_config.method is SplitMethod.BLOCK:
        block_ids = _make_block_ids(dataset, strata, is_from_test_file, findings)
        return Splitter(
            strata.ids, _move_duplicates_to_earliest(block_ids, dataset).astype(np.intp)
        )
    if split_config.method is SplitMethod.GROUP:
        return Splitter(
            strata.ids,
            _merge_groups(make_group_ids(dataset, split_config), dataset.duplicate_group_ids),
        )
    times = _get_times(
        _get_split_column(dataset, split_config), dataset.table_row_indices, findings
    )
    return Splitter(strata.ids, times=_move_duplicates_to_earliest(times, dataset))


def _get_split_column(dataset: Dataset, split_config: DataSplitConfig) -> Column:
    if split_config.column is None:
        raise UserError(_("Choose the column to split by."))
    return dataset.table[split_config.column]


def _get_feature_columns(dataset: Dataset) -> list[Column]:
    names = dict.fromkeys(source.name for feature in dataset.features for source in feature.sources)
    return [dataset.table[name] for name in names]


def make_group_ids(dataset: Dataset, split_config: DataSplitConfig) -> IntArray:
    """Return each row's group id, by `split_config.column` or by near-duplicate cluster."""
    row_indices, dependence = dataset.table_row_indices, dataset.recipe.dependence
    kind = split_config.get_dependence_kind(dataset.recipe)
    if kind is DependenceKind.NEAR_DUPLICATES:
        columns = _get_feature_columns(dataset)
        key = (columns, row_indices.tobytes())
        cached = _cluster_cache.get(dataset.table)
        if cached is None or cached[0] != key:
            cached = _cluster_cache[dataset.table] = key, make_cluster_ids(columns, row_indices)
        return cached[1]
    column = _get_split_column(dataset, split_config)
    if dependence and kind is DependenceKind.IDENTIFIER_PART:
        return make_part_ids(column, row_indices, dependence.pattern)
    return np.unique(column.values[row_indices], return_inverse=True, equal_nan=False)[1]


def _make_block_ids(
    dataset: Dataset, strata: Strata, is_from_test_file: BoolArray | None, findings: list[Finding]
) -> IntArray:
    """Return each row's block id. No block spans the training file and the test file."""
    columns, block_ids = _get_feature_columns(dataset), np.zeros(len(dataset.y), np.intp)
    is_test = np.zeros(len(dataset.y), bool) if is_from_test_file is None else is_from_test_file
    for mask in (mask for mask in (~is_test, is_test) if mask.any()):
        blocks = make_row_blocks(columns, dataset.table_row_indices[mask], strata.ids[mask])
        block_ids[mask] = blocks.block_ids + (block_ids.max() + 1 if block_ids.any() else 0)
        if blocks.is_too_short and not is_test[mask].any():
            message = _(
                "Rows stay alike over stretches longer than a block. Only rows collected at another"
                " time can show whether the scores hold."
            )
            findings.append(Finding("long-dependence", None, message, Severity.WARNING))
    return block_ids


def _get_times(column: Column, row_indices: IntArray, findings: list[Finding]) -> FloatArray:
    if column.column_type not in (ColumnType.DATE, ColumnType.NUMBER):
        message = _("“{column}” holds neither dates nor numbers, so it cannot order the rows.")
        raise UserError(message.format(column=column.name))
    is_missing = column.is_missing[row_indices]
    if missing_count := int(is_missing.sum()):
        message = ngettext(
            "{rows} row has no “{column}”, so it counts as the earliest.",
            "{rows} rows have no “{column}”, so they count as the earliest.",
            missing_count,
        )
        text = message.format(rows=format_count(missing_count), column=column.name)
        findings.append(Finding("split", None, text))
    return np.where(is_missing, -np.inf, column.values[row_indices])


def _move_duplicates_to_earliest(positions: FloatArray | IntArray, dataset: Dataset) -> FloatArray:
    """Return `positions` with each duplicate row at the lowest position among its copies."""
    if dataset.duplicate_group_ids is None:
        return positions.astype(float)
    earliest = np.full(dataset.duplicate_group_ids.max() + 1, np.inf)
    np.minimum.at(earliest, dataset.duplicate_group_ids, positions)
    return earliest[dataset.duplicate_group_ids]


def _merge_groups(group_ids: IntArray, duplicate_ids: IntArray | None) -> IntArray:
    """Return `group_ids` with the groups that share a duplicate row merged."""
    if duplicate_ids is None:
        return group_ids
    node_count = int(group_ids.max() + duplicate_ids.max() + 2)
    return merge_pairs(np.stack([group_ids, node_count - 1 - duplicate_ids]), node_count)[group_ids]
