"""The only module that uses private scikit-learn APIs.

Review it whenever the pinned version of scikit-learn changes. scikit-learn is imported inside the
functions, because prediction does not need it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.learners.base import Params
from core.learners.sklearn_conversion import SklearnTreeArrays, extract_tree_arrays
from core.learners.training_data import TrainingData
from core.models.calibration import IsotonicCalibrator, SigmoidCalibrator
from core.models.link import expand_binary_proba
from core.models.tree.ensemble import TreeEnsemble

_NO_LIMIT = np.iinfo(np.int32).max


def build_sklearn_tree(
    training_data: TrainingData,
    ranks: FloatArray,
    sample_weight: FloatArray | None,
    params: Params,
    random_state: np.random.RandomState,
) -> SklearnTreeArrays:
    """Return the unpruned tree that `DecisionTreeClassifier` would fit on the feature `ranks`.

    The estimator would validate its input and parameters for every tree, which holds the GIL and,
    on a small table, takes three times as long as the compiled builder.
    """
    from sklearn.tree import _criterion, _splitter, _tree

    class_counts = np.array([training_data.class_count], np.intp)
    feature_count = ranks.shape[1]
    min_samples_leaf = params["min_samples_leaf"]
    criterion = {"gini": _criterion.Gini, "entropy": _criterion.Entropy}[params["criterion"]]
    max_features = _resolve_max_features(params["max_features"], feature_count)
    splitter = _splitter.BestSplitter(
        criterion(1, class_counts), max_features, min_samples_leaf, 0.0, random_state, None
    )
    min_samples_split = max(params["min_samples_split"], 2 * min_samples_leaf)
    max_depth = params["max_depth"] or _NO_LIMIT
    builder_args = (splitter, min_samples_split, min_samples_leaf, 0.0, max_depth)
    min_impurity_decrease = params.get("min_impurity_decrease", 0.0)
    if max_leaf_nodes := params.get("max_leaf_nodes"):
        builder = _tree.BestFirstTreeBuilder(*builder_args, max_leaf_nodes, min_impurity_decrease)
    else:
        builder = _tree.DepthFirstTreeBuilder(*builder_args, min_impurity_decrease)
    tree = _tree.Tree(feature_count, class_counts, 1)
    has_missing = training_data.ranked.has_missing.view(np.uint8)
    builder.build(
        tree, ranks, training_data.fit_y.astype(float)[:, None], sample_weight, has_missing
    )
    return extract_tree_arrays(tree)


def _resolve_max_features(max_features: str | float, feature_count: int) -> int:
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](feature_count)))
    return max(1, int(max_features * feature_count))


def create_boosting_classifier(params: Params, on_iteration: Callable[[int], None]) -> Any:
    """Return a `HistGradientBoostingClassifier` that calls `on_iteration` with each 0-based index.

    The estimator has no callback, but computes its loss's gradients once per iteration. An
    exception from `on_iteration` aborts the fit.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    class CallbackBoostingClassifier(HistGradientBoostingClassifier):
        def _get_loss(self, sample_weight: Any) -> Any:
            loss = super()._get_loss(sample_weight)
            compute_gradients, iterations = loss.gradient_hessian, iter(range(self.max_iter))

            def report_and_compute_gradients(**kwargs: Any) -> Any:
                on_iteration(next(iterations))
                return compute_gradients(**kwargs)

            loss.gradient_hessian = report_and_compute_gradients
            return loss

    return CallbackBoostingClassifier(**params)


def get_boosting_baseline(estimator: Any) -> FloatArray:
    """Return a fitted boosting estimator's initial raw prediction, one value per output."""
    return np.ravel(estimator._baseline_prediction)


def extract_boosting_trees(estimator: Any) -> list[SklearnTreeArrays]:
    """Return a fitted boosting estimator's trees, ordered by iteration and then by output."""
    return [
        _convert_predictor_nodes(predictor.nodes)
        for iteration_predictors in estimator._predictors
        for predictor in iteration_predictors
    ]


