"""The syntax that differs between the supported SQL databases."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from core.errors import UserError
from core.formatting import format_count
from core.i18n import _

NEWLINE_PLACEHOLDER = "\ud800"
"""Replaces a line break in a column name until the query is indented. No valid text has it."""
_NUMERAL = "'^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE]([+]?0?|-[0-2]?)[0-9][0-9]?)?$'"
"""A larger exponent could overflow, which aborts the whole query."""
_MAX_UNLISTED_COLUMNS = 1000
_SQL_SERVER_MAX_TERMS = 65_535
_TERM = re.compile(r"--.*|(\[(?:[^\]]|\]\])*\]|'(?:[^']|'')*'|\b\d[\w.]*)")
"""Matches a comment, or else captures a quoted name or a constant in group 1."""


@dataclass(frozen=True)
class SqlColumn:
    """An intermediate or result column. `name` is already quoted."""

    name: str
    formula: str
    is_text: bool


@dataclass(frozen=True)
class SqlStep:
    """The intermediate columns of one stage: a common table expression or a lateral join."""

    alias: str
    comment: str
    columns: list[SqlColumn]


class SqlDialect:
    """The PostgreSQL dialect, and the base class of the others. Templates take a formula as {0}."""

    name = "postgresql"
    title = "PostgreSQL"
    min_version = "PostgreSQL 12"
    quotes = ('"', '"')
    float_suffix = ""
    """The suffix that makes a literal with a point a float, where it would be a decimal."""
    encoding = "utf-8"
    max_columns = 1664
    """The column limit of one step, which includes the columns that later steps need."""
    has_unicode_lower = False
    """PostgreSQL's LOWER converts only A to Z in a database with the C locale."""

    text_cast = "CAST({0} AS text)"
    binary_collation = "{0}"
    """Makes text compare by character, whatever the database's collation."""
    double_cast = "CAST({0} AS double precision)"
    text_type_test = "CAST(pg_typeof({0}) AS text) ~ 'text|char'"
    currency_cast = (
        "CASE WHEN CAST(pg_typeof({0}) AS text) = 'money'"
        " THEN CAST(CAST(CAST(CAST({0} AS text) AS money) AS numeric) AS text)"
        " ELSE CAST({0} AS text) END"
    )
    """Converts a cell to input for `number_cast`, even if its type prints as $1,234.50."""
    number_cast = (
        f"CASE WHEN TRIM(CAST({{0}} AS text)) ~ {_NUMERAL}"
        " THEN CAST(CAST({0} AS text) AS double precision) END"
    )
    """NULL for a non-numeric value. The cast through text keeps a single-precision 0.1 at 0.1."""
    digits_cast = "CAST({0} AS double precision)"
    substring_function, length_function = "SUBSTR", "LENGTH"
    suffix_template = "RIGHT({0}, {1})"
    position_template = "STRPOS({0}, {1})"
    text_before_template = "SPLIT_PART({0}, {1}, 1)"
    digit_mask_template = "TRANSLATE({0}, '123456789', '000000000')"
    """Empty if the database needs nested REPLACE calls instead."""
    date_part_template = "EXTRACT({part} FROM DATE '1970-01-01' + CAST({0} AS integer))"
    whitespace_template = "REGEXP_REPLACE({0}, {spaces}, ' ', 'g')"
    """Collapses whitespace. Without a {spaces} regex, its input must have only plain spaces."""

    row_expression = "COALESCE(data.*)"
    """The row or row ID that each step passes on, so that the result has the source columns."""
    optimization_fence = "\nOFFSET 0"
    """Prevents the planner from recomputing a column at each use."""
    source_columns = "(w._row).*"
    source_join = ""

    def describe_requirements(self) -> str:
        """Return a sentence on the database version and setup that the query needs."""
        return _("Needs {database} or later.").format(database=self.min_version)

    def quote_identifier(self, name: str) -> str:
        """Return `name` quoted, with each newline replaced by `NEWLINE_PLACEHOLDER`."""
        opening, closing = self.quotes
        return (
            opening
            + name.replace(closing, 2 * closing).replace("\n", NEWLINE_PLACEHOLDER)
            + closing
        )

    def write_reference(self, alias: str, name: str) -> str:
        """Return the reference from a later step to the quoted column `name` of the step
        `alias`.
        """
        return f"w.{name}"

    def write_string(self, text: str) -> str:
        """Return an SQL expression for the string `text`."""
        if text.isprintable() and "\\" not in text:
            return _quote_string(text)
        return "E" + _quote_string(
            "".join(_escape_character(character, "\\") for character in text)
        )

    def write_max(self, values: Sequence[str]) -> str:
        """Return an SQL expression for the maximum of `values`."""
        return f"GREATEST({', '.join(values)})"

    def build_query(self, steps: Sequence[SqlStep], results: Sequence[SqlColumn]) -> str:
        """Return a query for the source columns and `results`. Each of `steps` adds its columns."""
        tables, source, forwarded_columns = list[str](), "data", [f"{self.row_expression} AS _row"]
        for step, kept_names in zip(steps, self._find_kept_columns(steps, results), strict=True):
            if tables:
                forwarded_columns = (
                    ["w.*"]
                    if kept_names is None
                    else ["w._row", *(f"w.{name}" for name in kept_names)]
                )
            select = _write_select(forwarded_columns, step.columns)
            body = f"{select}\nFROM {source}{self.optimization_fence}"
            tables.append(f"-- {step.comment}\n{step.alias} AS (\n{indent_lines(body)}\n)")
            source = f"{step.alias} AS w"
        final_select = (
            f"{_write_select([self.source_columns], results)}\nFROM {source}{self.source_join}"
        )
        return "\n".join(["WITH", ",\n".join(tables), final_select])

    def _find_kept_columns(
        self, steps: Sequence[SqlStep], results: Sequence[SqlColumn]
    ) -> Iterator[list[str] | None]:
        """Yield the earlier columns that each step must pass on, or None if all of them fit."""
        if sum(len(step.columns) for step in steps) <= _MAX_UNLISTED_COLUMNS:
            yield from [None] * len(steps)
            return
        opening, closing = map(re.escape, self.quotes)
        reference = re.compile(rf"w\.({opening}(?:[^{closing}]|{closing}{closing})*{closing})")
        last_use = {
            name: index
            for index, columns in enumerate([*(step.columns for step in steps), results])
            for column in columns
            for name in reference.findall(column.formula)
        }
        kept_names: list[str] = []
        for index, step in enumerate(steps):
            kept_names = [name for name in kept_names if last_use.get(name, 0) > index]
            yield kept_names
            kept_names = [*kept_names, *(column.name for column in step.columns)]
            if len(kept_names) >= self.max_columns:
                message = _(
                    "This model needs {columns} working columns, and {database} allows {most}."
                    " Export it as Python."
                )
                counts = {
                    "columns": format_count(len(kept_names) + 1),
                    "most": format_count(self.max_columns),
                }
                raise UserError(message.format(database=self.title, **counts))

    def validate_size(self, query: str) -> None:
        """Raise UserError if `query` exceeds the database's size limit."""

    def concatenate_texts(self, texts: Sequence[str]) -> str:
        """Return an SQL expression for the concatenation of `texts`."""
        return f"({' || '.join(texts)})"


