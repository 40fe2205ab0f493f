"""Trains the models of a `TrainingConfig` sequentially and reports progress."""

import math
import time
from dataclasses import dataclass, replace

from core import log_config
from core.errors import CancelledError, UserError
from core.evaluation.predictions import ModelSubset
from core.evaluation.task_registry import get_task
from core.findings import Finding, Severity
from core.formatting import format_count
from core.i18n import _
from core.models.model import Model
from core.parallel import limit_native_threads
from core.preprocessing.dataset import Dataset
from core.progress import NULL_PROGRESS, Progress
from core.splitting.split import Split
from core.training.class_balancing import check_smote_neighbors
from core.training.config import (
    BASELINE,
    SOFT_VOTING,
    SOFT_VOTING_MEMBERS,
    BalancingMethod,
    CalibrationMethod,
    TrainingConfig,
    get_model_title,
    list_supported_models,
)
from core.training.fit_schedule import (
    FitSchedule,
    SearchFolds,
    build_fit_schedule,
    build_search_folds,
)
from core.training.fitter import Fitter
from core.training.model_ranking import select_recommended_result
from core.training.result_builder import FoldPredictions, build_model_result
from core.training.results import ModelResult, TrainingRun, Trial
from core.training.soft_voting import fit_soft_voting
from core.training.tuning import tune_learner

SOFT_VOTING_TIME_FRACTION = 0.02
"""The estimated duration of soft voting, as a fraction of that of all learners."""


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """The training of one model with one balancing method. Each job has a progress bar."""

    learner_name: str
    balancing: BalancingMethod
    schedule: FitSchedule | None
    """None for the soft-voting ensemble."""
    estimated_seconds: float

    def get_title(self) -> str:
        """Return the translated title of the model that the job trains."""
        return get_model_title(self.learner_name, self.balancing)


@dataclass(frozen=True, eq=False)
class TrainingEstimate:
    """The search folds and the jobs of a training run, determined before any fit."""

    search_folds: SearchFolds
    jobs: tuple[TrainingJob, ...]

    @property
    def fit_count(self) -> int:
        return sum(job.schedule.fit_count for job in self.jobs if job.schedule)

    def estimate_seconds(self, training_config: TrainingConfig) -> float:
        """Return the expected duration in seconds on typical hardware.

        `training_config.time_limit` bounds the searches, but not the refits and final fits.
        """
        total_seconds = sum(job.estimated_seconds for job in self.jobs)
        schedules = [job.schedule for job in self.jobs if job.schedule]
        min_seconds = sum(schedule.refit_seconds + schedule.final_seconds for schedule in schedules)
        return min(total_seconds, (training_config.time_limit or math.inf) + min_seconds)


@dataclass(frozen=True)
class TrainingProgressEvent:
    """The progress of one job, emitted as a partial result.

    The `TrainingRun` so far is also emitted as a partial result, after each job.
    """

    job_index: int
    fraction: float | None = None
    trial: Trial | None = None
    has_failed: bool = False


def estimate_training(
    dataset: Dataset, split: Split, training_config: TrainingConfig
) -> TrainingEstimate:
    """Return the jobs that `train_models` would run, with their estimated durations.

    Raise `UserError` if `training_config` has no supported model or has a value out of range.
    """
    task = get_task(dataset.target_encoding)
    training_config, supported_models = (
        training_config.restrict_to_task(task),
        list_supported_models(task),
    )
    if not training_config.model_names:
        raise UserError(_("Choose at least one model to train."))
    if (
        not 0 < training_config.sampling_ratio <= 1
        or training_config.neighbor_count < 1
        or training_config.trial_count < 1
    ):
        message = _("The ratio must be above 0 and at most 1; neighbours and trials at least 1.")
        raise UserError(message)
    search_folds = build_search_folds(dataset, split, training_config)
    schedules = [
        build_fit_schedule(name, dataset, split, training_config, search_folds)
        for name in training_config.learner_names
        if name in supported_models
    ]
    jobs = []
    for balancing in training_config.balancing.methods:
        cost_factor = 2 if balancing in (BalancingMethod.SMOTE, BalancingMethod.OVERSAMPLE) else 1
        jobs += [
            TrainingJob(
                schedule.learner.name, balancing, schedule, cost_factor * schedule.total_seconds
            )
            for schedule in schedules
        ]
        if SOFT_VOTING in training_config.model_names:
            seconds = SOFT_VOTING_TIME_FRACTION * sum(
                schedule.total_seconds for schedule in schedules
            )
            jobs.append(TrainingJob(SOFT_VOTING, balancing, None, seconds))
    return TrainingEstimate(search_folds, tuple(jobs))


