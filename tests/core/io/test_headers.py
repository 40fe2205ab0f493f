import pytest

from core.io.loader import reload_table
from tests.core.io.builders import get_codes, get_finding, make_csv, make_xlsx

ROW_COUNT = 24
CONTAINERS = {
    "csv": lambda rows: (make_csv(rows), ".csv"),
    "utf-16": lambda rows: (make_csv(rows, "\t").encode("utf-16"), ".tsv"),
    "xlsx": lambda rows: (make_xlsx(Data=rows), ".xlsx"),
}
RESPONSES = [
    [f"2024-05-{i + 1:02} 10:00:00", f"R_{'abcdefgh'[i % 8]}k{i}", 20 + i, ["Yes", "No"][i % 2]]
    for i in range(ROW_COUNT)
]
CODES = ["StartDate", "ResponseId", "Q1", "Q2"]
LABELS = ["Start Date", "Response ID", "Your age,\nin years", "Would you return?"]
IMPORT_IDS = [f'{{"ImportId":"{code}","timeZone":"UTC"}}' for code in CODES]
MEASUREMENTS = [
    [f"P{i}", 60.5 + i, 120 + i, 58.5 + i, 115 + i, ["yes", "no"][i % 2]] for i in range(ROW_COUNT)
]
JOINED_NAMES = ("ID", "Start: Mass", "Start: SBP", "Week 12: Mass", "Week 12: SBP", "Cured")
SUBNAMES = ["Mass", "SBP"] * 2


def apply_fix(table, code, index=0):
    return reload_table(
        table, get_finding(table, code).fixes[index].change.apply_to_options(table.options)
    )


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("metadata", [[LABELS, IMPORT_IDS], [LABELS], [IMPORT_IDS]])
def test_qualtrics_metadata_rows_are_skipped(load_content, container, metadata):
    table = load_content(*CONTAINERS[container]([CODES, *metadata, *RESPONSES]))
    assert (table.names, table.row_count) == (tuple(CODES), ROW_COUNT)
    assert set(table["Q2"].labels) == {"Yes", "No"}
    assert get_codes(table) == ["units-row"]


def test_qualtrics_export_with_one_response(load_content):
    assert load_content(make_csv([CODES, LABELS, RESPONSES[0]])).row_count == 1


def test_legacy_qualtrics_fields_take_their_names_from_the_second_row(load_content):
    header = [["V1", "V2", "Q1", "Q2", ""], ["StartDate", "ResponseID", *LABELS[2:], ""]]
    table = load_content(make_csv([*header, *([*row, ""] for row in RESPONSES)]))
    assert (table.names, table.row_count) == (("StartDate", "ResponseID", "Q1", "Q2"), ROW_COUNT)


def test_question_row_is_skipped_without_any_numeric_column(load_content):
    rows = [[["Good", "Poor"][i % 2], ["Yes", "No"][i % 3 > 0]] for i in range(ROW_COUNT)]
    assert (
        load_content(make_csv([["Q1", "Q2"], ["Rate the food", "Again?"], *rows])).row_count
        == ROW_COUNT
    )


def test_label_row_is_skipped_above_one_numeric_column(load_content):
    rows = [[20 + i, "MF"[i % 2], ["Yes", "No"][i % 3 > 0]] for i in range(ROW_COUNT)]
    header = [["age", "sex", "again"], ["Age in years", "Gender", "Would return"]]
    assert load_content(make_csv([*header, *rows])).row_count == ROW_COUNT


def test_index_name_in_a_separate_row_is_part_of_the_header(load_content):
    header = [["", "Start", "", "Week 12", ""], ["", *SUBNAMES], ["ID"]]
    table = load_content(make_xlsx(Data=[*header, *(row[:5] for row in MEASUREMENTS)]), ".xlsx")
    assert (table.names, table.row_count) == (JOINED_NAMES[:5], ROW_COUNT)


def test_question_text_can_be_joined_or_read_as_data(load_content):
    table = load_content(make_csv([CODES, LABELS, IMPORT_IDS, *RESPONSES]))
    joined_table = apply_fix(table, "units-row", 1)
    assert (joined_table.names[-1], joined_table.row_count) == ("Q2: Would you return?", ROW_COUNT)
    assert apply_fix(table, "units-row").row_count == ROW_COUNT + 2


def test_concatenated_survey_exports_drop_every_repeated_header_row(load_content):
    assert (
        load_content(make_csv([CODES, LABELS, IMPORT_IDS, *RESPONSES] * 2)).row_count
        == 2 * ROW_COUNT
    )


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("id_name", ["Respondent ID", "Nummer"])
def test_surveymonkey_options_are_joined_to_their_questions(load_content, container, id_name):
    questions = [id_name, "Job", "", "Pets", "", "", "Why?"]
    options = ["", "Response", "Other", "Cat", "Dog", "Fish", "Open-Ended Response"]
    rows = [[9000 + i, "Cook", "", "Cat" * (i % 2), "Dog", "", f"as {i}"] for i in range(ROW_COUNT)]
    table = load_content(*CONTAINERS[container]([questions, options, *rows]))
    expected = (id_name, "Job", "Job: Other", "Pets: Cat", "Pets: Dog", "Pets: Fish", "Why?")
    assert (table.names, table.row_count) == (expected, ROW_COUNT)


