"""The candidates of a hyperparameter search, grouped so that one fit serves each group."""

import math
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.learners.base import DataShape, Learner, ParamGrid, Params
from core.training.config import SearchStrategy, TrainingConfig

MAX_CANDIDATES = 5000

ParamGroup = Sequence[Params]


def build_search_space(
    learner: Learner, training_config: TrainingConfig, shape: DataShape
) -> ParamGrid:
    """Return the values to search for every hyperparameter of `learner`.

    A hyperparameter that is not searched has only its default. User-defined values take precedence
    over the built-in grid.
    """
    space = {name: (value,) for name, value in learner.get_default_params().items()}
    built_in_grid = (
        {}
        if learner.name in training_config.exact_grid_learners
        else dict(learner.get_param_grid(training_config.search_budget, shape))
    )
    if built_in_grid and training_config.search_strategy is not SearchStrategy.GRID:
        # Random and halving searches cost less per grid point, so they use wider ranges.
        built_in_grid |= {
            param.name: param.examples
            for param in learner.get_hyperparameters()
            if param.name in learner.searchable_params
        }
    return {**space, **built_in_grid, **training_config.param_grids.get(learner.name, {})}


def build_param_groups(
    learner: Learner, training_config: TrainingConfig, shape: DataShape
) -> list[ParamGroup]:
    """Return the grouped candidates: the full grid, or a sample of it for a random search.

    Raise `UserError` if there are more than `MAX_CANDIDATES`.
    """
    space = build_search_space(learner, training_config, shape)
    value_counts = [len(values) for values in space.values()]
    grid_size = math.prod(value_counts)
    candidate_count = (
        min(grid_size, training_config.trial_count)
        if training_config.search_strategy is SearchStrategy.RANDOM
        else grid_size
    )
    if candidate_count > MAX_CANDIDATES:
        message = _("The grid for {model} has {total} combinations; the limit is {limit}.")
        limit_text = format_count(MAX_CANDIDATES)
        raise UserError(
            message.format(
                model=learner.get_title(), total=format_count(grid_size), limit=limit_text
            )
        )
    grid_indices: Iterable[Sequence[int]] = product(*map(range, value_counts))
    if candidate_count < grid_size:
        sampled_indices = np.sort(
            np.random.default_rng(training_config.seed).choice(
                grid_size, candidate_count, replace=False
            )
        )
        grid_indices = np.transpose(np.unravel_index(sampled_indices, value_counts)).tolist()
    return group_candidates(
        learner,
        [
            {name: space[name][index] for name, index in zip(space, indices, strict=True)}
            for indices in grid_indices
        ],
    )


def group_candidates(learner: Learner, candidates: Iterable[Params]) -> list[ParamGroup]:
    """Return `candidates` in groups that differ only in `learner.shared_fit_params`."""
    groups: dict[tuple[object, ...], list[Params]] = {}
    for params in candidates:
        key = tuple(
            value for name, value in params.items() if name not in learner.shared_fit_params
        )
        groups.setdefault(key, []).append(params)
    return list(groups.values())
