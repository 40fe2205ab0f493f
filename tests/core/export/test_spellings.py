"""Variants of a category must map to one category in training, prediction and every export."""

import numpy as np
import pytest

from core.export import runners
from core.export.python.module import build_python_module
from core.export.sklearn.estimator import build_joblib_bytes
from core.export.sql.dialects import DIALECTS
from core.export.sql.query import build_sql_query
from core.export.verification_data import VerificationData
from core.io.loader import build_table_from_columns
from core.prediction.batch import predict_batch
from core.prediction.column_matching import match_columns
from tests.core.export import edge_case_projects
from tests.loan_factories import make_loan_project

TRAINING_VARIANTS = {
    "North": 1,
    "North.": 1,
    "Ｎｏｒｔｈ": 1,
    "Acme Inc.": 2,
    "北（甲）": 3,
    "北(甲)。": 3,
}
NEW_VARIANTS = {"NORTH.": 1, "acme inc": 2, "北（甲）。": 3, "北(甲)": 3, "North..": 0, "N/A.": 0}
NEW_FULL_WIDTH_VARIANTS = {"Ａｃｍｅ　Ｉｎｃ．": 2}


@pytest.fixture(scope="module")
def context():
    towns = [*TRAINING_VARIANTS] * 20
    late = [
        "yes" if row // 6 % 5 < TRAINING_VARIANTS[town] else "no" for row, town in enumerate(towns)
    ]
    late[-1] = "No."
    return edge_case_projects.make_context(
        make_loan_project({"town": towns, "late": late}, "logistic").train_models()
    )


def make_verification_data(context, variants):
    """Return each of `variants` with the probabilities of its canonical category (0: missing)."""
    canonical_values = [
        (None, "North", "Acme Inc.", "北（甲）")[code] for code in variants.values()
    ]
    return VerificationData(
        {"town": [*variants]}, predict_probabilities(context, canonical_values), 0
    )


def predict_probabilities(context, towns):
    return predict_batch(
        match_columns(context.predictor, build_table_from_columns({"town": towns}))
    ).probabilities


def test_training_merges_the_variants_of_a_category(context):
    assert context.predictor.features[0].labels == ("Acme Inc.", "North", "北（甲）")
    assert context.predictor.classes == ("no", "yes")
    assert len(np.unique(make_verification_data(context, NEW_VARIANTS).probabilities[:, 0])) == 4


def test_prediction_python_and_joblib_match_every_variant(context):
    data = make_verification_data(
        context, TRAINING_VARIANTS | NEW_VARIANTS | NEW_FULL_WIDTH_VARIANTS
    )
    np.testing.assert_allclose(
        predict_probabilities(context, data.cells["town"]), data.probabilities
    )
    edge_case_projects.assert_same_predictions(
        context, data, *runners.run_python(build_python_module(context), data)
    )
    edge_case_projects.assert_same_predictions(
        context, data, *runners.run_joblib(context, build_joblib_bytes(context), data)
    )


def test_sql_matches_all_but_new_full_width_variants_and_documents_it(context):
    data, query = (
        make_verification_data(context, TRAINING_VARIANTS | NEW_VARIANTS),
        build_sql_query(context, DIALECTS["sqlite"]),
    )
    edge_case_projects.assert_same_predictions(
        context, data, *runners.run_sqlite(context, query, data)
    )
    assert "full-width" in query