def _convert_predictor_nodes(nodes: Any) -> SklearnTreeArrays:
    is_leaf = nodes["is_leaf"] == 1
    return SklearnTreeArrays(
        np.where(is_leaf, -1, nodes["feature_idx"]),
        nodes["num_threshold"],
        nodes["left"],
        nodes["right"],
        nodes["missing_go_to_left"],
        np.where(is_leaf, nodes["value"], 0.0)[:, None],
        nodes["count"],
        np.where(is_leaf, 0.0, nodes["gain"] / nodes["count"][0]),
    )


def create_mlp_classifier(params: Params) -> Any:
    """Return an `MLPClassifier` whose `partial_fit` does not validate its input.

    On a small table, validation takes as long as the epoch. The input must be finite floats.
    """
    from sklearn.neural_network import MLPClassifier

    class UnvalidatedMlpClassifier(MLPClassifier):
        def _validate_input(
            self, x: FloatArray, y: IntArray, *_args: bool, **_kwargs: bool
        ) -> tuple[FloatArray, BoolArray]:
            output_classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
            return x, y[:, None] == output_classes

    return UnvalidatedMlpClassifier(**params)


class SklearnTreeBuilder:
    """Converts a `TreeEnsemble` to the node layouts of scikit-learn's trees and boosting.

    `feature_indices` and `thresholds` have shape (node_count,), and give each split's column in the
    estimator's input, which has `feature_count` columns, and its threshold. Splits must be binary.
    """

    def __init__(
        self,
        trees: TreeEnsemble,
        feature_indices: IntArray,
        thresholds: FloatArray,
        feature_count: int,
    ) -> None:
        self._trees, self._feature_count = trees, feature_count
        node_counts = np.diff(trees.roots, append=len(trees.nodes))
        self._spans = [
            slice(root, root + count) for root, count in zip(trees.roots, node_counts, strict=True)
        ]
        self._feature_indices, self._thresholds = feature_indices, thresholds
        self._left_children = trees.nodes["first"] - np.repeat(trees.roots, node_counts)
        self._depths = np.zeros(len(trees.nodes), int)
        for depth, node_indices in enumerate(trees.get_nodes_by_depth()):
            self._depths[node_indices] = depth

    def build_forest(self, classes: np.ndarray) -> Any:
        """Return a `DecisionTreeClassifier` for one tree, otherwise a `RandomForestClassifier`."""
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.tree import DecisionTreeClassifier
        from sklearn.tree._tree import NODE_DTYPE, Tree

        trees, is_leaf = self._trees, self._trees.is_leaf
        nodes = np.zeros(len(is_leaf), NODE_DTYPE)
        nodes["left_child"] = np.where(is_leaf, -1, self._left_children)
        nodes["right_child"] = np.where(is_leaf, -1, self._left_children + 1)
        nodes["feature"] = np.where(is_leaf, -2, self._feature_indices)
        nodes["threshold"] = np.where(is_leaf, -2, self._thresholds)
        nodes["missing_go_to_left"] = ~is_leaf & (trees.nodes["blank"] == 0)
        nodes["n_node_samples"] = nodes["weighted_n_node_samples"] = trees.sample_counts
        probabilities = expand_binary_proba(
            trees.base_score + trees.scale * len(trees.roots) * trees.values
        )
        nodes["impurity"] = 1 - (probabilities**2).sum(axis=1)
        shape_attributes = {
            "n_features_in_": self._feature_count,
            "n_outputs_": 1,
            "n_classes_": len(classes),
        }
        members = []
        for span in self._spans:
            tree = Tree(self._feature_count, np.array([len(classes)], np.intp), 1)
            state = {"max_depth": self._depths[span].max(), "node_count": len(nodes[span])}
            values = np.ascontiguousarray(probabilities[span, None])
            tree.__setstate__({**state, "nodes": nodes[span], "values": values})
            class_indices = np.arange(len(classes))
            members.append(
                set_fitted_attributes(
                    DecisionTreeClassifier(), tree_=tree, classes_=class_indices, **shape_attributes
                )
            )
        if len(members) == 1:
            return members[0]
        forest = RandomForestClassifier(len(members))
        return set_fitted_attributes(
            forest, estimators_=members, estimator_=DecisionTreeClassifier(), **shape_attributes
        )

    def build_boosting(self) -> Any:
        """Return a `HistGradientBoostingClassifier` with the same raw predictions as the trees."""
        from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss
        from sklearn.ensemble import HistGradientBoostingClassifier
        from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
        from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
        from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

        trees, is_leaf, output_count = self._trees, self._trees.is_leaf, len(self._trees.base_score)
        nodes = np.zeros(len(is_leaf), PREDICTOR_RECORD_DTYPE)
        nodes["value"], nodes["count"] = trees.scale * trees.values[:, 0], trees.sample_counts
        nodes["is_leaf"], nodes["depth"], nodes["gain"] = is_leaf, self._depths, trees.gains
        nodes["feature_idx"] = np.maximum(self._feature_indices, 0)
        nodes["num_threshold"] = self._thresholds
        nodes["left"] = np.where(is_leaf, 0, self._left_children)
        nodes["right"] = np.where(is_leaf, 0, self._left_children + 1)
        nodes["missing_go_to_left"] = trees.nodes["blank"] == 0
        # A class without training rows has no trees, but scikit-learn needs one per iteration.
        empty_tree = np.zeros(1, PREDICTOR_RECORD_DTYPE)
        empty_tree["is_leaf"] = 1
        iterations = [
            [empty_tree] * output_count
            for _iteration in range(np.bincount(trees.output_offsets).max())
        ]
        tree_counts = [0] * output_count
        for span, output_index in zip(self._spans, trees.output_offsets.tolist(), strict=True):
            iterations[tree_counts[output_index]][output_index] = nodes[span]
            tree_counts[output_index] += 1
        empty_bitsets = np.zeros((0, 8), np.uint32)
        return set_fitted_attributes(
            HistGradientBoostingClassifier(max_iter=len(iterations)),
            _predictors=[
                [TreePredictor(tree, empty_bitsets, empty_bitsets) for tree in iteration]
                for iteration in iterations
            ],
            _baseline_prediction=trees.base_score[None].astype(float),
            _loss=HalfBinomialLoss()
            if output_count == 1
            else HalfMultinomialLoss(n_classes=output_count),
            _bin_mapper=set_fitted_attributes(
                _BinMapper(),
                is_categorical_=np.zeros(self._feature_count, np.uint8),
                bin_thresholds_=[],
            ),
            _preprocessor=None,
            is_categorical_=None,
            n_trees_per_iteration_=output_count,
            n_features_in_=self._feature_count,
        )


