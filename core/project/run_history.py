"""The history of training runs and test set accesses."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import version
from platform import python_version
from weakref import WeakKeyDictionary

from core import __version__
from core.evaluation.decision_rule import DecisionPolicy
from core.io.table import Table
from core.learners.base import Params
from core.preprocessing.recipe import Recipe
from core.splitting.split_config import DataSplitConfig
from core.training.config import BalancingMethod, TrainingConfig
from core.training.results import TrainingRun

LIBRARIES = ("scikit-learn", "imbalanced-learn", "numpy", "numba")

_fingerprint_cache: WeakKeyDictionary[Table, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class ModelRecord:
    """The parameters and score of one model in a run."""

    name: str
    learner_name: str
    balancing: BalancingMethod
    params: Params
    score: float
    score_std: float


@dataclass(frozen=True)
class RunHistoryEntry:
    """The configuration needed to reproduce a run, and its scores. It holds no fitted model."""

    timestamp: str
    """Local time with its UTC offset, in ISO 8601 format."""
    file_name: str
    fingerprint: str
    row_count: int
    recipe: Recipe
    changes: tuple[str, ...]
    """A description of the effect of each cleaning step."""
    split_config: DataSplitConfig
    training_config: TrainingConfig
    policy: DecisionPolicy
    model_records: tuple[ModelRecord, ...]
    recommended_name: str
    elapsed_seconds: float
    software_versions: str
    """The versions of Branchwise, Python and `LIBRARIES` at training time."""
    note: str = ""


@dataclass(frozen=True)
class TestSetAccess:
    """The record of one opening of a test set."""

    timestamp: str
    run_index: int
    """The index of the run in `Project.history`."""
    model_title: str
    """The title of the model that was selected."""
    threshold: float | None


def get_timestamp() -> str:
    """Return the current local time with its UTC offset, in ISO 8601 format."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


@cache
def get_software_versions() -> str:
    """Return the versions of Branchwise, Python and `LIBRARIES` as one line."""
    libraries = [f"{name} {version(name)}" for name in LIBRARIES]
    return ", ".join([f"Branchwise {__version__}", f"Python {python_version()}", *libraries])


def compute_table_fingerprint(table: Table) -> str:
    """Return a hash of the column names, labels and parsed values of `table`."""
    if table not in _fingerprint_cache:
        digest = hashlib.sha256()
        for column in table.columns:
            digest.update(repr((column.name, column.labels)).encode())
            digest.update(column.values.tobytes())
        _fingerprint_cache[table] = digest.hexdigest()[:12]
    return _fingerprint_cache[table]


def make_history_entry(
    run: TrainingRun, table: Table, split_config: DataSplitConfig, policy: DecisionPolicy
) -> RunHistoryEntry:
    """Return the history entry of `run`, with the current time as its timestamp."""
    model_records = tuple(
        ModelRecord(
            result.name,
            result.learner_name,
            result.balancing,
            result.params,
            result.score,
            result.score_std,
        )
        for result in run.results
    )
    return RunHistoryEntry(
        get_timestamp(),
        table.name,
        compute_table_fingerprint(table),
        len(run.dataset.y),
        run.dataset.recipe,
        run.dataset.step_descriptions,
        split_config,
        run.training_config,
        policy,
        model_records,
        run.recommended_name,
        run.elapsed_seconds,
        get_software_versions(),
    )
