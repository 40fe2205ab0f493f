"""Text summaries and comparisons of run history entries."""

from collections.abc import Sequence
from datetime import datetime

from core import formatting
from core.evaluation.decision_rule import format_threshold
from core.i18n import _
from core.project.run_history import ModelRecord, RunHistoryEntry, TestSetAccess
from core.training.config import get_model_title
from core.training.config_summary import (
    LabeledValues,
    summarize_params,
    summarize_split_config,
    summarize_training_config,
)


def format_timestamp(timestamp: str) -> str:
    """Format an ISO `timestamp` in the local time of the computer that recorded it."""
    return formatting.format_timestamp(datetime.fromisoformat(timestamp))


def get_record_title(record: ModelRecord) -> str:
    """Return the display title of the model in `record`."""
    return get_model_title(record.learner_name, record.balancing)


def get_recommended_record(entry: RunHistoryEntry) -> ModelRecord:
    """Return the record of the recommended model in `entry`."""
    return next(record for record in entry.model_records if record.name == entry.recommended_name)


def summarize_run(entry: RunHistoryEntry) -> LabeledValues:
    """Return the scores, data, configuration and parameters of `entry` as `(label, value)`."""
    metric, recipe = entry.training_config.metric, entry.recipe
    pattern = _("{model}: {fact}")
    scores = [
        (
            pattern.format(model=get_record_title(record), fact=metric.get_title()),
            metric.format_score(record.score),
        )
        for record in entry.model_records
    ]
    params = [
        (pattern.format(model=get_record_title(record), fact=name), value)
        for record in entry.model_records
        for name, value in summarize_params(record.learner_name, record.params)
    ]
    return [
        (_("Recommended"), get_record_title(get_recommended_record(entry))),
        *scores,
        (_("File"), entry.file_name),
        (_("Data fingerprint"), entry.fingerprint),
        (_("Rows"), formatting.format_count(entry.row_count)),
        (_("Outcome"), recipe.target_name),
        (_("Columns left out"), formatting.join_with_and(list(recipe.excluded_columns))),
        (_("Cleaning"), " ".join(entry.changes)),
        *summarize_split_config(entry.split_config.resolve_method(recipe)),
        *summarize_training_config(entry.training_config),
        (_("Seconds taken"), formatting.format_fixed(entry.elapsed_seconds, 1)),
        (_("Trained with"), entry.software_versions),
        *params,
    ]


def compare_runs(
    entries: Sequence[RunHistoryEntry], differences_only: bool
) -> list[tuple[str, ...]]:
    """Return one tuple per label: the label, followed by its value in each of `entries`.

    With `differences_only`, labels whose values are all equal are omitted.
    """
    summaries = [dict(summarize_run(entry)) for entry in entries]
    names = dict.fromkeys(name for summary in summaries for name in summary)
    rows = [
        (name, *(summary.get(name) or formatting.UNDEFINED for summary in summaries))
        for name in names
    ]
    return [row for row in rows if not differences_only or len(set(row[1:])) > 1]


def describe_test_access(access: TestSetAccess) -> str:
    """Return a sentence with the time, run, model and threshold of `access`."""
    if access.threshold is None:
        message = _("{time}: opened for run {run}, with {model} on show.")
    else:
        message = _("{time}: opened for run {run}, with {model} on show at {threshold}.")
    return message.format(
        time=format_timestamp(access.timestamp),
        run=access.run_index + 1,
        model=access.model_title,
        threshold=format_threshold(access.threshold or 0),
    )
