"""The default split keeps dependent rows in one subset, and is random for independent rows."""

from dataclasses import replace

import numpy as np
import pytest

from core.data_checks.runner import (
    make_default_recipe,
    run_data_checks,
    update_exclusions,
    update_recipe_after_reload,
)
from core.evaluation.task_registry import get_task
from core.findings import Severity
from core.io.column_names import rename_columns
from core.io.loader import build_table_from_columns
from core.persistence.project_file import load_project, save_project
from core.prediction.retraining import retrain_project
from core.preprocessing.dependence import DependenceKind
from core.preprocessing.near_duplicates import make_cluster_ids
from core.preprocessing.recipe_edits import ClearGroupColumn
from core.project.project import Project
from core.splitting.external_test_set import prepare_and_split
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.training.config import TrainingConfig
from tests.dependent_tables import (
    draw_labels,
    make_dates,
    make_drifting_rows,
    make_independent_rows,
    make_near_duplicates,
    make_sensor_series,
    make_subjects,
    name_features,
    shuffle_rows,
    sort_rows,
    take_rows,
)


def make_default_split(columns, **config_fields):
    table = build_table_from_columns(columns)
    return prepare_and_split(
        table, make_default_recipe(table, "y"), DataSplitConfig(**config_fields), get_task
    )


def compute_leaked_fraction(split, true_group_ids):
    """Return the fraction of held-out rows whose true group also occurs in the training rows."""
    pairs = [
        (split.train_indices, split.test_indices),
        *((fold.train_indices, fold.validation_indices) for fold in split.folds),
    ]
    leak_masks = [
        np.isin(true_group_ids[held_out_indices], true_group_ids[train_indices])
        for train_indices, held_out_indices in pairs
    ]
    return np.concatenate(leak_masks).mean()


def make_coded_visits(format_code, subject_count=50, visit_count=4):
    columns, subjects = make_subjects(subject_count, visit_count)
    codes = [format_code(subject, row % visit_count + 1) for row, subject in enumerate(subjects)]
    order = np.random.default_rng(0).permutation(len(subjects))
    return take_rows({**columns, "code": codes}, order), subjects[order]


@pytest.mark.parametrize(
    "pattern",
    ["K{0:03}_{1}", "k{0}v{1}", "visit{1}-P{0}", "ward 7/{0}/{1}.wav", "R{0:03}{1:02}", "{0}_{1}"],
)
def test_a_subject_inside_an_identifier_stays_together(pattern):
    columns, subjects = make_coded_visits(pattern.format)
    dataset, split = make_default_split(columns)
    assert (split.config.method, split.config.column) == (SplitMethod.GROUP, "code")
    assert len(np.unique(dataset.group_ids)) == 50
    assert compute_leaked_fraction(split, subjects) == 0


def test_letter_case_does_not_separate_a_subject():
    columns, subjects = make_coded_visits(
        lambda subject, visit: f"{'Kk'[visit % 2]}{subject}_{visit}"
    )
    assert compute_leaked_fraction(make_default_split(columns)[1], subjects) == 0


def test_a_repeating_identifier_is_grouped_by_its_subject_part():
    columns, subjects = make_coded_visits(lambda subject, visit: f"K{subject}_{visit // 4}", 40, 11)
    dataset, split = make_default_split(columns)
    assert dataset.recipe.excluded_columns == {"code": "group"}
    assert compute_leaked_fraction(split, subjects) == 0


def test_sparse_numeric_identifier_is_the_group_and_not_a_feature():
    columns, subjects = make_coded_visits(lambda subject, _visit: 20_000 + subject * 6151 % 70_001)
    dataset, split = make_default_split(columns)
    assert dataset.recipe.excluded_columns == {"code": "group"}
    assert compute_leaked_fraction(split, subjects) == 0


def test_a_measurement_that_identifies_a_subject_remains_a_feature():
    incomes = np.random.default_rng(0).lognormal(8, 1, 50).astype(int)
    columns, subjects = make_coded_visits(lambda subject, _visit: incomes[subject])
    columns["income"] = columns.pop("code")
    dataset, split = make_default_split(columns)
    assert not dataset.recipe.excluded_columns
    assert compute_leaked_fraction(split, subjects) < 0.1


