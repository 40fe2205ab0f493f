from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import UserError
from core.inspection import input_values, local_explanation, row_selection
from tests.inspection_factories import get_correlated_project, get_trained_project


@given(st.integers(0, 319), st.integers(2, 8))
def test_waterfall_contributions_sum_to_the_probability_also_when_rounded(index, max_steps):
    project = get_correlated_project().select_model("logistic")
    row_index = project.final_model_predictions.row_indices[index]
    values = input_values.get_row_values(project.dataset, row_index)
    explanation = local_explanation.explain_prediction(
        project.final_model_predictions, project.decision_rule, values
    )
    steps = explanation.build_steps(max_steps)
    assert explanation.probability == pytest.approx(
        project.final_model_predictions.probabilities[index, 1]
    )
    assert explanation.base_value + sum(step.contribution for step in steps) == pytest.approx(
        explanation.probability
    )
    assert round(explanation.base_value, 3) + sum(
        step.rounded_contribution for step in steps
    ) == pytest.approx(round(explanation.probability, 3))
    assert all(abs(step.rounded_contribution - step.contribution) < 0.0011 for step in steps)


def test_input_date_changes_every_derived_feature():
    project = get_correlated_project()
    parsed_value = input_values.parse_input_value(project.dataset.table["signed"], "2019-03-05")
    values = input_values.compute_typical_values(project.final_model_predictions) | {
        "signed": parsed_value
    }
    assert list(
        local_explanation.explain_prediction(
            project.final_model_predictions, project.decision_rule, values
        ).x[-3:]
    ) == [2019, 2, 1]


@pytest.mark.parametrize(
    ("name", "text", "decimal", "expected"),
    [
        ("spend", " 12.5 ", ".", 12.5),
        ("spend", "1,234", ".", 1234),
        ("spend", "1,234", ",", 1.234),
        ("spend", "-4", None, -4),
        ("spend", "", ".", np.nan),
        ("plan", "TRIAL", ".", 3),
    ],
)
def test_input_value_is_parsed_with_the_decimal_separator(name, text, decimal, expected):
    parsed_value = input_values.parse_input_value(
        get_trained_project().dataset.table[name], text, decimal
    )
    assert parsed_value == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "text"), [("spend", "lots"), ("spend", "inf"), ("plan", "gold"), ("signed", "soon")]
)
def test_input_value_that_parses_as_missing_is_rejected(name, text):
    with pytest.raises(UserError, match=f"{name} .*“{text}”"):
        input_values.parse_input_value(get_correlated_project().dataset.table[name], text)


def test_lookup_of_a_test_row_is_rejected():
    project = get_trained_project()
    test_index, train_index = (
        project.result.test_indices[0],
        project.final_model_predictions.row_indices[0],
    )
    assert (
        row_selection.find_row_by_number(project.final_model_predictions, train_index + 2)
        == train_index
    )
    with pytest.raises(UserError, match="final test"):
        row_selection.find_row_by_number(project.final_model_predictions, test_index + 2)
    with pytest.raises(UserError, match="no row 1 "):
        row_selection.find_row_by_number(project.final_model_predictions, 1)


def test_multiclass_explanation_is_for_the_predicted_class():
    project = get_trained_project(3).select_model("logistic")
    values = input_values.compute_typical_values(project.final_model_predictions) | {"age": 5.0}
    explanation = local_explanation.explain_prediction(
        project.final_model_predictions, project.decision_rule, values
    )
    assert explanation.describe_prediction("It").startswith("It gets the answer outcome = c0")
    assert next(iter(explanation.contributions)) == "age" and explanation.contributions["age"] > 0.3
    assert "age only from 18 to 79" in local_explanation.describe_extrapolation(
        project.final_model_predictions, explanation.x
    )


def test_waterfall_order_keeps_the_cumulative_sum_between_0_and_1():
    project = get_trained_project().select_model("logistic")
    explanation = local_explanation.explain_prediction(
        project.final_model_predictions,
        project.decision_rule,
        input_values.compute_typical_values(project.final_model_predictions),
    )
    contributions = {"age": 0.75, "spend": 0.1, "plan": -0.2}
    explanation = replace(
        explanation,
        base_value=0.3,
        probabilities=np.array([0.05, 0.95]),
        contributions=contributions,
    )
    assert [step.contribution for step in explanation.build_steps()] == [-0.2, 0.75, 0.1]


def test_most_probable_row_is_selected_by_the_final_model():
    project = get_trained_project().select_model("logistic")
    inverted_predictions = replace(
        project.evaluation_predictions,
        stored_probabilities=project.evaluation_predictions.probabilities[:, ::-1],
    )
    row_index = row_selection.select_example_row(
        inverted_predictions,
        project.result.model,
        project.decision_rule,
        row_selection.ExampleCriterion.MOST_PROBABLE,
    )
    assert (
        row_index
        == project.final_model_predictions.row_indices[
            project.final_model_predictions.probabilities[:, 1].argmax()
        ]
    )
