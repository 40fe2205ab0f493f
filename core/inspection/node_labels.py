"""The short labels of tree nodes and branches."""

from dataclasses import dataclass, replace
from enum import StrEnum

from core.evaluation.predictions import DataSubset
from core.formatting import format_count, format_fixed, format_percent
from core.i18n import _, ngettext
from core.inspection.annotated_tree import AnnotatedTree, TreeRole
from core.inspection.tree_text import (
    describe_rate,
    format_leaf_prediction,
    format_node_conditions,
    quote_numeric_label,
)
from core.io.table_summary import format_row_count
from core.models.tree.criteria import compute_impurity

MAX_LISTED_CLASSES = 3


class NodeDetail(StrEnum):
    """The statistic that the detail line of a node shows."""

    NONE = "none"
    SHRUNK_RATE = "shrunk"
    COUNTS = "counts"
    GINI = "gini"
    ENTROPY = "entropy"

    def get_label(self) -> str:
        """Return the translated display name."""
        return {
            NodeDetail.NONE: _("Shares only"),
            NodeDetail.SHRUNK_RATE: _("Shrunk rate"),
            NodeDetail.COUNTS: _("Counts by class"),
            NodeDetail.GINI: _("Gini index"),
            NodeDetail.ENTROPY: _("Entropy"),
        }[self]


@dataclass(frozen=True)
class NodeLabels:
    """The text lines of one node."""

    rate_text: str
    row_count_text: str
    short_count_text: str
    """The row count without a unit, for a node too narrow for `row_count_text`."""
    detail_text: str
    footer_text: str
    """The split feature, the prediction of a leaf, or the leaf count of a collapsed node."""
    is_positive_leaf: bool
    """Whether the node is a leaf that predicts the positive class."""


def build_node_labels(
    annotated_tree: AnnotatedTree,
    node: int,
    is_collapsed: bool,
    detail: NodeDetail = NodeDetail.NONE,
) -> NodeLabels:
    """Return the labels of `node`, with the statistic `detail` as the detail line."""
    row_count, feature_index = (
        annotated_tree.row_counts[node],
        annotated_tree.tree.nodes["column"][node],
    )
    label = quote_numeric_label(annotated_tree.dataset.classes[annotated_tree.focus_classes[node]])
    if feature_index < 0:
        footer_text = format_leaf_prediction(annotated_tree, node)
    elif is_collapsed:
        leaf_count = int(annotated_tree.subtree_leaf_counts[node])
        footer_text = ngettext("+ {n} more leaf", "+ {n} more leaves", leaf_count).format(
            n=format_count(leaf_count)
        )
    else:
        footer_text = _("{column}?").format(
            column=annotated_tree.dataset.features[feature_index].name
        )
    rate_text = _("{share} {label}").format(
        share=format_percent(annotated_tree.rates[node]), label=label
    )
    is_positive_leaf = (
        feature_index < 0
        and annotated_tree.role is not TreeRole.MEMBER
        and annotated_tree.predicted_classes[node] == annotated_tree.decision_rule.positive_class
    )
    return NodeLabels(
        rate_text if row_count else _("Empty"),
        format_row_count(int(row_count)),
        format_count(row_count),
        _format_detail(annotated_tree, node, detail),
        footer_text,
        bool(is_positive_leaf),
    )


def _format_detail(annotated_tree: AnnotatedTree, node: int, detail: NodeDetail) -> str:
    if detail is NodeDetail.NONE:
        return ""
    if detail is NodeDetail.SHRUNK_RATE:
        is_test = annotated_tree.predictions.subset is DataSubset.TEST
        pattern = _("Expected {rate}") if is_test else _("Shrunk rate {rate}")
        return pattern.format(rate=format_percent(annotated_tree.shrunk_rates[node]))
    if detail is NodeDetail.COUNTS:
        return format_class_counts(annotated_tree, node)
    pattern = _("Gini {value}") if detail is NodeDetail.GINI else _("Entropy {value}")
    return pattern.format(
        value=format_fixed(
            compute_impurity(annotated_tree.class_counts[node], detail is NodeDetail.ENTROPY)
        )
    )


def format_class_counts(
    annotated_tree: AnnotatedTree, node: int, max_classes: int = MAX_LISTED_CLASSES
) -> str:
    """Return the counts of up to `max_classes` classes at `node`, such as “939 Yes · 768 No”.

    With more than two classes, the order is by descending count and empty classes are omitted.
    """
    counts, classes = annotated_tree.class_counts[node], annotated_tree.dataset.classes
    order = annotated_tree.class_order
    if len(classes) > 2:
        order = sorted(
            (index for index in order if counts[index]), key=lambda index: -counts[index]
        )
    count_texts = [
        f"{format_count(counts[index])} {classes[index]}" for index in order[:max_classes]
    ]
    return " · ".join([*count_texts, "…"] if len(order) > max_classes else count_texts)


def format_branch_label(
    annotated_tree: AnnotatedTree, node: int, max_categories: int
) -> tuple[str, str]:
    """Return the label of the branch to `node`, and a suffix for omitted and missing values."""
    condition = annotated_tree.get_branch_condition(node)
    # Values that an ancestor's split has excluded cannot reach this branch.
    path_condition = next(
        merged
        for merged in annotated_tree.get_path_conditions(node)
        if merged.feature_index == condition.feature_index
    )
    if path_condition.is_satisfiable:
        condition = replace(
            condition,
            category_codes=path_condition.category_codes,
            includes_missing=path_condition.includes_missing,
        )
    if omitted_count := len(condition.categories[max_categories:]):
        return _(", ").join(
            condition.categories[:max_categories]
        ), f"+{format_count(omitted_count)} {condition.missing_suffix}".strip()
    return condition.format_label(), condition.missing_suffix


def describe_node(annotated_tree: AnnotatedTree, node: int) -> str:
    """Return a multi-line description of `node` for a tooltip or a screen reader."""
    conditions = format_node_conditions(annotated_tree, node, max_categories=8) or [_("All rows")]
    lines = [
        describe_rate(annotated_tree, node),
        format_class_counts(annotated_tree, node, max_classes=8),
    ]
    return "\n".join(
        [
            *conditions,
            "",
            *lines,
            build_node_labels(annotated_tree, node, is_collapsed=False).footer_text,
        ]
    )