class LateralJoinDialect(SqlDialect, ABC):
    """A dialect that cannot pass an entire row between steps, and joins each step to the row."""

    def write_reference(self, alias: str, name: str) -> str:
        return f"{alias}.{name}"

    def build_query(self, steps: Sequence[SqlStep], results: Sequence[SqlColumn]) -> str:
        joins = (f"-- {step.comment}\n{self.write_join(step)}" for step in steps)
        return "\n".join([_write_select(["data.*"], results), "FROM data", *joins])

    def concatenate_texts(self, texts: Sequence[str]) -> str:
        return f"CONCAT({', '.join(texts)})"

    @abstractmethod
    def write_join(self, step: SqlStep) -> str:
        """Return the lateral join clause that computes the columns of `step`."""


class SqliteDialect(SqlDialect):
    name, title = "sqlite", "SQLite"
    text_cast = "CAST({0} AS TEXT)"
    double_cast = "{0}"
    text_type_test = "TYPEOF({0}) = 'text'"
    currency_cast = "{0}"
    number_cast = (
        "CASE WHEN CAST({0} AS REAL) = {0} AND ABS(CAST({0} AS REAL)) <= 1e100"
        " THEN CAST({0} AS REAL) END"
    )
    digits_cast = "CAST({0} AS REAL)"
    suffix_template, position_template = "SUBSTR({0}, -{1})", "INSTR({0}, {1})"
    text_before_template, digit_mask_template = "SUBSTR({0}, 1, INSTR({0} || {1}, {1}) - 1)", ""
    max_columns = 2000
    date_part_template = "CAST(STRFTIME('%{letter}', 86400 * {0}, 'unixepoch') AS INTEGER)"
    whitespace_template = (
        "REPLACE(REPLACE(REPLACE({0}, ' ', ' ' || CHAR(7)), CHAR(7) || ' ', ''), CHAR(7), '')"
    )
    row_expression, optimization_fence = "data._rowid_", "\nLIMIT -1 OFFSET 0"
    source_columns, source_join = "data.*", "\nCROSS JOIN data ON data._rowid_ = w._row"

    def describe_requirements(self) -> str:
        return _("Needs SQLite 3.35 or later, and “data” must be an ordinary table, not a view.")

    def write_string(self, text: str) -> str:
        if text.isprintable():
            return _quote_string(text)
        return " || ".join(f"CHAR({ord(character)})" for character in text)

    def write_max(self, values: Sequence[str]) -> str:
        return f"MAX({', '.join(values)})"


