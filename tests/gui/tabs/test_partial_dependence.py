import numpy as np
import pytest

from gui.page_requests import ShowFeatureRequest
from tests.inspection_factories import get_correlated_project, get_trained_project


def test_tab_opens_on_the_top_feature_and_an_ice_curve_opens_its_row(show_page, wait_until_idle):
    page = show_page("effects", get_trained_project().select_model("logistic"))
    assert page.headline.text().startswith("As age goes from")
    header, *rows = page.chart.get_data()
    assert len(header) == 3 + 100
    page.chart.clicked.emit(rows[30][0], rows[30][7])
    assert wait_until_idle().headline.text().startswith(f"{header[7]} is ")


def test_ice_curves_are_centered_and_colored_without_recomputation(show_page):
    page = show_page("effects", get_trained_project().select_model("blend"))
    uncentered = np.array(page.chart.get_data()[1:])[:, 2:]
    page.centered_checkbox.click()
    page.color_by_combo.select_value("plan")
    assert not page.job.is_running
    assert np.array(page.chart.get_data()[1:])[:, 2:] == pytest.approx(uncentered - uncentered[0])
    assert "trial" in dict(page.chart.legend.entries)


def test_feature_request_for_a_correlated_feature_shows_a_warning(show_page, wait_until_idle):
    show_page(ShowFeatureRequest("months"), get_correlated_project().select_model("logistic"))
    assert wait_until_idle().warning_notice.text.startswith("months goes closely with age")


def test_two_features_show_a_heatmap_and_a_gallery_chart_selects_its_feature(
    show_page, wait_until_idle
):
    page = show_page("effects", get_correlated_project().select_model("logistic"))
    page.mode_selector.select_value("two")
    wait_until_idle().first_feature_combo.select_value("spend")
    wait_until_idle().second_feature_combo.select_value("noise")
    assert np.shape(wait_until_idle().heatmap.get_data()) == (31, 31)
    page.mode_selector.select_value("gallery")
    third_chart = wait_until_idle().gallery_charts[2]
    third_chart.clicked.emit(0, 0)
    assert (
        wait_until_idle().first_feature_combo.get_value() == third_chart.title_label.text()
        and page.chart.isVisible()
    )
