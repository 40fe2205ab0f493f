"""The tree toolbar: feature search, level count, display options and image export."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QGuiApplication, QImage, QPageLayout, QResizeEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QMenu, QSizePolicy, QWidget

from core.file_io import write_bytes
from core.formatting import format_count
from core.i18n import _, ngettext
from core.inspection.node_labels import NodeDetail
from core.io.table import normalize_text
from gui import theme
from gui.tree.controller import TreeController
from gui.tree.image_export import TreeFigure
from gui.tree.layout import ALL_LEVELS
from gui.tree.renderer import TreeRenderer
from gui.widgets import dialogs
from gui.widgets.controls import Button, ComboBox, MenuButton
from gui.widgets.labels import Label, set_tooltip
from gui.widgets.layout import STRETCH, make_row

_SPACING = 6
_MIN_SEARCH_WIDTH = 70
_LEVEL_OPTIONS = (1, 2, 3, 4, 5, 6, 8, 10)


def add_checkable_action(
    menu: QMenu, text: str, is_checked: bool, callback: Callable[[], object]
) -> None:
    """Add a checkable action that calls `callback` to `menu`."""
    action = menu.addAction(text, callback)
    action.setCheckable(True)
    action.setChecked(is_checked)


class TreeToolbar(QWidget):
    """The row of controls above the tree canvas. `tools` are inserted after the view menu."""

    def __init__(self, controller: TreeController, *tools: QWidget) -> None:
        super().__init__()
        self._controller, self._canvas, self._store = (
            controller,
            controller.canvas,
            controller.store,
        )
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._matching_nodes: list[int] = []
        self._completer_model = QStringListModel(self)
        self.hint_label = Label(role="small", color_role="muted")
        """Displayed below the tree, next to the legend."""
        self.search_edit = QLineEdit(placeholderText=_("Find a column…"))
        self.search_edit.setAccessibleName(_("Find a column"))
        self.search_edit.setMaximumWidth(170)
        completer = QCompleter(self._completer_model, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.search_edit.setCompleter(completer)
        self.search_edit.textChanged.connect(self._update_search)
        self.search_edit.returnPressed.connect(self._select_next_match)
        level_options = [
            *((level_count, format_count(level_count)) for level_count in _LEVEL_OPTIONS),
            (ALL_LEVELS, _("All")),
        ]
        self.levels_combo = ComboBox(_("Levels"), level_options, _("Levels: {choice}"))
        self.levels_combo.value_selected.connect(self._canvas.set_level_count)
        self.view_button = MenuButton(_("Show"), self.populate_view_menu)
        self.fit_button = Button(
            _("Fit"), self._canvas.fit_to_view, tooltip=_("Bring the whole tree into view (0).")
        )
        self.undo_button = Button(_("Undo"), self._store.undo_change)
        self.redo_button = Button(_("Redo"), self._store.redo_change)
        self.export_button = MenuButton("···", self.populate_export_menu, "icon")
        self.export_button.setFont(theme.make_font("heading"))
        self.export_button.setAccessibleName(_("Copy, save or print the tree"))
        set_tooltip(self.export_button, self.export_button.accessibleName())
        self.setLayout(
            make_row(
                self.search_edit,
                self.levels_combo,
                self.view_button,
                *tools,
                STRETCH,
                self.undo_button,
                self.redo_button,
                self.fit_button,
                self.export_button,
                spacing=_SPACING,
            )
        )

    def update_controls(self) -> None:
        """Update the controls from the displayed tree and the undo history."""
        annotated_tree, store = self._controller.annotated_tree, self._store
        split_feature_indices = np.unique(
            annotated_tree.tree.nodes["column"][~annotated_tree.tree.is_leaf]
        )
        self._completer_model.setStringList(
            [annotated_tree.dataset.features[index].name for index in split_feature_indices]
        )
        self.levels_combo.set_value(self._canvas.expansion.level_count)
        for button, description in (
            (self.undo_button, store.undo_text),
            (self.redo_button, store.redo_text),
        ):
            button.setVisible(description in self._controller.edit_descriptions)
            set_tooltip(button, description)
        self._update_search()
        self._hide_overflow_controls()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._hide_overflow_controls()

    def _hide_overflow_controls(self) -> None:
        """Hide the search field, then the view menu, then the level selector, until the row
        fits.
        """
        optional_controls = (self.levels_combo, self.view_button, self.search_edit)
        fixed_controls = (
            child
            for child in self.children()
            if isinstance(child, QWidget) and child not in optional_controls
        )
        available_width = self.width() - sum(
            widget.sizeHint().width() + _SPACING
            for widget in fixed_controls
            if not widget.isHidden()
        )
        for control in optional_controls:
            available_width -= (
                _MIN_SEARCH_WIDTH if control is self.search_edit else control.sizeHint().width()
            ) + _SPACING
            control.setVisible(available_width >= -_SPACING)

    def _update_search(self) -> None:
        annotated_tree, query = (
            self._controller.annotated_tree,
            normalize_text(self.search_edit.text()),
        )
        names = [normalize_text(feature.name) for feature in annotated_tree.dataset.features]
        feature_indices = [index for index, name in enumerate(names) if name == query]
        feature_indices = feature_indices or [
            index for index, name in enumerate(names) if query and query in name
        ]
        nodes = np.flatnonzero(np.isin(annotated_tree.tree.nodes["column"], feature_indices))
        self._matching_nodes = nodes[
            np.argsort(-annotated_tree.row_counts[nodes], kind="stable")
        ].tolist()
        self._canvas.highlighted_features = feature_indices
        self._canvas.update()
        if not query:
            self.hint_label.setText(_("Branch width shows rows"))
        elif not self._matching_nodes:
            self.hint_label.setText(_("The tree asks about no such column."))
        else:
            template = ngettext(
                "{n} question found. Enter goes to it.",
                "{n} questions found. Enter goes to the next.",
                len(nodes),
            )
            self.hint_label.setText(template.format(n=format_count(len(nodes))))

    def _select_next_match(self) -> None:
        if matches := self._matching_nodes:
            node = self._canvas.selected_node
            self._canvas.select_node(
                matches[(matches.index(node) + 1) % len(matches) if node in matches else 0]
            )

    def populate_view_menu(self, menu: QMenu) -> None:
        """Add the node detail and orientation options to `menu`."""
        options, set_options = self._canvas.display_options, self._canvas.set_display_options
        for detail in NodeDetail:
            add_checkable_action(
                menu,
                detail.get_label(),
                options.detail is detail,
                partial(set_options, replace(options, detail=detail)),
            )
        menu.addSeparator()
        for text, is_horizontal in ((_("Top down"), False), (_("Left to right"), True)):
            add_checkable_action(
                menu,
                text,
                options.is_horizontal == is_horizontal,
                partial(set_options, replace(options, is_horizontal=is_horizontal)),
            )

    def make_figure(self) -> TreeFigure:
        """Return a figure of the tree as currently expanded, in the light theme."""
        renderer = self._canvas.renderer
        return TreeFigure(
            TreeRenderer(
                renderer.annotated_tree,
                renderer.layout.is_expanded,
                renderer.display_options,
                theme.LIGHT,
            )
        )

    def populate_export_menu(self, menu: QMenu) -> None:
        """Add the copy, save and print actions to `menu`."""
        menu.addAction(_("Copy picture"), self.copy_image)
        menu.addAction(_("Save as PNG…"), partial(self.save_image, _("PNG picture"), ".png"))
        menu.addAction(_("Save as SVG…"), partial(self.save_image, _("SVG drawing"), ".svg"))
        menu.addAction(_("Save as PDF…"), partial(self.save_image, _("PDF document"), ".pdf"))
        menu.addAction(_("Print…"), self.print_tree)

    def copy_image(self) -> None:
        """Render the tree in the background and copy the image to the clipboard."""
        figure = self.make_figure()

        def set_clipboard_image(image: QImage) -> None:
            QGuiApplication.clipboard().setImage(image)
            self._store.show_notification(_("The tree's picture has been copied."))

        self._store.run_task(
            _("Drawing the tree…"), lambda _progress: figure.render_image(), set_clipboard_image
        )

    def save_image(self, file_type: str, suffix: str) -> None:
        """Prompt for a path and save the tree in the format of `suffix`, named `file_type`."""
        figure = self.make_figure()
        default_name = figure.accessibleName() + suffix
        if path := dialogs.prompt_save_path(
            self, _("Save picture"), default_name, {file_type: [suffix]}
        ):
            self._store.run_task(
                _("Drawing the tree…"),
                lambda _progress: write_bytes(path, figure.render_file(suffix)),
                lambda _result: self._store.show_notification(
                    _("Saved {file}.").format(file=path.name)
                ),
            )

    def print_tree(self) -> None:
        """Open the print dialog and print the tree on one page."""
        from PySide6.QtPrintSupport import QPrintDialog, QPrinter

        figure, printer = self.make_figure(), QPrinter(QPrinter.PrinterMode.HighResolution)
        if figure.width() > figure.height():
            printer.setPageOrientation(QPageLayout.Orientation.Landscape)
        if QPrintDialog(printer, self).exec():
            figure.print_to_device(printer)
