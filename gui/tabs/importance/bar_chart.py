"""A bar chart of column importance, with impurity importance aligned next to it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal

from core.formatting import format_percent
from core.i18n import _
from gui import theme
from gui.widgets.bar_list import BarItem, BarList
from gui.widgets.exportable_figure import ExportableFigure
from gui.widgets.layout import make_row


class ImportanceBarChart(ExportableFigure):
    """Two `BarList` widgets with aligned rows and a shared selection."""

    bar_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__(_("Importance of each column"))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.importance_bars = BarList(self.accessibleName(), ("", ""))
        self.impurity_bars = BarList(_("Impurity importance"), ("", _("Share of impurity")))
        self.impurity_bars.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        row_layout = make_row(spacing=0)
        for bar_list, stretch in ((self.importance_bars, 5), (self.impurity_bars, 2)):
            bar_list.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
            bar_list.bar_selected.connect(self._select_bar)
            row_layout.addWidget(bar_list, stretch)
        self.setLayout(row_layout)

    def set_bars(
        self,
        name: str,
        headers: tuple[str, str],
        bars: Sequence[BarItem],
        impurity_fractions: Sequence[float] = (),
    ) -> None:
        """Display `bars` and one of `impurity_fractions` per bar, hidden if there are none."""
        for widget in (self, self.importance_bars):
            widget.setAccessibleName(name)
        self.importance_bars.headers = headers
        self.importance_bars.set_bars(bars)
        self.impurity_bars.set_bars(
            BarItem(
                "",
                fraction,
                format_percent(fraction),
                theme.get_colors().negative,
                tooltip=f"{bar.name}: {format_percent(fraction)}",
            )
            for bar, fraction in zip(bars, impurity_fractions, strict=False)
        )
        self.impurity_bars.setVisible(bool(self.impurity_bars.bars))

    def get_data(self) -> Sequence[Sequence[object]]:
        """Return the importance data, with an impurity column if that is displayed."""
        if not self.impurity_bars.bars:
            return self.importance_bars.get_data()
        row_pairs = zip(self.importance_bars.get_data(), self.impurity_bars.get_data(), strict=True)
        return [(*importance_row, impurity_row[1]) for importance_row, impurity_row in row_pairs]

    def _select_bar(self, index: int) -> None:
        for bar_list in (self.importance_bars, self.impurity_bars):
            bar_list.set_bars(bar_list.bars, index)
        self.bar_selected.emit(index)
