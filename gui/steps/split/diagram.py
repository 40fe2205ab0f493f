"""The split diagram: one bar per fold, with its class distribution beside it."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from core.formatting import format_count, format_percent
from core.i18n import _
from core.preprocessing.dataset import Dataset
from core.splitting.split_diagram import SplitDiagramRow, SplitRole
from gui import theme
from gui.widgets.exportable_figure import PaintedFigure

_HEADER_HEIGHT = 26
_LABEL_WIDTH = 96
_CLASS_BAR_WIDTH = 170
_MAX_ROW_HEIGHT = 58
_LAST_ROW_SPACING = 14
_ALIGN_CENTER = Qt.AlignmentFlag.AlignCenter
_ALIGN_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft


def get_role_colors() -> dict[SplitRole, str]:
    """Return the fill color of each `SplitRole` in the current theme."""
    colors = theme.get_colors()
    return {
        SplitRole.TRAIN: colors.accent_soft,
        SplitRole.VALIDATION: colors.accent,
        SplitRole.TEST: colors.muted,
        SplitRole.UNUSED: colors.page,
    }


class SplitDiagram(PaintedFigure):
    """Figure that paints each `SplitDiagramRow` as a bar of role segments."""

    def __init__(self) -> None:
        super().__init__(_("Who goes where"))
        self.diagram_rows: Sequence[SplitDiagramRow] = ()
        self._classes: Sequence[str] = ()
        self._positive_class = 0

    def set_rows(self, diagram_rows: Sequence[SplitDiagramRow], dataset: Dataset) -> None:
        """Display `diagram_rows`, with the classes and the positive class of `dataset`."""
        self.diagram_rows, self._classes, self._positive_class = (
            diagram_rows,
            dataset.classes,
            dataset.positive_class,
        )
        self.setMaximumHeight(
            _HEADER_HEIGHT + _LAST_ROW_SPACING + _MAX_ROW_HEIGHT * len(diagram_rows)
        )
        self.update()

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return a header row, then the row counts by role and by class of each diagram row."""
        roles = (SplitRole.TRAIN, SplitRole.VALIDATION, SplitRole.TEST)
        return [
            ["", *(role.get_label() for role in roles), *self._classes],
            *(
                [diagram_row.title, *map(diagram_row.count_rows, roles), *diagram_row.class_counts]
                for diagram_row in self.diagram_rows
            ),
        ]

    def sizeHint(self) -> QSize:
        return QSize(
            600, _HEADER_HEIGHT + _LAST_ROW_SPACING + _MAX_ROW_HEIGHT * len(self.diagram_rows)
        )

    def _get_row_rect(self, index: int) -> QRectF:
        row_height = (self.height() - _HEADER_HEIGHT - _LAST_ROW_SPACING) / len(self.diagram_rows)
        top = (
            _HEADER_HEIGHT
            + index * row_height
            + (_LAST_ROW_SPACING if index == len(self.diagram_rows) - 1 else 0)
        )
        return QRectF(0, top + row_height * 0.12, self.width(), row_height * 0.76)

    def get_tooltip_at(self, point: QPointF) -> str:
        """Return the tooltip of the diagram row at `point`, or an empty string."""
        rows_at_point = (
            diagram_row
            for index, diagram_row in enumerate(self.diagram_rows)
            if self._get_row_rect(index).contains(point)
        )
        return next(map(self._format_tooltip, rows_at_point), "")

    def _format_tooltip(self, diagram_row: SplitDiagramRow) -> str:
        labeled_counts = [
            (role.get_label(), diagram_row.count_rows(role))
            for role in SplitRole
            if diagram_row.count_rows(role)
        ]
        labeled_counts += list(zip(self._classes, diagram_row.class_counts, strict=True))[:12]
        return "\n".join(
            [
                diagram_row.title,
                *(f"{name}: {format_count(row_count)}" for name, row_count in labeled_counts),
            ]
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.diagram_rows:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.make_font("small"))
            painter.setPen(QColor(theme.get_colors().muted))
            painter.drawText(QRectF(_LABEL_WIDTH, 0, 300, _HEADER_HEIGHT), _ALIGN_LEFT, _("Rows"))
            title = _("Share that is “{label}”").format(label=self._classes[self._positive_class])
            title = painter.fontMetrics().elidedText(
                title, Qt.TextElideMode.ElideRight, _CLASS_BAR_WIDTH
            )
            painter.drawText(
                QRectF(self.width() - _CLASS_BAR_WIDTH, 0, _CLASS_BAR_WIDTH, _HEADER_HEIGHT),
                _ALIGN_LEFT,
                title,
            )
            for index, diagram_row in enumerate(self.diagram_rows):
                row_rect = self._get_row_rect(index)
                painter.setFont(
                    theme.make_font("strong" if diagram_row is self.diagram_rows[-1] else "body")
                )
                painter.setPen(QColor(theme.get_colors().text))
                painter.drawText(row_rect, _ALIGN_LEFT, diagram_row.title)
                self._paint_roles(
                    painter,
                    diagram_row,
                    row_rect.adjusted(_LABEL_WIDTH, 0, -_CLASS_BAR_WIDTH - 24, 0),
                )
                self._paint_class_fractions(
                    painter,
                    diagram_row,
                    row_rect.adjusted(row_rect.width() - _CLASS_BAR_WIDTH, 0, 0, 0),
                )

    def _paint_roles(
        self, painter: QPainter, diagram_row: SplitDiagramRow, available_rect: QRectF
    ) -> None:
        left, total_count = (
            available_rect.left(),
            sum(row_count for _role, row_count in diagram_row.segments),
        )
        painter.setFont(theme.make_font("body"))
        for role, row_count in diagram_row.segments:
            width = available_rect.width() * row_count / total_count
            segment_rect, fill_color = (
                QRectF(left, available_rect.top(), max(width - 2, 2), available_rect.height()),
                get_role_colors()[role],
            )
            left += width
            if not row_count:
                continue
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(fill_color))
            painter.drawRoundedRect(segment_rect, 5, 5)
            test_label = _("{rows} locked").format(rows=format_count(row_count))
            labels = (
                [test_label, format_count(row_count)]
                if role is SplitRole.TEST
                else [format_count(row_count)]
            )
            fitting_labels = [
                label
                for label in labels
                if painter.fontMetrics().horizontalAdvance(label) + 8 < width
            ]
            if fitting_labels and role is not SplitRole.UNUSED:
                painter.setPen(QColor(theme.get_text_color(fill_color)))
                painter.drawText(segment_rect, _ALIGN_CENTER, fitting_labels[0])

    def _paint_class_fractions(
        self, painter: QPainter, diagram_row: SplitDiagramRow, available_rect: QRectF
    ) -> None:
        fractions = diagram_row.class_counts / diagram_row.class_counts.sum()
        colors = theme.get_class_colors(len(fractions), self._positive_class)
        left, width = available_rect.left(), available_rect.width() - 54
        painter.setPen(Qt.PenStyle.NoPen)
        for class_index in sorted(
            range(len(fractions)), key=lambda index: index != self._positive_class
        ):
            painter.setBrush(QColor(colors[class_index]))
            painter.drawRect(
                QRectF(left, available_rect.center().y() - 5, width * fractions[class_index], 10)
            )
            left += width * fractions[class_index]
        painter.setPen(QColor(theme.get_colors().text))
        alignment = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
        painter.drawText(
            available_rect, alignment, format_percent(fractions[self._positive_class], 1)
        )
