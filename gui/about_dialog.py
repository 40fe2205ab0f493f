"""The About box."""

import platform
from importlib.metadata import version

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import QDesktopServices, QGuiApplication, QIcon
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from core import __version__, log_config, paths
from core.i18n import _
from gui.widgets.controls import Button
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, Card, KeyValueList, make_column, make_row

LIBRARIES = ("scikit-learn", "imbalanced-learn", "numpy", "pandas", "pyarrow", "numba", "pyqtgraph")
_LICENSES_PATH = paths.RESOURCES_DIRECTORY / "third-party-licences.txt"
"""Written by the build. Elsewhere each library comes with its own."""


class AboutDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("About Branchwise"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.versions = {"Python": platform.python_version(), "Qt": str(qVersion())}
        self.versions |= {name: version(name) for name in LIBRARIES}
        icon = QLabel()
        icon.setPixmap(
            QIcon(str(paths.RESOURCES_DIRECTORY / "icons" / "branchwise.svg")).pixmap(56)
        )
        name = make_column(
            Label("Branchwise", "title"),
            Label(_("Version {version}").format(version=__version__), color_role="muted"),
            spacing=0,
        )
        facts, card = KeyValueList(), Card()
        facts.set_entries(self.versions.items())
        card.add_items(facts)
        buttons = make_row(Button(_("Copy versions"), self._copy_versions))
        if _LICENSES_PATH.exists():
            address = QUrl.fromLocalFile(_LICENSES_PATH)
            buttons.addWidget(Button(_("Licences"), lambda: QDesktopServices.openUrl(address)))
        promise = _("Branchwise works offline. It sends nothing, and never writes to your file.")
        body = make_column(
            make_row(icon, name, STRETCH, spacing=14),
            Label(promise, wrap=True),
            card,
            make_row(buttons, STRETCH, Button(_("Close"), self.close, "primary")),
            spacing=14,
        )
        body.setContentsMargins(20, 20, 20, 16)
        self.setLayout(body)
        self.setFixedWidth(420)

    def _copy_versions(self) -> None:
        lines = [f"{name} {number}" for name, number in self.versions.items()]
        QGuiApplication.clipboard().setText("\n".join([log_config.format_system_info(), *lines]))
