"""Tree rendering at low zoom: a line per branch and a marker in each predicted class's color."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from core.arrays import IntArray
from core.formatting import format_percent
from gui import theme
from gui.tree.renderer import MAX_BRANCH_WIDTH, NO_HIGHLIGHTS, TreeHighlights, TreeRenderer

_MIN_RATE_LABEL_SIZE = QSizeF(26, 12)
_MAX_ANTIALIASED_LINES = 500


class LowDetailRenderer:
    """Paints the layout of `renderer` without cards, mapped to the device by `transform`."""

    def __init__(self, renderer: TreeRenderer, transform: QTransform) -> None:
        self._renderer, self._annotated_tree, self._colors = (
            renderer,
            renderer.annotated_tree,
            renderer.colors,
        )
        x_scale, y_scale = transform.m11(), transform.m22()
        self._scale = max(x_scale, y_scale)
        self._x = (renderer.x + renderer.card_width / 2) * x_scale + transform.dx()
        self._y = (renderer.y + renderer.card_size.height() / 2) * y_scale + transform.dy()
        size = QSizeF(
            max(renderer.card_width * x_scale - 1, 2), max(renderer.card_size.height() * y_scale, 3)
        )
        self._marker_size = size.boundedTo(QSizeF(size.height() * 3, size.width() * 2 + 2))

    def paint_tree(
        self, painter: QPainter, area: QRectF, highlights: TreeHighlights = NO_HIGHLIGHTS
    ) -> None:
        """Paint the branches and node markers that intersect `area`, in scene coordinates."""
        branches = self._drop_overlapping(self._renderer.find_branches_in(area))
        painter.setRenderHint(
            QPainter.RenderHint.Antialiasing, len(branches) < _MAX_ANTIALIASED_LINES
        )
        row_fractions = self._annotated_tree.row_counts[branches] / max(
            self._annotated_tree.row_counts[0], 1
        )
        widths = 1 + np.round(row_fractions * MAX_BRANCH_WIDTH * self._scale)
        for width in np.unique(widths).tolist():
            self._paint_lines(painter, branches[widths == width], self._colors.outline, width)
        highlighted_nodes = np.array([node for node in highlights.path_nodes if node], np.int64)
        self._paint_lines(painter, highlighted_nodes, self._colors.accent, 2)
        self._paint_markers(painter, self._drop_overlapping(self._renderer.find_cards_in(area)))
        if highlights.selected_node is not None:
            (marker_rect,) = self._get_marker_rects(np.array([highlights.selected_node]))
            painter.setPen(QPen(QColor(self._colors.accent), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(marker_rect.adjusted(-3, -3, 3, 3), 4, 4)

    def _drop_overlapping(self, nodes: IntArray) -> IntArray:
        """Return one of `nodes` per 3 x 3 pixel cell."""
        cell_ids = (self._x[nodes] // 3) * 1e5 + self._y[nodes] // 3
        return nodes[np.unique(cell_ids, return_index=True)[1]]

    def _paint_lines(self, painter: QPainter, nodes: IntArray, color: str, width: float) -> None:
        x, y, parents = self._x, self._y, self._annotated_tree.parents[nodes]
        endpoints = np.column_stack([x[nodes], y[nodes], x[parents], y[parents]])
        painter.setPen(QPen(QColor(color), width))
        painter.drawLines([QLineF(*coordinates) for coordinates in endpoints.tolist()])

    def _get_marker_rects(self, nodes: IntArray) -> list[QRectF]:
        size = self._marker_size
        corners = np.column_stack(
            [self._x[nodes] - size.width() / 2, self._y[nodes] - size.height() / 2]
        )
        return [QRectF(QPointF(*corner), size) for corner in corners.tolist()]

    def _paint_markers(self, painter: QPainter, nodes: IntArray) -> None:
        predicted_classes, rates = (
            self._annotated_tree.predicted_classes[nodes],
            self._annotated_tree.rates,
        )
        has_labels = self._marker_size.expandedTo(_MIN_RATE_LABEL_SIZE) == self._marker_size
        font = theme.make_font("small")
        font.setPixelSize(11 if self._marker_size.width() > 31 else 10)
        painter.setFont(font)
        for class_index in np.unique(predicted_classes).tolist():
            class_nodes, fill_color = (
                nodes[predicted_classes == class_index],
                self._renderer.class_colors[class_index],
            )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(fill_color)
            if not has_labels:
                painter.drawRects(self._get_marker_rects(class_nodes))
                continue
            for marker_rect in self._get_marker_rects(class_nodes):
                painter.drawRoundedRect(marker_rect, 3, 3)
            painter.setPen(QColor(theme.get_text_color(fill_color.name())))
            for marker_rect, rate in zip(
                self._get_marker_rects(class_nodes), rates[class_nodes].tolist(), strict=True
            ):
                painter.drawText(marker_rect, Qt.AlignmentFlag.AlignCenter, format_percent(rate))
