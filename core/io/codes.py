"""Detection of code columns, whose digits are identifiers and not measurements."""

import re

import numpy as np
import pyarrow.compute as pc

from core.io.number_parser import match_regex
from core.io.raw_table import to_numpy
from core.io.unique_values import UniqueValues

_CODE_SYSTEM_NAME = re.compile(
    r"(^| )(zip ?(code|\d)?|post ?code|postal( code)?|code postal|c[oó]digo postal|plz|postleitzahl"
    r"|pin ?code|fips|naics|(icd|cpt|drg) ?\d*( ?cm)?( code)?( \d+)?)$"
    r"|^(diag|dx|diagnosis) ?(code|\d+)$|邮编|邮政编码"
)
_CODE_NAME = re.compile(r"(?<!of) code$|^code$|编码$|代码$")
_AGGREGATE_NAME = re.compile(
    r"(^| )(n|num|count|frac|share|pct|percent|rate|mean|median|avg|income|pop\w*|per|by|in|to|at"
    r"|from|since|until|with|has|same) "
)
"""A statistic of a code's area, such as `median_income_zip`, is a measurement."""
_DIAGNOSIS_NAME = re.compile(r"icd|diag|dx")
_DIGITS = r"^\d+(\.\d\d?)?$"
_ICD_9_SUPPLEMENT = r"^(v\d\d|e[089]\d\d)\.?\d{0,2}$"
_MIN_ALPHANUMERIC_FRACTION = 0.01
_MASKED = r"^\d{1,8}(xx+|\*\*+|##+)$|^\d{4}[x*]$"
_ALPHANUMERIC = r"^[a-z]{1,2}\d+(\.\d+)?$|^\d{5}-\d{4}$"


def is_code_name(name: str) -> bool:
    """Return whether the column `name` indicates codes, provided that the cells are all digits."""
    return _matches_name(_CODE_SYSTEM_NAME, name) or _matches_name(_CODE_NAME, name)


def has_code_characters(unique_values: UniqueValues) -> bool:
    """Return whether at least half of the unique values could be codes (a fast pre-check)."""
    pattern = f"{_DIGITS}|{_MASKED}|{_ALPHANUMERIC}"
    return bool(2 * match_regex(unique_values.normalized, pattern).sum() >= len(unique_values))


def is_classification_code(name: str, unique_values: UniqueValues) -> bool:
    """Return whether the column holds codes of a classification, such as postal or ICD codes."""
    texts, present_count = (
        unique_values.normalized,
        unique_values.count_rows(unique_values.is_present),
    )
    is_digits, is_masked = match_regex(texts, _DIGITS), match_regex(texts, _MASKED)
    is_alphanumeric = match_regex(texts, _ALPHANUMERIC)
    if unique_values.count_rows(is_digits | is_masked | is_alphanumeric) < 0.9 * present_count:
        return False
    has_decimals = match_regex(texts, r"\.\d*[1-9]").any()
    if _is_code_system_name(name) and (not has_decimals or _matches_name(_DIAGNOSIS_NAME, name)):
        return True
    if unique_values.count_rows(is_masked) >= 0.5 * present_count:
        return True
    if np.count_nonzero(unique_values.is_present) >= 0.99 * present_count:
        return False  # A serial number, such as S118046 among 901940, identifies its row.
    if unique_values.count_rows(is_digits & match_regex(texts, r"^\d{3}")) < 0.5 * present_count:
        return False
    # Accept V57 and E849 among 428 and 250.83. A rare O5 or H7.9 is a malformed measurement.
    is_frequent = (
        unique_values.count_rows(is_alphanumeric) >= _MIN_ALPHANUMERIC_FRACTION * present_count
    )
    has_other_codes = is_frequent and not has_decimals and is_alphanumeric.sum() >= 3
    return bool(
        has_other_codes or unique_values.count_rows(match_regex(texts, _ICD_9_SUPPLEMENT)) >= 2
    )


def is_digit_code(name: str, unique_values: UniqueValues) -> bool:
    """Return whether `name` indicates codes, or parsing would lose leading zeros or precision."""
    is_digits = match_regex(unique_values.raw_values, r"^\d+$")
    lengths = to_numpy(pc.binary_length(unique_values.raw_values))
    if (unique_values.numbers.is_parsed & ~is_digits).any():
        return False
    if (is_digits & (lengths > 15)).any() or (
        is_code_name(name) and np.count_nonzero(is_digits) > 2
    ):
        return True
    is_zero_padded = match_regex(unique_values.raw_values, r"^0\d+$")
    if not is_zero_padded.any():
        return False
    # One 07 among thousands of ages is a typing error.
    same_length_count = unique_values.count_rows(
        is_digits & (lengths == lengths[is_zero_padded][0]) & (lengths > 2)
    )
    row_count = unique_values.count_rows(is_digits)
    return (
        unique_values.count_rows(is_zero_padded) >= 0.02 * row_count
        or same_length_count >= 0.9 * row_count
    )


def has_significant_decimals(name: str, unique_values: UniqueValues) -> bool:
    """Return whether codes such as 250.1 and 250.10 must stay distinct."""
    return _is_code_system_name(name) and bool(
        match_regex(unique_values.raw_values, r"\.\d*[1-9]").any()
    )


def _is_code_system_name(name: str) -> bool:
    return _matches_name(_CODE_SYSTEM_NAME, name)


def _matches_name(pattern: re.Pattern[str], name: str) -> bool:
    normalized_name = re.sub(r"[\s_.\-]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
    return bool(pattern.search(normalized_name)) and not _AGGREGATE_NAME.search(normalized_name)
