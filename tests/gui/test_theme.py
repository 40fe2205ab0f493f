import re
from pathlib import Path

import pytest

from gui import theme

TEXT_BACKGROUND_PAIRS = [
    *(
        (text, background)
        for text in ("text", "muted", "accent")
        for background in ("card", "page")
    ),
    *(
        (text, f"{severity}_soft")
        for text in ("text", "muted", "accent")
        for severity in ("accent", "good", "warning", "bad")
    ),
    *(
        (severity, background)
        for severity in ("good", "warning", "bad")
        for background in ("card", f"{severity}_soft")
    ),
    ("positive_text", "card"),
    ("on_accent", "accent"),
    ("on_accent", "accent_hover"),
]


def test_contrast_ratio_matches_wcag_reference_values():
    assert theme.compute_contrast_ratio("#000000", "#ffffff") == pytest.approx(21)
    assert theme.compute_contrast_ratio("#ffffff", "#767676") == pytest.approx(4.54, abs=0.01)


@pytest.mark.parametrize("colors", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_all_text_meets_wcag_aa_contrast(colors):
    low_contrast_pairs = [
        (text, background)
        for text, background in TEXT_BACKGROUND_PAIRS
        if theme.compute_contrast_ratio(getattr(colors, text), getattr(colors, background)) < 4.5
    ]
    assert not low_contrast_pairs


@pytest.mark.parametrize("class_count", [2, 3, 8, 30])
def test_class_colors_are_unique_and_the_positive_class_color_is_fixed(class_count):
    for positive_class in (0, class_count - 1):
        colors = theme.get_class_colors(class_count, positive_class)
        assert len(set(colors)) == class_count
        assert colors[positive_class] == "#d55e00"


def test_only_the_theme_module_contains_color_literals():
    directory = Path(theme.__file__).parent
    file_names = [
        path.name
        for path in directory.rglob("*.py")
        if re.search(r"[\"']#[0-9a-fA-F]{6}\b", path.read_text(encoding="utf-8"))
    ]
    assert file_names == ["theme.py"]
