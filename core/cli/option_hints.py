"""Adds to findings the command-line options that replace the GUI's prompts about a column."""

import re
from collections.abc import Iterable
from dataclasses import replace

from core.findings import Finding
from core.i18n import _
from core.preprocessing.recipe import ExclusionReason, Recipe


def add_option_hints(findings: Iterable[Finding], recipe: Recipe) -> list[Finding]:
    """Return `findings`, naming the option that overrules each default about a suspect column."""
    hinted_findings = []
    for finding in findings:
        name = finding.column or ""
        if finding.code in ("leak", ExclusionReason.RETYPED) and name in recipe.excluded_columns:
            hint = _("To use it, give {option}.").format(option=format_option("--keep", [name]))
        elif finding.code == "strong-measurement":
            option = format_option("--leave-out", [name])
            hint = _("To leave it out, give {option}.").format(option=option)
        else:
            hint = ""
        hinted_findings.append(
            replace(finding, message=f"{finding.message} {hint}") if hint else finding
        )
    return hinted_findings


def format_option(option: str, names: Iterable[str]) -> str:
    """Return `option` once for each of the column `names`, as it is typed in a shell."""
    # Double quotes work in the shells of Windows and Unix alike.
    values = (name if re.fullmatch(r"[\w.]+", name) else f'"{name}"' for name in names)
    return " ".join(f"{option} {value}" for value in values)
