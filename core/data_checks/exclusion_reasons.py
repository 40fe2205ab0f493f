"""User-visible text for the reasons why columns are excluded."""

from core.i18n import _
from core.preprocessing.recipe import ExclusionReason, Recipe


def format_exclusion_reason(reason: str) -> str:
    """Return the translated text for `reason`, which is an `ExclusionReason` value."""
    return {
        ExclusionReason.MANUAL: _("Your choice"),
        ExclusionReason.IDENTIFIER: _("An identifier"),
        ExclusionReason.ROW_NUMBER: _("A row number"),
        ExclusionReason.FREE_TEXT: _("Free text"),
        ExclusionReason.CONSTANT: _("The same in every row"),
        ExclusionReason.GROUP: _("An identifier that repeats"),
        ExclusionReason.COPY: _("A copy of the outcome"),
        ExclusionReason.LEAK: _("May give the outcome away"),
        ExclusionReason.RETYPED: _("Left out before its kind changed"),
    }[ExclusionReason(reason)]


def format_exclusion_reasons(recipe: Recipe) -> dict[str, str]:
    """Return the translated reason for each excluded column of `recipe`, by column name."""
    return {
        name: _("Not known before the outcome")
        if recipe.known_before_target.get(name) is False
        else format_exclusion_reason(reason)
        for name, reason in recipe.excluded_columns.items()
    }
