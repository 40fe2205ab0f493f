"""The functions that a Python export may need. Each export gets a copy of those that it calls."""

from __future__ import annotations

import bisect
import datetime
import json
import math
import numbers
import re
import unicodedata
from typing import Any


def fold(text: object) -> str:
    """What is left of a name or an answer when letter case and spacing are ignored."""
    return " ".join(str(text).split()).lower()


def cell(row: dict, name: str) -> Any:
    """The value of a column. One that is missing is an error, not a blank."""
    if name in row:
        return row[name]
    for key in row:
        if fold(key) == fold(name):
            return row[key]
    raise KeyError(name)


def parse_text(row: dict, name: str, parser: tuple) -> str:
    """Return a cell as standard text, which is empty for a blank.

    `parser` holds the rules that normalize the text, the pattern that it must then match, and the
    rules that convert it. Text that does not match is a ValueError, and never a blank.
    """
    value = cell(row, name)
    normalize, pattern, convert = parser
    text = "" if value is None else unicodedata.normalize("NFKC", str(value))
    for old, new in normalize:
        text = re.sub(old, new, text)
    if text and not re.match(pattern, text):
        raise ValueError(f"column {name!r}: {value!r} cannot be read with certainty")
    for old, new in convert if text else ():
        text = re.sub(old, new, text)
    return text


def number(row: dict, name: str, parser: tuple, blanks: tuple = (), percent: bool = False) -> float:
    """NaN for a blank, so that every comparison with it is false."""
    value = cell(row, name)
    if isinstance(value, numbers.Number) and not isinstance(value, bool):
        value = float(value)
        if percent and 0 < abs(value) <= 1:
            raise ValueError(f"column {name!r}: write {value!r} as text with a percent sign")
    elif not percent and re.fullmatch(r"-?\d+(\.\d\d?|\.\d{4,})?", str(value)):
        value = float(value)  # Only three decimals could be a thousand instead.
    else:
        value = float(parse_text(row, name, parser) or "nan")
    return value if abs(value) <= 1e100 and value not in blanks else math.nan


def parse_duration(row: dict, name: str, parser: tuple, unit: int, blanks: tuple = ()) -> float:
    """Return a duration or a time of day in units of `unit` seconds, or NaN for a blank."""
    if not (text := parse_text(row, name, parser)):
        return math.nan
    day_count, halves, hours, minutes, seconds, fraction, *two_parts = map(float, text.split())
    total = 43_200 * halves + 3600 * hours + 60 * minutes + seconds + fraction
    total += (60 * two_parts[0] + two_parts[1] + two_parts[2]) * unit / 60
    value = (total + 86_400 * day_count) / unit
    return math.nan if value in blanks else value


def answer(
    row: dict,
    name: str,
    spellings: dict,
    codes: dict | None = None,
    numeral: str = "",
    ambiguous: tuple = (),
    exact: bool = False,
    rejects_nan: bool = False,
) -> Any:
    """The model's own spelling of an answer. None for a blank, or for one that it does not know.

    `codes` has the answers by value, for a number and for text that matches `numeral`. A cell
    whose text or value is in `ambiguous` is a ValueError. With `exact`, letter case matters.
    """
    value = cell(row, name)
    if value is None:
        return None
    if not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"):
        if rejects_nan:
            raise ValueError(f"column {name!r}: NaN may be an answer such as NA; a blank is None")
        return None
    key: Any = " ".join(str(value).split())
    if not exact:
        key = re.sub(r"(.)[.\u3002]$", r"\1", fold(unicodedata.normalize("NFKC", key)))
    is_rounded = isinstance(value, float) and abs(value) >= 1e15
    if isinstance(value, numbers.Number) and not isinstance(value, bool):
        code = int(value) if value % 1 == 0 else float(value)
        key = code if code in (codes or ()) or code in ambiguous else str(code)
    elif numeral and key not in spellings and re.fullmatch(numeral, key):
        key = float(key.replace(",", ".")) if len(key) <= 15 else int(re.split("[.,]", key)[0])
    elif numeral and key not in spellings and re.search(r"\d", key):
        ambiguous = (key,)
    if is_rounded or key in ambiguous or (exact and isinstance(value, bool)):
        raise ValueError(f"column {name!r}: {value!r} cannot be read with certainty")
    return spellings.get(key) if isinstance(key, str) else (codes or {}).get(key)


