"""The user's choices for the split, and the defaults that follow from the recipe."""

from dataclasses import dataclass, replace
from enum import StrEnum

from core.io.table import Table
from core.preprocessing.dependence import TIME_KINDS, Dependence, DependenceKind
from core.preprocessing.recipe import Recipe
from core.splitting.splitter import DEFAULT_TEST_FRACTION

_EXPLICIT_KINDS = (DependenceKind.IDENTIFIER, *TIME_KINDS)
"""These apply through `Recipe.group_column` and `Recipe.time_column`, which the user may clear."""


class SplitMethod(StrEnum):
    AUTOMATIC = "automatic"
    """Determined by the recipe's time column, group column or dependence; otherwise random."""
    RANDOM = "random"
    GROUP = "group"
    BLOCK = "block"
    """Blocks of rows that are adjacent in the file stay together."""
    TIME = "time"


def get_suitable_method(dependence: Dependence) -> SplitMethod:
    """Return the method that keeps rows with this `dependence` on one side of every split."""
    if dependence.kind in TIME_KINDS:
        return SplitMethod.TIME
    return (
        SplitMethod.BLOCK if dependence.kind is DependenceKind.ADJACENT_ROWS else SplitMethod.GROUP
    )


@dataclass(frozen=True)
class DataSplitConfig:
    """The parameters of the test split and of cross-validation."""

    method: SplitMethod = SplitMethod.AUTOMATIC
    column: str | None = None
    test_fraction: float = DEFAULT_TEST_FRACTION
    test_table: Table | None = None
    """An external test set, used instead of `test_fraction`."""
    fold_count: int | None = None
    """None means five folds, or one on a large table."""
    repeat_count: int = 1
    is_leave_one_out: bool = False
    seed: int = 0

    def resolve_method(self, recipe: Recipe) -> "DataSplitConfig":
        """Return this config with `SplitMethod.AUTOMATIC` resolved according to `recipe`."""
        if self.method is not SplitMethod.AUTOMATIC:
            return self
        if recipe.time_column:
            return replace(self, method=SplitMethod.TIME, column=recipe.time_column)
        if recipe.group_column:
            return replace(self, method=SplitMethod.GROUP, column=recipe.group_column)
        dependence = recipe.dependence
        if dependence and dependence.kind not in _EXPLICIT_KINDS:
            return replace(self, method=get_suitable_method(dependence), column=dependence.column)
        return replace(self, method=SplitMethod.RANDOM, column=None)

    def get_dependence_kind(self, recipe: Recipe) -> DependenceKind | None:
        """Return the kind of the recipe's dependence if this resolved config uses its column."""
        dependence = recipe.dependence
        return dependence.kind if dependence and dependence.column == self.column else None
