from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from core.evaluation.calibration_check import check_calibration
from core.export.report.document import TableBlock, TextBlock
from core.export.report.outline import build_outline, prepare_report_project
from core.io.loader import build_table_from_columns
from core.progress import NULL_PROGRESS
from core.project.final_test_checks import check_final_test
from core.project.summary_text import build_model_summary
from core.splitting.split_config import DataSplitConfig
from tests.inspection_factories import make_fold_predictions, make_predictions
from tests.loan_factories import get_loan_project, make_loan_project, make_loans


def get_codes(findings):
    return [finding.code for finding in findings]


@cache
def train_with_shifted_test_file():
    """Return a project whose test file has `age` increased by 25 after its target was drawn."""
    columns = make_loans(500, seed=1)
    columns["age"] = [age + 25 for age in columns["age"]]
    split_config = DataSplitConfig(
        fold_count=2, test_table=build_table_from_columns(columns, "later.csv")
    )
    return replace(
        make_loan_project(make_loans(600), "logistic"), split_config=split_config
    ).train_models()


def test_183_expected_events_against_224_observed_are_miscalibrated():
    (finding,) = check_calibration(make_predictions(np.arange(1000) < 224, np.full(1000, 0.183)), 1)
    assert finding.code == "miscalibrated"
    assert "183" in finding.message and "224" in finding.message


def test_the_same_counts_from_a_few_groups_are_not_miscalibrated():
    group_ids = np.arange(1000) // 20
    predictions = make_fold_predictions(
        np.arange(1000) < 224, np.full(1000, 0.183), group_ids=group_ids
    )
    assert check_calibration(predictions, 1) == []


def test_too_extreme_probabilities_with_the_right_mean_are_miscalibrated():
    y_true = np.repeat([1, 0, 1, 0], [140, 60, 60, 140])
    (finding,) = check_calibration(make_predictions(y_true, np.repeat([0.95, 0.05], 200)), 1)
    assert "too extreme" in finding.message


@pytest.mark.parametrize("row_count", [15, 200, 5000])
def test_true_probabilities_rarely_fail(row_count):
    rng, failure_count = np.random.default_rng(0), 0
    for _repeat in range(200):
        probabilities = rng.beta(1, 3, row_count)
        predictions = make_predictions(rng.random(row_count) < probabilities, probabilities)
        failure_count += len(check_calibration(predictions, 1))
    assert failure_count <= 12


def test_unopened_test_set_is_not_checked():
    assert check_final_test(train_with_shifted_test_file()) == []


@pytest.mark.parametrize("is_test_selected", [True, False])
def test_an_opened_test_file_is_checked_for_drift_and_calibration(is_test_selected):
    findings = build_model_summary(
        train_with_shifted_test_file().open_test_set().with_test_selected(is_test_selected)
    ).findings
    assert "miscalibrated" in get_codes(findings)
    assert [finding.column for finding in findings if finding.code == "drift"] == ["age"]


def test_the_report_describes_each_file():
    blocks = build_outline(
        prepare_report_project(train_with_shifted_test_file().open_test_set()), NULL_PROGRESS
    )
    text = " ".join(block.text for block in blocks if isinstance(block, TextBlock))
    assert "loans.csv: 600 rows" in text and "later.csv: 500 rows" in text
    assert "1,100" not in text and "same mix of answers in every part" not in text
    assert not [block for block in blocks if isinstance(block, TextBlock) and block.role == "good"]
    table_blocks = [
        block for block in blocks if isinstance(block, TableBlock) and "Outcome" in block.titles
    ]
    actual = [
        next(row[1] for row in table_block.rows if "yes" in row[0]) for table_block in table_blocks
    ]
    assert actual == [
        str(table["late"].count("yes")) for table in (make_loans(600), make_loans(500, 1))
    ]


def test_only_the_training_metrics_of_an_edited_tree_are_reported_as_not_validated():
    project = get_loan_project().select_model("tree")
    opened_project = project.with_edited_tree(project.result.model).open_test_set()
    assert "not-validated" not in get_codes(build_model_summary(opened_project).findings)
    assert "not-validated" in get_codes(
        build_model_summary(opened_project.with_test_selected(False)).findings
    )


def test_large_calibration_error_is_reported_despite_autocorrelation():
    y_true = np.tile([1, 0, 0, 0, 0], 60)
    y_true[:60] = 1
    predictions = make_fold_predictions(y_true, np.full(300, 0.2), times=np.arange(300.0))
    (finding,) = check_calibration(predictions, 1)
    assert "predict 60 rows" in finding.message and "108 of the 300" in finding.message
