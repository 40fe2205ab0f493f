"""The options of `train` for the split, the training configuration and the threshold."""

import argparse
from enum import StrEnum
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.evaluation.metrics import Metric
from core.i18n import _
from core.io.loader import read_table
from core.learners.registry import LEARNERS
from core.progress import Progress
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.training.config import MODEL_NAMES, TrainingConfig

_MAX_COST = 1e15


def add_split_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `DataSplitConfig` to `parser`."""
    add = parser.add_argument_group(_("the split")).add_argument
    defaults = DataSplitConfig()
    add("--split", **_make_choice_kwargs(defaults.method), help=_("how rows are set aside"))
    add("--split-column", metavar="COLUMN", help=_("the group or time to split by"))
    add(
        "--test-share",
        **_make_number_kwargs(defaults.test_fraction),
        help=_("share of rows to lock; 0 locks none"),
    )
    add("--test-file", type=Path, metavar="FILE", help=_("a separate file to lock instead"))
    add("--folds", type=int, metavar="N", help=_("number of validation folds"))
    add(
        "--repeats",
        **_make_number_kwargs(defaults.repeat_count),
        help=_("how often the folds are dealt anew"),
    )
    add("--leave-one-out", action="store_true", help=_("a fold for every row or group"))
    add(
        "--seed",
        **_make_number_kwargs(defaults.seed),
        help=_("the same seed gives the same result"),
    )


def add_training_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `TrainingConfig` to `parser`."""
    add = parser.add_argument_group(_("models and tuning")).add_argument
    defaults = TrainingConfig()
    repeatable_kwargs: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--model",
        choices=MODEL_NAMES,
        **repeatable_kwargs,
        help=_("a model to train; may be repeated"),
    )
    add("--goal", **_make_choice_kwargs(defaults.objective), help=_("what matters most"))
    add("--metric", metavar="NAME", help=_("a scikit-learn scorer name, such as f1_weighted"))
    add(
        "--balance",
        **_make_choice_kwargs(defaults.balancing),
        help=_("how to even out the classes"),
    )
    add(
        "--ratio",
        **_make_number_kwargs(defaults.sampling_ratio),
        help=_("small classes to the largest, after balancing"),
    )
    add(
        "--neighbours",
        **_make_number_kwargs(defaults.neighbor_count),
        help=_("neighbours that SMOTE uses"),
    )
    add(
        "--calibrate",
        **_make_choice_kwargs(defaults.calibration),
        help=_("how to correct the probabilities"),
    )
    add(
        "--effort",
        **_make_choice_kwargs(defaults.search_budget),
        help=_("how much of the built-in grids to search"),
    )
    add(
        "--search",
        **_make_choice_kwargs(defaults.search_strategy),
        help=_("how to go through the combinations"),
    )
    add(
        "--trials",
        **_make_number_kwargs(defaults.trial_count),
        help=_("combinations that a random search draws"),
    )
    add("--time-limit", type=float, metavar="SECONDS", help=_("stop searching after this long"))
    add(
        "--grid",
        metavar="[MODEL.]NAME=V1,V2",
        **repeatable_kwargs,
        help=_("search exactly this grid"),
    )
    add(
        "--set",
        metavar="[MODEL.]NAME=V1,V2",
        **repeatable_kwargs,
        help=_("change one setting of the built-in grid"),
    )
    add(
        "--nested",
        action=argparse.BooleanOptionalAction,
        help=_("tune again inside each fold; the default on small tables"),
    )


