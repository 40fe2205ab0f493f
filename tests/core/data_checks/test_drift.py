import numpy as np
import pytest

from core.data_checks.drift import FeatureProfile, compute_drift, find_drifted_features
from core.preprocessing.features import Feature

NUMERIC_FEATURE = Feature("n", ())
CATEGORICAL_FEATURE = Feature("c", (), labels=tuple(map(str, range(40))))


def test_drift_index_matches_a_manual_calculation():
    reference_profile, current_profile = (
        FeatureProfile(np.array(counts), 0, np.zeros(1))
        for counts in ([50_000, 50_000], [80_000, 20_000])
    )
    expected = 0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5)
    assert compute_drift(reference_profile, current_profile, is_category=False) == (
        pytest.approx(expected, rel=1e-3),
        True,
    )


@pytest.mark.parametrize("row_count", [5, 30, 60, 300])
def test_sampling_noise_is_not_reported_as_drift(row_count):
    rng = np.random.default_rng(row_count)
    x = np.column_stack([rng.normal(size=2000), rng.geometric(0.1, 2000) % 40])
    samples = (x[rng.choice(2000, row_count)] for _draw in range(200))
    assert (
        sum(
            len(find_drifted_features([NUMERIC_FEATURE, CATEGORICAL_FEATURE], x, sample))
            for sample in samples
        )
        <= 1
    )


def test_drifted_features_are_sorted_by_descending_drift():
    rng = np.random.default_rng(0)
    features = [Feature(name, ()) for name in ("steady", "some", "far")]
    drifted_features = find_drifted_features(
        features, rng.normal(size=(1000, 3)), rng.normal([0, 0.6, 2], size=(500, 3))
    )
    assert [feature.name for feature in drifted_features] == ["far", "some"]
