"""Estimates of the training duration, and their text."""

from core.formatting import format_count
from core.i18n import _, ngettext
from core.training.config import TrainingConfig
from core.training.trainer import TrainingEstimate


def format_time_estimate(seconds: float) -> str:
    """Return `seconds` as a coarsely rounded duration, such as "about 15 seconds"."""
    if seconds < 5:
        return _("a few seconds")
    if seconds < 55:
        return _("about {n} seconds").format(n=5 * round(seconds / 5))
    if seconds < 90 * 60:
        minutes = round(seconds / 60)
        return ngettext("about {n} minute", "about {n} minutes", minutes).format(n=minutes)
    return _("about {n} hours").format(n=format_count(seconds / 3600))


def estimate_remaining_seconds(
    expected_seconds: float, elapsed_seconds: float, fraction: float
) -> float:
    """Return the remaining seconds of a task of which `fraction` is complete.

    The estimate starts from `expected_seconds`, and approaches the measured rate as `fraction`
    grows.
    """
    prior_weight = 0.05
    total_seconds = (elapsed_seconds + prior_weight * expected_seconds) / (fraction + prior_weight)
    return total_seconds * (1 - fraction)


def describe_training_estimate(estimate: TrainingEstimate, training_config: TrainingConfig) -> str:
    """Return a description of the candidate count, fit count and duration of `estimate`."""
    candidate_count = sum(job.schedule.candidate_count for job in estimate.jobs if job.schedule)
    text = ngettext(
        "Tries {settings} combination of settings, in {time} (fits: {fits}).",
        "Tries {settings} combinations of settings, in {time} (fits: {fits}).",
        candidate_count,
    ).format(
        settings=format_count(candidate_count),
        fits=format_count(estimate.fit_count),
        time=format_time_estimate(estimate.estimate_seconds(training_config)),
    )
    if estimate.search_folds.is_sampled:
        sample_message = _(
            "The table is large, so settings are compared on a sample of {rows} rows."
        )
        return f"{text} {sample_message.format(rows=format_count(estimate.search_folds.row_count))}"
    return text
