"""An overview of the entire tree, shown while the canvas displays only part of it."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from core.i18n import _
from gui import theme
from gui.tree.low_detail_renderer import LowDetailRenderer
from gui.tree.renderer import TreeRenderer
from gui.tree.viewport import TreeViewport


class Minimap(QWidget):
    """A thumbnail of the tree that outlines the viewport. Clicking or dragging pans the canvas."""

    def __init__(self, canvas: QWidget, viewport: TreeViewport) -> None:
        super().__init__(canvas)
        self.setAccessibleName(_("Map of the whole tree"))
        self.setFixedSize(150, 84)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._canvas, self._viewport = canvas, viewport
        self._renderer: TreeRenderer | None = None
        self._pixmap: QPixmap | None = None
        self.hide()

    def set_renderer(self, renderer: TreeRenderer, is_visible: bool) -> None:
        """Set the tree to display and the visibility. A new `renderer` invalidates the
        thumbnail.
        """
        if renderer is not self._renderer:
            self._renderer, self._pixmap = renderer, None
        self.setVisible(is_visible)

    def _get_transform(self, renderer: TreeRenderer) -> QTransform:
        x_scale = (self.width() - 12) / renderer.bounds.width()
        return QTransform(x_scale, 0, 0, (self.height() - 12) / renderer.bounds.height(), 6, 6)

    def _render_pixmap(self, renderer: TreeRenderer) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(renderer.colors.outline))
            painter.setBrush(QColor(renderer.colors.page))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            LowDetailRenderer(renderer, self._get_transform(renderer)).paint_tree(
                painter, renderer.bounds
            )
        return pixmap

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._renderer:
            return
        if self._pixmap is None:
            self._pixmap = self._render_pixmap(self._renderer)
        visible_rect = self._get_transform(self._renderer).mapRect(
            self._viewport.map_rect_to_scene(QRectF(self._canvas.rect()))
        )
        with QPainter(self) as painter:
            painter.drawPixmap(QPointF(), self._pixmap)
            painter.setPen(QColor(self._renderer.colors.accent))
            painter.setBrush(theme.apply_opacity(self._renderer.colors.accent, 0.12))
            painter.drawRect(
                visible_rect.adjusted(-1, -1, 1, 1) & QRectF(self.rect()).adjusted(2, 2, -3, -3)
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._renderer:
            self._viewport.center_on(
                self._get_transform(self._renderer).inverted()[0].map(event.position())
            )
            self._canvas.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        event.accept()
        if event.buttons():
            self.mousePressEvent(event)
