"""Parses numbers and durations in SQL or a spreadsheet, from typed cells or formatted text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from core.export.column_format import ColumnFormat, is_percentage, parse_like_predict
from core.export.formulas.cells import CellFormulas, ParsedFormulas
from core.i18n import _
from core.io.booleans import FALSE_TOKENS, TRUE_TOKENS
from core.io.durations import HOUR, MINUTE

_MAX_FORMAT_COUNT = 48
_AFFIXES = re.compile(r"([^0]*?) ?(?:[.,]?0(?:[0.,'’ ]*0)?(?:e[-+]?0+)?|0+\.) ?([^0]*)")
_COMMON_PREFIXES = ("$", "€", "£", "¥")
_COMMON_TIME_SHAPES = (
    *("0:00", "0:00:00", "-0:00", "-0:00:00", "0:00 am", "0:00 pm"),
    *("0 day 00:00:00", "0 days 00:00:00", "0:00:00.0000000"),
)
_INVALID = "?"


def read_number(cells: CellFormulas, column_format: ColumnFormat) -> ParsedFormulas:
    """Return the formulas for a column of numbers."""
    dialect, source = cells.dialect, cells.source
    if column_format.parse_spec.clock_unit:
        return _read_duration(cells, column_format)
    if column_format.is_plain:
        value = dialect.read_plain_number(source)
        is_present = f"NOT({cells.is_missing(dialect.read_lower_case(source))})"
        return ParsedFormulas(value, dialect.write_and([dialect.is_null(value), is_present]))

    typed_number = dialect.read_typed_number(source)
    text = cells.read_text(is_text_only=True)
    stripped_text = cells.define_column(
        0, _("{column} (digits)"), _strip_affixes(cells, column_format, text), True
    )
    numeral = _remove_thousands_separators(cells, column_format, stripped_text)
    number = typed_number
    if is_percentage(column_format.parse_spec):
        number = _read_typed_percentage(cells, column_format, typed_number)
    formula = dialect.write_case(
        [(dialect.is_not_null(typed_number), number)], dialect.parse_numeral(numeral)
    )
    value = cells.define_column(3, _("{column} (value)"), formula)
    is_present = dialect.write_or([dialect.is_not_null(typed_number), dialect.is_not_null(numeral)])
    return ParsedFormulas(value, dialect.write_and([dialect.is_null(value), is_present]))


def _read_typed_percentage(
    cells: CellFormulas, column_format: ColumnFormat, typed_number: str
) -> str:
    dialect = cells.dialect
    if not dialect.is_spreadsheet:
        # 0.15 may be 15% or 0.15%.
        return dialect.write_case([(_is_fraction(cells, typed_number), dialect.null)], typed_number)
    # A spreadsheet displays 15% and stores 0.15. A cell of 15 would be 1500%, but likely means 15%.
    limit = (
        np.nanmax([100, 2 * abs(column_format.min_value), 2 * abs(column_format.max_value)]) / 100
    )
    is_plausible = f"ABS({typed_number})<={dialect.write_number(limit)}"
    return dialect.write_case([(is_plausible, f"ROUND(100*{typed_number},12)")], dialect.null)


def _is_fraction(cells: CellFormulas, number: str) -> str:
    return cells.dialect.write_and([f"{number} <> 0", f"{number} >= -1", f"{number} <= 1"])


def _find_affixes(column_format: ColumnFormat) -> Iterator[tuple[str, str, float]]:
    """Yield each supported `(prefix, suffix, value)`, where `value` is that of prefix + 1 +
    suffix.
    """
    parse_spec = column_format.parse_spec
    matches = (_AFFIXES.fullmatch(shape) for shape in column_format.shapes)
    training_pairs = [(match[1], match[2]) for match in matches if match]
    if column_format.column is None:
        training_pairs = [(symbol, "") for symbol in _COMMON_PREFIXES] + [("", "€")]
        training_pairs += [("", "%" if is_percentage(parse_spec) else parse_spec.unit)]
        training_pairs += [("", suffix) for suffix in "kmb" if parse_spec.has_magnitudes]
    prefixes, suffixes = (dict.fromkeys(pair[side] for pair in training_pairs) for side in (0, 1))
    negative_pairs = [
        (f"-{prefix}", suffix) for prefix, suffix in training_pairs if "-" not in prefix + suffix
    ]
    negative_pairs = [pair for pair in negative_pairs if pair[0] != "-" and "(" not in pair[0]]
    censoring_pairs = [
        (sign, "") for sign in "<>" if any(prefix[:1] in "<>≤≥" for prefix in prefixes if prefix)
    ]
    balanced_pairs = (
        pair for pair in product(prefixes, suffixes) if ("(" in pair[0]) == (")" in pair[1])
    )
    pairs = list(
        dict.fromkeys([*training_pairs, *negative_pairs, *censoring_pairs, *balanced_pairs])
    )[:_MAX_FORMAT_COUNT]
    # A percent sign in one cell must not rescale the others.
    unscaled_spec = replace(parse_spec, typical_magnitude=0.0, is_percent=False)
    values = parse_like_predict([f"{prefix}1{suffix}" for prefix, suffix in pairs], unscaled_spec)
    for (prefix, suffix), value in zip(pairs, values.tolist(), strict=True):
        if (prefix or suffix) and not np.isnan(value):
            yield prefix, suffix, value


def _strip_affixes(cells: CellFormulas, column_format: ColumnFormat, text: str) -> str:
    """Return a formula for the sign, digits and exponent of `text`; null for a missing value."""
    dialect, parse_spec = cells.dialect, column_format.parse_spec
    zero_tokens = [
        shape for shape in column_format.shapes if "0" not in shape and not shape.isalpha()
    ]
    tokens_by_numeral = {"0": zero_tokens, "1": list[str]()}
    if parse_spec.is_boolean:
        tokens_by_numeral = {
            "0": [*(token for token in zero_tokens if token not in TRUE_TOKENS), *FALSE_TOKENS],
            "1": list(TRUE_TOKENS),
        }
    cases = [
        (dialect.is_in(text, tokens), dialect.write_string(numeral))
        for numeral, tokens in tokens_by_numeral.items()
        if tokens
    ]
    cases.append((cells.is_missing(text), dialect.null))
    length = dialect.get_length(text)
    affixes = sorted(_find_affixes(column_format), key=lambda affix: -len(affix[0] + affix[1]))
    if is_percentage(parse_spec):
        plain_number = dialect.parse_numeral(dialect.replace_text(text, ",", "."))
        cases.append((_is_fraction(cells, plain_number), dialect.write_string(_INVALID)))
    for prefix, suffix, value in affixes:
        affix_length = len(prefix + suffix)
        conditions = [f"{length} > {affix_length}"]
        conditions += [dialect.starts_with(text, prefix)] if prefix else []
        conditions += [dialect.ends_with(text, suffix)] if suffix else []
        digits = dialect.slice_text(text, str(len(prefix) + 1), f"{length} - {affix_length}")
        parts = [dialect.write_string("-")] * (value < 0) + [f"TRIM({digits})"]
        if abs(value) != 1:
            parts.append(dialect.write_string(f"e{round(np.log10(abs(value)))}"))
        cases.append((dialect.write_and(conditions), dialect.concatenate_texts(parts)))
    return dialect.write_case(cases, text)


def _remove_thousands_separators(
    cells: CellFormulas, column_format: ColumnFormat, body: str
) -> str:
    """Return an intermediate column for `body` as a plain numeral, or else as unparsable text."""
    dialect, decimal = cells.dialect, column_format.parse_spec.decimal
    thousands_separator = column_format.thousands_separator
    separators = [
        thousands_separator,
        *(separator for separator in " '’" if column_format.has_shape(f"0{separator}000")),
    ]
    grouped_shapes = [
        "0" * width + f"{separator}000" * group_count
        for separator, group_count, width in product(separators, (1, 2, 3, 4), (1, 2, 3))
    ]
    if thousands_separator == "," and column_format.has_shape("0,00,"):  # As in India.
        grouped_shapes += [
            "0" * width + ",00" * group_count + ",000"
            for group_count, width in product((1, 2, 3), (1, 2))
        ]
    unsigned = dialect.replace_text(dialect.get_text_before(body, "e"), "-", "")
    starts_with_zero = dialect.write_or(
        [dialect.starts_with(body, prefix) for prefix in ("0", "-0")]
    )
    formula = dialect.write_case([(starts_with_zero, dialect.null)], dialect.mask_digits(unsigned))
    shape = cells.define_column(1, _("{column} (shape)"), formula, True)

    cases = [(dialect.ends_with(body, ","), dialect.write_string(_INVALID))]
    if not column_format.has_thousands_separators:
        cases.append((dialect.is_in(shape, grouped_shapes[:3]), dialect.write_string(_INVALID)))
    ungrouped_text = body
    for separator in separators:
        ungrouped_text = dialect.replace_text(ungrouped_text, separator, "")
    is_grouped = dialect.is_in(dialect.get_text_before(shape, decimal), grouped_shapes)
    cases.append(
        (
            is_grouped,
            ungrouped_text if decimal == "." else dialect.replace_text(ungrouped_text, ",", "."),
        )
    )
    formula = dialect.write_case(cases, dialect.replace_text(body, ",", "."))
    return cells.define_column(2, _("{column} (numeral)"), formula, True)


def _read_duration(cells: CellFormulas, column_format: ColumnFormat) -> ParsedFormulas:
    """Return the formulas for a column of durations.

    A database's time or interval is parsed from its text, such as 02:30:00.
    """
    dialect, unit = cells.dialect, column_format.parse_spec.clock_unit
    text = cells.read_text()
    shape = cells.define_column(0, _("{column} (shape)"), dialect.mask_digits(text), True)
    training_shapes = [cell_shape for cell_shape in column_format.shapes if cell_shape != "0"][
        :_MAX_FORMAT_COUNT
    ]
    width_variants = (
        re.sub("0+", "0" * width, base_shape, count=1)
        for base_shape in [*_COMMON_TIME_SHAPES, *training_shapes[:8]]
        for width in (1, 2, 3)
        if width < 3 or re.fullmatch("[0:]+", base_shape)
    )
    shapes = list(dict.fromkeys([*training_shapes, *width_variants]))
    cases = [(f"{text} = {dialect.write_string('0')}", "0")]
    for known_shape in shapes:
        if formula := _sum_duration_fields(cells, text, known_shape):
            cases.append((f"{shape} = {dialect.write_string(known_shape)}", formula))
    if dialect.is_spreadsheet:
        typed_number = dialect.read_typed_number(cells.source)
        cases.insert(
            0,
            (f"ISNUMBER({typed_number})", _read_typed_duration(cells, column_format, typed_number)),
        )
    seconds = cells.define_column(
        1, _("{column} (seconds)"), dialect.write_case(cases, dialect.null)
    )
    formula = dialect.propagate_null([seconds], f"{seconds} / {dialect.write_float(unit)}")
    value = cells.define_column(2, _("{column} (value)"), formula)
    is_present = f"NOT({cells.is_missing(text)})"
    return ParsedFormulas(value, dialect.write_and([dialect.is_null(value), is_present]))


def _sum_duration_fields(cells: CellFormulas, text: str, shape: str) -> str | None:
    """Return a formula for the seconds of `text`, which has `shape`; None if that is no duration.

    The weight of each run of digits is the value that prediction parses for a 1 in that run.
    """
    dialect, parse_spec = cells.dialect, cells.source.parse_spec
    is_clock = ":" in shape
    runs = [match.span() for match in re.finditer(r"0+" if is_clock else r"0+(\.0+)?", shape)]
    units_digit_indices = [
        (shape[:end].rfind(".", start) + 1 or end + 1) - 2 for start, end in runs
    ]
    probes = [shape, *(f"{shape[:index]}1{shape[index + 1 :]}" for index in units_digit_indices)]
    offset, *probe_seconds = (
        parse_like_predict(probes, parse_spec) * parse_spec.clock_unit
    ).tolist()
    if not runs or np.isnan([offset, *probe_seconds]).any():
        return None
    has_meridiem = bool(re.search(r"[ap]\.?m|午", shape))
    terms, range_conditions, fraction = [dialect.write_number(round(offset))] * bool(offset), [], ""
    for (start, end), seconds in zip(runs, probe_seconds, strict=True):
        field = cells.parse_digits(text, start, end)
        if is_clock and shape[start - 1 : start] in (".", ","):
            scale = round((seconds - offset) * 10 ** (end - start))
            fraction = f" + {scale} * {field} / {dialect.write_float(10 ** (end - start))}"
            continue
        if shape[start - 1 : start] == ":":
            range_conditions.append(f"{field} < 60")
        elif has_meridiem:
            range_conditions.append(f"{field} <= 12")
            field = dialect.write_case([(f"{field} = 12", "0")], field)
        terms.append(f"{round(seconds - offset)} * {field}")
    total = " + ".join(terms) + fraction
    if fraction and shape.count(":") == 1 and parse_spec.clock_unit == MINUTE:
        # Prediction rounds at this step too, which matters for a value equal to a threshold.
        total = f"({total}) * 60 / 60"
    return (
        dialect.write_case([(dialect.write_and(range_conditions), total)], dialect.null)
        if range_conditions
        else total
    )


def _read_typed_duration(
    cells: CellFormulas, column_format: ColumnFormat, typed_number: str
) -> str:
    """Return a formula for the seconds in a spreadsheet's fraction of a day."""
    dialect, unit = cells.dialect, column_format.parse_spec.clock_unit
    seconds = f"ROUND({typed_number}*86400,3)"
    max_seconds = np.nanmax(
        [2 * abs(column_format.max_value) * unit, 1 if unit == MINUTE else 86_400]
    )
    is_plausible = f"ABS({seconds})<={dialect.write_number(max_seconds)}"
    # A cell of 14.5 would be 14.5 days, but likely means hours.
    plausible_seconds = dialect.write_case([(is_plausible, seconds)], dialect.null)
    if unit == HOUR:
        return plausible_seconds
    # A spreadsheet parses the minutes and seconds 38:28 as hours and minutes.
    min_seconds = np.nanmax([column_format.min_value * unit / 2, 0])
    lower_bound, upper_bound = dialect.write_number(min_seconds), dialect.write_number(max_seconds)
    is_rescaled_in_range = f"AND({seconds}/60>={lower_bound},{seconds}/60<={upper_bound})"
    rescaled_seconds = dialect.write_case([(is_plausible, dialect.null)], f"{seconds}/60")
    return dialect.write_case(
        [(f"AND({seconds}>0,MOD({seconds},60)=0,{is_rescaled_in_range})", rescaled_seconds)],
        plausible_seconds,
    )
