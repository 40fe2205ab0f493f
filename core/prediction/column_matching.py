"""Matches the columns that a model requires to the columns of a new table."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from core.data_checks.drift import FeatureProfile, build_feature_profile, compute_drift
from core.errors import UserError
from core.i18n import _, ngettext
from core.io import column_names
from core.io.column_names import match_names_by_position
from core.io.loader import reload_table
from core.io.options import DEFAULT_READ_OPTIONS, FIXED_WIDTH, ReadOptions
from core.io.parse_messages import format_examples, quote_text
from core.io.reparse import reparse_table
from core.io.table import Column, ColumnType, ParseSpec, Table, normalize_category, normalize_text
from core.io.table_builder import make_names_distinct
from core.prediction.predictor import Predictor
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform

_MIN_SIMILARITY = 0.6
_CONTENT_SIMILARITY_WEIGHT = 0.9
_MAX_READ_ATTEMPTS = 8


@dataclass(frozen=True, eq=False)
class ColumnMatch:
    """A mapping of the columns of `predictor` to those of `table`, possibly incomplete."""

    predictor: Predictor
    table: Table
    column_mapping: Mapping[str, str]
    """Training name to name in `table`. Includes the target if `table` has it."""

    @property
    def missing_columns(self) -> list[str]:
        """The training names of the required columns that have no match."""
        return [name for name in self.predictor.parse_specs if name not in self.column_mapping]

    @property
    def unmatched_columns(self) -> list[str]:
        """The columns of `table` that match no column of the model."""
        matched_names = set(self.column_mapping.values())
        return [name for name in self.table.names if name not in matched_names]

    def suggest_column(self, name: str) -> str | None:
        """Return the unmatched column most similar to the missing column `name`, or None."""
        similarities = {
            candidate: self._compute_similarity(name, self.table[candidate])
            for candidate in self.unmatched_columns
        }
        best_name = max(similarities, key=similarities.__getitem__, default=None)
        return (
            best_name
            if best_name is not None and similarities[best_name] >= _MIN_SIMILARITY
            else None
        )

    def _compute_similarity(self, name: str, column: Column) -> float:
        name_similarity = SequenceMatcher(
            None, _normalize_name(name), _normalize_name(column.name)
        ).ratio()
        for feature, profile in zip(
            self.predictor.features, self.predictor.feature_profiles, strict=True
        ):
            if feature.source_name == name and feature.transform is FeatureTransform.VALUE:
                return max(
                    name_similarity,
                    _CONTENT_SIMILARITY_WEIGHT
                    * _compute_content_similarity(feature, profile, column),
                )
        return name_similarity

    def describe_mismatch(self, max_listed: int = 30) -> str:
        """Return a message that lists the missing columns, or else names an ambiguous one."""
        ambiguous_names = _find_ambiguous_columns(self.predictor, self.table)
        if absent_names := [name for name in self.missing_columns if name not in ambiguous_names]:
            return describe_missing_columns(self.table, absent_names, max_listed)
        message = _("{file} has two different columns called “{column}”. Which one is meant?")
        return message.format(file=self.table.name, column=self.missing_columns[0])

    def build_aligned_table(self) -> Table:
        """Return the matched columns, with the names and parse specs that they had in training.

        Raise `UserError` if a required column is missing.
        """
        if self.missing_columns:
            raise UserError(self.describe_mismatch())
        columns = tuple(
            replace(self.table[table_name], name=name)
            for name, table_name in self.column_mapping.items()
        )
        training_names = {table_name: name for name, table_name in self.column_mapping.items()}
        findings = tuple(
            replace(finding, column=training_names.get(finding.column or ""))
            for finding in self.table.findings
            if finding.column is None or finding.column in training_names
        )
        matched_table = replace(self.table, columns=columns, findings=findings)
        return reparse_table(matched_table, self.predictor.parse_specs)


def match_columns(
    predictor: Predictor, table: Table, renames: Mapping[str, str] | None = None
) -> ColumnMatch:
    """Match the columns of `predictor` to `table`, by name or by position in a headerless file.

    `renames` maps training names to names in `table`, and takes precedence.
    """
    expected = [*predictor.parse_specs, predictor.target_encoding.source.name]
    mapping = {
        _resolve_expected_name(name, expected): table[table_name].name
        for name, table_name in (renames or {}).items()
    }
    positional_mapping = match_names_by_position(predictor.manual_column_names, table)
    mapping = {
        name: table_name
        for name, table_name in positional_mapping.items()
        if table_name not in mapping.values()
    } | mapping

    def get_unambiguous(named_table: Table) -> list[str]:
        ambiguous_names = [
            name for name in _find_ambiguous_columns(predictor, named_table) if name not in mapping
        ]
        return [name for name in expected if name not in ambiguous_names]

    return ColumnMatch(predictor, table, _find_under_best_header(get_unambiguous, table, mapping))


def _find_ambiguous_columns(predictor: Predictor, table: Table) -> list[str]:
    """Return the model's columns whose name heads two columns of `table` with different cells."""
    required_names, ambiguous_names = (
        {normalize_text(name): name for name in predictor.parse_specs},
        [],
    )
    named_columns = list(zip(table.raw_names or table.names, table.columns, strict=True))
    # A model that uses "x (2)" was trained on a file with the same duplicate names.
    known_names = {*required_names, normalize_text(predictor.target_encoding.source.name)}
    known_duplicates = {
        normalize_text(raw_name)
        for raw_name, column in named_columns
        if normalize_text(column.name) in known_names - {normalize_text(raw_name)}
    }
    for raw_name, column in named_columns:
        name = (
            None
            if normalize_text(raw_name) in known_duplicates
            else required_names.get(normalize_text(raw_name))
        )
        if (
            name
            and normalize_text(column.name) not in required_names
            and not column.cells.equals(table[name].cells)
        ):
            ambiguous_names.append(name)
    return ambiguous_names


