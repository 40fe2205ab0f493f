import numpy as np
import pytest

from core.data_checks.column_scan import scan_columns
from core.data_checks.runner import (
    make_default_recipe,
    run_data_checks,
    transfer_recipe,
    update_exclusions,
)
from core.io.loader import build_table_from_columns
from core.io.reparse import change_column_type
from core.io.table import ColumnType
from core.preprocessing.recipe import Recipe
from core.preprocessing.recipe_edits import ExcludeColumn, IncludeColumn
from core.progress import NULL_PROGRESS

ROW_COUNT = 1000


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def make_table(y, **columns):
    noise = np.random.default_rng(99).normal(size=len(y)).round(2)
    return build_table_from_columns(
        {"noise": noise, **columns, "y": [f"c{int(label)}" for label in y]}
    )


def get_exclusions(y, **columns):
    return make_default_recipe(make_table(y, **columns), "y").excluded_columns


def make_bookings(rng):
    is_cancelled = rng.random(ROW_COUNT) < 0.3
    arrival = np.datetime64("2022-01-01") + rng.integers(0, 700, ROW_COUNT)
    days = np.where(is_cancelled, -rng.integers(31, 150, ROW_COUNT), rng.integers(1, 4, ROW_COUNT))
    return is_cancelled, arrival, arrival + days


def test_date_offset_from_another_date_is_a_leak(rng):
    y, arrival, recorded = make_bookings(rng)
    assert get_exclusions(y, a=arrival.astype(str), b=recorded.astype(str)) == {"b": "leak"}


def test_date_offset_from_a_month_column_is_a_leak(rng):
    y, arrival, recorded = make_bookings(rng)
    months = np.array([*"qwertzuiopas"])[arrival.astype("datetime64[M]").astype(int) % 12]
    assert get_exclusions(y, a=months, b=recorded.astype(str)) == {"b": "leak"}


def test_column_names_alone_do_not_indicate_a_leak(rng):
    y, arrival, recorded = make_bookings(rng)
    columns = {"arrival": arrival.astype(str), "status_date": recorded.astype(str)}
    assert get_exclusions(rng.permutation(y), **columns, futime=rng.integers(1, 99, len(y))) == {}


@pytest.mark.parametrize(("error_rate", "expected"), [(0.015, ["code"]), (0.15, [])])
@pytest.mark.parametrize("code_count", [9, 60])
def test_code_that_determines_many_classes_is_a_leak(rng, code_count, error_rate, expected):
    code = rng.integers(0, code_count, ROW_COUNT)
    y = (code + (rng.random(ROW_COUNT) < error_rate)) % 3
    table = make_table(y, code=code, strong=y + rng.normal(0, 0.45, ROW_COUNT))
    assert list(scan_columns(table, Recipe("y"), NULL_PROGRESS).leakage_candidates) == expected


@pytest.mark.parametrize("name", ["futime", "time", "v7"])
def test_follow_up_time_is_a_leak(rng, name):
    event_days, study_days = rng.exponential(4000, ROW_COUNT), rng.uniform(1200, 3000, ROW_COUNT)
    days = np.minimum(event_days, study_days).round()
    assert get_exclusions(event_days < study_days, **{name: days}) == {name: "leak"}


@pytest.mark.parametrize("name", ["tenure", "months"])
def test_tenure_is_not_a_leak(rng, name):
    months = rng.integers(0, 73, ROW_COUNT)
    y = rng.random(ROW_COUNT) < 0.6 * np.exp(-months / 30)
    assert get_exclusions(y, **{name: months}) == {}


@pytest.mark.parametrize("row_count", [400, ROW_COUNT])
def test_overlapping_measurement_is_included_and_its_fix_excludes_it(rng, row_count):
    y = rng.random(row_count) < 0.4
    table = make_table(y, lab=rng.normal(5.4 + 1.6 * y, 0.55).round(1))
    recipe = make_default_recipe(table, "y")
    assert recipe.excluded_columns == {}
    (finding,) = [
        finding
        for finding in run_data_checks(table, recipe)
        if finding.code == "strong-measurement"
    ]
    assert update_exclusions(
        table, finding.fixes[0].change.apply_to_recipe(recipe)
    ).excluded_columns == {"lab": "chosen"}


def test_ratio_that_is_nearly_zero_in_one_class_is_a_leak(rng):
    y = rng.random(ROW_COUNT) < 0.7
    spending = rng.exponential(200, ROW_COUNT) * (y & (rng.random(ROW_COUNT) > 0.04))
    ratio = (spending + 1) / rng.uniform(2000, 6000, ROW_COUNT)
    assert get_exclusions(y, share=ratio.round(6)) == {"share": "leak"}


def test_leak_with_label_noise_is_excluded(rng):
    y = rng.random(ROW_COUNT) < 0.4
    recorded = y ^ (rng.random(ROW_COUNT) < 0.025)
    assert get_exclusions(y, amount=rng.normal(20 + 10 * recorded).round(2)) == {"amount": "leak"}


@pytest.mark.parametrize("name", ["chosen", "leak", "copy", "identifier", "patient_id"])
def test_exclusion_survives_column_type_changes_until_included(name):
    rng = np.random.default_rng(0)
    y = rng.random(ROW_COUNT) < 0.4
    table = make_table(
        y,
        chosen=rng.integers(0, 50, ROW_COUNT),
        leak=(rng.random(ROW_COUNT) + 2 * y).round(3),
        copy=y * 7,
        identifier=rng.permutation(ROW_COUNT),
        patient_id=rng.integers(0, 200, ROW_COUNT),
    )
    recipe = update_exclusions(
        table, ExcludeColumn("chosen").apply_to_recipe(make_default_recipe(table, "y"))
    )
    other_type = (
        ColumnType.NUMBER if table[name].column_type is ColumnType.CATEGORY else ColumnType.CATEGORY
    )
    for column_type in (other_type, table[name].column_type, other_type):
        previous_table, table = table, change_column_type(table, name, column_type)
        recipe = transfer_recipe(recipe, previous_table, table, "y")
        assert name in recipe.excluded_columns
    assert (
        name
        not in update_exclusions(
            table, IncludeColumn(name).apply_to_recipe(recipe)
        ).excluded_columns
    )
