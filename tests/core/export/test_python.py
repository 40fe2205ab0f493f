import ast
import subprocess
import sys

import numpy as np
import pytest

from core.export.context import ExportContext
from core.export.python.module import build_python_module
from core.export.verification_data import build_verification_data
from core.io.loader import build_table_from_columns
from core.learners.base import SearchBudget
from core.prediction.predictor import Predictor
from core.preprocessing.recipe import Recipe
from core.project.project import Project
from core.training.config import TrainingConfig
from tests.core.export import edge_case_projects


def load_module(context):
    module = {}
    exec(build_python_module(context), module)
    return module


def get_text_rows(context):
    cells = {name: context.table[name].cells.to_pylist() for name in context.sources}
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def test_tree_is_exported_as_if_else_with_source_column_names():
    ages = [20, 30, 40, 60, 70, 80] * 20
    table = build_table_from_columns(
        {"Age": ages, "Eyes": ["blue"] * 119 + ["green"], "Retired": [age > 50 for age in ages]}
    )
    training_config = TrainingConfig(
        model_names=("tree",), search_budget=SearchBudget.QUICK, is_nested=False
    )
    source = build_python_module(
        ExportContext(
            Predictor.from_project(
                Project(table, Recipe("Retired"), training_config=training_config).train_models()
            )
        )
    )
    lines = [line.strip().split("  #")[0] for line in source.split("\n")]
    false_leaf, true_leaf = (
        'return {"FALSE": 1.0, "TRUE": 0.0}',
        'return {"FALSE": 0.0, "TRUE": 1.0}',
    )
    start_index = next(
        index for index, line in enumerate(lines) if line.startswith('if row["Age"]')
    )
    assert lines[start_index : start_index + 4] in (
        ['if row["Age"] <= 50:', false_leaf, "else:", true_leaf],
        ['if row["Age"] > 50:', true_leaf, "else:", false_leaf],
    )
    assert "Eyes" not in source


def test_module_runs_with_only_the_standard_library(tmp_path):
    context = edge_case_projects.get_context(
        "boosting", 3, edge_case_projects.CalibrationMethod.ISOTONIC
    )
    source = build_python_module(context)
    ast.parse(source, feature_version=(3, 8))
    row = get_text_rows(context)[0]
    script = tmp_path / "model.py"
    script.write_text(f"{source}\nprint(list(predict_proba({row!r}).values()))", "utf-8")
    stdout = subprocess.run([sys.executable, "-IS", script], capture_output=True, check=True).stdout
    np.testing.assert_allclose(
        ast.literal_eval(stdout.decode()), build_verification_data(context).probabilities[0]
    )


def test_module_accepts_text_rows_with_case_insensitive_names():
    context = edge_case_projects.get_context("logistic")
    predict_proba = load_module(context)["predict_proba"]
    rows = (
        {f" {name.upper()}" if name.isascii() else name: cell for name, cell in row.items()}
        for row in get_text_rows(context)
    )
    probabilities = [list(predict_proba(row).values()) for row in rows]
    np.testing.assert_allclose(
        probabilities,
        build_verification_data(context).probabilities[: edge_case_projects.ROW_COUNT],
        atol=1e-9,
    )


def test_a_missing_column_and_an_unreadable_date_are_errors():
    context = edge_case_projects.get_context("logistic")
    predict, row = load_module(context)["predict"], get_text_rows(context)[0]
    with pytest.raises(KeyError, match="plan"):
        predict({name: value for name, value in row.items() if name != "plan"})
    with pytest.raises(ValueError, match="3 Floréal 12"):
        predict({**row, "joined": "3 Floréal 12"})
