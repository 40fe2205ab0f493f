"""`branchwise explain`: global explanations of a model, or the local explanation of one row."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from core.cli.output import print_json
from core.errors import UserError
from core.evaluation.confusion_counts import format_class_label
from core.evaluation.metrics import Metric
from core.formatting import format_fixed, format_percent, format_points
from core.i18n import _
from core.inspection import input_values, local_explanation, row_selection
from core.inspection.associations import ColumnAssociations
from core.inspection.drop_column_importance import evaluate_column_subset
from core.inspection.impurity_importance import compute_impurity_importance, describe_disagreement
from core.inspection.odds_ratios import compute_odds_ratios, has_odds_ratios
from core.inspection.partial_dependence import (
    PartialDependence,
    compute_partial_dependence,
    find_dependence_features,
    is_dependence_confirmed,
)
from core.inspection.partial_dependence_text import (
    describe_partial_dependence,
    get_dependence_warnings,
)
from core.inspection.permutation_importance import (
    ColumnGroups,
    PermutationImportance,
    compute_permutation_importance,
)
from core.inspection.shapley_summary import ShapleySummary
from core.persistence.project_file import load_project
from core.preprocessing.dataset import resolve_class_label
from core.preprocessing.dataset_builder import get_exported_name
from core.progress import Progress
from core.project.held_out import get_evidence
from core.project.project import Project

ExplanationOutput = tuple[dict[str, object], list[str]]
"""An explanation as JSON fields and as lines of text."""

_MAX_LISTED_COLUMNS = 15
_MAX_DESCRIBED_FEATURES = 5


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `explain` to `parser`."""
    add = parser.add_argument
    add("project", type=Path, metavar="PROJECT")
    add("--model", metavar="NAME", help=_("another of the project's models than the chosen one"))
    add("--json", action="store_true", help=_("print one JSON object"))
    add("--positive", metavar="LABEL", help=_("another class of interest"))
    add("--metric", default="roc_auc", metavar="NAME", help=_("the score that shuffling lowers"))
    add("--together", action="store_true", help=_("shuffle correlated columns as groups"))
    add("--shapley", action="store_true", help=_("add each column's mean absolute contribution"))
    add = parser.add_argument_group(_("one case")).add_argument
    add("--row", type=int, metavar="N", help=_("explain this row, numbered as in a spreadsheet"))
    add(
        "--set",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help=_("change a value of that row, or of a typical one (repeatable)"),
    )
    add = parser.add_argument_group(_("checks by training again")).add_argument
    add("--without", action="append", metavar="COLUMN", help=_("leave this out (repeatable)"))
    add("--only", action="append", metavar="COLUMN", help=_("keep only this (repeatable)"))
    add("--top", type=int, metavar="K", help=_("keep only the K most important columns"))


def run_command(arguments: Namespace, progress: Progress) -> None:
    """Print the global explanation or, with --row or --set, a local one."""
    loaded_project = load_project(arguments.project, progress.make_subrange(0, 0.05)).select_model(
        arguments.model
    )
    project = _with_positive_label(
        replace(loaded_project, is_test_selected=False), arguments.positive
    )
    if arguments.row is None and not arguments.set:
        json_fields, lines = _explain_model(project, arguments, progress.make_subrange(0.05, 1))
    elif arguments.without or arguments.only or arguments.top is not None:
        raise UserError(_("Ask for one case or for checks by training again, not for both."))
    else:
        json_fields, lines = _explain_row(project, arguments.row, arguments.set)
    if arguments.json:
        positive_label = project.dataset.classes[project.decision_rule.positive_class]
        print_json({"model": project.result.name, "positive": positive_label, **json_fields})
    else:
        print(*filter(None, lines), sep="\n")


def _with_positive_label(project: Project, label: str | None) -> Project:
    if label is None:
        return project
    dataset = project.dataset
    positive_label = resolve_class_label(dataset.table, dataset.recipe, label)
    return replace(project, policy=replace(project.policy, positive_label=positive_label))


