"""The results of training: search trials, model results and the run that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.caching import cached_property
from core.errors import UserError
from core.evaluation.decision_rule import StoredDecisionRule
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.evaluation.task import Task
from core.evaluation.task_registry import get_task
from core.findings import Finding
from core.i18n import _
from core.learners.base import Params
from core.models.model import Model
from core.preprocessing.dataset import Dataset
from core.splitting.split import Split
from core.training.config import BASELINE, BalancingMethod, TrainingConfig, get_model_title

EDITED = "edited"
MAX_TREE_ROWS_PER_CLASS = 10_000


@dataclass(frozen=True, eq=False)
class Trial:
    """One hyperparameter candidate and its cross-validation scores."""

    params: Params
    fold_scores: tuple[float, ...]
    score: float
    """The mean of `fold_scores` or, if one is undefined, the score over all validation rows."""
    row_count: int
    """The number of rows that the candidate was evaluated with, training and validation."""


@dataclass(frozen=True, eq=False)
class ModelResult:
    """A fitted model with its validation predictions and scores."""

    name: str
    """Unique within the run. The `--model` option takes this name."""
    learner_name: str
    """A key of `LEARNERS`, or `SOFT_VOTING`, `BASELINE` or `EDITED`."""
    model: Model
    validation: PredictionSet
    """Out-of-fold predictions, or those for the training rows unless `is_cross_validated`."""
    train_indices: IntArray
    test_indices: IntArray
    """Empty if there is no test set or the model was refitted on it."""
    score: float
    """The value of the training configuration's metric over all of `validation`."""
    params: Params
    balancing: BalancingMethod = BalancingMethod.NONE
    fold_scores: tuple[float, ...] = ()
    training_score: float = np.nan
    member_params: Mapping[str, Params] = field(default_factory=dict)
    """The hyperparameters of each member of a soft-voting ensemble, whose `params` are weights."""
    oob_score: float = np.nan
    trials: tuple[Trial, ...] = ()
    is_nested: bool = False
    elapsed_seconds: float = 0.0
    refit_source: str | None = None
    is_after_test: bool = False
    """Whether the model was created or modified after a test set had been unlocked."""
    stored_decision_rule: StoredDecisionRule | None = None
    """The rule read from a project file, so that a later release cannot change a prediction."""

    @property
    def task(self) -> Task:
        """The task of the target that the model predicts."""
        return get_task(self.validation.dataset.target_encoding)

    @property
    def is_cross_validated(self) -> bool:
        return self.validation.subset is DataSubset.VALIDATION

    @property
    def is_ranked(self) -> bool:
        return self.is_cross_validated and self.refit_source is None

    @cached_property
    def training(self) -> PredictionSet:
        """The predictions of the final model for its training rows."""
        if not self.is_cross_validated and self.refit_source is None:
            return self.validation
        return self._make_prediction_set(DataSubset.TRAINING, self.train_indices)

    @cached_property
    def test(self) -> PredictionSet:
        """The test set predictions. Access them through `Project`, which enforces the test lock."""
        return self._make_prediction_set(DataSubset.TEST, self.test_indices)

    @cached_property
    def final_tree(self) -> PredictionSet | None:
        """The predictions of a cross-validated single tree for a sample of its training rows.

        The sample has at most about `MAX_TREE_ROWS_PER_CLASS` rows per class. None for any other
        model.
        """
        if self.model.tree is None or not self.is_cross_validated:
            return None
        row_indices, y = self.train_indices, self.validation.dataset.y[self.train_indices]
        sampling_rates = np.minimum(MAX_TREE_ROWS_PER_CLASS / np.maximum(np.bincount(y), 1), 1)
        return self._make_prediction_set(
            DataSubset.TRAINING,
            row_indices[np.random.default_rng(0).random(len(y)) < sampling_rates[y]],
        )

    def _make_prediction_set(self, subset: DataSubset, row_indices: IntArray) -> PredictionSet:
        return PredictionSet(
            self.validation.dataset, subset, (ModelSubset(self.model, row_indices),)
        )

    @property
    def score_std(self) -> float:
        """The sample standard deviation of the finite `fold_scores`; NaN with fewer than two."""
        scores: FloatArray = np.array([score for score in self.fold_scores if np.isfinite(score)])
        return float(scores.std(ddof=1)) if len(scores) > 1 else np.nan

    def get_title(self) -> str:
        """Return the translated title of the model."""
        if self.learner_name == BASELINE:
            return self.task.get_baseline_title()
        is_edited = self.learner_name == EDITED
        title = (
            _("Edited tree") if is_edited else get_model_title(self.learner_name, self.balancing)
        )
        return _("{model} · all rows").format(model=title) if self.refit_source else title


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """The results of one training run.

    It holds its `dataset` and `split`, so it stays valid when the project's data settings change.
    """

    dataset: Dataset
    split: Split
    training_config: TrainingConfig
    baseline: ModelResult
    results: tuple[ModelResult, ...] = ()
    recommended_name: str = ""
    """The name of the recommended result."""
    findings: tuple[Finding, ...] = ()
    """Adjustments and omissions made during training, including models that failed."""
    elapsed_seconds: float = 0.0

    def find_result(self, name: str | None) -> ModelResult | None:
        """Return the result called `name`, or None."""
        return next((result for result in self.results if result.name == name), None)

    def __getitem__(self, name: str) -> ModelResult:
        if result := self.find_result(name):
            return result
        message = _("This project has no model “{name}”. It has: {names}.")
        names = ", ".join(result.name for result in self.results)
        raise UserError(message.format(name=name, names=names))

    def with_result(self, result: ModelResult) -> "TrainingRun":
        """Return a copy with `result` appended, and without an earlier result of the same name."""
        other_results = tuple(other for other in self.results if other.name != result.name)
        return replace(self, results=(*other_results, result))

    def make_edited_result(self, model: Model) -> ModelResult:
        """Return the result for the manually edited tree `model`, scored on the training rows.

        The user saw all training rows while editing, so the tree cannot be cross-validated.
        """
        train_indices = self.split.train_indices
        predictions = PredictionSet(
            self.dataset, DataSubset.TRAINING, (ModelSubset(model, train_indices),)
        )
        score = predictions.compute_score(self.training_config.metric)
        test_indices = self.split.test_indices
        return ModelResult(
            EDITED,
            EDITED,
            model,
            predictions,
            train_indices,
            test_indices,
            score,
            {},
            training_score=score,
        )
