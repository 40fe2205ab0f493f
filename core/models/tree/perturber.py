"""Perturbed prediction for trees: each tree is traversed once for all of a row's variants."""

from typing import TYPE_CHECKING, cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.perturber import TIE_DECIMALS, Perturber
from core.models.tree import perturbed_traversal

if TYPE_CHECKING:
    from core.models.tree.ensemble import TreeEnsemble

_NO_SLOTS, _NO_REPLACEMENTS = np.empty(0, np.int64), np.empty((0, 0, 0))
_NO_BASELINES, _NO_SWITCH_STEPS = np.empty((0, 0)), np.empty((0, 0), np.int64)


class TreePerturber(Perturber):
    def __init__(self, trees: "TreeEnsemble", x: FloatArray) -> None:
        self._trees, self._row_count = trees, len(x)
        self._columns = np.array(x.T, float, order="C")

    def predict_replaced(self, slots: IntArray, replacements: FloatArray) -> FloatArray:
        arrays = (slots, replacements.transpose(1, 0, 2), _NO_BASELINES, _NO_SWITCH_STEPS)
        return self._traverse_trees(self._row_count, replacements.shape[2], *arrays)

    def predict_paths(
        self, origins: FloatArray, switch_steps: IntArray, step_count: int
    ) -> FloatArray:
        arrays = (_NO_SLOTS, _NO_REPLACEMENTS, origins.T.astype(float), switch_steps.T)
        return self._traverse_trees(self._row_count * len(origins), step_count, *arrays)

    def _traverse_trees(
        self, sequence_count: int, step_count: int, *perturbation: FloatArray | IntArray
    ) -> FloatArray:
        trees, capacity = self._trees, sequence_count * step_count + 1
        deltas = np.zeros((sequence_count, step_count + 1, len(trees.base_score)))
        perturbed_traversal.add_perturbed_values(
            *(
                trees.nodes,
                trees.lookup_tables,
                trees.values,
                trees.roots,
                trees.output_offsets,
                self._columns,
            ),
            *(np.array(array, order="C") for array in perturbation),
            deltas,
            np.empty((3, capacity), np.int64),
            np.empty((min(capacity, len(trees.nodes)), 3), np.int64),
        )
        sums = deltas[:, :-1].cumsum(axis=1).reshape(sequence_count * step_count, -1)
        return cast(FloatArray, (trees.base_score + trees.scale * sums).round(TIE_DECIMALS))
