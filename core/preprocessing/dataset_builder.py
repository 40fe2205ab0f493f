"""The intermediate state of a table while its cleaning steps are applied."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.io.table import Column, ColumnType, Table
from core.preprocessing.expressions import SourceColumn
from core.preprocessing.features import Feature, ImputationStrategy
from core.preprocessing.target import infer_target_encoding
from core.preprocessing.transforms import DATE_PARTS, TRANSFORMS, FeatureTransform


class DatasetBuilder:
    """Mutable state that cleaning steps modify. `prepare_dataset` converts it to a `Dataset`."""

    def __init__(
        self,
        table: Table,
        target_name: str,
        positive_label: str | None,
        excluded_columns: Collection[str],
    ) -> None:
        self.table, self.excluded_columns = table, excluded_columns
        self.target_name, self.positive_label = target_name, positive_label
        self.target = infer_target_encoding(table[target_name])
        self.row_mask: BoolArray = np.ones(table.row_count, bool)
        self.indicator_columns: set[str] = set()
        self.date_parts: dict[str, tuple[FeatureTransform, ...]] = {}
        self.date_spans: list[tuple[str, str]] = []
        self._features: dict[str, Feature] = {}
        self.step_descriptions: tuple[str, ...] = ()

    def get_feature(self, name: str) -> Feature:
        """Return the feature of column `name`, with the steps applied so far."""
        if name not in self._features:
            column = self.table[name]
            category_codes = {
                column.parse_spec.normalize_label(label): index
                for index, label in enumerate(column.labels)
            }
            source = SourceColumn(column.name, column.parse_spec)
            self._features[name] = Feature(
                name, (source,), labels=column.labels, category_codes=category_codes
            )
        return self._features[name]

    def set_feature(self, feature: Feature) -> None:
        """Replace the feature of the column `feature.name`."""
        self._features[feature.name] = feature

    def is_target(self, name: str) -> bool:
        """Return whether `name` is the target column."""
        return name == self.target.source.name

    def get_labels(self, name: str) -> tuple[str, ...]:
        """Return the current categories or classes of column `name`; empty if it is numeric."""
        if self.is_target(name):
            return self.target.classes
        return self._features[name].labels if name in self._features else self.table[name].labels

    def get_values(self, name: str) -> FloatArray:
        """Return the current values of column `name` in all table rows, including dropped ones."""
        if self.is_target(name) and self.target.classes:
            class_indices = self.target.encode_table(self.table)
            return np.where(class_indices < 0, np.nan, class_indices)
        has_feature = name in self._features
        return (
            self._features[name].compute_values(self.table)
            if has_feature
            else self.table[name].values
        )

    def count_rows(self, mask: BoolArray) -> int:
        """Return the number of rows in `mask` that have not been dropped."""
        return int((mask & self.row_mask).sum())

    def match_values(self, name: str, values: tuple[str | float, ...]) -> BoolArray:
        """Return a mask of the table rows in which column `name` is one of `values`."""
        labels = self.get_labels(name)
        matching_codes = [code for code, label in enumerate(labels) if label in values]
        numbers = [value for value in values if not isinstance(value, str)]
        return np.isin(self.get_values(name), matching_codes if labels else numbers)

    def drop_rows(self, mask: BoolArray) -> int:
        """Drop the rows in `mask`, and return the number of newly dropped rows."""
        dropped_count = self.count_rows(mask)
        self.row_mask = self.row_mask & ~mask
        return dropped_count

    def relabel_categories(
        self, name: str, map_label: Callable[[str], str | None], order: tuple[str, ...] = ()
    ) -> None:
        """Rename the categories of column `name`. Equal labels merge, and None means missing.

        The labels in `order` come first. `order` is ignored for the target.
        """
        new_labels = [map_label(label) for label in self.get_labels(name)]
        if self.is_target(name):
            self.target = self.target.relabel_classes(new_labels)
            return
        feature = self.get_feature(name)
        unique_labels = dict.fromkeys(label for label in new_labels if label is not None)
        labels = tuple(
            dict.fromkeys([*(label for label in order if label in unique_labels), *unique_labels])
        )
        codes_by_label = {label: code for code, label in enumerate(labels)}
        new_codes = {
            code: codes_by_label[label]
            for code, label in enumerate(new_labels)
            if label is not None
        }
        category_codes = {
            key: new_codes[code]
            for key, code in feature.category_codes.items()
            if code in new_codes
        }
        relabeled = replace(feature, labels=labels, category_codes=category_codes)
        if feature.imputation is ImputationStrategy.CONSTANT and feature.labels:
            has_fill_category = int(feature.fill_value) in new_codes
            relabeled = (
                replace(relabeled, fill_value=new_codes[int(feature.fill_value)])
                if has_fill_category
                else replace(relabeled, imputation=ImputationStrategy.NONE)
            )
        self.set_feature(relabeled)

    def get_used_columns(self) -> list[Column]:
        """Return the columns that are neither excluded nor the target."""
        excluded_columns = self.excluded_columns
        return [
            column
            for column in self.table.columns
            if column.name not in excluded_columns and not self.is_target(column.name)
        ]

    def build_features(self) -> tuple[Feature, ...]:
        """Return all features in column order, followed by the date differences."""
        features: list[Feature] = []
        for column in self.get_used_columns():
            feature = self.get_feature(column.name)
            if column.column_type is ColumnType.DATE:
                features += [
                    _derive_feature(part, feature) for part in self.get_date_parts(column.name)
                ]
            elif feature.labels or column.column_type is ColumnType.NUMBER:
                features.append(feature)
            if column.name in self.indicator_columns:
                indicator = _derive_feature(FeatureTransform.IS_MISSING, feature)
                features.append(
                    replace(
                        indicator,
                        category_codes=feature.category_codes,
                        missing_sentinels=feature.missing_sentinels,
                    )
                )
        for start, end in self.date_spans:
            operands = self.get_feature(start), self.get_feature(end)
            features.append(_derive_feature(FeatureTransform.DAYS_BETWEEN, *operands))
        return tuple(self._deduplicate_name(built_feature) for built_feature in features)

    def get_date_parts(self, name: str) -> tuple[FeatureTransform, ...]:
        """Return the date parts that are features of column `name`.

        By default these are the parts that recur often enough to generalize to later dates.
        """
        if name in self.date_parts:
            return self.date_parts[name]
        days = self.table[name].value_counts[0]
        span_days = days[-1] - days[0] if len(days) else 0
        weekday_count = len(np.unique(np.floor(days) % 7))
        # With one date per month, the weekday is arbitrary.
        is_monthly = len(days) <= span_days / 28 + 1 and len(days) > 2
        selections = (span_days > 3 * 365, span_days > 330, weekday_count > 1 and not is_monthly)
        return tuple(
            part for part, is_selected in zip(DATE_PARTS, selections, strict=True) if is_selected
        )

    def _deduplicate_name(self, feature: Feature) -> Feature:
        is_derived = feature.transform is not FeatureTransform.VALUE
        return (
            replace(feature, name=_make_unique_name(feature.name, self.table))
            if is_derived
            else feature
        )


def _derive_feature(derivation: FeatureTransform, *operands: Feature) -> Feature:
    """Return the feature that the transform `derivation` computes from the operands' sources."""
    transform = TRANSFORMS[derivation]
    name = transform.format_name(*(operand.name for operand in operands))
    sources = tuple(source for operand in operands for source in operand.sources)
    return Feature(name, sources, derivation, transform.get_labels())


def _make_unique_name(name: str, table: Table) -> str:
    """Return `name`, with asterisks appended until no column of `table` has that name."""
    return _make_unique_name(name + "*", table) if table.find_column(name) else name


def get_exported_name(feature: Feature, table: Table) -> str:
    """Return the language-independent name of `feature`, for JSON keys and exported columns."""
    if feature.transform is FeatureTransform.VALUE:
        return feature.name
    template = TRANSFORMS[feature.transform].exported_name_template
    return _make_unique_name(template.format(*(source.name for source in feature.sources)), table)