def days(row: dict, name: str, parser: tuple) -> float:
    """A date as whole days since 1970, or NaN for a blank. It counts as written, in any zone."""
    if not (text := parse_text(row, name, parser)):
        return math.nan
    return (datetime.date.fromisoformat(text) - datetime.date(1970, 1, 1)).days


def date_of(since_1970: float) -> datetime.date:
    return datetime.date(1970, 1, 1) + datetime.timedelta(math.floor(since_1970))


def year(since_1970: float) -> float:
    return math.nan if math.isnan(since_1970) else date_of(since_1970).year


def month(since_1970: float, names: tuple) -> Any:
    return None if math.isnan(since_1970) else names[date_of(since_1970).month - 1]


def weekday(since_1970: float, names: tuple) -> Any:
    return None if math.isnan(since_1970) else names[date_of(since_1970).weekday()]


def days_between(start: float, end: float) -> float:
    return math.nan if math.isnan(start + end) else math.floor(end) - math.floor(start)


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def read_lines(lines: str) -> list:
    return [json.loads(line) for line in lines.strip().split("\n")]


def add_trees(row: dict, terms: list, trees: list, start: list, scale: float) -> list:
    """Each tree is the first score that it adds to, and its nodes. A leaf is [what it adds].

    Any other node is [term, cut, child, child for a blank]: a term up to the cut goes to the child,
    and a greater one to the node after it. A term is a column, with a number for each answer.
    """
    values = [
        row[name] if table is None else table.get(row[name], math.nan) for name, table in terms
    ]
    sums = [0.0] * len(start)
    for first, nodes in trees:
        node = nodes[0]
        while len(node) > 1:
            term, cut, child, blank = node
            value = values[term]
            node = nodes[child if value <= cut else child + 1 if value > cut else blank]
        for place, added in enumerate(node[0], first):
            sums[place] += added
    return [start[place] + scale * total for place, total in enumerate(sums)]


def points(
    value: float,
    per_unit: list,
    over: float,
    blank: list,
    low: float = -math.inf,
    high: float = math.inf,
) -> list:
    """What a number adds to each score."""
    if math.isnan(value):
        return blank
    units = min(max(value, low), high) - over
    return [each * units for each in per_unit]


def add_up(*lines: list) -> list:
    return [math.fsum(line[place] for line in lines) for place in range(len(lines[0]))]


def layer(values: list, weights: list, bias: list) -> list:
    """A weighted sum of the values for each row of weights."""
    return [
        bias[unit] + sum(value * row[place] for place, value in enumerate(values))
        for unit, row in enumerate(weights)
    ]


def above_zero(values: list) -> list:
    return [max(value, 0.0) for value in values]


def standardised(row: dict, terms: list) -> list:
    """Each term is a column, perhaps as a number for each answer or as a flag for a blank."""
    values = []
    for name, table, flags_blank, fill, low, high, centre, scale in terms:
        value = row[name] if table is None else table.get(row[name], math.nan)
        if flags_blank:
            value = float(math.isnan(value))
        values.append(
            ((fill if math.isnan(value) else min(max(value, low), high)) - centre) / scale
        )
    return values


def nearness(values: list, vectors: list, gamma: float) -> list:
    """How near the row is to each support vector."""
    return [math.exp(-gamma * math.dist(values, vector) ** 2) for vector in vectors]


def logistic(score: float) -> float:
    return 1 / (1 + math.exp(-max(score, -700)))


def softmax(scores: list) -> list:
    highest = max(scores)
    return shares([math.exp(score - highest) for score in scores])


def shares(weights: list) -> list:
    """The weights, scaled to add up to 1."""
    whole = sum(weights)
    return [each / whole if whole else 1 / len(weights) for each in weights]


def both(second: float) -> list:
    """The chances of two classes, from that of the second."""
    return [1 - second, second]


def interpolate(score: float, scores: list, chances: list) -> float:
    """Straight lines between the points, and level beyond them."""
    after = bisect.bisect_right(scores, score)
    if after in (0, len(scores)):
        return chances[min(after, len(scores) - 1)]
    slope = (chances[after] - chances[after - 1]) / (scores[after] - scores[after - 1])
    return slope * (score - scores[after - 1]) + chances[after - 1]


def weighted_mean(*parts: tuple) -> list:
    """Each part is a weight and a chance for each class."""
    return add_up(*([weight * chance for chance in chances] for weight, chances in parts))
