"""State shared by the parts of the Tree tab: the canvas, the split configuration and the edits."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu

from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree, NodePath
from core.models.tree.builder import MAX_TREE_DEPTH
from core.models.tree.editor import TreeEditor
from core.models.tree.ensemble import TreeEnsemble
from core.models.tree.splitter import NodeSplit, NodeSplitConfig
from core.progress import Progress
from core.project.project import Project
from core.project.tree_edit_operations import apply_tree_edit, get_read_only_reason
from core.project.tree_operations import build_project_tree
from core.training.results import EDITED, ModelResult
from gui.jobs import Job
from gui.project_store import ProjectStore
from gui.tree.canvas import TreeCanvas
from gui.tree.layout import ALL_LEVELS, ExpansionState

TreeEditFunction = Callable[[TreeEditor, Progress], TreeEnsemble]


class TreeController(QObject):
    """Owns the tree canvas and applies tree edits to the project in a background job."""

    view_changed = Signal()
    """Emitted when the displayed tree, the selected node or `split_config` changes."""
    edit_prepared = Signal(object, object)
    """Emitted with the edited project and its tree, just before the store receives the project."""

    def __init__(self, parent: QObject, store: ProjectStore) -> None:
        super().__init__(parent)
        self.store = store
        self.canvas = TreeCanvas()
        self.split_config = NodeSplitConfig()
        self.base_result: ModelResult | None = None
        """The trained tree result on which the edits and the pruning sliders are based."""
        self.edit_descriptions: set[str] = set()
        self.job = Job(self)
        self.canvas.node_selected.connect(self.view_changed)

    @property
    def annotated_tree(self) -> AnnotatedTree:
        return self.canvas.annotated_tree

    @property
    def selected_node(self) -> int:
        return self.canvas.selected_node

    @property
    def is_editable(self) -> bool:
        return not get_read_only_reason(self.annotated_tree)

    def set_split_config(self, split_config: NodeSplitConfig) -> None:
        """Set `split_config` and emit `view_changed`."""
        self.split_config = split_config
        self.view_changed.emit()

    def replace_split(self, node_split: NodeSplit) -> None:
        """Replace the split of the selected node with `node_split`."""
        node = self.selected_node
        self._apply_edit(
            _("Use another question"),
            lambda editor, _progress: editor.replace_split(node, node_split),
        )

    def adjust_split(self, node_split: NodeSplit) -> None:
        """Change the selected node's threshold or category grouping to that of `node_split`."""
        node = self.selected_node
        description = (
            _("Move a cut") if node_split.lookup_table is None else _("Regroup categories")
        )
        self._apply_edit(
            description, lambda editor, _progress: editor.adjust_split(node, node_split)
        )

    def prune_node(self) -> None:
        """Turn the selected node into a leaf."""
        node = self.selected_node
        if self.annotated_tree.get_children(node):
            self._apply_edit(_("Prune a branch"), lambda editor, _progress: editor.prune_node(node))

    def grow_level(self) -> None:
        """Grow the selected node by one level."""
        self._grow_subtree(_("Grow one level"), 1)

    def grow_branch(self) -> None:
        """Grow the selected node by up to `MAX_TREE_DEPTH` levels."""
        self._grow_subtree(_("Grow a whole branch"), MAX_TREE_DEPTH)

    def _grow_subtree(self, description: str, level_count: int) -> None:
        node = self.selected_node
        self._apply_edit(
            description, lambda editor, progress: editor.grow_subtree(node, level_count, progress)
        )

    def populate_grow_menu(self, menu: QMenu) -> None:
        """Add the grow actions to `menu`."""
        menu.addAction(_("Grow one level") + "\tG", self.grow_level)
        menu.addAction(_("Grow a whole branch") + "\tShift+G", self.grow_branch)

    def reset_to_root(self) -> None:
        """Prune the tree to its root node."""
        self._apply_edit(
            _("Start from a bare root"),
            lambda editor, _progress: editor.prune_node(0),
            replaces_tree=True,
        )

    def split_next_leaf(self) -> None:
        """Split the first splittable leaf and select it."""
        annotated_tree, split_leaves = self.annotated_tree, list[int]()

        def grow_next_leaf(editor: TreeEditor, progress: Progress) -> TreeEnsemble:
            split_leaves.append(editor.find_next_splittable_leaf(progress))
            return editor.grow_subtree(split_leaves[0], 1, progress)

        self._apply_edit(
            _("Ask the next question"),
            grow_next_leaf,
            get_selected_path=lambda: annotated_tree.get_node_path(split_leaves[0]),
        )

    def replace_tree(self, description: str, make_tree: Callable[[], TreeEnsemble]) -> None:
        """Replace the tree with the result of `make_tree`.

        Consecutive replacements, as from a slider, are merged into one undo entry.
        """
        self._apply_edit(
            description,
            lambda editor, _progress: editor.refit_node_values(make_tree()),
            replaces_tree=True,
            merge=True,
        )

    def _apply_edit(
        self,
        description: str,
        edit: TreeEditFunction,
        replaces_tree: bool = False,
        merge: bool = False,
        get_selected_path: Callable[[], NodePath] | None = None,
    ) -> None:
        """Run `edit` in the background and store the edited project.

        The edit is discarded if the project's run or result changes in the meantime.
        """
        original_project, annotated_tree, split_config, selected_path = (
            self.store.project,
            self.annotated_tree,
            self.split_config,
            self.canvas.selected_path,
        )
        if annotated_tree.result is not original_project.result:
            return

        def compute_edit(progress: Progress) -> tuple[Project, AnnotatedTree]:
            edited_project = apply_tree_edit(
                original_project,
                annotated_tree,
                split_config,
                lambda editor: edit(editor, progress),
            )
            return edited_project, build_project_tree(edited_project).precompute_statistics()

        def on_edited(edit_result: tuple[Project, AnnotatedTree]) -> None:
            current_project, (edited_project, edited_tree) = self.store.project, edit_result
            if (
                current_project.run is not original_project.run
                or current_project.result is not original_project.result
            ):
                return
            if replaces_tree:
                self.canvas.expansion, self.canvas.selected_path = ExpansionState(ALL_LEVELS), ()
                self.canvas.viewport.fit_to_view(is_full_fit=True)
            else:
                self.canvas.selected_path = (
                    get_selected_path() if get_selected_path else selected_path
                )
                self.canvas.expansion.overrides[self.canvas.selected_path] = True
            self.edit_descriptions.add(description)
            self.edit_prepared.emit(edited_project, edited_tree)
            updated_project = (
                edited_project
                if current_project is original_project
                else current_project.with_results_from(edited_project)
            )
            self.store.set_project(updated_project, description, merge)
            if original_project.result.name != EDITED and original_project.required_run.find_result(
                EDITED
            ):
                message = _("This takes the place of the earlier edited tree.")
                self.store.show_notification(message, "note", [(_("Undo"), self.store.undo_change)])

        self.job.start_task(compute_edit, on_edited)
