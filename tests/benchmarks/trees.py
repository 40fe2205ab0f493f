"""Benchmarks of opening a 20,000-node tree and of editing a tree on 30,000 rows.

The scikit-learn baseline for opening only writes Graphviz source, without layout or rendering. The
baseline for an edit refits the tree.
"""

from dataclasses import replace

import numpy as np
from PySide6.QtGui import QImage, QPainter
from sklearn.tree import DecisionTreeClassifier, export_graphviz

from core.models.tree.splitter import NodeSplitConfig
from core.project.tree_edit_operations import apply_tree_edit
from core.project.tree_operations import build_project_tree
from gui import app, theme
from gui.tree.layout import ALL_LEVELS, ExpansionState
from gui.tree.renderer import TreeDisplayOptions, TreeRenderer
from tests.benchmarks.timing import compare_with_baseline, print_header
from tests.factories import make_project


def make_tree_project(row_count, feature_count, leaf_count):
    """Return a trained tree project, and a function that fits the baseline on the same rows."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, feature_count)).round(3)
    y = np.where(0.3 * x[:, 0] + rng.normal(size=row_count) > 0, "yes", "no")
    columns = {**{f"x{index}": x[:, index] for index in range(feature_count)}, "outcome": y}
    param_grids = {"tree": {"max_leaf_nodes": (leaf_count,), "min_samples_leaf": (1,)}}
    project = make_project(columns, param_grids=param_grids).train_models()
    train_indices = project.required_run.split.train_indices
    return project, lambda: DecisionTreeClassifier(max_leaf_nodes=leaf_count).fit(
        x[train_indices], y[train_indices]
    )


def render_tree(project):
    annotated_tree = build_project_tree(project).precompute_statistics()
    renderer = TreeRenderer(
        annotated_tree,
        ExpansionState(ALL_LEVELS).get_expanded_mask(annotated_tree),
        TreeDisplayOptions(),
        theme.LIGHT,
    )
    image = QImage(800, 500, QImage.Format.Format_RGB32)
    visible_rect = renderer.get_card_rect(0).adjusted(-320, 0, 320, 430)
    with QPainter(image) as painter:
        painter.translate(-visible_rect.topLeft())
        renderer.paint_tree(painter, visible_rect)


def benchmark_trees(_directory, _shape_names):
    app.start_offscreen()
    print_header("The tree studio")
    large_project, fit_baseline = make_tree_project(66_000, 5, 10_000)
    baseline_tree = fit_baseline()
    label = f"Opening {len(large_project.result.model.tree.nodes):,} nodes, all unfolded"
    compare_with_baseline(
        label,
        lambda: render_tree(large_project),
        lambda: export_graphviz(baseline_tree, filled=True),
    )
    small_project, fit_baseline = make_tree_project(37_500, 24, 32)
    annotated_tree = build_project_tree(small_project)
    moved_split = replace(annotated_tree.get_node_split(0), threshold=0.5)
    compare_with_baseline(
        "Moving the first cut on 30,000 rows",
        lambda: render_tree(
            apply_tree_edit(
                small_project,
                annotated_tree,
                NodeSplitConfig(),
                lambda editor: editor.adjust_split(0, moved_split),
            )
        ),
        fit_baseline,
    )
