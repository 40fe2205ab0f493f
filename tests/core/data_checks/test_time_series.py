"""An autocorrelated series is split by time; independent rows with a date column are not."""

import numpy as np
import pytest

from core.data_checks.runner import make_default_recipe, run_data_checks, transfer_recipe
from core.evaluation.task_registry import get_task
from core.findings import Severity
from core.io.loader import build_table_from_columns
from core.preprocessing.recipe_edits import SetTimeColumn
from core.splitting.external_test_set import prepare_and_split
from core.splitting.split_config import DataSplitConfig, SplitMethod

ROW_COUNT = 1500
MINUTES = (np.datetime64("2024-01-01T00:00") + np.arange(ROW_COUNT)).astype(str)
DAYS = (np.datetime64("2020-01-01") + np.arange(ROW_COUNT)).astype(str)


def make_autocorrelated_noise(rng, row_count=ROW_COUNT):
    return np.convolve(rng.normal(size=row_count + 39), np.ones(40), "valid").round(2)


def make_sensor_columns(seed=0, row_count=ROW_COUNT):
    """Return columns whose target is autocorrelated and independent of every feature."""
    rng = np.random.default_rng(seed)
    sensors = {
        name: make_autocorrelated_noise(rng, row_count) for name in ("heat", "light", "noise")
    }
    return {**sensors, "y": np.where(make_autocorrelated_noise(rng, row_count) > 2, "on", "off")}


def shuffle_columns(columns):
    order = np.random.default_rng(0).permutation(ROW_COUNT)
    return {name: values[order] for name, values in columns.items()}


def make_interleaved_series():
    rooms = [make_sensor_columns(seed, ROW_COUNT // 3) for seed in range(3)]
    columns = {name: np.column_stack([room[name] for room in rooms]).ravel() for name in rooms[0]}
    return {
        "when": MINUTES[: ROW_COUNT // 3].repeat(3),
        "room": np.tile([*"abc"], ROW_COUNT // 3),
        **columns,
    }


@pytest.mark.parametrize(
    ("columns", "time_column"),
    [
        ({"when": MINUTES, **make_sensor_columns()}, "when"),
        (shuffle_columns({"when": MINUTES, **make_sensor_columns()}), "when"),
        ({"when": DAYS[: ROW_COUNT // 10].repeat(10), **make_sensor_columns()}, "when"),
        (
            {"timestamp": 1_700_000_000 + 60 * np.arange(ROW_COUNT), **make_sensor_columns()},
            "timestamp",
        ),
        (make_interleaved_series(), "when"),
    ],
    ids=["in order", "shuffled", "ten a day", "seconds", "three rooms"],
)
def test_series_uses_its_latest_rows_as_the_test_set(columns, time_column):
    table = build_table_from_columns(columns)
    dataset, split = prepare_and_split(
        table, make_default_recipe(table, "y"), DataSplitConfig(), get_task
    )
    times = table[time_column].values[dataset.table_row_indices]
    assert times[split.train_indices].max() < times[split.test_indices].min()


def make_dated_columns(scenario):
    rng = np.random.default_rng(1)
    noise, trend = rng.normal(size=(3, ROW_COUNT)).round(2), np.linspace(-6, 6, ROW_COUNT)
    columns = {"when": DAYS, "a": noise[0], "b": noise[1], "y": noise[0] + noise[2] > 1}
    if scenario == "sorted by outcome within each day":
        order = np.lexsort([noise[0], columns["y"], np.arange(ROW_COUNT) // 100])
        return {
            **{name: values[order] for name, values in columns.items()},
            "when": DAYS[:15].repeat(100),
        }
    if scenario == "a slow trend":
        return {**columns, "a": trend.round(2), "b": (trend**3).round(), "y": trend > noise[2] / 2}
    if scenario == "one class after the other":
        return {**make_sensor_columns(), "when": DAYS, "y": trend > 0}
    if scenario == "steady columns and an unsteady outcome":
        return {**make_sensor_columns(), "when": DAYS, "y": columns["y"]}
    return columns


@pytest.mark.parametrize(
    "scenario",
    [
        "only a date",
        "sorted by outcome within each day",
        "a slow trend",
        "steady columns and an unsteady outcome",
    ],
)
def test_other_tables_with_a_date_are_split_randomly(scenario):
    table = build_table_from_columns(make_dated_columns(scenario))
    recipe = make_default_recipe(table, "y")
    _dataset, split = prepare_and_split(table, recipe, DataSplitConfig(), get_task)
    assert split.config.method is SplitMethod.RANDOM and not split.findings


def test_random_split_of_a_series_is_allowed_with_a_warning():
    table = build_table_from_columns({"when": MINUTES, **make_sensor_columns()})
    recipe = SetTimeColumn(None).apply_to_recipe(make_default_recipe(table, "y"))
    assert transfer_recipe(recipe, table, table, "y").time_column is None
    all_findings = (
        run_data_checks(table, recipe)
        + prepare_and_split(table, recipe, DataSplitConfig(), get_task)[1].findings
    )
    warning_codes = [
        finding.code for finding in all_findings if finding.severity is Severity.WARNING
    ]
    assert warning_codes == ["time", "random-split"]


def test_series_with_consecutive_classes_is_split_by_blocks():
    table = build_table_from_columns(make_dated_columns("one class after the other"))
    recipe = make_default_recipe(table, "y")
    _dataset, split = prepare_and_split(table, recipe, DataSplitConfig(), get_task)
    assert split.config.method is SplitMethod.BLOCK


def test_test_set_without_the_positive_class_warns():
    columns = {"when": MINUTES, **make_sensor_columns()}
    columns["y"][1150:] = "off"
    table = build_table_from_columns(columns)
    recipe = make_default_recipe(table, "y")
    _dataset, split = prepare_and_split(table, recipe, DataSplitConfig(), get_task)
    assert any(finding.message.startswith("No locked row is “on”") for finding in split.findings)
