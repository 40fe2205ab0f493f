"""Tree rendering for the screen and for export. Only the requested area is painted."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen

from core.arrays import BoolArray, IntArray
from core.evaluation.confusion_counts import format_legend_labels
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.node_labels import NodeDetail, build_node_labels, format_branch_label
from gui import theme
from gui.tree.layout import compute_tree_layout

_CARD_WIDTH_RANGE = (156, 260)
_MEASURED_CARD_COUNT = 15
_LABEL_HEIGHT = 20
MAX_BRANCH_WIDTH = 13
_ALIGN_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight


@dataclass(frozen=True)
class TreeDisplayOptions:
    """The orientation of the tree and the detail shown on its node cards."""

    is_horizontal: bool = False
    detail: NodeDetail = NodeDetail.SHRUNK_RATE


@dataclass(frozen=True)
class TreeHighlights:
    """Interactive state painted over the tree: selection, hover and search matches."""

    path_nodes: Collection[int] = field(default_factory=tuple)
    selected_node: int | None = None
    hovered_node: int | None = None
    highlighted_features: Collection[int] = field(default_factory=tuple)
    has_focus: bool = False


NO_HIGHLIGHTS = TreeHighlights()


def get_class_colors(annotated_tree: AnnotatedTree, colors: theme.ThemeColors) -> list[str]:
    """Return the color of each class, in class index order."""
    return theme.get_class_colors(
        len(annotated_tree.dataset.classes), annotated_tree.decision_rule.positive_class, colors
    )


def make_legend_entries(
    annotated_tree: AnnotatedTree, colors: theme.ThemeColors
) -> list[tuple[str, str]]:
    """Return a `(label, color)` pair per class, in the tree's `class_order`."""
    class_colors, names = (
        get_class_colors(annotated_tree, colors),
        format_legend_labels(annotated_tree.dataset),
    )
    return [
        (names[class_index], class_colors[class_index])
        for class_index in annotated_tree.class_order
    ]


