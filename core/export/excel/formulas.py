"""The spreadsheet formula dialect, limited to functions that Excel 2013 and LibreOffice share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from xlsxwriter.utility import quote_sheetname, xl_col_to_name

from core.arrays import FloatArray
from core.export.formulas.dialect import FormulaCases, FormulaDialect, FormulaStage
from core.i18n import _
from core.io.table import SPREADSHEET_EPOCH
from core.preprocessing.expressions import SourceColumn

ROW_PLACEHOLDER = "\0"
"""The placeholder for the number of the row that contains the formula."""
THRESHOLD_NAME = "Threshold"

_MAX_FORMULA_LENGTH = 2400
_MAX_FORMULA_DEPTH = 40
"""Excel allows 8,192 characters and 64 levels. A larger formula is split across columns."""
_MAX_INLINE_LABELS = 8
_MAX_LITERAL_LENGTH = 100


@dataclass(frozen=True)
class IntermediateColumn:
    """One column of the formula sheet. `formula` may contain `ROW_PLACEHOLDER`."""

    name: str
    formula: str


@dataclass(frozen=True)
class LookupRange:
    """Adjacent columns of the lookup sheet. The values start in the second row, below `titles`."""

    first_column: int
    titles: tuple[str, ...]
    columns: tuple[Sequence[str | float], ...]


class ExcelDialect(FormulaDialect):
    """Writes Excel formulas. Null is the empty string, which compares greater than any number."""

    null = '""'
    is_spreadsheet = True
    max_nesting_depth = 10_000

    def __init__(self, cells: Mapping[str, str], lookup_sheet_name: str) -> None:
        """`cells` has the formula that fetches the cell of each source column, by name."""
        self.intermediate_columns: list[IntermediateColumn] = []
        self.lookup_ranges: list[LookupRange] = []
        self._lookup_sheet = quote_sheetname(lookup_sheet_name)
        self._ranges: dict[object, list[str]] = {}
        self._titles: dict[str, str] = {}
        self._typed_numbers: dict[str, str] = {}
        self.cells = {
            name: self.define_column(
                FormulaStage.CELLS,
                _("{column} (pasted)").format(column=name),
                f'IFERROR(IF(ISBLANK({cell}),"",{cell}),"")',
            )
            for name, cell in cells.items()
        }

    def define_column(self, stage: int, name: str, formula: str, is_text: bool = False) -> str:
        if formula in self._titles:
            return formula
        reference = f"${xl_col_to_name(len(self.intermediate_columns))}{ROW_PLACEHOLDER}"
        self.intermediate_columns.append(IntermediateColumn(name, formula))
        self._titles[reference] = name
        return reference

    def _define_ranges(self, title: str, *columns: Sequence[str | float]) -> list[str]:
        """Add `columns` to the lookup sheet, unless already present, and return their
        references.
        """
        key = tuple(map(tuple, columns))
        if key not in self._ranges:
            last_range = self.lookup_ranges[-1] if self.lookup_ranges else None
            first_column = (
                last_range.first_column + len(last_range.columns) + 1 if last_range else 0
            )
            titles = (
                self._titles.get(
                    title, title if title and ROW_PLACEHOLDER not in title else _("Value")
                ),
                _("Gives"),
            )[: len(columns)]
            self.lookup_ranges.append(LookupRange(first_column, titles, columns))
            letters = map(xl_col_to_name, range(first_column, first_column + len(columns)))
            self._ranges[key] = [
                f"{self._lookup_sheet}!${letter}$2:${letter}${len(key[0]) + 1}"
                for letter in letters
            ]
        return self._ranges[key]

    def write_string(self, text: str) -> str:
        # XlsxWriter would treat capitals before "(" as a function, and _x0041_ as an escape.
        is_unsafe = re.search(r"[A-Z]\(|_x", text) or not text.isprintable()
        if is_unsafe or len(text) > _MAX_LITERAL_LENGTH:
            return self._define_ranges("", [text])[0].rpartition(":")[0]
        return '"' + text.replace('"', '""') + '"'

    def write_number(self, value: float) -> str:
        return super().write_number(value).upper()

    def write_threshold(self, value: float) -> str:
        return THRESHOLD_NAME

    def define_constant(self, name: str, text: str) -> str:
        return self._define_ranges(name, [text])[0].rpartition(":")[0]

    def is_text(self, source: SourceColumn) -> str:
        return f"ISTEXT({self.cells[source.name]})"

    def read_typed_number(self, source: SourceColumn) -> str:
        cell = self.cells[source.name]
        # In LibreOffice, ISNUMBER is true for a boolean too.
        formula = f'IF(ISLOGICAL({cell}),"",IF(ISNUMBER({cell}),{cell},""))'
        if formula not in self._typed_numbers:
            name = _("{column} (typed number)").format(column=source.name)
            self._typed_numbers[formula] = self.define_column(FormulaStage.PARSING, name, formula)
        return self._typed_numbers[formula]

    def read_plain_number(self, source: SourceColumn) -> str:
        numeral = self.parse_numeral(self.read_lower_case(source))
        cell = self.cells[source.name]
        formula = f'IF(ISTEXT({cell}),{numeral},IF(ISLOGICAL({cell}),"",{cell}))'
        return self.define_column(
            FormulaStage.PARSING, _("{column} (number)").format(column=source.name), formula
        )

    def read_lower_case(self, source: SourceColumn) -> str:
        return f"LOWER(TRIM({self.flag_padded_dash(source, self.cells[source.name])}))"

    def read_normalized_text(
        self,
        source: SourceColumn,
        spaces: str,
        lowercase_map: Mapping[str, str] | None,
        is_text_only: bool = False,
    ) -> str:
        cell = self.cells[source.name]
        # Converted to text, TRUE would be in the language of the user's spreadsheet.
        text = (
            f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),{self.flag_padded_dash(source, cell)})'
        )
        text = f'IF({self.read_typed_number(source)}="",{text},"")' if is_text_only else text
        text = self.normalize_spaces(text, spaces)
        if lowercase_map is not None:
            for old in (old for old in "İΣς" if old in lowercase_map):
                text = self.replace_text(text, old, lowercase_map[old])
            text = f"LOWER({text})"
        return self.define_column(
            FormulaStage.PARSING, _("{column} (text)").format(column=source.name), text
        )

    def normalize_spaces(self, text: str, spaces: str) -> str:
        """Return `text` trimmed, with one plain space for each run of `spaces` or plain ones."""
        for space in spaces:
            text = self.replace_text(text, space, " ")
        return f"TRIM({text})"

    def parse_numeral(self, text: str) -> str:
        # NUMBERVALUE also accepts 1 2, 15%, a time or a date, but none of them with an exponent.
        with_exponent = f'SUBSTITUTE({text}," ","?")&IF(ISNUMBER(FIND("e",{text})),"","e0")'
        mantissa_check = f'0*_xlfn.NUMBERVALUE({self.get_text_before(text, "e")}&"e0",".","|")'
        return f'IFERROR(_xlfn.NUMBERVALUE({with_exponent},".","|")+{mantissa_check},"")'

    def cast_digits(self, text: str) -> str:
        return f'_xlfn.NUMBERVALUE({text},".")'

    def slice_text(self, text: str, start: str, length: str) -> str:
        return f"MID({text},{start},{length})"

    def get_length(self, text: str) -> str:
        return f"LEN({text})"

    def get_text_before(self, text: str, separator: str) -> str:
        literal = self.write_string(separator)
        return f"LEFT({text},FIND({literal},{text}&{literal})-1)"

    def replace_text(self, text: str, old: str, new: str) -> str:
        return f"SUBSTITUTE({text},{self._write_characters(old)},{self.write_string(new)})"

    def concatenate_texts(self, texts: Sequence[str]) -> str:
        return "&".join(texts)

    def contains_text(self, text: str, substring: str) -> str:
        return f"ISNUMBER(FIND({substring},{text}))"

    def ends_with(self, text: str, suffix: str) -> str:
        return f"RIGHT({text},{len(suffix)})={self.write_string(suffix)}"

    def count_days(self, year: str, month: str, day: str) -> str:
        # DATE adds 1900 to an earlier year, and counts a 29 February 1900.
        return f'IF({year}*100+{month}<190003,"",DATE({year},{month},{day})-{SPREADSHEET_EPOCH})'

    def write_or(self, conditions: Sequence[str]) -> str:
        return f"OR({','.join(conditions)})" if len(conditions) > 1 else conditions[0]

    def is_null(self, value: str) -> str:
        return f'{value}=""'

    def _write_characters(self, text: str) -> str:
        is_unprintable = len(text) == 1 and not text.isprintable()
        return f"_xlfn.UNICHAR({ord(text)})" if is_unprintable else self.write_string(text)

    def write_case(self, cases: FormulaCases, default: str) -> str:
        formula = default
        for condition, result in reversed(cases):
            formula = f"IF({','.join(map(self._limit_formula_size, (condition, result, formula)))})"
        return self._limit_formula_size(formula)

    def _limit_formula_size(self, formula: str) -> str:
        parentheses = re.findall(r"[()]", re.sub(r'"[^"]*"', "", formula))
        depth = max(
            accumulate(1 if parenthesis == "(" else -1 for parenthesis in parentheses), default=0
        )
        if len(formula) <= _MAX_FORMULA_LENGTH and depth <= _MAX_FORMULA_DEPTH:
            return formula
        name = _("part {number} of a long formula").format(
            number=len(self.intermediate_columns) + 1
        )
        return self.define_column(FormulaStage.SCORES, name, formula)

    def write_lookup(
        self, value: str, results: Mapping[str | float, str | float], default: float | None = None
    ) -> str:
        default_value = "" if default is None else default
        key_range, value_range = self._define_ranges(
            value, [_("(anything else)"), *results], [default_value, *results.values()]
        )
        has_text_keys = any(isinstance(key, str) for key in results)
        # MATCH and VLOOKUP would treat * and ? in a category as wildcards.
        is_match = f"EXACT({key_range},{value})" if has_text_keys else f"({key_range}={value})"
        position = f"1+SUMPRODUCT({is_match}*(ROW({key_range})-2))"
        if default is None:
            return f'IF({position}=1,"",INDEX({value_range},{position}))'
        return f"INDEX({value_range},{position})"

    def is_in(self, value: str, labels: Sequence[str]) -> str:
        if len(labels) > _MAX_INLINE_LABELS:
            return f"SUMPRODUCT(--EXACT({self._define_ranges(value, labels)[0]},{value}))>0"
        conditions = [f"EXACT({value},{self.write_string(label)})" for label in labels]
        return f"OR({','.join(conditions)})" if len(conditions) > 1 else conditions[0]

    def write_and(self, conditions: Sequence[str]) -> str:
        return f"AND({','.join(conditions)})" if len(conditions) > 1 else conditions[0]

    def is_not_null(self, value: str) -> str:
        return f'{value}<>""'

    def is_greater(self, value: str, threshold: str) -> str:
        return f"AND(ISNUMBER({value}),{value}>{threshold})"

    def propagate_null(self, values: Sequence[str], formula: str) -> str:
        return f'IF({self.write_and([self.is_not_null(value) for value in values])},{formula},"")'

    def write_sum(self, addends: Sequence[tuple[str, str]]) -> str:
        columns = [
            self.define_column(FormulaStage.SCORES, name, formula) for name, formula in addends
        ]
        return f"SUM({columns[0]}:{columns[-1]})"

    def write_max(self, values: Sequence[str]) -> str:
        return f"MAX({','.join(values)})"

    def write_floor(self, value: str) -> str:
        return f"INT({value})"

    def write_weekday(self, days: str) -> str:
        return f"WEEKDAY({days}+{SPREADSHEET_EPOCH},2)"

    def write_date_part(self, part: str, days: str) -> str:
        return f"{part}({days}+{SPREADSHEET_EPOCH})"

    def write_interpolation(self, value: str, knots_x: FloatArray, knots_y: FloatArray) -> str:
        x_range, y_range = self._define_ranges(value, knots_x.tolist(), knots_y.tolist())
        slope_ranges = self._define_ranges(
            _("Slope"), np.append(np.diff(knots_y) / np.diff(knots_x), 0).tolist()
        )
        clipped = f"MAX({value},INDEX({x_range},1))"
        segment = self.define_column(
            FormulaStage.ODDS, _("stretch of the calibration"), f"MATCH({clipped},{x_range},1)"
        )
        x_offset = f"{clipped}-INDEX({x_range},{segment})"
        return f"INDEX({y_range},{segment})+INDEX({slope_ranges[0]},{segment})*({x_offset})"
