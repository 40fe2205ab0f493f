"""The results page: the model and data subset selectors, and the result tabs."""

from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtGui import QFontMetrics, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar, QWidget

from core import glossary
from core.evaluation.text import describe_decision_rule
from core.formatting import format_count
from core.i18n import _
from core.project.project import Project
from gui import page_registry, theme
from gui.base_page import ResultTab
from gui.page_requests import PageRequest
from gui.project_store import ProjectStore
from gui.widgets import dialogs
from gui.widgets.controls import Button, ComboBox, MenuButton, SegmentedControl
from gui.widgets.labels import ElidedLabel
from gui.widgets.layout import STRETCH, add_items, make_column, make_frame, make_row
from gui.widgets.notices import Notice


class _ResultTabBar(QTabBar):
    def tabSizeHint(self, index: int) -> QSize:
        """Return the size for the bold title, so that selecting a tab does not move the others."""
        text_width = QFontMetrics(theme.make_font("heading")).horizontalAdvance(self.tabText(index))
        return QSize(text_width + 24, super().tabSizeHint(index).height())


class ResultsPage(QWidget):
    """The last wizard page: a toolbar above the result tabs."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self.setAccessibleName(page_registry.get_page_title("results"))
        self.store = store
        self.tabs: dict[str, ResultTab[Any]] = {}
        self.model_combo = ComboBox(_("Model"), caption=_("Model: {choice}"))
        self.model_combo.value_selected.connect(store.select_result)
        self.subset_label = ElidedLabel(color_role="muted")
        self.subset_selector = SegmentedControl(
            _("Rows to show"),
            [
                (False, _("Validation"), glossary.get_definition("validation")),
                (True, _("Final test"), glossary.get_definition("test")),
            ],
        )
        self.subset_selector.value_selected.connect(store.show_test_rows)
        self.open_test_button = Button(
            _("Open final test…"), self._open_test_set, tooltip=glossary.get_definition("test")
        )
        self.refit_button = Button(
            _("Refit…"), self._refit_model, tooltip=_("Train this model again on all rows.")
        )
        self.predict_button = Button(_("Score a file"), self._predict_file)
        self.export_button = MenuButton(_("Export"), self._populate_export_menu, "primary")
        self.tab_bar = _ResultTabBar(expanding=False)
        self.tab_bar.setAccessibleName(_("Results"))
        for key in page_registry.TAB_LOADERS:
            self.tab_bar.addTab(page_registry.get_page_title(key))
        self._update_tab_visibility()
        self.tab_bar.currentChanged.connect(self._show_current_tab)
        store.project_changed.connect(self._update_tab_visibility)
        self.stale_notice = Notice()
        self._stack = QStackedWidget()
        self._build_layout()
        standard_key = QKeySequence.StandardKey
        for sequence, offset in ((standard_key.NextChild, 1), (standard_key.PreviousChild, -1)):
            QShortcut(sequence, self).activated.connect(
                lambda offset=offset: self._cycle_tab(offset)
            )
        store.project_changed.connect(self._update_toolbar)

    def _build_layout(self) -> None:
        toolbar_layout = make_row(self.model_combo, 6)
        toolbar_layout.addWidget(self.subset_label, 1)
        add_items(
            toolbar_layout,
            self.subset_selector,
            self.refit_button,
            self.open_test_button,
            self.predict_button,
            self.export_button,
        )
        toolbar_layout.setContentsMargins(20, 10, theme.PADDING, 0)
        tab_bar_layout = make_row(self.tab_bar, STRETCH)
        tab_bar_layout.setContentsMargins(20, 0, theme.PADDING, 0)
        self.stale_notice.layout().setContentsMargins(20, 5, theme.PADDING, 5)  # type: ignore[union-attr]
        self.stale_notice.setStyleSheet("border-radius: 0")
        body_layout = make_column(
            make_frame("top", make_column(toolbar_layout, tab_bar_layout, spacing=4)),
            self.stale_notice,
            spacing=0,
        )
        body_layout.addWidget(self._stack, 1)
        self.setLayout(body_layout)

    @property
    def current_key(self) -> str:
        return list(page_registry.TAB_LOADERS)[self.tab_bar.currentIndex()]

    @property
    def current_tab(self) -> ResultTab[Any]:
        """The selected tab, created on first access."""
        if self.current_key not in self.tabs:
            self.tabs[self.current_key] = page_registry.create_tab(self.current_key, self.store)
            self.tabs[self.current_key].predictions_changed.connect(self._update_toolbar)
            self._stack.addWidget(self.tabs[self.current_key])
        return self.tabs[self.current_key]

    def navigate_to(self, key: str, request: PageRequest | None) -> None:
        """Select the tab `key` and pass it `request`. Do nothing if that tab is hidden."""
        index = list(page_registry.TAB_LOADERS).index(key)
        if not self.tab_bar.isTabVisible(index):
            return
        self.tab_bar.setCurrentIndex(index)
        self.current_tab.request_navigation(request)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_current_tab()

    def _cycle_tab(self, offset: int) -> None:
        indices = [
            index for index in range(self.tab_bar.count()) if self.tab_bar.isTabVisible(index)
        ]
        position = indices.index(self.tab_bar.currentIndex())
        self.tab_bar.setCurrentIndex(indices[(position + offset) % len(indices)])

    def _update_tab_visibility(self) -> None:
        """Show the tabs of the project's task. If the current tab is not one, select the first."""
        if not self.store.is_trained:
            return
        all_keys, task_keys = list(page_registry.TAB_LOADERS), self.store.project.task.tab_keys
        # Select first: otherwise Qt selects an adjacent tab, which may not apply either.
        if self.current_key not in task_keys:
            self.tab_bar.setCurrentIndex(all_keys.index(task_keys[0]))
        for index, key in enumerate(all_keys):
            self.tab_bar.setTabVisible(index, key in task_keys)

    def _show_current_tab(self) -> None:
        if self.isVisible():
            self._stack.setCurrentWidget(self.current_tab)
            self.current_tab.show()
            self._update_toolbar()

    def _update_toolbar(self) -> None:
        if not self.isVisible() or not self.store.is_trained:
            return
        project = self.store.project
        model_options = [
            (result.name, result.get_title()) for result in project.required_run.results
        ]
        self.model_combo.set_options(model_options, project.result.name)
        self.subset_label.setText(self._describe_predictions(project))
        has_test_rows = len(project.result.test_indices) > 0
        self.open_test_button.setVisible(project.has_test_set and not project.is_test_open)
        self.subset_selector.setVisible(project.is_test_open and has_test_rows)
        self.subset_selector.set_value(project.is_test_selected)
        self.refit_button.setVisible(project.can_refit)
        self.stale_notice.set_message(
            _("These results are out of date: a choice has changed since they were trained.")
            if project.is_stale
            else "",
            "warning",
            [(_("Go to training"), lambda: self.store.navigate_to("train"))]
            if project.recipe
            else [],
        )

    def _describe_predictions(self, project: Project) -> str:
        rule_text = describe_decision_rule(project.dataset, project.decision_rule)
        predictions = self.current_tab.get_predictions(project)
        return f"{predictions.get_title()}  ·  {rule_text}" if predictions else ""

    def _open_test_set(self) -> None:
        project = self.store.project
        question = _(
            "The {rows} locked rows give one fair score, because no choice has been based on them. "
            "Settle on a model and a threshold first: whatever you change after looking is marked "
            "as tuned on the final test.\n\nOpening it is recorded and cannot be undone."
        ).format(rows=format_count(len(project.required_run.split.test_indices)))
        if (
            dialogs.prompt_choice(self, _("Open final test"), question, [_("Open final test")])
            is not None
        ):
            self.store.run_task(
                _("Scoring the locked rows…"), project.open_test_set, self._on_test_set_opened
            )

    def _on_test_set_opened(self, opened_project: Project) -> None:
        # The project may have changed during the task, so only the test set accesses are merged.
        if self.store.project.training_table is not opened_project.training_table:
            return
        self.store.set_project(self.store.project.with_test_accesses_from(opened_project))
        if self.store.project.can_refit:
            text = _("The final test is open. The model can now learn from these rows too.")
            self.store.show_notification(
                text, "note", [(_("Refit on all rows…"), self._refit_model)]
            )

    def _refit_model(self) -> None:
        project = self.store.project
        if not project.can_refit:
            return
        question = _(
            "“{model}” will be trained again with the same settings on all {rows} rows, and added "
            "to the list of models. More rows usually help a little. No rows are then left to test "
            "it on, so quote the final test of the present model."
        ).format(model=project.result.get_title(), rows=format_count(len(project.dataset.y)))

        def on_refitted(refitted_project: Project) -> None:
            if self.store.project.run is project.run:
                merged_project = self.store.project.with_results_from(
                    refitted_project
                ).with_test_selected(False)
                self.store.set_project(merged_project, _("Refit on all rows"))
                self.store.show_notification(
                    _("“{model}” is ready.").format(model=refitted_project.result.get_title())
                )

        if dialogs.prompt_choice(self, _("Refit on all rows"), question, [_("Refit")]) is not None:
            self.store.run_task(_("Training on all rows…"), project.refit_on_all_rows, on_refitted)

    def _predict_file(self) -> None:
        from gui import prediction_window

        prediction_window.predict_file(self.window(), self.store)

    def _populate_export_menu(self, menu: QMenu) -> None:
        from gui import export_menu

        export_menu.populate_export_menu(menu, self.window(), self.store)
