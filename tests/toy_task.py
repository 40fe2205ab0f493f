"""A second `Task` that differs from classification throughout the interface."""

from dataclasses import replace

import numpy as np

from core.evaluation import task_registry
from core.evaluation.classification import ClassificationTask
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.metrics import Metric
from core.learners.registry import LEARNERS
from core.models.tree.ensemble import TreeEnsemble
from core.preprocessing.target_preprocessor import CLASSIFICATION, Strata
from tests.factories import make_customers, make_project

TARGET_NAME = "toy"
SKIPPED_ROW_COUNT = 100
STRATUM_COUNT = 10
THRESHOLD = 0.123


class ToyTask(ClassificationTask):
    name = "toy"
    metrics = (Metric("neg_brier_score"), Metric("accuracy"))
    tab_keys = ("summary", "importance", "runs")

    def accepts_target(self, encoding):
        return encoding.source.name == TARGET_NAME

    def encode_target(self, builder):
        target = super().encode_target(builder)
        row_slice = slice(SKIPPED_ROW_COUNT, None)
        return replace(target, row_indices=target.row_indices[row_slice], y=target.y[row_slice])

    def make_strata(self, dataset):
        labels = tuple(f"stratum {index}" for index in range(STRATUM_COUNT))
        return Strata(np.arange(len(dataset.y)) % STRATUM_COUNT, labels, 0)

    def fit_baseline(self, dataset, row_indices):
        return TreeEnsemble.from_prior(np.array([0.5, 0.5]), len(row_indices))

    def get_baseline_title(self):
        return "Uniform"

    def resolve_decision_rule(self, policy, validation, final_tree=None, final_model=None):
        return DecisionRule(validation.dataset.positive_class, THRESHOLD)


def register_toy_task(monkeypatch, learner_names=("tree", "logistic")):
    monkeypatch.setattr(task_registry, "TASKS", (ToyTask(), *task_registry.TASKS))
    for name in learner_names:
        monkeypatch.setattr(type(LEARNERS[name]), "supported_tasks", {CLASSIFICATION, ToyTask.name})


def make_toy_project(*models, row_count=400, **config_fields):
    """Return an untrained project whose target `ToyTask` accepts."""
    columns = make_customers(row_count)
    columns[TARGET_NAME] = columns.pop("outcome")
    project = make_project(columns, *models, **config_fields)
    return replace(project, recipe=replace(project.recipe, target_name=TARGET_NAME))
