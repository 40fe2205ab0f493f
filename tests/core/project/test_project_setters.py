from dataclasses import replace

import pytest

from core.data_checks.runner import make_default_recipe
from core.evaluation.decision_rule import DecisionPolicy
from core.evaluation.metrics import Metric
from core.io.loader import build_table_from_columns
from core.project.project import Project
from core.training.config import Objective, TrainingConfig


@pytest.fixture(scope="module")
def project():
    table = build_table_from_columns({"x": list("pq" * 20), "y": list("aabb" * 10)})
    return Project(
        table,
        make_default_recipe(table, "y"),
        training_config=TrainingConfig(metric_override=Metric("recall")),
        policy=DecisionPolicy(positive_label="a", false_negative_cost=5),
    )


def test_equal_values_return_same_instance(project):
    assert project.with_table(project.table, replace(project.recipe)) is project
    assert project.with_split_config(replace(project.split_config)) is project
    assert project.with_training_config(replace(project.training_config)) is project
    assert project.with_policy(replace(project.policy)) is project
    assert project.with_test_selected(False) is project


def test_new_target_resets_policy(project):
    changed = project.with_new_target(make_default_recipe(project.table, "x"))
    assert changed.recipe.target_name == "x"
    assert changed.policy == DecisionPolicy()


def test_positive_class_clears_only_policy_override(project):
    changed = project.with_positive_class("b")
    assert changed.recipe.positive_label == "b"
    assert changed.policy == DecisionPolicy(false_negative_cost=5)


def test_objective_sets_threshold_strategy_and_clears_metric(project):
    changed = project.with_objective(Objective.HIGH_RECALL)
    assert changed.training_config == TrainingConfig(objective=Objective.HIGH_RECALL)
    assert changed.policy.strategy is Objective.HIGH_RECALL.threshold_strategy
