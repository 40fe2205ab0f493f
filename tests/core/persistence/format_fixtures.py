"""Save projects that together contain every stored class, and their predictions.

To add the files of a new format: python -m tests.core.persistence.format_fixtures
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.data_checks.runner import make_default_recipe
from core.evaluation.decision_rule import DecisionPolicy, ThresholdStrategy
from core.evaluation.metrics import Metric
from core.findings import Finding, Fix, Severity
from core.io.loader import build_table_from_columns
from core.io.options import ReadOptionsOverride
from core.learners.base import SearchBudget
from core.persistence.project_file import FORMAT_VERSION, save_model, save_project
from core.prediction.batch import predict_batch
from core.prediction.column_matching import match_columns
from core.prediction.predictor import Predictor
from core.preprocessing import column_steps, recipe_edits, row_filters, target_steps
from core.preprocessing.features import CategoricalEncoding, ImputationStrategy
from core.preprocessing.recipe import Recipe
from core.preprocessing.transforms import FeatureTransform
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig, SplitMethod
from core.training.config import BalancingMethod, CalibrationMethod, TrainingConfig
from tests.loan_factories import make_loans

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
SMALL_ENSEMBLES = {"forest": {"n_estimators": (3,)}, "boosting": {"max_iter": (3,)}}

CLEANING_STEPS = (
    column_steps.ImputeMissing("income", ImputationStrategy.MEAN),
    column_steps.AddMissingIndicator("income"),
    column_steps.ClipOutliers("income", 0.05),
    column_steps.TreatAsMissing("age", (18.0,)),
    column_steps.MergeCategories("home town", ("East", "West"), "Coast"),
    column_steps.GroupInfrequent("home town", 22),
    column_steps.SetEncoding("home town", CategoricalEncoding.ONE_HOT),
    column_steps.SetCategoryOrder("grade", ("low", "middle", "high")),
    column_steps.ExtractDateParts("opened", (FeatureTransform.MONTH, FeatureTransform.YEAR)),
    column_steps.AddDaysBetween("opened", "reviewed"),
    row_filters.DropMissingRows("age"),
    row_filters.DropCategories("home town", ("Nowhere",)),
    row_filters.KeepCategories("grade", ("low", "middle", "high")),
    row_filters.KeepRange("age", high=78.0),
    row_filters.DropDuplicates(),
)
OTHER_EDITS = (
    recipe_edits.ExcludeColumn("age"),
    recipe_edits.IncludeColumn("age"),
    recipe_edits.SetKnownBeforeTarget("age", True),
    recipe_edits.ClearGroupColumn("age"),
    recipe_edits.SetTimeColumn("opened"),
    recipe_edits.RemoveStep(row_filters.DropDuplicates()),
    recipe_edits.SetTargetAlias("Overdue"),
)


def make_columns(row_count=120, seed=0):
    rng, columns = np.random.default_rng(seed + 10), make_loans(row_count, seed)
    review_days = np.array(columns["opened"], "M8[D]") + rng.integers(1, 90, row_count)
    return columns | {
        "reviewed": review_days.astype(str).tolist(),
        "grade": rng.choice(["low", "middle", "high"], row_count).tolist(),
        "client": [f"K{index % 40}" for index in range(row_count)],
    }


def make_project(columns, target="late", steps=(), models=("tree", "logistic"), **config_fields):
    table = build_table_from_columns(columns, "loans.csv")
    recipe = Recipe(
        target, excluded_columns={"loan id": "identifier", "client": "chosen"}, steps=steps
    )
    config_fields = {
        "search_budget": SearchBudget.QUICK,
        "is_nested": False,
        "param_grids": SMALL_ENSEMBLES,
    } | config_fields
    return Project(
        table, recipe, DataSplitConfig(fold_count=2), TrainingConfig(models, **config_fields)
    )


def make_cleaned_project():
    project = make_project(make_columns(160), steps=CLEANING_STEPS, metric_override=Metric("f1"))
    fixes = (
        Fix("Assume", ReadOptionsOverride({"decimal": ","})),
        Fix("Edit", recipe_edits.CompositeEdit(OTHER_EDITS)),
    )
    finding = Finding("note", "age", "A finding.", Severity.WARNING, fixes)
    return replace(project, table=replace(project.table, findings=(finding,))).train_models()


def make_logged_project():
    """Return a project with two runs, an opened test set, an edited tree and a refitted model."""
    project = (
        make_project(make_columns(), is_nested=True).train_models().train_models().open_test_set()
    )
    return (
        project.with_edited_tree(project.required_run["tree"].model)
        .select_model("tree")
        .refit_on_all_rows()
    )


def make_projects():
    columns, base_project = make_columns(), make_project(make_columns())
    bin_step = target_steps.BinTarget.from_edges("age", (35, 60))
    binned_project = make_project(columns, "age", (bin_step,), ("tree", "forest"))
    one_vs_rest_steps = (target_steps.OneVsRest.from_label("grade", "high"),)
    balanced_project = make_project(
        columns,
        models=("forest", "blend"),
        balancing=BalancingMethod.OVERSAMPLE,
        calibration=CalibrationMethod.SIGMOID,
    )
    duplicated_project = make_project({name: values[:60] * 2 for name, values in columns.items()})
    grouped_columns = {**columns, "loan id": [f"L{row // 4}_{row % 4}" for row in range(120)]}
    grouped_columns |= {
        name: np.repeat(columns[name][:30], 4).tolist() for name in ("age", "income", "late")
    }
    test_table = build_table_from_columns(make_columns(40, 2), "later.csv")
    cost_matrix = ((0.0, 1.0, 4.0), (1.0, 0.0, 1.0), (2.0, 1.0, 0.0))

    def train(project, policy, **split_fields):
        split_config = replace(project.split_config, **split_fields)
        return replace(project, policy=policy, split_config=split_config).train_models()

    grouped_project = make_project(grouped_columns)
    return {
        "cleaned": make_cleaned_project(),
        "logged": make_logged_project(),
        "bands": train(binned_project, DecisionPolicy()),
        "cost-matrix": train(
            binned_project, DecisionPolicy(ThresholdStrategy.COST_MATRIX, cost_matrix=cost_matrix)
        ),
        "one-of-many": train(
            binned_project, DecisionPolicy(ThresholdStrategy.F1, bin_step.names[0])
        ),
        "one-class": train(
            make_project(columns, "grade", one_vs_rest_steps),
            DecisionPolicy(ThresholdStrategy.YOUDEN),
        ),
        "balanced": train(
            balanced_project, DecisionPolicy(ThresholdStrategy.MIN_COST, false_negative_cost=5.0)
        ),
        "duplicates": train(duplicated_project, DecisionPolicy(ThresholdStrategy.F_BETA)),
        "group": train(
            base_project,
            DecisionPolicy(ThresholdStrategy.MIN_RECALL),
            method=SplitMethod.GROUP,
            column="client",
        ),
        "time": train(
            base_project,
            DecisionPolicy(ThresholdStrategy.MIN_PRECISION),
            method=SplitMethod.TIME,
            column="opened",
        ),
        "test-file": train(
            base_project,
            DecisionPolicy(ThresholdStrategy.CAPACITY, capacity=0.2),
            test_table=test_table,
        ),
        "default-recipe": train(
            replace(grouped_project, recipe=make_default_recipe(grouped_project.table, "late")),
            DecisionPolicy(ThresholdStrategy.MANUAL, manual_threshold=0.3),
        ),
        "untrained": base_project,
    }


def record_predictions(predictor, columns):
    batch = predict_batch(match_columns(predictor, build_table_from_columns(columns)))
    return {
        "threshold": predictor.decision_rule.threshold,
        "probabilities": batch.probabilities.round(12).tolist(),
        "predictions": batch.y_pred.tolist(),
    }


def save_fixtures():
    directory = FIXTURE_DIRECTORY / f"format-{FORMAT_VERSION}"
    directory.mkdir(exist_ok=True)
    columns, expected, projects = make_columns(12, seed=1), {}, make_projects()
    for name, project in projects.items():
        save_project(project, directory / f"{name}.branchwise")
        expected[name] = {
            result.name: record_predictions(
                Predictor.from_project(project.select_model(result.name)), columns
            )
            for result in (project.run.results if project.run else ())
        }
    save_model(Predictor.from_project(projects["cleaned"]), directory / "cleaned-model.branchwise")
    text = json.dumps({"rows": columns, "projects": expected})
    (directory / "expected.json").write_text(text + "\n")


if __name__ == "__main__":
    save_fixtures()
