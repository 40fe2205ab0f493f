"""The interface for a kind of target."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from core.arrays import IntArray
from core.evaluation.decision_rule import DecisionPolicy, DecisionRule
from core.evaluation.metrics import Metric
from core.preprocessing.dataset import Dataset
from core.preprocessing.target import TargetEncoding
from core.preprocessing.target_preprocessor import TargetPreprocessor

# These modules import Numba, which the data checks do not need.
if TYPE_CHECKING:
    from core.evaluation.predictions import PredictionSet
    from core.models.model import Model
    from core.models.tree.ensemble import TreeEnsemble


class Task(TargetPreprocessor):
    """The behavior of the shared pipeline that depends on the kind of target.

    A task is stateless and is never serialized: `get_task` derives it from the target encoding.
    """

    name: ClassVar[str]
    """The identifier that learners list in `supported_tasks`."""
    metrics: ClassVar[tuple[Metric, ...]]
    """The available metrics in display order, without averaging. The first is the default."""
    tab_keys: ClassVar[tuple[str, ...]]
    """The keys of the result tabs to show."""

    @abstractmethod
    def accepts_target(self, encoding: TargetEncoding) -> bool:
        """Return whether a target with this `encoding` belongs to the task."""

    @abstractmethod
    def fit_baseline(self, dataset: Dataset, row_indices: IntArray) -> TreeEnsemble:
        """Return the constant model for the targets of the dataset rows at `row_indices`."""

    @abstractmethod
    def get_baseline_title(self) -> str:
        """Return the translated leaderboard title of the model from `fit_baseline`."""

    @abstractmethod
    def resolve_decision_rule(
        self,
        policy: DecisionPolicy,
        validation: PredictionSet,
        final_tree: PredictionSet | None = None,
        final_model: Model | None = None,
    ) -> DecisionRule:
        """Return the rule that turns a model's output into predictions under `policy`.

        `validation` holds the model's out-of-fold predictions. `final_model` is the model fitted
        on all training rows, and `final_tree` its predictions for them if it is a single tree.
        """

    def supports_metric(self, metric: Metric) -> bool:
        """Return whether `metric` is in `metrics`, ignoring its averaging and `beta`."""
        return any(metric.base_name == available.base_name for available in self.metrics)
