"""Colors, fonts and spacing of the light and dark themes. No other module defines a color."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from string import Template

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from core.paths import RESOURCES_DIRECTORY

SPACING = 8
PADDING = 16
CORNER_RADIUS = 8
SIDEBAR_WIDTH = 196
INSPECTOR_WIDTH = 312
ROW_HEIGHT = 28


@dataclass(frozen=True)
class ThemeColors:
    """The name of a theme and its colors, as "#rrggbb" strings."""

    name: str
    text: str
    muted: str
    page: str
    card: str
    border: str
    """Border of cards. `outline` is the border of controls, and `grid` the grid of charts."""
    outline: str
    grid: str
    accent: str
    accent_hover: str
    accent_soft: str
    accent_mid: str
    on_accent: str
    positive: str
    """Fill of the positive class. For text use `positive_text`, which has sufficient contrast."""
    positive_text: str
    negative: str
    good: str
    good_soft: str
    warning: str
    warning_soft: str
    bad: str
    bad_soft: str
    disabled: str

    def get_template_variables(self) -> dict[str, str]:
        """Return the colors by the names that `theme.qss` and the report templates use."""
        return {
            "name": self.name,
            "ink": self.text,
            "muted": self.muted,
            "page": self.page,
            "card": self.card,
            "border": self.border,
            "outline": self.outline,
            "grid": self.grid,
            "accent": self.accent,
            "accent_hover": self.accent_hover,
            "accent_soft": self.accent_soft,
            "accent_mid": self.accent_mid,
            "on_accent": self.on_accent,
            "interest": self.positive,
            "interest_text": self.positive_text,
            "rest": self.negative,
            "good": self.good,
            "good_soft": self.good_soft,
            "warning": self.warning,
            "warning_soft": self.warning_soft,
            "bad": self.bad,
            "bad_soft": self.bad_soft,
            "disabled": self.disabled,
        }


LIGHT = ThemeColors(
    name="light",
    text="#1c2430",
    muted="#566173",
    page="#f5f7fa",
    card="#ffffff",
    border="#dde2ea",
    outline="#c3cad6",
    grid="#edf0f4",
    accent="#2458d3",
    accent_hover="#1b47b0",
    accent_soft="#e8eefc",
    accent_mid="#9db6ef",
    on_accent="#ffffff",
    positive="#d55e00",
    positive_text="#ad4b00",
    negative="#8fb4d4",
    good="#17713f",
    good_soft="#e3f3e9",
    warning="#875800",
    warning_soft="#fdf3d7",
    bad="#b3261e",
    bad_soft="#fdece2",
    disabled="#9aa3b2",
)
DARK = ThemeColors(
    name="dark",
    text="#e7ebf2",
    muted="#a4aebf",
    page="#12161d",
    card="#1b212b",
    border="#2d3644",
    outline="#455164",
    grid="#28303c",
    accent="#84a9ff",
    accent_hover="#a3bfff",
    accent_soft="#233252",
    accent_mid="#41609f",
    on_accent="#0e1526",
    positive="#ec7a22",
    positive_text="#f7a05c",
    negative="#5f8cb3",
    good="#6fd39a",
    good_soft="#19362a",
    warning="#eec35e",
    warning_soft="#3a3016",
    bad="#ff9d92",
    bad_soft="#42271f",
    disabled="#667184",
)

# The Okabe-Ito palette, without the positive class's vermilion and with gray instead of black.
_OKABE_ITO = ("#56b4e9", "#009e73", "#e69f00", "#0072b2", "#cc79a7", "#d9cb2e", "#8b94a3")

# Maps each font role to (pixel size, is_bold).
_FONT_SPECS = {
    "body": (13, False),
    "small": (12, False),
    "strong": (13, True),
    "heading": (14, True),
    "headline": (17, True),
    "title": (20, True),
    "figure": (22, True),
}
_CHINESE_FONT_FAMILIES = ("Microsoft YaHei UI", "PingFang SC", "Noto Sans CJK SC")
# Windows and macOS give these classes a smaller font, regardless of the application font.
_FONT_OVERRIDE_CLASSES = (
    *("QAbstractItemView", "QListView", "QHeaderView", "QComboMenuItem", "QToolButton"),
    *("QMenu", "QMenuBar", "QMessageBox", "QTipLabel"),
)

_current_colors = LIGHT


def get_colors() -> ThemeColors:
    """Return the current colors. Call this when drawing: a theme change rebuilds the pages."""
    return _current_colors


def get_class_colors(
    class_count: int, positive_class: int | None, colors: ThemeColors | None = None
) -> list[str]:
    """Return one color per class, in class order.

    `positive_class` (0 if None) gets `colors.interest`. `colors` defaults to the current theme.
    """
    colors = colors or _current_colors
    if class_count == 2:
        return [
            colors.positive if index == (positive_class or 0) else colors.negative
            for index in (0, 1)
        ]
    class_colors = [get_series_color(index) for index in range(class_count - 1)]
    class_colors.insert(positive_class or 0, colors.positive)
    return class_colors


def get_series_color(index: int) -> str:
    """Return the color of series `index`: colorblind-safe colors first, then golden-angle hues."""
    if index < len(_OKABE_ITO):
        return _OKABE_ITO[index]
    return QColor.fromHslF(index * 0.382 % 1, 0.45, 0.55).name()


def apply_opacity(color: str, opacity: float) -> QColor:
    """Return `color` with the alpha value `opacity`, from 0 to 1."""
    qt_color = QColor(color)
    qt_color.setAlphaF(opacity)
    return qt_color


def blend_colors(start_color: str, end_color: str, fraction: float) -> str:
    """Return the linear RGB interpolation from `start_color` (0) to `end_color` (1) at
    `fraction`.
    """
    endpoints = [
        (color.redF(), color.greenF(), color.blueF())
        for color in (QColor(start_color), QColor(end_color))
    ]
    return QColor.fromRgbF(
        *(start + fraction * (end - start) for start, end in zip(*endpoints, strict=True))
    ).name()


def compute_contrast_ratio(first_color: str, second_color: str) -> float:
    """Return the WCAG contrast ratio of two colors. Text requires at least 4.5."""

    def compute_luminance(color: str) -> float:
        qt_color = QColor(color)
        red, green, blue = (
            channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
            for channel in (qt_color.redF(), qt_color.greenF(), qt_color.blueF())
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    darker, lighter = sorted((compute_luminance(first_color), compute_luminance(second_color)))
    return (lighter + 0.05) / (darker + 0.05)


def get_text_color(background: str) -> str:
    """Return the dark or the light text color, whichever has more contrast with `background`."""
    return max(
        (DARK.on_accent, LIGHT.on_accent),
        key=lambda text_color: compute_contrast_ratio(text_color, background),
    )


def make_font(role: str = "body") -> QFont:
    """Return the font of `role`: body, small, strong, heading, headline, title or figure."""
    pixel_size, is_bold = _FONT_SPECS[role]
    system_font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
    # Linux often defaults to DejaVu, which is about 20% wider than the other systems' fonts.
    preferred_families = (
        ["Noto Sans", "Ubuntu", "Liberation Sans", "DejaVu Sans"] if sys.platform == "linux" else []
    )
    font = QFont(system_font)
    font.setFamilies([*preferred_families, system_font.family(), *_CHINESE_FONT_FAMILIES])
    font.setPixelSize(pixel_size)
    font.setWeight(QFont.Weight.DemiBold if is_bold else QFont.Weight.Normal)
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return font


def apply_theme(colors: ThemeColors) -> None:
    """Make `colors` current, and set the application's palette, style sheet and fonts."""
    global _current_colors
    _current_colors = colors
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if not application.styleSheet():
        application.setStyle("Fusion")
    application.setPalette(_build_palette(colors))
    application.setStyleSheet(_build_style_sheet(colors))
    application.setFont(make_font())
    for class_name in _FONT_OVERRIDE_CLASSES:
        application.setFont(make_font(), class_name)  # type: ignore[arg-type]


