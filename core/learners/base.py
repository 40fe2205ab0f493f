"""The learner interface: display text, hyperparameters and fitting."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

from core.arrays import FloatArray
from core.errors import UserError
from core.formatting import format_exact, join_with_or
from core.i18n import _
from core.learners.training_data import TrainingData
from core.models.raw_model import RawModel
from core.models.tree.splitter import NodeSplitConfig
from core.preprocessing.target_preprocessor import CLASSIFICATION
from core.progress import Progress

Params = Mapping[str, Any]
"""Hyperparameter values by scikit-learn name: numbers, strings, or None for no limit."""
ParamGrid = Mapping[str, tuple[Any, ...]]


class SearchBudget(StrEnum):
    """The size of the hyperparameter search."""

    QUICK = "quick"
    STANDARD = "standard"
    THOROUGH = "thorough"

    def get_label(self) -> str:
        """Return the translated name of the budget."""
        return {
            SearchBudget.QUICK: _("Quick"),
            SearchBudget.STANDARD: _("Standard"),
            SearchBudget.THOROUGH: _("Thorough"),
        }[self]


@dataclass(frozen=True)
class DataShape:
    row_count: int
    feature_count: int
    class_count: int


@dataclass(frozen=True)
class Hyperparameter:
    """The name, default and valid values of one hyperparameter."""

    name: str
    title: str
    default: Any
    examples: tuple[Any, ...]
    """Values that span the useful range, for a validation curve or a random search."""
    min_value: float = 0
    max_value: float = float("inf")
    is_integer: bool = False
    """Whether numeric values must be integers."""

    @property
    def non_numeric_values(self) -> tuple[Any, ...]:
        """The `examples` that are not numbers."""
        return tuple(example for example in self.examples if not isinstance(example, int | float))

    @property
    def is_numeric(self) -> bool:
        return len(self.non_numeric_values) < len(self.examples)

    def format_value(self, value: Any) -> str:
        """Return `value` as display text. None means no limit."""
        if value is None:
            return _("no limit")
        return value if isinstance(value, str) else format_exact(value)

    def parse_values(self, texts: Iterable[str]) -> tuple[Any, ...]:
        """Return the unique parsed values of `texts`, in order."""
        return tuple(dict.fromkeys(map(self.parse_value, texts)))

    def parse_value(self, text: str) -> Any:
        """Return the value that `text` denotes. Raise `UserError` if it is not valid."""
        for value in self.non_numeric_values:
            if text.strip().lower() in (str(value).lower(), self.format_value(value)):
                return value
        try:
            number = float(text)
        except ValueError:
            number = float("nan")
        is_in_range = (
            self.is_numeric and self.min_value <= number <= self.max_value and number < float("inf")
        )
        if is_in_range and (number.is_integer() or not self.is_integer):
            return int(number) if self.is_integer else number
        message = _("“{text}” does not suit the setting {name}. Try a value such as {examples}.")
        example_list = join_with_or([self.format_value(example) for example in self.examples])
        raise UserError(message.format(text=text.strip(), name=self.name, examples=example_list))


class Learner(ABC):
    """A learning algorithm. To add one, subclass this and list it in `LEARNERS`."""

    name: ClassVar[str]
    supported_tasks: ClassVar[frozenset[str]] = frozenset({CLASSIFICATION})
    """The names of the tasks whose targets it can fit."""
    shared_fit_params: ClassVar[frozenset[str]] = frozenset()
    """Hyperparameters whose values can all be derived from one fit."""
    searchable_params: ClassVar[frozenset[str]] = frozenset()
    """Hyperparameters whose `examples` a random or halving search may all try."""
    needs_calibration: ClassVar[bool] = False
    """Whether the raw output is a distance rather than a probability."""
    grows_single_tree: ClassVar[bool] = False
    """Whether it fits one editable decision tree, and implements `get_split_config`."""
    memorizes_training_rows: ClassVar[bool] = False
    """Whether its training score is near perfect by design, so a gap is not overfitting."""
    is_blend_member: ClassVar[bool] = False
    """Whether the soft-voting ensemble includes its model."""

    @abstractmethod
    def get_title(self) -> str:
        """Return the translated display name."""

    @abstractmethod
    def get_description(self) -> str:
        """Return a translated one-line description for non-experts."""

    def get_hyperparameters(self) -> tuple[Hyperparameter, ...]:
        """Return the hyperparameters that can be set or searched."""
        return ()

    def get_param_grid(self, budget: SearchBudget, shape: DataShape) -> ParamGrid:
        """Return the values to search. An omitted hyperparameter keeps its default."""
        return {}

    def estimate_fit_seconds(self, shape: DataShape, param_group: Sequence[Params]) -> float:
        """Return the approximate duration of one `fit` on one core, for progress reporting."""
        return 0.005 + 4e-7 * shape.row_count * shape.feature_count

    @abstractmethod
    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterable[RawModel]:
        """Return one raw model per entry of `param_group`, in order.

        The entries are complete parameter sets that differ only in `shared_fit_params`.
        """

    def fit_out_of_bag(
        self, training_data: TrainingData, params: Params, progress: Progress
    ) -> tuple[RawModel, FloatArray | None]:
        """Return one raw model, and its out-of-bag probabilities or None if it has none."""
        (raw_model,) = self.fit(training_data, [params], progress)
        return raw_model, None

    def get_split_config(self, params: Params) -> NodeSplitConfig:
        """Return how a tree fitted with `params` chooses its splits, if `grows_single_tree`."""
        return NodeSplitConfig()

    def get_default_params(self) -> dict[str, Any]:
        """Return the default of each hyperparameter, by name."""
        return {param.name: param.default for param in self.get_hyperparameters()}


def get_max_limit(param_group: Sequence[Params], name: str) -> Any:
    """Return the maximum of parameter `name` in `param_group`, where None is unbounded."""
    values = [params[name] for params in param_group]
    return None if None in values else max(values)
