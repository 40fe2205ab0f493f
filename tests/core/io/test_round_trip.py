"""Round-trip test of random tables that the `csv` module writes in random dialects."""

import csv
import datetime as dt
import io

from hypothesis import given, settings
from hypothesis import strategies as st

CATEGORIES = [
    "Hull",
    "Ely, East",
    'a "b"',
    "two\nlines",
    "semi;colon",
    "北京",
    "Köln",
    "O'Neil",
    "a|b",
]
CELL_STRATEGIES = {
    "amount": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "count": st.integers(0, 999),
    "word": st.sampled_from(CATEGORIES),
    "day": st.dates(dt.date(1950, 1, 1), dt.date(2039, 1, 1)).map(lambda day: day.replace(day=23)),
    "code": st.integers(0, 9999).map("0{:04}".format),
}
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d"]


@st.composite
def draw_table(draw):
    row_count = draw(st.integers(3, 12))
    cell_types = [
        "count",
        "amount",
        *draw(st.lists(st.sampled_from(list(CELL_STRATEGIES)), min_size=1, max_size=4)),
    ]
    return {
        f"{cell_type} {'ABCDEF'[index]}": [
            draw(
                CELL_STRATEGIES[cell_type]
                if index < 2 or not row
                else st.none() | CELL_STRATEGIES[cell_type]
            )
            for row in range(row_count)
        ]
        for index, cell_type in enumerate(cell_types)
    }


@settings(max_examples=80)
@given(
    table=draw_table(),
    separator=st.sampled_from(",;\t|"),
    line_terminator=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    number_separators=st.sampled_from([",.", ".,", " ,"]),
    has_grouping=st.booleans(),
    date_format=st.sampled_from(DATE_FORMATS),
    missing_token=st.sampled_from(["", "N/A", "?"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    leading_rows=st.sampled_from([[], [["A title"], []]]),
    trailing_rows=st.sampled_from([[], [[], ["Source: the ledger"]]]),
)
def test_table_round_trips_in_any_dialect(
    load_content,
    get_parsed_values,
    table,
    separator,
    line_terminator,
    quoting,
    number_separators,
    has_grouping,
    date_format,
    missing_token,
    encoding,
    leading_rows,
    trailing_rows,
):
    def format_cell(cell):
        if isinstance(cell, float):
            return format(cell, ",.2f" if has_grouping else ".2f").translate(
                str.maketrans(",.", number_separators)
            )
        return (
            missing_token
            if cell is None
            else cell.strftime(date_format)
            if isinstance(cell, dt.date)
            else cell
        )

    writer = csv.writer(
        buffer := io.StringIO(),
        delimiter=separator,
        lineterminator=line_terminator,
        quoting=quoting,
    )
    rows = [map(format_cell, row) for row in zip(*table.values(), strict=True)]
    writer.writerows([*leading_rows, table, *rows, *trailing_rows])
    assert get_parsed_values(load_content(buffer.getvalue().encode(encoding))) == {
        name: [cell.isoformat() if isinstance(cell, dt.date) else cell for cell in cells]
        for name, cells in table.items()
    }