def read_matching_table(
    predictor: Predictor,
    read_with_options: Callable[[ReadOptions], Table],
    renames: Mapping[str, str] | None = None,
) -> ColumnMatch:
    """Read and match a table, retrying other separator, header or sheet options on a mismatch.

    `read_with_options` reads the table, and ignores any option that the user has set explicitly.
    """
    default_match = match_columns(
        predictor, table := read_with_options(DEFAULT_READ_OPTIONS), renames
    )
    best_match, layout = default_match, table.layout
    alternative_options: list[ReadOptions] = []
    if default_match.missing_columns and layout.separator == FIXED_WIDTH:
        alternative_options.append(ReadOptions(separator=" "))
    if 2 * len(default_match.missing_columns) > len(predictor.parse_specs):
        if layout.header is not None:
            alternative_options.append(ReadOptions(header=not layout.header, skip_above=0))
        alternative_options += [
            ReadOptions(sheet=sheet) for sheet in layout.sheets if sheet != layout.sheet
        ]
    for options in alternative_options[:_MAX_READ_ATTEMPTS]:
        with suppress(UserError):
            if not (
                alternative_match := match_columns(predictor, read_with_options(options), renames)
            ).missing_columns:
                best_match = alternative_match
                break
    parse_specs = {
        best_match.column_mapping[name]: parse_spec
        for name, parse_spec in predictor.parse_specs.items()
        if name in best_match.column_mapping
    }
    return replace(best_match, table=restore_raw_dates(best_match.table, parse_specs))


def restore_raw_dates(table: Table, parse_specs: Mapping[str, ParseSpec]) -> Table:
    """Return `table` without the date conversion of columns that were trained as plain numbers.

    `parse_specs` is keyed by the names in `table`. Release 0.2 read Stata's months as numbers.
    """
    names = tuple(
        name
        for name in table.layout.converted_dates
        if name in parse_specs
        and (
            parse_specs[name].column_type is ColumnType.NUMBER
            or parse_specs[name].has_numeric_labels
        )
    )
    return reload_table(table, replace(table.options, raw_dates=names)) if names else table


def find_columns(
    expected: Sequence[str], table: Table, explicit_mapping: Mapping[str, str]
) -> dict[str, str]:
    """Map each name in `expected` that matches a column of `table` to that column's name."""
    return _find_under_best_header(lambda _named: expected, table, explicit_mapping)


