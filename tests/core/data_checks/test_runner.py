import numpy as np
import pandas as pd
import pytest

from core.data_checks.column_pairs import iter_correlation_blocks
from core.data_checks.data_review import build_data_review
from core.data_checks.exclusion_reasons import format_exclusion_reasons
from core.data_checks.runner import (
    make_default_recipe,
    run_data_checks,
    suggest_targets,
    transfer_recipe,
    update_exclusions,
)
from core.evaluation.task_registry import get_task
from core.io.loader import build_table_from_columns
from core.io.reparse import change_column_type
from core.io.sample_registry import list_samples
from core.io.table import ColumnType
from core.preprocessing.column_steps import ImputeMissing
from core.preprocessing.dataset import prepare_dataset
from core.preprocessing.features import ImputationStrategy
from core.preprocessing.recipe_edits import ExcludeColumn, IncludeColumn, SetKnownBeforeTarget
from core.preprocessing.target_steps import BinTarget

ROW_COUNT = 1200
rng = np.random.default_rng(0)
MEASUREMENTS = {f"m{index}": rng.normal(size=ROW_COUNT).round(3) for index in range(4)}
IS_ILL = rng.random(ROW_COUNT) < 1 / (1 + np.exp(2 - MEASUREMENTS["m0"]))
UNIFORM_DRAWS, AMOUNTS = rng.random(ROW_COUNT), rng.gamma(2, 50, ROW_COUNT).round(2)


def make_table(**columns):
    return build_table_from_columns(
        {**MEASUREMENTS, **columns, "y": columns.get("y", np.where(IS_ILL, "ill", "well"))}
    )


def get_findings(table, code, recipe=None):
    findings = run_data_checks(table, recipe or make_default_recipe(table, "y"))
    return [finding for finding in findings if finding.code == code]


def apply_first_fix(table, code):
    """Return the default recipe after the first fix of the only finding with `code`."""
    (finding,) = get_findings(table, code)
    return update_exclusions(
        table, finding.fixes[0].change.apply_to_recipe(make_default_recipe(table, "y"))
    )


def test_clean_table_has_no_findings():
    table = make_table(
        amount=AMOUNTS, age=rng.integers(18, 80, ROW_COUNT), kind=rng.choice([*"abc"], ROW_COUNT)
    )
    assert run_data_checks(table, make_default_recipe(table, "y")) == ()


@pytest.mark.parametrize("sample", list_samples(), ids=lambda sample: sample.key)
def test_sample_datasets_have_no_leak_or_group_column(sample):
    recipe = make_default_recipe(sample.load_table(), sample.target_name)
    assert set(recipe.excluded_columns) <= {"Customer ID", "编号"} and recipe.group_column is None


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", range(1, ROW_COUNT + 1), "row-number"),
        ("x", rng.permutation(ROW_COUNT) + 500, "identifier"),
        ("x", rng.choice(9 * 10**8, ROW_COUNT, replace=False) + 10**8, "identifier"),
        ("order_id", rng.choice(10**6, ROW_COUNT, replace=False), "identifier"),
        ("x", [f"u{index}@example.org" for index in range(ROW_COUNT)], "identifier"),
        (
            "x",
            [f"rang about the bill of day {index} again" for index in range(ROW_COUNT)],
            "free-text",
        ),
        ("x", ["same"] * ROW_COUNT, "constant"),
        ("x", [None] * ROW_COUNT, "constant"),
        ("x", np.where(IS_ILL, "closed", "open"), "copy"),
        ("x", IS_ILL.astype(int), "copy"),
    ],
)
def test_uninformative_columns_are_excluded_with_a_reason(name, values, reason):
    assert make_default_recipe(make_table(**{name: values}), "y").excluded_columns == {name: reason}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", rng.choice(10**7, ROW_COUNT, replace=False)),
        ("town", [f"town {index}" for index in rng.integers(0, 400, ROW_COUNT)]),
        ("store_id", rng.integers(0, 40, ROW_COUNT)),
        ("family", rng.integers(1, 12, ROW_COUNT)),
        ("risk index", (10 * MEASUREMENTS["m0"]).round()),
        ("ticked", np.where(UNIFORM_DRAWS < 0.5, "x", None)),
        ("strong", 2.2 * IS_ILL + rng.normal(size=ROW_COUNT)),
        ("gain", np.where(np.where(IS_ILL, 0.3, 0.03) > UNIFORM_DRAWS, AMOUNTS, 0)),
        ("safe plan", np.where(~IS_ILL & (UNIFORM_DRAWS < 0.2), "yes", "no")),
    ],
)
def test_valid_columns_that_resemble_identifiers_or_leaks_are_included(name, values):
    recipe = make_default_recipe(make_table(**{name: values}), "y")
    assert not recipe.excluded_columns and recipe.group_column is None


