"""Builds a fitted scikit-learn pipeline from a model's arrays, for the joblib export."""

import io
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import sklearn
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelEncoder, StandardScaler

from core.arrays import FloatArray
from core.export.context import ExportContext
from core.export.sklearn.preprocessing import make_preprocessor, make_rename_steps
from core.export.sklearn.transformers import make_column_transformer, make_interpolator, make_step
from core.export.tree_conditions import find_split_features
from core.i18n import _
from core.learners.sklearn_adapter import (
    SklearnTreeBuilder,
    create_calibrated_classifier,
    set_fitted_attributes,
)
from core.models.link import LinkFunction
from core.models.model import Model
from core.models.model_expressions import (
    DenseLayer,
    LinearSum,
    ModelBackend,
    RbfKernel,
    Relu,
    TreeSum,
    WeightedMean,
)
from core.models.network import ScaledFeature
from core.preprocessing.categorical_encoding import EncodedFeature

_MAX_FLOAT32 = 1e38


def build_joblib_bytes(context: ExportContext) -> bytes:
    """Return the joblib file of the pipeline, which has the usage note in its attribute `note_`."""
    estimator = _PipelineBuilder(context).build_pipeline()
    estimator.note_ = build_usage_note(context)
    stream = io.BytesIO()
    joblib.dump(estimator, stream, compress=1)
    return stream.getvalue()


def build_usage_note(context: ExportContext) -> str:
    """Return the usage note, with the required columns and library versions.

    It is also written to a separate file, because a pickle may not load under other versions.
    """
    versions = {
        "Python": ".".join(map(str, sys.version_info[:3])),
        **{"scikit-learn": sklearn.__version__, "pandas": pd.__version__},
        **{"numpy": np.__version__, "joblib": joblib.__version__},
    }
    usage = _(
        "Load it with joblib.load, and give predict or predict_proba a pandas DataFrame. Read a CSV"
        " file with pandas.read_csv(path, dtype=str, keep_default_na=False), which changes no cell."
        " A cell that cannot be read with certainty raises ValueError. The columns of predict_proba"
        " are in the order of classes_. Loading a joblib file runs code, so load only one that you"
        " trust."
    )
    lines = [
        *(context.get_title(), "", *context.describe_model(), "", usage, ""),
        *(_("Columns needed:"), *(f"  {name}" for name in context.sources), ""),
        *(
            _("Load it with these versions:"),
            *(f"  {name} {version}" for name, version in versions.items()),
        ),
    ]
    return "\n".join(lines) + "\n"


class _PipelineBuilder:
    def __init__(self, context: ExportContext) -> None:
        self._context = context
        self._classes = np.array(context.predictor.classes, object)

    def build_pipeline(self) -> Pipeline:
        """Return the fitted pipeline, from a data frame of raw cells to predictions."""
        decision_rule = self._context.predictor.decision_rule
        steps = self.build_model_steps(self._context.predictor.model, self._classes)
        if decision_rule.threshold is not None:
            classifier = steps.pop()[1]
            threshold_classifier = FixedThresholdClassifier(
                classifier,
                threshold=float(decision_rule.threshold),
                pos_label=self._classes[decision_rule.positive_class],
                response_method="predict_proba",
            )
            steps.append(
                ("model", set_fitted_attributes(threshold_classifier, estimator_=classifier))
            )
        return Pipeline(
            [
                *make_rename_steps(self._context),
                ("cleaning", make_preprocessor(self._context)),
                *steps,
            ]
        )

    def build_model_steps(self, model: Model, classes: np.ndarray) -> list[tuple[str, Any]]:
        """Return the named pipeline steps of `model`, of which the last is the classifier."""
        # Calibration would sort the labels, so the inner classifier uses class indices.
        inner_classes = classes if model.calibration is None else np.arange(len(classes))
        steps, classifier = _EstimatorBackend(self._context, model, inner_classes).build_steps()
        if model.calibration is not None:
            classifier = create_calibrated_classifier(
                classifier, model.calibration.calibrators, classes
            )
        return [*steps, ("model", classifier)]


class _EstimatorParts(NamedTuple):
    steps: list[tuple[str, Any]]
    """Named transformers."""
    classifier: Any = None
    """The estimator after `steps`. None for a node that only feeds another node."""


