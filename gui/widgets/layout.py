"""Layout helpers and container widgets that use the theme's spacing."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from core.i18n import _
from gui import theme
from gui.widgets.controls import Button
from gui.widgets.labels import Label

STRETCH = None
LayoutItem = QWidget | QLayout | int | None
"""A widget, a layout, a gap in pixels, or STRETCH."""
BoxLayoutT = TypeVar("BoxLayoutT", bound=QBoxLayout)


def make_row(*items: LayoutItem, spacing: int = theme.SPACING) -> QHBoxLayout:
    """Return a horizontal layout of `items` without margins."""
    return _init_layout(QHBoxLayout(), items, spacing)


def make_column(*items: LayoutItem, spacing: int = theme.SPACING) -> QVBoxLayout:
    """Return a vertical layout of `items` without margins."""
    return _init_layout(QVBoxLayout(), items, spacing)


def _init_layout(layout: BoxLayoutT, items: Iterable[LayoutItem], spacing: int) -> BoxLayoutT:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    add_items(layout, *items)
    return layout


def add_items(layout: QBoxLayout, *items: LayoutItem, stretch: int = 0) -> None:
    """Append `items` to `layout`. `stretch` is the stretch factor of widgets and layouts."""
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)


def wrap_layout(layout: QLayout) -> QWidget:
    """Return a widget that contains `layout`, so that it can be hidden or stacked."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def clear_layout(layout: QLayout) -> None:
    """Remove all items from `layout` recursively and schedule their widgets for deletion."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif child_layout := item.layout():
            clear_layout(child_layout)


def make_field(caption: str, control: QWidget, tooltip: str = "") -> QWidget:
    """Return a form row with `caption` on the left and `control` on the right.

    `caption` also becomes the accessible name of `control`.
    """
    control.setAccessibleName(caption)
    row_layout = make_row()
    row_layout.addWidget(Label(caption, wrap=True, tooltip=tooltip), 1)
    row_layout.addWidget(control)
    return wrap_layout(row_layout)


def make_frame(variant: str, layout: QLayout, margins: tuple[int, int] = (0, 0)) -> QFrame:
    """Return a frame around `layout`, with `(horizontal, vertical)` `margins` in pixels.

    `variant` selects the style sheet rule: card, note, good, warning, bad, top, bottom or rule.
    """
    frame = QFrame()
    frame.setProperty("surface", variant)
    layout.setContentsMargins(*margins, *margins)
    frame.setLayout(layout)
    return frame


def make_divider() -> QFrame:
    """Return a horizontal divider, one pixel high."""
    divider = make_frame("rule", make_row())
    divider.setFixedHeight(1)
    return divider


def make_scroll_area(layout: QLayout) -> QScrollArea:
    """Return an area that scrolls `layout` vertically when it exceeds the viewport height."""
    content_widget = wrap_layout(layout)
    content_widget.setProperty("surface", "scrolled")
    scroll_area = QScrollArea(widgetResizable=True)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_area.setWidget(content_widget)
    content_widget.setAutoFillBackground(False)
    scroll_area.viewport().setAutoFillBackground(False)
    # The content takes the viewport width, so that nothing is clipped at the right edge.
    policy = content_widget.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    content_widget.setSizePolicy(policy)
    return scroll_area


class Card(QFrame):
    """A panel that arranges its items vertically in `body_layout`."""

    def __init__(self, title: str = "", is_scrollable: bool = False) -> None:
        super().__init__()
        self.setProperty("surface", "card")
        self.setAccessibleName(title)
        self.body_layout = make_column()
        self.body_layout.setContentsMargins(theme.PADDING - 1, 12, theme.PADDING - 1, 12)
        self.setLayout(
            make_column(make_scroll_area(self.body_layout)) if is_scrollable else self.body_layout
        )
        if title:
            self.add_heading(title)

    def add_items(self, *items: LayoutItem, stretch: int = 0) -> None:
        """Append `items` to `body_layout` with the stretch factor `stretch`."""
        add_items(self.body_layout, *items, stretch=stretch)

    def add_heading(self, text: str, tooltip: str = "") -> Label:
        """Append a heading and return its label."""
        label = Label(text, "heading", wrap=True, tooltip=tooltip)
        label.setContentsMargins(0, theme.SPACING if self.body_layout.count() else 0, 0, 0)
        self.add_items(label)
        return label


class CollapsibleSection(QWidget):
    """A section for advanced options, initially collapsed."""

    def __init__(self, *items: LayoutItem, title: str = "") -> None:
        super().__init__()
        self._title = title or _("More options")
        self.body_layout = make_column(*items)
        self._content_widget = wrap_layout(self.body_layout)
        self.toggle_button = Button(
            "", lambda: self.set_expanded(not self.is_expanded), variant="link"
        )
        self.toggle_button.setAccessibleName(self._title)
        self.setLayout(make_column(make_row(self.toggle_button, STRETCH), self._content_widget))
        self.set_expanded(False)

    @property
    def is_expanded(self) -> bool:
        return not self._content_widget.isHidden()

    def set_expanded(self, is_expanded: bool) -> None:
        """Show or hide the content and update the toggle button."""
        self._content_widget.setVisible(is_expanded)
        self.toggle_button.setText(f"{'−' if is_expanded else '+'}  {self._title}")

    def add_items(self, *items: LayoutItem) -> None:
        """Append `items` to the collapsible content."""
        add_items(self.body_layout, *items)


class KeyValueList(QWidget):
    """A two-column list with keys on the left and bold values on the right."""

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(theme.SPACING)
        self._grid.setColumnStretch(0, 1)
        self._labels: list[tuple[Label, Label]] = []
        self._keys: list[tuple[str, ...]] = []

    def set_entries(self, entries: Iterable[tuple[str, str] | tuple[str, str, str]]) -> None:
        """Display `entries`, each a `(key, value)` or `(key, value, tooltip)` tuple."""
        entries = list(entries)
        keys = [(entry[0], *entry[2:]) for entry in entries]
        if keys != self._keys:
            clear_layout(self._grid)
            self._keys = keys
            self._labels = [
                (Label(key, wrap=True, tooltip="".join(tooltip)), Label(role="strong"))
                for key, *tooltip in keys
            ]
            for row_index, (key_label, value_label) in enumerate(self._labels):
                self._grid.addWidget(key_label, row_index, 0)
                self._grid.addWidget(value_label, row_index, 1, Qt.AlignmentFlag.AlignRight)
        for labels, entry in zip(self._labels, entries, strict=True):
            labels[1].setText(entry[1])

    @property
    def entries(self) -> dict[str, str]:
        return {key_label.text(): value_label.text() for key_label, value_label in self._labels}
