import re
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import UserError
from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.inspection.conditions import FeatureCondition
from core.inspection.node_histogram import NumericHistogram, build_histogram
from core.inspection.node_labels import format_branch_label
from core.inspection.rule_list import RuleFilter, RuleList
from core.inspection.rules import describe_decision_path
from core.inspection.split_candidates import SplitExplanation
from core.io.loader import build_table_from_columns
from core.io.reparse import reparse_table
from core.models.tree.criteria import Criterion
from core.models.tree.splitter import NodeSplit, NodeSplitConfig
from core.preprocessing.features import build_feature_matrix
from core.project.tree_edit_operations import apply_tree_edit
from core.project.tree_operations import build_project_tree, extract_project_rules
from core.training.config import BalancingMethod
from tests.factories import make_customers, make_project

TOWNS = [f"town{index}" for index in range(14)]
FEATURE_NAMES = ["age", "spend", "plan", "noise", "town"]


@cache
def get_project(model="tree", class_count=2, balancing=BalancingMethod.NONE):
    columns = make_customers(240, class_count)
    columns["town"] = np.random.default_rng(1).choice(TOWNS, 240).astype(object)
    columns["noise"] = columns["noise"] * 1e-7
    columns["spend"] = (columns["spend"] * 1000).round()
    return make_project(columns, model, balancing=balancing).train_models()


def satisfies_condition(condition, row, known_categories):
    """Return whether `row` satisfies `condition`, evaluated from its displayed text alone."""
    includes_missing, condition = (
        condition.endswith(" (or blank)"),
        condition.removesuffix(" (or blank)"),
    )
    name = next(feature_name for feature_name in FEATURE_NAMES if feature_name in condition.split())
    value = row[name]
    if value is None or (name in known_categories and value not in known_categories[name]):
        return includes_missing or condition == f"{name} is blank"
    if condition in (f"{name} is blank", f"{name} is not blank"):
        return "not" in condition
    if match := re.fullmatch(r"\w+ is (anything but )?(.*)", condition):
        return (value in re.split(", | or ", match[2])) != bool(match[1])
    match = re.fullmatch(
        r"(?:(\S+) < )?[a-z]+(?: > (\S+))?(?: ≤ (\S+))?", condition.replace(",", "")
    )
    return float(match[1] or match[2] or "-inf") < value <= float(match[3] or "inf")


def make_new_columns(project, seed):
    """Return 60 rows with missing values, unseen categories and values at or next to thresholds."""
    rng, tree, columns = np.random.default_rng(seed), build_project_tree(project).tree, {}
    for feature_index, feature in enumerate(project.dataset.features):
        thresholds = tree.nodes["cut"][tree.nodes["column"] == feature_index]
        thresholds = thresholds[np.isfinite(thresholds)]
        observed_values = project.dataset.x[:12, feature_index]
        numbers = [
            *thresholds,
            *np.nextafter(thresholds, np.inf),
            *observed_values[~np.isnan(observed_values)],
            -1e9,
            1e9,
        ]
        candidates = (
            [*feature.labels, "new"] if feature.labels else [float(value) for value in numbers]
        )
        sampled_indices = rng.integers(len(candidates), size=60)
        columns[feature.name] = [
            None if rng.random() < 0.2 else candidates[index] for index in sampled_indices
        ]
    return columns


def encode_columns(project, columns):
    def encode_value(feature, value):
        if feature.labels:
            return feature.labels.index(value) if value in feature.labels else np.nan
        return np.nan if value is None else value

    features = project.dataset.features
    return np.array(
        [[encode_value(feature, value) for value in columns[feature.name]] for feature in features]
    ).T


