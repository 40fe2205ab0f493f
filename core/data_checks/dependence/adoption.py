"""Sets a recipe's group and time columns from the detected row dependence."""

from dataclasses import replace

from core.preprocessing.dependence import TIME_KINDS, Dependence, DependenceKind
from core.preprocessing.recipe import Recipe


def adopt_dependence(recipe: Recipe, detected: Dependence | None) -> Recipe:
    """Return `recipe` with `detected`, and with its group or time column if that is a new finding.

    A finding that the recipe already holds changes nothing, so a split that the user declined stays
    declined. A group or time column that the user chose is never replaced.
    """
    previous, recipe = recipe.dependence, replace(recipe, dependence=detected)
    if detected is None or (previous and _get_columns(previous) == _get_columns(detected)):
        return recipe
    previous_group, previous_time = _get_columns(previous) if previous else (None, None)
    group_column, time_column = _get_columns(detected)
    chosen_group = None if recipe.group_column == previous_group else recipe.group_column
    chosen_time = None if recipe.time_column == previous_time else recipe.time_column
    if chosen_group:
        return replace(recipe, time_column=chosen_time)
    return replace(recipe, group_column=group_column, time_column=chosen_time or time_column)


def _get_columns(dependence: Dependence) -> tuple[str | None, str | None]:
    """Return the `Recipe.group_column` and `Recipe.time_column` that `dependence` requires."""
    return (
        dependence.column if dependence.kind is DependenceKind.IDENTIFIER else None,
        dependence.column if dependence.kind in TIME_KINDS else None,
    )
