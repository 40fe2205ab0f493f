"""The invariants of tree arrays. The compiled traversals check no bounds and rely on them."""

from typing import TYPE_CHECKING

import numpy as np

from core.arrays import IntArray, are_valid_codes, are_valid_indices
from core.models.validation import check_invariant

if TYPE_CHECKING:
    from core.models.tree.ensemble import TreeEnsemble


def validate_tree_shapes(trees: "TreeEnsemble", output_count: int) -> None:
    """Check the shapes of the arrays, and that the values are finite."""
    check_invariant(
        trees.nodes.ndim == trees.lookup_tables.ndim == 1, "nodes and lookup_tables must be 1-D"
    )
    check_invariant(
        trees.sample_counts.shape
        == trees.gains.shape
        == trees.values.shape[:-1]
        == (len(trees.nodes),),
        f"sample_counts, gains and values must have one entry per node ({trees.nodes.size})",
    )
    check_invariant(
        np.isfinite(trees.values).all() and np.isfinite(trees.base_score).all(),
        "values and base_score must be finite",
    )
    check_invariant(
        trees.base_score.shape == (output_count,),
        f"base_score must have shape ({output_count},), got {trees.base_score.shape}",
    )
    check_invariant(
        trees.output_offsets.shape == trees.roots.shape,
        f"output_offsets must have shape {trees.roots.shape}, got {trees.output_offsets.shape}",
    )
    check_invariant(
        are_valid_indices(trees.output_offsets, output_count - trees.values.shape[1] + 1),
        f"output_offsets must address values within {output_count} raw outputs",
    )


def validate_tree_structure(trees: "TreeEnsemble") -> None:
    """Check that the nodes form disjoint trees, in which children follow their parent."""
    nodes, roots, node_count = trees.nodes, trees.roots, len(trees.nodes)
    check_invariant(
        are_valid_indices(roots, node_count) and roots[0] == 0 and (np.diff(roots) > 0).all(),
        "roots must be increasing node indices that start at 0",
    )
    check_invariant(not nodes["branches"][trees.is_leaf].any(), "a leaf must have no children")
    split_nodes = np.flatnonzero(~trees.is_leaf)
    first_children = nodes["first"][split_nodes].astype(np.int64)
    branch_counts = nodes["branches"][split_nodes]
    tree_ends = np.append(roots, node_count)[np.searchsorted(roots, split_nodes, side="right")]
    check_invariant(
        ((split_nodes < first_children) & (first_children + branch_counts <= tree_ends)).all(),
        "children must follow their parent within its tree",
    )
    missing_branches = nodes["blank"][split_nodes]
    check_invariant(
        ((missing_branches >= 0) & (missing_branches < branch_counts)).all(),
        "the branch for missing values must be one of the node's branches",
    )
    # The sum is checked first because it bounds the memory that `get_children` allocates.
    check_invariant(
        branch_counts.sum(dtype=np.int64) <= node_count
        and (np.bincount(trees.get_children(split_nodes)) <= 1).all(),
        "a node must have at most one parent",
    )


def validate_tree_splits(trees: "TreeEnsemble", category_counts: IntArray) -> None:
    """Check the splits against `category_counts`, which is 0 for a numeric feature."""
    nodes = trees.nodes[~trees.is_leaf]
    check_invariant(
        are_valid_indices(nodes["column"], len(category_counts)),
        f"a split's feature index must be less than {len(category_counts)}",
    )
    split_category_counts = category_counts[nodes["column"]]
    table_offsets = nodes["table"].astype(np.int64)
    has_table, is_multiway = table_offsets >= 0, nodes["branches"] != 2
    check_invariant(
        (split_category_counts[has_table | is_multiway] > 0).all(),
        "a lookup or multiway split must be on a categorical feature",
    )
    check_invariant(
        ((table_offsets + split_category_counts)[has_table] <= len(trees.lookup_tables)).all(),
        "a split's lookup table must lie within lookup_tables",
    )
    for table_offset, category_count, branch_count in zip(
        table_offsets[is_multiway],
        split_category_counts[is_multiway],
        nodes["branches"][is_multiway],
        strict=True,
    ):
        branch_indices = (
            trees.lookup_tables[table_offset : table_offset + category_count]
            if table_offset >= 0
            else np.arange(category_count)
        )
        check_invariant(
            are_valid_codes(branch_indices, branch_count), "every category must map to a branch"
        )
