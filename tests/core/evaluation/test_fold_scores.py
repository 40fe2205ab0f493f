"""Ranking scores and curves compare rows within a fold."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from core.evaluation.curves import CurveType, EvaluationCurves
from core.evaluation.metrics import Metric
from core.splitting.split_config import DataSplitConfig
from tests.factories import make_customers, make_project
from tests.inspection_factories import make_fold_predictions

FOLD_SIZE = 2000


def make_drifting_noise_predictions():
    """Return predictions whose probabilities are noise around each fold's base rate."""
    rng = np.random.default_rng(0)
    base_rates = np.repeat([0.05, 0.2, 0.5, 0.8], FOLD_SIZE)
    y_true = (rng.random(len(base_rates)) < base_rates).astype(int)
    probabilities = base_rates + rng.uniform(-0.04, 0.04, len(y_true))
    return make_fold_predictions(
        y_true, probabilities, 4, times=np.arange(len(y_true), dtype=float)
    )


def test_drifting_base_rates_yield_no_auc():
    predictions = make_drifting_noise_predictions()
    assert roc_auc_score(predictions.y_true, predictions.probabilities[:, 1]) > 0.8
    assert predictions.compute_score(Metric()) == pytest.approx(0.5, abs=0.02)


def test_drifting_base_rates_yield_no_lift_or_ks():
    curves = EvaluationCurves.from_predictions(make_drifting_noise_predictions(), 1)
    assert curves.compute_top_lift(800) == pytest.approx(1, abs=0.1)
    assert curves.ks_statistic < 0.05


@pytest.mark.parametrize("decimals", [1, 6])
def test_curve_areas_equal_the_mean_fold_scores_of_scikit_learn(decimals):
    rng = np.random.default_rng(0)
    probabilities = rng.beta(1, 3, 300).round(decimals)
    y_true = (rng.random(300) < probabilities).astype(int)
    predictions = make_fold_predictions(y_true, probabilities, 5)
    folds = list(zip(np.split(y_true, 5), np.split(probabilities, 5), strict=True))
    expected_auc = np.mean([roc_auc_score(*fold) for fold in folds])
    expected_precision = np.mean([average_precision_score(*fold) for fold in folds])
    curves = EvaluationCurves.from_predictions(predictions, 1)
    false_positive_rates, true_positive_rates = curves.get_curve_points(CurveType.ROC)
    recalls, precisions = curves.get_curve_points(CurveType.PRECISION_RECALL)
    assert predictions.compute_score(Metric()) == pytest.approx(expected_auc)
    assert curves.auc == pytest.approx(expected_auc)
    assert np.trapezoid(true_positive_rates, false_positive_rates) == pytest.approx(expected_auc)
    assert curves.average_precision == pytest.approx(expected_precision)
    assert np.diff(recalls, prepend=0) @ precisions == pytest.approx(expected_precision)


def test_a_fold_with_one_class_is_skipped():
    predictions = make_fold_predictions([0, 0, 0, 1, 1, 0], [0.9, 0.9, 0.1, 0.2, 0.4, 0.3], 3)
    assert predictions.compute_score(Metric()) == 1


def test_time_folds_with_one_class_each_have_no_auc():
    predictions = make_fold_predictions([0, 0, 1, 1], [0.1, 0.1, 0.9, 0.9], 2, times=np.arange(4.0))
    assert np.isnan(predictions.compute_score(Metric()))


def test_leave_one_out_folds_are_pooled():
    predictions = (
        make_project(make_customers(45), "logistic", split=DataSplitConfig(is_leave_one_out=True))
        .train_models()
        .evaluation_predictions
    )
    assert predictions.compute_score(Metric()) == pytest.approx(
        roc_auc_score(predictions.y_true, predictions.probabilities[:, 1])
    )


def test_the_leaderboard_the_curve_and_the_folds_agree():
    result = make_project(make_customers(400), "tree").train_models().result
    assert result.score == pytest.approx(np.mean(result.fold_scores))
    assert EvaluationCurves.from_predictions(result.validation, 1).auc == pytest.approx(
        result.score
    )
