"""Base classes of the wizard steps and the result tabs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from core.errors import UserError
from core.i18n import _
from core.progress import Progress
from gui import jobs, theme
from gui.page_requests import PageRequest
from gui.project_store import ProjectStore
from gui.widgets.exportable_figure import ExportableFigure, ImageSource
from gui.widgets.labels import Label
from gui.widgets.layout import Card, add_items, make_column, make_row, wrap_layout
from gui.widgets.notices import Notice, NoticeActions, Placeholder, ProgressStrip, describe_error

if TYPE_CHECKING:
    from core.evaluation.predictions import PredictionSet
    from core.project.project import Project

_MAX_CACHED_RESULTS = 4
_ResultT = TypeVar("_ResultT")


class BasePage(QWidget):
    """A page with a `headline` above `main_card` and `inspector`. It refreshes only while
    visible.
    """

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self.store = store
        self.headline = Label(role="headline", wrap=True)
        self.notice = Notice()
        self.main_card = Card()
        self.inspector = Card(is_scrollable=True)
        self.inspector.setFixedWidth(theme.INSPECTOR_WIDTH)
        self.job = jobs.Job(self)
        self.progress_strip = ProgressStrip(self.job)
        self.cards_layout = make_row(spacing=12)
        self.cards_layout.addWidget(self.main_card, 1)
        self.cards_layout.addWidget(self.inspector)
        self.body_layout = make_column(self.headline, self.notice, spacing=10)
        self.body_layout.setContentsMargins(20, 12, theme.PADDING, 14)
        self.setLayout(self.body_layout)
        self._colors = theme.get_colors()
        self._is_stale = True
        store.project_changed.connect(self._on_project_changed)

    @property
    def is_idle(self) -> bool:
        """Whether the page is up to date with the project and has no running job."""
        return not self._is_stale and not jobs.has_running_jobs(self)

    @property
    def error_message(self) -> str:
        """The error message that the page displays, or an empty string."""
        return self.notice.text if self.notice.severity == "bad" else ""

    def refresh_view(self, project: Project) -> None:
        """Update the widgets from `project`. Subclasses override this."""

    def handle_request(self, request: PageRequest) -> None:
        """Handle a request from `ProjectStore.send_request`. Pages that accept one override
        this.
        """
        raise TypeError(f"{type(self).__name__} does not handle {request!r}")

    def hasHeightForWidth(self) -> bool:
        """Return False: otherwise Qt measures every hidden page at each layout change."""
        return False

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_if_stale()

    def _on_project_changed(self) -> None:
        self._is_stale = True
        if self.isVisible():
            self._refresh_if_stale()

    def _refresh_if_stale(self) -> None:
        if self._is_stale:
            self._is_stale = False
            if self._can_refresh():
                with theme.override_colors(self._colors):
                    self.refresh_view(self.store.project)

    def _can_refresh(self) -> bool:
        return not self.store.is_empty


class WizardStep(BasePage):
    """A wizard page. `Wizard` provides Back and Next, and recreates the page for each project."""

    status_changed = Signal()
    finished = Signal()

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self.summary = ""
        self.blocking_reason = ""
        self.next_text = _("Next")
        self.body_layout.addLayout(self.cards_layout, 1)
        self.body_layout.addWidget(self.progress_strip)
        self.job.failed.connect(self.notice.show_error)
        self.job.running_changed.connect(self.status_changed)

    def run_task(
        self,
        status_text: str,
        task: Callable[[Progress], _ResultT],
        on_success: Callable[[_ResultT], object],
        on_partial_result: Callable[[Any], object] | None = None,
    ) -> None:
        """Run `task` on a worker thread, with a progress bar and Cancel. Errors appear in
        `notice`.
        """
        if self.error_message:
            self.notice.set_message("")
        self.progress_strip.status_text = status_text
        self.job.start_task(task, on_success, on_partial_result)

    def set_next_button(self, text: str = "", blocking_reason: str = "") -> None:
        """Set the text of the Next button.

        A non-empty `blocking_reason` disables the button and is displayed beside it.
        """
        self.next_text, self.blocking_reason = text or _("Next"), blocking_reason
        self.status_changed.emit()

    def set_summary(self, summary: str) -> None:
        """Set the step's sidebar summary, for text that cannot be derived from the project
        alone.
        """
        self.summary = summary
        self.status_changed.emit()

    def advance_step(self) -> None:
        """Handle a click on Next by emitting `finished`. An override may run a task first."""
        self.finished.emit()


class ResultTab(BasePage, Generic[_ResultT]):
    """A result tab whose content is computed on a worker thread and cached.

    `compute_result` runs when `get_cache_key` returns a key that is not cached, and
    `display_result` after every project change. A `UserError` from `compute_result` is displayed
    instead of the cards.
    """

    predictions_changed = Signal()
    """Emitted when one of the tab's controls changes the result of `get_predictions`."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._result_cache: list[tuple[tuple[object, ...], _ResultT]] = []
        self._pending_key: tuple[object, ...] | None = None
        self._displayed_key: tuple[object, ...] | None = None
        self._pending_navigation: PageRequest | None = None
        self._placeholder = Placeholder()
        self._placeholder_card = Card()
        self._placeholder_card.add_items(self._placeholder)
        self._placeholder_card.hide()
        self._content_widget = wrap_layout(self.cards_layout)
        self._content_layout = make_row(spacing=12)
        add_items(self._content_layout, self._placeholder_card, self._content_widget, stretch=1)
        self.body_layout.addLayout(self._content_layout, 1)
        self.body_layout.addWidget(self.progress_strip)
        self.job.failed.connect(self._on_job_failed)
        self.job.cancelled.connect(self._on_job_cancelled)

    def get_predictions(self, project: Project) -> PredictionSet | None:
        """Return the predictions that the tab is based on, which the toolbar describes."""
        return project.evaluation_predictions

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        """Return every input of `compute_result`. Keys are compared with `==`: no bare arrays."""
        return (self.get_predictions(project), project.decision_rule)

    def compute_result(self, project: Project, progress: Progress) -> _ResultT:
        """Return the data to display. Runs on a worker thread, so it must not access widgets."""
        raise NotImplementedError

    def display_result(self, project: Project, result: _ResultT) -> None:
        """Set the headline and fill the cards from `result`."""

    def get_figures(self) -> Sequence[ImageSource]:
        """Return the figures of this tab that a report can include."""
        return [
            figure
            for figure in self.main_card.findChildren(ExportableFigure)
            if figure.isVisibleTo(self)
        ]

    @property
    def error_message(self) -> str:
        """The placeholder's text if it is shown with no job running, or else the notice's error."""
        is_placeholder_final = not self._placeholder_card.isHidden() and not self.job.is_running
        return self._placeholder.label.text() if is_placeholder_final else super().error_message

    def refresh_view(self, project: Project | None = None) -> None:
        """Display the cached result for `project` (default: the store's), or start computing it.

        A subclass also calls this when one of its controls changes the cache key.
        """
        project = project or self.store.project
        key = self.get_cache_key(project)
        for cached_key, result in self._result_cache:
            if cached_key == key:
                self._pending_key = None
                self.job.cancel_task()
                self._show_result(project, result)
                return
        if key == self._pending_key and self.job.is_running:
            return
        self._pending_key = key
        # Results of another model or subset must not remain under the updated toolbar.
        if self._displayed_key != self._get_display_key(project):
            self._displayed_key = None
        if self._displayed_key is None or not self._placeholder_card.isHidden():
            self._show_placeholder(_("Working it out…"))
        self.job.start_task(
            lambda progress: self.compute_result(project, progress),
            lambda result: self._on_result_computed(key, result),
        )

    def cache_result(self, project: Project, result: _ResultT) -> None:
        """Cache `result` for a `project` that is about to be set, so that it displays
        immediately.
        """
        self._result_cache = [
            (self.get_cache_key(project), result),
            *self._result_cache[: _MAX_CACHED_RESULTS - 1],
        ]

    def request_navigation(self, request: PageRequest | None) -> None:
        """Pass `request` to `handle_request` as soon as an up-to-date result is displayed."""
        self._pending_navigation = request
        if (
            not self._is_stale
            and not self.job.is_running
            and self._displayed_key
            and self._placeholder_card.isHidden()
        ):
            self._apply_pending_navigation()

    def _on_project_changed(self) -> None:
        if not self.isVisible():
            self._displayed_key = None
        super()._on_project_changed()

    def _get_display_key(self, project: Project) -> tuple[object, ...]:
        predictions = self.get_predictions(project)
        return (project.dataset, project.result.name, predictions and predictions.subset)

    def _can_refresh(self) -> bool:
        return self.store.is_trained

    def _on_result_computed(self, key: tuple[object, ...], result: _ResultT) -> None:
        self._result_cache = [(key, result), *self._result_cache[: _MAX_CACHED_RESULTS - 1]]
        if not self._is_stale and self._can_refresh():
            self.refresh_view()

    def _show_result(self, project: Project, result: _ResultT) -> None:
        self._placeholder_card.hide()
        self._content_layout.setStretchFactor(self._content_widget, 1)
        self._content_widget.show()
        self.main_card.show()
        try:
            with theme.override_colors(self._colors):
                self.display_result(project, result)
        except Exception as error:
            self._on_job_failed(error)
            return
        self._displayed_key = self._get_display_key(project)
        self._apply_pending_navigation()

    def _apply_pending_navigation(self) -> None:
        request, self._pending_navigation = self._pending_navigation, None
        if request is not None:
            self.handle_request(request)

    def _on_job_failed(self, error: BaseException) -> None:
        text, actions = describe_error(error)
        retry_actions = (
            [] if isinstance(error, UserError) else [(_("Try again"), self.refresh_view)]
        )
        self._show_placeholder(text, [*retry_actions, *actions])

    def _on_job_cancelled(self) -> None:
        if self._pending_key is not None:
            self._show_placeholder(
                _("Stopped before this view was ready."), [(_("Try again"), self.refresh_view)]
            )

    def _show_placeholder(self, text: str, actions: NoticeActions = ()) -> None:
        # Keep the inspector visible, so that the user can revert the control that caused this.
        self._content_widget.setVisible(self._displayed_key is not None)
        self._content_layout.setStretchFactor(self._content_widget, 0)
        self.main_card.hide()
        self.headline.setText(self.accessibleName())
        self.notice.set_message("")
        self._placeholder.set_message(text, actions)
        self._placeholder_card.show()
