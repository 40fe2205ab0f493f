"""The metrics of every model in a run, each at its threshold, on the selected data subset."""

from dataclasses import dataclass

import numpy as np

from core.evaluation.confusion_counts import ConfusionCounts
from core.evaluation.metrics import Metric, compute_confusion_matrix
from core.evaluation.predictions import DataSubset
from core.i18n import _, ngettext
from core.progress import NULL_PROGRESS, Progress
from core.project.project import Project
from core.training.model_ranking import rank_results
from core.training.results import ModelResult, TrainingRun


@dataclass(frozen=True, eq=False)
class LeaderboardRow:
    """The metrics of one result on `subset`."""

    result: ModelResult
    subset: DataSubset
    score: float
    score_std: float
    """The standard deviation over folds. NaN unless `subset` is the validation set."""
    average: str | None
    """The averaging of recall, precision and F1: "macro" without a threshold, or else None."""
    recall: float
    precision: float
    f1: float
    accuracy: float


def build_leaderboard(project: Project, progress: Progress = NULL_PROGRESS) -> list[LeaderboardRow]:
    """Return the ranked results by validation score, then unranked results, then the baseline."""
    run = project.required_run
    unranked_results = [result for result in run.results if not result.is_ranked]
    results = [*rank_results(run.results), *unranked_results, run.baseline]
    return [build_leaderboard_row(project, result) for result in progress.track_items(results)]


def build_leaderboard_row(project: Project, result: ModelResult) -> LeaderboardRow:
    """Return the metrics of `result` on its evaluation predictions."""
    run, predictions = project.required_run, project.get_evaluation_predictions(result)
    decision_rule = project.get_decision_rule(result)
    y_pred = (
        predictions.probabilities.argmax(axis=1)
        if result is run.baseline
        else decision_rule.predict(predictions.probabilities)
    )
    matrix = compute_confusion_matrix(predictions.y_true, y_pred, len(run.dataset.classes))
    binary_counts = ConfusionCounts.from_matrix(matrix, decision_rule.positive_class)
    average = None if project.decision_rule.threshold is not None else "macro"
    recall, precision, f1, accuracy = (
        Metric(name, average).score_confusion_matrix(matrix, decision_rule.positive_class)
        for name in ("recall", "precision", "f1", "accuracy")
    )
    return LeaderboardRow(
        result,
        predictions.subset,
        result.score
        if predictions is result.validation
        else predictions.compute_score(run.training_config.metric),
        result.score_std if predictions.subset is DataSubset.VALIDATION else np.nan,
        average,
        recall if average else binary_counts.recall,
        precision if average else binary_counts.precision,
        f1,
        accuracy,
    )


def format_row_notes(run: TrainingRun, row: LeaderboardRow) -> str:
    """Return the translated notes on `row`, such as its recommendation, as one line."""
    result, tree, notes = row.result, row.result.model.tree, []
    if result is run.baseline:
        return _("The mark to beat")
    if result.name == run.recommended_name:
        notes.append(_("Recommended"))
    if row.subset is DataSubset.TRAINING:
        notes.append(_("Not cross-validated"))
    if result.refit_source:
        notes.append(_("Figures from before the refit"))
    if result.is_after_test:
        notes.append(_("Made after the test"))
    if tree:
        notes.append(ngettext("{n} rule", "{n} rules", tree.leaf_count).format(n=tree.leaf_count))
    return " · ".join(notes)
