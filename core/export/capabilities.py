"""Checks of whether an export format supports a model.

Each check returns the user-facing reason that the model is unsupported, or None.
"""

from collections.abc import Callable
from typing import NamedTuple

from core.evaluation.decision_rule import DecisionRule
from core.formatting import format_count
from core.i18n import _
from core.models.link import LinkFunction
from core.models.model import Model
from core.models.model_expressions import LinearSum, ModelExpression, SumBackend, TreeSum
from core.models.tree.ensemble import TreeEnsemble
from core.persistence.project_file import get_model_only_error


class ExportSpec(NamedTuple):
    """The properties of a model that the capability checks need."""

    model: Model
    feature_count: int
    class_count: int
    decision_rule: DecisionRule


CapabilityCheck = Callable[[ExportSpec], str | None]

MAX_TREE_DEPTH = 150
MAX_SQL_LEAVES = 50_000
MAX_EXCEL_LEAVES = 5_000
MAX_COLUMN_COUNT = 500
"""PostgreSQL allows 1,664 columns per step, and parsing a number from text needs three at once."""


def check_python_support(spec: ExportSpec) -> str | None:
    """Return why the model cannot be exported as Python, or None if it can."""
    model = spec.model
    return _check_tree_depth(model.tree) if model.tree else None


def check_sql_support(spec: ExportSpec) -> str | None:
    """Return why the model cannot be exported as SQL, or None if it can."""
    return _SqlSupportChecker(spec).visit(spec.model.raw_model.to_expression())


class _SqlSupportChecker(SumBackend[str | None]):
    """Returns the reason why SQL cannot express a node, or None if it can."""

    def __init__(self, spec: ExportSpec) -> None:
        self._spec = spec

    def visit_tree_sum(self, node: TreeSum) -> str | None:
        trees = node.trees
        if trees.get_single_tree() is None and trees.link is not LinkFunction.LOG_ODDS:
            return self.visit_unsupported(node)
        return _check_tree_size(trees, MAX_SQL_LEAVES) or _check_column_count(
            len(trees.get_used_features())
        )

    def visit_linear_sum(self, node: LinearSum) -> str | None:
        return _check_column_count(self._spec.feature_count)

    def visit_unsupported(self, node: ModelExpression) -> str:
        return _("SQL takes a tree, a logistic model or boosting. Export this model as Python.")


def check_excel_support(spec: ExportSpec) -> str | None:
    """Return why the model cannot be exported as an Excel workbook, or None if it can."""
    model = spec.model
    if model.tree:
        return _check_tree_size(model.tree, MAX_EXCEL_LEAVES)
    if model.raw_model.to_expression().get_linear_sum() is not None:
        return _check_column_count(spec.feature_count)
    return _("A workbook takes a tree or a logistic model. Use “Score a file” for this one.")


def check_joblib_support(spec: ExportSpec) -> str | None:
    """Return why the model cannot be exported as a scikit-learn pipeline, or None if it can."""
    model = spec.model
    if model.tree and (model.tree.nodes["branches"] > 2).any():
        return _("scikit-learn has no tree with more than two branches. Export it as Python.")
    if spec.class_count > 2 and spec.decision_rule != DecisionRule(
        spec.decision_rule.positive_class
    ):
        return _(
            "With more than two classes, scikit-learn can only give the likeliest answer. Choose"
            " that on the Threshold tab, or export the model as Python."
        )
    return None


def check_model_only_support(spec: ExportSpec) -> str | None:
    """Return why the model cannot be saved as a model-only file, or None if it can."""
    return get_model_only_error(spec.model)


def _check_tree_size(trees: TreeEnsemble, max_leaf_count: int) -> str | None:
    if trees.leaf_count <= max_leaf_count:
        return _check_tree_depth(trees)
    message = _("This model has {leaves} leaves, and this form takes {most}. Export it as Python.")
    return message.format(leaves=format_count(trees.leaf_count), most=format_count(max_leaf_count))


def _check_tree_depth(trees: TreeEnsemble) -> str | None:
    if len(trees.get_nodes_by_depth()) <= MAX_TREE_DEPTH + 1:
        return None
    message = _("A tree of more than {most} levels cannot be written out. Limit its levels.")
    return message.format(most=format_count(MAX_TREE_DEPTH))


def _check_column_count(column_count: int) -> str | None:
    if column_count <= MAX_COLUMN_COUNT:
        return None
    message = _(
        "This model uses {columns} columns, and this form takes {most}. Export it as Python."
    )
    return message.format(columns=format_count(column_count), most=format_count(MAX_COLUMN_COUNT))