@contextmanager
def override_colors(colors: ThemeColors) -> Iterator[None]:
    """Make `colors` current within the context, as for a light report in a dark window."""
    global _current_colors
    previous_colors, _current_colors = _current_colors, colors
    try:
        yield
    finally:
        _current_colors = previous_colors


def apply_widget_theme(widget: QWidget, colors: ThemeColors) -> None:
    """Set the palette and style sheet of `widget` alone from `colors`."""
    widget.setPalette(_build_palette(colors))
    widget.setStyleSheet(_build_style_sheet(colors))


def _build_style_sheet(colors: ThemeColors) -> str:
    template = Template((RESOURCES_DIRECTORY / "theme.qss").read_text(encoding="utf-8"))
    icons_directory = (RESOURCES_DIRECTORY / "icons").as_posix()
    return template.substitute(
        colors.get_template_variables(), icons=icons_directory, radius=CORNER_RADIUS
    )


def _build_palette(colors: ThemeColors) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colors.card), QColor(colors.page))
    for color, roles in (
        (colors.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colors.text, (role.HighlightedText,)),
        (colors.card, (role.Base, role.Button, role.Light, role.ToolTipBase)),
        (colors.page, (role.Window, role.AlternateBase)),
        (colors.accent_soft, (role.Highlight,)),
        (colors.accent, (role.Link, role.LinkVisited, role.Accent)),
        (colors.muted, (role.PlaceholderText,)),
    ):
        for color_role in roles:
            palette.setColor(color_role, QColor(color))
    for color_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, color_role, QColor(colors.disabled))
    return palette