def _explain_model(project: Project, arguments: Namespace, progress: Progress) -> ExplanationOutput:
    result, dataset = project.result, project.dataset
    positive_class = project.decision_rule.positive_class
    metric = Metric.from_name(arguments.metric)
    associations = ColumnAssociations.from_predictions(project.final_model_predictions)
    subset_checks = [
        (_resolve_used_columns(project, names), is_keep_only)
        for names, is_keep_only in ((arguments.without, False), (arguments.only, True))
        if names
    ]
    if arguments.top is not None and arguments.top < 1:
        raise UserError(_("--top must be 1 or more."))
    stages = progress.split_progress(
        [2, 1, arguments.shapley, 5 * (len(subset_checks) + bool(arguments.top))]
    )
    column_groups: ColumnGroups = (
        associations.find_correlated_groups() if arguments.together else ()
    )
    importance = compute_permutation_importance(
        project.evaluation_predictions, metric, project.decision_rule, column_groups, stages[0]
    )
    impurity = compute_impurity_importance(result.model, dataset.features)
    dependences = _compute_dependences(
        project, importance, None if arguments.json else _MAX_DESCRIBED_FEATURES, stages[1]
    )
    evidence = get_evidence(project)
    is_confirmed = importance.is_confirmed(evidence, progress)
    is_confirmed_by_index = {
        index: is_dependence_confirmed(evidence, index, positive_class, progress)
        for index in dependences
    }
    json_fields: dict[str, object] = {
        "metric": metric.name,
        "importance": dict(zip(importance.names, importance.means, strict=True)),
        "importance_spread": dict(zip(importance.names, importance.stds, strict=True)),
        "importance_rows": importance.row_count,
        "importance_confirmed": is_confirmed,
        "impurity": impurity,
        "effects": {
            get_exported_name(dependence.grid.feature, dataset.table): _build_dependence_json(
                dependence, associations, is_confirmed_by_index[index]
            )
            for index, dependence in dependences.items()
        },
    }
    lines = [
        f"{result.get_title()} · {project.evaluation_predictions.get_title()}",
        importance.format_headline(is_confirmed),
        *_format_table_lines(importance.names, [format_fixed(drop) for drop in importance.means]),
        importance.describe_sample(),
        importance.format_warning(),
        describe_disagreement(importance, impurity) if is_confirmed else "",
    ]
    for index, dependence in list(dependences.items())[:_MAX_DESCRIBED_FEATURES]:
        lines.append(
            describe_partial_dependence(
                dependence,
                format_class_label(dataset, positive_class),
                is_confirmed_by_index[index],
            )
        )
        lines += [
            f"  {warning}"
            for warning in get_dependence_warnings(
                dependence, associations, is_confirmed_by_index[index]
            )
        ]
    if has_odds_ratios(result.model):
        odds_ratios = compute_odds_ratios(project.final_model_predictions, positive_class)
        json_fields["odds_ratios"] = [
            {
                "column": odds_ratio.column_name,
                "change": odds_ratio.change_label,
                "ratio": odds_ratio.ratio,
            }
            for odds_ratio in odds_ratios.ratios
        ]
        lines += [
            odds_ratios.format_headline(odds_ratios.is_confirmed(evidence, progress)),
            odds_ratios.format_warning(associations),
        ]
    if arguments.shapley:
        shapley = ShapleySummary.from_predictions(
            project.final_model_predictions, result.training, positive_class, progress=stages[2]
        )
        mean_abs_values = {
            shapley.contributions.column_names[index]: shapley.mean_abs_values[index]
            for index in shapley.order
        }
        json_fields["shapley"] = mean_abs_values
        lines.append(shapley.format_headline(shapley.is_confirmed(evidence, progress)))
        lines += _format_table_lines(
            list(mean_abs_values), [format_points(value) for value in mean_abs_values.values()]
        )
    requests: list[tuple[Collection[str], bool, PermutationImportance | None]] = [
        (*check, None) for check in subset_checks
    ]
    requests += (
        [(importance.get_top_columns(arguments.top), True, importance)] if arguments.top else []
    )
    check_progresses = stages[3].split_progress([1.0] * len(requests))
    subset_results = [
        evaluate_column_subset(
            project.required_run,
            result,
            columns,
            is_keep_only,
            metric,
            project.policy,
            check_progress,
            ranking,
        )
        for (columns, is_keep_only, ranking), check_progress in zip(
            requests, check_progresses, strict=True
        )
    ]
    json_fields["checks"] = [
        {
            "only" if subset_result.is_keep_only else "without": subset_result.columns,
            "score": subset_result.score,
            "all": subset_result.full_score,
        }
        for subset_result in subset_results
    ]
    return json_fields, [
        *lines,
        *(subset_result.describe_result() for subset_result in subset_results),
    ]


