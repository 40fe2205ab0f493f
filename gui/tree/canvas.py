"""The interactive tree view: pan, zoom, collapse and select by mouse or keyboard."""

from collections.abc import Collection

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree, NodePath
from core.inspection.node_labels import describe_node
from gui import theme
from gui.tree.layout import ExpansionState
from gui.tree.low_detail_renderer import LowDetailRenderer
from gui.tree.minimap import Minimap
from gui.tree.renderer import TreeDisplayOptions, TreeHighlights, TreeRenderer
from gui.tree.viewport import TreeViewport
from gui.widgets.labels import format_tooltip

_KEY = Qt.Key
_ZOOM_STEP = 1.25
_ARROW_OFFSETS = {
    _KEY.Key_Up: (0, -1),
    _KEY.Key_Down: (0, 1),
    _KEY.Key_Left: (-1, 0),
    _KEY.Key_Right: (1, 0),
}


class TreeCanvas(QWidget):
    """Displays an `AnnotatedTree` and tracks its selection, expansion state and viewport."""

    node_selected = Signal(int)
    """Emitted with the selected node by `select_node` and `set_level_count`."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("Tree"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 120)
        self.setMouseTracking(True)
        self.expansion, self.display_options, self.viewport = (
            ExpansionState(),
            TreeDisplayOptions(),
            TreeViewport(),
        )
        self.selected_path: NodePath = ()
        self.selected_node = 0
        self.highlighted_features: Collection[int] = ()
        self.minimap = Minimap(self, self.viewport)
        self._renderer: TreeRenderer | None = None
        self._colors = theme.get_colors()
        self._hovered_node: int | None = None
        self._drag_origin: QPointF | None = None
        self._is_dragging = self._has_keyboard_focus = self._has_toggled = False

    @property
    def renderer(self) -> TreeRenderer:
        assert self._renderer, "renderer is None: set_tree has not been called"
        return self._renderer

    @property
    def annotated_tree(self) -> AnnotatedTree:
        return self.renderer.annotated_tree

    def set_tree(self, annotated_tree: AnnotatedTree) -> None:
        """Display `annotated_tree` and select the node at `selected_path`.

        The selected node keeps its screen position unless the viewport is in auto-fit mode.
        """
        previous_position = self.get_node_position(self.selected_node) if self._renderer else None
        self.selected_node, self._hovered_node = annotated_tree.find_node(self.selected_path), None
        self.selected_path = annotated_tree.get_node_path(self.selected_node)
        self.expansion.expand_path(self.selected_path)
        self._renderer = TreeRenderer(
            annotated_tree,
            self.expansion.get_expanded_mask(annotated_tree),
            self.display_options,
            self._colors,
        )
        self.viewport.set_bounds(self.renderer.bounds, self.display_options.is_horizontal)
        if previous_position is not None and not self.viewport.is_auto_fit:
            self.viewport.pan_by(previous_position - self.get_node_position(self.selected_node))
        self._update_viewport()

    def set_display_options(self, display_options: TreeDisplayOptions) -> None:
        """Apply `display_options` and enable auto-fit."""
        self.display_options, self.viewport.is_auto_fit = display_options, True
        self.set_tree(self.annotated_tree)

    def set_level_count(self, level_count: int) -> None:
        """Show the top `level_count` levels, moving a deeper selection to its visible ancestor."""
        self.expansion, self.viewport.is_auto_fit = ExpansionState(level_count), True
        self.selected_path = self.selected_path[: level_count - 1]
        self.set_tree(self.annotated_tree)
        self.node_selected.emit(self.selected_node)

    def select_node(self, node: int) -> None:
        """Select `node`, expand its ancestors, scroll it into view and emit `node_selected`."""
        self.selected_path = self.annotated_tree.get_node_path(node)
        if self.renderer.is_node_visible(node):
            self.selected_node = node
            self._update_viewport()
        else:
            self.set_tree(self.annotated_tree)
        self.node_selected.emit(node)

    def toggle_node(self, node: int) -> None:
        """Expand or collapse `node` and select it. A leaf is ignored."""
        if self.annotated_tree.get_children(node):
            self.expansion.overrides[self.annotated_tree.get_node_path(node)] = (
                self.renderer.is_collapsed(node)
            )
            self.select_node(node)
            self.set_tree(self.annotated_tree)

    def fit_to_view(self) -> None:
        """Zoom to fit all visible nodes."""
        self.viewport.fit_to_view(is_full_fit=True)
        self.update()

    def get_node_position(self, node: int) -> QPointF:
        """Return the center of the card of `node` in widget coordinates."""
        return self.viewport.get_transform().map(self.renderer.get_card_rect(node).center())

    def get_node_at(self, point: QPointF) -> int | None:
        """Return the node whose card, branch label or toggle button is at `point`, or None.

        `point` is in widget coordinates. At low zoom, the nearest node within 8 pixels is returned.
        """
        if not self._renderer:
            return None
        scene_point = self.viewport.map_point_to_scene(point)
        if not self.viewport.is_readable:
            nearby_nodes = self.renderer.find_cards_in(
                self.viewport.map_rect_to_scene(QRectF(point - QPointF(8, 8), QSizeF(16, 16)))
            )
            return min(
                nearby_nodes.tolist(),
                key=lambda candidate: (self.get_node_position(candidate) - point).manhattanLength(),
                default=None,
            )
        for node in self.renderer.find_cards_in(
            QRectF(scene_point - QPointF(10, 10), QSizeF(self.renderer.card_width + 30, 50))
        ).tolist():
            is_on_label = node and self.renderer.get_label_rect(node).contains(scene_point)
            if (
                is_on_label
                or self.renderer.get_card_rect(node).contains(scene_point)
                or self._is_on_toggle_button(node, scene_point)
            ):
                return int(node)
        return None

    def _is_on_toggle_button(self, node: int, scene_point: QPointF) -> bool:
        return (self.renderer.get_branch_origin(node) - scene_point).manhattanLength() < 13

    def _update_viewport(self) -> None:
        if self.viewport.is_auto_fit:
            self.viewport.fit_to_view()
        card_rect = self.renderer.get_card_rect(self.selected_node)
        family_rect = card_rect
        for child in (
            self.annotated_tree.get_children(self.selected_node)
            if self.renderer.layout.is_expanded[self.selected_node]
            else ()
        ):
            family_rect = family_rect.united(self.renderer.get_card_rect(child))
        for rect in (family_rect, card_rect):
            self.viewport.ensure_visible(rect)
        self.setAccessibleDescription(describe_node(self.annotated_tree, self.selected_node))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.viewport.size = QSizeF(self.size())
        self.minimap.move(self.width() - self.minimap.width(), 0)
        if self._renderer:
            self._update_viewport()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._renderer:
            return
        has_focus = self.hasFocus() and self._has_keyboard_focus
        path_nodes = set(self.annotated_tree.get_path_nodes(self.selected_node))
        highlights = TreeHighlights(
            path_nodes, self.selected_node, self._hovered_node, self.highlighted_features, has_focus
        )
        area = self.viewport.map_rect_to_scene(QRectF(self.rect()))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self._colors.card))
            if self.viewport.is_readable:
                painter.setTransform(self.viewport.get_transform())
                self.renderer.paint_tree(painter, area, highlights)
            else:
                LowDetailRenderer(self.renderer, self.viewport.get_transform()).paint_tree(
                    painter, area, highlights
                )
        self.minimap.set_renderer(self.renderer, not area.contains(self.renderer.bounds))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._has_keyboard_focus = self._is_dragging = self._has_toggled = False
        if event.button() != Qt.MouseButton.RightButton:
            self._drag_origin = event.position()
        elif (node := self.get_node_at(event.position())) is not None:
            self.select_node(node)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_origin is None:
            node = self.get_node_at(event.position())
            shapes = Qt.CursorShape
            self.setCursor(shapes.OpenHandCursor if node is None else shapes.PointingHandCursor)
            if node != self._hovered_node:
                self._hovered_node = node
                self.update()
        elif self._is_dragging or (event.position() - self._drag_origin).manhattanLength() > 4:
            self.viewport.pan_by(event.position() - self._drag_origin)
            self._drag_origin, self._is_dragging = event.position(), True
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click, self._drag_origin = self._drag_origin is not None and not self._is_dragging, None
        if not is_click or (node := self.get_node_at(event.position())) is None:
            return
        scene_point = self.viewport.map_point_to_scene(event.position())
        is_on_link = (
            self.renderer.is_collapsed(node)
            and scene_point.y() > self.renderer.get_card_rect(node).bottom() - 26
        )
        if self.viewport.is_readable and (
            is_on_link or self._is_on_toggle_button(node, scene_point)
        ):
            self._has_toggled = True
            self.toggle_node(node)
        self.select_node(node)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.viewport.is_readable:
            self.viewport.zoom_by(0.9 / self.viewport.zoom, event.position())
            self._update_viewport()
        elif not self._has_toggled and self.get_node_at(event.position()) == self.selected_node:
            self.toggle_node(self.selected_node)

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered_node = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom on a mouse wheel or with Ctrl held; pan on a touchpad scroll gesture."""
        is_zooming = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if event.phase() != Qt.ScrollPhase.NoScrollPhase and not is_zooming:
            self.viewport.pan_by(QPointF(event.pixelDelta()))
        else:
            self.viewport.zoom_by(_ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self.viewport.zoom_by(1 + event.value(), event.position())
                self.update()
            return True
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            node = self.get_node_at(QPointF(event.pos()))
            text = "" if node is None else describe_node(self.annotated_tree, node)
            QToolTip.showText(event.globalPos(), format_tooltip(text), self)
            return True
        if event.type() == QEvent.Type.FocusIn:
            self._has_keyboard_focus = True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, self._has_keyboard_focus = _KEY(event.key()), True
        center = QRectF(self.rect()).center()
        if not self._renderer:
            super().keyPressEvent(event)
        elif key in _ARROW_OFFSETS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.viewport.pan_by(QPointF(*_ARROW_OFFSETS[key]) * -80)
        elif key in _ARROW_OFFSETS:
            self._move_selection(
                *_ARROW_OFFSETS[key][:: -1 if self.display_options.is_horizontal else 1]
            )
        elif key in (_KEY.Key_Space, _KEY.Key_Return, _KEY.Key_Enter):
            self.toggle_node(self.selected_node)
        elif key == _KEY.Key_Home:
            self.select_node(0)
        elif key in (_KEY.Key_Plus, _KEY.Key_Equal, _KEY.Key_Minus):
            self.viewport.zoom_by(1 / _ZOOM_STEP if key == _KEY.Key_Minus else _ZOOM_STEP, center)
            self._update_viewport()
        elif key == _KEY.Key_0:
            self.fit_to_view()
        else:
            super().keyPressEvent(event)
        self.update()

    def _move_selection(self, sibling_offset: int, depth_offset: int) -> None:
        annotated_tree, nodes = self.annotated_tree, self.renderer.layout.visible_nodes
        if depth_offset < 0:
            self.select_node(max(int(annotated_tree.parents[self.selected_node]), 0))
        elif depth_offset and (children := annotated_tree.get_children(self.selected_node)):
            self.select_node(children[0])
        elif sibling_offset:
            level_nodes = nodes[
                annotated_tree.depths[nodes] == annotated_tree.depths[self.selected_node]
            ]
            index = int(np.flatnonzero(level_nodes == self.selected_node)[0]) + sibling_offset
            self.select_node(int(level_nodes[np.clip(index, 0, len(level_nodes) - 1)]))
