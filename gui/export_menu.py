"""The Export menu: format selection, the save dialog and the result notification."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMenu, QWidget, QWidgetAction

from core import file_io
from core.errors import UserError
from core.export.registry import (
    ExportFormat,
    ExportGroup,
    ExportResult,
    ExportSource,
    describe_surrogate_use,
    get_export_formats,
)
from core.file_io import PROJECT_SUFFIX
from core.i18n import _
from core.overwriting import check_not_source
from core.prediction.predictor import Predictor
from core.progress import Progress
from core.project.project import Project
from core.project.tree_operations import build_project_tree
from gui.project_store import ProjectStore
from gui.widgets import dialogs
from gui.widgets.labels import Label, escape_mnemonics, format_tooltip

_REASON_LABEL_WIDTH = 300


def populate_export_menu(menu: QMenu, window: QWidget, store: ProjectStore) -> None:
    """Add an action for each export format to `menu`, if the project is trained."""
    if store.is_trained:
        _add_export_actions(menu, window, store, store.project, get_export_formats())


def populate_model_export_menu(
    menu: QMenu, parent: QWidget, store: ProjectStore, predictor: Predictor
) -> None:
    """Add to `menu` the formats for a model-only file, which need no data rows."""
    model_formats = tuple(
        export_format
        for export_format in get_export_formats()
        if export_format.group is ExportGroup.MODEL and export_format.suffix != PROJECT_SUFFIX
    )
    _add_export_actions(menu, parent, store, predictor, model_formats)


def _add_export_actions(
    menu: QMenu,
    window: QWidget,
    store: ProjectStore,
    exportable: ExportSource,
    export_formats: tuple[ExportFormat, ...],
) -> None:
    for old_submenu in menu.findChildren(QMenu):
        old_submenu.deleteLater()
    menu.setToolTipsVisible(True)
    sql_menu = None
    for previous_format, export_format in zip(
        (export_formats[0], *export_formats), export_formats, strict=False
    ):
        if export_format.group is not previous_format.group:
            menu.addSeparator()
        reason = export_format.get_unsupported_reason(exportable)
        if export_format.dialect and sql_menu is None:
            sql_menu = menu.addMenu(_("SQL query"))
            sql_menu.setToolTipsVisible(True)
            sql_menu.menuAction().setEnabled(reason is None)
            _add_unsupported_reason(menu, reason)
        action = (sql_menu if export_format.dialect and sql_menu else menu).addAction(
            escape_mnemonics(export_format.title + "…")
        )
        action.setToolTip(format_tooltip(reason or export_format.description))
        action.setEnabled(reason is None)
        action.triggered.connect(partial(_start_export, window, store, exportable, export_format))
        if not export_format.dialect:
            _add_unsupported_reason(menu, reason)


def _add_unsupported_reason(menu: QMenu, reason: str | None) -> None:
    """Add `reason`, if any, as a menu item, because tooltips are not accessible by keyboard."""
    if reason:
        label = Label(reason, "small", "muted", wrap=True)
        label.setContentsMargins(22, 0, 8, 5)
        label.setFixedSize(_REASON_LABEL_WIDTH, label.heightForWidth(_REASON_LABEL_WIDTH))
        action = QWidgetAction(menu)
        action.setDefaultWidget(label)
        action.setText(escape_mnemonics(reason))
        menu.addAction(action)


def _start_export(
    window: QWidget, store: ProjectStore, exportable: ExportSource, export_format: ExportFormat
) -> None:
    if export_format.suffix == PROJECT_SUFFIX:
        store.save_model_requested.emit()
        return
    path = dialogs.prompt_save_path(
        window,
        _("Export"),
        export_format.suggest_file_name(exportable),
        {export_format.title: [export_format.suffix]},
    )
    if path is None:
        return
    try:
        export_format.validate_export(exportable, path)
        if isinstance(exportable, Project):
            check_not_source(path, exportable.source_tables)
    except UserError as error:
        store.report_error(error)
        return
    if export_format.group is ExportGroup.REPORT:
        from gui import report_export

        report_export.start_report_export(window, store, path)
        return

    def on_exported(result: ExportResult) -> None:
        open_directory = partial(
            QDesktopServices.openUrl, QUrl.fromLocalFile(path.absolute().parent)
        )
        messages = [_("Saved {file}.").format(file=path.name), *result.messages]
        severity = "warning" if result.has_rejected_rows else "good"
        store.show_notification(
            " ".join(messages), severity, [(_("Show the folder"), open_directory)]
        )

    status_text = _("Exporting {file}…").format(file=path.name)
    store.run_task(
        status_text,
        partial(export_format.writer or _export_tree_image, exportable, path),
        on_exported,
    )


def render_export(group: ExportGroup, project: Project, path: Path, progress: Progress) -> None:
    """Write a report or a tree image to `path`: the formats for which the CLI needs Qt."""
    if group is ExportGroup.REPORT:
        from gui import report_export

        report_export.write_report(project, path, progress)
    else:
        _export_tree_image(project, path, progress)


def _export_tree_image(project: ExportSource, path: Path, progress: Progress) -> ExportResult:
    from gui.tree.image_export import render_tree_file

    assert isinstance(project, Project), f"project must be a Project, got {type(project).__name__}"
    image_bytes = render_tree_file(
        build_project_tree(project, progress=progress.make_subrange(0, 0.7)), path.suffix
    )
    progress.check_cancelled()
    file_io.write_bytes(path, image_bytes)
    return ExportResult(describe_surrogate_use(project))
