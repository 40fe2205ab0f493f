"""User-visible descriptions of decision rules, confusion matrices and costs."""

import numpy as np

from core.arrays import IntArray
from core.evaluation.confusion_counts import (
    ConfusionCounts,
    NamedTarget,
    compute_confusion_counts,
    format_class_label,
    safe_divide,
)
from core.evaluation.confusion_matrix import MatrixCell
from core.evaluation.costs import compute_matrix_costs, compute_total_cost
from core.evaluation.decision_rule import (
    DecisionPolicy,
    DecisionRule,
    ThresholdStrategy,
    format_threshold,
)
from core.evaluation.predictions import PredictionSet
from core.formatting import format_amount, format_count, format_percent
from core.i18n import _, ngettext
from core.preprocessing.dataset import Dataset


def describe_decision_rule(dataset: NamedTarget, decision_rule: DecisionRule) -> str:
    """Return a short description of `decision_rule` for the top bar."""
    if decision_rule.cost_matrix is not None:
        return _("gives the answer of lowest cost")
    if decision_rule.threshold is None:
        return _("gives the likeliest answer")
    return _("flags {answer} from {threshold}").format(
        answer=format_class_label(dataset, decision_rule.positive_class),
        threshold=format_threshold(decision_rule.threshold),
    )


def describe_recall(dataset: NamedTarget, positive_class: int, counts: ConfusionCounts) -> str:
    """Return a sentence with the recall and the false positive count of `counts`."""
    return ngettext(
        "Finds {found} of the {cases} with {answer} (recall {recall}), with {alarms} false alarm.",
        "Finds {found} of the {cases} with {answer} (recall {recall}), with {alarms} false alarms.",
        counts.false_positives,
    ).format(
        found=format_count(counts.true_positives),
        cases=format_count(counts.positive_count),
        answer=format_class_label(dataset, positive_class),
        recall=format_percent(counts.recall),
        alarms=format_count(counts.false_positives),
    )


def describe_precision(counts: ConfusionCounts) -> str:
    """Return a sentence with the precision of `counts`."""
    if not counts.predicted_positives:
        return _("No row is flagged.")
    return _("Right for {found} of the {flagged} that it flags (precision {precision}).").format(
        found=format_count(counts.true_positives),
        flagged=format_count(counts.predicted_positives),
        precision=format_percent(counts.precision),
    )


def describe_accuracy(dataset: NamedTarget, matrix: IntArray) -> str:
    """Return text that compares the accuracy of `matrix` with the majority-class baseline."""
    correct_count, row_count, true_counts = matrix.trace(), matrix.sum(), matrix.sum(axis=1)
    return _(
        "Right for {right} of {rows} rows ({accuracy}). "
        "Always answering “{label}” would be right for {baseline}."
    ).format(
        right=format_count(correct_count),
        rows=format_count(row_count),
        accuracy=format_percent(safe_divide(correct_count, row_count)),
        label=dataset.classes[true_counts.argmax()],
        baseline=format_percent(safe_divide(true_counts.max(), row_count)),
    )


def describe_matrix(dataset: NamedTarget, decision_rule: DecisionRule, matrix: IntArray) -> str:
    """Return the headline of `matrix`: recall if the rule has a threshold, otherwise accuracy."""
    if decision_rule.threshold is None:
        return describe_accuracy(dataset, matrix)
    return describe_recall(
        dataset,
        decision_rule.positive_class,
        ConfusionCounts.from_matrix(matrix, decision_rule.positive_class),
    )


def get_strategy_titles(class_count: int) -> dict[ThresholdStrategy, str]:
    """Return the translated titles of the strategies for `class_count`, in display order."""
    argmax_title = {ThresholdStrategy.MOST_PROBABLE: _("The likeliest answer")}
    threshold_titles = {
        ThresholdStrategy.PREVALENCE: _("As many as have it (prevalence)"),
        ThresholdStrategy.F1: _("Best balance (F1)"),
        ThresholdStrategy.MIN_COST: _("Lowest cost"),
        ThresholdStrategy.F_BETA: _("Best weighted balance (F-beta)"),
        ThresholdStrategy.MIN_RECALL: _("Finding enough (least recall)"),
        ThresholdStrategy.MIN_PRECISION: _("Being right enough (least precision)"),
        ThresholdStrategy.CAPACITY: _("How many we can act on (capacity)"),
        ThresholdStrategy.YOUDEN: _("Best separation (Youden’s J)"),
        ThresholdStrategy.MANUAL: _("By hand"),
    }
    if class_count == 2:
        return threshold_titles | argmax_title
    return (
        argmax_title
        | {ThresholdStrategy.COST_MATRIX: _("A cost for every mistake (cost matrix)")}
        | threshold_titles
    )


