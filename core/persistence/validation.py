"""Checks the invariants of objects loaded from a file, and raises `CorruptFileError`.

The compiled tree traversals do not check bounds, so an invalid index would crash the process or
read arbitrary memory.
"""

from collections.abc import Sequence

import numpy as np

from core.arrays import IntArray, are_valid_codes, are_valid_indices
from core.evaluation.decision_rule import DecisionRule
from core.inspection.shapley import BACKGROUND_SIZE
from core.io.table import ColumnType, Table
from core.models.model import Model
from core.models.validation import InvalidModelError
from core.persistence.archive import CorruptFileError, require_valid
from core.prediction.predictor import Predictor
from core.preprocessing.features import Feature
from core.preprocessing.target import TargetEncoding
from core.preprocessing.transforms import TRANSFORMS, FeatureTransform
from core.project.project import Project
from core.training.results import TrainingRun


def validate_predictor(predictor: Predictor) -> None:
    """Raise `CorruptFileError` if an array or index of `predictor` is inconsistent."""
    features, class_count = predictor.features, len(predictor.classes)
    _validate_features(features)
    _validate_model(predictor.model, features, class_count)
    _validate_decision_rule(predictor.decision_rule, class_count)
    _validate_target_encoding(predictor.target_encoding, class_count)
    _require_shape("background", predictor.background, (BACKGROUND_SIZE, len(features)))
    for feature, values in zip(features, predictor.background.T, strict=True):
        require_valid(
            not feature.is_categorical or are_valid_codes(values, len(feature.labels)),
            f"background codes of {feature.name!r} must be in range({len(feature.labels)})",
        )
    require_valid(
        (np.diff([0, *predictor.bin_edges, 1]) >= 0).all(),
        f"bin_edges must be sorted and in [0, 1], got {predictor.bin_edges}",
    )
    profiles = predictor.feature_profiles
    require_valid(
        len(profiles) == len(features),
        f"feature_profiles must have length {len(features)}, got {len(profiles)}",
    )
    for feature, profile in zip(features, profiles, strict=True):
        bin_count = len(feature.labels) or len(profile.bin_edges) + 1
        _require_shape(f"profile counts of {feature.name!r}", profile.counts, (bin_count,))
        require_valid(
            (profile.counts >= 0).all() and profile.missing_count >= 0,
            f"profile counts and missing_count of {feature.name!r} must be non-negative",
        )
        require_valid(
            profile.bin_edges.ndim == 1 and (np.diff(profile.bin_edges) >= 0).all(),
            f"profile bin_edges of {feature.name!r} must be 1-D and sorted",
        )


def validate_project(project: Project) -> None:
    """Raise `CorruptFileError` if a table, an index or the run of `project` is inconsistent."""
    run, entry_count = project.run, len(project.history)
    run_table = run.dataset.table if run else None
    tables = {project.table, project.training_table, project.split_config.test_table, run_table}
    for table in tables:
        if table is not None:
            _validate_table(table)
    for access in project.test_accesses:
        _require_index("TestSetAccess.run_index", access.run_index, entry_count)
    if run is not None:
        _require_index("run_index", project.run_index, entry_count)
        _validate_run(run)
        _validate_decision_rule(project.decision_rule, len(run.dataset.classes))


def _require_shape(name: str, array: np.ndarray | None, shape: tuple[int, ...]) -> None:
    """Raise `CorruptFileError` unless `array` is None or has `shape`."""
    if array is not None:
        require_valid(array.shape == shape, f"{name} must have shape {shape}, got {array.shape}")


def _require_index(name: str, index: int, size: int) -> None:
    require_valid(0 <= index < size, f"{name} must be in range({size}), got {index}")


def _require_indices(name: str, indices: IntArray, size: int) -> None:
    require_valid(are_valid_indices(indices, size), f"{name} must be 1-D and in range({size})")


def _validate_table(table: Table) -> None:
    require_valid(
        table.columns and len(table.names) == len(table.columns),
        f"table {table.name!r} must have at least one column, and one name per column",
    )
    _require_shape("file_row_numbers", table.file_row_numbers, (table.row_count,))
    for column in table.columns:
        require_valid(
            column.values.shape == (len(column.cells),) == (table.row_count,),
            f"column {column.name!r} must have {table.row_count} rows, got values of shape"
            f" {column.values.shape} and {len(column.cells)} cells",
        )
        if column.column_type in (ColumnType.CATEGORY, ColumnType.TEXT):
            require_valid(
                are_valid_codes(column.values, len(column.labels)),
                f"codes of column {column.name!r} must be in range({len(column.labels)})",
            )


