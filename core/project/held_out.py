"""Selects the held-out rows on which the selected model's explanations are verified."""

from core.evaluation.score_intervals import compute_auc_interval
from core.inspection.evidence import NO_EVIDENCE, HoldoutEvidence
from core.project.project import Project
from core.training.significance import has_no_signal


def get_evidence(project: Project) -> HoldoutEvidence:
    """Return the validation rows or, for an edited tree, the final test once it is open."""
    result = project.result
    if result.is_cross_validated:
        return HoldoutEvidence(result.validation, not has_no_signal(project.required_run, result))
    if project.is_test_open and len(result.test_indices):
        return HoldoutEvidence(result.test, compute_auc_interval(result.test)[0] > 0.5)
    return NO_EVIDENCE
