"""Keywords that label a summary row, in the languages of common spreadsheets."""

import re
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import IntArray
from core.io.raw_table import Cells, to_numpy


class Aggregate(Enum):
    """The statistic that a summary row holds."""

    SUM = auto()
    MEAN = auto()
    DEVIATION = auto()
    COUNT = auto()
    MEDIAN = auto()
    MINIMUM = auto()
    MAXIMUM = auto()

    @property
    def is_order_statistic(self) -> bool:
        """Whether the aggregate is one of the values, so that a data row can equal it."""
        return self in (Aggregate.MEDIAN, Aggregate.MINIMUM, Aggregate.MAXIMUM)


_KEYWORDS = {
    Aggregate.MEAN: (
        r"(?:grand )?averages?|avg\.?|means?|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia"
        "|gemiddelde?|medel|średnia|ortalama|среднее",
        "平均[值値数]?|均值|평균",
    ),
    Aggregate.DEVIATION: (r"sd|std\.?|st(?:d|andard)?\.? ?dev(?:iation)?\.?", "标准差"),
    Aggregate.COUNT: ("(?:grand )?count|anzahl", "计数"),
    Aggregate.MEDIAN: ("median[ae]?|médiane", "中位数"),
    Aggregate.MINIMUM: (r"min(?:imum)?\.?", "最小[值値]"),
    Aggregate.MAXIMUM: (r"max(?:imum)?\.?", "最大[值値]"),
    Aggregate.SUM: (
        "(?:grand |sub-? ?|sous-)?total(?:s|e|i|es|t)?|total (?:général|general|geral)|totaux|sums?"
        "|overall|all|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt|(?:gesamt|teil)?ergebnis|somme"
        "|ensemble|suma|soma|somma|summa|(?:sub|eind)?totaal|i alt|yhteensä|razem|ogółem|celkem"
        "|összesen|(?:genel |ara )?toplam|jumlah|tổng(?: cộng)?|итого?|всего|сумма|σύνολο",
        r"[合总總小共累][\s　]*[计計]|汇总|彙總|匯總|总和|總和|总数|求和"
        "|総計|集計|합계|소계|총계|รวม",
    ),
}
"""Per aggregate, a pattern for scripts with spaces between words and one for scripts without."""


def _make_pattern(spaced_keywords: str, unspaced_keywords: str) -> str:
    """Return a pattern, valid in `re` and RE2, for a label at either end of a cell."""
    return (
        rf"(?i)^[\s*(]*(?:(?:{spaced_keywords})(?:$|[\s:：*()=-])|{unspaced_keywords})"
        rf"|(?:[\s(-](?:{spaced_keywords})|{unspaced_keywords})[\s:：*)]*$"
    )


_LABELS = {key: re.compile(_make_pattern(*keywords)) for key, keywords in _KEYWORDS.items()}
_SPACED_KEYWORDS, _UNSPACED_KEYWORDS = map("|".join, zip(*_KEYWORDS.values(), strict=True))
_LABEL = re.compile(_make_pattern(_SPACED_KEYWORDS, _UNSPACED_KEYWORDS))
_KEYWORD = re.compile(f"(?i){_SPACED_KEYWORDS}|{_UNSPACED_KEYWORDS}")


def get_aggregate(text: str) -> Aggregate | None:
    """Return the aggregate that a label such as "East Total" names, or None."""
    if not _LABEL.search(text):
        return None
    # The last word decides, so that "SD Total" is the sum for a group called SD.
    matches = {key: list(pattern.finditer(text)) for key, pattern in _LABELS.items()}
    return max(matches, key=lambda key: matches[key][-1].end() if matches[key] else -1)


def is_bare_label(text: str, group_name: str = "") -> bool:
    """Return whether `text` is a label alone, or with nothing but `group_name`."""
    candidates = (text, text.replace(group_name, "", 1))
    return any(_KEYWORD.fullmatch(candidate.strip(" 　:：*()=-")) for candidate in candidates)


def find_labels(cells: Cells) -> IntArray:
    """Return the indices of the cells for which `get_aggregate` is not None."""
    indices, offset = [np.zeros(0, np.int64)], 0
    for chunk in getattr(cells, "chunks", [cells]):
        if _can_contain_label(chunk):
            is_label = to_numpy(pc.match_substring_regex(chunk, _LABEL.pattern))
            indices.append(np.flatnonzero(is_label) + offset)
        offset += len(chunk)
    return np.concatenate(indices)


def _can_contain_label(chunk: pa.Array) -> bool:
    """Search the concatenated cells, which is several times as fast as searching each."""
    cell_list = pa.ListArray.from_arrays(pa.array([0, len(chunk)], pa.int32()), chunk)
    return bool(
        pc.match_substring_regex(pc.binary_join(cell_list, " "), _KEYWORD.pattern)[0].as_py()
    )
