from dataclasses import replace

import numpy as np
import pytest

from core.errors import UserError
from core.io.loader import build_table_from_columns
from core.prediction.retraining import retrain_project
from tests.loan_factories import get_loan_project, make_loans

NEW_COLUMNS = make_loans(200, seed=5)


def test_the_same_file_gives_the_same_model():
    project = get_loan_project("tree")
    result = retrain_project(project, build_table_from_columns(make_loans()))
    assert np.array_equal(
        result.updated_project.evaluation_predictions.probabilities,
        project.evaluation_predictions.probabilities,
    )
    assert result.findings == ()


def test_steps_and_model_selection_are_reapplied_to_renamed_columns():
    project = get_loan_project().select_model("tree")
    updated_project = retrain_project(
        project, build_table_from_columns({name.upper(): NEW_COLUMNS[name] for name in NEW_COLUMNS})
    ).updated_project
    assert len(updated_project.dataset.y) == sum(age <= 75 for age in NEW_COLUMNS["age"])
    assert "Coast" in updated_project.dataset.features[2].labels
    assert updated_project.result.name == "tree" and not updated_project.is_stale
    assert [entry.row_count for entry in updated_project.history] == [
        len(project.dataset.y),
        len(updated_project.dataset.y),
    ]


def test_new_column_is_excluded_and_unused_column_may_be_absent():
    columns = {name: NEW_COLUMNS[name] for name in NEW_COLUMNS if name != "loan id"}
    result = retrain_project(
        get_loan_project("tree"), build_table_from_columns({**columns, "fee": NEW_COLUMNS["age"]})
    )
    assert list(result.updated_project.recipe.excluded_columns) == ["fee"]
    assert "“fee” is new" in result.findings[0].message


def test_column_that_now_leaks_the_target_is_excluded():
    towns = ["North" if late == "yes" else "South" for late in NEW_COLUMNS["late"]]
    result = retrain_project(
        get_loan_project("tree"), build_table_from_columns({**NEW_COLUMNS, "home town": towns})
    )
    assert "home town" not in [
        feature.source_name for feature in result.updated_project.dataset.features
    ]
    assert any("“home town” was used before" in finding.message for finding in result.findings)


def test_discarded_edited_tree_is_reported():
    project = get_loan_project("tree")
    project = project.with_edited_tree(project.result.model)
    result = retrain_project(project, build_table_from_columns(NEW_COLUMNS))
    assert "edited" in [finding.code for finding in result.findings]
    assert result.updated_project.result.name == "tree"


def test_missing_column_is_rejected_by_name():
    table = build_table_from_columns(NEW_COLUMNS)
    with pytest.raises(UserError, match="“late”"):
        retrain_project(get_loan_project("tree"), replace(table, columns=table.columns[:-1]))
