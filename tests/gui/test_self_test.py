import pytest

from gui import page_registry, self_test
from gui.tabs.summary import SummaryTab


@pytest.fixture
def table_path(tmp_path):
    labels = ["yes" if row % 17 + row * 7 % 19 > 18 else "no" for row in range(120)]
    lines = [f"{row % 17},{'ab'[row % 2]},{labels[row]}" for row in range(120)]
    (tmp_path / "t.csv").write_text("\n".join(["size,kind,sold", *lines]))
    return tmp_path / "t.csv"


@pytest.fixture(autouse=True)
def use_quick_training_config(window):
    """Give each opened project a one-model config, because training is not under test."""
    from core.learners.base import SearchBudget
    from core.training.config import TrainingConfig

    training_config = TrainingConfig(
        model_names=("tree",), search_budget=SearchBudget.QUICK, is_nested=False
    )
    window.store.project_opened.connect(
        lambda: window.store.set_project(window.store.project.with_training_config(training_config))
    )


def test_self_test_saves_a_screenshot_of_every_step_and_tab(window, table_path, tmp_path):
    self_test.SelfTestRunner(window, tmp_path).check_pages(table_path, "sold")
    captured_keys = {path.stem.split("-", 1)[1] for path in tmp_path.glob("*.png")}
    assert captured_keys >= {*page_registry.STEP_KEYS, *page_registry.TAB_LOADERS} - {"results"}


def test_self_test_fails_on_an_empty_view(window, table_path, tmp_path, monkeypatch):
    monkeypatch.setattr(SummaryTab, "display_result", lambda *_args: None)
    with pytest.raises(self_test.SelfTestError, match="summary: the view is empty"):
        self_test.SelfTestRunner(window, tmp_path).check_pages(table_path, "sold")
