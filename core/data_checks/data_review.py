"""The findings, distributions and summaries that the Clean step displays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from core.arrays import IntArray
from core.data_checks.distribution import Distribution, compute_distribution
from core.data_checks.exclusions import check_exclusions
from core.data_checks.runner import run_data_checks, suggest_targets, update_exclusions
from core.errors import UserError
from core.evaluation.confusion_counts import format_class_label, format_legend_labels
from core.evaluation.task_registry import get_task
from core.findings import Finding, Severity
from core.formatting import format_count, format_percent
from core.i18n import _, ngettext
from core.io.table import ColumnType, Table
from core.io.table_summary import format_row_count, summarize_column
from core.preprocessing.dataset import DataSelection, select_data
from core.preprocessing.dataset_builder import DatasetBuilder
from core.preprocessing.recipe import Recipe
from core.preprocessing.transforms import FeatureTransform
from core.progress import NULL_PROGRESS, Progress


@dataclass(frozen=True, eq=False)
class DataReview:
    table: Table
    recipe: Recipe | None
    headline: str
    error_message: str = ""
    """The reason why training is not possible, or an empty string."""
    classes: tuple[str, ...] = ()
    positive_class: int = 0
    findings: tuple[Finding, ...] = ()
    changes: tuple[str, ...] = ()
    distributions: Mapping[str, Distribution] = field(default_factory=dict)
    column_summaries: Mapping[str, str] = field(default_factory=dict)
    date_parts: Mapping[str, tuple[FeatureTransform, ...]] = field(default_factory=dict)
    suggested_targets: tuple[str, ...] = ()
    """The names of likely target columns. Empty once a target is selected."""

    @property
    def class_names(self) -> tuple[str, ...]:
        """The legend label of each class. Binary labels include the target name."""
        return format_legend_labels(self)

    @property
    def target_name(self) -> str:
        return (self.recipe.target_alias or self.recipe.target_name) if self.recipe else ""

    def describe_column(self, column_name: str) -> str:
        """Return a description of the column's range or category count, and its missing values."""
        missing_counts, column = (
            self.distributions[column_name].missing_counts,
            self.table[column_name],
        )
        category_count = len(column.value_counts[0])
        count_pattern = ngettext(
            "{count} answer in the file", "{count} answers in the file", category_count
        )
        contents = (
            count_pattern.format(count=format_count(category_count))
            if column.labels
            else self.column_summaries[column_name]
        )
        if not missing_counts.any():
            return _("{contents}. No blanks.").format(contents=contents)
        if len(self.classes) != 2:
            return _("{contents}. Blank in {rows}.").format(
                contents=contents, rows=format_row_count(missing_counts.sum())
            )
        return _("{contents}. Blank in {rows}, of which {share} have {answer}.").format(
            contents=contents,
            rows=format_row_count(missing_counts.sum()),
            share=format_percent(missing_counts[self.positive_class] / missing_counts.sum()),
            answer=self.class_names[self.positive_class],
        )

    @property
    def questions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.QUESTION]


def build_data_review(
    table: Table, recipe: Recipe | None, progress: Progress = NULL_PROGRESS
) -> DataReview:
    """Return the review of `table` under `recipe`, or with suggested targets if that is None."""
    row_indices: IntArray = np.arange(table.row_count)
    y: IntArray = np.zeros(table.row_count, np.intp)
    builder = None
    if recipe is None:
        review = DataReview(table, None, _("Which column do you want to predict?"))
        review = replace(review, suggested_targets=tuple(suggest_targets(table)))
    else:
        recipe = update_exclusions(table, recipe, progress.make_subrange(0, 0.3))
        builder = recipe.apply_steps(table)
        try:
            dataset = select_data(table, recipe, get_task)
        except UserError as error:
            headline = _("“{outcome}” cannot be learned yet.").format(outcome=recipe.target_name)
            review = DataReview(
                table, recipe, headline, str(error), findings=tuple(check_exclusions(table, recipe))
            )
        else:
            row_indices, y = dataset.table_row_indices, dataset.y
            findings = run_data_checks(table, recipe, progress.make_subrange(0.3, 0.7), dataset)
            review = DataReview(
                table,
                recipe,
                _format_headline(dataset),
                "",
                dataset.classes,
                dataset.positive_class,
                findings,
            )
        date_column_names = (
            column.name for column in table.columns if column.column_type is ColumnType.DATE
        )
        date_parts = {name: builder.get_date_parts(name) for name in date_column_names}
        review = replace(review, changes=builder.step_descriptions, date_parts=date_parts)
    distributions = _compute_distributions(
        table, builder, row_indices, y, max(1, len(review.classes)), progress.make_subrange(0.7, 1)
    )
    summaries = {column.name: summarize_column(column) for column in table.columns}
    return replace(review, distributions=distributions, column_summaries=summaries)


def _compute_distributions(
    table: Table,
    builder: DatasetBuilder | None,
    row_indices: IntArray,
    y: IntArray,
    class_count: int,
    progress: Progress,
) -> dict[str, Distribution]:
    return {
        column.name: compute_distribution(
            column.column_type,
            builder.get_labels(column.name) if builder else column.labels,
            (builder.get_values(column.name) if builder else column.values)[row_indices],
            y,
            class_count,
        )
        for column in progress.track_items(table.columns)
    }


def _format_headline(dataset: DataSelection) -> str:
    source_count = len({source.name for feature in dataset.features for source in feature.sources})
    positive_count, row_count = int((dataset.y == dataset.positive_class).sum()), len(dataset.y)
    if len(dataset.classes) == 2:
        message = ngettext(
            "{cases} of {rows} rows ({share}) have {answer}. "
            "It will be predicted from {used} column.",
            "{cases} of {rows} rows ({share}) have {answer}. "
            "It will be predicted from {used} columns.",
            source_count,
        )
    else:
        message = ngettext(
            "{outcome} has {classes} classes in {rows} rows. "
            "It will be predicted from {used} column.",
            "{outcome} has {classes} classes in {rows} rows. "
            "It will be predicted from {used} columns.",
            source_count,
        )
    return message.format(
        cases=format_count(positive_count),
        rows=format_count(row_count),
        share=format_percent(positive_count / row_count),
        outcome=dataset.target_name,
        answer=format_class_label(dataset, dataset.positive_class),
        classes=format_count(len(dataset.classes)),
        used=format_count(source_count),
    )
