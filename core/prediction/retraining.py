"""Retrains a project on a newer table, with the same recipe and configuration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.data_checks.exclusion_reasons import format_exclusion_reason
from core.data_checks.runner import run_data_checks, update_exclusions
from core.errors import UserError
from core.findings import Finding, Severity
from core.formatting import format_count
from core.i18n import _, ngettext
from core.io.column_names import get_custom_names, match_names_by_position
from core.io.parse_messages import format_examples, quote_text
from core.io.reparse import reparse_table
from core.io.table import Table
from core.prediction.column_matching import (
    describe_missing_columns,
    find_columns,
    restore_raw_dates,
)
from core.preprocessing.recipe import ExclusionReason, Recipe
from core.preprocessing.recipe_edits import ExcludeColumn, IncludeColumn
from core.progress import NULL_PROGRESS, Progress
from core.project.project import Project
from core.project.threshold_findings import make_threshold_findings
from core.splitting.split import Split
from core.splitting.split_diagram import describe_split_method
from core.training.results import EDITED, ModelResult


@dataclass(frozen=True, eq=False)
class RetrainingResult:
    """A project before and after retraining."""

    previous_project: Project
    updated_project: Project
    findings: tuple[Finding, ...]
    """The settings that could not be reapplied, and new data check findings on the new table."""

    def format_headline(self) -> str:
        """Return a sentence that compares the new validation score with the previous one."""
        previous, updated = self.previous_project, self.updated_project
        metric = updated.required_run.training_config.metric
        return _(
            "Trained again on the {rows} rows of {file}. Validation {metric} is {now} ({model});"
            " it was {then} ({earlier})."
        ).format(
            rows=format_count(len(updated.dataset.y)),
            file=updated.dataset.table.name,
            metric=metric.get_title(),
            now=metric.format_score(updated.result.score),
            model=updated.result.get_title(),
            then=metric.format_score(
                _get_validated_result(previous).validation.compute_score(metric)
            ),
            earlier=_get_validated_result(previous).get_title(),
        )


def retrain_project(
    project: Project,
    new_table: Table,
    progress: Progress = NULL_PROGRESS,
    forced_columns: Sequence[str] = (),
    excluded_columns: Sequence[str] = (),
) -> RetrainingResult:
    """Replace the table of `project` by `new_table` and retrain. The history keeps the previous
    run.

    `forced_columns` are used and `excluded_columns` are not, regardless of the data checks.
    """
    run, old_table, recipe = project.required_run, project.table, project.recipe
    if old_table is None or recipe is None:
        raise UserError(_("Open a table and choose its outcome first."))
    progress.report_fraction(0, _("Matching the columns"))
    table = _align_new_table(
        old_table, new_table, _get_required_columns(project, old_table, recipe)
    )
    recipe = _apply_column_choices(recipe, table, forced_columns, excluded_columns)
    recipe, findings = _transfer_recipe(recipe, old_table, table, progress.make_subrange(0, 0.05))
    known_messages = {
        finding.message
        for finding in run_data_checks(old_table, project.recipe or recipe, progress.make_silent())
    }
    new_findings = (*table.findings, *run_data_checks(table, recipe, progress.make_silent()))
    findings += [
        finding
        for finding in new_findings
        if finding.severity is not Severity.NOTE and finding.message not in known_messages
    ]
    updated = replace(project, table=table, recipe=recipe).train_models(
        progress.make_subrange(0.05, 1)
    )
    findings += _describe_split_change(run.split, updated.required_run.split)
    if updated.dataset.classes != run.dataset.classes:
        # The cost matrix is indexed by the previous classes.
        updated = replace(updated, policy=replace(updated.policy, cost_matrix=None))
        message = _("The classes have changed. They are now {classes}.")
        classes = format_examples(
            [quote_text(name) for name in updated.dataset.classes], max_count=12
        )
        findings.append(_make_warning("classes", message.format(classes=classes)))
    if run.find_result(EDITED):
        findings.append(
            _make_warning("edited", _("The tree that was edited by hand is not carried over."))
        )
    selected_name = project.selected_name and (project.result.refit_source or project.selected_name)
    updated = (
        updated.select_model(selected_name)
        if updated.required_run.find_result(selected_name)
        else updated
    )
    findings += [
        finding
        for finding in make_threshold_findings(updated)
        if finding.severity is Severity.WARNING
    ]
    return RetrainingResult(project, updated, tuple(findings))


def _apply_column_choices(
    recipe: Recipe, table: Table, forced_columns: Sequence[str], excluded_columns: Sequence[str]
) -> Recipe:
    for name in (table[requested_name].name for requested_name in forced_columns):
        recipe = IncludeColumn(name).apply_to_recipe(recipe)
        recipe = replace(
            recipe, forced_columns=tuple(dict.fromkeys((*recipe.forced_columns, name)))
        )
    for requested_name in excluded_columns:
        recipe = ExcludeColumn(table[requested_name].name).apply_to_recipe(recipe)
    return recipe


def _describe_split_change(old_split: Split, new_split: Split) -> list[Finding]:
    """Return the new split's warnings and, if its method or column changed, findings on that."""
    warnings = [finding for finding in new_split.findings if finding.severity is Severity.WARNING]
    if (old_split.config.method, old_split.config.column) == (
        new_split.config.method,
        new_split.config.column,
    ):
        return warnings
    message = _("The split has changed, so the scores are not comparable with the earlier ones.")
    evidence = [finding for finding in new_split.findings if finding.code == "dependence"]
    return [
        *evidence,
        _make_warning("split", f"{message} {describe_split_method(new_split)}"),
        *warnings,
    ]


