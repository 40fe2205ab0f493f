"""A representation that is defined only here must work wherever the built-in ones do."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from core.arrays import FloatArray
from core.evaluation.metrics import Metric
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.export import capabilities
from core.export.context import ExportContext
from core.export.python.module import build_python_module
from core.inspection.impurity_importance import compute_impurity_importance
from core.inspection.permutation_importance import compute_permutation_importance
from core.inspection.shapley import compute_shapley_values
from core.models.link import LinkFunction
from core.models.model import Model, SoftVotingEnsemble
from core.models.model_expressions import LinearSum
from core.models.network import ScaledFeature
from core.models.perturber import BatchPerturber
from core.models.raw_model import RawModel
from core.models.validation import InvalidModelError, check_invariant
from core.prediction.predictor import Predictor
from core.preprocessing.categorical_encoding import EncodedFeature
from tests.inspection_factories import MODEL_NAMES, get_trained_project

AGE_INDEX, SPEND_INDEX = 0, 1


@dataclass(frozen=True, eq=False)
class ToyModel(RawModel):
    """Log-odds of `slope * (age - 45)`. It implements only the abstract methods."""

    slope: float = 0.1
    fill: float = 45.0
    link: LinkFunction = LinkFunction.LOG_ODDS

    def predict_raw(self, x: FloatArray) -> FloatArray:
        return self.slope * (np.nan_to_num(x[:, [AGE_INDEX]], nan=self.fill) - 45)

    def get_used_features(self):
        return {AGE_INDEX}

    def fuse_preprocessing(self, preprocessing, features):
        return (
            replace(self, fill=preprocessing[AGE_INDEX].fill)
            if AGE_INDEX in preprocessing
            else self
        )

    def validate_arrays(self, features, output_count):
        check_invariant(output_count == 1, f"output_count must be 1, got {output_count}")

    def to_expression(self):
        scaled_feature = ScaledFeature(EncodedFeature(AGE_INDEX), self.fill, center=45.0, scale=1.0)
        return LinearSum((scaled_feature,), np.array([[self.slope]]), np.zeros(1))


@pytest.fixture
def project():
    return get_trained_project().select_model("logistic")


def compute_expected_probability(age):
    return 1 / (1 + np.exp(-0.1 * (age - 45)))


def test_new_representation_predicts(project):
    x = project.dataset.x
    expected = compute_expected_probability(x[:, AGE_INDEX])
    assert Model(ToyModel()).predict_proba(x)[:, 1] == pytest.approx(expected)


def test_new_representation_has_permutation_importance(project):
    row_indices = np.arange(len(project.dataset.y))
    predictions = PredictionSet(
        project.dataset, DataSubset.VALIDATION, (ModelSubset(Model(ToyModel()), row_indices),)
    )
    importance = compute_permutation_importance(predictions, Metric(), project.decision_rule)
    pairs = zip(importance.names, importance.means, strict=True)
    assert [name for name, drop in pairs if abs(drop) > 1e-12] == ["age"]


def test_new_representation_has_no_impurity_importance(project):
    assert compute_impurity_importance(Model(ToyModel()), project.dataset.features) == {}


def test_new_representation_has_shapley_values(project):
    x, background = project.dataset.x[:5], project.dataset.x[10:26]
    result = compute_shapley_values(Model(ToyModel()), project.dataset.features, x, background, 1)
    base_value = compute_expected_probability(background[:, AGE_INDEX]).mean()
    expected = np.zeros_like(result.values)
    expected[:, AGE_INDEX] = compute_expected_probability(x[:, AGE_INDEX]) - base_value
    assert result.values == pytest.approx(expected)


def test_new_representation_is_explained_inside_soft_voting(project):
    x, background = project.dataset.x[:5], project.dataset.x[10:26]
    model = Model(
        SoftVotingEnsemble((Model(ToyModel()), project.required_run["forest"].model), (0.5, 0.5))
    )
    result = compute_shapley_values(model, project.dataset.features, x, background, 1)
    assert result.base_values + result.values.sum(axis=1) == pytest.approx(
        model.predict_proba(x)[:, 1]
    )


def test_new_representation_is_validated_inside_soft_voting(project):
    model = Model(SoftVotingEnsemble((Model(ToyModel()),), (1.0,)))
    with pytest.raises(InvalidModelError, match="output_count"):
        model.validate_arrays(project.dataset.features, 3)


def test_new_representation_exports_to_python(project):
    predictor, namespace = replace(Predictor.from_project(project), model=Model(ToyModel())), {}
    exec(build_python_module(ExportContext(predictor)), namespace)
    probability = namespace["predict_proba"]({"age": 60})[predictor.classes[1]]
    assert probability == pytest.approx(compute_expected_probability(60))


@pytest.mark.parametrize(
    "check_support",
    [
        capabilities.check_python_support,
        capabilities.check_sql_support,
        capabilities.check_excel_support,
        capabilities.check_joblib_support,
    ],
)
def test_export_checks_accept_a_new_linear_representation(project, check_support):
    assert (
        check_support(capabilities.ExportSpec(Model(ToyModel()), 1, 2, project.decision_rule))
        is None
    )


@pytest.mark.parametrize("learner", MODEL_NAMES)
def test_specialized_replacement_equals_batch_prediction(learner):
    raw_model = get_trained_project(3).required_run[learner].model.raw_model
    x = get_trained_project(3).dataset.x[:20]
    slots = np.full(x.shape[1], -1)
    slots[[SPEND_INDEX, AGE_INDEX]] = [0, 1]
    replacements = np.sort(np.random.default_rng(0).uniform(0, 90, (len(x), 2, 4)))
    expected = BatchPerturber(raw_model.predict_raw, x).predict_replaced(slots, replacements)
    actual = raw_model.create_perturber(x).predict_replaced(slots, replacements)
    assert actual == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("learner", MODEL_NAMES)
def test_specialized_paths_equal_batch_prediction(learner):
    raw_model = get_trained_project(3).required_run[learner].model.raw_model
    x = get_trained_project(3).dataset.x[:20]
    origins, feature_count = get_trained_project(3).dataset.x[20:23], x.shape[1]
    rng = np.random.default_rng(0)
    switch_steps = np.array([rng.permutation(feature_count) + 1 for _origin in origins])
    arguments = (origins, switch_steps, feature_count + 1)
    expected = BatchPerturber(raw_model.predict_raw, x).predict_paths(*arguments)
    actual = raw_model.create_perturber(x).predict_paths(*arguments)
    assert actual == pytest.approx(expected, abs=1e-9)