def train_models(
    dataset: Dataset,
    split: Split,
    training_config: TrainingConfig,
    progress: Progress = NULL_PROGRESS,
) -> TrainingRun:
    """Train the baseline and every model of `training_config`, and return the run.

    A model that fails is recorded as a finding. Raise `UserError` if no model could be trained.
    """
    training_config = training_config.restrict_to_task(get_task(dataset.target_encoding))
    start_time, estimate = time.monotonic(), estimate_training(dataset, split, training_config)
    run = TrainingRun(
        dataset,
        split,
        training_config,
        _fit_baseline(dataset, split, training_config),
        findings=_make_initial_findings(dataset, split, training_config, estimate),
    )
    fitter = Fitter(dataset, training_config, estimate.jobs[0].balancing)
    members: dict[str, tuple[ModelResult, FoldPredictions]] = {}
    job_progresses = progress.split_progress([job.estimated_seconds for job in estimate.jobs])
    for job_index, job in enumerate(estimate.jobs):
        if job.balancing is not fitter.balancing:
            fitter, members = Fitter(dataset, training_config, job.balancing), {}
        deadline = math.inf
        if training_config.time_limit is not None:
            remaining_seconds = start_time + training_config.time_limit - time.monotonic()
            time_fraction = job.estimated_seconds / sum(
                pending_job.estimated_seconds for pending_job in estimate.jobs[job_index:]
            )
            deadline = time.monotonic() + remaining_seconds * time_fraction
        job_progress = _make_task_progress(job_progresses[job_index], job_index, job.get_title())
        try:
            job_progress.report_fraction(0)
            # The fits already run in parallel, and BLAS threads slow down small matrices.
            with limit_native_threads("blas", 1):
                run = _run_task(run, estimate, job_index, fitter, members, job_progress, deadline)
            job_progress.report_fraction(1)
        except CancelledError:
            raise
        except Exception as error:
            run = replace(run, findings=(*run.findings, _make_failure_finding(job, error)))
            progress.emit_partial_result(TrainingProgressEvent(job_index, has_failed=True))
        if run.results:
            elapsed_seconds = time.monotonic() - start_time
            run = replace(
                run,
                recommended_name=select_recommended_result(run).name,
                elapsed_seconds=elapsed_seconds,
            )
            progress.emit_partial_result(run)
    if not run.results:
        raise UserError(
            " ".join(finding.message for finding in run.findings if finding.code == "failed")
        )
    return run


def _run_task(
    run: TrainingRun,
    estimate: TrainingEstimate,
    task_index: int,
    fitter: Fitter,
    members: dict[str, tuple[ModelResult, FoldPredictions]],
    progress: Progress,
    deadline: float,
) -> TrainingRun:
    """Run job `task_index` and return the updated `run`. A learner is also added to `members`."""
    job = estimate.jobs[task_index]
    if job.schedule is None:
        trained_members = [members[name] for name in SOFT_VOTING_MEMBERS if name in members]
        if len(trained_members) < 2:
            raise UserError(_("Fewer than two of its parts were trained."))
        return run.with_result(fit_soft_voting(trained_members, fitter, run.split, progress))

    def on_trial(trial: Trial) -> None:
        progress.emit_partial_result(TrainingProgressEvent(task_index, trial=trial))

    result, fold_predictions, is_timed_out = tune_learner(
        fitter, run.split, estimate.search_folds, job.schedule, progress, deadline, on_trial
    )
    members[job.learner_name] = result, fold_predictions
    if is_timed_out:
        message = _("Time ran out for {model} after {tried} of {all} trials.")
        trial_count_text, candidate_count_text = (
            format_count(len(result.trials)),
            format_count(job.schedule.candidate_count),
        )
        timeout_finding = Finding(
            "time",
            None,
            message.format(model=job.get_title(), tried=trial_count_text, all=candidate_count_text),
        )
        run = replace(run, findings=(*run.findings, timeout_finding))
    return run.with_result(result) if job.learner_name in run.training_config.model_names else run


def _make_task_progress(parent_progress: Progress, task_index: int, title: str) -> Progress:
    """Return a `Progress` that also emits a `TrainingProgressEvent` at most once per percent."""
    emitted_fraction = -1.0

    def report_progress(fraction: float, _message: str) -> None:
        nonlocal emitted_fraction
        parent_progress.report_fraction(fraction, title)
        if fraction - emitted_fraction >= 0.01 or fraction == 1:
            emitted_fraction = fraction
            parent_progress.emit_partial_result(TrainingProgressEvent(task_index, fraction))

    return replace(parent_progress, on_report=report_progress, start=0.0, end=1.0)


def _fit_baseline(dataset: Dataset, split: Split, training_config: TrainingConfig) -> ModelResult:
    fitter = Fitter(
        dataset,
        replace(training_config, calibration=CalibrationMethod.AUTOMATIC),
        BalancingMethod.NONE,
    )
    model = Model(fitter.task.fit_baseline(dataset, split.train_indices))
    model_subsets = [ModelSubset(model, fold.validation_indices) for fold in split.all_folds]
    raw_outputs = [model.predict_raw(dataset.x[subset.row_indices]) for subset in model_subsets]
    return build_model_result(
        BASELINE, model, model_subsets, raw_outputs, fitter, split, NULL_PROGRESS
    )[0]


def _make_initial_findings(
    dataset: Dataset, split: Split, training_config: TrainingConfig, estimate: TrainingEstimate
) -> tuple[Finding, ...]:
    findings = check_smote_neighbors(
        dataset, [fold.train_indices for fold in split.folds], training_config
    )
    if estimate.search_folds.is_sampled:
        message = _(
            "Settings were compared on a sample of {sample} rows; the best then learned from all"
            " {rows}."
        )
        sample_size_text, row_count_text = (
            format_count(estimate.search_folds.row_count),
            format_count(len(split.train_indices)),
        )
        findings.append(
            Finding("sampled", None, message.format(sample=sample_size_text, rows=row_count_text))
        )
    return tuple(findings)


def _make_failure_finding(job: TrainingJob, error: Exception) -> Finding:
    if isinstance(error, UserError):
        cause = str(error)
    elif isinstance(error, MemoryError):
        cause = _("The computer ran out of memory.")
    else:
        log_config.log_exception(error)
        cause = _("It met an unexpected error ({kind}).").format(kind=type(error).__name__)
    message = _("{model} could not be trained. {cause}").format(model=job.get_title(), cause=cause)
    return Finding("failed", None, message, Severity.WARNING)
