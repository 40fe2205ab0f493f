"""The user's preprocessing choices for a table, as data that can be applied to new data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from core.io.table import Table
from core.preprocessing.dataset_builder import DatasetBuilder
from core.preprocessing.dependence import Dependence


class ExclusionReason(StrEnum):
    """The reason why a column is excluded from the features."""

    MANUAL = "chosen"
    IDENTIFIER = "identifier"
    ROW_NUMBER = "row-number"
    FREE_TEXT = "free-text"
    CONSTANT = "constant"
    GROUP = "group"
    COPY = "copy"
    LEAK = "leak"
    RETYPED = "retyped"


class RecipeEdit:
    """A change to a recipe, such as the suggested fix of a finding."""

    def apply_to_recipe(self, recipe: "Recipe") -> "Recipe":
        """Return a copy of `recipe` with this edit applied."""
        raise NotImplementedError


@dataclass(frozen=True)
class CleaningStep(RecipeEdit):
    """One cleaning operation in `Recipe.steps`."""

    def apply_to_builder(self, builder: DatasetBuilder) -> str:
        """Modify `builder` in place, and return a translated description with a count."""
        raise NotImplementedError

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def rename_columns(self, names: Mapping[str, str]) -> "CleaningStep":
        """Return this step with its columns renamed by `names`, which maps old to new names."""
        return self

    def replaces_step(self, previous: "CleaningStep") -> bool:
        """Return whether adding this step removes `previous` from the recipe.

        By default a step replaces one of the same type for the same columns.
        """
        return type(previous) is type(self) and previous.columns == self.columns

    def apply_to_recipe(self, recipe: "Recipe") -> "Recipe":
        """Return `recipe` with this step appended, and without the steps that it replaces."""
        retained_steps = (step for step in recipe.steps if not self.replaces_step(step))
        return replace(recipe, steps=(*retained_steps, self))


@dataclass(frozen=True)
class ColumnStep(CleaningStep):
    """A cleaning step that applies to one column."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def rename_columns(self, names: Mapping[str, str]) -> CleaningStep:
        return replace(self, column=names.get(self.column, self.column))


@dataclass(frozen=True)
class Recipe:
    """The target, column roles and cleaning steps that define a dataset."""

    target_name: str
    positive_label: str | None = None
    """The positive class. None selects the least frequent class that has enough rows."""
    excluded_columns: Mapping[str, str] = field(default_factory=dict)
    """The `ExclusionReason` of each column that is excluded from the features."""
    group_column: str | None = None
    """A repeating identifier. By default, rows that share it stay on one side of every split."""
    time_column: str | None = None
    """The column that orders a split by time, which holds out the latest rows."""
    forced_columns: tuple[str, ...] = ()
    """The columns that are used even if the data checks would exclude them."""
    known_before_target: Mapping[str, bool] = field(default_factory=dict)
    """For each leakage candidate, whether the user confirmed it is known before the target."""
    steps: tuple[CleaningStep, ...] = ()
    target_alias: str | None = None
    """The display name of the target, if it differs from the column name."""
    dependence: Dependence | None = None
    """The row dependence that the data checks detected, whether or not the split follows it."""

    def apply_steps(self, table: Table) -> DatasetBuilder:
        """Return a `DatasetBuilder` for `table` with `steps` applied in order."""
        builder = DatasetBuilder(
            table, self.target_name, self.positive_label, self.excluded_columns
        )
        builder.step_descriptions = tuple(step.apply_to_builder(builder) for step in self.steps)
        return builder

    def rename_columns(self, names: Mapping[str, str]) -> "Recipe":
        """Return this recipe with its columns renamed by `names`, which maps old to new names."""

        def map_name(name: str) -> str:
            return names.get(name, name)

        dependence = self.dependence
        if dependence and dependence.column:
            dependence = replace(dependence, column=map_name(dependence.column))
        return replace(
            self,
            dependence=dependence,
            target_name=map_name(self.target_name),
            excluded_columns={
                map_name(name): reason for name, reason in self.excluded_columns.items()
            },
            group_column=self.group_column and map_name(self.group_column),
            time_column=self.time_column and map_name(self.time_column),
            forced_columns=tuple(map(map_name, self.forced_columns)),
            known_before_target={
                map_name(name): is_known_before
                for name, is_known_before in self.known_before_target.items()
            },
            steps=tuple(step.rename_columns(names) for step in self.steps),
        )
