"""A multilayer perceptron with one hidden layer."""

from collections.abc import Iterator, Sequence

import numpy as np

from core.i18n import _
from core.learners.base import (
    DataShape,
    Hyperparameter,
    Learner,
    ParamGrid,
    Params,
    SearchBudget,
    get_max_limit,
)
from core.learners.logistic_regression import make_output_layer
from core.learners.sklearn_adapter import create_mlp_classifier
from core.learners.training_data import TrainingData
from core.models.network import Activation, FeedForwardNetwork, Layer
from core.progress import Progress

CHUNK_ROWS = 50_000
"""Each epoch is fitted in chunks of at most this many rows, to check for cancellation."""


class MlpLearner(Learner):
    """Fits one network, and takes a snapshot at each `max_iter`."""

    name = "neural"
    searchable_params = frozenset({"hidden_layer_sizes", "alpha"})
    shared_fit_params = frozenset({"max_iter"})

    def get_title(self) -> str:
        return _("Neural network")

    def get_description(self) -> str:
        return _("One hidden layer that learns smooth combinations of the columns.")

    def get_hyperparameters(self) -> tuple[Hyperparameter, ...]:
        unit_counts, epoch_counts = (4, 8, 16, 32, 64, 128), (5, 10, 25, 50, 100, 200)
        return (
            Hyperparameter(
                "hidden_layer_sizes", _("Hidden units"), 32, unit_counts, 1, 1024, is_integer=True
            ),
            Hyperparameter(
                "alpha", _("Penalty on large weights"), 0.01, (0.0001, 0.01, 0.1, 1.0, 10.0)
            ),
            Hyperparameter(
                "max_iter", _("Passes over the rows"), 50, epoch_counts, 1, 5000, is_integer=True
            ),
            Hyperparameter(
                "learning_rate_init", _("Step size (learning rate)"), 0.01, (0.001, 0.01), 1e-6, 1
            ),
        )

    def get_param_grid(self, budget: SearchBudget, shape: DataShape) -> ParamGrid:
        epoch_count = int(np.clip(200_000 // shape.row_count, 8, 80))
        return {
            "hidden_layer_sizes": (16, 64) if budget is SearchBudget.THOROUGH else (32,),
            "alpha": (0.1,) if budget is SearchBudget.QUICK else (1.0, 0.01),
            "max_iter": tuple(epoch_count // divisor for divisor in (8, 4, 2, 1)),
        }

    def estimate_fit_seconds(self, shape: DataShape, param_group: Sequence[Params]) -> float:
        return float(
            get_max_limit(param_group, "max_iter")
            * (0.001 + shape.row_count * (2e-6 + shape.feature_count / 2e7))
        )

    def fit(
        self, training_data: TrainingData, param_group: Sequence[Params], progress: Progress
    ) -> Iterator[FeedForwardNetwork]:
        scaled_features, design = training_data.scaled
        y = training_data.fit_y
        sample_weight = training_data.fit_weights
        present_classes = np.unique(training_data.fit_y)
        estimator = create_mlp_classifier(
            {**param_group[0], "shuffle": False, "random_state": training_data.seed}
        )
        rng = np.random.default_rng(training_data.seed)
        checkpoint_epochs = {params["max_iter"] for params in param_group}
        networks_by_epoch = {}
        for epoch in progress.track_items(range(1, max(checkpoint_epochs) + 1)):
            for chunk in np.array_split(rng.permutation(len(y)), 1 + len(y) // CHUNK_ROWS):
                progress.check_cancelled()
                chunk_weights = None if sample_weight is None else sample_weight[chunk]
                estimator.partial_fit(design[chunk], y[chunk], chunk_weights, present_classes)
            if epoch in checkpoint_epochs:
                hidden_weights = estimator.coefs_[0].astype(float)
                hidden_bias = estimator.intercepts_[0].astype(float)
                output_layer = make_output_layer(
                    estimator.coefs_[1],
                    estimator.intercepts_[1],
                    present_classes,
                    training_data.class_count,
                )
                networks_by_epoch[epoch] = FeedForwardNetwork(
                    scaled_features,
                    (Layer(hidden_weights, hidden_bias, Activation.RELU), output_layer),
                )
        return (networks_by_epoch[params["max_iter"]] for params in param_group)