LEAKING_COLUMNS = {
    "filled in for one class": np.where(IS_ILL, AMOUNTS, np.nan),
    "filled in for a part of the large class": np.where(
        ~IS_ILL & (UNIFORM_DRAWS < 0.3), AMOUNTS, np.nan
    ),
    "blank for a part of the class": np.where(IS_ILL & (UNIFORM_DRAWS < 0.4), np.nan, AMOUNTS),
    "a flag for a part of the class": (IS_ILL & (UNIFORM_DRAWS < 0.15)).astype(int),
    "an amount that is otherwise zero": np.where(IS_ILL & (UNIFORM_DRAWS < 0.4), AMOUNTS, 0),
    "one answer of several": np.where(
        IS_ILL & (UNIFORM_DRAWS < 0.3), "gone", rng.choice([*"abc"], ROW_COUNT)
    ),
    "a copy with slips": IS_ILL ^ (UNIFORM_DRAWS < 0.02),
    "a number": 6 * IS_ILL + rng.normal(size=ROW_COUNT),
    "a date": np.where(IS_ILL, "2024-05-06", None),
}


@pytest.mark.parametrize("leak_name", LEAKING_COLUMNS)
def test_suspected_leak_is_excluded_with_a_question(leak_name):
    table = make_table(x=LEAKING_COLUMNS[leak_name])
    (finding,) = get_findings(table, "leak")
    assert make_default_recipe(table, "y").excluded_columns == {"x": "leak"}
    assert finding.severity == "question" and "known before the outcome?" in finding.message


def test_leak_message_includes_row_counts():
    flag = LEAKING_COLUMNS["a flag for a part of the class"]
    (finding,) = get_findings(make_table(x=flag), "leak")
    assert f"{flag.sum()} rows where “x” is 1, {flag.sum()} have y = ill" in finding.message


@pytest.mark.parametrize("is_known", [True, False])
def test_known_before_target_setting_turns_the_question_into_a_note(is_known):
    table = make_table(x=LEAKING_COLUMNS["a number"])
    recipe = update_exclusions(
        table, SetKnownBeforeTarget("x", is_known).apply_to_recipe(make_default_recipe(table, "y"))
    )
    (finding,) = get_findings(table, "leak", recipe)
    assert finding.severity == "note" and "You said" in finding.message
    assert format_exclusion_reasons(recipe) == (
        {} if is_known else {"x": "Not known before the outcome"}
    )


def test_forced_leak_is_included_with_a_warning():
    table = make_table(x=LEAKING_COLUMNS["a number"])
    recipe = make_default_recipe(table, "y", forced_columns=["X"])
    assert (
        not recipe.excluded_columns and get_findings(table, "leak", recipe)[0].severity == "warning"
    )


def test_perfect_predictor_is_included_if_it_is_the_only_feature():
    table = build_table_from_columns(
        {"id": range(ROW_COUNT), "x": 9 * IS_ILL + UNIFORM_DRAWS, "y": IS_ILL}
    )
    assert make_default_recipe(table, "y").excluded_columns == {"id": "row-number"}


def test_strong_column_among_other_strong_columns_is_not_a_leak():
    noise = rng.normal(size=(2, ROW_COUNT))
    assert not get_findings(
        make_table(best=3.2 * IS_ILL + noise[0], good=1.9 * IS_ILL + noise[1]), "leak"
    )


def test_binning_a_numeric_target_detects_its_leaks():
    table = make_table(y=AMOUNTS, cents=100 * AMOUNTS)
    recipe = BinTarget.from_edges("y", [100]).apply_to_recipe(make_default_recipe(table, "y"))
    assert update_exclusions(table, recipe).excluded_columns == {"cents": "leak"}


