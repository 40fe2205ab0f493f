import pytest

from core.io.loader import read_text
from core.io.table import ColumnType
from tests.core.io.cells import apply_fix, get_codes, get_values, make_table, parse_new_data


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", [f"{number}xx" for number in range(100, 400)]),
        ("x", [*map(str, range(200, 500)), "250.1", "250.10", *["V57", "E849"] * 5]),
        ("diag_2", [*map(str, range(200, 500)), "250.1", "250.10"]),
        ("ZIP Code", [*map(str, range(90_001, 90_300))]),
        ("PostalCode", [*map(str, range(90_001, 90_300)), "90210-1234"]),
        ("region_code", [*map(str, range(1, 50))] * 4),
    ],
)
def test_codes_are_categories(name, cells):
    table = make_table(cells, name)
    assert table[name].column_type is ColumnType.CATEGORY
    assert get_values(table, name) == cells


@pytest.mark.parametrize(
    "name", ["lines of code", "diagonal", "zip file size", "n_diagnoses", "income_zip"]
)
def test_measurements_with_similar_names_are_numbers(name):
    assert make_table(range(100, 200), name)[name].column_type is ColumnType.NUMBER


def test_multiplier_is_not_a_masked_code():
    assert get_values(make_table([f"{number}x" for number in range(20)])) == list(range(20))


@pytest.mark.parametrize(
    "genotypes", [["AA", "Aa", "aa"], ["B/b", "b/b"], ["AaBb", "AABB", "aabb"]]
)
def test_genotypes_keep_their_letter_case(genotypes):
    table = make_table(genotypes * 3)
    assert get_values(table) == genotypes * 3
    assert len(apply_fix(table, "exact-spellings")["x"].labels) == 1


def test_grades_in_another_letter_case_are_merged():
    assert make_table(["AA", "AA", "Aa", "BB", "BB", "bb"])["x"].labels == ("AA", "BB")


@pytest.mark.parametrize("cells", [["Co", "CO", "Co", "Ni"], ["Y", "Yes", "Yes", "No"]])
def test_category_merging_can_be_disabled(cells):
    table = make_table(cells)
    assert len(table["x"].labels) == 2
    assert get_values(apply_fix(table, "spellings")) == cells


def test_variants_of_true_and_false_are_merged():
    table = make_table(["Yes", "Yes", "Y", "1", "1.0", "TRUE", "No", "No", "n", "0", "false", "?!"])
    assert get_values(table) == ["Yes"] * 6 + ["No"] * 5 + ["?!"]


def test_boolean_labels_are_both_words():
    assert make_table(["1", "1", "Yes", "No", "No", "No"])["x"].labels == ("No", "Yes")


def test_rare_words_among_zeros_and_ones_are_merged():
    assert get_values(make_table([0, 1] * 100 + ["Yes", "no"]))[-2:] == ["1", "0"]


@pytest.mark.parametrize(
    "cells", [["t", "f", "n"], ["y", "n", "f"], ["No", "0", "1", "2"], ["F", "M", "No"]]
)
def test_letters_and_counts_are_not_booleans(cells):
    assert get_values(make_table(cells * 3)) == cells * 3


def test_words_are_scored_as_zero_and_one_only_in_a_binary_column():
    assert parse_new_data([0, 1, 1], ["Yes", "FALSE", "1"]) == [1, 0, 1]
    assert parse_new_data([1, 2, 2], ["Yes", "No", "1"]) == [None, None, 1]


def test_padded_code_is_restored_from_a_float():
    assert parse_new_data(["00417", "02134"], ["417.0"]) == ["00417"]


def test_skip_token_is_missing_in_a_categorical_column():
    assert get_values(make_table(["男", "(跳过)", "女"])) == ["男", None, "女"]


@pytest.mark.parametrize("categories", [("NE", "WNW"), ("NY", "CA")])
def test_na_is_missing_among_codes_where_numbers_use_it(categories):
    table = read_text("x,speed\n{},NA\nNA,5\n{},19\n".format(*categories))
    assert get_values(table)[1] is None
    assert "blank-marks" in get_codes(table)


@pytest.mark.parametrize("typos", [["l2", "O5"], ["H7.9", "L2.1", "H9.4"]])
def test_typos_leave_the_column_numeric(typos):
    table = make_table([*range(18, 90)] * 3 + typos)
    assert table["x"].column_type is ColumnType.NUMBER
    assert get_codes(table) == ["stray"]


@pytest.mark.parametrize("name", ["distance_to_zip", "age at ICD", "CPT"])
def test_measurement_near_a_code_name_is_a_number(name):
    assert make_table([f"{n}.25" for n in range(50)], name)[name].column_type is ColumnType.NUMBER


def test_codes_can_be_read_as_numbers():
    table = make_table([*range(10_001, 10_020)] * 2, "zip")
    assert get_values(apply_fix(table, "codes"), "zip")[0] == 10_001


def test_check_marks_merge_only_in_a_mostly_empty_column():
    assert make_table(["x", "x", "✓", "yes", "", "", ""], "paid")["paid"].labels == ("x",)
    assert len(make_table(["x", "✓"] * 9 + [""], "paid")["paid"].labels) == 2
