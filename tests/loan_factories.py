"""A synthetic table of loans, and small cached projects trained on it."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np

from core.data_checks.runner import make_default_recipe
from core.io.loader import build_table_from_columns
from core.learners.base import SearchBudget
from core.preprocessing.column_steps import ImputeMissing, MergeCategories, TreatAsMissing
from core.preprocessing.features import ImputationStrategy
from core.preprocessing.row_filters import KeepRange
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from core.training.config import BalancingMethod, CalibrationMethod, TrainingConfig

STEPS = (
    ImputeMissing("income", ImputationStrategy.MEDIAN),
    MergeCategories("home town", ("East", "West"), "Coast"),
    TreatAsMissing("home town", ("Nowhere",)),
    KeepRange("age", high=75.0),
)


def make_loans(row_count=300, seed=0):
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, row_count), rng.lognormal(7.5, 0.5, row_count).round(2)
    town = rng.choice(["North", "South", "East", "West", "Nowhere"], row_count)
    odds = np.exp(2.5 - 0.05 * age - income / 1500 + 1.5 * (town == "North"))
    return {
        "loan id": [f"L{seed}-{row:05}" for row in range(row_count)],
        "age": age.tolist(),
        "income": [None if row % 20 == 7 else value for row, value in enumerate(income.tolist())],
        "home town": town.tolist(),
        "opened": [
            str(np.datetime64("2023-01-01") + day_offset)
            for day_offset in rng.integers(0, 700, row_count)
        ],
        "late": np.where(rng.random(row_count) < odds / (1 + odds), "yes", "no").tolist(),
    }


def make_loan_project(columns, *models):
    table = build_table_from_columns(columns, "loans.csv")
    training_config = TrainingConfig(
        model_names=models, search_budget=SearchBudget.QUICK, is_nested=False
    )
    return Project(
        table, make_default_recipe(table, "late"), DataSplitConfig(fold_count=2), training_config
    )


@cache
def get_loan_project(*models):
    project = make_loan_project(make_loans(), *(models or ("tree", "logistic")))
    return replace(project, recipe=replace(project.recipe, steps=STEPS)).train_models()


@cache
def get_all_models_project():
    project = make_loan_project(make_loans(90), "c45", "svm", "neural", "blend")
    param_grids = {"forest": {"n_estimators": (5,)}, "boosting": {"max_iter": (5,)}}
    training_config = replace(
        project.training_config,
        param_grids=param_grids,
        balancing=BalancingMethod.WEIGHTS,
        calibration=CalibrationMethod.ISOTONIC,
    )
    return replace(
        project, recipe=replace(project.recipe, steps=STEPS), training_config=training_config
    ).train_models()


def save_csv(columns, path, delimiter=","):
    with path.open("w", newline="", encoding="utf-8") as stream:
        rows = [columns, *zip(*columns.values(), strict=True)]
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    return path


def read_csv(path, delimiter=","):
    with path.open(newline="", encoding="utf-8-sig") as stream:
        names, *rows = csv.reader(stream, delimiter=delimiter)
    return {name: [row[index] for row in rows] for index, name in enumerate(names)}
