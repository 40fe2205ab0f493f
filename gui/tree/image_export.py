"""Export of a tree as SVG, PNG, PDF or a printed page, without a widget."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QImage,
    QPagedPaintDevice,
    QPageSize,
    QPainter,
    QPdfWriter,
)
from PySide6.QtSvg import QSvgGenerator

from core.caching import cached_property
from core.errors import UserError
from core.evaluation.text import describe_decision_rule
from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.tree_text import describe_provenance
from gui import theme
from gui.tree.layout import ExpansionState
from gui.tree.renderer import TreeDisplayOptions, TreeRenderer
from gui.widgets.exportable_figure import encode_png

MAX_NODE_COUNT = 160
"""Node limit for PNG and PDF: a PDF page is at most 200 inches, and wider images rarely open."""
MAX_SVG_NODE_COUNT = 4000
_MARGIN = 24
_LINE_HEIGHT = 22
_MIN_WIDTH = 560
_MAX_SIDE_PIXELS = 32_000
_MAX_PIXEL_COUNT = 120e6
_WORD_WRAP_FLAGS = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignTop


@dataclass(frozen=True)
class TreeFigure:
    """A tree with a caption above it and a legend below it."""

    renderer: TreeRenderer

    @cached_property
    def _caption(self) -> str:
        annotated_tree = self.renderer.annotated_tree
        caption_parts = (
            annotated_tree.result.get_title(),
            annotated_tree.predictions.get_title(),
            describe_decision_rule(annotated_tree.dataset, annotated_tree.decision_rule),
        )
        return "\n".join(
            filter(None, ["  ·  ".join(caption_parts), describe_provenance(annotated_tree)])
        )

    @cached_property
    def _inner_width(self) -> float:
        return max(self.renderer.bounds.width(), _MIN_WIDTH)

    @cached_property
    def _caption_height(self) -> float:
        available_rect = QRectF(0, 0, self._inner_width, 1000)
        caption_rect = QFontMetricsF(theme.make_font()).boundingRect(
            available_rect, _WORD_WRAP_FLAGS, self._caption
        )
        return caption_rect.height() + _LINE_HEIGHT

    @cached_property
    def _legend_items(self) -> list[tuple[QPointF, str, str]]:
        metrics, items = QFontMetricsF(theme.make_font()), []
        x, y = 0.0, self._caption_height + self.renderer.bounds.height() + _LINE_HEIGHT
        for name, color in [*self.renderer.legend_entries, (_("Branch width shows rows"), "")]:
            name = metrics.elidedText(name, Qt.TextElideMode.ElideRight, _MIN_WIDTH / 2)
            item_width = 16 + metrics.horizontalAdvance(name)
            if x + item_width > self._inner_width:
                x, y = 0.0, y + _LINE_HEIGHT
            items.append((QPointF(x, y), name, color))
            x += item_width + 18
        return items

    def accessibleName(self) -> str:
        """Return the figure's title."""
        return _("Tree for {outcome}").format(
            outcome=self.renderer.annotated_tree.dataset.target_name
        )

    def width(self) -> int:
        """Return the width in pixels, including the margins."""
        return round(self._inner_width + 2 * _MARGIN)

    def height(self) -> int:
        """Return the height in pixels, including the margins."""
        return round(self._legend_items[-1][0].y() + 12 + 2 * _MARGIN)

    def paint_figure(self, painter: QPainter) -> None:
        """Paint the background, caption, legend and tree."""
        colors, bounds = self.renderer.colors, self.renderer.bounds
        painter.fillRect(QRectF(0, 0, self.width(), self.height()), QColor(colors.card))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(_MARGIN, _MARGIN)
        painter.setFont(theme.make_font())
        painter.setPen(QColor(colors.muted))
        painter.drawText(
            QRectF(0, 0, self._inner_width, self._caption_height), _WORD_WRAP_FLAGS, self._caption
        )
        for corner, name, color in self._legend_items:
            if color:
                painter.fillRect(QRectF(corner, QSizeF(11, 11)), QColor(color))
            painter.drawText(corner + QPointF(16 if color else 0, 10), name)
        painter.translate((self._inner_width - bounds.width()) / 2, self._caption_height)
        self.renderer.paint_tree(painter, bounds)

    def render_image(self, scale: float = 2) -> QImage:
        """Return the figure as an image, reducing `scale` to stay within the image size limits.

        Raise `UserError` if the resulting scale is below 0.7.
        """
        width, height = self.width(), self.height()
        scale = min(
            scale, _MAX_SIDE_PIXELS / max(width, height), (_MAX_PIXEL_COUNT / width / height) ** 0.5
        )
        if scale < 0.7:
            raise UserError(
                _(
                    "So much of the tree would be unreadable as one picture."
                    " Fold some, or save as SVG."
                )
            )
        image = QImage(round(width * scale), round(height * scale), QImage.Format.Format_RGB32)
        image.fill(QColor(self.renderer.colors.card))
        with QPainter(image) as painter:
            painter.scale(scale, scale)
            self.paint_figure(painter)
        return image

    def render_svg(self) -> bytes:
        """Return the figure as an SVG document."""
        buffer, generator = QBuffer(), QSvgGenerator()
        view_box = QRect(0, 0, self.width(), self.height())
        generator.setOutputDevice(buffer)
        generator.setResolution(96)
        generator.setSize(view_box.size())
        generator.setViewBox(view_box)
        generator.setTitle(self.accessibleName())
        generator.setDescription(self._caption)
        with QPainter(generator) as painter:
            self.paint_figure(painter)
        return bytes(buffer.data().data())

    def render_pdf(self) -> bytes:
        """Return the figure as a PDF document with one page of the figure's aspect ratio."""
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer, size = QPdfWriter(buffer), QSizeF(self.width(), self.height())
        size *= min(0.75, 14_400 / max(size.width(), size.height()))
        match_policy = QPageSize.SizeMatchPolicy.ExactMatch
        writer.setPageSize(QPageSize(size, QPageSize.Unit.Point, "", match_policy))
        writer.setPageMargins(QMarginsF())
        writer.setTitle(self.accessibleName())
        self.print_to_device(writer)
        return bytes(buffer.data().data())

    def print_to_device(self, device: QPagedPaintDevice) -> None:
        """Paint the figure on `device`, scaled to fit one page."""
        scale = min(device.width() / self.width(), device.height() / self.height())
        with QPainter(device) as painter:
            painter.scale(scale, scale)
            self.paint_figure(painter)

    def render_file(self, suffix: str) -> bytes:
        """Return the file contents for `suffix`: ".svg", ".png" or ".pdf", in any case."""
        return {
            ".svg": self.render_svg,
            ".png": lambda: encode_png(self.render_image()),
            ".pdf": self.render_pdf,
        }[suffix.lower()]()


def render_tree_file(annotated_tree: AnnotatedTree, suffix: str) -> bytes:
    """Return the contents of an image file of `annotated_tree` in the format of `suffix`.

    The image includes as many complete levels as fit the format's node limit.
    """
    max_node_count = MAX_SVG_NODE_COUNT if suffix.lower() == ".svg" else MAX_NODE_COUNT
    level_count = max(
        int(
            np.searchsorted(np.cumsum(np.bincount(annotated_tree.depths)), max_node_count, "right")
        ),
        1,
    )
    is_expanded = ExpansionState(level_count).get_expanded_mask(annotated_tree)
    return TreeFigure(
        TreeRenderer(annotated_tree, is_expanded, TreeDisplayOptions(), theme.LIGHT)
    ).render_file(suffix)
