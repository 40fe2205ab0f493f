from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from core.errors import UserError
from core.evaluation.predictions import DataSubset
from core.io.loader import build_table_from_columns
from core.project.leaderboard import build_leaderboard
from core.project.run_comparison import compare_runs
from core.project.run_history import compute_table_fingerprint
from core.project.summary_text import build_model_summary
from core.splitting.split_config import DataSplitConfig, SplitMethod
from tests.factories import make_customers, make_project


@pytest.fixture(scope="module")
def project():
    return make_project(make_customers(600), "tree", "logistic").train_models()


def test_test_rows_are_evaluated_only_after_the_test_set_is_opened(project):
    assert project.with_test_selected(True).evaluation_predictions.subset is DataSubset.VALIDATION
    opened = project.open_test_set()
    assert (
        opened.evaluation_predictions.row_indices.tolist()
        == project.run.split.test_indices.tolist()
    )
    assert opened.decision_rule == project.decision_rule and len(opened.test_accesses) == 1


def test_model_trained_after_test_access_is_marked_and_the_test_set_is_closed(project):
    retrained = project.open_test_set().train_models()
    assert not retrained.is_test_open and all(
        result.is_after_test for result in retrained.run.results
    )
    edited = project.open_test_set().with_edited_tree(project.run["tree"].model)
    assert [result.is_after_test for result in edited.run.results] == [False, False, True]
    assert "after-test" in [finding.code for finding in build_model_summary(retrained).findings]


def test_empty_test_set_cannot_be_opened():
    with pytest.raises(UserError, match="No rows were locked"):
        make_project(
            make_customers(), split=DataSplitConfig(test_fraction=0)
        ).train_models().open_test_set()


def test_refit_uses_every_row_keeps_the_threshold_and_has_no_test_set(project):
    tested = project.select_model("tree").open_test_set()
    refitted = tested.refit_on_all_rows()
    assert (
        refitted.result.model.tree.sample_counts[0]
        == len(refitted.final_model_predictions.row_indices)
        == 600
    )
    assert refitted.decision_rule == tested.decision_rule
    assert refitted.with_test_selected(True).evaluation_predictions.subset is DataSubset.VALIDATION


def test_leaderboard_metrics_match_sklearn_at_each_model_threshold(project):
    *model_rows, baseline = build_leaderboard(project)
    for row in model_rows:
        predictions = row.result.validation
        predicted_positive = (
            predictions.probabilities[:, 1] >= project.get_decision_rule(row.result).threshold
        )
        fold_aucs = [
            roc_auc_score(predictions.y_true[fold_slice], predictions.probabilities[fold_slice, 1])
            for fold_slice in predictions.fold_slices
        ]
        assert row.score == pytest.approx(np.mean(fold_aucs))
        assert row.recall == recall_score(predictions.y_true, predicted_positive)
        assert row.precision == precision_score(predictions.y_true, predicted_positive)
    assert model_rows[0].score >= model_rows[1].score
    assert (baseline.score, baseline.recall, baseline.accuracy) == (0.5, 0, 0.75)


def test_a_test_well_below_validation_names_the_column_that_shifted():
    columns = make_customers(1500) | {"day": np.arange(1500) * 0.5}
    columns["age"][1200:] = np.random.default_rng(0).uniform(70, 99, 300)
    project = make_project(columns, "logistic", split=DataSplitConfig(SplitMethod.TIME, "day"))
    project = replace(project, recipe=replace(project.recipe, excluded_columns={"day": "chosen"}))
    finding = build_model_summary(project.train_models().open_test_set()).findings[0]
    assert finding.code == "test-below" and finding.message.endswith("in “age”.")


def test_test_score_far_above_validation_is_not_reported_as_agreement():
    columns = make_customers(1500) | {"day": np.arange(1500) * 0.5}
    columns["age"][1200:] = np.where(columns["outcome"][1200:] == "c1", 99, 18)
    project = make_project(columns, "logistic", split=DataSplitConfig(SplitMethod.TIME, "day"))
    project = replace(project, recipe=replace(project.recipe, excluded_columns={"day": "chosen"}))
    assert (
        build_model_summary(project.train_models().open_test_set()).findings[0].code == "test-above"
    )


def test_perfect_test_score_has_an_interval_of_nonzero_width():
    columns = {"size": np.r_[0:50, 100:150], "outcome": ["small"] * 50 + ["large"] * 50}
    score = build_model_summary(
        make_project(columns, "logistic").train_models().open_test_set()
    ).key_metrics[-1]
    assert (score.value, score.detail) == ("1.000", "95% CI 0.826–1.000")


def test_agreeing_test_score_is_reported_with_intervals(project):
    summary = build_model_summary(project.open_test_set())
    assert summary.findings[0].code == "test-agrees"
    assert all("95% CI" in metric.detail for metric in summary.key_metrics)


def test_changed_config_keeps_the_results_and_restoring_repeats_the_run(project):
    changed = replace(project, split_config=DataSplitConfig(seed=5))
    assert changed.is_stale and changed.run is project.run and not project.is_stale
    second = changed.train_models()
    third = second.restore_run_config(0).train_models()
    assert (
        third.history[2].model_records
        == project.history[0].model_records
        != second.history[1].model_records
    )
    assert ("Seed of the split", "0", "5") in compare_runs(second.history, differences_only=True)
    assert "Rows" not in [line[0] for line in compare_runs(second.history, differences_only=True)]


def test_fingerprint_depends_on_values_and_not_on_the_file_name():
    columns = make_customers(50)
    first, renamed = build_table_from_columns(columns, "a"), build_table_from_columns(columns, "b")
    columns["age"][3] += 1
    assert (
        compute_table_fingerprint(first)
        == compute_table_fingerprint(renamed)
        != compute_table_fingerprint(build_table_from_columns(columns))
    )


def test_multiclass_summary_covers_all_classes():
    multiclass_project = make_project(make_customers(600, class_count=4), "logistic").train_models()
    y_true, y_pred = (
        multiclass_project.evaluation_predictions.y_true,
        multiclass_project.evaluation_predictions.probabilities.argmax(axis=1),
    )
    class_recalls = recall_score(y_true, y_pred, average=None)
    assert build_leaderboard(multiclass_project)[0].recall == pytest.approx(class_recalls.mean())
    assert (
        build_model_summary(multiclass_project).key_metrics[2].title
        == f"Hardest to find: “c{class_recalls.argmin()}”"
    )
