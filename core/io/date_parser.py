"""Parsing of common date formats into days since 1970. Time zones are ignored."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray
from core.io.number_parser import match_regex
from core.io.raw_table import Cells, to_numpy, try_cast_cells

_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    token: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for token in (name, name[:3], name[:4])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME_SEPARATOR = r"(?:,? |t|:| at )"
_DAY_AND_TIME = rf"^(?P<day>.*?)(?P<time>(?:{_TIME_SEPARATOR}\d\d?:\d\d.*)?)$"
_TIME = (
    rf"^(?:{_TIME_SEPARATOR}(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)? ?(?:z|utc|gmt)?(?:[-+]\d\d(?::?\d\d)?)?)?$"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<year>\d{4}|\d\d)"
_MONTH, _MONTH_NAME = r"(?P<month>\d\d?)", r"(?P<name>[a-zà-ÿ]{3,10})\.?"
_UNAMBIGUOUS_PATTERNS = (
    rf"(?P<year>\d{{4}}) ?[-/.年년] ?{_MONTH} ?[-/.月월] ?{_DAY} ?[日号일.]?",
    rf"{_DAY}\.?(?: de | of |[-/ ])?{_MONTH_NAME},?(?: de |[-/ ])?{_YEAR}",
    rf"{_MONTH_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH_NAME}[-/ ]{_DAY}",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    rf"(?P<year>\d{{4}})年{_MONTH}月",
    rf"{_MONTH_NAME}[- ](?P<year>\d{{4}})",
)
_AMBIGUOUS_PATTERNS = (
    rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}",
    rf"{_DAY}\. ?{_MONTH}\. ?(?P<year>\d{{4}})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",  # 1.2.10 is a version.
)
_TWO_DIGIT_YEAR_PIVOT = 39
"""39 is 2039, and 40 is 1940."""
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?"
_ZONE = (
    r"(?: ?(?:utc|gmt)? ?[-+]\d\d?(?::?\d\d)?| ?(?:z|utc|gmt|msk)| [a-z]{1,3}t)?"
    r"(?: [a-z]{1,3}t| ?\([^()]+\)| ?\[[^\]]+\]| [a-z]+/[a-z_/-]+)?"
)
_MONTH_AND_SHORT_YEAR = r"^([a-zà-ÿ]{3,10})\.?(?:[-/]| ?['’])(\d\d)$"
_REWRITES = (
    (r"(上午|下午) ?(\d\d?:[\d:]+)", r" \2 \1"),
    (r" ?上午", " am"),
    (r" ?下午", " pm"),
    (r"  ", " "),
    (rf"({_CLOCK}){_ZONE}( \d{{4}})?$", r"\1\2"),
    # As C, Java and many logs print it: Wed Apr 3 14:30:00 2024.
    (rf"^(.* \d\d?) ({_CLOCK}) (\d{{4}})$", r"\1 \3 \2"),
    (_MONTH_AND_SHORT_YEAR, r"1-\1-\2"),
    (r"^(\d\d?)[-/]((?:19|20)\d\d)$", r"\2-\1-1"),
    (r"^((?:19|20)\d\d)[/m](\d\d?)$", r"\1-\2-1"),
)
"""Patterns and replacements that, applied in order, give text that `parse_dates` accepts."""


@dataclass(frozen=True, eq=False)
class ParsedDates:
    """Days since 1970 per text under each day/month order. NaN if invalid under that order."""

    day_first_values: FloatArray
    month_first_values: FloatArray
    is_dotted: bool
    """Whether dates are separated by dots, which implies day first: no locale has 04.25.2024."""

    @property
    def is_parsed(self) -> BoolArray:
        return ~(np.isnan(self.day_first_values) & np.isnan(self.month_first_values))

    @property
    def is_ambiguous(self) -> BoolArray:
        return np.abs(self.day_first_values - self.month_first_values) > 0

    def infer_day_first(self) -> bool | None:
        """Return whether most unambiguous dates have the day first, or None without evidence."""
        day_first_count, month_first_count = (
            np.isnan(self.month_first_values).sum(),
            np.isnan(self.day_first_values).sum(),
        )
        return (
            bool(day_first_count > month_first_count)
            if day_first_count != month_first_count
            else self.is_dotted or None
        )

    def get_values(self, day_first: bool) -> FloatArray:
        """Return the days since 1970 under the order `day_first`."""
        return self.day_first_values if day_first else self.month_first_values


def parse_dates(normalized: pa.Array) -> ParsedDates:
    """Parse the `normalized` texts as dates with an optional time, under both day/month orders."""
    # Many unique timestamps share few days and times, so each unique part is parsed once.
    parts = pc.extract_regex(normalized, _DAY_AND_TIME).flatten()
    days, times = (part.fill_null("").dictionary_encode() for part in parts)
    day_first_values, month_first_values = (
        _parse_days(days.dictionary)[:, to_numpy(days.indices)]
        + _parse_times(times.dictionary)[to_numpy(times.indices)]
    )
    return ParsedDates(
        day_first_values,
        month_first_values,
        bool(match_regex(normalized[:50], r"^\d\d?\. ?\d\d?\.").any()),
    )


def parse_extended_dates(normalized: pa.Array, parsed: ParsedDates) -> ParsedDates:
    """Extend `parsed`, the result of `parse_dates`, with year-month formats and time zones."""
    indices = np.flatnonzero(~parsed.is_parsed & match_regex(normalized, r"\d"))
    if not len(indices):
        return parsed
    texts = normalized.take(indices)
    if match_regex(texts, r"^[a-z]{3}-(00|3[2-9]|[4-9]\d)$").any():
        # A spreadsheet saves Dec-11 as 11-Dec, and keeps only the years that cannot be days.
        texts = pc.replace_substring_regex(texts, r"^(\d)-([a-z]{3})$", r"0\1-\2")
        texts = pc.replace_substring_regex(texts, r"^(\d\d)-([a-z]{3})$", r"\2-\1")
    for pattern, replacement in _REWRITES:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    extended_dates = parse_dates(texts)
    day_first_values, month_first_values = (
        parsed.day_first_values.copy(),
        parsed.month_first_values.copy(),
    )
    day_first_values[indices], month_first_values[indices] = (
        extended_dates.day_first_values,
        extended_dates.month_first_values,
    )
    return ParsedDates(day_first_values, month_first_values, parsed.is_dotted)


def has_days_without_year(normalized: pa.Array) -> bool:
    """Return whether the numbers in texts such as Dec-25 span the days of a month."""
    month_texts = normalized.filter(pc.match_substring_regex(normalized, _MONTH_AND_SHORT_YEAR))
    numbers = to_numpy(pc.utf8_slice_codeunits(month_texts, -2).cast(pa.int64()))
    return len(numbers) > 0 and 1 <= numbers.min() <= 5 and 28 <= numbers.max() <= 31


def swap_day_and_month(days: FloatArray) -> FloatArray:
    """Return dates, as days since 1970, with day and month exchanged. NaN if a day exceeds 12."""
    integer_days = np.floor(days)
    months = integer_days.astype("int64").astype("M8[D]").astype("M8[M]")
    day = integer_days - months.astype("M8[D]").astype(float) + 1
    year, month = np.divmod(months.astype(float), 12)
    return _compute_epoch_days(1970 + year, day, month + 1) + (days - integer_days)


def parse_iso_dates(cells: Cells) -> FloatArray | None:
    """Return days since 1970, or None unless all non-empty `cells` are ISO dates (fast path)."""
    timestamps = try_cast_cells(cells, pa.timestamp("us"))
    if timestamps is None:
        return None
    seconds = to_numpy(timestamps.cast(pa.int64())) // 1_000_000
    return cast(FloatArray, seconds // 86_400 + seconds % 86_400 / 86_400)


def _parse_days(texts: pa.Array) -> FloatArray:
    """Return days since 1970 with shape (2, text_count): day first, then month first."""
    epoch_days = np.full((2, len(texts)), np.nan)
    unparsed_indices = np.flatnonzero(match_regex(texts, r"\d\d"))
    for pattern in (*_UNAMBIGUOUS_PATTERNS, *_AMBIGUOUS_PATTERNS):
        if not len(unparsed_indices):
            break
        parts = pc.extract_regex(texts.take(unparsed_indices), f"^{_WEEKDAY}{pattern}$")
        is_match = to_numpy(parts.is_valid())
        if not is_match.any():
            continue
        year, month, day = _extract_date_parts(parts.drop_null())
        month_first_parts = (day, month) if pattern in _AMBIGUOUS_PATTERNS else (month, day)
        epoch_days[:, unparsed_indices[is_match]] = (
            _compute_epoch_days(year, month, day),
            _compute_epoch_days(year, *month_first_parts),
        )
        unparsed_indices = unparsed_indices[~is_match]
    return epoch_days


def _parse_times(texts: pa.Array) -> FloatArray:
    """Return times as fractions of a day: 0 for an empty text, NaN for an invalid one."""
    groups = pc.extract_regex(texts, _TIME)
    hour, minute, second = (
        _extract_number(groups, group_name, 0) for group_name in ("hour", "minute", "second")
    )
    is_am, is_pm = (match_regex(groups.field("half").fill_null(""), meridiem) for meridiem in "ap")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    seconds = 3600 * hour + 60 * minute + second
    is_valid = to_numpy(groups.is_valid()) & (hour <= 24) & (minute < 60) & (second <= 60)
    return np.where(is_valid, seconds / 86_400, np.nan)


def _extract_date_parts(groups: pa.StructArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    year, month = _extract_number(groups, "year", 0), _extract_number(groups, "month", 0)
    year = np.where(year < 100, year + np.where(year <= _TWO_DIGIT_YEAR_PIVOT, 2000, 1900), year)
    if "name" in groups.type.names:
        name_indices = pc.index_in(groups.field("name"), pa.array(list(_MONTHS))).fill_null(-1)
        month = np.array([*_MONTHS.values(), 0.0])[to_numpy(name_indices)]
    return year, month, _extract_number(groups, "day", 1)


def _extract_number(groups: pa.StructArray, group_name: str, default: float) -> FloatArray:
    if group_name not in groups.type.names:
        return np.full(len(groups), default)
    texts = pc.if_else(pc.equal(groups.field(group_name), ""), None, groups.field(group_name))
    return to_numpy(texts.cast(pa.float64()).fill_null(default))


def _compute_epoch_days(year: FloatArray, month: FloatArray, day: FloatArray) -> FloatArray:
    months = (12 * (year - 1970) + month - 1).astype("int64").astype("M8[M]")
    month_start, next_month_start = (
        month_offsets.astype("M8[D]").astype(float) for month_offsets in (months, months + 1)
    )
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= next_month_start - month_start)
    return np.where(is_valid, month_start + day - 1, np.nan)
