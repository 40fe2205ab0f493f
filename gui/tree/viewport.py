"""The pan and zoom state of the tree canvas."""

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QTransform

_MIN_READABLE_ZOOM = 0.48
_MIN_AUTO_FIT_ZOOM = 0.72
"""Auto-fit does not zoom out further than this, and shows part of the tree instead."""
_MAX_ZOOM = 4.0
_MARGIN = 12


class TreeViewport:
    """Maps between scene coordinates and the pixel coordinates of a canvas of `size`."""

    def __init__(self) -> None:
        self.size = QSizeF(1, 1)
        self.zoom = 1.0
        self.max_fit_zoom = 1.1
        self.is_auto_fit = True
        """Whether the view is refitted when the tree or size changes. A pan or zoom clears it."""
        self.is_full_fit = False
        self._bounds, self._is_horizontal = QRectF(0, 0, 1, 1), False
        self._origin = QPointF()

    @property
    def is_readable(self) -> bool:
        return self.zoom >= _MIN_READABLE_ZOOM

    def set_bounds(self, bounds: QRectF, is_horizontal: bool) -> None:
        """Set the tree's bounding rectangle in scene coordinates, and its orientation."""
        self._bounds, self._is_horizontal = bounds, is_horizontal

    def _compute_fit_scales(self) -> tuple[float, float]:
        available_size = (self.size - QSizeF(2 * _MARGIN, 2 * _MARGIN)).expandedTo(QSizeF(1, 1))
        return (
            available_size.width() / self._bounds.width(),
            available_size.height() / self._bounds.height(),
        )

    def get_transform(self) -> QTransform:
        """Return the scene-to-screen transform.

        The scale of the depth axis has a lower bound, so that a wide tree does not become a thin
        strip at low zoom.
        """
        scales, depth_axis = [self.zoom, self.zoom], 0 if self._is_horizontal else 1
        scales[depth_axis] = max(
            self.zoom, min(_MIN_READABLE_ZOOM, self._compute_fit_scales()[depth_axis])
        )
        return QTransform(scales[0], 0, 0, scales[1], self._origin.x(), self._origin.y())

    def map_rect_to_scene(self, screen_rect: QRectF) -> QRectF:
        """Return `screen_rect` in scene coordinates."""
        return self.get_transform().inverted()[0].mapRect(screen_rect)

    def map_point_to_scene(self, screen_point: QPointF) -> QPointF:
        """Return `screen_point` in scene coordinates."""
        return self.get_transform().inverted()[0].map(screen_point)

    def fit_to_view(self, is_full_fit: bool = False) -> None:
        """Zoom and pan to fit the tree, and enable auto-fit.

        `is_full_fit` removes the lower limit `_MIN_AUTO_FIT_ZOOM` until the next pan or zoom.
        """
        self.is_auto_fit, self.is_full_fit = True, is_full_fit or self.is_full_fit
        self.zoom = min(*self._compute_fit_scales(), self.max_fit_zoom)
        if not self.is_full_fit:
            self.zoom = max(self.zoom, _MIN_AUTO_FIT_ZOOM)
        screen_size = self.get_transform().mapRect(self._bounds).size()
        margins = (self.size - screen_size) / 2
        self._origin = QPointF(margins.width(), margins.height())
        if self._is_horizontal:
            self._origin.setX(max(margins.width(), _MARGIN))
        else:
            self._origin.setY(max(margins.height() * 0.6, _MARGIN))

    def pan_by(self, offset: QPointF) -> None:
        """Move the tree by `offset` pixels and disable auto-fit."""
        self.is_auto_fit = self.is_full_fit = False
        self._origin += offset
        # Clamp the origin so that part of the tree remains visible.
        center = QRectF(QPointF(), self.size).center()
        screen_rect = (
            self.get_transform()
            .mapRect(self._bounds)
            .adjusted(-center.x() / 2, -center.y() / 2, center.x() / 2, center.y() / 2)
        )
        self._origin += center - QPointF(
            min(max(center.x(), screen_rect.left()), screen_rect.right()),
            min(max(center.y(), screen_rect.top()), screen_rect.bottom()),
        )

    def center_on(self, scene_point: QPointF) -> None:
        """Pan so that `scene_point` is at the center of the viewport."""
        self.pan_by(QRectF(QPointF(), self.size).center() - self.get_transform().map(scene_point))

    def zoom_by(self, factor: float, anchor: QPointF) -> None:
        """Multiply the zoom by `factor`, within its limits, about the screen point `anchor`."""
        scene_anchor = self.map_point_to_scene(anchor)
        self.zoom = min(
            max(self.zoom * factor, min(*self._compute_fit_scales(), _MIN_AUTO_FIT_ZOOM)), _MAX_ZOOM
        )
        self.pan_by(anchor - self.get_transform().map(scene_anchor))

    def ensure_visible(self, scene_rect: QRectF) -> None:
        """Pan by the smallest offset that makes `scene_rect` visible."""
        screen_rect = (
            self.get_transform().mapRect(scene_rect).adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)
        )
        self._origin += QPointF(
            max(-screen_rect.left(), 0) + min(self.size.width() - screen_rect.right(), 0),
            max(-screen_rect.top(), 0) + min(self.size.height() - screen_rect.bottom(), 0),
        )
