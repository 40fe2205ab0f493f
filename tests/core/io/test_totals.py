import numpy as np
import pytest

from core.io.loader import reload_table
from tests.core.io.builders import get_codes, get_finding, make_csv

HEADER = ["region", "units", "amount", "late"]
REGIONS = ("East", "North", "West")


def make_data_rows(row_count=60, seed=0):
    rng = np.random.default_rng(seed)
    return [
        [
            REGIONS[i * len(REGIONS) // row_count],
            int(rng.integers(1, 90)),
            round(float(rng.uniform(5, 200)), 2),
            str(rng.choice(["yes", "no"])),
        ]
        for i in range(row_count)
    ]


def make_summary_row(label, rows, function=np.sum):
    return [label, *(round(float(function([row[i] for row in rows])), 2) for i in (1, 2)), ""]


def add_subtotals(data_rows, label):
    rows = []
    for region in REGIONS:
        group = [row for row in data_rows if row[0] == region]
        rows += [*group, make_summary_row(label.format(region), group)]
    return rows


@pytest.mark.parametrize(
    "label", ["Total", "TOTAL:", "Grand Total", "Gesamt", "Итого", "合 计", "总计", "", "Kokku"]
)
def test_sum_row_is_skipped_under_any_label(load_content, label):
    data_rows = make_data_rows()
    table = load_content(make_csv([HEADER, *data_rows, make_summary_row(label, data_rows)]))
    assert table.row_count == 60
    assert get_codes(table) in (["total-rows"], ["note-rows"])


@pytest.mark.parametrize(
    "label", ["{} Total", "Total {}", "Subtotal", "{} 汇总", "小计", "Zwischensumme", "{}", ""]
)
def test_subtotals_and_their_grand_total_are_skipped(load_content, label):
    data_rows = make_data_rows()
    table = load_content(
        make_csv([HEADER, *add_subtotals(data_rows, label), make_summary_row("Total", data_rows)])
    )
    assert (table.row_count, table.layout.total_row_count) == (60, 4)


def test_nested_subtotals_are_skipped(load_content):
    halves = [make_data_rows(30, seed) for seed in (1, 2)]
    rows = [
        row
        for half in halves
        for row in (*add_subtotals(half, "{} Total"), make_summary_row("Year total", half))
    ]
    table = load_content(
        make_csv([HEADER, *rows, make_summary_row("Grand Total", halves[0] + halves[1])])
    )
    assert table.row_count == 60


def test_footer_of_statistics_is_skipped(load_content):
    data_rows = make_data_rows()
    functions = {"Average": np.mean, "Median": np.median, "Min": min, "Max": max, "Count": len}
    footer = [make_summary_row(label, data_rows, function) for label, function in functions.items()]
    assert (
        load_content(make_csv([HEADER, *data_rows, *footer, [], ["Source: the ledger"]])).row_count
        == 60
    )


def test_total_and_average_do_not_become_classes_of_a_numeric_target(load_content):
    data_rows = [[*row[:3], int(row[3] == "yes")] for row in make_data_rows()]
    sums = np.sum([row[1:] for row in data_rows], axis=0)
    footer = [["Total", *sums.round(2)], ["Average", *(sums / 60).round(2)]]
    assert set(load_content(make_csv([HEADER, *data_rows, *footer]))["late"].values) == {0, 1}


def test_sum_row_of_numeric_table_is_skipped(load_content):
    data_rows = [row[1:3] for row in make_data_rows()]
    assert (
        load_content(
            make_csv([HEADER[1:3], *data_rows, np.sum(data_rows, axis=0).round(2)])
        ).row_count
        == 60
    )


def test_unlabeled_mean_row_without_an_identifier_is_skipped(load_content):
    data_rows = [[index, *row[1:3]] for index, row in enumerate(make_data_rows())]
    assert (
        load_content(
            make_csv([HEADER[:3], *data_rows, make_summary_row("", data_rows, np.mean)[:3]])
        ).row_count
        == 60
    )


def test_total_above_the_data_rows_is_skipped(load_content):
    data_rows = make_data_rows()
    table = load_content(make_csv([HEADER, make_summary_row("全国", data_rows), *data_rows]))
    assert (table.row_count, table.get_file_row_number(0)) == (60, 3)


def test_total_with_thousands_separators_and_decimal_commas_is_skipped(load_content):
    text = "Ort;Umsatz\nKöln;1.200,50\nBonn;2.300,25\nUlm;999,00\nSumme;4.499,75\n"
    assert load_content(text).row_count == 3


def test_outdated_total_with_missing_cells_is_skipped(load_content):
    data_rows = make_data_rows()
    assert (
        load_content(
            make_csv([HEADER, *data_rows, make_summary_row("Total", data_rows[:50])])
        ).row_count
        == 60
    )


@pytest.mark.parametrize("index", [0, 1, 30, 60])
@pytest.mark.parametrize("late", ["no", ""])
@pytest.mark.parametrize("name", ["Total", "Total Gas", "Max"])
def test_company_called_total_is_kept(load_content, index, late, name):
    data_rows = [[f"Firm {i}", *row[1:]] for i, row in enumerate(make_data_rows())]
    data_rows.insert(index, [name, 40, 120.5, late])
    assert load_content(make_csv([HEADER, *data_rows])).row_count == 61


def test_names_that_are_also_statistics_are_kept(load_content):
    rows = [["RI", 85, 900], ["SC", 90, 20], ["SD", 85, 20], ["Max", 90, 900], ["TN", 95, 7]]
    assert load_content(make_csv([["name", "year", "days"], *rows])).row_count == 5


def test_company_called_total_is_kept_among_subtotals(load_content):
    data_rows = make_data_rows()
    data_rows[5][0] = "Total"
    rows = [
        *data_rows[:20],
        make_summary_row("Total", data_rows[:20]),
        *data_rows[20:],
        make_summary_row("Total", data_rows[20:]),
    ]
    assert load_content(make_csv([HEADER, *rows])).row_count == 60


def test_unconfirmed_total_is_kept_with_a_warning_and_can_be_skipped(load_content):
    data_rows = [row[:3] for row in make_data_rows()]
    table = load_content(make_csv([HEADER[:3], *data_rows, ["Total", 900, 4000.5]]))
    (fix,) = get_finding(table, "suspect-total").fixes
    assert (
        table.row_count,
        reload_table(table, fix.change.apply_to_options(table.options)).row_count,
    ) == (61, 60)


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_categories_and_missing_values_are_never_totals(load_content, seed):
    rng = np.random.default_rng(seed)
    categories = ["Poor", "Average", "Total loss", "All", "", "Good"]
    probabilities = [0.4, 0.1, 0.05, 0.05, 0.05, 0.35]
    rows = [
        [
            rng.choice(categories, p=probabilities),
            *rng.integers(0, 6, 2),
            rng.choice(["y", "n", "n", ""]),
        ]
        for _ in range(rng.choice([12, 40, 300]))
    ]
    column_count = 3 + seed % 2
    table = load_content(make_csv([HEADER[:column_count], *(row[:column_count] for row in rows)]))
    assert table.layout.total_row_count == 0


def test_skipped_totals_are_reported_and_can_be_read_as_data(load_content):
    table = load_content(make_csv([HEADER, *add_subtotals(make_data_rows(), "{} Total")]))
    finding = get_finding(table, "total-rows")
    assert "22, 43 and 64" in finding.message
    assert (
        reload_table(table, finding.fixes[0].change.apply_to_options(table.options)).row_count == 63
    )


@pytest.mark.parametrize("label", ["{} Total", "{}"])
@pytest.mark.parametrize("grand_total", ["none", "first", "last"])
@pytest.mark.parametrize("row_count", [24, 900])
def test_subtotals_above_their_groups_are_skipped(load_content, label, grand_total, row_count):
    data_rows, rows = make_data_rows(row_count), []
    for region in REGIONS:
        group = [row for row in data_rows if row[0] == region]
        rows += [make_summary_row(label.format(region), group), *group]
    if grand_total != "none":
        rows.insert(
            0 if grand_total == "first" else len(rows), make_summary_row("Grand Total", data_rows)
        )
    table = load_content(make_csv([HEADER, *rows]))
    assert table["amount"].values.tolist() == [row[2] for row in data_rows]
