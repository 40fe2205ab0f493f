"""The rows on which an export must match its model: real rows and synthetic edge cases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import BoolArray, FloatArray, IntArray, sample_rows
from core.evaluation.decision_rule import DecisionRule
from core.export.column_format import is_percentage, parse_like_predict
from core.export.context import ExportContext, is_categorical_source
from core.io.column_parser import ParseContext, parse_column_with_spec
from core.io.durations import format_duration
from core.io.table import Column, ColumnType, FileLayout, ParseSpec, Table, format_iso_date
from core.models.tree.ensemble import TreeEnsemble
from core.preprocessing.expressions import SourceColumn
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform

CellValue = float | str | None
CellsByColumn = dict[str, list[CellValue]]
"""Cells by column name: a number, an ISO date, or None for a missing value.

A category is its raw text. Percentages and durations, which are ambiguous as numbers, are text too.
"""

TOLERANCE = 1e-8
_MAX_ROW_COUNT = 20_000
_MAX_OPERATION_COUNT = 12_000_000
"""About two seconds of pure Python. A larger model is verified on fewer rows."""
_MAX_CELLS = 400_000
"""Every export parses each text cell, so a wide table is verified on fewer rows."""
_MAX_SHAPE_ROWS = 40
_MIN_ROW_COUNT = 200
_MAX_THRESHOLD_COUNT = 200
_MIXED_ROW_COUNT = 150
_REFERENCE_DAY = 19_000.0


@dataclass(frozen=True, eq=False)
class VerificationData:
    """The input cells and expected probabilities: `real_row_count` real rows, then edge cases."""

    cells: CellsByColumn
    probabilities: FloatArray
    """The model's probabilities, of shape (row_count, class_count)."""
    real_row_count: int
    raw_cells: Mapping[str, list[CellValue]] = field(default_factory=dict)
    """The unparsed cells of the real rows: text, or the number in a numeric workbook cell."""

    @property
    def row_count(self) -> int:
        return len(self.probabilities)

    def with_raw_cells(self) -> "VerificationData":
        """Return a copy in which the real rows have their `raw_cells`."""
        raw_columns = {
            name: [*column_cells, *self.cells[name][self.real_row_count :]]
            for name, column_cells in self.raw_cells.items()
        }
        return replace(self, cells=self.cells | raw_columns)

    def take_rows(self, row_indices: IntArray) -> "VerificationData":
        """Return the rows at `row_indices`, without raw cells and with a `real_row_count` of 0."""
        cells = {
            name: [column_cells[row] for row in row_indices.tolist()]
            for name, column_cells in self.cells.items()
        }
        return VerificationData(cells, self.probabilities[row_indices], 0)

    def iter_records(self) -> Iterator[dict[str, CellValue]]:
        """Yield each row as a dict from column name to cell."""
        for row in range(self.row_count):
            yield {name: cells[row] for name, cells in self.cells.items()}


