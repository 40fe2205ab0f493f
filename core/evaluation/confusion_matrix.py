"""Per-class scores of a confusion matrix, its most frequent errors, and the rows in a cell."""

from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.confusion_counts import ConfusionCounts
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.predictions import PredictionSet
from core.i18n import _
from core.preprocessing.dataset import Dataset

MatrixCell = tuple[int, int]
"""The indices of a true class and a predicted class."""


@dataclass(frozen=True)
class ClassScores:
    name: str
    row_count: int
    precision: float
    recall: float
    specificity: float
    f1: float


def compute_class_scores(dataset: Dataset, matrix: IntArray) -> list[ClassScores]:
    """Return the scores of each class, then their macro and weighted averages.

    An undefined score is NaN for its class and counts as 0 in the averages.
    """
    counts = [
        ConfusionCounts.from_matrix(matrix, class_index) for class_index in range(len(matrix))
    ]
    scores = np.array(
        [
            (class_counts.precision, class_counts.recall, class_counts.specificity, class_counts.f1)
            for class_counts in counts
        ]
    )
    true_counts, predicted_counts = matrix.sum(axis=1), matrix.sum(axis=0)
    average_weights = {
        _("Average (macro)"): true_counts + predicted_counts > 0,
        _("Average by size (weighted)"): true_counts,
    }
    return [
        *(
            ClassScores(name, int(row_count), *class_scores)
            for name, row_count, class_scores in zip(
                dataset.classes, true_counts, scores, strict=True
            )
        ),
        *(
            ClassScores(
                name, int(true_counts.sum()), *np.average(np.nan_to_num(scores), 0, weights)
            )
            for name, weights in average_weights.items()
        ),
    ]


def find_top_confusions(matrix: IntArray, max_count: int = 6) -> list[MatrixCell]:
    """Return up to `max_count` nonzero off-diagonal cells of `matrix`, by descending count."""
    errors = matrix * (1 - np.eye(len(matrix), dtype=int))
    flat_indices = np.argsort(-errors, axis=None, kind="stable")[:max_count]
    return [divmod(int(index), len(matrix)) for index in flat_indices if errors.flat[index]]


def find_cell_rows(
    predictions: PredictionSet, decision_rule: DecisionRule, cell: MatrixCell
) -> tuple[IntArray, FloatArray]:
    """Return the table row indices in `cell`, and their probabilities of the predicted class.

    Both arrays are sorted by descending probability.
    """
    true_class, predicted_class = cell
    y_pred = decision_rule.predict(predictions.probabilities)
    indices = np.flatnonzero((predictions.y_true == true_class) & (y_pred == predicted_class))
    row_indices = predictions.row_indices[indices]
    probabilities = predictions.probabilities[indices, predicted_class]
    order = np.lexsort((row_indices, -probabilities))
    return predictions.dataset.table_row_indices[row_indices[order]], probabilities[order]
