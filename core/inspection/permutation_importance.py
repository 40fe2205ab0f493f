"""Permutation importance: the decrease in score when the values of a column are shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.errors import UserError
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.fold_scores import compute_cv_score, make_fold_slices
from core.evaluation.metrics import Metric
from core.evaluation.predictions import DataSubset, PredictionSet
from core.formatting import format_count, format_fixed
from core.i18n import _
from core.inspection.evidence import HoldoutEvidence, describe_unconfirmed_ranking
from core.inspection.source_columns import group_features_by_source
from core.io.parse_messages import format_examples
from core.models.perturbation import PerturbationPredictor
from core.parallel import map_parallel
from core.progress import NULL_PROGRESS, Progress

REPEAT_COUNT = 15
_MAX_CELL_COUNT = 160_000
"""The limit on rows times column groups, above which the rows are sampled."""
_MIN_POSITIVE_ROWS = 250
"""The sample grows by a factor of up to 6 to expect this many rows of the positive class."""
_MAX_FULL_SAMPLE_CLASSES = 10
"""The cost grows with the class count, so the sample shrinks above this many classes."""
_BLOCK_ROWS = 2048

ColumnGroups = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, eq=False)
class PermutationImportance:
    """The score drops of column groups, by descending mean."""

    groups: ColumnGroups
    """The source columns that were permuted together. Most groups have a single column."""
    score_drops: FloatArray
    """Shape (group_count, repeat_count)."""
    metric: Metric
    predictions: PredictionSet
    row_count: int

    @property
    def names(self) -> list[str]:
        return [" + ".join(group) for group in self.groups]

    @property
    def means(self) -> FloatArray:
        return cast(FloatArray, self.score_drops.mean(axis=1))

    @property
    def stds(self) -> FloatArray:
        """The standard deviation over the repeats."""
        return cast(FloatArray, self.score_drops.std(axis=1))

    @property
    def has_clear_leader(self) -> bool:
        """Whether the first mean exceeds 0 and all others by more than its standard deviation."""
        return bool(self.means[0] - self.means[1:].max(initial=0) > self.stds[0])

    def get_top_columns(self, column_count: int) -> list[str]:
        """Return the names of the `column_count` most important columns."""
        return [name for group in self.groups for name in group][:column_count]

    def is_confirmed(self, evidence: HoldoutEvidence, progress: Progress = NULL_PROGRESS) -> bool:
        """Return whether held-out rows confirm that the first group predicts the target."""
        return evidence.confirms_columns(self.groups[0], None, progress)

    def format_headline(self, is_confirmed: bool) -> str:
        """Return a sentence on the most important group, or a caveat unless `is_confirmed`."""
        if self.means[0] <= 0:
            return _("Shuffling a column never makes this model worse, so it relies on none.")
        if not is_confirmed:
            return describe_unconfirmed_ranking()
        if self.has_clear_leader and self.metric.is_loss:
            pattern = _(
                "The model relies most on {column}: shuffling it adds {drop} to the {metric}."
            )
        elif self.has_clear_leader:
            pattern = _("The model relies most on {column}: shuffling it costs {drop} of {metric}.")
        else:
            pattern = _("No column clearly leads. Shuffling {column} worsens {metric} by {drop}.")
        finding = pattern.format(
            column=self.names[0] if len(self.groups[0]) <= 3 else format_examples(self.groups[0]),
            drop=format_fixed(self.means[0]),
            metric=self.metric.get_title(),
        )
        return _("{finding} This shows use, not cause.").format(finding=finding)

    def describe_sample(self) -> str:
        """Return a sentence that states the repeat count and the row count."""
        pattern = (
            _("Each column was shuffled {repeats} times on all {rows} rows.")
            if self.row_count == len(self.predictions.row_indices)
            else _("Each column was shuffled {repeats} times on a sample of {rows} rows.")
        )
        return pattern.format(
            repeats=format_count(self.score_drops.shape[1]), rows=format_count(self.row_count)
        )

    def format_warning(self) -> str:
        """Return a warning if the importance was computed on training rows, or ""."""
        if self.predictions.subset is not DataSubset.TRAINING:
            return ""
        return _("The model learned from these rows, so a column that it memorised looks useful.")


def merge_column_groups(
    columns: Sequence[str], requested_groups: Sequence[Sequence[str]]
) -> ColumnGroups:
    """Return `requested_groups` with overlapping groups merged, each ordered as in `columns`.

    Names that are not in `columns` are dropped, as are groups left with fewer than two names.
    """
    groups: list[set[str]] = []
    for group in map(set, requested_groups):
        group = group.union(*(other for other in groups if other & group))
        groups = [*(other for other in groups if not other & group), group]
    ordered_groups = (tuple(name for name in columns if name in group) for group in groups)
    return tuple(group for group in ordered_groups if len(group) > 1)


def describe_correlation_masking(
    importance: PermutationImportance, correlated_groups: ColumnGroups
) -> str:
    """Return a remark on the most important correlated columns that were permuted separately.

    Return "" if there are none.
    """
    for name, *other_names in importance.groups:
        if not other_names and (
            group := next((names for names in correlated_groups if name in names), None)
        ):
            return _(
                "{columns} say much the same, so each can cover for the other and look less "
                "important. Shuffle them as one to see their joint weight."
            ).format(columns=format_examples(group))
    return ""


def compute_permutation_importance(
    predictions: PredictionSet,
    metric: Metric,
    decision_rule: DecisionRule,
    column_groups: ColumnGroups = (),
    progress: Progress = NULL_PROGRESS,
) -> PermutationImportance:
    """Return the permutation importance of every source column on a sample of `predictions`.

    The columns in each of `column_groups` are permuted together, so that they cannot compensate for
    each other.
    """
    indices_by_column = group_features_by_source(predictions.dataset.features)
    grouped_names = {name for group in column_groups for name in group}
    groups = (*column_groups, *((name,) for name in indices_by_column if name not in grouped_names))
    sample_indices = sample_rows(
        np.arange(len(predictions.row_indices)),
        _compute_sample_size(predictions, len(groups), decision_rule.positive_class),
    )
    rng = np.random.default_rng(0)
    permutations = np.array(
        [rng.permutation(len(sample_indices)) for _repeat in range(REPEAT_COUNT)]
    )
    feature_groups = [
        [index for name in group for index in indices_by_column[name]] for group in groups
    ]
    drops = compute_score_drops(
        predictions, sample_indices, feature_groups, permutations, metric, decision_rule, progress
    )
    order = np.argsort(-drops.mean(axis=1), kind="stable")
    return PermutationImportance(
        tuple(groups[index] for index in order),
        drops[order],
        metric,
        predictions,
        len(sample_indices),
    )


def _compute_sample_size(predictions: PredictionSet, group_count: int, positive_class: int) -> int:
    class_count = len(predictions.dataset.classes)
    base_size = int(
        np.clip(
            _MAX_CELL_COUNT / group_count / max(1, class_count / _MAX_FULL_SAMPLE_CLASSES),
            1000,
            8000,
        )
    )
    if class_count > _MAX_FULL_SAMPLE_CLASSES:
        # A score over many classes is a mean, which is insensitive to a single rare class.
        return base_size
    positive_fraction = max(float(np.mean(predictions.y_true == positive_class)), 1e-9)
    return int(np.clip(_MIN_POSITIVE_ROWS / positive_fraction, base_size, 6 * base_size))


def compute_score_drops(
    predictions: PredictionSet,
    sample_indices: IntArray,
    groups: Sequence[list[int]],
    permutations: IntArray,
    metric: Metric,
    decision_rule: DecisionRule,
    progress: Progress = NULL_PROGRESS,
) -> FloatArray:
    """Return the score drops, with shape (len(groups), len(permutations)).

    `sample_indices` are ascending indices into `predictions`, each of `groups` holds feature
    indices, and each row of `permutations` permutes the sample. Raise `UserError` if `metric` is
    undefined on the sample.
    """
    x, y_true = (
        predictions.dataset.x[predictions.row_indices[sample_indices]],
        predictions.y_true[sample_indices],
    )
    fold_bounds = np.searchsorted(
        sample_indices,
        np.cumsum([0, *(len(subset.row_indices) for subset in predictions.model_subsets)]),
    )
    blocks = [
        (PerturbationPredictor(subset.model, x[row_slice]), row_slice)
        for subset, fold_start, fold_end in zip(
            predictions.model_subsets, fold_bounds[:-1], fold_bounds[1:], strict=True
        )
        for start in range(fold_start, fold_end, _BLOCK_ROWS)
        for row_slice in [slice(start, min(start + _BLOCK_ROWS, fold_end))]
    ]

    fold_slices, is_time_split = (
        make_fold_slices(np.diff(fold_bounds).tolist()),
        predictions.dataset.times is not None,
    )

    def score_probabilities(probabilities: FloatArray) -> float:
        y_pred = decision_rule.predict(probabilities) if metric.is_label_based else None
        return compute_cv_score(
            metric,
            y_true,
            probabilities,
            decision_rule.positive_class,
            fold_slices,
            is_time_split,
            y_pred,
        )

    def score_permutations(
        feature_indices: list[int], donor_indices: IntArray, task_progress: Progress
    ) -> FloatArray:
        grid_values = x[:, feature_indices][donor_indices].transpose(0, 2, 1)
        permuted_probabilities = np.concatenate(
            [
                predictor.predict_on_grid(feature_indices, grid_values[row_slice])
                for predictor, row_slice in task_progress.track_items(blocks)
            ]
        ).swapaxes(0, 1)
        task_progress.report_fraction(1)
        return np.array(
            [score_probabilities(probabilities) for probabilities in permuted_probabilities]
        )

    baseline_score = score_permutations([0], np.arange(len(x))[:, None], progress.make_silent())[0]
    if not np.isfinite(baseline_score):
        message = _("{metric} cannot be worked out on these rows, because they lack a class.")
        raise UserError(message.format(metric=metric.get_title()))
    used_features = set().union(
        *(subset.model.get_used_features() for subset in predictions.model_subsets)
    )
    used_group_indices = [
        index for index, group in enumerate(groups) if used_features.intersection(group)
    ]
    group_progresses = dict(
        zip(
            used_group_indices,
            progress.split_progress([1.0] * len(used_group_indices)),
            strict=True,
        )
    )
    permuted_scores = map_parallel(
        lambda index: score_permutations(groups[index], permutations.T, group_progresses[index]),
        used_group_indices,
    )
    drops = np.zeros((len(groups), len(permutations)))
    for index, scores in zip(used_group_indices, permuted_scores, strict=True):
        drops[index] = baseline_score - scores
    return drops
