"""Small synthetic tables with known effects, and projects that train quickly on them."""

import numpy as np

from core.io.loader import build_table_from_columns
from core.learners.base import SearchBudget
from core.preprocessing.recipe import Recipe
from core.project.project import Project
from core.splitting.split_config import DataSplitConfig
from core.training.config import TrainingConfig


def make_customers(row_count=400, class_count=2, seed=0, has_missing=True):
    """Return columns in which `age`, `spend` and `plan` affect `outcome`, and `noise` does not."""
    rng = np.random.default_rng(seed)
    age, spend = rng.integers(18, 80, row_count).astype(float), rng.gamma(2, 50, row_count).round(2)
    plan = rng.choice(["basic", "plus", "pro", "trial"], row_count).astype(object)
    risk = (age - 50) / 15 - spend / 100 + 1.5 * (plan == "trial") + rng.normal(0, 1, row_count)
    edges = np.quantile(
        risk, [0.75] if class_count == 2 else np.arange(1, class_count) / class_count
    )
    if has_missing:
        spend[rng.random(row_count) < 0.1] = np.nan
        plan[rng.random(row_count) < 0.05] = None
    return {
        "age": age,
        "spend": spend,
        "plan": plan,
        "noise": rng.normal(size=row_count).round(3),
        "outcome": np.array(
            [f"c{class_index}" for class_index in np.searchsorted(edges, risk)], object
        ),
    }


def make_project(columns, *models, steps=(), split=None, **config_fields):
    """Return an untrained project with the fastest training config that still tunes."""
    training_config = TrainingConfig(
        models or ("tree",),
        **{"search_budget": SearchBudget.QUICK, "is_nested": False, **config_fields},
    )
    return Project(
        build_table_from_columns(columns),
        Recipe("outcome", steps=steps),
        split or DataSplitConfig(),
        training_config,
    )
