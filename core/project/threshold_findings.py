"""Findings about the decision threshold of the selected model."""

from core.evaluation.confusion_counts import compute_confusion_counts
from core.evaluation.decision_rule import ThresholdStrategy, format_threshold
from core.evaluation.goals import make_goal_finding
from core.evaluation.latest_folds import uses_latest_folds
from core.findings import Finding, Severity
from core.formatting import format_percent
from core.i18n import _
from core.project.project import Project

MAX_POSITIVE_RATE_GAP = 0.1


def make_threshold_findings(project: Project) -> list[Finding]:
    """Return findings on the goal's status, and on thresholds that may violate their strategy."""
    result, decision_rule, policy = project.result, project.decision_rule, project.policy
    if decision_rule.threshold is None:
        return []
    # The final tree makes the predictions, and its leaves may differ from those of the fold trees.
    predictions = project.get_final_tree(result) or result.validation
    counts = compute_confusion_counts(predictions, decision_rule)
    findings = []
    if goal_status := project.evaluate_goal(result):
        findings.append(make_goal_finding(goal_status))
    if policy.strategy is ThresholdStrategy.CAPACITY and not counts.predicted_positives:
        message = _(
            "The likeliest rows share one chance and are more than you can act on, so the final"
            " model flags none."
        )
        findings.append(Finding("threshold", None, message, Severity.WARNING))
    if policy.strategy is ThresholdStrategy.MIN_COST and counts.predicted_positives in (
        0,
        counts.row_count,
    ):
        message = _(
            "At these costs the model saves nothing: it is cheapest to treat all rows alike."
        )
        findings.append(Finding("threshold", None, message, Severity.WARNING))
    validation_counts = compute_confusion_counts(result.validation, decision_rule)
    final_fraction, fold_fraction = (
        subset_counts.predicted_positives / subset_counts.row_count
        for subset_counts in (counts, validation_counts)
    )
    is_unsampled = counts.row_count == len(result.train_indices)
    if is_unsampled and abs(final_fraction - fold_fraction) > MAX_POSITIVE_RATE_GAP:
        message = _(
            "The final tree flags {final} of its training rows. The trees behind the validation"
            " figures have other leaves, and flag {folds}."
        ).format(final=format_percent(final_fraction), folds=format_percent(fold_fraction))
        findings.append(Finding("tree-threshold", None, message))
    strategy = policy.resolve_strategy(len(project.dataset.classes))
    is_tree = result.model.tree is not None
    if (
        current_threshold := project.compute_decision_rule(result).threshold
    ) != decision_rule.threshold:
        message = _(
            "This threshold was chosen by an earlier release, and is kept so that the predictions"
            " stay the same. This release would choose {threshold}."
        ).format(threshold=format_threshold(current_threshold or 0))
        findings.append(Finding("stored-threshold", None, message))
    elif uses_latest_folds(strategy, result.validation) and not is_tree:
        message = _(
            "The threshold is set on the latest folds, whose models are closest to the final one."
        )
        findings.append(Finding("threshold", None, message))
    return findings
