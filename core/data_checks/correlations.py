"""Detects highly correlated numeric features."""

from collections.abc import Iterator

import numpy as np

from core.arrays import FloatArray
from core.data_checks.column_pairs import (
    CORRELATION_THRESHOLD,
    iter_correlation_blocks,
    select_correlation_rows,
)
from core.findings import Finding, Fix
from core.formatting import format_fixed
from core.i18n import _
from core.io.parse_messages import format_examples, quote_text
from core.preprocessing.dataset import DataSelection
from core.preprocessing.features import compute_feature_columns
from core.preprocessing.recipe_edits import ExcludeColumn
from core.preprocessing.transforms import FeatureTransform

_MAX_REPORTED_PAIRS = 5


def check_correlated_columns(dataset: DataSelection) -> Iterator[Finding]:
    """Yield findings for features that correlate with an earlier one, the strongest first."""
    numeric_features = [
        feature
        for feature in dataset.features
        if not feature.labels and feature.transform is FeatureTransform.VALUE
    ]
    if len(numeric_features) < 2:
        return
    x = np.array(
        compute_feature_columns(
            numeric_features,
            dataset.table,
            dataset.table_row_indices[select_correlation_rows(dataset)],
        )
    ).T
    pairs = sorted(_iter_correlated_pairs(x), key=lambda pair: -abs(pair[2]))
    names = [feature.name for feature in numeric_features]
    for later_index, earlier_index, correlation in pairs[:_MAX_REPORTED_PAIRS]:
        message = _(
            "“{column}” says much the same as “{other}” (correlation {correlation}), so the two "
            "will share their importance."
        )
        text = message.format(
            column=names[later_index],
            other=names[earlier_index],
            correlation=format_fixed(correlation, 2),
        )
        fix = Fix(_("Leave out"), ExcludeColumn(names[later_index]))
        yield Finding("correlated", names[later_index], text, fixes=(fix,))
    if remaining_names := [quote_text(names[pair[0]]) for pair in pairs[_MAX_REPORTED_PAIRS:]]:
        message = _("Also correlated above {limit} with an earlier column: {columns}.")
        yield Finding(
            "correlated",
            None,
            message.format(
                limit=format_fixed(CORRELATION_THRESHOLD, 1),
                columns=format_examples(remaining_names),
            ),
        )


def _iter_correlated_pairs(x: FloatArray) -> Iterator[tuple[int, int, float]]:
    for start, correlations in iter_correlation_blocks(x):
        for later_index, row in enumerate(np.tril(correlations, start - 1), start):
            earlier_index = int(np.abs(row).argmax())
            if abs(row[earlier_index]) > CORRELATION_THRESHOLD:
                yield later_index, earlier_index, float(row[earlier_index])