class _EstimatorBackend(ModelBackend[_EstimatorParts]):
    """Translates one model's expression, without its calibration, to fitted pipeline steps."""

    def __init__(self, context: ExportContext, model: Model, classes: np.ndarray) -> None:
        self._context, self._features, self._classes = context, context.predictor.features, classes
        self._column_indices = {column: index for index, column in enumerate(context.used_features)}
        self._root = model.raw_model.to_expression()
        self._layer_count = 0

    def build_steps(self) -> _EstimatorParts:
        return self.visit(self._root)

    def visit_weighted_mean(self, node: WeightedMean) -> _EstimatorParts:
        builder, classes = _PipelineBuilder(self._context), self._classes
        members = [
            Pipeline(builder.build_model_steps(model, np.arange(len(classes))))
            for model in node.models
        ]
        named_members = [(f"part_{number}", member) for number, member in enumerate(members, 1)]
        voting = VotingClassifier(named_members, voting="soft", weights=list(node.weights))
        label_encoder = set_fitted_attributes(LabelEncoder(), classes_=classes)
        return _EstimatorParts(
            [],
            set_fitted_attributes(voting, estimators_=members, le_=label_encoder, classes_=classes),
        )

    def visit_linear_sum(self, node: LinearSum) -> _EstimatorParts:
        return self._append_affine(self._build_scaling(node.scaled_features), node)

    def visit_dense_layer(self, node: DenseLayer) -> _EstimatorParts:
        return self._append_affine(self.visit(node.operand).steps, node)

    def visit_rbf_kernel(self, node: RbfKernel) -> _EstimatorParts:
        self._layer_count += 1
        kernel = make_step(rbf_kernel, Y=node.support_vectors, gamma=node.gamma)
        return _EstimatorParts(
            [*self._build_scaling(node.scaled_features), (f"kernel_{self._layer_count}", kernel)]
        )

    def visit_relu(self, node: Relu) -> _EstimatorParts:
        steps = self.visit(node.operand).steps
        return _EstimatorParts(
            [*steps, (f"relu_{self._layer_count}", make_step(np.clip, a_min=0, a_max=None))]
        )

    def _append_affine(
        self, steps: list[tuple[str, Any]], node: LinearSum | DenseLayer
    ) -> _EstimatorParts:
        """Apply `node.weights` and `node.bias` after `steps`. The root node becomes the
        classifier.
        """
        if node is self._root:
            attributes = {
                "coef_": node.weights.T,
                "intercept_": node.bias,
                "classes_": self._classes,
            }
            classifier = set_fitted_attributes(
                LogisticRegression(), n_features_in_=len(node.weights), **attributes
            )
            return _EstimatorParts(steps, classifier)
        self._layer_count += 1
        weights = (f"weights_{self._layer_count}", make_step(np.dot, b=node.weights))
        bias = (f"bias_{self._layer_count}", _make_scaler(-node.bias, np.ones(len(node.bias))))
        return _EstimatorParts([*steps, weights, bias])

    def _build_scaling(self, scaled_features: Sequence[ScaledFeature]) -> list[tuple[str, Any]]:
        """Return the steps that encode, clip, impute and standardize `scaled_features`."""
        features_with_steps = [
            (
                scaled.encoded_feature,
                [
                    make_step(np.clip, a_min=scaled.lower_bound, a_max=scaled.upper_bound),
                    make_step(np.nan_to_num, nan=scaled.fill_value),
                ],
            )
            for scaled in scaled_features
        ]
        centers, scales = np.array([(scaled.center, scaled.scale) for scaled in scaled_features]).T
        return [
            self._build_encoding_step(features_with_steps),
            ("scaling", _make_scaler(centers, scales)),
        ]

    def _build_encoding_step(
        self, encoded_features: Sequence[tuple[EncodedFeature, list[Any]]]
    ) -> tuple[str, Any]:
        """Return a named step that outputs one column per `(encoded_feature, extra_steps)` pair."""
        branches = []
        for encoded_feature, extra_steps in encoded_features:
            steps = (
                []
                if encoded_feature.lookup_table is None
                else [
                    make_interpolator(
                        np.arange(len(encoded_feature.lookup_table), dtype=float),
                        encoded_feature.lookup_table,
                    )
                ]
            )
            steps += (
                [make_step(np.isnan), make_step(np.asarray, dtype=float)]
                if encoded_feature.is_missing_indicator
                else []
            )
            name = self._features[encoded_feature.feature_index].name
            branches.append(
                (
                    name,
                    [*steps, *extra_steps],
                    [self._column_indices[encoded_feature.feature_index]],
                )
            )
        return "terms", make_column_transformer(branches).fit(
            np.zeros((1, len(self._column_indices)))
        )

    def visit_tree_sum(self, node: TreeSum) -> _EstimatorParts:
        trees, classes = node.trees, self._classes
        split_features, split_feature_indices = find_split_features(trees, self._features)
        split_features = split_features or [EncodedFeature(next(iter(self._column_indices)))]
        thresholds, extra_steps = trees.nodes["cut"].copy(), []
        for index in range(len(split_features)):
            node_indices = np.flatnonzero(
                (split_feature_indices == index) & np.isfinite(thresholds)
            )
            unique_thresholds, inverse_indices = np.unique(
                thresholds[node_indices], return_inverse=True
            )
            snapped_thresholds, snap_step = _snap_to_float32(unique_thresholds)
            thresholds[node_indices] = snapped_thresholds[inverse_indices]
            extra_steps.append([snap_step])
        tree_builder = SklearnTreeBuilder(
            trees, split_feature_indices, thresholds, len(split_features)
        )
        classifier = (
            tree_builder.build_boosting()
            if trees.link is LinkFunction.LOG_ODDS
            else tree_builder.build_forest(classes)
        )
        steps = [self._build_encoding_step(list(zip(split_features, extra_steps, strict=True)))]
        return _EstimatorParts(steps, set_fitted_attributes(classifier, classes_=classes))


def _snap_to_float32(thresholds: FloatArray) -> tuple[FloatArray, Any]:
    """Return distinct float32 values for the sorted, unique `thresholds`, and a transformer.

    scikit-learn's trees compare in single precision, where rounding could move a value across a
    threshold. The transformer moves each value just enough to keep it on the same side.
    """
    thresholds = thresholds if len(thresholds) else np.zeros(1)
    snapped = np.clip(thresholds, -_MAX_FLOAT32, _MAX_FLOAT32).astype(np.float32)
    infinity = np.float32(np.inf)
    for index in range(1, len(snapped)):
        snapped[index] = max(snapped[index], np.nextafter(snapped[index - 1], infinity))
    knots_x = np.column_stack([thresholds, np.nextafter(thresholds, np.inf)]).ravel()
    knots_y = np.column_stack([snapped, np.nextafter(snapped, infinity)]).ravel().astype(float)
    return snapped.astype(float), make_interpolator(knots_x, knots_y)


def _make_scaler(centers: FloatArray, scales: FloatArray) -> StandardScaler:
    attributes = {"mean_": centers, "scale_": scales, "var_": scales**2}
    return set_fitted_attributes(StandardScaler(), n_features_in_=len(centers), **attributes)
