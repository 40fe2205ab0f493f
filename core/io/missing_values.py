"""Tokens that denote a missing value."""

import re
from collections.abc import Sequence

_FORMAT_1_MISSING_TOKENS = frozenset(
    {
        *("", "?", "??", ".", "..", "...", "…", "-", "--", "---", "–", "—", "\\n", "null"),
        *("na", "n/a", "n.a.", "n.a", "nan", "nat", "<na>", "<null>", "(null)", "(blank)"),
        *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"),
        *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#n/d", "#¡valor!", "#¡div/0!"),
    }
)
MISSING_TOKENS = _FORMAT_1_MISSING_TOKENS | {
    "(跳过)",
    "(空)",
    "(skip)",
    "(skipped)",
    "(empty)",
    "(missing)",
}
NUMERIC_MISSING_TOKENS = MISSING_TOKENS | {
    *("none", "nil", "missing", "unknown", "blank", "empty", "not available", "not applicable"),
    *("no data", "nd", "n/d", "n.d.", "k.a.", "tbd", "*", "/", "_", "无", "未知", "缺失", "空"),
    *("skip", "skipped", "refused", "declined", "no answer", "no response", "not answered"),
    *("not asked", "not recorded", "not stated", "don't know", "prefer not to say"),
    *("跳过", "未填", "未填写", "未作答", "拒答", "不详", "不知道", "不适用"),
}
"""Missing in number and date columns. The added tokens, such as None, are valid categories."""

_BINARY_CATEGORIES = {
    "yes",
    "no",
    "y",
    "n",
    "true",
    "false",
    "male",
    "female",
    "m",
    "f",
    "是",
    "否",
    "0",
    "1",
}
_COMPASS_POINT = re.compile(r"[NS]?[NS]?[EW]|[NS]|[EW][NS][EW]|(?i:calm|variable|vrb)")
_WORLD_REGIONS = {
    *("EU", "EUR", "EMEA", "APAC", "APJ", "LATAM", "MEA", "MENA", "ANZ", "ROW", "OCE", "OC"),
    *("EUW", "EUNE", "JP"),
}


def get_missing_tokens(has_extended_notation: bool) -> frozenset[str]:
    """Return the normalized tokens that are missing values in a category column by default."""
    return MISSING_TOKENS if has_extended_notation else _FORMAT_1_MISSING_TOKENS


def find_category_tokens(
    raw_values: Sequence[str], is_na_missing_elsewhere: bool
) -> tuple[str, ...]:
    """Return the missing tokens that are valid categories in a column with `raw_values`."""
    other_values = [value for value in raw_values if value.lower() not in MISSING_TOKENS]
    category_tokens = []
    is_closed_set = all(value.lower() in _BINARY_CATEGORIES for value in other_values) or all(
        map(_COMPASS_POINT.fullmatch, other_values)
    )
    if not is_closed_set:
        # NA can be North America (with EU and APAC), and Na sodium (with K and Mg).
        is_region = not _WORLD_REGIONS.isdisjoint(value.upper() for value in other_values)
        if (
            is_region
            or ("Na" in raw_values and "NA" not in raw_values)
            or not is_na_missing_elsewhere
        ):
            category_tokens.append("na")
    if "+" in other_values:
        category_tokens += ["-", "--"]
    if "Nan" in raw_values:
        category_tokens.append("nan")
    return tuple(category_tokens)
