"""Columns match in a file whose header is detected differently than in training."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from core.data_checks.runner import make_default_recipe
from core.io.loader import read_table
from core.io.options import ReadOptions
from core.prediction.column_matching import find_columns, read_matching_table
from core.prediction.predictor import Predictor
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from core.training.config import SearchBudget, TrainingConfig

ROW_COUNT = 80
NUMBERS = np.random.default_rng(0).integers(700, 760, (ROW_COUNT, 4))
LABELS = np.where(NUMBERS[:, 2] + np.arange(ROW_COUNT) % 40 > 750, "yes", "no")
ROWS = "".join(f"{','.join(map(str, row))},{y}\n" for row, y in zip(NUMBERS, LABELS, strict=True))
HEADER = "Start,,Week 12,,\nMass,SBP,Mass,SBP,y\n"


def train_and_match(path, **training_options):
    table = read_table(path, ReadOptions(**training_options))
    training_config = TrainingConfig(
        model_names=("logistic",), search_budget=SearchBudget.QUICK, is_nested=False
    )
    project = Project(
        table, make_default_recipe(table, "y"), DataSplitConfig(fold_count=2), training_config
    )
    predictor = Predictor.from_project(project.train_models())
    column_match = read_matching_table(predictor, lambda options: read_table(path, options))
    return table, column_match.build_aligned_table()


@pytest.mark.parametrize(
    ("header", "options"),
    [
        (HEADER, {"skip_above": 1}),
        (
            "Start,,Week 12,,y\nMass,SBP,Mass,SBP,\n",
            {"header_rows": 1, "skip_under_header": 1, "skip_above": 0},
        ),
        ("Start,,Week 12,,y\na,b,c,d,\n", {"header_rows": 2}),
    ],
    ids=["lower row", "upper row", "joined"],
)
def test_columns_match_under_the_header_rows_used_in_training(tmp_path, header, options):
    (path := tmp_path / "t.csv").write_text(header + ROWS)
    training_table, aligned_table = train_and_match(path, **options)
    assert {column.name: column.cells.to_pylist() for column in aligned_table.columns} == {
        column.name: column.cells.to_pylist() for column in training_table.columns
    }


def test_duplicate_names_match_when_the_model_uses_only_some_of_them(tmp_path):
    rows = "".join(f"{row},7\n" for row in ROWS.splitlines())
    (path := tmp_path / "t.csv").write_text("x,x,u,v,y,x\n" + rows)
    _training_table, aligned_table = train_and_match(path)
    assert aligned_table["x (2)"].values.tolist() == NUMBERS[:, 1].tolist()


def test_update_finds_the_columns_by_their_lower_names(tmp_path):
    (path := tmp_path / "t.csv").write_text(HEADER + ROWS)
    mapping = find_columns(["Mass", "Mass (2)"], read_table(path), {})
    assert mapping == {"Mass": "Start: Mass", "Mass (2)": "Week 12: Mass"}


def test_stata_month_trained_as_a_number_is_scored_as_that_number(tmp_path):
    frame, path = pd.DataFrame({"month": NUMBERS[:, 2] * 1.0, "y": LABELS}), tmp_path / "t.dta"
    pyreadstat.write_dta(frame, str(path), variable_format={"month": "%tm"})
    _training_table, aligned_table = train_and_match(path, raw_dates=("month",))
    assert aligned_table["month"].values.tolist() == NUMBERS[:, 2].tolist()
