"""A scatter plot of two features over the tree's decision regions."""

from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPen
from PySide6.QtWidgets import QGraphicsRectItem, QWidget

from core.i18n import _
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.decision_regions import (
    DecisionRegionMap,
    RegionBox,
    compute_decision_regions,
    find_plottable_features,
    rank_plottable_features,
)
from core.inspection.node_labels import describe_node
from core.inspection.source_columns import format_feature_value
from gui import theme
from gui.jobs import Job
from gui.tree.controller import TreeController
from gui.tree.renderer import get_class_colors
from gui.widgets.chart import Chart
from gui.widgets.controls import ComboBox
from gui.widgets.labels import Label
from gui.widgets.layout import make_column, make_row
from gui.widgets.notices import Notice


class DecisionRegionsPanel(QWidget):
    """Plots the rows and decision regions for two selectable features. A click selects a node."""

    def __init__(self, controller: TreeController) -> None:
        super().__init__()
        self._controller, self._colors = controller, theme.get_colors()
        self._features: object = None
        self.projection: DecisionRegionMap | None = None
        self.job = Job(self)
        self.notice = Notice(is_stacked=True)
        self.x_feature_combo = ComboBox(_("Column across"), caption=_("Across: {choice}"))
        self.y_feature_combo = ComboBox(_("Column up"), caption=_("Up: {choice}"))
        self.chart = Chart(_("Rows and regions"))
        note = _(
            "A region has the colour of its answer; a hatched one goes on to ask about other"
            " columns. Click one to select it."
        )
        body_layout = make_column(
            make_row(self.x_feature_combo, self.y_feature_combo),
            self.notice,
            Label(note, "small", "muted", wrap=True),
        )
        body_layout.insertWidget(2, self.chart, 1)
        self.setLayout(body_layout)
        for combo in (self.x_feature_combo, self.y_feature_combo):
            combo.value_selected.connect(lambda _feature_index: self.update_view())
        self.chart.clicked.connect(self._on_chart_clicked)
        self.chart.tooltip_provider = self._format_tooltip
        self.job.failed.connect(self.notice.show_error)

    def update_view(self) -> None:
        """Recompute the regions for the selected node and features in the background."""
        annotated_tree, node = self._controller.annotated_tree, self._controller.selected_node
        features = annotated_tree.dataset.features
        if features is not self._features:
            self._features = features
            options = [(index, features[index].name) for index in find_plottable_features(features)]
            ranked_indices = [*rank_plottable_features(annotated_tree, node), None, None]
            self.x_feature_combo.set_options(options, ranked_indices[0])
            self.y_feature_combo.set_options(options, ranked_indices[1])
        feature_indices = (self.x_feature_combo.get_value(), self.y_feature_combo.get_value())
        self.chart.setVisible(feature_indices[0] != feature_indices[1])
        if feature_indices[0] == feature_indices[1]:
            self.notice.set_message(
                _("This view needs two different columns, of numbers or of a few categories.")
            )
            return
        self.notice.set_message("")
        self.job.start_task(
            lambda _progress: compute_decision_regions(annotated_tree, node, feature_indices),
            partial(self._draw_regions, annotated_tree),
        )

    def _draw_regions(self, annotated_tree: AnnotatedTree, projection: DecisionRegionMap) -> None:
        self.projection, self._annotated_tree, chart = projection, annotated_tree, self.chart
        class_colors = get_class_colors(annotated_tree, self._colors)
        chart.clear_plot()
        for feature_index, axis_range, set_axis in zip(
            projection.feature_indices,
            projection.axis_ranges,
            (chart.set_x_axis, chart.set_y_axis),
            strict=True,
        ):
            feature = annotated_tree.dataset.features[feature_index]
            set_axis(
                feature.name, partial(format_feature_value, feature), axis_range, feature.labels
            )
        for region in projection.regions:
            style = Qt.BrushStyle.SolidPattern if region.is_leaf else Qt.BrushStyle.BDiagPattern
            brush = QBrush(
                theme.apply_opacity(
                    class_colors[annotated_tree.predicted_classes[region.node]],
                    0.2 if region.is_leaf else 0.45,
                ),
                style,
            )
            for box in region.boxes:
                self._draw_box(box, QPen(QColor(self._colors.outline), 1), brush)
        marker_size = (
            11 if len(projection.points) < 60 else 7 if len(projection.points) < 400 else 4
        )
        for class_index in annotated_tree.class_order[::-1]:
            is_class, (x, y) = projection.y_true == class_index, projection.points.T
            is_inside, is_outside = (
                is_class & projection.is_in_node,
                is_class & ~projection.is_in_node,
            )
            chart.add_points(
                x[is_outside], y[is_outside], class_colors[class_index], size=marker_size
            ).setOpacity(0.25)
            chart.add_points(
                x[is_inside],
                y[is_inside],
                class_colors[class_index],
                annotated_tree.dataset.classes[class_index],
                marker_size,
            )
        for box in projection.selected_boxes:
            self._draw_box(box, QPen(QColor(self._colors.accent), 2.5), QBrush())

    def _draw_box(self, box: RegionBox, pen: QPen, brush: QBrush) -> None:
        (left, right), (bottom, top) = box
        item = QGraphicsRectItem(QRectF(left, bottom, right - left, top - bottom))
        pen.setCosmetic(True)
        item.setPen(pen)
        item.setBrush(brush)
        self.chart.add_item(item, ignoreBounds=True)

    def _get_node_at(self, x: float, y: float) -> int | None:
        return (
            self.projection.find_node_at(x, y)
            if self.projection and self._annotated_tree is self._controller.annotated_tree
            else None
        )

    def _format_tooltip(self, x: float, y: float) -> str:
        node = self._get_node_at(x, y)
        return "" if node is None else describe_node(self._annotated_tree, node)

    def _on_chart_clicked(self, x: float, y: float) -> None:
        if (node := self._get_node_at(x, y)) is not None:
            self._controller.canvas.select_node(node)
