import pytest
from PySide6.QtCore import Qt

from gui.page_requests import ShowCaseRequest
from tests.inspection_factories import get_trained_project


def enter_text(qtbot, control, text):
    control.selectAll()
    qtbot.keyClicks(control, text)
    qtbot.keyClick(control, Qt.Key.Key_Return)


def test_editing_a_value_matches_predict_proba_of_the_edited_row(qtbot, show_page, wait_until_idle):
    project = get_trained_project().select_model("blend")
    row_index = int(project.final_model_predictions.row_indices[3])
    show_page(ShowCaseRequest(row_index), project)
    page = wait_until_idle()
    enter_text(qtbot, page.form.fields["age"], "77")
    wait_until_idle().form.fields["plan"].select_value(3)
    x = project.dataset.x[[row_index]].copy()
    x[0, [0, 3]] = 77, 3
    *steps, (_name, probability) = wait_until_idle().waterfall.get_data()[1:]
    assert probability == pytest.approx(project.result.model.predict_proba(x)[0, 1])
    assert sum(value for _name, value in steps) == pytest.approx(probability)
    assert page.headline.text().startswith(f"Row {row_index + 2}, as changed, is flagged")
    page.reset_button.click()
    assert wait_until_idle().waterfall.get_data()[-1][1] == pytest.approx(
        project.final_model_predictions.probabilities[3, 1]
    )


def test_invalid_value_or_test_row_is_rejected_and_nothing_changes(
    qtbot, show_page, wait_until_idle
):
    page = show_page("case", get_trained_project())
    headline, age_text = page.headline.text(), page.form.fields["age"].text()
    enter_text(qtbot, page.form.fields["age"], "old")
    assert "takes a number" in wait_until_idle().notice.text
    enter_text(qtbot, page.row_number_field, str(get_trained_project().result.test_indices[0] + 2))
    assert "kept for the final test" in wait_until_idle().notice.text
    assert (page.headline.text(), page.form.fields["age"].text()) == (headline, age_text)


def test_custom_row_shows_its_decision_path(qtbot, window, show_page, wait_until_idle):
    page = show_page("case", get_trained_project().select_model("tree"))
    page.example_button.menu().actions()[-1].trigger()
    enter_text(qtbot, wait_until_idle().form.fields["age"], "500")
    assert wait_until_idle().headline.text().startswith("This case is ")
    assert page.path_label.text().startswith("age is 500 (>")
    assert "only from 18 to 79" in page.notice.text
    page.open_tree_button.click()
    assert wait_until_idle() is window.wizard.current_step.tabs["tree"]


def test_most_confident_error_can_be_selected_and_next_advances_from_it(show_page, wait_until_idle):
    project = get_trained_project(3).select_model("logistic")
    page, predictions = show_page("case", project), project.evaluation_predictions
    page.example_button.menu().actions()[2].trigger()
    row_index = predictions.row_indices[
        (
            predictions.probabilities.max(1)
            * (predictions.probabilities.argmax(1) != predictions.y_true)
        ).argmax()
    ]
    assert wait_until_idle().row_number_field.value() == row_index + 2
    page.next_button.click()
    assert (
        wait_until_idle().row_number_field.value()
        == predictions.row_indices[predictions.row_indices > row_index].min() + 2
    )
