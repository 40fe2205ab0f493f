"""The panel that is shown before a table is imported."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from core.i18n import _
from core.io.sample_registry import SampleDataset, list_samples
from gui import theme
from gui.widgets.controls import Button
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import STRETCH, add_items, make_column, make_row

_TILES_PER_ROW = 3


class WelcomePanel(QWidget):
    """A drop zone with Open and Paste buttons, above a tile for each bundled sample."""

    def __init__(
        self,
        choose_file: Callable[[], None],
        paste_table: Callable[[], None],
        open_sample: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.open_button = Button(_("Open a file…"), choose_file, "primary")
        self.paste_button = Button(
            _("Paste cells"), paste_table, tooltip=_("A range copied from a spreadsheet")
        )
        self.sample_tiles = {
            sample.key: _SampleTile(sample, partial(open_sample, sample.key))
            for sample in list_samples()
        }
        tile_grid = QGridLayout()
        tile_grid.setSpacing(12)
        for index, tile in enumerate(self.sample_tiles.values()):
            tile_grid.addWidget(tile, *divmod(index, _TILES_PER_ROW))
            tile_grid.setColumnStretch(index % _TILES_PER_ROW, 1)
        body_layout = make_column(4, spacing=10)
        body_layout.addWidget(_DropZone(self.open_button, self.paste_button), 1)
        add_items(body_layout, 6, Label(_("Or try a sample"), "heading"), tile_grid, 4)
        self.setLayout(body_layout)


class _DropZone(QWidget):
    """A visual hint only: the main window handles drops anywhere in its area."""

    def __init__(self, *buttons: Button) -> None:
        super().__init__()
        title_label = Label(_("Drop a file here"), "title")
        formats_label = Label(
            _("Excel, CSV and other text, OpenDocument, Parquet, SPSS, Stata, SAS, Weka or Orange"),
            color_role="muted",
            wrap=True,
        )
        privacy_label = Label(
            _("Your file is never changed, and never leaves this computer."), "small", "muted"
        )
        for label in (title_label, formats_label, privacy_label):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._icon_area = QWidget()
        self._icon_area.setFixedSize(76, 58)
        self.setLayout(
            make_column(
                STRETCH,
                make_row(STRETCH, self._icon_area, STRETCH),
                4,
                title_label,
                formats_label,
                8,
                make_row(STRETCH, *buttons, STRETCH),
                8,
                privacy_label,
                STRETCH,
            )
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme.get_colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colors.accent_mid), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(QColor(colors.page))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 10, 10)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.translate(self._icon_area.pos())
            target_colors = (colors.accent, colors.negative, colors.positive, colors.negative)
            for row_index, target_color in enumerate(target_colors):
                feature_color = colors.border if row_index else colors.accent
                for column_index, color in enumerate((feature_color, feature_color, target_color)):
                    painter.setBrush(QColor(color))
                    painter.drawRoundedRect(QRectF(26 * column_index, 15 * row_index, 23, 12), 3, 3)


class _SampleTile(Button):
    def __init__(self, sample: SampleDataset, on_click: Callable[[], None]) -> None:
        super().__init__("", on_click)
        self.setAccessibleName(sample.title)
        self.setAccessibleDescription(f"{sample.description} {sample.attribution}")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        description_label = Label(sample.description, wrap=True)
        description_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        labels = (
            ElidedLabel(sample.title, "strong", "accent"),
            description_label,
            ElidedLabel(sample.attribution, "small", "muted"),
        )
        body_layout = make_column(spacing=4)
        for label in labels:
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            body_layout.addWidget(label, label is description_label)
        body_layout.setContentsMargins(14, 10, 14, 10)
        self.setLayout(body_layout)

    def sizeHint(self) -> QSize:
        return QSize(280, 108)
