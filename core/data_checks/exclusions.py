"""Findings about excluded columns, with the evidence and a fix that overrides the exclusion."""

from collections.abc import Iterator
from dataclasses import replace

from core.data_checks import identifiers
from core.data_checks.column_scan import scan_columns
from core.data_checks.leakage import LeakageCandidate
from core.findings import Finding, Fix, Severity
from core.i18n import _
from core.io.table import Table
from core.preprocessing.recipe import ExclusionReason, Recipe
from core.preprocessing.recipe_edits import (
    ClearGroupColumn,
    ExcludeColumn,
    IncludeColumn,
    SetKnownBeforeTarget,
)
from core.progress import NULL_PROGRESS, Progress


def check_exclusions(
    table: Table, recipe: Recipe, progress: Progress = NULL_PROGRESS
) -> Iterator[Finding]:
    """Yield findings for leakage candidates, strong measurements and automatic exclusions."""
    scan = scan_columns(table, recipe, progress)
    for name, candidate in scan.leakage_candidates.items():
        if (
            name != recipe.group_column
            and recipe.excluded_columns.get(name) != ExclusionReason.MANUAL
        ):
            yield _make_leakage_finding(name, candidate, recipe)
    for name, evidence in scan.strong_measurements.items():
        if name not in recipe.excluded_columns and name not in recipe.known_before_target:
            yield _make_measurement_finding(name, evidence)
    for name, recorded_reason in recipe.excluded_columns.items():
        if recorded_reason == ExclusionReason.RETYPED:
            message = _("“{column}” was left out before its kind was changed, so it stays out.")
            fix = Fix(_("Use it anyway"), IncludeColumn(name))
            yield Finding(
                ExclusionReason.RETYPED.value, name, message.format(column=name), fixes=(fix,)
            )
    if recipe.group_column:
        fix = Fix(_("It is an ordinary column"), ClearGroupColumn(recipe.group_column))
        text = identifiers.describe_group_column(table[recipe.group_column])
        yield Finding("group", recipe.group_column, text, fixes=(fix,))
    for name, reason in scan.uninformative_columns.items():
        if name == recipe.group_column:
            continue
        evidence = identifiers.describe_exclusion(table[name], reason)
        if name in recipe.excluded_columns:
            message = _("{evidence} It is left out.").format(evidence=evidence)
            fixes = (
                ()
                if reason is ExclusionReason.CONSTANT
                else (Fix(_("Use it anyway"), IncludeColumn(name)),)
            )
            yield Finding(reason.value, name, message, fixes=fixes)
        else:
            message = _("{evidence} It is used all the same.").format(evidence=evidence)
            yield Finding(
                reason.value,
                name,
                message,
                Severity.WARNING,
                (Fix(_("Leave out"), ExcludeColumn(name)),),
            )


def _make_measurement_finding(column_name: str, evidence: str) -> Finding:
    message = _(
        "{evidence} Its classes overlap, as those of a measurement do, so it is used. Leave it out"
        " if it was recorded after the outcome, or if the outcome was decided from it."
    )
    fix = Fix(_("Leave out"), ExcludeColumn(column_name))
    return Finding(
        "strong-measurement",
        column_name,
        message.format(evidence=evidence),
        Severity.WARNING,
        (fix,),
    )


def _make_leakage_finding(column_name: str, candidate: LeakageCandidate, recipe: Recipe) -> Finding:
    confirm_fix = Fix(_("Yes, use it"), SetKnownBeforeTarget(column_name, True))
    deny_fix = Fix(_("No, leave it out"), SetKnownBeforeTarget(column_name, False))
    include_fix, exclude_fix = (
        replace(confirm_fix, label=_("Use it after all")),
        replace(deny_fix, label=_("Leave out")),
    )
    is_known_before, is_used = (
        recipe.known_before_target.get(column_name),
        column_name not in recipe.excluded_columns,
    )
    severity, fixes = Severity.NOTE, (exclude_fix if is_used else include_fix,)
    if is_known_before is not None:
        message = (
            _("{evidence} You said that it was known before the outcome, so it is used.")
            if is_known_before
            else _(
                "{evidence} You said that it was not known before the outcome, so it is left out."
            )
        )
    elif column_name in recipe.forced_columns:
        message, severity = _("{evidence} It is used, as you asked."), Severity.WARNING
    elif candidate.reason is ExclusionReason.COPY and not is_used:
        message = _("{evidence} It is left out.")
    else:
        message = (
            _("{evidence} Was this known before the outcome? It is used: no other column remains.")
            if is_used
            else _("{evidence} Was this known before the outcome? Unless it was, it is left out.")
        )
        text = message.format(evidence=candidate.evidence)
        return Finding("leak", column_name, text, Severity.QUESTION, (deny_fix, confirm_fix))
    return Finding(
        "leak", column_name, message.format(evidence=candidate.evidence), severity, fixes
    )