@pytest.mark.parametrize("sort_keys", [(), ("y",)])
def test_adjacent_replicates_without_an_identifier_are_split_by_blocks(sort_keys):
    columns, subjects = make_subjects(80, 4)
    order = np.argsort(columns["y"], kind="stable") if sort_keys else np.arange(320)
    _dataset, split = make_default_split(take_rows(columns, order))
    assert split.config.method is SplitMethod.BLOCK
    assert compute_leaked_fraction(split, subjects[order]) < 0.03


def test_a_series_without_a_time_column_is_split_by_contiguous_blocks():
    dataset, split = make_default_split(make_sensor_series(600))
    assert split.config.method is SplitMethod.BLOCK
    assert (np.diff(dataset.group_ids) >= 0).all()
    assert np.bincount(dataset.group_ids).min() >= 20


def test_no_block_spans_an_external_test_set():
    test_table = build_table_from_columns(make_sensor_series(230, seed=1))
    dataset, split = make_default_split(make_sensor_series(600), test_table=test_table)
    assert not set(dataset.group_ids[split.test_indices]) & set(dataset.group_ids[:600])


@pytest.mark.parametrize(("copy_fraction", "change"), [(1, 0.02), (0.25, 0.02), (1, 3)])
def test_near_duplicates_stay_together(copy_fraction, change):
    columns, original_ids = make_near_duplicates(300, 0, copy_fraction, change)
    _dataset, split = make_default_split(columns)
    assert (split.config.method, split.dependence_kind) == (
        SplitMethod.GROUP,
        DependenceKind.NEAR_DUPLICATES,
    )
    assert compute_leaked_fraction(split, original_ids) < 0.1


def test_near_duplicates_are_detected_across_partitions_of_a_large_table():
    columns, original_ids = make_near_duplicates(4000)
    table = build_table_from_columns(columns)
    cluster_ids = make_cluster_ids(table.columns[:-1], np.arange(table.row_count))
    first_ids, second_ids = cluster_ids[original_ids.argsort(kind="stable")].reshape(-1, 2).T
    assert np.mean(first_ids == second_ids) > 0.99
    assert np.median(np.bincount(cluster_ids)) == 2


@pytest.mark.parametrize(
    "slope", [lambda time: 2.5 * np.cos(3 * np.pi * time), lambda time: 2 - 3 * time]
)
def test_a_drifting_relation_is_split_by_time(slope):
    _dataset, split = make_default_split(make_drifting_rows(1500, slope=slope))
    assert (split.config.method, split.config.column) == (SplitMethod.TIME, "seen")


