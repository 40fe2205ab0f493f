"""Parses dates in SQL or a spreadsheet, with arithmetic that cannot fail on an invalid date."""

import re
from itertools import product

from core.export.column_format import ColumnFormat
from core.export.formulas.cells import CellFormulas, ParsedFormulas
from core.i18n import _
from core.io.table import SPREADSHEET_EPOCH

_MAX_TIME_SHAPES = 24
_TIME_SHAPES = (
    *("0:00", "00:00", "0:00:00", "00:00:00", "00:00:00z", "00:00:00 utc"),
    *(f"00:00:00{sign}{zone}" for sign in "+-" for zone in ("00", "00:00")),
)
_FIRST_SAFE_SERIAL, _LAST_SERIAL = 61, 2_958_465
"""1 March 1900, before which serial numbers differ between spreadsheets, and 31 December 9999."""


def read_date(cells: CellFormulas, column_format: ColumnFormat) -> ParsedFormulas:
    """Return the formulas for a column of dates, as whole days since 1970."""
    dialect = cells.dialect
    text = cells.read_text()
    masked_text = dialect.replace_text(dialect.mask_digits(text), "0t0", "0 0")
    shape = cells.define_column(0, _("{column} (shape)"), masked_text, True)
    compact_date = _read_compact_date(cells, column_format, text, shape)
    year, month, day = (
        cells.define_column(3, name, dialect.propagate_null([compact_date], formula))
        for name, formula in (
            (_("{column} (its year)"), dialect.write_floor(f"{compact_date} / 10000")),
            (
                _("{column} (its month)"),
                _get_remainder(cells, dialect.write_floor(f"{compact_date} / 100")),
            ),
            (_("{column} (its day)"), _get_remainder(cells, compact_date)),
        )
    )
    range_conditions = [
        dialect.is_not_null(year),
        f"{year} >= 1000",
        f"{month} >= 1",
        f"{month} <= 12",
    ]
    is_in_range = dialect.write_and([*range_conditions, f"{day} >= 1", f"{day} <= 31"])
    formula = dialect.write_case(
        [(is_in_range, dialect.count_days(year, month, day))], dialect.null
    )
    unchecked_days = cells.define_column(4, _("{column} (unchecked days)"), formula)
    # An invalid date such as 30 February has overflowed into the next month.
    is_valid_day = f"{dialect.write_date_part('MONTH', unchecked_days)} = {month}"
    formula = dialect.write_case(
        [
            (
                dialect.is_not_null(unchecked_days),
                dialect.write_case([(is_valid_day, unchecked_days)], dialect.null),
            )
        ],
        dialect.null,
    )
    formula = dialect.write_case(_read_serial_dates(cells, column_format, text, shape), formula)
    value = cells.define_column(5, _("{column} (days since 1970)"), formula)
    is_present = f"NOT({cells.is_missing(text)})"
    return ParsedFormulas(value, dialect.write_and([dialect.is_null(value), is_present]))


def _get_remainder(cells: CellFormulas, number: str) -> str:
    return f"{number} - 100 * {cells.dialect.write_floor(f'{number} / 100')}"


def _read_serial_dates(
    cells: CellFormulas, column_format: ColumnFormat, text: str, shape: str
) -> list[tuple[str, str]]:
    """Return the cases that parse a spreadsheet serial date."""
    dialect = cells.dialect
    if dialect.is_spreadsheet:
        typed_number = dialect.read_typed_number(cells.source)
        # Exclude other numeric cells, such as a year or 20240403.
        is_serial = (
            f"AND(ISNUMBER({typed_number}),{typed_number}>={_FIRST_SAFE_SERIAL},OR({typed_number}<1900,{typed_number}>2100),"
            f"OR({typed_number}<80000,{typed_number}={_LAST_SERIAL}))"
        )
        return [(is_serial, f"INT(ROUND({typed_number}*86400,0)/86400)-{SPREADSHEET_EPOCH}")]
    if not column_format.has_shape(r"^0{5}(\.0+)?$"):
        return []
    serial = cells.parse_digits(text, 0, 5)
    is_serial = dialect.write_and([f"{serial} >= 10000", f"{serial} < 80000"])
    days = dialect.write_case([(is_serial, f"{serial} - {SPREADSHEET_EPOCH}")], dialect.null)
    return [(dialect.is_in(dialect.get_text_before(shape, "."), ["00000"]), days)]


