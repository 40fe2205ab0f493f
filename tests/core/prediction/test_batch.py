from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, roc_auc_score

from core.errors import UserError
from core.findings import Severity
from core.io.loader import build_table_from_columns, read_text
from core.prediction.batch import predict_batch
from core.prediction.column_matching import find_columns, match_columns
from core.prediction.known_rows import KnownRows
from core.prediction.predictor import Predictor
from tests.loan_factories import get_loan_project, make_loan_project, make_loans, read_csv

NEW_COLUMNS = make_loans(200, seed=1)


@pytest.fixture(scope="module")
def predictor():
    return Predictor.from_project(get_loan_project().select_model("logistic"))


def predict_columns(predictor, columns, **column_mapping):
    return predict_batch(
        match_columns(predictor, build_table_from_columns(columns), column_mapping)
    )


def get_findings_by_column(batch, code):
    return {finding.column: finding for finding in batch.findings if finding.code == code}


def test_training_file_gets_the_model_probabilities_and_filtered_rows_are_predicted(predictor):
    dataset, batch = get_loan_project().dataset, predict_columns(predictor, make_loans())
    assert len(dataset.y) < len(batch.probabilities) == 300
    expected = predictor.model.predict_proba(dataset.x)
    np.testing.assert_allclose(batch.probabilities[dataset.table_row_indices], expected, atol=1e-12)
    assert np.isfinite(batch.probabilities).all()


@settings(max_examples=12)
@given(
    st.permutations(list(NEW_COLUMNS)),
    st.sampled_from(
        [str.upper, str.title, lambda name: name.replace(" ", "_"), lambda name: f" {name}  "]
    ),
    st.lists(st.integers(0, 199), min_size=1, max_size=5),
)
def test_prediction_is_independent_of_column_order_spelling_and_other_rows(
    predictor, column_order, transform_name, row_indices
):
    columns = {
        transform_name(name): [NEW_COLUMNS[name][row] for row in row_indices]
        for name in column_order
    }
    columns[transform_name("home town")] = [
        town.upper() for town in columns[transform_name("home town")]
    ]
    expected = predict_columns(predictor, NEW_COLUMNS).probabilities[row_indices]
    np.testing.assert_allclose(
        predict_columns(predictor, columns).probabilities, expected, atol=1e-12
    )


def test_file_in_another_locale_gets_the_same_probabilities(predictor):
    english_csv = (
        "age,income,home town,opened\n30,1234.5,North,2024-04-23\n50,980,East,2023-12-01\n"
    )
    german_csv = (
        "age;income;home town;opened\n30;1.234,5;North;23.04.2024\n50;980;East;01.12.2023\n"
    )
    expected, actual = (
        predict_batch(match_columns(predictor, read_text(text))).probabilities
        for text in (english_csv, german_csv)
    )
    assert np.array_equal(expected, actual)


@pytest.mark.parametrize("raw_value", ["North.", "Ｎｏｒｔｈ", " NORTH"])
def test_category_variant_matches_the_training_category(predictor, raw_value):
    towns = [raw_value if town == "North" else town for town in NEW_COLUMNS["home town"]]
    batch = predict_columns(predictor, {**NEW_COLUMNS, "home town": towns})
    assert np.array_equal(
        batch.probabilities, predict_columns(predictor, NEW_COLUMNS).probabilities
    )
    assert not get_findings_by_column(batch, "unseen")


def test_missing_column_is_rejected_by_name_until_it_is_mapped(predictor):
    columns = {{"income": "salary"}.get(name, name): values for name, values in NEW_COLUMNS.items()}
    column_match = match_columns(predictor, build_table_from_columns(columns))
    assert column_match.suggest_column("income") == "salary"
    with pytest.raises(UserError, match="lacks a column that the model needs: “income”"):
        predict_batch(column_match)
    mapped_batch = predict_columns(predictor, columns, income="salary")
    assert np.array_equal(
        mapped_batch.probabilities, predict_columns(predictor, NEW_COLUMNS).probabilities
    )


def test_duplicate_column_name_with_different_values_requires_a_mapping(predictor):
    text = "age,age,income,home town,opened\n{},30,1000,North,2024-04-23\n"
    assert not match_columns(predictor, read_text(text.format(30))).missing_columns
    table = read_text(text.format(5))
    with pytest.raises(UserError, match="two different columns called “age”"):
        predict_batch(match_columns(predictor, table))
    assert predict_batch(match_columns(predictor, table, {"age": "age (2)"})).x[0, 0] == 30


def test_empty_row_and_missing_date_are_each_reported_once(predictor):
    text = "age,income,home town,opened\n30,900,North,2024-04-23\n,,,\n40,800,South,\n"
    messages = [
        finding.message
        for finding in predict_batch(match_columns(predictor, read_text(text))).findings
    ]
    assert [message[:19] for message in messages] == ["“opened” is blank i", "Row 3 holds no case"]


def test_ambiguous_column_names_are_not_matched():
    table = build_table_from_columns({"AB": [1], "a_b": [2], "C-1": [3]})
    assert find_columns(["a b", "c1"], table, {}) == {}
    assert find_columns(["ab", "a b"], table, {}) == {"ab": "AB", "a b": "a_b"}


def test_a_file_like_the_training_one_raises_no_warning(predictor):
    young_indices = [row for row, age in enumerate(NEW_COLUMNS["age"]) if age <= 75]
    batch = predict_columns(
        predictor, {name: [NEW_COLUMNS[name][row] for row in young_indices] for name in NEW_COLUMNS}
    )
    assert [finding for finding in batch.findings if finding.severity is not Severity.NOTE] == []
    assert not get_findings_by_column(batch, "unseen")


