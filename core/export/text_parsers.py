"""The regular expressions with which the Python and joblib exports parse the text of a cell.

They accept only text whose value in prediction does not depend on the other rows of its file.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from core.export.column_format import ColumnFormat, is_percentage, rejects_padded_dash
from core.io import missing_values
from core.io.booleans import FALSE_TOKENS, TRUE_TOKENS
from core.io.number_notation import (
    ACCOUNTING_ZERO,
    CENSORING_PREFIX,
    CENSORING_SUFFIX,
    MAGNITUDE_EXPONENTS,
    PADDED_DASH,
    get_singular,
)
from core.io.number_parser import CURRENCY
from core.io.table import ColumnType

RegexSubstitution = tuple[str, str]
"""A pattern and its replacement, for `re.sub`."""

_PADDING = r"[\s\u200b\ufeff]*"
_SYMBOL = r"[$\xa2-\xa5\u058f\u09f3\u0e3f\u17db\u20a0-\u20bf]"
_CODES = "|".join(re.findall("[a-z]{3}", CURRENCY))
_MINUS = r"-\u2212\u2013"
_WITH_POINT = r"(?:\d+|[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+"
_WITH_COMMA = r"(?:\d+|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,\d+)?|,\d+"
_EXPONENT = r"e(?:\+?0?\d\d?|-[0-2]?\d\d?)"
_THOUSANDS_SEPARATORS = r"[.,](?=.*[.,])|(?<=,\d{3}),|(?<=,\d\d),|(?<=\.\d{3})\.|['’\s]"
_CENSORING_PREFIX = CENSORING_PREFIX.removeprefix("^").replace(" ?", r"\s*")
_CENSORING_SUFFIX = CENSORING_SUFFIX.removesuffix("$").replace(" ?", r"\s*")
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_LEAP_YEAR = r"\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00"
_ISO_DAY = (
    r"(?=[1-9])(?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    rf"|(?:0[13578]|1[02])-31)|(?:{_LEAP_YEAR})-02-29)"
)


@dataclass(frozen=True)
class TextParser:
    """The regular expressions that normalize, validate and convert the cells of one column."""

    normalize: tuple[RegexSubstitution, ...]
    """Applied in order. Text that is empty afterwards is a missing value."""
    pattern: str
    """What normalized text must match from its start. Any other text is an error."""
    convert: tuple[RegexSubstitution, ...] = ()
    """Applied in order. The result is a float literal, the fields of a duration, or an ISO date."""


def make_parser(column_format: ColumnFormat) -> TextParser:
    """Return the parser for a number, duration or date column."""
    if column_format.parse_spec.column_type is ColumnType.DATE:
        return _make_date_parser(column_format)
    if column_format.parse_spec.clock_unit:
        return _make_duration_parser(column_format)
    return _make_number_parser(column_format)


def get_missing_markers() -> list[str]:
    """Return the lower-case tokens that prediction parses as a missing number or date."""
    normalized_tokens = (
        unicodedata.normalize("NFKC", marker) for marker in missing_values.NUMERIC_MISSING_TOKENS
    )
    return sorted({*missing_values.NUMERIC_MISSING_TOKENS, *normalized_tokens} - {""})


def _make_full_pattern(pattern: str) -> str:
    return rf"(?i)^{_PADDING}(?:{pattern}){_PADDING}\Z"


def _make_literals_pattern(texts: Iterable[str]) -> str:
    return _make_full_pattern("|".join(re.escape(text).replace(r"\ ", r"\s+") for text in texts))


def _make_common_rules(column_format: ColumnFormat) -> list[RegexSubstitution]:
    rules = [(r'^\s*="(.*)"\s*$', r"\1")] if column_format.has_shape('^="') else []
    if column_format.parse_spec.is_dash_zero:
        rules.append((_make_literals_pattern("-"), "0"))
    missing_pattern = _make_literals_pattern(
        ["", *get_missing_markers(), *column_format.recurring_markers]
    )
    if rejects_padded_dash(column_format.parse_spec):
        missing_pattern = missing_pattern.replace("^", f"^(?! *{PADDED_DASH})", 1)
    return [*rules, (missing_pattern, "")]


def _make_number_parser(column_format: ColumnFormat) -> TextParser:
    parse_spec, normalize_rules = column_format.parse_spec, _make_common_rules(column_format)
    prefix = suffix = ""
    if parse_spec.has_extended_notation:
        zero = ACCOUNTING_ZERO[1:-1].replace(r"\p{Sc}", _SYMBOL).replace(" ?", r"\s*")
        normalize_rules.append((_make_full_pattern(zero), "0"))
        prefix, suffix = f"(?:{_CENSORING_PREFIX})?", f"(?:{_CENSORING_SUFFIX})?"
    if parse_spec.is_boolean:
        normalize_rules += [
            (_make_literals_pattern(TRUE_TOKENS), "1"),
            (_make_literals_pattern(FALSE_TOKENS), "0"),
        ]
    if parse_spec.unit:
        units = "|".join(
            map(re.escape, dict.fromkeys([parse_spec.unit, get_singular(parse_spec.unit)]))
        )
        # The censoring suffix may precede the unit, as in 10+ years, or follow it.
        suffix = rf"(?:{suffix}\s*(?:{units}))?{suffix}"

    # 4,725 is either 4725 or 4.725, and only the training file determines which.
    ambiguous = rf"([1-9]\d{{0,2}})[{column_format.thousands_separator}](\d{{3}})(?![\d.,])"
    guard = "" if column_format.has_thousands_separators else f"(?!{ambiguous})"
    scale = _EXPONENT
    if parse_spec.has_magnitudes:
        names = "|".join(sorted(MAGNITUDE_EXPONENTS, key=len, reverse=True))
        scale += rf"|(?<=\d)\s*(?:{names})(?=(?:\s*{_SYMBOL}|元|\))?{suffix}{_PADDING}\Z)"
    # Prediction parses 15% as 0.15 if the training values were such fractions.
    percent = "%|" if is_percentage(parse_spec) or not 0 < parse_spec.typical_magnitude <= 1 else ""
    before = rf"\(?[{_MINUS}+]?\s*(?:[a-z]{{0,2}}{_SYMBOL}|(?:{_CODES})\s)?\s*[{_MINUS}(]?"
    digits = rf"(?P<digits>(?:{_WITH_POINT}|{_WITH_COMMA})(?:{scale})?)"
    after = rf"\)?\s*(?:{percent}{_SYMBOL}|元|円|kr\.?|zł|{_CODES})?[-)]?"
    number = f"{prefix}(?P<before>{before}){guard}{digits}(?P<after>{after}){suffix}"
    # Without a percent sign, 0.15 may be 15% or 0.15%.
    fraction = r"(?![^%\d]*(?:0*[.,]0*[1-9]\d*|0*1(?:[.,]0*)?|[\d.,]+e-\d+)(?![\d.,'’]|\s\d)[^%]*$)"
    pattern = _make_full_pattern((fraction if is_percentage(parse_spec) else "") + number)

    convert_rules = [
        (pattern, r"\g<before>\g<after>#\g<digits>"),
        (rf"^(?:.*[{_MINUS}]|.*\(.*\)).*#", "-"),
        ("^.*#", ""),
    ]
    if column_format.has_thousands_separators:
        convert_rules.append((f"^(-?){ambiguous}", r"\1\2\3"))
    convert_rules += [(_THOUSANDS_SEPARATORS, ""), (",", ".")]
    for exponent in sorted(set(MAGNITUDE_EXPONENTS.values())) if parse_spec.has_magnitudes else ():
        names = "|".join(name for name, power in MAGNITUDE_EXPONENTS.items() if power == exponent)
        convert_rules.append((rf"(?i)(?<=[\d.])(?:{names})$", f"e{exponent}"))
    return TextParser(tuple(normalize_rules), pattern, tuple(convert_rules))


def _make_duration_parser(column_format: ColumnFormat) -> TextParser:
    """Return a parser that converts a duration to nine signed, space-separated fields.

    The fields are days, half days, hours, minutes, seconds and the fraction of a second, followed
    by the first part, second part and fraction of a two-part text such as 38:28.5.
    """

    def make_fields(**groups: str) -> str:
        names = ("days", "half", "h", "m", "s", "f", "first", "second", "rest")
        sign = r"\g<sign>" if "s" not in groups or "f" in groups else ""
        return " ".join(f"{sign}0{groups.get(name, '')}" for name in names)

    days = r"(?P<sign>-?)(?:(?P<days>\d{1,5}) days?,? )?"
    fraction = r"(?:[.,](?P<f>\d{1,9}))?"
    three_parts = rf"{days}(?P<h>\d{{1,5}}):(?P<m>[0-5]\d):(?P<s>[0-5]\d){fraction}"
    two_parts = rf"{days}(?P<h>\d{{1,5}}):(?P<m>[0-5]\d){fraction}"
    hour = r"(?:12|(?P<h>0?\d|1[01]))(?::(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d))?)?"
    units = {
        **{"days": "days?|d|天", "h": "hours?|hrs?|h|小时|时"},
        **{"m": "minutes?|mins?|m|分钟|分", "s": "seconds?|secs?|s|秒"},
    }
    with_units = r"(?=.*\d)(?:pt)?" + "".join(
        rf"(?:(?P<{name}>\d{{1,6}}(?:\.\d+)?) ?(?:{unit_pattern})\.?,? ?)?"
        for name, unit_pattern in units.items()
    )
    time_fields = {"h": r"\g<h>", "m": r"\g<m>", "s": r"\g<s>"}
    fields_by_pattern = {
        three_parts: make_fields(days=r"\g<days>", f=r".\g<f>", **time_fields),
        two_parts: make_fields(days=r"\g<days>", first=r"\g<h>", second=r"\g<m>", rest=r".\g<f>"),
        rf"{hour}\s*a\.?m\.?": make_fields(**time_fields),
        rf"{hour}\s*p\.?m\.?": make_fields(half="1", **time_fields),
        with_units: make_fields(days=r"\g<days>", **time_fields),
        "0": make_fields(s=""),
    }
    normalize_rules = [
        *_make_common_rules(column_format),
        (rf"(?i)^\s*{_CENSORING_PREFIX}(?=.*\d)|(?<=\S){_CENSORING_SUFFIX}\s*$", ""),
        (r"^\s*上午\s*([\d:]+)\s*$", r"\1 am"),
        (r"^\s*下午\s*([\d:]+)\s*$", r"\1 pm"),
    ]
    pattern = _make_full_pattern(re.sub(r"\?P<\w+>", "?:", "|".join(fields_by_pattern)))
    convert_rules = tuple(
        (_make_full_pattern(format_pattern), fields)
        for format_pattern, fields in fields_by_pattern.items()
    )
    return TextParser(tuple(normalize_rules), pattern, convert_rules)


def _make_date_parser(column_format: ColumnFormat) -> TextParser:
    """Return a parser that converts to an ISO date. No feature depends on the time of day."""
    time = (
        r"(?:,?\s+|t|:|\sat\s)(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?"
        r"(?:\s*[ap]\.?m\.?)?\s*(?:z|utc|gmt)?(?:[-+]\d\d(?::?\d\d)?)?"
    )
    if column_format.parse_spec.has_extended_notation:
        time += r"(?:(?<=gmt|utc)[-+]\d|\s[a-z]{1,3}t)?"
    year = r"(\d{4}|\d\d)"
    rules = [
        *_make_common_rules(column_format),
        (_make_full_pattern(rf"(.*?\d\S*?)(?:{time})?"), r"\1"),
        (r"^(\d{4}) ?[/.年] ?(\d\d?) ?[/.月] ?(\d\d?)日?$", r"\1-\2-\3"),
        # A data frame with a missing value holds 20240403 as 20240403.0.
        (r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?$", r"\1-\2-\3"),
        (r"^((?:19|20)\d\d)[-/](\d\d)$", r"\1-\2-01"),
    ]
    # With periods, a two-digit year needs a zero-padded day and month: 1.2.10 is a version number.
    shape = r"(?=\d\d?[-/]\d\d?[-/]\d|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d)"
    separated = f"^{shape}" + r"({0})[-/.] ?({1})[-/.] ?(\d{{4}}|\d\d)$"
    if column_format.has_date_order:
        order = r"\2-\1" if column_format.parse_spec.day_first else r"\1-\2"
        rules.append((separated.format(r"\d\d?", r"\d\d?"), rf"#\3-{order}"))
    else:
        unambiguous_day = r"1[3-9]|[23]\d"
        rules.append((separated.format(unambiguous_day, r"\d\d?"), r"#\3-\2-\1"))
        rules.append((separated.format(r"\d\d?", unambiguous_day), r"#\3-\1-\2"))
    if column_format.has_shape("^0{0,2}[-/ ]?[a-z]{3}"):
        for number, name in enumerate(_MONTH_NAMES, 1):
            month = rf"(?:{name}|{name[:4]}|{name[:3]})\.?"
            day_and_month = rf"(?:(\d\d?)[-/ ]?{month},?[-/ ]?|{month}[-/ ](\d\d?)(?:, ?|[-/ ]))"
            rules.append((rf"(?i)^{day_and_month}{year}$", rf"#\3-{number}-\1\2"))
    # The prefix # marks a year that was the last field, and therefore may have two digits.
    rules += [(r"^#([0-3]\d)-", r"20\1-"), (r"^#(\d\d)-", r"19\1-"), (r"^#(?=\d{4}-)", "")]
    rules.append((r"^(\d{4})-(\d)(?=-\d\d?$)", r"\1-0\2"))
    rules.append((r"^(\d{4}-\d\d)-(\d)$", r"\1-0\2"))
    return TextParser(tuple(rules), rf"^{_ISO_DAY}\Z")
