"""The offline help browser, which displays the Markdown pages of the docs directory."""

import html
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QImage,
    QKeySequence,
    QShortcut,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QWidget

from core import glossary, paths
from core.i18n import _
from gui import theme
from gui.widgets.layout import make_column, make_row

_CODE_BLOCK_PROPERTY = QTextFormat.Property.BlockCodeLanguage
GLOSSARY_TOPIC = "glossary"
HELP_TARGETS = {
    "import": "file-formats",
    "clean": "cleaning",
    "split": "methods#split",
    "train": "methods#goal",
    "summary": "results#summary",
    "runs": "results#runs",
    "threshold": "thresholds",
    "tree": "trees",
    "rules": "trees#rules",
    **{key: f"results#{key}" for key in ("matrix", "curves", "importance", "effects", "case")},
}
"""Maps each step and tab key to `topic` or `topic#heading`; `heading` is matched as a substring."""


def get_docs_directory() -> Path:
    """Return the docs directory: in the resources of a build, or at the root of a checkout."""
    packaged = paths.RESOURCES_DIRECTORY / "docs"
    return packaged if packaged.is_dir() else paths.RESOURCES_DIRECTORY.parent / "docs"


def _get_topic_titles() -> dict[str, str]:
    return {
        "tutorial": _("A first model"),
        "window": _("The window and its keys"),
        "file-formats": _("Opening a file"),
        "cleaning": _("Cleaning"),
        "methods": _("Splitting and training"),
        "dependence": _("Dependent rows"),
        "thresholds": _("Thresholds"),
        "trees": _("Trees and rules"),
        "results": _("Reading the results"),
        "teaching": _("Teaching"),
        "scoring": _("Scoring a new file"),
        "exports": _("Exports"),
        "report": _("The report"),
        "projects": _("Projects"),
        "commands": _("Commands"),
        "installing": _("Installing"),
        GLOSSARY_TOPIC: _("Glossary"),
    }


class _HelpTextBrowser(QTextBrowser):
    def loadResource(self, resource_type: int, url: QUrl | str) -> object:
        """Return the image at `url`, limited to the page width, at the device pixel ratio."""
        image = QImage(str(get_docs_directory() / QUrl(url).path()))
        pixel_ratio = self.devicePixelRatioF()
        max_width = round((self.viewport().width() - 3 * theme.PADDING) * pixel_ratio)
        if image.width() > max_width:
            image = image.scaledToWidth(max_width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(pixel_ratio)
        return image


class HelpDialog(QDialog):
    """Help window with a topic list, a search field and the current page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Branchwise help"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.current_topic = ""
        self._topic_keys = list(_get_topic_titles())
        self.topic_list = QListWidget()
        self.topic_list.setAccessibleName(_("Topics"))
        self.topic_list.addItems(list(_get_topic_titles().values()))
        self.topic_list.setFixedWidth(200)
        self.topic_list.setSpacing(3)
        self.topic_list.currentRowChanged.connect(self._on_topic_selected)
        self.search_edit = QLineEdit(placeholderText=_("Find on this page"))
        self.search_edit.setAccessibleName(_("Find on this page"))
        self.search_edit.setFixedWidth(200)
        self.search_edit.returnPressed.connect(self._find_next)
        self.browser = _HelpTextBrowser(openLinks=False)
        self.browser.setAccessibleName(_("Help"))
        self.browser.document().setDocumentMargin(theme.PADDING)
        self.browser.anchorClicked.connect(self._on_link_clicked)
        body_layout = make_row(
            make_column(self.search_edit, self.topic_list), self.browser, spacing=12
        )
        body_layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(body_layout)
        self.resize(980, min(680, parent.height() - 60))

    def open_topic(self, topic: str, heading: str = "") -> None:
        """Display `topic` and scroll to the first heading that contains `heading`."""
        self.current_topic = topic
        self.topic_list.setCurrentRow(
            self._topic_keys.index(topic) if topic in self._topic_keys else -1
        )
        if topic == GLOSSARY_TOPIC:
            entries_html = "".join(
                f"<p><b>{html.escape(entry.name)}</b><br>{html.escape(entry.definition)}</p>"
                for entry in glossary.get_glossary().values()
            )
            self.browser.setHtml(f"<h1>{_get_topic_titles()[GLOSSARY_TOPIC]}</h1>{entries_html}")
        else:
            # Clear the resource cache, or images keep the width at which they were first loaded.
            self.browser.document().clear()
            self.browser.setMarkdown(
                (get_docs_directory() / f"{topic}.md").read_text(encoding="utf-8")
            )
        self._format_document(self.browser.document(), heading.lower().replace("-", " "))

    def _format_document(self, document: QTextDocument, target_heading: str) -> None:
        """Apply table and paragraph spacing to `document`, and scroll to `target_heading`."""
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                table_format = frame.format()
                table_format.setCellPadding(5)
                table_format.setBorderBrush(theme.apply_opacity(theme.get_colors().outline, 1))
                table_format.setBottomMargin(theme.SPACING)
                frame.setFormat(table_format)
        block, target_block = document.begin(), None
        while block.isValid():
            block_format = block.blockFormat()
            is_heading, cursor = block_format.headingLevel() > 1, QTextCursor(block)
            if not (cursor.currentTable() or block_format.hasProperty(_CODE_BLOCK_PROPERTY)):
                block_format.setTopMargin(
                    20 if is_heading else 4 if block.textList() else theme.SPACING
                )
                block_format.setBottomMargin(4 if block.textList() else theme.SPACING)
                cursor.setBlockFormat(block_format)
            if (
                is_heading
                and target_heading
                and not target_block
                and target_heading in block.text().lower()
            ):
                target_block = block
            block = block.next()
        scroll_position = (
            document.documentLayout().blockBoundingRect(target_block).top() if target_block else 0
        )
        self.browser.verticalScrollBar().setValue(round(scroll_position))

    def _on_topic_selected(self, index: int) -> None:
        if index >= 0 and self._topic_keys[index] != self.current_topic:
            self.open_topic(self._topic_keys[index])

    def _on_link_clicked(self, url: QUrl) -> None:
        topic = Path(url.path()).stem or self.current_topic
        if url.isRelative() and (get_docs_directory() / f"{topic}.md").exists():
            self.open_topic(topic, url.fragment())

    def _find_next(self) -> None:
        if not self.browser.find(self.search_edit.text()):
            self.browser.moveCursor(QTextCursor.MoveOperation.Start)
            self.browser.find(self.search_edit.text())


def show_help(window: QWidget, topic: str) -> None:
    """Show the help dialog of `window` at `topic`: a docs page name, or a step or tab key."""
    dialog = window.findChild(HelpDialog, options=Qt.FindChildOption.FindDirectChildrenOnly)
    dialog = dialog or HelpDialog(window)
    dialog.show()
    dialog.raise_()
    dialog.open_topic(*HELP_TARGETS.get(topic, topic).split("#"))


def add_help_shortcut(window: QWidget, topic: str) -> None:
    """Bind F1 to `topic` in a separate `window`, where the main menu's shortcuts are inactive."""
    QShortcut(QKeySequence("F1"), window).activated.connect(lambda: show_help(window, topic))
