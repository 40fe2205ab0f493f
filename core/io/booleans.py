"""Tokens for true and false, as category keys, and detection of boolean columns."""

from collections.abc import Collection

TRUE_TOKENS = (
    *("yes", "y", "true", "t", "1", "1.0", "1,0", "1.00", "是", "✓", "✔", "√"),
    *("ja", "wahr", "oui", "vrai", "sí", "si", "sì", "sim", "verdadero", "vero", "verdadeiro"),
)
FALSE_TOKENS = (
    *("no", "n", "false", "f", "0", "0.0", "0,0", "0.00", "否"),
    *("nein", "falsch", "non", "faux", "não", "nee", "falso"),
)
CHECKBOX_TOKENS = ("x", "×")
"""True if the other cells are empty, but false in a column that also has check marks."""
_ABBREVIATION_GROUPS = ({"y", "n", "yes", "no"}, {"t", "f", "true", "false"})
_MAX_OTHER_CATEGORIES = 2
_MIN_UNCHECKED_FRACTION = 0.25


def is_boolean_category(keys: Collection[str]) -> bool:
    """Return whether the unique category `keys` are boolean tokens, plus at most two others."""
    boolean_keys = {key for key in keys if key in TRUE_TOKENS or key in FALSE_TOKENS}
    other_keys = set(keys) - boolean_keys
    if not boolean_keys or len(other_keys) > _MAX_OTHER_CATEGORIES:
        return False
    if other_keys and (len(boolean_keys) < 2 or any(map(str.isdigit, "".join(other_keys)))):
        return False
    if not other_keys and len(boolean_keys) <= 2 and _has_both_values(boolean_keys):
        return True
    # F is not false in {F, M}, nor N in {N, T, F}: a letter needs another token of its group.
    return all(
        len(boolean_keys & group) != 1
        or len((boolean_keys & group).pop()) > 1
        or boolean_keys <= group
        for group in _ABBREVIATION_GROUPS
    )


def is_checkbox_category(keys: Collection[str], missing_fraction: float) -> bool:
    """Return whether all category `keys` mean "checked" and enough other cells are missing."""
    if not keys or not set(keys) <= {*TRUE_TOKENS, *CHECKBOX_TOKENS} or {"x", "y"} == set(keys):
        return False
    return missing_fraction > (0 if len(keys) == 1 else _MIN_UNCHECKED_FRACTION)


def _has_both_values(boolean_keys: set[str]) -> bool:
    return not (boolean_keys.isdisjoint(TRUE_TOKENS) or boolean_keys.isdisjoint(FALSE_TOKENS))
