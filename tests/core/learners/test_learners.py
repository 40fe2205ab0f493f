"""Checks common to every learner, and each converted model against its scikit-learn estimator."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import _sigmoid_calibration
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from core.errors import UserError
from core.learners.registry import LEARNERS
from core.learners.training_data import TrainingData
from core.models.calibration import SigmoidCalibrator
from core.models.model import Model
from core.models.tree.thresholds import find_shortest_thresholds
from core.parallel import limit_native_threads
from core.preprocessing.features import CategoricalEncoding, ImputationStrategy
from core.preprocessing.fold_preprocessing import apply_preprocessing, fit_preprocessing
from core.progress import NULL_PROGRESS
from tests.factories import make_customers, make_project

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FAST_PARAMS = {
    "forest": {"n_estimators": 8},
    "boosting": {"max_iter": 8},
    "neural": {"max_iter": 3},
}


def make_training_data(columns):
    dataset = make_project(columns).prepare_data()[0]
    return TrainingData(dataset.features, dataset.x, dataset.y, len(dataset.classes))


def fit_model(name, training_data, **param_overrides):
    params = LEARNERS[name].get_default_params() | FAST_PARAMS.get(name, {}) | param_overrides
    (raw_model,) = LEARNERS[name].fit(training_data, [params], NULL_PROGRESS)
    return Model(raw_model), params


@pytest.fixture(scope="module", params=[2, 4], ids=["two classes", "four classes"])
def training_data(request):
    return make_training_data(make_customers(300, request.param))


@pytest.mark.parametrize(
    ("name", "estimator_class", "param_overrides"),
    [
        ("tree", DecisionTreeClassifier, {}),
        ("tree", DecisionTreeClassifier, {"max_leaf_nodes": 9, "criterion": "entropy"}),
        ("tree", DecisionTreeClassifier, {"ccp_alpha": 0.006, "min_samples_leaf": 3}),
        ("tree", DecisionTreeClassifier, {"min_impurity_decrease": 0.005, "max_features": 0.5}),
        ("forest", RandomForestClassifier, {}),
        ("boosting", HistGradientBoostingClassifier, {}),
    ],
)
def test_converted_trees_match_sklearn(training_data, name, estimator_class, param_overrides):
    model, params = fit_model(name, training_data, **param_overrides)
    with limit_native_threads("openmp", 1):
        reference = estimator_class(**params, random_state=0).fit(
            training_data.ranked.ranks, training_data.y
        )
        expected = reference.predict_proba(training_data.ranked.ranks)
    np.testing.assert_allclose(model.predict_proba(training_data.x), expected, atol=1e-9)


def test_logistic_regression_matches_sklearn(training_data):
    design_matrix = training_data.scaled[1]
    expected = LogisticRegression().fit(design_matrix, training_data.y).predict_proba(design_matrix)
    np.testing.assert_allclose(
        fit_model("logistic", training_data)[0].predict_proba(training_data.x), expected
    )


def test_svm_decision_function_matches_sklearn(training_data, monkeypatch):
    monkeypatch.setattr("core.models.network._MAX_BATCH_CELLS", 10_000)
    design_matrix = training_data.scaled[1]
    expected = (
        OneVsRestClassifier(SVC())
        .fit(design_matrix, training_data.y)
        .decision_function(design_matrix)
    )
    np.testing.assert_allclose(
        fit_model("svm", training_data)[0].predict_raw(training_data.x).squeeze(),
        expected,
        atol=1e-8,
    )


def test_mlp_matches_sklearn(training_data):
    model, params = fit_model("neural", training_data, max_iter=2)
    design_matrix, rng = training_data.scaled[1], np.random.default_rng(0)
    reference = MLPClassifier(**params, shuffle=False, random_state=0)
    for _epoch in range(2):
        order = rng.permutation(len(training_data.y))
        reference.partial_fit(
            design_matrix[order], training_data.y[order], classes=np.unique(training_data.y)
        )
    np.testing.assert_allclose(
        model.predict_proba(training_data.x), reference.predict_proba(design_matrix)
    )


def test_out_of_bag_probabilities_match_sklearn(training_data):
    params = LEARNERS["forest"].get_default_params() | {"n_estimators": 30}
    reference = RandomForestClassifier(**params, oob_score=True, random_state=0)
    expected = reference.fit(training_data.ranked.ranks, training_data.y).oob_decision_function_
    np.testing.assert_allclose(
        LEARNERS["forest"].fit_out_of_bag(training_data, params, NULL_PROGRESS)[1],
        expected,
        atol=1e-12,
    )


@pytest.mark.parametrize(
    ("name", "param_name", "values"),
    [
        ("tree", "max_leaf_nodes", (2, 5, 12)),
        ("forest", "n_estimators", (3, 8)),
        ("boosting", "max_iter", (3, 8)),
        ("neural", "max_iter", (1, 3)),
    ],
)
def test_model_derived_from_a_shared_fit_matches_a_separate_fit(
    training_data, name, param_name, values
):
    separate_fits = [fit_model(name, training_data, **{param_name: value}) for value in values]
    shared_fit_models = LEARNERS[name].fit(
        training_data, [params for _model, params in separate_fits], NULL_PROGRESS
    )
    for (model, _params), raw_model in zip(separate_fits, shared_fit_models, strict=True):
        np.testing.assert_allclose(
            Model(raw_model).predict_proba(training_data.x), model.predict_proba(training_data.x)
        )


@pytest.mark.parametrize("name", LEARNERS)
class TestEveryLearner:
    def test_unseen_category_is_treated_as_missing(self, name):
        training_data = make_training_data(make_customers(200))
        train_mask = training_data.x[:, 2] != 1
        model = fit_model(
            name,
            replace(training_data, x=training_data.x[train_mask], y=training_data.y[train_mask]),
        )[0]
        x_unseen, x_missing = training_data.x.copy(), training_data.x.copy()
        x_unseen[:, 2], x_missing[:, 2] = 1, np.nan
        np.testing.assert_array_equal(model.predict_proba(x_unseen), model.predict_proba(x_missing))

    def test_class_absent_from_training_has_zero_probability(self, name):
        training_data = make_training_data(make_customers(150, class_count=3))
        train_mask = training_data.y != 1
        probabilities = fit_model(
            name,
            replace(training_data, x=training_data.x[train_mask], y=training_data.y[train_mask]),
        )[0].predict_proba(training_data.x)
        assert probabilities[:, 1].max() < 1e-6
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)

    def test_all_missing_and_constant_features_give_finite_probabilities(self, name):
        training_data = make_training_data(make_customers(150))
        x = training_data.x.copy()
        x[:, 1:3], x[:, 3] = np.nan, 7
        probabilities = fit_model(name, replace(training_data, x=x))[0].predict_proba(
            training_data.x
        )[:, 1]
        assert np.isfinite(probabilities).all() and np.ptp(probabilities) > 0.01

    @pytest.mark.parametrize("encoding", CategoricalEncoding)
    def test_fused_preprocessing_does_not_change_probabilities(self, name, encoding):
        training_data = make_training_data(make_customers(200))
        age, spend, plan, noise = training_data.features
        features = (
            replace(age, clip_quantile=0.1),
            replace(spend, imputation=ImputationStrategy.MEAN, clip_quantile=0.05),
            replace(
                plan,
                imputation=ImputationStrategy.MOST_FREQUENT,
                min_frequency=50,
                encoding=encoding,
            ),
            noise,
        )
        preprocessing = fit_preprocessing(features, training_data.x)
        x_preprocessed = apply_preprocessing(preprocessing, training_data.x)
        assert not np.isnan(x_preprocessed).any() and len(np.unique(x_preprocessed[:, 2])) < 4
        model = fit_model(name, replace(training_data, features=features, x=x_preprocessed))[0]
        fused_model = Model(model.raw_model.fuse_preprocessing(preprocessing, features))
        np.testing.assert_allclose(
            fused_model.predict_proba(training_data.x), model.predict_proba(x_preprocessed)
        )


def test_imputation_and_clipping_match_a_manual_calculation():
    age = make_training_data(make_customers(60)).features[0]
    x = np.array([[1.0], [2], [3], [4], [100], [np.nan]])
    for changes, expected in (
        ({"imputation": ImputationStrategy.MEDIAN}, [1, 2, 3, 4, 100, 3]),
        ({"imputation": ImputationStrategy.MEAN}, [1, 2, 3, 4, 100, 22]),
        ({"imputation": ImputationStrategy.CONSTANT, "fill_value": -1}, [1, 2, 3, 4, 100, -1]),
        ({"imputation": ImputationStrategy.MEAN, "clip_quantile": 0.25}, [2, 2, 3, 4, 4, 3]),
    ):
        assert (
            apply_preprocessing(fit_preprocessing([replace(age, **changes)], x), x).ravel().tolist()
            == expected
        )


@pytest.mark.parametrize(("start", "step"), [(0, 1e-9), (1.7e9, 1.5), (-3e20, 1e6)])
def test_values_that_are_equal_in_float32_are_separated(start, step):
    training_data = make_training_data(make_customers(60))
    x, y = start + step * np.arange(60.0)[:, None], (np.arange(60) >= 25).astype(int)
    model = fit_model(
        "tree", replace(training_data, features=training_data.features[:1], x=x, y=y)
    )[0]
    assert model.predict_proba(x)[:, 1].tolist() == y.tolist()


def test_thresholds_have_the_minimum_digit_count():
    lower, upper = np.array([[14, 15], [3.33, 7.4], [0.381, 0.403], [-2, 3], [1556.2, 1557.1]]).T
    assert find_shortest_thresholds(lower, upper).tolist() == [14, 5, 0.4, 0, 1557]


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True))
def test_shortest_threshold_separates_its_two_values(pair):
    lower, upper = sorted(pair)
    assert lower <= find_shortest_thresholds(np.array([lower]), np.array([upper]))[0] < upper


def test_sigmoid_calibrator_matches_platt_scaling():
    rng = np.random.default_rng(0)
    raw_scores = rng.normal(3, 2, 500)
    is_positive = (rng.random(500) < 1 / (1 + np.exp(3 - 0.7 * raw_scores))).astype(float)
    calibrator = SigmoidCalibrator.fit(raw_scores, is_positive)
    slope, intercept = _sigmoid_calibration(raw_scores, is_positive)
    assert (calibrator.slope, calibrator.intercept) == pytest.approx((-slope, -intercept), abs=1e-3)


def test_hyperparameter_parses_valid_values_and_rejects_invalid_values():
    hyperparameters = {
        hyperparameter.name: hyperparameter
        for hyperparameter in LEARNERS["tree"].get_hyperparameters()
    }
    assert hyperparameters["max_depth"].parse_values(["3", " None", "3.0"]) == (3, None)
    assert hyperparameters["max_features"].parse_values(["SQRT", "1"]) == ("sqrt", 1.0)
    for name, text in (
        ("max_depth", "0"),
        ("max_depth", "2.5"),
        ("criterion", "1"),
        ("ccp_alpha", "inf"),
    ):
        with pytest.raises(UserError, match=name):
            hyperparameters[name].parse_value(text)
