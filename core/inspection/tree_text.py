"""The descriptive text for a tree and its nodes."""

import numpy as np

from core.evaluation.confusion_counts import format_class_label
from core.evaluation.predictions import DataSubset
from core.formatting import format_count, format_fixed, format_percent
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree, TreeRole, count_member_trees
from core.inspection.conditions import join_conditions
from core.inspection.notable_nodes import MIN_RELIABLE_ROWS
from core.training.results import EDITED

MAX_LISTED_CATEGORIES = 3
RARE_POSITIVE_FRACTION = 0.2


def quote_numeric_label(label: str) -> str:
    """Return `label` in quotes if it starts like a number, because "38% 1" reads as one number."""
    return f"“{label}”" if label.lstrip("-<>=≤≥ ")[:1].isdigit() else label


def format_node_conditions(
    annotated_tree: AnnotatedTree, node: int, max_categories: int = MAX_LISTED_CATEGORIES
) -> list[str]:
    """Return the text of each condition on the path to `node`.

    Missing values are mentioned only for a feature that has some in the counted rows.
    """
    return [
        condition.format_text(
            mention_missing=bool(annotated_tree.has_missing[condition.feature_index]),
            max_categories=max_categories,
        )
        for condition in annotated_tree.get_path_conditions(node)
    ]


def format_tree_headline(annotated_tree: AnnotatedTree) -> str:
    """Return the headline on `annotated_tree.headline_node`, or on all rows if there is none."""
    node = annotated_tree.headline_node
    low, high = annotated_tree.compute_interval(node, annotated_tree.rates[node])
    return _select_headline(annotated_tree, node).format(
        group=join_conditions(format_node_conditions(annotated_tree, node, max_categories=2)),
        hits=format_count(annotated_tree.positive_counts[node]),
        rows=format_count(annotated_tree.row_counts[node]),
        rate=format_percent(annotated_tree.rates[node]),
        shrunk=format_percent(annotated_tree.shrunk_rates[node]),
        low=format_percent(low),
        high=format_percent(high),
        label=format_class_label(annotated_tree.dataset, int(annotated_tree.focus_classes[node])),
    )


def _select_headline(annotated_tree: AnnotatedTree, node: int) -> str:
    if not annotated_tree.get_children(0):
        return _("No question is asked yet: {hits} of {rows} rows have {label} ({rate}).")
    if not node and annotated_tree.evidence.predictions is None:
        return _("No group near the root stands out: {hits} of {rows} rows have {label} ({rate}).")
    if not node:
        return _(
            "The held-out rows confirm no group near the root. Overall, {hits} of {rows} rows have"
            " {label} ({rate})."
        )
    if annotated_tree.evidence.predictions is None:
        return _(
            "Not checked on held-out rows: where {group}, {hits} of {rows} have {label} ({rate};"
            " shrunk rate {shrunk})."
        )
    if annotated_tree.predictions.subset is not DataSubset.TEST:
        return _(
            "{label} stands out where {group}: {hits} of {rows} in training ({rate}), and about"
            " {shrunk} expected on new rows."
        )
    if not annotated_tree.row_counts[node]:
        return _("In training, {label} stands out where {group}. No final test row is like that.")
    if not annotated_tree.lifts[node] > 1:
        return _(
            "The final test does not confirm the group where {group}: {hits} of {rows} have {label}"
            " ({rate}), no more than the average."
        )
    if annotated_tree.row_counts[node] < MIN_RELIABLE_ROWS:
        return _("{label} stands out where {group}: {hits} of only {rows} (95% CI {low}–{high}).")
    return _("{label} stands out where {group}: {hits} of {rows} ({rate}).")


def describe_refutation(annotated_tree: AnnotatedTree) -> str:
    """Return a warning if there are held-out rows and they do not confirm the tree, or ""."""
    if (
        annotated_tree.evidence.predictions is None
        or annotated_tree.is_confirmed
        or not annotated_tree.get_children(0)
    ):
        return ""
    return _("The held-out rows do not confirm these rules, so they may be chance.")


def describe_provenance(annotated_tree: AnnotatedTree) -> str:
    """Return a note that identifies a surrogate, member or edited tree; "" for any other tree."""
    if annotated_tree.agreement:
        return describe_surrogate(annotated_tree, annotated_tree.result.get_title())
    if annotated_tree.member_index is not None:
        pattern = _(
            "Tree {number} of the {trees} in {model}. No one tree gives the model's answer."
        )
        tree_count_text = format_count(count_member_trees(annotated_tree.result.model))
        return pattern.format(
            number=format_count(annotated_tree.member_index + 1),
            trees=tree_count_text,
            model=annotated_tree.result.get_title(),
        )
    if (
        annotated_tree.result.learner_name == EDITED
        and annotated_tree.predictions.subset is DataSubset.TEST
    ):
        return _("Edited by hand. These figures come from the final test.")
    if annotated_tree.result.learner_name == EDITED and not len(annotated_tree.result.test_indices):
        return _("Edited by hand, so its figures are not cross-validated.")
    if annotated_tree.result.learner_name == EDITED:
        return _(
            "Edited by hand, so its figures are not cross-validated. The final test is its judge."
        )
    return ""


