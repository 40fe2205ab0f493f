"""The sidebar that lists the wizard's steps, each with a summary of its settings."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame

from core.formatting import format_count
from core.i18n import _, ngettext
from gui import page_registry, theme
from gui.widgets.controls import Button
from gui.widgets.labels import Label, set_tooltip
from gui.widgets.layout import STRETCH, make_column

if TYPE_CHECKING:
    from core.project.project import Project

_TEXT_INDENT = 44
_TEXT_WIDTH = 133
_LINE_HEIGHT = 16


@dataclass(frozen=True)
class StepStatus:
    """The state that the sidebar displays for one step."""

    is_reachable: bool = False
    is_complete: bool = False
    summary: str = ""
    is_stale: bool = False


def compute_step_statuses(
    project: Project | None, max_visited_index: int, split_summary: str
) -> dict[str, StepStatus]:
    """Return the status of each step, by step key.

    `max_visited_index` is the index of the furthest visited step. `split_summary` is the Split
    step's summary, used unless the project has an up-to-date run.
    """
    statuses = dict.fromkeys(page_registry.STEP_KEYS, StepStatus()) | {"import": StepStatus(True)}
    if project is None:
        return statuses
    from core.evaluation.confusion_counts import format_class_label
    from core.io.table_summary import format_table_shape

    table, recipe, run = project.table, project.recipe, project.run
    is_stale = project.is_stale
    is_up_to_date = run is not None and not is_stale
    if table:
        statuses |= {
            "import": StepStatus(True, True, format_table_shape(table)),
            "clean": StepStatus(True),
        }
    if table and recipe:
        clean_summary = recipe.target_name
        if run and is_up_to_date and len(run.dataset.classes) == 2:
            clean_summary = format_class_label(run.dataset, run.dataset.positive_class)
        if excluded_count := len(recipe.excluded_columns):
            clean_summary = _("{outcome}; {n} left out").format(
                outcome=clean_summary, n=format_count(excluded_count)
            )
        split_summary = run.split.format_summary() if run and is_up_to_date else split_summary
        statuses["clean"] = StepStatus(True, is_up_to_date or max_visited_index > 1, clean_summary)
        statuses["split"] = StepStatus(
            is_up_to_date or max_visited_index > 1,
            is_up_to_date or max_visited_index > 2,
            split_summary,
        )
        statuses["train"] = StepStatus(is_up_to_date or max_visited_index > 2)
    if run:
        model_count = len(run.results)
        train_summary = (
            _("Out of date")
            if is_stale
            else ngettext("{n} model", "{n} models", model_count).format(n=model_count)
        )
        statuses["train"] = StepStatus(
            statuses["train"].is_reachable, True, train_summary, is_stale
        )
        statuses["results"] = StepStatus(
            True, False, _("Out of date") if is_stale else "", is_stale
        )
    return statuses


def _wrap_summary(summary: str) -> list[str]:
    """Return `summary` as elided lines, broken at its last comma or semicolon if it is too wide."""
    font_metrics = QFontMetrics(theme.make_font("small"))
    lines = [" ".join(summary.split("\n"))] if summary else []
    match = re.fullmatch(r"(.*(?:[,;] |[，；]))(.+)", summary)
    if match and font_metrics.horizontalAdvance(summary) > _TEXT_WIDTH:
        lines = [match[1].rstrip(), match[2]]
    return [
        font_metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, _TEXT_WIDTH) for line in lines
    ]


class _StepButton(Button):
    def __init__(self, number: int, title: str) -> None:
        super().__init__(title)
        self._number = number
        self.status = StepStatus()
        self.is_current = False
        self._summary_lines: list[str] = []

    def set_status(self, status: StepStatus, is_current: bool) -> None:
        """Display `status`, highlighted if `is_current`."""
        self.status, self.is_current = status, is_current
        self._summary_lines = _wrap_summary(status.summary)
        self.setEnabled(status.is_reachable or is_current)
        set_tooltip(self, status.summary)
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(_TEXT_INDENT + _TEXT_WIDTH, 52 + _LINE_HEIGHT * (len(self._summary_lines) > 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, status = theme.get_colors(), self.status
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            is_hovered = self.underMouse() and self.isEnabled()
            fill_color = (
                colors.accent_soft
                if self.is_current
                else colors.page
                if is_hovered
                else colors.card
            )
            painter.setBrush(QColor(fill_color))
            painter.setPen(QPen(QColor(colors.accent if self.hasFocus() else fill_color), 2))
            painter.drawRoundedRect(
                self.rect().adjusted(1, 1, -1, -1), theme.CORNER_RADIUS, theme.CORNER_RADIUS
            )
            self._paint_badge(painter, QRectF(11, 14, 24, 24))
            font = theme.make_font("heading")
            font.setBold(self.is_current)
            painter.setFont(font)
            text_color = colors.text if self.isEnabled() else colors.muted
            painter.setPen(QColor(colors.accent if self.is_current else text_color))
            line_rect = QRectF(_TEXT_INDENT, 7 if self._summary_lines else 16, _TEXT_WIDTH, 20)
            painter.drawText(line_rect, Qt.AlignmentFlag.AlignVCenter, self.text())
            painter.setFont(theme.make_font("small"))
            painter.setPen(QColor(colors.warning if status.is_stale else colors.muted))
            for line_index, text in enumerate(self._summary_lines):
                line_rect = QRectF(
                    _TEXT_INDENT, 28 + line_index * _LINE_HEIGHT, _TEXT_WIDTH + 4, _LINE_HEIGHT + 1
                )
                painter.drawText(line_rect, Qt.AlignmentFlag.AlignVCenter, text)

    def _paint_badge(self, painter: QPainter, badge_rect: QRectF) -> None:
        colors, status = theme.get_colors(), self.status
        if self.is_current:
            fill_color, text_color, badge_text = colors.accent, colors.on_accent, str(self._number)
        elif status.is_stale:
            fill_color, text_color, badge_text = colors.warning_soft, colors.warning, "!"
        elif status.is_complete:
            fill_color, text_color, badge_text = colors.good_soft, colors.good, ""
        else:
            fill_color, text_color, badge_text = colors.grid, colors.muted, str(self._number)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(fill_color))
        painter.drawEllipse(badge_rect)
        painter.setPen(QPen(QColor(text_color), 1.8, c=Qt.PenCapStyle.RoundCap))
        painter.setFont(theme.make_font("strong"))
        if badge_text:
            painter.drawText(badge_rect, Qt.AlignmentFlag.AlignCenter, badge_text)
        else:
            check_mark_points = ((-4.5, 0.5), (-1.5, 3.5), (4.5, -3.5))
            painter.drawPolyline(
                [badge_rect.center() + QPointF(*point) for point in check_mark_points]
            )


class StepSidebar(QFrame):
    """A column of step buttons. Emits `step_selected` with the key of the clicked step."""

    step_selected = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("surface", "rail")
        self.setAccessibleName(_("Steps"))
        self.setFixedWidth(theme.SIDEBAR_WIDTH)
        self.buttons = {
            key: _StepButton(number, page_registry.get_page_title(key))
            for number, key in enumerate(page_registry.STEP_KEYS, 1)
        }
        for key, button in self.buttons.items():
            button.clicked.connect(lambda _checked=False, key=key: self.step_selected.emit(key))
        title_label = Label("Branchwise", "title")
        title_label.setContentsMargins(12, 6, 0, 8)
        self.help_button = Button(_("Help for this page"), variant="link")
        footer_layout = make_column(self.help_button)
        footer_layout.setContentsMargins(10, 0, 0, 6)
        body_layout = make_column(
            title_label, *self.buttons.values(), STRETCH, footer_layout, spacing=4
        )
        body_layout.setContentsMargins(8, 8, 6, 8)
        self.setLayout(body_layout)

    def set_statuses(self, statuses: dict[str, StepStatus], current_key: str) -> None:
        """Display `statuses`, by step key, and highlight the step `current_key`."""
        for key, button in self.buttons.items():
            button.set_status(statuses[key], key == current_key)
