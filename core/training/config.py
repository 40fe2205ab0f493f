"""The training configuration: models, objective, balancing, calibration and search options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from core.evaluation.decision_rule import ThresholdStrategy
from core.evaluation.metrics import Metric
from core.evaluation.task import Task
from core.i18n import _
from core.learners.base import ParamGrid, SearchBudget
from core.learners.registry import LEARNERS

SOFT_VOTING = "blend"
SOFT_VOTING_MEMBERS = tuple(name for name, learner in LEARNERS.items() if learner.is_blend_member)
BASELINE = "baseline"
MODEL_NAMES = (*LEARNERS, SOFT_VOTING)


class Objective(StrEnum):
    """The user's objective, which determines the metric and the threshold strategy."""

    BALANCED = "balance"
    HIGH_RECALL = "few-misses"
    HIGH_PRECISION = "few-false-alarms"
    MIN_COST = "lowest-cost"
    RANKING = "ranking"
    PROBABILITIES = "probabilities"

    @property
    def metric(self) -> Metric:
        if self in (Objective.HIGH_PRECISION, Objective.RANKING):
            return Metric("average_precision")
        return Metric("neg_log_loss" if self is Objective.PROBABILITIES else "roc_auc")

    @property
    def threshold_strategy(self) -> ThresholdStrategy:
        return {
            Objective.BALANCED: ThresholdStrategy.AUTOMATIC,
            Objective.HIGH_RECALL: ThresholdStrategy.MIN_RECALL,
            Objective.HIGH_PRECISION: ThresholdStrategy.MIN_PRECISION,
            Objective.MIN_COST: ThresholdStrategy.MIN_COST,
            Objective.RANKING: ThresholdStrategy.CAPACITY,
            Objective.PROBABILITIES: ThresholdStrategy.MOST_PROBABLE,
        }[self]

    def get_label(self) -> str:
        """Return the translated display name."""
        return {
            Objective.BALANCED: _("A good balance"),
            Objective.HIGH_RECALL: _("Miss as few as possible"),
            Objective.HIGH_PRECISION: _("Few false alarms"),
            Objective.MIN_COST: _("Lowest cost"),
            Objective.RANKING: _("Rank the riskiest"),
            Objective.PROBABILITIES: _("True probabilities"),
        }[self]


class BalancingMethod(StrEnum):
    """The treatment of class imbalance in the training rows."""

    NONE = "none"
    WEIGHTS = "weights"
    SMOTE = "smote"
    OVERSAMPLE = "oversample"
    UNDERSAMPLE = "undersample"
    COMPARE = "compare"
    """Train every model once with each of the other methods."""

    @property
    def methods(self) -> tuple["BalancingMethod", ...]:
        """The methods to train with: all the others for `COMPARE`, otherwise only this one."""
        return tuple(BalancingMethod)[:-1] if self is BalancingMethod.COMPARE else (self,)

    def get_label(self) -> str:
        """Return the translated display name."""
        return {
            BalancingMethod.NONE: _("No balancing"),
            BalancingMethod.WEIGHTS: _("Class weights"),
            BalancingMethod.SMOTE: _("Synthetic rows (SMOTE)"),
            BalancingMethod.OVERSAMPLE: _("Oversampling"),
            BalancingMethod.UNDERSAMPLE: _("Undersampling"),
            BalancingMethod.COMPARE: _("Compare them all"),
        }[self]


class CalibrationMethod(StrEnum):
    """The method of probability calibration."""

    AUTOMATIC = "automatic"
    """Sigmoid after balancing and for a support vector machine; otherwise none."""
    SIGMOID = "sigmoid"
    ISOTONIC = "isotonic"

    def get_label(self) -> str:
        """Return the translated display name."""
        return {
            CalibrationMethod.AUTOMATIC: _("Only where needed"),
            CalibrationMethod.SIGMOID: _("Smooth curve (sigmoid)"),
            CalibrationMethod.ISOTONIC: _("Steps (isotonic)"),
        }[self]


class SearchStrategy(StrEnum):
    """The strategy of the hyperparameter search."""

    GRID = "grid"
    RANDOM = "random"
    HALVING = "halving"

    def get_label(self) -> str:
        """Return the translated display name."""
        return {
            SearchStrategy.GRID: _("Every combination (grid)"),
            SearchStrategy.RANDOM: _("Random combinations"),
            SearchStrategy.HALVING: _("Drop the weak early (halving)"),
        }[self]


