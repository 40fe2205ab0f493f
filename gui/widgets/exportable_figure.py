"""Base classes for figures that can be copied, saved as PNG or SVG, and exported as data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import QBuffer, QEvent, QPoint, QPointF, QRect, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QGuiApplication,
    QHelpEvent,
    QImage,
    QKeyEvent,
    QKeySequence,
    QPaintDevice,
    QPainter,
    QRegion,
)
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolTip, QWidget

from core.i18n import _
from gui import theme
from gui.widgets import dialogs
from gui.widgets.clipboard import copy_rows
from gui.widgets.controls import MenuButton
from gui.widgets.labels import format_tooltip, set_tooltip

_EXPORT_MARGIN = 12
"""Margin in pixels around an exported image, which has no enclosing card to provide one."""


def encode_png(image: QImage) -> bytes:
    """Return `image` encoded as PNG."""
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


class ImageSource(Protocol):
    """The figure interface that reports use, met by `ExportableFigure` and non-widget figures."""

    def accessibleName(self) -> str: ...

    def width(self) -> int: ...

    def height(self) -> int: ...

    def render_image(self) -> QImage: ...


class ExportableFigure(QWidget):
    """A widget with copy and save actions.

    A subclass paints itself and implements `get_data`. It may add `menu_button` to its layout.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._menu_button: MenuButton | None = None

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return the plotted data: a header row followed by rows of text and numbers."""
        raise NotImplementedError

    @property
    def menu_button(self) -> MenuButton:
        """The button that opens the export menu, created on first access."""
        if self._menu_button is None:
            self._menu_button = MenuButton("···", self.populate_menu, "icon")
            self._menu_button.setFont(theme.make_font("heading"))
            self._menu_button.setAccessibleName(_("Copy or save this picture"))
            set_tooltip(self._menu_button, _("Copy or save this picture"))
        return self._menu_button

    def render_image(self, scale: float = 2, margin: int = 0) -> QImage:
        """Return the figure as an image with device pixel ratio `scale` and `margin` on each
        side.
        """
        image = QImage((self.size() + QSize(2, 2) * margin) * scale, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        self._render_to_device(image, margin)
        return image

    def render_svg(self) -> bytes:
        """Return the figure as an SVG document."""
        buffer = QBuffer()
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setResolution(self.logicalDpiX())
        generator.setSize(self.size() + QSize(2, 2) * _EXPORT_MARGIN)
        generator.setViewBox(QRect(QPoint(), generator.size()))
        generator.setTitle(self.accessibleName())
        generator.setDescription("")
        self._render_to_device(generator, _EXPORT_MARGIN)
        return bytes(buffer.data().data())

    def save_image(self, path: Path) -> None:
        """Write the figure to `path`, as SVG if the suffix is ".svg" and otherwise as PNG."""
        from core.file_io import write_bytes

        write_bytes(
            path,
            self.render_svg()
            if path.suffix.lower() == ".svg"
            else encode_png(self.render_image(2, _EXPORT_MARGIN)),
        )

    def populate_menu(self, menu: QMenu) -> None:
        """Add the copy and save actions to `menu`."""
        menu.addAction(_("Copy picture"), self.copy_image)
        menu.addAction(_("Save as PNG…"), lambda: self._prompt_and_save(_("PNG picture"), ".png"))
        menu.addAction(_("Save as SVG…"), lambda: self._prompt_and_save(_("SVG drawing"), ".svg"))
        menu.addAction(_("Copy data"), lambda: copy_rows(self.get_data()))

    def copy_image(self) -> None:
        """Copy the figure to the clipboard as an image."""
        QGuiApplication.clipboard().setImage(self.render_image(2, _EXPORT_MARGIN))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.populate_menu(menu)
        menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_image()
        else:
            super().keyPressEvent(event)

    def _prompt_and_save(self, file_type: str, suffix: str) -> None:
        default_name = self.accessibleName() + suffix
        if path := dialogs.prompt_save_path(
            self, _("Save picture"), default_name, {file_type: [suffix]}
        ):
            self.save_image(path)

    def _render_to_device(self, device: QPaintDevice, margin: int) -> None:
        with self._hide_controls(), QPainter(device) as painter:
            background_rect = self.rect().adjusted(0, 0, 2 * margin, 2 * margin)
            painter.fillRect(background_rect, QColor(theme.get_colors().card))
            self.render(painter, QPoint(margin, margin), QRegion(), QWidget.RenderFlag.DrawChildren)

    @contextmanager
    def _hide_controls(self) -> Iterator[None]:
        button = self._menu_button
        if button is None or button.isHidden() or not self.isAncestorOf(button):
            yield
            return
        policy = button.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        button.setSizePolicy(policy)
        button.hide()
        try:
            yield
        finally:
            button.show()


class PaintedFigure(ExportableFigure):
    """An expanding, custom-painted figure with position-dependent tooltips."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.is_exporting = False
        self._colors = theme.get_colors()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFont(theme.make_font("small"))

    def get_tooltip_at(self, point: QPointF) -> str:
        """Return the tooltip for `point` in widget coordinates, or "" if there is none."""
        raise NotImplementedError

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (tooltip := self.get_tooltip_at(QPointF(event.pos()))):
            QToolTip.showText(event.globalPos(), format_tooltip(tooltip), self)
            return True
        return super().event(event)

    def _render_to_device(self, device: QPaintDevice, margin: int) -> None:
        self.is_exporting = True
        try:
            super()._render_to_device(device, margin)
        finally:
            self.is_exporting = False
