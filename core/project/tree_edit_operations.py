"""Manual edits of the displayed tree. Each returns a project with the edited tree selected."""

from collections.abc import Callable

import numpy as np

from core.errors import UserError
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree, TreeRole
from core.models.model import Model
from core.models.tree.editor import TreeEditor
from core.models.tree.ensemble import TreeEnsemble
from core.models.tree.splitter import NodeSplitConfig, SplitFinder
from core.project.project import Project


def get_read_only_reason(annotated_tree: AnnotatedTree) -> str:
    """Return the reason why `annotated_tree` cannot be edited, or "" if it can."""
    if annotated_tree.role is TreeRole.MEMBER:
        return _("One tree of a larger model cannot be edited.")
    if annotated_tree.result.refit_source:
        return _("This model has learned from the final test, which could then not judge an edit.")
    return ""


def apply_tree_edit(
    project: Project,
    annotated_tree: AnnotatedTree,
    node_split_config: NodeSplitConfig,
    edit: Callable[[TreeEditor], TreeEnsemble],
) -> Project:
    """Apply `edit` to `annotated_tree`, and return the project with the result selected.

    The edit uses only the training rows, whichever subset is displayed. A read-only tree raises
    `UserError`.
    """
    if reason := get_read_only_reason(annotated_tree):
        raise UserError(reason)
    dataset, train_indices = project.dataset, project.required_run.split.train_indices
    x, y = np.ascontiguousarray(dataset.x[train_indices]), dataset.y[train_indices]
    editor = TreeEditor(
        annotated_tree.tree,
        SplitFinder(dataset.features, x, y, len(dataset.classes), node_split_config),
    )
    return project.with_edited_tree(Model(edit(editor)))
