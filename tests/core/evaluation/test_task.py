"""The shared pipeline follows the task that the registry returns for the target."""

import numpy as np
import pytest

from core.errors import UserError
from core.evaluation.classification import ClassificationTask
from core.evaluation.metrics import Metric
from core.persistence.project_file import load_project, save_project
from core.splitting.split_config import DataSplitConfig
from core.training.config import MODEL_NAMES, SOFT_VOTING, Objective, TrainingConfig
from core.training.trainer import estimate_training
from tests.factories import make_customers, make_project
from tests.toy_task import (
    SKIPPED_ROW_COUNT,
    STRATUM_COUNT,
    THRESHOLD,
    ToyTask,
    make_toy_project,
    register_toy_task,
)


@pytest.fixture(autouse=True)
def toy_task_registration(monkeypatch):
    register_toy_task(monkeypatch)


@pytest.fixture
def project():
    return make_toy_project("logistic", "forest", SOFT_VOTING).train_models()


def test_other_targets_remain_classification():
    assert (
        type(make_project(make_customers(), "logistic").train_models().task) is ClassificationTask
    )


def test_target_that_no_task_accepts_is_a_user_error():
    columns = make_customers() | {"outcome": np.linspace(0, 1, 400)}
    with pytest.raises(UserError, match="400"):
        make_project(columns).prepare_data()


def test_dataset_holds_the_rows_that_the_task_encoded():
    dataset, _split = make_toy_project().prepare_data()
    assert dataset.table_row_indices.tolist() == list(range(SKIPPED_ROW_COUNT, 400))


def test_test_set_and_folds_are_stratified_by_the_task():
    _dataset, split = make_toy_project(split=DataSplitConfig(fold_count=4)).prepare_data()
    subsets = [split.test_indices, *(fold.validation_indices for fold in split.folds)]
    stratum_counts = [np.bincount(indices % STRATUM_COUNT).tolist() for indices in subsets]
    assert stratum_counts == [[6] * STRATUM_COUNT] * 5


def test_fold_count_is_limited_by_stratum_size():
    _dataset, split = make_toy_project(
        row_count=SKIPPED_ROW_COUNT + 3 * STRATUM_COUNT
    ).prepare_data()
    assert len(split.folds) == 3


def test_unsupported_models_are_not_trained(project):
    assert [result.name for result in project.run.results] == ["logistic"]


def test_soft_voting_is_fitted_from_its_supported_members(monkeypatch):
    register_toy_task(monkeypatch, ["forest"])
    project = make_toy_project(SOFT_VOTING)
    tasks = estimate_training(*project.prepare_data(), project.training_config).jobs
    assert [task.learner_name for task in tasks] == ["logistic", "forest", SOFT_VOTING]


def test_config_without_a_supported_model_is_a_user_error():
    with pytest.raises(UserError, match="at least one model"):
        make_toy_project("forest").train_models()


def test_unsupported_metric_falls_back_to_the_default_of_the_task(project):
    assert project.result.score == project.result.validation.compute_score(ToyTask.metrics[0])


def test_supported_metric_is_kept():
    metric = Metric("accuracy")
    assert TrainingConfig(metric_override=metric).restrict_to_task(ToyTask()).metric == metric


def test_restricted_config_does_not_make_the_run_stale(project):
    assert not project.is_stale


def test_baseline_is_fitted_by_the_task(project):
    assert (project.run.baseline.validation.probabilities == 0.5).all()


def test_baseline_is_titled_by_the_task(project):
    assert project.run.baseline.get_title() == "Uniform"


def test_decision_rule_is_resolved_by_the_task(project):
    assert project.decision_rule.threshold == THRESHOLD


def test_task_is_derived_again_from_a_saved_project(project, tmp_path):
    save_project(project, tmp_path / "toy.branchwise")
    assert type(load_project(tmp_path / "toy.branchwise").task) is ToyTask


@pytest.mark.parametrize("objective", Objective)
def test_classification_restricts_no_config(objective):
    config = TrainingConfig(MODEL_NAMES, objective)
    assert config.restrict_to_task(ClassificationTask()) is config
