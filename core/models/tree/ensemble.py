"""The representation of decision trees, forests and boosted models as flat node arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from core.arrays import BoolArray, FloatArray, IntArray
from core.models.link import LinkFunction, compact_binary_proba
from core.models.model_expressions import ModelExpression, TreeSum
from core.models.perturber import Perturber
from core.models.raw_model import RawModel
from core.models.tree import ensemble_traversal, traversal
from core.models.tree.perturber import TreePerturber
from core.models.tree.validation import (
    validate_tree_shapes,
    validate_tree_splits,
    validate_tree_structure,
)
from core.models.validation import check_invariant
from core.preprocessing.features import Feature
from core.preprocessing.fold_preprocessing import FoldPreprocessing

NODE = np.dtype(
    [
        ("cut", "<f8"),
        ("column", "<i4"),
        ("first", "<i4"),
        ("table", "<i4"),
        ("branches", "<i2"),
        ("blank", "<i2"),
    ]
)
"""The dtype of one node. Its field names are stored in project files.

- `column`: the feature index of the split, or -1 in a leaf.
- `first`, `branches`: the index of the first child, and the child count. Children are contiguous
  and follow their parent.
- `table`: -1, or for a categorical feature an offset: the value is first replaced by
  `lookup_tables[table + value]`.
- `blank`: the branch for a missing value, including a NaN from the lookup table.
- `cut`: the threshold of a binary split, whose first child takes values <= `cut`. An infinite
  threshold splits on missingness. In a multiway split the value is the branch index.
