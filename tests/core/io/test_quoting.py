import numpy as np
import pytest

from core.errors import UserError
from tests.core.io.builders import get_codes, make_csv

STRAY_REMARKS = ['"Best ever', 'screen is 15"', '"', 'a "b" c', '"5 disk', 'said "no']
MULTILINE_REMARKS = ["two\nlines", "Mill Lane,\nHull, East, UK\nHU1", 'a "b"\n\nc', "x\n"]


def make_lines(remarks, separator, row_count=400):
    rows = ([str(i), "yn"[i % 2], remarks.get(i, "ok")] for i in range(row_count))
    return "\n".join(map(separator.join, [["id", "y", "remark"], *rows])) + "\n"


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize(("first_index", "second_index"), [(9, 299), (0, 399), (5, 6)])
def test_two_stray_quotes_do_not_merge_rows(
    load_content, get_parsed_values, separator, first_index, second_index
):
    table = load_content(make_lines({first_index: '"Best ever', second_index: 'is 15"'}, separator))
    remarks = get_parsed_values(table)["remark"]
    assert (len(remarks), remarks[first_index], remarks[second_index]) == (
        400,
        '"Best ever',
        'is 15"',
    )
    assert get_codes(table) == ["stray-quotes"]


def test_stray_quotes_leave_other_quoted_cells_intact(load_content, get_parsed_values):
    remarks = {3: '"a, b"', 9: '"Best', 20: 'is 15"', 30: '"two\nlines"'}
    actual = get_parsed_values(load_content(make_lines(remarks, ",", 40)))["remark"]
    assert (len(actual), actual[3], actual[30]) == (40, "a, b", "two\nlines")


def test_multiline_cell_with_as_many_commas_as_a_row_stays_one_cell(load_content):
    table = load_content(
        make_lines({9: '"Dear Ann\nfirst, second, third\nred, green, blue"'}, ",", 40)
    )
    assert (table.row_count, get_codes(table)) == (40, ["multiline-cells"])


def test_multiline_cell_in_the_first_column_stays_one_cell(load_content):
    rows = [["two\nlines" if i == 4 else "one", i, "yn"[i % 2]] for i in range(20)]
    table = load_content(make_csv([["remark", "id", "y"], *rows]))
    assert (table.row_count, get_codes(table)) == (20, [])


def test_unclosed_quoted_cell_that_is_not_a_row_is_rejected(load_content):
    with pytest.raises(UserError, match="row 4"):
        load_content('a,b,c\n1,x,2\n2,y,3\n3,"a long\ntext that was cut\n')


@pytest.mark.parametrize("seed", range(60))
def test_every_line_is_a_row_or_reported(load_content, seed):
    rng = np.random.default_rng(seed)
    separator, row_count = rng.choice([",", ";", "\t"]), int(rng.integers(15, 150))
    column_order = rng.permutation(4)

    def format_line(*cells):
        return separator.join(str(cells[index]) for index in column_order)

    header = format_line("id", "amount", "y", "remark")
    amounts = rng.integers(100, 9000, row_count) / 100
    lines, expected_codes = [], set()
    for index, amount in enumerate(amounts):
        remark, random_value = "fine", rng.random()
        if random_value < 0.05:
            remark = rng.choice(STRAY_REMARKS)
        elif random_value < 0.1:
            remark = make_csv([[rng.choice(MULTILINE_REMARKS)]]).removesuffix("\r\n")
        lines += [
            format_line(f"K{index}", amount, "yn"[index % 2], remark),
            *[""] * (random_value > 0.97),
        ]
    extra_row_adders = {
        "repeated-header": lambda: lines.insert(len(lines) // 2, header),
        "units-row": lambda: lines.insert(0, format_line("", "(EUR)", "", "")),
        "total-rows": lambda: lines.append(format_line("Total", amounts.sum().round(2), "-", "")),
        "note-rows": lambda: lines.extend(["", "Source: the ledger"]),
    }
    for code, add_extra_row in extra_row_adders.items():
        if rng.random() < 0.4:
            add_extra_row()
            expected_codes.add(code)
    titles = ["Claims, May 2024", ""] if rng.random() < 0.4 else []
    expected_codes |= {"title-rows"} if titles else set()

    table = load_content(str(rng.choice(["\n", "\r\n"])).join([*titles, header, *lines, ""]))

    assert table["id"].cells.to_pylist() == [f"K{index}" for index in range(row_count)]
    assert expected_codes <= set(get_codes(table))
