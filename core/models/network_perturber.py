"""Perturbed prediction for networks.

The first layer is updated from the changed design matrix columns only, so the cost is not quadratic
in the feature count.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.caching import cached_property
from core.models.perturber import MAX_BATCH_CELLS, TIE_DECIMALS, Perturber
from core.parallel import make_row_slices

if TYPE_CHECKING:
    from core.models.network import FeedForwardNetwork

_MAX_BATCH_ROWS = 4096


class NetworkPerturber(Perturber):
    """Reuses the first layer's products with the unmodified rows."""

    def __init__(self, network: "FeedForwardNetwork", x: FloatArray) -> None:
        self._network, self._x = network, x
        self._weights = network.layers[0].weights
        self._feature_indices = np.array(
            [
                scaled_feature.encoded_feature.feature_index
                for scaled_feature in network.scaled_features
            ]
        )

    @cached_property
    def _design(self) -> FloatArray:
        return self._network.build_design_matrix(self._x)

    @cached_property
    def _products(self) -> FloatArray:
        return self._design @ self._weights

    def predict_replaced(self, slots: IntArray, replacements: FloatArray) -> FloatArray:
        network, design, variant_count = self._network, self._design, replacements.shape[2]
        changed_columns = np.flatnonzero(slots[self._feature_indices] >= 0)
        variants = replacements.transpose(0, 2, 1).reshape(-1, replacements.shape[1])
        changed_values = np.empty((len(variants), len(changed_columns)))
        for index, scaled_feature in enumerate(
            network.scaled_features[column] for column in changed_columns
        ):
            encoded_feature = replace(
                scaled_feature.encoded_feature,
                feature_index=int(slots[scaled_feature.encoded_feature.feature_index]),
            )
            changed_values[:, index] = scaled_feature.standardize_values(
                encoded_feature.compute_values(variants)
            )
        new_values = changed_values.reshape(len(design), variant_count, len(changed_columns))
        outputs = []
        batch_size = min(_MAX_BATCH_ROWS, network.layers[0].batch_size)
        for row_slice in make_row_slices(len(design), max(1, batch_size // variant_count)):
            old_values = design[row_slice][:, None, changed_columns]
            products = (
                self._products[row_slice, None]
                + (new_values[row_slice] - old_values) @ self._weights[changed_columns]
            )
            old_norms = (
                _sum_squares(design[row_slice])[:, None] if network.layers[0].is_kernel else 0
            )
            squared_norms = (
                old_norms + _sum_squares(new_values[row_slice]) - _sum_squares(old_values)
            )
            outputs.append(self._apply_layers(products, squared_norms))
        return np.vstack(outputs)

    def predict_paths(
        self, origins: FloatArray, switch_steps: IntArray, step_count: int
    ) -> FloatArray:
        design, weights, outputs = self._design, self._weights, []
        batch_size = max(1, MAX_BATCH_CELLS // weights.size)
        column_steps = switch_steps[:, self._feature_indices]
        for origin, steps in zip(
            self._network.build_design_matrix(origins), column_steps, strict=True
        ):
            order = np.argsort(steps, kind="stable")
            switched_counts = np.searchsorted(steps[order], np.arange(step_count), side="right")
            batches = []
            for start in range(0, len(design), batch_size):
                new_values, old_values = design[start : start + batch_size, order], origin[order]
                deltas = (new_values - old_values)[..., None] * weights[order]
                products = origin @ weights + _sum_prefixes(deltas, switched_counts)
                squared_norms = old_values @ old_values + _sum_prefixes(
                    new_values**2 - old_values**2, switched_counts
                )
                batches.append(self._apply_layers(products, squared_norms))
            outputs.append(np.vstack(batches).reshape(len(design), step_count, -1))
        return np.stack(outputs, axis=1).reshape(len(design) * len(origins) * step_count, -1)

    def _apply_layers(self, products: FloatArray, squared_norms: FloatArray) -> FloatArray:
        """Return raw outputs from the first layer's products and, for a kernel, input norms."""
        first_layer, *other_layers = self._network.layers
        values = first_layer.apply_activation(
            products.reshape(-1, products.shape[-1]), squared_norms
        )
        for layer in other_layers:
            values = layer.compute_output(values)
        return values.round(TIE_DECIMALS)


def _sum_squares(design: FloatArray) -> FloatArray:
    return cast(FloatArray, (design**2).sum(axis=-1))


def _sum_prefixes(deltas: FloatArray, lengths: IntArray) -> FloatArray:
    """Return the sums of the first `lengths[i]` entries of `deltas` along axis 1."""
    sums = np.concatenate([np.zeros_like(deltas[:, :1]), deltas], axis=1).cumsum(axis=1)
    return sums[:, lengths]
