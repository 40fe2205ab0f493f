"""The calibration and drift checks of an opened final test."""

from dataclasses import replace

from core.data_checks.drift import build_feature_profiles
from core.evaluation.calibration_check import check_calibration
from core.findings import Finding, Severity
from core.i18n import _
from core.project.drift_report import compute_feature_drift
from core.project.project import Project
from core.training.results import ModelResult

MAX_DRIFT_FINDINGS = 5


def check_final_test(project: Project) -> list[Finding]:
    """Return the findings about the selected model's final test; none while it is locked.

    Drift is checked only for a separate test file.
    """
    result, test_table = project.result, project.required_run.split.config.test_table
    if not project.is_test_open or not len(result.test_indices):
        return []
    findings = check_calibration(result.test, project.decision_rule.positive_class)
    if test_table is not None:
        findings += result.test.get_or_compute(
            _check_drift, lambda: _check_drift(result, test_table.name)
        )
    return findings


def _check_drift(result: ModelResult, file_name: str) -> list[Finding]:
    """Return the drift findings and warnings of the test file, most anomalous feature first."""
    dataset = result.test.dataset
    feature_drifts = [
        compute_feature_drift(
            dataset.features[index], profile, dataset.x[result.test_indices, index], dataset.table
        )
        for index, profile in enumerate(build_feature_profiles(dataset, result.train_indices))
    ]
    findings = dict.fromkeys(
        finding
        for drift in sorted(feature_drifts, key=lambda drift: -drift.anomaly_score)
        for finding in drift.iter_findings()
        if finding.code == "drift" or finding.severity is not Severity.NOTE
    )
    pattern = _("Test file {file}: {finding}")
    return [
        replace(
            finding,
            message=pattern.format(file=file_name, finding=finding.message),
            severity=Severity.WARNING,
        )
        for finding in list(findings)[:MAX_DRIFT_FINDINGS]
    ]