def _validate_features(features: Sequence[Feature]) -> None:
    for feature in features:
        transform = TRANSFORMS[feature.transform]
        require_valid(
            len(feature.sources) == transform.source_count,
            f"feature {feature.name!r} must have {transform.source_count} sources,"
            f" got {len(feature.sources)}",
        )
        if labels := transform.get_labels():
            require_valid(
                len(feature.labels) == len(labels),
                f"feature {feature.name!r} must have {len(labels)} labels,"
                f" got {len(feature.labels)}",
            )
        elif feature.is_categorical:
            column_type = feature.sources[0].parse_spec.column_type
            require_valid(
                column_type in (ColumnType.CATEGORY, ColumnType.TEXT)
                and feature.transform is FeatureTransform.VALUE,
                f"categorical feature {feature.name!r} must be the value of a category or text"
                f" column, got {column_type=} and transform={feature.transform!r}",
            )
            codes = np.array(list(feature.category_codes.values()), np.int64)
            _require_indices(f"category_codes of {feature.name!r}", codes, len(feature.labels))


def _validate_run(run: TrainingRun) -> None:
    dataset, split = run.dataset, run.split
    row_count, class_count = len(dataset.y), len(dataset.classes)
    _validate_features(dataset.features)
    _validate_target_encoding(dataset.target_encoding, class_count)
    require_valid(
        len(dataset.x) == row_count, f"x must have {row_count} rows, got {len(dataset.x)}"
    )
    _require_indices("table_row_indices", dataset.table_row_indices, dataset.table.row_count)
    _require_indices("y", dataset.y, class_count)
    _require_index("Dataset.positive_class", dataset.positive_class, class_count)
    for feature in dataset.features:
        for source in feature.sources:
            column_type = dataset.table[source.name].column_type
            require_valid(
                column_type is source.parse_spec.column_type,
                f"column {source.name!r} must have type {source.parse_spec.column_type},"
                f" got {column_type}",
            )
    for name, array in (
        ("Dataset.duplicate_group_ids", dataset.duplicate_group_ids),
        ("Splitter.y", split.splitter.y),
        ("Splitter.group_ids", split.splitter.group_ids),
        ("Splitter.times", split.splitter.times),
        ("Dataset.group_ids", dataset.group_ids),
        ("Dataset.times", dataset.times),
    ):
        _require_shape(name, array, (row_count,))
    if dataset.group_ids is not None:
        _require_indices("Dataset.group_ids", dataset.group_ids, 2 * row_count + 2)
    require_valid(
        split.repeats and all(split.repeats), "repeats must be non-empty, each with a fold"
    )
    require_valid(
        run.find_result(run.recommended_name),
        f"recommended_name={run.recommended_name!r} matches no result",
    )
    index_arrays = [split.train_indices, split.test_indices]
    for fold in split.all_folds:
        index_arrays += [fold.train_indices, fold.validation_indices]
    models = set()
    for result in (run.baseline, *run.results):
        predictions = result.validation
        require_valid(
            predictions.dataset is dataset and predictions.model_subsets,
            f"validation of {result.name!r} must use the run's dataset and have model_subsets",
        )
        if result.stored_decision_rule:
            _validate_decision_rule(result.stored_decision_rule.decision_rule, class_count)
        if predictions.stored_probabilities is not None:
            _require_shape(
                f"stored_probabilities of {result.name!r}",
                predictions.stored_probabilities,
                (len(predictions.row_indices), class_count),
            )
        index_arrays += [
            result.train_indices,
            result.test_indices,
            *(subset.row_indices for subset in predictions.model_subsets),
        ]
        models |= {result.model, *(subset.model for subset in predictions.model_subsets)}
    for row_indices in index_arrays:
        _require_indices("row indices", row_indices, row_count)
    for model in models:
        _validate_model(model, dataset.features, class_count)


def _validate_target_encoding(target_encoding: TargetEncoding, class_count: int) -> None:
    defaults = (target_encoding.fallback_class, target_encoding.missing_class)
    class_indices = np.array(
        [*target_encoding.class_codes.values(), *target_encoding.bin_classes, *defaults], np.int64
    )
    require_valid(
        are_valid_indices(class_indices + 1, class_count + 1),
        f"class indices of target_encoding must be in range(-1, {class_count})",
    )
    bin_edges, bin_classes = target_encoding.bin_edges, target_encoding.bin_classes
    require_valid(
        not bin_edges or len(bin_classes) == len(bin_edges) + 1,
        f"bin_classes must have length {len(bin_edges) + 1}, got {len(bin_classes)}",
    )


def _validate_decision_rule(decision_rule: DecisionRule, class_count: int) -> None:
    require_valid(class_count >= 2, f"class_count must be at least 2, got {class_count}")
    _require_index("DecisionRule.positive_class", decision_rule.positive_class, class_count)
    if decision_rule.cost_matrix is not None:
        cost_matrix = np.asarray(decision_rule.cost_matrix)
        _require_shape("cost_matrix", cost_matrix, (class_count, class_count))


def _validate_model(model: Model, features: Sequence[Feature], class_count: int) -> None:
    try:
        model.validate_arrays(features, 1 if class_count == 2 else class_count)
    except InvalidModelError as error:
        raise CorruptFileError(str(error)) from error
