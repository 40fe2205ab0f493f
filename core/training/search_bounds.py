"""Detects a best value on the boundary of the searched range, and extends the range."""

import math
from dataclasses import dataclass

from core.i18n import _
from core.learners.base import Hyperparameter, ParamGrid
from core.learners.registry import LEARNERS
from core.training.config import TrainingConfig
from core.training.model_ranking import SCORE_TOLERANCE
from core.training.results import ModelResult

EXTENSION_FACTORS = (2, 4)


@dataclass(frozen=True)
class SearchBoundaryHit:
    """A hyperparameter whose best value is the minimum or maximum of `searched_values`."""

    learner_name: str
    hyperparameter: Hyperparameter
    best_value: float
    extension_values: tuple[float, ...]
    searched_values: tuple[float, ...]

    def format_message(self) -> str:
        """Return a sentence that names the hyperparameter and the boundary that it reached."""
        if self.extension_values[0] > self.best_value:
            message = _("“{setting}” did best at {value}, the highest tried. More may do better.")
        else:
            message = _("“{setting}” did best at {value}, the lowest tried. Less may do better.")
        return message.format(
            setting=self.hyperparameter.title,
            value=self.hyperparameter.format_value(self.best_value),
        )

    def extend_search(self, training_config: TrainingConfig) -> TrainingConfig:
        """Return `training_config` with a grid of `searched_values` and `extension_values`."""
        values = tuple(sorted({*self.searched_values, *self.extension_values}))
        return training_config.with_param_values(
            self.learner_name, self.hyperparameter.name, values
        )


def get_searched_grid(result: ModelResult) -> ParamGrid:
    """Return the unique values of each hyperparameter in `result.trials`, in trial order."""
    return {
        name: tuple(dict.fromkeys(trial.params[name] for trial in result.trials))
        for name in result.params
    }


def find_boundary_hits(
    result: ModelResult, training_config: TrainingConfig
) -> list[SearchBoundaryHit]:
    """Return the numeric hyperparameters of `result` whose best value is on an extendable boundary.

    In a built-in grid, the boundary value must also outscore every other value by more than
    `SCORE_TOLERANCE`.
    """
    if result.learner_name not in LEARNERS or not result.trials:
        return []
    grid, hits = get_searched_grid(result), []
    for param in LEARNERS[result.learner_name].get_hyperparameters():
        values, best_value = grid[param.name], result.params[param.name]
        if len(values) < 2 or any(value in param.non_numeric_values for value in values):
            continue
        if best_value not in (min(values), max(values)):
            continue
        is_user_defined = param.name in training_config.param_grids.get(result.learner_name, {})
        min_gain = -math.inf if is_user_defined else SCORE_TOLERANCE
        other_scores = (
            trial.score for trial in result.trials if trial.params[param.name] != best_value
        )
        if max(trial.score for trial in result.trials) - max(other_scores) <= min_gain:
            continue
        scaled_values = (
            best_value * factor if best_value == max(values) else best_value / factor
            for factor in EXTENSION_FACTORS
        )
        clipped_values = (
            min(max(value, param.min_value), param.max_value) for value in scaled_values
        )
        extension_values = {
            round(value) if param.is_integer else float(f"{value:.3g}") for value in clipped_values
        } - {best_value}
        if extension_values:
            hits.append(
                SearchBoundaryHit(
                    result.learner_name, param, best_value, tuple(sorted(extension_values)), values
                )
            )
    return hits
