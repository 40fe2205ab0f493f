"""Helpers for the SQL and spreadsheet formulas that parse one source column."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.export.formulas.dialect import FormulaDialect, FormulaStage
from core.export.text_parsers import get_missing_markers
from core.i18n import _
from core.preprocessing.expressions import SourceColumn


@dataclass(frozen=True)
class ParsedFormulas:
    """The formulas for the parsed value of a cell and for its validity."""

    value: str
    """A formula that is null for a missing value and for an unparsable cell."""
    is_unreadable: str
    """A condition that is true for an unparsable cell."""


class CellFormulas:
    """Defines the intermediate columns of one source, each in a later stage than its inputs."""

    def __init__(
        self, dialect: FormulaDialect, source: SourceColumn, spaces: str, markers: Sequence[str]
    ) -> None:
        """`markers` are the column-specific missing tokens, in lower case."""
        self.dialect, self.source = dialect, source
        self._spaces, self._markers = spaces, markers

    def define_column(
        self, depth: int, name_template: str, formula: str, is_text: bool = False
    ) -> str:
        """Define a column in the stage `FormulaStage.PARSING + depth`, and return its reference.

        In `name_template`, {column} is replaced by the name of the source.
        """
        name = name_template.format(column=self.source.name)
        return self.dialect.define_column(FormulaStage.PARSING + depth, name, formula, is_text)

    def read_text(self, is_text_only: bool = False) -> str:
        """Return the cell in lower case with single spaces. It is usable from depth 0."""
        return self.dialect.read_normalized_text(
            self.source, self._spaces, {}, is_text_only=is_text_only
        )

    def is_missing(self, text: str) -> str:
        """Return a condition that is true if the lower-case `text` is empty or a missing token."""
        dialect = self.dialect
        separator = dialect.write_string("|")
        # One shared string, because a list per column would exceed the databases' limits.
        markers = dialect.define_constant(
            _("markers of a blank"), "||" + "|".join(get_missing_markers()) + "|"
        )
        key = dialect.concatenate_texts([separator, dialect.coalesce_text(text), separator])
        column_conditions = (
            [dialect.is_in(dialect.coalesce_text(text), self._markers)] if self._markers else []
        )
        return dialect.write_or([dialect.contains_text(markers, key), *column_conditions])

    def parse_digits(self, text: str, start: int, end: int) -> str:
        """Return a formula for the number in `text[start:end]`, which must contain only digits."""
        dialect = self.dialect
        return dialect.cast_digits(dialect.slice_text(text, str(start + 1), str(end - start)))
