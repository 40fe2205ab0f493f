"""Converts a tree to conditions on unencoded features, for the Python, SQL and Excel exports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.tree.ensemble import TreeEnsemble
from core.preprocessing.categorical_encoding import EncodedFeature
from core.preprocessing.features import Feature


class BranchOperator(Enum):
    """The comparison of a `BranchCondition`."""

    LESS_EQUAL = auto()
    GREATER = auto()
    NOT_MISSING = auto()
    IN = auto()


@dataclass(frozen=True)
class BranchCondition:
    """A condition on one feature. A missing value never satisfies it, like NULL in SQL."""

    feature_index: int
    operator: BranchOperator
    threshold: float = 0.0
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ConditionalNode:
    """A row follows the first of `cases` whose condition it satisfies, or else `default_leaf`.

    A leaf is represented by its node index.
    """

    cases: tuple[tuple[BranchCondition, "ConditionalNode | int"], ...]
    default_leaf: int


def build_conditional(
    trees: TreeEnsemble,
    features: tuple[Feature, ...],
    node: int,
    reachable_codes: Mapping[int, IntArray] | None = None,
) -> ConditionalNode | int:
    """Return the subtree at `node` as nested conditions, or as a node index if it has no condition.

    The branch for missing values comes last, and its splits extend the same list of cases.
    `reachable_codes` has, by feature index, the category codes that ancestor splits did not
    exclude. For a feature that it lacks, all codes are reachable.
    """
    reachable_codes = dict(reachable_codes or {})
    cases = list[tuple[BranchCondition, ConditionalNode | int]]()
    while (feature_index := int(trees.nodes["column"][node])) >= 0:
        first_child = int(trees.nodes["first"][node])
        missing_branch = int(trees.nodes["blank"][node])
        labels, threshold = features[feature_index].labels, float(trees.nodes["cut"][node])
        if labels:
            codes = reachable_codes.get(feature_index, np.arange(len(labels)))
            branch_indices = trees.find_branch_indices(node, codes.astype(float))
            for branch in np.unique(branch_indices[branch_indices != missing_branch]).tolist():
                branch_codes = codes[branch_indices == branch]
                condition = BranchCondition(
                    feature_index,
                    BranchOperator.IN,
                    labels=tuple(labels[code] for code in branch_codes),
                )
                subtree = build_conditional(
                    trees,
                    features,
                    first_child + branch,
                    {**reachable_codes, feature_index: branch_codes},
                )
                cases.append((condition, subtree))
            reachable_codes[feature_index] = codes[branch_indices == missing_branch]
        elif np.isfinite(threshold) or missing_branch != int(threshold < 0):
            operator = (
                BranchOperator.NOT_MISSING
                if np.isinf(threshold)
                else BranchOperator.LESS_EQUAL
                if missing_branch
                else BranchOperator.GREATER
            )
            subtree = build_conditional(
                trees, features, first_child + 1 - missing_branch, reachable_codes
            )
            cases.append((BranchCondition(feature_index, operator, threshold), subtree))
        node = first_child + missing_branch
    return ConditionalNode(tuple(cases), node) if cases else node


def iter_leaf_paths(
    conditional: ConditionalNode | int,
) -> Iterator[tuple[tuple[BranchCondition, ...], int]]:
    """Yield `(conditions, leaf_index)` for each leaf of `conditional`.

    The conditions identify the leaf only among rows that match no earlier leaf.
    """
    if isinstance(conditional, int):
        yield (), conditional
        return
    for condition, subtree in conditional.cases:
        for conditions, leaf in iter_leaf_paths(subtree):
            yield (condition, *conditions), leaf
    yield (), conditional.default_leaf


def find_split_features(
    trees: TreeEnsemble, features: tuple[Feature, ...]
) -> tuple[list[EncodedFeature], IntArray]:
    """Return the encoded features that `trees` split on, and each node's index into that list.

    The index array has shape (node_count,), and is -1 for a leaf.
    """
    is_split = ~trees.is_leaf
    stride = len(trees.lookup_tables) + 1
    keys = (
        trees.nodes["column"][is_split].astype(np.int64) * stride
        + trees.nodes["table"][is_split]
        + 1
    )
    unique_keys, inverse_indices = np.unique(keys, return_inverse=True)
    indices_by_node = np.full(len(trees.nodes), -1)
    indices_by_node[is_split] = inverse_indices

    def get_lookup_table(feature_index: int, start: int) -> FloatArray | None:
        category_count = len(features[feature_index].labels)
        if start >= 0:
            return trees.lookup_tables[start : start + category_count]
        return np.arange(category_count, dtype=float) if category_count else None

    pairs = (divmod(key, stride) for key in unique_keys.tolist())
    return [
        EncodedFeature(feature_index, get_lookup_table(feature_index, start - 1))
        for feature_index, start in pairs
    ], indices_by_node
