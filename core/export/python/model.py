"""Translates a model's expression into functions of the exported Python module."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from core.export.python.source import write_call, write_function, write_literal, write_sequence
from core.export.scorecard import CategoryPoints, build_scorecard
from core.export.tree_conditions import find_split_features
from core.i18n import _
from core.models.calibration import IsotonicCalibrator, SigmoidCalibrator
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
from core.prediction.predictor import Predictor
from core.preprocessing.categorical_encoding import EncodedFeature
from core.progress import Progress

_MAX_INLINE_POINTS = 24
"""A larger table would obscure a scorecard, and be rebuilt for every row."""


@dataclass(frozen=True)
class PythonFragment:
    """A Python expression, and the statements that must run before it."""

    value: str
    statements: tuple[str, ...] = ()
    is_inline: bool = False
    """Whether `value` is short enough to be an argument, without a separate assignment."""

    def assign_scores(self) -> tuple[str, ...]:
        """Return statements that assign the value to the variable `scores`."""
        return (*self.statements, f"scores = {self.value}")

    def to_argument(self) -> "PythonFragment":
        """Return an equivalent fragment whose `value` can be passed to a call."""
        return self if self.is_inline else PythonFragment("scores", self.assign_scores(), True)


class PythonModel(ModelBackend[PythonFragment]):
    """Writes one model as a function from a preprocessed row to its class probabilities."""

    def __init__(
        self,
        model: Model,
        function_name: str,
        predictor: Predictor,
        store_constant: Callable[[str, str], str],
        progress: Progress,
    ) -> None:
        """`store_constant(prefix, source)` defines a module constant and returns its name."""
        self._model, self._function_name, self._predictor = model, function_name, predictor
        self._store_constant, self._progress = store_constant, progress
        self._root = model.raw_model.to_expression()
        self._is_binary = len(predictor.classes) == 2
        self._submodel_functions: list[str] = []

    def write_functions(self) -> list[str]:
        """Return the source of the submodels' functions, followed by that of the model's
        function.
        """
        statements = self.visit(self._root).assign_scores()
        model_function = write_function(
            f"{self._function_name}(row: dict) -> list",
            _("The chance of each answer in CLASSES, for a cleaned row."),
            *statements,
            f"return {self._write_probabilities()}",
        )
        return [*self._submodel_functions, model_function]

    def visit_tree_sum(self, node: TreeSum) -> PythonFragment:
        trees = node.trees
        split_features, split_feature_indices = find_split_features(trees, self._predictor.features)
        end_indices = [*trees.roots[1:].tolist(), len(trees.nodes)]

        def iterate_trees() -> Iterator[object]:
            for index in self._progress.track_items(range(len(end_indices))):
                span = slice(int(trees.roots[index]), end_indices[index])
                nodes = trees.nodes[span]
                first_child = nodes["first"] - span.start
                missing_child = first_child + nodes["blank"]
                fields = (
                    split_feature_indices[span],
                    nodes["cut"],
                    first_child,
                    missing_child,
                    trees.values[span],
                )
                records = zip(*(field.tolist() for field in fields), strict=True)
                packed = [record[:4] if record[0] >= 0 else record[4:] for record in records]
                yield int(trees.output_offsets[index]), packed

        terms_name = self._store_constant(
            "TERMS", write_literal(list(map(self._serialize_feature, split_features)))
        )
        trees_name = self._store_json_lines("TREES", iterate_trees())
        return PythonFragment(
            write_call(
                "add_trees",
                "row",
                terms_name,
                trees_name,
                start=trees.base_score,
                scale=trees.scale,
            )
        )

    def visit_linear_sum(self, node: LinearSum) -> PythonFragment:
        scorecard = build_scorecard(node, self._predictor.features)
        addends = [write_literal(scorecard.intercepts)]
        for line in scorecard.lines:
            feature = self._predictor.features[line.feature_index]
            value = f"row[{write_literal(feature.name)}]"
            if isinstance(line, CategoryPoints):
                points = zip(
                    (*feature.labels, None), (*line.per_label, line.missing_points), strict=True
                )
                table = write_literal(dict(points))
                if node is not self._root or line.per_label.size > _MAX_INLINE_POINTS:
                    table = self._store_constant("POINTS", table)
                addends.append(f"{table}[{value}]")
                continue
            bounds = {"low": line.lower_bound, "high": line.upper_bound}
            finite_bounds = {name: bound for name, bound in bounds.items() if np.isfinite(bound)}
            keywords = {
                "per_unit": line.per_unit,
                "over": line.center,
                "blank": line.missing_points,
            }
            addends.append(write_call("points", value, **keywords, **finite_bounds))
        return PythonFragment(write_call("add_up", *addends))

    def visit_rbf_kernel(self, node: RbfKernel) -> PythonFragment:
        terms = [
            (
                *self._serialize_feature(scaled.encoded_feature),
                scaled.encoded_feature.is_missing_indicator,
                *(
                    scaled.fill_value,
                    scaled.lower_bound,
                    scaled.upper_bound,
                    scaled.center,
                    scaled.scale,
                ),
            )
            for scaled in node.scaled_features
        ]
        values = f"standardised(row, {self._store_constant('TERMS', write_literal(terms))})"
        vectors = self._store_json_lines("SUPPORT_VECTORS", node.support_vectors.tolist())
        return PythonFragment(write_call("nearness", values, vectors, gamma=node.gamma))

    def visit_dense_layer(self, node: DenseLayer) -> PythonFragment:
        operand = self.visit(node.operand).to_argument()
        weights = self._store_constant("WEIGHTS", write_literal(node.weights.T))
        value = write_call("layer", operand.value, weights, bias=node.bias)
        return PythonFragment(value, operand.statements)

    def visit_relu(self, node: Relu) -> PythonFragment:
        statements = self.visit(node.operand).assign_scores()
        return PythonFragment("above_zero(scores)", statements, is_inline=True)

    def visit_weighted_mean(self, node: WeightedMean) -> PythonFragment:
        addends = []
        for number, (weight, model) in enumerate(zip(node.weights, node.models, strict=True), 1):
            name = f"{self._function_name}_{number}"
            writer = PythonModel(model, name, self._predictor, self._store_constant, self._progress)
            self._submodel_functions += writer.write_functions()
            addends.append(f"({write_literal(weight)}, {name}(row))")
        return PythonFragment(
            write_call("weighted_mean", *addends) + ("[1:]" if self._is_binary else "")
        )

    def _write_probabilities(self) -> str:
        """Return the expression that applies the calibration or the link to `scores`."""
        if self._model.calibration is not None:
            calibrated_scores = [
                self._write_calibration(*pair)
                for pair in enumerate(self._model.calibration.calibrators)
            ]
            if self._is_binary:
                return write_call("both", *calibrated_scores)
            return write_call("shares", write_sequence("[", calibrated_scores, "]"))
        if self._model.raw_model.link is LinkFunction.LOG_ODDS:
            return "both(logistic(scores[0]))" if self._is_binary else "softmax(scores)"
        return "both(scores[0])" if self._is_binary else "scores"

    def _write_calibration(
        self, output_index: int, calibrator: SigmoidCalibrator | IsotonicCalibrator
    ) -> str:
        score = f"scores[{output_index}]"
        if isinstance(calibrator, SigmoidCalibrator):
            intercept = write_literal(calibrator.intercept)
            return f"logistic({intercept} + {write_literal(calibrator.slope)} * {score})"
        knots = self._store_constant(
            "CALIBRATION", write_literal((calibrator.raw_scores, calibrator.probabilities))
        )
        return f"interpolate({score}, *{knots})"

    def _serialize_feature(
        self, encoded_feature: EncodedFeature
    ) -> tuple[str, dict[str, float] | None]:
        feature = self._predictor.features[encoded_feature.feature_index]
        if encoded_feature.lookup_table is None:
            return feature.name, None
        pairs = zip(feature.labels, encoded_feature.lookup_table.tolist(), strict=True)
        return feature.name, {label: value for label, value in pairs if not np.isnan(value)}

    def _store_json_lines(self, prefix: str, records: Iterable[object]) -> str:
        """Store `records` as JSON, which loads far faster than the same values as code."""
        text = "\n".join(json.dumps(record, separators=(",", ":")) for record in records)
        return self._store_constant(prefix, f'read_lines("""\n{text}\n""")')
