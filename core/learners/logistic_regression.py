"""Logistic regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray, IntArray
from core.i18n import _
from core.learners.base import DataShape, Hyperparameter, Learner, ParamGrid, Params, SearchBudget
from core.learners.training_data import TrainingData
from core.models.link import get_log_odds_layout
from core.models.network import FeedForwardNetwork, Layer
from core.progress import Progress


def make_output_layer(
    weights: FloatArray, bias: FloatArray, present_classes: IntArray, class_count: int
) -> Layer:
    """Return an estimator's last layer, extended to the classes not in `present_classes`."""
    output_indices, output_bias = get_log_odds_layout(present_classes, class_count)
    output_weights = np.zeros((len(weights), len(output_bias)))
    output_weights[:, output_indices] = weights
    output_bias[output_indices] += bias
    return Layer(output_weights, output_bias)


def make_c_hyperparameter() -> Hyperparameter:
    """Return the hyperparameter `C`, the inverse regularization strength."""
    examples = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
    return Hyperparameter("C", _("Freedom to follow the rows (C)"), 1.0, examples, 1e-6, 1e6)


@dataclass
class _CancellationCallback:
    """A scikit-learn callback that checks for cancellation at each solver iteration."""

    progress: Progress

    def setup(self, estimator: object, context: object) -> None:
        self.progress.check_cancelled()

    on_fit_task_begin = on_fit_task_end = setup

    def teardown(self, estimator: object, context: object) -> None:
        pass


class LogisticRegressionLearner(Learner):
    """Fits regularized logistic regression, as a network with one layer."""

    name = "logistic"
    searchable_params = frozenset({"C"})
    is_blend_member = True

    def get_title(self) -> str:
        return _("Logistic regression")

    def get_description(self) -> str:
        return _("Adds up a weight for each column, like a scorecard.")

    def get_hyperparameters(self) -> tuple[Hyperparameter, ...]:
        return (make_c_hyperparameter(),)

    def get_param_grid(self, budget: SearchBudget, shape: DataShape) -> ParamGrid:
        c_values = {
            SearchBudget.QUICK: (0.1, 1.0),
            SearchBudget.STANDARD: (0.01, 0.1, 1.0, 10.0),
            SearchBudget.THOROUGH: (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0),
        }
        return {"C": c_values[budget]}

    def estimate_fit_seconds(self, shape: DataShape, param_group: Sequence[Params]) -> float:
        return 0.015 + 1.5e-7 * shape.row_count * shape.feature_count * shape.class_count

    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterator[FeedForwardNetwork]:
        from sklearn.linear_model import LogisticRegression

        scaled_features, design = training_data.scaled
        estimator = LogisticRegression(**param_group[0], max_iter=500)
        estimator.set_callbacks(_CancellationCallback(progress))
        estimator.fit(design, training_data.fit_y, training_data.fit_weights)
        layer = make_output_layer(
            estimator.coef_.T, estimator.intercept_, estimator.classes_, training_data.class_count
        )
        yield FeedForwardNetwork(scaled_features, (layer,))
