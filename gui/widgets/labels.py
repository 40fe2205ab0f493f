"""Plain-text labels and tooltips. Qt's rich text detection would hide text such as `<18`."""

import html

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from gui import theme


def format_tooltip(text: str) -> str:
    """Return tooltip markup that displays `text` literally, wrapped from 50 characters on."""
    white_space = "pre" if len(text) < 50 else "pre-wrap"
    return f"<qt><p style='white-space:{white_space}'>{html.escape(text)}</p></qt>" if text else ""


def set_tooltip(widget: QWidget, text: str) -> None:
    """Set the plain `text` as the tooltip and the accessible description of `widget`."""
    widget.setToolTip(format_tooltip(text))
    widget.setAccessibleDescription(text)


def escape_mnemonics(text: str) -> str:
    """Escape `&` in `text`, which Qt treats as a mnemonic marker in buttons, menus and tabs."""
    return text.replace("&", "&&")


def set_style_properties(widget: QWidget, **properties: str) -> None:
    """Set the dynamic `properties` that style sheet selectors match, and restyle `widget`."""
    for name, value in properties.items():
        widget.setProperty(name, value)
    widget.style().unpolish(widget)
    widget.style().polish(widget)


class Label(QLabel):
    """A plain-text label.

    `role` is a font role of `theme.make_font`. `color_role` is muted, accent, interest, good,
    warning or bad.
    """

    def __init__(
        self,
        text: str = "",
        role: str = "body",
        color_role: str = "",
        wrap: bool = False,
        tooltip: str = "",
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setFont(theme.make_font(role))
        self.setProperty("tone", color_role)
        self.setWordWrap(wrap)
        if wrap:
            # One long word from the user's file must not widen the window.
            self.setMinimumWidth(40)
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        set_tooltip(self, tooltip)

    def set_color_role(self, color_role: str) -> None:
        """Set the text color to the theme's `color_role`."""
        set_style_properties(self, tone=color_role)


class ElidedLabel(Label):
    """A single-line label that elides overflowing text and shows the full text as a tooltip."""

    def __init__(
        self, text: str = "", role: str = "body", color_role: str = "", tooltip: str = ""
    ) -> None:
        self._tooltip = tooltip
        super().__init__(text, role, color_role, tooltip=tooltip)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self._update_tooltip()

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_tooltip()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(self.contentsRect(), self.alignment(), self._get_elided_text())

    def _get_elided_text(self) -> str:
        width = self.contentsRect().width() + 1
        return self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, width)

    def _update_tooltip(self) -> None:
        full_text = "" if self._get_elided_text() == self.text() else self.text()
        self.setToolTip(format_tooltip("\n".join(filter(None, (full_text, self._tooltip)))))