def test_identifier_can_be_included_and_excluded_again():
    table = make_table(x=range(ROW_COUNT))
    included_recipe = update_exclusions(
        table, IncludeColumn("x").apply_to_recipe(make_default_recipe(table, "y"))
    )
    assert not included_recipe.excluded_columns
    assert update_exclusions(
        table, ExcludeColumn("x").apply_to_recipe(included_recipe)
    ).excluded_columns == {"x": "row-number"}


@pytest.mark.parametrize(
    ("name", "format_id"), [("patientId", int), ("w", "P{}".format), ("w", int)]
)
def test_an_identifier_that_repeats_becomes_the_group(name, format_id):
    subject_ids = rng.permutation(np.repeat(np.arange(200), 6))
    visits = {
        key: values[subject_ids] + rng.normal(0, 0.05, ROW_COUNT)
        for key, values in MEASUREMENTS.items()
    }
    table = make_table(**visits, **{name: map(format_id, subject_ids)}, y=IS_ILL[subject_ids])
    recipe = make_default_recipe(table, "y")
    assert (recipe.group_column, recipe.excluded_columns) == (name, {name: "group"})
    fixed_recipe = apply_first_fix(table, "group")
    assert fixed_recipe.group_column is None and not fixed_recipe.excluded_columns


def test_time_split_fix_selects_the_event_date_over_the_birth_date():
    days = (np.datetime64("2022-01-01") + rng.integers(0, 700, ROW_COUNT)).astype(str)
    assert apply_first_fix(make_table(seen=days, date_of_birth=days), "time").time_column == "seen"


@pytest.mark.parametrize(
    ("lowest_values", "is_reported"), [([3, 5, 8, 9], False), ([0] * 40, True)]
)
def test_single_minus_one_is_a_missing_code_unless_the_tail_approaches_it(
    lowest_values, is_reported
):
    values = np.resize(np.arange(12, 70), len(UNIFORM_DRAWS))
    values[: len(lowest_values) + 1] = [-1, *lowest_values]
    table = build_table_from_columns(
        {"level": values, "outcome": np.where(UNIFORM_DRAWS < 0.3, "yes", "no")}
    )
    codes = [
        finding.code for finding in run_data_checks(table, make_default_recipe(table, "outcome"))
    ]
    assert ("code" in codes) == is_reported


@pytest.mark.parametrize("code", [999, -1])
def test_missing_code_fix_converts_the_code_to_nan(code):
    table = make_table(age=np.where(UNIFORM_DRAWS < 0.05, code, rng.integers(18, 80, ROW_COUNT)))
    assert (
        np.isnan(prepare_dataset(table, apply_first_fix(table, "code"), get_task).x[:, -1])
        == (UNIFORM_DRAWS < 0.05)
    ).all()


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("extreme", [*AMOUNTS[1:], 250_000]),
        ("rare-categories", [*rng.choice([*"ab"], ROW_COUNT - 3), *"xyz"]),
        ("mostly-blank", np.where(UNIFORM_DRAWS < 0.8, np.nan, AMOUNTS)),
        (
            "correlated",
            np.where(UNIFORM_DRAWS < 0.3, np.nan, MEASUREMENTS["m1"] + 0.5 * MEASUREMENTS["m2"]),
        ),
    ],
)
def test_column_finding_names_its_column_and_is_resolved_by_its_fix(code, values):
    table = make_table(x=values)
    assert get_findings(table, code)[0].column == "x" and not get_findings(
        table, code, apply_first_fix(table, code)
    )


def test_reported_correlation_is_pearson():
    correlated_values = MEASUREMENTS["m1"] + 0.5 * MEASUREMENTS["m2"]
    (finding,) = get_findings(make_table(x=correlated_values), "correlated")
    assert (
        f"“m1” (correlation {np.corrcoef(correlated_values, MEASUREMENTS['m1'])[0, 1]:.2f})"
        in finding.message
    )


def test_imbalance_tiny_classes_and_missing_targets_are_reported():
    assert (
        "Only 40 of 1,200"
        in get_findings(make_table(y=["a"] * 40 + ["b"] * 1160), "imbalance")[0].message
    )
    table = make_table(y=["c"] * 3 + [None] * 7 + ["a", "b"] * 595)
    assert "7 rows" in get_findings(table, "blank-outcome")[0].message
    assert prepare_dataset(table, apply_first_fix(table, "tiny-class"), get_task).classes == (
        "a",
        "b",
    )


