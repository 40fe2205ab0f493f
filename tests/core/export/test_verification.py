from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from core.errors import UserError
from core.export import runners, verification
from core.export.context import ExportContext
from core.export.python.module import build_python_module
from core.export.registry import find_export_format
from core.export.sklearn.estimator import build_joblib_bytes
from core.export.sql.dialects import DIALECTS
from core.export.sql.query import build_sql_query
from core.export.verification_data import build_verification_data
from core.progress import NULL_PROGRESS
from tests.core.export import edge_case_projects, notations


@pytest.mark.parametrize(
    ("original", "mutation"),
    [
        ('"] <= ', '"] < '),
        ('"] > ', '"] >= '),
        ('or "nan")', 'or "0")'),
        ("spellings.get(key)", "spellings.get(key, [*spellings.values()][-1])"),
        (r'r"\1", fold', r'r"\1.", fold'),
        ('" ".join(str(text).split()).lower()', "str(text).strip()"),
        (">= THRESHOLD", "< THRESHOLD"),
        ("return value if abs", "return float(__import__('numpy').float32(value)) if abs"),
    ],
)
@pytest.mark.parametrize("has_table", [True, False])
def test_verification_detects_mutated_export_source(original, mutation, has_table):
    context = edge_case_projects.get_context("tree")
    context = context if has_table else ExportContext(context.predictor)
    source, data = build_python_module(context), build_verification_data(context)
    assert (
        verification.verify_export(context, data, runners.load_python(source)).edge_case_count > 100
    )
    assert original in source
    with pytest.raises(UserError, match="differs from the model"):
        verification.verify_export(
            context, data, runners.load_python(source.replace(original, mutation))
        )


def export_table(columns, path):
    project = notations.train_logistic(columns)
    return find_export_format(path).writer(project, path, NULL_PROGRESS)


@pytest.mark.parametrize("suffix", [".py", ".sql", ".joblib", ".xlsx"])
def test_the_result_counts_the_training_cells_that_an_export_cannot_read(tmp_path, suffix):
    doses = [f"{row / 7:.2f}" for row in range(100)]
    doses[3] = doses[50] = "pending"
    columns = {"age": range(100), "dose": doses, "y": ["yes", "no", "no", "yes"] * 25}
    result = export_table(columns, tmp_path / f"m{suffix}")
    assert result.has_rejected_rows
    message = " ".join(result.messages)
    assert "on 98 of 100 rows" in message and "2 of the 100 rows" in message
    assert "“pending” in the column “dose”" in message and "“age”" not in message


def test_export_that_silently_misparses_a_raw_cell_is_rejected():
    context = notations.get_context()
    source = build_python_module(context).replace('"e6"', '"e5"')
    with pytest.raises(UserError, match=r"“[\d.]+M” in the column “reach”"):
        verification.verify_export(
            context, build_verification_data(context), runners.load_python(source)
        )


def test_rare_notation_is_verified_even_if_rows_are_sampled(monkeypatch):
    monkeypatch.setattr("core.export.verification_data._MAX_ROW_COUNT", 5)
    monkeypatch.setattr("core.export.verification_data._MIN_ROW_COUNT", 5)
    doses = [f"{row / 7:.2f}" for row in range(100)]
    doses[37] = "<0.1"
    project = notations.train_logistic({"dose": doses, "y": ["yes", "no"] * 50})
    assert (
        "<0.1"
        in build_verification_data(edge_case_projects.make_context(project)).raw_cells["dose"]
    )


@pytest.mark.parametrize("format_name", ["python", "joblib", "sqlite"])
def test_every_notation_passes_verification(format_name):
    context = notations.get_context()
    runner = {
        "python": lambda: runners.load_python(build_python_module(context)),
        "joblib": lambda: partial(runners.run_joblib, context, build_joblib_bytes(context)),
        "sqlite": lambda: partial(
            runners.run_sqlite, context, build_sql_query(context, DIALECTS["sqlite"])
        ),
    }[format_name]()
    assert (
        verification.verify_export(context, build_verification_data(context), runner).rejected_count
        == 0
    )


def test_nan_probability_fails_verification():
    context = edge_case_projects.get_context("tree")
    data = build_verification_data(context)
    probabilities, labels = runners.run_python(build_python_module(context), data)
    probabilities[5] = np.nan
    with pytest.raises(UserError, match="on 1 of"):
        verification.verify_export(
            context,
            replace(data, real_row_count=0, raw_cells={}),
            lambda *_: (probabilities, labels),
        )
