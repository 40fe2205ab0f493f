"""A paged list of findings, which stays responsive when a wide table has hundreds."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from core.findings import Finding, Severity
from core.formatting import format_count
from core.i18n import _
from gui.widgets.controls import Button
from gui.widgets.layout import STRETCH, make_column, make_row
from gui.widgets.notices import FindingList, NoticeActions

_PAGE_SIZE = 15


class PagedFindingList(QWidget):
    """A `FindingList` that shows `_PAGE_SIZE` findings initially, and more on request."""

    def __init__(self, get_actions: Callable[[Finding], NoticeActions]) -> None:
        super().__init__()
        self._get_actions = get_actions
        self._findings: Sequence[Finding] = ()
        self._visible_count = _PAGE_SIZE
        self.finding_list = FindingList()
        self.more_button = Button("", self._show_more, "link")
        self.setLayout(make_column(self.finding_list, make_row(self.more_button, STRETCH)))

    def set_findings(self, findings: Sequence[Finding]) -> None:
        """Display `findings` by descending severity. Hide the widget if there are none."""
        self._findings = sorted(
            findings, key=lambda finding: -list(Severity).index(finding.severity)
        )
        self.finding_list.set_findings(self._findings[: self._visible_count], self._get_actions)
        hidden_count = len(findings) - self._visible_count
        self.more_button.setText(
            _("Show more ({count} left)").format(count=format_count(hidden_count))
        )
        self.more_button.setVisible(hidden_count > 0)
        self.setVisible(bool(findings))

    def _show_more(self) -> None:
        self._visible_count += 2 * _PAGE_SIZE
        self.set_findings(self._findings)
