import pytest
from PySide6.QtCore import QLocale, Qt
from PySide6.QtGui import QTextDocumentFragment

from gui.widgets.controls import Button, ComboBox, NumberField, SegmentedControl
from gui.widgets.labels import ElidedLabel, Label, format_tooltip

MARKUP = "<18 & <b>bold</b> <img src='x'>"


def test_user_text_is_not_interpreted_as_markup():
    assert Label(MARKUP).textFormat() == Qt.TextFormat.PlainText
    assert QTextDocumentFragment.fromHtml(format_tooltip(MARKUP)).toPlainText() == MARKUP
    assert Button("R&D").shortcut().isEmpty()


def test_elided_label_shows_the_full_text_in_its_tooltip(qtbot):
    label = ElidedLabel("A name that is far too long for the room")
    qtbot.addWidget(label)
    label.resize(60, 20)
    label.show()
    assert "too long for the room" in label.toolTip()


@pytest.mark.parametrize(
    ("locale", "input_text", "expected_value", "expected_text"),
    [
        ("en_GB", "1,250.5", 1250.5, "1250.5"),
        ("de_DE", "0,5", 0.5, "0,5"),
        ("de_DE", "1.250,5", 1250.5, "1250,5"),
        ("en_GB", "100", 100, "100"),
        # The other locale's decimal separator is rejected; skipping it would give 5.
        ("de_DE", "0.5", 7, "7"),
        ("en_GB", "0,5", 7, "7"),
    ],
)
def test_numbers_are_typed_in_the_users_locale(
    qtbot, locale, input_text, expected_value, expected_text
):
    field = NumberField("Cost", decimals=2, value=7)
    qtbot.addWidget(field)
    field.setLocale(QLocale(locale))
    field.selectAll()
    qtbot.keyClicks(field, input_text)
    qtbot.keyClick(field, Qt.Key.Key_Return)
    assert (field.value(), field.text()) == (expected_value, expected_text)


def test_controls_emit_signals_for_user_input_but_not_for_set_value(qtbot):
    options = [(1, "One"), (2, "Two"), (3, "Three")]
    combo_box, segmented_control, field = (
        ComboBox("c", options),
        SegmentedControl("s", options),
        NumberField("n"),
    )
    emitted_values = []
    for control, signal in (
        (combo_box, combo_box.value_selected),
        (segmented_control, segmented_control.value_selected),
        (field, field.value_edited),
    ):
        signal.connect(emitted_values.append)
        control.set_value(2)
    assert not emitted_values
    qtbot.keyClick(combo_box, Qt.Key.Key_Down)
    qtbot.keyClick(segmented_control.get_button(1), Qt.Key.Key_Return)
    qtbot.keyClick(field, Qt.Key.Key_Up)
    assert emitted_values == [3, 1, 3]
