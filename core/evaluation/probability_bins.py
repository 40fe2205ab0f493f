"""Bins of predicted probability, with the observed positive rate and lift of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from core.arrays import FloatArray, IntArray
from core.evaluation.confusion_counts import safe_divide
from core.evaluation.decision_rule import format_threshold
from core.evaluation.threshold_sweep import ThresholdSweep
from core.formatting import format_count, format_percent
from core.i18n import _


@dataclass(frozen=True)
class ProbabilityBin:
    name: str
    row_count: int
    positive_count: int
    positive_rate: float
    lift: float


def format_bin_names(edges: Sequence[float]) -> list[str]:
    """Return the bin names in ascending order. Each bin includes its lower edge."""
    return [
        (_("{low} to {high}") if high == 1 else _("{low} to under {high}")).format(
            low=format_threshold(low), high=format_threshold(high)
        )
        for low, high in pairwise((0.0, *edges, 1.0))
    ]


def find_bin_indices(probabilities: FloatArray, edges: Sequence[float]) -> IntArray:
    """Return the bin index of each of `probabilities`, in the order of `format_bin_names`."""
    return np.searchsorted(edges, probabilities, side="right")


def compute_probability_bins(sweep: ThresholdSweep, edges: Sequence[float]) -> list[ProbabilityBin]:
    """Return the `len(edges) + 1` bins in ascending order. An empty bin has NaN rate and lift."""
    indices = [len(sweep.true_positives) - 1, *(sweep.find_index(edge) for edge in edges), 0]
    true_positives = sweep.true_positives[indices]
    positive_counts, row_counts = (
        -np.diff(true_positives),
        -np.diff(true_positives + sweep.false_positives[indices]),
    )
    prevalence = safe_divide(positive_counts.sum(), row_counts.sum())
    return [
        ProbabilityBin(
            name,
            int(row_count),
            int(positive_count),
            safe_divide(positive_count, row_count),
            safe_divide(safe_divide(positive_count, row_count), prevalence),
        )
        for name, row_count, positive_count in zip(
            format_bin_names(edges), row_counts, positive_counts, strict=True
        )
    ]


def describe_bins(class_label: str, bins: Sequence[ProbabilityBin]) -> str:
    """Return the text that compares the highest and the lowest non-empty of `bins`."""
    non_empty_bins = [probability_bin for probability_bin in bins if probability_bin.row_count]
    lowest_bin, highest_bin = non_empty_bins[0], non_empty_bins[-1]
    pattern = (
        _("Every row falls in the band {high}, where {high_rate} have {answer}.")
        if lowest_bin is highest_bin
        else _(
            "In the band {high}, {cases} of {rows} rows have {answer} ({high_rate}). "
            "In the band {low}, {low_rate} do."
        )
    )
    return pattern.format(
        answer=class_label,
        high=highest_bin.name,
        cases=format_count(highest_bin.positive_count),
        rows=format_count(highest_bin.row_count),
        high_rate=format_percent(highest_bin.positive_rate),
        low=lowest_bin.name,
        low_rate=format_percent(lowest_bin.positive_rate),
    )
