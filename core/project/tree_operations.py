"""The tree and rules of a project's selected model, or of its surrogate."""

from core.inspection.annotated_tree import AnnotatedTree, build_annotated_tree
from core.inspection.rules import TreeRule, extract_rules
from core.learners.registry import LEARNERS
from core.models.tree.splitter import NodeSplitConfig
from core.progress import NULL_PROGRESS, Progress
from core.project.held_out import get_evidence
from core.project.project import Project
from core.training.results import EDITED, ModelResult

TREE_LEARNERS = tuple(name for name, learner in LEARNERS.items() if learner.grows_single_tree)


def build_project_tree(
    project: Project, member_index: int | None = None, progress: Progress = NULL_PROGRESS
) -> AnnotatedTree:
    """Return the tree annotated with the training rows, or with the test rows if selected."""
    return build_annotated_tree(
        project.final_model_predictions,
        project.result,
        project.decision_rule,
        get_evidence(project),
        member_index,
        progress,
    )


def get_training_tree(project: Project, progress: Progress = NULL_PROGRESS) -> AnnotatedTree:
    """Return the tree annotated with the training rows, whichever subset is selected."""
    return build_project_tree(project.with_test_selected(False), None, progress)


def extract_project_rules(
    project: Project, progress: Progress = NULL_PROGRESS
) -> tuple[AnnotatedTree, list[TreeRule]]:
    """Return the tree and its rules, with training counts and, once it is open, test set counts."""
    result = project.result
    annotated_tree = get_training_tree(project, progress.make_subrange(0, 0.5))
    test_predictions = result.test if project.is_test_open and len(result.test_indices) else None
    return annotated_tree, extract_rules(
        annotated_tree, test_predictions, progress.make_subrange(0.5, 1)
    )


def find_trained_tree(project: Project) -> ModelResult | None:
    """Return the selected result if it is a ranked single tree, or else the first such, or None."""
    candidates = (project.result, *project.required_run.results)
    return next(
        (
            result
            for result in candidates
            if result.learner_name in TREE_LEARNERS and result.is_ranked
        ),
        None,
    )


def get_node_split_config(project: Project) -> NodeSplitConfig:
    """Return the node split configuration of the selected tree, or the default for other models.

    An edited tree uses the configuration of the run's trained tree.
    """
    result = find_trained_tree(project) if project.result.learner_name == EDITED else project.result
    if result is None or result.learner_name not in TREE_LEARNERS:
        return NodeSplitConfig()
    return LEARNERS[result.learner_name].get_split_config(result.params)
