"""The entropy or Gini calculation of a split, written out with the node's class counts."""

from core.arrays import FloatArray
from core.formatting import format_count, format_fixed
from core.i18n import _
from core.inspection.conditions import build_branch_conditions
from core.inspection.split_candidates import SplitExplanation
from core.io.table_summary import format_row_count
from core.models.tree.criteria import Criterion, compute_impurity
from core.models.tree.splitter import NodeSplit

MAX_TERM_COUNT = 6


def format_split_calculation(
    explanation: SplitExplanation, node_split: NodeSplit | None
) -> list[tuple[str, str]]:
    """Return `(label, formula)` lines that derive the gain of `node_split`.

    If `node_split` is None, return only the line for the impurity of the node.
    """
    criterion = explanation.node_split_config.criterion
    use_entropy = criterion is not Criterion.GINI
    label_pattern = _("Entropy of {group}") if use_entropy else _("Gini of {group}")
    if node_split is None:
        node_counts = explanation.split_finder.count_classes(explanation.row_indices)
        return [
            (
                label_pattern.format(group=format_row_count(int(node_counts.sum()))),
                _format_impurity(node_counts, use_entropy),
            )
        ]
    branch_counts, excluded_count = explanation.split_finder.count_branch_classes(
        node_split, explanation.row_indices
    )
    node_counts, branch_sizes = branch_counts.sum(axis=0), branch_counts.sum(axis=1)
    included_count, scores = (
        node_counts.sum(),
        explanation.split_finder.score_split(node_split, explanation.row_indices),
    )
    lines = [
        (
            label_pattern.format(group=format_row_count(int(included_count))),
            _format_impurity(node_counts, use_entropy),
        )
    ]
    conditions = build_branch_conditions(node_split, explanation.annotated_tree.dataset.features)
    nonempty_branches = [branch for branch in range(len(branch_sizes)) if branch_sizes[branch]]
    lines += [
        (
            label_pattern.format(group=f"“{conditions[branch].format_label(max_categories=2)}”"),
            _format_impurity(branch_counts[branch], use_entropy),
        )
        for branch in nonempty_branches[:MAX_TERM_COUNT]
    ]
    terms = [
        f"{_format_fraction(branch_sizes[branch], included_count)}"
        f" × {format_fixed(compute_impurity(branch_counts[branch], use_entropy))}"
        for branch in nonempty_branches
    ]
    node_impurity = format_fixed(compute_impurity(node_counts, use_entropy))
    gain_formula = f"{node_impurity} − ({' + '.join(_truncate_terms(terms))})"
    if excluded_count:
        included_fraction = _format_fraction(included_count, included_count + excluded_count)
        gain_formula = f"{included_fraction} × ({gain_formula})"
    gain_criterion = Criterion.GAIN if use_entropy else Criterion.GINI
    lines.append(
        (
            gain_criterion.get_label(),
            f"{gain_formula} = {format_fixed(scores.get_score(gain_criterion))}",
        )
    )
    if criterion is Criterion.GAIN_RATIO:
        ratio_values = (
            scores.information_gain,
            scores.split_information,
            scores.get_score(criterion),
        )
        ratio_formula = "{} ÷ {} = {}".format(*map(format_fixed, ratio_values))
        information_formula = _format_impurity_formula(
            [*branch_sizes, excluded_count], scores.split_information, use_entropy=True
        )
        lines += [
            (_("Split information"), information_formula),
            (criterion.get_label(), ratio_formula),
        ]
    return lines


def format_competing_splits(explanation: SplitExplanation) -> str:
    """Return the features and scores of the best candidates on one line, for a compact layout."""
    criterion = explanation.node_split_config.criterion
    return "  ·  ".join(
        f"{explanation.annotated_tree.dataset.features[candidate.node_split.feature_index].name}"
        f" {format_fixed(candidate.scores.get_score(criterion))}"
        for candidate in explanation.candidates[:MAX_TERM_COUNT]
    )


def _format_impurity(counts: FloatArray, use_entropy: bool) -> str:
    return _format_impurity_formula(
        sorted(counts.tolist(), reverse=True), compute_impurity(counts, use_entropy), use_entropy
    )


def _format_impurity_formula(counts: list[float], value: float, use_entropy: bool) -> str:
    fractions = [_format_fraction(count, sum(counts)) for count in counts if count]
    terms = [
        f"{fraction} × log₂({fraction})" if use_entropy else f"({fraction})²"
        for fraction in fractions
    ]
    term_text = " − ".join(_truncate_terms(terms))
    return f"{'' if use_entropy else '1 '}− {term_text} = {format_fixed(value)}"


def _format_fraction(numerator: float, denominator: float) -> str:
    return f"{format_count(numerator)}/{format_count(denominator)}"


def _truncate_terms(terms: list[str]) -> list[str]:
    return terms if len(terms) <= MAX_TERM_COUNT else [*terms[:MAX_TERM_COUNT], "…"]
