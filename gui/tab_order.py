"""Keyboard focus order.

Qt's default is creation order, which is unsuitable because pages create their controls on demand.
"""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractScrollArea, QGridLayout, QLayout, QScrollArea, QWidget


def update_tab_order(root: QWidget) -> None:
    """Set the tab order of the visible, focusable widgets under `root` to their layout order."""
    for first, second in pairwise(_iter_focusable_widgets(root)):
        QWidget.setTabOrder(first, second)


def _iter_focusable_widgets(widget: QWidget) -> Iterator[QWidget]:
    if not widget.isVisible():
        return
    if widget.focusPolicy() != Qt.FocusPolicy.NoFocus:
        yield widget
    if isinstance(widget, QScrollArea) and (contents := widget.widget()):
        yield from _iter_focusable_widgets(contents)
    elif not isinstance(widget, QAbstractScrollArea) and (layout := widget.layout()):
        yield from _iter_layout_widgets(layout)


def _iter_layout_widgets(layout: QLayout) -> Iterator[QWidget]:
    indices = list(range(layout.count()))
    if isinstance(layout, QGridLayout):
        indices.sort(key=layout.getItemPosition)  # type: ignore[arg-type]
    for item in filter(None, map(layout.itemAt, indices)):
        if widget := item.widget():
            yield from _iter_focusable_widgets(widget)
        elif child_layout := item.layout():
            yield from _iter_layout_widgets(child_layout)