class MySqlDialect(LateralJoinDialect):
    name, title = "mysql", "MySQL"
    quotes, float_suffix, has_unicode_lower = ("`", "`"), "e0", True
    text_cast = "CAST({0} AS CHAR CHARACTER SET utf8mb4)"
    double_cast = "{0}"
    text_type_test = "CHARSET({0}) <> 'binary'"
    currency_cast = "{0}"
    number_cast = f"CASE WHEN TRIM({{0}}) REGEXP {_NUMERAL} THEN CAST(TRIM({{0}}) AS DOUBLE) END"
    digits_cast = "CAST({0} AS DOUBLE)"
    length_function = "CHAR_LENGTH"
    position_template = "INSTR({0}, {1})"
    text_before_template = "SUBSTRING_INDEX({0}, {1}, 1)"
    digit_mask_template = "REGEXP_REPLACE({0}, '[1-9]', '0')"
    date_part_template = "{part}(DATE '1970-01-01' + INTERVAL {0} DAY)"
    whitespace_template = "REGEXP_REPLACE({0}, {spaces}, ' ')"

    def describe_requirements(self) -> str:
        return _("Needs MySQL 8.0.17 or MariaDB 10.6.9, or later, and a utf8mb4 connection.")

    def write_string(self, text: str) -> str:
        if text.isprintable() and "\\" not in text:
            return _quote_string(text)
        # The meaning of a backslash depends on the server's SQL mode.
        return f"_utf8mb4 X'{text.encode().hex()}'"

    def write_join(self, step: SqlStep) -> str:
        """Return a JSON_TABLE join, the only lateral join that both MySQL and MariaDB support."""
        text_type = "TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
        values = ",\n".join(column.formula for column in step.columns)
        names = ",\n".join(
            f"{column.name} {text_type if column.is_text else 'DOUBLE'} PATH '$[{index}]'"
            for index, column in enumerate(step.columns)
        )
        return (
            f"CROSS JOIN JSON_TABLE(JSON_ARRAY(\n{indent_lines(values)}\n), '$' COLUMNS (\n"
            f"{indent_lines(names)}\n)) AS {step.alias}"
        )


