"""Buttons, selectors and number fields.

The signals are emitted for user actions only, never by the setters, so that displaying a project
cannot modify it.
"""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QLocale, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
)

from gui import theme
from gui.widgets.labels import escape_mnemonics, format_tooltip, set_tooltip

SelectorOptions = Iterable[tuple[Any, str] | tuple[Any, str, str]]
"""`(value, text)` or `(value, text, tooltip)` tuples."""


def commit_pending_edit() -> None:
    """Commit the uncommitted text of the focused editor, before an action reads the project."""
    focus_widget = QApplication.focusWidget()
    if isinstance(focus_widget, QAbstractSpinBox | QLineEdit):
        focus_widget.clearFocus()


class Button(QPushButton):
    """A push button. `variant` is "primary", "link", "icon", "segment" or "plain"."""

    def __init__(
        self,
        text: str,
        on_click: Callable[[], object] | None = None,
        variant: str = "plain",
        tooltip: str = "",
    ) -> None:
        super().__init__()
        self.setText(text)
        self.setProperty("kind", variant)
        self.setAutoDefault(False)
        # The focus ring is for keyboard navigation, so a click must not give the button focus.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_tooltip(self, tooltip)
        if variant == "link":
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        if on_click:
            self.clicked.connect(lambda: on_click())

    def setText(self, text: str) -> None:
        super().setText(escape_mnemonics(text))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        commit_pending_edit()
        super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)


class MenuButton(Button):
    """A button that opens a menu. `populate_menu`, if given, rebuilds the menu on each opening."""

    def __init__(
        self,
        text: str,
        populate_menu: Callable[[QMenu], object] | None = None,
        variant: str = "plain",
    ) -> None:
        super().__init__(text, variant=variant)
        if variant != "icon":
            self.setProperty("opens", "menu")
        self.setMenu(QMenu(self, toolTipsVisible=True))
        self._populate_menu = populate_menu
        self.menu().aboutToShow.connect(self._rebuild_menu)

    def _rebuild_menu(self) -> None:
        if self._populate_menu:
            self.menu().clear()
            self._populate_menu(self.menu())


class CheckBox(QCheckBox):
    """A check box. Connect to `clicked`, which `setChecked` does not emit."""

    def __init__(self, text: str, checked: bool = False, tooltip: str = "") -> None:
        super().__init__(escape_mnemonics(text))
        self.setChecked(checked)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_tooltip(self, tooltip)


class ComboBox(QComboBox):
    """A combo box of arbitrary values.

    `caption` is the template of the displayed text, for example "Model: {choice}".
    """

    value_selected = Signal(object)

    def __init__(self, name: str, options: SelectorOptions = (), caption: str = "{choice}") -> None:
        super().__init__()
        self._values: list[Any] = []
        self._caption = caption
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMaxVisibleItems(18)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.set_options(options)
        self.activated.connect(self._on_activated)

    def set_options(self, options: SelectorOptions, value: Any = None) -> None:
        """Replace the options, and select `value` if it is one of them."""
        options = list(options)
        self._values = [option[0] for option in options]
        self.clear()
        for index, (_value, text, *tooltip) in enumerate(options):
            self.addItem(" ".join(text.splitlines()))
            self.setItemData(index, format_tooltip("".join(tooltip)), Qt.ItemDataRole.ToolTipRole)
        if value in self._values:
            self.set_value(value)

    def get_value(self) -> Any:
        """Return the selected value, or None if nothing is selected."""
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def set_value(self, value: Any) -> None:
        """Select `value` without emitting `value_selected`. An unknown value shows the
        placeholder.
        """
        self.setCurrentIndex(self._values.index(value) if value in self._values else -1)

    def select_value(self, value: Any) -> None:
        """Select `value` and emit `value_selected`."""
        self.setCurrentIndex(self._values.index(value))
        self.value_selected.emit(value)

    def _on_activated(self, index: int) -> None:
        self.value_selected.emit(self._values[index])

    def sizeHint(self) -> QSize:
        default_size = super().sizeHint()
        caption_width = self.fontMetrics().horizontalAdvance(self._caption.format(choice=""))
        return QSize(min(default_size.width() + caption_width + 6, 300), default_size.height())

    def minimumSizeHint(self) -> QSize:
        return QSize(min(self.sizeHint().width(), 110), super().minimumSizeHint().height())

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 560))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling past a control must not change a setting.
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        style_option = QStyleOptionComboBox()
        self.initStyleOption(style_option)
        has_selection = self.currentIndex() >= 0
        text = (
            self._caption.format(choice=self.currentText())
            if has_selection
            else self.placeholderText()
        )
        text_rect = self.rect().adjusted(10, 0, -26, 0)
        painter = QStylePainter(self)
        painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, style_option)
        palette = self.palette()
        painter.setPen((palette.text() if has_selection else palette.placeholderText()).color())
        elided_text = self.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideRight, text_rect.width()
        )
        painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, elided_text)
        painter.end()


