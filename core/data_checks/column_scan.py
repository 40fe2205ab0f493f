"""Scans a table's columns once per target for identifiers, leakage and row dependence."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from core.data_checks import identifiers
from core.data_checks.crosstabs import TargetSample
from core.data_checks.dependence.detection import detect_dependence
from core.data_checks.leakage import LeakageCandidate, LeakageScreening, screen_columns
from core.errors import UserError
from core.i18n import _
from core.io.parallel_columns import map_columns
from core.io.table import Table
from core.preprocessing.dataset import encode_target
from core.preprocessing.dependence import Dependence
from core.preprocessing.recipe import ExclusionReason, Recipe
from core.progress import Progress


@dataclass(frozen=True)
class ColumnScan:
    uninformative_columns: Mapping[str, ExclusionReason]
    leakage_candidates: Mapping[str, LeakageCandidate]
    dependence: Dependence | None
    strong_measurements: Mapping[str, str]


_scan_cache: WeakKeyDictionary[Table, tuple[object, ColumnScan]] = WeakKeyDictionary()
"""The latest scan of each table. Most edits do not change the classes, so they can reuse it."""


def scan_columns(table: Table, recipe: Recipe, progress: Progress) -> ColumnScan:
    """Return the scan of all columns of `table` except the target of `recipe`, with caching."""
    target_column = table[recipe.target_name]
    # Leakage is detected on the unprocessed columns, so only the target's steps apply.
    steps = tuple(step for step in recipe.steps if step.columns == (target_column.name,))
    cache_key = (target_column.name, recipe.target_alias, steps)
    if (cached := _scan_cache.get(table)) and cached[0] == cache_key:
        return cached[1]
    columns = [column for column in table.columns if column is not target_column]
    message = _("Looking for identifiers")
    reasons = map_columns(
        identifiers.find_exclusion_reason,
        columns,
        table.row_count,
        progress.make_subrange(0, 0.4),
        message,
    )
    uninformative_columns = {
        column.name: reason for column, reason in zip(columns, reasons, strict=True) if reason
    }
    informative_columns = [column for column in columns if column.name not in uninformative_columns]
    progress.report_fraction(0.4, _("Looking for leaks"))
    try:
        encoding, row_indices, y = encode_target(
            Recipe(target_column.name, steps=steps).apply_steps(table)
        )
    except UserError:  # `select_data` reports why the target has no classes.
        screening, dependence = LeakageScreening(), None
    else:
        target = TargetSample(
            recipe.target_alias or target_column.name, encoding.classes, row_indices, y
        )
        screening = screen_columns(informative_columns, target, progress.make_subrange(0.4, 0.8))
        leakage_candidates = screening.leakage_candidates
        progress.report_fraction(0.8, _("Looking for rows that depend on each other"))
        dependence = detect_dependence(
            columns,
            uninformative_columns,
            leakage_candidates,
            row_indices,
            y,
            progress.make_subrange(0.8, 1),
        )
    scan = ColumnScan(
        uninformative_columns,
        screening.leakage_candidates,
        dependence,
        screening.strong_measurements,
    )
    _scan_cache[table] = cache_key, scan
    return scan
