"""Writes a single tree as Python if statements whose leaves return calibrated probabilities."""

from core.export.context import format_single_line
from core.export.python.source import indent_lines, write_function, write_literal, write_sequence
from core.export.tree_conditions import (
    BranchCondition,
    BranchOperator,
    ConditionalNode,
    build_conditional,
)
from core.formatting import format_count
from core.i18n import _, ngettext
from core.prediction.predictor import Predictor

_MAX_INDENT_DEPTH = 30
_MAX_ELIF_COUNT = 50
"""Python's parser limits both the indentation depth and the length of an elif chain."""


def write_tree_functions(predictor: Predictor) -> list[str]:
    """Return the source of the tree's functions.

    The last is named tree. Any others are subtrees that would exceed `_MAX_INDENT_DEPTH`.
    """
    model, tree = predictor.model, predictor.model.tree
    assert tree is not None
    probabilities = model.compute_probabilities(tree.base_score + tree.scale * tree.values)
    functions: list[str] = []

    def write_subtree(conditional: ConditionalNode | int, depth: int) -> str:
        if isinstance(conditional, int):
            row_count = int(tree.sample_counts[conditional])
            comment = ngettext("{rows} row", "{rows} rows", row_count).format(
                rows=format_count(row_count)
            )
            leaf_probabilities = dict(
                zip(predictor.classes, probabilities[conditional].tolist(), strict=True)
            )
            return f"return {write_literal(leaf_probabilities)}  # {format_single_line(comment)}"
        if depth > _MAX_INDENT_DEPTH:
            body = write_subtree(conditional, 1)
            name = f"branch_{len(functions) + 1}"
            functions.append(
                write_function(f"{name}(row: dict) -> dict", _("A part of the tree."), body)
            )
            return f"return {name}(row)"
        lines = []
        for index, (condition, subtree) in enumerate(conditional.cases):
            keyword = "elif" if index and len(conditional.cases) <= _MAX_ELIF_COUNT else "if"
            condition_source = _write_condition(
                condition, predictor.features[condition.feature_index].name
            )
            lines += [
                f"{keyword} {condition_source}:",
                indent_lines(write_subtree(subtree, depth + 1)),
            ]
        return "\n".join(
            [*lines, "else:", indent_lines(write_subtree(conditional.default_leaf, depth + 1))]
        )

    summary = _("The chances for a cleaned row. A blank passes no test, so it goes on to “else”.")
    body = write_subtree(build_conditional(tree, predictor.features, 0), 1)
    return [*functions, write_function("tree(row: dict) -> dict", summary, body)]


def _write_condition(condition: BranchCondition, feature_name: str) -> str:
    value, labels = f"row[{write_literal(feature_name)}]", condition.labels
    if condition.operator is BranchOperator.NOT_MISSING:
        return f"not is_blank({value})"
    if condition.operator is not BranchOperator.IN:
        operator = "<=" if condition.operator is BranchOperator.LESS_EQUAL else ">"
        return f"{value} {operator} {write_literal(condition.threshold).removesuffix('.0')}"
    if len(labels) == 1:
        return f"{value} == {write_literal(labels[0])}"
    return f"{value} in {write_sequence('{', [write_literal(label) for label in labels], '}')}"
