"""The representation of logistic regression, neural networks and support vector machines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Self, cast

import numpy as np

from core.arrays import FloatArray
from core.models.link import LinkFunction
from core.models.model_expressions import DenseLayer, LinearSum, ModelExpression, RbfKernel, Relu
from core.models.network_perturber import NetworkPerturber
from core.models.perturber import Perturber
from core.models.raw_model import RawModel
from core.models.validation import check_invariant
from core.preprocessing.categorical_encoding import EncodedFeature
from core.preprocessing.features import Feature
from core.preprocessing.fold_preprocessing import FittedPreprocessing, FoldPreprocessing

_MAX_BATCH_CELLS = 500_000


class Activation(StrEnum):
    IDENTITY = "identity"
    RELU = "relu"
    RBF = "rbf"
    """Each column of the weights is a support vector: exp(-gamma × the squared distance to it)."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A dense layer, or an RBF kernel layer."""

    weights: FloatArray
    """Shape (inputs, outputs)."""
    bias: FloatArray
    activation: Activation = Activation.IDENTITY
    gamma: float = 0.0

    @property
    def is_kernel(self) -> bool:
        return self.activation is Activation.RBF

    def compute_output(self, values: FloatArray) -> FloatArray:
        """Return shape (rows, outputs) for `values` of shape (rows, inputs)."""
        squared_norms = (values**2).sum(axis=1) if self.is_kernel else 0.0
        return self.apply_activation(values @ self.weights, squared_norms)

    def apply_activation(
        self, products: FloatArray, squared_norms: FloatArray | float
    ) -> FloatArray:
        """Return the output from `values @ weights` and, for a kernel, the rows' squared norms."""
        if self.is_kernel:
            squared_distances = (
                np.reshape(squared_norms, (-1, 1)) + (self.weights**2).sum(axis=0) - 2 * products
            )
            return cast(FloatArray, np.exp(-self.gamma * np.maximum(squared_distances, 0)))
        pre_activations = products + self.bias
        return (
            np.maximum(pre_activations, 0)
            if self.activation is Activation.RELU
            else pre_activations
        )

    @property
    def batch_size(self) -> int:
        """The row count per batch. It bounds the memory of a kernel with many support vectors."""
        return max(1, _MAX_BATCH_CELLS // self.weights.shape[1])


@dataclass(frozen=True, eq=False)
class ScaledFeature:
    """An encoded feature with its clipping bounds, fill value, center and scale."""

    encoded_feature: EncodedFeature
    fill_value: float
    center: float
    scale: float
    lower_bound: float = -np.inf
    upper_bound: float = np.inf

    def standardize_values(self, values: FloatArray) -> FloatArray:
        """Return `values` clipped, with NaN replaced by `fill_value`, then centered and scaled."""
        filled = np.where(
            np.isnan(values), self.fill_value, np.clip(values, self.lower_bound, self.upper_bound)
        )
        return (filled - self.center) / self.scale

    def fuse_preprocessing(self, preprocessing: FittedPreprocessing) -> "ScaledFeature":
        """Return a copy that also applies the fitted `preprocessing`."""
        lookup_table, fill_value = self.encoded_feature.lookup_table, preprocessing.fill_value
        if lookup_table is not None and preprocessing.category_map is not None:
            fill_value = (
                fill_value if np.isnan(fill_value) else float(lookup_table[int(fill_value)])
            )
            lookup_table = lookup_table[preprocessing.category_map]
        encoded_feature = replace(self.encoded_feature, lookup_table=lookup_table)
        if encoded_feature.is_missing_indicator or self.lower_bound == self.upper_bound:
            return replace(self, encoded_feature=encoded_feature)
        fill_value = self.fill_value if np.isnan(fill_value) else fill_value
        return replace(
            self,
            encoded_feature=encoded_feature,
            fill_value=fill_value,
            lower_bound=preprocessing.lower_bound,
            upper_bound=preprocessing.upper_bound,
        )


@dataclass(frozen=True, eq=False)
class FeedForwardNetwork(RawModel):
    """A sequence of layers applied to the design matrix of `scaled_features`."""

    scaled_features: tuple[ScaledFeature, ...]
    layers: tuple[Layer, ...]
    link: LinkFunction = LinkFunction.LOG_ODDS

    def build_design_matrix(self, x: FloatArray) -> FloatArray:
        """Return the input of the first layer, shape (rows, scaled features)."""
        return np.array(
            [
                scaled_feature.standardize_values(scaled_feature.encoded_feature.compute_values(x))
                for scaled_feature in self.scaled_features
            ]
        ).T

    def predict_raw(self, x: FloatArray) -> FloatArray:
        design = self.build_design_matrix(x)
        batch_size = self.layers[0].batch_size
        batch_outputs = []
        for start in range(0, max(len(x), 1), batch_size):
            values = design[start : start + batch_size]
            for layer in self.layers:
                values = layer.compute_output(values)
            batch_outputs.append(values)
        return np.vstack(batch_outputs)

    def fuse_preprocessing(
        self, preprocessing: FoldPreprocessing, features: tuple[Feature, ...]
    ) -> Self:
        """Return a network with `preprocessing` fused into `scaled_features`."""
        scaled_features = tuple(
            scaled_feature.fuse_preprocessing(
                preprocessing[scaled_feature.encoded_feature.feature_index]
            )
            if scaled_feature.encoded_feature.feature_index in preprocessing
            else scaled_feature
            for scaled_feature in self.scaled_features
        )
        return replace(self, scaled_features=scaled_features)

    def get_used_features(self) -> set[int]:
        return {
            scaled_feature.encoded_feature.feature_index for scaled_feature in self.scaled_features
        }

    def rescale_output(self, slope: float, intercepts: FloatArray) -> Self:
        *hidden_layers, output_layer = self.layers
        output_layer = replace(
            output_layer,
            weights=slope * output_layer.weights,
            bias=slope * output_layer.bias + intercepts,
        )
        return replace(self, layers=(*hidden_layers, output_layer))

    def validate_arrays(self, features: Sequence[Feature], output_count: int) -> None:
        for scaled_feature in self.scaled_features:
            index = scaled_feature.encoded_feature.feature_index
            lookup_table = scaled_feature.encoded_feature.lookup_table
            check_invariant(
                0 <= index < len(features),
                f"feature_index must be in [0, {len(features)}), got {index}",
            )
            check_invariant(scaled_feature.scale, f"scale of feature {index} must not be 0")
            if lookup_table is not None:
                category_count = len(features[index].labels)
                check_invariant(
                    category_count and lookup_table.shape == (category_count,),
                    f"lookup_table must have one entry per category of feature {index}"
                    f" ({category_count}), got shape {lookup_table.shape}",
                )
                check_invariant(
                    not np.isinf(lookup_table).any(),
                    f"lookup_table of feature {index} must not contain infinity",
                )
        width = len(self.scaled_features)
        for layer in self.layers:
            shape = (width, *layer.bias.shape)
            check_invariant(
                layer.weights.shape == shape,
                f"weights must have shape {shape}, got {layer.weights.shape}",
            )
            check_invariant(np.isfinite(layer.weights).all(), "weights must be finite")
            (width,) = layer.bias.shape
        check_invariant(width == output_count, f"expected {output_count} outputs, got {width}")

    def to_expression(self) -> ModelExpression:
        first_layer = self.layers[0]
        expression: ModelExpression = (
            RbfKernel(self.scaled_features, first_layer.weights.T, first_layer.gamma)
            if first_layer.is_kernel
            else LinearSum(self.scaled_features, first_layer.weights, first_layer.bias)
        )
        for previous_layer, layer in pairwise(self.layers):
            operand = (
                Relu(expression) if previous_layer.activation is Activation.RELU else expression
            )
            expression = DenseLayer(operand, layer.weights, layer.bias)
        return expression

    def create_perturber(self, x: FloatArray) -> Perturber:
        return NetworkPerturber(self, x)

    @property
    def contains_training_rows(self) -> bool:
        return any(layer.is_kernel for layer in self.layers)