def apply_random_edit(project, edit_type, split_config, rng):
    annotated_tree = build_project_tree(project)
    node = int(rng.integers(len(annotated_tree.class_counts)))
    explanation, current_split = (
        SplitExplanation(annotated_tree, node, split_config),
        annotated_tree.get_node_split(node),
    )
    if edit_type == "prune":
        return apply_tree_edit(
            project, annotated_tree, split_config, lambda editor: editor.prune_node(node)
        )
    if edit_type == "ask" and explanation.candidates:
        node_split = explanation.candidates[rng.integers(len(explanation.candidates))].node_split
        return apply_tree_edit(
            project,
            annotated_tree,
            split_config,
            lambda editor: editor.replace_split(node, node_split),
        )
    if edit_type == "adjust" and current_split:
        dataset, branch = project.dataset, int(rng.integers(current_split.branch_count + 1))
        histogram = build_histogram(
            dataset.features[current_split.feature_index],
            explanation.get_feature_values(current_split.feature_index),
            dataset.y[explanation.row_indices],
            3,
        )
        if not isinstance(histogram, NumericHistogram):
            node_split = histogram.move_category(
                current_split, rng.choice(histogram.category_codes), branch
            )
        elif histogram.can_split:
            node_split = replace(
                current_split,
                threshold=histogram.find_threshold_at(rng.random(), 0.01),
                missing_branch=branch % 2,
            )
        else:
            return project
        return apply_tree_edit(
            project,
            annotated_tree,
            split_config,
            lambda editor: editor.adjust_split(node, node_split),
        )
    return apply_tree_edit(
        project,
        annotated_tree,
        split_config,
        lambda editor: editor.grow_subtree(node, int(rng.integers(1, 4))),
    )


@given(
    st.sampled_from([("tree", 2), ("id3", 2), ("c45", 3), ("tree", 2, BalancingMethod.WEIGHTS)]),
    st.lists(
        st.tuples(
            st.sampled_from(["prune", "ask", "adjust", "adjust", "grow"]),
            st.builds(
                NodeSplitConfig, st.sampled_from(list(Criterion)), st.booleans(), st.integers(1, 5)
            ),
        ),
        max_size=8,
    ),
    st.integers(0, 999),
)
def test_displayed_rules_reproduce_the_predictions_after_any_edits(project_args, edits, seed):
    project, rng = get_project(*project_args), np.random.default_rng(seed)
    for edit_type, split_config in edits:
        with suppress(UserError):
            project = apply_random_edit(project, edit_type, split_config, rng)
    rules, dataset = extract_project_rules(project)[1], project.dataset
    known_categories = {
        feature.name: feature.labels for feature in dataset.features if feature.labels
    }
    rule_conditions = [
        [] if not rule.conditions else rule.format_text().split(" and ") for rule in rules
    ]
    columns = make_new_columns(project, seed)
    probabilities = project.result.model.predict_proba(encode_columns(project, columns))
    for row_index, predicted_class in enumerate(project.decision_rule.predict(probabilities)):
        row = {name: values[row_index] for name, values in columns.items()}
        pairs = zip(rules, rule_conditions, strict=True)
        (matching_rule,) = (
            rule
            for rule, conditions in pairs
            if all(
                satisfies_condition(condition, row, known_categories) for condition in conditions
            )
        )
        assert matching_rule.predicted_label == dataset.classes[predicted_class]
        assert matching_rule.probability == pytest.approx(
            probabilities[row_index, dataset.classes.index(matching_rule.focus_label)]
        )
    assert sum(rule.row_count for rule in rules) == len(project.required_run.split.train_indices)


def make_edited_project(*node_splits):
    """Return a project that applies each of `node_splits` in branch 1 of the previous split."""
    project = get_project()
    for depth, node_split in enumerate(node_splits):
        annotated_tree = build_project_tree(project)
        node = annotated_tree.find_node((1,) * depth)
        project = apply_tree_edit(
            project,
            annotated_tree,
            NodeSplitConfig(),
            lambda editor, node=node, node_split=node_split: editor.replace_split(node, node_split),
        )
    return project


def test_conditions_on_one_feature_merge_and_include_the_missing_branch():
    project = make_edited_project(NodeSplit(0, 30, 1), NodeSplit(0, 45, 0))
    texts = [rule.format_text() for rule in extract_project_rules(project)[1]]
    assert texts == ["age ≤ 30", "30 < age ≤ 45 (or blank)", "age > 45"]


