"""The expected values are from Quinlan (1986, 1993) and Zhou (2016, chapter 4)."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from core.data_checks.runner import make_default_recipe
from core.evaluation.task_registry import get_task
from core.io.sample_registry import get_sample_dataset
from core.learners.id3_c45 import (
    C45Learner,
    Id3Learner,
    estimate_pessimistic_errors,
    prune_by_errors,
)
from core.learners.pruning import compute_ccp_mask, compute_pruning_path
from core.learners.training_data import TrainingData
from core.models.model import Model
from core.models.tree.builder import MAX_TREE_DEPTH, MutableNode, grow_tree
from core.models.tree.criteria import Criterion, SplitScores
from core.models.tree.splitter import NodeSplit, NodeSplitConfig, SplitFinder
from core.preprocessing.dataset import prepare_dataset
from core.preprocessing.features import Feature
from core.progress import NULL_PROGRESS
from tests.factories import make_customers, make_project

NUMERIC_FEATURE = Feature("number", ())


def make_categorical_feature(category_count):
    return Feature("category", (), labels=tuple(map(str, range(category_count))))


def load_sample_dataset(key):
    table = get_sample_dataset(key).load_table()
    return prepare_dataset(
        table, make_default_recipe(table, get_sample_dataset(key).target_name), get_task
    )


def fit_tree(learner, features, x, y):
    training_data = TrainingData(tuple(features), np.array(x, float), np.array(y), max(y) + 1)
    return next(learner.fit(training_data, [{}], NULL_PROGRESS))


def convert_to_nested_tuples(tree, dataset, node_index=0):
    if tree.is_leaf[node_index]:
        return dataset.classes[int(tree.values[node_index, 0] > 0.5)]
    node_split = NodeSplit.from_node(tree, node_index, dataset.features)
    feature = dataset.features[node_split.feature_index]
    first_child = tree.nodes["first"][node_index]
    branch_indices = node_split.find_branch_indices(np.arange(len(feature.labels), dtype=float))
    pairs = zip(feature.labels, branch_indices, strict=True)
    return feature.name, {
        label: convert_to_nested_tuples(tree, dataset, first_child + branch)
        for label, branch in pairs
    }


@pytest.mark.parametrize("learner", [Id3Learner(), C45Learner()])
def test_weather_tree_matches_quinlan(learner):
    weather = load_sample_dataset("weather")
    assert convert_to_nested_tuples(
        fit_tree(learner, weather.features, weather.x, weather.y), weather
    ) == (
        "outlook",
        {
            "sunny": ("humidity", {"high": "no", "normal": "yes"}),
            "overcast": "yes",
            "rain": ("windy", {"true": "no", "false": "yes"}),
        },
    )


def test_watermelon_tree_matches_zhou_including_its_empty_branch():
    watermelon = load_sample_dataset("watermelon")
    touch_subtree = ("触感", {"硬滑": "是", "软粘": "否"})
    color_subtree = ("色泽", {"青绿": "是", "乌黑": touch_subtree, "浅白": "是"})
    assert convert_to_nested_tuples(
        fit_tree(Id3Learner(), watermelon.features, watermelon.x, watermelon.y), watermelon
    ) == (
        "纹理",
        {
            "清晰": ("根蒂", {"蜷缩": "是", "稍蜷": color_subtree, "硬挺": "否"}),
            "稍糊": ("触感", {"硬滑": "否", "软粘": "是"}),
            "模糊": "否",
        },
    )


def test_outlook_split_scores_match_published_values():
    scores = SplitScores.from_counts(np.array([[2.0, 3], [4, 0], [3, 2]]))
    actual = [
        scores.information_gain,
        scores.split_information,
        scores.get_score(Criterion.GAIN_RATIO),
        scores.gini_gain,
    ]
    assert actual == pytest.approx([0.247, 1.577, 0.156, 0.116], abs=6e-4)


def test_missing_value_lowers_gain_and_raises_split_information_in_c45():
    x = np.array([[0.0] * 5 + [1] * 3 + [2] * 5 + [np.nan]]).T
    y = np.array([1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 1])
    split_finder = SplitFinder((make_categorical_feature(3),), x, y, 2, C45Learner.split_config)
    row_indices = np.arange(14)
    scores = split_finder.score_split(split_finder.find_best_split(row_indices), row_indices)
    assert (scores.information_gain, scores.split_information) == pytest.approx(
        (0.199, 1.809), abs=6e-4
    )


def test_missing_values_and_unseen_categories_follow_the_largest_branch():
    tree = fit_tree(
        Id3Learner(),
        [make_categorical_feature(4)],
        [[0], [1], [1], [1], [2], [2]],
        [0, 1, 1, 1, 0, 0],
    )
    assert Model(tree).predict_proba(np.array([[np.nan], [3.0]]))[:, 1].tolist() == [1, 1]


def test_threshold_is_the_midpoint_without_rounding_error():
    tree = fit_tree(
        Id3Learner(), [NUMERIC_FEATURE], [[0.243], [0.36], [0.403], [0.7]], [0, 0, 1, 1]
    )
    assert repr(float(tree.nodes["cut"][0])) == "0.3815"


def test_id3_learns_xor_although_the_root_split_has_no_gain():
    tree = fit_tree(
        Id3Learner(),
        [make_categorical_feature(2)] * 2,
        [[0, 0], [0, 1], [1, 0], [1, 1]],
        [0, 1, 1, 0],
    )
    assert tree.leaf_count == 4


def test_alternating_classes_stop_at_max_tree_depth():
    tree = fit_tree(Id3Learner(), [NUMERIC_FEATURE], np.arange(300)[:, None], np.arange(300) % 2)
    assert len(tree.get_nodes_by_depth()) == MAX_TREE_DEPTH + 1


def test_c45_skips_an_unbalanced_split_with_below_average_gain():
    y = np.repeat([0, 1], 20)
    unbalanced_column = np.arange(40) < 4
    balanced_column = np.array(
        [0] * 7 + [1] * 7 + [2] * 3 + [3] * 3 + [0] * 3 + [1] * 3 + [2] * 7 + [3] * 7
    )
    x = np.column_stack([unbalanced_column, balanced_column]).astype(float)
    features = (make_categorical_feature(2), make_categorical_feature(4))
    split_finder = SplitFinder(features, x, y, 2, C45Learner.split_config)
    row_indices = np.arange(40)
    unbalanced_scores, balanced_scores = (
        split_finder.score_split(split, row_indices)
        for split in split_finder.find_best_per_feature(row_indices)
    )
    assert unbalanced_scores.get_score(Criterion.GAIN_RATIO) > balanced_scores.get_score(
        Criterion.GAIN_RATIO
    )
    assert split_finder.find_best_split(row_indices).feature_index == 1


def test_published_subtree_of_6_9_and_1_rows_is_pruned_to_a_leaf():
    error_rates = [estimate_pessimistic_errors(row_count, 0) / row_count for row_count in (6, 9, 1)]
    assert error_rates == pytest.approx([0.206, 0.143, 0.750], abs=5e-4)
    x, y = np.repeat([0, 1, 2], [6, 9, 1])[:, None].astype(float), np.repeat([0, 1], [15, 1])
    split_finder = SplitFinder((make_categorical_feature(3),), x, y, 2, C45Learner.split_config)
    root = grow_tree(split_finder, np.arange(16))
    assert len(root.children) == 3
    assert prune_by_errors(root, split_finder, np.arange(16), NULL_PROGRESS) == pytest.approx(
        2.5, abs=0.06
    )
    assert root.split is None


def test_pruning_raises_the_largest_branch_over_an_uninformative_split():
    x = np.column_stack([np.arange(40) >= 38, np.arange(40) % 2]).astype(float)
    split_finder = SplitFinder(
        (NUMERIC_FEATURE, NUMERIC_FEATURE), x, np.arange(40) % 2, 2, C45Learner.split_config
    )
    root = MutableNode.from_split(NodeSplit(0, 0.5, 0))
    root.children[0] = MutableNode.from_split(NodeSplit(1, 0.5, 0))
    prune_by_errors(root, split_finder, np.arange(40), NULL_PROGRESS)
    assert root.split.feature_index == 1 and not any(child.split for child in root.children)


def test_c45_has_fewer_leaves_and_a_higher_score_than_id3():
    run = make_project(make_customers(500), "id3", "c45").train_models().required_run
    assert run["c45"].model.tree.leaf_count < run["id3"].model.tree.leaf_count / 2
    assert run["c45"].score > run["id3"].score > 0.6


@given(st.integers(0, 999), st.sampled_from(["gini", "entropy"]), st.integers(1, 6), st.booleans())
def test_best_split_gain_matches_sklearn(seed, criterion, min_samples_leaf, has_missing):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 12, (50, 3)).astype(float), rng.integers(0, 3, 50)
    x[rng.random(x.shape) < 0.2 * has_missing] = np.nan
    reference = DecisionTreeClassifier(
        criterion=criterion, max_depth=1, min_samples_leaf=min_samples_leaf
    )
    stump = reference.fit(x, y).tree_
    expected = stump.impurity[0] - stump.impurity[1:] @ stump.n_node_samples[1:] / 50
    split_config = NodeSplitConfig(
        Criterion.GINI if criterion == "gini" else Criterion.GAIN, min_samples_leaf=min_samples_leaf
    )
    split_finder = SplitFinder((NUMERIC_FEATURE,) * 3, x, y, 3, split_config)
    row_indices = np.arange(50)
    actual = split_finder.score_split(
        split_finder.find_best_split(row_indices), row_indices
    ).get_score(split_config.criterion)
    assert actual == pytest.approx(expected)


@given(st.integers(0, 999))
def test_categorical_split_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    codes, y = rng.integers(0, 6, 60), rng.integers(0, 3, 60)
    x = np.where(codes == 5, np.nan, codes)[:, None]

    def compute_weighted_gini(labels):
        return len(labels) - (np.bincount(labels) ** 2).sum() / max(len(labels), 1)

    masks = (
        np.isin(codes, subset) for size in (1, 2, 3) for subset in combinations(range(6), size)
    )
    expected = (
        max(
            compute_weighted_gini(y)
            - compute_weighted_gini(y[mask])
            - compute_weighted_gini(y[~mask])
            for mask in masks
        )
        / 60
    )
    split_finder = SplitFinder((make_categorical_feature(5),), x, y, 3, NodeSplitConfig())
    row_indices = np.arange(60)
    assert split_finder.score_split(
        split_finder.find_best_split(row_indices), row_indices
    ).gini_gain == pytest.approx(expected)


def test_high_cardinality_noise_is_not_selected_over_a_signal():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 400, 2000), rng.normal(size=2000)])
    y = (0.4 * x[:, 1] + rng.normal(size=2000) > 0).astype(int)
    split_finder = SplitFinder(
        (make_categorical_feature(400), NUMERIC_FEATURE), x, y, 2, NodeSplitConfig()
    )
    assert split_finder.find_best_split(np.arange(2000)).feature_index == 1


def test_pruning_path_matches_sklearn():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(300, 1))
    y = (x[:, 0] + rng.normal(size=300) > 0).astype(int)
    tree = fit_tree(Id3Learner(), [NUMERIC_FEATURE], x, y)
    reference_path = DecisionTreeClassifier(criterion="entropy").cost_complexity_pruning_path(x, y)
    alphas, leaf_counts = compute_pruning_path(tree)
    assert alphas == pytest.approx(np.unique(reference_path.ccp_alphas.round(12))[:0:-1])
    pruned_leaf_counts = [
        tree.prune_nodes(compute_ccp_mask(tree, alpha - 1e-10)).leaf_count for alpha in alphas
    ]
    assert pruned_leaf_counts == leaf_counts.tolist()
