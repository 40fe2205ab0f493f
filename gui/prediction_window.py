"""The window for batch prediction on a new file."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog, QStackedLayout, QWidget

from core import formatting
from core.evaluation.text import describe_decision_rule
from core.file_io import check_writable
from core.findings import Finding
from core.i18n import _
from core.io.loader import READABLE_SUFFIXES, read_table
from core.io.options import DEFAULT_READ_OPTIONS, ReadOptions, ReadOptionsOverride
from core.io.parse_messages import format_examples
from core.io.table import Table
from core.overwriting import check_not_source
from core.prediction.batch import BatchPrediction, predict_batch
from core.prediction.batch_metrics import BatchMetrics
from core.prediction.column_matching import ColumnMatch, match_columns, read_matching_table
from core.prediction.known_rows import KnownRows
from core.prediction.predictor import Predictor
from core.progress import Progress
from core.project.project import Project
from gui import theme
from gui.help_browser import add_help_shortcut
from gui.jobs import Job
from gui.prediction_views import ColumnMappingView, PredictionInspector, PredictionViews
from gui.project_store import ProjectStore
from gui.widgets import dialogs
from gui.widgets.controls import Button, CheckBox, ComboBox
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import STRETCH, Card, add_items, make_column, make_frame, make_row
from gui.widgets.notices import Notice, NoticeActions, Placeholder, ProgressStrip


@dataclass(frozen=True)
class _PredictionAnalysis:
    column_match: ColumnMatch
    batch_prediction: BatchPrediction | None = None
    """None if the file lacks a required column."""
    batch_metrics: BatchMetrics | None = None


def predict_file(window: QWidget, store: ProjectStore, path: Path | None = None) -> None:
    """Open a `PredictionWindow` for `path` with the currently selected model and decision rule.

    Prompt for a file if `path` is None.
    """
    project = store.project
    if path := path or _prompt_for_table(window):
        store.run_task(
            _("Getting the model ready…"),
            lambda _progress: Predictor.from_project(project),
            lambda predictor: PredictionWindow(window, predictor, store.path, project).load_file(
                path
            ),
        )


def _prompt_for_table(parent: QWidget) -> Path | None:
    return dialogs.prompt_open_path(
        parent, _("Choose a file to score"), {_("Tables"): READABLE_SUFFIXES}
    )


class PredictionWindow(QDialog):
    """Dialog that applies `predictor` to a table file, and displays and saves the predictions."""

    def __init__(
        self,
        parent: QWidget,
        predictor: Predictor,
        source_path: Path | None,
        project: Project | None = None,
    ) -> None:
        super().__init__(parent)
        self._predictor, self._source_path, self._project = predictor, source_path, project
        self._path = Path()
        self._read_options = DEFAULT_READ_OPTIONS
        self._column_mapping: dict[str, str] = {}
        self._analysis: _PredictionAnalysis | None = None
        self.setWindowTitle(_("Score a file"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAcceptDrops(True)
        self.headline, self.notice = Label(role="headline", wrap=True), Notice()
        self.job = Job(self)
        self.job.failed.connect(self.notice.show_error)
        self.job.running_changed.connect(self._update_controls)
        self.placeholder, self.mapping_view, self.prediction_views = (
            Placeholder(),
            ColumnMappingView(),
            PredictionViews(),
        )
        self.mapping_view.mapping_accepted.connect(self._apply_column_mapping)
        self._stack = QStackedLayout()
        for view in (self.placeholder, self.mapping_view, self.prediction_views):
            self._stack.addWidget(view)
        main_card = Card()
        main_card.add_items(self._stack)
        self.inspector = PredictionInspector()
        cards_layout = make_row(spacing=12)
        cards_layout.addWidget(main_card, 1)
        cards_layout.addWidget(self.inspector)
        body_layout = make_column(self.headline, spacing=10)
        body_layout.addLayout(cards_layout, 1)
        self._progress_layout = make_column(ProgressStrip(self.job), spacing=0)
        add_items(body_layout, self.notice, self._progress_layout)
        body_layout.setContentsMargins(20, 12, theme.PADDING, 12)
        root_layout = make_column(self._build_top_bar(), spacing=0)
        root_layout.addLayout(body_layout, 1)
        root_layout.addWidget(self._build_bottom_bar())
        self.setLayout(root_layout)
        add_help_shortcut(self, "scoring")
        self.resize(parent.size() * 0.92)
        self._show_file_prompt()

    def _build_top_bar(self) -> QWidget:
        predictor = self._predictor
        self.sheet_combo = ComboBox(_("Sheet"), caption=_("Sheet: {choice}"))
        self.sheet_combo.value_selected.connect(
            lambda name: self._reload_file(ReadOptions(sheet=name))
        )
        self.sheet_combo.hide()
        self.other_file_button = Button(_("Another file…"), self.choose_file)
        self.other_file_button.hide()
        bar_layout = self._top_layout = make_row(Label(predictor.title, "strong"), 4)
        bar_layout.addWidget(
            ElidedLabel(
                describe_decision_rule(predictor, predictor.decision_rule), color_role="muted"
            ),
            1,
        )
        add_items(bar_layout, self.sheet_combo, self.other_file_button)
        return make_frame("top", bar_layout, (theme.PADDING + 4, 10))

    def _build_bottom_bar(self) -> QWidget:
        self.bin_checkbox = CheckBox(_("Add the band of chance"))
        self.reasons_checkbox = CheckBox(
            _("Add three reasons per row"),
            tooltip=_(
                "The columns that moved each row furthest toward its answer. It takes longer."
            ),
        )
        self.save_button = Button(_("Save scored file…"), self._save_predictions, "primary")
        close_button = Button(_("Close"), self.close)
        bar_layout = make_row(
            self.bin_checkbox, 8, self.reasons_checkbox, STRETCH, close_button, self.save_button
        )
        return make_frame("bottom", bar_layout, (theme.PADDING + 4, 10))

    def _show_file_prompt(self) -> None:
        predictor = self._predictor
        self.headline.setText(
            _("This model predicts {outcome}. It was trained on {rows} rows on {day}.").format(
                outcome=predictor.target_name,
                rows=formatting.format_count(predictor.training_row_count),
                day=predictor.trained_at[:10],
            )
        )
        column_names = list(predictor.parse_specs)
        prompt_text = _("Drop a file here to score its rows. It needs these columns, in any order:")
        self.placeholder.set_message(
            f"{prompt_text}\n\n{format_examples(column_names, max_count=60)}",
            [(_("Choose a file…"), self.choose_file)],
        )
        self._stack.setCurrentWidget(self.placeholder)
        self.inspector.hide()
        self._update_controls()

    def choose_file(self) -> None:
        """Prompt for a table file and load it."""
        if path := _prompt_for_table(self):
            self.load_file(path)

    def load_file(self, path: Path) -> None:
        """Show the window, and read and predict `path` with default options and no column
        mapping.
        """
        self._path, self._column_mapping = path, {}
        self.show()
        self._reload_file(DEFAULT_READ_OPTIONS)

    def _reload_file(self, options: ReadOptions) -> None:
        self._read_options, path = options, self._path
        column_mapping = self._column_mapping = (
            self._column_mapping if options.sheet is None else {}
        )

        def load_and_predict(progress: Progress) -> _PredictionAnalysis:
            def read_with_options(fallback: ReadOptions) -> Table:
                return read_table(
                    path, options.fill_layout(fallback), progress.make_subrange(0, 0.5)
                )

            return self._analyze_match(
                read_matching_table(self._predictor, read_with_options, column_mapping),
                progress.make_subrange(0.5, 1),
            )

        # The previous file's predictions must not be displayed or saved under the new file's name.
        self._analysis = None
        self._show_file_prompt()
        self.notice.set_message("")
        self.job.start_task(load_and_predict, self._show_analysis)

    def _apply_column_mapping(self, column_mapping: dict[str, str]) -> None:
        assert self._analysis
        self._column_mapping = {**self._column_mapping, **column_mapping}
        column_match = match_columns(
            self._predictor, self._analysis.column_match.table, self._column_mapping
        )
        self.job.start_task(partial(self._analyze_match, column_match), self._show_analysis)

    def _analyze_match(self, column_match: ColumnMatch, progress: Progress) -> _PredictionAnalysis:
        if column_match.missing_columns:
            return _PredictionAnalysis(column_match)
        batch_prediction, project = predict_batch(column_match, progress), self._project
        batch_prediction.findings  # noqa: B018  (Fills the cache on the worker thread.)
        if not batch_prediction.has_target:
            return _PredictionAnalysis(column_match, batch_prediction)
        known_rows = KnownRows.from_project(project) if project else None
        return _PredictionAnalysis(
            column_match, batch_prediction, batch_prediction.compute_metrics(known_rows)
        )

    def _show_analysis(self, analysis: _PredictionAnalysis) -> None:
        self._analysis, table, batch_prediction = (
            analysis,
            analysis.column_match.table,
            analysis.batch_prediction,
        )
        self.setWindowTitle(_("Score {file}").format(file=table.name))
        self.sheet_combo.set_options(
            [(name, name) for name in table.layout.sheets], table.layout.sheet
        )
        self.sheet_combo.setVisible(len(table.layout.sheets) > 1)
        self.other_file_button.show()
        self.inspector.setVisible(batch_prediction is not None)
        self._update_controls()
        if batch_prediction is None:
            self.headline.setText(analysis.column_match.describe_mismatch(max_listed=3))
            self.mapping_view.set_match(analysis.column_match)
            self._stack.setCurrentWidget(self.mapping_view)
            return
        self.headline.setText(batch_prediction.format_headline())
        self.prediction_views.set_predictions(batch_prediction, analysis.batch_metrics)
        self._stack.setCurrentWidget(self.prediction_views)
        self.inspector.set_predictions(
            batch_prediction, analysis.batch_metrics, self._get_fix_actions
        )

    def _get_fix_actions(self, finding: Finding) -> NoticeActions:
        return [
            (fix.label, partial(self._apply_read_override, fix.change)) for fix in finding.fixes
        ]

    def _apply_read_override(self, override: ReadOptionsOverride) -> None:
        self._reload_file(override.apply_to_options(self._read_options))

    def _update_controls(self) -> None:
        has_predictions = self._analysis is not None and self._analysis.batch_prediction is not None
        for control in (self.save_button, self.bin_checkbox, self.reasons_checkbox):
            control.setEnabled(has_predictions and not self.job.is_running)

    def _save_predictions(self) -> None:
        assert self._analysis and self._analysis.batch_prediction
        batch_prediction, input_path = self._analysis.batch_prediction, self._path
        layout = batch_prediction.table.layout
        file_types = dialogs.get_spreadsheet_types()
        if layout.separator:
            file_types = dict(reversed([*file_types.items()]))
        file_name = (
            _("{file} scored").format(file=input_path.stem) + next(iter(file_types.values()))[0]
        )
        if not (
            path := dialogs.prompt_save_path(self, _("Save the scored file"), file_name, file_types)
        ):
            return
        source_tables = self._project.source_tables if self._project else []
        include_bins, include_reasons = (
            self.bin_checkbox.isChecked(),
            self.reasons_checkbox.isChecked(),
        )
        # Semicolons indicate a spreadsheet locale that also expects them in the output.
        use_semicolons = layout.separator == ";" and layout.decimal != "."

        def write_predictions(progress: Progress) -> None:
            check_writable(path, input_path, self._source_path)
            check_not_source(path, source_tables)
            batch_prediction.write_output(
                path, include_bins, include_reasons, use_semicolons, progress
            )

        saved_message = _("Saved {file}.").format(file=path.name)
        self.notice.set_message("")
        self.job.start_task(
            write_predictions, lambda _result: self.notice.set_message(saved_message, "good")
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.load_file(
            next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        )
