"""Report export as HTML or PDF, from the outline in `core` and the result tabs' figures."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from core.export.report.document import DocumentBlock, ImageBlock, TextBlock, render_page
from core.export.report.outline import (
    ReportOutline,
    TabPlaceholder,
    build_outline,
    prepare_report_project,
)
from core.file_io import write_bytes
from core.i18n import _
from core.progress import Progress
from core.project.project import Project
from gui import jobs, theme
from gui.offscreen_renderer import OffscreenRenderer, TabSnapshot
from gui.page_requests import ShowFeatureRequest
from gui.project_store import ProjectStore
from gui.report_pdf import render_pdf
from gui.widgets.exportable_figure import encode_png

_RenderQueue = SimpleQueue[float | list[TabSnapshot] | BaseException]
"""Carries the renderer's progress fractions, followed by its snapshots or an exception."""


def write_report(project: Project, path: Path, progress: Progress) -> None:
    """Write the report of `project` to `path`, blocking until it is written. For the CLI."""
    project, renderer_parent = prepare_report_project(project), QObject()
    report_outline = build_outline(project, progress.make_subrange(0, 0.3))
    render_queue = _start_tab_rendering(renderer_parent, project, report_outline)
    _assemble_report(
        report_outline,
        render_queue,
        lambda: jobs.wait_until(lambda: not render_queue.empty()),
        path,
        progress,
    )


def start_report_export(window: QWidget, store: ProjectStore, path: Path) -> None:
    """Start writing the report of the current project to `path`, without blocking the GUI."""
    project, status_text = prepare_report_project(store.project), _("Writing the report")

    def render_figures(report_outline: ReportOutline) -> None:
        # Only the main thread may render tabs. A waiting worker provides progress and Cancel.
        renderer_parent = QObject(window)
        render_queue = _start_tab_rendering(renderer_parent, project, report_outline)
        task = partial(
            _assemble_report, report_outline, render_queue, partial(time.sleep, 0.05), path
        )
        store.run_task(status_text, task, lambda _result: on_saved()).destroyed.connect(
            renderer_parent.deleteLater
        )

    def on_saved() -> None:
        report_url = QUrl.fromLocalFile(path.absolute())
        actions = [(_("Open it"), lambda: QDesktopServices.openUrl(report_url))]
        store.show_notification(_("Saved {file}.").format(file=path.name), "good", actions)

    store.run_task(
        status_text,
        lambda progress: build_outline(project, progress.make_subrange(0, 0.3)),
        render_figures,
    )


def _start_tab_rendering(
    parent: QObject, project: Project, report_outline: ReportOutline
) -> _RenderQueue:
    views, render_queue = _list_tab_views(report_outline), _RenderQueue()
    requests = [
        ShowFeatureRequest(column_name) if column_name else None for _tab, column_name in views
    ]
    renderer = OffscreenRenderer(
        parent,
        project,
        [tab_key for tab_key, _column in views],
        render_queue.put,
        render_queue.put,
        requests,
    )
    renderer.failed.connect(lambda error: render_queue.put(error))
    return render_queue


def _list_tab_views(report_outline: ReportOutline) -> list[tuple[str, str | None]]:
    """Return the unique `(tab key, column name or None)` pairs that `report_outline` needs."""
    return list(
        dict.fromkeys(part.view_key for part in report_outline if isinstance(part, TabPlaceholder))
    )


def _assemble_report(
    report_outline: ReportOutline,
    render_queue: _RenderQueue,
    wait_for_update: Callable[[], object],
    path: Path,
    progress: Progress,
) -> None:
    """Wait for the snapshots in `render_queue`, then render the report and write it to `path`."""
    message: float | list[TabSnapshot] | BaseException = 0.0
    while isinstance(message, float):
        progress.report_fraction(0.3 + 0.6 * message, _("Writing the report"))
        wait_for_update()
        message = message if render_queue.empty() else render_queue.get()
    if isinstance(message, BaseException):
        raise message
    parts, colors = (
        list(_resolve_parts(report_outline, message)),
        theme.LIGHT.get_template_variables(),
    )
    if path.suffix.lower() == ".pdf":
        data = render_pdf(parts, colors, progress.make_subrange(0.9, 1))
    else:
        data = render_page(parts, colors).encode()
    progress.check_cancelled()
    write_bytes(path, data)


def _resolve_parts(
    report_outline: ReportOutline, tab_snapshots: list[TabSnapshot]
) -> Iterator[DocumentBlock]:
    snapshots = dict(zip(_list_tab_views(report_outline), tab_snapshots, strict=True))
    for part in report_outline:
        if isinstance(part, TabPlaceholder):
            yield from _make_snapshot_parts(part, snapshots[part.view_key])
        else:
            yield part


def _make_snapshot_parts(
    placeholder: TabPlaceholder, snapshot: TabSnapshot
) -> Iterator[DocumentBlock]:
    if snapshot.error_message:
        yield from [TextBlock("body", snapshot.error_message)] * placeholder.has_images
        return
    if placeholder.role:
        yield TextBlock(placeholder.role, snapshot.headline)
    if placeholder.has_images:
        yield from (
            ImageBlock(figure.name, encode_png(figure.image), figure.width, figure.height)
            for figure in snapshot.figures[:1]
        )
        # The tree image already names its data subset.
        if placeholder.tab != "tree":
            yield TextBlock(
                "small",
                " ".join(
                    [_("Based on: {rows}.").format(rows=snapshot.subset_title), *snapshot.warnings]
                ),
            )
