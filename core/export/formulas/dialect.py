"""The formula interface of SQL and Excel: named columns, each computed from earlier ones."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum

from core.arrays import FloatArray
from core.export.column_format import rejects_padded_dash
from core.export.tree_conditions import BranchCondition, BranchOperator
from core.io.number_notation import PADDED_DASH
from core.preprocessing.expressions import SourceColumn

FormulaCases = Sequence[tuple[str, str]]
"""Pairs of a condition and a result formula. The first true condition selects the result."""


class FormulaStage(IntEnum):
    """The evaluation order of intermediate columns. A column refers only to earlier stages."""

    CELLS = 0
    PARSING = 100
    FEATURES = 200
    SCORES = 300
    SCALING = 400
    ODDS = 500
    PROBABILITIES = 600
    COSTS = 700


class FormulaDialect(ABC):
    """Writes the formulas of one export, and collects its intermediate columns.

    Unless a method states otherwise, its operands and its return value are formula source text.
    """

    null: str
    is_spreadsheet: bool
    """Whether a time, a date or a percentage arrives as a plain number."""
    max_nesting_depth: int
    """The maximum nesting depth of a tree's conditional formulas."""

    @abstractmethod
    def define_column(self, stage: int, name: str, formula: str, is_text: bool = False) -> str:
        """Add an intermediate column with the display name `name`, and return its reference."""

    @abstractmethod
    def write_string(self, text: str) -> str:
        """Return a formula for the string value `text`."""

    def write_number(self, value: float) -> str:
        """Return a literal for `value`."""
        return repr(float(value) + 0.0).removesuffix(".0")

    @abstractmethod
    def write_threshold(self, value: float) -> str:
        """Return a formula for the decision threshold `value`."""

    def write_float(self, value: float) -> str:
        """Return a literal that is safe as a divisor: some databases round an integer quotient."""
        return self.write_number(value)

    @abstractmethod
    def define_constant(self, name: str, text: str) -> str:
        """Return a reference to the string value `text`, which is written only once.

        The reference is usable after `FormulaStage.CELLS`.
        """

    @abstractmethod
    def is_text(self, source: SourceColumn) -> str:
        """Return a condition that is true if the cell of `source` is stored as text."""

    @abstractmethod
    def read_typed_number(self, source: SourceColumn) -> str:
        """Return the cell of `source` if it is stored as a number; null for text."""

    @abstractmethod
    def read_plain_number(self, source: SourceColumn) -> str:
        """Return the cell as a number if it is one or `parse_numeral` accepts it; otherwise
        null.
        """

    def flag_padded_dash(self, source: SourceColumn, cell: str) -> str:
        """Return the untrimmed `cell`, with an ambiguous padded dash replaced by unparsable
        text.
        """
        if not rejects_padded_dash(source.parse_spec):
            return cell
        is_dash = f"TRIM({cell}) = {self.write_string('-')}"
        is_padded = self.write_and(
            [self.contains_text(cell, self.write_string(PADDED_DASH)), is_dash]
        )
        return self.write_case([(is_padded, self.write_string("-?"))], cell)

    @abstractmethod
    def read_lower_case(self, source: SourceColumn) -> str:
        """Return a cell as trimmed lower-case text."""

    @abstractmethod
    def read_normalized_text(
        self,
        source: SourceColumn,
        spaces: str,
        lowercase_map: Mapping[str, str] | None,
        is_text_only: bool = False,
    ) -> str:
        """Return the cell with collapsed whitespace, in lower case unless `lowercase_map` is None.

        `spaces` has the characters to treat as a space, and `lowercase_map` the lower case of
        non-ASCII letters. With `is_text_only`, a numeric cell is null.
        """

    @abstractmethod
    def parse_numeral(self, text: str) -> str:
        """Return the value of `text` if it is a plain numeral, such as -1.5e3; otherwise null."""

    @abstractmethod
    def cast_digits(self, text: str) -> str:
        """Return the numeric value of `text`, which must contain only digits."""

    @abstractmethod
    def slice_text(self, text: str, start: str, length: str) -> str:
        """Return `length` characters of `text` from the 1-based position `start`."""

    @abstractmethod
    def get_length(self, text: str) -> str:
        """Return the number of characters in `text`."""

    @abstractmethod
    def get_text_before(self, text: str, separator: str) -> str:
        """Return `text` up to the first `separator` (a value, not a formula), or all of `text`."""

    @abstractmethod
    def replace_text(self, text: str, old: str, new: str) -> str:
        """Return `text` with each `old` replaced by `new`. Both are values, not formulas."""

    @abstractmethod
    def concatenate_texts(self, texts: Sequence[str]) -> str:
        """Return the concatenation of `texts`."""

    @abstractmethod
    def contains_text(self, text: str, substring: str) -> str:
        """Return a condition that `text` contains `substring`."""

    @abstractmethod
    def ends_with(self, text: str, suffix: str) -> str:
        """Return a condition that `text` ends with `suffix`, a value and not a formula."""

    def starts_with(self, text: str, prefix: str) -> str:
        """Return a condition that `text` starts with `prefix`, a value and not a formula."""
        return f"{self.slice_text(text, '1', str(len(prefix)))} = {self.write_string(prefix)}"

    def mask_digits(self, text: str) -> str:
        """Return `text` with every digit replaced by 0."""
        for digit in "123456789":
            text = self.replace_text(text, digit, "0")
        return text

    def coalesce_text(self, text: str) -> str:
        """Return `text`, or the empty string if it is null."""
        return text

    @abstractmethod
    def count_days(self, year: str, month: str, day: str) -> str:
        """Return the days since 1970. A `day` past the end of `month` overflows into the next."""

    @abstractmethod
    def write_or(self, conditions: Sequence[str]) -> str:
        """Return the disjunction of `conditions`."""

    @abstractmethod
    def is_null(self, value: str) -> str:
        """Return a condition that `value` is null."""

    @abstractmethod
    def write_case(self, cases: FormulaCases, default: str) -> str:
        """Return the result of the first of `cases` whose condition is true, else `default`."""

    @abstractmethod
    def write_lookup(
        self, value: str, results: Mapping[str | float, str | float], default: float | None = None
    ) -> str:
        """Return the entry of `results`, which holds values and not formulas, for `value`.

        An unknown or null `value` gives `default`. A `default` of None is null.
        """

    @abstractmethod
    def is_in(self, value: str, labels: Sequence[str]) -> str:
        """Return a condition that `value` is one of `labels`, which are values, not formulas."""

    @abstractmethod
    def write_and(self, conditions: Sequence[str]) -> str:
        """Return the conjunction of `conditions`."""

    @abstractmethod
    def is_not_null(self, value: str) -> str:
        """Return a condition that `value` is not null."""

    @abstractmethod
    def is_greater(self, value: str, threshold: str) -> str:
        """Return the condition `value > threshold`, which is not true for a null `value`."""

    @abstractmethod
    def propagate_null(self, values: Sequence[str], formula: str) -> str:
        """Return `formula`, which depends on `values`, as null if any of them is null."""

    @abstractmethod
    def write_sum(self, addends: Sequence[tuple[str, str]]) -> str:
        """Return the sum of `addends`, which are `(name, formula)` pairs."""

    @abstractmethod
    def write_max(self, values: Sequence[str]) -> str:
        """Return the maximum of `values`."""

    @abstractmethod
    def write_floor(self, value: str) -> str:
        """Return `value` rounded down to an integer."""

    @abstractmethod
    def write_weekday(self, days: str) -> str:
        """Return the weekday of `days` since 1970, where Monday is 1."""

    @abstractmethod
    def write_date_part(self, part: str, days: str) -> str:
        """Return the "MONTH" (1-based) or "YEAR", as `part` selects, of `days` since 1970."""

    @abstractmethod
    def write_interpolation(self, value: str, knots_x: FloatArray, knots_y: FloatArray) -> str:
        """Return the linear interpolation of the knots at `value`, constant outside their range."""

    def write_condition(self, condition: BranchCondition, value: str) -> str:
        """Return the formula of `condition` for the feature formula `value`."""
        if condition.operator is BranchOperator.IN:
            return self.is_in(value, condition.labels)
        if condition.operator is BranchOperator.NOT_MISSING:
            return self.is_not_null(value)
        threshold = self.write_number(condition.threshold)
        return (
            self.is_greater(value, threshold)
            if condition.operator is BranchOperator.GREATER
            else f"{value} <= {threshold}"
        )

    def add_constant(self, formula: str, value: float) -> str:
        """Return `formula + value` without two adjacent minus signs, which start an SQL comment."""
        return f"{formula} {'-' if value < 0 else '+'} {self.write_number(abs(value))}"

    def write_clip(self, value: str, lower_bound: float, upper_bound: float) -> str:
        """Return `value` clipped to `lower_bound` and `upper_bound`. Either may be infinite."""
        limits = [
            (operator, self.write_number(bound))
            for operator, bound in (("<", lower_bound), (">", upper_bound))
            if bound - bound == 0
        ]
        cases = [(f"{value} {operator} {limit}", limit) for operator, limit in limits]
        return self.write_case(cases, value) if cases else value
