"""A model as intermediate columns: its raw scores, calibration and decision rule."""

from collections.abc import Sequence

import numpy as np

from core.export.context import ExportContext, get_probability_names
from core.export.formulas.dialect import FormulaDialect, FormulaStage
from core.export.formulas.preprocessing import FormulaPreprocessing
from core.export.formulas.scores import FormulaScores
from core.export.tree_conditions import build_conditional, iter_leaf_paths
from core.i18n import _
from core.models.calibration import IsotonicCalibrator, SigmoidCalibrator
from core.models.tree.ensemble import TreeEnsemble

_MAX_LOG_ODDS = 300.0
"""The log-odds beyond which a probability is effectively 0 or 1. EXP overflows on much more."""


class ModelFormulas:
    """The prediction and probability formulas of a single tree, boosted trees or a linear model."""

    def __init__(self, context: ExportContext, dialect: FormulaDialect) -> None:
        self._predictor, self._dialect = context.predictor, dialect
        self._probability_names = get_probability_names(self._predictor)
        preprocessing = FormulaPreprocessing(context, dialect)
        self._backend = FormulaScores(
            dialect, self._predictor.features, preprocessing.feature_formulas
        )
        tree = self._predictor.model.tree
        probabilities = (
            self._write_score_probabilities(self._write_scores())
            if tree is None
            else self._write_tree_probabilities(tree)
        )
        results = {"prediction": self._write_prediction(probabilities)}
        results.update(zip(self._probability_names, probabilities, strict=True))
        self.unreadable_column = preprocessing.unreadable_column
        """See `FormulaPreprocessing.unreadable_column`."""
        if self.unreadable_column:
            # Treating an unparsable cell as missing would silently give a wrong prediction.
            is_parsed = dialect.is_null(self.unreadable_column)
            results = {
                name: dialect.write_case([(is_parsed, formula)], dialect.null)
                for name, formula in results.items()
            }
        self.results = results
        """The formula of each output column, by name."""

    def _write_tree_probabilities(self, tree: TreeEnsemble) -> list[str]:
        """Return one probability formula per class. Leaf values already include the calibration."""
        dialect, predictor = self._dialect, self._predictor
        probabilities = predictor.model.compute_probabilities(
            tree.base_score + tree.scale * tree.values
        )
        conditional = build_conditional(tree, predictor.features, 0)
        if len(predictor.classes) == 2:
            positive_class = predictor.decision_rule.positive_class
            formula = self._backend.write_tree(
                conditional, lambda leaf: dialect.write_number(probabilities[leaf, positive_class])
            )
            return self._define_binary_probabilities(formula, positive_class)
        leaf_numbers = {
            leaf: number
            for number, (_conditions, leaf) in enumerate(iter_leaf_paths(conditional), 1)
        }
        formula = self._backend.write_tree(conditional, lambda leaf: str(leaf_numbers[leaf]))
        leaf_column = dialect.define_column(FormulaStage.SCORES, _("leaf"), formula)
        return self._define_probabilities(
            [
                dialect.write_lookup(
                    leaf_column,
                    {number: class_probabilities[leaf] for leaf, number in leaf_numbers.items()},
                )
                for class_probabilities in probabilities.T
            ]
        )

    def _write_scores(self) -> list[str]:
        dialect, classes = self._dialect, self._predictor.classes
        sums = self._backend.visit(self._predictor.model.raw_model.to_expression())
        scores = []
        for label, output in zip(classes[1:] if len(classes) == 2 else classes, sums, strict=True):
            total = dialect.write_sum(
                [(_("start"), dialect.write_number(output.intercept)), *output.addends]
            )
            name = _("score for {answer}").format(answer=label)
            scores.append(dialect.define_column(FormulaStage.SCORES, name, total))
        return scores

    def _write_score_probabilities(self, scores: list[str]) -> list[str]:
        dialect, classes = self._dialect, self._predictor.classes
        calibration = self._predictor.model.calibration
        if calibration is not None:
            weights = [
                self._write_calibration(*pair)
                for pair in zip(calibration.calibrators, scores, strict=True)
            ]
        elif len(scores) == 1:
            weights = [self._write_sigmoid(scores[0])]
        else:
            max_score = dialect.define_column(
                FormulaStage.SCALING, _("highest score"), dialect.write_max(scores)
            )
            weights = [
                f"EXP({dialect.write_clip(f'{score} - {max_score}', -_MAX_LOG_ODDS, np.inf)})"
                for score in scores
            ]
        if len(scores) == 1:
            return self._define_binary_probabilities(weights[0], 1)
        weights = [
            dialect.define_column(
                FormulaStage.ODDS, _("weight of {answer}").format(answer=label), weight
            )
            for label, weight in zip(classes, weights, strict=True)
        ]
        weight_sum = dialect.define_column(
            FormulaStage.ODDS + 1, _("sum of weights"), " + ".join(weights)
        )
        uniform_probability = dialect.write_number(1 / len(weights))
        return self._define_probabilities(
            [
                dialect.write_case(
                    [(f"{weight_sum} > 0", f"{weight} / {weight_sum}")], uniform_probability
                )
                for weight in weights
            ]
        )

    def _write_calibration(
        self, calibrator: SigmoidCalibrator | IsotonicCalibrator, score: str
    ) -> str:
        dialect = self._dialect
        if isinstance(calibrator, IsotonicCalibrator):
            return dialect.write_interpolation(
                score, calibrator.raw_scores, calibrator.probabilities
            )
        log_odds = dialect.add_constant(
            f"{dialect.write_number(calibrator.slope)} * {score}", calibrator.intercept
        )
        return self._write_sigmoid(
            dialect.define_column(FormulaStage.SCALING, _("calibrated score"), log_odds)
        )

    def _write_sigmoid(self, log_odds: str) -> str:
        return (
            f"1 / (1 + EXP(-({self._dialect.write_clip(log_odds, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)})))"
        )

    def _define_binary_probabilities(self, formula: str, class_index: int) -> list[str]:
        probability = self._dialect.define_column(
            FormulaStage.PROBABILITIES, self._probability_names[class_index], formula
        )
        return (
            [f"1 - {probability}", probability]
            if class_index
            else [probability, f"1 - {probability}"]
        )

    def _define_probabilities(self, formulas: list[str]) -> list[str]:
        pairs = zip(self._probability_names, formulas, strict=True)
        return [
            self._dialect.define_column(FormulaStage.PROBABILITIES, name, formula)
            for name, formula in pairs
        ]

    def _write_prediction(self, probabilities: list[str]) -> str:
        dialect = self._dialect
        decision_rule = self._predictor.decision_rule
        classes = self._predictor.classes
        labels = [dialect.write_string(label) for label in classes]
        if decision_rule.cost_matrix is not None:
            costs = [
                dialect.define_column(
                    FormulaStage.COSTS,
                    _("cost of answering {answer}").format(answer=label),
                    " + ".join(
                        f"{dialect.write_number(cost)} * ({probability})"
                        for cost, probability in zip(
                            costs_by_true_class, probabilities, strict=True
                        )
                    ),
                )
                for label, costs_by_true_class in zip(
                    classes, np.transpose(decision_rule.cost_matrix), strict=True
                )
            ]
            return self._write_best_label(costs, "<=", labels)
        if decision_rule.threshold is None:
            return self._write_best_label(probabilities, ">=", labels)
        other_classes = [
            index for index in range(len(classes)) if index != decision_rule.positive_class
        ]
        threshold = dialect.write_threshold(decision_rule.threshold)
        is_positive = f"{probabilities[decision_rule.positive_class]} >= {threshold}"
        best_other_label = self._write_best_label(
            [probabilities[index] for index in other_classes],
            ">=",
            [labels[index] for index in other_classes],
        )
        return dialect.write_case(
            [(is_positive, labels[decision_rule.positive_class])], best_other_label
        )

    def _write_best_label(self, values: Sequence[str], operator: str, labels: Sequence[str]) -> str:
        """Return the first of `labels` whose value satisfies `operator` against all later
        `values`.
        """
        cases = [
            (
                self._dialect.write_and(
                    [f"{value} {operator} {other}" for other in values[start:]]
                ),
                label,
            )
            for start, (value, label) in enumerate(zip(values[:-1], labels, strict=False), 1)
        ]
        return self._dialect.write_case(cases, labels[-1]) if cases else labels[-1]
