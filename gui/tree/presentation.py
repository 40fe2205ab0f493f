"""A full-screen window that shows the tree workspace with enlarged fonts."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QFont, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QWidget

from core.i18n import _
from core.inspection.conditions import join_conditions
from core.inspection.tree_text import describe_provenance, describe_rate, format_node_conditions
from gui.help_browser import add_help_shortcut
from gui.tree.controller import TreeController
from gui.widgets.controls import Button, MenuButton
from gui.widgets.labels import Label
from gui.widgets.layout import Card, make_column, make_row
from gui.widgets.legend import Legend

FONT_SCALE = 1.5
_LEGEND_FONT_SCALE = 1.25
_MAX_FIT_ZOOM = 2.6


class PresentationWindow(QWidget):
    """Reparents `workspace` and `side_card` from `tab`, which takes them back on `closed`."""

    closed = Signal()

    def __init__(
        self,
        tab: QWidget,
        controller: TreeController,
        workspace: QWidget,
        side_card: QWidget,
        populate_tools_menu: Callable[..., object],
    ) -> None:
        super().__init__(tab, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("Presentation"))
        self._controller = controller
        self.conditions_label = Label(role="headline", wrap=True)
        self.rate_label = Label(color_role="muted", wrap=True)
        self.exit_button = Button(_("Leave (Esc)"), self.close)
        card, header_layout, card_layout = (
            Card(),
            make_row(MenuButton(_("Classroom"), populate_tools_menu), self.exit_button),
            make_row(side_card, spacing=12),
        )
        card.add_items(workspace, stretch=1)
        header_layout.insertWidget(0, self.conditions_label, 1)
        card_layout.insertWidget(0, card, 1)
        body_layout = make_column(header_layout, self.rate_label, spacing=6)
        body_layout.addLayout(card_layout, 1)
        body_layout.setContentsMargins(20, 12, 20, 16)
        self.setLayout(body_layout)
        text_widgets = [
            widget
            for widget in self.findChildren(QWidget)
            if isinstance(widget, QLabel | QAbstractButton | QComboBox | Legend)
        ]
        self._original_fonts = [(widget, widget.font()) for widget in text_widgets]
        for widget, font in self._original_fonts:
            scaled_font = QFont(font)
            factor = _LEGEND_FONT_SCALE if isinstance(widget, Legend) else FONT_SCALE
            scaled_font.setPixelSize(round(font.pixelSize() * factor))
            widget.setFont(scaled_font)
        viewport = controller.canvas.viewport
        self._original_fit_zoom, viewport.max_fit_zoom = viewport.max_fit_zoom, _MAX_FIT_ZOOM
        viewport.fit_to_view()
        keys = QKeySequence.StandardKey
        QShortcut(keys.Undo, self).activated.connect(controller.store.undo_change)
        QShortcut(keys.Redo, self).activated.connect(controller.store.redo_change)
        add_help_shortcut(self, "teaching")
        controller.view_changed.connect(self._update_labels)
        self._update_labels()

    def _update_labels(self) -> None:
        annotated_tree, node = self._controller.annotated_tree, self._controller.selected_node
        self.conditions_label.setText(
            join_conditions(format_node_conditions(annotated_tree, node))
            if node
            else annotated_tree.predictions.get_title()
        )
        self.rate_label.setText(
            f"{describe_rate(annotated_tree, node)} {describe_provenance(annotated_tree)}"
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        child_widgets = set(self.findChildren(QWidget))
        for widget, font in self._original_fonts:
            if widget in child_widgets:
                widget.setFont(font)
        self._controller.canvas.viewport.max_fit_zoom = self._original_fit_zoom
        self._controller.canvas.viewport.fit_to_view()
        self.closed.emit()