def create_calibrated_classifier(
    classifier: Any,
    calibrators: Sequence[SigmoidCalibrator | IsotonicCalibrator],
    classes: np.ndarray,
) -> Any:
    """Return a fitted `CalibratedClassifierCV` that applies `calibrators` to `classifier`.

    The classes of `classifier` must be the indices into `classes`.
    """
    from sklearn.calibration import CalibratedClassifierCV, _CalibratedClassifier

    method = "sigmoid" if isinstance(calibrators[0], SigmoidCalibrator) else "isotonic"
    calibrated_member = _CalibratedClassifier(
        classifier,
        list(map(_convert_calibrator, calibrators)),
        classes=np.arange(len(classes)),
        method=method,
    )
    return set_fitted_attributes(
        CalibratedClassifierCV(classifier, method=method, ensemble=False),
        calibrated_classifiers_=[calibrated_member],
        classes_=classes,
    )


def _convert_calibrator(calibrator: SigmoidCalibrator | IsotonicCalibrator) -> Any:
    from sklearn.calibration import _SigmoidCalibration
    from sklearn.isotonic import IsotonicRegression

    if isinstance(calibrator, SigmoidCalibrator):
        return set_fitted_attributes(
            _SigmoidCalibration(), a_=-calibrator.slope, b_=-calibrator.intercept
        )
    return IsotonicRegression(out_of_bounds="clip").fit(
        calibrator.raw_scores, calibrator.probabilities
    )


def set_fitted_attributes(estimator: Any, **attributes: object) -> Any:
    """Set `attributes` on `estimator` instead of calling `fit`, and return `estimator`."""
    vars(estimator).update(attributes)
    return estimator
