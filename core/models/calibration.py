"""Calibration, which maps raw outputs to probabilities that match observed frequencies."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.link import compute_sigmoid, expand_binary_proba
from core.models.validation import check_invariant


@dataclass(frozen=True, eq=False)
class SigmoidCalibrator:
    """Platt scaling: the logistic function of `slope * raw_scores + intercept`."""

    slope: float
    intercept: float

    def predict_proba(self, raw_scores: FloatArray) -> FloatArray:
        """Return the calibrated probability of each of `raw_scores`."""
        return compute_sigmoid(self.slope * raw_scores + self.intercept)

    @classmethod
    def fit(
        cls,
        raw_scores: FloatArray,
        is_positive: FloatArray,
        sample_weight: FloatArray | None = None,
    ) -> "SigmoidCalibrator":
        """Return a calibrator fitted by Platt's method.

        Its smoothed targets keep the slope finite under perfect separation. `sample_weight` is the
        number of rows that each entry represents; by default 1.
        """
        from scipy.optimize import minimize

        sample_weight = np.ones(len(raw_scores)) if sample_weight is None else sample_weight
        positive_count = sample_weight @ is_positive
        negative_count = sample_weight @ (1 - is_positive)
        fractions = sample_weight / sample_weight.sum()
        smoothed_target = np.where(
            is_positive, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2)
        )
        center, scale = float(raw_scores.mean()), float(raw_scores.std()) or 1.0
        standardized = (raw_scores - center) / scale

        def compute_loss(coefficients: FloatArray) -> tuple[float, FloatArray]:
            log_odds = coefficients[0] * standardized + coefficients[1]
            residuals = compute_sigmoid(log_odds) - smoothed_target
            loss = fractions @ (np.logaddexp(0, log_odds) - smoothed_target * log_odds)
            return float(loss), np.array(
                [fractions @ (residuals * standardized), fractions @ residuals]
            )

        # A negative slope would invert the ranking of an uninformative model.
        bounds = [(1e-3, None), (None, None)]
        slope, intercept = minimize(compute_loss, [1.0, 0.0], jac=True, bounds=bounds, tol=1e-12).x
        return cls(float(slope / scale), float(intercept - slope * center / scale))


@dataclass(frozen=True, eq=False)
class IsotonicCalibrator:
    """Interpolates linearly between its knots, and is constant outside their range."""

    raw_scores: FloatArray
    probabilities: FloatArray

    def predict_proba(self, raw_scores: FloatArray) -> FloatArray:
        """Return the calibrated probability of each of `raw_scores`."""
        return np.interp(raw_scores, self.raw_scores, self.probabilities)

    @classmethod
    def fit(cls, raw_scores: FloatArray, is_positive: FloatArray) -> "IsotonicCalibrator":
        """Return a calibrator fitted by isotonic regression of `is_positive` on `raw_scores`."""
        from sklearn.isotonic import IsotonicRegression

        regressor = IsotonicRegression().fit(raw_scores, is_positive)
        return cls(regressor.X_thresholds_, regressor.y_thresholds_)


@dataclass(frozen=True, eq=False)
class Calibration:
    """One calibrator per raw output column, used instead of the link function."""

    calibrators: tuple[SigmoidCalibrator | IsotonicCalibrator, ...]

    @classmethod
    def fit(
        cls,
        calibrator_type: type[SigmoidCalibrator] | type[IsotonicCalibrator],
        raw_scores: FloatArray,
        y: IntArray,
    ) -> "Calibration":
        """Return one-vs-rest calibrators fitted on `raw_scores` of shape (rows, outputs)."""
        class_indices = [1] if raw_scores.shape[1] == 1 else range(raw_scores.shape[1])
        pairs = zip(raw_scores.T, class_indices, strict=True)
        return cls(
            tuple(
                calibrator_type.fit(scores, (y == class_index).astype(float))
                for scores, class_index in pairs
            )
        )

    def compute_probabilities(self, raw_scores: FloatArray) -> FloatArray:
        """Return shape (rows, classes), with each row normalized to sum to 1."""
        pairs = zip(self.calibrators, raw_scores.T, strict=True)
        probabilities = expand_binary_proba(
            np.column_stack([calibrator.predict_proba(scores) for calibrator, scores in pairs])
        )
        if len(self.calibrators) == 1:
            return probabilities
        probabilities[probabilities.sum(axis=1) == 0] = 1.0
        return cast(FloatArray, probabilities / probabilities.sum(axis=1, keepdims=True))

    def validate_arrays(self, output_count: int) -> None:
        """Raise `InvalidModelError` unless there is one valid calibrator per raw output."""
        check_invariant(
            len(self.calibrators) == output_count,
            f"calibrators must have length {output_count}, got {len(self.calibrators)}",
        )
        for calibrator in self.calibrators:
            if isinstance(calibrator, IsotonicCalibrator):
                knot_count = calibrator.raw_scores.size
                check_invariant(
                    knot_count
                    and calibrator.raw_scores.shape
                    == calibrator.probabilities.shape
                    == (knot_count,),
                    "raw_scores and probabilities must be 1-D, non-empty and of equal length",
                )
                check_invariant(
                    ((calibrator.probabilities >= 0) & (calibrator.probabilities <= 1)).all(),
                    "an isotonic calibrator's probabilities must be in [0, 1]",
                )
