"""Exports the model as one SELECT statement, which predicts inside the user's database."""

import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count, pairwise

from core.arrays import FloatArray
from core.export.context import ExportContext, format_single_line
from core.export.formulas.dialect import FormulaCases, FormulaDialect, FormulaStage
from core.export.formulas.model import ModelFormulas
from core.export.sql.dialects import (
    NEWLINE_PLACEHOLDER,
    SqlColumn,
    SqlDialect,
    SqlStep,
    indent_lines,
)
from core.i18n import _
from core.preprocessing.expressions import SourceColumn

_MAX_LINE_LENGTH = 88
_MAX_NESTED_REPLACES = 12
"""Per formula. SQLite's parser fails at about 30 nested function calls."""
_MAX_ADDEND_COUNT = 50
"""Per pair of parentheses, because databases limit the depth of an expression."""
_MAX_NAME_BYTES = 54
"""PostgreSQL truncates a name at 63 bytes, and a numeric suffix may be appended."""


def build_sql_query(context: ExportContext, dialect: SqlDialect) -> str:
    """Return the query in `dialect`. Raise UserError if it would exceed a limit of the database."""
    formula_dialect = _SqlFormulaDialect(dialect, context.headers)
    results = [
        SqlColumn(dialect.quote_identifier(name), formula, False)
        for name, formula in ModelFormulas(context, formula_dialect).results.items()
    ]
    usage = _(
        "Scores the rows of a table named “data”: it gives their own columns, then the prediction"
        " and each answer's chance. For another table, change the name where it follows FROM or"
        " JOIN, as in: FROM customers AS data."
    )
    paragraphs = [
        context.get_title(),
        usage,
        dialect.describe_requirements(),
        *context.describe_model(),
    ]
    paragraphs += context.describe_limitations()
    paragraphs.append(
        _(
            "A number or a date is best stored as one, or else as text that is written as in the"
            " training file. A row with a cell that cannot be read with certainty gets no"
            " prediction."
        )
    )
    header = "\n--\n".join(
        textwrap.fill(
            _sanitize_comment(paragraph),
            _MAX_LINE_LENGTH,
            initial_indent="-- ",
            subsequent_indent="-- ",
        )
        for paragraph in paragraphs
    )
    query = dialect.build_query(formula_dialect.build_steps(), results)
    dialect.validate_size(query)
    return f"{header}\n\n{query};\n".replace(NEWLINE_PLACEHOLDER, "\n")


def _sanitize_comment(text: str) -> str:
    """Return `text` made safe for a comment.

    In Spark, a backslash continues a comment on the next line, and $ can start a variable.
    """
    return re.sub(r"\$(?=[{(])", "$ ", format_single_line(text)).replace("\\", "/")


