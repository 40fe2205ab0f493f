"""The output of `branchwise train`, as JSON and as lines of text."""

from core.evaluation.metrics import Metric
from core.evaluation.predictions import PredictionSet
from core.evaluation.score_intervals import compute_auc_interval, compute_rate_intervals
from core.findings import Finding
from core.formatting import format_percent
from core.i18n import _
from core.project.leaderboard import build_leaderboard, build_leaderboard_row
from core.project.project import Project
from core.splitting.split import Split
from core.splitting.split_config import SplitMethod
from core.splitting.split_diagram import describe_split_method
from core.training.diagnostics import describe_recommendation
from core.training.model_ranking import rank_results
from core.training.results import ModelResult
from core.training.significance import compute_validation_auc_interval


def build_summary_json(project: Project, findings: list[Finding]) -> dict[str, object]:
    """Return the JSON output of `train`: the data, `findings`, and each model's scores."""
    run = project.required_run
    return {
        "positive": run.dataset.classes[run.dataset.positive_class],
        "classes": run.dataset.classes,
        "left_out": list(run.dataset.recipe.excluded_columns),
        "findings": [finding.to_json() for finding in findings],
        "rows": {"training": len(run.split.train_indices), "locked": len(run.split.test_indices)},
        "split": build_split_json(run.split),
        "metric": run.training_config.metric.name,
        "chosen": project.result.name,
        "best": rank_results(run.results)[0].name,
        "models": [_build_model_json(project, result) for result in run.results],
        "baseline": _build_model_json(project, run.baseline),
    }


def build_split_json(split: Split) -> dict[str, object]:
    """Return the method and the column of `split` as JSON."""
    return {"kind": split.config.method, "column": split.config.column}


def _build_model_json(project: Project, result: ModelResult) -> dict[str, object]:
    metric, tree = project.required_run.training_config.metric, result.model.tree
    row = build_leaderboard_row(project.with_test_selected(False), result)
    goal_status = project.evaluate_goal(result)
    has_test_scores = project.is_test_open and len(result.test_indices)

    def compute_scores(predictions: PredictionSet) -> dict[str, float]:
        return {
            reported_metric.name: predictions.compute_score(reported_metric)
            for reported_metric in (Metric(), metric)
        }

    return {
        "name": result.name,
        "validation": compute_scores(result.validation),
        "validation_intervals": {
            "roc_auc": compute_validation_auc_interval(project.required_run, result)
        },
        "folds": result.fold_scores,
        "training": result.training_score,
        "out_of_bag": result.oob_score,
        "test": compute_scores(result.test) if has_test_scores else None,
        "test_intervals": {
            "roc_auc": compute_auc_interval(result.test),
            **compute_rate_intervals(result.test, project.get_decision_rule(result)),
        }
        if has_test_scores
        else None,
        "threshold": project.get_decision_rule(result).threshold,
        "at_threshold": {
            "recall": row.recall,
            "precision": row.precision,
            "f1": row.f1,
            "accuracy": row.accuracy,
        },
        "goal_met": goal_status.is_met if goal_status else None,
        "leaves": tree.leaf_count if tree else None,
        "settings": dict(result.params),
        "trials": len(result.trials),
        "nested": result.is_nested,
    }


def format_summary_lines(project: Project) -> list[str]:
    """Return the leaderboard lines for validation and any open test set, and the recommendation."""
    run, metric = project.required_run, project.required_run.training_config.metric
    pattern = _("{model}: {metric} {score}, recall {recall}, precision {precision}")
    variants = [project, project.with_test_selected(True)] if project.is_test_open else [project]
    lines = (
        [] if run.split.config.method is SplitMethod.RANDOM else [describe_split_method(run.split)]
    )
    for variant in variants:
        lines.append(variant.get_evaluation_predictions(run.baseline).get_title())
        lines += [
            "  "
            + pattern.format(
                model=row.result.get_title(),
                metric=metric.get_title(),
                score=metric.format_score(row.score),
                recall=format_percent(row.recall),
                precision=format_percent(row.precision),
            )
            for row in build_leaderboard(variant)
            if not row.result.refit_source
        ]
    return [*lines, describe_recommendation(run)]
