"""Compares each feature's distribution in new data with that in the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.data_checks.drift import (
    SEVERE_DRIFT_PSI,
    FeatureProfile,
    build_feature_profile,
    compute_drift,
)
from core.findings import Finding, Severity
from core.formatting import format_count, format_percent
from core.i18n import _, ngettext
from core.inspection.source_columns import format_feature_value
from core.io.parse_messages import format_examples, quote_text
from core.io.table import Column, Table
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform

MIN_WARNING_FRACTION = 0.05
"""The fraction of affected rows from which a finding is a warning rather than a note."""


@dataclass(frozen=True, eq=False)
class FeatureDrift:
    """The distribution of one feature in training (`reference`) and in new data (`current`)."""

    feature: Feature
    reference: FeatureProfile
    current: FeatureProfile
    unseen_categories: dict[str, int]
    """The row count of each category that no training row had, most frequent first."""
    missing_count: int
    """Excludes the unseen categories, which the model also treats as missing."""
    out_of_range_count: int
    psi: float
    """The population stability index, or NaN if there are too few rows."""
    has_drifted: bool
    """Whether `psi` is both high and statistically significant."""

    @property
    def unseen_count(self) -> int:
        return sum(self.unseen_categories.values())

    @property
    def anomaly_score(self) -> float:
        """The approximate fraction of rows that differ from the training distribution."""
        extra_missing_fraction = max(
            0.0,
            self.missing_count / self.current.row_count
            - self.reference.missing_count / self.reference.row_count,
        )
        outlier_fraction = (self.unseen_count + self.out_of_range_count) / self.current.row_count
        return (
            outlier_fraction
            + extra_missing_fraction
            + (min(self.psi, 1) if self.has_drifted else 0)
        )

    def iter_findings(self) -> Iterator[Finding]:
        """Yield findings on unseen categories, out-of-range values, missing values and drift."""
        if self.unseen_categories:
            yield self._make_finding(
                "unseen", self._describe_unseen(), self._is_frequent(self.unseen_count)
            )
        if self.out_of_range_count:
            training_range = self.reference.max_value - self.reference.min_value
            is_far_outside = (
                self.current.max_value > self.reference.max_value + training_range
                or self.current.min_value < self.reference.min_value - training_range
            )
            yield self._make_finding(
                "out-of-range",
                self._describe_out_of_range(),
                is_far_outside or self._is_frequent(self.out_of_range_count),
            )
        reference_fraction = self.reference.missing_count / self.reference.row_count
        row_count = self.current.row_count
        expected_count = reference_fraction * row_count
        excess_count = self.missing_count - expected_count
        if self.missing_count and (
            not reference_fraction
            or excess_count > max(MIN_WARNING_FRACTION * row_count, 4 * expected_count**0.5)
        ):
            message = self._describe_missing(reference_fraction)
            yield self._make_finding("new-blanks", message, self._is_frequent(excess_count))
        if self.has_drifted:
            yield self._make_finding("drift", self._describe_drift(), self.psi >= SEVERE_DRIFT_PSI)

    def format_status(self) -> str:
        """Return a short translated label for the degree of drift."""
        if np.isnan(self.psi):
            return _("Too few rows")
        if not self.has_drifted:
            return _("Steady")
        return _("Shifted far") if self.psi >= SEVERE_DRIFT_PSI else _("Shifted")

    def _is_frequent(self, row_count: float) -> bool:
        return row_count >= MIN_WARNING_FRACTION * self.current.row_count

    def _make_finding(self, code: str, message: str, is_warning: bool) -> Finding:
        severity = Severity.WARNING if is_warning else Severity.NOTE
        return Finding(code, self.feature.source_name, message, severity)

    def _describe_unseen(self) -> str:
        examples = format_examples(
            [quote_text(category) for category in list(self.unseen_categories)[:3]],
            len(self.unseen_categories),
        )
        return ngettext(
            "In “{column}”, {rows} row has an answer that training never saw, and the model takes"
            " it as blank: {answers}.",
            "In “{column}”, {rows} rows have answers that training never saw, and the model takes"
            " them as blank: {answers}.",
            self.unseen_count,
        ).format(column=self.feature.name, rows=format_count(self.unseen_count), answers=examples)

    def _describe_out_of_range(self) -> str:
        distance_below = self.reference.min_value - self.current.min_value
        distance_above = self.current.max_value - self.reference.max_value
        return ngettext(
            "In “{column}”, {rows} row lies outside the range in training, {low} to {high}:"
            " it has {furthest}.",
            "In “{column}”, {rows} rows lie outside the range in training, {low} to {high}."
            " The furthest has {furthest}.",
            self.out_of_range_count,
        ).format(
            column=self.feature.name,
            rows=format_count(self.out_of_range_count),
            low=format_feature_value(self.feature, self.reference.min_value),
            high=format_feature_value(self.feature, self.reference.max_value),
            furthest=format_feature_value(
                self.feature,
                self.current.min_value
                if distance_below > distance_above
                else self.current.max_value,
            ),
        )

    def _describe_missing(self, reference_fraction: float) -> str:
        if reference_fraction:
            message = ngettext(
                "“{column}” is blank in {rows} row ({now}), against {then} in training.",
                "“{column}” is blank in {rows} rows ({now}), against {then} in training.",
                self.missing_count,
            )
        else:
            message = ngettext(
                "“{column}” is blank in {rows} row ({now}). It never was in training.",
                "“{column}” is blank in {rows} rows ({now}). It never was in training.",
                self.missing_count,
            )
        current_fraction = format_percent(self.missing_count / self.current.row_count)
        # The parts of a date are missing together. Equal messages let callers deduplicate them.
        name = self.feature.source_name if len(self.feature.sources) == 1 else self.feature.name
        return message.format(
            column=name,
            rows=format_count(self.missing_count),
            now=current_fraction,
            then=format_percent(reference_fraction),
        )

    def _describe_drift(self) -> str:
        reference_fractions, current_fractions = (
            profile.counts / profile.counts.sum() for profile in (self.reference, self.current)
        )
        if self.feature.is_categorical:
            message = _(
                "“{column}” has shifted: {now} of its answers are “{value}”, against {then} in"
                " training."
            )
        else:
            reference_fractions, current_fractions = (
                1 - np.cumsum(fractions)[:-1].clip(0, 1)
                for fractions in (reference_fractions, current_fractions)
            )
            message = _(
                "“{column}” has shifted: {now} of its values are above {value}, against {then} in"
                " training."
            )
        index = int(np.abs(current_fractions - reference_fractions).argmax())
        return message.format(
            column=self.feature.name,
            value=format_feature_value(
                self.feature,
                index if self.feature.is_categorical else self.reference.bin_edges[index],
            ),
            now=format_percent(round(current_fractions[index], 9)),
            then=format_percent(round(reference_fractions[index], 9)),
        )


def compute_feature_drift(
    feature: Feature, reference: FeatureProfile, values: FloatArray, table: Table
) -> FeatureDrift:
    """Return the drift of `feature` from its training profile `reference`.

    `values` holds the feature's value for each row to compare, with NaN for missing. Unseen
    categories are counted in the source column of `table`.
    """
    current = build_feature_profile(feature, values, reference.bin_edges)
    unseen_categories, unencoded_count = dict[str, int](), 0
    if feature.is_categorical and feature.transform is FeatureTransform.VALUE:
        unseen_categories, unencoded_count = _count_unseen_categories(
            feature, reference, table[feature.source_name]
        )
    out_of_range_count = (
        0
        if feature.is_categorical
        else int(((values < reference.min_value) | (values > reference.max_value)).sum())
    )
    psi, has_drifted = compute_drift(reference, current, feature.is_categorical)
    return FeatureDrift(
        feature,
        reference,
        current,
        unseen_categories,
        current.missing_count - unencoded_count,
        out_of_range_count,
        psi,
        has_drifted,
    )


def _count_unseen_categories(
    feature: Feature, reference: FeatureProfile, column: Column
) -> tuple[dict[str, int], int]:
    """Return the row count of each unseen category, and the total that is encoded as missing.

    The remaining unseen categories have a code, because they occurred in test rows only.
    """
    codes, row_counts = column.value_counts
    get_key = column.parse_spec.get_category_key
    unseen_categories, unencoded_count, ignored_keys = (
        {},
        0,
        set(map(get_key, reference.ignored_categories)),
    )
    for index in np.argsort(-row_counts, kind="stable"):
        label = column.labels[int(codes[index])]
        category_code = feature.get_category_code(label)
        if (
            (get_key(label) not in ignored_keys)
            if category_code is None
            else not reference.counts[category_code]
        ):
            unseen_categories[label] = int(row_counts[index])
            unencoded_count += int(row_counts[index]) if category_code is None else 0
    return unseen_categories, unencoded_count
