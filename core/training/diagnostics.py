"""Findings about a model's fit, and the text that explains the recommendation."""

import math

import numpy as np

from core.evaluation.metrics import Metric
from core.findings import Finding, Severity
from core.formatting import format_count, format_fixed
from core.i18n import _, ngettext
from core.learners.registry import LEARNERS
from core.training.config import SOFT_VOTING, SOFT_VOTING_MEMBERS
from core.training.model_ranking import SCORE_TOLERANCE, compute_score_margin, rank_results
from core.training.results import ModelResult, TrainingRun
from core.training.significance import has_no_signal

OVERFIT_GAP = 0.06
UNDERFIT_GAP = 0.03
NEARLY_PERFECT_AUC = 0.999
MIN_POSITIVE_ROWS = 30
LATE_FOLD_MIN_FRACTION = 0.6
MIN_RANKED_FRACTION = 0.9


def diagnose_model(run: TrainingRun, result: ModelResult) -> list[Finding]:
    """Return the findings on the fit quality of `result` and the reliability of its scores."""
    findings = [] if result.is_cross_validated else [_make_unvalidated_finding(run)]
    if result.is_after_test:
        message = _(
            "This model was made after a final test had been opened, so the locked rows may have"
            " steered it. Their score is no longer an independent check."
        )
        findings.append(Finding("after-test", None, message, Severity.WARNING))
    if result.refit_source:
        message = _(
            "This model learned from every row, the locked ones too. The figures are those of the"
            " same settings before that."
        )
        findings.append(Finding("refitted", None, message))
    if result.is_cross_validated:
        findings += [
            finding
            for finding in (
                _check_fit_quality(run, result),
                _check_unranked_folds(run, result),
                _check_positive_count(result),
            )
            if finding
        ]
    return findings


def _make_unvalidated_finding(run: TrainingRun) -> Finding:
    if len(run.split.test_indices):
        message = _(
            "These figures are not cross-validated: the tree was shaped while seeing the same rows,"
            " so they flatter it. The final test is its judge."
        )
    else:
        message = _(
            "These figures are not cross-validated: the tree was shaped while seeing the same rows,"
            " so they flatter it. No rows are locked, so judge it by scoring a new file."
        )
    return Finding("not-validated", None, message, Severity.WARNING)


def _check_fit_quality(run: TrainingRun, result: ModelResult) -> Finding | None:
    """Return the finding that compares the training and validation scores, or None if undefined."""
    metric, best_result = run.training_config.metric, rank_results(run.results)[0]
    placeholders = {
        "metric": metric.get_title(),
        "training": metric.format_score(result.training_score),
        "validation": metric.format_score(result.score),
        "best": metric.format_score(best_result.score),
        "model": best_result.get_title(),
    }
    is_time_split = run.dataset.times is not None
    comparable_score = _compute_late_fold_score(run, result) if is_time_split else result.score
    gap, gap_to_best = result.training_score - comparable_score, best_result.score - result.score
    # There are few late folds, so the limit is widened by one standard error of their score.
    max_gap = OVERFIT_GAP + (np.nan_to_num(result.score_std) / 2**0.5 if is_time_split else 0)
    placeholders["latest"] = metric.format_score(comparable_score)
    code, severity = "fit", Severity.NOTE
    if has_no_signal(run, result):
        code, severity = "no-signal", Severity.WARNING
        message = _(
            "On this many rows, luck alone could give such a score. Do not act on its answers. It"
            " needs more rows, or columns that bear on the outcome."
        )
    elif result.validation.compute_score(Metric()) >= NEARLY_PERFECT_AUC:
        code = "too-good"
        message = _(
            "It is nearly perfect. Unless the classes really are this easy to tell apart, look"
            " under Importance for a column that was filled in after the outcome."
        )
    elif gap > max_gap and _memorizes_training_rows(result):
        message = _(
            "{metric} is {training} on its own training rows and {validation} on rows it did not"
            " see. Forests, alone or in a blend, always remember their rows, so only the second"
            " figure counts."
        )
    elif gap > max_gap and is_time_split:
        code, severity = "overfit", Severity.WARNING
        message = _(
            "{metric} is {training} on its own training rows but {latest} in the latest folds."
            " Either it partly memorises (overfitting), or the pattern changes over time."
        )
    elif gap > max_gap:
        code, severity = "overfit", Severity.WARNING
        message = _(
            "It partly memorises (overfitting): {metric} is {training} on its own training rows but"
            " {validation} on rows it did not see. Try simpler settings or more rows."
        )
    elif gap_to_best > UNDERFIT_GAP and result.training_score < best_result.score:
        code = "underfit"
        message = _(
            "It is too simple for this table (underfitting): even on its own training rows {metric}"
            " is {training}, while {model} reaches {best} on unseen ones. Try looser settings, or"
            " that model."
        )
    elif math.isfinite(gap) and is_time_split:
        message = _(
            "It has not merely memorised: {metric} is {training} on its own training rows, and"
            " {latest} in the latest folds, which learn from nearly as many."
        )
    elif math.isfinite(gap):
        message = _(
            "It has not merely memorised: {metric} is {training} on its own training rows, and"
            " {validation} on rows it did not see."
        )
    else:
        return None
    return Finding(code, None, message.format(**placeholders), severity)


