"""The inspector of the selected node: its conditions, split candidates and edit actions."""

from PySide6.QtWidgets import QScrollArea, QVBoxLayout

from core.formatting import format_count
from core.i18n import _, ngettext
from core.inspection.conditions import join_conditions
from core.inspection.tree_text import describe_leaf, describe_rate, format_node_conditions
from core.project.tree_edit_operations import get_read_only_reason
from gui import theme
from gui.tree.controller import TreeController
from gui.tree.split_candidates_panel import SplitCandidatesPanel
from gui.widgets.controls import Button, MenuButton
from gui.widgets.labels import Label, set_tooltip
from gui.widgets.layout import STRETCH, Card, make_column, make_divider, make_row
from gui.widgets.rows_window import show_rows_window


class NodeInspector:
    """Populates a page's inspector card. The buttons stay fixed below the scrolling content."""

    def __init__(self, card: Card, controller: TreeController) -> None:
        self._card, self._controller = card, controller
        self.conditions_label = Label(wrap=True)
        self.rate_label = Label(color_role="muted", wrap=True)
        self.candidates_panel = SplitCandidatesPanel(controller)
        self.apply_split_button = Button(_("Use this question"), self._apply_selected_split)
        self.prune_button = Button(_("Prune here"), controller.prune_node)
        self.grow_button = MenuButton(_("Grow"), controller.populate_grow_menu)
        self.show_rows_button = Button("", self.show_node_rows)
        card.body_layout.setSpacing(4)
        card.body_layout.setContentsMargins(theme.PADDING - 1, 10, theme.PADDING - 1, 0)
        card.add_heading(_("This group"))
        card.add_items(self.conditions_label, self.rate_label, 4, self.candidates_panel, STRETCH)
        bottom_row = make_row(self.grow_button)
        bottom_row.addWidget(self.show_rows_button, 1)
        button_layout = make_column(
            make_row(self.apply_split_button, self.prune_button), bottom_row, spacing=6
        )
        button_layout.setContentsMargins(theme.PADDING - 1, 8, theme.PADDING - 1, 12)
        card_layout = card.layout()
        assert isinstance(card_layout, QVBoxLayout)
        # A divider above the buttons indicates that the content scrolls.
        divider, scroll_area = make_divider(), card.findChild(QScrollArea)
        assert scroll_area
        divider.hide()
        scroll_area.verticalScrollBar().rangeChanged.connect(
            lambda _minimum, maximum: divider.setVisible(maximum > 0)
        )
        card_layout.setSpacing(0)
        card_layout.addWidget(divider)
        card_layout.addLayout(button_layout)
        controller.view_changed.connect(self._update_view)
        self.candidates_panel.candidate_changed.connect(self._update_apply_button)

    def _update_view(self) -> None:
        annotated_tree, node = self._controller.annotated_tree, self._controller.selected_node
        first_condition, *other_conditions = format_node_conditions(annotated_tree, node) or [
            _("All rows")
        ]
        self.conditions_label.setText(
            "\n".join(
                [
                    first_condition,
                    *(
                        _("and {condition}").format(condition=condition)
                        for condition in other_conditions
                    ),
                ]
            )
        )
        is_leaf, row_count = (
            not annotated_tree.get_children(node),
            int(annotated_tree.row_counts[node]),
        )
        self.rate_label.setText(
            "\n".join(
                [describe_rate(annotated_tree, node), describe_leaf(annotated_tree, node)][
                    : 1 + is_leaf
                ]
            )
        )
        self.show_rows_button.setText(
            ngettext("Show this {n} row", "Show these {n} rows", row_count).format(
                n=format_count(row_count)
            )
        )
        self.show_rows_button.setEnabled(row_count > 0)
        read_only_reason = get_read_only_reason(annotated_tree)
        self.prune_button.setEnabled(not read_only_reason and not is_leaf)
        self.grow_button.setEnabled(not read_only_reason)
        set_tooltip(self.prune_button, read_only_reason or _("Make this group a leaf (Delete)."))
        set_tooltip(self.grow_button, read_only_reason)
        set_tooltip(
            self.apply_split_button,
            read_only_reason or _("Pick another question from the list, then ask it here."),
        )
        self._update_apply_button()

    def _update_apply_button(self) -> None:
        candidate = self.candidates_panel.selected_candidate
        self.apply_split_button.setEnabled(
            bool(
                self._controller.is_editable
                and self.candidates_panel.is_current
                and candidate
                and not candidate.is_current
            )
        )

    def _apply_selected_split(self) -> None:
        if self.candidates_panel.selected_candidate and self.candidates_panel.is_current:
            self._controller.replace_split(self.candidates_panel.selected_candidate.node_split)
            self._controller.canvas.setFocus()

    def show_node_rows(self) -> None:
        """Open a window with the table rows that reach the selected node."""
        annotated_tree, node = self._controller.annotated_tree, self._controller.selected_node
        conditions = join_conditions(format_node_conditions(annotated_tree, node))
        title = f"{annotated_tree.predictions.get_title()}: {conditions}"
        row_indices = annotated_tree.dataset.table_row_indices[annotated_tree.get_node_rows(node)]
        source_tables = self._controller.store.project.source_tables
        show_rows_window(
            self._card,
            title,
            annotated_tree.dataset.table,
            row_indices,
            source_tables=source_tables,
        )