def add_threshold_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `DecisionPolicy` to `parser`."""
    add = parser.add_argument_group(_("the threshold")).add_argument
    defaults = DecisionPolicy()
    strategies = [
        strategy for strategy in ThresholdStrategy if strategy is not ThresholdStrategy.COST_MATRIX
    ]
    add(
        "--threshold-by",
        choices=strategies,
        type=ThresholdStrategy,
        help=_("overrules the goal's rule"),
    )
    add("--cost-false-alarm", type=float, metavar="N", help=_("what a false alarm costs"))
    add("--cost-miss", type=float, metavar="N", help=_("what a missed case costs"))
    add("--gain-found", type=float, metavar="N", help=_("what a case found gains"))
    add("--least-recall", type=float, metavar="SHARE", help=_("find at least this share"))
    add("--least-precision", type=float, metavar="SHARE", help=_("be right in this share of flags"))
    add("--capacity", type=float, metavar="SHARE", help=_("flag at most this share of the rows"))
    add("--threshold", type=float, metavar="SHARE", help=_("flag from this chance"))
    add(
        "--beta",
        **_make_number_kwargs(defaults.beta),
        help=_("how many times more recall counts in F-beta"),
    )


def _make_choice_kwargs(default: StrEnum) -> dict[str, Any]:
    return {"type": type(default), "choices": list(type(default)), "default": default}


def _make_number_kwargs(default: float) -> dict[str, Any]:
    return {"type": type(default), "default": default, "metavar": "N"}


def build_split_config(arguments: argparse.Namespace, progress: Progress) -> DataSplitConfig:
    """Return the split configuration of `arguments`, reading --test-file if it is given."""
    if (arguments.split_column is None) == (
        arguments.split in (SplitMethod.GROUP, SplitMethod.TIME)
    ):
        raise UserError(_("--split-column goes together with --split group or --split time."))
    return DataSplitConfig(
        arguments.split,
        arguments.split_column,
        arguments.test_share,
        read_table(arguments.test_file, progress=progress) if arguments.test_file else None,
        arguments.folds,
        arguments.repeats,
        arguments.leave_one_out,
        arguments.seed,
    )


def build_training_config(arguments: argparse.Namespace) -> TrainingConfig:
    """Return the training configuration of `arguments`."""
    model_names = tuple(dict.fromkeys(arguments.model)) or TrainingConfig().model_names
    learner_names = TrainingConfig(model_names).learner_names
    return TrainingConfig(
        model_names,
        arguments.goal,
        Metric.from_name(arguments.metric, arguments.beta) if arguments.metric else None,
        arguments.balance,
        arguments.ratio,
        arguments.neighbours,
        arguments.calibrate,
        arguments.effort,
        arguments.search,
        arguments.trials,
        arguments.time_limit,
        _parse_param_grids([*arguments.set, *arguments.grid], learner_names),
        tuple(_parse_param_grids(arguments.grid, learner_names)),
        arguments.nested,
        arguments.seed,
    )


def _parse_param_grids(
    options: list[str], learner_names: tuple[str, ...]
) -> dict[str, dict[str, tuple[Any, ...]]]:
    """Parse `[MODEL.]NAME=V1,V2` options into values by learner and hyperparameter name.

    Without the `MODEL.` prefix, an option applies to every learner that has the hyperparameter.
    """
    available = [
        (name, hyperparameter)
        for name in learner_names
        for hyperparameter in LEARNERS[name].get_hyperparameters()
    ]
    param_grids: dict[str, dict[str, tuple[Any, ...]]] = {}
    for option in options:
        key, _separator, values = (part.strip() for part in option.partition("="))
        matches = [
            (name, hyperparameter)
            for name, hyperparameter in available
            if key in (hyperparameter.name, f"{name}.{hyperparameter.name}")
        ]
        if not matches:
            message = _("None of the models has a setting “{name}”. They have: {names}.")
            names = ", ".join(
                dict.fromkeys(hyperparameter.name for _name, hyperparameter in available)
            )
            raise UserError(message.format(name=key, names=names))
        for name, hyperparameter in matches:
            param_grids.setdefault(name, {})[hyperparameter.name] = hyperparameter.parse_values(
                values.split(",")
            )
    return param_grids


def build_decision_policy(arguments: argparse.Namespace) -> DecisionPolicy:
    """Return the decision policy of `arguments`.

    Without --threshold-by, an option that only one strategy uses also selects that strategy.
    """
    options = (
        (arguments.cost_false_alarm, ThresholdStrategy.MIN_COST),
        (arguments.cost_miss, ThresholdStrategy.MIN_COST),
        (arguments.gain_found, ThresholdStrategy.MIN_COST),
        (arguments.least_recall, ThresholdStrategy.MIN_RECALL),
        (arguments.least_precision, ThresholdStrategy.MIN_PRECISION),
        (arguments.capacity, ThresholdStrategy.CAPACITY),
        (arguments.threshold, ThresholdStrategy.MANUAL),
    )
    given_options = [(value, strategy) for value, strategy in options if value is not None]
    for value, strategy in given_options:
        if not 0 <= value <= (_MAX_COST if strategy is ThresholdStrategy.MIN_COST else 1):
            raise UserError(_("A cost must be 0 or more, and a share must be from 0 to 1."))
    if not 0 < arguments.beta < 1e6:
        raise UserError(_("Beta must be above 0."))
    strategies = {strategy for _value, strategy in given_options}
    if len(strategies) > 1 and not arguments.threshold_by:
        raise UserError(
            _("These options ask for different thresholds. Choose with --threshold-by.")
        )
    strategy = arguments.threshold_by or next(iter(strategies), arguments.goal.threshold_strategy)
    defaults = DecisionPolicy()
    return DecisionPolicy(
        strategy,
        beta=arguments.beta,
        false_positive_cost=_get_or_default(
            arguments.cost_false_alarm, defaults.false_positive_cost
        ),
        false_negative_cost=_get_or_default(arguments.cost_miss, defaults.false_negative_cost),
        true_positive_gain=_get_or_default(arguments.gain_found, defaults.true_positive_gain),
        min_recall=_get_or_default(arguments.least_recall, defaults.min_recall),
        min_precision=_get_or_default(arguments.least_precision, defaults.min_precision),
        capacity=_get_or_default(arguments.capacity, defaults.capacity),
        manual_threshold=_get_or_default(arguments.threshold, defaults.manual_threshold),
    )


def _get_or_default(value: float | None, default: float) -> float:
    return default if value is None else value
