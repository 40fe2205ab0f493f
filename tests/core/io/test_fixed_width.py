import pytest

from core.errors import UserError
from tests.core.io.builders import get_codes

HEADER = "Full name     Age   Mass  Home town   Ill\n"
ROWS = (
    "Case no 1      41   61.5  East Hull   yes\n"
    "Case no 2       7         Ely         no\n"
    "Case no 3      67  101.0  West Hull   no\n"
    "Case no 4      35   70.2              yes\n"
)
EXPECTED = {
    "Full name": [f"Case no {number}" for number in range(1, 5)],
    "Age": [41, 7, 67, 35],
    "Mass": [61.5, None, 101, 70.2],
    "Home town": ["East Hull", "Ely", "West Hull", None],
    "Ill": ["yes", "no", "no", "yes"],
}
VARIANTS = {
    "plain": HEADER + ROWS,
    "crlf": (HEADER + ROWS).replace("\n", "\r\n"),
    "decimal commas": HEADER + ROWS.replace(".", ","),
    "title": "Patients of the northern clinics in May\n\n" + HEADER + ROWS,
    "short title": "Patients\n" + HEADER + ROWS,
    "unbroken rule": HEADER + "-" * 41 + "\n" + ROWS,
    "console": HEADER
    + "------------- --- ------  ----------- ---\n"
    + ROWS
    + "\n(4 rows affected)\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_aligned_columns_keep_their_spaces_and_missing_values(
    load_content, get_parsed_values, variant
):
    assert get_parsed_values(load_content(VARIANTS[variant], ".txt")) == EXPECTED


def test_columns_aligned_by_display_width(load_content, get_parsed_values):
    text = (
        "姓名    城市      年龄\n张伟    北京      41\n欧阳娜  乌鲁木齐  23\n李四              67\n"
    )
    assert get_parsed_values(load_content(text, ".txt"))["城市"] == ["北京", "乌鲁木齐", None]


def test_phrases_of_equal_word_count_are_not_split(load_content):
    text = "Home town   Age\nEast Hull    41\nWest Hull    23\nEast Looe    67\n"
    assert load_content(text, ".txt").names == ("Home town", "Age")


def test_row_that_overflows_its_column_is_reported(load_content):
    overflow_row = "Case with a very long name 61.5 Ely   no\n"
    assert "misaligned" in get_codes(
        load_content(HEADER + ROWS * 30 + overflow_row + ROWS * 30, ".txt")
    )


def test_padded_csv_is_not_fixed_width(load_content):
    assert load_content("age  ,  town\n41   ,  Hull\n23   ,  Ely\n").names == ("age", "town")


def test_requested_fixed_width_without_alignment_is_rejected(load_content):
    with pytest.raises(UserError, match="aligned"):
        load_content("a,b\n1,2\n", separator="fixed")
