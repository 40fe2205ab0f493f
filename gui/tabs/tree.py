"""The Tree tab: explore a tree, inspect its splits, edit it and present it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu

from core.evaluation.predictions import PredictionSet
from core.formatting import format_count
from core.i18n import _, pgettext
from core.inspection.annotated_tree import AnnotatedTree, count_member_trees
from core.inspection.tree_text import describe_provenance, format_tree_headline
from core.progress import Progress
from core.project.project import Project
from core.project.tree_operations import (
    build_project_tree,
    find_trained_tree,
    get_node_split_config,
)
from core.training.results import EDITED, ModelResult
from gui.base_page import ResultTab
from gui.page_requests import PageRequest, ShowNodeRequest
from gui.project_store import ProjectStore
from gui.tree.controller import TreeController
from gui.tree.inspector import NodeInspector
from gui.tree.layout import ExpansionState
from gui.tree.toolbar import TreeToolbar
from gui.tree.workspace import TreeWorkspace
from gui.widgets.controls import MenuButton, NumberField
from gui.widgets.exportable_figure import ImageSource
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, add_items, make_row, wrap_layout
from gui.widgets.notices import NoticeActions


class TreeTab(ResultTab[AnnotatedTree]):
    """Shows the selected model's tree, its surrogate tree or one member of its ensemble."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self._browsed_member: tuple[ModelResult, int] | None = None
        self._tree_key: tuple[object, ...] = ()
        self.controller = TreeController(self, store)
        self.canvas = self.controller.canvas
        self.node_inspector = NodeInspector(self.inspector, self.controller)
        self.workspace = TreeWorkspace(self, self.controller, self.node_inspector.candidates_panel)
        self.edit_button = MenuButton(_("Reshape"), self.workspace.populate_edit_menu)
        self.classroom_button = MenuButton(_("Classroom"), self.workspace.populate_classroom_menu)
        self.member_field = NumberField(_("Tree number"), minimum=1)
        self.member_field.value_edited.connect(lambda number: self.select_member(int(number) - 1))
        self._member_row = wrap_layout(make_row(Label(_("Tree")), self.member_field))
        self.toolbar = TreeToolbar(
            self.controller, self.edit_button, self._member_row, self.classroom_button
        )
        add_items(self.workspace.footer_layout, self.toolbar.hint_label, STRETCH)
        self.main_card.body_layout.setContentsMargins(11, 11, 11, 8)
        self.main_card.add_items(self.toolbar)
        self._update_layout()
        self.workspace.layout_changed.connect(self._update_layout)
        self.controller.edit_prepared.connect(self.cache_result)
        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.canvas.customContextMenuRequested.connect(self._show_context_menu)
        self.workspace.add_shortcut(QKeySequence.StandardKey.Copy, self.toolbar.copy_image)
        for keys, callback in (
            (QKeySequence.StandardKey.Find, self.toolbar.search_edit.setFocus),
            (QKeySequence.StandardKey.Print, self.toolbar.print_tree),
            ("F5", self.workspace.start_presentation),
        ):
            QShortcut(QKeySequence(keys), self.toolbar).activated.connect(callback)

    def _update_layout(self) -> None:
        if not self.workspace.presentation and self.workspace.parent() is not self.main_card:
            self.main_card.add_items(self.workspace, stretch=1)
            self.cards_layout.addWidget(self.workspace.side_card)
            self.workspace.side_card.setVisible(self.workspace.active_tool is not None)
        self.inspector.setVisible(self.workspace.active_tool is None)

    def get_predictions(self, project: Project) -> PredictionSet:
        return project.final_model_predictions

    def get_cache_key(self, project: Project) -> tuple[object, ...]:
        return (
            project.final_model_predictions,
            project.decision_rule,
            project.is_test_open,
            self._get_member_index(project),
        )

    def _get_member_index(self, project: Project) -> int | None:
        browsed_member = self._browsed_member
        return browsed_member[1] if browsed_member and browsed_member[0] is project.result else None

    def compute_result(self, project: Project, progress: Progress) -> AnnotatedTree:
        return build_project_tree(
            project, self._get_member_index(project), progress
        ).precompute_statistics()

    def display_result(self, project: Project, annotated_tree: AnnotatedTree) -> None:
        # An edit, or undoing one, preserves the expansion state.
        tree_key = (project.required_run.baseline, project.result.name, annotated_tree.member_index)
        if self._tree_key[:1] != tree_key[:1] or (
            tree_key != self._tree_key and tree_key[1] != EDITED
        ):
            self._tree_key = tree_key
            self._reset_view(project, annotated_tree)
        self.headline.setText(format_tree_headline(annotated_tree))
        self.notice.set_message(
            describe_provenance(annotated_tree),
            "note",
            self._get_tree_actions(project, annotated_tree),
        )
        is_member = annotated_tree.member_index is not None
        self.edit_button.setVisible(not is_member)
        self._member_row.setVisible(is_member)
        if annotated_tree.member_index is not None:
            self.member_field.setMaximum(count_member_trees(project.result.model))
            self.member_field.set_value(annotated_tree.member_index + 1)
        self.canvas.set_tree(annotated_tree)
        self.toolbar.update_controls()
        self.controller.view_changed.emit()

    def _reset_view(self, project: Project, annotated_tree: AnnotatedTree) -> None:
        """Reset the expansion state, expand the path to the headline node and select its parent."""
        node_path = annotated_tree.get_node_path(annotated_tree.headline_node)
        self.canvas.expansion, self.canvas.selected_path = ExpansionState(), node_path[:-1]
        self.canvas.expansion.expand_path(node_path)
        self.canvas.viewport.is_auto_fit, self.canvas.viewport.is_full_fit = True, False
        self.controller.split_config, self.controller.base_result = (
            get_node_split_config(project),
            find_trained_tree(project),
        )

    def _get_tree_actions(self, project: Project, annotated_tree: AnnotatedTree) -> NoticeActions:
        if annotated_tree.member_index is not None:
            last_index = count_member_trees(project.result.model) - 1
            neighbors = (
                (pgettext("tree", "Previous"), annotated_tree.member_index - 1),
                (pgettext("tree", "Next"), annotated_tree.member_index + 1),
            )
            neighbor_actions = [
                (name, partial(self.select_member, index))
                for name, index in neighbors
                if 0 <= index <= last_index
            ]
            return [
                *neighbor_actions,
                (_("Back to the stand-in"), partial(self.select_member, None)),
            ]
        actions: list[tuple[str, Callable[[], object]]] = []
        if tree_count := count_member_trees(project.result.model):
            actions.append(
                (
                    _("Browse its {n} trees").format(n=format_count(tree_count)),
                    partial(self.select_member, 0),
                )
            )
        if (base_result := self.controller.base_result) and base_result is not project.result:
            text = _("Show “{model}”").format(model=base_result.get_title())
            actions.append((text, lambda: self.store.select_result(base_result.name)))
        return actions

    def select_member(self, member_index: int | None) -> None:
        """Show the ensemble's tree at `member_index`, or the default tree if it is None."""
        self._browsed_member = (
            None if member_index is None else (self.store.project.result, member_index)
        )
        self.refresh_view()

    def handle_request(self, request: PageRequest) -> None:
        assert isinstance(request, ShowNodeRequest)
        self.show_node(request.node_index)

    def show_node(self, node: int = 0) -> None:
        """Select `node` of the model's tree or surrogate tree, leaving any ensemble member view."""
        if self.controller.annotated_tree.member_index is not None:
            self.select_member(None)
            self.request_navigation(ShowNodeRequest(node))
            return
        self.canvas.select_node(node)
        self.canvas.setFocus()

    def get_figures(self) -> list[ImageSource]:
        return [self.toolbar.make_figure()]

    def _show_context_menu(self, position: QPoint) -> None:
        menu = QMenu(self.canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.workspace.populate_edit_menu(menu)
        menu.addSeparator()
        self.toolbar.populate_view_menu(menu.addMenu(_("Show")))
        menu.addAction(_("Show this group's rows"), self.node_inspector.show_node_rows)
        menu.addSeparator()
        self.toolbar.populate_export_menu(menu)
        menu.popup(self.canvas.mapToGlobal(position))