def describe_rate(annotated_tree: AnnotatedTree, node: int) -> str:
    """Return a sentence on the rate of the focus class at `node`, with its 95% interval."""
    row_count, positive_count = (
        annotated_tree.row_counts[node],
        annotated_tree.positive_counts[node],
    )
    if not row_count:
        return _("None of these rows comes here.")
    is_selected = bool(node) and annotated_tree.predictions.subset is DataSubset.TRAINING
    estimate = (annotated_tree.shrunk_rates if is_selected else annotated_tree.rates)[node]
    low, high = annotated_tree.compute_interval(node, estimate)
    pattern = _("{hits} of {rows} are {label}: {rate} (95% CI {low}–{high}).")
    if is_selected:
        pattern = _(
            "{hits} of {rows} are {label}: {rate}, {lift} times the average. Shrunk rate, for new"
            " rows: {shrunk} (95% CI {low}–{high})."
        )
    elif node and np.isfinite(annotated_tree.lifts[node]):
        pattern = _(
            "{hits} of {rows} are {label}: {rate} (95% CI {low}–{high}), {lift} times the average."
        )
    return pattern.format(
        hits=format_count(positive_count),
        rows=format_count(row_count),
        label=quote_numeric_label(
            annotated_tree.dataset.classes[annotated_tree.focus_classes[node]]
        ),
        rate=format_percent(annotated_tree.rates[node]),
        low=format_percent(low),
        high=format_percent(high),
        shrunk=format_percent(estimate),
        lift=format_fixed(annotated_tree.lifts[node], 1),
    )


def format_leaf_prediction(annotated_tree: AnnotatedTree, leaf: int) -> str:
    """Return the footer of `leaf`: its log-odds increment, its vote or its predicted class."""
    classes = annotated_tree.dataset.classes
    if annotated_tree.has_log_odds_output:
        increment = float(annotated_tree.tree.values[leaf, 0])
        if len(classes) == 2:
            class_index = annotated_tree.decision_rule.positive_class
            increment = increment if class_index == 1 else -increment
        else:
            class_index = int(annotated_tree.tree.output_offsets[0])
        increment_text = ("+" if increment >= 0 else "−") + format_fixed(abs(increment))
        return _("{step} for {label}").format(step=increment_text, label=classes[class_index])
    if annotated_tree.role is TreeRole.MEMBER:
        class_index = int(annotated_tree.focus_classes[leaf])
        probability_text = format_percent(annotated_tree.probabilities[leaf, class_index])
        label = quote_numeric_label(classes[class_index])
        return _("Votes {chance} {label}").format(chance=probability_text, label=label)
    return _("Predicts {label}").format(label=classes[annotated_tree.predicted_classes[leaf]])


def describe_leaf(annotated_tree: AnnotatedTree, leaf: int) -> str:
    """Return the reason for the prediction of `leaf`.

    A threshold or a calibration can make the prediction differ from the leaf's majority class.
    """
    if annotated_tree.has_log_odds_output:
        pattern = _("This tree adds {step} to the log-odds. The answer comes from all the trees.")
        return pattern.format(step=format_leaf_prediction(annotated_tree, leaf))
    if annotated_tree.role is TreeRole.MEMBER:
        return _("The forest averages this vote with those of its other trees.")
    class_index, classes = int(annotated_tree.focus_classes[leaf]), annotated_tree.dataset.classes
    placeholders = {
        "answer": classes[annotated_tree.predicted_classes[leaf]],
        "label": classes[class_index],
        "chance": format_percent(annotated_tree.probabilities[leaf, class_index]),
    }
    if annotated_tree.decision_rule.threshold is None:
        pattern = _("Predicts {answer}, with a chance of {chance}.")
    elif annotated_tree.predicted_classes[leaf] == class_index:
        pattern = _("Predicts {answer}: a chance of {chance} reaches the threshold.")
    else:
        pattern = _("Predicts {answer}: a chance of {chance} for {label} is below the threshold.")
    sentence = pattern.format(**placeholders)
    if (
        0 < annotated_tree.row_counts[leaf] < MIN_RELIABLE_ROWS
        and annotated_tree.predictions.subset is DataSubset.TRAINING
    ):
        return _("{verdict} It rests on few rows.").format(verdict=sentence)
    return sentence


def describe_surrogate(annotated_tree: AnnotatedTree, model_title: str) -> str:
    """Return text on how often the surrogate tree agrees with the model called `model_title`."""
    assert annotated_tree.agreement
    match_count, row_count = (
        annotated_tree.agreement.match_count,
        annotated_tree.agreement.row_count,
    )
    pattern = (
        _(
            "A stand-in for {model}: it gives the same answer for {alike} of {rows}"
            " final test rows ({share})."
        )
        if annotated_tree.predictions.subset is DataSubset.TEST
        else _(
            "A stand-in for {model}: it gives the same answer for {alike} of {rows}"
            " training rows ({share})."
        )
    )
    agreement_text = pattern.format(
        model=model_title,
        alike=format_count(match_count),
        rows=format_count(row_count),
        share=format_percent(match_count / row_count),
    )
    model_positive_count, joint_positive_count = (
        annotated_tree.agreement.model_positive_count,
        annotated_tree.agreement.joint_positive_count,
    )
    if (
        not annotated_tree.has_single_focus_class
        or not 0 < model_positive_count < RARE_POSITIVE_FRACTION * row_count
    ):
        return agreement_text
    # If positive predictions are rare, a tree that never predicts them would nearly always agree.
    return _("{agreement} Of the {flagged} that the model flags, it flags {both}.").format(
        agreement=agreement_text,
        flagged=format_count(model_positive_count),
        both=format_count(joint_positive_count),
    )
