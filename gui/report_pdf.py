"""PDF pagination of document blocks. It uses no widgets, so it can run on a worker thread."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from PySide6.QtCore import QBuffer, QLocale, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QImage,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

from core.export.report.document import (
    DocumentBlock,
    ImageBlock,
    TableBlock,
    TextBlock,
    render_fragment,
    render_style_sheet,
)
from core.i18n import _
from core.progress import Progress
from gui import theme

TEXT_WIDTH = 800
"""Width of the text area, in style sheet pixels."""
_SIDE_MARGIN, _TOP_MARGIN, _BOTTOM_MARGIN = 76, 72, 84
_MIN_ROWS_PER_PAGE = 3
_TOP_SPACING_BY_ROLE = {"section": 34, "heading": 20, "bullet": 3, "small": 4}
_DEFAULT_TOP_SPACING = 11


@dataclass(frozen=True, eq=False)
class _PageBlock:
    content: QTextDocument | QImage
    size: QSizeF
    top_spacing: int


def render_pdf(
    parts: Sequence[DocumentBlock], colors: Mapping[str, str], progress: Progress
) -> bytes:
    """Return `parts` as a PDF: Letter size in the US and Canada, and A4 elsewhere.

    The first `TextBlock` is the title. `colors` holds the style sheet's template variables.
    """
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    is_letter_size = QLocale.system().territory() in (
        QLocale.Country.UnitedStates,
        QLocale.Country.Canada,
    )
    writer.setPageSize(QPageSize.PageSizeId.Letter if is_letter_size else QPageSize.PageSizeId.A4)
    writer.setPageMargins(QMarginsF())
    title = next(part.text for part in parts if isinstance(part, TextBlock))
    writer.setTitle(title)
    writer.setCreator("Branchwise")
    scale = writer.width() / (TEXT_WIDTH + 2 * _SIDE_MARGIN)
    page_height = writer.height() / scale - _TOP_MARGIN - _BOTTOM_MARGIN
    pages = _Paginator(render_style_sheet(colors), page_height).paginate_parts(
        parts, progress.make_subrange(0, 0.4)
    )
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.scale(scale, scale)
        painter.translate(_SIDE_MARGIN, _TOP_MARGIN)
        for page_number, page in enumerate(progress.make_subrange(0.4, 1).track_items(pages), 1):
            if page_number > 1:
                writer.newPage()
            for top, block in page:
                _paint_block(painter, block, top, QColor(colors["ink"]))
            painter.setFont(_make_print_font("small"))
            painter.setPen(QColor(colors["muted"]))
            footer_rect = QRectF(0, page_height + 28, TEXT_WIDTH, 20)
            elided_title = painter.fontMetrics().elidedText(
                title, Qt.TextElideMode.ElideRight, TEXT_WIDTH - 200
            )
            painter.drawText(footer_rect, Qt.AlignmentFlag.AlignLeft, elided_title)
            page_label = _("Page {number} of {pages}").format(number=page_number, pages=len(pages))
            painter.drawText(footer_rect, Qt.AlignmentFlag.AlignRight, page_label)
    return bytes(buffer.data().data())


def _make_print_font(role: str) -> QFont:
    font = theme.make_font(role)
    # Hinting aligns glyphs to screen pixels, and would space them unevenly in print.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def _paint_block(painter: QPainter, block: _PageBlock, top: float, text_color: QColor) -> None:
    painter.save()
    painter.translate((TEXT_WIDTH - block.size.width()) / 2, top)
    if isinstance(block.content, QImage):
        painter.drawImage(QRectF(0, 0, block.size.width(), block.size.height()), block.content)
    else:
        # The application palette may be the dark one.
        context, palette = QAbstractTextDocumentLayout.PaintContext(), QPalette()
        palette.setColor(QPalette.ColorRole.Text, text_color)
        context.palette = palette
        block.content.documentLayout().draw(painter, context)
    painter.restore()


class _Paginator:
    """Assigns blocks to pages. Headings and captions stay with their content; table headers
    repeat.
    """

    def __init__(self, css: str, page_height: float) -> None:
        self._css, self._page_height = css, page_height
        self._pages: list[list[tuple[float, _PageBlock]]] = [[]]
        self._used_height = 0.0

    def paginate_parts(
        self, parts: Sequence[DocumentBlock], progress: Progress
    ) -> list[list[tuple[float, _PageBlock]]]:
        """Return the pages, each as a list of `(top offset, block)`."""
        leading_blocks: list[_PageBlock] = []
        for part, next_part in progress.track_items(list(zip_longest(parts, parts[1:]))):
            precedes_caption = isinstance(next_part, TextBlock) and next_part.role == "small"
            has_caption = isinstance(part, ImageBlock) and precedes_caption
            if has_caption or (isinstance(part, TextBlock) and part.is_kept_with_next):
                leading_blocks.append(self._make_block(part))
                continue
            blocks = (
                self._split_table(part, leading_blocks)
                if isinstance(part, TableBlock)
                else [self._make_block(part)]
            )
            for block in blocks:
                self._append_blocks([*leading_blocks, block])
                leading_blocks.clear()
        return self._pages

    def _split_table(
        self, table_block: TableBlock, leading_blocks: list[_PageBlock]
    ) -> Iterator[_PageBlock]:
        """Yield `table_block` in chunks, each with as many rows as fit on its page."""
        rows = table_block.rows
        while rows:
            block, row_count = self._make_block(replace(table_block, rows=rows)), len(rows)
            min_block = self._make_block(replace(table_block, rows=rows[:_MIN_ROWS_PER_PAGE]))
            used_height = (
                self._used_height
                if self._can_fit([*leading_blocks, min_block], self._used_height)
                else 0
            )
            while row_count > 1 and not self._can_fit([*leading_blocks, block], used_height):
                fitting_fraction = (self._page_height - used_height) / block.size.height()
                row_count = max(1, min(row_count - 1, int(row_count * fitting_fraction) + 1))
                block = self._make_block(replace(table_block, rows=rows[:row_count]))
            rows = rows[row_count:]
            yield block

    def _can_fit(self, blocks: list[_PageBlock], used_height: float) -> bool:
        return (
            used_height + sum(block.top_spacing + block.size.height() for block in blocks)
            <= self._page_height
        )

    def _append_blocks(self, blocks: list[_PageBlock]) -> None:
        if self._pages[-1] and not self._can_fit(blocks, self._used_height):
            self._pages.append([])
            self._used_height = 0
        for block in blocks:
            top = self._used_height + block.top_spacing if self._pages[-1] else 0
            self._pages[-1].append((top, block))
            self._used_height = top + block.size.height()

    def _make_block(self, part: DocumentBlock) -> _PageBlock:
        if isinstance(part, ImageBlock):
            scale = min(1, TEXT_WIDTH / part.width, 0.8 * self._page_height / part.height)
            size = QSizeF(part.width, part.height) * scale
            return _PageBlock(QImage.fromData(part.png), size, _DEFAULT_TOP_SPACING)
        document = QTextDocument()
        document.setDocumentMargin(0)
        document.setUseDesignMetrics(True)
        document.setDefaultFont(_make_print_font("body"))
        document.setDefaultStyleSheet(self._css)
        document.setHtml(render_fragment(part))
        document.setTextWidth(TEXT_WIDTH)
        top_spacing = (
            _TOP_SPACING_BY_ROLE.get(part.role, _DEFAULT_TOP_SPACING)
            if isinstance(part, TextBlock)
            else _DEFAULT_TOP_SPACING
        )
        return _PageBlock(document, QSizeF(TEXT_WIDTH, document.size().height()), top_spacing)
