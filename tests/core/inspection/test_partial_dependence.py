from dataclasses import replace

import numpy as np
import pytest
from sklearn.inspection import partial_dependence

from core.inspection.associations import ColumnAssociations
from core.inspection.partial_dependence import (
    FeatureGrid,
    compute_pair_dependence,
    compute_partial_dependence,
    find_dependence_features,
)
from core.inspection.partial_dependence_text import (
    describe_partial_dependence,
    get_dependence_warnings,
)
from tests.factories import make_project
from tests.inspection_factories import (
    MODEL_NAMES,
    EstimatorAdapter,
    get_correlated_project,
    get_trained_project,
)


def compute_reference_dependence(predictions, custom_values, kind="both"):
    estimator = EstimatorAdapter(
        predictions.model_subsets[0].model, len(predictions.dataset.classes)
    )
    x = predictions.dataset.x[predictions.row_indices]
    return partial_dependence(
        estimator, x, list(custom_values), custom_values=custom_values, kind=kind
    )


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_average_and_ice_curves_match_sklearn(model_name, class_count):
    predictions = get_trained_project(class_count).select_model(model_name).final_model_predictions
    for feature_index in (0, 3):
        dependence = compute_partial_dependence(predictions, feature_index, class_count - 1)
        expected = compute_reference_dependence(
            predictions, {feature_index: dependence.grid.values}
        )
        assert dependence.average == pytest.approx(expected.average[-1], abs=1e-9)
        expected_curves = expected.individual[-1][
            np.searchsorted(predictions.row_indices, dependence.ice_row_indices)
        ]
        assert dependence.ice_curves.shape[0] == 200
        assert np.abs(dependence.ice_curves - expected_curves).max() < 1e-9


def test_pair_dependence_matches_sklearn():
    predictions = get_trained_project().select_model("blend").final_model_predictions
    dependence = compute_pair_dependence(predictions, 4, 3, 1)
    expected = compute_reference_dependence(
        predictions, {3: dependence.y_grid.values, 4: dependence.x_grid.values}, "average"
    )
    assert dependence.average.shape == (4, 30)
    assert dependence.average == pytest.approx(expected.average[0], abs=1e-9)


def test_grid_spans_the_5th_to_95th_percentile_of_non_missing_values():
    feature = get_trained_project().dataset.features[0]
    grid = FeatureGrid.from_values(feature, np.append(np.arange(1001.0), np.nan), 50)
    assert grid.values == pytest.approx(np.linspace(50, 950, 50))
    assert list(FeatureGrid.from_values(feature, np.array([0.0] * 99 + [3]), 50).values) == [0, 3]


def test_setting_a_value_also_clears_its_missing_indicator():
    predictions = get_trained_project().select_model("logistic").final_model_predictions
    assert find_dependence_features(predictions) == [0, 1, 3, 4]
    dependence, x = (
        compute_partial_dependence(predictions, 1, 1),
        predictions.dataset.x[predictions.row_indices],
    )
    for value, average in (
        (dependence.grid.values[0], dependence.average[0]),
        (np.nan, dependence.missing_average),
    ):
        x[:, 1], x[:, 2] = value, np.isnan(value)
        assert average == pytest.approx(
            predictions.model_subsets[0].model.predict_proba(x)[:, 1].mean()
        )


def test_correlated_features_get_a_warning_and_empty_grid_cells_are_marked():
    predictions = get_correlated_project().select_model("logistic").final_model_predictions
    associations = ColumnAssociations.from_predictions(predictions)
    assert get_dependence_warnings(
        compute_partial_dependence(predictions, 0, 1), associations, True
    )[0].startswith("age goes closely with months")
    assert (
        get_dependence_warnings(compute_partial_dependence(predictions, 1, 1), associations, True)
        == []
    )
    is_empty = compute_pair_dependence(predictions, 0, 4, 1).is_empty
    assert is_empty[0, -1] and is_empty[-1, 0] and not is_empty.diagonal().any()


def test_opposing_ice_curves_get_a_warning_and_a_data_gap_is_sparse():
    rng = np.random.default_rng(0)
    dose, side = (
        rng.uniform(1, 2, 600) * rng.choice([-1, 1], 600),
        rng.integers(2, size=600),
    )
    target = np.where((dose > 0) == (side == 1), "y", "n")
    param_grids = {"forest": {"n_estimators": (10,)}}
    columns = {"dose": dose, "side": side, "outcome": target}
    predictions = (
        make_project(columns, "forest", param_grids=param_grids)
        .train_models()
        .final_model_predictions
    )
    dependence = compute_partial_dependence(predictions, 0, 1)
    assert (
        "run against their average"
        in get_dependence_warnings(
            dependence, ColumnAssociations.from_predictions(predictions), True
        )[0]
    )
    assert dependence.is_sparse[20:30].all() and not dependence.is_sparse[:8].any()


def test_description_gives_the_direction_with_source_labels():
    predictions = get_trained_project().select_model("logistic").final_model_predictions
    assert " rises from " in describe_partial_dependence(
        compute_partial_dependence(predictions, 0, 1), "c1", True
    )
    assert " falls from " in describe_partial_dependence(
        compute_partial_dependence(predictions, 1, 1), "c1", True
    )
    assert "% with plan = trial, and" in describe_partial_dependence(
        compute_partial_dependence(predictions, 3, 1), "c1", True
    )


def test_sparse_categories_are_not_described_as_an_effect():
    dependence = compute_partial_dependence(
        get_trained_project().select_model("logistic").final_model_predictions, 3, 1
    )
    sparse_dependence = replace(dependence, is_sparse=np.arange(len(dependence.is_sparse)) > 0)
    assert describe_partial_dependence(sparse_dependence, "c1", True).startswith(
        "Too few rows share an answer of plan"
    )


def test_grid_of_a_mostly_zero_column_spans_its_nonzero_values():
    gains = np.append(np.zeros(9000), np.arange(1001.0) * 10)
    grid = FeatureGrid.from_values(get_trained_project().dataset.features[0], gains, 50)
    assert (grid.values[0], grid.values[-1]) == pytest.approx((0, 9000), abs=1)
    assert not any("." in label for label in grid.labels)


def test_description_ignores_spikes_and_includes_entire_plateaus():
    dependence = compute_partial_dependence(
        get_trained_project().select_model("logistic").final_model_predictions, 0, 1
    )
    grid = replace(dependence.grid, values=np.arange(20.0))
    average = np.repeat([0.2, 0.6], 10) + np.linspace(0.001, 0, 20)
    average[[4, 15]] = 0.9, 0.05
    spiked_dependence = replace(
        dependence, grid=grid, average=average, is_sparse=np.zeros(20, bool)
    )
    assert describe_partial_dependence(spiked_dependence, "c1", True) == (
        "As age goes from 0 to 19, the average chance of c1 rises from 20% to 60%."
    )
