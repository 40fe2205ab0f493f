"""Changes to a recipe other than a new cleaning step."""

from dataclasses import dataclass, replace

from core.preprocessing.recipe import CleaningStep, ExclusionReason, Recipe, RecipeEdit


@dataclass(frozen=True)
class ExcludeColumn(RecipeEdit):
    """Excludes `column` from the features, with the reason `ExclusionReason.MANUAL`."""

    column: str

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        return replace(
            recipe,
            excluded_columns={**recipe.excluded_columns, self.column: ExclusionReason.MANUAL},
            forced_columns=tuple(name for name in recipe.forced_columns if name != self.column),
        )


@dataclass(frozen=True)
class IncludeColumn(RecipeEdit):
    """Removes the exclusion of `column`, overriding the data checks if they excluded it."""

    column: str

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        if recipe.excluded_columns.get(self.column) in (ExclusionReason.LEAK, ExclusionReason.COPY):
            return SetKnownBeforeTarget(self.column, True).apply_to_recipe(recipe)
        is_override = recipe.excluded_columns.get(self.column) not in (None, ExclusionReason.MANUAL)
        forced_columns = (
            (*recipe.forced_columns, self.column) if is_override else recipe.forced_columns
        )
        return replace(
            recipe,
            excluded_columns=_remove_exclusion(recipe, self.column),
            forced_columns=forced_columns,
        )


@dataclass(frozen=True)
class SetKnownBeforeTarget(RecipeEdit):
    """Records whether `column` is known before the target, and excludes it as a leak if not."""

    column: str
    is_known_before: bool

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        exclusions = _remove_exclusion(recipe, self.column)
        return replace(
            recipe,
            excluded_columns=exclusions
            if self.is_known_before
            else {**exclusions, self.column: ExclusionReason.LEAK},
            forced_columns=tuple(name for name in recipe.forced_columns if name != self.column),
            known_before_target={**recipe.known_before_target, self.column: self.is_known_before},
        )


@dataclass(frozen=True)
class ClearGroupColumn(RecipeEdit):
    """Clears the group column and includes `column`, which was misdetected as an identifier."""

    column: str

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        return replace(IncludeColumn(self.column).apply_to_recipe(recipe), group_column=None)


@dataclass(frozen=True)
class SetTimeColumn(RecipeEdit):
    """Sets the column that orders a split by time. None clears it."""

    column: str | None

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        return replace(recipe, time_column=self.column)


@dataclass(frozen=True)
class RemoveStep(RecipeEdit):
    """Removes every step equal to `step`."""

    step: CleaningStep

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        return replace(recipe, steps=tuple(step for step in recipe.steps if step != self.step))


@dataclass(frozen=True)
class SetTargetAlias(RecipeEdit):
    """Sets the display name of the target. An empty `name` or the column name clears it."""

    name: str

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        return replace(
            recipe, target_alias=None if self.name in ("", recipe.target_name) else self.name
        )


@dataclass(frozen=True)
class CompositeEdit(RecipeEdit):
    """Several edits that are undone as one."""

    edits: tuple[RecipeEdit, ...]

    def apply_to_recipe(self, recipe: Recipe) -> Recipe:
        for edit in self.edits:
            recipe = edit.apply_to_recipe(recipe)
        return recipe


def _remove_exclusion(recipe: Recipe, column: str) -> dict[str, str]:
    return {name: reason for name, reason in recipe.excluded_columns.items() if name != column}