class TreeRenderer:
    """Lays out the visible nodes as cards and paints them, in scene coordinates.

    `x` and `y` hold the top left corner of each node's card.
    """

    def __init__(
        self,
        annotated_tree: AnnotatedTree,
        is_expanded: BoolArray,
        display_options: TreeDisplayOptions,
        colors: theme.ThemeColors,
    ) -> None:
        self.annotated_tree, self.display_options, self.layout = (
            annotated_tree,
            display_options,
            compute_tree_layout(annotated_tree.tree, is_expanded),
        )
        self.colors = colors
        self.legend_entries = make_legend_entries(annotated_tree, colors)
        self.class_colors = [QColor(color) for color in get_class_colors(annotated_tree, colors)]
        self._branch_color = theme.blend_colors(colors.border, colors.outline, 0.3)
        self._class_order = annotated_tree.class_order
        self._fonts = {role: theme.make_font(role) for role in ("body", "small", "heading")}
        self._font_metrics = {role: QFontMetricsF(font) for role, font in self._fonts.items()}
        self._label_cache: dict[int, tuple[str, str, float]] = {}
        self.card_width = self._compute_card_width()
        self.card_size = QSizeF(
            self.card_width, 68 if display_options.detail is NodeDetail.NONE else 85
        )
        positions, depths = self.layout.positions, annotated_tree.depths
        if display_options.is_horizontal:
            self.x, self.y = (
                depths * (2 * self.card_width + 60.0),
                positions * (self.card_size.height() + 12),
            )
        else:
            self.x, self.y = (
                positions * (self.card_width + 12),
                depths * (self.card_size.height() + 56),
            )
        nodes = self.layout.visible_nodes
        bottom_right = QPointF(
            self.x[nodes].max() + self.card_width, self.y[nodes].max() + self.card_size.height()
        )
        self.bounds = QRectF(QPointF(), bottom_right)

    def _compute_card_width(self) -> float:
        """Return a card width that fits 90% of the labels near the root, in any expansion state."""
        annotated_tree, text_widths = self.annotated_tree, [0.0]
        measure_body, measure_small, measure_heading = (
            metrics.horizontalAdvance for metrics in self._font_metrics.values()
        )
        for node in np.concatenate(annotated_tree.tree.get_nodes_by_depth()[:4])[
            :_MEASURED_CARD_COUNT
        ].tolist():
            labels = build_node_labels(annotated_tree, node, is_collapsed=False)
            text_widths += [
                measure_body(labels.footer_text[:200]) + 20,
                measure_heading(labels.rate_text[:200]) + measure_small(labels.row_count_text) + 24,
            ]
            if node:
                text_widths.append(
                    measure_small(" ".join(format_branch_label(annotated_tree, node, 1))[:200]) + 12
                )
        return float(np.clip(np.ceil(np.quantile(text_widths, 0.9)), *_CARD_WIDTH_RANGE))

    def is_node_visible(self, node: int) -> bool:
        """Return whether all ancestors of `node` are expanded."""
        return not np.isnan(self.layout.positions[node])

    def is_collapsed(self, node: int) -> bool:
        """Return whether `node` has children and is not expanded."""
        return bool(self.annotated_tree.get_children(node)) and not self.layout.is_expanded[node]

    def get_card_rect(self, node: int) -> QRectF:
        """Return the rectangle of the card of `node`."""
        return QRectF(QPointF(self.x[node], self.y[node]), self.card_size)

    def get_branch_origin(self, node: int) -> QPointF:
        """Return the point where the branches of `node` start and its toggle button is centered."""
        card_rect = self.get_card_rect(node)
        if self.display_options.is_horizontal:
            return QPointF(card_rect.right(), card_rect.center().y())
        return QPointF(card_rect.center().x(), card_rect.bottom())

    def get_label_rect(self, node: int, width: float = 0) -> QRectF:
        """Return the rectangle of the branch label of `node`. A `width` of 0 gives the maximum."""
        card_rect, width = self.get_card_rect(node), width or self.card_width + 6
        if self.display_options.is_horizontal:
            corner = QPointF(
                card_rect.left() - 10 - width, card_rect.center().y() - _LABEL_HEIGHT / 2
            )
        else:
            corner = QPointF(
                card_rect.center().x() - width / 2, card_rect.top() - 7 - _LABEL_HEIGHT
            )
        return QRectF(corner, QSizeF(width, _LABEL_HEIGHT))

    def find_cards_in(self, area: QRectF) -> IntArray:
        """Return the visible nodes whose cards intersect `area`."""
        nodes = self.layout.visible_nodes
        x, y = self.x[nodes], self.y[nodes]
        overlaps_x = (x < area.right()) & (x + self.card_width > area.left())
        return nodes[overlaps_x & (y < area.bottom()) & (y + self.card_size.height() > area.top())]

    def find_branches_in(self, area: QRectF) -> IntArray:
        """Return the visible nodes whose branch from the parent may intersect `area`."""
        nodes = self.layout.visible_nodes[1:]
        parents = self.annotated_tree.parents[nodes]
        is_inside = np.ones(len(nodes), bool)
        for coordinates, size, start, end in (
            (self.x, self.card_width, area.left(), area.right()),
            (self.y, self.card_size.height(), area.top(), area.bottom()),
        ):
            endpoints = coordinates[nodes], coordinates[parents]
            is_inside &= (np.minimum(*endpoints) < end) & (np.maximum(*endpoints) + size > start)
        return nodes[is_inside]

    def paint_tree(
        self, painter: QPainter, area: QRectF, highlights: TreeHighlights = NO_HIGHLIGHTS
    ) -> None:
        """Paint the branches, branch labels and cards that intersect `area`."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for node in sorted(
            self.find_branches_in(area).tolist(), key=lambda child: child in highlights.path_nodes
        ):
            self._paint_branch(painter, node, node in highlights.path_nodes)
        right_margin = self.card_width + 20 if self.display_options.is_horizontal else 30
        for node in self.find_cards_in(area.adjusted(-10, -10, right_margin, 30)).tolist():
            if node:
                self._paint_label(painter, node, node in highlights.path_nodes)
            self._paint_card(painter, node, highlights)

    def _paint_branch(self, painter: QPainter, node: int, is_highlighted: bool) -> None:
        start, label_rect = (
            self.get_branch_origin(self.annotated_tree.parents[node]),
            self.get_label_rect(node),
        )
        card_rect = self.get_card_rect(node)
        if self.display_options.is_horizontal:
            bend, end = (
                QPointF(start.x() + 70, label_rect.center().y()),
                QPointF(card_rect.left(), label_rect.center().y()),
            )
            control_points = (QPointF(start.x() + 35, start.y()), QPointF(start.x() + 35, bend.y()))
        else:
            bend, end = (
                QPointF(label_rect.center().x(), label_rect.top() + 6),
                QPointF(label_rect.center().x(), card_rect.top()),
            )
            control_points = (QPointF(start.x(), start.y() + 26), QPointF(bend.x(), bend.y() - 28))
        curve = QPainterPath(start)
        curve.cubicTo(*control_points, bend)
        curve.lineTo(end)
        width = 1.5 + MAX_BRANCH_WIDTH * self.annotated_tree.row_counts[node] / max(
            self.annotated_tree.row_counts[0], 1
        )
        color = QColor(self.colors.accent_mid if is_highlighted else self._branch_color)
        painter.strokePath(curve, QPen(color, width, c=Qt.PenCapStyle.FlatCap))

    def _fit_branch_label(self, node: int) -> tuple[str, str, float]:
        """Return the branch label, its missing-value suffix and their total width.

        The label lists as many categories as fit the card width, up to six.
        """
        metrics, available_width = self._font_metrics["small"], self.card_width - 10
        for max_categories in (6, 4, 3, 2, 1):
            text, missing_suffix = format_branch_label(self.annotated_tree, node, max_categories)
            suffix_width = metrics.horizontalAdvance(missing_suffix) + 4 if missing_suffix else 0
            if metrics.horizontalAdvance(text) + suffix_width <= available_width:
                break
        text = self._elide_text(text, "small", available_width - suffix_width)
        return text, missing_suffix, metrics.horizontalAdvance(text) + suffix_width

    def _paint_label(self, painter: QPainter, node: int, is_highlighted: bool) -> None:
        if node not in self._label_cache:
            self._label_cache[node] = self._fit_branch_label(node)
        text, missing_suffix, width = self._label_cache[node]
        label_rect = self.get_label_rect(node, width + 16)
        painter.setPen(QColor(self.colors.accent_mid if is_highlighted else self.colors.border))
        painter.setBrush(QColor(self.colors.card))
        painter.drawRoundedRect(label_rect, _LABEL_HEIGHT / 2, _LABEL_HEIGHT / 2)
        self._draw_text(painter, label_rect.adjusted(8, 0, 0, 0), text, "small", self.colors.text)
        self._draw_text(
            painter,
            label_rect.adjusted(0, 0, -8, 0),
            missing_suffix,
            "small",
            self.colors.muted,
            _ALIGN_RIGHT,
        )

    def _paint_card(self, painter: QPainter, node: int, highlights: TreeHighlights) -> None:
        colors, annotated_tree, card_rect = (
            self.colors,
            self.annotated_tree,
            self.get_card_rect(node),
        )
        is_match = annotated_tree.tree.nodes["column"][node] in highlights.highlighted_features
        pen = QPen(
            QColor(colors.accent_mid if node == highlights.hovered_node else colors.outline), 1
        )
        if node == highlights.selected_node:
            pen = QPen(QColor(colors.accent), 2)
            if highlights.has_focus:
                painter.setPen(QPen(theme.apply_opacity(colors.accent, 0.2), 7))
                painter.drawRoundedRect(card_rect, theme.CORNER_RADIUS, theme.CORNER_RADIUS)
        painter.setPen(pen)
        painter.setBrush(QColor(colors.warning_soft if is_match else colors.card))
        painter.drawRoundedRect(card_rect, theme.CORNER_RADIUS, theme.CORNER_RADIUS)
        labels = build_node_labels(
            annotated_tree, node, self.is_collapsed(node), self.display_options.detail
        )
        line_rect = QRectF(card_rect.left() + 9, card_rect.top() + 6, self.card_width - 18, 20)
        count_text = labels.row_count_text
        max_count_width = (
            line_rect.width()
            - self._font_metrics["heading"].horizontalAdvance(labels.rate_text)
            - 5
        )
        if self._font_metrics["small"].horizontalAdvance(count_text) > max_count_width:
            count_text = labels.short_count_text
        available_width = (
            line_rect.width() - self._font_metrics["small"].horizontalAdvance(count_text) - 5
        )
        self._draw_text(
            painter,
            line_rect,
            self._elide_text(labels.rate_text, "heading", available_width),
            "heading",
            colors.text,
        )
        self._draw_text(painter, line_rect, count_text, "small", colors.muted, _ALIGN_RIGHT)
        self._paint_class_fractions(
            painter, QRectF(line_rect.left(), card_rect.top() + 30, line_rect.width(), 8), node
        )
        line_rect.moveTop(card_rect.top() + 42)
        if labels.detail_text:
            detail_text = self._elide_text(labels.detail_text, "small", line_rect.width())
            self._draw_text(
                painter, line_rect.translated(0, -1), detail_text, "small", colors.muted
            )
            line_rect.translate(0, 17)
        text_color = colors.positive_text if labels.is_positive_leaf else colors.text
        footer_text = self._elide_text(labels.footer_text, "body", line_rect.width())
        self._draw_text(
            painter,
            line_rect,
            footer_text,
            "body",
            colors.accent if self.is_collapsed(node) else text_color,
        )
        if node == highlights.hovered_node and annotated_tree.get_children(node):
            self._paint_toggle_button(painter, node)

    def _paint_class_fractions(self, painter: QPainter, bar_rect: QRectF, node: int) -> None:
        counts, row_count = (
            self.annotated_tree.class_counts[node],
            self.annotated_tree.row_counts[node],
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self.colors.grid))
        painter.drawRoundedRect(bar_rect, 3, 3)
        # Painting each cumulative bar over the wider ones rounds both ends without clipping.
        cumulative_fractions = np.cumsum(counts[self._class_order]) / max(row_count, 1)
        for class_index, fraction in zip(
            self._class_order[::-1], cumulative_fractions[::-1].tolist(), strict=True
        ):
            if counts[class_index]:
                painter.setBrush(self.class_colors[class_index])
                width = max(bar_rect.width() * fraction, 2)
                segment_rect = QRectF(bar_rect.topLeft(), QSizeF(width, bar_rect.height()))
                painter.drawRoundedRect(segment_rect, 3, 3)
                if 3 < width < bar_rect.width() - 3:
                    painter.drawRect(segment_rect.adjusted(3, 0, 0, 0))

    def _paint_toggle_button(self, painter: QPainter, node: int) -> None:
        center = self.get_branch_origin(node)
        painter.setPen(QPen(QColor(self.colors.accent), 1.4))
        painter.setBrush(QColor(self.colors.card))
        painter.drawEllipse(center, 8, 8)
        for offset in [QPointF(4, 0), QPointF(0, 4)][: 1 + self.is_collapsed(node)]:
            painter.drawLine(center - offset, center + offset)

    def _elide_text(self, text: str, role: str, available_width: float) -> str:
        single_line = " ".join(text[:200].splitlines())
        return self._font_metrics[role].elidedText(
            single_line, Qt.TextElideMode.ElideRight, available_width + 0.5
        )

    def _draw_text(
        self,
        painter: QPainter,
        rect: QRectF,
        text: str,
        role: str,
        color: str,
        alignment: Qt.AlignmentFlag = _ALIGN_LEFT,
    ) -> None:
        if text:
            painter.setFont(self._fonts[role])
            painter.setPen(QColor(color))
            painter.drawText(rect, alignment | Qt.TextFlag.TextDontClip, text)
