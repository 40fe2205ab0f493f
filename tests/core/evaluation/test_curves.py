import numpy as np
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics
from sklearn.calibration import calibration_curve

from core.errors import UserError
from core.evaluation.confidence_intervals import compute_wilson_interval
from core.evaluation.curves import CurveType, EvaluationCurves
from core.evaluation.probability_bins import compute_probability_bins, find_bin_indices
from tests.inspection_factories import make_predictions


@pytest.fixture(params=[1, 6], ids=["many ties", "no ties"])
def labels_and_probabilities(request):
    rng = np.random.default_rng(0)
    probabilities = rng.beta(1, 3, 900).round(request.param)
    return (rng.random(900) < probabilities).astype(int), probabilities


def test_curves_and_scores_match_sklearn(labels_and_probabilities):
    curves = EvaluationCurves.from_predictions(make_predictions(*labels_and_probabilities), 1)
    expected_roc = metrics.roc_curve(*labels_and_probabilities, drop_intermediate=False)
    precision, recall, _thresholds = metrics.precision_recall_curve(*labels_and_probabilities)
    observed_rates, predicted_rates = calibration_curve(
        *labels_and_probabilities, n_bins=10, strategy="quantile"
    )
    assert np.allclose(curves.get_curve_points(CurveType.ROC), expected_roc[:2])
    assert np.allclose(
        curves.get_curve_points(CurveType.PRECISION_RECALL), (recall[-2::-1], precision[-2::-1])
    )
    assert np.allclose(
        curves.get_curve_points(CurveType.CALIBRATION), (predicted_rates, observed_rates)
    )
    assert curves.auc == pytest.approx(metrics.roc_auc_score(*labels_and_probabilities))
    assert curves.average_precision == pytest.approx(
        metrics.average_precision_score(*labels_and_probabilities)
    )
    assert curves.brier_score == pytest.approx(metrics.brier_score_loss(*labels_and_probabilities))
    expected_ks = ks_2samp(
        *(labels_and_probabilities[1][labels_and_probabilities[0] == label] for label in (0, 1))
    ).statistic
    assert (curves.ks_statistic, curves.get_curve_points(CurveType.KS)[1].max()) == pytest.approx(
        (expected_ks, expected_ks)
    )


def test_gain_and_lift_interpolate_ties_at_the_boundary():
    curves = EvaluationCurves.from_predictions(
        make_predictions([1, 1, 0, 0, 0, 0], [0.9, 0.5, 0.5, 0.2, 0.2, 0.1]), 1
    )
    assert [curves.count_top_positives(row_count) for row_count in (1, 2, 3, 6)] == [1, 1.5, 2, 2]
    assert curves.compute_top_lift(2) == pytest.approx(2.25)
    assert curves.get_curve_points(CurveType.LIFT)[1] == pytest.approx([3, 2, 1.2, 1])
    assert np.allclose(
        curves.get_curve_points(CurveType.GAIN), [(0, 1 / 6, 0.5, 5 / 6, 1), (0, 0.5, 1, 1, 1)]
    )


def test_long_curve_is_downsampled_without_changing_its_area():
    probabilities = np.random.default_rng(0).random(50_000)
    curves = EvaluationCurves.from_predictions(
        make_predictions(
            (np.random.default_rng(1).random(50_000) < probabilities) * 1, probabilities
        ),
        1,
    )
    x, y = curves.get_curve_points(CurveType.ROC)
    assert len(x) <= 1501
    assert np.trapezoid(y, x) == pytest.approx(curves.auc, abs=1e-4)


def test_single_class_raises_a_user_error():
    with pytest.raises(UserError, match="outcome = c1"):
        EvaluationCurves.from_predictions(make_predictions([0, 0], [0.1, 0.2]), 1)


def test_probability_on_a_bin_edge_belongs_to_the_upper_bin():
    probabilities, edges = np.array([0, 0.1, 0.5, 0.5, 1]), (0.5, 0.6, 0.9)
    bins = compute_probability_bins(
        make_predictions([0, 0, 1, 0, 1], probabilities).get_sweep(1), edges
    )
    assert [
        (probability_bin.row_count, probability_bin.positive_count) for probability_bin in bins
    ] == [
        (2, 0),
        (2, 1),
        (0, 0),
        (1, 1),
    ]
    assert (bins[1].name, bins[1].lift) == ("50% to under 60%", 1.25)
    assert list(find_bin_indices(probabilities, edges)) == [0, 0, 1, 1, 3]


@pytest.mark.parametrize("counts", [(0, 5), (3, 10), (7, 7), (810, 2630)])
def test_wilson_interval_matches_scipy(counts):
    assert compute_wilson_interval(*counts) == pytest.approx(
        tuple(binomtest(*counts).proportion_ci(method="wilson"))
    )
