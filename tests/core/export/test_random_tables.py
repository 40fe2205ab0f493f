"""Each executable export format must match the model on tables with edge-case names and values."""

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from core.export import capabilities, runners
from core.export.python.module import build_python_module
from core.export.sklearn.estimator import build_joblib_bytes
from core.export.sql.dialects import DIALECTS
from core.export.sql.query import build_sql_query
from core.export.verification_data import build_verification_data
from core.training.config import CalibrationMethod
from tests.core.export import edge_case_projects

MODEL_NAMES = ("tree", "id3", "c45", "logistic", "forest", "boosting", "svm", "neural", "blend")


def assert_all_formats_match_model(context):
    predictor, data = context.predictor, build_verification_data(context)
    export_spec = capabilities.ExportSpec(
        predictor.model, len(predictor.features), len(predictor.classes), predictor.decision_rule
    )
    edge_case_projects.assert_same_predictions(
        context, data, *runners.run_python(build_python_module(context), data)
    )
    if capabilities.check_sql_support(export_spec) is None:
        query = build_sql_query(context, DIALECTS["sqlite"])
        edge_case_projects.assert_same_predictions(
            context, data, *runners.run_sqlite(context, query, data)
        )
    if capabilities.check_joblib_support(export_spec) is None:
        edge_case_projects.assert_same_predictions(
            context, data, *runners.run_joblib(context, build_joblib_bytes(context), data)
        )


@pytest.mark.parametrize("model_name", MODEL_NAMES)
# Each example trains a model, which is too slow to shrink.
@settings(max_examples=2, phases=[Phase.explicit, Phase.generate])
@example(
    seed=0,
    names=edge_case_projects.NAMES,
    categories=edge_case_projects.CATEGORIES,
    classes=edge_case_projects.CLASSES[:2],
    calibration=CalibrationMethod.AUTOMATIC,
)
@given(
    seed=st.integers(1, 10_000),
    names=edge_case_projects.draw_distinct_texts(5),
    categories=edge_case_projects.draw_distinct_texts(6),
    classes=st.sampled_from([3, 2, 4]).flatmap(edge_case_projects.draw_distinct_texts),
    calibration=st.sampled_from(list(reversed(CalibrationMethod))),
)
def test_every_model_matches_in_every_format(
    model_name, seed, names, categories, classes, calibration
):
    name_options = {"names": names, "categories": categories, "classes": classes}
    assert_all_formats_match_model(
        edge_case_projects.make_context(
            edge_case_projects.get_project(model_name, seed, calibration, **name_options)
        )
    )


@pytest.mark.parametrize(
    "case", ["a many-way tree", "a deep tree", "a bare root", "logistic with costs"]
)
def test_edge_case_trees_and_decision_rules_match_in_every_format(case):
    assert_all_formats_match_model(edge_case_projects.FORMULA_MODELS[case]())