class SegmentedControl(QFrame):
    """A row of mutually exclusive toggle buttons."""

    value_selected = Signal(object)

    def __init__(self, name: str, options: SelectorOptions = ()) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setProperty("surface", "segments")
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(2, 2, 2, 2)
        self._layout.setSpacing(2)
        self._button_group = QButtonGroup(self)
        self._button_group.idClicked.connect(self._on_button_clicked)
        self._values: list[Any] = []
        self.set_options(options)

    def set_options(self, options: SelectorOptions, value: Any = None) -> None:
        """Replace the options and select `value`, or the first option if `value` is not among
        them.
        """
        for old_button in self._button_group.buttons():
            self._button_group.removeButton(old_button)
            old_button.hide()
            old_button.deleteLater()
        self._values = []
        for index, (option_value, text, *tooltip) in enumerate(options):
            button = Button(text, variant="segment", tooltip="".join(tooltip))
            button.setCheckable(True)
            button.setChecked(index == 0 or option_value == value)
            self._values.append(option_value)
            self._button_group.addButton(button, index)
            self._layout.addWidget(button)

    def get_button(self, value: Any) -> QPushButton:
        """Return the button of the option `value`."""
        button = self._button_group.button(self._values.index(value))
        assert isinstance(button, QPushButton)
        return button

    def get_value(self) -> Any:
        """Return the selected value."""
        return self._values[self._button_group.checkedId()]

    def set_value(self, value: Any) -> None:
        """Select `value` without emitting `value_selected`."""
        self.get_button(value).setChecked(True)

    def select_value(self, value: Any) -> None:
        """Select `value` by clicking its button, which emits `value_selected`."""
        self.get_button(value).click()

    def _on_button_clicked(self, index: int) -> None:
        self.value_selected.emit(self._values[index])


class NumberField(QDoubleSpinBox):
    """A locale-aware number field. Enter, Tab and the arrow keys emit `value_edited` on a
    change.
    """

    value_edited = Signal(float)

    def __init__(
        self,
        name: str,
        minimum: float = 0,
        maximum: float = 1e12,
        decimals: int = 0,
        suffix: str = "",
        value: float | None = None,
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setDecimals(decimals)
        self.setRange(minimum, maximum)
        self.setSuffix(suffix)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.lineEdit().setTextMargins(6, 0, 8, 0)
        self.setFixedWidth(11 * theme.SPACING)
        if value is not None:
            self.set_value(value)
        self.valueChanged.connect(self.value_edited)

    def set_value(self, value: float) -> None:
        """Set the value without emitting `value_edited`."""
        if value != self.value():
            with QSignalBlocker(self):
                self.setValue(value)

    def textFromValue(self, value: float) -> str:
        locale = self.locale()
        locale.setNumberOptions(QLocale.NumberOption.OmitGroupSeparator)
        text = locale.toString(value, "f", self.decimals())
        return text.rstrip("0").removesuffix(locale.decimalPoint()) if self.decimals() else text

    def validate(self, text: str, position: int) -> Any:
        # Qt ignores a misplaced group separator, so it would parse "0.5" as 5 in a German locale.
        locale = self.locale()
        number_text = text.removesuffix(self.suffix()).strip()
        if locale.groupSeparator() in number_text and not locale.toDouble(number_text)[1]:
            return QValidator.State.Intermediate, text, position
        return super().validate(text, position)

    def fixup(self, text: str) -> str:
        if self.locale().groupSeparator() in text:
            return self.textFromValue(self.value()) + self.suffix()
        return text

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
