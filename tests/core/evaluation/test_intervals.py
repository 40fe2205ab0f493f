"""Intervals count independent units, and cover the true value."""

import numpy as np
import pytest
from scipy.special import expit, ndtr
from scipy.stats import binomtest

from core.evaluation.confidence_intervals import compute_design_effect, compute_proportion_interval
from core.evaluation.metrics import Metric
from core.evaluation.score_intervals import compute_auc_interval, compute_score_interval
from tests.inspection_factories import make_fold_predictions


def test_design_effect_matches_a_manual_calculation():
    # Unit sums of residuals are 1, -1 and 0: (2 * 3 / 2) / (1.5 * 6 / 5).
    values, unit_ids = np.array([1.0, 1, 0, 0, 1, 0]), np.array([0, 0, 1, 1, 2, 2])
    assert compute_design_effect(values, unit_ids) == pytest.approx(5 / 3)


@pytest.mark.parametrize("success_count", [0, 12, 30])
@pytest.mark.parametrize("copy_count", [1, 8])
def test_duplicate_rows_count_once_in_a_proportion(success_count, copy_count):
    successes, unit_ids = np.arange(30) < success_count, np.arange(30)
    interval = compute_proportion_interval(
        successes.repeat(copy_count), unit_ids.repeat(copy_count)
    )
    assert interval == pytest.approx(
        tuple(binomtest(success_count, 30).proportion_ci(method="wilson"))
    )


@pytest.mark.parametrize("row_count", [600, 20_000])
def test_bootstrap_interval_of_accuracy_matches_the_binomial_interval(row_count):
    rng = np.random.default_rng(0)
    probabilities = rng.random(row_count)
    predictions = make_fold_predictions((rng.random(row_count) < probabilities) * 1, probabilities)
    accuracy = predictions.compute_score(Metric("accuracy"))
    half_width = 1.96 * (accuracy * (1 - accuracy) / row_count) ** 0.5
    expected = (accuracy - half_width, accuracy + half_width)
    assert compute_score_interval(predictions, Metric("accuracy")) == pytest.approx(
        expected, abs=half_width / 4
    )


@pytest.mark.parametrize("metric", [Metric(), Metric("average_precision")])
def test_duplicate_rows_do_not_narrow_a_score_interval(metric):
    rng = np.random.default_rng(0)
    probabilities = rng.random(400)
    y_true = (rng.random(400) < probabilities) * 1
    duplicated_predictions = make_fold_predictions(
        y_true.repeat(4), probabilities.repeat(4), group_ids=np.arange(400).repeat(4)
    )
    expected = compute_score_interval(make_fold_predictions(y_true, probabilities), metric)
    assert compute_score_interval(duplicated_predictions, metric) == pytest.approx(
        expected, abs=0.006
    )


def test_a_perfect_auc_on_few_rows_has_a_wide_interval():
    low, high = compute_auc_interval(
        make_fold_predictions([0] * 8 + [1] * 4, np.linspace(0, 1, 12))
    )
    assert (0.55 < low < 0.75, high) == (True, 1)


@pytest.mark.parametrize(("group_count", "group_size"), [(16, 1), (200, 1), (20, 10)])
def test_auc_intervals_cover_the_binormal_auc(group_count, group_size):
    rng, true_auc, covered_count = np.random.default_rng(0), ndtr(1.2 / 2**0.5), 0
    group_ids = np.arange(group_count).repeat(group_size)
    y_true = (group_ids % 3 == 0) * 1
    for _trial in range(300):
        errors = 0.8 * rng.normal(size=group_count)[group_ids] + 0.6 * rng.normal(size=len(y_true))
        predictions = make_fold_predictions(
            y_true, expit(1.2 * y_true + errors), group_ids=group_ids
        )
        low, high = compute_auc_interval(predictions)
        covered_count += low <= true_auc <= high
    assert 0.92 <= covered_count / 300 < 1


def test_time_blocks_are_contiguous_and_keep_equal_times_together():
    times = np.arange(200.0).repeat(5)
    unit_ids = make_fold_predictions(np.arange(1000) % 2, np.zeros(1000), times=times).unit_ids
    assert len(np.unique(unit_ids)) == 15
    assert (np.diff(unit_ids) >= 0).all()
    assert (unit_ids.reshape(200, 5) == unit_ids[::5, None]).all()


def test_folds_of_two_groups_count_as_two_units_each():
    rng, group_ids = np.random.default_rng(0), np.arange(10).repeat(20)
    group_scores = np.array([0.2, 0.7, 0.3, 0.6, 0.5, 0.4, 0.1, 0.9, 0.45, 0.8])
    probabilities = group_scores[group_ids] + rng.uniform(-0.01, 0.01, 200)
    predictions = make_fold_predictions(group_ids % 2, probabilities, 5, group_ids=group_ids)
    assert predictions.compute_score(Metric()) == 0.8
    assert compute_auc_interval(predictions)[0] < 0.5