def test_response_is_data_when_it_is_a_clinical_category(load_content):
    rows = [[40 + i, "Response" if i == 0 else "Stable", "Response"] for i in range(9)]
    assert load_content(make_csv([["age", "month 3", "month 6"], *rows])).row_count == 9


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "header",
    [
        [["ID", "Start", "", "Week 12", "", "Cured"], ["", *SUBNAMES, ""]],
        [["", "Start", "", "Week 12", "", ""], ["ID", *SUBNAMES, "Cured"]],
        [["ID", "Start", "Start", "Week 12", "Week 12", "Cured"], ["", *SUBNAMES, ""]],
        [["Trial 7"], ["ID", "Start", "", "Week 12", "", "Cured"], ["", *SUBNAMES, ""]],
    ],
)
def test_two_header_rows_are_joined(load_content, container, header):
    table = load_content(*CONTAINERS[container]([*header, *MEASUREMENTS]))
    assert (table.names, table.row_count) == (JOINED_NAMES, ROW_COUNT)


def test_merged_cells_bound_their_groups(load_content):
    def merge_header_cells(sheet):
        for cell_range in ("A1:A2", "B1:C1", "D1:E1"):
            sheet.merge_cells(cell_range)

    header = [["ID", "Body", "", "Blood"], ["", "Mass", "Height", "Iron", "Salt", "Cured"]]
    table = load_content(make_xlsx(merge_header_cells, Data=[*header, *MEASUREMENTS]), ".xlsx")
    assert table.names == (
        "ID",
        "Body: Mass",
        "Body: Height",
        "Blood: Iron",
        "Blood: Salt",
        "Cured",
    )


def test_header_repeated_after_an_empty_row_does_not_start_the_table(load_content):
    assert load_content("age,y\n1,a\n2,b\n\nage,y\n3,a\n4,b\n").row_count == 4


def test_three_header_rows_are_joined(load_content):
    header = [
        ["", "Left", "", "", "", "Right", "", "", ""],
        ["", *["Arm", "", "Leg", ""] * 2],
        ["ID", *["min", "max"] * 4],
    ]
    table = load_content(make_csv([*header, *([f"P{i}", *range(i, i + 8)] for i in range(9))]))
    assert (table.names[1], table.names[-1]) == ("Left: Arm: min", "Right: Leg: max")


def test_years_under_groups_are_names(load_content):
    header = [["ID", "Sales", "", "Cost", "", "Sold"], ["", 2023, 2024, 2023, 2024, ""]]
    table = load_content(make_csv([*header, *MEASUREMENTS]))
    assert (table.names[4], table.row_count) == ("Cost: 2024", ROW_COUNT)


def test_joining_can_be_undone_or_requested(load_content):
    rows = [["", "Start", "", "Week 12", "", ""], ["ID", *SUBNAMES, "Cured"], *MEASUREMENTS]
    assert apply_fix(load_content(make_csv(rows)), "header-rows", 1).names[3] == "Mass (2)"
    rows[1] = ["ID", "a", "b", "c", "d", "Cured"]
    assert apply_fix(load_content(make_csv(rows)), "title-rows", 1).names[2] == "Start: b"


@pytest.mark.parametrize(
    "title",
    [
        "Sales, May, 2024, draft\n\n",
        "Sales, May, 2024, draft\n",
        "Sales report, northern region\n",
        "Sales,May,2024,draft\n",
        "Sales, May, draft\nPrinted by Lee, Ann\n\n",
    ],
)
def test_title_with_commas_is_not_the_header(load_content, get_parsed_values, title):
    table = load_content(title + "age,y\n34,a\n51,b\n28,a\n")
    assert get_parsed_values(table) == {"age": [34, 51, 28], "y": ["a", "b", "a"]}
    assert get_codes(table) == ["title-rows"]


@pytest.mark.parametrize(
    "first_row",
    [
        ["Case 0", "pending", "pending", "basic"],
        ["Ann", "pending", "refused", "rare"],
        ["Case 0", "low", "high", "rare"],
        ["", "N/A", "N/A", ""],
        ["", "pending", "", ""],
    ],
)
def test_first_data_row_with_text_among_numbers_is_kept(load_content, first_row):
    rows = [[f"Case {i}", i + 0.5, i * 2, "basic"] for i in range(1, 12)]
    assert load_content(make_csv([["who", "a", "b", "plan"], first_row, *rows])).row_count == 12


@pytest.mark.parametrize(
    "description",
    [["", "kg", "mmol/L", ""], ["text", "float", "float", "text"], ["---", "---", "---", "----"]],
)
def test_units_types_and_rules_are_skipped(load_content, description):
    rows = [[f"Case {i}", i + 0.5, i * 2, "basic"] for i in range(1, 12)]
    table = load_content(make_csv([["who", "a", "b", "plan"], description, *rows]))
    assert (table.row_count, get_codes(table)) == (11, ["units-row"])
