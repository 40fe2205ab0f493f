"""Modal dialogs for choosing files and confirming irreversible actions."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from core.i18n import _
from gui.settings import open_settings
from gui.widgets.labels import escape_mnemonics, set_style_properties

FileTypes = Mapping[str, Sequence[str]]
"""Maps a file type's display name to its suffixes, including the leading dot."""


def get_spreadsheet_types() -> FileTypes:
    """Return the file types in which a table can be saved."""
    return {_("Excel workbook"): [".xlsx"], _("CSV file"): [".csv"]}


def prompt_open_path(parent: QWidget, title: str, file_types: FileTypes) -> Path | None:
    """Prompt for a file to open and return its path, or None if canceled."""
    filters = _make_name_filters({**file_types, _("All files"): [""]})
    file_name, _filter = QFileDialog.getOpenFileName(
        parent, title, str(_get_last_directory()), ";;".join(filters)
    )
    return _store_last_directory(Path(file_name)) if file_name else None


def prompt_save_path(
    parent: QWidget, title: str, default_name: str, file_types: FileTypes
) -> Path | None:
    """Prompt for an output file and return its path, or None if canceled.

    The path ends in a suffix of `file_types`. If the file exists, the user has confirmed replacing
    it.
    """
    filters = _make_name_filters(file_types)
    default_path = (
        _get_last_directory() / re.sub(r'[\\/:*?"<>|\x00-\x1f]', " ", default_name).strip()[-120:]
    )
    file_name, selected_filter = QFileDialog.getSaveFileName(
        parent, title, str(default_path), ";;".join(filters)
    )
    if not file_name:
        return None
    path = Path(file_name)
    if not any(path.suffix.lower() in suffixes for suffixes in file_types.values()):
        path = Path(file_name + filters.get(selected_filter, next(iter(file_types.values())))[0])
        question = _("{file} already exists. Replace it?").format(file=path.name)
        if path.exists() and prompt_choice(parent, title, question, [_("Replace")]) is None:
            return None
    return _store_last_directory(path)


def prompt_choice(
    parent: QWidget, title: str, text: str, button_labels: Sequence[str]
) -> int | None:
    """Return the index of the clicked button in `button_labels`, or None for Cancel.

    The first button is the default.
    """
    message_box = QMessageBox(parent)
    message_box.setWindowTitle(title)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setText(text)
    roles = QMessageBox.ButtonRole
    buttons = [
        message_box.addButton(
            escape_mnemonics(label), roles.ActionRole if index else roles.AcceptRole
        )
        for index, label in enumerate(button_labels)
    ]
    message_box.addButton(_("Cancel"), roles.RejectRole)
    message_box.setDefaultButton(buttons[0])
    set_style_properties(buttons[0], kind="primary")
    message_box.exec()
    clicked_button = message_box.clickedButton()
    message_box.deleteLater()
    return next((index for index, button in enumerate(buttons) if button is clicked_button), None)


def _make_name_filters(file_types: FileTypes) -> dict[str, Sequence[str]]:
    return {
        f"{name} ({' '.join('*' + suffix for suffix in suffixes)})": suffixes
        for name, suffixes in file_types.items()
    }


def _get_last_directory() -> Path:
    documents_directory = QStandardPaths.writableLocation(
        QStandardPaths.StandardLocation.DocumentsLocation
    )
    return Path(str(open_settings().value("folder", documents_directory)))


def _store_last_directory(path: Path) -> Path:
    open_settings().setValue("folder", str(path.parent))
    return path
