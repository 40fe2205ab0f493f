"""Rejects a model that has no signal after suspected leakage columns were excluded."""

from collections.abc import Iterable

from core.cli.option_hints import format_option
from core.errors import UserError
from core.findings import Finding
from core.i18n import _
from core.preprocessing.recipe import ExclusionReason
from core.project.project import Project
from core.training.diagnostics import diagnose_model


def require_signal_without_leakage(project: Project, findings: Iterable[Finding]) -> None:
    """Raise `UserError` if the model has no signal and `findings` has an unconfirmed exclusion."""
    recipe = project.dataset.recipe
    leak_messages = {
        finding.column: finding.message
        for finding in findings
        if finding.code == "leak"
        and finding.column
        and recipe.excluded_columns.get(finding.column)
        in (ExclusionReason.LEAK, ExclusionReason.COPY)
        and finding.column not in recipe.known_before_target
    }
    if not leak_messages:
        return
    if all(
        finding.code != "no-signal"
        for finding in diagnose_model(project.required_run, project.result)
    ):
        return
    message = _(
        "Without the suspected leaks the model does no better than chance, so nothing was saved."
        " For a column that was known before the outcome, give {keep}. Otherwise give {leave_out}."
    ).format(
        keep=format_option("--keep", leak_messages),
        leave_out=format_option("--leave-out", leak_messages),
    )
    raise UserError(" ".join([*leak_messages.values(), message]))
