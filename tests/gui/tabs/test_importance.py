import pytest

from tests.inspection_factories import get_correlated_project, get_trained_project


def get_bar_names(page):
    return [bar.name for bar in page.bar_chart.importance_bars.bars]


def test_columns_are_permuted_in_automatic_or_manual_groups(show_page, wait_until_idle):
    page = show_page("importance", get_correlated_project().select_model("logistic"))
    assert len(get_bar_names(page)) == 6 and not page.bar_chart.impurity_bars.isVisible()
    assert "age and months say much the same" in page.remark_notice.text
    page.correlated_checkbox.click()
    assert get_bar_names(wait_until_idle())[0] == "age + months"
    page.drop_column_panel.set_checked_names(["plan", "noise"])
    page.drop_column_panel.group_button.click()
    assert {"age + months", "plan + noise"} < set(get_bar_names(wait_until_idle()))
    page.ungroup_button.click()
    assert "noise" in get_bar_names(wait_until_idle())


def test_result_is_cached_unless_its_metric_depends_on_the_threshold(
    window, show_page, wait_until_idle
):
    page = show_page("importance", get_trained_project().select_model("forest"))
    assert sum(row[2] for row in page.bar_chart.get_data()[1:]) == pytest.approx(1)
    show_page("threshold").chart.threshold_moved.emit(0.02)
    window.store.navigate_to("importance")
    assert not page.job.is_running
    page.metric_combo.select_value(
        next(metric for metric in page.metric_combo._values if metric.base_name == "recall")
    )
    low_threshold_importance = wait_until_idle().bar_chart.importance_bars.bars[0].value
    show_page("threshold").chart.threshold_moved.emit(0.5)
    assert (
        show_page("importance").bar_chart.importance_bars.bars[0].value
        > low_threshold_importance + 0.1
    )


def test_drop_column_checks_retrain_and_are_disabled_on_the_test_set(
    window, show_page, wait_until_idle
):
    page = show_page("importance", get_trained_project().select_model("logistic"))
    page.bar_chart.importance_bars.select_bar(get_bar_names(page).index("noise"))
    page.drop_column_panel.top_k_field.setValue(1)
    for button, expected_prefix, expected_suffix in (
        (page.drop_column_panel.drop_button, "Without noise, AUC is", "no clear difference."),
        (page.drop_column_panel.keep_button, "With only noise, AUC is", "worse."),
        (page.drop_column_panel.keep_top_button, "With only age, AUC is", "."),
    ):
        button.click()
        assert wait_until_idle().drop_column_panel.result_notice.text.startswith(expected_prefix)
        assert page.drop_column_panel.result_notice.text.endswith(expected_suffix)
    window.store.set_project(window.store.project.open_test_set())
    assert (
        not wait_until_idle().drop_column_panel.keep_top_button.isEnabled()
        and not page.drop_column_panel.result_notice.text
    )


def test_beeswarm_point_opens_its_local_explanation(window, show_page, wait_until_idle):
    project = get_trained_project().select_model("logistic")
    page = show_page("importance", project)
    page.method_selector.select_value("contributions")
    _header, *rows = wait_until_idle().beeswarm.get_data()
    assert window.wizard.current_step.subset_label.text().startswith("Training rows")
    row_number, age, *_others = max(rows, key=lambda row: row[1])
    page.beeswarm.clicked.emit(age, 0)
    assert wait_until_idle().headline.text().startswith(f"Row {row_number} is flagged")


def test_odds_ratios_of_correlated_features_get_a_warning(show_page, wait_until_idle):
    page = show_page("importance", get_correlated_project().select_model("logistic"))
    page.method_selector.select_value("odds")
    assert "all else is rarely equal" in wait_until_idle().remark_notice.text
    assert dict(page.bar_chart.get_data()[1:])["spend: 100 more"] < 1
