"""Per-column checks: missing values, rare categories, sentinel values and outliers."""

from collections.abc import Iterator

import numpy as np

from core.arrays import FloatArray, IntArray
from core.data_checks.dataset_checks import MIN_FREQUENCY
from core.findings import Finding, Fix, Severity
from core.formatting import format_count, format_exact, format_percent, format_rounded
from core.i18n import _
from core.io.parallel_columns import map_columns
from core.io.parse_messages import format_examples, quote_text
from core.io.table import count_values
from core.io.table_summary import format_row_count
from core.preprocessing.column_steps import (
    ClipOutliers,
    GroupInfrequent,
    TreatAsMissing,
    format_value_list,
)
from core.preprocessing.dataset import DataSelection
from core.preprocessing.features import Feature
from core.preprocessing.recipe_edits import ExcludeColumn
from core.preprocessing.transforms import FeatureTransform
from core.progress import Progress

_SENTINEL_VALUES = (
    -99999,
    -9999,
    -999,
    -99,
    -9,
    -1,
    99,
    999,
    9999,
    99999,
    999999,
    9999999,
    99999999,
)


def check_columns(dataset: DataSelection, progress: Progress) -> list[Finding]:
    """Return the findings about the values of each untransformed feature of `dataset`."""
    table, row_count = dataset.table, len(dataset.y)

    def check_feature(feature: Feature) -> list[Finding]:
        column, values = table[feature.source_name], feature.compute_values(table)
        if values is column.values and row_count == table.row_count:
            return list(_check_feature_values(feature, *column.value_counts, row_count))
        return list(
            _check_feature_values(
                feature,
                *count_values(values[dataset.table_row_indices], len(feature.labels)),
                row_count,
            )
        )

    raw_features = [
        feature for feature in dataset.features if feature.transform is FeatureTransform.VALUE
    ]
    return [
        finding
        for findings in map_columns(check_feature, raw_features, row_count, progress)
        for finding in findings
    ]


def _check_feature_values(
    feature: Feature, values: FloatArray, counts: IntArray, row_count: int
) -> Iterator[Finding]:
    name, non_missing_count = feature.name, int(counts.sum())
    # In a checkbox column, which has one unique value, the missing cells are the second category.
    if non_missing_count < row_count / 2 and len(values) != 1:
        missing_count = row_count - non_missing_count
        message = _("“{column}” is blank in {count} of {total} rows ({share}).")
        text = message.format(
            column=name,
            count=format_count(missing_count),
            total=format_count(row_count),
            share=format_percent(missing_count / row_count),
        )
        yield Finding("mostly-blank", name, text, fixes=(Fix(_("Leave out"), ExcludeColumn(name)),))
    if feature.labels:
        yield from _check_rare_categories(feature, values, counts)
    elif non_missing_count >= 3 * MIN_FREQUENCY:
        yield from list(_check_sentinel_values(name, values, counts)) or _check_outliers(
            feature, values, counts
        )


def _check_rare_categories(
    feature: Feature, codes: FloatArray, counts: IntArray
) -> Iterator[Finding]:
    rare_codes = codes[counts < MIN_FREQUENCY]
    if len(rare_codes) >= 2 and counts.sum() >= 20 * MIN_FREQUENCY and not feature.min_frequency:
        message = _("In “{column}”, {count} answers have fewer than {few} rows each: {answers}.")
        examples = format_examples(
            [quote_text(feature.labels[int(code)]) for code in rare_codes[:3]], len(rare_codes)
        )
        text = message.format(
            column=feature.name,
            count=format_count(len(rare_codes)),
            few=format_count(MIN_FREQUENCY),
            answers=examples,
        )
        fix = Fix(_("Pool them"), GroupInfrequent(feature.name, MIN_FREQUENCY))
        yield Finding("rare-categories", feature.name, text, fixes=(fix,))


def _check_sentinel_values(
    column_name: str, values: FloatArray, counts: IntArray
) -> Iterator[Finding]:
    """Yield a finding for each sentinel, such as 999 or -1, that is far from all other `values`."""
    for end_index, other_values in ((0, values[1:]), (-1, values[:-1])):
        sentinel = float(values[end_index])
        if sentinel not in _SENTINEL_VALUES or len(other_values) < 5:
            continue
        is_below_range = other_values[0] >= 0 or (
            sentinel <= -99 and other_values[0] > sentinel / 2
        )
        # A single -1 at the end of a sparse lower tail is an ordinary value.
        tenth_value = other_values[
            min(int(counts[1:].cumsum().searchsorted(MIN_FREQUENCY)), len(other_values) - 1)
        ]
        is_below_range &= counts[0] >= MIN_FREQUENCY / 2 or other_values[0] - sentinel > 2 * (
            tenth_value - other_values[0]
        )
        if is_below_range if sentinel < 0 else 0 < other_values[-1] < sentinel / 2:
            message = _(
                "“{column}” is {code} in {rows}, while all others lie between {low} and {high}. "
                "It may be a code for “unknown”."
            )
            text = message.format(
                column=column_name,
                code=format_value_list((sentinel,)),
                rows=format_row_count(int(counts[end_index])),
                low=format_rounded(other_values[0]),
                high=format_rounded(other_values[-1]),
            )
            fix = Fix(_("Treat as blank"), TreatAsMissing(column_name, (sentinel,)))
            yield Finding("code", column_name, text, Severity.WARNING, (fix,))


def _check_outliers(feature: Feature, values: FloatArray, counts: IntArray) -> Iterator[Finding]:
    cumulative_counts = counts.cumsum()
    row_count = int(cumulative_counts[-1])
    tail_count = max(1, row_count // 100)
    low, high = values[
        cumulative_counts.searchsorted([tail_count, row_count - 1 - tail_count], "right")
    ]
    # The extremes of a heavy-tailed column grow with the row count, so the fence does too.
    fence_distance = (high - low) * max(4, np.log10(row_count) ** 2 / 3)
    is_outlier = (values < low - fence_distance) | (values > high + fence_distance)
    if is_outlier.any() and fence_distance and not feature.clip_quantile:
        message = _(
            "“{column}” has extreme values in {rows}, as far out as {value}. Nearly all others "
            "lie between {low} and {high}."
        )
        text = message.format(
            column=feature.name,
            rows=format_row_count(int(counts[is_outlier].sum())),
            value=format_exact(values[is_outlier][np.abs(values[is_outlier] - low).argmax()]),
            low=format_rounded(low),
            high=format_rounded(high),
        )
        fix = Fix(_("Cap them"), ClipOutliers(feature.name))
        yield Finding("extreme", feature.name, text, fixes=(fix,))
