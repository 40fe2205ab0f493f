"""The classification task."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from core.arrays import IntArray
from core.evaluation.decision_rule import DecisionPolicy, DecisionRule
from core.evaluation.metrics import BASE_METRICS, Metric
from core.evaluation.task import Task
from core.i18n import _
from core.preprocessing.dataset import Dataset, encode_target
from core.preprocessing.dataset_builder import DatasetBuilder
from core.preprocessing.target import TargetEncoding
from core.preprocessing.target_preprocessor import CLASSIFICATION, EncodedTarget, Strata

# These modules import Numba, which the data checks do not need.
if TYPE_CHECKING:
    from core.evaluation.predictions import PredictionSet
    from core.models.model import Model
    from core.models.tree.ensemble import TreeEnsemble

_MIN_POSITIVE_COUNT = 100


class ClassificationTask(Task):
    """Binary and multiclass classification, including a numeric target that is binned."""

    name = CLASSIFICATION
    metrics = tuple(Metric(base) for base in BASE_METRICS)
    tab_keys = (
        "summary",
        "tree",
        "rules",
        "matrix",
        "threshold",
        "curves",
        "importance",
        "effects",
        "case",
        "runs",
    )

    def accepts_target(self, encoding: TargetEncoding) -> bool:
        """Return whether `encoding` defines classes."""
        return bool(encoding.classes)

    def encode_target(self, builder: DatasetBuilder) -> EncodedTarget:
        """Return the labeled rows of `builder`, their class indices and the positive class."""
        encoding, row_indices, y = encode_target(builder)
        positive_class = _choose_positive_class(encoding.classes, y, builder.positive_label)
        return EncodedTarget(encoding, row_indices, y, positive_class)

    def make_strata(self, dataset: Dataset) -> Strata:
        """Return one stratum per class of `dataset`."""
        return Strata(dataset.y, dataset.classes, dataset.positive_class)

    def fit_baseline(self, dataset: Dataset, row_indices: IntArray) -> TreeEnsemble:
        """Return the model that predicts the class frequencies of the rows at `row_indices`."""
        from core.models.tree.ensemble import TreeEnsemble

        class_counts = np.bincount(dataset.y[row_indices], minlength=len(dataset.classes))
        return TreeEnsemble.from_prior(class_counts / len(row_indices), len(row_indices))

    def get_baseline_title(self) -> str:
        """Return the translated title of the majority-class baseline."""
        return _("Always the commonest")

    def resolve_decision_rule(
        self,
        policy: DecisionPolicy,
        validation: PredictionSet,
        final_tree: PredictionSet | None = None,
        final_model: Model | None = None,
    ) -> DecisionRule:
        """Return the threshold or cost matrix that implements `policy` on `validation`."""
        from core.evaluation.threshold_search import resolve_decision_rule

        return resolve_decision_rule(policy, validation, final_tree, final_model)


def _choose_positive_class(
    classes: tuple[str, ...], y: IntArray, requested_label: str | None
) -> int:
    """Return the index of `requested_label`, or else of the rarest class with enough rows."""
    if requested_label in classes:
        return classes.index(requested_label)
    class_counts = np.bincount(y)
    if len(class_counts) > 2:
        # A multiclass model rarely predicts a tiny class, so its curves would be uninformative.
        min_count = min(_MIN_POSITIVE_COUNT, class_counts.max() / 4)
        class_counts = np.where(class_counts >= min_count, class_counts, len(y))
    # Ties go to the last class, which is Yes rather than No, and 1 rather than 0.
    return len(class_counts) - 1 - int(class_counts[::-1].argmin())
