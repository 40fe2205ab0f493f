"""The tree workspace: canvas, legend, split calculation and the side card of the active tool."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QWidget

from core.errors import UserError
from core.i18n import _
from core.inspection.complexity_curve import PruningMethod
from gui import theme
from gui.tree.controller import TreeController
from gui.tree.presentation import FONT_SCALE, PresentationWindow
from gui.tree.pruning_panel import PruningPanel
from gui.tree.regions_panel import DecisionRegionsPanel
from gui.tree.split_calculation_panel import SplitCalculationPanel
from gui.tree.split_candidates_panel import SplitCandidatesPanel
from gui.tree.toolbar import add_checkable_action
from gui.widgets.controls import Button
from gui.widgets.labels import ElidedLabel
from gui.widgets.layout import Card, make_column, make_row
from gui.widgets.legend import Legend
from gui.widgets.notices import Notice, ProgressStrip

_REGIONS_PANEL_WIDTH = 500


class TreeTool(StrEnum):
    """A tool that can be opened in the side card."""

    PRUNING = "pruning"
    DEPTH = "depth"
    REGIONS = "regions"

    def get_label(self) -> str:
        """Return the translated name of the tool."""
        return {
            TreeTool.PRUNING: _("Pruning slider"),
            TreeTool.DEPTH: _("Depth and overfitting"),
            TreeTool.REGIONS: _("Two columns and their regions"),
        }[self]


class TreeWorkspace(QWidget):
    """The widgets that the Tree tab shares with the presentation window."""

    layout_changed = Signal()
    """Emitted when a tool opens or closes, and when presentation mode starts or ends."""

    def __init__(
        self, tab: QWidget, controller: TreeController, candidates_panel: SplitCandidatesPanel
    ) -> None:
        super().__init__()
        self._tab, self._controller = tab, controller
        self.active_tool: TreeTool | None = None
        self.panels: dict[TreeTool, PruningPanel | DecisionRegionsPanel] = {}
        """Panels are created on first use, so that the tab opens without delay."""
        self.presentation: PresentationWindow | None = None
        self.legend = Legend()
        self.footer_layout = make_row(self.legend, spacing=theme.PADDING)
        self.error_notice = Notice(is_closable=True)
        self.calculation_panel = SplitCalculationPanel(controller, candidates_panel)
        self.calculation_panel.hide()
        body_layout = make_column(
            self.error_notice,
            ProgressStrip(controller.job, _("Growing…")),
            self.footer_layout,
            self.calculation_panel,
            spacing=4,
        )
        body_layout.insertWidget(0, controller.canvas, 1)
        self.setLayout(body_layout)
        self.side_card, self._side_title = Card(), ElidedLabel(role="heading")
        self.close_tool_button = Button(_("Close"), partial(self.set_active_tool, None), "link")
        header_layout = make_row(self.close_tool_button)
        header_layout.insertWidget(0, self._side_title, 1)
        self.side_card.add_items(header_layout)
        self.side_card.hide()
        for keys, callback in (
            ("Del", controller.prune_node),
            ("Backspace", controller.prune_node),
            ("G", controller.grow_level),
            ("Shift+G", controller.grow_branch),
            ("N", controller.split_next_leaf),
        ):
            self.add_shortcut(keys, callback)
        controller.view_changed.connect(self._update_view)
        controller.job.failed.connect(self._on_edit_failed)

    def add_shortcut(
        self, keys: str | QKeySequence.StandardKey, callback: Callable[[], object]
    ) -> None:
        """Call `callback` when `keys` is pressed while the focus is within the workspace."""
        shortcut = QShortcut(QKeySequence(keys), self)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        shortcut.activated.connect(callback)

    def _update_view(self) -> None:
        self.error_notice.hide()
        self.legend.set_entries(self._controller.canvas.renderer.legend_entries)
        if self.active_tool:
            self.panels[self.active_tool].update_view()

    def _on_edit_failed(self, error: BaseException) -> None:
        # Reset the inspector's split editors to the unchanged tree.
        self._controller.view_changed.emit()
        if isinstance(error, UserError):
            self.error_notice.set_message(str(error), "warning")
        else:
            self.error_notice.show_error(error)

    def set_active_tool(self, tool: TreeTool | None) -> None:
        """Open the panel of `tool` in the side card, or hide the card if `tool` is None."""
        self.active_tool = tool
        if tool and tool not in self.panels:
            pruning_method = {
                TreeTool.PRUNING: PruningMethod.COST_COMPLEXITY,
                TreeTool.DEPTH: PruningMethod.DEPTH,
            }.get(tool)
            controller = self._controller
            self.panels[tool] = (
                PruningPanel(controller, pruning_method)
                if pruning_method
                else DecisionRegionsPanel(controller)
            )
            self.side_card.add_items(self.panels[tool], stretch=1)
        for panel_tool, panel in self.panels.items():
            panel.setVisible(panel_tool is tool)
        self.side_card.setVisible(tool is not None)
        if tool:
            width = _REGIONS_PANEL_WIDTH if tool is TreeTool.REGIONS else theme.INSPECTOR_WIDTH + 40
            self.side_card.setFixedWidth(
                round(width * (FONT_SCALE - 0.2 if self.presentation else 1))
            )
            self._side_title.setText(tool.get_label())
            self.panels[tool].update_view()
        self.layout_changed.emit()

    def set_calculation_visible(self, is_visible: bool) -> None:
        """Show or hide the split calculation panel."""
        self.calculation_panel.setVisible(is_visible)
        self.calculation_panel.update_view()

    def start_presentation(self) -> None:
        """Move the workspace and the side card into a full-screen `PresentationWindow`."""
        self.presentation = PresentationWindow(
            self._tab, self._controller, self, self.side_card, self.populate_classroom_menu
        )
        self.presentation.closed.connect(self._on_presentation_closed)
        self._update_layout()
        self.presentation.showFullScreen()
        self.presentation.activateWindow()
        self._controller.canvas.setFocus()

    def _on_presentation_closed(self) -> None:
        self.presentation = None
        self._update_layout()

    def _update_layout(self) -> None:
        self.set_active_tool(self.active_tool)
        self.calculation_panel.update_view()

    def _add_tool_action(self, menu: QMenu, tool: TreeTool) -> None:
        is_active = self.active_tool is tool
        add_checkable_action(
            menu,
            tool.get_label(),
            is_active,
            partial(self.set_active_tool, None if is_active else tool),
        )

    def populate_edit_menu(self, menu: QMenu) -> None:
        """Add the tree editing actions to `menu`, disabled if the tree is read-only."""
        controller = self._controller
        self._add_tool_action(menu, TreeTool.PRUNING)
        menu.addAction(_("Start from a bare root"), controller.reset_to_root)
        menu.addSeparator()
        menu.addAction(_("Prune here") + "\tDel", controller.prune_node).setEnabled(
            bool(controller.annotated_tree.get_children(controller.selected_node))
        )
        controller.populate_grow_menu(menu)
        for action in [] if controller.is_editable else menu.actions():
            action.setEnabled(False)

    def populate_classroom_menu(self, menu: QMenu) -> None:
        """Add the teaching tools to `menu`, and presentation mode unless it is active."""
        is_calculation_visible = not self.calculation_panel.isHidden()
        add_checkable_action(
            menu,
            _("One question at a time, with the sums"),
            is_calculation_visible,
            partial(self.set_calculation_visible, not is_calculation_visible),
        )
        self._add_tool_action(menu, TreeTool.REGIONS)
        self._add_tool_action(menu, TreeTool.DEPTH)
        if not self.presentation:
            menu.addSeparator()
            menu.addAction(_("Presentation mode") + "\tF5", self.start_presentation)
