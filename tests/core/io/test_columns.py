import pytest

from core import formatting
from core.errors import UserError
from core.io.loader import build_table_from_columns, read_text, reload_table
from core.io.reparse import change_column_type, reparse_table
from core.io.sample_registry import get_sample_dataset, list_samples
from core.io.table import ColumnType
from core.io.user_input import parse_user_date, parse_user_numbers


def make_table(*cells, separator=",", name="x"):
    lines = [f'"{cell}"{separator}{"ab"[row % 2]}' for row, cell in enumerate(cells)]
    return read_text("\n".join([f"{name}{separator}y", *lines]))


def get_values(table, name="x"):
    return [table[name].get_parsed_value(row) for row in range(table.row_count)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,25", "3,7", "12"], [0.25, 3.7, 12]),
        (["9,876.50", "3,000", "1.5"], [9876.5, 3000, 1.5]),
        (["9.876,50", "3.000", "1,5"], [9876.5, 3000, 1.5]),
        (["9 876,5", "1\u202f000", "2’500"], [9876.5, 1000, 2500]),
        (["12,34,567.5", "8"], [1234567.5, 8]),
        (["£7.25", "-£3", "£-2", "US$ 5", "EUR 4"], [7.25, -3, -2, 5, 4]),
        (["7,25 €", "1.300,00 €", "30元"], [7.25, 1300, 30]),
        (["40%", "2.5 %"], [40, 2.5]),
        (["(7.25)", "($1,000.00)", "−3", "4.5-", "+2"], [-7.25, -1000, -3, -4.5, 2]),
        (["1e3", "2.5E-2", ".5", "7."], [1000, 0.025, 0.5, 7]),
        (["１２．５", "３"], [12.5, 3]),
        (["2.5", "n/a", "?", "-", "None", "#VALUE!", "NaN", "4"], [2.5, *[None] * 6, 4]),
        ([f"{n}.5 kg" for n in range(15)], [n + 0.5 for n in range(15)]),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_common_number_formats_are_parsed(cells, expected, separator):
    assert get_values(make_table(*cells, separator=separator)) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["00417", "02134", "90210"],
        ["12345678901234567", "12345678901234569"],
        ["None", "Slight", "Grave"],
        ["NA", "EMEA", "APAC"],
        ["-", "+", "++"],
        ["0", "1", "3+", "2", "3+"],
        ["1", "2b", "3c"],
        ["1.2.3", "1.2.10"],
        ["1-5", "6-10"],
        ["36 months", "60 months"],
    ],
)
def test_codes_and_categories_are_kept_verbatim(cells):
    assert get_values(make_table(*cells)) == cells


def test_na_is_missing_in_boolean_columns_or_if_numeric_columns_use_it():
    assert get_values(make_table("yes", "NA", "no")) == ["yes", None, "no"]
    table = read_text("x,mass,zone\nred,NA,NA\nNA,3,EU\nblue,4,APAC\n")
    assert get_values(table) == ["red", None, "blue"] and get_values(table, "zone")[0] == "NA"


def test_missing_token_can_be_declared_a_category():
    table = make_table("red", "?", "blue")
    reloaded = reload_table(
        table, table.findings[0].fixes[0].change.apply_to_options(table.options)
    )
    assert (get_values(table)[1], get_values(reloaded)[1]) == (None, "?")


def test_category_variants_merge_into_the_most_frequent():
    table = make_table("new  york", "New York", " New York ", "NEW YORK", "Ely")
    assert get_values(table) == ["New York"] * 4 + ["Ely"]
    assert "2 cells" in table.findings[0].message


def test_categories_are_in_natural_sort_order():
    assert make_table("ward 10", "ward 2", "Attic")["x"].labels == ("Attic", "ward 2", "ward 10")


def test_unparsable_cell_among_numbers_is_reported_with_its_row():
    table = make_table(*range(500), "see Ann", 7)
    assert table["x"].column_type is ColumnType.NUMBER and get_values(table)[-2:] == [None, 7]
    assert "“see Ann” in row 502" in table.findings[0].message


def test_one_zero_padded_number_leaves_the_column_numeric():
    assert make_table(*range(1, 100), "07")["x"].column_type is ColumnType.NUMBER


@pytest.mark.parametrize(
    "cells",
    [
        ["2023-02-07", "2023-11-28"],
        ["2023/2/7", "2023/11/28"],
        ["07/02/2023", "28/11/2023"],
        ["2/7/23", "11/28/23"],
        ["7.2.2023", "28.11.2023"],
        ["07-Feb-23", "28 November 2023"],
        ["Feb 7, 2023", "Tuesday, November 28th, 2023"],
        ["7. Februar 2023", "28 de noviembre de 2023"],
        ["2023年2月7日", "2023年11月28日"],
        ["20230207", "20231128"],
        ["44964", "45258"],
    ],
)
def test_common_date_formats_are_parsed(cells):
    table = make_table(*cells, name="date")
    assert get_values(table, "date") == ["2023-02-07", "2023-11-28"] and not table.findings


def test_times_are_parsed_without_time_zone_conversion():
    table = make_table("2/27/2023 12:05 AM", "2/27/2023 1:30:15 PM", "2023-02-27T23:00:00+08:00")
    assert [value[11:] for value in get_values(table)] == ["00:05:00", "13:30:15", "23:00:00"]


def test_invalid_day_is_missing_and_reported():
    table = make_table(*(f"2023-02-{day}" for day in (11, 12, 13, 14, 30)))
    assert get_values(table)[-1] is None and "2023-02-30" in table.findings[0].message