def _find_under_best_header(
    get_expected: Callable[[Table], Sequence[str]],
    table: Table,
    explicit_mapping: Mapping[str, str],
) -> dict[str, str]:
    """Match by `table.names`, or by the alternative header that matches the most columns."""
    best_mapping = _find_by_name(get_expected(table), table, explicit_mapping)
    for raw_names in table.layout.alternative_names:
        if len(raw_names) != len(table.columns):
            continue
        aliases = dict(zip(table.names, make_names_distinct(raw_names)[0], strict=True))
        aliased_table = replace(column_names.rename_columns(table, aliases), raw_names=raw_names)
        aliased_mapping = {
            name: aliases[table_name] for name, table_name in explicit_mapping.items()
        }
        mapping = _find_by_name(get_expected(aliased_table), aliased_table, aliased_mapping)
        if len(mapping) > len(best_mapping):
            names_by_alias = {alias: table_name for table_name, alias in aliases.items()}
            best_mapping = {name: names_by_alias[alias] for name, alias in mapping.items()}
    return best_mapping


def _find_by_name(
    expected: Sequence[str], table: Table, explicit_mapping: Mapping[str, str]
) -> dict[str, str]:
    """Extend `explicit_mapping` by exact names, then by increasingly normalized names."""
    mapping = dict(explicit_mapping)
    for normalize in (str, normalize_text, _normalize_name):
        matched_names = set(mapping.values())
        candidates_by_key: dict[str, list[str]] = {}
        for table_name in table.names:
            if table_name not in matched_names:
                candidates_by_key.setdefault(normalize(table_name), []).append(table_name)
        expected_by_key: dict[str, list[str]] = {}
        for name in expected:
            if name not in mapping:
                expected_by_key.setdefault(normalize(name), []).append(name)
        # Skip keys that are not unique, because a guess could silently swap two columns.
        for key, names in expected_by_key.items():
            if len(names) == len(candidates_by_key.get(key, ())) == 1:
                mapping[names[0]] = candidates_by_key[key][0]
    return mapping


def describe_missing_columns(
    table: Table, missing_columns: Sequence[str], max_listed: int = 30
) -> str:
    """Return a message that lists up to `max_listed` of the `missing_columns` of `table`."""
    return ngettext(
        "{file} lacks a column that the model needs: {columns}.",
        "{file} lacks columns that the model needs: {columns}.",
        len(missing_columns),
    ).format(
        file=table.name,
        columns=format_examples(
            [quote_text(name) for name in missing_columns], max_count=max_listed
        ),
    )


def _compute_content_similarity(feature: Feature, profile: FeatureProfile, column: Column) -> float:
    """Return the similarity, from 0 to 1, of `column` to the training values of `feature`.

    A feature with at most two categories scores 0, because many columns hold yes and no.
    """
    if feature.is_categorical:
        known_categories = set(map(normalize_category, feature.category_codes))
        categories = set(map(normalize_category, column.labels[:1000]))
        return (
            len(known_categories & categories) / len(known_categories | categories)
            if len(known_categories) > 2
            else 0.0
        )
    if (
        column.column_type is not feature.sources[0].parse_spec.column_type
        or len(profile.bin_edges) < 3
    ):
        return 0.0
    current_profile = build_feature_profile(feature, column.values[:5000], profile.bin_edges)
    psi, has_drifted = compute_drift(profile, current_profile, is_category=False)
    return 0.0 if has_drifted or math.isnan(psi) else 1 / (1 + psi)


def _resolve_expected_name(name: str, expected: list[str]) -> str:
    for expected_name in expected:
        if normalize_text(expected_name) == normalize_text(name):
            return expected_name
    raise UserError(_("The model uses no column “{name}”.").format(name=name))


def _normalize_name(name: str) -> str:
    """Return a key under which "Days away", "days_away" and "DaysAway" are equal."""
    return re.sub(
        r"[\s_]|(?<=[^\W\d])[.-](?=[^\W\d])", "", unicodedata.normalize("NFKC", name)
    ).lower()
