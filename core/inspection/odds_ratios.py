"""The coefficients of a logistic regression as odds ratios in the original units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray, sample_rows
from core.errors import UserError
from core.evaluation.confusion_counts import format_class_label
from core.evaluation.predictions import PredictionSet
from core.formatting import format_rounded
from core.i18n import _
from core.inspection.associations import ColumnAssociations
from core.inspection.evidence import HoldoutEvidence, describe_unconfirmed_ranking
from core.inspection.source_columns import format_feature_value
from core.models.calibration import SigmoidCalibrator
from core.models.model import Model
from core.models.model_expressions import LinearSum
from core.progress import NULL_PROGRESS, Progress

_MAX_CATEGORY_COUNT = 20
_TOP_RATIO_COUNT = 5

_MAX_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class OddsRatio:
    """The effect of one change in a feature on the odds."""

    column_name: str
    change_label: str
    """A description of the change, such as "tenure: 10 more"."""
    log_ratio: float
    change_std: float
    """The standard deviation of the feature over the rows, in units of this change."""

    @property
    def ratio(self) -> float:
        return float(np.exp(np.clip(self.log_ratio, -700, 700)))


@dataclass(frozen=True)
class OddsRatioTable:
    """Odds ratios by descending `abs(log_ratio) * change_std`.

    The weighting keeps the noisy ratio of a rare category from ranking first.
    """

    ratios: tuple[OddsRatio, ...]
    class_label: str
    reference_label: str
    """The class that the odds are against: the most frequent one other than the positive class."""
    is_uncalibrated: bool

    def is_confirmed(self, evidence: HoldoutEvidence, progress: Progress = NULL_PROGRESS) -> bool:
        """Return whether held-out rows confirm the column of the first ratio."""
        names = [ratio.column_name for ratio in self.ratios[:1]]
        return bool(names) and evidence.confirms_columns(names, None, progress)

    def format_headline(self, is_confirmed: bool) -> str:
        """Return a sentence on the first ratio, or a caveat unless `is_confirmed`."""
        if not self.ratios:
            return _("No column varies in these rows, so none changes the odds.")
        if not is_confirmed:
            return describe_unconfirmed_ranking()
        return _(
            "With all else equal, “{change}” multiplies the odds of {answer} "
            "against “{against}” by {ratio}."
        ).format(
            change=self.ratios[0].change_label,
            answer=self.class_label,
            against=self.reference_label,
            ratio=format_rounded(self.ratios[0].ratio, 3),
        )

    def format_warning(self, associations: ColumnAssociations) -> str:
        """Return a warning on correlated top columns or on uncalibrated odds, or ""."""
        for ratio in self.ratios[:_TOP_RATIO_COUNT]:
            if correlated := associations.find_most_correlated(ratio.column_name):
                return _(
                    "{column} goes closely with {other}, so all else is rarely equal. Their ratios "
                    "offset each other, and either alone can point the wrong way."
                ).format(column=ratio.column_name, other=correlated[0])
        calibration_warning = _("These are the model’s odds before its chances are calibrated.")
        return calibration_warning if self.is_uncalibrated else ""


def has_odds_ratios(model: Model) -> bool:
    """Return whether the raw output of `model` is a linear function of its encoded features."""
    return model.raw_model.to_expression().get_linear_sum() is not None


def compute_odds_ratios(predictions: PredictionSet, positive_class: int) -> OddsRatioTable:
    """Return the odds ratios of `positive_class` for the final model in `predictions`.

    Its rows determine each feature's step size and reference value. Raise `UserError` unless the
    model is linear.
    """
    model, dataset = predictions.model_subsets[0].model, predictions.dataset
    linear = model.raw_model.to_expression().get_linear_sum()
    if linear is None:
        raise UserError(_("Only a logistic regression has odds ratios."))
    class_count = len(dataset.classes)
    other_counts = np.bincount(predictions.y_true, minlength=class_count)
    other_counts[positive_class] = -1  # The reference is the most frequent other class.
    reference_class = int(other_counts.argmax())
    contrast = np.eye(class_count)[positive_class] - np.eye(class_count)[reference_class]
    calibrator = None
    if class_count == 2:
        contrast = contrast[1:]  # A binary model has one output, for its second class.
        calibrator = model.calibration.calibrators[0] if model.calibration else None
    slope = calibrator.slope if isinstance(calibrator, SigmoidCalibrator) else 1.0
    weights = slope * linear.weights @ contrast
    x = dataset.x[sample_rows(predictions.row_indices, _MAX_SAMPLE_ROWS)]
    ratios = [
        ratio
        for index in range(len(dataset.features))
        for ratio in _iter_feature_ratios(predictions, linear, weights, index, x[:, index])
    ]
    return OddsRatioTable(
        tuple(sorted(ratios, key=lambda ratio: -abs(ratio.log_ratio) * ratio.change_std)),
        format_class_label(dataset, positive_class),
        dataset.classes[reference_class],
        model.calibration is not None and not isinstance(calibrator, SigmoidCalibrator),
    )


def _iter_feature_ratios(
    predictions: PredictionSet,
    linear: LinearSum,
    weights: FloatArray,
    feature_index: int,
    values: FloatArray,
) -> Iterator[OddsRatio]:
    """Yield the ratios of one feature: per numeric step, per category, and for a missing value."""
    feature, valid_values = predictions.dataset.features[feature_index], values[~np.isnan(values)]
    if not len(valid_values):
        return
    weighted_terms = [
        (term, weight)
        for term, weight in zip(linear.scaled_features, weights, strict=True)
        if term.encoded_feature.feature_index == feature_index
    ]
    compared_values = [np.nan] if len(valid_values) < len(values) else []
    if feature.is_categorical:
        codes, counts = np.unique(valid_values, return_counts=True)
        reference_value, *other_codes = codes[np.argsort(-counts, kind="stable")][
            :_MAX_CATEGORY_COUNT
        ]
        compared_values += other_codes
    else:
        reference_value = np.quantile(valid_values, 0.5, method="lower")
        if np.ptp(valid_values):
            # A power of ten near the standard deviation keeps the features' ratios comparable.
            step = 10.0 ** round(np.log10(valid_values.std()))
            step = max(step, 1) if (valid_values % 1 == 0).all() else step
            unit_weight = sum(
                weight / term.scale
                for term, weight in weighted_terms
                if not term.encoded_feature.is_missing_indicator
            )
            change_label = _("{column}: {step} more").format(
                column=feature.name, step=format_feature_value(feature, step)
            )
            yield OddsRatio(
                feature.source_name,
                change_label,
                float(unit_weight * step),
                float(valid_values.std() / step),
            )
    x = np.zeros((len(compared_values) + 1, feature_index + 1))
    x[:, feature_index] = [reference_value, *compared_values]
    log_odds = sum(
        (
            weight * term.standardize_values(term.encoded_feature.compute_values(x))
            for term, weight in weighted_terms
        ),
        np.zeros(len(x)),
    )
    for value, log_ratio in zip(compared_values, log_odds[1:] - log_odds[0], strict=True):
        change_label = _("{column}: {value}, not {usual}").format(
            column=feature.name,
            value=format_feature_value(feature, value),
            usual=format_feature_value(feature, reference_value),
        )
        fraction = np.mean(np.isnan(values) if np.isnan(value) else values == value)
        yield OddsRatio(
            feature.source_name,
            change_label,
            float(log_ratio),
            float(np.sqrt(fraction * (1 - fraction))),
        )
