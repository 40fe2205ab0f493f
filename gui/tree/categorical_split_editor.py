"""Class counts per category of a feature, with an editable branch for each category."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu

from core.formatting import format_count
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.node_histogram import CategoryHistogram
from core.inspection.source_columns import format_feature_value
from core.models.tree.splitter import NodeSplit
from gui import theme
from gui.tree.renderer import get_class_colors
from gui.widgets.exportable_figure import ExportableFigure
from gui.widgets.labels import set_tooltip

_HEADER_HEIGHT = 18
_ROW_HEIGHT = 22
_LABEL_WIDTH = 104
_CHIP_WIDTH = 24
_MAX_CHIP_COUNT = 3
INITIAL_CATEGORY_COUNT = 6
MAX_CATEGORY_COUNT = 500
_ALIGN_VCENTER = Qt.AlignmentFlag.AlignVCenter


class CategoricalSplitEditor(ExportableFigure):
    """Displays one stacked bar per category and chips that assign the category to a branch."""

    split_edited = Signal(object)

    def __init__(self) -> None:
        super().__init__(_("Rows by category, and each one's branch"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self._colors = theme.get_colors()
        self._current_index = 0

    def set_split(
        self,
        annotated_tree: AnnotatedTree,
        histogram: CategoryHistogram,
        node_split: NodeSplit,
        is_editable: bool,
        max_row_count: int,
    ) -> None:
        """Display the first `max_row_count` categories of `histogram`, with their branches."""
        self.histogram, self.node_split, self._annotated_tree = (
            histogram,
            node_split,
            annotated_tree,
        )
        self._is_editable, self._row_count = (
            is_editable,
            min(len(histogram.category_codes), max_row_count),
        )
        self._branch_indices = node_split.find_branch_indices(histogram.category_codes)
        self._current_index = min(self._current_index, self._row_count - 1)
        self.setFixedHeight(_HEADER_HEIGHT + _ROW_HEIGHT * self._row_count)
        self.update()

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return a header row, then each category's name, 1-based branch number and class
        counts.
        """
        counts = self.histogram.counts.tolist()
        rows = [
            [self._format_category(index), int(self._branch_indices[index]) + 1, *class_counts]
            for index, class_counts in enumerate(counts)
        ]
        return [
            [self.histogram.feature.name, _("Branch"), *self._annotated_tree.dataset.classes],
            *rows,
        ]

    def assign_branch(self, row_index: int, branch_index: int) -> None:
        """Emit `split_edited` with the category at `row_index` moved to `branch_index`.

        Nothing is emitted if the editor is read-only or the category is already in that branch.
        """
        if self._is_editable and branch_index != self._branch_indices[row_index]:
            self.split_edited.emit(
                self.histogram.move_category(
                    self.node_split, self.histogram.category_codes[row_index], branch_index
                )
            )

    def get_chip_rects(self, row_index: int) -> dict[int, QRectF]:
        """Return the chip rectangles of row `row_index`, keyed by branch index.

        With more than `_MAX_CHIP_COUNT` branches, only the category's current branch has a chip.
        """
        shows_all_branches = self.node_split.branch_count <= _MAX_CHIP_COUNT
        branches = (
            range(self.node_split.branch_count)
            if shows_all_branches
            else [int(self._branch_indices[row_index])]
        )
        left, top = (
            self.width() - _CHIP_WIDTH * len(branches),
            _HEADER_HEIGHT + row_index * _ROW_HEIGHT + 1,
        )
        return {
            branch: QRectF(left + index * _CHIP_WIDTH + 2, top, _CHIP_WIDTH - 3, _ROW_HEIGHT - 4)
            for index, branch in enumerate(branches)
        }

    def _format_category(self, row_index: int) -> str:
        return " ".join(
            format_feature_value(
                self.histogram.feature, self.histogram.category_codes[row_index]
            ).splitlines()
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, counts = self._colors, self.histogram.counts
        class_colors = get_class_colors(self._annotated_tree, colors)
        scale = (
            min(rect.left() for rect in self.get_chip_rects(0).values()) - _LABEL_WIDTH - 6
        ) / counts.sum(axis=1).max()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.make_font("small"))
            elide_text = painter.fontMetrics().elidedText
            painter.setPen(QColor(colors.muted))
            header_rect = QRectF(0, 0, self.width(), _HEADER_HEIGHT - 2)
            hint = _("Click to change branch") if self._is_editable else _("Branch")
            painter.drawText(header_rect, Qt.AlignmentFlag.AlignRight, hint)
            available_width = self.width() - painter.fontMetrics().horizontalAdvance(hint) - 10
            painter.drawText(
                header_rect,
                0,
                elide_text(
                    self.histogram.feature.name, Qt.TextElideMode.ElideRight, available_width
                ),
            )
            first_row = max((event.rect().top() - _HEADER_HEIGHT) // _ROW_HEIGHT, 0)
            for row_index in range(
                first_row, min(self._row_count, event.rect().bottom() // _ROW_HEIGHT + 1)
            ):
                top, left = _HEADER_HEIGHT + row_index * _ROW_HEIGHT, float(_LABEL_WIDTH)
                is_current = self.hasFocus() and row_index == self._current_index
                painter.setPen(QColor(colors.accent if is_current else colors.text))
                name = elide_text(
                    self._format_category(row_index), Qt.TextElideMode.ElideRight, _LABEL_WIDTH - 6
                )
                painter.drawText(
                    QRectF(0, top, _LABEL_WIDTH, _ROW_HEIGHT - 2), _ALIGN_VCENTER, name
                )
                for class_index in self._annotated_tree.class_order:
                    bar_width = counts[row_index, class_index] * scale
                    painter.fillRect(
                        QRectF(left, top + 3, bar_width, _ROW_HEIGHT - 8),
                        QColor(class_colors[class_index]),
                    )
                    left += bar_width
                for branch, chip_rect in self.get_chip_rects(row_index).items():
                    is_assigned = branch == self._branch_indices[row_index]
                    painter.setPen(QColor(colors.accent if is_assigned else colors.border))
                    painter.setBrush(QColor(colors.accent_soft if is_assigned else colors.card))
                    painter.drawRoundedRect(chip_rect, 4, 4)
                    painter.setPen(QColor(colors.accent if is_assigned else colors.disabled))
                    painter.drawText(
                        chip_rect, Qt.AlignmentFlag.AlignCenter, format_count(branch + 1)
                    )

    def _get_row_at(self, event: QMouseEvent) -> int | None:
        row_index = int((event.position().y() - _HEADER_HEIGHT) // _ROW_HEIGHT)
        return row_index if 0 <= row_index < self._row_count else None

    def _update_tooltip(self, row_index: int) -> None:
        counts = zip(
            self.histogram.counts[row_index], self._annotated_tree.dataset.classes, strict=True
        )
        count_lines = [
            f"{format_count(count)} {class_name}" for count, class_name in counts if count
        ]
        heading = _("{category}: branch {number}").format(
            category=self._format_category(row_index), number=self._branch_indices[row_index] + 1
        )
        set_tooltip(self, "\n".join([heading, *count_lines[:10]]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (row_index := self._get_row_at(event)) is not None:
            self._update_tooltip(row_index)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (
            row_index := self._get_row_at(event)
        ) is None or event.button() != Qt.MouseButton.LeftButton:
            return
        self._current_index = row_index
        self.update()
        for branch, chip_rect in self.get_chip_rects(row_index).items():
            if chip_rect.adjusted(-1, -2, 2, 2).contains(event.position()):
                if branch == self._branch_indices[row_index]:
                    self._show_branch_menu(row_index)
                self.assign_branch(row_index, branch)

    def _show_branch_menu(self, row_index: int) -> None:
        if not self._is_editable:
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for branch in range(self.node_split.branch_count):
            if branch != self._branch_indices[row_index]:
                text = _("Move to branch {number}").format(number=branch + 1)
                menu.addAction(text, partial(self.assign_branch, row_index, branch))
        if np.count_nonzero(self._branch_indices == self._branch_indices[row_index]) > 1:
            menu.addAction(
                _("Give it a branch of its own"),
                partial(self.assign_branch, row_index, self.node_split.branch_count),
            )
        menu.popup(
            self.mapToGlobal(
                self.get_chip_rects(row_index)[self._branch_indices[row_index]]
                .bottomLeft()
                .toPoint()
            )
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, keys = Qt.Key(event.key()), Qt.Key
        if key in (keys.Key_Up, keys.Key_Down):
            self._current_index = (
                self._current_index + (1 if key == keys.Key_Down else -1)
            ) % self._row_count
            self._update_tooltip(self._current_index)
            self.update()
        elif key in (keys.Key_Left, keys.Key_Right):
            branch = int(self._branch_indices[self._current_index]) + (
                1 if key == keys.Key_Right else -1
            )
            if 0 <= branch < self.node_split.branch_count:
                self.assign_branch(self._current_index, branch)
        elif key in (keys.Key_Space, keys.Key_Return):
            self._show_branch_menu(self._current_index)
        else:
            super().keyPressEvent(event)
