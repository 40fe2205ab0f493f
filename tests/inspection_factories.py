"""Cached trained projects and prediction sets for the evaluation and inspection tests."""

from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from core.data_checks.runner import make_default_recipe
from core.evaluation.predictions import DataSubset, ModelSubset, PredictionSet
from core.io.sample_registry import get_sample_dataset
from core.preprocessing.column_steps import AddMissingIndicator
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from core.training.config import TrainingConfig
from tests.factories import make_customers, make_project

MODEL_NAMES = ("tree", "c45", "logistic", "forest", "boosting", "svm", "neural", "blend")
_SMALL_PARAM_GRIDS = {"forest": {"n_estimators": (8,)}, "boosting": {"max_iter": (8,)}}


@cache
def get_trained_project(class_count=2):
    """Return a project with every model type, on four columns and a missing indicator."""
    columns, steps = make_customers(300, class_count), (AddMissingIndicator("spend"),)
    return make_project(
        columns,
        *MODEL_NAMES,
        steps=steps,
        split=DataSplitConfig(fold_count=2),
        param_grids=_SMALL_PARAM_GRIDS,
    ).train_models()


@cache
def get_correlated_project():
    """Return a project with two extra columns.

    `months` is `age` in months, plus noise. `signed` is a date that yields three features.
    """
    columns, rng = make_customers(400, has_missing=False), np.random.default_rng(1)
    columns["months"] = columns["age"] * 12 + rng.integers(12, size=400)
    columns["signed"] = (np.datetime64("2015-01-01") + rng.integers(2000, size=400)).astype(str)
    return make_project(columns, "tree", "logistic").train_models()


@cache
def get_weather_project():
    table = get_sample_dataset("weather").load_table()
    return Project(
        table,
        make_default_recipe(table, "play"),
        DataSplitConfig(test_fraction=0),
        TrainingConfig(("id3",)),
    ).train_models()


def make_predictions(y_true, probabilities):
    """Return a validation `PredictionSet` with the given `y_true` and `probabilities`.

    `probabilities` has shape (row_count, class_count), or (row_count,) for class 1 of two.
    """
    y_true, probabilities = np.asarray(y_true), np.asarray(probabilities, float)
    probabilities = (
        probabilities
        if probabilities.ndim == 2
        else np.column_stack([1 - probabilities, probabilities])
    )
    classes = tuple(f"c{index}" for index in range(probabilities.shape[1]))
    row_indices, project = np.arange(len(y_true)), get_correlated_project()
    dataset = replace(
        project.dataset, classes=classes, y=y_true, positive_class=1, table_row_indices=row_indices
    )
    return PredictionSet(
        dataset,
        DataSubset.VALIDATION,
        (ModelSubset(project.result.model, row_indices),),
        probabilities,
    )


def make_fold_predictions(y_true, probabilities, fold_count=1, **dataset_fields):
    """Return the result of `make_predictions` in `fold_count` equal consecutive folds.

    `dataset_fields`, such as `group_ids` or `times`, replace fields of the dataset.
    """
    predictions = make_predictions(y_true, probabilities)
    model_subsets = tuple(
        ModelSubset(predictions.model_subsets[0].model, row_indices)
        for row_indices in np.split(predictions.row_indices, fold_count)
    )
    return replace(
        predictions,
        dataset=replace(predictions.dataset, **dataset_fields),
        model_subsets=model_subsets,
    )


class EstimatorAdapter(ClassifierMixin, BaseEstimator):
    """Adapts a model to scikit-learn's classifier interface, for its inspection functions."""

    def __init__(self, model, class_count):
        self.model, self.class_count, self.classes_ = model, class_count, np.arange(class_count)

    def fit(self, x, y):
        return self

    def predict_proba(self, x):
        return self.model.predict_proba(x)

    def predict(self, x):
        return self.predict_proba(x).argmax(axis=1)