def test_unseen_categories_new_missing_values_and_outliers_are_counted(predictor):
    towns, ages = (
        ["Mars"] * 30 + ["Venus"] + NEW_COLUMNS["home town"][31:],
        [None] * 3 + [400] + [40] * 196,
    )
    batch = predict_columns(predictor, {**NEW_COLUMNS, "home town": towns, "age": ages})
    unseen = get_findings_by_column(batch, "unseen")["home town"]
    assert "31 rows" in unseen.message and "“Mars” and “Venus”" in unseen.message
    assert unseen.severity is Severity.WARNING
    assert set(get_findings_by_column(batch, "new-blanks")) == {"age"}
    assert "blank in 3 rows" in get_findings_by_column(batch, "new-blanks")["age"].message
    assert "1 row lies outside" in get_findings_by_column(batch, "out-of-range")["age"].message
    assert "400" in get_findings_by_column(batch, "out-of-range")["age"].message
    assert "age" in get_findings_by_column(batch, "drift")


def test_unseen_category_is_predicted_as_missing_but_named_in_the_reasons(predictor):
    missing_batch, unseen_batch = (
        predict_columns(predictor, {**NEW_COLUMNS, "home town": [town] * 200})
        for town in (None, "Mars")
    )
    assert np.array_equal(missing_batch.probabilities, unseen_batch.probabilities)
    output_columns = unseen_batch.build_output_columns(include_reasons=True)
    reasons = {text for rank in "123" for text in output_columns[f"reason {rank}"].to_pylist()}
    assert "home town = Mars (new answer)" in reasons and "home town = blank" not in reasons


def test_batch_metrics_match_sklearn(predictor):
    batch = predict_columns(
        predictor, {**NEW_COLUMNS, "late": ["maybe", None, *NEW_COLUMNS["late"][2:]]}
    )
    metrics, y_true = batch.compute_metrics(), np.array(NEW_COLUMNS["late"][2:]) == "yes"
    assert metrics.unlabeled_count == 2
    assert metrics.auc == pytest.approx(roc_auc_score(y_true, batch.probabilities[2:, 1]))
    assert np.array_equal(metrics.matrix, confusion_matrix(y_true, batch.y_pred[2:]))
    assert (
        predict_columns(
            predictor, {name: NEW_COLUMNS[name] for name in NEW_COLUMNS if name != "late"}
        ).compute_metrics()
        is None
    )


def test_batch_metrics_exclude_training_rows(predictor):
    project, training_columns = get_loan_project(), make_loans()
    known_rows = KnownRows.from_project(project.open_test_set())
    metrics = predict_columns(
        predictor, {name: training_columns[name] + NEW_COLUMNS[name] for name in NEW_COLUMNS}
    ).compute_metrics(known_rows)
    assert metrics.training_overlap_count == len(known_rows.train_indices)
    assert metrics.matrix.sum() == 500 - len(known_rows.train_indices)
    row_indices = project.dataset.table_row_indices[project.result.train_indices]
    training_batch = predict_columns(
        predictor,
        {name: [training_columns[name][row] for row in row_indices] for name in training_columns},
    )
    assert (
        "trained on 100% of these rows"
        in training_batch.compute_metrics(known_rows).format_details()[-1]
    )


def test_new_rows_of_a_low_cardinality_table_are_not_counted_as_training_rows():
    def make_coarse_columns(seed):
        table = make_loans(300, seed)
        return {"home town": table["home town"], "late": table["late"]}

    project = make_loan_project(make_coarse_columns(0), "tree").train_models()
    metrics = predict_columns(
        Predictor.from_project(project), make_coarse_columns(1)
    ).compute_metrics(KnownRows.from_project(project))
    assert metrics.training_overlap_count == 0 and metrics.matrix.sum() == 300


def test_output_file_keeps_input_cells_and_follows_the_threshold(predictor, tmp_path):
    text = 'code,,age,income,Home  Town,opened\n007,a, 30,"1,234.50",north,2024-04-23\n'
    text += "008,,79,n/a,East,2023-12-01\n"
    batch = predict_batch(match_columns(predictor, read_text(text)))
    decision_rule = replace(
        predictor.decision_rule, positive_class=1, threshold=batch.probabilities[:, 1].mean()
    )
    batch = predict_batch(
        match_columns(replace(predictor, decision_rule=decision_rule), batch.table)
    )
    batch.write_output(tmp_path / "s.csv", include_bins=True)
    output_columns = read_csv(tmp_path / "s.csv")
    assert list(output_columns)[:6] == ["code", "", "age", "income", "Home  Town", "opened"]
    assert list(output_columns)[6:] == ["prediction", "p(no)", "p(yes)", "band"]
    assert output_columns["code"] == ["007", "008"] and output_columns["income"] == [
        "1,234.50",
        "n/a",
    ]
    assert output_columns["prediction"] == ["yes", "no"]
    assert list(map(float, output_columns["p(yes)"])) == batch.probabilities[:, 1].tolist()


def test_output_columns_get_a_suffix_if_the_file_already_has_predictions(predictor):
    batch = predict_columns(predictor, {**NEW_COLUMNS, "prediction": ["old"] * 200})
    assert list(batch.build_output_columns()) == ["prediction (2)", "p(no) (2)", "p(yes) (2)"]
    assert get_findings_by_column(batch, "scored-before")
