"""The immutable state of a session, which the GUI displays and a project file stores."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from core.caching import cached_property
from core.errors import UserError
from core.evaluation.decision_rule import DecisionPolicy, DecisionRule, StoredDecisionRule
from core.evaluation.goals import GoalStatus, evaluate_goal
from core.evaluation.predictions import PredictionSet
from core.evaluation.task import Task
from core.evaluation.task_registry import get_task
from core.i18n import _
from core.io.table import Table
from core.models.model import Model
from core.preprocessing.dataset import Dataset
from core.preprocessing.recipe import Recipe
from core.progress import NULL_PROGRESS, Progress
from core.project.run_history import (
    RunHistoryEntry,
    TestSetAccess,
    get_timestamp,
    make_history_entry,
)
from core.splitting.external_test_set import prepare_and_split
from core.splitting.split import Split
from core.splitting.split_config import DataSplitConfig
from core.training.config import Objective, TrainingConfig
from core.training.refit import refit_on_all_rows
from core.training.results import ModelResult, TrainingRun
from core.training.trainer import train_models


@dataclass(frozen=True, eq=False)
class Project:
    """The user's configuration, the current training run, and the run history."""

    # The current configuration. It may have changed since `run` was trained.
    table: Table | None = None
    recipe: Recipe | None = None
    split_config: DataSplitConfig = field(default_factory=DataSplitConfig)
    training_config: TrainingConfig = field(default_factory=TrainingConfig)

    run: TrainingRun | None = None
    training_table: Table | None = None
    """The table as it was when `run` was trained."""
    run_index: int = -1
    """The index of `run` in `history`."""
    selected_name: str | None = None
    """The name of the selected result. None selects the recommended one."""
    policy: DecisionPolicy = field(default_factory=DecisionPolicy)
    is_test_selected: bool = False
    """Whether the user has switched the results to the test set."""

    # Undo must preserve these two fields, because opening a test set is irreversible.
    history: tuple[RunHistoryEntry, ...] = ()
    test_accesses: tuple[TestSetAccess, ...] = ()

    def prepare_data(self) -> tuple[Dataset, Split]:
        """Return the dataset and its split. Raise `UserError` without a table or a recipe."""
        if self.table is None or self.recipe is None:
            raise UserError(_("Open a table and choose its outcome first."))
        return prepare_and_split(self.table, self.recipe, self.split_config, get_task)

    # The configuration setters return `self` for an equal value, so that no undo step is added.

    def with_table(self, table: Table, recipe: Recipe | None) -> "Project":
        """Return the project with `table` and the `recipe` that was adapted to it."""
        return (self if table == self.table else replace(self, table=table)).with_recipe(recipe)

    def with_recipe(self, recipe: Recipe | None) -> "Project":
        """Return the project with `recipe`."""
        return self if recipe == self.recipe else replace(self, recipe=recipe)

    def with_split_config(self, split_config: DataSplitConfig) -> "Project":
        """Return the project with `split_config`."""
        return (
            self if split_config == self.split_config else replace(self, split_config=split_config)
        )

    def with_training_config(self, training_config: TrainingConfig) -> "Project":
        """Return the project with `training_config`."""
        return (
            self
            if training_config == self.training_config
            else replace(self, training_config=training_config)
        )

    def with_policy(self, policy: DecisionPolicy) -> "Project":
        """Return the project with the decision `policy`."""
        return self if policy == self.policy else replace(self, policy=policy)

    def with_new_target(self, recipe: Recipe) -> "Project":
        """Return the project with a `recipe` for another target column.

        `policy` is reset, because its costs and threshold refer to the previous target.
        """
        policy = self.policy if self.recipe is None else DecisionPolicy()
        return self.with_recipe(recipe).with_policy(policy)

    def with_positive_class(self, class_name: str) -> "Project":
        """Set the recipe's positive class to `class_name`, and clear the override in `policy`."""
        assert self.recipe is not None
        project = self.with_recipe(replace(self.recipe, positive_label=class_name))
        return project.with_policy(replace(self.policy, positive_label=None))

    def with_objective(self, objective: Objective) -> "Project":
        """Set the objective `goal`, with its default ranking metric and threshold strategy."""
        project = self.with_training_config(
            replace(self.training_config, objective=objective, metric_override=None)
        )
        return project.with_policy(replace(self.policy, strategy=objective.threshold_strategy))

    def with_history_from(self, other: "Project") -> "Project":
        """Copy `history` and `test_accesses` from `other`, because undo must not revert them."""
        if self.history is other.history and self.test_accesses is other.test_accesses:
            return self
        return replace(self, history=other.history, test_accesses=other.test_accesses)

    def with_results_from(self, other: "Project") -> "Project":
        """Copy the run and the selected result that a background job computed in `other`."""
        return replace(self, run=other.run, selected_name=other.selected_name)

    def with_test_accesses_from(self, other: "Project") -> "Project":
        """Copy `test_accesses` from `other`, and select the test set."""
        return replace(self, test_accesses=other.test_accesses, is_test_selected=True)

    def train_models(self, progress: Progress = NULL_PROGRESS) -> "Project":
        """Train with the current configuration, and return the project with the new run."""
        return self.with_run(train_models(*self.prepare_data(), self.training_config, progress))

    def with_run(self, run: TrainingRun, snapshot: "Project | None" = None) -> "Project":
        """Return the project with `run`, complete or partial, and a history entry for it.

        `snapshot` is the project at the start of training, if it may have changed since.
        """
        snapshot = snapshot or self
        assert snapshot.table is not None
        results = tuple(
            replace(result, is_after_test=bool(self.test_accesses)) for result in run.results
        )
        return replace(
            self,
            run=replace(run, results=results),
            training_table=snapshot.table,
            run_index=len(self.history),
            selected_name=None,
            is_test_selected=False,
            history=(
                *self.history,
                make_history_entry(run, snapshot.table, snapshot.split_config, snapshot.policy),
            ),
        )

    def with_note(self, run_index: int, note: str) -> "Project":
        """Return the project with `note` set on the history entry at `run_index`."""
        history = list(self.history)
        history[run_index] = replace(history[run_index], note=note)
        return replace(self, history=tuple(history))

    def restore_run_config(self, run_index: int) -> "Project":
        """Restore the configuration of the history entry at `run_index`.

        Training on the same table then reproduces that run.
        """
        entry = self.history[run_index]
        restored = replace(self, recipe=entry.recipe, policy=entry.policy)
        return replace(
            restored, split_config=entry.split_config, training_config=entry.training_config
        )

    @property
    def is_stale(self) -> bool:
        """Whether the table or the configuration differs from the one that produced `run`."""
        if self.run is None:
            return False
        entry = self.history[self.run_index]
        run_inputs = (self.training_table, entry.recipe, entry.split_config, entry.training_config)
        training_config = self.training_config.restrict_to_task(self.task)
        return run_inputs != (self.table, self.recipe, self.split_config, training_config)

    @property
    def source_tables(self) -> list[Table]:
        """The training and test tables of both the current configuration and `run`."""
        tables = [self.table, self.training_table, self.split_config.test_table]
        if self.run is not None:
            tables.append(self.run.split.config.test_table)
        return [table for table in tables if table is not None]

    @property
    def required_run(self) -> TrainingRun:
        """`run`. Raises `UserError` if it is None."""
        if self.run is None:
            raise UserError(_("This project has no trained model yet."))
        return self.run

    @property
    def dataset(self) -> Dataset:
        """The dataset of `run`."""
        return self.required_run.dataset

    @property
    def task(self) -> Task:
        """The task of `run`, which may differ from that of the current `recipe`."""
        return get_task(self.dataset.target_encoding)

    @property
    def result(self) -> ModelResult:
        """The selected result, or the recommended one if `selected_name` matches none."""
        return (
            self.required_run.find_result(self.selected_name)
            or self.required_run[self.required_run.recommended_name]
        )

    def select_model(self, name: str | None) -> "Project":
        """Return the project with the result `name` selected. None keeps the selection.

        An unknown `name` raises a `UserError` that lists the available names.
        """
        selected_name = self.selected_name if name is None else self.required_run[name].name
        return (
            self
            if selected_name == self.selected_name
            else replace(self, selected_name=selected_name)
        )

    def with_result(self, result: ModelResult) -> "Project":
        """Add `result` to the run, replacing any result of the same name, and select it."""
        run = self.required_run.with_result(replace(result, is_after_test=bool(self.test_accesses)))
        return replace(self, run=run, selected_name=result.name)

    def with_edited_tree(self, model: Model) -> "Project":
        """Add a result for the manually edited tree `model`, and select it."""
        return self.with_result(self.required_run.make_edited_result(model))

    @cached_property
    def decision_rule(self) -> DecisionRule:
        """The decision rule of the selected result."""
        return self.get_decision_rule(self.result)

    def get_decision_rule(self, result: ModelResult) -> DecisionRule:
        """Return the stored rule of `result` if it matches `policy`, or else compute the rule."""
        stored_rule, dataset = result.stored_decision_rule, self.dataset
        if stored_rule and stored_rule.policy.get_rule_key(dataset) == self.policy.get_rule_key(
            dataset
        ):
            return stored_rule.decision_rule
        return self.compute_decision_rule(result)

    def compute_decision_rule(self, result: ModelResult) -> DecisionRule:
        """Resolve `policy` to a decision rule for `result`, ignoring any stored rule."""
        source = self._get_threshold_source(result)
        return result.task.resolve_decision_rule(
            self.policy, result.validation, source.final_tree, source.model
        )

    def evaluate_goal(self, result: ModelResult) -> GoalStatus | None:
        """Return the status of the recall or precision goal, or None without such a goal."""
        final_tree = self.get_final_tree(result)
        return evaluate_goal(
            self.policy, result.validation, final_tree, self.get_decision_rule(result)
        )

    def get_final_tree(self, result: ModelResult) -> PredictionSet | None:
        """Return the training predictions of a cross-validated single tree, or else None."""
        return self._get_threshold_source(result).final_tree

    def _get_threshold_source(self, result: ModelResult) -> ModelResult:
        """Return the result that determines the threshold: a refitted model uses its source's."""
        return self.required_run[result.refit_source] if result.refit_source else result

    def store_decision_rules(self) -> "Project":
        """Return the project with each result's current decision rule stored in that result."""
        return self._set_stored_rules(
            lambda result: StoredDecisionRule(self.policy, self.get_decision_rule(result))
        )

    def clear_stored_decision_rules(self) -> "Project":
        """Return the project with `stored_decision_rule` removed from every result."""
        return self._set_stored_rules(lambda _result: None)

    def _set_stored_rules(
        self, get_stored: Callable[[ModelResult], StoredDecisionRule | None]
    ) -> "Project":
        if self.run is None:
            return self
        results = tuple(
            replace(result, stored_decision_rule=get_stored(result)) for result in self.run.results
        )
        return replace(self, run=replace(self.run, results=results))

    @property
    def evaluation_predictions(self) -> PredictionSet:
        """The predictions for the summary, matrix, threshold, curves and permutation importance."""
        return self.get_evaluation_predictions(self.result)

    def get_evaluation_predictions(self, result: ModelResult) -> PredictionSet:
        """Return the test predictions of `result` if they are displayed, or else its validation."""
        return result.test if self._is_test_displayed(result) else result.validation

    @property
    def final_model_predictions(self) -> PredictionSet:
        """The final model's predictions, for the tree, rules and global and local explanations."""
        return self.result.test if self._is_test_displayed(self.result) else self.result.training

    def with_test_selected(self, is_selected: bool) -> "Project":
        """Return the project with `is_test_selected` set to `is_selected`."""
        return (
            self
            if is_selected == self.is_test_selected
            else replace(self, is_test_selected=is_selected)
        )

    def _is_test_displayed(self, result: ModelResult) -> bool:
        return self.is_test_selected and self.is_test_open and len(result.test_indices) > 0

    @property
    def has_test_set(self) -> bool:
        return self.run is not None and len(self.run.split.test_indices) > 0

    @property
    def is_test_open(self) -> bool:
        """Whether the test set of the current run has been opened.

        A new run locks its test set again, but its results are marked `is_after_test`.
        """
        return any(access.run_index == self.run_index for access in self.test_accesses)

    def open_test_set(self, progress: Progress = NULL_PROGRESS) -> "Project":
        """Evaluate the results on the test set, record the access, and select the test set."""
        if not self.has_test_set:
            raise UserError(_("No rows were locked, so there is no final test."))
        for result in progress.track_items(
            [result for result in self.required_run.results if len(result.test_indices)]
        ):
            result.test.get_sweep(self.decision_rule.positive_class)
        access = TestSetAccess(
            get_timestamp(), self.run_index, self.result.get_title(), self.decision_rule.threshold
        )
        return replace(self, test_accesses=(*self.test_accesses, access), is_test_selected=True)

    @property
    def can_refit(self) -> bool:
        return self.is_test_open and self.result.is_ranked

    def refit_on_all_rows(self, progress: Progress = NULL_PROGRESS) -> "Project":
        """Add and select a copy of the selected model, refitted on the training and test rows."""
        result = refit_on_all_rows(self.required_run, self.result, progress)
        run = self.required_run.with_result(result)
        return replace(self, run=run, selected_name=result.name, is_test_selected=False)
