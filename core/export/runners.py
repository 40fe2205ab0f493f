"""Runs exports on verification data, loading each as the manual describes."""

import io
import math
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from core.arrays import FloatArray
from core.export.context import ExportContext
from core.export.sql.dialects import DIALECTS, NEWLINE_PLACEHOLDER
from core.export.verification_data import VerificationData, write_number
from core.progress import NULL_PROGRESS, Progress

ExportPredictions = tuple[FloatArray, list[Any]]
"""The probabilities, of shape (row_count, class_count), and the predicted label of each row.

The label is None, and the probabilities NaN, where the export raised an error or returned null.
"""
ExportRunner = Callable[[VerificationData, Progress], ExportPredictions]


def run_python(
    source: str, verification_data: VerificationData, progress: Progress = NULL_PROGRESS
) -> ExportPredictions:
    """Return the predictions of the exported Python module `source` for `verification_data`."""
    return load_python(source)(verification_data, progress)


def load_python(source: str) -> ExportRunner:
    """Execute the exported Python module `source`, and return a runner that calls it."""
    module: dict[str, Any] = {}
    exec(compile(source, "<export>", "exec"), module)
    predict_proba = module["predict_proba"]
    last_probabilities: dict[str, float] = {}
    # `predict` reuses the probabilities that were just computed, which halves the run time.
    module["predict_proba"] = lambda _row: dict(last_probabilities)

    def run_module(verification_data: VerificationData, progress: Progress) -> ExportPredictions:
        probabilities = np.full(verification_data.probabilities.shape, np.nan)
        predicted_labels = list[Any]()
        for row_index, record in enumerate(verification_data.iter_records()):
            if row_index % 64 == 0:
                progress.report_fraction(row_index / verification_data.row_count)
            try:
                last_probabilities.update(predict_proba(record))
            except ValueError:
                predicted_labels.append(None)
            else:
                probabilities[row_index] = list(last_probabilities.values())
                predicted_labels.append(module["predict"](record))
        return probabilities, predicted_labels

    return run_module


def run_sqlite(
    context: ExportContext,
    query: str,
    verification_data: VerificationData,
    progress: Progress = NULL_PROGRESS,
) -> ExportPredictions:
    """Return the predictions of `query` on an in-memory SQLite table of `verification_data`."""
    quoted_headers = (
        DIALECTS["sqlite"].quote_identifier(context.headers[name])
        for name in verification_data.cells
    )
    names = (name.replace(NEWLINE_PLACEHOLDER, "\n") for name in quoted_headers)
    with closing(sqlite3.connect(":memory:")) as database:
        # Some builds of Python's bundled SQLite lack these two functions.
        for function in (math.exp, math.floor):
            database.create_function(
                function.__name__, 1, lambda x, f=function: None if x is None else float(f(x))
            )
        database.execute(f"CREATE TABLE data ({', '.join(names)})")
        insert = f"INSERT INTO data VALUES ({', '.join('?' * len(verification_data.cells))})"
        database.executemany(insert, zip(*verification_data.cells.values(), strict=True))
        result_rows = []
        for row_index, values in enumerate(database.execute(query)):
            if row_index % 64 == 0:
                progress.report_fraction(row_index / verification_data.row_count)
            result_rows.append(values[len(verification_data.cells) :])
    return np.array([row[1:] for row in result_rows], float), [row[0] for row in result_rows]


def run_joblib(
    context: ExportContext,
    data: bytes,
    verification_data: VerificationData,
    progress: Progress = NULL_PROGRESS,
) -> ExportPredictions:
    """Return the predictions of the pickled pipeline `data` for `verification_data`.

    One unparsable cell makes an entire call fail, so such rows are found first and excluded.
    """
    import joblib
    import pandas as pd

    from core.export.sklearn.column_readers import get_misread_float_pattern
    from core.export.sklearn.preprocessing import find_rejected_rows

    estimator, columns = joblib.load(io.BytesIO(data)), dict(verification_data.cells)
    for name, cells in verification_data.cells.items():
        column_format = context.formats.get(name)
        if column_format is None:
            columns[name] = [cell or "" for cell in cells]
        elif get_misread_float_pattern(column_format):
            parse_spec = column_format.parse_spec
            columns[name] = [
                write_number(cell, parse_spec) if isinstance(cell, float) else cell
                for cell in cells
            ]
    frame = pd.DataFrame(columns)
    is_accepted = ~find_rejected_rows(context, frame)
    progress.report_fraction(0.4)
    probabilities = np.full(verification_data.probabilities.shape, np.nan)
    predicted_labels = np.full(verification_data.row_count, None)
    if is_accepted.any():
        x = estimator[:-1].transform(frame[is_accepted].rename(columns=context.headers))
        probabilities[is_accepted] = estimator[-1].predict_proba(x)
        predicted_labels[is_accepted] = estimator[-1].predict(x)
    return probabilities, predicted_labels.tolist()
