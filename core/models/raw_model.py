"""The interface of a fitted model's representation, such as trees or a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from core.arrays import FloatArray
from core.models.link import LinkFunction
from core.models.model_expressions import ModelExpression
from core.models.perturber import BatchPerturber, Perturber
from core.preprocessing.features import Feature
from core.preprocessing.fold_preprocessing import FoldPreprocessing

if TYPE_CHECKING:
    from core.models.model import Model
    from core.models.tree.ensemble import TreeEnsemble


class RawModel(ABC):
    """Maps feature rows to raw outputs, which `link` or a calibration maps to probabilities.

    A subclass is a frozen dataclass that implements the abstract methods. The other methods are
    capabilities that it overrides where they apply.
    """

    link: LinkFunction

    @abstractmethod
    def predict_raw(self, x: FloatArray) -> FloatArray:
        """Return shape (rows, outputs) for `x` of shape (rows, features), where NaN is missing.

        There is one output for two classes, and otherwise one per class.
        """

    @abstractmethod
    def get_used_features(self) -> set[int]:
        """Return the indices of the columns of `x` that can change the output."""

    @abstractmethod
    def fuse_preprocessing(
        self, preprocessing: FoldPreprocessing, features: tuple[Feature, ...]
    ) -> Self:
        """Return a model that gives on `x` what this one gives after `apply_preprocessing`."""

    @abstractmethod
    def validate_arrays(self, features: Sequence[Feature], output_count: int) -> None:
        """Raise `InvalidModelError` if arrays that were read from a file are inconsistent."""

    @abstractmethod
    def to_expression(self) -> ModelExpression:
        """Return the computation of `predict_raw` as nodes that the exports translate."""

    def rescale_output(self, slope: float, intercepts: FloatArray) -> Self:
        """Return a model whose raw output is `slope * output + intercepts`.

        A model whose `link` is not `LinkFunction.IDENTITY` must override this, for training.
        """
        raise NotImplementedError(f"{type(self).__name__} does not implement rescale_output")

    def create_perturber(self, x: FloatArray) -> Perturber:
        """Return a predictor for modified copies of `x`. Override it only for speed."""
        return BatchPerturber(self.predict_raw, x)

    @property
    def contains_training_rows(self) -> bool:
        """Whether the parameters include training rows, so that saving them discloses data."""
        return False

    def compute_impurity_decrease(self, feature_count: int) -> FloatArray:
        """Return each feature's unnormalized impurity decrease: zeros if there are no splits."""
        return np.zeros(feature_count)

    def get_submodels(self) -> "tuple[Model, ...]":
        """Return the complete models whose probabilities this model combines, if any."""
        return ()

    def get_single_tree(self) -> "TreeEnsemble | None":
        """Return the model as one decision tree with probabilities in its leaves, if it is one."""
        return None

    @property
    def tree_count(self) -> int:
        """The number of trees that `extract_tree` can return."""
        return 0

    def extract_tree(self, index: int) -> "TreeEnsemble":
        """Return tree `index` alone, without the ensemble's `base_score` and `scale`."""
        raise IndexError(f"index must be less than tree_count={self.tree_count}, got {index}")