def make_town_rows(seed):
    """Return independent rows, sorted by a category that affects two features and the target."""
    rng, columns = np.random.default_rng(seed), make_independent_rows(1500, seed)
    towns, effects = rng.integers(40, size=1500), rng.normal(size=(40, 3)).round(2)
    names = np.array([chr(65 + town // 26) + chr(97 + town % 26) + "ford" for town in towns])
    columns |= {"town": names, "height": effects[towns, 0], "size": effects[towns, 1]}
    return sort_rows({**columns, "y": draw_labels(rng, effects[towns, 2])}, "town")


def make_separated_classes(seed):
    rng, classes = np.random.default_rng(seed), np.arange(15).repeat(12)
    values = 10 * rng.normal(size=(15, 4))[classes] + rng.normal(size=(180, 4))
    return shuffle_rows({**name_features(values), "y": [f"class {index}" for index in classes]})


INDEPENDENT_TABLES = {
    "plain": lambda seed: make_independent_rows(400, seed),
    "small": lambda seed: make_independent_rows(60, seed),
    "deterministic target": lambda seed: make_independent_rows(800, seed, signal=30),
    "sorted by target": lambda seed: sort_rows(make_independent_rows(400, seed, 3), "y"),
    "sorted by a feature": lambda seed: sort_rows(make_independent_rows(400, seed, 3), "m0"),
    "sorted by four keys": lambda seed: sort_rows(
        make_independent_rows(1500, seed, 3), "region", "y", "age", "m0"
    ),
    "sorted and numbered": lambda seed: {
        **sort_rows(make_independent_rows(400, seed, 3), "y", "m0"),
        "ref": [f"C-{row:05}" for row in range(400)],
    },
    "dated": lambda seed: {**make_independent_rows(600, seed), "seen": make_dates(range(600))},
    "sorted by town": make_town_rows,
    "separated classes": make_separated_classes,
}


@pytest.mark.parametrize("name", INDEPENDENT_TABLES)
def test_independent_rows_have_no_dependence(name):
    tables = [build_table_from_columns(INDEPENDENT_TABLES[name](seed)) for seed in range(5)]
    assert [make_default_recipe(table, "y").dependence for table in tables] == [None] * 5


def test_the_evidence_equals_the_agreement_of_the_targets():
    columns, _subjects = make_coded_visits("K{0}_{1}".format)
    evidence = make_default_split(columns)[0].recipe.dependence.evidence
    positive_rate = np.mean(columns["y"] == "yes")
    assert evidence.related_score == 1
    assert evidence.control_score == pytest.approx(
        positive_rate**2 + (1 - positive_rate) ** 2, abs=0.03
    )


def test_data_checks_report_the_dependence():
    table = build_table_from_columns(make_sensor_series(600))
    assert "dependence" in [
        finding.code for finding in run_data_checks(table, make_default_recipe(table, "y"))
    ]


def test_random_split_of_dependent_rows_warns():
    _dataset, split = make_default_split(make_sensor_series(600), method=SplitMethod.RANDOM)
    warning_codes = [
        finding.code for finding in split.findings if finding.severity is Severity.WARNING
    ]
    assert warning_codes == ["random-split"]


def test_cleared_group_column_stays_cleared():
    table = build_table_from_columns(make_coded_visits(lambda subject, _visit: f"K{subject}")[0])
    recipe = ClearGroupColumn("code").apply_to_recipe(make_default_recipe(table, "y"))
    assert update_exclusions(table, recipe).group_column is None


def test_the_dependence_follows_a_renamed_column():
    table = build_table_from_columns(make_coded_visits("K{0}_{1}".format)[0])
    recipe = make_default_recipe(table, "y").rename_columns({"code": "recording"})
    table = rename_columns(table, {"code": "recording"})
    assert (
        DataSplitConfig().resolve_method(update_recipe_after_reload(recipe, table, table)).column
        == "recording"
    )


def train_logistic_project(columns):
    table = build_table_from_columns(columns)
    config = TrainingConfig(("logistic",), is_nested=False)
    return Project(table, make_default_recipe(table, "y"), training_config=config).train_models()


def test_loaded_project_has_the_same_recipe_and_group_ids(tmp_path):
    project = train_logistic_project(make_coded_visits("K{0}_{1}".format)[0])
    save_project(project, tmp_path / "visits.branchwise")
    loaded_project = load_project(tmp_path / "visits.branchwise")
    assert loaded_project.recipe == project.recipe
    assert loaded_project.prepare_data()[0].group_ids.tolist() == project.dataset.group_ids.tolist()


def test_retraining_groups_subjects_that_repeat_in_new_data():
    columns, subjects = make_subjects(120, 3)
    columns["account"] = np.array([f"A{subject:04}" for subject in subjects])
    project = train_logistic_project(take_rows(columns, np.arange(0, 360, 3)))
    stacked_order = np.arange(360).reshape(120, 3).T.ravel()
    retraining_result = retrain_project(
        project, build_table_from_columns(take_rows(columns, stacked_order))
    )
    assert project.required_run.split.config.method is SplitMethod.RANDOM
    assert (
        compute_leaked_fraction(
            retraining_result.updated_project.required_run.split, subjects[stacked_order]
        )
        == 0
    )
    assert {"dependence", "split"} <= {finding.code for finding in retraining_result.findings}


def test_retraining_keeps_a_user_selected_time_column():
    columns = {**make_independent_rows(300), "seen": make_dates(range(300))}
    project = train_logistic_project(columns)
    project = replace(project, recipe=replace(project.recipe, time_column="seen")).train_models()
    assert (
        retrain_project(
            project, build_table_from_columns(columns)
        ).updated_project.required_run.split.config.method
        is SplitMethod.TIME
    )


def test_code_of_a_multiclass_target_is_a_leak_and_not_a_group():
    rng = np.random.default_rng(0)
    codes = rng.integers(60, size=900)
    values = rng.normal(size=(900, 4)) + 2 * np.eye(4)[codes % 4]
    columns = {**name_features(values), "code": [f"D{code}" for code in codes], "y": codes % 4}
    recipe = make_default_recipe(build_table_from_columns(columns), "y")
    assert (recipe.excluded_columns, recipe.dependence) == ({"code": "leak"}, None)


@pytest.mark.parametrize("seed", range(3))
def test_specimens_sorted_by_class_sex_and_size_are_split_randomly(seed):
    rng = np.random.default_rng(seed)
    strata = np.arange(4).repeat(50)
    sizes = np.sort(rng.normal(size=(4, 50))).ravel()
    values = sizes[:, None] + 0.6 * rng.normal(size=(4, 5))[strata] + rng.normal(0, 0.1, (200, 5))
    columns = {"y": np.where(strata < 2, "yes", "no"), "sex": np.where(strata % 2, "F", "M")}
    columns |= {"size": sizes, **name_features(values)}
    assert make_default_split(columns)[1].config.method is SplitMethod.RANDOM


def test_an_exact_age_keeps_its_subject_together():
    columns, subjects = make_subjects(150, 5, noise=0.8)
    columns["age"] = np.random.default_rng(0).normal(55, 10, 150).round(4)[subjects]
    order = np.random.default_rng(1).permutation(len(subjects))
    dataset, split = make_default_split(take_rows(columns, order))
    assert compute_leaked_fraction(split, subjects[order]) == 0
    assert "age" in [feature.name for feature in dataset.features]


def test_subject_number_that_determines_one_of_four_classes_is_a_group():
    rng = np.random.default_rng(0)
    animals, days = np.arange(48).repeat(12), np.tile(np.arange(12), 48)
    columns = {"weight": 40 + 9 * days + rng.normal(0, 15, 576), "visit": days, "bird": animals + 1}
    columns["y"] = np.array(list("ABCD"))[animals // 12]
    order = rng.permutation(576)
    dataset, split = make_default_split(take_rows(columns, order))
    assert (dataset.recipe.group_column, compute_leaked_fraction(split, animals[order])) == (
        "bird",
        0,
    )


@pytest.mark.parametrize(
    ("method", "column", "is_warned"),
    [
        (SplitMethod.GROUP, "patient_id", False),
        (SplitMethod.GROUP, "ward", False),
        (SplitMethod.GROUP, "visit", True),
        (SplitMethod.TIME, "visit", True),
        (SplitMethod.BLOCK, None, True),
    ],
)
def test_split_that_divides_subjects_warns(method, column, is_warned):
    columns, subjects = make_subjects(100, 6)
    columns |= {"patient_id": subjects, "ward": subjects % 7, "visit": np.tile(np.arange(6), 100)}
    _dataset, split = make_default_split(shuffle_rows(columns), method=method, column=column)
    assert ("unsuitable-split" in [finding.code for finding in split.findings]) is is_warned


@pytest.mark.parametrize(("first_test_day", "expected_count"), [(0, 1), (400, 0)])
def test_external_test_set_earlier_than_the_training_rows_warns(first_test_day, expected_count):
    training_columns = make_independent_rows(200) | {"day": np.arange(200) + 200.5}
    test_columns = make_independent_rows(80, seed=1) | {"day": np.arange(80) + first_test_day + 0.5}
    config_fields = {
        "method": SplitMethod.TIME,
        "column": "day",
        "test_table": build_table_from_columns(test_columns),
    }
    findings = make_default_split(training_columns, **config_fields)[1].findings
    assert (
        sum("80 rows of the test file are earlier" in finding.message for finding in findings)
        == expected_count
    )
