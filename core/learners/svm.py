"""The support vector machine."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _
from core.learners.base import DataShape, Hyperparameter, Learner, ParamGrid, Params, SearchBudget
from core.learners.cancellation import run_cancellable_fit, wait_for_discarded_fits
from core.learners.logistic_regression import make_c_hyperparameter, make_output_layer
from core.learners.training_data import TrainingData
from core.models.network import Activation, FeedForwardNetwork, Layer
from core.progress import Progress

MAX_SVM_ROWS = 30_000
"""The fit time is quadratic in the row count."""


class SvmLearner(Learner):
    """Fits one-vs-rest support vector machines with an RBF kernel."""

    name = "svm"
    searchable_params = frozenset({"C", "gamma"})
    needs_calibration = True

    def get_title(self) -> str:
        return _("Support vector machine")

    def get_description(self) -> str:
        return _("Draws a smooth border between the classes. Suits small tables of measurements.")

    def get_hyperparameters(self) -> tuple[Hyperparameter, ...]:
        examples = ("scale", 0.001, 0.01, 0.1, 1.0)
        return (
            make_c_hyperparameter(),
            Hyperparameter("gamma", _("Bend of the border (gamma)"), "scale", examples, 1e-9),
        )

    def get_param_grid(self, budget: SearchBudget, shape: DataShape) -> ParamGrid:
        if budget is SearchBudget.THOROUGH:
            return {"C": (0.1, 1.0, 10.0, 100.0), "gamma": ("scale", 0.003, 0.03, 0.3)}
        return {"C": (1.0,) if budget is SearchBudget.QUICK else (0.3, 1.0, 10.0)}

    def estimate_fit_seconds(self, shape: DataShape, param_group: Sequence[Params]) -> float:
        class_factor = 1 if shape.class_count == 2 else shape.class_count**0.5
        return float(0.01 + class_factor * 2e-9 * shape.row_count**2 * (shape.feature_count + 10))

    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterator[FeedForwardNetwork]:
        from sklearn.svm import SVC

        if len(training_data.fit_y) > MAX_SVM_ROWS:
            message = _("A support vector machine takes at most {limit} rows. Try boosting.")
            raise UserError(message.format(limit=format_count(MAX_SVM_ROWS)))
        scaled_features, design = training_data.scaled
        gamma = param_group[0]["gamma"]
        if gamma == "scale":
            gamma = 1 / (design.shape[1] * float(design.var()) or 1.0)
        present_classes = np.unique(training_data.fit_y)
        wait_for_discarded_fits(progress)
        # libsvm needs C-ordered float64, and would otherwise copy the matrix for every class.
        design, estimators = np.ascontiguousarray(design, float), []
        for class_index in progress.track_items(
            list(present_classes[1:] if len(present_classes) == 2 else present_classes)
        ):
            estimator = SVC(C=param_group[0]["C"], gamma=gamma)
            fit = partial(
                estimator.fit,
                design,
                training_data.fit_y == class_index,
                sample_weight=training_data.fit_weights,
            )
            estimators.append(run_cancellable_fit(fit, progress))
        weights = np.zeros((len(design), len(estimators)))
        for index, estimator in enumerate(estimators):
            weights[estimator.support_, index] = estimator.dual_coef_[0]
        is_support = weights.any(axis=1)
        support_vectors = np.ascontiguousarray(design[is_support].T, float)
        kernel_layer = Layer(support_vectors, np.zeros(is_support.sum()), Activation.RBF, gamma)
        bias = np.array([estimator.intercept_[0] for estimator in estimators])
        yield FeedForwardNetwork(
            scaled_features,
            (
                kernel_layer,
                make_output_layer(
                    weights[is_support], bias, present_classes, training_data.class_count
                ),
            ),
        )
