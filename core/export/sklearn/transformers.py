"""Builds scikit-learn transformers that refer only to NumPy and pandas functions."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from core.arrays import FloatArray


def make_step(function: Callable[..., Any], **arguments: object) -> FunctionTransformer:
    """Return a transformer that calls `function` with the keyword `arguments`."""
    return FunctionTransformer(function, kw_args=arguments or None)


def chain_steps(steps: Sequence[Any]) -> Pipeline:
    """Return a pipeline of `steps`, named step_1, step_2 and so on."""
    return Pipeline([(f"step_{number}", step) for number, step in enumerate(steps, 1)])


def make_interpolator(knots_x: FloatArray, knots_y: FloatArray) -> FunctionTransformer:
    """Return a linear interpolator that is exact at each knot and preserves NaN."""
    # With a single knot, `np.interp` would return its y value for NaN too.
    return make_step(np.interp, xp=np.append(knots_x, np.inf), fp=np.append(knots_y, knots_y[-1]))


def make_column_transformer(
    branches: Sequence[tuple[str, Sequence[Any], Any]],
) -> ColumnTransformer:
    """Return a `ColumnTransformer` of `branches`, each `(name, steps, column_selector)`."""
    return ColumnTransformer(
        [
            (
                f"{number} {re.sub('_+', '_', name)}",
                chain_steps(steps) if steps else "passthrough",
                selector,
            )
            for number, (name, steps, selector) in enumerate(branches)
        ]
    )


def make_column_steps() -> list[Any]:
    """Return the steps from a Series to a float array of shape (row_count, 1), NaN if missing."""
    return [
        make_step(pd.Series.to_numpy, dtype=float, na_value=np.nan),
        make_step(np.expand_dims, axis=1),
    ]
