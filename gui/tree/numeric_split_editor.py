"""A histogram of a numeric feature by class, with a draggable split threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen

from core.formatting import format_count, format_percent
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.conditions import format_exact_value
from core.inspection.node_histogram import NumericHistogram
from core.inspection.source_columns import format_feature_value
from core.models.tree.splitter import NodeSplit
from gui import theme
from gui.tree.renderer import get_class_colors
from gui.widgets.exportable_figure import ExportableFigure
from gui.widgets.labels import set_tooltip

_LINE_HEIGHT = 17
_MISSING_BAR_WIDTH = 38
_ALIGNMENT = Qt.AlignmentFlag


class NumericSplitEditor(ExportableFigure):
    """Edits the threshold of a numeric split by dragging or with the arrow keys."""

    split_edited = Signal(object)
    """Emitted with the edited `NodeSplit` when a changed threshold is committed."""

    def __init__(self) -> None:
        super().__init__(_("Rows by value, and the cut"))
        self.setFixedHeight(112)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self._colors = theme.get_colors()
        self._is_dragging = False

    def set_split(
        self,
        annotated_tree: AnnotatedTree,
        histogram: NumericHistogram,
        node_split: NodeSplit,
        is_editable: bool,
    ) -> None:
        """Display `histogram` with the threshold of `node_split`, canceling any drag."""
        self.histogram, self.node_split, self._annotated_tree = (
            histogram,
            node_split,
            annotated_tree,
        )
        self._initial_split, self._is_editable = node_split, is_editable and histogram.can_split
        self._is_dragging = False
        self.setCursor(
            Qt.CursorShape.SplitHCursor if self._is_editable else Qt.CursorShape.ArrowCursor
        )
        self.setAccessibleDescription(self._format_caption())
        self.update()

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return a header row, the class counts of each bin, and those of the missing values."""
        histogram = self.histogram
        rows = [
            [self._format_bin_label(index), *counts]
            for index, counts in enumerate(histogram.counts.tolist())
        ]
        return [
            [histogram.feature.name, *self._annotated_tree.dataset.classes],
            *rows,
            [_("blank"), *histogram.missing_counts],
        ]

    def _format_bin_label(self, index: int) -> str:
        histogram = self.histogram
        low, high = (
            format_feature_value(histogram.feature, edge, 4)
            for edge in histogram.bin_edges[index : index + 2]
        )
        if index in (0, len(histogram.counts) - 1):
            return f"> {low}" if index else f"≤ {high}"
        return f"> {low}, ≤ {high}"

    def _get_plot_rect(self) -> QRectF:
        missing_bar_width = _MISSING_BAR_WIDTH if self.histogram.missing_counts.any() else 0
        return QRectF(
            0,
            _LINE_HEIGHT + 2,
            self.width() - missing_bar_width,
            self.height() - 2 * _LINE_HEIGHT - 4,
        )

    def map_to_x(self, value: float) -> float:
        """Return the x coordinate in pixels of the feature value `value`."""
        return 1 + self.histogram.get_axis_fraction(value) * (self._get_plot_rect().width() - 2)

    def _format_caption(self) -> str:
        if np.isinf(self.node_split.threshold):
            return _("Blank or not")
        threshold_text = format_exact_value(self.histogram.feature, self.node_split.threshold)
        if self._is_dragging:
            positive_class = self._annotated_tree.decision_rule.positive_class
            left_rate, right_rate = (
                branch_counts[positive_class] / branch_counts.sum()
                for branch_counts in self.histogram.compute_branch_counts(self.node_split)
            )
            placeholders = {
                "left": format_percent(left_rate),
                "right": format_percent(right_rate),
                "cut": threshold_text,
            }
            return _("{left} | {cut} | {right} {label}").format(
                **placeholders, label=self._annotated_tree.dataset.classes[positive_class]
            )
        return (
            _("{cut}: drag to move").format(cut=threshold_text)
            if self._is_editable
            else threshold_text
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        histogram, plot_rect, colors = self.histogram, self._get_plot_rect(), self._colors
        max_count = max(histogram.counts.sum(axis=1).max(), histogram.missing_counts.sum(), 1)
        bin_width = plot_rect.width() / len(histogram.counts)
        bars = [
            (index * bin_width, bin_width - 1.5, bin_counts)
            for index, bin_counts in enumerate(histogram.counts)
        ]
        bars.append((plot_rect.right() + 15, 14, histogram.missing_counts))
        class_colors = get_class_colors(self._annotated_tree, colors)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for left, bar_width, counts in bars:
                bottom = plot_rect.bottom()
                for class_index in self._annotated_tree.class_order:
                    height = counts[class_index] / max_count * plot_rect.height()
                    painter.fillRect(
                        QRectF(left, bottom - height, bar_width, height),
                        QColor(class_colors[class_index]),
                    )
                    bottom -= height
            painter.setFont(theme.make_font("small"))
            painter.setPen(QColor(colors.muted))
            label_rect = QRectF(0, plot_rect.bottom() + 2, plot_rect.width(), _LINE_HEIGHT)
            if len(histogram.sorted_values):
                low_text, high_text = histogram.format_end_labels()
                title = _("{column} (log scale)") if histogram.is_log_scaled else "{column}"
                painter.drawText(label_rect, _ALIGNMENT.AlignLeft, low_text)
                painter.drawText(label_rect, _ALIGNMENT.AlignRight, high_text)
                available_width = (
                    plot_rect.width()
                    - 2 * max(map(painter.fontMetrics().horizontalAdvance, (low_text, high_text)))
                    - 16
                )
                name = painter.fontMetrics().elidedText(
                    title.format(column=histogram.feature.name),
                    Qt.TextElideMode.ElideRight,
                    int(available_width),
                )
                painter.drawText(label_rect, _ALIGNMENT.AlignHCenter, name)
            if histogram.missing_counts.any():
                painter.drawText(
                    label_rect.translated(_MISSING_BAR_WIDTH, 0), _ALIGNMENT.AlignRight, _("blank")
                )
            self._paint_threshold(painter, plot_rect)

    def _paint_threshold(self, painter: QPainter, plot_rect: QRectF) -> None:
        x, caption = self.map_to_x(self.node_split.threshold), self._format_caption()
        handle_x = min(max(x, 5.5), self.width() - 5.5)
        caption_width = painter.fontMetrics().horizontalAdvance(caption)
        caption_x = (
            handle_x + 9
            if handle_x + 9 + caption_width < self.width()
            else max(handle_x - 9 - caption_width, 0)
        )
        painter.drawText(
            QRectF(caption_x, 0, caption_width + 2, _LINE_HEIGHT), _ALIGNMENT.AlignVCenter, caption
        )
        line_color = QColor(self._colors.accent if self.hasFocus() else self._colors.text)
        painter.setPen(QPen(line_color, 1.5, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(x, _LINE_HEIGHT - 3, x, plot_rect.bottom() + 2))
        if self._is_editable:
            painter.setPen(QPen(line_color, 1.5))
            painter.setBrush(QColor(self._colors.card))
            painter.drawEllipse(QPointF(handle_x, _LINE_HEIGHT - 6), 4.5, 4.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_on_plot = event.position().x() <= self._get_plot_rect().right()
        self._is_dragging = (
            self._is_editable and is_on_plot and event.button() == Qt.MouseButton.LeftButton
        )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        histogram, fraction = self.histogram, event.position().x() / self._get_plot_rect().width()
        if self._is_dragging:
            threshold = histogram.find_threshold_at(fraction, 1 / self._get_plot_rect().width())
            self.node_split = replace(self.node_split, threshold=threshold)
            self.update()
            return
        bin_index = int(fraction * len(histogram.counts))
        is_in_bin = 0 <= bin_index < len(histogram.counts)
        name, counts = (
            (self._format_bin_label(bin_index), histogram.counts[bin_index])
            if is_in_bin
            else (_("blank"), histogram.missing_counts)
        )
        count_lines = [
            f"{format_count(count)} {class_name}"
            for count, class_name in zip(counts, self._annotated_tree.dataset.classes, strict=True)
            if count
        ]
        set_tooltip(self, "\n".join([name, *count_lines[:10]]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging:
            self._is_dragging = False
            self._commit_threshold()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if step and self._is_editable:
            self.node_split = replace(
                self.node_split,
                threshold=self.histogram.step_threshold(self.node_split.threshold, step),
            )
            self._commit_threshold()
        else:
            super().keyPressEvent(event)

    def _commit_threshold(self) -> None:
        self.update()
        if self.node_split.threshold != self._initial_split.threshold:
            self.split_edited.emit(self.node_split)
