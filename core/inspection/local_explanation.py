"""The explanation of one selected or entered row: its prediction and Shapley contributions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray
from core.evaluation.confusion_counts import format_class_label
from core.evaluation.decision_rule import DecisionRule, format_threshold
from core.evaluation.predictions import DataSubset, PredictionSet
from core.formatting import format_count, format_percent
from core.i18n import _, ngettext
from core.inspection.input_values import get_used_columns
from core.inspection.reason_codes import format_feature_equation
from core.inspection.shapley import BACKGROUND_SIZE, compute_shapley_values
from core.inspection.shapley_summary import get_background
from core.inspection.source_columns import format_feature_value, group_features_by_source
from core.io.table import Table
from core.preprocessing.dataset import Dataset
from core.preprocessing.features import build_feature_matrix

ValuesByColumn = Mapping[str, float]
"""A value for each source column that the model uses, encoded as in `Column.values`."""

_MAX_PATH_COUNT = 2048
_MAX_STEP_COUNT = 40_000
_ROUNDING_SCALE = 1000


@dataclass(frozen=True)
class WaterfallStep:
    """One bar of a waterfall chart."""

    label: str
    contribution: float
    rounded_contribution: float
    """`contribution` to 0.1 percentage points, rounded so that the displayed values sum exactly."""


@dataclass(frozen=True, eq=False)
class LocalExplanation:
    """The prediction for the feature vector `x`, and the contribution of each source column."""

    dataset: Dataset
    decision_rule: DecisionRule
    x: FloatArray
    probabilities: FloatArray
    predicted_class: int
    explained_class: int
    """The class whose probability is `base_value` plus the sum of `contributions`."""
    base_value: float
    contributions: dict[str, float]
    """By source column name, in descending order of absolute value."""

    @property
    def probability(self) -> float:
        return float(self.probabilities[self.explained_class])

    def build_steps(self, max_count: int = 10) -> list[WaterfallStep]:
        """Return at most `max_count` steps: the largest contributions, with the rest summed as one.

        The steps are reordered by sign if that keeps the running total closer to [0, 1].
        """
        features = self.dataset.features
        first_indices = {
            name: indices[0] for name, indices in group_features_by_source(features).items()
        }
        labels = [
            format_feature_equation(features[first_indices[name]], self.x[first_indices[name]])
            for name in self.contributions
        ]
        contributions = np.array(list(self.contributions.values()))
        if (merged_count := len(labels) - max_count + 1) > 1:
            merged_label = ngettext("{count} other column", "{count} other columns", merged_count)
            labels = [
                *labels[: max_count - 1],
                merged_label.format(count=format_count(merged_count)),
            ]
            contributions = np.append(
                contributions[: max_count - 1], contributions[max_count - 1 :].sum()
            )
        rounded_units = np.round(contributions * _ROUNDING_SCALE)
        rounding_deficit = (
            round(self.probability * _ROUNDING_SCALE)
            - round(self.base_value * _ROUNDING_SCALE)
            - int(rounded_units.sum())
        )
        remainder_order = np.argsort(
            -np.sign(rounding_deficit) * (contributions * _ROUNDING_SCALE - rounded_units),
            kind="stable",
        )
        rounded_units[remainder_order[: abs(rounding_deficit)]] += np.sign(rounding_deficit)
        steps = [
            WaterfallStep(*fields)
            for fields in zip(labels, contributions, rounded_units / _ROUNDING_SCALE, strict=True)
        ]
        negative_first = sorted(steps, key=lambda step: step.contribution > 0)
        positive_first = sorted(steps, key=lambda step: step.contribution < 0)
        return min((steps, negative_first, positive_first), key=self._compute_overshoot)

    def _compute_overshoot(self, steps: list[WaterfallStep]) -> float:
        """Return the largest distance of the running total of `steps` outside [0, 1]."""
        running_totals = self.base_value + np.cumsum([step.contribution for step in steps])
        return round(max(0, -running_totals.min(), running_totals.max() - 1), 3)

    def describe_prediction(self, row_label: str) -> str:
        """Return a sentence on the predicted class and probability of the row called
        `row_label`.
        """
        threshold = self.decision_rule.threshold
        if threshold is None:
            pattern = _("{subject} gets the answer {answer}, whose chance is {chance}.")
        elif self.predicted_class == self.decision_rule.positive_class:
            pattern = _(
                "{subject} is flagged: its chance of {answer} is {chance} (threshold {at})."
            )
        else:
            pattern = _(
                "{subject} is not flagged: its chance of {answer} is {chance} (threshold {at})."
            )
        # A probability just below the threshold must not be rounded up to it.
        is_near_threshold = threshold is not None and abs(self.probability - threshold) < 0.001
        return pattern.format(
            subject=row_label,
            answer=format_class_label(self.dataset, self.explained_class),
            chance=format_percent(self.probability, 3 if is_near_threshold else 1),
            at=format_threshold(threshold or 0),
        )


def explain_prediction(
    training: PredictionSet, decision_rule: DecisionRule, values: ValuesByColumn
) -> LocalExplanation:
    """Return the prediction of the final model for `values`, with its Shapley contributions.

    The explained class is the positive class if `decision_rule` has a threshold, and otherwise the
    predicted class.
    """
    dataset, model = training.dataset, training.model_subsets[0].model
    x = _encode_row(dataset, values)
    probabilities = model.predict_proba(x)
    predicted_class = int(decision_rule.predict(probabilities)[0])
    explained_class = (
        predicted_class if decision_rule.threshold is None else decision_rule.positive_class
    )
    path_count = int(np.clip(_MAX_STEP_COUNT // x.shape[1], BACKGROUND_SIZE, _MAX_PATH_COUNT))
    shapley_values = compute_shapley_values(
        model, dataset.features, x, get_background(training), explained_class, path_count
    )
    order = np.argsort(-np.abs(shapley_values.values[0]), kind="stable")
    contributions = {
        shapley_values.column_names[index]: float(shapley_values.values[0, index])
        for index in order
    }
    base_value = float(shapley_values.base_values[0])
    return LocalExplanation(
        dataset,
        decision_rule,
        x[0],
        probabilities[0],
        predicted_class,
        explained_class,
        base_value,
        contributions,
    )


def _encode_row(dataset: Dataset, values: ValuesByColumn) -> FloatArray:
    columns = (
        replace(column, values=np.array([values[column.name]]))
        for column in get_used_columns(dataset)
    )
    return build_feature_matrix(dataset.features, Table(dataset.table.name, tuple(columns)))


def describe_change(
    training: PredictionSet, original_values: ValuesByColumn, explanation: LocalExplanation
) -> str:
    """Return a sentence that compares the probability for `original_values` with `explanation`."""
    original_probability = training.model_subsets[0].model.predict_proba(
        _encode_row(explanation.dataset, original_values)
    )[0, explanation.explained_class]
    return _("Your changes moved the chance from {before} to {after}.").format(
        before=format_percent(original_probability, 1),
        after=format_percent(explanation.probability, 1),
    )


def format_row_label(row_number: int | None, is_modified: bool) -> str:
    """Return the sentence subject for a row. `row_number` is None for a manually entered row."""
    if row_number is None:
        return _("This case")
    return (_("Row {number}, as changed,") if is_modified else _("Row {number}")).format(
        number=row_number
    )


def describe_extrapolation(training: PredictionSet, x: FloatArray) -> str:
    """Return a warning on the first numeric value of `x` outside the training range, or ""."""
    dataset = training.dataset

    def compute_ranges() -> list[tuple[float, float]]:
        columns = (dataset.x[training.row_indices, index] for index in range(len(x)))
        return [(np.fmin.reduce(values), np.fmax.reduce(values)) for values in columns]

    ranges = training.get_or_compute(describe_extrapolation, compute_ranges)
    for feature, value, (low, high) in zip(dataset.features, x, ranges, strict=True):
        if not feature.is_categorical and (value < low or value > high):
            return _(
                "The model has seen {column} only from {low} to {high}, so this is a guess."
            ).format(
                column=feature.name,
                low=format_feature_value(feature, low),
                high=format_feature_value(feature, high),
            )
    return ""


def describe_true_class(validation: PredictionSet, row_index: int, explained_class: int) -> str:
    """Return text on the true class of `row_index`, with its out-of-fold probability if it has
    one.
    """
    dataset = validation.dataset
    true_class_text = _("In the file, this row has {answer}.").format(
        answer=format_class_label(dataset, dataset.y[row_index])
    )
    matches = np.flatnonzero(validation.row_indices == row_index)
    if validation.subset is not DataSubset.VALIDATION or not len(matches):
        return true_class_text
    validation_message = _("In validation, before the model had seen it, its chance was {chance}.")
    probability_text = format_percent(validation.probabilities[matches[0], explained_class], 1)
    return f"{true_class_text} {validation_message.format(chance=probability_text)}"
