"""Runs the data checks, and keeps a recipe's exclusions consistent with their results."""

from collections.abc import Iterable
from dataclasses import replace

from core.data_checks import column_checks, correlations, dataset_checks
from core.data_checks.column_scan import scan_columns
from core.data_checks.dependence.adoption import adopt_dependence
from core.data_checks.exclusions import check_exclusions
from core.data_checks.name_heuristics import is_identifier_name, is_target_name
from core.evaluation.task_registry import get_task
from core.findings import Finding, Severity
from core.io.column_names import find_renamed_columns, rename_columns
from core.io.table import ColumnType, Table
from core.preprocessing.dataset import DataSelection, select_data
from core.preprocessing.recipe import ExclusionReason, Recipe
from core.preprocessing.target import can_be_class_target, is_checkbox_column
from core.preprocessing.target_steps import MissingAsClass, make_default_target_steps
from core.progress import NULL_PROGRESS, Progress
from core.splitting.dependence_text import make_evidence_findings


def make_default_recipe(
    table: Table,
    target_name: str,
    forced_columns: Iterable[str] = (),
    progress: Progress = NULL_PROGRESS,
) -> Recipe:
    """Return the recipe with default target steps and exclusions, for both the CLI and the GUI."""
    target, forced_names = table[target_name], tuple(table[name].name for name in forced_columns)
    recipe = Recipe(
        target.name, forced_columns=forced_names, steps=make_default_target_steps(target)
    )
    return update_exclusions(table, recipe, progress)


def update_exclusions(table: Table, recipe: Recipe, progress: Progress = NULL_PROGRESS) -> Recipe:
    """Return `recipe` with exclusions and split columns updated from the scan and user choices."""
    scan = scan_columns(table, recipe, progress)
    recipe = adopt_dependence(recipe, scan.dependence)
    reasons: dict[str, str] = {**scan.uninformative_columns}
    reasons |= {name: candidate.reason for name, candidate in scan.leakage_candidates.items()}
    if recipe.group_column:
        reasons[recipe.group_column] = ExclusionReason.GROUP
    if (dependence := recipe.dependence) and dependence.pattern and dependence.column:
        reasons[dependence.column] = scan.uninformative_columns.get(
            dependence.column, ExclusionReason.GROUP
        )
    reasons |= {
        name: ExclusionReason.LEAK for name in recipe.known_before_target if name not in reasons
    }
    retyped_names = (
        name
        for name, reason in recipe.excluded_columns.items()
        if reason == ExclusionReason.RETYPED
    )
    reasons = dict.fromkeys(retyped_names, ExclusionReason.RETYPED) | reasons
    manual_names = (
        name for name, reason in recipe.excluded_columns.items() if reason == ExclusionReason.MANUAL
    )
    automatic_names = (*scan.uninformative_columns, recipe.group_column)
    reasons |= {
        name: ExclusionReason.MANUAL for name in manual_names if name not in automatic_names
    }
    for name, reason in list(reasons.items()):
        is_confirmed = reason in (
            ExclusionReason.LEAK,
            ExclusionReason.COPY,
        ) and recipe.known_before_target.get(name)
        if is_confirmed or name in recipe.forced_columns or name == recipe.target_name:
            del reasons[name]
    if all(name in reasons or name == recipe.target_name for name in table.names):
        reasons = {
            name: reason
            for name, reason in reasons.items()
            if not _is_fallback_feature(table, recipe, name, reason)
        }
    return replace(
        recipe, excluded_columns={name: reasons[name] for name in table.names if name in reasons}
    )


def transfer_recipe(
    recipe: Recipe,
    previous_table: Table,
    table: Table,
    target_name: str,
    progress: Progress = NULL_PROGRESS,
) -> Recipe:
    """Return `recipe` adapted to `target_name` and `table`, keeping the choices that still apply.

    `previous_table` is the table that `recipe` was made for.
    """
    previous_types = {column.name: column.column_type for column in previous_table.columns}
    unchanged_names = {
        column.name
        for column in table.columns
        if previous_types.get(column.name) is column.column_type
    }
    base_recipe = make_default_recipe(table, target_name, (), progress)
    target_steps, exclusions = (
        base_recipe.steps,
        get_persistent_exclusions(recipe, previous_table, table),
    )
    if target_name == recipe.target_name:
        known_before_target = {
            name: is_known
            for name, is_known in recipe.known_before_target.items()
            if name in table.names
        }
        base_recipe = replace(
            recipe,
            forced_columns=tuple(name for name in recipe.forced_columns if name in table.names),
            known_before_target=known_before_target,
            group_column=recipe.group_column if recipe.group_column in table.names else None,
            time_column=None,
        )
    else:
        unchanged_names -= {target_name, recipe.target_name}
    compatible_steps = (step for step in recipe.steps if unchanged_names.issuperset(step.columns))
    steps = (
        *target_steps,
        *(step for step in compatible_steps if not isinstance(step, MissingAsClass)),
    )
    time_column = (
        recipe.time_column if recipe.time_column in unchanged_names else base_recipe.time_column
    )
    transferred_recipe = replace(
        base_recipe, excluded_columns=exclusions, steps=steps, time_column=time_column
    )
    return update_exclusions(table, transferred_recipe, progress.make_silent())


