"""The conditions of tree branches, and their text in the original column names and units."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.formatting import format_count, join_with_or
from core.i18n import _
from core.inspection.source_columns import format_feature_value
from core.models.tree.splitter import NodeSplit
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform


@dataclass(frozen=True, eq=False)
class FeatureCondition:
    """A condition on one feature.

    A numeric value satisfies it if `low < value <= high`, and a category if its code is in
    `category_codes`.
    """

    feature_index: int
    feature: Feature
    low: float = -math.inf
    high: float = math.inf
    category_codes: frozenset[int] = frozenset()
    includes_missing: bool = False
    """Whether a missing value satisfies it. A category not in `feature.labels` is missing."""

    def intersect_with(self, other: "FeatureCondition") -> "FeatureCondition":
        """Return the conjunction with `other`, which must be a condition on the same feature."""
        return replace(
            self,
            low=max(self.low, other.low),
            high=min(self.high, other.high),
            category_codes=self.category_codes & other.category_codes,
            includes_missing=self.includes_missing and other.includes_missing,
        )

    @property
    def has_values(self) -> bool:
        """Whether any non-missing value satisfies the condition."""
        return bool(self.category_codes) if self.feature.is_categorical else self.low < self.high

    @property
    def is_satisfiable(self) -> bool:
        return self.has_values or self.includes_missing

    @property
    def missing_suffix(self) -> str:
        """The suffix for a label that omits the missing values which the condition includes."""
        return _("or blank") if self.includes_missing and self.has_values else ""

    @property
    def categories(self) -> list[str]:
        return [self.feature.labels[code] for code in sorted(self.category_codes)]

    def format_text(
        self, *, mention_missing: bool = True, max_categories: int | None = None
    ) -> str:
        """Return the condition as text, such as “30 < Age ≤ 45 (or blank)”.

        The text is exact unless `mention_missing` is False or `max_categories` truncates a list.
        """
        name = self.feature.name
        if not self.has_values:
            pattern = (
                _("{column} is blank")
                if self.includes_missing
                else _("{column} has no possible value")
            )
            return pattern.format(column=name)
        if self.feature.is_categorical:
            text = self._format_categories(max_categories)
        elif math.isinf(self.low) and math.isinf(self.high):
            text = _("{column} is not blank").format(column=name)
        elif math.isinf(self.low) or math.isinf(self.high):
            text = f"{name} {self.format_label()}"
        else:
            low, high = (format_exact_value(self.feature, bound) for bound in (self.low, self.high))
            text = f"{low} < {name} ≤ {high}"
        return (
            _("{condition} (or blank)").format(condition=text)
            if self.includes_missing and mention_missing
            else text
        )

    def format_label(self, max_categories: int | None = None) -> str:
        """Return the branch label without the feature name, such as “≤ 45”.

        It mentions missing values only if no other value satisfies the condition.
        """
        if not self.has_values:
            return _("blank")
        if self.feature.is_categorical:
            categories = self.categories
            category_text = _(", ").join(categories[:max_categories])
            omitted_count = len(categories) - len(categories[:max_categories])
            return (
                f"{category_text} +{format_count(omitted_count)}"
                if omitted_count
                else category_text
            )
        if math.isinf(self.low):
            return (
                _("not blank")
                if math.isinf(self.high)
                else f"≤ {format_exact_value(self.feature, self.high)}"
            )
        return f"> {format_exact_value(self.feature, self.low)}"

    def _format_categories(self, max_categories: int | None) -> str:
        labels, name = self.feature.labels, self.feature.name
        excluded_labels = [
            label for code, label in enumerate(labels) if code not in self.category_codes
        ]
        # "Anything but" includes unseen categories, which is only correct with `includes_missing`.
        if (
            self.includes_missing
            and excluded_labels
            and len(self.category_codes) > max(3, len(excluded_labels))
        ):
            pattern = _("{column} is anything but {answers}")
            return pattern.format(
                column=name, answers=_join_categories(excluded_labels, max_categories)
            )
        return _("{column} is {answers}").format(
            column=name, answers=_join_categories(self.categories, max_categories)
        )


def _join_categories(categories: Sequence[str], max_categories: int | None) -> str:
    """Join `categories` with "or", quoting any that contains a separator or the word "blank"."""
    reserved_tokens = (_(", "), join_with_or(["", ""]), join_conditions(["", ""]), _("blank"))
    labels = [
        f"“{category}”" if any(token in category for token in reserved_tokens) else category
        for category in categories
    ]
    if max_categories is not None and len(labels) > max_categories + 1:
        labels[max_categories:] = [
            _("one of {count} more").format(count=format_count(len(labels) - max_categories))
        ]
    return join_with_or(labels)


def format_exact_value(feature: Feature, value: float) -> str:
    """Format `value` at full precision, so that applying a rule by hand reproduces the
    prediction.
    """
    return format_feature_value(feature, value, digits=17)


def build_branch_conditions(
    node_split: NodeSplit, features: Sequence[Feature]
) -> list[FeatureCondition]:
    """Return the condition of each branch of `node_split`, in order. Each row satisfies exactly
    one.
    """
    feature = features[node_split.feature_index]
    can_be_missing = feature.transform is not FeatureTransform.IS_MISSING
    conditions = [
        FeatureCondition(
            node_split.feature_index,
            feature,
            includes_missing=can_be_missing and branch == node_split.missing_branch,
        )
        for branch in range(node_split.branch_count)
    ]
    if not feature.is_categorical:
        return [
            replace(conditions[0], high=node_split.threshold),
            replace(conditions[1], low=node_split.threshold),
        ]
    branch_indices = node_split.find_branch_indices(np.arange(len(feature.labels), dtype=float))
    return [
        replace(
            condition, category_codes=frozenset(np.flatnonzero(branch_indices == branch).tolist())
        )
        for branch, condition in enumerate(conditions)
    ]


def merge_conditions(conditions: Iterable[FeatureCondition]) -> tuple[FeatureCondition, ...]:
    """Return the intersection of `conditions` per feature, in order of first occurrence."""
    by_feature: dict[int, FeatureCondition] = {}
    for condition in conditions:
        previous = by_feature.get(condition.feature_index)
        by_feature[condition.feature_index] = (
            previous.intersect_with(condition) if previous else condition
        )
    return tuple(by_feature.values())


def join_conditions(conditions: Sequence[str]) -> str:
    """Join the texts in `conditions` with "and". Return "every row" if there are none."""
    return _(" and ").join(conditions) or _("every row")
