"""A column checklist for grouped permutation and for retraining on a subset of columns."""

from collections.abc import Collection
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from core.evaluation.predictions import DataSubset
from core.i18n import _
from core.inspection.drop_column_importance import DropColumnResult, evaluate_column_subset
from core.inspection.permutation_importance import PermutationImportance
from core.project.project import Project
from core.training.refit import can_refit
from gui.jobs import Job
from gui.project_store import ProjectStore
from gui.widgets.controls import Button, NumberField
from gui.widgets.labels import Label, format_tooltip
from gui.widgets.layout import add_items, make_column, make_row
from gui.widgets.notices import Notice, ProgressStrip

_NAME_ROLE = Qt.ItemDataRole.UserRole


class DropColumnPanel(QWidget):
    """The checklist and its buttons. The tab lays out `result_notice` and `progress_strip`."""

    group_requested = Signal(object)

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self._store = store
        self._importance: PermutationImportance | None = None
        self.job = Job(self)
        self.result_notice, self.progress_strip = (
            Notice(is_closable=True),
            ProgressStrip(self.job, _("Training again…")),
        )
        self.job.failed.connect(self.result_notice.show_error)
        self.column_list = QListWidget()
        self.column_list.setAccessibleName(_("Columns to check"))
        self.column_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.column_list.setMinimumHeight(90)
        self.column_list.itemChanged.connect(self._update_buttons)
        self.group_button = Button(
            _("Shuffle the ticked as one"),
            lambda: self.group_requested.emit(tuple(self.get_checked_names())),
        )
        self.drop_button = Button(
            _("Without the ticked"), lambda: self._start_retraining(self.get_checked_names(), False)
        )
        self.keep_button = Button(
            _("Only the ticked"), lambda: self._start_retraining(self.get_checked_names(), True)
        )
        self.keep_top_button = Button(_("Only the top"), self._retrain_top_k)
        self.top_k_field = NumberField(_("How many of the top columns"), 1, value=5)
        self._disabled_reason_label = Label(color_role="muted", wrap=True)
        body_layout = make_column(Label(_("Columns to check"), "heading"), spacing=6)
        body_layout.addWidget(self.column_list, 1)
        add_items(
            body_layout,
            self.group_button,
            4,
            Label(_("Train again to be sure"), "heading"),
            self._disabled_reason_label,
        )
        add_items(
            body_layout,
            self.drop_button,
            self.keep_button,
            make_row(self.keep_top_button, self.top_k_field),
        )
        self.setLayout(body_layout)

    def set_importance(self, project: Project, importance: PermutationImportance) -> None:
        """List the columns in the order of `importance`, and enable the applicable actions."""
        previous_importance, self._importance = self._importance, importance
        if previous_importance is not importance:
            if (
                previous_importance is None
                or previous_importance.predictions is not importance.predictions
            ):
                self.job.cancel_task()
                self.result_notice.set_message("")
            self._populate_list(
                importance.get_top_columns(len(project.dataset.features)), self.get_checked_names()
            )
        disabled_reason = ""
        if not can_refit(project.result):
            disabled_reason = _("An edited tree was shaped by hand, so it cannot be trained again.")
        elif importance.predictions.subset is DataSubset.TEST:
            disabled_reason = _(
                "Columns are never chosen on the final test. Switch to validation rows."
            )
        self._disabled_reason_label.setText(disabled_reason)
        self._disabled_reason_label.setVisible(bool(disabled_reason))
        self.top_k_field.setMaximum(max(1, self.column_list.count() - 1))
        self._update_buttons()

    def get_checked_names(self) -> list[str]:
        """Return the names of the checked columns, in list order."""
        items = map(self.column_list.item, range(self.column_list.count()))
        return [
            item.data(_NAME_ROLE) for item in items if item.checkState() is Qt.CheckState.Checked
        ]

    def set_checked_names(self, names: Collection[str]) -> None:
        """Check exactly the columns in `names` and scroll to the last of them."""
        with QSignalBlocker(self.column_list):
            for item in map(self.column_list.item, range(self.column_list.count())):
                is_checked = item.data(_NAME_ROLE) in names
                item.setCheckState(Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked)
                if is_checked:
                    self.column_list.scrollToItem(item)
        self._update_buttons()

    def _populate_list(self, names: list[str], checked_names: list[str]) -> None:
        self.column_list.clear()
        for name in names:
            item = QListWidgetItem(" ".join(name.split()))
            item.setData(_NAME_ROLE, name)
            item.setToolTip(format_tooltip(name))
            self.column_list.addItem(item)
        self.set_checked_names([name for name in checked_names if name in names] or names[:1])

    def _update_buttons(self) -> None:
        checked_count, can_retrain = (
            len(self.get_checked_names()),
            not self._disabled_reason_label.text(),
        )
        is_proper_subset = 0 < checked_count < self.column_list.count()
        self.group_button.setEnabled(checked_count > 1)
        for button in (self.drop_button, self.keep_button):
            button.setEnabled(can_retrain and is_proper_subset)
        for control in (self.keep_top_button, self.top_k_field):
            control.setEnabled(can_retrain and self.column_list.count() > 1)

    def _retrain_top_k(self) -> None:
        assert self._importance
        names = self._importance.get_top_columns(int(self.top_k_field.value()))
        self.set_checked_names(names)
        self._start_retraining(names, True, self._importance)

    def _start_retraining(
        self, names: list[str], keep: bool, ranking: PermutationImportance | None = None
    ) -> None:
        assert self._importance
        project, metric = self._store.project, self._importance.metric
        self.result_notice.set_message("")
        self.job.start_task(
            partial(
                evaluate_column_subset,
                project.required_run,
                project.result,
                names,
                keep,
                metric,
                project.policy,
                ranking=ranking,
            ),
            self._show_result,
        )

    def _show_result(self, result: DropColumnResult) -> None:
        self.result_notice.set_message(result.describe_result())