@dataclass(frozen=True)
class TrainingConfig:
    """The options of one training run."""

    model_names: tuple[str, ...] = ("tree", *SOFT_VOTING_MEMBERS, SOFT_VOTING)
    objective: Objective = Objective.BALANCED
    metric_override: Metric | None = None
    balancing: BalancingMethod = BalancingMethod.NONE
    sampling_ratio: float = 1.0
    """The minimum ratio of each class's size to that of the largest class after balancing."""
    neighbor_count: int = 5
    calibration: CalibrationMethod = CalibrationMethod.AUTOMATIC
    search_budget: SearchBudget = SearchBudget.STANDARD
    search_strategy: SearchStrategy = SearchStrategy.GRID
    trial_count: int = 20
    """The number of candidates that a random search samples."""
    time_limit: float | None = None
    """Seconds for all searches together. Each model still gets one trial and its final fit."""
    param_grids: Mapping[str, ParamGrid] = field(default_factory=dict)
    """User-defined hyperparameter values by learner name. A single value fixes a hyperparameter."""
    exact_grid_learners: tuple[str, ...] = ()
    """The learners that ignore the built-in grid and use defaults outside `param_grids`."""
    is_nested: bool | None = None
    """Whether to use nested cross-validation. None enables it for small datasets."""
    seed: int = 0

    @property
    def metric(self) -> Metric:
        return self.metric_override or self.objective.metric

    @property
    def learner_names(self) -> tuple[str, ...]:
        """The names of the learners to fit, including the members of the soft-voting ensemble."""
        required_names = {
            *self.model_names,
            *(SOFT_VOTING_MEMBERS if SOFT_VOTING in self.model_names else ()),
        }
        return tuple(name for name in LEARNERS if name in required_names)

    def restrict_to_task(self, task: Task) -> "TrainingConfig":
        """Return the configuration without the models that `task` does not support.

        An unsupported metric is replaced by the task's default. A project keeps the unrestricted
        configuration, so that its choices apply again after the target changes back.
        """
        unsupported_models = set(MODEL_NAMES) - set(list_supported_models(task))
        restricted = replace(
            self,
            model_names=tuple(name for name in self.model_names if name not in unsupported_models),
            metric_override=self.metric_override
            if task.supports_metric(self.metric)
            else task.metrics[0],
        )
        # The serializer stores a shared object once, so keep the identity where possible.
        return self if restricted == self else restricted

    def with_param_values(
        self, learner_name: str, param_name: str, values: tuple[object, ...]
    ) -> "TrainingConfig":
        """Return a copy in which `learner_name` searches `values` for `param_name`.

        Empty `values` remove the entry, which restores the built-in grid for that hyperparameter.
        """
        learner_grid = {**self.param_grids.get(learner_name, {}), param_name: values}
        param_grids = {
            **self.param_grids,
            learner_name: {
                name: grid_values for name, grid_values in learner_grid.items() if grid_values
            },
        }
        return replace(self, param_grids={name: grid for name, grid in param_grids.items() if grid})


def list_supported_models(task: Task) -> tuple[str, ...]:
    """Return the `MODEL_NAMES` that support `task`. Soft voting needs two supported members."""
    names = tuple(
        name for name, learner in LEARNERS.items() if task.name in learner.supported_tasks
    )
    return (
        (*names, SOFT_VOTING) if len(set(SOFT_VOTING_MEMBERS).intersection(names)) >= 2 else names
    )


def get_model_title(name: str, balancing: BalancingMethod = BalancingMethod.NONE) -> str:
    """Return the translated title of the model `name`, followed by `balancing` unless it is
    NONE.
    """
    title = _("Blend") if name == SOFT_VOTING else LEARNERS[name].get_title()
    if balancing is BalancingMethod.NONE:
        return title
    return _("{model} · {balancing}").format(model=title, balancing=balancing.get_label())


def get_model_description(name: str) -> str:
    """Return the translated description of the model `name`."""
    if name == SOFT_VOTING:
        return _(
            "Logistic regression, forest and boosting averaged, so their errors partly cancel."
        )
    return LEARNERS[name].get_description()
