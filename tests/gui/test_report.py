import html
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PySide6.QtCore import QCoreApplication

from core.evaluation.confusion_counts import compute_confusion_counts
from core.export.report.document import (
    TableBlock,
    TextBlock,
    TileBlock,
    render_fragment,
    render_style_sheet,
)
from core.export.report.outline import build_outline, prepare_report_project
from core.preprocessing.recipe_edits import SetKnownBeforeTarget
from core.progress import NULL_PROGRESS
from core.project.summary_metrics import KeyMetric
from gui import jobs, page_registry, theme
from gui.offscreen_renderer import OffscreenRenderer
from gui.report_export import start_report_export, write_report
from gui.report_pdf import _Paginator, render_pdf
from tests.factories import make_customers, make_project
from tests.loan_factories import get_loan_project, make_loan_project, make_loans

MARKUP = '<img src=x onerror="alert(1)">'
COLORS = theme.LIGHT.get_template_variables()


class ParsedReport(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.source = [], path.read_text("utf-8")
        self.feed(self.source)
        self.sections = re.findall(r"<h2[^>]*>(.*?)</h2>", self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))


def get_block_texts(project, role):
    parts = build_outline(prepare_report_project(project), NULL_PROGRESS)
    return [part.text for part in parts if isinstance(part, TextBlock) and part.role == role]


def test_html_report_escapes_markup_and_contains_the_tab_headlines(
    window, show_page, wait_until_idle, tmp_path
):
    columns = {
        MARKUP if name == "income" else name: values for name, values in make_loans(3000).items()
    }
    project = make_loan_project(columns, "tree").train_models()
    headline = show_page("threshold", project).headline.text()
    start_report_export(window, window.store, tmp_path / "r.html")
    jobs.wait_until(lambda: "Saved r.html" in window.wizard.notice.text, 120)
    page = ParsedReport(tmp_path / "r.html")
    assert page.sections[:4] == [
        "The verdict",
        "Threshold and cost",
        "The tree and its rules",
        "Importance and effects",
    ]
    assert headline in html.unescape(page.source) and "&lt;img src=x" in page.source
    images = [attributes for tag, attributes in page.tags if tag == "img"]
    assert len(images) == 7
    assert all(image["src"].startswith("data:image/png") and image["alt"] for image in images)
    assert not {"script", "link", "iframe"} & {tag for tag, _attributes in page.tags}
    assert "L0-0" not in re.sub(r'src="[^"]*"', "", page.source), "a row's identifier"


def test_chart_layout_completes_with_one_event_loop_iteration_per_step():
    """Under load the timer fires on every iteration, while a layout needs one per nesting level."""
    noise = np.random.default_rng(0).normal(size=(24, 300)).round(2)
    columns = make_loans() | {f"x{index}": values.tolist() for index, values in enumerate(noise)}
    project, snapshots = make_loan_project(columns, "logistic").train_models(), []
    renderer = OffscreenRenderer(None, project, ["importance"], snapshots.extend)
    while not snapshots:
        renderer._timer.timeout.emit()
        renderer._timer.stop()
        for task in list(jobs._active_tasks):
            task.thread.join()
        QCoreApplication.sendPostedEvents()
    assert snapshots[0].figures[0].height > len(noise) * theme.ROW_HEIGHT


def test_a_cancelled_report_writes_nothing(window, show_page, wait_until_idle, tmp_path):
    show_page("summary", get_loan_project("tree"))
    started_jobs = []
    window.store.job_started.connect(lambda job, _message: started_jobs.append(job))
    start_report_export(window, window.store, tmp_path / "r.pdf")
    jobs.wait_until(lambda: len(started_jobs) == 2, 60)
    started_jobs[1].cancel_task()
    wait_until_idle()
    assert jobs.cancel_all_tasks(10) and not list(tmp_path.iterdir())


def test_internal_error_in_a_tab_aborts_the_report_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(page_registry, "create_tab", lambda *_args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(get_loan_project("tree"), tmp_path / "r.html", NULL_PROGRESS)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler to read the PDF")
def test_pdf_has_the_summary_as_text_on_its_first_page(tmp_path):
    project = get_loan_project("tree")
    write_report(project, tmp_path / "r.pdf", NULL_PROGRESS)
    process = subprocess.run(
        ["pdftotext", tmp_path / "r.pdf", "-"], capture_output=True, check=True
    )
    pages = process.stdout.decode().split("\f")[:-1]
    counts = compute_confusion_counts(project.evaluation_predictions, project.decision_rule)
    assert f"Finds {counts.true_positives} of the {counts.positive_count}" in pages[0]
    assert f"Page {len(pages)} of {len(pages)}" in pages[-1]


def test_long_table_is_paginated_with_repeated_header_and_all_rows():
    table_block = TableBlock(("Name",), (100,), [(f"row {index}.",) for index in range(120)])
    parts = [TextBlock("body", "word " * 400), TextBlock("heading", "Heading"), table_block]
    pages = _Paginator(render_style_sheet(COLORS), 400).paginate_parts(parts, NULL_PROGRESS)
    page_texts = [[fragment.content.toPlainText() for _top, fragment in page] for page in pages]
    assert re.findall(r"row (\d+)\.", str(page_texts)) == [str(index) for index in range(120)]
    assert all(page[-1].strip().startswith("Name") for page in page_texts[1:])
    assert all(page[-1] != "Heading" for page in page_texts)
    assert all(top + fragment.size.height() <= 400 for page in pages for top, fragment in page)
    assert render_pdf(parts, COLORS, NULL_PROGRESS).startswith(b"%PDF")


def test_report_uses_the_test_set_if_and_only_if_it_was_opened():
    project = get_loan_project("tree")
    assert "final test is still locked" in get_block_texts(project, "body")[0]
    opened_project = project.open_test_set().with_test_selected(False)
    assert (
        f"the final test: {len(project.result.test_indices)} rows"
        in get_block_texts(opened_project, "body")[0]
    )


def test_forced_leakage_column_is_the_first_warning():
    columns = make_loans()
    columns["reminders"] = [
        row % 3 + 5 * (late == "yes") for row, late in enumerate(columns["late"])
    ]
    project = make_loan_project(columns, "tree")
    forced_recipe = replace(
        project.recipe, forced_columns=("reminders",), excluded_columns={"loan id": "identifier"}
    )
    assert (
        "“reminders”"
        in get_block_texts(replace(project, recipe=forced_recipe).train_models(), "warning")[0]
    )
    excluded_recipe = SetKnownBeforeTarget("reminders", False).apply_to_recipe(project.recipe)
    assert "reminders" not in "".join(
        get_block_texts(replace(project, recipe=excluded_recipe).train_models(), "warning")
    )


def test_stale_results_get_a_warning():
    project = get_loan_project("tree")
    stale_project = replace(project, training_config=replace(project.training_config, seed=9))
    assert any("changed since" in text for text in get_block_texts(stale_project, "warning"))


def test_tile_renders_count_and_interval_on_separate_lines():
    tiles = TileBlock([KeyMetric("Recall", "83%", "80 of 96\nLikely 75%–89%", "")])
    assert "80 of 96<br>Likely" in render_fragment(tiles)


def test_high_cardinality_feature_gets_no_partial_dependence_chart():
    columns = make_customers(600)
    columns["street"] = [f"{label} {index % 40}" for index, label in enumerate(columns["outcome"])]
    outline = build_outline(make_project(columns, "logistic").train_models(), NULL_PROGRESS)
    charted_columns = {part.column for part in outline if getattr(part, "tab", "") == "effects"}
    assert "age" in charted_columns and charted_columns <= {"age", "spend", "plan"}
