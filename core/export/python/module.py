"""Exports the model as a Python module that needs only the standard library."""

import numpy as np

from core.export.context import ExportContext
from core.export.python.model import PythonModel
from core.export.python.preprocessing import PythonPreprocessing
from core.export.python.source import (
    write_comment,
    write_docstring,
    write_function,
    write_literal,
    write_module,
)
from core.export.python.tree import write_tree_functions
from core.i18n import _
from core.progress import NULL_PROGRESS, Progress


def build_python_module(context: ExportContext, progress: Progress = NULL_PROGRESS) -> str:
    """Return the source of a module that defines `predict` and `predict_proba` for one row."""
    return _ModuleWriter(context, progress).write_source()


class _ModuleWriter:
    def __init__(self, context: ExportContext, progress: Progress) -> None:
        self._context, self._predictor, self._progress = context, context.predictor, progress
        self._constants: list[str] = []

    def write_source(self) -> str:
        """Return the source of the entire module."""
        context, classes = self._context, self._predictor.classes
        usage = _(
            "Call predict(row) or predict_proba(row), where a row is a dict from column names to"
            " values, and a blank is None. A row of csv.DictReader can be given as it is. A cell"
            " that cannot be read with certainty raises ValueError. It needs Python 3.8 or later,"
            " and nothing else."
        )
        if self._predictor.model.tree is None:
            writer = PythonModel(
                self._predictor.model,
                "chances",
                self._predictor,
                self._store_constant,
                self._progress,
            )
            functions = writer.write_functions()
            probability_expression = "dict(zip(CLASSES, chances(clean(row))))"
        else:
            functions = write_tree_functions(self._predictor)
            probability_expression = "tree(clean(row))"
        constants, predict_function = self._write_predict()
        blocks = [
            "\n".join([f"CLASSES = {write_literal(classes)}", *constants]),
            predict_function,
            write_function(
                "predict_proba(row: dict) -> dict[str, float]",
                _("The chance of each answer."),
                f"return {probability_expression}",
            ),
            *reversed(functions),
            PythonPreprocessing(context, self._store_constant).write_function(),
        ]
        return write_module(
            write_docstring([context.get_title(), usage, *context.describe_model()]),
            blocks,
            self._constants,
        )

    def _write_predict(self) -> tuple[list[str], str]:
        """Return the source of the decision rule's constants, and that of the function
        `predict`.
        """
        decision_rule, classes = self._predictor.decision_rule, self._predictor.classes
        constants, body = [], ["return max(chance, key=chance.get)"]
        if decision_rule.cost_matrix is not None:
            costs_by_prediction = zip(classes, np.transpose(decision_rule.cost_matrix), strict=True)
            costs = {
                label: dict(zip(classes, class_costs, strict=True))
                for label, class_costs in costs_by_prediction
            }
            description = write_comment(_("What each answer costs, for each true class."))
            constants = [description, f"COSTS = {write_literal(costs)}"]
            body = [
                "cost = {said: sum(COSTS[said][c] * chance[c] for c in chance) for said in COSTS}",
                "return min(cost, key=cost.get)",
            ]
        elif decision_rule.threshold is not None:
            constants = [
                f"CLASS_OF_INTEREST = {write_literal(classes[decision_rule.positive_class])}",
                f"THRESHOLD = {write_literal(float(decision_rule.threshold))}",
            ]
            threshold_check = [
                "if chance.pop(CLASS_OF_INTEREST) >= THRESHOLD:",
                "    return CLASS_OF_INTEREST",
            ]
            body = [*threshold_check, *body]
        description = _("The model's answer for one row.")
        return constants, write_function(
            "predict(row: dict) -> str", description, "chance = predict_proba(row)", *body
        )

    def _store_constant(self, prefix: str, source: str) -> str:
        """Define a constant at the end of the module, after the code, and return its name."""
        name = f"{prefix}_{len(self._constants) + 1}"
        self._constants.append(f"{name} = {source}")
        return name
