"""A raw model's computation as an expression tree, and the interface that translates it.

A node's value has shape (rows, outputs). Its leaves read the feature matrix and handle missing
values themselves, so no value is ever missing.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from core.arrays import FloatArray
from core.preprocessing.expressions import Expression

if TYPE_CHECKING:
    from core.models.model import Model
    from core.models.network import ScaledFeature
    from core.models.tree.ensemble import TreeEnsemble

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class ModelExpression(Expression):
    """A node of the computation from features to raw outputs."""

    @abstractmethod
    def estimate_cost(self) -> int:
        """Return the approximate number of operations that one row takes in plain Python."""

    def iterate_tree_ensembles(self) -> Iterator["TreeEnsemble"]:
        """Yield the trees of every `TreeSum` in this expression."""
        yield from ()

    def get_linear_sum(self) -> "LinearSum | None":
        """Return this expression as a `LinearSum`, or None if it is not linear."""
        return None


@dataclass(frozen=True, eq=False)
class TreeSum(ModelExpression):
    """`trees.base_score + trees.scale *` the sum of the leaf values that a row reaches."""

    trees: "TreeEnsemble"

    def accept(self, backend: "ModelBackend[T]") -> T:
        return backend.visit_tree_sum(self)

    def estimate_cost(self) -> int:
        trees = self.trees
        depth = np.log2(len(trees.nodes) / trees.tree_count + 1)
        return int(trees.tree_count * (depth + trees.values.shape[1])) + 100

    def iterate_tree_ensembles(self) -> Iterator["TreeEnsemble"]:
        yield self.trees


@dataclass(frozen=True, eq=False)
class LinearSum(ModelExpression):
    """`scaled_features` times `weights` of shape (scaled features, outputs), plus `bias`."""

    scaled_features: "tuple[ScaledFeature, ...]"
    weights: FloatArray
    bias: FloatArray

    def accept(self, backend: "ModelBackend[T]") -> T:
        return backend.visit_linear_sum(self)

    def estimate_cost(self) -> int:
        return _estimate_input_cost(len(self.scaled_features), self.weights.size)

    def get_linear_sum(self) -> "LinearSum":
        return self


@dataclass(frozen=True, eq=False)
class RbfKernel(ModelExpression):
    """`exp(-gamma * squared distance)` from `scaled_features` to each support vector."""

    scaled_features: "tuple[ScaledFeature, ...]"
    support_vectors: FloatArray
    """Shape (outputs, scaled features)."""
    gamma: float

    def accept(self, backend: "ModelBackend[T]") -> T:
        return backend.visit_rbf_kernel(self)

    def estimate_cost(self) -> int:
        return _estimate_input_cost(len(self.scaled_features), self.support_vectors.size)


@dataclass(frozen=True, eq=False)
class DenseLayer(ModelExpression):
    """`operand` times `weights` of shape (operand's outputs, outputs), plus `bias`."""

    operand: ModelExpression
    weights: FloatArray
    bias: FloatArray

    def accept(self, backend: "ModelBackend[T]") -> T:
        return backend.visit_dense_layer(self)

    def estimate_cost(self) -> int:
        return self.operand.estimate_cost() + self.weights.size

    def iterate_tree_ensembles(self) -> Iterator["TreeEnsemble"]:
        return self.operand.iterate_tree_ensembles()


@dataclass(frozen=True, eq=False)
class Relu(ModelExpression):
    """The elementwise maximum of `operand` and 0."""

    operand: ModelExpression

    def accept(self, backend: "ModelBackend[T]") -> T:
        return backend.visit_relu(self)

    def estimate_cost(self) -> int:
        return self.operand.estimate_cost()

    def iterate_tree_ensembles(self) -> Iterator["TreeEnsemble"]:
        return self.operand.iterate_tree_ensembles()


@dataclass(frozen=True, eq=False)
class WeightedMean(ModelExpression):
    """The weighted mean of the probabilities of `models`; for two classes, the second class's."""

    models: "tuple[Model, ...]"
    weights: tuple[float, ...]

    def accept(self, backend: "ModelBackend[T]") -> T:
        return backend.visit_weighted_mean(self)

    def estimate_cost(self) -> int:
        return sum(model.raw_model.to_expression().estimate_cost() for model in self.models)

    def iterate_tree_ensembles(self) -> Iterator["TreeEnsemble"]:
        for model in self.models:
            yield from model.raw_model.to_expression().iterate_tree_ensembles()


def _estimate_input_cost(feature_count: int, weight_count: int) -> int:
    return 20 * feature_count + weight_count // 3 + 1


class ModelBackend(ABC, Generic[T]):
    """Translates a model expression to a `T`, with one method per node type."""

    def visit(self, expression: ModelExpression) -> T:
        """Return the result of the `visit_*` method for the type of `expression`."""
        result: T = expression.accept(self)
        return result

    @abstractmethod
    def visit_tree_sum(self, node: TreeSum) -> T: ...

    @abstractmethod
    def visit_linear_sum(self, node: LinearSum) -> T: ...

    @abstractmethod
    def visit_rbf_kernel(self, node: RbfKernel) -> T: ...

    @abstractmethod
    def visit_dense_layer(self, node: DenseLayer) -> T: ...

    @abstractmethod
    def visit_relu(self, node: Relu) -> T: ...

    @abstractmethod
    def visit_weighted_mean(self, node: WeightedMean) -> T: ...


class SumBackend(ModelBackend[T]):
    """A backend for languages without vectors, which support only sums of scalar terms."""

    def visit_unsupported(self, node: ModelExpression) -> T:
        """Handle a node that is not such a sum. By default, raise `TypeError`."""
        raise TypeError(f"{type(self).__name__} does not support {type(node).__name__}")

    def visit_rbf_kernel(self, node: RbfKernel) -> T:
        return self.visit_unsupported(node)

    def visit_dense_layer(self, node: DenseLayer) -> T:
        return self.visit_unsupported(node)

    def visit_relu(self, node: Relu) -> T:
        return self.visit_unsupported(node)

    def visit_weighted_mean(self, node: WeightedMean) -> T:
        return self.visit_unsupported(node)