"""
LEAF = (0.0, -1, 0, -1, 0, 0)


@dataclass(frozen=True, eq=False)
class TreeEnsemble(RawModel):
    """Raw output = `base_score` + `scale` × the sum of the leaf values that a row reaches."""

    nodes: NDArray[Any]
    lookup_tables: FloatArray
    values: FloatArray
    """One row per node. Tree `t` adds it to the raw output from column `output_offsets[t]` on."""
    sample_counts: FloatArray
    """The number of rows that each node was fitted on."""
    gains: FloatArray
    """The impurity decrease of each node's split, weighted by the node's fraction of the rows."""
    roots: IntArray
    """The index of each tree's root. A tree's nodes extend to the next root."""
    output_offsets: IntArray
    base_score: FloatArray
    scale: float = 1.0
    link: LinkFunction = LinkFunction.IDENTITY

    @classmethod
    def from_single_tree(
        cls,
        nodes: NDArray[Any],
        lookup_tables: FloatArray,
        probabilities: FloatArray,
        sample_counts: FloatArray,
        gains: FloatArray,
    ) -> "TreeEnsemble":
        """Return one tree whose nodes hold `probabilities` of shape (nodes, classes)."""
        values, zero_offsets = compact_binary_proba(probabilities), np.zeros(1, np.int64)
        return cls(
            nodes,
            lookup_tables,
            values,
            sample_counts,
            gains,
            zero_offsets,
            zero_offsets,
            np.zeros(values.shape[1]),
        )

    @classmethod
    def from_prior(cls, probabilities: FloatArray, row_count: int) -> "TreeEnsemble":
        """Return a tree with a single leaf that predicts `probabilities`."""
        root = np.array([LEAF], NODE)
        return cls.from_single_tree(
            root, np.empty(0), probabilities[None], np.full(1, float(row_count)), np.zeros(1)
        )

    @property
    def is_leaf(self) -> BoolArray:
        return self.nodes["column"] < 0

    @property
    def leaf_count(self) -> int:
        return int(self.is_leaf.sum())

    def predict_raw(self, x: FloatArray) -> FloatArray:
        sums = np.zeros((len(x), len(self.base_score)))
        traversal_module = (
            ensemble_traversal
            if ensemble_traversal.is_batching_faster(self.nodes, len(self.roots), x)
            else traversal
        )
        traversal_module.add_leaf_values(
            self.nodes, self.lookup_tables, self.values, self.roots, self.output_offsets, x, sums
        )
        return self.base_score + self.scale * sums

    def find_leaf_indices(self, x: FloatArray, tree_index: int = 0) -> IntArray:
        """Return the leaf index of each row of `x` in tree `tree_index`."""
        root = int(self.roots[tree_index])
        leaf_indices = traversal.find_leaf_indices(
            self.nodes, self.lookup_tables, root, np.ascontiguousarray(x)
        )
        return leaf_indices.astype(np.int64)

    def count_node_classes(
        self, x: FloatArray, y: IntArray, class_count: int, tree_index: int = 0
    ) -> FloatArray:
        """Return shape (nodes, classes): the rows that reach each node of tree `tree_index`."""
        flat_indices = self.find_leaf_indices(x, tree_index) * class_count + y
        counts = np.bincount(flat_indices, minlength=len(self.nodes) * class_count).astype(float)
        return traversal.compute_subtree_sums(self.nodes, counts.reshape(-1, class_count))

    def find_branch_indices(self, node: int, values: FloatArray) -> IntArray:
        """Return the branch of `node`, counted from 0, that each of `values` is routed to."""
        node_indices = np.full(len(values), node)
        child_indices = traversal.find_children(
            self.nodes, self.lookup_tables, node_indices, values.astype(float)
        )
        return cast(IntArray, child_indices - self.nodes["first"][node])

    def get_children(self, parents: IntArray) -> IntArray:
        """Return the indices of the children of all `parents`, concatenated in order."""
        child_counts = self.nodes["branches"][parents].astype(np.int64)
        offsets = np.cumsum(child_counts) - child_counts
        return cast(
            IntArray,
            np.repeat(self.nodes["first"][parents] - offsets, child_counts)
            + np.arange(child_counts.sum()),
        )

    def get_nodes_by_depth(self) -> list[IntArray]:
        """Return the node indices at each depth, starting with the roots."""
        levels = [self.roots]
        while len(children := self.get_children(levels[-1])):
            levels.append(children)
        return levels

    def prune_nodes(self, is_terminal: BoolArray) -> "TreeEnsemble":
        """Return a copy with the nodes in `is_terminal` as leaves, without their descendants."""
        nodes = self.nodes.copy()
        nodes[is_terminal] = LEAF
        is_retained = np.zeros(len(nodes), bool)
        is_retained[np.concatenate(replace(self, nodes=nodes).get_nodes_by_depth())] = True
        new_indices = np.cumsum(is_retained) - 1
        nodes = nodes[is_retained]
        nodes["first"] = new_indices[nodes["first"]]
        return replace(
            self,
            nodes=nodes,
            values=self.values[is_retained],
            sample_counts=self.sample_counts[is_retained],
            gains=np.where(is_terminal, 0.0, self.gains)[is_retained],
            roots=new_indices[self.roots],
        )

    def take_first_trees(self, tree_count: int) -> "TreeEnsemble":
        """Return the first `tree_count` trees, with `scale` unchanged."""
        if tree_count >= len(self.roots):
            return self
        end = self.roots[tree_count]
        return replace(
            self,
            nodes=self.nodes[:end],
            values=self.values[:end],
            sample_counts=self.sample_counts[:end],
            gains=self.gains[:end],
            roots=self.roots[:tree_count],
            output_offsets=self.output_offsets[:tree_count],
        )

    def fuse_preprocessing(
        self, preprocessing: FoldPreprocessing, features: tuple[Feature, ...]
    ) -> Self:
        """Return trees with the imputation and category grouping of `preprocessing` fused in.

        Clipping needs no change, because every threshold lies within the clipping bounds.
        """
        if not preprocessing:
            return self
        nodes, lookup_tables = self.nodes.copy(), self.lookup_tables.copy()
        for feature_index, fitted in preprocessing.items():
            split_nodes = np.flatnonzero(nodes["column"] == feature_index)
            if not np.isnan(fitted.fill_value):
                fill_values = np.full(len(split_nodes), fitted.fill_value)
                child_indices = traversal.find_children(
                    self.nodes, self.lookup_tables, split_nodes, fill_values
                )
                nodes["blank"][split_nodes] = child_indices - nodes["first"][split_nodes]
            if fitted.category_map is not None:
                category_count = len(features[feature_index].labels)
                for start in np.unique(nodes["table"][split_nodes]):
                    lookup_tables[start : start + category_count] = self.lookup_tables[
                        start + fitted.category_map
                    ]
        return replace(self, nodes=nodes, lookup_tables=lookup_tables)

    def get_used_features(self) -> set[int]:
        return set(np.unique(self.nodes["column"]).tolist()) - {-1}

    def rescale_output(self, slope: float, intercepts: FloatArray) -> Self:
        return replace(
            self, scale=slope * self.scale, base_score=slope * self.base_score + intercepts
        )

    def validate_arrays(self, features: Sequence[Feature], output_count: int) -> None:
        check_invariant(
            self.nodes.dtype == NODE, f"nodes must have dtype {NODE}, got {self.nodes.dtype}"
        )
        validate_tree_shapes(self, output_count)
        validate_tree_structure(self)
        validate_tree_splits(
            self, np.array([len(feature.labels) for feature in features], np.int64)
        )

    def to_expression(self) -> ModelExpression:
        return TreeSum(self)

    def create_perturber(self, x: FloatArray) -> Perturber:
        return TreePerturber(self, x)

    def compute_impurity_decrease(self, feature_count: int) -> FloatArray:
        totals, is_split = np.zeros(feature_count), ~self.is_leaf
        np.add.at(totals, self.nodes["column"][is_split], self.gains[is_split])
        return totals

    def get_single_tree(self) -> Self | None:
        return self if self.tree_count == 1 and self.link is LinkFunction.IDENTITY else None

    @property
    def tree_count(self) -> int:
        return len(self.roots)

    def extract_tree(self, index: int) -> Self:
        start, end = np.append(self.roots, len(self.nodes))[index : index + 2]
        nodes = self.nodes[start:end].copy()
        nodes["first"] = np.where(nodes["column"] < 0, 0, nodes["first"] - start)
        return replace(
            self,
            nodes=nodes,
            values=self.values[start:end],
            sample_counts=self.sample_counts[start:end],
            gains=self.gains[start:end],
            roots=np.zeros(1, np.int64),
            output_offsets=self.output_offsets[index : index + 1],
            base_score=np.zeros_like(self.base_score),
            scale=1.0,
        )
