"""The wizard: the sidebar, the current step, and the Back and Next buttons."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from core.i18n import _
from gui import page_registry, tab_order, theme
from gui.base_page import BasePage, WizardStep
from gui.jobs import Job
from gui.page_requests import PageRequest
from gui.project_store import ProjectStore
from gui.step_sidebar import StepSidebar, StepStatus, compute_step_statuses
from gui.widgets.controls import Button
from gui.widgets.labels import ElidedLabel
from gui.widgets.layout import add_items, make_column, make_frame, make_row
from gui.widgets.notices import Notice, NoticeActions, ProgressStrip

if TYPE_CHECKING:
    from gui.results_page import ResultsPage

_STEP_KEYS = list(page_registry.STEP_KEYS)
_DELETE_INTERVAL_MS = 60


class Wizard(QWidget):
    """Creates the steps on demand and navigates between them."""

    navigation_changed = Signal()

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self.store = store
        self.steps: dict[str, WizardStep | ResultsPage] = {}
        self.step_key = "import"
        self.max_visited_index = 0
        self._is_advance_pending = False
        """Whether Next was clicked while the step's job was running."""
        self.sidebar = StepSidebar()
        self.sidebar.step_selected.connect(self.navigate_to)
        self.notice = Notice(is_closable=True)
        self.notice.setStyleSheet("QFrame { border-radius: 0 }")
        self.blocking_label = ElidedLabel(color_role="muted")
        self.blocking_label.setAlignment(
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        self.back_button = Button(
            _("Back"), lambda: self.navigate_to(_STEP_KEYS[_STEP_KEYS.index(self.step_key) - 1])
        )
        self.next_button = Button(_("Next"), self._on_next_clicked, "primary")
        self._stack = QStackedWidget()
        self._progress_layout = make_column(spacing=0)
        self._build_layout()
        store.project_opened.connect(self._reset_steps)
        store.project_changed.connect(self._update_navigation)
        store.navigation_requested.connect(self.navigate_to)
        store.notification_posted.connect(self._show_notification)
        store.error_occurred.connect(self.notice.show_error)
        store.job_started.connect(self.show_job_progress)

    def _build_layout(self) -> None:
        footer_layout = make_row()
        footer_layout.addWidget(self.blocking_label, 1)
        add_items(footer_layout, 4, self.back_button, self.next_button)
        for button in (self.back_button, self.next_button):
            button.setMinimumWidth(96)
        self._footer = make_frame("bottom", footer_layout, (theme.PADDING, 10))
        content_layout = make_column(spacing=0)
        content_layout.addWidget(self._stack, 1)
        add_items(content_layout, self._progress_layout, self.notice, self._footer)
        self.setLayout(make_row(self.sidebar, content_layout, spacing=0))

    @property
    def current_step(self) -> WizardStep | ResultsPage:
        return self.steps[self.step_key]

    @property
    def current_page(self) -> BasePage:
        """The current step or, on the results page, the current tab."""
        return (
            self.current_step
            if isinstance(self.current_step, WizardStep)
            else self.current_step.current_tab
        )

    @property
    def page_key(self) -> str:
        """The `gui.page_registry` key of `current_page`."""
        return (
            self.step_key
            if isinstance(self.current_step, WizardStep)
            else self.current_step.current_key
        )

    def navigate_to(self, key: str, request: PageRequest | None = None) -> None:
        """Show the step or tab `key`, creating it if necessary, and pass it `request`, if any."""
        step_key = "results" if key in page_registry.TAB_LOADERS else key
        if step_key not in self.steps:
            self._build_step(step_key)
        if self.notice.severity == "good" and step_key != self.step_key:
            self.notice.hide()
        is_entering_step, self.step_key = (
            step_key != self.step_key or self._stack.count() == 1,
            step_key,
        )
        self._is_advance_pending = False
        if step_key != "results":
            self.max_visited_index = max(self.max_visited_index, _STEP_KEYS.index(step_key))
        if key in page_registry.TAB_LOADERS:
            assert not isinstance(self.current_step, WizardStep)
            self.current_step.navigate_to(key, request)
        self._stack.setCurrentWidget(self.current_step)
        if is_entering_step:
            # Tab then reaches the page's first control, and a screen reader announces the page.
            self.current_step.setFocus()
        if request is not None and isinstance(self.current_step, WizardStep):
            self.current_step.handle_request(request)
        self._update_navigation()

    def focusNextPrevChild(self, forward: bool) -> bool:
        tab_order.update_tab_order(self)
        return super().focusNextPrevChild(forward)

    def show_job_progress(self, job: Job, status_text: str) -> None:
        """Show a progress strip with `status_text` until `job` is destroyed."""
        strip = ProgressStrip(job, status_text)
        strip.setContentsMargins(20, 6, theme.PADDING, 6)
        job.destroyed.connect(strip.deleteLater)
        self._progress_layout.addWidget(strip)

    def _create_step(self, key: str) -> WizardStep | ResultsPage:
        if key in page_registry.STEP_LOADERS:
            return page_registry.create_step(key, self.store)
        from gui.results_page import ResultsPage

        return ResultsPage(self.store)

    def _build_step(self, key: str) -> None:
        step = self.steps[key] = self._create_step(key)
        step.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._stack.addWidget(step)
        if isinstance(step, WizardStep):
            step.status_changed.connect(self._update_navigation)
            step.finished.connect(lambda: self._on_step_finished(key))
            step.job.succeeded.connect(self._advance_if_pending)
            for end_signal in (step.job.failed, step.job.cancelled):
                end_signal.connect(self._cancel_pending_advance)

    def _on_next_clicked(self) -> None:
        assert isinstance(self.current_step, WizardStep)
        self._is_advance_pending = self.current_step.job.is_running
        if not self._is_advance_pending:
            self.current_step.advance_step()

    def _advance_if_pending(self) -> None:
        if self._is_advance_pending:
            self._is_advance_pending = False
            self.next_button.click()

    def _cancel_pending_advance(self) -> None:
        self._is_advance_pending = False

    def _on_step_finished(self, key: str) -> None:
        # Training may finish while another page is current, which must then stay current.
        if key == self.step_key:
            self.navigate_to(_STEP_KEYS[_STEP_KEYS.index(key) + 1])

    def _reset_steps(self) -> None:
        # Hide the stack: otherwise removing an old step shows the next one with the new project.
        self._stack.hide()
        for position, step in enumerate(self.steps.values(), 1):
            for job in step.findChildren(Job):
                job.cancel_task()
            self._stack.removeWidget(step)
            step.hide()
            # Stagger the deletions: together with building the new page, they would block the GUI.
            QTimer.singleShot(position * _DELETE_INTERVAL_MS, step, step.deleteLater)
        self.steps = {}
        self._stack.show()
        self.notice.hide()
        is_trained = self.store.is_trained
        self.max_visited_index = _STEP_KEYS.index("train") if is_trained else 0
        self.navigate_to("results" if is_trained else "import")

    def _compute_step_statuses(self) -> dict[str, StepStatus]:
        project = None if self.store.is_empty else self.store.project
        if project and project.run and not project.is_stale:
            self.max_visited_index = _STEP_KEYS.index("train")
        split_step = self.steps.get("split")
        return compute_step_statuses(
            project,
            self.max_visited_index,
            split_step.summary if isinstance(split_step, WizardStep) else "",
        )

    def _update_navigation(self) -> None:
        if self.step_key not in self.steps:
            return
        statuses = self._compute_step_statuses()
        if not self._has_prerequisites(self.step_key):
            self.navigate_to(
                next(key for key in reversed(_STEP_KEYS) if self._has_prerequisites(key))
            )
            return
        step_index = _STEP_KEYS.index(self.step_key)
        self._footer.setVisible(self.step_key != "results")
        if isinstance(step := self.current_step, WizardStep):
            can_advance = self.step_key == "train" or self._has_prerequisites(
                _STEP_KEYS[step_index + 1]
            )
            self.back_button.setVisible(step_index > 0)
            self.next_button.setText(step.next_text)
            is_training = self.step_key == "train" and step.job.is_running
            self.next_button.setEnabled(
                can_advance and not step.blocking_reason and not is_training
            )
            self.blocking_label.setText(step.blocking_reason)
            if step.blocking_reason:
                # The sidebar must not bypass the condition that disables Next.
                for key in _STEP_KEYS[step_index + 1 : -1]:
                    statuses[key] = StepStatus(
                        False, False, statuses[key].summary, statuses[key].is_stale
                    )
        self.sidebar.set_statuses(statuses, self.step_key)
        self.navigation_changed.emit()

    def _has_prerequisites(self, key: str) -> bool:
        if key == "import" or self.store.is_empty:
            return key == "import"
        project = self.store.project
        if key == "results":
            return project.run is not None
        return project.table is not None and (key == "clean" or project.recipe is not None)

    def _show_notification(self, text: str, severity: str, actions: NoticeActions) -> None:
        self.notice.set_message(text, severity, actions)
