"""The window of a model-only file."""

from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from core.i18n import _
from core.prediction.predictor import Predictor
from gui import export_menu
from gui.jobs import Job
from gui.prediction_window import PredictionWindow
from gui.project_store import ProjectStore
from gui.widgets.controls import MenuButton
from gui.widgets.notices import ProgressStrip


class ModelWindow(PredictionWindow):
    """A `PredictionWindow` with an Export menu, for a predictor without a project."""

    def __init__(self, parent: QWidget, predictor: Predictor, source_path: Path) -> None:
        super().__init__(parent, predictor, source_path)
        self.setWindowTitle(source_path.name)
        self.export_button = MenuButton(_("Export"), self._populate_export_menu)
        self._top_layout.addWidget(self.export_button)
        self._export_store = ProjectStore()
        self._export_store.setParent(self)
        self._export_store.notification_posted.connect(self.notice.set_message)
        self._export_store.error_occurred.connect(self.notice.show_error)
        self._export_store.job_started.connect(self._show_job_progress)

    def _populate_export_menu(self, menu: QMenu) -> None:
        export_menu.populate_model_export_menu(menu, self, self._export_store, self._predictor)

    def _show_job_progress(self, job: Job, status_text: str) -> None:
        strip = ProgressStrip(job, status_text)
        job.destroyed.connect(strip.deleteLater)
        self._progress_layout.addWidget(strip)
