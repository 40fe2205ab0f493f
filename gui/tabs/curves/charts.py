"""Plotting of each evaluation curve type for one or more models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.evaluation.confusion_counts import compute_confusion_counts
from core.evaluation.curves import CurveType, EvaluationCurves
from core.evaluation.decision_rule import DecisionRule, format_threshold
from core.formatting import format_count, format_fixed, format_percent
from core.i18n import _
from gui import theme
from gui.widgets.chart import Chart


@dataclass(frozen=True)
class ModelCurves:
    """One model's evaluation curves and decision rule."""

    name: str
    title: str
    curves: EvaluationCurves
    decision_rule: DecisionRule


def get_curve_title(curve_type: CurveType) -> str:
    """Return the translated chart title of `curve_type`."""
    return {
        CurveType.ROC: _("Cases found against false alarms (ROC)"),
        CurveType.PRECISION_RECALL: _("Right flags against cases found (precision–recall)"),
        CurveType.GAIN: _("Cases in the likeliest rows (cumulative gain)"),
        CurveType.LIFT: _("How much better than at random (lift)"),
        CurveType.KS: _("How far apart the classes lie (KS)"),
        CurveType.CALIBRATION: _("Do the chances come true? (calibration)"),
    }[curve_type]


def draw_curves(
    chart: Chart,
    curve_type: CurveType,
    models: Sequence[ModelCurves],
    colors: Sequence[str],
    top_k: int,
) -> None:
    """Replace the contents of `chart` with the `curve_type` curve of each model.

    `models[0]` is the selected model, and `colors` has one entry per model. `top_k` is the row
    count marked on gain and lift curves.
    """
    chart.clear_plot()
    chart.set_title(get_curve_title(curve_type))
    selected_model = models[0]
    _draw_axes(chart, curve_type, [model.curves for model in models])
    is_single_model = len(models) == 1
    for model, color in reversed(list(zip(models, colors, strict=True))):
        x, y = model.curves.get_curve_points(curve_type)
        name = (
            _("Gap between the two")
            if is_single_model and curve_type is CurveType.KS
            else model.title
        )
        chart.add_line(x, y, color, name, 2.2 if model is selected_model else 1.4)
        if curve_type is CurveType.CALIBRATION:
            chart.add_points(x, y, color, size=9)
    if curve_type is CurveType.CALIBRATION:
        calibration = selected_model.curves.calibration_curve
        low, high = calibration.confidence_intervals.T
        chart.add_band(calibration.mean_probabilities, low, high, colors[0])
    if curve_type is CurveType.KS and is_single_model:
        thresholds, true_positive_rates, false_positive_rates = (
            selected_model.curves.compute_ks_steps()
        )
        class_name = selected_model.curves.predictions.dataset.classes[
            selected_model.curves.positive_class
        ]
        positive_label = _("“{label}” flagged").format(label=class_name)
        chart.add_line(thresholds, true_positive_rates, theme.get_colors().positive, positive_label)
        chart.add_line(
            thresholds, false_positive_rates, theme.get_colors().negative, _("The rest flagged")
        )
        x, gaps = selected_model.curves.get_curve_points(curve_type)
        chart.add_points(x[np.abs(gaps).argmax()], gaps[np.abs(gaps).argmax()], colors[0], size=11)
    if curve_type in (CurveType.GAIN, CurveType.LIFT):
        chart.add_reference_line(
            x=top_k / selected_model.curves.row_count,
            label=_("Top {rows}").format(rows=format_count(top_k)),
        )
    _draw_operating_point(chart, curve_type, selected_model, colors[0])


def _draw_axes(chart: Chart, curve_type: CurveType, models: Sequence[EvaluationCurves]) -> None:
    recall_title, flagged_title = _("Cases found (recall)"), _("Rows flagged, likeliest first")
    x_title, y_title = {
        CurveType.ROC: (_("Other rows flagged (false alarm rate)"), recall_title),
        CurveType.PRECISION_RECALL: (recall_title, _("Flags that are right (precision)")),
        CurveType.GAIN: (flagged_title, recall_title),
        CurveType.LIFT: (flagged_title, _("Times as common as in all rows (lift)")),
        CurveType.KS: (_("Threshold"), _("Share flagged")),
        CurveType.CALIBRATION: (_("Predicted chance"), _("Actual rate, with its 95% CI")),
    }[curve_type]
    prevalence, muted_color, axis_max = models[0].prevalence, theme.get_colors().muted, 1.0
    if curve_type is CurveType.CALIBRATION:
        calibration_curves = [curves.calibration_curve for curves in models]
        axis_max = min(
            1.0,
            1.08
            * max(
                max(curve.mean_probabilities.max(), curve.confidence_intervals.max())
                for curve in calibration_curves
            ),
        )
    chart.set_x_axis(x_title, format_percent, (0, axis_max))
    if curve_type is CurveType.LIFT:
        y_max = max(float(np.max(curves.get_curve_points(curve_type)[1])) for curves in models)
        chart.set_y_axis(y_title, lambda lift: format_fixed(lift, 1), (-0.02 * y_max, y_max * 1.06))
    else:
        y_min = min(float(curves.get_curve_points(curve_type)[1].min()) for curves in models)
        chart.set_y_axis(
            y_title, format_percent, (min(y_min, 0) - 0.02 * axis_max, axis_max * 1.02)
        )
    if curve_type in (CurveType.LIFT, CurveType.PRECISION_RECALL):
        chart.add_reference_line(
            y=1 if curve_type is CurveType.LIFT else prevalence, label=_("At random")
        )
    elif curve_type is not CurveType.KS:
        chart.add_line((0, 1), (0, 1), muted_color, width=1, dashed=True)
        label = (
            _("Chances that come true") if curve_type is CurveType.CALIBRATION else _("At random")
        )
        chart.add_text(0.72 * axis_max, 0.72 * axis_max, label, anchor=(0, 0))
    if curve_type is CurveType.GAIN:
        chart.add_line(
            (0, prevalence, 1), (0, 1, 1), theme.get_colors().outline, width=1, dashed=True
        )


def _draw_operating_point(
    chart: Chart, curve_type: CurveType, model: ModelCurves, color: str
) -> None:
    threshold, text_color = model.decision_rule.threshold, theme.get_colors().text
    label = (
        _("The answers now given")
        if threshold is None
        else _("Threshold {threshold}").format(threshold=format_threshold(threshold))
    )
    if point := model.curves.get_operating_point(
        curve_type, compute_confusion_counts(model.curves.predictions, model.decision_rule)
    ):
        chart.add_points(*point, color, size=13)
        is_rising = curve_type in (CurveType.ROC, CurveType.GAIN)
        is_label_below = curve_type is not CurveType.LIFT and point[1] > (
            0.08 if is_rising else 0.95
        )
        x_anchor = 1.08 if point[0] > 0.8 else -0.08
        chart.add_text(*point, label, text_color, (x_anchor, -0.1 if is_label_below else 1.1))
    elif threshold is not None and curve_type in (CurveType.KS, CurveType.CALIBRATION):
        chart.add_reference_line(x=threshold, label=label, color=text_color, dashed=False)