def _compute_dependences(
    project: Project, importance: PermutationImportance, max_count: int | None, progress: Progress
) -> dict[int, PartialDependence]:
    """Return up to `max_count` partial dependences by feature index, most important first.

    A feature whose values are all missing has none.
    """
    predictions, features = project.final_model_predictions, project.dataset.features
    ranks = {name: rank for rank, name in enumerate(importance.get_top_columns(len(features)))}
    feature_indices = sorted(
        find_dependence_features(predictions), key=lambda index: ranks[features[index].source_name]
    )[:max_count]
    positive_class = project.decision_rule.positive_class
    return {
        index: compute_partial_dependence(
            predictions, index, positive_class, progress=progress.make_silent()
        )
        for index in progress.track_items(feature_indices)
    }


def _build_dependence_json(
    dependence: PartialDependence, associations: ColumnAssociations, is_confirmed: bool
) -> dict[str, object]:
    return {
        "values": dependence.grid.export_values,
        "average": dependence.average,
        "rows": dependence.counts,
        "blank": dependence.missing_average,
        "confirmed": is_confirmed,
        "warnings": get_dependence_warnings(dependence, associations, is_confirmed),
    }


def _explain_row(
    project: Project, row_number: int | None, overrides: list[str]
) -> ExplanationOutput:
    training_predictions, dataset = project.result.training, project.dataset
    if row_number is None:
        values = input_values.compute_typical_values(training_predictions)
    else:
        values = input_values.get_row_values(
            dataset, row_selection.find_row_by_number(training_predictions, row_number)
        )
    for override in overrides:
        name, separator, text = override.partition("=")
        if not separator:
            raise UserError(_("Write --set as COLUMN=VALUE, not “{text}”.").format(text=override))
        column = dataset.table[_resolve_used_columns(project, [name])[0]]
        values[column.name] = input_values.parse_input_value(column, text)
    explanation = local_explanation.explain_prediction(
        training_predictions, project.decision_rule, values
    )
    steps = explanation.build_steps(_MAX_LISTED_COLUMNS - 2)
    names = [_("A typical row"), *(step.label for step in steps), _("This case")]
    formatted_values = [
        format_percent(explanation.base_value, 1),
        *(format_points(step.rounded_contribution, True) for step in steps),
        format_percent(explanation.probability, 1),
    ]
    json_fields = {
        "prediction": dataset.classes[explanation.predicted_class],
        "chances": dict(zip(dataset.classes, explanation.probabilities, strict=True)),
        "explained": dataset.classes[explanation.explained_class],
        "base": explanation.base_value,
        "contributions": explanation.contributions,
    }
    subject = local_explanation.format_row_label(row_number, bool(overrides))
    extrapolation_warning = local_explanation.describe_extrapolation(
        training_predictions, explanation.x
    )
    return json_fields, [
        explanation.describe_prediction(subject),
        *_format_table_lines(names, formatted_values),
        extrapolation_warning,
    ]


def _resolve_used_columns(project: Project, names: list[str]) -> list[str]:
    """Return the table's spelling of `names`. Raise `UserError` for a column that is not used."""
    used_names = {column.name for column in input_values.get_used_columns(project.dataset)}
    columns = [project.dataset.table[name].name for name in names]
    if unused_names := [name for name in columns if name not in used_names]:
        raise UserError(_("The model does not use “{column}”.").format(column=unused_names[0]))
    return columns


def _format_table_lines(names: list[str], formatted_values: list[str]) -> list[str]:
    width = min(48, max(map(len, names[:_MAX_LISTED_COLUMNS])))
    pairs = zip(names[:_MAX_LISTED_COLUMNS], formatted_values, strict=False)
    return [f"  {name:<{width}}  {value:>7}" for name, value in pairs]
