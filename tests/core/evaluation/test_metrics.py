import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sklearn_metrics

from core.errors import UserError
from core.evaluation.metrics import AVERAGES, Metric


def make_labels_and_probabilities(seed, class_count, row_count=60):
    """Return `(y_true, probabilities)` with few distinct probabilities, so that many are tied."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 5, (row_count, class_count))
    y_true = np.append(
        np.arange(class_count), rng.integers(class_count, size=row_count - class_count)
    )
    return y_true, weights / weights.sum(axis=1, keepdims=True)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_every_metric_matches_sklearn(seed, class_count):
    y_true, probabilities = make_labels_and_probabilities(seed, class_count)
    y_pred, y_one_hot = probabilities.argmax(axis=1), np.eye(class_count)[y_true]
    expected = {
        "accuracy": sklearn_metrics.accuracy_score(y_true, y_pred),
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(y_true, y_pred),
        "matthews_corrcoef": sklearn_metrics.matthews_corrcoef(y_true, y_pred),
        "neg_log_loss": -sklearn_metrics.log_loss(y_true, probabilities),
        "neg_brier_score": -sklearn_metrics.brier_score_loss(y_true, probabilities),
    }
    for average in AVERAGES:
        options = {"average": average, "zero_division": 0}
        precision, recall, f2, _support = sklearn_metrics.precision_recall_fscore_support(
            y_true, y_pred, beta=2, **options
        )
        expected |= {
            f"precision_{average}": precision,
            f"recall_{average}": recall,
            f"fbeta_{average}": f2,
            f"f1_{average}": sklearn_metrics.f1_score(y_true, y_pred, **options),
            f"roc_auc_{average}": sklearn_metrics.roc_auc_score(
                y_one_hot, probabilities, average=average
            ),
            f"average_precision_{average}": sklearn_metrics.average_precision_score(
                y_one_hot, probabilities, average=average
            ),
        }
    actual = {
        name: Metric.from_name(name).compute_score(y_true, probabilities, 0) for name in expected
    }
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("positive_class", [0, 1])
def test_binary_metrics_use_the_positive_class_at_either_index(positive_class):
    y_true, probabilities = make_labels_and_probabilities(1, 2)
    expected_recall = sklearn_metrics.recall_score(
        y_true, probabilities.argmax(axis=1), pos_label=positive_class
    )
    expected_precision = sklearn_metrics.average_precision_score(
        y_true == positive_class, probabilities[:, positive_class]
    )
    assert Metric("recall").compute_score(y_true, probabilities, positive_class) == pytest.approx(
        expected_recall
    )
    assert Metric("average_precision").compute_score(
        y_true, probabilities, positive_class
    ) == pytest.approx(expected_precision)


def test_auc_is_not_defined_on_one_class():
    assert np.isnan(Metric().compute_score(np.zeros(4, int), np.full((4, 2), 0.5), 1))


def test_from_name_accepts_sklearn_multiclass_names_and_rejects_unknown_names():
    assert Metric.from_name("roc_auc_ovr_weighted") == Metric("roc_auc", "weighted")
    with pytest.raises(UserError, match="no metric “f2”"):
        Metric.from_name("f2")