def test_duplicate_rows_are_counted_and_can_be_dropped():
    row_indices = [*range(ROW_COUNT), *range(100)]
    table = build_table_from_columns(
        {
            **{name: values[row_indices] for name, values in MEASUREMENTS.items()},
            "y": IS_ILL[row_indices],
        }
    )
    assert get_findings(table, "duplicates")[0].message.startswith("100 rows")
    assert (
        len(prepare_dataset(table, apply_first_fix(table, "duplicates"), get_task).y) == ROW_COUNT
    )


def test_applicable_edits_survive_a_column_type_or_target_change():
    table = make_table(grade=rng.integers(1, 4, ROW_COUNT), other=UNIFORM_DRAWS < 0.5)
    steps = (
        ImputeMissing("m1", ImputationStrategy.MEAN),
        ImputeMissing("grade", ImputationStrategy.MEAN),
    )
    recipe = make_default_recipe(table, "y")
    for edit in (*steps, ExcludeColumn("m2")):
        recipe = edit.apply_to_recipe(recipe)
    transferred_recipe = transfer_recipe(
        recipe, table, change_column_type(table, "grade", ColumnType.CATEGORY), "y"
    )
    assert (transferred_recipe.steps, transferred_recipe.excluded_columns) == (
        steps[:1],
        {"m2": "chosen"},
    )
    assert transfer_recipe(recipe, table, table, "other").steps == steps


def test_most_probable_target_is_suggested_first():
    table = build_table_from_columns(
        {"sex": UNIFORM_DRAWS < 0.5, "Churn": IS_ILL, "bill": AMOUNTS, "plan": [*"abc"] * 400}
    )
    assert suggest_targets(table) == ["Churn", "plan", "sex"]


def test_only_text_column_before_numeric_columns_is_suggested_first():
    table = build_table_from_columns(
        {"shape": [*"abc"] * 400, "size": AMOUNTS, "edges": [1, 2, 3, 4] * 300}
    )
    assert suggest_targets(table) == ["shape", "edges"]


def test_multiclass_imbalance_message_does_not_mention_a_threshold():
    (finding,) = get_findings(make_table(y=["a"] * 40 + ["b", "c"] * 580), "imbalance")
    assert "Only 40 of 1,200" in finding.message and "threshold" not in finding.message


def test_a_distribution_counts_every_row_by_class():
    table = make_table(x=np.where(UNIFORM_DRAWS < 0.1, np.nan, AMOUNTS))
    distribution = build_data_review(table, make_default_recipe(table, "y")).distributions["x"]
    expected_counts = np.histogram(
        AMOUNTS[IS_ILL & (UNIFORM_DRAWS >= 0.1)], [-np.inf, *distribution.bin_edges[1:-1], np.inf]
    )[0]
    assert list(distribution.counts[:, 0]) == list(expected_counts)
    assert distribution.missing_counts[0] == (IS_ILL & (UNIFORM_DRAWS < 0.1)).sum()
    assert distribution.counts.sum() + distribution.missing_counts.sum() == ROW_COUNT


def test_correlations_use_pairwise_complete_rows():
    local_rng = np.random.default_rng(1)
    x = local_rng.normal(size=(200, 1)) + local_rng.normal(size=(200, 510))
    for index in (0, 7, 505):
        x[x[:, index + 1] > 0.5, index] = np.nan
    actual = np.vstack([block for _start, block in iter_correlation_blocks(x)])
    assert np.allclose(actual, pd.DataFrame(x).corr(), atol=1e-4)


@pytest.mark.parametrize(
    ("class_sizes", "expected"),
    [((8, 150, 600, 442), "b"), ((8, 1192), "a"), ((400, 390, 410), "b")],
)
def test_positive_class_is_the_rarest_class_with_enough_rows(class_sizes, expected):
    table = make_table(y=np.repeat([*"abcd"][: len(class_sizes)], class_sizes))
    dataset = prepare_dataset(table, make_default_recipe(table, "y"), get_task)
    assert dataset.classes[dataset.positive_class] == expected