def _get_validated_result(project: Project) -> ModelResult:
    """Return the selected result if it is cross-validated, or else the recommended result."""
    run = project.required_run
    return project.result if project.result.is_cross_validated else run[run.recommended_name]


def _get_required_columns(project: Project, old_table: Table, recipe: Recipe) -> list[str]:
    referenced_names = {recipe.group_column, recipe.time_column, project.split_config.column}
    referenced_names.add(recipe.dependence.column if recipe.dependence else None)
    referenced_names |= {name for step in recipe.steps for name in step.columns}
    return [
        name
        for name in old_table.names
        if name not in recipe.excluded_columns or name in referenced_names
    ]


def _align_new_table(old_table: Table, new_table: Table, required_columns: list[str]) -> Table:
    """Return `new_table` with the names and parse specs of `old_table`, which the recipe uses."""
    column_mapping = find_columns(
        old_table.names, new_table, match_names_by_position(get_custom_names(old_table), new_table)
    )
    if missing_columns := [name for name in required_columns if name not in column_mapping]:
        raise UserError(describe_missing_columns(new_table, missing_columns))
    new_table = restore_raw_dates(
        new_table,
        {new_name: old_table[name].parse_spec for name, new_name in column_mapping.items()},
    )
    old_names = {new_name: name for name, new_name in column_mapping.items()}
    columns = tuple(
        replace(column, name=old_names.get(column.name, column.name))
        for column in new_table.columns
    )
    findings = tuple(
        replace(finding, column=old_names.get(finding.column or "", finding.column))
        for finding in new_table.findings
    )
    renamed_table = replace(new_table, columns=columns, findings=findings)
    # The models are refitted, so none depends on how format 1 parsed a bound such as <0.01.
    parse_specs = {
        name: replace(old_table[name].parse_spec, has_extended_notation=True)
        for name in column_mapping
    }
    return reparse_table(renamed_table, parse_specs)


def _transfer_recipe(
    recipe: Recipe, old_table: Table, table: Table, progress: Progress
) -> tuple[Recipe, list[Finding]]:
    """Return `recipe` adapted to `table`, and findings on the columns that it now excludes.

    New columns are excluded unless forced, as are columns that now fail a data check such as
    leakage.
    """
    present_names, findings = set(table.names), []
    new_columns = [
        name for name in table.names if name not in {*old_table.names, *recipe.forced_columns}
    ]
    excluded_columns = {
        name: reason for name, reason in recipe.excluded_columns.items() if name in present_names
    }
    excluded_columns |= dict.fromkeys(new_columns, ExclusionReason.MANUAL)
    known_before_target = {
        name: is_known_before
        for name, is_known_before in recipe.known_before_target.items()
        if name in present_names
    }
    recipe = replace(
        recipe, excluded_columns=excluded_columns, known_before_target=known_before_target
    )
    checked_recipe = update_exclusions(table, recipe, progress)
    new_exclusions = {
        name: reason
        for name, reason in checked_recipe.excluded_columns.items()
        if name not in excluded_columns
    }
    if checked_recipe.group_column in excluded_columns:
        excluded_columns[checked_recipe.group_column] = ExclusionReason.GROUP
    if new_columns:
        message = ngettext(
            "The column {columns} is new, so it is left out. You can add it in the Clean step.",
            "The columns {columns} are new, so they are left out. You can add them in the Clean"
            " step.",
            len(new_columns),
        )
        text = message.format(columns=format_examples([quote_text(name) for name in new_columns]))
        findings.append(Finding("new-columns", None, text))
    for name, reason in new_exclusions.items():
        message = _("“{column}” was used before and is now left out. The reason: {reason}.")
        findings.append(
            _make_warning(
                "left-out", message.format(column=name, reason=format_exclusion_reason(reason))
            )
        )
    return replace(checked_recipe, excluded_columns=excluded_columns | new_exclusions), findings


def _make_warning(code: str, message: str) -> Finding:
    return Finding(code, None, message, Severity.WARNING)
