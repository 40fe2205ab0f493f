"""A panel that grows the tree one split at a time and shows each split's calculation."""

from PySide6.QtWidgets import QGridLayout, QWidget

from core.i18n import _
from core.inspection.split_calculation import format_competing_splits, format_split_calculation
from gui.tree.controller import TreeController
from gui.tree.split_candidates_panel import SplitCandidatesPanel
from gui.widgets.controls import Button
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import clear_layout, make_column, make_divider, make_row


class SplitCalculationPanel(QWidget):
    """Displays the calculation steps of the split candidate selected in `candidates_panel`."""

    def __init__(self, controller: TreeController, candidates_panel: SplitCandidatesPanel) -> None:
        super().__init__()
        self._controller, self._candidates_panel = controller, candidates_panel
        self.calculation_steps: list[tuple[str, str]] = []
        self.title_label = ElidedLabel(role="heading")
        self.reset_button = Button(_("Start from a bare root"), controller.reset_to_root)
        self.next_split_button = Button(
            _("Ask the next question"), controller.split_next_leaf, "primary", _("Or press N.")
        )
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        self._grid.setHorizontalSpacing(16)
        self._grid.setColumnStretch(1, 1)
        header_layout = make_row(self.reset_button, self.next_split_button)
        header_layout.insertWidget(0, self.title_label, 1)
        self.setLayout(make_column(make_divider(), header_layout, self._grid, spacing=6))
        candidates_panel.candidate_changed.connect(self.update_view)

    def update_view(self) -> None:
        """Rebuild the calculation steps, unless the panel is hidden or has no explanation yet."""
        explanation, candidate = (
            self._candidates_panel.explanation,
            self._candidates_panel.selected_candidate,
        )
        if self.isHidden() or explanation is None:
            return
        self.reset_button.setEnabled(
            self._controller.is_editable and bool(explanation.annotated_tree.get_children(0))
        )
        self.next_split_button.setEnabled(self._controller.is_editable)
        self.title_label.setText(
            _("The sums for {question}").format(question=candidate.label)
            if candidate
            else _("The sums")
        )
        self.calculation_steps = format_split_calculation(
            explanation, candidate.node_split if candidate else None
        )
        clear_layout(self._grid)
        comparison_rows = (
            [(_("Best of each column"), format_competing_splits(explanation))] if candidate else []
        )
        for row_index, (name, calculation) in enumerate(
            [*self.calculation_steps, *comparison_rows]
        ):
            role = "strong" if row_index == len(self.calculation_steps) - 1 else "body"
            labels = ElidedLabel(name, color_role="muted"), Label(calculation, role, wrap=True)
            for column_index, label in enumerate(labels):
                # Follow the title's font size, which presentation mode enlarges.
                font = label.font()
                font.setPixelSize(self.title_label.font().pixelSize() - 1)
                label.setFont(font)
                self._grid.addWidget(label, row_index, column_index)
            labels[0].setMaximumWidth(20 * self.title_label.font().pixelSize())
