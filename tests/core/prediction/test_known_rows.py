from dataclasses import replace

import numpy as np
import pytest

from core.io.loader import build_table_from_columns
from core.prediction.batch import predict_batch
from core.prediction.column_matching import match_columns
from core.prediction.known_rows import KnownRows
from core.prediction.predictor import Predictor
from core.splitting.split_config import DataSplitConfig
from tests.loan_factories import make_loan_project, make_loans

COARSE_NAMES = ("home town", "late")


def select_cells(columns, row_indices, names=None):
    return {name: [columns[name][row] for row in row_indices] for name in names or columns}


def compute_batch_metrics(project, columns):
    batch = predict_batch(
        match_columns(Predictor.from_project(project), build_table_from_columns(columns))
    )
    return batch.compute_metrics(KnownRows.from_project(project))


@pytest.mark.parametrize("names", [None, COARSE_NAMES, ("loan id", *COARSE_NAMES)])
def test_reordered_training_file_gives_the_training_metrics(names):
    project = make_loan_project(
        select_cells(make_loans(), range(300), names), "logistic"
    ).train_models()
    metrics = compute_batch_metrics(project, select_cells(make_loans(), range(299, -1, -1), names))
    predictions = project.result.training
    expected = np.bincount(
        2 * predictions.y_true + project.decision_rule.predict(predictions.probabilities),
        minlength=4,
    )
    assert (metrics.test_overlap_count, metrics.is_optimistic) == (60, True)
    assert metrics.matrix.ravel().tolist() == expected.tolist()


@pytest.mark.parametrize("names", [None, ("loan id", *COARSE_NAMES)])
def test_metrics_exclude_test_rows_mixed_with_new_rows(names):
    project = make_loan_project(
        select_cells(make_loans(), range(300), names), "logistic"
    ).train_models()
    test_columns = select_cells(make_loans(), project.result.test_indices[:3], names)
    new_columns = make_loans(500, seed=1)
    metrics = compute_batch_metrics(
        project, {name: new_columns[name] + test_columns[name] for name in test_columns}
    )
    assert (metrics.test_overlap_count, metrics.matrix.sum()) == (3, 500)


def test_row_numbers_that_start_again_do_not_identify_rows():
    def make_numbered_columns(seed):
        return {
            "row id": list(range(300)),
            **select_cells(make_loans(300, seed), range(300), COARSE_NAMES),
        }

    project = make_loan_project(make_numbered_columns(0), "logistic")
    project = replace(
        project, recipe=replace(project.recipe, excluded_columns=("row id",))
    ).train_models()
    assert compute_batch_metrics(project, make_numbered_columns(1)).matrix.sum() == 300


@pytest.mark.parametrize("names", [None, COARSE_NAMES])
def test_separate_test_file_has_no_metrics_until_it_is_opened(names):
    test_columns = select_cells(make_loans(100, seed=1), range(100), names)
    project = make_loan_project(select_cells(make_loans(), range(300), names), "logistic")
    split_config = DataSplitConfig(fold_count=2, test_table=build_table_from_columns(test_columns))
    project = replace(project, split_config=split_config).train_models()
    metrics = compute_batch_metrics(project, test_columns)
    assert (metrics.has_metrics, metrics.test_overlap_count) == (False, 100)
    assert len(metrics.format_details()) == 1
    assert compute_batch_metrics(project.open_test_set(), test_columns).matrix.sum() == 100
