"""Test tree edits, surrogates, complexity curves, decision regions and split calculations."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from core.data_checks.runner import make_default_recipe
from core.errors import UserError
from core.inspection.annotated_tree import TreeRole, count_member_trees
from core.inspection.complexity_curve import PruningMethod, compute_complexity_curve
from core.inspection.decision_regions import compute_decision_regions
from core.inspection.node_histogram import build_histogram
from core.inspection.split_calculation import format_split_calculation
from core.inspection.split_candidates import SplitExplanation
from core.inspection.tree_text import describe_provenance, describe_rate, format_tree_headline
from core.io.loader import build_table_from_columns
from core.learners.base import SearchBudget
from core.models.tree.criteria import Criterion
from core.models.tree.splitter import NodeSplit, NodeSplitConfig
from core.project.project import Project
from core.project.tree_edit_operations import apply_tree_edit
from core.project.tree_operations import (
    build_project_tree,
    extract_project_rules,
    find_trained_tree,
    get_node_split_config,
)
from core.splitting.split_config import DataSplitConfig
from core.training.config import TrainingConfig
from tests import inspection_factories
from tests.factories import make_customers, make_project
from tests.inspection_factories import get_weather_project


@cache
def get_project():
    return (
        make_project(make_customers(500), "tree", "forest", "boosting")
        .train_models()
        .select_model("tree")
    )


def edit_tree(project, edit):
    return apply_tree_edit(project, build_project_tree(project), NodeSplitConfig(), edit)


def test_an_edited_tree_is_a_model_that_is_not_ranked():
    project = edit_tree(get_project(), lambda editor: editor.replace_split(0, NodeSplit(0, 50, 0)))
    train_indices = project.required_run.split.train_indices
    is_young = project.dataset.x[train_indices, 0] <= 50
    probabilities = project.result.model.predict_proba(project.dataset.x[train_indices])[:, 1]
    assert probabilities[is_young] == pytest.approx(
        project.dataset.y[train_indices][is_young].mean()
    )
    assert (
        not project.result.is_ranked
        and project.required_run.recommended_name != project.result.name
    )
    assert "not cross-validated" in describe_provenance(build_project_tree(project))


def test_adjusted_threshold_keeps_descendant_splits_and_drops_degenerate_ones():
    project = edit_tree(get_project(), lambda editor: editor.replace_split(0, NodeSplit(0, 50, 0)))
    project = edit_tree(project, lambda editor: editor.replace_split(1, NodeSplit(0, 30, 0)))
    project = edit_tree(project, lambda editor: editor.replace_split(3, NodeSplit(1, 80, 1)))
    project = edit_tree(project, lambda editor: editor.adjust_split(0, NodeSplit(0, 25, 1)))
    assert [rule.format_text() for rule in extract_project_rules(project)[1]] == [
        "age ≤ 25 and spend ≤ 80",
        "age ≤ 25 and spend > 80 (or blank)",
        "age > 25 (or blank)",
    ]


def test_degenerate_split_is_rejected():
    with pytest.raises(UserError, match="same branch"):
        edit_tree(get_project(), lambda editor: editor.adjust_split(0, NodeSplit(0, 500, 0)))


def test_tree_refitted_on_test_rows_cannot_be_edited():
    with pytest.raises(UserError, match="final test"):
        edit_tree(
            get_project().open_test_set().refit_on_all_rows(), lambda editor: editor.prune_node(0)
        )


def test_growing_one_split_at_a_time_gives_the_id3_tree():
    project, split_config = (
        edit_tree(get_weather_project(), lambda editor: editor.prune_node(0)),
        get_node_split_config(get_weather_project()),
    )

    def grow_next_leaf(editor):
        return editor.grow_subtree(editor.find_next_splittable_leaf(), 1)

    for _split in range(3):
        project = apply_tree_edit(
            project, build_project_tree(project), split_config, grow_next_leaf
        )
    expected = [rule.format_text() for rule in extract_project_rules(get_weather_project())[1]]
    assert [rule.format_text() for rule in extract_project_rules(project)[1]] == expected
    with pytest.raises(UserError, match="complete"):
        apply_tree_edit(project, build_project_tree(project), split_config, grow_next_leaf)


def test_tree_analysis_does_not_depend_on_test_rows():
    def collect_outputs(project):
        annotated_tree, run = build_project_tree(project), project.required_run
        explanation = SplitExplanation(annotated_tree, 0, NodeSplitConfig(has_multiway_splits=True))
        curve = compute_complexity_curve(run, run["tree"], PruningMethod.COST_COMPLEXITY)
        grown_project = edit_tree(project, lambda editor: editor.grow_subtree(0, 2))
        return (
            format_tree_headline(annotated_tree),
            [(candidate.label, candidate.scores) for candidate in explanation.candidates],
            curve.validation_scores.tolist(),
            [rule.format_text() for rule in extract_project_rules(grown_project)[1]],
            build_project_tree(project.select_model("forest")).agreement,
        )

    project = (
        make_project(make_customers(200), "tree", "forest").train_models().select_model("tree")
    )
    corrupted_project = (
        make_project(make_customers(200), "tree", "forest").train_models().select_model("tree")
    )
    test_indices = corrupted_project.required_run.split.test_indices
    corrupted_project.dataset.x[test_indices], corrupted_project.dataset.y[test_indices] = (
        0,
        1 - corrupted_project.dataset.y[test_indices],
    )
    assert collect_outputs(corrupted_project) == collect_outputs(project)


def test_surrogate_reports_its_agreement_with_the_model():
    project = get_project().select_model("forest")
    annotated_tree, x = build_project_tree(project), project.dataset.x[project.result.train_indices]
    surrogate_predictions, model_predictions = (
        project.decision_rule.predict(model.predict_proba(x))
        for model in (annotated_tree.model, project.result.model)
    )
    assert annotated_tree.role is TreeRole.SURROGATE and annotated_tree.tree.leaf_count <= 32
    assert (
        annotated_tree.agreement.match_count
        == (surrogate_predictions == model_predictions).sum()
        > 0.85 * len(x)
    )
    assert f"{annotated_tree.agreement.match_count} of 400 training rows" in describe_provenance(
        annotated_tree
    )
    assert "of 100 final test rows" in describe_provenance(
        build_project_tree(project.open_test_set())
    )


def train_and_build_tree(columns, model):
    table = build_table_from_columns(columns)
    training_config = TrainingConfig(
        model_names=(model,), search_budget=SearchBudget.QUICK, is_nested=False
    )
    project = Project(
        table, make_default_recipe(table, "y"), DataSplitConfig(fold_count=2), training_config
    ).train_models()
    return project, build_project_tree(project)


@pytest.mark.parametrize(("town_effect", "expects_split"), [(0, False), (3, True)])
def test_surrogate_splits_on_a_high_cardinality_feature_only_if_it_is_informative(
    town_effect, expects_split
):
    rng = np.random.default_rng(0)
    age, town = rng.normal(size=900), rng.integers(0, 70, 900)
    y = 2 * age + town_effect * (-1) ** town + rng.logistic(size=900) > 0
    _project, annotated_tree = train_and_build_tree(
        {"age": age, "town": [f"t{index}" for index in town], "y": y}, "forest"
    )
    assert (1 in annotated_tree.tree.nodes["column"]) is expects_split


def test_surrogate_reports_its_agreement_on_rare_positive_predictions():
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.normal(size=(4, 900))
    project, annotated_tree = train_and_build_tree(
        {"a": a, "b": b, "c": c, "y": a + b + c + noise > 3}, "logistic"
    )
    x, threshold = project.dataset.x[project.result.train_indices], project.decision_rule.threshold
    model_predictions, surrogate_predictions = (
        model.predict_proba(x)[:, 1] >= threshold
        for model in (project.result.model, annotated_tree.model)
    )
    positive_count = model_predictions.sum()
    match_count = (model_predictions & surrogate_predictions).sum()
    expected = f"Of the {positive_count} that the model flags, it flags {match_count}."
    assert describe_provenance(annotated_tree).endswith(expected)


def test_numeric_class_label_is_quoted_before_its_rate():
    _project, annotated_tree = train_and_build_tree(
        {"a": [0, 0, 1, 1, 2] * 20, "y": [0, 0, 0, 1, 1] * 20}, "tree"
    )
    assert "are “1”: 40%" in describe_rate(annotated_tree, 0)


def test_low_support_node_is_not_the_headline():
    a, y = [0] * 400 + [1] * 200 + [2] * 12, [0, 0, 0, 1] * 100 + [0, 1] * 100 + [1] * 12
    _project, annotated_tree = train_and_build_tree({"a": a, "y": y}, "logistic")
    assert (
        annotated_tree.row_counts.min()
        < 30
        <= annotated_tree.row_counts[annotated_tree.headline_node]
        < annotated_tree.row_counts[0]
    )


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_member_trees_sum_to_the_raw_prediction(name):
    project = get_project().select_model(name)
    model, x = project.result.model, project.dataset.x[:20]
    total = sum(
        build_project_tree(project, member_index).model.predict_raw(x)
        for member_index in range(count_member_trees(model))
    )
    assert model.raw_model.base_score + model.raw_model.scale * total == pytest.approx(
        model.predict_raw(x)
    )


def test_depth_curve_scores_match_sklearn_on_the_same_folds():
    columns = {
        name: values
        for name, values in make_customers(500, has_missing=False).items()
        if name in ("age", "outcome")
    }
    project = make_project(columns).train_models()
    run, x, y = project.required_run, project.dataset.x, project.dataset.y
    curve = compute_complexity_curve(run, None, PruningMethod.DEPTH)
    for depth in (1, 2):
        probabilities = [
            DecisionTreeClassifier(max_depth=depth)
            .fit(x[fold.train_indices], y[fold.train_indices])
            .predict_proba(x[fold.validation_indices])
            for fold in run.split.folds
        ]
        pairs = zip(run.split.folds, probabilities, strict=True)
        assert curve.validation_scores[depth] == pytest.approx(
            np.mean(
                [roc_auc_score(y[fold.validation_indices], scores[:, 1]) for fold, scores in pairs]
            )
        )


def test_training_score_rises_with_depth_while_validation_score_peaks():
    curve = compute_complexity_curve(
        get_project().required_run, find_trained_tree(get_project()), PruningMethod.DEPTH
    )
    assert (np.diff(curve.training_scores) >= -1e-9).all() and curve.training_scores[-1] == 1
    assert 0 < curve.best_step < len(curve.limits) - 1
    assert curve.describe_step(len(curve.limits) - 1).startswith("Overfitting")
    assert curve.describe_step(0).startswith("Too simple")


def test_pruning_steps_range_from_the_root_to_the_full_tree():
    curve = compute_complexity_curve(
        get_project().required_run, find_trained_tree(get_project()), PruningMethod.COST_COMPLEXITY
    )
    assert curve.leaf_counts[0] == 1 and (np.diff(curve.leaf_counts) > 0).all()
    assert curve.leaf_counts[-1] == curve.full_tree.leaf_count


def test_each_row_lies_in_the_region_of_its_leaf():
    project = edit_tree(
        get_project(), lambda editor: editor.replace_split(0, NodeSplit(0, 50.5, 0))
    )
    plan_split = NodeSplit.from_groups(2, np.array([0, 1, 0, 1]), 0)
    annotated_tree = build_project_tree(
        edit_tree(project, lambda editor: editor.replace_split(2, plan_split))
    )
    regions = compute_decision_regions(annotated_tree, 2, (0, 2))
    is_plotted = ~np.isnan(annotated_tree.dataset.x[annotated_tree.predictions.row_indices, 2])
    assert [
        regions.find_node_at(*point) for point in regions.points
    ] == annotated_tree.leaf_indices[is_plotted].tolist()
    assert regions.is_in_node.tolist() == (regions.points[:, 0] > 50.5).tolist()


def test_dragged_threshold_is_rounded_and_leaves_rows_on_both_sides():
    values = np.array([1.13, 2.57, 2.61, 14.2, 31.9, np.nan])
    histogram = build_histogram(
        get_project().dataset.features[1], values, np.array([0, 0, 1, 1, 1, 0]), 2
    )
    assert [histogram.find_threshold_at(fraction, 0.003) for fraction in (-1, 0.2, 0.6, 2)] == [
        2,
        10,
        20,
        20,
    ]
    assert (
        histogram.step_threshold(2, 1),
        histogram.step_threshold(10, -1),
        histogram.step_threshold(20, 1),
    ) == (2.6, 2.6, 20)
    assert histogram.compute_branch_counts(NodeSplit(1, 10, 1)).tolist() == [[2, 1], [1, 2]]


def test_a_skewed_column_is_spread_over_its_bins():
    values = np.append(np.random.default_rng(0).lognormal(3, 2, 1000), [0, -5])
    histogram = build_histogram(get_project().dataset.features[1], values, np.zeros(1002, int), 2)
    assert (
        histogram.is_log_scaled and histogram.counts.sum() == 1002 and histogram.counts.max() < 250
    )
    assert histogram.find_threshold_at(histogram.get_axis_fraction(30), 0.003) == pytest.approx(
        30, abs=1
    )


def test_split_calculation_uses_the_node_counts():
    annotated_tree, split_config = (
        build_project_tree(get_weather_project()),
        get_node_split_config(get_weather_project()),
    )

    def format_calculation(criterion):
        return dict(
            format_split_calculation(
                SplitExplanation(annotated_tree, 0, replace(split_config, criterion=criterion)),
                annotated_tree.get_node_split(0),
            )
        )

    calculation = format_calculation(Criterion.GAIN_RATIO)
    assert calculation["Entropy of 14 rows"] == "− 9/14 × log₂(9/14) − 5/14 × log₂(5/14) = 0.940"
    assert (
        calculation["Information gain"]
        == "0.940 − (4/14 × 0.000 + 5/14 × 0.971 + 5/14 × 0.971) = 0.247"
    )
    assert calculation["Gain ratio"] == "0.247 ÷ 1.577 = 0.156"
    assert format_calculation(Criterion.GINI)["Gini of “sunny”"] == "1 − (3/5)² − (2/5)² = 0.480"


def test_surrogate_on_a_small_table_is_small_and_splits_no_pure_node():
    annotated_tree = build_project_tree(
        replace(
            get_weather_project(),
            training_config=TrainingConfig(("logistic",), search_budget=SearchBudget.QUICK),
        ).train_models()
    )
    assert annotated_tree.role is TreeRole.SURROGATE and 2 <= annotated_tree.tree.leaf_count <= 4
    assert (
        np.count_nonzero(annotated_tree.class_counts[~annotated_tree.tree.is_leaf], axis=1) == 2
    ).all()


def test_multiclass_surrogate_predicts_a_probability_per_class():
    annotated_tree = build_project_tree(
        inspection_factories.get_trained_project(3).select_model("logistic")
    )
    probabilities = annotated_tree.model.predict_proba(annotated_tree.dataset.x)
    assert probabilities.shape[1] == 3 and probabilities.sum(axis=1) == pytest.approx(1)


def test_headline_with_few_test_rows_gives_an_interval_instead_of_a_rate():
    annotated_tree = build_project_tree(get_project().open_test_set())
    counts, node = annotated_tree.class_counts.copy(), annotated_tree.headline_node
    counts[node] = 0, 7
    assert format_tree_headline(replace(annotated_tree, class_counts=counts)).endswith(
        ": 7 of only 7 (95% CI 65%–100%)."
    )
    counts[node] = 0, 0
    assert format_tree_headline(replace(annotated_tree, class_counts=counts)).endswith(
        "No final test row is like that."
    )