def test_rule_row_count_rate_and_lift_match_a_direct_computation():
    project = make_edited_project(NodeSplit(0, 60, 0))
    train_indices = project.required_run.split.train_indices
    is_over_60, is_positive = (
        project.dataset.x[train_indices, 0] > 60,
        project.dataset.y[train_indices] == project.dataset.positive_class,
    )
    rule = extract_project_rules(project)[1][1]
    assert (rule.row_count, rule.positive_count, rule.test_row_count) == (
        is_over_60.sum(),
        is_positive[is_over_60].sum(),
        None,
    )
    assert (rule.rate, rule.lift) == pytest.approx(
        (is_positive[is_over_60].mean(), is_positive[is_over_60].mean() / is_positive.mean())
    )
    test_indices = project.required_run.split.test_indices
    is_over_60 = project.dataset.x[test_indices, 0] > 60
    test_rule = extract_project_rules(project.open_test_set())[1][1]
    expected = (
        project.dataset.y[test_indices][is_over_60] == project.dataset.positive_class
    ).mean()
    assert (test_rule.row_count, test_rule.test_row_count, test_rule.test_rate) == (
        rule.row_count,
        is_over_60.sum(),
        expected,
    )


def test_predicted_labels_follow_the_project_threshold():
    project = make_edited_project(NodeSplit(0, 60, 0))
    for threshold, expected_labels in (
        (0.001, ["c1", "c1"]),
        (0.3, ["c0", "c1"]),
        (0.99, ["c0", "c0"]),
    ):
        updated_project = replace(
            project, policy=DecisionPolicy(ThresholdStrategy.MANUAL, manual_threshold=threshold)
        )
        assert [
            rule.predicted_label for rule in extract_project_rules(updated_project)[1]
        ] == expected_labels


def test_branch_label_omits_categories_excluded_by_an_ancestor():
    root_split = NodeSplit.from_groups(2, np.array([0, 1, 1, 1]), 0)
    annotated_tree = build_project_tree(
        make_edited_project(root_split, NodeSplit.from_groups(2, np.array([0, 0, 1, 1]), 0))
    )
    assert format_branch_label(annotated_tree, annotated_tree.find_node((0,)), 3) == (
        "basic",
        "or blank",
    )
    assert format_branch_label(annotated_tree, annotated_tree.find_node((1, 0)), 3) == ("plus", "")
    assert format_branch_label(annotated_tree, annotated_tree.find_node((1, 1)), 1) == ("pro", "+1")


def test_category_that_resembles_a_list_or_a_missing_value_is_quoted():
    feature = replace(get_project().dataset.features[2], labels=("rent or buy", "blank", "own"))
    text = FeatureCondition(2, feature, category_codes=frozenset({0, 1})).format_text()
    assert text == "plan is “rent or buy” or “blank”"


def test_decision_path_includes_the_row_values():
    project = make_edited_project(NodeSplit(0, 30, 1), NodeSplit(1, 50_000, 0))
    features = project.dataset.features
    table = build_table_from_columns(
        {"age": [41], "spend": [None], "plan": ["pro"], "noise": [0], "town": ["x"]}
    )
    x = build_feature_matrix(
        features,
        reparse_table(table, {feature.name: feature.sources[0].parse_spec for feature in features}),
    )
    annotated_tree = build_project_tree(project)
    assert describe_decision_path(annotated_tree, x[0]) == (
        annotated_tree.find_node((1, 0)),
        ["age is 41 (> 30)", "spend is blank, which goes with “≤ 50,000”"],
    )


def test_rules_are_filtered_by_text_label_row_count_rate_and_lift():
    rule_list = RuleList.from_rules(
        *extract_project_rules(make_edited_project(NodeSplit(0, 20, 1), NodeSplit(0, 60, 0)))
    )

    def filter_numbers(**filter_fields):
        return {
            rule_list.rules[index].number
            for index in rule_list.filter_rules(RuleFilter(**filter_fields))
        }

    assert (
        filter_numbers() == {1, 2, 3}
        and rule_list.rules[-1].has_low_support
        and rule_list.rules[-1].number == 1
    )
    assert (
        filter_numbers(text="AGE >")
        == filter_numbers(predicted_label="c1")
        == filter_numbers(min_lift=1.5)
        == {3}
    )
    assert filter_numbers(min_row_count=30) == {2, 3} and filter_numbers(min_rate=0.99) == set()