def test_ambiguous_day_month_order_is_reported_with_a_fix():
    table = make_table("07/02/2023", "01/03/2023")
    (finding,) = table.findings
    assert (finding.severity, finding.column) == ("question", "x")
    reloaded = reload_table(table, finding.fixes[1].change.apply_to_options(table.options))
    assert get_values(reloaded) == ["2023-07-02", "2023-01-03"] and not reloaded.findings


def test_other_columns_resolve_date_order_and_decimal_separator():
    table = read_text("x;end;n;m\n07/02/2023;12/25/2023;1.250;0,5\n01/03/2023;1/2/2023;3.500;1\n")
    assert get_values(table)[0] == "2023-07-02" and get_values(table, "n") == [1250, 3500]
    assert not table.findings


def test_ambiguous_decimal_separator_is_reported_with_a_fix():
    table = make_table("1.250", "3.500", separator=";")
    (finding,) = table.findings
    reloaded = reload_table(table, finding.fixes[1].change.apply_to_options(table.options))
    assert (get_values(table), get_values(reloaded)) == ([1.25, 3.5], [1250, 3500])


@pytest.mark.parametrize(
    ("training_cells", "new_cells", "expected"),
    [
        (["1.5", "2.25"], ["1,75"], [1.75]),
        (["1.5", "2.25"], ["1.750"], [1.75]),
        (["1500", "2250"], ["1.750"], [1750]),
        (["1500", "2250"], ["1,750"], [1750]),
        (["7", "12"], ["007"], [7]),
        (["7", "12"], ["ask", "8"], [None, 8]),
        (["15%", "40%"], ["0.25"], [25]),
        (["0.15", "0.4"], ["25%"], [0.25]),
        (["00417", "02134"], ["417"], ["00417"]),
        (["1", "2b", "3c"], ["1"], ["1"]),
        (["NA", "EMEA", "APAC"], ["NA"], ["NA"]),
        (["2/7/2023", "11/28/2023"], ["3/4/2024"], ["2024-03-04"]),
        (["2/7/2023", "11/28/2023"], ["3/4/2024", "25/4/2024"], ["2024-04-03", "2024-04-25"]),
        (["2023-02-07"], ["45258"], ["2023-11-28"]),
    ],
)
def test_new_data_uses_training_parse_spec_with_new_file_locale(
    training_cells, new_cells, expected
):
    parse_specs = {
        "x": make_table(*training_cells)["x"].parse_spec,
        "absent": make_table(1)["x"].parse_spec,
    }
    assert (
        get_values(reparse_table(make_table(*new_cells, separator=";", name="X"), parse_specs))
        == expected
    )


def test_numbers_retyped_as_categories_match_in_any_format():
    training_table = change_column_type(make_table(10, 2, 2.5), "x", ColumnType.CATEGORY)
    assert training_table["x"].labels == ("2", "2.5", "10")
    new_table = reparse_table(
        make_table("2,5", "10,0", separator=";"), {"x": training_table["x"].parse_spec}
    )
    assert get_values(new_table) == ["2.5", "10"]


def test_changed_column_type_survives_reload_and_invalid_type_is_rejected():
    table = change_column_type(make_table("007", "012"), "x", ColumnType.NUMBER)
    assert get_values(reload_table(table, table.options)) == [7, 12]
    with pytest.raises(UserError, match="No cell"):
        change_column_type(table, "y", ColumnType.DATE)


def test_unique_strings_are_text_and_repeated_strings_are_categorical():
    table = build_table_from_columns(
        {"who": [f"N{n}x" for n in range(900)], "town": [f"t{n % 400}x" for n in range(900)]}
    )
    assert [column.column_type for column in table.columns] == [
        ColumnType.TEXT,
        ColumnType.CATEGORY,
    ]


def test_user_input_is_parsed_with_the_locale_format():
    assert parse_user_numbers("1,500; -1, 2.5") == (1500, -1, 2.5)
    formatting.set_locale_format(formatting.LocaleFormat(".", ",", "{month}/{day}/{year}"))
    assert parse_user_numbers("1,500 2") == (1.5, 2) and parse_user_date("2/1/1970") == 31
    with pytest.raises(UserError, match="many"):
        parse_user_numbers("many")


@pytest.mark.parametrize(
    ("key", "class_counts"),
    [
        ("cancer", [357, 212]),
        ("iris", [50, 50, 50]),
        ("wine", [59, 71, 48]),
        ("weather", [5, 9]),
        ("watermelon", [9, 8]),
    ],
)
def test_sample_datasets_have_their_published_class_counts(key, class_counts):
    assert (
        list(
            get_sample_dataset(key)
            .load_table()[get_sample_dataset(key).target_name]
            .value_counts[1]
        )
        == class_counts
    )


def test_synthetic_sample_is_labeled_and_has_missing_values_and_an_identifier():
    churn, table = list_samples()[0], list_samples()[0].load_table()
    assert "made up" in churn.title and table["Customer ID"].column_type is ColumnType.TEXT
    assert table["Satisfaction"].is_missing.any() and "None" in table["Internet service"].labels


def test_invalid_time_is_missing_and_reported(load_content, get_parsed_values):
    table = load_content("seen\n" + "25/4/2024 23:59\n" * 5 + "25/4/2024 25:61\n", separator=",")
    assert get_parsed_values(table)["seen"][-2:] == ["2024-04-25T23:59:00", None]
    assert [finding.code for finding in table.findings] == ["stray"]
