"""Translates a model's expression into the addends of its raw outputs, for SQL and Excel."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from core.export.formulas.dialect import FormulaDialect
from core.export.scorecard import CategoryPoints, NumberPoints, build_scorecard
from core.export.tree_conditions import ConditionalNode, build_conditional, iter_leaf_paths
from core.i18n import _
from core.models.model_expressions import LinearSum, SumBackend, TreeSum
from core.preprocessing.features import Feature


class FormulaSum(NamedTuple):
    """One raw output."""

    intercept: float
    addends: list[tuple[str, str]]
    """Pairs of a title and a formula."""


class FormulaScores(SumBackend[list[FormulaSum]]):
    """Returns one `FormulaSum` per raw output."""

    def __init__(
        self,
        dialect: FormulaDialect,
        features: tuple[Feature, ...],
        feature_formulas: Mapping[int, str],
    ) -> None:
        """`feature_formulas` has the preprocessed value of each used feature, by feature index."""
        self._dialect, self._features = dialect, features
        self._feature_formulas = feature_formulas

    def visit_tree_sum(self, node: TreeSum) -> list[FormulaSum]:
        trees = node.trees

        def write_leaf(leaf: int) -> str:
            return self._dialect.write_number(trees.scale * trees.values[leaf, 0])

        sums = [FormulaSum(intercept, []) for intercept in trees.base_score]
        for index, output_index in enumerate(trees.output_offsets.tolist()):
            conditional = build_conditional(trees, self._features, int(trees.roots[index]))
            title = _("tree {number}").format(number=index + 1)
            sums[output_index].addends.append((title, self.write_tree(conditional, write_leaf)))
        return sums

    def visit_linear_sum(self, node: LinearSum) -> list[FormulaSum]:
        scorecard = build_scorecard(node, self._features)
        return [
            FormulaSum(intercept, [self._write_points(line, index) for line in scorecard.lines])
            for index, intercept in enumerate(scorecard.intercepts)
        ]

    def write_tree(
        self, conditional: ConditionalNode | int, write_leaf: Callable[[int], str], depth: int = 1
    ) -> str:
        """Return the formula of `conditional`, flattened beyond the dialect's
        `max_nesting_depth`.
        """
        if isinstance(conditional, int):
            return write_leaf(conditional)
        dialect, values = self._dialect, self._feature_formulas
        if depth < dialect.max_nesting_depth:
            cases = [
                (
                    dialect.write_condition(condition, values[condition.feature_index]),
                    self.write_tree(subtree, write_leaf, depth + 1),
                )
                for condition, subtree in conditional.cases
            ]
        else:
            cases = [
                (
                    dialect.write_and(
                        [
                            dialect.write_condition(condition, values[condition.feature_index])
                            for condition in path
                        ]
                    ),
                    write_leaf(leaf),
                )
                for path, leaf in iter_leaf_paths(conditional)
                if path
            ]
        return dialect.write_case(cases, write_leaf(conditional.default_leaf))

    def _write_points(
        self, line: CategoryPoints | NumberPoints, output_index: int
    ) -> tuple[str, str]:
        dialect, value = self._dialect, self._feature_formulas[line.feature_index]
        feature = self._features[line.feature_index]
        if isinstance(line, CategoryPoints):
            per_label = zip(feature.labels, line.per_label[:, output_index].tolist(), strict=True)
            formula = dialect.write_lookup(
                value, dict(per_label), float(line.missing_points[output_index])
            )
        else:
            centered_value = dialect.add_constant(
                dialect.write_clip(value, line.lower_bound, line.upper_bound), -line.center
            )
            points = f"{dialect.write_number(line.per_unit[output_index])} * ({centered_value})"
            missing_points = dialect.write_number(line.missing_points[output_index])
            formula = dialect.write_case([(dialect.is_not_null(value), points)], missing_points)
        return _("points for {column}").format(column=feature.name), formula
