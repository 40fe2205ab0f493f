"""Selects the row to explain: by its number in the file, by position, or as an example."""

from enum import StrEnum
from typing import cast

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.predictions import DataSubset, PredictionSet
from core.i18n import _
from core.models.model import Model
from core.preprocessing.dataset import Dataset

_MAX_CANDIDATE_ROWS = 5000


class ExampleCriterion(StrEnum):
    """The criterion by which `select_example_row` selects a row."""

    MOST_PROBABLE = "likeliest"
    BORDERLINE = "close call"
    MISCLASSIFIED = "mistake"


def find_row_by_number(predictions: PredictionSet, row_number: int) -> int:
    """Return the dataset index of the row whose number in the source file is `row_number`.

    Raise `UserError` if that row is not in `predictions`.
    """
    dataset, table = predictions.dataset, predictions.dataset.table
    row_numbers = (
        dataset.table_row_indices + 2
        if table.file_row_numbers is None
        else table.file_row_numbers[dataset.table_row_indices]
    )
    matches = np.flatnonzero(row_numbers == row_number)
    if not len(matches):
        message = _("{file} has no row {number} with an outcome, or cleaning dropped it.")
    elif matches[0] not in predictions.row_indices:
        message = (
            _("Row {number} is not one of the final test’s rows.")
            if predictions.subset is DataSubset.TEST
            else _("Row {number} is kept for the final test.")
        )
    else:
        return int(matches[0])
    raise UserError(message.format(file=table.name, number=row_number))


def get_row_number(dataset: Dataset, row_index: int) -> int:
    """Return the number in the source file of row `row_index` of `dataset`."""
    return dataset.table.get_file_row_number(dataset.table_row_indices[row_index])


def find_adjacent_row(predictions: PredictionSet, row_index: int | None, direction: int) -> int:
    """Return the next (`direction` 1) or previous (-1) row of `predictions` in file order.

    The order wraps around. If `row_index` is None, return the first row.
    """
    sorted_indices = predictions.get_or_compute(
        find_adjacent_row, lambda: np.sort(predictions.row_indices)
    )
    return int(
        sorted_indices[
            0
            if row_index is None
            else (np.searchsorted(sorted_indices, row_index) + direction) % len(sorted_indices)
        ]
    )


def select_example_row(
    predictions: PredictionSet,
    final_model: Model,
    decision_rule: DecisionRule,
    criterion: ExampleCriterion,
) -> int:
    """Return the dataset index of the row of `predictions` that best meets `criterion`.

    Misclassifications are taken from `predictions` alone. For the other criteria, `final_model`
    ranks the best candidates, because its probability is the one displayed.
    """
    if criterion is ExampleCriterion.MISCLASSIFIED:
        probabilities, y_pred = (
            predictions.probabilities,
            decision_rule.predict(predictions.probabilities),
        )
        if (y_pred == predictions.y_true).all():
            raise UserError(_("The model makes no mistake on these rows."))
        error_confidences = np.where(
            y_pred == predictions.y_true, -1, probabilities[np.arange(len(y_pred)), y_pred]
        )
        return int(predictions.row_indices[error_confidences.argmax()])

    def score_rows(probabilities: FloatArray) -> FloatArray:
        if criterion is ExampleCriterion.MOST_PROBABLE:
            return probabilities[:, decision_rule.positive_class]
        if decision_rule.threshold is None:
            return -np.diff(np.sort(probabilities, axis=1)[:, -2:])[:, 0]
        return cast(
            FloatArray,
            -np.abs(probabilities[:, decision_rule.positive_class] - decision_rule.threshold),
        )

    candidate_indices = predictions.row_indices[
        np.argsort(-score_rows(predictions.probabilities), kind="stable")[:_MAX_CANDIDATE_ROWS]
    ]
    return int(
        candidate_indices[
            score_rows(final_model.predict_proba(predictions.dataset.x[candidate_indices])).argmax()
        ]
    )
