"""Detects groups of rows that share a key: a column's value, or a part of an identifier.

An ordinary category repeats too, but a subject's rows resemble each other, so that a model can
recognize the subject. The controls are rows with adjacent keys, because rows with neighboring
values of a measurement are similar and rows with neighboring identifiers are not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.arrays import FloatArray, IntArray, sample_rows
from core.data_checks.dependence.resemblance import (
    MIN_GROUPS_PER_CLASS,
    SUPPORTING_Z,
    LabeledRows,
    PairSimilarity,
    compare_features,
    compare_targets,
    compute_pair_distances,
    make_evidence,
    make_random_pairs,
)
from core.data_checks.name_heuristics import is_identifier_name, is_subject_id_name
from core.io.table import Column, ColumnType
from core.parallel import map_parallel
from core.preprocessing.dependence import Dependence, DependenceKind
from core.preprocessing.identifier_parts import (
    FIXED_WIDTH_PATTERNS,
    extract_parts,
    make_part_ids,
    select_part_patterns,
)

MIN_GROUP_COUNT = 8
MAX_GROUP_FRACTION = 0.3
SMALL_GROUP_ROWS = 20
_MIN_GROUPED_FRACTION = 0.2
_MIN_CODE_ROWS = 8
_MAX_CANDIDATE_COLUMNS, _MAX_IDENTIFIER_COLUMNS = 12, 3


@dataclass(frozen=True)
class _KeyTest:
    features: PairSimilarity
    """The feature similarity, with pairs of adjacent keys as controls."""
    target: PairSimilarity
    """The target similarity, with random controls: subjects are often numbered class by class."""
    copy_fraction: float
    """The fraction of same-key pairs that are duplicates, which the feature test omits."""

    @property
    def strength(self) -> float:
        return max(self.features.strength, 0) + max(self.target.strength, 0)

    @property
    def is_recognizable(self) -> bool:
        """Whether the features identify the group strongly, or weakly with a shared target."""
        return self.features.is_significant(0.45) or (
            self.features.is_significant(0.15) and self.target.is_significant(0.3, SUPPORTING_Z)
        )


@dataclass(frozen=True)
class _KeyCandidate:
    dependence: Dependence
    strength: float
    group_count: int
    has_shared_target: bool = False


def find_shared_key(
    data: LabeledRows, columns: Sequence[Column], identifiers: Sequence[Column]
) -> Dependence | None:
    """Return a significant grouping by one of `columns` or a part of one of `identifiers`, or None.

    Among nested groupings with comparable evidence, return the coarsest, which also keeps the finer
    groups together.
    """
    # A sample of this size keeps several hundred pairs even of groups of two.
    indices = sample_rows(np.arange(len(data.y)), max(10_000, 30 * int(len(data.y) ** 0.5)))
    sample = replace(data, row_indices=data.row_indices[indices], y=data.y[indices])
    key_columns = sorted(filter(_can_be_key, columns), key=_rank_as_identifier, reverse=True)
    candidates = [
        candidate
        for column in key_columns[:_MAX_CANDIDATE_COLUMNS]
        if (candidate := _test_column(sample, column, is_leading=column in columns[:2]))
    ]
    identifier_candidates = [
        candidate
        for candidate in candidates
        if candidate.dependence.kind is DependenceKind.IDENTIFIER
    ]
    if identifier := _select_candidate(identifier_candidates):
        # An identifier that repeats may still have a coarser part, such as S001 in S001_2.
        name = identifier.dependence.column
        identifiers = [column for column in key_columns if column.name == name and column.labels]
    part_candidates = [
        candidate
        for column in identifiers[:_MAX_IDENTIFIER_COLUMNS]
        for candidate in _test_parts(sample, column)
        if identifier is None or candidate.has_shared_target
    ]
    selected = _select_candidate(part_candidates) or identifier or _select_candidate(candidates)
    return selected.dependence if selected else None


def _select_candidate(candidates: Sequence[_KeyCandidate]) -> _KeyCandidate | None:
    """Return the coarsest of the candidates whose evidence is comparable to the strongest."""
    min_strength = 0.7 * max((candidate.strength for candidate in candidates), default=0)
    comparable = [candidate for candidate in candidates if candidate.strength >= min_strength]
    return min(comparable, key=lambda candidate: candidate.group_count, default=None)


def _has_groups_per_class(group_count: int, y: IntArray, key_test: _KeyTest) -> bool:
    """Return False for groups that are nearly the classes: holding one out would hide a class."""
    class_count = np.count_nonzero(np.bincount(y))
    return bool(group_count >= MIN_GROUPS_PER_CLASS * class_count) or key_test.target.strength < 0.8


def _can_be_key(column: Column) -> bool:
    values, counts = column.value_counts
    row_count = len(column.values)
    if (
        column.column_type is ColumnType.DATE
        or len(values) < MIN_GROUP_COUNT
        or counts.sum() < 0.9 * row_count
    ):
        return False
    if counts[counts > 1].sum() < 0.02 * row_count or counts.max() > MAX_GROUP_FRACTION * row_count:
        return False
    return _is_discrete(column) or bool(1.5 <= counts.mean() <= SMALL_GROUP_ROWS)


def _is_discrete(column: Column) -> bool:
    return bool(column.labels) or bool((column.value_counts[0] % 1 == 0).all())


def _rank_as_identifier(column: Column) -> tuple[bool, bool, bool, float]:
    """Return a sort key that is highest for named identifiers, labels, and even group sizes."""
    counts = column.value_counts[1]
    evenness = counts.mean() / counts.max() if counts.mean() >= 1.5 else 0.0
    return (
        is_identifier_name(column.name),
        bool(column.labels),
        _is_discrete(column),
        float(evenness),
    )


def _test_column(data: LabeledRows, column: Column, is_leading: bool) -> _KeyCandidate | None:
    values, counts = column.value_counts
    features = [feature for feature in data.features if feature is not column]
    is_named, is_subject = is_identifier_name(column.name), is_subject_id_name(column.name)
    is_coded = not column.labels or any(character.isdigit() for character in column.labels[0])
    has_many_groups = len(values) >= 20 and counts.max() <= 0.1 * counts.sum()
    if not features or not (is_named or is_coded or has_many_groups):
        return None
    # In a table of near-duplicates every measurement repeats, so such pairs are no evidence.
    max_copy_cells = 0 if is_named or column.labels else len(features) // 5
    key_test = _test_keys(
        replace(data, features=features), column.values[data.row_indices], max_copy_cells
    )
    has_small_groups = has_many_groups and counts.mean() <= SMALL_GROUP_ROWS
    # Among many classes, a column that only determines the target is a code for it, and a leak.
    is_target_determined = (
        has_small_groups and len(values) >= 30 and key_test.target.is_significant(0.95)
    )
    # Subjects of a study share one number of visits, whereas the counts of a code vary.
    is_balanced = counts.mean() >= 3 and counts.max() <= 1.2 * np.median(counts)
    is_target_determined &= data.y.max() == 1 or counts.mean() < _MIN_CODE_ROWS or is_balanced
    is_distinct = key_test.features.is_significant(0.45) and len(features) >= 3
    kind, bonus = DependenceKind.IDENTIFIER, 0.0
    if is_subject and (is_coded or len(values) >= 30):
        is_grouping, bonus = True, 10.0
    elif is_named:
        is_grouping, bonus = (
            key_test.features.is_significant(0.25) or key_test.target.is_significant(0.25),
            2.0,
        )
        is_grouping |= key_test.is_recognizable
    elif column.labels:
        is_copied = has_many_groups and key_test.copy_fraction > 0.95 and len(features) >= 3
        is_grouping = is_copied or is_target_determined
        is_grouping |= is_distinct and (has_small_groups or (is_coded and _has_even_sizes(counts)))
        is_grouping |= is_coded and has_small_groups and key_test.is_recognizable
    else:
        has_shared_target = key_test.target.is_significant(0.3, SUPPORTING_Z)
        is_grouping = is_distinct and (
            has_many_groups or (_has_even_sizes(counts) and has_shared_target)
        )
        is_grouping |= has_small_groups and key_test.is_recognizable
        is_grouping |= is_target_determined and is_balanced
        if not (_is_discrete(column) and _is_numbering(values, is_leading)):
            kind, is_grouping = DependenceKind.SHARED_VALUE, is_grouping and has_shared_target
    if not is_grouping or not (is_subject or _has_groups_per_class(len(values), data.y, key_test)):
        return None
    is_significant = key_test.target.is_significant(0) or key_test.features.is_significant(0)
    evidence = make_evidence(key_test.target, key_test.features) if is_significant else None
    return _KeyCandidate(
        Dependence(kind, column.name, evidence), bonus + key_test.strength, len(values)
    )


def _has_even_sizes(counts: IntArray) -> bool:
    return bool(counts.max() <= 3 * np.median(counts))


def _is_numbering(values: FloatArray, is_leading: bool) -> bool:
    """Return whether the sorted distinct integers `values` look assigned, not measured."""
    span = values[-1] - values[0]
    if len(values) >= 0.8 * span:
        return True
    if values[0] < 0 or np.mean(values % 5 == 0) > 0.6:
        return False
    deviation = np.abs((values - values[0]) / span - np.linspace(0, 1, len(values))).max()
    return is_leading or bool(deviation < min(0.1, 1.2 / len(values) ** 0.5))


def _test_parts(data: LabeledRows, column: Column) -> Iterator[_KeyCandidate]:
    features = [feature for feature in data.features if feature is not column]
    # Keep one row per identifier, so that repeats of the full identifier do not count for a part.
    first_indices = np.unique(column.values[data.row_indices], return_index=True)[1]
    data = LabeledRows(features, data.row_indices[first_indices], data.y[first_indices])
    tested_signatures = set()
    # In a sample, a row keeps its partner only as often as that partner is sampled.
    min_grouped_rows = (
        _MIN_GROUPED_FRACTION * len(data.row_indices) ** 2 / len(column.value_counts[0])
    )
    patterns = select_part_patterns(column, data.row_indices) if features else []
    all_part_ids = map_parallel(partial(make_part_ids, column, data.row_indices), patterns)
    for pattern, part_ids in zip(patterns, all_part_ids, strict=True):
        counts = np.bincount(part_ids)
        if len(counts) < MIN_GROUP_COUNT or counts.max() > MAX_GROUP_FRACTION * len(part_ids):
            continue
        if (signature := np.sort(counts).tobytes()) in tested_signatures:
            continue
        if counts[counts > 1].sum() < min_grouped_rows:
            continue
        tested_signatures.add(signature)
        key_test = _test_keys(data, part_ids, max_copy_cells=0)
        # Any sequential number has shared prefixes, so a fixed-width part needs stronger evidence.
        is_fixed_width = pattern in FIXED_WIDTH_PATTERNS
        is_grouping = (
            key_test.features.is_significant(0.35) if is_fixed_width else key_test.is_recognizable
        )
        if is_grouping and _has_groups_per_class(len(counts), data.y, key_test):
            example_indices = data.row_indices[[int(np.argmax(counts[part_ids] > 1))]]
            example = (
                column.cells[example_indices[0]].as_py(),
                extract_parts(column, example_indices, pattern)[0].as_py(),
            )
            evidence = make_evidence(key_test.target, key_test.features)
            kind = DependenceKind.IDENTIFIER_PART
            dependence = Dependence(kind, column.name, evidence, pattern, example)
            yield _KeyCandidate(
                dependence, key_test.strength, len(counts), key_test.target.is_significant(0.5)
            )


def _test_keys(data: LabeledRows, keys: FloatArray | IntArray, max_copy_cells: int) -> _KeyTest:
    """Test the pairs that share a key, except those that differ in `max_copy_cells` or fewer."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(keys)))
    order = order[keys[order].argsort(kind="stable")]
    pairs = np.stack([order[:-1], order[1:]])
    related = pairs[:, keys[pairs[0]] == keys[pairs[1]]]
    # Random rows of consecutive keys, so that a few large groups still give enough controls.
    starts, group_ids, sizes = np.unique(keys[order], True, True, True)[1:]
    target_similarity = compare_targets(data.y, related, make_random_pairs(len(keys)))
    # Rows of one class resemble each other anyway, so groups of one class get controls from it.
    group_order = np.argsort(
        data.y[order[starts]] * (target_similarity.strength > 0.9), kind="stable"
    )
    next_groups = np.empty_like(group_order)
    next_groups[group_order] = np.append(group_order[1:], group_order[-2:][0])
    next_ids = next_groups[group_ids]
    offsets = np.random.default_rng(1).integers(sizes[next_ids])
    control = np.stack([order, order[starts[next_ids] + offsets]])
    related_cells, control_cells = compute_pair_distances(data, related, control)
    is_copy = np.count_nonzero(related_cells, axis=0) <= max_copy_cells
    is_control_copy = np.count_nonzero(control_cells, axis=0) <= max_copy_cells
    return _KeyTest(
        compare_features(related_cells[:, ~is_copy], control_cells[:, ~is_control_copy]),
        target_similarity,
        float(is_copy.mean()) if len(is_copy) else 0.0,
    )