def _read_compact_date(
    cells: CellFormulas, column_format: ColumnFormat, text: str, shape: str
) -> str:
    """Return an intermediate column for the unvalidated date as a number such as 20240403."""
    dialect = cells.dialect
    day_shape = dialect.get_text_before(shape, " ")
    time_start = f"{dialect.get_length(day_shape)} + 2"
    time = cells.define_column(
        1, _("{column} (time)"), dialect.slice_text(text, time_start, "40"), True
    )
    time_shape = dialect.get_text_before(dialect.slice_text(shape, time_start, "40"), ".")
    time_parts = (
        re.sub("0t0", "0 0", cell_shape).partition(" ")[2] for cell_shape in column_format.shapes
    )
    training_shapes = list(
        dict.fromkeys(part.partition(".")[0] for part in time_parts if re.match("00?:00", part))
    )
    width_variants = [
        re.sub("^0+", "0" * width, training_shape)
        for training_shape in training_shapes[:_MAX_TIME_SHAPES]
        for width in (1, 2)
    ]
    has_time = dialect.is_in(time_shape, list(dict.fromkeys([*_TIME_SHAPES, *width_variants])))
    is_known = dialect.write_or([f"{day_shape} = {shape}", has_time])
    formula = dialect.write_case([(is_known, day_shape)], dialect.null)
    day_shape = cells.define_column(1, _("{column} (shape of the day)"), formula, True)

    def is_invalid_time(width: int) -> str:
        hour, minute = (
            cells.parse_digits(time, *span) for span in ((0, width), (width + 1, width + 3))
        )
        return dialect.write_or([f"{hour} > 23", f"{minute} > 59"])

    cases = []
    for known_shape, spans in _list_day_shapes(column_format).items():
        year, month, day = (cells.parse_digits(text, *span) if span else "1" for span in spans)
        if spans[0] and spans[0][1] - spans[0][0] == 2:
            year = f"({year} + {dialect.write_case([(f'{year} < 40', '2000')], '1900')})"
        conditions = [f"{day_shape} = {dialect.write_string(known_shape)}"]
        if known_shape.startswith("00000") or not spans[2]:
            conditions.append(
                dialect.write_or([dialect.starts_with(text, century) for century in ("19", "20")])
            )
        elif not known_shape.startswith("0000"):
            # The text of a typed date follows the server's settings, not the training file's.
            conditions.append(dialect.is_text(cells.source))
        cases.append((dialect.write_and(conditions), f"10000 * {year} + 100 * {month} + {day}"))
    hour_widths = [
        (f"{dialect.slice_text(time, str(width + 1), '1')} = {dialect.write_string(':')}", width)
        for width in (1, 2)
    ]
    is_invalid = dialect.write_case(
        [
            (condition, dialect.write_case([(is_invalid_time(width), "1")], "0"))
            for condition, width in hour_widths
        ],
        "0",
    )
    null_cases = [(dialect.is_null(day_shape), dialect.null), (f"{is_invalid} = 1", dialect.null)]
    formula = dialect.write_case([*null_cases, *cases], dialect.null)
    return cells.define_column(2, _("{column} (as one number)"), formula)


def _list_day_shapes(column_format: ColumnFormat) -> dict[str, list[tuple[int, int] | None]]:
    """Return the spans of the year, month and day in each supported shape. None means day 1."""
    shapes: dict[str, list[tuple[int, int] | None]] = {"0000-00-00": [(0, 4), (5, 7), (8, 10)]}
    shapes["00000000"] = shapes["00000000.0"] = [(0, 4), (4, 6), (6, 8)]
    is_day_first = column_format.parse_spec.day_first
    for cell_shape in column_format.shapes:
        day_shape = re.split("[ t]", cell_shape)[0]
        if re.fullmatch("0000[-/]00", day_shape):
            shapes[day_shape] = [(0, 4), (5, 7), None]
        elif match := re.fullmatch(r"(0{4}|00?)([-/.年])00?([-/.月])(0{4}|00?)(日?)", day_shape):
            is_year_first = len(match[1]) == 4
            order = (0, 1, 2) if is_year_first else (2, 1, 0) if is_day_first else (2, 0, 1)
            # 1.2.10 is a version number, not a date.
            masks = (
                ["00"]
                if (match[2], len(day_shape)) == (".", 8) and len(match[4]) == 2
                else ["0", "00"]
            )
            for first_mask, second_mask in product(masks, masks):
                runs = (
                    (match[1], first_mask, second_mask)
                    if is_year_first
                    else (first_mask, second_mask, match[4])
                )
                variant = f"{runs[0]}{match[2]}{runs[1]}{match[3]}{runs[2]}{match[5]}"
                spans = [run.span() for run in re.finditer("0+", variant)]
                shapes[variant] = [spans[index] for index in order]
    return shapes
