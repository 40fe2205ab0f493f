"""Inline status widgets: notices, findings, errors and job progress."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from core import log_config
from core.errors import UserError, describe_out_of_memory
from core.findings import Finding, Severity
from core.i18n import _
from gui import theme
from gui.jobs import Job
from gui.widgets.controls import Button
from gui.widgets.labels import ElidedLabel, Label, set_style_properties
from gui.widgets.layout import STRETCH, add_items, clear_layout, make_column, make_row

NoticeActions = Sequence[tuple[str, Callable[[], object]]]
"""`(button text, callback)` pairs."""

_SEVERITY_ICONS = {"note": "i", "good": "✓", "warning": "!", "bad": "!"}
_SEVERITY_STYLES = {
    Severity.NOTE: "note",
    Severity.WARNING: "warning",
    Severity.QUESTION: "warning",
}


def describe_error(error: BaseException) -> tuple[str, NoticeActions]:
    """Return the user-facing message and the actions for `error`.

    An error other than a `UserError` is also logged.
    """
    if isinstance(error, UserError):
        return str(error), ()
    log_config.log_exception(error)
    details = log_config.format_error_details(error)
    if isinstance(error, MemoryError):
        text = describe_out_of_memory()
    else:
        text = _("Something went wrong inside Branchwise. Your project is still open.")
    return text, [(_("Copy details"), lambda: QGuiApplication.clipboard().setText(details))]


class Notice(QFrame):
    """A tinted message bar, hidden while it has no message.

    With `is_stacked`, for narrow containers such as an inspector, the buttons are below the text.
    """

    def __init__(self, is_closable: bool = False, is_stacked: bool = False) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self.severity = ""
        self._icon_label = Label(role="strong")
        self._icon_label.setFixedWidth(12)
        alignment_flags = Qt.AlignmentFlag
        self._icon_label.setAlignment(
            alignment_flags.AlignHCenter | alignment_flags.AlignTop
            if is_stacked
            else alignment_flags.AlignCenter
        )
        self._button_layout = make_row(spacing=12)
        self._is_stacked = is_stacked
        content_layout = (make_column if is_stacked else make_row)(spacing=4 if is_stacked else 12)
        content_layout.addWidget(self.label, 1)
        content_layout.addLayout(self._button_layout)
        row_layout = make_row()
        row_layout.addWidget(self._icon_label)
        row_layout.addLayout(content_layout, 1)
        row_layout.setContentsMargins(10, 7, 10, 7)
        if is_closable:
            close_button = Button("×", self.hide, "icon")
            close_button.setAccessibleName(_("Dismiss"))
            row_layout.addWidget(close_button)
        self.setLayout(row_layout)
        self.hide()

    def set_message(self, text: str, severity: str = "note", actions: NoticeActions = ()) -> None:
        """Show `text` with a link button per action, or hide the notice if `text` is empty.

        `severity` is "note", "good", "warning" or "bad".
        """
        self.severity = severity
        self.label.setText(text)
        self.setAccessibleName(text)
        self._icon_label.setText(_SEVERITY_ICONS[severity])
        self._icon_label.set_color_role("accent" if severity == "note" else severity)
        set_style_properties(self, surface=severity)
        clear_layout(self._button_layout)
        add_items(
            self._button_layout,
            *(Button(button_text, callback, "link") for button_text, callback in actions),
        )
        if self._is_stacked:
            self._button_layout.addStretch()
        self.setHidden(not text)

    def show_error(self, error: BaseException) -> None:
        """Show the message and actions that `describe_error` returns for `error`."""
        text, actions = describe_error(error)
        self.set_message(text, "bad", actions)

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self.label.text()


class FindingList(QWidget):
    """A column of notices, one per finding, in descending order of severity."""

    def __init__(self, is_stacked: bool = True) -> None:
        super().__init__()
        self._is_stacked = is_stacked
        self._layout = make_column(spacing=6)
        self.setLayout(self._layout)
        self.notices: list[Notice] = []

    def set_findings(
        self,
        findings: Iterable[Finding],
        get_actions: Callable[[Finding], NoticeActions] | None = None,
    ) -> None:
        """Replace the displayed findings. `get_actions` returns the buttons for a finding."""
        clear_layout(self._layout)
        self.notices = []
        # While the list is visible, each added notice would trigger a layout of the whole page.
        was_visible = self.isVisible()
        if was_visible:
            self.hide()
        severity_order = [Severity.QUESTION, Severity.WARNING, Severity.NOTE]
        for finding in sorted(findings, key=lambda item: severity_order.index(item.severity)):
            notice = Notice(is_stacked=self._is_stacked)
            self._layout.addWidget(notice)
            notice.set_message(
                finding.message,
                _SEVERITY_STYLES[finding.severity],
                get_actions(finding) if get_actions else (),
            )
            self.notices.append(notice)
        if was_visible:
            self.show()


class ProgressStrip(QWidget):
    """A job's progress bar and Cancel button, shown once the job has run for 200 ms."""

    def __init__(self, job: Job, status_text: str = "") -> None:
        super().__init__()
        self.status_text = status_text or _("Working…")
        self._label = ElidedLabel(color_role="muted")
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setAccessibleName(_("Progress"))
        self._progress_bar.setFixedWidth(200)
        self.cancel_button = Button(_("Cancel"), job.cancel_task, "link")
        row_layout = make_row(spacing=12)
        row_layout.addWidget(self._label, 1)
        add_items(row_layout, self._progress_bar, self.cancel_button)
        self.setLayout(row_layout)
        self._show_timer = QTimer(self, singleShot=True, interval=200)
        self._show_timer.timeout.connect(self.show)
        job.running_changed.connect(self._on_running_changed)
        job.progress_changed.connect(self._set_progress)
        self.hide()

    def _on_running_changed(self, is_running: bool) -> None:
        if is_running:
            self._set_progress(0, "")
            self._show_timer.start()
        else:
            self._show_timer.stop()
            self.hide()

    def _set_progress(self, fraction: float, status_text: str) -> None:
        # A maximum of 0 makes the bar indeterminate until progress is reported.
        self._progress_bar.setRange(0, 1000 if fraction > 0 else 0)
        self._progress_bar.setValue(round(1000 * fraction))
        self._label.setText(status_text or self.status_text)


class Placeholder(QWidget):
    """A centered message that replaces an unavailable view, with buttons for the next action."""

    def __init__(self) -> None:
        super().__init__()
        self.label = Label(color_role="muted", wrap=True)
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._button_layout = make_row()
        self.body_layout = make_column(
            STRETCH, self.label, make_row(STRETCH, self._button_layout, STRETCH), STRETCH
        )
        self.body_layout.setSpacing(theme.PADDING)
        self.body_layout.setContentsMargins(48, 0, 48, 0)
        self.setLayout(self.body_layout)

    def set_message(self, text: str, actions: NoticeActions = ()) -> None:
        """Set the message to `text` and show one button per action."""
        self.label.setText(text)
        clear_layout(self._button_layout)
        add_items(
            self._button_layout,
            *(Button(button_text, callback) for button_text, callback in actions),
        )
