"""The `clean` function of a Python export: from a row's cells to the model's features."""

from collections.abc import Callable
from dataclasses import astuple

from core.export.category_lookup import split_ambiguous
from core.export.column_format import is_percentage
from core.export.context import ExportContext
from core.export.python.source import indent_lines, write_call, write_function, write_literal
from core.export.text_parsers import TextParser, make_parser
from core.i18n import _
from core.preprocessing.expressions import (
    CategoryLookup,
    DateColumn,
    DateDifference,
    DateField,
    DatePart,
    ExpressionBackend,
    IsMissing,
    NumberColumn,
    SourceColumn,
)

_DATE_FIELD_FUNCTIONS = {
    DateField.YEAR: "year",
    DateField.MONTH: "month",
    DateField.WEEKDAY: "weekday",
}
"""Function names in resources/exports/python_parts.py."""


class PythonPreprocessing(ExpressionBackend[str]):
    """Translates to Python source. A missing number is NaN, and a missing category is None."""

    def __init__(self, context: ExportContext, store_constant: Callable[[str, str], str]) -> None:
        """`store_constant(prefix, source)` defines a module constant and returns its name."""
        self._context, self._store_constant = context, store_constant
        self._parsers: dict[TextParser, str] = {}

    def write_function(self) -> str:
        """Return the source of the function that maps a row's cells to its features, by name."""
        entries = "".join(
            f"\n    {write_literal(feature.name)}:"
            f" {indent_lines(self.visit(feature.expression)).lstrip()},"
            for feature in self._context.used_features.values()
        )
        summary = _("The columns that the model uses, cleaned as they were in training.")
        return write_function("clean(row: dict) -> dict", summary, f"return {{{entries}\n}}")

    def visit_number_column(self, node: NumberColumn) -> str:
        arguments, parse_spec = self._write_parser_arguments(node.source), node.source.parse_spec
        missing_values = node.missing_values or None
        if parse_spec.clock_unit:
            return write_call(
                "parse_duration", *arguments, unit=parse_spec.clock_unit, blanks=missing_values
            )
        return write_call(
            "number", *arguments, blanks=missing_values, percent=is_percentage(parse_spec) or None
        )

    def visit_date_column(self, node: DateColumn) -> str:
        days = write_call("days", *self._write_parser_arguments(node.source))
        if not node.missing_values:
            return days
        return f"math.nan if {days} in {write_literal(node.missing_values)} else {days}"

    def visit_category_lookup(self, node: CategoryLookup) -> str:
        lookup = self._context.lookups[node]
        texts, ambiguous_texts = split_ambiguous(lookup.indices_by_text)
        codes, ambiguous_codes = split_ambiguous(lookup.indices_by_number)

        def get_label(index: int) -> str | bool:
            return node.labels[index] if node.labels else True

        return write_call(
            "answer",
            "row",
            write_literal(node.source.name),
            write_literal({text: get_label(index) for text, index in texts.items()}),
            codes={code: get_label(index) for code, index in codes.items()} or None,
            numeral=lookup.numeral_pattern,
            ambiguous=(*ambiguous_texts, *ambiguous_codes) or None,
            exact=lookup.parse_spec.is_exact_match or None,
            rejects_nan=lookup.rejects_nan or None,
        )

    def visit_is_missing(self, node: IsMissing) -> str:
        present, missing = map(write_literal, node.labels)
        return f"{missing} if {write_call('is_blank', self.visit(node.operand))} else {present}"

    def visit_date_part(self, node: DatePart) -> str:
        function_name = _DATE_FIELD_FUNCTIONS[node.field]
        return write_call(function_name, self.visit(node.operand), names=node.labels or None)

    def visit_date_difference(self, node: DateDifference) -> str:
        return write_call("days_between", self.visit(node.start), self.visit(node.end))

    def _write_parser_arguments(self, source: SourceColumn) -> tuple[str, str, str]:
        """Return the source of the arguments `row`, `name` and `parser` of a parsing function."""
        parser = make_parser(self._context.formats[source.name])
        return "row", write_literal(source.name), self._store_parser(parser)

    def _store_parser(self, parser: TextParser) -> str:
        """Return the name of the constant that holds `parser`. Columns of one format share it."""
        if parser not in self._parsers:
            self._parsers[parser] = self._store_constant("PARSER", write_literal(astuple(parser)))
        return self._parsers[parser]
