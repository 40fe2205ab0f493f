"""Offscreen capture of the result tabs' text and figures, in the light theme, for a report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QLayout, QWidget

from core.errors import UserError
from core.project.project import Project
from gui import page_registry, theme
from gui.base_page import ResultTab
from gui.page_requests import PageRequest
from gui.project_store import ProjectStore
from gui.widgets.layout import make_column
from gui.widgets.notices import Notice

_RENDER_WIDTH, _RENDER_HEIGHT = 1170, 620
_HEIGHT_OVERRIDES = {"effects": 500}
"""Lower heights, in pixels, for tabs of which a report stacks several figures."""
_MAX_LAYOUT_PASSES = 100


@dataclass(frozen=True)
class RenderedFigure:
    """The image of one figure, with its accessible name and its size in logical pixels."""

    name: str
    image: QImage
    """Rendered at twice `width` and `height`."""
    width: int
    height: int


@dataclass(frozen=True)
class TabSnapshot:
    """The text and figures captured from one result tab."""

    key: str
    title: str
    headline: str
    subset_title: str
    """Title of the data subset that the figures are based on."""
    figures: tuple[RenderedFigure, ...]
    error_message: str
    """The error that the tab displays instead of its figures, or an empty string."""
    warnings: tuple[str, ...]


class _LayoutRequestCounter(QObject):
    request_count = 0

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self.request_count += event.type() == QEvent.Type.LayoutRequest
        return False


def _complete_layout(root: QWidget) -> None:
    """Deliver layout requests until no widget under `root` has one pending.

    A new size hint propagates up by one widget per pass of the event queue, so after any fixed
    delay a chart may still have the size that it had while it was empty.
    """
    counter, widgets = _LayoutRequestCounter(), [root, *root.findChildren(QWidget)]
    for widget in widgets:
        widget.installEventFilter(counter)
    for _pass in range(_MAX_LAYOUT_PASSES):
        counter.request_count = 0
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        if not counter.request_count:
            break
    for widget in widgets:
        widget.removeEventFilter(counter)


class OffscreenRenderer(QObject):
    """Captures one tab at a time, so that the GUI stays responsive. Deleting it cancels the
    work.
    """

    failed = Signal(object)

    def __init__(
        self,
        parent: QObject | None,
        project: Project,
        tab_keys: Sequence[str],
        on_success: Callable[[list[TabSnapshot]], object],
        on_progress: Callable[[float], object] = lambda _fraction: None,
        navigation_targets: Sequence[PageRequest | None] = (),
    ) -> None:
        """`navigation_targets` is empty, or holds a request or None for each of `tab_keys`."""
        super().__init__(parent)
        self._store = ProjectStore(project)
        self._tab_keys, self._on_success, self._on_progress = tab_keys, on_success, on_progress
        self._navigation_targets = navigation_targets
        self._snapshots: list[TabSnapshot] = []
        self._tab: ResultTab[Any] | None = None
        self._container = QWidget()
        self._container.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._layout = make_column()
        self._layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self._container.setLayout(self._layout)
        theme.apply_widget_theme(self._container, theme.LIGHT)
        self._container.show()
        self.destroyed.connect(self._container.deleteLater)
        self._is_layout_pending = False
        self._timer = QTimer(self, interval=15)
        self._timer.timeout.connect(self._on_timeout)
        self._timer.start()

    def _on_timeout(self) -> None:
        self._timer.stop()
        try:
            self._advance_rendering()
        except Exception as error:
            self._abort_rendering(error)

    def _abort_rendering(self, error: BaseException) -> None:
        """Stop and emit `failed`, so that the caller does not wait indefinitely for the
        snapshots.
        """
        self._timer.stop()
        self.deleteLater()
        self.failed.emit(error)

    def _on_job_failed(self, error: BaseException) -> None:
        if not isinstance(error, UserError):
            self._abort_rendering(error)

    def _advance_rendering(self) -> None:
        with theme.override_colors(theme.LIGHT):
            if self._tab is None and len(self._snapshots) < len(self._tab_keys):
                key = self._tab_keys[len(self._snapshots)]
                self._container.resize(_RENDER_WIDTH, _HEIGHT_OVERRIDES.get(key, _RENDER_HEIGHT))
                self._tab = page_registry.create_tab(key, self._store)
                self._tab.job.failed.connect(self._on_job_failed)
                self._layout.addWidget(self._tab)
                self._tab.show()
                if self._navigation_targets:
                    self._tab.request_navigation(self._navigation_targets[len(self._snapshots)])
            elif self._tab and self._tab.is_idle:
                # Widgets that `display_result` adds are shown one event loop iteration later.
                self._is_layout_pending = not self._is_layout_pending
                if not self._is_layout_pending:
                    _complete_layout(self._container)
                    self._capture_tab(self._tab)
        if len(self._snapshots) < len(self._tab_keys):
            self._timer.start()
        else:
            self.deleteLater()
            self._on_success(self._snapshots)

    def _capture_tab(self, tab: ResultTab[Any]) -> None:
        key, predictions = (
            self._tab_keys[len(self._snapshots)],
            tab.get_predictions(self._store.project),
        )
        figures = tuple(
            RenderedFigure(
                figure.accessibleName(), figure.render_image(), figure.width(), figure.height()
            )
            for figure in ([] if tab.error_message else tab.get_figures())
        )
        subset_title = predictions.get_title() if predictions else ""
        headline = tab.headline.text()
        notices = (
            notice for notice in tab.inspector.findChildren(Notice) if notice.isVisibleTo(tab)
        )
        warnings = tuple(notice.text for notice in notices if notice.severity == "warning")
        self._snapshots.append(
            TabSnapshot(
                key,
                page_registry.get_page_title(key),
                headline,
                subset_title,
                figures,
                tab.error_message,
                warnings,
            )
        )
        self._on_progress(len(self._snapshots) / len(self._tab_keys))
        tab.hide()
        tab.deleteLater()
        self._tab = None