class _SqlFormulaDialect(FormulaDialect):
    null = "NULL"
    is_spreadsheet = False
    max_nesting_depth = 8  # SQL Server allows ten.

    def __init__(self, dialect: SqlDialect, headers: Mapping[str, str]) -> None:
        self._dialect, self._headers = dialect, headers
        self._first_columns: dict[str, str] = {}
        self._columns: defaultdict[int, list[SqlColumn]] = defaultdict(list)
        self._used_names = {"_row"}

    def build_steps(self) -> list[SqlStep]:
        """Return one step per stage that has columns, in evaluation order."""
        return [
            SqlStep(*_get_step_header(stage), self._columns[stage])
            for stage in sorted(self._columns)
        ]

    def define_column(self, stage: int, name: str, formula: str, is_text: bool = False) -> str:
        dialect = self._dialect
        if is_text:
            formula = dialect.binary_collation.format(formula)
        elif (
            stage in (FormulaStage.SCORES, FormulaStage.PROBABILITIES)
            or FormulaStage.PARSING <= stage < FormulaStage.FEATURES
        ):
            formula = dialect.double_cast.format(formula)
        quoted_name = dialect.quote_identifier(self._reserve_name(name))
        self._columns[stage].append(SqlColumn(quoted_name, formula, is_text))
        return dialect.write_reference(_get_step_header(stage)[0], quoted_name)

    def _reserve_name(self, name: str) -> str:
        """Reserve and return a variant of `name` that is valid and unique in every database."""
        base_name = "".join(
            character for character in format_single_line(name) if ord(character) <= 0xFFFF
        )
        base_name = (
            base_name.replace("$", "").encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip()
        )
        for number in count(1):
            candidate = base_name if base_name and number == 1 else f"{base_name} {number}".strip()
            decomposed = unicodedata.normalize("NFKD", candidate.casefold())
            key = "".join(
                character for character in decomposed if not unicodedata.combining(character)
            )
            if key not in self._used_names:
                self._used_names.add(key)
                break
        return candidate

    def write_string(self, text: str) -> str:
        return self._dialect.write_string(text)

    def write_number(self, value: float) -> str:
        literal = super().write_number(value)
        return (
            literal + self._dialect.float_suffix
            if "." in literal and "e" not in literal
            else literal
        )

    def write_float(self, value: float) -> str:
        literal = self.write_number(value)
        return literal if {".", "e"} & set(literal) else f"{literal}.0{self._dialect.float_suffix}"

    def write_threshold(self, value: float) -> str:
        return self.write_number(value)

    def _write_cell_reference(self, source: SourceColumn) -> str:
        return f"data.{self._dialect.quote_identifier(self._headers[source.name])}"

    def _define_once(self, name: str, formula: str, is_text: bool = False) -> str:
        """Return a cached column of the first step, the only step that can refer to source
        columns.
        """
        if formula not in self._first_columns:
            self._first_columns[formula] = self.define_column(
                FormulaStage.CELLS, name, formula, is_text
            )
        return self._first_columns[formula]

    def define_constant(self, name: str, text: str) -> str:
        return self._define_once(name, self.write_string(text), True)

    def is_text(self, source: SourceColumn) -> str:
        formula = self.write_case(
            [(self._dialect.text_type_test.format(self._write_cell_reference(source)), "1")], "0"
        )
        return (
            self._define_once(_("{column} (is text)").format(column=source.name), formula) + " = 1"
        )

    def _cast_cell(self, source: SourceColumn) -> str:
        dialect = self._dialect
        return dialect.number_cast.format(
            dialect.currency_cast.format(self._write_cell_reference(source))
        )

    def _cast_typed_cell(self, source: SourceColumn) -> str:
        is_text = self._dialect.text_type_test.format(self._write_cell_reference(source))
        return self.write_case([(is_text, self.null)], self._cast_cell(source))

    def read_typed_number(self, source: SourceColumn) -> str:
        name = _("{column} (typed number)").format(column=source.name)
        return self._define_once(name, self._cast_typed_cell(source))

    def read_plain_number(self, source: SourceColumn) -> str:
        name = _("{column} (number)").format(column=source.name)
        return self._define_once(name, self._cast_cell(source))

    def _cast_cell_to_text(self, source: SourceColumn) -> str:
        return self.flag_padded_dash(
            source, self._dialect.text_cast.format(self._write_cell_reference(source))
        )

    def read_lower_case(self, source: SourceColumn) -> str:
        formula = f"LOWER(TRIM({self._cast_cell_to_text(source)}))"
        return self._define_once(_("{column} (text)").format(column=source.name), formula, True)

    def read_normalized_text(
        self,
        source: SourceColumn,
        spaces: str,
        lowercase_map: Mapping[str, str] | None,
        is_text_only: bool = False,
    ) -> str:
        dialect, case_pairs = self._dialect, (lowercase_map or {}).items()
        replacements = [
            pair for pair in case_pairs if not dialect.has_unicode_lower or pair[0] in "İΣς"
        ]
        if "{spaces}" not in dialect.whitespace_template:
            replacements += [(space, " ") for space in spaces]
        collapse_template = dialect.whitespace_template.replace(
            "{spaces}", self.write_string(f"[ {spaces}]+")
        )
        text = self._cast_cell_to_text(source)
        if is_text_only:
            text = self.write_case([(self.is_null(self._cast_typed_cell(source)), text)], self.null)
        outer_template = (
            f"TRIM({collapse_template})"
            if lowercase_map is None
            else f"LOWER(TRIM({collapse_template}))"
        )
        return self._define_replacements(source, text, replacements, outer_template)

    def parse_numeral(self, text: str) -> str:
        return self._dialect.number_cast.format(text)

    def cast_digits(self, text: str) -> str:
        return self._dialect.digits_cast.format(text)

    def slice_text(self, text: str, start: str, length: str) -> str:
        return f"{self._dialect.substring_function}({text}, {start}, {length})"

    def get_length(self, text: str) -> str:
        return f"{self._dialect.length_function}({text})"

    def get_text_before(self, text: str, separator: str) -> str:
        return self._dialect.text_before_template.format(text, self.write_string(separator))

    def replace_text(self, text: str, old: str, new: str) -> str:
        return f"REPLACE({text}, {self.write_string(old)}, {self.write_string(new)})"

    def concatenate_texts(self, texts: Sequence[str]) -> str:
        return self._dialect.concatenate_texts(texts) if len(texts) > 1 else texts[0]

    def contains_text(self, text: str, substring: str) -> str:
        return self._dialect.position_template.format(text, substring) + " > 0"

    def ends_with(self, text: str, suffix: str) -> str:
        text_suffix = self._dialect.suffix_template.format(text, len(suffix))
        return f"{text_suffix} = {self.write_string(suffix)}"

    def mask_digits(self, text: str) -> str:
        template = self._dialect.digit_mask_template
        return template.format(text) if template else super().mask_digits(text)

    def coalesce_text(self, text: str) -> str:
        return f"COALESCE({text}, {self.write_string('')})"

    def count_days(self, year: str, month: str, day: str) -> str:
        # Years start in March, counted from the year 0, so that a leap day is the last of its year.
        is_before_march = f"{month} < 3"
        years = f"({year} - {self.write_case([(is_before_march, '1')], '0')})"
        months = f"({month} + {self.write_case([(is_before_march, '9')], '-3')})"
        leap_days = f"FLOOR({years} / 4) - FLOOR({years} / 100) + FLOOR({years} / 400)"
        return f"365 * {years} + {leap_days} + FLOOR((153 * {months} + 2) / 5) + {day} - 719469"

    def _define_replacements(
        self,
        source: SourceColumn,
        text: str,
        replacements: list[tuple[str, str]],
        outer_template: str,
    ) -> str:
        """Return a column for `text` with `replacements` applied in order, in `outer_template`."""
        name, stage = _("{column} (text)").format(column=source.name), int(FormulaStage.CELLS)
        for index, (old, new) in enumerate(replacements):
            if index and index % _MAX_NESTED_REPLACES == 0:
                text, stage = self.define_column(stage, name, text, True), stage + 1
            text = self.replace_text(text, old, new)
        return self.define_column(stage, name, outer_template.format(text), True)

    def write_case(self, cases: FormulaCases, default: str) -> str:
        return self._format_case("CASE", cases, default)

    def _format_case(self, opening: str, cases: FormulaCases, default: str) -> str:
        if not cases:
            return default
        lines = [f"WHEN {condition} THEN {result}" for condition, result in cases]
        lines += [] if default == self.null else [f"ELSE {default}"]
        single_line = " ".join([opening, *lines, "END"])
        if len(single_line) <= _MAX_LINE_LENGTH and "\n" not in single_line:
            return single_line
        return "\n".join([opening, *map(indent_lines, lines), "END"])

    def write_lookup(
        self, value: str, results: Mapping[str | float, str | float], default: float | None = None
    ) -> str:
        def write_value(constant: str | float) -> str:
            return (
                self.write_string(constant)
                if isinstance(constant, str)
                else self.write_number(constant)
            )

        cases = [(write_value(key), write_value(result)) for key, result in results.items()]
        default_formula = self.null if default is None else self.write_number(default)
        return self._format_case(f"CASE {value}", cases, default_formula)

    def is_in(self, value: str, labels: Sequence[str]) -> str:
        literals = ", ".join(map(self.write_string, labels))
        return f"{value} IN ({literals})" if len(labels) > 1 else f"{value} = {literals}"

    def write_and(self, conditions: Sequence[str]) -> str:
        return " AND ".join(conditions)

    def write_or(self, conditions: Sequence[str]) -> str:
        return f"({' OR '.join(conditions)})" if len(conditions) > 1 else conditions[0]

    def is_null(self, value: str) -> str:
        return f"{value} IS NULL"

    def is_not_null(self, value: str) -> str:
        return f"{value} IS NOT NULL"

    def is_greater(self, value: str, threshold: str) -> str:
        return f"{value} > {threshold}"

    def propagate_null(self, values: Sequence[str], formula: str) -> str:
        return formula

    def write_sum(self, addends: Sequence[tuple[str, str]]) -> str:
        def join_addends(formulas: Sequence[tuple[str, str]]) -> str:
            lines = (
                (f"-- {_sanitize_comment(name)}\n" if name else "")
                + ("+ " if index else "")
                + formula
                for index, (name, formula) in enumerate(formulas)
            )
            return "(\n" + indent_lines("\n".join(lines)) + "\n)"

        while len(addends) > _MAX_ADDEND_COUNT:
            starts = range(0, len(addends), _MAX_ADDEND_COUNT)
            addends = [
                ("", join_addends(addends[start : start + _MAX_ADDEND_COUNT])) for start in starts
            ]
        return join_addends(addends)

    def write_max(self, values: Sequence[str]) -> str:
        return self._dialect.write_max(values)

    def write_floor(self, value: str) -> str:
        return f"FLOOR({value})"

    def write_weekday(self, days: str) -> str:
        # 1 January 1970 was a Thursday. The remainder of a negative number varies by database.
        return f"{days} + 4 - 7 * FLOOR(({days} + 3) / {self.write_float(7)})"

    def write_date_part(self, part: str, days: str) -> str:
        character = {"MONTH": "m", "YEAR": "Y"}[part]
        return self._dialect.date_part_template.format(days, part=part, letter=character)

    def write_interpolation(self, value: str, knots_x: FloatArray, knots_y: FloatArray) -> str:
        cases = [(f"{value} <= {self.write_number(knots_x[0])}", self.write_float(knots_y[0]))]
        for (x_start, y_start), (x_end, y_end) in pairwise(zip(knots_x, knots_y, strict=True)):
            slope = self.write_number((y_end - y_start) / (x_end - x_start))
            slope_term = f" + {slope} * ({self.add_constant(value, -x_start)})"
            segment = self.write_float(y_start) + (slope_term if y_end != y_start else "")
            cases.append((f"{value} < {self.write_number(x_end)}", segment))
        return self.write_case(cases, self.write_float(knots_y[-1]))


def _get_step_header(stage: int) -> tuple[str, str]:
    """Return the alias and the comment of the step that contains the columns of `stage`."""
    steps = {
        FormulaStage.CELLS: ("cells", _("Each cell as a number, or as tidy text")),
        FormulaStage.PARSING: ("parsed", _("Numbers and dates that were written as text")),
        FormulaStage.FEATURES: (
            "inputs",
            _("What the model sees. NULL is a blank, or an unknown answer"),
        ),
        FormulaStage.SCORES: ("scores", _("The model")),
        FormulaStage.SCALING: ("scaling", _("From scores to chances")),
        FormulaStage.ODDS: ("weights", _("From scores to chances")),
        FormulaStage.PROBABILITIES: ("chances", _("The chances")),
        FormulaStage.COSTS: ("costs", _("The expected cost of each answer")),
    }
    base_stage = FormulaStage(stage - stage % 100)
    alias, comment = steps[base_stage]
    return (
        (alias, comment)
        if stage == base_stage
        else (f"{alias}_{stage - base_stage + 1}", _("Continued"))
    )