class SqlServerDialect(LateralJoinDialect):
    name, title, min_version = "sqlserver", "SQL Server", "SQL Server 2017"
    quotes, float_suffix, has_unicode_lower = ("[", "]"), "e0", True
    text_cast = "CONVERT(NVARCHAR(4000), {0}, 121) COLLATE Latin1_General_100_BIN2"
    binary_collation = "{0} COLLATE Latin1_General_100_BIN2"
    double_cast = "{0}"
    text_type_test = (
        "CONVERT(VARBINARY(200), {0}) IN (CONVERT(VARBINARY(200), CONVERT(VARCHAR(200), {0})),"
        " CONVERT(VARBINARY(200), CONVERT(NVARCHAR(200), {0})))"
    )
    """Only text has the same bytes as its text cast. SQL_VARIANT_PROPERTY rejects varchar(max)."""
    currency_cast = "{0}"
    number_cast = (
        "CASE WHEN CONVERT(NVARCHAR(99), {0}) LIKE '%[0-9]%' THEN TRY_CAST({0} AS FLOAT) END"
    )
    digits_cast, substring_function, length_function = "TRY_CAST({0} AS FLOAT)", "SUBSTRING", "LEN"
    position_template = "CHARINDEX({1}, {0})"
    text_before_template = "LEFT({0}, CHARINDEX({1}, {0} + {1}) - 1)"
    encoding = "utf-8-sig"  # Without the byte-order mark, sqlcmd reads the local code page.
    date_part_template = "{part}(DATEADD(DAY, {0}, CAST('19700101' AS DATE)))"
    whitespace_template = (
        "REPLACE(REPLACE(REPLACE({0}, ' ', ' ' + NCHAR(7)), NCHAR(7) + ' ', ''), NCHAR(7), '')"
    )

    def validate_size(self, query: str) -> None:
        # The limit applies to one expression, but the server merges the steps into one.
        term_count = sum(map(bool, _TERM.findall(query)))
        if term_count > _SQL_SERVER_MAX_TERMS:
            message = _(
                "This query has {terms} names and constants, and SQL Server allows {most}. Export"
                " a smaller model, or export this one as Python."
            )
            counts = {
                "terms": format_count(term_count),
                "most": format_count(_SQL_SERVER_MAX_TERMS),
            }
            raise UserError(message.format(**counts))

    def write_join(self, step: SqlStep) -> str:
        return f"CROSS APPLY (\n{indent_lines(_write_select([], step.columns))}\n) AS {step.alias}"

    def write_string(self, text: str) -> str:
        if text.isprintable() and "$(" not in text:  # sqlcmd would substitute $(name).
            return "N" + _quote_string(text)
        return f"CAST(0x{text.encode('utf-16-le').hex()} AS NVARCHAR(4000))"

    def write_max(self, values: Sequence[str]) -> str:
        return f"(SELECT MAX(v) FROM (VALUES ({'), ('.join(values)})) AS scores (v))"


class SparkDialect(SqlDialect):
    name, title, min_version = "spark", "Spark", "Spark 3.3"
    quotes, float_suffix, has_unicode_lower = ("`", "`"), "e0", True
    text_cast = "CAST({0} AS STRING)"
    double_cast = "{0}"
    text_type_test = "TYPEOF({0}) = 'string'"
    currency_cast = "{0}"
    number_cast = (
        f"CASE WHEN TRIM(CAST({{0}} AS STRING)) RLIKE {_NUMERAL}"
        " THEN CAST(CAST({0} AS STRING) AS DOUBLE) END"
    )
    digits_cast, position_template = "TRY_CAST({0} AS DOUBLE)", "INSTR({0}, {1})"
    text_before_template = "SUBSTRING_INDEX({0}, {1}, 1)"
    max_columns = 2**31
    date_part_template = "{part}(DATE_ADD(DATE '1970-01-01', CAST({0} AS INT)))"
    whitespace_template = "REGEXP_REPLACE({0}, {spaces}, ' ')"
    row_expression, optimization_fence, source_columns = "STRUCT(data.*)", "", "w._row.*"

    def write_string(self, text: str) -> str:
        # Spark substitutes ${name} before it parses a query, even inside quotes.
        special_characters = "\\'$" if "${" in text else "\\'"
        return (
            "'"
            + "".join(_escape_character(character, special_characters) for character in text)
            + "'"
        )


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        SqliteDialect(),
        SqlDialect(),
        MySqlDialect(),
        SqlServerDialect(),
        SparkDialect(),
    )
}


def _quote_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _escape_character(character: str, special_characters: str) -> str:
    is_plain = character.isprintable() and character not in special_characters
    return character if is_plain or ord(character) > 0xFFFF else f"\\u{ord(character):04x}"


def _write_select(leading_columns: list[str], columns: Sequence[SqlColumn]) -> str:
    select_items = [*leading_columns, *(f"{column.formula} AS {column.name}" for column in columns)]
    return "SELECT\n" + indent_lines(",\n".join(select_items))


def indent_lines(lines: str) -> str:
    """Return `lines` with each line indented by two spaces."""
    return "  " + lines.replace("\n", "\n  ")
