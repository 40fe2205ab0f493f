import numpy as np
import pytest
from scipy.stats import fisher_exact

from core.evaluation.decision_rule import DecisionRule
from core.evaluation.subgroup_metrics import (
    ALPHA,
    compute_subgroup_metrics,
    describe_weakest_subgroup,
)
from core.io.loader import build_table_from_columns
from tests.inspection_factories import make_fold_predictions


def compute_site_metrics(sites, y_true, y_pred, **dataset_fields):
    predictions = make_fold_predictions(
        y_true, y_pred, table=build_table_from_columns({"site": list(sites)}), **dataset_fields
    )
    return compute_subgroup_metrics(predictions, DecisionRule(1, 0.5), "site")


def make_site_rows(counts):
    """Return `(sites, is_correct, ones)` for the (correct, incorrect) `counts` of two sites."""
    sizes = np.ravel(counts)
    return np.repeat(list("aabb"), sizes), np.repeat([1, 0, 1, 0], sizes), np.ones(sizes.sum(), int)


def test_lower_recall_is_reported_with_the_fisher_p_value():
    counts = [[34, 112], [39, 28]]
    sites, is_correct, ones = make_site_rows(counts)
    subgroups = compute_site_metrics(sites, ones, is_correct)
    assert subgroups[0].p_values["recall"] == pytest.approx(4 * fisher_exact(counts, "less").pvalue)
    assert "site = a: finds 34 of 146 (23%), against 39 of 67" in describe_weakest_subgroup(
        "site", subgroups
    )


def test_lower_precision_is_reported():
    sites, is_correct, ones = make_site_rows([[60, 20], [15, 35]])
    subgroups = compute_site_metrics(sites, is_correct, ones)
    assert "site = b: 15 of 50 (30%), against 60 of 80" in describe_weakest_subgroup(
        "site", subgroups
    )


def test_difference_between_few_units_is_not_significant():
    sites, is_correct, ones = make_site_rows([[30, 120], [40, 30]])
    subgroups = compute_site_metrics(sites, ones, is_correct, group_ids=np.arange(220) // 10)
    assert subgroups[0].p_values["recall"] > ALPHA


def test_equal_subgroups_are_rarely_significant():
    rng, reported_count = np.random.default_rng(0), 0
    for _repeat in range(500):
        sites = rng.choice(list("abcdefghij"), 600)
        y_true, y_pred = rng.integers(2, size=(2, 600))
        subgroups = compute_site_metrics(sites, y_true, y_pred)
        reported_count += any(
            p_value < ALPHA for subgroup in subgroups for p_value in subgroup.p_values.values()
        )
    assert reported_count <= 25


def test_no_positive_predictions_give_no_p_values():
    sites, _is_correct, ones = make_site_rows([[5, 5], [5, 5]])
    assert [subgroup.p_values for subgroup in compute_site_metrics(sites, ones, 0 * ones)] == [
        {},
        {},
    ]
