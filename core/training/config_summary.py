"""Configurations and hyperparameters as `(label, value)` pairs for the summary, log and report."""

from core.formatting import format_count, format_exact, format_percent
from core.i18n import _
from core.learners.base import Params
from core.learners.registry import LEARNERS
from core.splitting.split import DEFAULT_FOLD_COUNT
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.training.config import (
    SOFT_VOTING,
    BalancingMethod,
    SearchStrategy,
    TrainingConfig,
    get_model_title,
)

LabeledValues = list[tuple[str, str]]


def summarize_params(learner_name: str, params: Params) -> LabeledValues:
    """Return a `(title, value)` pair for each hyperparameter or ensemble weight in `params`."""
    if learner_name == SOFT_VOTING:
        pattern = _("Weight of {model}")
        return [
            (pattern.format(model=get_model_title(member_name)), format_percent(weight))
            for member_name, weight in params.items()
        ]
    hyperparameters = (
        LEARNERS[learner_name].get_hyperparameters() if learner_name in LEARNERS else ()
    )
    return [
        (param.title, param.format_value(params[param.name]))
        for param in hyperparameters
        if param.name in params
    ]


def summarize_split_config(split_config: DataSplitConfig) -> LabeledValues:
    """Return the `(label, value)` pairs of `split_config`, whose `method` must be resolved."""
    method_labels = {
        SplitMethod.GROUP: _("By group: {column}")
        if split_config.column
        else _("By group: near-duplicates"),
        SplitMethod.BLOCK: _("By blocks of adjacent rows"),
        SplitMethod.TIME: _("By time: {column}"),
    }
    fold_count_text = (
        _("Leave one out")
        if split_config.is_leave_one_out
        else format_count(split_config.fold_count or DEFAULT_FOLD_COUNT)
    )
    return [
        (
            _("Split"),
            method_labels.get(split_config.method, _("At random")).format(
                column=split_config.column
            ),
        ),
        (
            _("Final test"),
            split_config.test_table.name
            if split_config.test_table
            else format_percent(split_config.test_fraction),
        ),
        (_("Folds asked for"), fold_count_text),
        (_("Repeats"), format_count(split_config.repeat_count)),
        (_("Seed of the split"), str(split_config.seed)),
    ]


def summarize_training_config(training_config: TrainingConfig) -> LabeledValues:
    """Return the `(label, value)` pairs of the options of `training_config` that are in effect."""
    nested_label = {None: _("On small tables"), True: _("Always"), False: _("Never")}[
        training_config.is_nested
    ]
    items = [
        (_("Goal"), training_config.objective.get_label()),
        (_("Ranked by"), training_config.metric.get_title()),
        (_("Uneven classes"), training_config.balancing.get_label()),
        (_("Calibration"), training_config.calibration.get_label()),
        (_("How hard to search"), training_config.search_budget.get_label()),
        (_("Search"), training_config.search_strategy.get_label()),
        (_("Tune inside each fold (nested)"), nested_label),
        (_("Seed of the models"), str(training_config.seed)),
    ]
    if training_config.balancing is not BalancingMethod.NONE:
        items.append(
            (_("Small classes to the largest"), format_percent(training_config.sampling_ratio))
        )
    if BalancingMethod.SMOTE in training_config.balancing.methods:
        items.append((_("Neighbours"), format_count(training_config.neighbor_count)))
    if training_config.search_strategy is SearchStrategy.RANDOM:
        items.append((_("Combinations to draw"), format_count(training_config.trial_count)))
    if training_config.time_limit:
        items.append((_("Time limit in seconds"), format_exact(training_config.time_limit)))
    for learner_name, grid in training_config.param_grids.items():
        for hyperparameter in (
            param for param in LEARNERS[learner_name].get_hyperparameters() if param.name in grid
        ):
            label = _("{model}: {setting} tried").format(
                model=get_model_title(learner_name), setting=hyperparameter.title
            )
            items.append(
                (label, "; ".join(map(hyperparameter.format_value, grid[hyperparameter.name])))
            )
    return items