def _compute_late_fold_score(run: TrainingRun, result: ModelResult) -> float:
    """Return the mean score of the time folds that train on nearly as many rows as the final model.

    Earlier folds train on few rows, and their lower scores are no evidence of overfitting.
    """
    min_row_count = LATE_FOLD_MIN_FRACTION * len(run.split.train_indices)
    scores = [
        score
        for fold, score in zip(run.split.folds, result.fold_scores, strict=True)
        if len(fold.train_indices) >= min_row_count and math.isfinite(score)
    ]
    return float(np.mean(scores)) if scores else result.score


def _check_unranked_folds(run: TrainingRun, result: ModelResult) -> Finding | None:
    """Return a warning if single-class folds, which no ranking score covers, hold many rows."""
    predictions, metric = result.validation, run.training_config.metric
    ranked_count = sum(
        row_slice.stop - row_slice.start
        for row_slice in predictions.get_ranking_slices(predictions.y_true)
    )
    if not metric.is_ranking or ranked_count >= MIN_RANKED_FRACTION * len(predictions.row_indices):
        return None
    message = _(
        "{metric} covers only {ranked} of the {rows} validation rows, because the other folds hold"
        " a single class. Go by recall and precision, which cover them all."
    ).format(
        metric=metric.get_title(),
        ranked=format_count(ranked_count),
        rows=format_count(len(predictions.row_indices)),
    )
    return Finding("unranked-folds", None, message, Severity.WARNING)


def _check_positive_count(result: ModelResult) -> Finding | None:
    """Return a warning if the positive validation rows span under `MIN_POSITIVE_ROWS` groups."""
    predictions, dataset = result.validation, result.validation.dataset
    positive_indices = predictions.row_indices[predictions.y_true == dataset.positive_class]
    group_count = dataset.count_groups(positive_indices)
    if group_count >= MIN_POSITIVE_ROWS:
        return None
    if len(positive_indices) < MIN_POSITIVE_ROWS:
        message = _(
            "With only {rows} of “{label}” among the validation rows, its figures are rough."
        )
    else:
        message = ngettext(
            "The {rows} validation rows of “{label}” come from only {groups} group or block, so its"
            " figures are rough.",
            "The {rows} validation rows of “{label}” come from only {groups} groups or blocks, so"
            " its figures are rough.",
            group_count,
        )
    label = dataset.classes[dataset.positive_class]
    text = message.format(
        rows=format_count(len(positive_indices)), groups=format_count(group_count), label=label
    )
    return Finding("few-rows", None, text, Severity.WARNING)


def describe_recommendation(run: TrainingRun) -> str:
    """Return a sentence that states why the recommended model of `run` was selected."""
    ranking, recommended, metric = (
        rank_results(run.results),
        run[run.recommended_name],
        run.training_config.metric,
    )
    if len(ranking) == 1:
        return _("{model} is the only model that was validated.").format(
            model=recommended.get_title()
        )
    if not math.isfinite(recommended.score):
        message = _("No model could be scored in validation, so {model} is only a default.")
    elif recommended is ranking[0]:
        message = _("{model} is recommended: it has the best {metric} on the validation rows.")
    elif compute_score_margin(ranking[0]) > SCORE_TOLERANCE:
        message = _(
            "{model} is recommended: it is simpler than {best}, and so few rows cannot show which"
            " is better."
        )
    else:
        message = _("{model} is recommended: simpler than {best}, with {metric} within {margin}.")
    tolerance_text = format_fixed(SCORE_TOLERANCE)
    return message.format(
        model=recommended.get_title(),
        best=ranking[0].get_title(),
        metric=metric.get_title(),
        margin=tolerance_text,
    )


def describe_tree_tradeoff(run: TrainingRun) -> str | None:
    """Return a sentence that compares the best single tree with the recommended model.

    Return None if `run` has no ranked single tree, or if the recommended model is one.
    """
    recommended = run[run.recommended_name]
    tree_results = [
        (ranked, ranked.model.tree) for ranked in rank_results(run.results) if ranked.model.tree
    ]
    if not tree_results or recommended.model.tree:
        return None
    (result, tree), metric = tree_results[0], run.training_config.metric
    assert tree is not None
    return _(
        "The readable tree, with its {leaves} rules, gives up {gap} of {metric} in validation:"
        " {own} against {best}."
    ).format(
        leaves=format_count(tree.leaf_count),
        gap=format_fixed(round(recommended.score, 3) - round(result.score, 3)),
        metric=metric.get_title(),
        own=metric.format_score(result.score),
        best=metric.format_score(recommended.score),
    )


def _memorizes_training_rows(result: ModelResult) -> bool:
    names = SOFT_VOTING_MEMBERS if result.learner_name == SOFT_VOTING else (result.learner_name,)
    return any(LEARNERS[name].memorizes_training_rows for name in names if name in LEARNERS)
