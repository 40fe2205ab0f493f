import io
import pickle
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn

from core.evaluation.decision_rule import DecisionRule
from core.export.sklearn.estimator import build_joblib_bytes
from core.export.verification_data import build_verification_data
from tests.core.export import edge_case_projects


@cache
def load_estimator(context):
    return joblib.load(io.BytesIO(build_joblib_bytes(context)))


def read_with_pandas(context):
    frame = pd.DataFrame(
        {column.name: column.cells.to_pylist() for column in context.table.columns}
    )
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


@pytest.mark.parametrize("model_name", ["tree", "logistic", "boosting"])
def test_estimator_depends_only_on_sklearn_numpy_and_pandas(model_name):
    packages = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            packages.add(module.partition(".")[0])
            return super().find_class(module, name)

    RecordingUnpickler(
        io.BytesIO(pickle.dumps(load_estimator(edge_case_projects.get_context(model_name))))
    ).load()
    assert "sklearn" in packages and packages <= {"sklearn", "numpy", "pandas", "builtins", "_loss"}


@pytest.mark.filterwarnings("error")
def test_estimator_accepts_a_default_read_csv_frame():
    context = edge_case_projects.get_context("logistic")
    # Bypass the cache, so that a warning during serialization or loading also fails the test.
    estimator, reversed_frame = (
        load_estimator.__wrapped__(context),
        read_with_pandas(context).iloc[::-1, ::-1],
    )
    expected = build_verification_data(context).probabilities[: edge_case_projects.ROW_COUNT][::-1]
    for frame in (reversed_frame.copy(), reversed_frame.convert_dtypes()):
        frame["left"] = pd.to_datetime(frame["left"])
        np.testing.assert_allclose(estimator.predict_proba(frame), expected, atol=1e-9)
        np.testing.assert_allclose(estimator.predict_proba(frame[:1]), expected[:1], atol=1e-9)


@pytest.mark.parametrize("positive_class", [0, 1])
def test_predict_applies_the_threshold_stated_in_the_note(positive_class):
    context = edge_case_projects.get_context(
        "logistic", decision_rule=DecisionRule(positive_class, 0.2)
    )
    estimator, frame = load_estimator(context), read_with_pandas(context)
    probabilities = estimator.predict_proba(frame)[:, positive_class]
    assert ((probabilities > 0.2) & (probabilities < 0.5)).any()
    predicted_positive = estimator.predict(frame) == estimator.classes_[positive_class]
    assert predicted_positive.tolist() == (probabilities >= 0.2).tolist()
    assert "0.2" in estimator.note_ and sklearn.__version__ in estimator.note_


def test_ambiguous_date_raises():
    context = edge_case_projects.get_context("logistic")
    with pytest.raises(ValueError, match="03/04/2024"):
        load_estimator(context).predict(read_with_pandas(context).assign(joined="03/04/2024"))
