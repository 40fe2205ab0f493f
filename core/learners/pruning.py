"""Derives smaller trees from a fitted one, so that one fit serves many parameter sets."""

import heapq
from collections.abc import Sequence
from itertools import chain

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.learners.base import Params, get_max_limit
from core.models.tree.ensemble import TreeEnsemble


def get_deepest_params(param_group: Sequence[Params]) -> Params:
    """Return parameters whose tree contains the tree of every entry of `param_group`."""
    return {
        **param_group[0],
        "max_depth": get_max_limit(param_group, "max_depth"),
        "min_samples_split": min(params["min_samples_split"] for params in param_group),
    }


def prune_to_params(trees: TreeEnsemble, params: Params) -> TreeEnsemble:
    """Return `trees` pruned to the size limits and the `ccp_alpha` in `params`."""
    is_terminal = trees.sample_counts < params["min_samples_split"]
    if params["max_depth"] is not None:
        for level in trees.get_nodes_by_depth()[params["max_depth"] :][:1]:
            is_terminal[level] = True
    if params.get("max_leaf_nodes"):
        is_terminal = _compute_best_first_mask(
            trees, is_terminal | trees.is_leaf, params["max_leaf_nodes"]
        )
    if (is_terminal & ~trees.is_leaf).any():
        trees = trees.prune_nodes(is_terminal)
    if params.get("ccp_alpha"):
        trees = trees.prune_nodes(compute_ccp_mask(trees, params["ccp_alpha"]))
    return trees


def compute_ccp_mask(tree: TreeEnsemble, ccp_alpha: float) -> BoolArray:
    """Return a mask of the nodes whose subtree gains at most `ccp_alpha` per added leaf."""
    net_gains = np.zeros(len(tree.nodes))
    for level in reversed(tree.get_nodes_by_depth()):
        split_nodes = level[~tree.is_leaf[level]]
        branch_counts = tree.nodes["branches"][split_nodes]
        parent_indices = np.repeat(np.arange(len(split_nodes)), branch_counts)
        child_gains = np.bincount(
            parent_indices, net_gains[tree.get_children(split_nodes)], minlength=len(split_nodes)
        )
        net_gains[split_nodes] = np.maximum(
            tree.gains[split_nodes] + child_gains - ccp_alpha * (branch_counts - 1), 0
        )
    return net_gains <= 0


def compute_pruning_path(tree: TreeEnsemble) -> tuple[FloatArray, IntArray]:
    """Return the decreasing `ccp_alpha` values at which the pruned tree grows, and its leaf counts.

    Each leaf count applies just below its alpha.
    """
    step_heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        first_child = int(tree.nodes["first"][node])
        branch_count = int(tree.nodes["branches"][node])
        *smaller_heaps, heap = sorted(
            (step_heaps.pop(child, []) for child in range(first_child, first_child + branch_count)),
            key=len,
        )
        for step in chain(*smaller_heaps):
            heapq.heappush(heap, step)
        # A descendant with a higher gain per leaf is pruned together with this node.
        gain, added_leaf_count = float(tree.gains[node]), branch_count - 1
        while heap and -heap[0][0] >= gain / added_leaf_count:
            _negative_alpha, step_gain, step_leaf_count = heapq.heappop(heap)
            gain, added_leaf_count = gain + step_gain, added_leaf_count + step_leaf_count
        heapq.heappush(heap, (-gain / added_leaf_count, gain, added_leaf_count))
        step_heaps[node] = heap
    steps = np.array(sorted(step_heaps.get(0, []))).reshape(-1, 3)
    alphas, leaf_counts = -steps[:, 0], 1 + np.cumsum(steps[:, 2]).astype(np.int64)
    is_last_of_alpha = alphas - np.append(alphas[1:], 0) > 1e-12
    return alphas[is_last_of_alpha], leaf_counts[is_last_of_alpha]


def _compute_best_first_mask(
    tree: TreeEnsemble, is_terminal: BoolArray, max_leaf_nodes: int
) -> BoolArray:
    """Return a mask of the nodes that best-first growth to `max_leaf_nodes` does not expand."""
    is_unexpanded = np.ones(len(is_terminal), bool)
    heap = [] if is_terminal[0] else [(0.0, 0)]
    while heap and max_leaf_nodes > 1:
        node = heapq.heappop(heap)[1]
        is_unexpanded[node] = False
        max_leaf_nodes -= 1
        first_child = int(tree.nodes["first"][node])
        for child in (first_child, first_child + 1):
            if not is_terminal[child]:
                heapq.heappush(heap, (-float(tree.gains[child]), child))
    return is_unexpanded