def get_persistent_exclusions(
    recipe: Recipe, previous_table: Table, table: Table
) -> dict[str, str]:
    """Return the exclusions of `recipe` that apply to `table` regardless of the data checks.

    These are the manual exclusions, and those of columns whose type differs in `previous_table`.
    Text that becomes numbers or dates only through a corrected read option is checked again.
    """
    exclusions: dict[str, str] = {}
    common_names = set(previous_table.names) & set(table.names)
    for name, reason in recipe.excluded_columns.items():
        if name not in common_names:
            continue
        if reason in (ExclusionReason.MANUAL, ExclusionReason.RETYPED):
            exclusions[name] = reason
        elif previous_table[name].column_type is not table[name].column_type:
            is_explicit = previous_table.options.kinds.get(name) != table.options.kinds.get(name)
            if is_explicit or reason in (
                ExclusionReason.LEAK,
                ExclusionReason.COPY,
                ExclusionReason.GROUP,
            ):
                exclusions[name] = ExclusionReason.RETYPED
    return exclusions


def update_recipe_after_reload(
    recipe: Recipe | None, previous_table: Table, table: Table, progress: Progress = NULL_PROGRESS
) -> Recipe | None:
    """Return `recipe` transferred to the reloaded `table`, following renamed columns.

    Return None if `recipe` is None or `table` lacks its target column.
    """
    new_names = find_renamed_columns(previous_table, table)
    if (
        recipe is None
        or (recipe := recipe.rename_columns(new_names)).target_name not in table.names
    ):
        return None
    return transfer_recipe(
        recipe, rename_columns(previous_table, new_names), table, recipe.target_name, progress
    )


def suggest_targets(table: Table, max_count: int = 5) -> list[str]:
    """Return up to `max_count` likely target names, ranked by name, position and class count."""
    position_scores = {table.names[-1]: 1.5, table.names[0]: 0.5}
    # The only categorical column, if it is first or last, usually labels the measurements.
    categorical_names = [column.name for column in table.columns if column.labels]
    if (
        len(categorical_names) == 1
        and categorical_names[0] in position_scores
        and len(table[categorical_names[0]].labels) > 2
    ):
        position_scores[categorical_names[0]] += 1.5
    scores = {
        column.name: (
            3 * is_target_name(column.name) + position_scores.get(column.name, 0) + 2 / class_count
        )
        for column in table.columns
        if 2 <= (class_count := len(column.value_counts[0]) + is_checkbox_column(column)) <= 30
        and can_be_class_target(column)
    }
    return sorted(scores, key=lambda name: -scores[name])[:max_count]


def _is_fallback_feature(table: Table, recipe: Recipe, column_name: str, reason: str) -> bool:
    """Return whether to include an excluded column when no other feature remains.

    A table's only predictor is more likely to be intended than to be a leak, even if it is perfect.
    """
    if reason in (ExclusionReason.LEAK, ExclusionReason.COPY):
        return column_name not in recipe.known_before_target
    is_numeric_identifier = (
        reason in (ExclusionReason.ROW_NUMBER, ExclusionReason.IDENTIFIER)
        and table[column_name].column_type is ColumnType.NUMBER
    )
    return is_numeric_identifier and len(table.columns) == 2 and not is_identifier_name(column_name)


def run_data_checks(
    table: Table,
    recipe: Recipe,
    progress: Progress = NULL_PROGRESS,
    dataset: DataSelection | None = None,
) -> tuple[Finding, ...]:
    """Return all findings by descending severity: questions, warnings, then notes.

    Pass `dataset` to reuse an existing result of `select_data`.
    """
    findings = list(check_exclusions(table, recipe, progress.make_subrange(0, 0.5)))
    dataset = dataset or select_data(table, recipe, get_task)
    findings += dataset_checks.check_classes(dataset)
    findings += dataset_checks.check_duplicate_rows(dataset)
    findings += make_evidence_findings(recipe.dependence, dataset.target_name)
    findings += dataset_checks.check_date_columns(dataset)
    findings += column_checks.check_columns(dataset, progress.make_subrange(0.5, 0.95))
    findings += correlations.check_correlated_columns(dataset)
    return tuple(sorted(findings, key=lambda finding: -list(Severity).index(finding.severity)))
