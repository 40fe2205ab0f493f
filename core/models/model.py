"""A fitted model that maps feature rows to class probabilities, independent of its learner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.calibration import Calibration
from core.models.link import LinkFunction, compact_binary_proba
from core.models.model_expressions import ModelExpression, WeightedMean
from core.models.perturber import Perturber
from core.models.raw_model import RawModel
from core.models.tree.ensemble import TreeEnsemble
from core.models.validation import check_invariant
from core.parallel import make_row_slices, map_parallel
from core.preprocessing.features import Feature
from core.preprocessing.fold_preprocessing import FoldPreprocessing
from core.progress import NULL_PROGRESS, Progress

BLOCK_ROWS = 4096
"""Rows per prediction task. A block of this size stays in the CPU cache across all trees."""


@dataclass(frozen=True, eq=False)
class SoftVotingEnsemble(RawModel):
    """The weighted mean of the probabilities of `members`."""

    members: tuple["Model", ...]
    weights: tuple[float, ...]
    link: LinkFunction = LinkFunction.IDENTITY

    def predict_raw(self, x: FloatArray) -> FloatArray:
        return self.average_probabilities(
            [
                member.compute_probabilities(member.raw_model.predict_raw(x))
                for member in self.members
            ]
        )

    def average_probabilities(self, probabilities: list[FloatArray]) -> FloatArray:
        """Return the weighted mean of one (rows, classes) array per member, as a raw output."""
        return compact_binary_proba(np.tensordot(self.weights, probabilities, axes=1))

    def get_used_features(self) -> set[int]:
        return set().union(*(member.get_used_features() for member in self.members))

    def fuse_preprocessing(
        self, preprocessing: FoldPreprocessing, features: tuple[Feature, ...]
    ) -> Self:
        members = tuple(
            replace(member, raw_model=member.raw_model.fuse_preprocessing(preprocessing, features))
            for member in self.members
        )
        return replace(self, members=members)

    def validate_arrays(self, features: Sequence[Feature], output_count: int) -> None:
        check_invariant(
            0 < len(self.members) == len(self.weights),
            "members and weights must have the same nonzero length,"
            f" got {len(self.members)} and {len(self.weights)}",
        )
        for member in self.members:
            check_invariant(not member.raw_model.get_submodels(), "members must not have submodels")
            member.validate_arrays(features, output_count)

    def to_expression(self) -> ModelExpression:
        return WeightedMean(self.members, self.weights)

    def create_perturber(self, x: FloatArray) -> Perturber:
        return _SoftVotingPerturber(self, x)

    @property
    def contains_training_rows(self) -> bool:
        return any(member.raw_model.contains_training_rows for member in self.members)

    def compute_impurity_decrease(self, feature_count: int) -> FloatArray:
        fractions = [member.compute_impurity_fractions(feature_count) for member in self.members]
        return cast(FloatArray, np.array(self.weights) @ np.array(fractions))

    def get_submodels(self) -> tuple["Model", ...]:
        return self.members


class _SoftVotingPerturber(Perturber):
    """Averages the perturbed probabilities of the members of a `SoftVotingEnsemble`."""

    def __init__(self, ensemble: SoftVotingEnsemble, x: FloatArray) -> None:
        self._ensemble = ensemble
        self._perturbers = [member.raw_model.create_perturber(x) for member in ensemble.members]

    def predict_replaced(self, slots: IntArray, replacements: FloatArray) -> FloatArray:
        return self._average_outputs(
            perturber.predict_replaced(slots, replacements) for perturber in self._perturbers
        )

    def predict_paths(
        self, origins: FloatArray, switch_steps: IntArray, step_count: int
    ) -> FloatArray:
        return self._average_outputs(
            perturber.predict_paths(origins, switch_steps, step_count)
            for perturber in self._perturbers
        )

    def _average_outputs(self, raw_outputs: Iterable[FloatArray]) -> FloatArray:
        pairs = zip(self._ensemble.members, raw_outputs, strict=True)
        return self._ensemble.average_probabilities(
            [member.compute_probabilities(raw_scores) for member, raw_scores in pairs]
        )


@dataclass(frozen=True, eq=False)
class Model:
    """A raw model with an optional calibration.

    `x` is a result of `build_feature_matrix`. Imputation, clipping and category grouping are
    already fused into `raw_model`.
    """

    raw_model: RawModel
    calibration: Calibration | None = None

    def predict_raw(self, x: FloatArray, progress: Progress = NULL_PROGRESS) -> FloatArray:
        """Return the raw output, shape (rows, outputs). Large inputs run in parallel blocks."""
        x = np.ascontiguousarray(x, float)
        if len(x) <= BLOCK_ROWS:
            return self.raw_model.predict_raw(x)

        def predict_block(row_slice: slice) -> FloatArray:
            progress.report_fraction(row_slice.start / len(x))
            return self.raw_model.predict_raw(x[row_slice])

        return np.vstack(list(map_parallel(predict_block, make_row_slices(len(x), BLOCK_ROWS))))

    def compute_probabilities(self, raw_scores: FloatArray) -> FloatArray:
        """Return shape (rows, classes) by applying the calibration, or else the link function."""
        return (self.calibration or self.raw_model.link).compute_probabilities(raw_scores)

    def predict_proba(self, x: FloatArray, progress: Progress = NULL_PROGRESS) -> FloatArray:
        """Return the class probabilities of `x`, shape (rows, classes)."""
        return self.compute_probabilities(self.predict_raw(x, progress))

    def get_used_features(self) -> set[int]:
        """Return the indices of the columns of `x` that can change a prediction."""
        return self.raw_model.get_used_features()

    @property
    def tree(self) -> TreeEnsemble | None:
        """The raw model if it is a single decision tree, otherwise None."""
        return self.raw_model.get_single_tree()

    def compute_impurity_fractions(self, feature_count: int) -> FloatArray:
        """Return each feature's fraction of the impurity decrease: zeros if there are no splits."""
        totals = self.raw_model.compute_impurity_decrease(feature_count)
        return totals / (totals.sum() or 1)

    def validate_arrays(self, features: Sequence[Feature], output_count: int) -> None:
        """Raise `InvalidModelError` if the raw model or the calibration is inconsistent."""
        self.raw_model.validate_arrays(features, output_count)
        if self.calibration is not None:
            self.calibration.validate_arrays(output_count)
