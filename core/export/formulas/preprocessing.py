"""A recipe's preprocessing as intermediate columns, from a file's cells to a model's features."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from core.export.category_lookup import (
    MAX_EXACT_NUMBER,
    SPREADSHEET_DECIMALS,
    CategoryResolver,
    split_ambiguous,
)
from core.export.context import ExportContext
from core.export.formulas.cells import CellFormulas
from core.export.formulas.dates import read_date
from core.export.formulas.dialect import FormulaDialect, FormulaStage
from core.export.formulas.numbers import read_number
from core.i18n import _
from core.io.table import ColumnType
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
from core.preprocessing.features import Feature


@dataclass(frozen=True)
class _Formula:
    text: str
    is_label: bool = False
    next_stage: int = FormulaStage.PARSING + 9
    """The earliest stage in which an intermediate column can contain this formula."""


class FormulaPreprocessing(ExpressionBackend[_Formula]):
    """Translates to formulas. A category becomes its label, and a missing value becomes null."""

    def __init__(self, context: ExportContext, dialect: FormulaDialect) -> None:
        self._context, self._dialect = context, dialect
        self._unreadable_cases: list[tuple[str, str]] = []
        self._get_number_formula = cache(self._read_number)
        self._get_text_formula = cache(self._read_text)
        self._feature: Feature
        """The feature being translated, after which the intermediate columns are named."""
        self.feature_formulas = {
            index: self._define_feature(feature) for index, feature in context.used_features.items()
        }
        self.unreadable_column = ""
        """An intermediate column with the name of the row's first unparsable column, else null.

        The attribute is the empty string, not a formula, if no cell can be unparsable.
        """
        if self._unreadable_cases:
            formula = dialect.write_case(self._unreadable_cases, dialect.null)
            name = _("column that cannot be read")
            self.unreadable_column = dialect.define_column(
                FormulaStage.FEATURES, name, formula, True
            )

    def _add_rejection(self, source: SourceColumn, condition: str) -> None:
        case = (condition, self._dialect.write_string(source.name))
        if case not in self._unreadable_cases:
            self._unreadable_cases.append(case)

    def _define_feature(self, feature: Feature) -> str:
        self._feature = feature
        formula = self.visit(feature.expression)
        return self._dialect.define_column(
            FormulaStage.FEATURES, feature.name, formula.text, formula.is_label
        )

    def visit_number_column(self, node: NumberColumn) -> _Formula:
        return self._mask_values(self._get_number_formula(node.source), node.missing_values)

    def visit_date_column(self, node: DateColumn) -> _Formula:
        return self._mask_values(self._get_number_formula(node.source), node.missing_values)

    def visit_category_lookup(self, node: CategoryLookup) -> _Formula:
        return _Formula(self._write_category_lookup(node), bool(node.labels))

    def visit_is_missing(self, node: IsMissing) -> _Formula:
        dialect, operand = self._dialect, self.visit(node.operand)
        name = _("{column} (cleaned)").format(column=self._feature.source_name)
        value = dialect.define_column(operand.next_stage, name, operand.text, operand.is_label)
        present, missing = map(dialect.write_string, node.labels)
        text = dialect.write_case([(dialect.is_not_null(value), present)], missing)
        return _Formula(text, True, operand.next_stage + 1)

    def visit_date_part(self, node: DatePart) -> _Formula:
        dialect, date = self._dialect, self.visit(node.operand)
        if node.field is DateField.WEEKDAY:
            text = dialect.write_weekday(date.text)
        else:
            text = dialect.write_date_part(
                "YEAR" if node.field is DateField.YEAR else "MONTH", date.text
            )
        if node.labels:
            text = dialect.write_lookup(text, dict(enumerate(node.labels, 1)))
        return self._propagate_missing([date], text, bool(node.labels))

    def visit_date_difference(self, node: DateDifference) -> _Formula:
        start, end = self.visit(node.start), self.visit(node.end)
        return self._propagate_missing([start, end], f"{end.text} - {start.text}")

    def _propagate_missing(
        self, operands: list[_Formula], text: str, is_label: bool = False
    ) -> _Formula:
        """Return the formula `text`, made missing wherever one of `operands` is."""
        guarded = self._dialect.propagate_null([operand.text for operand in operands], text)
        return _Formula(guarded, is_label, max(operand.next_stage for operand in operands))

    def _mask_values(self, value: str, missing_values: tuple[float, ...]) -> _Formula:
        dialect = self._dialect
        cases = [
            (f"{value} = {dialect.write_number(sentinel)}", dialect.null)
            for sentinel in missing_values
        ]
        return _Formula(dialect.write_case(cases, value) if cases else value)

    def _write_category_lookup(self, node: CategoryLookup) -> str:
        dialect, source, lookup = self._dialect, node.source, self._context.lookups[node]

        def get_result(index: int) -> str | float:
            return node.labels[index] if node.labels else 1

        normalized_text = self._get_text_formula(source)
        texts, ambiguous_texts = split_ambiguous(lookup.indices_by_formula_text)
        by_text = dialect.write_lookup(
            normalized_text, {text: get_result(index) for text, index in texts.items()}
        )
        if ambiguous_texts:
            self._add_rejection(source, dialect.is_in(normalized_text, ambiguous_texts))
        if dialect.is_spreadsheet and lookup.rejects_booleans:
            self._add_rejection(
                source,
                dialect.write_and(
                    [
                        f"NOT({dialect.is_text(source)})",
                        dialect.is_in(normalized_text, ["true", "false"]),
                    ]
                ),
            )
        numbers = (
            lookup.indices_by_sheet_number if dialect.is_spreadsheet else lookup.indices_by_number
        )
        if not numbers and not (dialect.is_spreadsheet and lookup.convertible_texts):
            return by_text

        code = self._read_code(lookup, source, normalized_text)
        exact_numbers = {
            number: index for number, index in numbers.items() if abs(number) < MAX_EXACT_NUMBER
        }
        codes, ambiguous_codes = split_ambiguous(exact_numbers)
        name = _("{column} (by number)").format(column=self._feature.name)
        formula = dialect.write_lookup(
            code, {number: get_result(index) for number, index in codes.items()}
        )
        is_text = bool(node.labels)
        by_code = (
            dialect.define_column(FormulaStage.PARSING + 2, name, formula, is_text) if codes else ""
        )
        conditions = [f"{code} = {dialect.write_number(number)}" for number in ambiguous_codes]
        if dialect.is_spreadsheet and lookup.convertible_texts:
            # A spreadsheet's value for 1-2 or 03/04 depends on the current year and the locale.
            conditions = [dialect.is_null(by_code) if codes else "TRUE"]
        elif dialect.is_spreadsheet:
            conditions.append(f"ABS(N({code}))>={dialect.write_number(MAX_EXACT_NUMBER)}")
        if conditions:
            self._add_rejection(
                source, dialect.write_and([dialect.is_not_null(code), dialect.write_or(conditions)])
            )
        if lookup.numeral_pattern:
            has_digit = dialect.contains_text(
                dialect.mask_digits(normalized_text), dialect.write_string("0")
            )
            non_numerals = [text for text in texts if not text.isdecimal() and "." not in text]
            conditions = [dialect.is_null(code), has_digit]
            conditions += (
                [f"NOT({dialect.is_in(normalized_text, non_numerals)})"] if non_numerals else []
            )
            self._add_rejection(source, dialect.write_and(conditions))
        return (
            dialect.write_case([(dialect.is_not_null(by_code), by_code)], by_text)
            if codes
            else by_text
        )

    def _read_code(
        self, lookup: CategoryResolver, source: SourceColumn, normalized_text: str
    ) -> str:
        """Return an intermediate column for the numeric value of a categorical cell, or null."""
        dialect, parse_spec = self._dialect, source.parse_spec
        formula = dialect.read_typed_number(source)
        if dialect.is_spreadsheet:
            formula = f'IF(ISNUMBER({formula}),ROUND({formula},{SPREADSHEET_DECIMALS}),"")'
        if lookup.numeral_pattern:
            text = (
                dialect.replace_text(normalized_text, ",", ".")
                if parse_spec.decimal == ","
                else normalized_text
            )
            numeral = dialect.parse_numeral(text)
            if parse_spec.code_length:
                # Prediction restores leading zeros, but treats a longer code as unseen.
                length = dialect.get_length(dialect.get_text_before(normalized_text, "."))
                numeral = dialect.write_case(
                    [(f"{length} <= {parse_spec.code_length}", numeral)], dialect.null
                )
            formula = dialect.write_case([(dialect.is_text(source), numeral)], formula)
        return dialect.define_column(
            FormulaStage.PARSING + 1, _("{column} (number)").format(column=source.name), formula
        )

    def _read_number(self, source: SourceColumn) -> str:
        dialect, column_format = self._dialect, self._context.formats[source.name]
        spaces = self._context.get_whitespace(source)
        cells = CellFormulas(dialect, source, spaces, column_format.recurring_markers)
        read = read_date if source.parse_spec.column_type is ColumnType.DATE else read_number
        parsed = read(cells, column_format)
        self._add_rejection(source, parsed.is_unreadable)
        return parsed.value

    def _read_text(self, source: SourceColumn) -> str:
        lookups = (
            lookup for lookup in self._context.lookups.values() if lookup.node.source == source
        )
        lowercase_map = _build_lowercase_map(
            key for lookup in lookups for key in lookup.indices_by_formula_text
        )
        is_exact = source.parse_spec.is_exact_match
        spaces = self._context.get_whitespace(source)
        return self._dialect.read_normalized_text(
            source, spaces, None if is_exact else lowercase_map
        )


def _build_lowercase_map(raw_values: Iterable[str]) -> dict[str, str]:
    """Return the lower case of each non-ASCII capital with which `raw_values` may be written."""
    text = " ".join(raw_values)
    lowercase_map = {"İ": "İ".lower()} if "İ".lower() in text else {}
    for letter in sorted(set(text)):
        for capital in (letter.upper(), letter.title()):
            if len(capital) == 1 and not letter.isascii() and capital.lower() == letter != capital:
                lowercase_map[capital] = letter
    return {**lowercase_map, "Σ": "σ", "ς": "σ"} if {"σ", "ς"} & set(text) else lowercase_map
