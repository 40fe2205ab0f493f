from core.formatting import format_fixed
from tests.inspection_factories import get_trained_project


def test_checked_model_is_overlaid_and_the_headline_shows_the_auc(show_page):
    project = get_trained_project().select_model("logistic")
    page = show_page("curves", project)
    assert f"(AUC {format_fixed(project.result.score)})" in page.headline.text()
    page.model_checkboxes["forest"].click()
    assert {name for name, _color in page.chart.legend.entries} == {
        "Logistic regression",
        "Random forest",
    }


def test_gain_curve_uses_the_entered_top_k(show_page):
    project = get_trained_project().select_model("logistic")
    page = show_page("curves", project)
    page.view_selector.select_value("gain")
    page.top_k_field.setValue(40)
    predictions = project.evaluation_predictions
    true_positives = sum(
        predictions.y_true[fold_slice][
            predictions.probabilities[fold_slice, 1].argsort()[-20:]
        ].sum()
        for fold_slice in predictions.fold_slices
    )
    assert page.headline.text().startswith(
        f"The likeliest 40 rows (17%) hold {true_positives} of the 60"
    )


def test_bin_edges_can_be_moved_added_and_removed(window, show_page, wait_until_idle):
    project = get_trained_project().select_model("logistic")
    page = show_page("curves", project)
    page.view_selector.select_value("bands")
    for edit_bins in (
        lambda: page.bins_panel.edge_fields[0].setValue(40),
        page.bins_panel.remove_buttons[4].click,
        page.bins_panel.add_button.click,
    ):
        edit_bins()
        wait_until_idle()
    assert window.store.project.policy.bin_edges == (0.15, 0.3, 0.4, 0.5, 0.7)
    first_bin_count = str((project.evaluation_predictions.probabilities[:, 1] < 0.15).sum())
    assert page.bins_panel.table.get_cell_texts()[1][:2] == ["0% to under 15%", first_bin_count]


def test_learning_curve_uses_validation_rows_when_the_test_set_is_selected(
    window, show_page, wait_until_idle
):
    page = show_page("curves", get_trained_project().select_model("logistic").open_test_set())
    assert window.wizard.current_step.subset_label.text().startswith("Final test")
    page.view_selector.select_value("training")
    assert wait_until_idle().get_figures() == [page.diagnostics_panel.chart]
    assert window.wizard.current_step.subset_label.text().startswith("Validation")


def test_cancelling_the_learning_curve_returns_to_the_roc_curve(show_page, wait_until_idle):
    page = show_page("curves", get_trained_project().select_model("forest"))
    page.view_selector.select_value("training")
    page.progress_strip.cancel_button.click()
    assert not wait_until_idle().error_message and "(AUC " in page.headline.text()
