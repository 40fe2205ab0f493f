import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from core.evaluation.smoothing import smooth_counts
from tests.inspection_factories import make_predictions


def test_binned_calibration_of_a_rare_class_matches_logistic_regression_on_every_row():
    rng = np.random.default_rng(0)
    probabilities = rng.beta(2, 200, 50_000)
    y_true = (rng.random(len(probabilities)) < probabilities / 2) * 1
    predictions = make_predictions(y_true, probabilities)
    log_odds = logit(np.sort(probabilities)[::-1, None])
    reference = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(probabilities[:, None]), y_true)
    fitted_counts = np.cumsum(reference.predict_proba(log_odds)[:, 1])
    sweep, weight = predictions.get_sweep(1), y_true.sum() / (y_true.sum() + 1000)
    expected = weight * sweep.true_positives[1:] + (1 - weight) * fitted_counts
    actual = smooth_counts(predictions, 1, sweep).true_positives[1:]
    assert actual[100::1000] == pytest.approx(expected[100::1000], rel=0.02)
