"""Reported metrics against their true values on new rows, over many simulated tables.

Each table uses the default data checks, split and training, and its recommended model is evaluated.
`BRANCHWISE_TRIALS` sets the number of tables per output row.
"""

import os
from itertools import product

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, recall_score, roc_auc_score

from core.data_checks.runner import make_default_recipe
from core.evaluation.confusion_counts import compute_confusion_counts
from core.evaluation.score_intervals import compute_auc_interval, compute_rate_intervals
from core.io.loader import build_table_from_columns
from core.preprocessing.features import build_feature_matrix
from core.project.project import Project
from core.training.significance import compute_validation_auc_interval, has_no_signal
from tests.dependent_tables import make_subjects, shuffle_rows

ROW_COUNTS = (60, 200, 1000)
VISIT_COUNTS = (1, 5)
SIGNAL = 1.2
NEW_ROW_COUNT = 5000
TRIAL_COUNT = int(os.environ.get("BRANCHWISE_TRIALS", 40))


def train_default_project(row_count, visit_count, signal, seed):
    """Return a trained project. The subject is inside an identifier, and has to be detected."""
    columns, subjects = make_subjects(row_count // visit_count, visit_count, seed, signal)
    columns["sample"] = [f"S{subject}_{row % visit_count}" for row, subject in enumerate(subjects)]
    table = build_table_from_columns(shuffle_rows(columns, seed))
    return Project(table, make_default_recipe(table, "y")).train_models()


def measure_project(project, new_table):
    """Return the reported and the true AUC and F1, and whether each interval covers its value."""
    result, decision_rule, dataset = project.result, project.decision_rule, project.dataset
    probabilities = result.model.predict_proba(build_feature_matrix(dataset.features, new_table))
    y_true = dataset.target_encoding.encode_new_data(new_table) == decision_rule.positive_class
    y_pred = decision_rule.predict(probabilities) == decision_rule.positive_class
    true_auc = roc_auc_score(y_true, probabilities[:, decision_rule.positive_class])
    rate_intervals = (
        compute_rate_intervals(result.test, decision_rule) if project.has_test_set else {}
    )
    intervals = [
        (compute_validation_auc_interval(project.required_run, result), true_auc),
        (compute_auc_interval(result.test) if project.has_test_set else None, true_auc),
        (rate_intervals.get("accuracy"), accuracy_score(y_true, y_pred)),
        (rate_intervals.get("recall"), recall_score(y_true, y_pred)),
    ]
    return [
        result.score,
        true_auc,
        compute_confusion_counts(result.validation, decision_rule).f1,
        f1_score(y_true, y_pred),
        *(
            bounds[0] <= value <= bounds[1] if bounds and np.isfinite(bounds).all() else np.nan
            for bounds, value in intervals
        ),
        not has_no_signal(project.required_run, result),
    ]


def iter_projects(row_count, visit_count, signal):
    """Yield `TRIAL_COUNT` projects, skipping the tables whose subjects nearly all share a class."""
    seeds = (
        seed
        for seed in range(10 * TRIAL_COUNT)
        for labels in [make_subjects(row_count // visit_count, visit_count, seed, signal)[0]["y"]]
        if min((labels == "yes").sum(), (labels == "no").sum()) >= 3 * visit_count
    )
    for _trial, seed in zip(range(TRIAL_COUNT), seeds, strict=False):
        yield train_default_project(row_count, visit_count, signal, seed)


def run_simulation(_directory, _shape_names):
    new_table = build_table_from_columns(
        make_subjects(NEW_ROW_COUNT, 1, seed=10**6, signal=SIGNAL)[0]
    )
    titles = ["Rows", "Rows per subject", "AUC reported", "AUC true", "F1 reported", "F1 true"]
    titles += ["Covers: validation AUC", "test AUC", "test accuracy", "test recall"]
    titles += ["Signal found", "Noise taken for signal"]
    print(f"\n### Reported against true figures, {TRIAL_COUNT} tables per line\n")
    print(f"| {' | '.join(titles)} |\n|{'--:|' * len(titles)}")
    for visit_count, row_count in product(VISIT_COUNTS, ROW_COUNTS):
        projects = iter_projects(row_count, visit_count, SIGNAL)
        means = np.nanmean([measure_project(project, new_table) for project in projects], axis=0)
        noise_projects = iter_projects(row_count, visit_count, 0)
        false_positive_rate = np.mean(
            [not has_no_signal(project.required_run, project.result) for project in noise_projects]
        )
        cells = [f"{row_count:,}", str(visit_count), *(f"{mean:.2f}" for mean in means[:4])]
        cells += [f"{rate:.0%}" for rate in (*means[4:], false_positive_rate)]
        print(f"| {' | '.join(cells)} |", flush=True)
