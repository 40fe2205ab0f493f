"""Manual tree edits. Each returns a new tree with node values refitted on the training rows."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.models.tree import traversal
from core.models.tree.builder import MAX_TREE_DEPTH, MutableNode, fit_node_values, grow_tree
from core.models.tree.ensemble import TreeEnsemble
from core.models.tree.splitter import NodeSplit, SplitFinder
from core.progress import NULL_PROGRESS, Progress


@dataclass(frozen=True, eq=False)
class TreeEditor:
    """Edits `tree`. `split_finder` must hold only the training rows."""

    tree: TreeEnsemble
    split_finder: SplitFinder

    def prune_node(self, node: int) -> TreeEnsemble:
        """Return the tree with `node` as a leaf."""
        return self._replace_subtree(node, MutableNode())

    def replace_split(self, node: int, split: NodeSplit) -> TreeEnsemble:
        """Return the tree with `split` at `node`, and leaves as its children."""
        self._validate_split(node, split)
        return self._replace_subtree(node, MutableNode.from_split(split))

    def adjust_split(self, node: int, split: NodeSplit) -> TreeEnsemble:
        """Return the tree with `split` at `node`. Subtrees stay if the branch count is equal."""
        if split.branch_count != self.tree.nodes["branches"][node]:
            return self.replace_split(node, split)
        self._validate_split(node, split)
        nodes, lookup_tables = self.tree.nodes.copy(), self.tree.lookup_tables
        nodes[node] = split.to_node(nodes["first"][node], len(lookup_tables))
        if split.lookup_table is not None:
            lookup_tables = np.concatenate([lookup_tables, split.lookup_table])
        return self.refit_node_values(replace(self.tree, nodes=nodes, lookup_tables=lookup_tables))

    def grow_subtree(
        self, node: int, max_depth: int = MAX_TREE_DEPTH, progress: Progress = NULL_PROGRESS
    ) -> TreeEnsemble:
        """Return the tree with each leaf at or below `node` grown by up to `max_depth` levels."""
        tree, leaf_indices = self.tree, self.tree.find_leaf_indices(self.split_finder.x)
        order = np.argsort(leaf_indices, kind="stable")
        starts = np.searchsorted(leaf_indices[order], np.arange(len(tree.nodes) + 1))
        depths = compute_node_depths(tree)
        leaves = [
            node_index
            for node_index in get_subtree_nodes(tree, node).tolist()
            if tree.nodes["column"][node_index] < 0
        ]
        leaf_progresses = progress.split_progress(
            [float(starts[leaf + 1] - starts[leaf]) for leaf in leaves]
        )
        subtrees = {
            leaf: grow_tree(
                self.split_finder,
                order[starts[leaf] : starts[leaf + 1]],
                min(max_depth, MAX_TREE_DEPTH - int(depths[leaf])),
                leaf_progress,
            )
            for leaf, leaf_progress in zip(leaves, leaf_progresses, strict=True)
        }
        subtrees = {leaf: subtree for leaf, subtree in subtrees.items() if subtree.split}
        if not subtrees:
            raise self._make_growth_error(_("No question tells these rows apart any further."))
        return self.refit_node_values(_insert_subtrees(tree, subtrees))

    def find_next_splittable_leaf(self, progress: Progress = NULL_PROGRESS) -> int:
        """Return the first splittable leaf in breadth-first order, or raise `UserError`."""
        leaf_indices = self.tree.find_leaf_indices(self.split_finder.x)
        counts = self.tree.count_node_classes(
            self.split_finder.x, self.split_finder.y, self.split_finder.class_count
        )
        is_impure_leaf = self.tree.is_leaf & (np.count_nonzero(counts, axis=1) > 1)
        nodes = get_subtree_nodes(self.tree, 0)
        for leaf in progress.track_items(nodes[is_impure_leaf[nodes]].tolist()):
            if grow_tree(self.split_finder, np.flatnonzero(leaf_indices == leaf), 1).split:
                return int(leaf)
        raise self._make_growth_error(
            _("The tree is complete: no question tells the rows of any leaf apart.")
        )

    def refit_node_values(self, tree: TreeEnsemble) -> TreeEnsemble:
        """Return `tree` without degenerate splits, and with its node statistics recomputed."""
        x, y, class_count = self.split_finder.x, self.split_finder.y, self.split_finder.class_count
        tree = remove_degenerate_splits(tree, x)
        return fit_node_values(
            tree.nodes, tree.lookup_tables, x, y, class_count, self.split_finder.config.criterion
        )

    def _make_growth_error(self, reason: str) -> UserError:
        if (min_samples_leaf := self.split_finder.config.min_samples_leaf) == 1:
            return UserError(reason)
        template = _("{reason} A branch needs {rows} rows, which “More options” can lower.")
        return UserError(template.format(reason=reason, rows=format_count(min_samples_leaf)))

    def _replace_subtree(self, node: int, subtree: MutableNode) -> TreeEnsemble:
        return self.refit_node_values(_insert_subtrees(self.tree, {node: subtree}))

    def _validate_split(self, node: int, split: NodeSplit) -> None:
        x = self.split_finder.x
        values = x[
            np.isin(self.tree.find_leaf_indices(x), get_subtree_nodes(self.tree, node)),
            split.feature_index,
        ]
        if len(np.unique(split.find_branch_indices(values))) < 2:
            raise UserError(_("That would send every row of this group down the same branch."))


def get_subtree_nodes(tree: TreeEnsemble, node: int) -> IntArray:
    """Return the indices of `node` and its descendants, in breadth-first order."""
    return np.concatenate(replace(tree, roots=np.array([node])).get_nodes_by_depth())


def compute_node_depths(tree: TreeEnsemble) -> IntArray:
    """Return the depth of each node. A root has depth 0."""
    depths = np.zeros(len(tree.nodes), np.int64)
    for depth, level in enumerate(tree.get_nodes_by_depth()):
        depths[level] = depth
    return depths


def remove_degenerate_splits(tree: TreeEnsemble, x: FloatArray) -> TreeEnsemble:
    """Return `tree` with each split that sends all its rows to one child replaced by that child."""
    leaf_counts = np.bincount(tree.find_leaf_indices(x), minlength=len(tree.nodes)).astype(float)
    sample_counts = traversal.compute_subtree_sums(tree.nodes, leaf_counts[:, None])[:, 0]
    node_indices, nodes = np.arange(len(sample_counts)), tree.nodes.copy()
    children, parents = tree.get_children(node_indices), np.repeat(node_indices, nodes["branches"])
    has_all_rows = (sample_counts[children] == sample_counts[parents]) & (
        sample_counts[parents] > 0
    )
    for parent, child in zip(
        parents[has_all_rows][::-1], children[has_all_rows][::-1], strict=True
    ):
        nodes[parent] = nodes[child]
    return replace(tree, nodes=nodes).prune_nodes(sample_counts == 0)


def _insert_subtrees(tree: TreeEnsemble, subtrees: dict[int, MutableNode]) -> TreeEnsemble:
    """Return `tree` with `subtrees` at the given nodes. Its statistics are zero until refitted."""
    nodes, lookup_tables = [tree.nodes.copy()], [tree.lookup_tables]
    node_count, table_offset = len(tree.nodes), len(tree.lookup_tables)
    for node, subtree in subtrees.items():
        # The subtree's root replaces `node`, so its first child is appended at `node_count`.
        subtree_nodes, subtree_tables = subtree.to_arrays(node_count - 1, table_offset)
        nodes[0][node] = subtree_nodes[0]
        nodes.append(subtree_nodes[1:])
        lookup_tables.append(subtree_tables)
        node_count, table_offset = (
            node_count + len(subtree_nodes) - 1,
            table_offset + len(subtree_tables),
        )
    zeros = np.zeros(node_count)
    return TreeEnsemble.from_single_tree(
        np.concatenate(nodes), np.concatenate(lookup_tables), zeros[:, None], zeros, zeros
    )