def build_verification_data(context: ExportContext) -> VerificationData:
    """Return a deterministic sample of the table's rows, followed by synthetic edge cases."""
    rng, table = np.random.default_rng(0), context.table
    row_cost = context.predictor.model.raw_model.to_expression().estimate_cost()
    budget_row_count = min(_MAX_OPERATION_COUNT // row_cost, _MAX_CELLS // len(context.sources))
    max_row_count = int(np.clip(budget_row_count, _MIN_ROW_COUNT, _MAX_ROW_COUNT))
    row_indices = sample_rows(np.arange(table.row_count if table else 0), max_row_count)
    if table and len(row_indices) < table.row_count:
        rare_shape_indices = [
            _find_shape_rows(table[name], row_indices) for name in context.sources
        ]
        row_indices = np.union1d(
            row_indices, sample_rows(np.concatenate(rare_shape_indices), max_row_count)
        )
    parsed_cells = {
        name: _get_parsed_cells(table[name], row_indices) if table else []
        for name in context.sources
    }
    raw_cells = (
        {name: _get_raw_cells(table, name, row_indices) for name in context.sources}
        if table
        else {}
    )
    base_cells = parsed_cells if table else make_synthetic_rows(context, 400)
    x = compute_features(context, base_cells, len(row_indices) or 400)
    edge_cases = [
        *_iter_single_edge_cases(context, base_cells, len(x), rng, max_row_count),
        *_iter_threshold_cases(
            context, base_cells, x, min(_MAX_THRESHOLD_COUNT, max_row_count // 4)
        ),
        *_iter_mixed_edge_cases(context, base_cells, len(x), rng),
    ]
    cells = {
        name: [*parsed_cells[name], *(row[name] for row in edge_cases)] for name in context.sources
    }
    x = compute_features(context, cells, len(row_indices) + len(edge_cases))
    if table is not None:
        # Use the table for the real rows, so that the expected values do not depend on `cells`.
        for index, feature in context.used_features.items():
            x[: len(row_indices), index] = feature.compute_values(table)[row_indices]
    return VerificationData(
        cells, context.predictor.model.predict_proba(x), len(row_indices), raw_cells
    )


def find_matching_rows(
    verification_data: VerificationData,
    context: ExportContext,
    probabilities: FloatArray,
    predicted_labels: Sequence[object],
) -> BoolArray:
    """Return the mask of the rows whose `probabilities` and `predicted_labels` match the model's.

    `probabilities` has shape (row_count, class_count), and may differ by `TOLERANCE`.
    """
    decision_rule, classes = context.predictor.decision_rule, context.predictor.classes
    class_indices = {label: index for index, label in enumerate(classes)}
    y_pred = np.array([class_indices.get(str(label), -1) for label in predicted_labels])
    is_close = (np.abs(probabilities - verification_data.probabilities) <= TOLERANCE).all(axis=1)
    return is_close & _is_valid_prediction(decision_rule, verification_data.probabilities, y_pred)


def _is_valid_prediction(
    decision_rule: DecisionRule, probabilities: FloatArray, y_pred: np.ndarray
) -> BoolArray:
    """Return where `y_pred` follows `decision_rule`. In a tie within rounding, either class
    does.
    """
    is_valid = decision_rule.predict(probabilities) == y_pred
    for perturbation in np.eye(probabilities.shape[1]) * 1e-12:
        is_valid |= (decision_rule.predict(probabilities + perturbation) == y_pred) | (
            decision_rule.predict(probabilities - perturbation) == y_pred
        )
    return cast(BoolArray, is_valid)


def compute_features(context: ExportContext, cells: CellsByColumn, row_count: int) -> FloatArray:
    """Parse and preprocess `cells` as prediction does.

    The result has shape (row_count, feature_count). Missing values and unused features are NaN.
    """
    columns = tuple(_parse_cells(source, cells[name]) for name, source in context.sources.items())
    x = np.full((row_count, len(context.predictor.features)), np.nan)
    for index, feature in context.used_features.items():
        x[:, index] = feature.compute_values(Table("", columns))
    return x


def make_synthetic_rows(context: ExportContext, row_count: int) -> CellsByColumn:
    """Return `row_count` rows of plausible values, sampled independently for each column."""
    rng, cells = np.random.default_rng(0), dict[str, list[CellValue]]()
    for index, feature in context.used_features.items():
        profile = context.predictor.feature_profiles[index]
        for source in feature.sources:
            candidates: list[CellValue]
            if is_categorical_source(source):
                candidates = [_get_raw_category(feature, key) for key in feature.category_codes]
            elif feature.transform is FeatureTransform.VALUE and len(profile.bin_edges):
                candidates = [
                    _make_cell(source.parse_spec, value) for value in profile.bin_edges.tolist()
                ]
            elif source.parse_spec.column_type is ColumnType.DATE:
                candidates = [
                    format_iso_date(_REFERENCE_DAY + day) for day in range(-1500, 1500, 37)
                ]
            else:
                candidates = [_make_cell(source.parse_spec, source.parse_spec.typical_magnitude)]
            samples = [
                candidates[sample_index]
                for sample_index in rng.integers(len(candidates), size=row_count)
            ]
            cells.setdefault(source.name, samples)
    return cells


def _get_raw_category(feature: Feature, key: str) -> str:
    """Return the raw value for the category `key`: its label, or `key` if it was relabeled."""
    label = (
        feature.labels[feature.category_codes[key]]
        if feature.transform is FeatureTransform.VALUE
        else key
    )
    return label if feature.sources[0].parse_spec.normalize_label(label) == key else key


def _make_cell(parse_spec: ParseSpec, value: float) -> CellValue:
    if parse_spec.column_type is ColumnType.DATE:
        return format_iso_date(value)
    if parse_spec.clock_unit:
        return format_duration(
            round(value * parse_spec.clock_unit) / parse_spec.clock_unit, parse_spec.clock_unit
        )
    return write_number(value, parse_spec) + "%" if is_percentage(parse_spec) else value


def write_number(value: float, parse_spec: ParseSpec) -> str:
    """Return `value` as exact text with the column's decimal mark."""
    return repr(float(value)).replace(".", parse_spec.decimal)


def _find_shape_rows(column: Column, sampled_indices: IntArray) -> IntArray:
    """Return one row index per cell shape, such as that of <0.01, that `sampled_indices` lacks."""
    unique_cells = pc.unique(column.cells)
    shapes = pc.replace_substring_regex(unique_cells, "[0-9]+", "0")
    sampled_shapes = pc.replace_substring_regex(column.cells.take(sampled_indices), "[0-9]+", "0")
    unsampled_shapes = pc.unique(
        shapes.filter(pc.invert(pc.is_in(shapes, pc.unique(sampled_shapes))))
    )
    examples = unique_cells.take(pc.index_in(unsampled_shapes[:_MAX_SHAPE_ROWS], shapes))
    if not len(examples):
        return np.zeros(0, np.intp)
    example_indices = pc.index_in(column.cells, examples).fill_null(-1).to_numpy()
    indices, first_rows = np.unique(example_indices, return_index=True)
    return first_rows[indices >= 0]


def _get_raw_cells(table: Table, name: str, row_indices: IntArray) -> list[CellValue]:
    column = table[name]
    texts: list[str] = column.cells.take(row_indices).to_pylist()
    if table.layout.separator is not None or column.column_type is not ColumnType.NUMBER:
        return list(texts)
    # A numeric workbook cell is stored as text with a decimal point, whatever the text cells use.
    is_typed = re.compile(r"-?\d+\.\d+").fullmatch
    is_ambiguous = column.parse_spec.decimal == ","
    return [float(text) if is_ambiguous and is_typed(text) else text for text in texts]


def _get_parsed_cells(column: Column, row_indices: np.ndarray) -> list[CellValue]:
    if column.parse_spec.clock_unit:
        values, unit = column.values[row_indices].tolist(), column.parse_spec.clock_unit
        return [None if np.isnan(value) else format_duration(value, unit, 6) for value in values]
    if is_percentage(column.parse_spec):
        values = column.values[row_indices].tolist()
        return [
            None if np.isnan(value) else _make_cell(column.parse_spec, value) for value in values
        ]
    if not column.labels or column.parse_spec.has_numeric_labels:
        return [column.get_parsed_value(row) for row in row_indices.tolist()]
    # Only a CSV file wraps a code as ="00123".
    unwrapped_cells = pc.replace_substring_regex(
        column.cells.take(row_indices), r'^\s*="(.*)"\s*$', r"\1"
    )
    return [cell or None for cell in unwrapped_cells.to_pylist()]


def _parse_cells(source: SourceColumn, cells: list[CellValue]) -> Column:
    if source.parse_spec.column_type is ColumnType.NUMBER:
        if is_percentage(source.parse_spec) or source.parse_spec.clock_unit:
            values = parse_like_predict([str(cell or "") for cell in cells], source.parse_spec)
        else:
            values = np.array(cells, float)
        return Column(source.name, source.parse_spec, values, (), pa.nulls(len(cells)))
    text = pa.array([cell or "" for cell in cells], pa.string())
    parse_spec = replace(source.parse_spec, decimal=".")
    return parse_column_with_spec(source.name, text, ParseContext(FileLayout()), parse_spec)[0]


def _make_edge_values(context: ExportContext, source: SourceColumn) -> list[CellValue]:
    features = {
        index: feature
        for index, feature in context.used_features.items()
        if source in feature.sources
    }
    if is_categorical_source(source):
        keys = list(
            {
                key: _get_raw_category(feature, key)
                for feature in features.values()
                for key in feature.category_codes
            }.values()
        )
        variants = [f"  {key.upper().replace(' ', '  ')} " for key in keys[:3] if key.isascii()]
        is_code = source.parse_spec.has_numeric_labels or source.parse_spec.code_length
        variants += [f"{key}." for key in keys[:2] if not is_code]
        return [None, "never seen in training", *variants, *keys[:100]]
    if source.parse_spec.column_type is ColumnType.DATE:
        leap_day, before_1970 = "2024-02-29", "1969-12-28 23:59:59"
        return [None, leap_day, before_1970, "2023-12-31 23:59:59", "2000-01-01"]
    extreme_value = (2 if source.parse_spec.clock_unit else 1000) * (
        source.parse_spec.typical_magnitude or 1.0
    )
    values = [
        0.0,
        extreme_value,
        -extreme_value,
        *(code for feature in features.values() for code in feature.missing_sentinels),
    ]
    return [None, *(_make_cell(source.parse_spec, value) for value in values)]


def _get_record(cells: CellsByColumn, row_index: int) -> dict[str, CellValue]:
    return {name: values[row_index] for name, values in cells.items()}


def _iter_single_edge_cases(
    context: ExportContext,
    cells: CellsByColumn,
    row_count: int,
    rng: np.random.Generator,
    max_count: int,
) -> Iterator[dict[str, CellValue]]:
    yield dict.fromkeys(cells)
    substitutions = [
        (name, value)
        for name, source in context.sources.items()
        for value in _make_edge_values(context, source)
    ]
    for index in sample_rows(np.arange(len(substitutions)), min(max_count, 2000)):
        name, value = substitutions[index]
        yield {**_get_record(cells, int(rng.integers(row_count))), name: value}


def _iter_mixed_edge_cases(
    context: ExportContext, cells: CellsByColumn, row_count: int, rng: np.random.Generator
) -> Iterator[dict[str, CellValue]]:
    """Yield rows with missing or edge values in several columns at once."""
    edge_values = {
        name: _make_edge_values(context, source)[:4] for name, source in context.sources.items()
    }
    for row in rng.integers(row_count, size=_MIXED_ROW_COUNT).tolist():
        changed_names = (name for name in cells if rng.random() < 0.3)
        yield {
            **_get_record(cells, row),
            **{
                name: edge_values[name][rng.integers(len(edge_values[name]))]
                for name in changed_names
            },
        }


def _iter_threshold_cases(
    context: ExportContext, cells: CellsByColumn, x: FloatArray, max_count: int
) -> Iterator[dict[str, CellValue]]:
    """Yield rows that reach a split, with a missing value, the threshold, and a value just
    above.
    """
    for trees in context.predictor.model.raw_model.to_expression().iterate_tree_ensembles():
        tree_indices = sample_rows(np.arange(len(trees.roots)), max_count // 8)
        split_rows = [
            pair
            for tree in tree_indices.tolist()
            for pair in _find_rows_by_split(trees, tree, x).items()
        ]
        for index in sample_rows(np.arange(len(split_rows)), max_count):
            node, row = split_rows[index]
            feature = context.used_features[int(trees.nodes["column"][node])]
            threshold = float(trees.nodes["cut"][node])
            values: list[CellValue] = [None]
            if (
                not feature.is_categorical
                and feature.transform is FeatureTransform.VALUE
                and np.isfinite(threshold)
            ):
                # Small enough to detect float32 rounding, and large enough for a spreadsheet.
                next_value = float(f"{threshold + (abs(threshold) or 1.0) * 1e-12:.15g}")
                values += [
                    _make_cell(feature.sources[0].parse_spec, value)
                    for value in (threshold, next_value)
                ]
            yield from ({**_get_record(cells, row), feature.source_name: value} for value in values)


def _find_rows_by_split(trees: TreeEnsemble, tree_index: int, x: FloatArray) -> dict[int, int]:
    """Return, by node index, the index of one row of `x` for each split that a row reaches."""
    leaf_indices, row_indices = np.unique(trees.find_leaf_indices(x, tree_index), return_index=True)
    rows_by_node = dict(zip(leaf_indices.tolist(), row_indices.tolist(), strict=True))
    root, rows_by_split = int(trees.roots[tree_index]), {}
    nodes = trees.nodes[root : int(leaf_indices.max())].tolist()
    for node in reversed(range(root, root + len(nodes))):
        _threshold, _feature_index, first_child, _table, branch_count, _missing_branch = nodes[
            node - root
        ]
        for child in range(first_child, first_child + branch_count):
            if child in rows_by_node:
                rows_by_split[node] = rows_by_node[node] = rows_by_node[child]
    return rows_by_split