def describe_threshold(
    predictions: PredictionSet, decision_rule: DecisionRule, policy: DecisionPolicy
) -> str:
    """Return the results of `decision_rule` as text, with its cost if `policy` has costs."""
    if decision_rule.cost_matrix is not None:
        return _describe_cost_matrix(predictions, decision_rule)
    counts = compute_confusion_counts(predictions, decision_rule)
    if decision_rule.threshold is None:
        pattern = ngettext(
            "Giving each row its likeliest answer finds {found} of {cases} with {answer}, "
            "with {alarms} false alarm.",
            "Giving each row its likeliest answer finds {found} of {cases} with {answer}, "
            "with {alarms} false alarms.",
            counts.false_positives,
        )
    else:
        pattern = ngettext(
            "Flagging from {threshold} finds {found} of {cases} with {answer}, "
            "with {alarms} false alarm.",
            "Flagging from {threshold} finds {found} of {cases} with {answer}, "
            "with {alarms} false alarms.",
            counts.false_positives,
        )
    description = pattern.format(
        threshold=format_threshold(decision_rule.threshold or 0),
        found=format_count(counts.true_positives),
        cases=format_count(counts.positive_count),
        answer=format_class_label(predictions.dataset, decision_rule.positive_class),
        alarms=format_count(counts.false_positives),
    )
    if not policy.has_costs:
        return description
    baseline_cost = compute_total_cost(
        compute_confusion_counts(predictions, DecisionRule(decision_rule.positive_class, 0.5)),
        policy,
    )
    return f"{description} {_describe_saving(compute_total_cost(counts, policy), baseline_cost)}"


def _describe_saving(cost: float, baseline_cost: float) -> str:
    difference = abs(cost - baseline_cost)
    if cost < 0:
        patterns = (
            _("Net gain {cost}: {gap} more than at {half}."),
            _("Net gain {cost}, the same as at {half}."),
            _("Net gain {cost}: {gap} less than at {half}."),
        )
    else:
        patterns = (
            _("Cost {cost}: {gap} less than at {half}."),
            _("Cost {cost}, the same as at {half}."),
            _("Cost {cost}: {gap} more than at {half}."),
        )
    # A relative difference is meaningless if the baseline is zero or either cost is negative.
    formatted_difference = (
        format_percent(difference / baseline_cost)
        if cost >= 0 and baseline_cost > 0
        else format_amount(difference)
    )
    pattern = patterns[int(np.sign(cost - baseline_cost)) + 1]
    return pattern.format(
        cost=format_amount(abs(cost)), gap=formatted_difference, half=format_percent(0.5)
    )


def _describe_cost_matrix(predictions: PredictionSet, decision_rule: DecisionRule) -> str:
    rule_cost, argmax_cost = compute_matrix_costs(predictions, decision_rule)
    return _(
        "Giving each row the answer of lowest expected cost costs {cost} in all. "
        "Giving it the likeliest answer would cost {likeliest}."
    ).format(cost=format_amount(rule_cost), likeliest=format_amount(argmax_cost))


def get_cell_names() -> tuple[tuple[str, str], tuple[str, str]]:
    """Return the translated cell names in the layout of `ConfusionCounts.matrix`."""
    return (_("found"), _("missed")), (_("false alarms"), _("left alone"))


def format_confusion(dataset: Dataset, cell: MatrixCell) -> str:
    """Return a label that names the true and predicted classes of `cell`."""
    true_label, predicted_label = (dataset.classes[class_index] for class_index in cell)
    return _("“{actual}” taken for “{answer}”").format(actual=true_label, answer=predicted_label)


def describe_cell(dataset: Dataset, matrix: IntArray, cell: MatrixCell) -> str:
    """Return a sentence with the row count of `cell`, out of the rows of its true class."""
    row_count = int(matrix[cell])
    if cell[0] == cell[1]:
        pattern = ngettext(
            "{rows} of the {whole} rows with {actual} rightly gets that answer.",
            "{rows} of the {whole} rows with {actual} rightly get that answer.",
            row_count,
        )
    else:
        pattern = ngettext(
            "{rows} of the {whole} rows with {actual} wrongly gets the answer “{answer}”.",
            "{rows} of the {whole} rows with {actual} wrongly get the answer “{answer}”.",
            row_count,
        )
    return pattern.format(
        rows=format_count(row_count),
        whole=format_count(matrix[cell[0]].sum()),
        actual=format_class_label(dataset, cell[0]),
        answer=dataset.classes[cell[1]],
    )


def describe_class_recalls(dataset: Dataset, matrix: IntArray) -> str:
    """Return a sentence on the highest and lowest class recalls, which accuracy can hide."""
    present_classes = np.flatnonzero(matrix.sum(axis=1))
    classes_by_recall = present_classes[
        np.argsort(matrix.diagonal()[present_classes] / matrix.sum(axis=1)[present_classes])
    ]
    worst_counts, best_counts = (
        ConfusionCounts.from_matrix(matrix, class_index)
        for class_index in classes_by_recall[[0, -1]]
    )
    return _(
        "It does best on “{best}” ({best_found} of {best_rows} found) "
        "and worst on “{worst}” ({worst_found} of {worst_rows})."
    ).format(
        best=dataset.classes[classes_by_recall[-1]],
        best_found=format_count(best_counts.true_positives),
        best_rows=format_count(best_counts.positive_count),
        worst=dataset.classes[classes_by_recall[0]],
        worst_found=format_count(worst_counts.true_positives),
        worst_rows=format_count(worst_counts.positive_count),
    )
