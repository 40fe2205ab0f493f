"""Formats the evidence of a dependence between rows as a finding."""

from core.findings import Finding
from core.formatting import format_fixed, format_percent
from core.i18n import _
from core.preprocessing.dependence import Dependence, DependenceKind


def make_evidence_findings(dependence: Dependence | None, target_name: str) -> list[Finding]:
    """Return the finding that states the evidence, or none where there is no measured evidence."""
    if dependence is None or (evidence := dependence.evidence) is None:
        return []
    format_score = format_fixed if dependence.kind is DependenceKind.DRIFT else format_percent
    sentences = [
        _get_evidence_pattern(dependence.kind).format(
            column=dependence.column,
            target=target_name,
            related=format_score(evidence.related_score),
            control=format_score(evidence.control_score),
            identifier=dependence.example[0],
            part=dependence.example[1],
        )
    ]
    if evidence.feature_similarity >= 0.05:
        template = _("In the other columns they differ {fraction} less.")
        sentences.append(template.format(fraction=format_percent(evidence.feature_similarity)))
    sentences.append(_("A random split would reward a model for recognising related rows."))
    return [Finding("dependence", dependence.column, " ".join(sentences))]


def _get_evidence_pattern(kind: DependenceKind) -> str:
    shared_value_template = _(
        "Two rows with the same “{column}” have the same “{target}” {related} of the time, against"
        " {control} for any two rows."
    )
    return {
        DependenceKind.IDENTIFIER: shared_value_template,
        DependenceKind.SHARED_VALUE: shared_value_template,
        DependenceKind.IDENTIFIER_PART: _(
            "Part of “{column}” repeats, such as “{part}” in “{identifier}”. Two rows that share it"
            " have the same “{target}” {related} of the time, against {control} for any two rows."
        ),
        DependenceKind.NEAR_DUPLICATES: _(
            "Some rows are near-duplicates of each other. They have the same “{target}” {related}"
            " of the time, against {control} for the next most similar row."
        ),
        DependenceKind.ADJACENT_ROWS: _(
            "Rows that are adjacent in the file have the same “{target}” {related} of the time,"
            " against {control} for rows further apart."
        ),
        DependenceKind.SERIES: _(
            "Rows that follow each other in “{column}” have the same “{target}” {related} of the"
            " time, against {control} for rows further apart."
        ),
        DependenceKind.DRIFT: _(
            "What predicts “{target}” changes along “{column}” (drift). A simple model reaches an"
            " AUC of {related} when it is told each row’s period, and {control} when it is not."
        ),
    }[kind]
