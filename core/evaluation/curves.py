"""ROC, precision–recall, gain, lift, KS and calibration, for one class against the rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.evaluation.confusion_counts import ConfusionCounts, format_class_label
from core.evaluation.decision_rule import format_threshold
from core.evaluation.fold_curves import (
    CurvePoints,
    compute_gain_line,
    compute_precision_recall_line,
    compute_rates_by_threshold,
    compute_roc_line,
)
from core.evaluation.metrics import compute_average_precision, compute_roc_auc
from core.evaluation.predictions import PredictionSet
from core.evaluation.score_intervals import compute_rate_interval
from core.evaluation.threshold_sweep import ThresholdSweep
from core.formatting import format_count, format_fixed, format_percent, format_points
from core.i18n import _

MAX_CALIBRATION_BINS = 10


class CurveType(StrEnum):
    ROC = "roc"
    PRECISION_RECALL = "precision-recall"
    GAIN = "gain"
    LIFT = "lift"
    KS = "ks"
    CALIBRATION = "calibration"


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """Mean predicted probability and observed rate in quantile bins, by ascending probability."""

    mean_probabilities: FloatArray
    positive_counts: IntArray
    row_counts: IntArray
    confidence_intervals: FloatArray
    """Shape (bins, 2): the 95% interval of each bin's observed rate."""

    @classmethod
    def from_predictions(
        cls, predictions: PredictionSet, positive_class: int
    ) -> "CalibrationCurve":
        """Return the curve of `positive_class`, with up to `MAX_CALIBRATION_BINS` bins."""
        probabilities, is_positive = (
            predictions.probabilities[:, positive_class],
            predictions.y_true == positive_class,
        )
        bin_count = int(np.clip(len(probabilities) // 15, 2, MAX_CALIBRATION_BINS))
        edges = np.percentile(probabilities, np.linspace(0, 1, bin_count + 1) * 100)
        bin_indices = np.searchsorted(edges[1:-1], probabilities)
        row_counts = np.bincount(bin_indices)
        positive_counts, probability_sums = (
            np.bincount(bin_indices[is_positive], minlength=len(row_counts)),
            np.bincount(bin_indices, probabilities),
        )
        intervals = [
            compute_rate_interval(predictions, is_positive, mask)
            for mask in (bin_indices == index for index in np.flatnonzero(row_counts))
        ]
        return cls(
            probability_sums[row_counts > 0] / row_counts[row_counts > 0],
            positive_counts[row_counts > 0],
            row_counts[row_counts > 0],
            np.array(intervals),
        )

    @property
    def observed_rates(self) -> FloatArray:
        return self.positive_counts / self.row_counts

    @property
    def calibration_error(self) -> float:
        return float(
            np.average(
                np.abs(self.observed_rates - self.mean_probabilities), weights=self.row_counts
            )
        )


@dataclass(frozen=True, eq=False)
class EvaluationCurves:
    """One model's precomputed curves and scores. The methods are fast enough for drawing."""

    predictions: PredictionSet
    positive_class: int
    sweep: ThresholdSweep
    """The sweep over all rows of `predictions`."""
    lines: Mapping[CurveType, CurvePoints]
    """The ROC, precision–recall and gain curves, each averaged over the folds."""
    rates_by_threshold: tuple[FloatArray, FloatArray, FloatArray]
    """Descending probabilities, and the true and false positive rates at each."""
    auc: float
    average_precision: float
    brier_score: float
    calibration_curve: CalibrationCurve

    @classmethod
    def from_predictions(
        cls, predictions: PredictionSet, positive_class: int
    ) -> "EvaluationCurves":
        """Return the cached curves of `positive_class`.

        Raise `UserError` if no fold can rank positive against negative rows.
        """
        return predictions.get_or_compute(
            (cls, positive_class), lambda: cls._compute_curves(predictions, positive_class)
        )

    @classmethod
    def _compute_curves(cls, predictions: PredictionSet, positive_class: int) -> "EvaluationCurves":
        probabilities, is_positive = (
            predictions.probabilities[:, positive_class],
            predictions.y_true == positive_class,
        )
        slices = predictions.get_ranking_slices(is_positive)
        folds = [(is_positive[fold_slice], probabilities[fold_slice]) for fold_slice in slices]
        if not folds:
            message = _(
                "A curve needs rows with {answer} and rows without, and these lack one kind."
            )
            raise UserError(
                message.format(answer=format_class_label(predictions.dataset, positive_class))
            )
        sweep = predictions.get_sweep(positive_class)
        all_sweeps = [sweep]
        if slices != [slice(0, len(is_positive))]:
            all_sweeps = [
                ThresholdSweep.from_probabilities(
                    is_positive[fold_slice], probabilities[fold_slice]
                )
                for fold_slice in predictions.fold_slices
            ]
        # A fold with one class has no ranking, but its rows count in the gain curve.
        sweeps = [
            fold for fold in all_sweeps if fold.true_positives[-1] and fold.false_positives[-1]
        ]
        lines = {
            CurveType.ROC: compute_roc_line(sweeps),
            CurveType.PRECISION_RECALL: compute_precision_recall_line(sweeps),
            CurveType.GAIN: compute_gain_line(all_sweeps),
        }
        return cls(
            predictions,
            positive_class,
            sweep,
            lines,
            compute_rates_by_threshold(sweeps),
            float(np.mean([compute_roc_auc(*fold) for fold in folds])),
            float(np.mean([compute_average_precision(*fold) for fold in folds])),
            float(np.mean((probabilities - is_positive) ** 2)),
            CalibrationCurve.from_predictions(predictions, positive_class),
        )

    @property
    def row_count(self) -> int:
        return len(self.predictions.row_indices)

    @property
    def prevalence(self) -> float:
        """The fraction of rows in the positive class."""
        return float(self.sweep.true_positives[-1] / self.row_count)

    @property
    def ks_statistic(self) -> float:
        _thresholds, true_positive_rates, false_positive_rates = self.rates_by_threshold
        return float(np.abs(true_positive_rates - false_positive_rates).max())

    @property
    def ks_threshold(self) -> float:
        """The threshold at which the true and false positive rates differ most."""
        thresholds, true_positive_rates, false_positive_rates = self.rates_by_threshold
        probability = thresholds[np.abs(true_positive_rates - false_positive_rates).argmax()]
        return self.sweep.get_threshold(self.sweep.find_index(probability))

    def get_curve_points(self, curve_type: CurveType) -> tuple[FloatArray, FloatArray]:
        """Return the x and y coordinates of the curve of `curve_type`."""
        if curve_type is CurveType.CALIBRATION:
            return self.calibration_curve.mean_probabilities, self.calibration_curve.observed_rates
        if curve_type is CurveType.KS:
            thresholds, true_positive_rates, false_positive_rates = self.compute_ks_steps()
            return thresholds, true_positive_rates - false_positive_rates
        if curve_type is CurveType.LIFT:
            fractions, recalls = self.lines[CurveType.GAIN]
            return fractions[1:], recalls[1:] / fractions[1:]
        return self.lines[curve_type]

    def compute_ks_steps(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return ascending thresholds and the true and false positive rates, as step functions."""
        probabilities, true_positive_rates, false_positive_rates = self.rates_by_threshold
        probabilities = probabilities.clip(0, 1)
        # An entry applies from its minimum probability down to, but excluding, the next entry's.
        thresholds = np.column_stack([probabilities, np.append(probabilities[1:], 0)]).ravel()
        return (
            thresholds[::-1],
            true_positive_rates.repeat(2)[::-1],
            false_positive_rates.repeat(2)[::-1],
        )

    def get_operating_point(
        self, curve_type: CurveType, counts: ConfusionCounts
    ) -> tuple[float, float] | None:
        """Return the (x, y) position of `counts` on the chart of `curve_type`.

        Return None for the KS and calibration charts, and if no row is predicted positive.
        """
        if curve_type in (CurveType.KS, CurveType.CALIBRATION) or not counts.predicted_positives:
            return None
        x, y = self._compute_coordinates(
            curve_type, np.array(counts.true_positives), np.array(counts.false_positives)
        )
        return float(x), float(y)

    def _compute_coordinates(
        self, curve_type: CurveType, true_positives: IntArray, false_positives: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        recall, predicted_positives = (
            true_positives / self.sweep.true_positives[-1],
            true_positives + false_positives,
        )
        if curve_type is CurveType.ROC:
            return false_positives / self.sweep.false_positives[-1], recall
        if curve_type is CurveType.GAIN:
            return predicted_positives / self.row_count, recall
        if curve_type is CurveType.LIFT:
            return (
                predicted_positives / self.row_count,
                true_positives / predicted_positives / self.prevalence,
            )
        return recall, true_positives / predicted_positives

    def count_top_positives(self, row_count: int) -> float:
        """Return the expected positives in the top `row_count` rows, with ties broken at random."""
        return float(
            np.interp(row_count / self.row_count, *self.lines[CurveType.GAIN])
            * self.sweep.true_positives[-1]
        )

    def compute_top_lift(self, row_count: int) -> float:
        """Return the positive rate of the top `row_count` rows, divided by the prevalence."""
        return self.count_top_positives(row_count) / row_count / self.prevalence

    def format_score(self, curve_type: CurveType, top_count: int) -> str:
        """Return the formatted score of `curve_type`. Gain and lift use `top_count` rows."""
        if curve_type is CurveType.GAIN:
            return format_percent(
                self.count_top_positives(top_count) / self.sweep.true_positives[-1]
            )
        if curve_type is CurveType.LIFT:
            return _("{lift}×").format(lift=format_fixed(self.compute_top_lift(top_count), 1))
        scores = {
            CurveType.ROC: self.auc,
            CurveType.PRECISION_RECALL: self.average_precision,
            CurveType.KS: self.ks_statistic,
            CurveType.CALIBRATION: self.brier_score,
        }
        return format_fixed(scores[curve_type])

    def describe_folds(self) -> str:
        """Return the sentence that says how the curve combines several folds."""
        if self.predictions.get_ranking_slices(self.predictions.y_true == self.positive_class) == [
            slice(0, self.row_count)
        ]:
            return _("The folds are too small to rank within, so the curve pools their rows.")
        return _("Rows are ranked within each fold, and the curve is the mean over the folds.")

    def describe_curve(self, curve_type: CurveType, top_count: int) -> str:
        """Return the sentence that interprets the summary score of `curve_type`."""
        pattern = {
            CurveType.ROC: _(
                "A row with {answer} gets a higher chance than a row without it "
                "{auc} of the time (AUC {figure})."
            ),
            CurveType.PRECISION_RECALL: _(
                "Averaged over the thresholds, {precision} of the flags are right "
                "(average precision {figure}). Random flags would be right for {usual}."
            ),
            CurveType.GAIN: _(
                "The likeliest {top} rows ({top_share}) hold {found} of the {cases} "
                "with {answer} ({figure})."
            ),
            CurveType.LIFT: _(
                "Among the likeliest {top} rows ({top_share}), {answer} is {lift} times "
                "as common as among all rows."
            ),
            CurveType.KS: _(
                "Rows with {answer} and the rest lie furthest apart at a threshold of "
                "{widest} (KS {figure})."
            ),
            CurveType.CALIBRATION: _(
                "The predicted chances of {answer} lie {gap} points from the actual rates "
                "on average (Brier score {figure})."
            ),
        }[curve_type]
        return pattern.format(
            answer=format_class_label(self.predictions.dataset, self.positive_class),
            figure=self.format_score(curve_type, top_count),
            auc=format_percent(self.auc),
            precision=format_percent(self.average_precision),
            usual=format_percent(self.prevalence),
            top=format_count(top_count),
            top_share=format_percent(top_count / self.row_count),
            found=format_count(self.count_top_positives(top_count)),
            cases=format_count(self.sweep.true_positives[-1]),
            lift=format_fixed(self.compute_top_lift(top_count), 1),
            widest=format_threshold(self.ks_threshold),
            gap=format_points(self.calibration_curve.calibration_error),
        )
